// value.c: see value.h. Hosts are little-endian, as the binary format is.
#include "runtime/value.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static double value_half_to_double(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                       : exponent == 0 ? fraction * 0x1p-24
                                       : (fraction + 1024) * 0x1p-25 * (1 << exponent);
    return bits >> 15 ? -magnitude : magnitude;
}

static uint16_t value_double_to_half(double value) {
    int sign = signbit(value) ? 0x8000 : 0;
    double magnitude = sign ? -value : value;
    if (isnan(value)) return 0x7e00;
    if (magnitude >= 65520) return (uint16_t)(sign | 0x7c00);
    int exponent = 0; // Counts binades above the one that the subnormals share.
    double units = magnitude * 0x1p24;
    for (; units >= 2048; exponent++) units /= 2;
    int whole = (int)units;
    if (units - whole > 0.5 || (units - whole == 0.5 && whole % 2 == 1)) whole++;
    return (uint16_t)(sign | ((exponent << 10) + whole));
}

static int64_t value_signed(ArrPrim prim, ArrScalar s) {
    return prim == ARR_I8 ? s.i8 : prim == ARR_I16 ? s.i16 : prim == ARR_I32 ? s.i32 : s.i64;
}

static uint64_t value_unsigned(ArrPrim prim, ArrScalar s) {
    return prim == ARR_U16 ? s.u16 : prim == ARR_U32 ? s.u32 : prim == ARR_U64 ? s.u64 : s.u8;
}

double arr_scalar_to_double(ArrPrim prim, ArrScalar scalar) {
    if (prim == ARR_F16) return value_half_to_double(scalar.f16);
    if (prim == ARR_F32) return scalar.f32;
    if (prim == ARR_F64) return scalar.f64;
    return arr_prim_is_signed(prim) ? (double)value_signed(prim, scalar)
                                    : (double)value_unsigned(prim, scalar);
}

ArrScalar arr_scalar_from_double(ArrPrim prim, double value) {
    ArrScalar scalar = {0};
    if (prim == ARR_F16) scalar.f16 = value_double_to_half(value);
    if (prim == ARR_F32) scalar.f32 = (float)value;
    if (prim == ARR_F64) scalar.f64 = value;
    return scalar;
}

static bool value_reads_back(const char *text, ArrPrim prim, double value) {
    double read = prim == ARR_F32 ? strtof(text, NULL) : strtod(text, NULL);
    return arr_scalar_to_double(prim, arr_scalar_from_double(prim, read)) == value;
}

static const struct {
    int usual_digits; // For normal floats: where the search for the shortest literal starts.
    double least_normal, epsilon;
} value_floats[] = {[ARR_F16] = {3, 0x1p-14, 0x1p-10},
                    [ARR_F32] = {6, 0x1p-126, 0x1p-23},
                    [ARR_F64] = {15, 0x1p-1022, 0x1p-52}};

static void value_float_text(char *text, ArrPrim prim, double value) {
    const char *name = arr_prim_name(prim);
    if (!isfinite(value)) {
        snprintf(text, ARR_SCALAR_TEXT_BYTES, "%s%s.%s", value < 0 ? "-" : "", name,
                 isnan(value) ? "nan" : "inf");
        return;
    }
    char number[32];
    bool is_normal = fabs(value) >= value_floats[prim].least_normal;
    // What reads as a power of two reaches twice as far above it as below.
    bool is_lopsided = is_normal && (ArrScalar){.f64 = value}.u64 << 12 == 0;
    long double middle = value * (1 + (long double)value_floats[prim].epsilon / 8);
    for (int digits = is_normal ? value_floats[prim].usual_digits : 1; digits <= 17; digits++) {
        snprintf(number, sizeof number, "%.*g", digits, value);
        if (value_reads_back(number, prim, value)) break;
        if (!is_lopsided) continue;
        snprintf(number, sizeof number, "%.*Lg", digits, middle);
        if (value_reads_back(number, prim, value)) break;
    }
    if (strstr(number, "e+") && value > -1e15 && value < 1e15)
        snprintf(number, sizeof number, "%.0f", strtod(number, NULL));
    snprintf(text, ARR_SCALAR_TEXT_BYTES, "%s%s%s", number, strpbrk(number, ".e") ? "" : ".0",
             name);
}

void arr_scalar_text(char text[ARR_SCALAR_TEXT_BYTES], ArrPrim prim, ArrScalar scalar) {
    const char *name = arr_prim_name(prim);
    if (prim == ARR_BOOL)
        snprintf(text, ARR_SCALAR_TEXT_BYTES, "%s", scalar.boolean ? "true" : "false");
    else if (arr_prim_is_float(prim))
        value_float_text(text, prim, arr_scalar_to_double(prim, scalar));
    else if (arr_prim_is_signed(prim))
        snprintf(text, ARR_SCALAR_TEXT_BYTES, "%" PRId64 "%s", value_signed(prim, scalar), name);
    else
        snprintf(text, ARR_SCALAR_TEXT_BYTES, "%" PRIu64 "%s", value_unsigned(prim, scalar), name);
}

