// Polling is no fault while it has an end: a bounded number of tries, or a writer who is slow.
// run: give_up 300 1
// run: wait_long 1 64
// fault 1: endless spinning
KERNEL(give_up) {
    int tries = 0;
    while (tries < 2000 && *(volatile int *)zeros == 0) tries++;
    assert(tries == 2000);
}

KERNEL(wait_long) {
    __shared__ volatile unsigned answer;
    if (threadIdx.x == 0) answer = 0;
    __syncthreads();
    if (threadIdx.x == 5 && !FAULT) {
        unsigned x = counting[1];
        for (int i = 0; i < 100000; i++) x = x * x + 2;
        answer = x;
    }
    while (answer == 0) continue; // [1]
    assert(answer % 2 == 1);
}
