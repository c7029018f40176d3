// opencl_api.h: our declarations of the parts of OpenCL 1.2 that we call, so that building needs no
// headers. tests/runtime checks them against Khronos's.
#ifndef ARRC_RUNTIME_OPENCL_API_H
#define ARRC_RUNTIME_OPENCL_API_H

#include <stddef.h>
#include <stdint.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the tags are Khronos's.
typedef struct _cl_platform_id *ArrClPlatform;
typedef struct _cl_device_id *ArrClDevice;
typedef struct _cl_context *ArrClContext;
typedef struct _cl_command_queue *ArrClQueue;
typedef struct _cl_mem *ArrClMemory;
typedef struct _cl_program *ArrClProgram;
typedef struct _cl_kernel *ArrClKernel;
typedef struct _cl_event *ArrClEvent;
// NOLINTEND(bugprone-reserved-identifier)

// clang-format off
#define ARR_CL_QUERY uint32_t, size_t, void *, size_t *
#define ARR_CL_EVENTS uint32_t, const ArrClEvent *, ArrClEvent *

#define ARR_OPENCL_FUNCTIONS(X) /* field, symbol, result, parameters */ \
    X(platforms,       clGetPlatformIDs,          int32_t,      (uint32_t, ArrClPlatform *, uint32_t *)) \
    X(platform_info,   clGetPlatformInfo,         int32_t,      (ArrClPlatform, ARR_CL_QUERY)) \
    X(devices,         clGetDeviceIDs,            int32_t,      (ArrClPlatform, uint64_t, uint32_t, ArrClDevice *, uint32_t *)) \
    X(device_info,     clGetDeviceInfo,           int32_t,      (ArrClDevice, ARR_CL_QUERY)) \
    X(context_create,  clCreateContext,           ArrClContext, (const intptr_t *, uint32_t, const ArrClDevice *, \
                                                                 void (*)(const char *, const void *, size_t, void *), void *, int32_t *)) \
    X(context_retain,  clRetainContext,           int32_t,      (ArrClContext)) \
    X(context_release, clReleaseContext,          int32_t,      (ArrClContext)) \
    X(queue_create,    clCreateCommandQueue,      ArrClQueue,   (ArrClContext, ArrClDevice, uint64_t, int32_t *)) \
    X(queue_info,      clGetCommandQueueInfo,     int32_t,      (ArrClQueue, ARR_CL_QUERY)) \
    X(queue_retain,    clRetainCommandQueue,      int32_t,      (ArrClQueue)) \
    X(queue_release,   clReleaseCommandQueue,     int32_t,      (ArrClQueue)) \
    X(finish,          clFinish,                  int32_t,      (ArrClQueue)) \
    X(from_source,     clCreateProgramWithSource, ArrClProgram, (ArrClContext, uint32_t, const char **, const size_t *, int32_t *)) \
    X(from_binary,     clCreateProgramWithBinary, ArrClProgram, (ArrClContext, uint32_t, const ArrClDevice *, const size_t *, \
                                                                 const unsigned char **, int32_t *, int32_t *)) \
    X(build,           clBuildProgram,            int32_t,      (ArrClProgram, uint32_t, const ArrClDevice *, const char *, \
                                                                 void (*)(ArrClProgram, void *), void *)) \
    X(build_info,      clGetProgramBuildInfo,     int32_t,      (ArrClProgram, ArrClDevice, ARR_CL_QUERY)) \
    X(program_info,    clGetProgramInfo,          int32_t,      (ArrClProgram, ARR_CL_QUERY)) \
    X(program_release, clReleaseProgram,          int32_t,      (ArrClProgram)) \
    X(kernel_create,   clCreateKernel,            ArrClKernel,  (ArrClProgram, const char *, int32_t *)) \
    X(kernel_release,  clReleaseKernel,           int32_t,      (ArrClKernel)) \
    X(set_argument,    clSetKernelArg,            int32_t,      (ArrClKernel, uint32_t, size_t, const void *)) \
    X(launch,          clEnqueueNDRangeKernel,    int32_t,      (ArrClQueue, ArrClKernel, uint32_t, const size_t *, const size_t *, \
                                                                 const size_t *, ARR_CL_EVENTS)) \
    X(alloc,           clCreateBuffer,            ArrClMemory,  (ArrClContext, uint64_t, size_t, void *, int32_t *)) \
    X(memory_info,     clGetMemObjectInfo,        int32_t,      (ArrClMemory, ARR_CL_QUERY)) \
    X(release,         clReleaseMemObject,        int32_t,      (ArrClMemory)) \
    X(write,           clEnqueueWriteBuffer,      int32_t,      (ArrClQueue, ArrClMemory, uint32_t, size_t, size_t, const void *, ARR_CL_EVENTS)) \
    X(read,            clEnqueueReadBuffer,       int32_t,      (ArrClQueue, ArrClMemory, uint32_t, size_t, size_t, void *, ARR_CL_EVENTS)) \
    X(copy,            clEnqueueCopyBuffer,       int32_t,      (ArrClQueue, ArrClMemory, ArrClMemory, size_t, size_t, size_t, ARR_CL_EVENTS)) \
    X(fill,            clEnqueueFillBuffer,       int32_t,      (ArrClQueue, ArrClMemory, const void *, size_t, size_t, size_t, ARR_CL_EVENTS)) \
    X(event_wait,      clWaitForEvents,           int32_t,      (uint32_t, const ArrClEvent *)) \
    X(event_time,      clGetEventProfilingInfo,   int32_t,      (ArrClEvent, ARR_CL_QUERY)) \
    X(event_release,   clReleaseEvent,            int32_t,      (ArrClEvent))

