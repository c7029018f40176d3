#include "compiler/opt/rewrite.h"

#include <string.h>

Value *unguarded(Value *v) {
    while (value_def(v, STM_GUARD)) v = v->def->operand;
    return v;
}

void add_guards(Program *p, Stm *s, Values tokens) {
    EACH (i, tokens) {
        size_t at = 0;
        while (at < s->guards.len && s->guards.at[at] != tokens.at[i]) at++;
        if (at == s->guards.len) PUSH(p->c->arena, &s->guards, tokens.at[i]);
    }
}

void forward_result(Stm *s, Value *v) {
    s->kind = STM_GUARD;
    s->operand = v;
}

Builder builder_rewrite(Program *p, Block *block, size_t first) {
    block->stms.len = block->stms.cap = first;
    return builder_start(p, block);
}

void rewrite_block(Builder *b, Block *block, StmRewrite rewrite, void *data) {
    Stms old = block->stms;
    Span outer = b->span;
    block->stms = (Stms){0};
    build_reopen(b, block);
    EACH (i, old) {
        b->span = old.at[i]->span;
        rewrite(b, old.at[i], data);
    }
    build_close(b, block->yields);
    b->span = outer;
}

typedef struct {
    Builder *b;
    StmRewrite rewrite;
    void *data;
} Descent;

static void descend(Visitor *v, Block *block) {
    const Descent *descent = v->data;
    rewrite_block(descent->b, block, descent->rewrite, descent->data);
}

void rewrite_inside(Builder *b, Stm *s, StmRewrite rewrite, void *data) {
    build_append(b, s);
    stm_visit(&(Visitor){.block = descend, .data = &(Descent){b, rewrite, data}}, s);
}

typedef struct {
    Program *program;
    StmReplace replace;
    void *data;
} Replacing;

static void replace_inner_first(Builder *b, Stm *s, void *data) {
    Visitor *v = data;
    const Replacing *r = v->data;
    if (s->kind != STM_PRIM) stm_visit(v, s);
    if (!r->replace(b, s, r->data)) build_append(b, s);
}

// Each block has a builder of its own, so that an operator shares no scalar with the par's body.
static void replace_in_block(Visitor *v, Block *block) {
    const Replacing *r = v->data;
    Builder b = {.program = r->program, .arena = r->program->c->arena};
    rewrite_block(&b, block, replace_inner_first, v);
}

void replace_statements(Program *p, Block *block, StmReplace replace, void *data) {
    replace_in_block(&(Visitor){.block = replace_in_block, .data = &(Replacing){p, replace, data}},
                     block);
}

void replace_in_program(Program *p, StmReplace replace, void *data) {
    replace_statements(p, p->init, replace, data);
    EACH (i, p->functions) replace_statements(p, p->functions.at[i]->body, replace, data);
}

static void append_forward(Builder *b, const Stm *s, Value *result, Value *with) {
    Stm *guard = stm_new(b, STM_GUARD);
    guard->span = s->span;
    guard->operand = with;
    guard->guards = values_copy(b->arena, s->guards);
    guard->results = values_copy(b->arena, VALUES(result));
    result->def = guard;
    build_append(b, guard);
}

// Scalars come first, since one may be an array's dimension.
void build_forward(Builder *b, const Stm *s, Values with) {
    EACH (i, with) {
        if (!value_is_array(with.at[i])) append_forward(b, s, s->results.at[i], with.at[i]);
    }
    EACH (i, with) {
        if (value_is_array(with.at[i])) append_forward(b, s, s->results.at[i], with.at[i]);
    }
}

void build_in_place_of(Builder *b, const Stm *s, Stms stms) {
    EACH (i, stms) {
        if (stms.at[i]->kind != STM_PRIM) add_guards(b->program, stms.at[i], s->guards);
        build_append(b, stms.at[i]);
    }
}

Value *unclamped(Value *size) {
    for (;;) {
        size = unguarded(size);
        const Stm *clamp = value_prim(size, OP_MAX);
        if (!clamp || !value_is_int(clamp->prim.args[1], 0)) return size;
        size = clamp->prim.args[0];
    }
}

bool same_extent(Value *x, Value *y) { return unclamped(x) == unclamped(y); }

static bool implies_equal(const Value *holds, Value *x, Value *y, size_t depth) {
    const Stm *s = depth ? value_def(holds, STM_PRIM) : NULL;
    if (!s) return false;
    Value *left = s->prim.args[0], *right = s->prim.args[1];
    if (s->prim.op == OP_AND)
        return implies_equal(left, x, y, depth - 1) || implies_equal(right, x, y, depth - 1);
    return s->prim.op == OP_EQ && left == x && same_extent(right, y);
}

