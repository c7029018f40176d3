// Blocks may wait for each other only if all of them fit on the device at once: 264 of this size.
// run: meet 40 1024
// run: crowd 270 1024
// fault 1: the others cannot start
// fault 2: endless spinning
__device__ void wait_for_blocks(int *arrived, int count) {
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        atomicAdd(arrived, 1);
        while (*(volatile int *)arrived < count) continue; // [1]
        __threadfence();
    }
    __syncthreads();
}

KERNEL(meet) {
    int i = blockIdx.x * 1024 + threadIdx.x, opposite = 40 * 1024 - 1 - i;
    fresh[i] = i;
    wait_for_blocks(zeros, 40);
    assert(fresh[opposite] == opposite);
}

KERNEL(crowd) {
    if (FAULT == 1) wait_for_blocks(zeros + 1, 270);
    if (FAULT == 2 && blockIdx.x + threadIdx.x == 0)
        for (unsigned n = counting[2]; n != 1; n += 2) asm volatile("");
}