bool arr_value_new(ArrValue *value, ArrLeafType type, const int64_t *shape) {
    *value = (ArrValue){.type = type};
    if (!arr_shape_count(type, shape, &value->count)) return false;
    value->shape = calloc((size_t)type.rank + 1, sizeof *shape);
    value->data = malloc(arr_value_bytes(value) + 1);
    if (!value->shape || !value->data) {
        arr_value_free(value);
        return false;
    }
    for (int d = 0; d < type.rank; d++) value->shape[d] = shape[d];
    return true;
}

void arr_value_free(ArrValue *value) {
    free(value->shape);
    free(value->data);
    *value = (ArrValue){0};
}

size_t arr_value_bytes(const ArrValue *value) {
    return (size_t)value->count * arr_prim_bytes(value->type.prim);
}

ArrScalar arr_value_get(const ArrValue *value, int64_t index) {
    ArrScalar scalar = {0};
    size_t bytes = arr_prim_bytes(value->type.prim);
    memcpy(&scalar, (const char *)value->data + (size_t)index * bytes, bytes);
    return scalar;
}

void arr_value_set(ArrValue *value, int64_t index, ArrScalar scalar) {
    size_t bytes = arr_prim_bytes(value->type.prim);
    memcpy((char *)value->data + (size_t)index * bytes, &scalar, bytes);
}

void arr_put_type(ArrBuffer *out, ArrLeafType type, const int64_t *shape) {
    for (int d = 0; d < type.rank; d++) {
        if (shape)
            arr_buffer_format(out, "[%" PRId64 "]", shape[d]);
        else
            arr_buffer_put(out, "[]");
    }
    arr_buffer_put(out, arr_prim_name(type.prim));
}

static void value_print_from(FILE *out, const ArrValue *value, int dimension, int64_t *next) {
    if (dimension == value->type.rank) {
        char text[ARR_SCALAR_TEXT_BYTES];
        arr_scalar_text(text, value->type.prim, arr_value_get(value, (*next)++));
        fputs(text, out);
        return;
    }
    fputc('[', out);
    for (int64_t i = 0; i < value->shape[dimension] && !ferror(out); i++) {
        if (i > 0) fputs(", ", out);
        value_print_from(out, value, dimension + 1, next);
    }
    fputc(']', out);
}

void arr_value_print(FILE *out, const ArrValue *value) {
    int64_t next = 0;
    if (value->count > 0) {
        value_print_from(out, value, 0, &next);
        return;
    }
    fputs("empty(", out);
    for (int d = 0; d < value->type.rank; d++) fprintf(out, "[%" PRId64 "]", value->shape[d]);
    fprintf(out, "%s)", arr_prim_name(value->type.prim));
}

void arr_value_write_binary(FILE *out, const ArrValue *value) {
    fprintf(out, "b\2%c%4s", value->type.rank, arr_prim_name(value->type.prim));
    fwrite(value->shape, sizeof *value->shape, (size_t)value->type.rank, out);
    fwrite(value->data, 1, arr_value_bytes(value), out);
}

ArrStatus arr_value_to_leaf(ArrContext *ctx, const ArrValue *value, ArrLeaf *leaf) {
    if (value->type.rank == 0) {
        leaf->scalar = arr_value_get(value, 0);
        return ARR_OK;
    }
    for (int d = 0; d < value->type.rank; d++) leaf->shape[d] = value->shape[d];
    ArrStatus status = arr_enter(ctx);
    if (status != ARR_OK) return status;
    status = arr_alloc(ctx, &leaf->block, ARR_DEVICE, value->count,
                       (int64_t)arr_prim_bytes(value->type.prim));
    if (status == ARR_OK)
        status = arr_write(ctx, leaf->block, 0, value->data, (int64_t)arr_value_bytes(value));
    return arr_leave(ctx, status);
}

ArrStatus arr_value_from_leaf(ArrContext *ctx, ArrLeafType type, const ArrLeaf *leaf,
                              int64_t offset, ArrValue *value) {
    if (!arr_value_new(value, type, leaf->shape)) {
        arr_error(ctx, ARR_OUT_OF_MEMORY, "out of host memory for a result");
        return ARR_OUT_OF_MEMORY;
    }
    if (type.rank == 0) {
        arr_value_set(value, 0, leaf->scalar);
        return ARR_OK;
    }
    ArrStatus status = arr_enter(ctx);
    if (status != ARR_OK) return status;
    return arr_leave(
        ctx, arr_read(ctx, value->data, leaf->block, offset, (int64_t)arr_value_bytes(value)));
}
