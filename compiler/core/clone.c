// clone.c: copies statements and blocks under a renaming, folding what the renaming makes constant.
#include "compiler/core/builder.h"

static Arena *scratch(Builder *b) { return b->program->c->scratch; }

Value *renamed(const Map *renaming, Value *v) {
    if (!v || v->is_constant) return v;
    Value *to = map_get(renaming, v);
    return to ? to : v;
}

Values renamed_all(Builder *b, const Map *renaming, Values values) {
    Values result = values_copy(b->arena, values);
    EACH (i, result) result.at[i] = renamed(renaming, result.at[i]);
    return result;
}

CoreType renamed_type(Builder *b, const Map *renaming, CoreType type) {
    type.dims = renamed_all(b, renaming, (Values){type.dims, type.rank, 0}).at;
    return type;
}

void rename_all(Builder *b, Map *renaming, Values from, Values to) {
    EACH (i, from) map_put(scratch(b), renaming, from.at[i], to.at[i]);
}

// The copies are made before any dimension is renamed, since one may be another's dimension.
static Values clone_definitions(Builder *b, Map *renaming, Values originals, Stm *def) {
    Values copies = values_copy(b->arena, originals);
    EACH (i, copies) {
        const Value *original = originals.at[i];
        copies.at[i] = core_value(b->program, original->type, original->name);
        copies.at[i]->def = def;
        copies.at[i]->consumed = original->consumed;
    }
    rename_all(b, renaming, originals, copies);
    EACH (i, copies) {
        Values dims = value_dims(copies.at[i]);
        EACH (d, dims) dims.at[d] = renamed(renaming, dims.at[d]);
        copies.at[i]->bound = renamed(renaming, originals.at[i]->bound);
    }
    return copies;
}

static Values clone_contents(Builder *b, Map *renaming, const Block *block) {
    EACH (i, block->stms) build_clone(b, renaming, block->stms.at[i]);
    return renamed_all(b, renaming, block->yields);
}

Values build_inline(Builder *b, Map *renaming, const Block *block, Values args) {
    rename_all(b, renaming, block->params, args);
    return clone_contents(b, renaming, block);
}

Block *clone_block(Builder *b, Map *renaming, const Block *block) {
    if (!block) return NULL;
    build_open(b)->params = clone_definitions(b, renaming, block->params, NULL);
    return build_close(b, clone_contents(b, renaming, block));
}

Combiner clone_combiner(Builder *b, Map *renaming, Combiner combiner) {
    combiner.neutral = renamed_all(b, renaming, combiner.neutral);
    combiner.op = clone_block(b, renaming, combiner.op);
    return combiner;
}

static Combiners clone_combiners(Builder *b, Map *renaming, Combiners combiners) {
    Combiners copies = {0};
    EACH (i, combiners) PUSH(b->arena, &copies, clone_combiner(b, renaming, combiners.at[i]));
    return copies;
}

// Gives a shallow copy of a statement lists and blocks of its own. Operands are not yet renamed,
// but for those inside blocks and combiners.
static void own_parts(Builder *b, Map *renaming, Stm *s) {
    Values *lists[2] = {0};
    switch (s->kind) {
    case STM_PRIM:
    case STM_GUARD:
    case STM_OPAQUE:
    case STM_TUNABLE:
    case STM_FLATTEN:
    case STM_COPY:
    case STM_BLANK:
    case STM_FINISH: break;
    case STM_ASSERT: lists[0] = &s->check.args; break;
    case STM_TRACE: lists[0] = &s->trace.values; break;
    case STM_CALL: lists[0] = &s->call.args; break;
    case STM_INDEX: lists[0] = &s->index.indices; break;
    case STM_LITERAL: lists[0] = &s->literal.items; break;
    case STM_VIEW: s->view.view = view_copy(b->arena, s->view.view); break;
    case STM_UPDATE: s->update.view = view_copy(b->arena, s->update.view); break;
    case STM_IF:
        s->branch.arms[0] = clone_block(b, renaming, s->branch.arms[0]);
        s->branch.arms[1] = clone_block(b, renaming, s->branch.arms[1]);
        break;
    case STM_LOOP:
        lists[0] = &s->loop.initial;
        s->loop.body = clone_block(b, renaming, s->loop.body);
        break;
    case STM_PAR:
        s->par.body = clone_block(b, renaming, s->par.body);
        s->par.reductions = clone_combiners(b, renaming, s->par.reductions);
        break;
    case STM_SCAN:
        lists[0] = &s->scan.operands;
        s->scan.combiners = clone_combiners(b, renaming, s->scan.combiners);
        break;
    case STM_ACCUMULATE:
        lists[0] = &s->accumulate.arrays;
        s->accumulate.combiner = clone_combiner(b, renaming, s->accumulate.combiner);
        break;
    case STM_EMIT:
        lists[0] = &s->emit.indices;
        lists[1] = &s->emit.values;
        break;
    case STM_DIFFERENTIATE:
        lists[0] = &s->differentiate.point;
        lists[1] = &s->differentiate.seeds;
        s->differentiate.body = clone_block(b, renaming, s->differentiate.body);
        break;
    case STM_CUSTOM_VJP:
        lists[0] = &s->custom_vjp.args;
        s->custom_vjp.forward = clone_block(b, renaming, s->custom_vjp.forward);
        s->custom_vjp.backward = clone_block(b, renaming, s->custom_vjp.backward);
        break;
    }
    for (size_t i = 0; i < COUNT_OF(lists) && lists[i]; i++)
        *lists[i] = values_copy(b->arena, *lists[i]);
}

