// simplify_par.c: rules for one par: unrolling it, and finding rows and scans that it need not
// make.
#include "compiler/opt/simplify.h"

enum { SMALL_WIDTH = 4, SMALL_UNROLLED_SIZE = 96 };

// The state of a par's combiners while it is unrolled.
static Values neutral_state(Simplifier *sm, Combiners combiners) {
    Values state = {0};
    EACH (i, combiners) PUSH_ALL(sm->scratch, &state, combiners.at[i].neutral);
    return state;
}

static Values combine(Simplifier *sm, Combiners combiners, Values state, Values operands) {
    Values next = {0};
    EACH (i, combiners) {
        size_t width = combiners.at[i].neutral.len;
        Values args = values_copy(sm->scratch, values_slice(state, next.len, width));
        Values right = values_slice(operands, next.len, width);
        PUSH_ALL(sm->scratch, &args, right);
        Values combined = build_inline(sm->b, &(Map){0}, combiners.at[i].op, args);
        PUSH_ALL(sm->scratch, &next, combined);
    }
    return next;
}

// Builds one iteration, and returns its yields.
static Values unroll_iteration(Simplifier *sm, const Stm *s, size_t index, Values *scanned) {
    Map renaming = {0};
    const Block *body = s->par.body;
    rename_all(sm->b, &renaming, body->params, VALUES(core_i64(sm->program, (int64_t)index)));
    EACH (i, body->stms) {
        const Stm *stm = body->stms.at[i];
        if (stm->kind != STM_SCAN) {
            build_clone(sm->b, &renaming, stm);
            continue;
        }
        Values before = *scanned, operands = renamed_all(sm->b, &renaming, stm->scan.operands);
        *scanned = combine(sm, stm->scan.combiners, before, operands);
        rename_all(sm->b, &renaming, values_slice(stm->results, 0, before.len), *scanned);
        rename_all(sm->b, &renaming, values_slice(stm->results, before.len, before.len), before);
    }
    return renamed_all(sm->b, &renaming, body->yields);
}

static Value *array_of_rows(Simplifier *sm, CoreType type, Values rows) {
    Program *p = sm->program;
    type = core_rows_type(p, core_i64(p, (int64_t)rows.len), core_row_type(type, 1));
    if (type.rank == 1) return build_literal(sm->b, type, rows);
    Values items = {0};
    size_t literals = 0;
    EACH (i, rows) {
        const Stm *literal = value_def(rows.at[i], STM_LITERAL);
        if (!literal || literal->guards.len || literal->literal.table.len) break;
        PUSH_ALL(sm->scratch, &items, literal->literal.items);
        literals++;
    }
    if (literals && literals == rows.len)
        return build_literal(sm->b, core_rows_type(p, type.dims[0], rows.at[0]->type), items);
    Value *array = build_blank(sm->b, type);
    EACH (i, rows)
        array = build_update_row(sm->b, array, VALUES(core_i64(p, (int64_t)i)), rows.at[i]);
    return array;
}

static void unroll_par(Simplifier *sm, Stm *s, size_t width) {
    size_t rows = s->par.row_count;
    const Stm *scan = par_scan(s);
    Values reduced = neutral_state(sm, s->par.reductions);
    Values scanned = scan ? neutral_state(sm, scan->scan.combiners) : (Values){0};
    Values *items = NEW_ARRAY(sm->scratch, Values, rows), results = {0};
    build_open(sm->b);
    for (size_t i = 0; i < width; i++) {
        Values yields = unroll_iteration(sm, s, i, &scanned);
        for (size_t row = 0; row < rows; row++) PUSH(sm->scratch, &items[row], yields.at[row]);
        reduced = combine(sm, s->par.reductions, reduced, values_slice(yields, rows, reduced.len));
    }
    for (size_t row = 0; row < rows; row++)
        PUSH(sm->scratch, &results, array_of_rows(sm, s->results.at[row]->type, items[row]));
    PUSH_ALL(sm->scratch, &reduced, scanned);
    EACH (i, reduced) PUSH(sm->scratch, &results, build_copy(sm->b, reduced.at[i]));
    simplify_replace_by_opened(sm, s, results);
}

typedef struct {
    Simplifier *sm;
    bool found;
} MemorySearch;

static void find_memory(Visitor *v, Value **slot) {
    MemorySearch *search = v->data;
    bool is_memory = (*slot)->type.kind == CORE_ACCUMULATOR ||
                     (value_is_array(*slot) && !value_def(*slot, STM_LITERAL));
    search->found |= is_memory && simplify_is_outside(search->sm, *slot);
}

