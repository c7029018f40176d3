// Lanes of one warp contend for a lock, so its holder must get to run while they spin.
// run: add 6 96
// run: check 1 5
// fault 1: data race in global memory
// fault 2: data race in global memory
// fault 3: endless spinning
KERNEL(add) {
    int bin = counting[threadIdx.x] % 5, *lock = &zeros[100 + bin];
    while (atomicCAS(lock, 0, 1) != 0) continue; // [3]
    if (FAULT != 1) __threadfence();
    zeros[bin] += 2; // [1] [2]
    if (FAULT != 2) __threadfence();
    if (FAULT != 3 || threadIdx.x != 7) atomicExch(lock, 0);
}

KERNEL(check) { assert(zeros[threadIdx.x] == (threadIdx.x ? 19 : 20) * 6 * 2); }
