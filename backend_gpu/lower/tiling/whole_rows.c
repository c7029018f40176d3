// whole_rows.c: finds the arrays of which each item has a row to itself, and binds them to shared
// memory while the item's own code runs.
#include "backend_gpu/lower/tiling/whole_rows.h"

#include "backend_gpu/lower/kernel/emit.h"
#include "backend_gpu/lower/tiling/interior.h"
#include "backend_gpu/lower/tiling/skew.h"
#include "backend_gpu/memory/facts.h"
#include "backend_gpu/plan/plan.h"

enum {
    BLOCK_SIZE = 64, // Small, so that longer rows fit.
    FEWEST_ROWS = 1 << 10,
    SHORTEST_ROWS = 4, // In all. The first-level cache serves shorter ones as well.
    LEAST_SHARE = 2,   // An item must read at least one element of its row in so many.
    IN_FLIGHT = 8,
};

typedef struct {
    const Value *input; // NULL for an output.
    Output *output;
    ArrayRef array;
    ImpExp *length; // Of a row, on the host.
    Skew skew;
    ImpVar *shared;
} Staged;

typedef struct {
    Nest *n;
    Kernel *k;
    VEC(Staged) staged;
    Map disqualified;
    bool moves_references; // Code that could hold a pointer to either space.
} Stager;

// Finding.

static bool picks_own_row(const Nest *n, Values indices) {
    EACH (level, n->indices)
        if (level == indices.len || indices.at[level] != n->indices.at[level]) return false;
    return true;
}

// The array, if the statement takes only from the item's own row of it.
static const Value *own_row_operand(const Nest *n, const Stm *s) {
    if (s->kind == STM_INDEX) return picks_own_row(n, s->index.indices) ? s->index.array : NULL;
    if (s->kind != STM_VIEW || !picks_own_row(n, s->view.view.offsets)) return NULL;
    EACH (k, s->view.view.steps)
        if (s->view.view.steps.at[k].axis < n->indices.len) return NULL;
    return s->view.array;
}

typedef struct {
    Visitor visitor;
    Stager *stager;
    const Value *allowed;
} Search;

static void note_use(Visitor *v, Value **slot) {
    Search *search = (Search *)v;
    if (*slot != search->allowed)
        map_add(search->stager->n->l->arena, &search->stager->disqualified, *slot);
}

static void search_block(Visitor *v, Block *block) {
    Search *search = (Search *)v;
    Stager *stager = search->stager;
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        Values joined = s->kind == STM_LOOP ? s->loop.body->params
                        : s->kind == STM_IF ? s->results
                                            : (Values){0};
        EACH (k, joined)
            stager->moves_references |=
                value_is_array(joined.at[k]) &&
                memory_origin(stager->n->l->facts, joined.at[k]) == joined.at[k];
        stager->moves_references |= s->kind == STM_COPY && (s->attributes & ATTR_IN_PLACE);
        search->allowed = own_row_operand(stager->n, s);
        stm_visit(v, s);
    }
    search->allowed = NULL;
    EACH (i, block->yields) note_use(v, &block->yields.at[i]);
}

static ImpExp *row_length(const Nest *n, ArrayRef array) {
    size_t depth = n->indices.len;
    return ref_count(n->b, (ArrayRef){.rank = array.rank - depth, .dims = array.dims + depth});
}

// A row that runs across the grain of its array coalesces already.
static bool has_rows(const Nest *n, ArrayRef array) {
    return array.rank > n->indices.len && !imp_is_int(array.strides[n->inner], 1);
}

static bool find_staged(Stager *stager) {
    Nest *n = stager->n;
    Arena *arena = n->l->arena;
    Block code = item_code(n);
    search_block(&(Search){{.use = note_use, .block = search_block}, stager, NULL}.visitor, &code);
    Values inputs = block_free_values(arena, &code);
    EACH (i, inputs) {
        const Value *v = inputs.at[i];
        if (value_is_array(v) && !map_get(&stager->disqualified, v) &&
            has_rows(n, lower_array(n->l, v)))
            PUSH(arena, &stager->staged, (Staged){.input = v, .array = lower_array(n->l, v)});
    }
    EACH (i, n->body.outputs) {
        Output *output = &n->body.outputs.at[i];
        if (value_is_array(output->value) && has_rows(n, output->place))
            PUSH(arena, &stager->staged, (Staged){.output = output, .array = output->place});
    }
    return stager->staged.len && !stager->moves_references;
}

// Choosing.

