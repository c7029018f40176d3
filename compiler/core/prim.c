// prim.c: the tables of scalar types and primitive operations, and scalar values as numbers.
#include "compiler/core/prim.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TYPE_ROW(id, name, bytes) [PRIM_##id] = {name, bytes},
#define OP_ROW(id, name, arity, accepts, signature, flags)                                         \
    [OP_##id] = {name, arity, ACCEPTS_##accepts, SIGNATURE_##signature, flags},

static const struct {
    const char *name;
    size_t bytes;
} types[] = {PRIM_TYPES(TYPE_ROW)};
static const PrimInfo ops[] = {PRIM_OPS(OP_ROW)};

const PrimInfo *prim_info(PrimOp op) { return &ops[op]; }
const char *prim_type_name(PrimType type) { return types[type].name; }
size_t prim_type_bytes(PrimType type) { return types[type].bytes; }

bool prim_type_from_name(const char *name, PrimType *type) {
    for (size_t i = 0; i < PRIM_TYPE_COUNT; i++) {
        if (strcmp(types[i].name, name) != 0) continue;
        *type = (PrimType)i;
        return true;
    }
    return false;
}

bool prim_op_from_name(const char *name, PrimOp *op) {
    for (size_t i = 0; i < PRIM_OP_COUNT; i++) {
        if (strcmp(ops[i].name, name) != 0) continue;
        *op = (PrimOp)i;
        return true;
    }
    return false;
}

bool prim_is_signed(PrimType type) {
    return type == PRIM_I8 || type == PRIM_I16 || type == PRIM_I32 || type == PRIM_I64;
}
bool prim_is_unsigned(PrimType type) {
    return type == PRIM_U8 || type == PRIM_U16 || type == PRIM_U32 || type == PRIM_U64;
}
bool prim_is_int(PrimType type) { return prim_is_signed(type) || prim_is_unsigned(type); }
bool prim_is_float(PrimType type) {
    return type == PRIM_F16 || type == PRIM_F32 || type == PRIM_F64;
}

PrimType prim_unsigned_of_bytes(size_t bytes) {
    return bytes == 1 ? PRIM_U8 : bytes == 2 ? PRIM_U16 : bytes == 4 ? PRIM_U32 : PRIM_U64;
}

PrimType prim_signed_of_bytes(size_t bytes) {
    return bytes == 1 ? PRIM_I8 : bytes == 2 ? PRIM_I16 : bytes == 4 ? PRIM_I32 : PRIM_I64;
}

bool prim_accepts(PrimOp op, PrimType type) {
    switch (ops[op].accepts) {
    case ACCEPTS_INTS: return prim_is_int(type);
    case ACCEPTS_FLOATS: return prim_is_float(type);
    case ACCEPTS_NUMBERS: return type != PRIM_BOOL;
    case ACCEPTS_LOGICAL: return !prim_is_float(type);
    case ACCEPTS_ANY: break;
    }
    return true;
}

PrimType prim_result_type(PrimOp op, const PrimType *operands) {
    switch (ops[op].signature) {
    case SIGNATURE_TO_BOOL: return PRIM_BOOL;
    case SIGNATURE_TO_I32: return PRIM_I32;
    case SIGNATURE_CHOICE: return operands[1];
    case SIGNATURE_SAME:
    case SIGNATURE_SCALED:
    case SIGNATURE_CAST: break;
    }
    return operands[0];
}

bool prim_well_typed(PrimOp op, const PrimType *operands, PrimType result) {
    PrimSignature signature = ops[op].signature;
    if (signature == SIGNATURE_CHOICE)
        return operands[0] == PRIM_BOOL && operands[1] == result && operands[2] == result;
    if (!prim_accepts(op, operands[0])) return false;
    if (signature == SIGNATURE_CAST)
        return prim_accepts(op, result) &&
               (op == OP_CONVERT || types[result].bytes == types[operands[0]].bytes);
    for (size_t i = 1; i < ops[op].arity; i++)
        if (operands[i] != (signature == SIGNATURE_SCALED ? PRIM_I32 : operands[0])) return false;
    return result == prim_result_type(op, operands);
}

static uint64_t all_bits(PrimType type) { return UINT64_MAX >> (64 - 8 * types[type].bytes); }

Scalar scalar_from_int(PrimType type, int64_t value) {
    if (type == PRIM_BOOL) return (Scalar){type, value != 0};
    if (prim_is_int(type)) return (Scalar){type, (uint64_t)value & all_bits(type)};
    return prim_eval(OP_CONVERT, &(Scalar){PRIM_I64, (uint64_t)value}, type);
}

int64_t scalar_to_int(Scalar s) {
    bool negative = prim_is_signed(s.type) && s.bits > all_bits(s.type) / 2;
    return (int64_t)(negative ? s.bits | ~all_bits(s.type) : s.bits);
}

Scalar scalar_lowest(PrimType type) {
    if (prim_is_float(type)) return scalar_from_double(type, -INFINITY);
    return (Scalar){type, prim_is_signed(type) ? all_bits(type) / 2 + 1 : 0};
}

Scalar scalar_highest(PrimType type) {
    if (prim_is_float(type)) return scalar_from_double(type, INFINITY);
    if (type == PRIM_BOOL) return (Scalar){type, 1};
    return (Scalar){type, prim_is_signed(type) ? all_bits(type) / 2 : all_bits(type)};
}

bool prim_neutral(PrimOp op, PrimType type, Scalar *neutral) {
    bool is_float = prim_is_float(type);
    switch (op) {
    case OP_ADD: *neutral = is_float ? scalar_from_double(type, -0.0) : (Scalar){type, 0}; break;
    case OP_MUL: *neutral = is_float ? scalar_from_double(type, 1) : (Scalar){type, 1}; break;
    case OP_OR:
    case OP_XOR: *neutral = (Scalar){type, 0}; break;
    case OP_AND: *neutral = (Scalar){type, type == PRIM_BOOL ? 1 : all_bits(type)}; break;
    // `min` and `max` ignore a NaN.
    case OP_MIN: *neutral = is_float ? scalar_from_double(type, NAN) : scalar_highest(type); break;
    case OP_MAX: *neutral = is_float ? scalar_from_double(type, NAN) : scalar_lowest(type); break;
    default: return false;
    }
    return true;
}

// Whether the digits give `s` both when rounded once and when rounded through a double.
static bool reads_back(const char *digits, Scalar s) {
    if (scalar_from_double(s.type, strtod(digits, NULL)).bits != s.bits) return false;
    return s.type != PRIM_F32 || strtof(digits, NULL) == scalar_to_double(s);
}

void scalar_print_digits(Text *out, Scalar s) {
    char digits[40];
    // %g drops trailing zeros, so starting at the precision that the type always holds is shortest.
    int precision = s.type == PRIM_F64 ? 15 : s.type == PRIM_F32 ? 6 : 3;
    do snprintf(digits, sizeof digits, "%.*g", precision++, scalar_to_double(s));
    while (precision <= 17 && !reads_back(digits, s));
    text_put(out, digits);
    if (!strpbrk(digits, ".e")) text_put(out, ".0");
}

void scalar_print(Text *out, Scalar s) {
    const char *name = types[s.type].name;
    if (s.type == PRIM_BOOL) {
        text_put(out, s.bits ? "true" : "false");
    } else if (prim_is_signed(s.type)) {
        text_format(out, "%" PRId64 "%s", scalar_to_int(s), name);
    } else if (prim_is_unsigned(s.type)) {
        text_format(out, "%" PRIu64 "%s", s.bits, name);
    } else if (isnan(scalar_to_double(s))) {
        text_format(out, "%s.nan", name);
    } else if (isinf(scalar_to_double(s))) {
        text_format(out, "%s%s.inf", scalar_to_double(s) < 0 ? "-" : "", name);
    } else {
        scalar_print_digits(out, s);
        text_put(out, name);
    }
}
