#!/bin/sh
# many_arguments.sh ARRC DEVICE: a kernel gets more scalars than 1,024 bytes of parameters can hold.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/driver/expect.sh
. "$here/../driver/expect.sh"
# shellcheck source=tests/imp/device.sh
. "$here/device.sh"

{
    echo 'entry main(x: i64) -> i64 function main(x: i64) -> (r: i64) {'
    for i in $(seq 100); do echo "let a$i = x * $i let b$i = f32(x) let c$i = i8(-x) let d$i = x > $i"; done
    echo 'let out: global allocate out [1]i64 call_kernel sum grid [1] block [const 1] { let s = 0'
    for i in $(seq 100); do echo "set s = s + a$i + i64(b$i) * 10 + i64(c$i) + i64(d$i)"; done
    echo 'write i64 out[0] = s } let total = read i64 out[0] set r = total }'
} >many.imp
given 3
prints "$((3 * 5050 + 100 * 27 + 2))i64" arrc run --backend="$backend" many.imp
arrc --backend="$backend" --emit=c many.imp >many.c
holds test "$(sed -n 's/.*{"sum_kernel", "\([m1248]*\)".*/\1/p' many.c | wc -c)" -le 128
finish
