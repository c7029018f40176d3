// traits.c: questions about single statements, functions and operators.
#include "backend_gpu/plan/traits.h"

enum { SMALL_COUNT = 16, ATOMIC_BYTES = 8 };

typedef struct {
    StmTest test;
    const void *data;
    bool found;
    Answers *answers;
} Search;

static void search_block(Visitor *v, Block *block) {
    Search *search = v->data;
    search->found = search->found || block_any(block, search->test, search->data);
}

bool stm_any(const Stm *s, StmTest test, const void *data) {
    Search search = {test, data, test(s, data), NULL};
    if (!search.found && s->kind != STM_PRIM)
        stm_visit(&(Visitor){.block = search_block, .data = &search}, (Stm *)s);
    return search.found;
}

bool block_any(const Block *block, StmTest test, const void *data) {
    EACH (i, block->stms) {
        if (stm_any(block->stms.at[i], test, data)) return true;
    }
    return false;
}

static void search_block_remembered(Visitor *v, Block *block) {
    static const bool truths[] = {false, true};
    Search *search = v->data;
    Answers *answers = search->answers;
    if (search->found) return;
    Map *by_block = map_get_int(&answers->by_test, (uintptr_t)search->test);
    if (!by_block) {
        by_block = NEW(answers->arena, Map);
        map_put_int(answers->arena, &answers->by_test, (uintptr_t)search->test, by_block);
    }
    const bool *known = map_get(by_block, block);
    for (size_t i = 0; !known && !search->found && i < block->stms.len; i++)
        search->found = stm_any_remembered(answers, block->stms.at[i], search->test, search->data);
    if (known)
        search->found = *known;
    else
        map_put(answers->arena, by_block, block, &truths[search->found]);
}

bool stm_any_remembered(Answers *answers, const Stm *s, StmTest test, const void *data) {
    Search search = {test, data, test(s, data), answers};
    if (!search.found && s->kind != STM_PRIM)
        stm_visit(&(Visitor){.block = search_block_remembered, .data = &search}, (Stm *)s);
    return search.found;
}

static bool any_array(Values values) {
    EACH (i, values) {
        if (value_is_array(values.at[i])) return true;
    }
    return false;
}

bool stm_is_host_only(const Stm *s, const void *traits) {
    const PlanTraits *t = traits;
    return s->kind == STM_TRACE || s->kind == STM_TUNABLE ||
           (s->kind == STM_CALL && !t->callable[s->call.callee->id]);
}

static bool bars_device_function(const Stm *s, const void *traits) {
    return stm_is_host_only(s, traits) || s->kind == STM_PAR || any_array(s->results);
}

static void note_row_emit(Visitor *v, Stm *s) {
    PlanTraits *t = v->data;
    if (s->kind == STM_EMIT && any_array(s->emit.values))
        map_add(t->arena, &t->row_emitted, s->emit.accumulator);
}

PlanTraits traits_analyse(Program *p, Target target) {
    PlanTraits t = {.target = target, .arena = p->c->scratch};
    t.callable = NEW_ARRAY(t.arena, bool, p->function_count);
    Visitor v = {.block = block_visit, .stm = note_row_emit, .data = &t};
    block_visit(&v, p->init);
    EACH (i, p->functions) {
        const Function *f = p->functions.at[i];
        block_visit(&v, f->body);
        t.callable[f->id] = !f->recursive && !any_array(f->body->params) &&
                            !block_any(f->body, bars_device_function, &t);
    }
    return t;
}

bool shape_is_small(Values dims) {
    int64_t count = 1, dim = 0;
    EACH (i, dims) {
        if (!value_as_int(dims.at[i], &dim) || dim < 0 || dim >= SMALL_COUNT) return false;
        count *= dim;
        if (count >= SMALL_COUNT) return false;
    }
    return true;
}

bool par_is_short(const Stm *par) {
    return shape_is_small(VALUES(par->par.width)) ||
           (!par->par.row_count && value_is_int(par->par.width, SMALL_COUNT));
}

Stm *par_next_level(const Stm *par) {
    Stms stms = par->par.body->stms;
    EACH (i, stms) {
        if (stm_is_grid(stms.at[i])) return stms.at[i];
    }
    return NULL;
}

bool stm_is_view(const Stm *s) {
    return s->kind == STM_VIEW || s->kind == STM_GUARD || s->kind == STM_OPAQUE;
}

Value *stm_viewed(const Stm *s) { return s->kind == STM_VIEW ? s->view.array : s->operand; }

Map values_set(Arena *arena, Values values) {
    Map set = {0};
    EACH (i, values) map_add(arena, &set, values.at[i]);
    return set;
}

bool stm_makes_array(const Stm *s, const void *unused) {
    (void)unused;
    if (stm_is_view(s) || s->kind == STM_UPDATE || s->kind == STM_FINISH) return false;
    return any_array(s->results);
}

bool stm_iterates(const Stm *s, const void *unused) {
    (void)unused;
    return s->kind == STM_LOOP || s->kind == STM_PAR || s->kind == STM_CALL;
}

bool stm_reads_element(const Stm *s, const void *unused) {
    (void)unused;
    return s->kind == STM_INDEX;
}

bool stm_writes_element(const Stm *s, const void *unused) {
    (void)unused;
    return s->kind == STM_UPDATE || s->kind == STM_EMIT;
}

bool stm_touches_element(const Stm *s, const void *unused) {
    return stm_reads_element(s, unused) || stm_writes_element(s, unused);
}

bool stm_emits_to(const Stm *s, const void *accumulator) {
    return s->kind == STM_EMIT && s->emit.accumulator == accumulator;
}

