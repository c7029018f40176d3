// narrow.c: computes a kernel's 64-bit integers in 32 bits where their intervals allow it. A GPU
// has only 32-bit registers, and a CPU's vectors hold twice as many.
//
//     let c = i64(x & 255);  let at = c * 4 + 1    =>    let c = x & 255;  let at = c * 4 + 1
//     write ys[at] = f32(at)                             write ys[i64(at)] = f32(at)
//
// It also drops each `min`, `max` and mask of the sign that has a foregone result.
#include "backend_gpu/imp/builder.h"
#include "backend_gpu/imp/tidy.h"

typedef struct {
    ImpVisitor visitor;
    ImpBuilder b;
    ImpIntervals *intervals;
    Map narrowed; // From variables, to the uses of those that replace them.
    bool in_kernel, narrows;
} Narrowing;

static bool is_wide(PrimType type) { return type == PRIM_I64 || type == PRIM_U64; }

static bool fits(const Narrowing *n, const ImpExp *e) {
    return imp_interval_fits(imp_interval(n->intervals, e), PRIM_I32);
}

static bool is_natural(const Narrowing *n, const ImpExp *e) {
    ImpInterval x = imp_interval(n->intervals, e);
    return x.known && x.least >= 0;
}

// A conversion of an integer that keeps its value.
static bool only_retypes(const Narrowing *n, const ImpExp *e) {
    return e->kind == IMP_PRIM && e->prim.op == OP_CONVERT && prim_is_int(e->type) &&
           prim_is_int(e->prim.args[0]->type) &&
           imp_interval_fits(imp_interval(n->intervals, e->prim.args[0]), e->type);
}

static ImpExp *in_32_bits(Narrowing *n, ImpExp *e) {
    while (e->type != PRIM_I32 && only_retypes(n, e)) e = e->prim.args[0];
    return imp_convert(&n->b, PRIM_I32, e);
}

// Whether the operation gives the same number at any width that holds its operands and result.
static bool ignores_width(const Narrowing *n, const ImpExp *e) {
    ImpInterval count;
    switch (e->prim.op) {
    case OP_SHL:
    case OP_ASHR:
    case OP_LSHR:
        count = imp_interval(n->intervals, e->prim.args[1]);
        return is_natural(n, e->prim.args[0]) && count.least >= 0 && count.most < 32;
    case OP_ADD:
    case OP_SUB:
    case OP_MUL: return imp_never_wraps(n->intervals, e);
    case OP_DIV:
    case OP_MOD:
    case OP_QUOT:
    case OP_REM:
    case OP_MIN:
    case OP_MAX:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_EQ:
    case OP_NE:
    case OP_LT:
    case OP_LE:
    case OP_SELECT: return true;
    default: return e->prim.op == OP_CONVERT && prim_is_float(e->type);
    }
}

static ImpExp *narrow_operation(Narrowing *n, ImpExp *e) {
    size_t arity = prim_info(e->prim.op)->arity;
    if (e->prim.op == OP_CONVERT && e->type == PRIM_I32 && fits(n, e->prim.args[0]) &&
        prim_is_int(e->prim.args[0]->type))
        return in_32_bits(n, e->prim.args[0]);
    if (!is_wide(e->prim.args[arity - 1]->type) || (is_wide(e->type) && !fits(n, e))) return e;
    for (size_t i = 0; i < arity; i++)
        if (!fits(n, e->prim.args[i])) return e;
    if (!ignores_width(n, e)) return e;
    ImpExp *args[PRIM_MAX_ARITY] = {0};
    for (size_t i = 0; i < arity; i++) {
        ImpExp *arg = e->prim.args[i];
        args[i] = is_wide(arg->type) ? in_32_bits(n, arg) : arg;
    }
    PrimType type = is_wide(e->type) ? PRIM_I32 : e->type;
    return imp_convert(&n->b, e->type, imp_prim(&n->b, e->prim.op, args, type));
}

static ImpExp *without_foregone(const Narrowing *n, ImpExp *e) {
    bool clears_sign = e->prim.op == OP_AND && imp_is_int(e->prim.args[1], INT64_MAX);
    if (clears_sign && is_natural(n, e->prim.args[0])) return e->prim.args[0];
    if (e->prim.op != OP_MIN && e->prim.op != OP_MAX) return e;
    ImpInterval x = imp_interval(n->intervals, e->prim.args[0]);
    ImpInterval y = imp_interval(n->intervals, e->prim.args[1]);
    if (!x.known || !y.known || (x.most > y.least && y.most > x.least)) return e;
    return e->prim.args[(x.most <= y.least) == (e->prim.op == OP_MAX)];
}

static ImpExp *rewritten(ImpVisitor *v, ImpExp *e) {
    Narrowing *n = (Narrowing *)v;
    ImpExp *narrow = e->kind == IMP_VAR ? map_get(&n->narrowed, e->var) : NULL;
    if (narrow) return imp_convert(&n->b, e->type, narrow);
    if (e->kind != IMP_PRIM) return e;
    e = imp_rewrite_args(v, n->b.arena, e);
    ImpExp *simpler = without_foregone(n, e);
    return simpler != e || !n->narrows ? simpler : narrow_operation(n, e);
}

static void replace_variable(Narrowing *n, ImpStm *s) {
    ImpVar *narrow = imp_scalar_var(&n->b, s->var->name, PRIM_I32);
    imp_interval_set(n->intervals, narrow, imp_interval(n->intervals, imp_use(&n->b, s->var)));
    map_put(n->b.program->c->scratch, &n->narrowed, s->var, imp_use(&n->b, narrow));
    s->var = narrow;
}

static void narrow_loop(Narrowing *n, ImpStm *s) {
    ImpExp *last =
        imp_prim_as_written(&n->b, OP_ADD, (ImpExp *[]){s->loop.end, s->loop.step}, s->var->type);
    if (!fits(n, s->loop.start) || !fits(n, s->loop.end) || !fits(n, s->loop.step) ||
        !fits(n, last))
        return;
    s->loop.start = in_32_bits(n, s->loop.start);
    s->loop.end = in_32_bits(n, s->loop.end);
    s->loop.step = in_32_bits(n, s->loop.step);
    replace_variable(n, s);
}

static void narrow_stm(Narrowing *n, ImpStm *s) {
    n->narrows = false;
    if (s->var && s->var->constant) s->var->constant = rewritten(&n->visitor, s->var->constant);
    if (!n->in_kernel || imp_is_static(s)) return;
    n->narrows = true;
    imp_visit_operands(&n->visitor, s);
    if (!s->var || !is_wide(s->var->type) || imp_is_assigned(n->intervals, s->var)) return;
    if (s->kind == IMP_FOR) narrow_loop(n, s);
    if (s->kind == IMP_DECLARE && s->value && fits(n, s->value)) {
        s->value = in_32_bits(n, s->value);
        replace_variable(n, s);
    }
}

static void narrow_block(ImpVisitor *v, ImpBlock *block) {
    Narrowing *n = (Narrowing *)v;
    bool in_kernel = n->in_kernel;
    EACH (i, *block) {
        narrow_stm(n, block->at[i]);
        n->in_kernel |= block->at[i]->kind == IMP_CALL_KERNEL;
        imp_visit_nested(v, block->at[i]);
        n->in_kernel = in_kernel;
    }
}

void imp_narrow(ImpProgram *p, ImpIntervals *intervals) {
    Narrowing n = {{.block = narrow_block, .rewrite = rewritten},
                   .b = imp_builder_start(p, NULL),
                   .intervals = intervals};
    imp_visit_program(&n.visitor, p);
}
