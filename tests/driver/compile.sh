#!/bin/sh
# The command line of arrc itself: its outputs, its exit statuses, and what it leaves behind.
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/expect.sh"

write_sum sum.arr
echo 'entry main (x: i32) = x + true' >wrong.arr
given '[1, 2, 3]'

says 0 'arrc 0.' arrc --version
says 0 'arrc dataset' arrc --help
for tool in run check test dataset devices; do says 0 "usage: arrc $tool" arrc $tool --help; done
refuses 2 'no file or tool' arrc
refuses 2 'no tool or file "rnu"' arrc rnu sum.arr
refuses 2 'unknown option --fast' arrc --fast sum.arr
refuses 2 'must be c, opencl or cuda, not "metal"' arrc --backend=metal sum.arr
refuses 2 '--output needs a value' arrc sum.arr -o
refuses 2 'unexpected "wrong.arr"' arrc sum.arr wrong.arr
refuses 2 'exclude each other' arrc --library --server sum.arr
refuses 2 'must be a C identifier' arrc --library --prefix='a;b' sum.arr
refuses 2 'no pass "polish"' arrc --dump-after=polish sum.arr

prints '' arrc --backend=c sum.arr
prints 6i32 ./sum
prints '' arrc check sum.arr
says 1 'wrong.arr:1:' arrc check wrong.arr sum.arr
says 1 '"line"' arrc check --diagnostics=json wrong.arr
says 1 absent.arr arrc absent.arr
says 0 par arrc --emit=core sum.arr
says 0 'reduce 1' arrc --emit=structure sum.arr
says 0 __kernel arrc --backend=opencl --emit=kernels sum.arr
says 0 fuse arrc --time-passes --emit=imp sum.arr

# A failure leaves the old output, and nothing else.
says 1 'wrong.arr:1:' arrc wrong.arr -o sum
refuses 1 'install gcc or clang' env CC=no-such-compiler "$arrc" sum.arr
refuses 1 '"false" exited with status 1' env CC=false "$arrc" sum.arr
refuses 1 'cannot write absent/sum' arrc sum.arr -o absent/sum
refuses 2 'would replace the program' arrc sum.arr -o ./sum.arr
prints 6i32 ./sum
holds [ "$(echo sum*)" = 'sum sum.arr' ]
prints '' arrc sum.arr -o /dev/null
holds [ -c /dev/null ]
ln -s target link
prints '' arrc sum.arr -o link
prints 6i32 ./target

# A library needs no C compiler, and exports only its own names.
prints '' env CC=false "$arrc" --library --backend=cuda sum.arr -o my-sum
holds [ -s my-sum.json ]
holds cc -std=c11 -c my-sum.c
holds [ "$(nm -g --defined-only my-sum.o | grep -vc ' my_sum_')" = 0 ]

# shellcheck disable=SC2016 # No shell may expand it, ours included.
odd='-a b"'\''$(touch expanded);*\é'
mkdir -- "$odd"
write_sum "./$odd/$odd.arr"
prints '' arrc -- "$odd/$odd.arr"
prints 6i32 "./$odd/$odd"
holds [ ! -e expanded ]

# Each level of this recursion would need a derivative of one more order.
echo 'def slope (k: i32) (x: f64) : f64 = if k == 0 then f64.sin x else jvp (slope (k - 1)) x 1
entry main x = slope 2 x' >slope.arr
says 1 'slope.arr:1:67: error: a recursive function cannot take its own' arrc --emit=core slope.arr

# No slice of a long chain waits for the checks of all before it, and none of the checks is lost.
{ echo 'entry main (xs: []i32) ='; seq 200 | sed 's/.*/let xs = xs[1:]/'; echo 'in xs'; } >tails.arr
prints '' arrc --emit=core tails.arr -o tails.core
holds [ "$(grep view tails.core | awk -F, 'NF > most { most = NF } END { print most }')" -le 40 ]
given "[$(seq -s, 201)]"
prints '[201i32]' arrc run --backend=interpreter tails.arr
given "[$(seq -s, 100)]"
says 1 'tails.arr:102:' arrc run --backend=interpreter tails.arr
finish
