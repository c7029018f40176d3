#!/bin/sh
# A CUDA executable, on the simulator: finding it and NVRTC, and the kernel cache.
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/expect.sh"

arrc devices | grep -q '^  sim ' || skip "NVRTC is not installed"
write_sum sum.arr
given '[1, 2, 3]'
says 0 '.entry' arrc --emit=ptx sum.arr
prints '' arrc --backend=cuda sum.arr

says 0 'kernels: compiled' ./sum -d sim -L
says 0 'kernels: from the cache' env ARR_DEVICE=sim ./sum -L
says 0 'kernels: compiled' ./sum -d sim -L --default-thread-block-size 64
for entry in cache/*; do printf 'damage' | dd of="$entry" bs=1 seek=300 conv=notrunc 2>/dev/null; done
says 0 'kernels: compiled' ./sum -d sim -L
holds grep -qx 6i32 out
says 0 'kernels: from the cache' ./sum -d sim -L
prints 6i32 ./sum -d sim --cache-dir /dev/null/cache

says 0 'running with cuda' arrc run -d sim sum.arr
refuses 1 'set ARR_NVRTC' env ARR_NVRTC=absent.so ./sum -d sim
refuses 1 'the driver lacks cuInit' env ARR_SIMULATOR=libm.so.6 ./sum -d sim

# A fault in host code ends the process, though the simulator's handler sees it first.
cat >wild.imp <<'END'
entry main() -> i32
function main() -> (x: i32) {
    let nowhere: host
    let found = read i32 nowhere[0]
    set x = found
}
END
holds arrc --backend=cuda wild.imp
given ''
timeout 20 ./wild -d sim <input >/dev/null 2>&1
status=$?
holds test "$status" -ne 0
holds test "$status" -ne 124
finish
