#!/bin/sh
# arrc verify on hand-written CUDA.
# shellcheck source=tests/driver/expect.sh
. "$(dirname "$0")/../driver/expect.sh"

cat >kernels.cu <<'END'
__global__ void reverse_blocks(const float *in, float *out, int n) {
    extern __shared__ float tile[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x] = i < n ? in[i] : 0;
    __syncthreads();
    if (i < n) out[i] = tile[blockDim.x - 1 - threadIdx.x];
}
__global__ void racy(const float *in, float *out, int n) {
    extern __shared__ float tile[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x] = i < n ? in[i] : 0;
    if (i < n) out[i] = tile[blockDim.x - 1 - threadIdx.x];
}
__global__ void one_too_far(float *xs, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i <= n) xs[i] = 0;
}
__global__ void small_tile(float *xs) {
    __shared__ volatile float tile[128];
    tile[threadIdx.x] = 1;
    xs[blockIdx.x * blockDim.x + threadIdx.x] = tile[threadIdx.x];
}
__global__ void transpose(const float *in, float *out, int rows, int columns) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < columns && y < rows) out[x * rows + y] = in[y * columns + x];
}
__global__ void cube(float *xs, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < n && y < n) xs[(blockIdx.z * n + y) * n + x] = 0;
}
END
arrc verify --skip-without-device -e reverse_blocks -n 4 kernels.cu >out 2>err
[ $? -ne 77 ] || skip "$(cat out)"
holds grep -q 'PASS reverse_blocks' out
holds grep -q 'block sizes  32, 64, 128, 256, 512, 1024' out

# Each kernel is judged, though an earlier one has failed.
says 1 'PASS reverse_blocks' arrc verify -n 4 -s 1 kernels.cu
holds grep -qF 'FAIL racy with [1]f32 [1]f32 1i64, block size 32' out
holds grep -q 'data race in shared memory' out
holds grep -q 'kernels.cu:12' out
holds grep -qF 'FAIL one_too_far with [1]f32 1i64' out
holds grep -qF 'FAIL small_tile with [256]f32, block size 256' out
holds grep -q 'PASS transpose' out
holds grep -q 'PASS cube' out

says 0 'PASS small_tile' arrc verify -e small_tile -b 64,128 kernels.cu
says 0 'PASS transpose' arrc verify -e transpose -n 3 -b 256 -s 1 --input '[n][m]f32 [m][n]f32 n m' kernels.cu
says 1 'FAIL reverse_blocks' arrc verify -e reverse_blocks -b 64 --shared 128 kernels.cu
refuses 1 'must be an array of f32' arrc verify -e racy --input '[n]i32 [n]f32' kernels.cu
refuses 1 'choose from reverse_blocks' arrc verify -e absent kernels.cu
refuses 1 'say with -e' arrc verify --input '[n]f32' kernels.cu
echo '__global__ void k(int *x) { x[0] = y; }' >wrong.cu
says 1 'wrong.cu:1:36: error' arrc verify wrong.cu
finish