static bool guards_equate(const Stm *s, Value *x, Value *y) {
    enum { MOST_CONJUNCT_DEPTH = 8 };
    EACH (i, s->guards) {
        const Stm *check = value_def(s->guards.at[i], STM_ASSERT);
        if (check && implies_equal(check->check.holds, x, y, MOST_CONJUNCT_DEPTH)) return true;
    }
    return same_extent(x, y);
}

bool view_is_coercion(const Stm *s) {
    const View *view = &s->view.view;
    if (view->steps.len != view->offsets.len) return false;
    EACH (d, view->steps) {
        if (view->steps.at[d].axis != d || !value_is_int(view->steps.at[d].stride, 1) ||
            !value_is_int(view->offsets.at[d], 0) ||
            !guards_equate(s, s->view.array->type.dims[d], s->results.at[0]->type.dims[d]))
            return false;
    }
    return true;
}

bool component_is_sum(Combiners combiners, size_t component) {
    const Combiner *combiner = combiners.at;
    while (component >= combiner->neutral.len) component -= combiner++->neutral.len;
    const Stm *sum = value_prim(combiner->op->yields.at[component], OP_ADD);
    const Value *left = combiner->op->params.at[component];
    const Value *right = combiner->op->params.at[combiner->neutral.len + component];
    return sum && value_is_int(combiner->neutral.at[component], 0) &&
           ((sum->prim.args[0] == left && sum->prim.args[1] == right) ||
            (sum->prim.args[0] == right && sum->prim.args[1] == left));
}

Values compose_offsets(Builder *b, View view, Values indices) {
    Values offsets = values_copy(b->arena, view.offsets);
    EACH (i, view.steps) {
        ViewStep step = view.steps.at[i];
        Value *distance = build_binary(b, OP_MUL, indices.at[i], step.stride);
        offsets.at[step.axis] = build_binary(b, OP_ADD, offsets.at[step.axis], distance);
    }
    return offsets;
}

Values unflatten_indices(Builder *b, const Value *rows, Values indices) {
    Value *flat = indices.at[0], *columns = rows->type.dims[1];
    Value *row = build_binary(b, OP_QUOT, flat, columns);
    Values split = values_copy(b->arena, VALUES(row));
    PUSH_ALL(b->arena, &split, indices);
    split.at[1] = build_binary(b, OP_REM, flat, columns);
    return split;
}

Value *row_read_array(const Stm *s, const Value *index) {
    if (s->kind == STM_INDEX) return s->index.indices.at[0] == index ? s->index.array : NULL;
    if (s->kind != STM_VIEW || s->view.view.offsets.at[0] != index) return NULL;
    EACH (i, s->view.view.steps) {
        if (s->view.view.steps.at[i].axis == 0) return NULL;
    }
    return s->view.array;
}

static void drop_first(Values *values) { *values = values_slice(*values, 1, values->len - 1); }

static void redirect_row_read(Visitor *v, Stm *s) {
    if (s->kind != STM_INDEX && s->kind != STM_VIEW) return;
    Value *row = map_get(v->data, s->kind == STM_INDEX ? s->index.array : s->view.array);
    if (!row) return;
    if (!value_is_array(row)) {
        forward_result(s, row);
    } else if (s->kind == STM_INDEX) {
        s->index.array = row;
        drop_first(&s->index.indices);
    } else {
        s->view.array = row;
        drop_first(&s->view.view.offsets);
        EACH (i, s->view.view.steps) s->view.view.steps.at[i].axis--;
    }
}

void redirect_row_reads(Block *block, Map *rows) {
    block_visit(&(Visitor){.block = block_visit, .stm = redirect_row_read, .data = rows}, block);
}

ValueTable value_table(Program *p, size_t record_size) {
    ValueTable table = {.program = p, .record_size = record_size};
    value_table_grow(&table);
    return table;
}

void value_table_grow(ValueTable *table) {
    size_t needed = table->program->value_count;
    size_t count = needed + needed / (table->count ? 2 : 8) + 1;
    char *records = arena_alloc(table->program->c->scratch, count, table->record_size);
    if (table->count) memcpy(records, table->records, table->count * table->record_size);
    table->records = records;
    table->count = count;
}

void program_visit(Program *p, void (*visit)(Visitor *, Block *), Visitor *v) {
    visit(v, p->init);
    EACH (i, p->functions) visit(v, p->functions.at[i]->body);
}