static bool all_small(Values values) {
    EACH (i, values) {
        if (!value_is_small(values.at[i])) return false;
    }
    return true;
}

bool stm_is_bulky(const Stm *s, const void *unused) {
    if (s->kind == STM_UPDATE) return !value_is_small(s->update.value);
    if (s->kind == STM_EMIT) return !all_small(s->emit.values);
    if (s->kind == STM_IF || s->kind == STM_LOOP) return false;
    if (s->kind == STM_PAR && (stm_is_grid(s) || !par_is_short(s))) return true;
    return stm_makes_array(s, unused) && !all_small(s->results);
}

bool stm_bars_repeating(const Stm *s, const void *unused) {
    (void)unused;
    if (s->kind == STM_IF) return any_array(s->results);
    return !stm_is_view(s) && s->kind != STM_ASSERT && s->kind != STM_PRIM && s->kind != STM_INDEX;
}

static size_t block_repeat_cost(const Block *block) {
    size_t total = 0;
    EACH (i, block->stms) {
        size_t cost = stm_repeat_cost(block->stms.at[i]);
        if (cost == SIZE_MAX) return SIZE_MAX;
        total += cost;
    }
    return total;
}

size_t stm_repeat_cost(const Stm *s) {
    enum { COSTLY = 8, READ = 2 };
    if (stm_bars_repeating(s, NULL)) return SIZE_MAX;
    if (stm_is_view(s) || s->kind == STM_ASSERT) return 0;
    if (s->kind == STM_PRIM) return prim_info(s->prim.op)->flags & PRIM_COSTLY ? COSTLY : 1;
    if (s->kind == STM_INDEX) return READ;
    size_t then = block_repeat_cost(s->branch.arms[0]);
    size_t otherwise = block_repeat_cost(s->branch.arms[1]);
    return then == SIZE_MAX || otherwise == SIZE_MAX ? SIZE_MAX : 1 + then + otherwise;
}

bool stm_needs_host(const PlanTraits *t, Stm *s) {
    if (stm_any(s, stm_is_host_only, t)) return true;
    if (!stm_contains(s, STM_EMIT)) return false;
    Values free = stm_free_values(t->arena, s);
    EACH (i, free) {
        const Stm *accumulate = value_def(free.at[i], STM_ACCUMULATE);
        if (accumulate && !accumulator_suits_kernels(t, accumulate)) return true;
    }
    return false;
}

void scan_halves(const Stm *par, Block *before, Block *after) {
    Stms stms = par->par.body->stms;
    size_t position = 0;
    while (stms.at[position]->kind != STM_SCAN) position++;
    *before = (Block){.stms = {stms.at, position, 0}};
    *after = (Block){.stms = {stms.at + position + 1, stms.len - position - 1, 0},
                     .yields = par->par.body->yields};
}

Values live_across_scan(Arena *arena, const Stm *par) {
    Block before, after;
    scan_halves(par, &before, &after);
    Map defined = {0};
    EACH (i, before.stms) map_add(arena, &defined, before.stms.at[i]);
    Values used = block_free_values(arena, &after), live = {0};
    EACH (i, used) {
        if (used.at[i]->def && map_get(&defined, used.at[i]->def)) PUSH(arena, &live, used.at[i]);
    }
    return live;
}

bool par_keeps_array_across_scan(Arena *arena, const Stm *par) {
    Values live = live_across_scan(arena, par);
    Map outside = {0};
    EACH (i, live) {
        Value *v = live.at[i];
        if (v->type.kind == CORE_SCALAR || v->type.kind == CORE_TOKEN) continue;
        if (!outside.len) outside = values_set(arena, stm_free_values(arena, (Stm *)par));
        while (v->def && stm_is_view(v->def) && !map_get(&outside, v)) v = stm_viewed(v->def);
        if (!map_get(&outside, v)) return true;
    }
    return false;
}

bool stm_has_host_blocks(const PlanTraits *t, const Stm *s) {
    if (s->kind == STM_ACCUMULATE) return !accumulator_is_atomic(t, s);
    return s->kind != STM_PAR || s->attributes & ATTR_HOST_LOOP;
}

bool combiners_take_arrays(Combiners combiners) {
    EACH (i, combiners) {
        if (any_array(combiners.at[i].op->params)) return true;
    }
    return false;
}

static bool parts_fit_atomics(Arena *arena, const Combiner *combiner) {
    Values yields = combiner->op->yields;
    const size_t *parts = combiner_parts(arena, combiner);
    size_t *bytes = NEW_ARRAY(arena, size_t, yields.len);
    EACH (k, yields) {
        bytes[parts[k]] += prim_type_bytes(yields.at[k]->type.elem);
        if (bytes[parts[k]] > ATOMIC_BYTES) return false;
    }
    return true;
}

bool accumulator_is_atomic(const PlanTraits *t, const Stm *accumulate) {
    const Combiner *combiner = &accumulate->accumulate.combiner;
    if (accumulate->attributes & ATTR_HOST_LOOP) return false;
    if (!combiner->op) return true;
    if (any_array(combiner->op->params) || block_any(combiner->op, bars_device_function, t))
        return false;
    return t->target.blocks_can_wait || parts_fit_atomics(t->arena, combiner);
}

bool accumulator_can_tear(const PlanTraits *t, const Stm *accumulate) {
    if (accumulate->accumulate.combiner.op || accumulate->accumulate.distinct ||
        accumulate->attributes & ATTR_ONE_WRITER)
        return false;
    return accumulate->accumulate.arrays.len > 1 ||
           map_get(&t->row_emitted, accumulate->results.at[0]);
}
