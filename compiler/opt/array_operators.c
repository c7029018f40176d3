// array_operators.c: an operator is elementwise when row j of its result needs only row j of its
// operands. Then the two levels can be exchanged, which leaves an operator of one rank less:
//
//   par i < n { yield xs[i] } reduce (map2 (+), zs)
//     =>   par j < m { par i < n { yield xs[i, j] } reduce (+, zs[j]) }
//
// The operands are first made as rows of their own, which fusion can then dissolve. Any other
// operator on a few elements becomes one on a tuple of scalars, and so does one on short vectors
// that are computed, since their elements share work.
#include "compiler/opt/array_operators.h"

#include "compiler/opt/rewrite.h"
#include "compiler/opt/small_arrays.h"
#include "compiler/opt/traits.h"

enum { MOST_TUPLE_ELEMENTS = 16, MOST_VECTOR_ELEMENTS = 4 };

typedef struct {
    Program *program;
    Arena *scratch;
    Builder *b;
    bool changed;
} Lowerer;

// What varies in an operator: its parameters, and what is computed from them by pars over their
// rows.
typedef struct {
    Map arrays;
    const Value *index; // Of the par being looked at.
    size_t mentions, row_reads;
} RowUses;

static void count_mention(Visitor *v, Value **slot) {
    RowUses *uses = v->data;
    uses->mentions += map_get(&uses->arrays, *slot) != NULL;
}

static void count_row_read(Visitor *v, Stm *s) {
    RowUses *uses = v->data;
    const Value *array = row_read_array(s, uses->index);
    uses->row_reads += array && map_get(&uses->arrays, array);
}

static bool is_map(const Stm *s) {
    return s->kind == STM_PAR && s->results.len == s->par.row_count;
}

// The operator's arrays must be used only by its maps, each at its own index.
static bool is_elementwise(Lowerer *l, Combiner combiner) {
    const Block *op = combiner.op;
    RowUses uses = {0};
    EACH (i, op->params) {
        if (!value_is_array(op->params.at[i])) return false;
        map_add(l->scratch, &uses.arrays, op->params.at[i]);
    }
    Visitor visitor = {count_mention, block_visit, count_row_read, &uses};
    EACH (i, op->stms) {
        Stm *s = op->stms.at[i];
        size_t before = uses.mentions;
        uses.index = is_map(s) ? par_index(s) : NULL;
        stm_visit(&visitor, s);
        if (uses.mentions != uses.row_reads) return false;
        if (uses.mentions == before) continue;
        EACH (k, s->results) map_add(l->scratch, &uses.arrays, s->results.at[k]);
    }
    EACH (i, op->yields) {
        Value *yield = op->yields.at[i];
        if (!map_get(&uses.arrays, yield) || !yield->def ||
            !same_extent(yield->def->par.width, op->yields.at[0]->def->par.width))
            return false;
    }
    return true;
}

// Builds the operator on row `row`. Its maps are inlined with rows in place of arrays.
static Combiner row_combiner(Lowerer *l, Combiner whole, Value *row, Values neutral) {
    Builder *b = l->b;
    Map renaming = {0}, rows = {0};
    build_open(b);
    for (size_t i = 0; i < 2 * neutral.len; i++) {
        Value *param =
            build_param(b, neutral.at[i < neutral.len ? i : i - neutral.len]->type, NULL);
        map_put(l->scratch, &rows, whole.op->params.at[i], param);
    }
    EACH (i, whole.op->stms) {
        Stm *s = whole.op->stms.at[i];
        Values operands = stm_free_values(l->scratch, s);
        bool varies = false;
        EACH (k, operands) varies |= map_get(&rows, operands.at[k]) != NULL;
        if (!varies) {
            build_clone(b, &renaming, s);
            continue;
        }
        build_open(b);
        Values yields = build_inline(b, &renaming, s->par.body, VALUES(row));
        Block *inlined = build_close(b, yields);
        redirect_row_reads(inlined, &rows);
        PUSH_ALL(b->arena, &b->block->stms, inlined->stms);
        Values guards = renamed_all(b, &renaming, s->guards);
        EACH (k, yields)
            map_put(l->scratch, &rows, s->results.at[k], build_guard(b, yields.at[k], guards));
    }
    Block *op = build_close(b, renamed_all(b, &rows, whole.op->yields));
    return (Combiner){op, values_copy(b->arena, neutral), whole.commutes};
}

