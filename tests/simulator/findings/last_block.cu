// The last block to take a ticket sums the others' results: a fence must stand on either side.
// run: sum 300 64
// fault 1: data race in global memory
// fault 2: no fence follows the read of the flag
// fault 3: data race in global memory
// fault 4: data race in global memory
KERNEL(sum) {
    __shared__ bool is_last;
    int t = threadIdx.x;
    if (t == 40) fresh[blockIdx.x] = counting[blockIdx.x]; // [1] [2] [3] [4]
    if (FAULT == 3)
        __threadfence_block();
    else if (FAULT != 1)
        __threadfence();
    if (FAULT != 4) __syncthreads();
    if (t == 0) is_last = atomicInc((unsigned *)zeros, gridDim.x - 1) == gridDim.x - 1;
    __syncthreads();
    if (!is_last) return;
    if (FAULT != 2) __threadfence();
    for (int b = t; b < gridDim.x; b += 64) atomicAdd(&zeros[1], fresh[b]);
    __syncthreads();
    assert(zeros[1] == 299 * 150);
}
