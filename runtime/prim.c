// prim.c: the names and sizes of the primitive types. It is all of value.h that a library needs.
#include "runtime/value.h"

static const struct {
    const char *name;
    size_t bytes;
} value_prims[ARR_PRIM_COUNT] = {
    [ARR_I8] = {"i8", 1},   [ARR_I16] = {"i16", 2}, [ARR_I32] = {"i32", 4},
    [ARR_I64] = {"i64", 8}, [ARR_U8] = {"u8", 1},   [ARR_U16] = {"u16", 2},
    [ARR_U32] = {"u32", 4}, [ARR_U64] = {"u64", 8}, [ARR_F16] = {"f16", 2},
    [ARR_F32] = {"f32", 4}, [ARR_F64] = {"f64", 8}, [ARR_BOOL] = {"bool", 1},
};

const char *arr_prim_name(ArrPrim prim) { return value_prims[prim].name; }
size_t arr_prim_bytes(ArrPrim prim) { return value_prims[prim].bytes; }

bool arr_shape_count(ArrLeafType type, const int64_t *shape, int64_t *count) {
    bool is_empty = false, overflows = false;
    *count = 1;
    for (int d = 0; d < type.rank; d++) {
        if (shape[d] < 0) return false;
        is_empty |= shape[d] == 0;
        overflows |= __builtin_mul_overflow(*count, shape[d], count);
    }
    return is_empty || (!overflows && (uint64_t)*count <= SIZE_MAX / 4 / arr_prim_bytes(type.prim));
}
