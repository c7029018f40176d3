#!/bin/sh
# A long literal of numbers has a packed form, which must mean what the general one does.
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/expect.sh"

arrc devices | grep -q '^  sim ' || skip "NVRTC is not installed"
numbers=$(seq -s ', ' 600)
# One element in parentheses keeps a literal from being packed.
write_program() {
    cat <<END
def small : []i8 = [$1, -128, 127, 0x7f, 255i8, -0, $(seq 600 | sed 's/.*/-7,/')]
def wide : []u64 = [$1, 18446744073709551615, 0x1ffffffffffffffffu64, $numbers]
def real : []f32 = [$1, -0, -0.0, 1e-45, 16777217, 100000000000000000000, -2.5f32, $numbers]
def half = [$1, 1e9f16, -0.1, $numbers]
def grid : [][]i64 = [[$1, $numbers], [$numbers, -$1]]
def mixed (k: i64) = [[$1, $numbers], [k, $numbers]]
entry main (is: []i64) =
  ( copy small, copy wide, map f32.to_bits real, copy half, copy grid, mixed is[0]
  , grid[1, 600], copy wide with [2] = 9
  , map (\\i -> [$1, $numbers][i] + i32.u8 "$numbers"[i]) is
  , map (\\i -> (([$1, $numbers] : []i64) with [i] = 0)[is[0]]) is
  , [$1, $numbers, 1] == [$1, $numbers, 2]
  , vjp (\\x -> f64.sum (map (* x) [$1, $numbers])) 1 1 )
END
}
write_program '(5)' >general.arr
write_program 5 >packed.arr
given '[3, 0, 600]'
arrc run -q --backend=interpreter general.arr <input >expected
holds grep -q '^\[5i8, -128i8, 127i8, 127i8, -1i8, 0i8, -7i8' expected
for options in '--backend=interpreter --plan=cuda' --backend=c '--backend=cuda -d sim'; do
    # shellcheck disable=SC2086 # Several words.
    prints "$(cat expected)" arrc run -q $options packed.arr
done

rejected() {
    printf 'def table%s = [%s,\n%s, 1]\n' "$1" "$numbers" "$2" >bad.arr
    says 1 "$3" arrc check bad.arr
}
rejected '' '2147483647, 2147483648' 'bad.arr:2:13: error: this literal is out of range'
rejected ' : []u16' '-0, -1' 'bad.arr:2:5: error: this literal is out of range'
rejected ' : []i64' '9223372036854775807, 9223372036854775808' 'bad.arr:2:22: error'
rejected ' : []f32' 1e39 'bad.arr:2:1: error: this literal is out of range'
rejected '' '1i32, 1i64' 'bad.arr:2:7: error'
rejected '' '1, 2x' 'bad.arr:2:4: error'
rejected ' : [3]i32' 1 '[602]i32'
finish
