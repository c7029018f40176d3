// operations_test.c: every primitive operation at every type, and random nests of the exact ones,
// must give on a backend what prim_eval gives. Each sample binds x, y and z at every type, so that
// x and y meet every pair of awkward values. The nests also pass through the builder's folding.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "backend_gpu/imp/builder.h"
#include "tests/imp/generated.h"

enum { VALUES = 16, SAMPLES = VALUES * VALUES, NESTS = 400, NEST_DEPTH = 3, CASES_PER_KERNEL = 64 };

typedef struct {
    ImpExp *meaning; // As drawn.
    ImpExp *run;     // What the backend is given.
} Case;

typedef struct {
    ImpBuilder b;
    uint64_t random;
    Scalar values[PRIM_TYPE_COUNT][VALUES];
    ImpVar *variables[PRIM_TYPE_COUNT][PRIM_MAX_ARITY];
    VEC(Case) cases;
} Suite;

static Scalar awkward_value(PrimType type, size_t index) {
    static const int64_t integers[VALUES] = {
        0, 1, -1, 2, -2, 3, 7, -7, 31, 33, 64, -100, 0x7654321089abcdef, 0x1000001000000001};
    static const double floats[VALUES] = {0,   -0.0,  1,    -1,  0.5,   -2.5, 3.5,
                                          0.3, 100.7, 6e-8, 3e9, -1e19, 1e19, NAN};
    if (index >= VALUES - 2) return index % 2 ? scalar_highest(type) : scalar_lowest(type);
    if (type == PRIM_BOOL) return scalar_from_int(type, (int64_t)index % 2);
    return prim_is_float(type) ? scalar_from_double(type, floats[index])
                               : scalar_from_int(type, integers[index]);
}

static size_t value_index(size_t variable, size_t sample) {
    const size_t indices[] = {sample, sample / VALUES, sample * 7 + sample / VALUES};
    return indices[variable] % VALUES;
}

static PrimType operand_type(PrimOp op, PrimType type, size_t i) {
    return op == OP_SELECT && i == 0 ? PRIM_BOOL : op == OP_LDEXP && i == 1 ? PRIM_I32 : type;
}

static bool applies(PrimOp op, PrimType type, PrimType result) {
    PrimType types[] = {operand_type(op, type, 0), operand_type(op, type, 1), type};
    return prim_well_typed(op, types, result);
}

static void add_single_operation(Suite *s, PrimOp op, PrimType type, PrimType result) {
    ImpExp *args[PRIM_MAX_ARITY];
    for (size_t i = 0; i < PRIM_MAX_ARITY; i++)
        args[i] = imp_use(&s->b, s->variables[operand_type(op, type, i)][i]);
    ImpExp *e = imp_prim_as_written(&s->b, op, args, result);
    PUSH(s->b.arena, &s->cases, (Case){e, e});
}

static bool is_approximate(PrimOp op, PrimType type) {
    return prim_is_float(type) && (prim_info(op)->flags & PRIM_COSTLY);
}

// Backends may differ in the sign of a NaN, and of the least or greatest of two zeros.
static bool suits_nest(PrimOp op, PrimType type) {
    bool shows_sign = op == OP_MIN || op == OP_MAX || op == OP_COPYSIGN || op == OP_BITCAST;
    return !is_approximate(op, type) && !(prim_is_float(type) && shows_sign);
}

static size_t draw(Suite *s, size_t count) { return next_random(&s->random) % count; }

static Case draw_nest(Suite *s, PrimType result, size_t depth) {
    if (depth == 0) {
        ImpExp *leaf = draw(s, 3) ? imp_use(&s->b, s->variables[result][draw(s, PRIM_MAX_ARITY)])
                                  : imp_constant(&s->b, s->values[result][draw(s, VALUES)]);
        return (Case){leaf, leaf};
    }
    PrimOp op;
    PrimType type;
    do {
        op = (PrimOp)draw(s, draw(s, 4) ? PRIM_OP_COUNT : OP_DIV);
        type = draw(s, 3) ? result : (PrimType)draw(s, PRIM_TYPE_COUNT);
    } while (!applies(op, type, result) || !suits_nest(op, type));
    ImpExp *meanings[PRIM_MAX_ARITY], *runs[PRIM_MAX_ARITY];
    for (size_t i = 0; i < prim_info(op)->arity; i++) {
        Case operand = draw_nest(s, operand_type(op, type, i), draw(s, 3) ? depth - 1 : 0);
        meanings[i] = operand.meaning;
        runs[i] = operand.run;
    }
    return (Case){imp_prim_as_written(&s->b, op, meanings, result),
                  (draw(s, 2) ? imp_prim : imp_prim_as_written)(&s->b, op, runs, result)};
}

static Suite make_suite(Compilation *c) {
    Suite s = {.b = imp_builder_start(imp_program_new(c), NULL), .random = 1};
    for (PrimType type = 0; type <= PRIM_BOOL; type++) {
        for (size_t i = 0; i < VALUES; i++) s.values[type][i] = awkward_value(type, i);
        for (size_t i = 0; i < PRIM_MAX_ARITY; i++)
            s.variables[type][i] = imp_scalar_var(
                &s.b, arena_format(c->arena, "%c_%s", "xyz"[i], prim_type_name(type)), type);
    }
    for (PrimType type = 0; type <= PRIM_BOOL; type++)
        for (PrimOp op = 0; op < (PrimOp)PRIM_OP_COUNT; op++)
            for (PrimType result = 0; result <= PRIM_BOOL; result++)
                if (applies(op, type, result)) add_single_operation(&s, op, type, result);
    for (size_t i = 0; i < NESTS; i++)
        PUSH(c->arena, &s.cases, draw_nest(&s, (PrimType)(i % PRIM_TYPE_COUNT), NEST_DEPTH));
    return s;
}

