// host.cu: the kernels that the tests of the host API launch.
__device__ int offset = 5;

extern "C" __global__ void add(int *to, const int *from, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) to[i] = from[i] + offset;
}

extern "C" __global__ void __launch_bounds__(64) bounded(int *to, const int *from, int n) {
    extern __shared__ int tile[];
    tile[n + threadIdx.x] = from[threadIdx.x];
    __syncthreads();
    to[threadIdx.x] = tile[n + 63 - threadIdx.x];
}

extern "C" __global__ void take_tickets(int *to, int *next, int n) {
    to[blockIdx.x * n + threadIdx.x] = atomicAdd(next, 1);
}

extern "C" __global__ void strided(int *to, const int *from, int n) {
    __shared__ int tile[32 * 33];
    tile[threadIdx.x * n] = from[threadIdx.x * n];
    __syncthreads();
    to[threadIdx.x] = tile[(31 - threadIdx.x) * n];
}

extern "C" __global__ void vectors(int4 *to, const int4 *from, int n) {
    __shared__ int4 tile[64];
    tile[threadIdx.x * n] = from[threadIdx.x];
    __syncthreads();
    to[threadIdx.x] = tile[(31 - threadIdx.x) * n];
}
