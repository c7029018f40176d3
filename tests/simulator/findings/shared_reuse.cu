// A tile is read by all threads and then refilled: the writes must wait for the reads.
// run: rotate 2 96 384
// fault 1: data race in shared memory
// fault 2: data race in shared memory
KERNEL(rotate) {
    extern __shared__ int tile[];
    int t = threadIdx.x, value = t;
    for (int round = 0; round < counting[3]; round++) {
        tile[t] = value; // [1]
        __syncthreads();
        value = tile[(t + 40) % 96]; // [1]
        if (FAULT != 1) __syncthreads();
    }
    assert(value == (t + 120) % 96);
    // One reader in another warp must not be forgotten behind many in the writer's own.
    if (t < 32 || t == 70) fresh[blockIdx.x * 96 + t] = tile[0]; // [2]
    if (FAULT == 2)
        __syncwarp();
    else
        __syncthreads();
    if (t == 0) tile[0] = 1; // [2]
    __syncthreads();
    assert(tile[0] == 1);
}
