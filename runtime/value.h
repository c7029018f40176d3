// value.h: scalars and arrays in host memory, how they are printed, and how they reach a program.
// docs/data.md gives the text and binary formats.
#ifndef ARRC_RUNTIME_VALUE_H
#define ARRC_RUNTIME_VALUE_H

#include <stdio.h>

#include "runtime/buffer.h"

enum { ARR_PRIM_COUNT = ARR_BOOL + 1, ARR_MAX_RANK = 255, ARR_SCALAR_TEXT_BYTES = 48 };

// It owns `shape` and `data`. All zeros can be freed.
typedef struct {
    ArrLeafType type;
    int64_t *shape;
    int64_t count; // The product of the shape.
    void *data;    // Row-major.
} ArrValue;

ARR_API const char *arr_prim_name(ArrPrim prim);
ARR_API size_t arr_prim_bytes(ArrPrim prim);
static inline bool arr_prim_is_signed(ArrPrim prim) { return prim <= ARR_I64; }
static inline bool arr_prim_is_float(ArrPrim prim) { return prim >= ARR_F16 && prim <= ARR_F64; }

ARR_API double arr_scalar_to_double(ArrPrim prim, ArrScalar scalar);
// The nearest value of a float type.
ARR_API ArrScalar arr_scalar_from_double(ArrPrim prim, double value);
// The shortest literal that reads back exactly.
ARR_API void arr_scalar_text(char text[ARR_SCALAR_TEXT_BYTES], ArrPrim prim, ArrScalar scalar);

// The product of a shape; false if a size is negative or the array could not be addressed.
ARR_API bool arr_shape_count(ArrLeafType type, const int64_t *shape, int64_t *count);
// The elements are left unset. False if the array is too large.
ARR_API bool arr_value_new(ArrValue *value, ArrLeafType type, const int64_t *shape);
ARR_API void arr_value_free(ArrValue *value);
ARR_API size_t arr_value_bytes(const ArrValue *value);
ARR_API ArrScalar arr_value_get(const ArrValue *value, int64_t index);
ARR_API void arr_value_set(ArrValue *value, int64_t index, ArrScalar scalar);

// "[2][3]f32", or without a shape "[][]f32".
ARR_API void arr_put_type(ArrBuffer *out, ArrLeafType type, const int64_t *shape);
// Errors are left in the stream. Text ends without a newline.
ARR_API void arr_value_print(FILE *out, const ArrValue *value);
ARR_API void arr_value_write_binary(FILE *out, const ArrValue *value);

// `leaf->shape` must have room. An array gets a block in ARR_DEVICE space.
ARR_API ArrStatus arr_value_to_leaf(ArrContext *ctx, const ArrValue *value, ArrLeaf *leaf);
ARR_API ArrStatus arr_value_from_leaf(ArrContext *ctx, ArrLeafType type, const ArrLeaf *leaf,
                                      int64_t offset, ArrValue *value);

#endif
