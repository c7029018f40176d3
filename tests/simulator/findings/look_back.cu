// A scan with decoupled look-back: each tile releases its total and then its prefix.
// run: scan 200 32
// run: check 200 32
// fault 1: data race in global memory
// fault 2: data race in global memory
// fault 3: endless spinning
enum { NOTHING, TOTAL, PREFIX };

__device__ void publish(int *status, int value) {
    if (FAULT == 1)
        *(volatile int *)status = value;
    else
        asm volatile("st.release.gpu.u32 [%0], %1;" ::"l"(status), "r"(value) : "memory");
}

__device__ int poll(int *status) {
    int value;
    if (FAULT == 2) return *(volatile int *)status;
    asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(value) : "l"(status) : "memory");
    return value;
}

KERNEL(scan) {
    int *status = zeros + 1, *totals = fresh + 10000, *prefixes = fresh + 20000;
    int lane = threadIdx.x, tile = __shfl_sync(~0u, lane ? 0 : atomicAdd(zeros, 1), 0);
    int value = counting[tile * 32 + lane], before = 0;
    for (int distance = 1; distance < 32; distance *= 2) {
        int other = __shfl_up_sync(~0u, value, distance);
        if (lane >= distance) value += other;
    }
    if (lane == 31 && !(FAULT == 3 && tile == 150)) {
        totals[tile] = value;
        publish(&status[tile], TOTAL);
    }
    for (int window = tile - 1; window >= 0; window -= 32) {
        int other = window - lane, state = PREFIX, part = 0;
        if (other >= 0) {
            while ((state = poll(&status[other])) == NOTHING) __nanosleep(100); // [3]
            part = state == PREFIX ? prefixes[other] : totals[other];           // [1] [2]
        }
        unsigned complete = __ballot_sync(~0u, state == PREFIX);
        before += __reduce_add_sync(~0u, !complete || lane < __ffs(complete) ? part : 0);
        if (complete) break;
    }
    if (lane == 31 && !(FAULT == 3 && tile == 150)) {
        prefixes[tile] = before + value;
        publish(&status[tile], PREFIX);
    }
    fresh[tile * 32 + lane] = before + value;
}

KERNEL(check) {
    int i = blockIdx.x * 32 + threadIdx.x;
    assert(fresh[i] == i * (i + 1) / 2);
}
