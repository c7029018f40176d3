// cuda_prologue.h: stands in for the standard headers, which NVRTC lacks.
#ifndef ARRC_KERNEL_CUDA_PROLOGUE_H
#define ARRC_KERNEL_CUDA_PROLOGUE_H

#include "libarrc/kernel/signature.h"

// Whether what kernels use from this header is built into NVRTC or in the prologue.
bool cuda_prologue_replaces(const char *header);
void cuda_prologue_put(Text *out, const CFile *file);

#endif
