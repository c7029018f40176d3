// visit.c: the one walk over Core, and the questions that need nothing more than it.
#include "compiler/core/core.h"

static void visit_value(Visitor *v, Value **slot) {
    if (v->use && *slot) v->use(v, slot);
}

static void visit_values(Visitor *v, Values values) {
    if (v->use)
        EACH (i, values) v->use(v, &values.at[i]);
}

static void visit_types(Visitor *v, Values defined) {
    EACH (i, defined) {
        visit_values(v, value_dims(defined.at[i]));
        visit_value(v, &defined.at[i]->bound);
    }
}

static void visit_block(Visitor *v, Block *block) {
    if (v->block && block) v->block(v, block);
}

static void visit_view(Visitor *v, View *view) {
    visit_values(v, view->offsets);
    EACH (i, view->steps) visit_value(v, &view->steps.at[i].stride);
}

static void visit_combiners(Visitor *v, Combiners combiners) {
    EACH (i, combiners) {
        visit_values(v, combiners.at[i].neutral);
        visit_block(v, combiners.at[i].op);
    }
}

void stm_visit(Visitor *v, Stm *s) {
    visit_values(v, s->guards);
    switch (s->kind) {
    case STM_PRIM: visit_values(v, (Values){s->prim.args, prim_info(s->prim.op)->arity, 0}); break;
    case STM_ASSERT:
        visit_value(v, &s->check.holds);
        visit_values(v, s->check.args);
        break;
    case STM_GUARD:
    case STM_OPAQUE:
    case STM_FLATTEN:
    case STM_COPY:
    case STM_FINISH: visit_value(v, &s->operand); break;
    case STM_TRACE: visit_values(v, s->trace.values); break;
    case STM_TUNABLE: visit_value(v, &s->tunable.fallback); break;
    case STM_IF:
        visit_value(v, &s->branch.condition);
        visit_block(v, s->branch.arms[0]);
        visit_block(v, s->branch.arms[1]);
        break;
    case STM_LOOP:
        visit_values(v, s->loop.initial);
        visit_value(v, &s->loop.count);
        visit_block(v, s->loop.body);
        break;
    case STM_CALL: visit_values(v, s->call.args); break;
    case STM_INDEX:
        visit_value(v, &s->index.array);
        visit_values(v, s->index.indices);
        break;
    case STM_VIEW:
        visit_value(v, &s->view.array);
        visit_view(v, &s->view.view);
        break;
    case STM_UPDATE:
        visit_value(v, &s->update.array);
        visit_view(v, &s->update.view);
        visit_value(v, &s->update.value);
        break;
    case STM_BLANK: break;
    case STM_LITERAL: visit_values(v, s->literal.items); break;
    case STM_PAR:
        visit_value(v, &s->par.width);
        visit_block(v, s->par.body);
        visit_combiners(v, s->par.reductions);
        break;
    case STM_SCAN:
        visit_values(v, s->scan.operands);
        visit_combiners(v, s->scan.combiners);
        break;
    case STM_ACCUMULATE:
        visit_values(v, s->accumulate.arrays);
        visit_combiners(v, (Combiners){&s->accumulate.combiner, 1, 0});
        break;
    case STM_EMIT:
        visit_value(v, &s->emit.accumulator);
        visit_values(v, s->emit.indices);
        visit_values(v, s->emit.values);
        break;
    case STM_DIFFERENTIATE:
        visit_values(v, s->differentiate.point);
        visit_values(v, s->differentiate.seeds);
        visit_block(v, s->differentiate.body);
        break;
    case STM_CUSTOM_VJP:
        visit_values(v, s->custom_vjp.args);
        visit_block(v, s->custom_vjp.forward);
        visit_block(v, s->custom_vjp.backward);
        break;
    }
    visit_types(v, s->results);
}

void block_visit(Visitor *v, Block *block) {
    visit_types(v, block->params);
    EACH (i, block->stms) {
        if (v->stm) v->stm(v, block->stms.at[i]);
        stm_visit(v, block->stms.at[i]);
    }
    visit_values(v, block->yields);
}

typedef struct {
    Arena *arena;
    Map seen; // Defined inside, or already listed.
    Values found;
    Map *by_block; // The free values of blocks, where they are remembered.
} FreeValues;

static void mark_defined(FreeValues *f, Values defined) {
    EACH (i, defined) map_add(f->arena, &f->seen, defined.at[i]);
}

static void free_use(Visitor *v, Value **slot) {
    FreeValues *f = v->data;
    if (!(*slot)->is_constant && map_add(f->arena, &f->seen, *slot))
        PUSH(f->arena, &f->found, *slot);
}

static void free_stm(Visitor *v, Stm *s) { mark_defined(v->data, s->results); }

static void free_block(Visitor *v, Block *block) {
    mark_defined(v->data, block->params);
    block_visit(v, block);
}

Values stm_free_values(Arena *arena, Stm *s) {
    FreeValues f = {.arena = arena};
    mark_defined(&f, s->results);
    stm_visit(&(Visitor){free_use, free_block, free_stm, &f}, s);
    return f.found;
}

Values block_free_values(Arena *arena, Block *block) {
    FreeValues f = {.arena = arena};
    free_block(&(Visitor){free_use, free_block, free_stm, &f}, block);
    return f.found;
}

static void free_block_remembered(Visitor *v, Block *block) {
    const FreeValues *outer = v->data;
    Values *known = map_get(outer->by_block, block);
    if (!known) {
        FreeValues f = {.arena = outer->arena, .by_block = outer->by_block};
        free_block(&(Visitor){free_use, free_block_remembered, free_stm, &f}, block);
        known = arena_copy(f.arena, &f.found, 1, sizeof f.found);
        map_put(f.arena, f.by_block, block, known);
    }
    visit_values(v, *known);
}

Values stm_free_values_remembered(Arena *arena, Map *by_block, Stm *s) {
    FreeValues f = {.arena = arena, .by_block = by_block};
    mark_defined(&f, s->results);
    stm_visit(&(Visitor){free_use, free_block_remembered, free_stm, &f}, s);
    return f.found;
}

typedef struct {
    StmKind kind;
    bool found;
} KindSearch;

static void search_block(Visitor *v, Block *block) {
    KindSearch *search = v->data;
    search->found = search->found || block_contains(block, search->kind);
}

bool stm_contains(Stm *s, StmKind kind) {
    if (s->kind == kind) return true;
    KindSearch search = {.kind = kind};
    if (s->kind != STM_PRIM) stm_visit(&(Visitor){.block = search_block, .data = &search}, s);
    return search.found;
}

bool block_contains(Block *block, StmKind kind) {
    EACH (i, block->stms) {
        if (stm_contains(block->stms.at[i], kind)) return true;
    }
    return false;
}
