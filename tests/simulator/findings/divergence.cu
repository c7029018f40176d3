// Every thread of a block must reach the same barrier, and every lane of a mask the same shuffle.
// run: meet 2 80
// fault 1: barrier divergence: a thread has returned
// fault 2: barrier divergence: threads of one block wait at different barriers
// fault 3: deadlock: warp divergence
// fault 4: not in the mask
// fault 5: deadlock: every thread
KERNEL(meet) {
    int t = counting[threadIdx.x];
    if (FAULT == 1 && t >= 70) return;
    if (FAULT == 2 ? t < 32 : blockIdx.x == 0) {
        assert(__syncthreads_count(t % 2) == 40); // [2]
    } else {
        __syncthreads(); // [2]
    }
    unsigned evens = __ballot_sync(~0u, t % 2 == 0);
    if (t % 2 == 0) {
        unsigned mask = FAULT == 3 ? ~0u : FAULT == 4 ? evens & ~4u : evens;
        assert(__shfl_xor_sync(mask, t, 2) == (t ^ 2)); // [3] [4]
    }
    if (FAULT == 5 && t < 32) asm volatile("bar.sync 1, 64;"); // [5]
    __syncthreads();
}
