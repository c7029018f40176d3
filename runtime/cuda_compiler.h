// cuda_compiler.h: CUDA C to PTX or a CUBIN, by NVRTC, through the kernel cache. It needs no GPU.
#ifndef ARRC_RUNTIME_CUDA_COMPILER_H
#define ARRC_RUNTIME_CUDA_COMPILER_H

#include "runtime/device.h"

typedef struct {
    int architecture;   // 90 for sm_90.
    int driver_version; // As cuDriverGetVersion gives it; 0 if no driver will load the result.
    bool ptx;           // Otherwise a CUBIN, unless NVRTC is too old to know the architecture.
    bool line_info;
} ArrCudaTarget;

// `image` can be given to cuModuleLoadData. `log`, unless NULL, receives NVRTC's remarks.
ARR_API ArrStatus arr_cuda_compile(ArrBuild *build, const ArrCudaTarget *target, ArrBuffer *image,
                                   ArrBuffer *log, ArrBuffer *error);
// Whether NVRTC can be loaded.
ARR_API ArrStatus arr_cuda_compiler_check(ArrBuffer *error);

#endif
