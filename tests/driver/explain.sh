#!/bin/sh
# arrc explain: what it says of a program, with a tuning file and a profile, and the page it writes.
# shellcheck disable=SC2016 # Backticks are the report's own.

here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/driver/expect.sh
. "$here/expect.sh"

cat >sums.arr <<'PROGRAM'
def squares (xs: []f32) =
  map (\x -> x * x) xs
entry total (xs: []f32) =
  f32.sum (squares xs)
entry rows [n] [m] (xss: [n][m]f32) = map f32.sum xss
entry gather (xs: []f32) (is: []i64) = map (\i -> xs[i]) is
entry settle (rounds: i32) (xs: []f32) =
  loop xs for _i < rounds do filter (> 1) (map (/ f32.sum xs) xs)
entry product [n] [k] [m] (a: [n][k]f32) (b: [k][m]f32) =
  map (\row -> map (\column -> f32.sum (map2 (*) row column)) (transpose b)) a
entry twice (xs: []f32) = let ys = copy xs in (ys with [0] = 1, xs)
entry ranks (xs: []f32) = let ys = scan (+) 0 xs in map (\y -> y / last ys) ys
PROGRAM

explain() { arrc explain --no-registers "$@"; }
mentions() { holds grep -qE -- "$1" "${2:-report}"; }
omits() {
    ! grep -qE -- "$1" "${2:-report}"
    record $? "${2:-report} should not match: $1"
}

holds explain -o report sums.arr 2>err
mentions 'kernel total\.reduce0: `f32\.sum` at 4:3, with lines 2, 4'
mentions '2:3 +`map`: shares a pass with what reads it'
mentions '12:36 +`scan`: .*needs all of its result first'
mentions 'if .*n >= [0-9]+'
mentions '\(rows\.short_rows0\.rows\.threshold=[0-9]+\)'
mentions 'if .* and [a-z]+ < 90 and'
mentions 'tiled like a matrix product'
mentions 'patch rows a thread'
mentions 'KiB of shared memory'
mentions 'the host repeats rounds times: `loop xs'
mentions '8:30 +`filter`: the host waits for the device'
mentions '6:51 +`xs\[i\]`: threads check for: index'
mentions '11:36 +`copy`: copies length xs elements'
omits '[0-9] registers,'

echo 'total.reduce0.block_size=64' >sums.arr.tuning
says 0 '64 threads a block' explain sums.arr
says 0 'tuned by sums.arr.tuning' explain sums.arr
echo 'total.reduce0.block_size=many' >sums.arr.tuning
says 1 'sums.arr.tuning:1' explain sums.arr
rm sums.arr.tuning

holds explain --backend=c -o report sums.arr 2>err
mentions '0 kernels'
mentions '`xs\[i\]`: the host checks for: index'

# A block of several rows would repeat each row's own loops for every column.
cat >spread.arr <<'PROGRAM'
entry main [k] (a: [][k]f32) (b: [k][]f32) =
  map (\row ->
         let spread = f32.sum (map (\x -> f32.sum (map (f32.max x) row)) row)
         in map (\column -> spread * f32.sum (map2 (*) row column)) (transpose b)) a
PROGRAM
holds explain --backend=c -o report spread.arr 2>err
mentions '4:13 +`map`: runs in blocks'
omits '2:3 +`map`: runs in blocks'

# Both results are copied by the same kernels, of which a CPU uses only some.
echo 'entry main (a: [][]f32) (b: [][]f32) = (transpose a, transpose b)' >copies.arr
if arrc devices | grep -q '^ *CPU, '; then
    holds explain --backend=opencl -o report copies.arr 2>err
    holds test "$(grep -o 'transpose0_wide_tiles' report | wc -l)" -eq 1
fi

# A pattern that driver/explain/kernel.c does not describe is shown by its bare name.
for backend in cuda opencl; do
    for program in "$here"/../kernels/patterns/*.arr; do explain --backend=$backend "$program"; done
done >report 2>err
mentions '^ *kernel '
prints '' awk '/^ *kernel / {
    name = $2
    sub(/.*\./, "", name); sub(/[0-9]+(_.*)?:$/, "", name); gsub("_", " ", name)
    getline
    if ($0 ~ "^ *" name "(,|$)" && !seen[name]++) print name
}' report

cat >recursive.arr <<'PROGRAM'
def halve [n] (xs: [n]i32) : i32 = if n < 2 then 0 else i32.sum xs + halve xs[1:]
entry main xs = halve xs
PROGRAM
holds explain -o report recursive.arr 2>err
mentions '^function halve, at 1:'
mentions 'calls the function halve'
arrc --backend=cuda --emit=imp recursive.arr >recursive.imp
says 0 'id=K0' explain --html -o - recursive.imp

# Users' text stays text, in the source and in a profile.
cat >'<i>.arr' <<'PROGRAM'
-- </code><script>alert("&")</script>
entry main (xs: []i32) =
  i32.sum (map (\x -> if x <3 then 1 else 0) xs)
PROGRAM
printf -- '-- \377\r\n' >>'<i>.arr'
cat >times.json <<'PROFILE'
{"device": "cuda: <b>", "memory": {"device": 2048}, "events": [
 {"label": "main.reduce0", "where": "elsewhere/a.arr:3:3", "count": 2, "duration": 3000},
 {"label": "<u>", "where": "", "count": 1, "duration": 1000}]}
PROFILE
says 0 '(75.0%, 3 ms in 2 launches)' explain -P times.json '<i>.arr'
omits warning err
says 0 'wrote <i>.html' explain --html -P times.json '<i>.arr'
mentions 'id=L[0-9]+-3 data-kernels="0" style="--heat:0\.7' '<i>.html'
mentions '&#60;/code&#62;&#60;script&#62;alert' '<i>.html'
mentions '&#xfffd;' '<i>.html'
omits '<script>alert|<i>\.arr|cuda: <b>|<u>|src=|url\(|@import|href="[^#]' '<i>.html'

says 0 'from another program' explain -P times.json recursive.arr
echo '{"events": [{"count": 1}]}' >bad.json
says 1 'bad.json:1: this is no profile' explain --html -P bad.json sums.arr
echo '{"events": [' >bad.json
refuses 1 'bad.json:' explain --html -P bad.json sums.arr
holds test ! -e sums.html
refuses 1 'missing.json' explain -P missing.json sums.arr
refuses 2 'would replace sums.arr' explain -o sums.arr sums.arr
refuses 2 'would replace times.json' explain -P times.json -o times.json sums.arr
refuses 1 'cannot write nowhere/report' explain -o nowhere/report sums.arr
echo 'entry main = 1 + true' >wrong.arr
says 1 'wrong.arr:1:' explain wrong.arr

write_sum sum.arr
if arrc devices | grep -q '^  sim '; then
    holds arrc explain -o report sum.arr 2>err
    mentions '[1-9][0-9]* registers, '
    given '[1, 2, 3]'
    says 0 6i32 arrc run --backend=cuda -d sim --trace=sum.json sum.arr
    says 0 'in 1 launch)' explain -P sum.json sum.arr
    omits warning err
else
    says 0 'Registers are not counted' arrc explain sum.arr
fi
finish
