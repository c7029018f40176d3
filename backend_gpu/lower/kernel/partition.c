// partition.c: takes the loop of a stable partition apart, and runs its items' code.
#include "backend_gpu/lower/kernel/partition.h"

#include "backend_gpu/memory/facts.h"

// The update of one element or row that makes `yield` from `param`, or NULL.
static const Stm *only_update(const Value *yield, const Value *param) {
    const Stm *s = value_def(yield, STM_UPDATE);
    if (!s || s->update.array != param) return NULL;
    View view = s->update.view;
    if (view.steps.len + 1 != view.offsets.len) return NULL;
    EACH (i, view.steps) {
        bool whole = view.steps.at[i].axis == i + 1 && value_is_int(view.steps.at[i].stride, 1) &&
                     value_is_int(view.offsets.at[i + 1], 0);
        if (!whole) return NULL;
    }
    return s;
}

// Finds the class and the placed values, and adds the statements that count and place to `steps`.
static bool find_steps(Partition *p, const Block *body, Map *steps) {
    Arena *arena = p->n->l->arena;
    const Stm *count = only_update(body->yields.at[0], body->params.at[0]);
    const Stm *sum = count ? value_prim(count->update.value, OP_ADD) : NULL;
    if (!sum || !value_is_int(sum->prim.args[1], 1)) return false;
    const Stm *place = value_def(sum->prim.args[0], STM_INDEX);
    p->class = count->update.view.offsets.at[0];
    if (!place || place->index.array != body->params.at[0]) return false;
    if (place->index.indices.at[0] != p->class) return false;
    map_add(arena, steps, count);
    map_add(arena, steps, sum);
    map_add(arena, steps, place);
    for (size_t i = 1; i < body->yields.len; i++) {
        const Stm *update = only_update(body->yields.at[i], body->params.at[i]);
        if (!update || update->update.view.offsets.at[0] != place->results.at[0]) return false;
        map_add(arena, steps, update);
        PUSH(arena, &p->placed, (Output){.value = update->update.value});
    }
    return true;
}

// Whether the code or what it yields uses a result of one of the statements, or one of `values`.
static bool uses_any(Arena *arena, Block code, const Map *stms, Values values) {
    Values used = block_free_values(arena, &code);
    EACH (i, used) {
        if (used.at[i]->def && map_get(stms, used.at[i]->def)) return true;
        EACH (k, values)
            if (used.at[i] == values.at[k]) return true;
    }
    return false;
}

static bool take_loop_apart(Partition *p, const Stm *loop) {
    Nest *n = p->n;
    Arena *arena = n->l->arena;
    const Block *body = loop->loop.body;
    Map steps = {0};
    if (!find_steps(p, body, &steps)) return false;
    n->body.block = body;
    EACH (i, body->stms)
        if (!map_get(&steps, body->stms.at[i])) PUSH(arena, &n->body.stms, body->stms.at[i]);
    Block item = {.stms = n->body.stms};
    PUSH(arena, &item.yields, p->class);
    EACH (i, p->placed) PUSH(arena, &item.yields, p->placed.at[i].value);
    return !uses_any(arena, item, &steps, values_slice(body->params, 0, body->yields.len)) &&
           !block_contains(&item, STM_EMIT);
}

// Before the loop stand the arrays that it starts with, and code that any thread may repeat.
static bool take_prologue(Partition *p, const Stm *par, const Stm *loop) {
    Nest *n = p->n;
    Arena *arena = n->l->arena;
    Stms stms = par->par.body->stms;
    Map initial = {0};
    for (size_t i = 0; i + 1 < stms.len; i++) {
        Stm *s = stms.at[i];
        if (s->kind == STM_COPY || s->kind == STM_BLANK)
            map_add(arena, &initial, s);
        else if (lower_needs_scratch(n->l, s) || stm_contains(s, STM_EMIT))
            return false;
        else
            PUSH(arena, &n->prologue, s);
    }
    const Stm *counters = value_def(loop->loop.initial.at[0], STM_COPY);
    int64_t classes = 0;
    if (!counters || !map_get(&initial, counters)) return false;
    p->starts = counters->operand;
    Block code = {.yields = VALUES(p->starts, loop->loop.count)};
    PUSH_ALL(arena, &code.stms, n->prologue);
    PUSH_ALL(arena, &code.stms, n->body.stms);
    return value_as_int(p->starts->type.dims[0], &classes) && classes <= CLASSES &&
           !uses_any(arena, code, &initial, (Values){0});
}

