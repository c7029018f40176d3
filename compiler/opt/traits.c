#include "compiler/opt/traits.h"

size_t cost_times(size_t x, size_t y) {
    return (uint64_t)x * y < COST_UNBOUNDED ? x * y : COST_UNBOUNDED;
}

size_t trip_count(const Stm *s) {
    const Value *count = s->kind == STM_PAR ? s->par.width : s->loop.count;
    int64_t n = 0;
    if (!count || !value_as_int(count, &n)) return COST_UNBOUNDED;
    if (n < 0) return prim_is_signed(count->type.elem) ? 0 : COST_UNBOUNDED;
    return n < COST_UNBOUNDED ? (size_t)n : COST_UNBOUNDED;
}

void traits_add(Traits *total, Traits part) {
    total->does |= part.does;
    total->size += part.size;
    total->cost = cost_times(total->cost + part.cost, 1);
}

static size_t prim_cost(const Stm *s) {
    PrimOp op = s->prim.op;
    if (!(prim_info(op)->flags & PRIM_COSTLY)) return 1;
    bool divides = op == OP_DIV || op == OP_MOD || op == OP_QUOT || op == OP_REM;
    return divides && s->prim.args[1]->is_constant ? 3 : COST_COSTLY;
}

static Traits own_traits(const Stm *s) {
    switch (s->kind) {
    case STM_PRIM: return (Traits){0, 1, prim_cost(s)};
    case STM_GUARD:
    case STM_VIEW:
    case STM_FLATTEN:
    case STM_TUNABLE: return (Traits){0, 1, 0};
    case STM_IF:
    case STM_SCAN: return (Traits){0, 1, 1};
    case STM_ASSERT: return (Traits){DOES_CHECK, 1, 1};
    case STM_OPAQUE: return (Traits){DOES_HIDE, 1, 0};
    case STM_TRACE: return (Traits){DOES_TRACE, 1, COST_UNBOUNDED};
    case STM_INDEX: return (Traits){DOES_READ, 1, COST_READ};
    case STM_EMIT: return (Traits){DOES_EMIT, 1, COST_READ};
    case STM_LOOP: return (Traits){DOES_LOOP, 1, 1};
    case STM_PAR: return (Traits){DOES_PAR | (s->par.row_count ? DOES_ALLOCATE : 0), 1, 1};
    case STM_CALL: return (Traits){DOES_CALL | DOES_CHECK, 1, COST_UNBOUNDED};
    case STM_LITERAL: {
        size_t count = literal_length(s);
        return (Traits){DOES_ALLOCATE, 1 + count / 4, cost_times(count, 1)};
    }
    case STM_UPDATE:
    case STM_COPY:
    case STM_BLANK:
    case STM_ACCUMULATE:
    case STM_FINISH: return (Traits){DOES_ALLOCATE | DOES_READ, 1, COST_UNBOUNDED};
    case STM_DIFFERENTIATE:
    case STM_CUSTOM_VJP: return (Traits){DOES_HIDE, 1, COST_UNBOUNDED};
    }
    return (Traits){0};
}

typedef struct {
    Traits total;
    size_t dearest; // The cost of one block.
} Inside;

static void add_block(Visitor *v, Block *block) {
    Inside *inside = v->data;
    Traits traits = traits_of_block(block);
    traits_add(&inside->total, traits);
    if (traits.cost > inside->dearest) inside->dearest = traits.cost;
}

Traits traits_of_stm(Stm *s) {
    Traits traits = own_traits(s);
    if (s->kind == STM_PRIM) return traits;
    Inside inside = {0};
    stm_visit(&(Visitor){.block = add_block, .data = &inside}, s);
    if (s->kind == STM_IF) inside.total.cost = inside.dearest;
    if (s->kind == STM_PAR || s->kind == STM_LOOP)
        inside.total.cost = cost_times(inside.total.cost + 1, trip_count(s));
    traits_add(&traits, inside.total);
    return traits;
}

Traits traits_of_block(Block *block) {
    Traits total = {0};
    EACH (i, block->stms) traits_add(&total, traits_of_stm(block->stms.at[i]));
    return total;
}

static bool makes_trivial_rows(const Stm *s, size_t *cost) {
    if (s->results.len != s->par.row_count) return false;
    EACH (i, s->par.body->stms) {
        const Stm *inner = s->par.body->stms.at[i];
        Traits own = own_traits(inner);
        *cost += own.cost;
        if (inner->kind == STM_PAR ? !makes_trivial_rows(inner, cost)
                                   : own.does || inner->kind == STM_IF)
            return false;
    }
    return *cost < COST_READ;
}

bool par_is_trivial(const Stm *par) { return makes_trivial_rows(par, &(size_t){0}); }
