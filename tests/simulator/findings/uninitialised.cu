// Reading what was never written is a fault, but for padding and bytes that a load only spans.
// run: fill 1 32
// run: use 2 32
// fault 1: uninitialised memory: read of 4 bytes at byte 128 of the global allocation
// fault 2: uninitialised memory: read of 4 bytes at byte 0 of shared variable
// fault 3: of the thread's local memory
// fault 4: uninitialised memory: read of 4 bytes at byte 4000
struct __align__(8) Padded {
    char tag;
    int value;
};

KERNEL(fill) {
    int t = threadIdx.x;
    fresh[t] = t;
    Padded *records = (Padded *)(fresh + 1000);
    *(volatile char *)&records[t].tag = 1;
    *(volatile int *)&records[t].value = t;
}

KERNEL(use) {
    __shared__ __align__(16) int slots[4];
    __shared__ int from_first_block;
    int t = threadIdx.x, own[8];
    counting[1000 + blockIdx.x * 32 + t] = fresh[t + (FAULT == 1)]; // [1]
    if (t < 4 && t != 2) slots[t] = t;
    if (t == 0 && (FAULT != 2 || blockIdx.x == 0)) from_first_block = counting[9];
    __syncthreads();
    assert(slots[0] + slots[1] + slots[3] == 4);
    assert(from_first_block == 9); // [2]
    for (int i = 0; i < counting[FAULT == 3 ? 7 : 8]; i++) own[i] = i;
    assert(own[counting[t] % 8] == t % 8); // [3]
    Padded *records = (Padded *)(fresh + 1000);
    records[32 + blockIdx.x * 32 + t] = records[t];
    assert((FAULT == 4 ? fresh[1000 + 2 * t] : records[t].tag) == 1); // [4]
}
