// The data of a cp.async is there only after its wait, and for other threads only after a barrier.
// run: stage 1 64
// fault 1: uninitialised
// fault 2: of shared variable
__device__ void fetch(int *to, const int *from, int bytes) {
    unsigned address = (unsigned)__cvta_generic_to_shared(to);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from),
                 "r"(bytes));
    asm volatile("cp.async.commit_group;");
}

KERNEL(stage) {
    __shared__ __align__(16) int tiles[2][256];
    int t = threadIdx.x;
    fetch(&tiles[0][4 * t], counting + 4 * t, 16);
    fetch(&tiles[1][4 * t], counting + 4 * t, 8);
    asm volatile("cp.async.wait_group 1;" ::: "memory");
    assert(tiles[FAULT == 1][4 * t + 1] == 4 * t + 1); // [1]
    asm volatile("cp.async.wait_all;" ::: "memory");
    if (FAULT != 2) __syncthreads();
    assert(tiles[1][t] == (t % 4 < 2 ? t : 0)); // [2]
}
