// intervals.c: interval arithmetic on Imp expressions. An operation that may wrap gives its type's
// whole range.
#include "backend_gpu/imp/intervals.h"

#include "backend_gpu/imp/visit.h"

// A block size is rounded up to whole warps, even beyond its `most`.
enum { WIDEST_WARP = 64 };

struct ImpIntervals {
    Arena *arena;
    Map of, assigned;
    const ImpKernel *kernel;
};

static const ImpInterval unknown = {0};

static ImpInterval between(int64_t least, int64_t most) { return (ImpInterval){true, least, most}; }
static int64_t lower(int64_t x, int64_t y) { return x < y ? x : y; }
static int64_t higher(int64_t x, int64_t y) { return x < y ? y : x; }
static bool is_natural(ImpInterval x) { return x.known && x.least >= 0; }

static ImpInterval of_type(PrimType type) {
    if (type == PRIM_U64 || prim_is_float(type)) return unknown;
    if (type == PRIM_BOOL) return between(0, 1);
    int64_t most = INT64_MAX >> (64 - 8 * prim_type_bytes(type) - prim_is_unsigned(type));
    return between(prim_is_unsigned(type) ? 0 : -most - 1, most);
}

bool imp_interval_fits(ImpInterval x, PrimType type) {
    ImpInterval all = type == PRIM_U64 ? between(0, INT64_MAX) : of_type(type);
    return x.known && all.known && all.least <= x.least && x.most <= all.most;
}

static ImpInterval product(ImpInterval x, ImpInterval y) {
    ImpInterval result = between(INT64_MAX, INT64_MIN);
    for (int corner = 0; corner < 4; corner++) {
        int64_t n;
        if (__builtin_mul_overflow(corner & 1 ? x.least : x.most, corner & 2 ? y.least : y.most,
                                   &n))
            return unknown;
        result = between(lower(result.least, n), higher(result.most, n));
    }
    return result;
}

// Of the mathematical value.
static ImpInterval arithmetic(PrimOp op, ImpInterval x, ImpInterval y) {
    ImpInterval r = {.known = x.known && y.known};
    if (op == OP_MUL) return r.known ? product(x, y) : unknown;
    if (op == OP_ADD)
        r.known &= !__builtin_add_overflow(x.least, y.least, &r.least) &&
                   !__builtin_add_overflow(x.most, y.most, &r.most);
    else
        r.known &= !__builtin_sub_overflow(x.least, y.most, &r.least) &&
                   !__builtin_sub_overflow(x.most, y.least, &r.most);
    return r;
}

static int64_t all_ones_up_to(int64_t x) {
    for (int shift = 1; shift < 64; shift *= 2) x |= x >> shift;
    return x;
}

static ImpInterval shifted(const ImpExp *e, ImpInterval x, ImpInterval count) {
    int64_t bits = 8 * (int64_t)prim_type_bytes(e->type);
    if (!is_natural(count) || count.most >= bits) count = between(0, bits - 1);
    if (e->prim.op == OP_SHL)
        return count.most < 63
                   ? arithmetic(OP_MUL, x, between(1LL << count.least, 1LL << count.most))
                   : unknown;
    // The top bit of an unsigned number is its sign for `ashr`.
    if (is_natural(x) && x.most >> (bits - 1) == 0)
        return between(x.least >> count.most, x.most >> count.least);
    if (e->prim.op != OP_LSHR || count.least == 0) return unknown;
    return between(0, (int64_t)(UINT64_MAX >> (64 - bits) >> count.least));
}

static ImpInterval divided(PrimOp op, ImpInterval x, ImpInterval y) {
    bool positive = y.known && y.least > 0;
    if (op == OP_DIV || op == OP_QUOT) {
        if (!x.known || !is_natural(y)) return unknown;
        if (positive && is_natural(x)) return between(x.least / y.most, x.most / y.least);
        return between(lower(x.least, 0), higher(x.most, 0));
    }
    if (is_natural(x) && is_natural(y))
        return between(0, positive ? lower(x.most, y.most - 1) : x.most);
    return positive ? between(op == OP_MOD ? 0 : 1 - y.most, y.most - 1) : unknown;
}

static ImpInterval of_operation(const ImpExp *e, const ImpInterval *args) {
    ImpInterval x = args[0], y = args[1];
    bool both = x.known && y.known, natural = is_natural(x) && is_natural(y);
    switch (e->prim.op) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL: return arithmetic(e->prim.op, x, y);
    case OP_DIV:
    case OP_QUOT:
    case OP_MOD:
    case OP_REM: return divided(e->prim.op, x, y);
    case OP_SHL:
    case OP_ASHR:
    case OP_LSHR: return shifted(e, x, y);
    case OP_MIN: return both ? between(lower(x.least, y.least), lower(x.most, y.most)) : unknown;
    case OP_MAX: return both ? between(higher(x.least, y.least), higher(x.most, y.most)) : unknown;
    case OP_AND:
        if (natural) return between(0, lower(x.most, y.most));
        return is_natural(x) ? between(0, x.most) : is_natural(y) ? between(0, y.most) : unknown;
    case OP_OR:
        return natural ? between(higher(x.least, y.least), all_ones_up_to(x.most | y.most))
                       : unknown;
    case OP_XOR: return natural ? between(0, all_ones_up_to(x.most | y.most)) : unknown;
    case OP_POPC:
    case OP_CLZ:
    case OP_CTZ: return between(0, 64);
    case OP_CONVERT: return e->type == PRIM_BOOL ? unknown : x;
    case OP_SELECT:
        return y.known && args[2].known
                   ? between(lower(y.least, args[2].least), higher(y.most, args[2].most))
                   : unknown;
    default: return unknown;
    }
}

