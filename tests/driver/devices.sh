#!/bin/sh
# Choosing an OpenCL device, and doing without one.
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/expect.sh"

arrc devices >listing
grep -q 'arrc run uses \(opencl\|cuda\)' listing || skip "there is no OpenCL device"
write_sum sum.arr
given '[1, 2, 3]'
prints '' arrc --backend=opencl sum.arr
prints 6i32 ./sum -d '#0'
prints 6i32 env ARR_DEVICE=sim ./sum
says 0 'launch: ' ./sum -L
says 0 'mean us' ./sum -P -r 2
says 0 '.block_size (block_size)' ./sum --print-params
prints 6i32 ./sum --default-thread-block-size 1000000
refuses 1 'no device "abacus"; choose from #0 ' ./sum -d abacus
refuses 1 'set it to gpu or cpu' env ARR_SCHEDULE=fast ./sum
says 0 'arrc: running with ' arrc run sum.arr

mkdir no-drivers
export OCL_ICD_VENDORS="$work/no-drivers" CUDA_VISIBLE_DEVICES=
refuses 1 'no OpenCL device (the loader lists none); install a driver' ./sum
says 0 'arrc run uses c on' arrc devices
says 0 'arrc: running with c on' arrc run sum.arr
prints 6i32 arrc run sum.arr
refuses 1 'no CUDA device' arrc run --backend=cuda sum.arr
refuses 1 'no OpenCL device' arrc test --backend=opencl sum.arr
says 77 '0 passed, 0 failed, 1 skipped' arrc test --backend=opencl --skip-without-device sum.arr
finish
