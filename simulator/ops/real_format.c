// real_format.c: rounding to, and reading from, the 16-, 32- and 64-bit float formats.
#include "simulator/ops/real.h"

#include <fenv.h>
#include <math.h>

typedef struct {
    int fraction_bits, bias;
    uint64_t sign, infinity;
} Format;

static Format format_of(Type type) {
    if (type.bytes == 8) return (Format){52, 1023, UINT64_C(1) << 63, UINT64_C(0x7FF) << 52};
    if (type.bytes == 4) return (Format){23, 127, 0x80000000, 0x7F800000};
    if (type.class == CLASS_BRAIN) return (Format){7, 127, 0x8000, 0x7F80};
    return (Format){10, 15, 0x8000, 0x7C00};
}

double real_decode(uint64_t bits, Type type) {
    if (type.bytes == 8) return double_from(bits);
    if (type.bytes == 4) return single_from(bits);
    if (type.class == CLASS_BRAIN) return single_from(bits << 16);
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    double magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                       : exponent == 0 ? ldexp(fraction, -24)
                                       : ldexp(fraction + 1024, exponent - 25);
    return bits & 0x8000 ? -magnitude : magnitude;
}

double round_to_integer(double value, Rounding rounding) {
    switch (rounding) {
    case ROUND_ZERO: return trunc(value);
    case ROUND_DOWN: return floor(value);
    case ROUND_UP: return ceil(value);
    default: return nearbyint(value);
    }
}

uint64_t real_encode(double value, Type type, Rounding rounding) {
    if (type.bytes == 8) return double_bits(value);
    if (type.bytes == 4 && rounding == ROUND_NEAREST) return single_bits((float)value);
    Format f = format_of(type);
    uint64_t sign = signbit(value) ? f.sign : 0;
    if (isnan(value)) return f.sign - 1;
    if (isinf(value)) return sign | f.infinity;
    int exponent = value == 0 ? 1 - f.bias : MAX(ilogb(value), 1 - f.bias);
    double significand = fabs(round_to_integer(ldexp(value, f.fraction_bits - exponent), rounding));
    // The significand's leading bit adds one to the exponent field, and its carry another.
    uint64_t bits = ((uint64_t)(exponent + f.bias - 1) << f.fraction_bits) + (uint64_t)significand;
    bool outwards = rounding == ROUND_NEAREST || rounding == (sign ? ROUND_DOWN : ROUND_UP);
    return sign | MIN(bits, f.infinity - !outwards);
}

uint64_t real_flush(uint64_t bits, Type type) {
    Format f = format_of(type);
    return bits & f.infinity ? bits : bits & f.sign;
}

uint64_t real_result(const Instr *in, double value) {
    if (in->saturate) value = value > 0 ? fmin(value, 1) : 0;
    if (in->real.relu && value <= 0) value = 0;
    uint64_t bits = real_encode(value, in->type, in->rounding);
    return in->flush ? real_flush(bits, in->type) : bits;
}

void run_rounded(Warp *w, const Instr *in, Mask active) {
    static const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    fesetround(modes[in->rounding]);
    in->real.exact(w, in, active);
    fesetround(FE_TONEAREST);
}
