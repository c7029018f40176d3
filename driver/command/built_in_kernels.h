// built_in_kernels.h: compiles a CUDA program's kernels ahead of time, for --cubin.
#ifndef ARRC_DRIVER_COMMAND_BUILT_IN_KERNELS_H
#define ARRC_DRIVER_COMMAND_BUILT_IN_KERNELS_H

#include "backend_gpu/emit/emit.h"

// Whether the text is a list such as "sm_80,sm_90,compute_100".
bool architectures_are_well_formed(const char *list);
// Rejects the compilation if NVRTC is missing, or does not know an architecture.
KernelCompiler built_in_kernels;

#endif