#define ARR_OPENCL_ERRORS(X) \
    X(CL_DEVICE_NOT_AVAILABLE, -2) X(CL_COMPILER_NOT_AVAILABLE, -3) \
    X(CL_MEM_OBJECT_ALLOCATION_FAILURE, -4) X(CL_OUT_OF_RESOURCES, -5) X(CL_OUT_OF_HOST_MEMORY, -6) \
    X(CL_BUILD_PROGRAM_FAILURE, -11) X(CL_INVALID_VALUE, -30) X(CL_INVALID_COMMAND_QUEUE, -36) \
    X(CL_INVALID_MEM_OBJECT, -38) X(CL_INVALID_BUILD_OPTIONS, -43) X(CL_INVALID_KERNEL_NAME, -46) \
    X(CL_INVALID_ARG_INDEX, -49) X(CL_INVALID_ARG_VALUE, -50) X(CL_INVALID_ARG_SIZE, -51) \
    X(CL_INVALID_KERNEL_ARGS, -52) X(CL_INVALID_WORK_GROUP_SIZE, -54) \
    X(CL_INVALID_WORK_ITEM_SIZE, -55) X(CL_INVALID_BUFFER_SIZE, -61) X(CL_INVALID_GLOBAL_WORK_SIZE, -63)

#define ARR_OPENCL_CONSTANTS(X) \
    X(CL_PLATFORM_NAME, 0x902) X(CL_CONTEXT_PLATFORM, 0x1084) \
    X(CL_DEVICE_TYPE_CPU, 2) X(CL_DEVICE_TYPE_GPU, 4) X(CL_DEVICE_TYPE_ACCELERATOR, 8) \
    X(CL_DEVICE_TYPE, 0x1000) X(CL_DEVICE_MAX_COMPUTE_UNITS, 0x1002) \
    X(CL_DEVICE_MAX_WORK_GROUP_SIZE, 0x1004) X(CL_DEVICE_MAX_WORK_ITEM_SIZES, 0x1005) \
    X(CL_DEVICE_SINGLE_FP_CONFIG, 0x101b) X(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, 0x101e) \
    X(CL_DEVICE_GLOBAL_MEM_SIZE, 0x101f) X(CL_DEVICE_LOCAL_MEM_SIZE, 0x1023) \
    X(CL_DEVICE_NAME, 0x102b) X(CL_DRIVER_VERSION, 0x102d) \
    X(CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 128) X(CL_QUEUE_PROFILING_ENABLE, 2) X(CL_MEM_READ_WRITE, 1) \
    X(CL_PROGRAM_BINARY_SIZES, 0x1165) X(CL_PROGRAM_BINARIES, 0x1166) X(CL_PROGRAM_BUILD_LOG, 0x1183) \
    X(CL_QUEUE_CONTEXT, 0x1090) X(CL_QUEUE_DEVICE, 0x1091) X(CL_QUEUE_PROPERTIES, 0x1093) \
    X(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 1) X(CL_DEVICE_PLATFORM, 0x1031) \
    X(CL_MEM_SIZE, 0x1102) X(CL_MEM_CONTEXT, 0x1106) \
    X(CL_PROFILING_COMMAND_START, 0x1282) X(CL_PROFILING_COMMAND_END, 0x1283)
// clang-format on

#define ARR_OPENCL_FIELD(field, symbol, result, parameters) result(*field) parameters;
#define ARR_OPENCL_ENUM(name, value) ARR_##name = (value),

typedef struct {
    ARR_OPENCL_FUNCTIONS(ARR_OPENCL_FIELD)
} ArrOpenclApi;

enum { ARR_OPENCL_ERRORS(ARR_OPENCL_ENUM) ARR_OPENCL_CONSTANTS(ARR_OPENCL_ENUM) };

#endif
