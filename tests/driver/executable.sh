#!/bin/sh
# An executable's flags, input and errors.
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/expect.sh"

cat >program.arr <<'END'
entry main (k: f32) (xs: []f32) = (map (* k) xs, length xs)
entry pick (xs: []i32) (i: i64) = xs[i]
entry bump (xs: *[]i32) = xs with [0] = xs[0] + 1
entry add [n] (xs: [n]i32) (ys: [n]i32) = map2 (+) xs ys
entry pairs (xs: []i32) = zip xs xs
def depth (n: i64) : i64 = if n == 0 then 0 else depth (n - 1) ^ n
entry deep (n: i64) = depth n
entry sized = #[param(width)] 5i64
END
prints '' arrc program.arr

given '2 [1, 2.5]'
prints '[2.0f32, 5.0f32]\n2i64' ./program
prints '' ./program -n
./program -b <input >binary
mv binary input
prints '[2.0f32, 5.0f32]\n2i64' arrc dataset
{ printf '3 '; arrc dataset -b -g '[1f32]'; } >input
prints '[3.0f32]\n1i64' ./program
says 0 'peak memory' ./program -P
says 0 'pick : []i32 -> i64 -> i32' ./program --help
says 1 'cannot write the results' sh -c './program >/dev/full'

# Each run gets its own copy of what it consumes.
given '[1, 1]'
prints '[2i32, 1i32]' ./program -e bump -r 3 -t times
holds [ "$(grep -c '^[0-9][0-9]*$' times)" = 3 ]
refuses 1 'cannot write absent/times' ./program -e bump -t absent/times
refuses 1 'above 0, not "0"' ./program -r0
refuses 1 'unknown option -z' ./program -z
refuses 1 'no entry point "absent"; the program has main, pick' ./program -e absent
refuses 1 'argument 2 of pick (i: i64)' ./program -e pick
refuses 1 opaque ./program -e pairs
prints '' ./program -e pairs -n

given '[1, 1] 2'
says 1 'program.arr:2:' ./program -e pick
refuses 1 'bump takes 1 argument: line 1, column 8' ./program -e bump
given '[1, 1] [1]'
says 1 Error ./program -e add

given 1000000
prints 1000000i64 ./program -e deep
refuses 1 'sized takes 0 arguments' ./program -e sized
given -1
if ! nm program | grep -q __asan; then refuses 1 'recurses too deeply' ./program -e deep; fi

given ''
says 0 'width (user) default 5' ./program --print-params
prints 5i64 ./program -e sized
prints 7i64 ./program -e sized --param width=7
printf '\357\273\277# tuned\r\n\r\nwidth=8\r\n width = 9' >good.tuning
prints 9i64 ./program -e sized --tuning good.tuning
printf 'width=8\nheight=2\n' >bad.tuning
says 0 'Warning: bad.tuning:2: there is no size "height"; the nearest is width' ./program -e sized --tuning bad.tuning
refuses 1 'cannot read the tuning file absent' ./program --tuning absent
refuses 1 'not "-1"' ./program --param width=-1

# The number of elements wraps to zero.
echo 'def main (n: i64) : [n][n]i8 = replicate n (replicate n 1)' >square.arr
holds arrc --backend=c square.arr
given '4294967296i64'
says 1 'out of host memory' ./square
finish
