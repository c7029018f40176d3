// convert.c: `cvt`, between any two of the integer and float types.
#include "simulator/ops/decoders.h"
#include "simulator/ops/lanes.h"
#include "simulator/ops/real.h"

#include <math.h>

static uint64_t largest(Width t) { return t.all - t.sign; }

VECTORISED static void resize_integers(Warp *w, const Instr *in, Mask active) {
    uint64_t *out = lanes_of(w, in->out[0]);
    const uint64_t *values = lanes_of(w, in->in[0]);
    const Width from = width_of(in->from), to = width_of(in->type);
    FOR_ACTIVE(out[lane] = extend(extend(values[lane], from), to))
}

static uint64_t clamp_integer(uint64_t bits, Width from, Width to) {
    uint64_t value = extend(bits, from);
    if (from.sign && (int64_t)value < 0) return (uint64_t)MAX((int64_t)value, (int64_t)-to.sign);
    return MIN(value, largest(to));
}

static double real_input(const Instr *in, uint64_t bits) {
    double value =
        real_decode(in->flush && in->from.bytes == 4 ? real_flush(bits, in->from) : bits, in->from);
    return in->real.integral ? round_to_integer(value, in->rounding) : value;
}

static uint64_t real_to_integer(const Instr *in, uint64_t bits, Width to) {
    double value = real_input(in, bits);
    if (isnan(value))
        return in->from.bytes == 8 || to.bits == 64 ? extend(to.all - to.all / 2, to) : 0;
    if (value >= (double)largest(to)) return largest(to);
    if (value <= -(double)to.sign) return -to.sign;
    return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

// The host converts directly, under the instruction's rounding mode, so nothing is rounded twice.
static uint64_t integer_to_real(const Instr *in, uint64_t bits) {
    Width from = width_of(in->from);
    uint64_t n = extend(bits, from);
    if (in->type.bytes == 4) return real_result(in, from.sign ? (float)(int64_t)n : (float)n);
    return real_result(in, from.sign ? (double)(int64_t)n : (double)n);
}

LANEWISE(saturate_integers, clamp_integer(a, width_of(in->from), t))
LANEWISE(reals_to_integers, real_to_integer(in, a, t))
LANEWISE(integers_to_reals, integer_to_real(in, a))
LANEWISE(reals_to_reals, real_result(in, real_input(in, a)))
LANEWISE(reals_to_pairs,
         real_result(in, real_input(in, a)) << 16 | real_result(in, real_input(in, b)))

bool decode_convert(Reader *r, Instr *in) {
    if (!slice_is(r->statement.opcode, "cvt")) return false;
    if (r->statement.type_count != 2 || in->from.pair) refuse_instruction(r);
    int rounding = take_one_of(r, "rn|rz|rm|rp|rni|rzi|rmi|rpi");
    in->rounding = (uint8_t)(MAX(rounding, ROUND_NEAREST) % 4);
    in->real.integral = rounding >= 4;
    in->flush = take(r, "ftz");
    in->saturate = take(r, "sat");
    in->real.relu = take(r, "relu");
    const Operand *operands = require_operands(r, 2 + in->type.pair);
    add_output(r, in, &operands[0]);
    for (int i = 0; i <= in->type.pair; i++) add_input(r, in, &operands[i + 1], in->from);
    if (is_real(in->from)) {
        in->run = in->type.pair       ? reals_to_pairs
                  : is_real(in->type) ? reals_to_reals
                                      : reals_to_integers;
    } else if (is_real(in->type)) {
        in->real.exact = integers_to_reals;
        in->run = in->rounding == ROUND_NEAREST ? integers_to_reals : run_rounded;
    } else {
        in->run = in->saturate ? saturate_integers : resize_integers;
    }
    return true;
}
