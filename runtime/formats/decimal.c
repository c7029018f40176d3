// decimal.c: see decimal.h.
#include "runtime/formats/decimal.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

__extension__ typedef unsigned __int128 Wide;

// The powers of ten that a double holds, and those of five below 2^63.
enum { MOST_EXACT_POWER = 22, MOST_WIDE_POWER = 27 };

static bool is_between_two_floats(double value) {
    uint64_t bits, half = 1 << (DBL_MANT_DIG - FLT_MANT_DIG - 1);
    memcpy(&bits, &value, sizeof bits);
    return bits % (2 * half) == half;
}

// With exact operands, one operation rounds correctly. A float is then rounded twice, which matters
// only if the first gives a tie.
static bool scale_as_double(uint64_t digits, long exponent, bool is_single, double *value) {
    static const double powers[MOST_EXACT_POWER + 1] = {
        1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
        1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (digits >> DBL_MANT_DIG || labs(exponent) > MOST_EXACT_POWER) return false;
    *value = exponent < 0 ? (double)digits / powers[-exponent] : (double)digits * powers[exponent];
    if (is_single && is_between_two_floats(*value)) return false;
    if (is_single) *value = (float)*value;
    return true;
}

// A quotient has over 64 bits, so its lowest can stand for the remainder when it is rounded.
static double scale_as_integer(uint64_t digits, long exponent, bool is_single) {
    uint64_t fives = 1;
    for (long i = labs(exponent); i > 0; i--) fives *= 5;
    Wide scaled = (Wide)digits * fives;
    int shift = 0;
    if (exponent < 0 && digits > 0) {
        shift = 64 + __builtin_clzll(digits);
        scaled = ((Wide)digits << shift) / fives;
        scaled |= scaled * fives != (Wide)digits << shift;
    }
    return ldexp(is_single ? (float)scaled : (double)scaled, (int)exponent - shift);
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

// NULL if there is no digit, or the number outgrows 19 of them.
static inline const char *add_digits(const char *text, uint64_t *number) {
    if (!is_digit(*text)) return NULL;
    uint64_t sum = *number;
    for (; is_digit(*text); text++) {
        if (sum >= UINT64_C(1000000000000000000)) return NULL;
        sum = 10 * sum + (uint64_t)(*text - '0');
    }
    *number = sum;
    return text;
}

const char *arr_read_short_decimal(const char *text, bool is_single, double *value) {
    uint64_t digits = 0, written = 0;
    long exponent = 0;
    text = add_digits(text, &digits);
    if (text && *text == '.') {
        const char *fraction = text + 1;
        text = add_digits(fraction, &digits);
        if (text) exponent = fraction - text;
    }
    if (text && (*text == 'e' || *text == 'E')) {
        bool is_negative = text[1] == '-';
        text = add_digits(text + 1 + (is_negative || text[1] == '+'), &written);
        if (written > INT32_MAX) return NULL;
        exponent += is_negative ? -(long)written : (long)written;
    }
    if (!text || labs(exponent) > MOST_WIDE_POWER) return NULL;
    if (!scale_as_double(digits, exponent, is_single, value))
        *value = scale_as_integer(digits, exponent, is_single);
    return text;
}
