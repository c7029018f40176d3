// data.c: see data.h.
#include "tests/fuzz/data.h"

#include <math.h>
#include <string.h>

#include "runtime/formats/output.h"
#include "runtime/formats/reader.h"

FILE *stream_of(const char *bytes, size_t length) {
    FILE *stream = fmemopen((char *)bytes, length, "rb");
    REQUIRE(stream);
    return stream;
}

static bool is_nan_at(const ArrValue *value, int64_t index) {
    return arr_prim_is_float(value->type.prim) &&
           isnan(arr_scalar_to_double(value->type.prim, arr_value_get(value, index)));
}

bool values_agree(const ArrValue *a, const ArrValue *b) {
    if (a->type.prim != b->type.prim || a->type.rank != b->type.rank || a->count != b->count ||
        memcmp(a->shape, b->shape, (size_t)a->type.rank * sizeof *a->shape) != 0)
        return false;
    int64_t size = (int64_t)arr_prim_bytes(a->type.prim);
    for (int64_t i = 0; i < a->count; i++)
        if (memcmp((char *)a->data + i * size, (char *)b->data + i * size, (size_t)size) != 0 &&
            !(is_nan_at(a, i) && is_nan_at(b, i)))
            return false;
    return true;
}

static void require_reads_as(const ArrValue *value, const char *bytes, size_t length,
                             const ArrLeafType *expected) {
    ArrReader reader = {.in = stream_of(bytes, length)};
    ArrValue again;
    REQUIRE(arr_read_value(&reader, expected, &again) && arr_reader_finish(&reader));
    REQUIRE(values_agree(value, &again));
    arr_value_free(&again);
    fclose(reader.in);
    arr_reader_free(&reader);
}

void require_round_trips(const ArrValue *value) {
    int64_t count;
    REQUIRE(arr_shape_count(value->type, value->shape, &count) && count == value->count);
    for (ArrFormat format = ARR_AS_TEXT; format <= ARR_AS_NPY; format++) {
        char *bytes = NULL;
        size_t length = 0;
        FILE *out = open_memstream(&bytes, &length);
        REQUIRE(out && arr_write_value(out, value, format) && fclose(out) == 0);
        require_reads_as(value, bytes, length, count % 2 ? NULL : &value->type);
        free(bytes);
    }
}

void read_all_values(const char *bytes, size_t length, const ArrLeafType *expected) {
    ArrReader reader = {.in = stream_of(bytes, length)};
    ArrValue value;
    while (!arr_reader_at_end(&reader)) {
        if (!arr_read_value(&reader, expected, &value)) {
            const char *error = arr_buffer_string(&reader.error);
            REQUIRE(strncmp(error, "line ", 5) == 0 || strncmp(error, "byte ", 5) == 0);
            break;
        }
        require_round_trips(&value);
        arr_value_free(&value);
    }
    fclose(reader.in);
    arr_reader_free(&reader);
}
