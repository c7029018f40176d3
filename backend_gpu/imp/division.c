// division.c: a kernel that divides by a number which the host knows multiplies by its reciprocal
// instead (Granlund and Montgomery, 1994). No GPU has a divider, and no CPU one for vectors.
//
// For N-bit numbers and s the least with 2^s >= d, the host finds m = 2^N (2^s - d) / d + 1. Then
// x / d = (x + mul_hi(x, m)) >> s, where the sum takes a bit more than x does.
#include "backend_gpu/imp/builder.h"
#include "backend_gpu/imp/tidy.h"

enum { MOST_HOST_OPERATIONS = 16 };

typedef struct {
    ImpExp *divisor;            // As the kernel had it.
    ImpExp *multiplier, *shift; // Unsigned.
} Reciprocal;

// A variable of a kernel.
typedef struct {
    ImpExp *on_host; // NULL unless the host can compute it.
    size_t operations;
} Local;

typedef struct {
    ImpVisitor visitor;
    ImpBuilder b;
    const ImpIntervals *intervals;
    ImpFunction *function;
    Map locals;
    ImpBlock *host; // While in a kernel: the code before its launch.
    VEC(Reciprocal) reciprocals;
} Dividing;

// Gives 2^bits * rest / divisor by long division, for rest < divisor.
static ImpFunction *fraction_function(Dividing *d) {
    if (d->function) return d->function;
    ImpBuilder *b = &d->b;
    ImpFunction *f = d->function = NEW(b->arena, ImpFunction);
    f->name = intern(b->program->c, "binary_fraction");
    PUSH(b->arena, &f->params, imp_scalar_var(b, "numerator", PRIM_U64));
    PUSH(b->arena, &f->params, imp_scalar_var(b, "divisor", PRIM_U64));
    PUSH(b->arena, &f->params, imp_scalar_var(b, "bits", PRIM_I32));
    PUSH(b->arena, &f->results, imp_scalar_var(b, "fraction", PRIM_U64));
    ImpExp *divisor = imp_use(b, f->params.at[1]), *fraction = imp_use(b, f->results.at[0]);
    gen_enter(b, &f->body);
    ImpExp *rest = gen_var(b, "rest", imp_use(b, f->params.at[0]));
    GEN_FOR (b, bit, imp_use(b, f->params.at[2])) {
        ImpExp *lack = gen_let(b, "lack", imp_sub(b, divisor, rest));
        ImpExp *fits = gen_let(b, "fits", imp_le(b, lack, rest));
        ImpExp *doubled = imp_add(b, fraction, fraction);
        gen_set(b, fraction, imp_add(b, doubled, imp_convert(b, PRIM_U64, fits)));
        gen_set(b, rest, imp_select(b, fits, imp_sub(b, rest, lack), imp_add(b, rest, rest)));
    }
    gen_leave(b);
    return f;
}

static bool is_at_least(const Dividing *d, const ImpExp *e, int64_t least) {
    ImpInterval x = imp_interval(d->intervals, e);
    return x.known ? x.least >= least : least <= 0;
}

static PrimType unsigned_like(const ImpExp *e) {
    return prim_unsigned_of_bytes(prim_type_bytes(e->type));
}

static ImpExp *magnitude(Dividing *d, ImpExp *e) {
    return imp_convert(&d->b, unsigned_like(e),
                       is_at_least(d, e, 0) ? e : imp_unary(&d->b, OP_ABS, e));
}

static Reciprocal reciprocal_of(Dividing *d, ImpExp *divisor) {
    EACH (i, d->reciprocals)
        if (imp_same(d->reciprocals.at[i].divisor, divisor)) return d->reciprocals.at[i];
    ImpBuilder *b = &d->b;
    PrimType type = unsigned_like(divisor);
    ImpExp *one = imp_int(b, type, 1), *bits = imp_i32(b, 8 * (int32_t)prim_type_bytes(type));
    ImpFunction *function = fraction_function(d);
    gen_enter(b, d->host);
    ImpExp *size = gen_let(b, "divisor", imp_max(b, magnitude(d, divisor), one));
    ImpExp *shift = imp_sub(b, bits, imp_unary(b, OP_CLZ, imp_sub(b, size, one)));
    shift = gen_let(b, "shift", imp_convert(b, type, shift));
    // Doubling last lets 2^N wrap to 0.
    ImpExp *half = imp_binary(b, OP_SHL, one, imp_sub(b, shift, one));
    ImpExp *rest = imp_select(b, imp_eq(b, size, one), imp_int(b, type, 0),
                              imp_sub(b, imp_add(b, half, half), size));
    ImpExp *fraction = gen_var(b, "fraction", imp_int(b, PRIM_U64, 0));
    gen_call(b, function,
             EXPS(imp_convert(b, PRIM_U64, rest), imp_convert(b, PRIM_U64, size), bits),
             (ImpVars){&fraction->var, 1, 0});
    Reciprocal r = {
        divisor, gen_let(b, "multiplier", imp_add(b, imp_convert(b, type, fraction), one)), shift};
    gen_leave(b);
    PUSH(b->program->c->scratch, &d->reciprocals, r);
    return r;
}

static ImpExp *in_kernel(Dividing *d, ImpExp *value) {
    Arena *arena = d->b.program->c->scratch;
    ImpExp *use = gen_var(&d->b, NULL, value);
    map_put(arena, &d->locals, use->var, NEW(arena, Local));
    return use;
}