static ImpExp *reads_of(const Nest *n, const Staged *staged) {
    ImpExp *reads = imp_i64(n->b, 0);
    EACH (i, n->survey.rows)
        if (n->survey.rows.at[i].array == staged->input) return staged->length;
    EACH (i, n->survey.reads) {
        const Access *read = &n->survey.reads.at[i];
        if (read->array != staged->input) continue;
        // A loop of unknown length may be a search, which reads little.
        if (!read->repeats && !read->address.loaded) return staged->length;
        reads = imp_add(n->b, reads, read->repeats ? read->repeats : imp_i64(n->b, 1));
    }
    return reads;
}

// Whether the nest's rows lie end to end, and enough of each is used.
static ImpExp *suits_staging(const Nest *n, const Staged *staged) {
    ImpBuilder *b = n->b;
    ArrayRef array = staged->array;
    ImpExp *suits = exceeds(b, staged->length, 0), *stride = imp_i64(b, 1);
    for (size_t axis = array.rank; axis--;) {
        suits = imp_and(b, suits, imp_eq(b, array.strides[axis], stride));
        stride = imp_mul(b, stride, axis < n->indices.len ? n->widths.at[axis] : array.dims[axis]);
    }
    if (!staged->input) return suits;
    // An item that reads its row under a condition may have none.
    EACH (level, n->widths)
        suits = imp_and(b, suits, imp_le(b, n->widths.at[level], array.dims[level]));
    return imp_and(
        b, suits,
        imp_le(b, imp_quot(b, staged->length, imp_i64(b, LEAST_SHARE)), reads_of(n, staged)));
}

static ImpExp *staging_applies(Stager *stager) {
    const Nest *n = stager->n;
    Kernel *k = stager->k;
    ImpBuilder *b = k->b;
    ImpExp *suits = gen_var(b, "suits", imp_not(b, k->alone));
    ImpExp *lengths = imp_i64(b, 0), *bytes = imp_i64(b, 0),
           *budget = imp_i64(b, kernel_shared_budget(k));
    EACH (i, stager->staged) {
        Staged *staged = &stager->staged.at[i];
        staged->length = gen_let(b, "row_length", row_length(n, staged->array));
        gen_set(b, suits, imp_and(b, suits, suits_staging(n, staged)));
        ImpExp *length = imp_min(b, staged->length, budget);
        ImpExp *size = imp_i64(b, (int64_t)prim_type_bytes(staged->array.elem));
        lengths = imp_add(b, lengths, length);
        bytes = imp_add(b, bytes, imp_mul(b, imp_add(b, length, imp_i64(b, 1)), size));
    }
    ImpExp *many =
        kernel_reaches(k, "rows", FEWEST_ROWS, FEWEST_ROWS, nest_size(n, n->indices.len));
    ImpExp *long_enough = kernel_reaches(k, "row_length", SHORTEST_ROWS, SHORTEST_ROWS, lengths);
    ImpExp *fits = imp_le(b, imp_mul(b, bytes, k->block_size), budget);
    return imp_and(b, imp_and(b, suits, fits), imp_and(b, many, long_enough));
}

// The kernel.

// One element of the block's rows.
typedef struct {
    ImpExp *slot, *cell, *address;
} Element;

static Element open_elements(const Stager *stager, const Staged *staged, ImpExp *first,
                             ImpExp *count, ImpExp *start) {
    Kernel *k = stager->k;
    ImpBuilder *b = k->b;
    Element e = {.slot = gen_open_for(b, "slot", NULL, imp_i32(b, IN_FLIGHT), NULL, true)};
    ImpExp *number = gen_let(b, "element", imp_add(b, start, imp_mul(b, e.slot, k->threads)));
    gen_open_if(b, imp_lt(b, number, count));
    e.cell =
        imp_add(b, number,
                imp_binary(b, OP_LSHR, skew_line_of(b, staged->skew, number), staged->skew.shift));
    e.address = imp_add(b, imp_add(b, staged->array.offset, imp_mul(b, first, staged->length)),
                        as_i64(b, number));
    return e;
}

static void close_elements(ImpBuilder *b) {
    gen_leave(b);
    gen_leave(b);
}

// Moves `rows` rows from item `first` on: inputs into shared memory, and outputs out of it.
static void move_rows(const Stager *stager, const Staged *staged, ImpExp *first, ImpExp *rows) {
    Kernel *k = stager->k;
    ImpBuilder *b = k->b;
    PrimType elem = staged->array.elem;
    ImpVar *global = staged->array.memory;
    ImpExp *count = gen_let(b, "count", imp_mul(b, rows, as_i32(b, staged->length)));
    GEN_ROLLED (b, start, k->thread, count, imp_mul(b, k->threads, imp_i32(b, IN_FLIGHT))) {
        ImpVar *held = gen_block(b, "held", SPACE_PRIVATE, elem, imp_i64(b, IN_FLIGHT));
        GEN_UNROLLED (b, slot, imp_i32(b, IN_FLIGHT)) gen_write(b, held, slot, imp_int(b, elem, 0));
        Element e = open_elements(stager, staged, first, count, start);
        gen_write(b, held, e.slot,
                  gen_read(b, "x", elem, staged->input ? global : staged->shared,
                           staged->input ? e.address : e.cell));
        close_elements(b);
        e = open_elements(stager, staged, first, count, start);
        gen_write(b, staged->input ? staged->shared : global, staged->input ? e.cell : e.address,
                  gen_read(b, "x", elem, held, e.slot));
        close_elements(b);
    }
}

