// Every space has exact bounds and alignment, and freed memory is gone.
// run: edges 1 32 128
// fault 1: out-of-bounds access: read of 4 bytes at byte 262144 of the global allocation
// fault 2: out-of-bounds access: write of 4 bytes at byte -4 of
// fault 3: out-of-bounds access: write of 4 bytes at byte 128 of shared variable
// fault 4: at byte 128 of dynamic shared memory
// fault 5: of the thread's local memory
// fault 6: of constant variable `table`
// fault 7: misaligned access: read of 16 bytes
// fault 8: null pointer
// fault 9: use after free
// fault 10: double free
// fault 11: assertion `
// fault 12: trap
__constant__ int table[4] = {5, 6, 7};

KERNEL(edges) {
    __shared__ int first[32], second[32];
    extern __shared__ int dynamic[];
    int t = counting[threadIdx.x], own[8];
    assert(counting[65504 + t + (FAULT == 1)] >= 65504); // [1]
    zeros[t - (FAULT == 2)] = 1;                         // [2]
    first[t + (FAULT == 3)] = t;                         // [3]
    second[t] = 2 * t;
    dynamic[t + (FAULT == 4)] = 3 * t; // [4]
    __syncthreads();
    assert(first[31 - t] + second[31 - t] == dynamic[31 - t]);
    for (int i = 0; i < 8; i++) own[i] = counting[i];
    assert(own[t % (FAULT == 5 ? 9 : 8)] == t % 8);                         // [5]
    assert(table[t % (FAULT == 6 ? 5 : 4)] == (t % 4 < 3 ? t % 4 + 5 : 0)); // [6]
    int4 four = *(int4 *)(counting + 4 * t + (FAULT == 7));                 // [7]
    assert(four.x + four.y + four.z + four.w == 16 * t + 6);
    int *block = FAULT == 8 ? (int *)(size_t)counting[0] : (int *)malloc(16);
    *(volatile int *)block = t; // [8]
    if (FAULT == 9 || FAULT == 10) free(block);
    if (FAULT != 10) assert(*(volatile int *)block == t); // [9]
    free(block);                                          // [10]
    assert(FAULT != 11 || t != 9);                        // [11]
    if (FAULT == 12 && t == 3) __trap();                  // [12]
}
