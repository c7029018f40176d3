// edit.c: the planner's in-place edits of blocks.
#include "backend_gpu/plan/edit.h"

#include "backend_gpu/plan/plan.h"

static void substitute(Visitor *v, Value **slot) {
    for (Value *to; (to = renamed(v->data, *slot)) != *slot;) *slot = to;
}

void block_replace(Block *block, const Map *replaced) {
    Visitor v = {.use = substitute, .block = block_visit, .data = (void *)replaced};
    if (replaced->len) block_visit(&v, block);
}

void rewrite_function(Program *p, Block *body, StmRewrite rewrite, void *data,
                      const Map *replaced) {
    Builder b = builder_start(p, NULL);
    rewrite_block(&b, body, rewrite, data);
    block_replace(body, replaced);
}

void rewrite_program(Program *p, StmRewrite rewrite, void *data, const Map *replaced) {
    rewrite_function(p, p->init, rewrite, data, replaced);
    EACH (i, p->functions) rewrite_function(p, p->functions.at[i]->body, rewrite, data, replaced);
}

Value *build_as_only_row(Builder *b, Value *array) {
    return build_unflatten(b, array, core_i64(b->program, 1), array->type.dims[0]);
}

Value *build_only_row(Builder *b, Value *array) {
    return build_row(b, array, VALUES(core_i64(b->program, 0)));
}

Value *build_in_place(Builder *b, Value *row) {
    Value *own = build_copy(b, row);
    own->name = row->name;
    own->def->attributes |= ATTR_IN_PLACE;
    return own;
}

Stm *par_duplicate(Builder *b, const Stm *par) {
    build_clone(b, &(Map){0}, par);
    return b->block->stms.at[--b->block->stms.len];
}

typedef struct {
    const Value *kept;
    Map inside;
} Stripping;

static void strip_emit(Builder *b, Stm *s, void *data) {
    Stripping *stripping = data;
    if (s->kind == STM_ACCUMULATE)
        map_add(builder_scratch(b), &stripping->inside, s->results.at[0]);
    if (s->kind != STM_EMIT || s->emit.accumulator == stripping->kept ||
        map_get(&stripping->inside, s->emit.accumulator))
        rewrite_inside(b, s, strip_emit, data);
}

void block_strip_emits(Builder *b, Block *block, const Value *kept) {
    rewrite_block(b, block, strip_emit, &(Stripping){.kept = kept});
}

static void drop_emit(Builder *b, Stm *s, void *accumulator) {
    if (s->kind != STM_EMIT || s->emit.accumulator != accumulator)
        rewrite_inside(b, s, drop_emit, accumulator);
}

void block_drop_emits(Builder *b, Block *block, Value *accumulator) {
    rewrite_block(b, block, drop_emit, accumulator);
}

void stm_wait_for(Builder *b, Stm *s, Values tokens) {
    EACH (i, tokens) {
        if (!tokens.at[i]->is_constant) add_guards(b->program, s, VALUES(tokens.at[i]));
    }
}