// Of the magnitudes. That of a signed number leaves the sum the bit that it needs.
static ImpExp *unsigned_quotient(Dividing *d, ImpExp *x, ImpExp *divisor) {
    ImpBuilder *b = &d->b;
    Reciprocal r = reciprocal_of(d, divisor);
    ImpExp *size = in_kernel(d, magnitude(d, x));
    ImpExp *high = in_kernel(d, imp_binary(b, OP_MUL_HI, size, r.multiplier));
    if (prim_is_signed(x->type)) return imp_binary(b, OP_LSHR, imp_add(b, size, high), r.shift);
    ImpExp *first = imp_min(b, r.shift, imp_int(b, x->type, 1));
    ImpExp *mean = imp_add(b, high, imp_binary(b, OP_LSHR, imp_sub(b, size, high), first));
    return imp_binary(b, OP_LSHR, mean, imp_sub(b, r.shift, first));
}

static ImpExp *signs_differ(ImpBuilder *b, ImpExp *x, ImpExp *y) {
    return imp_lt(b, imp_binary(b, OP_XOR, x, y), imp_int(b, x->type, 0));
}

static ImpExp *by_multiplying(Dividing *d, PrimOp op, ImpExp *dividend, ImpExp *y) {
    ImpBuilder *b = &d->b;
    ImpExp *zero = imp_int(b, y->type, 0);
    bool natural = is_at_least(d, dividend, 0) && is_at_least(d, y, 0);
    ImpExp *quotient = in_kernel(d, imp_convert(b, y->type, unsigned_quotient(d, dividend, y)));
    ImpExp *x = in_kernel(d, dividend);
    if (!natural) {
        ImpExp *negated = imp_unary(b, OP_NEG, quotient);
        quotient = in_kernel(d, imp_select(b, signs_differ(b, x, y), negated, quotient));
    }
    ImpExp *rest = in_kernel(d, imp_sub(b, x, imp_mul(b, quotient, y)));
    ImpExp *rounds = natural || op == OP_QUOT || op == OP_REM
                         ? imp_bool(b, false)
                         : imp_and(b, imp_ne(b, rest, zero), signs_differ(b, rest, y));
    if (op == OP_REM || op == OP_MOD) return imp_select(b, rounds, imp_add(b, rest, y), rest);
    quotient = imp_sub(b, quotient, imp_convert(b, y->type, rounds));
    return is_at_least(d, y, 1) ? quotient : imp_select(b, imp_eq(b, y, zero), zero, quotient);
}

// The expression in terms of the host's variables, or NULL.
static ImpExp *on_host(Dividing *d, ImpExp *e, size_t *operations) {
    const Local *local = e->kind == IMP_VAR ? map_get(&d->locals, e->var) : NULL;
    if (local) *operations += local->operations;
    if (e->kind != IMP_PRIM) return local ? local->on_host : e;
    // The host might round a float another way.
    if (prim_is_float(e->type) || ++*operations > MOST_HOST_OPERATIONS) return NULL;
    ImpExp *args[PRIM_MAX_ARITY] = {0};
    bool changed = false;
    for (size_t i = 0; i < prim_info(e->prim.op)->arity; i++) {
        args[i] = on_host(d, e->prim.args[i], operations);
        if (!args[i]) return NULL;
        changed |= args[i] != e->prim.args[i];
    }
    return changed ? imp_prim_as_written(&d->b, e->prim.op, args, e->type) : e;
}

static ImpExp *without_division(ImpVisitor *v, ImpExp *e) {
    Dividing *d = (Dividing *)v;
    if (e->kind != IMP_PRIM) return e;
    e = imp_rewrite_args(v, d->b.arena, e);
    PrimOp op = e->prim.op;
    bool divides = op == OP_DIV || op == OP_MOD || op == OP_QUOT || op == OP_REM;
    if (!divides || !prim_is_int(e->type) || prim_type_bytes(e->type) < sizeof(int32_t)) return e;
    ImpExp *divisor = on_host(d, e->prim.args[1], &(size_t){0});
    // The device's compiler sees to a divisor that it knows.
    if (!divisor || imp_size_function(&d->b, divisor)) return e;
    ImpExp *whole = on_host(d, e, &(size_t){0});
    if (!whole) return by_multiplying(d, op, e->prim.args[0], divisor);
    gen_enter(&d->b, d->host);
    whole = gen_let(&d->b, "quotient", whole);
    gen_leave(&d->b);
    return whole;
}

static void note_local(Dividing *d, const ImpStm *s) {
    Arena *arena = d->b.program->c->scratch;
    Local *local = NEW(arena, Local);
    if (s->kind == IMP_DECLARE && s->value && !s->var->is_memory &&
        !imp_is_assigned(d->intervals, s->var))
        local->on_host = on_host(d, s->value, &local->operations);
    map_put(arena, &d->locals, s->var, local);
}

static void divide_in_block(ImpVisitor *v, ImpBlock *block) {
    Dividing *d = (Dividing *)v;
    ImpBlock old = *block, *host = d->host;
    *block = (ImpBlock){0};
    gen_enter(&d->b, block);
    EACH (i, old) {
        ImpStm *s = old.at[i];
        d->b.span = s->span;
        // A `while` evaluates its condition again, after the statements that this would add.
        if (host && s->kind != IMP_WHILE && !imp_is_static(s)) imp_visit_operands(v, s);
        if (host && imp_declares(s)) note_local(d, s);
        if (s->kind == IMP_CALL_KERNEL) {
            d->host = block;
            d->reciprocals.len = 0;
        }
        imp_visit_nested(v, s);
        d->host = host;
        PUSH(d->b.arena, block, s);
    }
    gen_leave(&d->b);
}

void imp_multiply_for_division(ImpProgram *p, const ImpIntervals *intervals) {
    Dividing d = {{.block = divide_in_block, .rewrite = without_division},
                  .b = imp_builder_start(p, NULL),
                  .intervals = intervals};
    imp_visit_program(&d.visitor, p);
    if (d.function) PUSH(p->c->arena, &p->functions, d.function);
}