static Values build_rows(Lowerer *l, Values arrays, Values indices) {
    Values rows = {0};
    EACH (i, arrays) {
        Value *row = build_row(l->b, arrays.at[i], indices);
        PUSH(l->scratch, &rows, row);
    }
    return rows;
}

static CoreTypes types_of(Lowerer *l, Values values) {
    CoreTypes types = {0};
    EACH (i, values) PUSH(l->scratch, &types, values.at[i]->type);
    return types;
}

// Closes the body of a par over `operands`. A reduction gives its values; a scan gives the rows of
// inclusive prefixes, then of exclusive ones, then its totals.
static Values close_combining_par(Lowerer *l, const Stm *model, Combiner combiner, Values operands,
                                  bool scans) {
    Builder *b = l->b;
    Values results;
    if (scans) {
        Values prefixes = build_scan(b, combiners_of(&combiner), operands);
        results = build_par(b, model->par.width, build_close(b, prefixes), types_of(l, prefixes),
                            (Combiners){0});
    } else {
        results = build_par(b, model->par.width, build_close(b, operands), (CoreTypes){0},
                            combiners_of(&combiner));
    }
    results.at[0]->def->attributes = model->attributes;
    return results;
}

static Value *build_transposed_copy(Lowerer *l, Value *array) {
    size_t *order = NEW_ARRAY(l->scratch, size_t, array->type.rank);
    for (size_t axis = 0; axis < array->type.rank; axis++) order[axis] = axis < 2 ? 1 - axis : axis;
    return build_copy(l->b, build_permute(l->b, array, order));
}

static Values combine_by_rows(Lowerer *l, const Stm *s, Combiner whole, Values operands,
                              bool scans) {
    Builder *b = l->b;
    Value *row = build_open_par(b);
    Combiner combiner = row_combiner(l, whole, row, build_rows(l, whole.neutral, VALUES(row)));
    Value *index = build_open_par(b);
    Values inner =
        close_combining_par(l, s, combiner, build_rows(l, operands, VALUES(index, row)), scans);
    Values results = values_copy(
        l->scratch, build_map(b, whole.neutral.at[0]->type.dims[0], build_close(b, inner)));
    for (size_t i = 0; scans && i < 2 * operands.len; i++)
        results.at[i] = build_transposed_copy(l, results.at[i]);
    return results;
}

static bool has_at_most(Combiner combiner, size_t elements) {
    size_t total = 0;
    EACH (i, combiner.neutral) {
        size_t count = small_element_count(combiner.neutral.at[i]->type);
        if (!count) return false;
        total += count;
    }
    return total <= elements && total > 0;
}

static void unroll_pars(Visitor *v, Stm *s) {
    (void)v;
    if ((s->kind == STM_PAR || s->kind == STM_LOOP) && trip_count(s) <= MOST_TUPLE_ELEMENTS)
        s->attributes = ATTR_UNROLL;
}

static Values combine_as_tuple(Lowerer *l, const Stm *s, Combiner whole, Values operands,
                               bool scans) {
    Builder *b = l->b;
    Combiner combiner = {.neutral = build_elements(b, whole.neutral, whole.neutral),
                         .commutes = whole.commutes};
    size_t width = combiner.neutral.len;
    Block *op = build_open(b);
    for (size_t i = 0; i < 2 * width; i++)
        build_param(b, combiner.neutral.at[i % width]->type, NULL);
    Values yields =
        build_inline(b, &(Map){0}, whole.op, build_arrays(b, op->params, whole.neutral));
    combiner.op = build_close(b, build_elements(b, yields, whole.neutral));
    block_visit(&(Visitor){.block = block_visit, .stm = unroll_pars}, op);
    Value *index = build_open_par(b);
    Values elements = build_elements(b, build_rows(l, operands, VALUES(index)), whole.neutral);
    Values flat = close_combining_par(l, s, combiner, elements, scans), results = {0};
    if (scans) {
        index = build_open_par(b);
        Values prefixes = build_rows(l, values_slice(flat, 0, 2 * width), VALUES(index));
        Block *body = build_close(b, build_arrays(b, prefixes, whole.neutral));
        results = values_copy(l->scratch, build_map(b, s->par.width, body));
    }
    Values last = build_arrays(b, values_slice(flat, flat.len - width, width), whole.neutral);
    PUSH_ALL(l->scratch, &results, last);
    return results;
}

static bool is_on_arrays(Combiner combiner) {
    EACH (i, combiner.neutral) {
        if (value_is_array(combiner.neutral.at[i])) return true;
    }
    return false;
}

