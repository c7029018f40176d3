// literal.c: see literal.h.
#include "runtime/formats/literal.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/formats/decimal.h"

enum { LONGEST_LITERAL = 1200 }; // Any double, written out in full.

// A number without its sign, underscores and suffix.
typedef struct {
    char text[LONGEST_LITERAL];
    size_t prefix; // The length of 0x or 0b.
    int base;
    bool negative, is_integer;
    const char *suffix;
} Numeral;

bool arr_prim_from_name(const char *name, ArrPrim *prim) {
    for (int i = 0; i < ARR_PRIM_COUNT; i++) {
        if (strcmp(name, arr_prim_name((ArrPrim)i)) != 0) continue;
        *prim = (ArrPrim)i;
        return true;
    }
    return false;
}

static int digit_value(char c) {
    if (c >= '0' && c <= '9') return c - '0';
    if ((c | 32) >= 'a' && (c | 32) <= 'f') return (c | 32) - 'a' + 10;
    return 99;
}

// False if there is no digit.
static bool copy_digits(const char **from, char **to, int base) {
    if (digit_value(**from) >= base) return false;
    for (; digit_value(**from) < base || **from == '_'; ++*from)
        if (**from != '_') *(*to)++ = **from;
    return true;
}

static bool split_numeral(const char *from, Numeral *n) {
    if (strlen(from) >= sizeof n->text) return false;
    n->negative = *from == '-';
    if (*from == '-' || *from == '+') from++;
    n->base = from[0] != '0' ? 10 : (from[1] | 32) == 'x' ? 16 : (from[1] | 32) == 'b' ? 2 : 10;
    n->prefix = n->base == 10 ? 0 : 2;
    memcpy(n->text, from, n->prefix);
    char *to = n->text + n->prefix;
    from += n->prefix;
    if (!copy_digits(&from, &to, n->base)) return false;
    n->is_integer = true;
    if (*from == '.' && n->base != 2) {
        n->is_integer = false;
        *to++ = *from++;
        copy_digits(&from, &to, n->base); // NumPy writes 1. for 1.0.
    }
    if ((*from | 32) == (n->base == 16 ? 'p' : 'e') && n->base != 2) {
        n->is_integer = false;
        *to++ = *from++;
        if (*from == '-' || *from == '+') *to++ = *from++;
        if (!copy_digits(&from, &to, 10)) return false;
    } else if (n->base == 16 && !n->is_integer) {
        return false; // Without an exponent, a suffix such as f32 would be read as digits.
    }
    *to = '\0';
    n->suffix = from;
    return true;
}

static ArrLiteralResult integer_of(const Numeral *n, ArrPrim prim, bool wrap, ArrScalar *scalar) {
    uint64_t magnitude = 0;
    bool overflows = false;
    for (const char *c = n->text + n->prefix; *c; c++) {
        overflows |= __builtin_mul_overflow(magnitude, (uint64_t)n->base, &magnitude);
        overflows |= __builtin_add_overflow(magnitude, (uint64_t)digit_value(*c), &magnitude);
    }
    uint64_t mask = UINT64_MAX >> (64 - 8 * arr_prim_bytes(prim));
    uint64_t largest = arr_prim_is_signed(prim) ? mask / 2 + n->negative : n->negative ? 0 : mask;
    if (n->base != 10 && !n->negative) largest = mask; // Hexadecimal and binary spell the bits.
    scalar->u64 = (n->negative ? -magnitude : magnitude) & mask;
    return wrap || (!overflows && magnitude <= largest) ? ARR_LITERAL_OK : ARR_LITERAL_OUT_OF_RANGE;
}

static ArrLiteralResult float_of(const Numeral *n, ArrPrim prim, bool wrap, ArrScalar *scalar) {
    if (n->base == 2) return ARR_LITERAL_MALFORMED;
    double magnitude = prim == ARR_F32 ? strtof(n->text, NULL) : strtod(n->text, NULL);
    *scalar = arr_scalar_from_double(prim, n->negative ? -magnitude : magnitude);
    return wrap || !isinf(arr_scalar_to_double(prim, *scalar)) ? ARR_LITERAL_OK
                                                               : ARR_LITERAL_OUT_OF_RANGE;
}

// The common case, in one pass. False leaves the literal to the general code.
static bool parse_plain_float(const char *text, ArrPrim prim, ArrScalar *scalar) {
    if (prim != ARR_F32 && prim != ARR_F64) return false;
    bool is_negative = *text == '-', is_single = prim == ARR_F32;
    double value;
    const char *suffix = arr_read_short_decimal(text + is_negative, is_single, &value);
    if (!suffix || (*suffix && strcmp(suffix, is_single ? "f32" : "f64") != 0) || value > FLT_MAX)
        return false;
    if (is_single)
        scalar->f32 = (float)(is_negative ? -value : value);
    else
        scalar->f64 = is_negative ? -value : value;
    return true;
}

static bool parse_named_value(const char *text, ArrPrim *prim, ArrScalar *scalar) {
    if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0) {
        *prim = ARR_BOOL;
        scalar->boolean = text[0] == 't';
        return true;
    }
    const char *name = text + (text[0] == '-');
    for (ArrPrim candidate = ARR_F16; candidate <= ARR_F64; candidate++) {
        if (strncmp(name, arr_prim_name(candidate), 3) != 0) continue;
        bool is_nan = strcmp(name + 3, ".nan") == 0;
        *prim = candidate;
        *scalar = arr_scalar_from_double(candidate, is_nan         ? NAN
                                                    : name == text ? INFINITY
                                                                   : -INFINITY);
        return is_nan || strcmp(name + 3, ".inf") == 0;
    }
    return false;
}

ArrLiteralResult arr_parse_literal(const char *text, const ArrPrim *usual, bool wrap, ArrPrim *prim,
                                   ArrScalar *scalar) {
    *scalar = (ArrScalar){0};
    if (usual && parse_plain_float(text, *usual, scalar)) {
        *prim = *usual;
        return ARR_LITERAL_OK;
    }
    Numeral n;
    if (!split_numeral(text, &n))
        return parse_named_value(text, prim, scalar) ? ARR_LITERAL_OK : ARR_LITERAL_MALFORMED;
    if (*n.suffix && !(usual && strcmp(n.suffix, arr_prim_name(*usual)) == 0)) {
        if (!arr_prim_from_name(n.suffix, prim)) return ARR_LITERAL_MALFORMED;
    } else {
        *prim = usual ? *usual : n.is_integer ? ARR_I32 : ARR_F64;
    }
    if (arr_prim_is_float(*prim)) return float_of(&n, *prim, wrap, scalar);
    if (*prim == ARR_BOOL || !n.is_integer) return ARR_LITERAL_MALFORMED;
    return integer_of(&n, *prim, wrap, scalar);
}

static const char *parse_digits(const char *text, int64_t *count) {
    if (digit_value(*text) >= 10) return NULL;
    char *end;
    errno = 0;
    *count = strtoll(text, &end, 10);
    return errno == 0 ? end : NULL;
}

bool arr_parse_type(const char *text, ArrLeafType *type, int64_t shape[ARR_MAX_RANK]) {
    for (type->rank = 0; *text == '['; type->rank++) {
        if (type->rank == ARR_MAX_RANK) return false;
        text = parse_digits(text + 1, &shape[type->rank]);
        if (!text || *text++ != ']') return false;
    }
    return arr_prim_from_name(text, &type->prim);
}

bool arr_parse_count(const char *text, int64_t *count) {
    const char *end = parse_digits(text, count);
    return end && !*end;
}
