#!/bin/sh
# Values that are untidy or wrong, as an executable and the interpreter meet them.
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/expect.sh"

cat >same.arr <<'END'
entry ints (xs: []i32) = xs
entry bytes (xs: []u8) = xs
entry grid (xs: [][]i32) = xs
entry wide (x: u64) = x
entry tiny (x: f32) (y: f64) = (x, y)
END
holds arrc same.arr

interpreted() { arrc run -q --backend=interpreter same.arr "$@"; }

# reads ENTRY TEXT RESULT
reads() {
    given "$2"
    for program in ./same interpreted; do prints "$3" $program -e "$1"; done
}

# rejects ENTRY TEXT MESSAGE
rejects() {
    given "$2"
    for program in ./same interpreted; do refuses 1 "$3" $program -e "$1"; done
}

mark='\0357\0273\0277'
reads ints "${mark}[010, 0099,\r\n 0b101] -- caf\0351\r\n" '[10i32, 99i32, 5i32]'
reads wide 0xffffffffffffffffu64 18446744073709551615u64
reads tiny "${mark}1e-10\r\n${mark}1e-20\r\n" '1e-10f32\n1e-20f64'

rejects ints '[1,\n 3000000000]' '(xs: []i32): line 2, column 2: 3000000000 does not fit in i32'
rejects bytes '[256]' 'line 1, column 2: 256 does not fit in u8'
rejects bytes '[0, -1]' 'line 1, column 5: -1 does not fit in u8'
rejects grid '[[1, 2],\n [3]]' '(xs: [][]i32): line 2, column 4: this row has length 1'
rejects ints '[1,\0302\02402]' 'line 1, column 4: expected a scalar, found a no-break space'
rejects ints '[\0342\0210\02221]' 'found a Unicode minus sign'

zeros='\0\0\0'
two_to_32="$zeros\\0\\01$zeros" one="\\01$zeros\\0$zeros"
rejects grid "b\\02\\02 i32$two_to_32$two_to_32" 'byte 7: a binary value has an impossible shape'
rejects grid "b\\02\\02 i32$two_to_32$one" 'byte 23: the input ends inside a binary value'
rejects bytes "b\\02\\01  u8${one}xy" "byte 16: expected no more values, found 'y'"
finish
