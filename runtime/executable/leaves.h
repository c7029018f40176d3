// leaves.h: the leaves of some parameters or results, with their types and room for their shapes.
#ifndef ARRC_RUNTIME_EXECUTABLE_LEAVES_H
#define ARRC_RUNTIME_EXECUTABLE_LEAVES_H

#include "rts_include/runtime.h"

// All zeros is empty.
typedef struct {
    int count;
    ArrLeaf *at;
    ArrLeafType *types;
} ArrLeaves;

ArrStatus arr_leaves_new(ArrContext *ctx, const ArrPort *ports, int port_count, ArrLeaves *leaves);
// Releases their blocks too.
void arr_leaves_free(ArrContext *ctx, ArrLeaves *leaves);

#endif