static const char *exp_text(Compilation *c, const ImpExp *e) {
    Text text = {.arena = c->arena};
    imp_print_exp(&text, c, e);
    return text_string(&text);
}

static void write_group(Compilation *c, Text *out, const Suite *s, size_t first,
                        const char *device) {
    bool in_lanes = strcmp(device, "lanes") == 0;
    if (in_lanes)
        text_format(out,
                    "call_kernel group_%zu grid [1] block [const 1] {\n"
                    "for sample below %d independent {\n",
                    first, SAMPLES);
    else if (strcmp(device, "c") != 0)
        text_format(
            out,
            "call_kernel group_%zu grid [%d] block [const %d] {\nlet block = query block_id 0\n"
            "let thread = query local_id 0\nlet sample = i64(block * %d + thread)\n",
            first, SAMPLES / 64, 64, 64);
    else
        text_format(out, "for sample below %d {\n", SAMPLES);
    text_format(
        out, "let x = rem(sample, %d)\nlet y = quot(sample, %d)\nlet z = rem(sample * 7 + y, %d)\n",
        VALUES, VALUES, VALUES);
    for (PrimType type = 0; type <= PRIM_BOOL; type++)
        for (size_t i = 0; i < PRIM_MAX_ARITY; i++)
            text_format(out, "let bits = read u64 values[%d + %c]\nlet %s = %s\n",
                        (int)type * VALUES, "xyz"[i], s -> variables[type][i] -> name,
                        text_from_bits(c->arena, type, "bits"));
    for (size_t i = first; i < s->cases.len && i < first + CASES_PER_KERNEL; i++) {
        const ImpExp *e = s->cases.at[i].run;
        text_format(out, "write u64 results[%zu + sample] = %s\n", i * SAMPLES,
                    text_to_bits(c->arena, e->type, exp_text(c, e)));
    }
    text_put(out, in_lanes ? "}\n}\n" : "}\n");
}

static void write_program(Compilation *c, Text *out, const char *device) {
    Suite s = make_suite(c);
    size_t count = (size_t)PRIM_TYPE_COUNT * VALUES;
    for (size_t i = 0; i < count; i++)
        text_format(out, "%s%" PRIu64, i ? ", " : "data table: u64 = [",
                    s.values[i / VALUES][i % VALUES].bits);
    text_format(
        out,
        "]\nentry main() -> []u64\nfunction main() -> (n: i64, results: global) {\n"
        "set n = %zu\nallocate results [n]u64\nlet values: global\nallocate values [%zu]u64\n"
        "copy [%zu]u64 values[0] strides [1] = table[0] strides [1]\n",
        s.cases.len * SAMPLES, count, count);
    for (size_t first = 0; first < s.cases.len; first += CASES_PER_KERNEL)
        write_group(c, out, &s, first, device);
    text_put(out, "}\n");
}

static Scalar evaluate(const Suite *s, const ImpExp *e, size_t sample) {
    if (e->kind == IMP_CONSTANT) return e->constant;
    if (e->kind == IMP_VAR)
        return s->values[e->type][value_index(e->var->id % PRIM_MAX_ARITY, sample)];
    Scalar operands[PRIM_MAX_ARITY];
    for (size_t i = 0; i < prim_info(e->prim.op)->arity; i++)
        operands[i] = evaluate(s, e->prim.args[i], sample);
    return prim_eval(e->prim.op, operands, e->type);
}

static bool agrees(const ImpExp *e, Scalar wanted, Scalar found) {
    if (wanted.bits == found.bits) return true;
    if (!prim_is_float(wanted.type)) return false;
    double x = scalar_to_double(wanted), y = scalar_to_double(found);
    if (isnan(x) || isnan(y)) return isnan(x) && isnan(y);
    if (e->prim.op == OP_MIN || e->prim.op == OP_MAX) return x == y;
    // OpenCL allows its math functions 16 units in the last place; an f16 rounds that away or is
    // off by 1.
    double unit = wanted.type == PRIM_F16 ? 0x1p-10 : wanted.type == PRIM_F32 ? 0x1p-19 : 0x1p-48;
    return is_approximate(e->prim.op, wanted.type) && isfinite(x) && fabs(x - y) <= unit * fabs(x);
}

static void judge(Compilation *c, Tally *tally, const uint64_t *results, size_t count) {
    Suite s = make_suite(c);
    if (!EXPECT(tally, count == s.cases.len * SAMPLES)) return;
    EACH (i, s.cases) {
        const ImpExp *e = s.cases.at[i].meaning;
        for (size_t sample = 0; sample < SAMPLES; sample++) {
            Scalar wanted = evaluate(&s, e, sample),
                   found = {e->type, results[i * SAMPLES + sample]};
            if (EXPECT(tally, agrees(e, wanted, found))) continue;
            fprintf(stderr, "  %s is %s, not %s, with values %zu, %zu and %zu\n", exp_text(c, e),
                    scalar_text(c->arena, wanted), scalar_text(c->arena, found),
                    value_index(0, sample), value_index(1, sample), value_index(2, sample));
            break;
        }
    }
}

int main(int argc, char **argv) {
    return generated_main(&(GeneratedTest){write_program, judge}, argc, argv);
}
