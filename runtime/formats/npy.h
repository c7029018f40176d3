// npy.h: NumPy's file format for one array, in its versions 1 to 3.
#ifndef ARRC_RUNTIME_FORMATS_NPY_H
#define ARRC_RUNTIME_FORMATS_NPY_H

#include "runtime/value.h"

#define ARR_NPY_MAGIC "\x93NUMPY"

typedef struct {
    ArrLeafType type;
    int64_t shape[ARR_MAX_RANK];
    bool is_big_endian, is_column_major;
} ArrNpyHeader;

// Reads the Python dictionary that describes the array. False leaves the reason in `error`.
bool arr_npy_parse_header(const char *text, ArrNpyHeader *header, ArrBuffer *error);
// Makes the elements row-major and little-endian. False if memory runs out.
bool arr_npy_arrange(const ArrNpyHeader *header, ArrBuffer *elements);

// Errors are left in the stream. False if memory runs out.
bool arr_npy_write(FILE *out, const ArrValue *value);
// As NumPy calls it, such as float32.
const char *arr_npy_type_name(ArrPrim prim);

#endif
