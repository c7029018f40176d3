// walk_index.c: follows an index as a linear function of a walk's step. It works modulo 2^32, so
// conversions between 32 and 64 bits change nothing.
#include "backend_gpu/lower/rows/walk.h"

enum { MOST_VISITS = 32, LARGEST_CONSTANT = 1 << 20, WIDEST_HALO = 16 };

typedef struct {
    Arena *arena;
    const Map *inside;
    const Value *step;
    WalkIndex *sum;
    size_t visits;
} Expansion;

static bool is_modest(int64_t n) { return -LARGEST_CONSTANT <= n && n <= LARGEST_CONSTANT; }

static bool is_wide_integer(const Value *v) {
    return prim_is_int(v->type.elem) && prim_type_bytes(v->type.elem) >= sizeof(int32_t);
}

static void add_range(WalkIndex *sum, int64_t from, int64_t to) {
    sum->low += from < to ? from : to;
    sum->high += from < to ? to : from;
}

static bool add_multiple(Expansion *e, Value *v, int64_t factor);

static bool add_product(Expansion *e, Value *const *args, int64_t factor) {
    for (size_t side = 0; side < 2; side++) {
        int64_t n = 0;
        if (value_as_int(args[side], &n) && is_modest(n) && is_modest(n * factor))
            return add_multiple(e, args[1 - side], n * factor);
    }
    return false;
}

static bool add_prim(Expansion *e, const Stm *s, int64_t factor) {
    Value *const *args = s->prim.args;
    switch (s->prim.op) {
    case OP_ADD: return add_multiple(e, args[0], factor) && add_multiple(e, args[1], factor);
    case OP_SUB: return add_multiple(e, args[0], factor) && add_multiple(e, args[1], -factor);
    case OP_NEG: return add_multiple(e, args[0], -factor);
    case OP_MUL: return add_product(e, args, factor);
    case OP_CONVERT: return add_multiple(e, args[0], factor);
    default: return false;
    }
}

static bool add_multiple(Expansion *e, Value *v, int64_t factor) {
    if (!is_wide_integer(v) || ++e->visits > MOST_VISITS) return false;
    const Value *known = map_get(e->inside, v);
    int64_t n = 0;
    if (v == e->step)
        e->sum->slope += factor;
    else if (value_as_int(v, &n) && is_modest(n))
        add_range(e->sum, n * factor, n * factor);
    else if (!known)
        PUSH(e->arena, &e->sum->terms, (WalkTerm){v, factor});
    else if (value_as_int(known, &n) && 0 < n && is_modest(n))
        add_range(e->sum, 0, (n - 1) * factor);
    else if (value_def(v, STM_GUARD))
        return add_multiple(e, v->def->operand, factor);
    else
        return value_def(v, STM_PRIM) && add_prim(e, v->def, factor);
    return true;
}

bool walk_index_of(Arena *arena, const Map *inside, const Value *step, Value *v, WalkIndex *index) {
    *index = (WalkIndex){0};
    return add_multiple(&(Expansion){arena, inside, step, index, 0}, v, 1) &&
           is_modest(index->slope) && is_modest(index->low) && is_modest(index->high) &&
           index->high - index->low <= MOST_STEP_ELEMENTS;
}

static int64_t factor_of(const WalkIndex *index, const Value *v) {
    int64_t factor = 0;
    EACH (i, index->terms)
        if (index->terms.at[i].value == v) factor += index->terms.at[i].factor;
    return factor;
}

static bool has_terms_of(const WalkIndex *x, const WalkIndex *y) {
    EACH (i, y->terms)
        if (factor_of(x, y->terms.at[i].value) != factor_of(y, y->terms.at[i].value)) return false;
    return true;
}

bool walk_index_merge(WalkIndex *into, const WalkIndex *more) {
    int64_t low = into->low < more->low ? into->low : more->low;
    int64_t high = into->high > more->high ? into->high : more->high;
    int64_t pace = into->slope < 0 ? -into->slope : into->slope;
    if (into->slope != more->slope || high - low >= pace + WIDEST_HALO ||
        !has_terms_of(into, more) || !has_terms_of(more, into))
        return false;
    into->low = low;
    into->high = high;
    return true;
}
