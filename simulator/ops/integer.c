// integer.c: integer arithmetic, with its wide, high, saturating and carrying forms.
#include "simulator/ops/decoders.h"
#include "simulator/ops/lanes.h"

__extension__ typedef __int128 Wide;
__extension__ typedef unsigned __int128 UnsignedWide;

static Wide widen(uint64_t x, Width t) {
    return t.sign ? (Wide)(int64_t)extend(x, t) : (Wide)(x & t.all);
}

static uint64_t high_product(uint64_t a, uint64_t b, Width t) {
    return (uint64_t)((UnsignedWide)widen(a, t) * (UnsignedWide)widen(b, t) >> t.bits);
}

// Division by zero does not trap on the device; its result is unspecified, and all ones here.
static uint64_t quotient(uint64_t a, uint64_t b, Width t) {
    a = extend(a, t), b = extend(b, t);
    if (!b) return UINT64_MAX;
    if (!t.sign) return a / b;
    return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t saturated(Wide x) { return (uint64_t)MIN(MAX(x, INT32_MIN), INT32_MAX); }

static uint64_t product_of_24(uint64_t a, uint64_t b, Width t) {
    Width low = {0xFFFFFF, t.sign ? 0x800000 : 0, 24};
    return extend(a, low) * extend(b, low);
}

// Of dp4a and dp2a: `a` has four bytes or two halves, each multiplied by a byte of `b`.
static uint64_t dot_product(const Instr *in, uint64_t a, uint64_t b, int count) {
    Width left = width_of((Type){in->type.class, (uint8_t)(4 / count), false});
    Width right = width_of((Type){in->from.class, 1, false});
    uint64_t sum = 0;
    for (int i = 0; i < count; i++)
        sum += extend(a >> i * left.bits, left) * extend(b >> 8 * (i + 2 * in->variant), right);
    return sum;
}

LANEWISE(add, a + b)
LANEWISE(subtract, a - b)
LANEWISE(negate, -a)
LANEWISE(magnitude, (a & t.sign) ? -a : a)
LANEWISE(least, ordinal(a, t) < ordinal(b, t) ? a : b)
LANEWISE(greatest, ordinal(a, t) > ordinal(b, t) ? a : b)
LANEWISE(divide, quotient(a, b, t))
LANEWISE(modulo, a - quotient(a, b, t) * b)
LANEWISE(add_distance, c + (ordinal(a, t) < ordinal(b, t) ? b - a : a - b))
LANEWISE(add_saturating, saturated(widen(a, t) + widen(b, t)))
LANEWISE(subtract_saturating, saturated(widen(a, t) - widen(b, t)))
// A `mul` is a `mad` of zero.
LANEWISE(multiply_low, (a * b) + c)
LANEWISE(multiply_high, high_product(a, b, t) + c)
LANEWISE(multiply_wide, extend(a, t) * extend(b, t) + c)
LANEWISE(multiply_24, (product_of_24(a, b, t) >> 16 * in->variant) + c)
LANEWISE(dot_of_four, dot_product(in, a, b, 4) + c)
LANEWISE(dot_of_two, dot_product(in, a, b, 2) + c)

typedef enum { PACKED_ADD, PACKED_MIN, PACKED_MAX, PACKED_DISTANCE, PACKED_DISTANCE_SUM } PackedOp;

// Applies the operation to each part of a word; the parts have type `in->from`.
static uint64_t packed(const Instr *in, uint64_t a, uint64_t b, uint64_t c) {
    const Width part = width_of(in->from);
    uint64_t result = 0;
    for (unsigned shift = 0; shift < 32; shift += part.bits) {
        int64_t x = (int64_t)extend(a >> shift, part), y = (int64_t)extend(b >> shift, part);
        int64_t z = in->variant == PACKED_ADD   ? x + y
                    : in->variant == PACKED_MIN ? MIN(x, y)
                                                : MAX(x, y);
        if (in->variant >= PACKED_DISTANCE) z -= MIN(x, y);
        c += (uint64_t)z;
        result |= ((uint64_t)(in->saturate ? MAX(z, 0) : z) & part.all) << shift;
    }
    return in->variant == PACKED_DISTANCE_SUM ? c : result;
}

LANEWISE(run_packed, packed(in, a, b, c))

// The forms that the SIMD intrinsics use.
static bool decode_packed(Reader *r, Instr *in) {
    int op = slice_among(r->statement.opcode, "add|min|max|vabsdiff4");
    in->saturate = (op == PACKED_MIN || op == PACKED_MAX) && take(r, "relu");
    if (op < 0 || (op != PACKED_DISTANCE && !in->type.pair && !in->saturate)) return false;
    in->run = run_packed;
    in->variant = (uint8_t)(op + (op == PACKED_DISTANCE && take(r, "add")));
    in->from = (Type){in->from.class, op == PACKED_DISTANCE ? 1 : in->type.bytes, false};
    plain_operands(r, in, op == PACKED_DISTANCE ? 3 : 2);
    return true;
}

typedef enum { CARRY_ADD, CARRY_SUBTRACT, CARRY_LOW_PRODUCT, CARRY_HIGH_PRODUCT } CarryOp;

// After a subtraction the flag means no borrow: the compiler's 128-bit division adds it with addc.
static void run_carrying(Warp *w, const Instr *in, Mask active) {
    const Width t = width_of(in->type);
    Mask carry_in = predicate_of(w, in->test[0]), carry_out = 0;
    EACH_LANE (lane, active) {
        uint64_t a = lanes_of(w, in->in[0])[lane], b = lanes_of(w, in->in[1])[lane];
        if (in->variant >= CARRY_LOW_PRODUCT) {
            a = in->variant == CARRY_LOW_PRODUCT ? a * b : high_product(a, b, t);
            b = lanes_of(w, in->in[2])[lane];
        }
        if (in->variant == CARRY_SUBTRACT) b = ~b;
        UnsignedWide result = (UnsignedWide)(a & t.all) + (b & t.all) + (carry_in >> lane & 1);
        lanes_of(w, in->out[0])[lane] = (uint64_t)result;
        carry_out |= (Mask)(result >> t.bits & 1) << lane;
    }
    set_predicate(w, in->flag[0], active, carry_out);
}

static void decode_carrying(Reader *r, Instr *in, int op, bool carries_in, bool carries_out) {
    in->run = run_carrying;
    in->variant = (uint8_t)(op == CARRY_LOW_PRODUCT ? op + require_one_of(r, "lo|hi") : op);
    in->test[0] = carries_in             ? PREDICATE_CARRY
                  : op == CARRY_SUBTRACT ? PREDICATE_TRUE
                                         : PREDICATE_FALSE;
    in->flag[0] = carries_out ? PREDICATE_CARRY : PREDICATE_DISCARD;
    plain_operands(r, in, op == CARRY_LOW_PRODUCT ? 3 : 2);
}

static void decode_product(Reader *r, Instr *in, bool adds, bool of_24_bits) {
    static Handler *const halves[] = {multiply_low, multiply_high, multiply_wide};
    in->variant = (uint8_t)require_one_of(r, of_24_bits ? "lo|hi" : "lo|hi|wide");
    in->run = of_24_bits ? multiply_24 : halves[in->variant];
    plain_operands(r, in, adds ? 3 : 2);
    if (!adds) in->in[in->input_count++] = constant_slot(r, 0);
}

bool decode_integer(Reader *r, Instr *in) {
    static const struct {
        Handler *run;
        int inputs;
    } simple[] = {{add, 2},          {subtract, 2},    {negate, 1},    {magnitude, 1},
                  {least, 2},        {greatest, 2},    {divide, 2},    {modulo, 2},
                  {add_distance, 3}, {dot_of_four, 3}, {dot_of_two, 3}};
    if (in->type.class > CLASS_SIGNED) return false;
    if (decode_packed(r, in)) return true;
    if (in->type.pair) return false;
    Slice opcode = r->statement.opcode;
    int carrying = slice_among(opcode, "add|sub|mad|addc|subc|madc");
    bool carries_out = carrying >= 0 && take(r, "cc");
    int product = slice_among(opcode, "mul|mad|mul24|mad24");
    int op = slice_among(opcode, "add|sub|neg|abs|min|max|div|rem|sad|dp4a|dp2a");
    if (carries_out || carrying >= 3) {
        decode_carrying(r, in, carrying % 3, carrying >= 3, carries_out);
    } else if (product >= 0) {
        decode_product(r, in, product % 2, product >= 2);
    } else if (op >= 0) {
        in->run = simple[op].run;
        if (op < 2 && take(r, "sat")) in->run = op ? subtract_saturating : add_saturating;
        if (slice_is(opcode, "dp2a")) in->variant = (uint8_t)require_one_of(r, "lo|hi");
        plain_operands(r, in, simple[op].inputs);
    }
    return in->run;
}
