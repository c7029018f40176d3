// A sync among some threads orders just those, transitively; a shuffle orders no write.
// run: pass 1 96
// fault 1: data race in shared memory
// fault 2: data race in shared memory
// fault 3: data race in shared memory
KERNEL(pass) {
    __shared__ int slots[96], relay[2];
    int t = counting[threadIdx.x];
    slots[t] = t; // [1] [2]
    if (t < 32) {
        if (FAULT == 2)
            assert(__shfl_xor_sync(~0u, t, 1) == (t ^ 1));
        else
            __syncwarp(t < 16 ? 0xFFFF : 0xFFFF0000);
        assert(slots[t ^ (FAULT == 1 ? 16 : 8)] % 8 == t % 8); // [1] [2]
        if (t == 5) relay[0] = counting[50];                   // [3]
        asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else if (t < 64) {
        if (FAULT == 3) asm volatile("bar.arrive 2, 64;" ::: "memory");
        asm volatile("bar.sync 1, 64;" ::: "memory");
        if (FAULT != 3) asm volatile("bar.arrive 2, 64;" ::: "memory");
    } else {
        asm volatile("bar.sync 2, 64;" ::: "memory");
        assert(relay[0] == 50); // [3]
        // The shuffles have consumed every lane's read before one lane overwrites a slot.
        __syncwarp();
        int sum = slots[t];
        for (int distance = 16; distance > 0; distance /= 2)
            sum += __shfl_xor_sync(~0u, sum, distance);
        if (t == 64) slots[95] = sum;
        __syncwarp();
        assert(slots[95] == 159 * 16);
    }
}
