// Atomics do not race with each other, but do with the plain accesses before and after them.
// run: count 6 128
// run: check 1 16
// fault 1: data race in shared memory
// fault 2: data race in shared memory
// fault 3: uninitialised
KERNEL(count) {
    __shared__ int bins[16];
    int t = threadIdx.x;
    if (t < (FAULT == 3 ? 15 : 16)) bins[t] = 0;
    if (FAULT != 1) __syncthreads();
    atomicAdd(&bins[counting[t] % 16], 1); // [1] [2] [3]
    if (FAULT != 2) __syncthreads();
    if (t < 16) atomicAdd(&zeros[t], bins[t]); // [2]
}

KERNEL(check) { assert(zeros[threadIdx.x] == 48); }
