// leaves.c: see leaves.h.
#include "runtime/executable/leaves.h"

#include <stdlib.h>

#include "runtime/context.h"

ArrStatus arr_leaves_new(ArrContext *ctx, const ArrPort *ports, int port_count, ArrLeaves *leaves) {
    size_t count = (size_t)arr_leaf_count(ports, port_count);
    *leaves = (ArrLeaves){.at = calloc(count + 1, sizeof(ArrLeaf)),
                          .types = calloc(count + 1, sizeof(ArrLeafType))};
    bool allocated = leaves->at && leaves->types;
    for (int i = 0; i < port_count && allocated; i++) {
        for (int j = 0; j < ports[i].leaf_count && allocated; j++) {
            int64_t *shape = calloc((size_t)ports[i].leaves[j].rank + 1, sizeof *shape);
            leaves->types[leaves->count] = ports[i].leaves[j];
            leaves->at[leaves->count++].shape = shape;
            allocated = shape != NULL;
        }
    }
    if (allocated) return ARR_OK;
    arr_leaves_free(ctx, leaves);
    arr_complain_of_memory(&ctx->error);
    return ARR_OUT_OF_MEMORY;
}

void arr_leaves_free(ArrContext *ctx, ArrLeaves *leaves) {
    for (int i = 0; leaves->at && i < leaves->count; i++) {
        arr_release(ctx, &leaves->at[i].block);
        free(leaves->at[i].shape);
    }
    free(leaves->at);
    free(leaves->types);
    *leaves = (ArrLeaves){0};
}
