#!/bin/sh
# kernels.sh ARRC sim: where a program's kernels come from, and which of them are built.
# shellcheck source=tests/library/building.sh
. "$(dirname "$0")/building.sh"

cat >two.arr <<'END'
entry main (xss: [][]i32) = map i32.sum xss
entry double (xs: []i32) = map (* 2) xs
END
without_nvrtc() { ARR_NVRTC=/no/such/library ARR_CACHE_DIR='' "$@"; }
built() { sed -n 's/^kernels: [a-z ]*, \([0-9]*\) of .*/\1/p' err | xargs; }

# An executable builds one entry point's kernels, and of their versions the one that runs; but a
# timed run never includes a build.
holds arrc --backend=cuda two.arr
all=$(arrc --emit=kernels two.arr | grep -c 'defined(ARR_KERNEL_')
given '[[1, 2], [3, 4]]'
prints '[3i32, 7i32]' ./two -L
holds test "$(built)" -eq 1
prints '[3i32, 7i32]' ./two -L -t times
holds test "$(built)" -gt 1 -a "$(built)" -lt "$all"
says 1 'cannot load NVRTC' without_nvrtc ./two

# Built-in code needs no NVRTC, unless the sizes or the device are others than it was built for.
block=$(./two --print-params | grep -o '^double[^ ]*block_size' | head -n 1)
printf '[cuda: simulated]\n%s=64\n' "$block" >sizes
holds arrc --backend=cuda --cubin=sm_90 --tuning=sizes two.arr -o ready
prints '[3i32, 7i32]' without_nvrtc ./ready
given '[1, 2]'
says 0 'block 64 x 1 x 1' without_nvrtc ./ready -e double -L
says 1 'the built-in code has other sizes' without_nvrtc ./ready -e double --param "$block=32"
says 0 'block 32 x 1 x 1' ./ready -e double -L --param "$block=32"
holds test "$(LC_ALL=C grep -ac "$(printf '\177')ELF" ready)" -gt 1
write_sum sum.arr
holds arrc --backend=cuda --cubin=compute_75 sum.arr
prints 3i32 without_nvrtc ./sum
holds arrc --backend=cuda --cubin=compute_100 sum.arr
says 1 'the device is sm_90, and the built-in code is for other architectures' without_nvrtc ./sum
refuses 2 '--cubin needs --backend=cuda' arrc --cubin=sm_90 sum.arr
refuses 2 'such as sm_80,sm_90' arrc --backend=cuda --cubin=sm_90, sum.arr
says 1 'does not know that architecture' arrc --backend=cuda --cubin=sm_99 sum.arr
says 1 'cannot load NVRTC' without_nvrtc arrc --backend=cuda --cubin=sm_90 sum.arr

holds library --prefix=futhark --cubin=sm_90 two.arr
holds link two.c "$here/settings_test.c" -o settings
says 0 'checks held' ./settings
holds test ! -s err
finish
