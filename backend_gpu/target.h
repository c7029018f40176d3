// target.h: what the backends can do, as far as planning and lowering need to know.
#ifndef ARRC_BACKEND_TARGET_H
#define ARRC_BACKEND_TARGET_H

#include <stdbool.h>

typedef enum { BACKEND_C, BACKEND_OPENCL, BACKEND_CUDA } Backend;

typedef struct {
    bool has_device;      // Arrays live in global memory, and kernels exist.
    bool has_warps;       // 32 lanes can shuffle and vote. Otherwise the lockstep width is 1.
    bool blocks_can_wait; // A block may spin on one that is running, and a thread on a lock.
} Target;

static inline Target target_of(Backend backend) {
    bool cuda = backend == BACKEND_CUDA;
    return (Target){.has_device = backend != BACKEND_C, .has_warps = cuda, .blocks_can_wait = cuda};
}

#endif
