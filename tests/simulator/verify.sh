#!/bin/sh
# arrc verify passes sound programs, and finds, shrinks and replays planted faults.
examples=$(cd "$(dirname "$0")/../../examples" && pwd)
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/../driver/expect.sh"

arrc devices | grep -q '^  sim ' || skip "NVRTC is not installed"
export TMPDIR="$work"
mentions() { holds grep -qF -- "$1" out; }
replay() { sed -n 's/^replay: //p' failure | sh; }

for example in vector_add dot_product; do
    says 0 'each size from 0 to 64' arrc verify "$examples/$example.imp"
    mentions 'its own, 1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024'
    mentions '1 of 1 launched'
done

dot=$examples/dot_product.imp
for barrier in 1 2; do
    awk -v gone=$barrier '!(/barrier local/ && ++seen == gone)' "$dot" >"it's racy.imp"
    says 1 'data race in shared memory' arrc verify "it's racy.imp"
    mentions 'FAIL main with n = 1,'
    cp out failure
    says 1 "it's racy.imp:" replay
done

# A tree over 96 threads drops the third; the input shrinks to three ones.
says 1 'FAIL main with n = 3, block size 96' arrc verify --block-sizes 96 "$dot"
cp out failure
prints '2.0f32' replay

# Every run agrees, but not with the test block.
sed 's/sum + x \* y/sum + x + y/' "$dot" >wrong.imp
says 1 'FAIL main with the test at wrong.imp:' arrc verify -n 2 wrong.imp

# A fault that needs a large input: it is found at a tile's edge, and shrunk to where it starts.
sed 's/read f32 xs\[i\]/read f32 xs[i + quot(i, 300)]/' "$dot" >late.imp
says 1 'FAIL main with n = 301,' arrc verify -n 2 late.imp
cp out failure
says 1 'out-of-bounds' replay

cat >shapes.arr <<'EOF'
entry tied [n] [m] (a: [n][m]f32) (v: [m]f32) (count: i64) (c: [count][2]i32) =
  (map (\row -> f32.sum (map2 (*) row v)) a, map (\pair -> pair[0] + pair[1]) c)
entry first (xs: []i32) = xs[0]
entry subtracts (xs: []i32) = reduce (-) 0 xs
entry never (xs: []i32) = assert (length xs == 1000) (xs[0] + 1)
entry make (n: i64) = map i32.i64 (iota (1000 + n - n))
EOF
quick() { arrc verify -n 3 -b 32 -s 1 "$@" shapes.arr; }
says 0 '[n][m]f32 [m]f32 k [k][2]i32' quick -e tied
says 0 '1 more must fail, and did' quick -e first
says 1 'FAIL subtracts' quick -e subtracts
says 1 'describe them with --input' quick -e never
says 0 'PASS never' quick -e never --input '[1000]i32'
says 0 'PASS never' quick -e never --script 'make n'

refuses 1 'has no entry point absent' quick -e absent
refuses 2 '--block-sizes needs' arrc verify --block-sizes 0 "$dot"
refuses 2 'no file was given' arrc verify
finish