static bool can_lower(Lowerer *l, Combiner combiner) {
    return is_on_arrays(combiner) &&
           (is_elementwise(l, combiner) || has_at_most(combiner, MOST_TUPLE_ELEMENTS));
}

// Whether `operands`, which build_operand_rows made, are more than rows of a stored array.
static bool are_computed(Values operands) {
    EACH (i, operands) {
        const Stm *par = operands.at[i]->def;
        const Stm *s = unguarded(par->par.body->yields.at[value_position(operands.at[i])])->def;
        Value *source = s ? row_read_array(s, par_index(par)) : NULL;
        if (!source || value_def(unguarded(source), STM_PAR)) return true;
    }
    return false;
}

// `operands` are arrays with a row for each index of `s`. The results are close_combining_par's.
static Values combine(Lowerer *l, const Stm *s, Combiner combiner, Values operands, bool scans) {
    if (can_lower(l, combiner)) {
        bool are_vectors = has_at_most(combiner, MOST_VECTOR_ELEMENTS) && are_computed(operands);
        bool by_rows = !are_vectors && is_elementwise(l, combiner);
        return (by_rows ? combine_by_rows : combine_as_tuple)(l, s, combiner, operands, scans);
    }
    Value *index = build_open_par(l->b);
    return close_combining_par(l, s, combiner, build_rows(l, operands, VALUES(index)), scans);
}

// Makes a par that runs `body` and has all of its yields as rows.
static Values build_operand_rows(Lowerer *l, const Stm *s, Block *body, Combiners combiners) {
    CoreTypes types = {0};
    for (size_t i = 0; i + combiners_width(combiners) < body->yields.len; i++)
        PUSH(l->scratch, &types, core_row_type(s->results.at[i]->type, 1));
    EACH (i, combiners) {
        CoreTypes combined = types_of(l, combiners.at[i].neutral);
        PUSH_ALL(l->scratch, &types, combined);
    }
    Values rows = build_par(l->b, s->par.width, body, types, (Combiners){0});
    rows.at[0]->def->guards = values_copy(l->b->arena, s->guards);
    rows.at[0]->def->attributes = s->attributes;
    return rows;
}

static void lower_reductions(Lowerer *l, const Stm *s) {
    Values rows = build_operand_rows(l, s, s->par.body, s->par.reductions);
    Values results = values_copy(l->scratch, values_slice(rows, 0, s->par.row_count));
    EACH (i, s->par.reductions) {
        Combiner combiner = s->par.reductions.at[i];
        Values reduced =
            combine(l, s, combiner, values_slice(rows, results.len, combiner.neutral.len), false);
        PUSH_ALL(l->scratch, &results, reduced);
    }
    build_forward(l->b, s, results);
}

// Only a par that yields nothing but prefixes, as the prelude's scan does, is taken apart.
static bool is_plain_scan(const Stm *s, const Stm *scan) {
    EACH (i, s->par.body->yields) {
        if (s->par.body->yields.at[i]->def != scan) return false;
    }
    return LAST(s->par.body->stms) == scan && !s->par.reductions.len && !scan->guards.len;
}

static void lower_scan(Lowerer *l, const Stm *s, const Stm *scan) {
    Block *body = s->par.body;
    Values yields = body->yields, results = {0};
    body->stms.len--;
    body->yields = scan->scan.operands;
    Values rows = build_operand_rows(l, s, body, scan->scan.combiners);
    Values prefixes = values_copy(l->scratch, scan->results), totals = {0};
    EACH (i, scan->scan.combiners) {
        size_t first = totals.len, width = scan->scan.combiners.at[i].neutral.len;
        Values scanned =
            combine(l, s, scan->scan.combiners.at[i], values_slice(rows, first, width), true);
        for (size_t k = 0; k < width; k++) {
            prefixes.at[first + k] = scanned.at[k];
            prefixes.at[rows.len + first + k] = scanned.at[width + k];
            PUSH(l->scratch, &totals, scanned.at[2 * width + k]);
        }
    }
    EACH (i, yields) {
        Value *own = build_copy(l->b, prefixes.at[value_position(yields.at[i])]);
        PUSH(l->scratch, &results, own);
    }
    PUSH_ALL(l->scratch, &results, totals);
    build_forward(l->b, s, results);
}