// A tiny par on scalars is better as scalars. One that touches memory is unrolled only to reduce
// within another par: on the host each access would be a transfer, and rows keep their nest.
static bool pays_to_unroll(Simplifier *sm, Stm *s, size_t width) {
    if (width > SMALL_WIDTH) return false;
    Traits traits = traits_of_block(s->par.body);
    if (traits.does & ~(DOES_READ | DOES_CHECK) || width * traits.size > SMALL_UNROLLED_SIZE)
        return false;
    EACH (i, s->results) {
        if (s->results.at[i]->type.rank > (i < s->par.row_count)) return false;
    }
    if (sm->par_depth && !s->par.row_count) return true;
    MemorySearch search = {sm, false};
    block_visit(&(Visitor){.use = find_memory, .block = block_visit, .data = &search}, s->par.body);
    return !search.found && !(sm->par_depth && s->par.row_count && !(traits.does & DOES_READ));
}

static bool unrolls(Simplifier *sm, Stm *s, size_t width) {
    const Stm *scan = width < COST_UNBOUNDED ? par_scan(s) : NULL;
    if (width == COST_UNBOUNDED || (scan && scan->guards.len) ||
        (int64_t)s->par.width->constant.bits < 0)
        return false;
    if (!width || pays_to_unroll(sm, s, width)) return true;
    return s->attributes & ATTR_UNROLL &&
           cost_times(width, traits_of_stm(s).size) <= MOST_UNROLLED_SIZE;
}

// The view of an array from outside that a par's row merely reads: its index is one offset, and
// nothing else varies.
static bool find_read_view(Simplifier *sm, const Stm *par, const Stm *read, View *view) {
    View inner = read->kind == STM_VIEW ? read->view.view : (View){.offsets = read->index.indices};
    view->offsets = values_copy(sm->scratch, inner.offsets);
    EACH (axis, inner.offsets) {
        if (inner.offsets.at[axis] == par_index(par) && !view->steps.len) {
            PUSH(sm->scratch, &view->steps, (ViewStep){axis, core_i64(sm->program, 1)});
            view->offsets.at[axis] = core_i64(sm->program, 0);
        } else if (!simplify_is_outside(sm, inner.offsets.at[axis])) {
            return false;
        }
    }
    if (!view->steps.len) return false;
    EACH (i, inner.steps) {
        if (!simplify_is_outside(sm, inner.steps.at[i].stride)) return false;
        PUSH(sm->scratch, &view->steps, inner.steps.at[i]);
    }
    return true;
}

// A row that only reads an array is a copy of it, which later reads bypass. A par that rearranges
// another par's rows stays, because fusion can join those two.
static Value *identity_row(Simplifier *sm, const Stm *s, size_t row) {
    const Stm *read = s->par.body->yields.at[row]->def;
    if (!read || (read->kind != STM_INDEX && read->kind != STM_VIEW)) return NULL;
    EACH (i, read->guards) {
        if (!simplify_is_outside(sm, read->guards.at[i])) return NULL;
    }
    Value *array = read->kind == STM_VIEW ? read->view.array : read->index.array;
    View view = {0};
    if (!simplify_is_outside(sm, array) || !find_read_view(sm, s, read, &view)) return NULL;
    Value *seen = build_view(sm->b, array, view, value_dims(s->results.at[row]));
    if (value_def(array, STM_PAR) && !array_is_contiguous(seen)) return NULL;
    add_guards(sm->program, seen->def, s->guards);
    add_guards(sm->program, seen->def, read->guards);
    return build_guarded(sm->b, build_copy(sm->b, seen), s->guards);
}

static Value *duplicate_row(Simplifier *sm, const Stm *s, size_t row) {
    Values yields = s->par.body->yields;
    for (size_t i = 0; i < row && i < MOST_COMPARED_RESULTS; i++)
        if (yields.at[i] == yields.at[row] &&
            alias_try_share(sm->aliases, s->results.at[row], s->results.at[i]))
            return s->results.at[i];
    return NULL;
}

