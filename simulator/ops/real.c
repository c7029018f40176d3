// real.c: floating-point arithmetic. The `.approx` forms are computed to within half a unit in the
// last place, which is closer than the hardware comes, so their last bits may differ from a GPU's.
#include "simulator/ops/real.h"
#include "simulator/ops/decoders.h"
#include "simulator/ops/lanes.h"

#include <math.h>

static const char names[] =
    "add|sub|mul|div|fma|mad|sqrt|min|max|copysign|abs|neg|rcp|rsqrt|ex2|lg2|sin|cos|tanh";
typedef enum {
    ADD,
    SUB,
    MUL,
    DIV,
    FMA,
    MAD,
    SQRT,
    LEAST,
    GREATEST,
    COPYSIGN,
    ABS,
    NEG,
    RCP,
    RSQRT,
    EX2,
    LG2,
    SIN,
    COS,
    TANH
} RealOp;

LANEWISE(add_singles, single_bits(single_from(a) + single_from(b)))
LANEWISE(subtract_singles, single_bits(single_from(a) - single_from(b)))
LANEWISE(multiply_singles, single_bits(single_from(a) * single_from(b)))
LANEWISE(divide_singles, single_bits(single_from(a) / single_from(b)))
LANEWISE(fuse_singles, single_bits(fmaf(single_from(a), single_from(b), single_from(c))))
LANEWISE(root_singles, single_bits(sqrtf(single_from(a))))
LANEWISE(add_doubles, double_bits(double_from(a) + double_from(b)))
LANEWISE(subtract_doubles, double_bits(double_from(a) - double_from(b)))
LANEWISE(multiply_doubles, double_bits(double_from(a) * double_from(b)))
LANEWISE(divide_doubles, double_bits(double_from(a) / double_from(b)))
LANEWISE(fuse_doubles, double_bits(fma(double_from(a), double_from(b), double_from(c))))
LANEWISE(root_doubles, double_bits(sqrt(double_from(a))))
LANEWISE(clear_sign, a &t.all / 2)
LANEWISE(flip_sign, a ^ (t.all - t.all / 2))

// A NaN loses to a number, and -0 is below +0.
static double extremum(const Instr *in, double a, double b) {
    if (isnan(a) || isnan(b)) return in->real.keep_nan ? NAN : isnan(a) ? b : a;
    bool a_is_less = a < b || (a == b && signbit(a));
    return a_is_less == (in->variant == LEAST) ? a : b;
}

// Rounding through a double first changes no sum, product, quotient or root of narrower floats.
static double evaluate(const Instr *in, double a, double b, double c) {
    switch ((RealOp)in->variant) {
    case ADD: return a + b;
    case SUB: return a - b;
    case MUL: return a * b;
    case DIV: return a / b;
    case FMA:
    case MAD: return in->type.bytes == 4 ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c);
    case SQRT: return sqrt(a);
    case LEAST:
    case GREATEST: return extremum(in, a, b);
    case COPYSIGN: return copysign(b, a);
    case ABS: return fabs(a);
    case NEG: return -a;
    case RCP: return 1 / a;
    case RSQRT: return 1 / sqrt(a);
    case EX2: return exp2(a);
    case LG2: return log2(a);
    case SIN: return sin(a);
    case COS: return cos(a);
    case TANH: return tanh(a);
    }
    return NAN;
}

static uint64_t evaluate_half(const Instr *in, const uint64_t bits[3], unsigned shift) {
    double x[3] = {0};
    for (int i = 0; i < MIN(in->input_count, 3); i++)
        x[i] = real_decode(in->flush ? real_flush(bits[i] >> shift, in->type) : bits[i] >> shift,
                           in->type);
    return real_result(in, evaluate(in, x[0], x[1], x[2])) << shift;
}

static uint64_t evaluate_bits(const Instr *in, uint64_t a, uint64_t b, uint64_t c) {
    const uint64_t bits[] = {a, b, c};
    return evaluate_half(in, bits, 0) | (in->type.pair ? evaluate_half(in, bits, 16) : 0);
}

LANEWISE(run_any_real, evaluate_bits(in, a, b, c))
LANEWISE(copy_sign, (b & t.all / 2) | (a & ~(t.all / 2)))

static Handler *choose_handler(const Instr *in) {
    static Handler *const plain[][2] = {
        [ADD] = {add_singles, add_doubles},
        [SUB] = {subtract_singles, subtract_doubles},
        [MUL] = {multiply_singles, multiply_doubles},
        [DIV] = {divide_singles, divide_doubles},
        [FMA] = {fuse_singles, fuse_doubles},
        [MAD] = {fuse_singles, fuse_doubles},
        [SQRT] = {root_singles, root_doubles},
        [COPYSIGN] = {copy_sign, copy_sign},
        [ABS] = {clear_sign, clear_sign},
        [NEG] = {flip_sign, flip_sign},
    };
    if (in->type.bytes == 2 || in->flush || in->saturate || in->variant >= LENGTH_OF(plain))
        return run_any_real;
    Handler *handler = plain[in->variant][in->type.bytes == 8];
    return handler ? handler : run_any_real;
}

bool decode_real(Reader *r, Instr *in) {
    int op = is_real(in->type) ? slice_among(r->statement.opcode, names) : -1;
    if (op < 0) return false;
    in->variant = (uint8_t)op;
    int rounding = take_one_of(r, "rn|rz|rm|rp");
    in->rounding = (uint8_t)MAX(rounding, ROUND_NEAREST);
    take_one_of(r, "approx|full");
    in->flush = take(r, "ftz");
    in->saturate = take(r, "sat");
    in->real.relu = take(r, "relu");
    in->real.keep_nan = take(r, "NaN");
    plain_operands(r, in, op == FMA || op == MAD ? 3 : op == SQRT || op >= ABS ? 1 : 2);
    in->real.exact = choose_handler(in);
    in->run = in->rounding == ROUND_NEAREST ? in->real.exact : run_rounded;
    return true;
}
