// real.h: floating-point values as bits. Every format fits in a double.
#ifndef ARRSIM_REAL_H
#define ARRSIM_REAL_H

#include "simulator/ptx/module.h"

#include <string.h>

static inline bool is_real(Type type) {
    return type.class == CLASS_FLOAT || type.class == CLASS_BRAIN;
}

static inline float single_from(uint64_t bits) {
    uint32_t low = (uint32_t)bits;
    float value;
    memcpy(&value, &low, sizeof value);
    return value;
}

static inline double double_from(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// The device's single-precision arithmetic has one NaN, which is positive, unlike x86's.
static inline uint64_t single_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (int32_t)(bits & INT32_MAX) > 0x7F800000 ? INT32_MAX : bits;
}

static inline uint64_t double_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

// Of a pair type, these handle one half.
double real_decode(uint64_t bits, Type type);
uint64_t real_encode(double value, Type type, Rounding rounding);
// Replaces a subnormal by a zero of its sign.
uint64_t real_flush(uint64_t bits, Type type);
// Encodes a result, applying the instruction's rounding, saturation and flushing.
uint64_t real_result(const Instr *in, double value);
double round_to_integer(double value, Rounding rounding);

// A handler that runs `in->real.exact` with the host's rounding mode set to the instruction's.
Handler run_rounded;

#endif
