// The benchmark's rivals from NVIDIA, as a shared library for nvidia.py. Each function returns a
// CUDA or cuBLAS status, and works on the default stream. Matrices are row-major.
#include <cstdint>

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_select.cuh>
#include <cublas_v2.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/transform_output_iterator.h>

namespace {

constexpr int chains = 8;

__global__ void multiply_add_kernel(float *sink, int repeats) {
    float x[chains], sum = 0;
    for (int k = 0; k < chains; k++) x[k] = threadIdx.x + k;
#pragma unroll 16
    for (int i = 0; i < repeats; i++) {
        for (int k = 0; k < chains; k++) x[k] = x[k] * 0.5f + 1.5f;
    }
    for (int k = 0; k < chains; k++) sum += x[k];
    if (sum < 0) *sink = sum;
}

struct Positive {
    __device__ bool operator()(int32_t x) const { return x > 0; }
};

struct Product {
    const float *xs, *ys;
    __host__ __device__ float operator()(int i) const { return xs[i] * ys[i]; }
};

struct Flagged {
    uint32_t restarts, sum;
};

struct ReadFlagged {
    const bool *flags;
    const uint32_t *xs;
    __host__ __device__ Flagged operator()(int i) const { return {flags[i], xs[i]}; }
};

struct Restart {
    __host__ __device__ Flagged operator()(Flagged left, Flagged right) const {
        return {left.restarts | right.restarts, right.restarts ? right.sum : left.sum + right.sum};
    }
};

struct SumOf {
    __host__ __device__ uint32_t operator()(Flagged item) const { return item.sum; }
};

template <class Function> auto tabulated(Function function) {
    return thrust::make_transform_iterator(thrust::counting_iterator<int>(0), function);
}

// A cuBLAS matrix is column-major, so it sees each of ours transposed.
constexpr cublasOperation_t as_is = CUBLAS_OP_N, transposed = CUBLAS_OP_T;
constexpr float zero = 0, one = 1;

} // namespace

extern "C" {

int device_allocate(void **memory, size_t bytes) { return cudaMalloc(memory, bytes); }

int device_free(void *memory) { return cudaFree(memory); }

int device_copy(void *to, const void *from, size_t bytes) {
    return cudaMemcpy(to, from, bytes, cudaMemcpyDefault);
}

int device_wait() { return cudaDeviceSynchronize(); }

int device_versions(int *driver, int *runtime, int *cub) {
    *cub = CUB_VERSION;
    int status = cudaDriverGetVersion(driver);
    return status ? status : cudaRuntimeGetVersion(runtime);
}

int device_multiply_add(float *sink, int repeats, int64_t *operations) {
    const int blocks = 16384, threads = 256;
    *operations = int64_t{2} * chains * blocks * threads * repeats;
    multiply_add_kernel<<<blocks, threads>>>(sink, repeats);
    return cudaGetLastError();
}

// The default math mode leaves TF32 off.
int blas_create(cublasHandle_t *blas) {
    int status = cublasCreate(blas);
    return status ? status : cublasSetMathMode(*blas, CUBLAS_DEFAULT_MATH);
}

int blas_axpy(cublasHandle_t blas, int n, float alpha, const float *x, float *y) {
    return cublasSaxpy(blas, n, &alpha, x, 1, y, 1);
}

int blas_dot(cublasHandle_t blas, int n, const float *x, const float *y, float *result) {
    cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE);
    int status = cublasSdot(blas, n, x, 1, y, 1, result);
    cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_HOST);
    return status;
}

int blas_gemv(cublasHandle_t blas, int rows, int columns, const float *a, int by_columns,
              const float *x, float beta, float *y) {
    return cublasSgemv(blas, by_columns ? as_is : transposed, columns, rows, &one, a, columns, x, 1,
                       &beta, y, 1);
}

int blas_gemm(cublasHandle_t blas, int rows, int columns, int depth, float alpha, const float *a,
              const float *b, float beta, float *c) {
    return cublasSgemm(blas, as_is, as_is, columns, rows, depth, &alpha, b, columns, a, depth,
                       &beta, c, columns);
}

int blas_syrk(cublasHandle_t blas, int rows, int depth, float alpha, const float *a, float beta,
              float *c) {
    return cublasSsyrk(blas, CUBLAS_FILL_MODE_UPPER, transposed, rows, depth, &alpha, a, depth,
                       &beta, c, rows);
}

int blas_transpose(cublasHandle_t blas, int rows, int columns, const float *a, float *result) {
    return cublasSgeam(blas, transposed, as_is, rows, columns, &one, a, columns, &zero, result,
                       rows, result, rows);
}

// As in CUB, a call with no scratch memory only says how much it needs.

int cub_argmax(void *scratch, size_t *bytes, int n, const float *xs, float *top, int64_t *place) {
    return cub::DeviceReduce::ArgMax(scratch, *bytes, xs, top, place, n);
}

int cub_dot(void *scratch, size_t *bytes, int n, const float *xs, const float *ys, float *sum) {
    return cub::DeviceReduce::Sum(scratch, *bytes, tabulated(Product{xs, ys}), sum, n);
}

int cub_scan(void *scratch, size_t *bytes, int n, const uint32_t *xs, uint32_t *sums) {
    return cub::DeviceScan::InclusiveSum(scratch, *bytes, xs, sums, n);
}

int cub_segscan(void *scratch, size_t *bytes, int n, const bool *flags, const uint32_t *xs,
                uint32_t *sums) {
    return cub::DeviceScan::InclusiveScan(scratch, *bytes, tabulated(ReadFlagged{flags, xs}),
                                          thrust::make_transform_output_iterator(sums, SumOf{}),
                                          Restart{}, n);
}

int cub_rowsums(void *scratch, size_t *bytes, int rows, const float *items, const int32_t *starts,
                float *sums) {
    return cub::DeviceSegmentedReduce::Sum(scratch, *bytes, items, sums, rows, starts, starts + 1);
}

int cub_histogram(void *scratch, size_t *bytes, int n, const float *samples, int bins,
                  int32_t *counts) {
    return cub::DeviceHistogram::HistogramEven(scratch, *bytes, samples, counts, bins + 1, 0.0f,
                                               1.0f, n);
}

int cub_filter(void *scratch, size_t *bytes, int n, const int32_t *xs, int32_t *kept,
               int32_t *count) {
    return cub::DeviceSelect::If(scratch, *bytes, xs, kept, count, n, Positive{});
}

int cub_radix_sort(void *scratch, size_t *bytes, int n, const uint32_t *keys, uint32_t *sorted) {
    return cub::DeviceRadixSort::SortKeys(scratch, *bytes, keys, sorted, n);
}
}
