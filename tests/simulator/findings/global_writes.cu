// Threads may share a word, or an index if their stores are volatile, but not a plain byte.
// run: scatter 4 64
// run: check 1 256
// fault 1: data race in global memory
// fault 2: data race in global memory
// fault 3: data race in global memory
// fault 4: data race in global memory
// fault 5: read-only cache
KERNEL(scatter) {
    int i = blockIdx.x * 64 + threadIdx.x;
    ((char *)fresh)[FAULT == 1 ? i / 2 : i] = (char)i; // [1]
    if (FAULT == 2)
        zeros[threadIdx.x] = 7; // [2]
    else
        ((volatile int *)zeros)[threadIdx.x] = 7;
    if (FAULT == 3)
        zeros[100] += 1; // [3]
    else if (FAULT == 4)
        atomicAdd_block(&zeros[100], 1); // [4]
    else
        atomicAdd(&zeros[100], 1);
    counting[i] = -i; // [5]
    __syncthreads();
    assert((FAULT == 5 ? __ldg(&counting[i ^ 1]) : counting[i ^ 1]) == -(i ^ 1)); // [5]
}

KERNEL(check) {
    assert(((char *)fresh)[threadIdx.x] == (char)threadIdx.x);
    assert(zeros[threadIdx.x % 64] == 7 && zeros[100] == 256);
}
