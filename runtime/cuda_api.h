// cuda_api.h: our declarations of the parts of the CUDA Driver API and NVRTC that we call, so that
// building needs no toolkit. tests/runtime checks them against NVIDIA's headers. A symbol's suffix
// matters: the bare name of a versioned call is an older ABI. Their enums are `unsigned` here.
#ifndef ARRC_RUNTIME_CUDA_API_H
#define ARRC_RUNTIME_CUDA_API_H

#include <stddef.h>

typedef unsigned long long ArrCuPointer;
typedef struct CUctx_st *ArrCuContext;
typedef struct CUmod_st *ArrCuModule;
typedef struct CUfunc_st *ArrCuFunction;
typedef struct CUstream_st *ArrCuStream;
typedef struct CUevent_st *ArrCuEvent;
// NOLINTNEXTLINE(bugprone-reserved-identifier): the tag is NVIDIA's.
typedef struct _nvrtcProgram *ArrNvrtcProgram;

// clang-format off
#define ARR_CUDA_FUNCTIONS(X) /* field, symbol, parameters */ \
    X(init,             cuInit,                       (unsigned)) \
    X(driver_version,   cuDriverGetVersion,           (int *)) \
    X(error_name,       cuGetErrorName,               (unsigned, const char **)) \
    X(error_string,     cuGetErrorString,             (unsigned, const char **)) \
    X(device_count,     cuDeviceGetCount,             (int *)) \
    X(device_get,       cuDeviceGet,                  (int *, int)) \
    X(device_name,      cuDeviceGetName,              (char *, int, int)) \
    X(device_attribute, cuDeviceGetAttribute,         (int *, unsigned, int)) \
    X(device_memory,    cuDeviceTotalMem_v2,          (size_t *, int)) \
    X(context_retain,   cuDevicePrimaryCtxRetain,     (ArrCuContext *, int)) \
    X(context_release,  cuDevicePrimaryCtxRelease_v2, (int)) \
    X(context_push,     cuCtxPushCurrent_v2,          (ArrCuContext)) \
    X(context_pop,      cuCtxPopCurrent_v2,           (ArrCuContext *)) \
    X(context_device,   cuCtxGetDevice,               (int *)) \
    X(stream_context,   cuStreamGetCtx,               (ArrCuStream, ArrCuContext *)) \
    X(stream_follow,    cuStreamWaitEvent,            (ArrCuStream, ArrCuEvent, unsigned)) \
    X(stream_create,    cuStreamCreate,               (ArrCuStream *, unsigned)) \
    X(context_wait,     cuCtxSynchronize,             (void)) \
    X(stream_wait,      cuStreamSynchronize,          (ArrCuStream)) \
    X(stream_destroy,   cuStreamDestroy_v2,           (ArrCuStream)) \
    X(alloc,            cuMemAlloc_v2,                (ArrCuPointer *, size_t)) \
    X(alloc_unified,    cuMemAllocManaged,            (ArrCuPointer *, size_t, unsigned)) \
    X(pointer_info,     cuPointerGetAttribute,        (void *, unsigned, ArrCuPointer)) \
    X(release,          cuMemFree_v2,                 (ArrCuPointer)) \
    X(alloc_pinned,     cuMemAllocHost_v2,            (void **, size_t)) \
    X(release_pinned,   cuMemFreeHost,                (void *)) \
    X(copy_to_device,   cuMemcpyHtoDAsync_v2,         (ArrCuPointer, const void *, size_t, ArrCuStream)) \
    X(copy_to_host,     cuMemcpyDtoHAsync_v2,         (void *, ArrCuPointer, size_t, ArrCuStream)) \
    X(copy_on_device,   cuMemcpyDtoDAsync_v2,         (ArrCuPointer, ArrCuPointer, size_t, ArrCuStream)) \
    X(fill,             cuMemsetD8Async,              (ArrCuPointer, unsigned char, size_t, ArrCuStream)) \
    X(module_load,      cuModuleLoadData,             (ArrCuModule *, const void *)) \
    X(module_unload,    cuModuleUnload,               (ArrCuModule)) \
    X(module_function,  cuModuleGetFunction,          (ArrCuFunction *, ArrCuModule, const char *)) \
    X(function_get,     cuFuncGetAttribute,           (int *, unsigned, ArrCuFunction)) \
    X(function_set,     cuFuncSetAttribute,           (ArrCuFunction, unsigned, int)) \
    X(launch,           cuLaunchKernel,               (ArrCuFunction, unsigned, unsigned, unsigned, unsigned, \
                                                       unsigned, unsigned, unsigned, ArrCuStream, void **, void **)) \
    X(event_create,     cuEventCreate,                (ArrCuEvent *, unsigned)) \
    X(event_record,     cuEventRecord,                (ArrCuEvent, ArrCuStream)) \
    X(event_wait,       cuEventSynchronize,           (ArrCuEvent)) \
    X(event_elapsed,    cuEventElapsedTime,           (float *, ArrCuEvent, ArrCuEvent)) \
    X(event_destroy,    cuEventDestroy_v2,            (ArrCuEvent))