static void bind_staged(const Nest *n, const Staged *staged, ArrayRef array) {
    if (staged->input)
        lower_bind_array(n->l, staged->input, array);
    else
        staged->output->place = array;
}

// Every item's indices lead to this thread's row.
static ArrayRef own_row(const Stager *stager, const Staged *staged) {
    ImpBuilder *b = stager->k->b;
    ArrayRef array = staged->array;
    array = ref_dense(b, staged->shared, array.elem, array.rank, array.dims);
    array.offset =
        gen_let(b, "own_row", as_i64(b, skew_line_start(b, staged->skew, stager->k->thread)));
    EACH (level, stager->n->indices) array.strides[level] = imp_i64(b, 0);
    return array;
}

static void run_item(const Stager *stager, ImpExps indices) {
    Nest *n = stager->n;
    ImpBuilder *b = n->b;
    EACH (i, stager->staged) {
        const Staged *staged = &stager->staged.at[i];
        ArrayRef row = own_row(stager, staged);
        bind_staged(n, staged, row);
        // A thread that fails leaves its row unfinished.
        if (staged->output && n->attempts)
            GEN_FOR (b, element, staged->length)
                gen_write(b, row.memory, imp_add(b, row.offset, element), imp_int(b, row.elem, 0));
    }
    nest_enter_row(n, indices, imp_bool(b, true));
    nest_enter_item(n, LAST(indices));
    nest_run(n, &n->body, (Values){0}, (ImpExps){0});
    EACH (i, stager->staged) bind_staged(n, &stager->staged.at[i], stager->staged.at[i].array);
}

static void move_all(const Stager *stager, bool inputs, ImpExp *first, ImpExp *rows) {
    EACH (i, stager->staged)
        if ((stager->staged.at[i].input != NULL) == inputs)
            move_rows(stager, &stager->staged.at[i], first, rows);
}

static void launch_whole_rows(Stager *stager) {
    Nest *n = stager->n;
    Kernel *k = stager->k;
    ImpBuilder *b = k->b;
    ImpExps cells = {0};
    EACH (i, stager->staged) {
        Staged *staged = &stager->staged.at[i];
        staged->skew = skew_new(b, staged->length, staged->array.elem);
        PUSH(k->arena, &cells, gen_let(b, "cells", skew_cells(b, staged->skew, k->block_size)));
    }
    ImpExp *total = gen_let(b, "total", nest_size(n, n->indices.len));
    Unflattener to_indices = unflattener_new(n->l, n->widths);
    kernel_open(k, "", imp_div_up(b, total, k->block_size), total);
    EACH (i, stager->staged)
        stager->staged.at[i].shared =
            gen_block(b, "rows", SPACE_SHARED, stager->staged.at[i].array.elem, cells.at[i]);
    KERNEL_BLOCKS(k, block) {
        ImpExp *first = gen_let(b, "first", imp_mul(b, block, k->block_size));
        ImpExp *rows =
            gen_let(b, "rows", as_i32(b, imp_min(b, imp_sub(b, total, first), k->block_size)));
        move_all(stager, true, first, rows);
        gen_barrier(b, FENCE_LOCAL);
        GEN_IF (b, imp_lt(b, k->thread, rows)) {
            ImpExp *item = gen_let(b, "item", imp_add(b, first, as_i64(b, k->thread)));
            run_item(stager, unflatten(b, &to_indices, item));
        }
        gen_barrier(b, FENCE_LOCAL);
        move_all(stager, false, first, rows);
    }
    kernel_close(k);
}

size_t whole_rows_open(Nest *n) {
    Stager stager = {.n = n};
    if (n->tiny || !n->par || n->epilogue.block || histogram_is_possible(n) ||
        !find_staged(&stager))
        return 0;
    program_remark(
        n->l->program, n->span, "tiling",
        "moves its items' rows through shared memory when they fit, so that they coalesce");
    stager.k = kernel_new(n, "whole_rows", (KernelDefaults){BLOCK_SIZE, 16, 0});
    ImpExp *applies = staging_applies(&stager);
    GEN_IF (n->b, applies) launch_whole_rows(&stager);
    gen_open_else(n->b);
    return 1;
}
