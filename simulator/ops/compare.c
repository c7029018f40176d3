// compare.c: comparisons and selections. A comparison is the set of outcomes for which it holds.
#include "simulator/ops/decoders.h"
#include "simulator/ops/lanes.h"
#include "simulator/ops/real.h"

#include <math.h>

enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };
typedef enum { COMBINE_AND, COMBINE_OR, COMBINE_XOR } Combine;

static Mask combined(const Warp *w, const Instr *in, Mask holds) {
    Mask other = predicate_of(w, in->test[0]);
    return in->combine == COMBINE_AND  ? holds & other
           : in->combine == COMBINE_OR ? holds | other
                                       : holds ^ other;
}

static Mask holding(const Instr *in, Mask less, Mask equal, Mask greater) {
    return (in->variant & LESS ? less : 0) | (in->variant & EQUAL ? equal : 0) |
           (in->variant & GREATER ? greater : 0) |
           (in->variant & UNORDERED ? ~(less | equal | greater) : 0);
}

static void set_both(Warp *w, const Instr *in, Mask active, Mask first, Mask second) {
    first = combined(w, in, first), second = combined(w, in, second);
    set_predicate(w, in->flag[0], active, first);
    set_predicate(w, in->flag[1], active, second);
}

VECTORISED static Mask compare_integers(const Warp *w, const Instr *in, Mask active) {
    const uint64_t *a = lanes_of(w, in->in[0]), *b = lanes_of(w, in->in[1]);
    const Width t = width_of(in->from);
    uint64_t outcomes = 0; // Less in the low half, equal in the high.
    FOR_ACTIVE(uint64_t x = ordinal(a[lane], t); uint64_t y = ordinal(b[lane], t);
               outcomes |= ((uint64_t)(x < y) | (uint64_t)(x == y) << 32) << (uint64_t)lane)
    Mask less = (Mask)outcomes, equal = (Mask)(outcomes >> 32);
    return holding(in, less, equal, ~(less | equal));
}

static inline double comparand(const Instr *in, uint64_t bits) {
    if (in->from.bytes == 4 && !in->flush) return single_from(bits);
    return real_decode(in->flush ? real_flush(bits, in->from) : bits, in->from);
}

static Mask compare(const Warp *w, const Instr *in, Mask active, unsigned shift) {
    if (!is_real(in->from)) return compare_integers(w, in, active);
    const uint64_t *a = lanes_of(w, in->in[0]), *b = lanes_of(w, in->in[1]);
    Mask less = 0, equal = 0, greater = 0;
    EACH_LANE (lane, active) {
        double x = comparand(in, a[lane] >> shift), y = comparand(in, b[lane] >> shift);
        less |= (Mask)(x < y) << lane;
        equal |= (Mask)(x == y) << lane;
        greater |= (Mask)(x > y) << lane;
    }
    return holding(in, less, equal, greater);
}

static void run_setp(Warp *w, const Instr *in, Mask active) {
    Mask holds = compare(w, in, active, 0);
    set_both(w, in, active, holds, in->from.pair ? compare(w, in, active, 16) : ~holds);
}

void make_equality_test(Instr *in, Slot other, Predicate result) {
    in->run = run_setp;
    in->variant = EQUAL;
    in->in[in->input_count++] = other;
    in->test[0] = in->guard;
    in->guard = PREDICATE_TRUE;
    in->flag[0] = result;
}

static void run_set(Warp *w, const Instr *in, Mask active) {
    Mask low = combined(w, in, compare(w, in, active, 0));
    Mask high = in->from.pair ? combined(w, in, compare(w, in, active, 16)) : 0;
    uint64_t truth = is_real(in->type) ? real_encode(1, in->type, ROUND_NEAREST)
                     : in->from.pair   ? UINT16_MAX
                                       : UINT64_MAX;
    EACH_LANE (lane, active)
        lanes_of(w, in->out[0])[lane] = truth * (low >> lane & 1) | truth * (high >> lane & 1)
                                                                        << 16;
}