void rename_use(Visitor *v, Value **slot) { *slot = renamed(v->data, *slot); }

// Renames each operand exactly once: a combiner's neutral element has been renamed already.
static void rename_operands(Map *renaming, Stm *s) {
    Visitor visitor = {.use = rename_use, .data = renaming};
    if (s->kind == STM_PAR) {
        s->par.width = renamed(renaming, s->par.width);
    } else if (s->kind == STM_SCAN || s->kind == STM_ACCUMULATE) {
        Values operands = s->kind == STM_SCAN ? s->scan.operands : s->accumulate.arrays;
        EACH (i, operands) rename_use(&visitor, &operands.at[i]);
    } else {
        stm_visit(&visitor, s);
    }
}

Values needed_guards(Builder *b, const Map *renaming, Values guards) {
    Values needed = {0};
    EACH (i, guards) {
        Value *token = renamed(renaming, guards.at[i]);
        if (!token->is_constant) PUSH(b->arena, &needed, token);
    }
    return needed;
}

static Value *clone_prim(Builder *b, const Map *renaming, const Stm *s, Values guards) {
    Value *args[PRIM_MAX_ARITY] = {0};
    for (size_t i = 0; i < prim_info(s->prim.op)->arity; i++)
        args[i] = renamed(renaming, s->prim.args[i]);
    const Value *original = s->results.at[0];
    Span outer = b->span;
    b->span = s->span;
    Value *v = build_prim(b, s->prim.op, args, original->type.elem, guards);
    b->span = outer;
    if (v->def && !v->name) v->name = original->name;
    if (v->def && !v->bound) v->bound = renamed(renaming, original->bound);
    return v;
}

// What the statement's one result is, when that needs no copy of the statement as it stands.
static Value *fold_single(Builder *b, const Map *renaming, const Stm *s, Values guards) {
    if (s->kind == STM_PRIM) return clone_prim(b, renaming, s, guards);
    if (guards.len) return NULL;
    if (s->kind == STM_GUARD) return renamed(renaming, s->operand);
    if (s->kind == STM_ASSERT && value_is_int(renamed(renaming, s->check.holds), true))
        return core_bool(b->program, true);
    return NULL;
}

void build_clone(Builder *b, Map *renaming, const Stm *s) {
    if (s->kind == STM_EMIT && renamed(renaming, s->emit.accumulator)->is_constant) return;
    Values guards = needed_guards(b, renaming, s->guards);
    Value *folded = fold_single(b, renaming, s, guards);
    if (folded) {
        map_put(scratch(b), renaming, s->results.at[0], folded);
        return;
    }
    int64_t truth = 0;
    if (s->kind == STM_IF && !guards.len &&
        value_as_int(renamed(renaming, s->branch.condition), &truth)) {
        rename_all(b, renaming, s->results, clone_contents(b, renaming, s->branch.arms[!truth]));
        return;
    }
    Stm *copy = arena_copy(b->arena, s, 1, sizeof *s);
    copy->results = copy->guards = (Values){0};
    own_parts(b, renaming, copy);
    rename_operands(renaming, copy);
    copy->guards = guards;
    copy->results = clone_definitions(b, renaming, s->results, copy);
    build_append(b, copy);
}
