// bits.c: logic, shifts, and the instructions that count, find and rearrange bits.
#include "simulator/ops/decoders.h"
#include "simulator/ops/lanes.h"

static uint64_t low_bits(uint64_t count) {
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

// Shift counts are clamped, not wrapped.
static inline uint64_t shifted_right(uint64_t a, uint32_t count, Width t) {
    uint64_t fill = (a & t.sign) ? UINT64_MAX : 0;
    return (count < 64 ? ((a ^ fill) & t.all) >> (count & 63) : 0) ^ fill;
}

static uint64_t leading_zeros(uint64_t a, Width t) {
    return (a & t.all) ? (unsigned)__builtin_clzll(a & t.all) - (64 - t.bits) : t.bits;
}

static uint64_t top_bit(uint64_t a, Width t, bool as_shift) {
    uint64_t zeros = leading_zeros((a & t.sign) ? ~a : a, t);
    return zeros == t.bits ? UINT32_MAX : as_shift ? zeros : t.bits - 1 - zeros;
}

static uint64_t reversed(uint64_t a, Width t) {
    uint64_t result = 0;
    for (unsigned i = 0; i < t.bits; i++) result = result << 1 | (a >> i & 1);
    return result;
}

static uint64_t extracted(uint64_t a, uint8_t position, uint8_t length, Width t) {
    uint64_t field = shifted_right(a, position, t) & low_bits(length);
    bool negative = t.sign && length && length < 64 && (field >> (length - 1));
    return negative ? field | ~low_bits(length) : field;
}

static uint64_t inserted(uint64_t field, uint64_t into, uint8_t position, uint8_t length) {
    if (position >= 64) return into;
    uint64_t mask = low_bits(length) << position;
    return (into & ~mask) | (field << position & mask);
}

static uint64_t permuted(uint64_t a, uint64_t b, uint64_t selector) {
    uint64_t bytes = b << 32 | (uint32_t)a, result = 0;
    for (int i = 0; i < 4; i++, selector >>= 4) {
        uint64_t byte = bytes >> 8 * (selector & 7) & 0xFF;
        if (selector & 8) byte = byte >> 7 ? 0xFF : 0;
        result |= byte << 8 * i;
    }
    return result;
}

static uint64_t looked_up(uint64_t a, uint64_t b, uint64_t c, uint64_t table) {
    uint64_t result = 0;
    for (int row = 0; row < 8; row++)
        if (table >> row & 1)
            result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}

// The position of the nth set bit, counting from `base` upwards, or downwards if n is negative.
static uint64_t nth_set_bit(uint32_t mask, uint32_t base, int32_t n) {
    if (n == 0) return base < 32 && (mask >> base & 1) ? base : UINT32_MAX;
    for (int step = n > 0 ? 1 : -1; base < 32; base += (uint32_t)step)
        if ((mask >> base & 1) && (n -= step) == 0) return base;
    return UINT32_MAX;
}

// The count of shf, bmsk and szext, which is clamped if the variant is 1.
static unsigned limited(const Instr *in, uint64_t count) {
    return in->variant ? MIN((uint32_t)count, 32) : count & 31;
}

LANEWISE(and_bits, (a & b))
LANEWISE(or_bits, a | b)
LANEWISE(xor_bits, a ^ b)
LANEWISE(not_bits, ~a)
LANEWISE(is_zero, !(a & t.all))
LANEWISE(shift_left, (uint32_t)b < 64 ? a << (b & 63) : 0)
LANEWISE(shift_right, shifted_right(a, (uint32_t)b, t))
LANEWISE(count_ones, (uint64_t)__builtin_popcountll(a &t.all))
LANEWISE(count_zeros, leading_zeros(a, t))
LANEWISE(reverse, reversed(a, t))
LANEWISE(find_top, top_bit(a, t, in->variant))
LANEWISE(extract, extracted(a, (uint8_t)b, (uint8_t)c, t))
LANEWISE(insert, inserted(a, b, (uint8_t)c, (uint8_t)lanes_of(w, in->in[3])[lane]))
LANEWISE(permute, permuted(a, b, c))
LANEWISE(look_up, looked_up(a, b, c, lanes_of(w, in->in[3])[lane]))
LANEWISE(find_nth, nth_set_bit((uint32_t)a, (uint32_t)b, (int32_t)c))
LANEWISE(funnel_left, (b << 32 | (uint32_t)a) << limited(in, c) >> 32)
LANEWISE(funnel_right, (b << 32 | (uint32_t)a) >> limited(in, c))
LANEWISE(make_mask, low_bits(limited(in, b)) << limited(in, a))
LANEWISE(extend_low, extracted(a, 0, (uint8_t)limited(in, b), t))

static void run_predicate_logic(Warp *w, const Instr *in, Mask active) {
    Mask a = predicate_of(w, in->test[0]), b = predicate_of(w, in->test[1]);
    const Mask results[] = {a & b, a | b, a ^ b, ~a, a};
    set_predicate(w, in->flag[0], active, results[in->variant]);
}

static bool decode_predicate_logic(Reader *r, Instr *in) {
    int op = slice_among(r->statement.opcode, "and|or|xor|not|mov");
    if (op < 0) return false;
    int inputs = op < 3 ? 2 : 1;
    const Operand *operands = require_operands(r, inputs + 1);
    in->run = run_predicate_logic;
    in->variant = (uint8_t)op;
    in->flag[0] = predicate_output(r, &operands[0]);
    for (int i = 0; i < inputs; i++) in->test[i] = predicate_input(r, &operands[i + 1]);
    return true;
}

bool decode_bits(Reader *r, Instr *in) {
    static const struct {
        const char *name;
        Handler *run;
        int inputs;
        bool limits; // Takes `.wrap` or `.clamp`.
    } ops[] = {
        {"and", and_bits, 2, false},    {"or", or_bits, 2, false},
        {"xor", xor_bits, 2, false},    {"not", not_bits, 1, false},
        {"cnot", is_zero, 1, false},    {"shl", shift_left, 2, false},
        {"shr", shift_right, 2, false}, {"popc", count_ones, 1, false},
        {"clz", count_zeros, 1, false}, {"brev", reverse, 1, false},
        {"bfind", find_top, 1, false},  {"bfe", extract, 3, false},
        {"bfi", insert, 4, false},      {"prmt", permute, 3, false},
        {"lop3", look_up, 4, false},    {"fns", find_nth, 3, false},
        {"shf", funnel_left, 3, true},  {"bmsk", make_mask, 2, true},
        {"szext", extend_low, 2, true},
    };
    if (in->type.class == CLASS_PREDICATE) return decode_predicate_logic(r, in);
    for (size_t i = 0; i < LENGTH_OF(ops); i++) {
        if (!slice_is(r->statement.opcode, ops[i].name)) continue;
        in->run = ops[i].run;
        in->variant =
            (uint8_t)(ops[i].limits ? require_one_of(r, "wrap|clamp") : take(r, "shiftamt"));
        if (slice_is(r->statement.opcode, "shf") && require_one_of(r, "l|r"))
            in->run = funnel_right;
        plain_operands(r, in, ops[i].inputs);
        return true;
    }
    return false;
}