static bool lower_par(Lowerer *l, const Stm *s) {
    const Stm *scan = s->results.len > s->par.body->yields.len ? par_scan(s) : NULL;
    Combiners combiners = scan ? scan->scan.combiners : s->par.reductions;
    bool any = false;
    EACH (i, combiners) any |= can_lower(l, combiners.at[i]);
    if (!any || (scan && !is_plain_scan(s, scan))) return false;
    if (scan)
        lower_scan(l, s, scan);
    else
        lower_reductions(l, s);
    return true;
}

// What every row of an array is, if it is made by replication; else NULL.
static Value *replicated_row(Lowerer *l, Value *array) {
    array = unguarded(array);
    const Stm *literal = value_def(array, STM_LITERAL), *par = value_def(array, STM_PAR);
    if (literal && array->type.rank == 1 && literal->literal.items.len)
        return literal->literal.items.at[0];
    if (!par || !is_map(par)) return NULL;
    Values used = block_free_values(
        l->scratch, &(Block){.stms = par->par.body->stms, .yields = par->par.body->yields});
    EACH (i, used) {
        if (used.at[i] == par_index(par)) return NULL;
    }
    if (traits_of_block(par->par.body).does & ~(DOES_PAR | DOES_ALLOCATE)) return NULL;
    Values rows = build_inline(l->b, &(Map){0}, par->par.body, VALUES(core_i64(l->program, 0)));
    return rows.at[value_position(array)];
}

// An accumulator's operator may be on scalars whatever is emitted, so all dimensions go at once.
// It must be the same for every element.
static bool lower_accumulate(Lowerer *l, Stm *s) {
    Combiner combiner = s->accumulate.combiner;
    Value *row = core_value(l->program, core_scalar_type(PRIM_I64), NULL);
    while (combiner.op && is_on_arrays(combiner)) {
        if (!is_elementwise(l, combiner)) return false;
        Values neutral = {0};
        EACH (i, combiner.neutral) {
            Value *part = replicated_row(l, combiner.neutral.at[i]);
            if (!part) return false;
            PUSH(l->scratch, &neutral, part);
        }
        combiner = row_combiner(l, combiner, row, neutral);
        Values used = block_free_values(l->scratch, combiner.op);
        EACH (i, used) {
            if (used.at[i] == row) return false;
        }
    }
    bool changed = combiner.op != s->accumulate.combiner.op;
    s->accumulate.combiner = combiner;
    return changed;
}

// Rows that may clash and overwrite are left whole, so that they do not mix.
static bool lower_emit(Lowerer *l, const Stm *s) {
    const Stm *accumulate = stm_accumulate(s);
    Combiner combiner = accumulate->accumulate.combiner;
    Values values = s->emit.values;
    if (combiner.op ? is_on_arrays(combiner) : !accumulate->accumulate.distinct) return false;
    EACH (i, values) {
        if (!value_is_array(values.at[i]) ||
            !same_extent(values.at[i]->type.dims[0], values.at[0]->type.dims[0]))
            return false;
    }
    Builder *b = l->b;
    Values indices = values_copy(l->scratch, s->emit.indices);
    Value *index = build_open_par(b);
    PUSH(l->scratch, &indices, index);
    build_emit(b, s->emit.accumulator, indices, build_rows(l, values, VALUES(index)));
    build_map(b, values.at[0]->type.dims[0], build_close(b, (Values){0}));
    LAST(b->block->stms)->guards = s->guards;
    return true;
}

static bool may_change(const Stm *s) {
    if (s->kind == STM_ACCUMULATE) return is_on_arrays(s->accumulate.combiner);
    Values values = s->kind == STM_EMIT ? s->emit.values : s->results;
    size_t first = s->kind == STM_EMIT ? 0 : s->kind == STM_PAR ? s->par.row_count : values.len;
    return is_on_arrays((Combiner){.neutral = values_slice(values, first, values.len - first)});
}

static bool lower_stm(Builder *b, Stm *s, void *data) {
    Lowerer *l = data;
    if (!may_change(s)) return false;
    l->b = b;
    if (s->kind == STM_ACCUMULATE) l->changed |= lower_accumulate(l, s);
    bool replaced =
        (s->kind == STM_PAR && lower_par(l, s)) || (s->kind == STM_EMIT && lower_emit(l, s));
    l->changed |= replaced;
    return replaced;
}

bool lower_array_operators(Program *p) {
    Lowerer l = {.program = p, .scratch = p->c->scratch};
    replace_in_program(p, lower_stm, &l);
    arena_release(l.scratch);
    return l.changed;
}