static void run_testp(Warp *w, const Instr *in, Mask active) {
    Mask holds = 0;
    EACH_LANE (lane, active) {
        uint64_t bits = lanes_of(w, in->in[0])[lane];
        double x = real_decode(bits, in->type);
        bool subnormal = x != 0 && real_decode(real_flush(bits, in->type), in->type) == 0;
        const bool tests[] = {isfinite(x), isinf(x), !isnan(x), isnan(x), isfinite(x) && !subnormal,
                              subnormal};
        holds |= (Mask)tests[in->variant] << lane;
    }
    set_predicate(w, in->flag[0], active, holds);
}

VECTORISED static void select_lanes(Warp *w, const Instr *in, Mask active) {
    uint64_t *out = lanes_of(w, in->out[0]), chosen = predicate_of(w, in->test[0]);
    const uint64_t *a = lanes_of(w, in->in[0]), *b = lanes_of(w, in->in[1]);
    FOR_ACTIVE(out[lane] = b[lane] ^ ((a[lane] ^ b[lane]) & -(chosen >> (uint64_t)lane & 1)))
}

// Not a clone itself, so that it has one address to be recognised by.
static void run_selp(Warp *w, const Instr *in, Mask active) { select_lanes(w, in, active); }

LANEWISE(select_by_sign, (is_real(in->from) ? comparand(in, c) >= 0 : (int32_t)c >= 0) ? a : b)

bool is_selection(const Instr *in) { return in->run == run_selp; }

static void decode_comparison(Reader *r, Instr *in, bool to_predicate) {
    static const uint8_t outcomes[] = {
        EQUAL,           LESS | GREATER,         LESS, LESS | EQUAL, GREATER,
        GREATER | EQUAL, LESS | EQUAL | GREATER, LESS, LESS | EQUAL, GREATER,
        GREATER | EQUAL};
    int unordered = take_one_of(r, "equ|neu|ltu|leu|gtu|geu|nan");
    if (unordered >= 0)
        in->variant = UNORDERED | (unordered < 6 ? outcomes[unordered] : 0);
    else
        in->variant = outcomes[require_one_of(r, "eq|ne|lt|le|gt|ge|num|lo|ls|hi|hs")];
    int combine = take_one_of(r, "and|or|xor");
    const Operand *operands = require_operands(r, combine < 0 ? 3 : 4);
    if (combine >= 0) {
        in->combine = (uint8_t)combine;
        in->test[0] = predicate_input(r, &operands[3]);
    }
    in->run = to_predicate ? run_setp : run_set;
    if (to_predicate) {
        in->flag[0] = predicate_output(r, &operands[0]);
        in->flag[1] = operands[0].also;
    } else {
        add_output(r, in, &operands[0]);
    }
    for (int i = 1; i <= 2; i++) add_input(r, in, &operands[i], in->from);
}

static void decode_selection(Reader *r, Instr *in, bool by_sign) {
    const Operand *operands = require_operands(r, 4);
    in->run = by_sign ? select_by_sign : run_selp;
    add_output(r, in, &operands[0]);
    for (int i = 1; i <= 2; i++) add_input(r, in, &operands[i], in->type);
    if (by_sign)
        add_input(r, in, &operands[3], in->from);
    else
        in->test[0] = predicate_input(r, &operands[3]);
}

bool decode_compare(Reader *r, Instr *in) {
    int op = slice_among(r->statement.opcode, "setp|set|selp|slct|testp");
    if (op < 0) return false;
    in->flush = take(r, "ftz");
    if (op < 2) {
        decode_comparison(r, in, op == 0);
    } else if (op < 4) {
        decode_selection(r, in, op == 3);
    } else {
        const Operand *operands = require_operands(r, 2);
        in->run = run_testp;
        in->variant =
            (uint8_t)require_one_of(r, "finite|infinite|number|notanumber|normal|subnormal");
        in->flag[0] = predicate_output(r, &operands[0]);
        add_input(r, in, &operands[1], in->type);
    }
    return true;
}
