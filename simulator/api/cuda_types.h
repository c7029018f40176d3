// cuda_types.h: the Driver API's types and status codes, so that building needs no CUDA toolkit.
#ifndef ARRSIM_CUDA_TYPES_H
#define ARRSIM_CUDA_TYPES_H

#include <stddef.h>

// clang-format off
#define CUDA_ERRORS(X) /* name, code, description */                                               \
    X(INVALID_VALUE, 1, "an argument is not valid")                                                \
    X(OUT_OF_MEMORY, 2, "out of memory")                                                           \
    X(NOT_INITIALIZED, 3, "cuInit has not been called")                                            \
    X(INVALID_DEVICE, 101, "there is no such device")                                              \
    X(INVALID_IMAGE, 200, "the module is not PTX text")                                            \
    X(INVALID_CONTEXT, 201, "there is no valid context")                                           \
    X(INVALID_PTX, 218, "the simulator refused the PTX")                                           \
    X(FILE_NOT_FOUND, 301, "the file cannot be read")                                              \
    X(INVALID_HANDLE, 400, "a handle is not valid")                                                \
    X(ILLEGAL_STATE, 401, "the call does not fit the object's state")                              \
    X(NOT_FOUND, 500, "there is no symbol of that name")                                           \
    X(NOT_READY, 600, "the work has not finished")                                                 \
    X(ILLEGAL_ADDRESS, 700, "the simulator found an access to an illegal address")                 \
    X(LAUNCH_OUT_OF_RESOURCES, 701, "the launch needs more resources than there are")              \
    X(LAUNCH_TIMEOUT, 702, "the simulator found a kernel that never ends")                         \
    X(ASSERT, 710, "an assertion failed in a kernel")                                              \
    X(HOST_MEMORY_ALREADY_REGISTERED, 712, "the host memory is already registered")                \
    X(HOST_MEMORY_NOT_REGISTERED, 713, "the host memory is not registered")                        \
    X(MISALIGNED_ADDRESS, 716, "the simulator found a misaligned access")                          \
    X(LAUNCH_FAILED, 719, "the simulator found a fault; see standard error")                       \
    X(COOPERATIVE_LAUNCH_TOO_LARGE, 720, "the blocks of a cooperative launch do not all fit")      \
    X(NOT_SUPPORTED, 801, "the simulator does not support this")                                   \
    X(STREAM_CAPTURE_UNSUPPORTED, 900, "this cannot be done while a stream is captured")
// clang-format on

#define AS_RESULT(name, code, description) CUDA_ERROR_##name = code,
typedef enum { CUDA_SUCCESS, CUDA_ERRORS(AS_RESULT) } CUresult;

typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef void *CUcontext, *CUmodule, *CUfunction, *CUstream, *CUevent, *CUgraph, *CUgraphExec;

enum {
    CU_STREAM_LEGACY = 1, // As handles.
    CU_STREAM_PER_THREAD = 2,
    CU_STREAM_NON_BLOCKING = 1, // As flags.
    CU_EVENT_DISABLE_TIMING = 2,
    CU_MEMORYTYPE_HOST = 1,
    CU_MEMORYTYPE_DEVICE = 2,
    CU_MEMORYTYPE_UNIFIED = 4,
};

typedef struct {
    size_t x, y;
    unsigned type;
    void *host;
    CUdeviceptr device;
    void *array;
    size_t pitch;
} CopySide;

typedef struct {
    CopySide from, to;
    size_t row_bytes, rows;
} CUDA_MEMCPY2D;

typedef struct {
    unsigned id;
    _Alignas(8) int value[16];
} CUlaunchAttribute;

typedef struct {
    unsigned grid[3], block[3], shared_bytes;
    CUstream stream;
    CUlaunchAttribute *attributes;
    unsigned attribute_count;
} CUlaunchConfig;

#endif