// A row that is an `iota` or a `replicate` from outside is made in place, so the nest is perfect
// and the array outside can go.
static void sink_trivial_rows(Simplifier *sm, const Stm *s) {
    Block *body = s->par.body;
    for (size_t row = 0; row < s->par.row_count; row++) {
        Value *yield = body->yields.at[row];
        const Stm *source = value_def(yield, STM_PAR);
        if (!source || !simplify_is_outside(sm, yield) || source->par.level != LEVEL_SEQUENTIAL ||
            !par_is_trivial(source))
            continue;
        Builder b = builder_start(sm->program, body);
        Map renaming = {0};
        build_clone(&b, &renaming, source);
        body->yields.at[row] = renamed(&renaming, yield);
    }
}

static bool only_views(const Block *arm) {
    EACH (i, arm->stms) {
        StmKind kind = arm->stms.at[i]->kind;
        if (kind != STM_PRIM && kind != STM_VIEW && kind != STM_GUARD) return false;
    }
    return true;
}

static Value *build_chosen_rows(Builder *b, const Value *chosen, Values dims, Values indices) {
    const Stm *choice = chosen->def;
    if (indices.len < dims.len) {
        Value *index = build_open_par(b);
        PUSH(b->arena, &indices, index);
        Value *row = build_chosen_rows(b, chosen, dims, indices);
        return build_map(b, dims.at[indices.len - 1], build_close(b, VALUES(row))).at[0];
    }
    Block *arms[2];
    for (size_t i = 0; i < 2; i++) {
        build_open(b);
        Values yields = build_inline(b, &(Map){0}, choice->branch.arms[i], (Values){0});
        Value *element = build_index(b, yields.at[value_position(chosen)], indices);
        arms[i] = build_close(b, VALUES(element));
    }
    return build_guarded(b, build_if(b, choice->branch.condition, arms[0], arms[1]).at[0],
                         choice->guards);
}

// A row that is one of two views, as in a concatenation of matrices, is made element by element, so
// that the nest is perfect and the arrays that it reads can be fused.
static void spell_out_chosen_rows(Simplifier *sm, const Stm *s) {
    Block *body = s->par.body;
    for (size_t row = 0; row < s->par.row_count; row++) {
        Value *yield = body->yields.at[row];
        const Stm *choice = value_def(yield, STM_IF);
        if (!choice || !value_is_array(yield) || simplify_is_outside(sm, yield) ||
            !only_views(choice->branch.arms[0]) || !only_views(choice->branch.arms[1]))
            continue;
        Builder b = builder_start(sm->program, body);
        b.span = choice->span;
        Values dims = values_slice(value_dims(s->results.at[row]), 1, yield->type.rank);
        body->yields.at[row] = build_chosen_rows(&b, yield, dims, (Values){0});
        sm->again = true;
    }
}

typedef struct {
    const Stm *scan;
    bool found;
} PrefixSearch;

static void find_prefix(Visitor *v, Value **slot) {
    PrefixSearch *search = v->data;
    search->found |= (*slot)->def == search->scan;
}

// A scan of which only the totals are used is a reduction, whose results stand in the same place.
static void reduce_unused_scan(Simplifier *sm, Stm *s) {
    Block *body = s->par.body;
    if (s->results.len == body->yields.len) return;
    PrefixSearch search = {par_scan(s), false};
    block_visit(&(Visitor){.use = find_prefix, .block = block_visit, .data = &search}, body);
    if (search.found || search.scan->guards.len) return;
    PUSH_ALL(sm->b->arena, &s->par.reductions, search.scan->scan.combiners);
    PUSH_ALL(sm->b->arena, &body->yields, search.scan->scan.operands);
    size_t kept = 0;
    EACH (i, body->stms) {
        if (body->stms.at[i] != search.scan) body->stms.at[kept++] = body->stms.at[i];
    }
    body->stms.len = kept;
}

bool simplify_par_after(Simplifier *sm, Stm *s) {
    if (s->par.level != LEVEL_SEQUENTIAL || s->attributes & ~ATTR_UNROLL) return false;
    if (unrolls(sm, s, trip_count(s))) {
        unroll_par(sm, s, trip_count(s));
        return true;
    }
    Values yields = s->par.body->yields;
    EACH (i, yields) yields.at[i] = simplify_read_source(sm, yields.at[i]);
    for (size_t row = 0; row < s->par.row_count; row++) {
        Value *equal = identity_row(sm, s, row);
        if (!equal) equal = duplicate_row(sm, s, row);
        if (equal) simplify_replace(sm, s->results.at[row], equal);
        sm->again |= equal != NULL;
    }
    sink_trivial_rows(sm, s);
    spell_out_chosen_rows(sm, s);
    reduce_unused_scan(sm, s);
    return false;
}
