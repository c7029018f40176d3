// Recursion, pointers to functions, structures by value, and pointers into every space.
// run: call 2x3x2 4x5x3
// run: say 1 2
// prints: -5|  ff|2.50|ab  |x|18446744073709551615|7%|   3
// prints: -4|  ff|2.50|ab  |x|18446744073709551615|7%|   3
struct Triple {
    char tag;
    double weight;
    short parts[3];
};

__device__ __noinline__ int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
__device__ __noinline__ int twice(int n) { return 2 * n; }
__device__ __noinline__ int load(const int *anywhere) { return *anywhere; }
__device__ __noinline__ int exchange(int n) { return __shfl_xor_sync(~0u, n, 1); }
__device__ __noinline__ Triple shifted(Triple t, int by) {
    t.parts[by % 3] += t.tag;
    t.weight *= 2;
    return t;
}

__device__ int (*operations[])(int) = {fibonacci, twice};
__device__ int variable = 41;
__device__ int *pointer = &variable;
__constant__ int constant = 42;

KERNEL(call) {
    __shared__ int shared[60];
    int t = (threadIdx.z * 5 + threadIdx.y) * 4 + threadIdx.x, own = counting[43];
    int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    assert(blockDim.z == 3 && gridDim.z == 2 && atomicAdd(&zeros[block * 60 + t], 1) == 0 &&
           block < 12);
    const int known[] = {0, 1, 1, 2, 3, 5, 8, 13, 21, 34};
    assert(operations[t % 2](t % 10) == (t % 2 ? t % 10 * 2 : known[t % 10]));
    shared[t] = 44;
    const int *places[] = {pointer, &constant, &own, &shared[t], &counting[45]};
    assert(load(places[t % 5]) == 41 + t % 5);
    assert(__isShared(places[t % 5]) == (t % 5 == 3) && __isLocal(places[t % 5]) == (t % 5 == 2));
    int picked;
    asm volatile("{ ways: .branchtargets a, b, c; brx.idx %1, ways; a: mov.u32 %0, 7; bra end;"
                 "b: mov.u32 %0, 8; bra end; c: mov.u32 %0, 9; end: }"
                 : "=r"(picked)
                 : "r"(t % 3));
    assert(picked == 7 + t % 3);
    Triple result = shifted(Triple{-3, 1.5, {10, 20, 30}}, t);
    assert(result.weight == 3 && result.parts[t % 3] == t % 3 * 10 + 7);
    if (t % 2)
        assert(exchange(t + 100) == t - 1);
    else
        assert(exchange(t) == t + 101);
}

KERNEL(say) {
    printf("%d|%4x|%.2f|%-4s|%c|%llu|%hhd%%|%*d\n", counting[threadIdx.x] - 5, 255, 2.5, "ab", 'x',
           ~0ull, 263, 4, 3);
}