// Whether the par gives just the loop's arrays, in order, and the host knows their length.
static bool gives_placed_arrays(Lowering *l, const Stm *par, const Stm *loop) {
    Values yields = par->par.body->yields;
    EACH (i, yields)
        if (i + 1 >= loop->results.len || yields.at[i] != loop->results.at[i + 1]) return false;
    const Value *count = loop->loop.count;
    return count && yields.len + 1 == loop->results.len &&
           memory_block_of(l->facts, count) != par->par.body;
}

bool kernel_partition(Lowering *l, Stm *par) {
    Stms stms = par->par.body->stms;
    const Stm *loop = stms.len ? LAST(stms) : NULL;
    if (!loop || loop->kind != STM_LOOP || !(loop->attributes & ATTR_PARTITIONS)) return false;
    Nest n = {.l = l, .b = l->b, .span = loop->span};
    Partition p = {.n = &n};
    if (!value_is_int(par->par.width, 1) || !gives_placed_arrays(l, par, loop) ||
        !take_loop_apart(&p, loop) || !take_prologue(&p, par, loop))
        return false;
    ImpExp *zero = imp_i64(l->b, 0);
    EACH (i, p.placed)
        p.placed.at[i].place = ref_row(l->b, lower_new_array(l, par->results.at[i]), &zero, 1);
    n.indices = values_copy(l->arena, VALUES(par_index(par), LAST(loop->loop.body->params)));
    n.extents = values_copy(l->arena, VALUES(par->par.width, loop->loop.count));
    n.widths = lower_scalars(l, n.extents);
    nest_study(&n);
    n.attempts = n.survey.trusts_memory = true; // The places come from memory.
    GEN_IF (l->b, exceeds(l->b, LAST(n.widths), 0)) {
        if (l->target.blocks_can_wait && !n.needs_scratch)
            partition_in_one_pass(&p);
        else
            partition_by_chunks(&p);
    }
    return true;
}

ImpExp *partition_class(const Partition *p, ImpExp *class) {
    ImpBuilder *b = p->n->b;
    return gen_let(b, "class", low_part(b, as_i32(b, class), imp_i32(b, CLASSES)));
}

ImpExp *partition_start(const Partition *p, ImpExp *class) {
    Nest *n = p->n;
    ImpBuilder *b = n->b;
    ImpExp *start = gen_var(b, "start", imp_i64(b, 0)), *index = as_i64(b, class);
    GEN_IF (b, imp_lt(b, index, lower_scalar(n->l, p->starts->type.dims[0]))) {
        nest_open_user_code(n);
        EACH (i, n->prologue)
            if (value_is_array(n->prologue.at[i]->results.at[0]))
                lower_stm(n->l, n->prologue.at[i]);
        gen_set(b, start, ref_read(b, "start", lower_array(n->l, p->starts), &index));
        nest_close_user_code(n);
    }
    return start;
}

void partition_place_item(const Partition *p, ImpExp *item, ImpExp *place) {
    Nest *n = p->n;
    Stage stage = n->body;
    EACH (i, p->placed) {
        Output output = {p->placed.at[i].value, ref_row(n->b, p->placed.at[i].place, &place, 1)};
        PUSH(n->l->arena, &stage.outputs, output);
    }
    nest_enter_item(n, item);
    GEN_ATTEMPT (n->b) nest_run(n, &stage, (Values){0}, (ImpExps){0});
}