static ImpInterval of_size(const ImpSize *size) {
    if (size->size_class == SIZE_USER || size->size_class == SIZE_THRESHOLD ||
        size->size_class == SIZE_SHARED_MEMORY)
        return unknown;
    int64_t most = size->size_class == SIZE_BLOCK ? higher(size->most, WIDEST_WARP) : size->most;
    return between(1, size->most ? most : INT64_MAX);
}

static ImpInterval or_whole_type(ImpInterval x, PrimType type) {
    return imp_interval_fits(x, type) ? x : of_type(type);
}

ImpInterval imp_interval(const ImpIntervals *t, const ImpExp *e) {
    if (prim_is_float(e->type)) return unknown;
    const ImpInterval *known = e->kind == IMP_VAR ? map_get(&t->of, e->var) : NULL;
    ImpInterval found = known ? *known : unknown, args[PRIM_MAX_ARITY] = {{0}};
    if (e->kind == IMP_CONSTANT)
        found = between(scalar_to_int(e->constant), scalar_to_int(e->constant));
    if (e->kind == IMP_SIZE) found = of_size(e->size);
    if (e->kind == IMP_PRIM) {
        for (size_t i = 0; i < prim_info(e->prim.op)->arity; i++)
            args[i] = imp_interval(t, e->prim.args[i]);
        found = of_operation(e, args);
    }
    return or_whole_type(found, e->type);
}

bool imp_never_wraps(const ImpIntervals *t, const ImpExp *e) {
    PrimOp op = e->prim.op;
    if (e->kind != IMP_PRIM || (op != OP_ADD && op != OP_SUB && op != OP_MUL)) return false;
    ImpInterval x = imp_interval(t, e->prim.args[0]), y = imp_interval(t, e->prim.args[1]);
    return imp_interval_fits(arithmetic(op, x, y), e->type);
}

bool imp_is_assigned(const ImpIntervals *t, const ImpVar *var) {
    return map_get(&t->assigned, var) != NULL;
}

void imp_interval_set(ImpIntervals *t, const ImpVar *var, ImpInterval interval) {
    if (!interval.known || imp_is_assigned(t, var)) return;
    map_put(t->arena, &t->of, var, arena_copy(t->arena, &interval, 1, sizeof interval));
}

static ImpInterval below(ImpInterval start, ImpInterval end) {
    if (!start.known || !end.known) return unknown;
    return between(start.least, end.most > start.least ? end.most - 1 : start.least);
}

static ImpInterval of_query(const ImpIntervals *t, const ImpStm *s) {
    size_t axis = s->query.dimension;
    if (s->query.what != QUERY_LOCAL_ID || !t->kernel || axis >= t->kernel->block.len)
        return between(0, INT32_MAX);
    return below(between(0, 0), imp_interval(t, t->kernel->block.at[axis].size));
}

static void study_stm(void *data, ImpStm *s) {
    ImpIntervals *t = data;
    ImpInterval found = unknown;
    if (s->kind == IMP_CALL_KERNEL) t->kernel = s->kernel;
    if (s->kind == IMP_DECLARE && s->value && !s->var->is_memory) found = imp_interval(t, s->value);
    if (s->kind == IMP_GET_SIZE) found = of_size(s->size.size);
    if (s->kind == IMP_QUERY) found = of_query(t, s);
    if (s->kind == IMP_FOR)
        found = below(imp_interval(t, s->loop.start), imp_interval(t, s->loop.end));
    if (found.known) imp_interval_set(t, s->var, found);
}

static void note_assignment(void *data, ImpStm *s) {
    ImpIntervals *t = data;
    if (s->kind == IMP_SET) map_add(t->arena, &t->assigned, s->var);
    for (size_t i = 0; s->kind == IMP_CALL && i < s->call.results.len; i++)
        map_add(t->arena, &t->assigned, s->call.results.at[i]);
}

// An entry point takes each array as its dimensions and then its block.
static void study_dimensions(ImpIntervals *t, const ImpFunction *f) {
    ImpVar *const *param = f->params.at;
    EACH (i, f->entry->params) {
        const EntryType *type = f->entry->params.at[i].type;
        EACH (k, type->leaves) {
            for (size_t d = 0; d < type->leaves.at[k].rank; d++)
                imp_interval_set(t, *param++, between(0, INT64_MAX));
            param++;
        }
    }
}

ImpIntervals *imp_intervals(ImpProgram *p) {
    ImpIntervals *t = NEW(p->c->scratch, ImpIntervals);
    t->arena = p->c->scratch;
    imp_walk(&p->init, note_assignment, t);
    EACH (i, p->functions) imp_walk(&p->functions.at[i]->body, note_assignment, t);
    imp_walk(&p->init, study_stm, t);
    EACH (i, p->functions) {
        t->kernel = NULL;
        if (p->functions.at[i]->entry) study_dimensions(t, p->functions.at[i]);
        imp_walk(&p->functions.at[i]->body, study_stm, t);
    }
    return t;
}