#define ARR_CUDA_CONSTANTS(X) \
    X(CUDA_ERROR_INVALID_VALUE, 1) \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2) \
    X(CUDA_ERROR_ILLEGAL_ADDRESS, 700) \
    X(CUDA_ERROR_LAUNCH_TIMEOUT, 702) \
    X(CUDA_ERROR_ASSERT, 710) \
    X(CUDA_ERROR_HARDWARE_STACK_ERROR, 714) \
    X(CUDA_ERROR_LAUNCH_FAILED, 719) \
    X(CU_EVENT_DISABLE_TIMING, 2) \
    X(CU_MEM_ATTACH_GLOBAL, 1) \
    X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2) \
    X(CU_STREAM_NON_BLOCKING, 1) \
    X(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 3) \
    X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8) \
    X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1) \
    X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2) \
    X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 3) \
    X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 4) \
    X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 5) \
    X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 6) \
    X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 7) \
    X(CU_DEVICE_ATTRIBUTE_WARP_SIZE, 10) \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16) \
    X(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 38) \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
    X(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, 83) \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)

#define ARR_NVRTC_FUNCTIONS(X) /* field, symbol, parameters */ \
    X(version,     nvrtcVersion,              (int *, int *)) \
    X(arch_count,  nvrtcGetNumSupportedArchs, (int *)) \
    X(archs,       nvrtcGetSupportedArchs,    (int *)) \
    X(create,      nvrtcCreateProgram,        (ArrNvrtcProgram *, const char *, const char *, int, \
                                               const char *const *, const char *const *)) \
    X(destroy,     nvrtcDestroyProgram,       (ArrNvrtcProgram *)) \
    X(compile,     nvrtcCompileProgram,       (ArrNvrtcProgram, int, const char *const *)) \
    X(log_size,    nvrtcGetProgramLogSize,    (ArrNvrtcProgram, size_t *)) \
    X(log,         nvrtcGetProgramLog,        (ArrNvrtcProgram, char *)) \
    X(ptx_size,    nvrtcGetPTXSize,           (ArrNvrtcProgram, size_t *)) \
    X(ptx,         nvrtcGetPTX,               (ArrNvrtcProgram, char *)) \
    X(cubin_size,  nvrtcGetCUBINSize,         (ArrNvrtcProgram, size_t *)) \
    X(cubin,       nvrtcGetCUBIN,             (ArrNvrtcProgram, char *))
// clang-format on

#define ARR_CUDA_FIELD(field, symbol, parameters) unsigned(*field) parameters;
#define ARR_CUDA_ENUM(name, value) ARR_##name = (value),

typedef struct {
    ARR_CUDA_FUNCTIONS(ARR_CUDA_FIELD)
} ArrCudaApi;

typedef struct {
    ARR_NVRTC_FUNCTIONS(ARR_CUDA_FIELD)
} ArrNvrtcApi;

enum { ARR_CUDA_CONSTANTS(ARR_CUDA_ENUM) };

#endif
