// interpret.c: walks Core with one cell for each value. A cell holds its array until the statement
// runs again, so loops need no more memory than one iteration; temporaries are on a stack. Each
// function that returns bool returns false once the program has failed.
#include "compiler/core/interpret.h"

#include <inttypes.h>
#include <string.h>

#include "compiler/base/diag.h"
#include "compiler/core/interpret_heap.h"

enum { DEEPEST_STACK_BYTES = 6 << 20 }; // Under the usual limit of 8 MB.

struct Interpreter {
    Program *program;
    Arena *arena;
    InterpreterHooks hooks;
    Heap heap;
    Cell *cells;
    Values *locals; // For each recursive function, the values that a call must save.
    VEC(Cell) stack;
    VEC(int64_t) shape;
    VEC(const Stm *) calls;
    size_t scan_carry; // Where the running par's prefixes are on the stack.
    uintptr_t stack_start;
    const Stm *current;
    const char *failure;
    bool initialised;
    uint64_t statements_run;
    PlainValues results;
};

static bool run_block(Interpreter *in, const Block *block);

static _Noreturn void fault(Interpreter *in, const char *what) {
    Text text = {.arena = in->arena};
    if (in->current) core_print_stm(&text, in->current);
    compilation_fault(in->program->c, "the interpreter found %s: %.600s", what, text_string(&text));
}

static void put_places(Text *text, const char *label, const char *places) {
    for (; *places; label = "called from") {
        size_t length = strcspn(places, "\n");
        text_format(text, "\n  %s %.*s", label, (int)length, places);
        places += length + (places[length] == '\n');
    }
}

// `check` is the assert that failed, or NULL.
static bool fail(Interpreter *in, const char *message, const Stm *check) {
    enum { CALLS_SHOWN = 16 };
    Compilation *c = in->program->c;
    Text text = {.arena = in->arena};
    text_put(&text, message);
    if (in->current && in->current->span.file)
        put_places(&text, "at",
                   check ? core_failure_places(c, check) : diag_location(c, in->current->span));
    for (size_t i = 0; i < in->calls.len && i < CALLS_SHOWN; i++) {
        const Stm *call = in->calls.at[in->calls.len - 1 - i];
        put_places(&text, "called from", core_failure_places(c, call));
    }
    in->failure = text_string(&text);
    return false;
}

static bool has_memory(Interpreter *in) {
    const Heap *heap = &in->heap;
    if (!heap->exhausted) return true;
    const char *count = heap->refused_count == INT64_MAX
                            ? "over 2^62"
                            : arena_format(in->arena, "%zu", heap->refused_count);
    const char *message = arena_format(in->arena, "out of memory: cannot allocate %s x %zu bytes",
                                       count, heap->refused_size);
    return fail(in, message, NULL);
}

static inline Cell cell_of(const Interpreter *in, const Value *v) {
    return v->is_constant ? (Cell){.bits = v->constant.bits} : in->cells[v->id];
}

static inline Cell retained(Cell cell) {
    if (cell.array) cell.array->references++;
    return cell;
}

// Takes over the reference that `cell` holds.
static inline void replace(Interpreter *in, Cell *slot, Cell cell) {
    if (slot->array) heap_release(&in->heap, slot->array);
    *slot = cell;
}

static inline void bind(Interpreter *in, const Value *v, Cell cell) {
    replace(in, &in->cells[v->id], cell);
}

static bool bind_new(Interpreter *in, const Value *v, HeapArray *array) {
    bind(in, v, (Cell){.array = array});
    return has_memory(in);
}

static void push(Interpreter *in, Cell cell) { PUSH(in->arena, &in->stack, cell); }

static void push_values(Interpreter *in, Values values) {
    EACH (i, values) push(in, retained(cell_of(in, values.at[i])));
}

static void pop_into(Interpreter *in, Values values) {
    EACH_REVERSE (i, values) bind(in, values.at[i], in->stack.at[--in->stack.len]);
}

static void drop_to(Interpreter *in, size_t length) {
    while (in->stack.len > length) heap_release(&in->heap, in->stack.at[--in->stack.len].array);
}

// An integer or a bool that decides what the program does.
static inline int64_t decided(Interpreter *in, const Value *v) {
    Cell cell = cell_of(in, v);
    if (cell.blank) fault(in, "a use of a blank element");
    if (v->type.elem == PRIM_I64) return (int64_t)cell.bits;
    return scalar_to_int((Scalar){v->type.elem, cell.bits});
}

static HeapArray *array_of(Interpreter *in, const Value *v) {
    HeapArray *array = in->cells[v->id].array;
    if (!array) fault(in, "an array that is not yet defined");
    if (array->stray && heap_count(array)) fault(in, "a view out of bounds");
    return array;
}

static Cell stored(Interpreter *in, const Value *v) {
    return value_is_array(v) ? (Cell){.array = array_of(in, v)} : cell_of(in, v);
}

// Only an array that may need memory of its own is held to its dimensions' bounds.
static bool is_allocated(const Value *v) {
    return !value_def(v, STM_VIEW) && !value_def(v, STM_GUARD) && !value_def(v, STM_OPAQUE) &&
           !value_def(v, STM_UPDATE) && !value_def(v, STM_FINISH);
}

static void check_values(Interpreter *in, Values values) {
    EACH (i, values) {
        const Value *v = values.at[i];
        for (size_t axis = 0; value_is_array(v) && axis < v->type.rank; axis++) {
            const Value *dim = v->type.dims[axis];
            int64_t extent = in->cells[v->id].array->dims[axis];
            if (extent != decided(in, dim)) fault(in, "an array whose extent is not its dimension");
            if (dim->bound && is_allocated(v) && extent > decided(in, dim->bound))
                fault(in, "a size above its bound");
        }
    }
}

static void check_fits(Interpreter *in, const HeapArray *to, size_t axis, Cell value) {
    size_t rank = value.array ? value.array->rank : 0;
    if (axis + rank != to->rank ||
        (rank && memcmp(to->dims + axis, value.array->dims, rank * sizeof(int64_t)) != 0))
        fault(in, "a row of the wrong shape");
}

static bool make_array(Interpreter *in, const Value *v, bool blank) {
    in->shape.len = 0;
    for (size_t axis = 0; axis < v->type.rank; axis++) {
        PUSH(in->arena, &in->shape, decided(in, v->type.dims[axis]));
        if (LAST(in->shape) < 0) fault(in, "a negative dimension");
    }
    return bind_new(in, v, heap_new(&in->heap, v->type.elem, v->type.rank, in->shape.at, blank));
}

// Binds `v` to a value that nothing else can change.
static bool bind_fresh(Interpreter *in, const Value *v, Cell cell) {
    if (cell.array) return bind_new(in, v, heap_copy(&in->heap, cell.array));
    bind(in, v, cell);
    return true;
}

// Whether the operands that are not blank settle the result.
static bool ignores_blanks(const Interpreter *in, const Stm *s) {
    Value *const *args = s->prim.args;
    Cell first = cell_of(in, args[0]);
    if (s->prim.op == OP_SELECT)
        return !first.blank && !cell_of(in, args[first.bits ? 1 : 2]).blank;
    if (args[0]->type.elem != PRIM_BOOL || (s->prim.op != OP_AND && s->prim.op != OP_OR))
        return false;
    Cell known = first.blank ? cell_of(in, args[1]) : first;
    return !known.blank && known.bits == (s->prim.op == OP_OR);
}

static void run_prim(Interpreter *in, const Stm *s) {
    Scalar operands[PRIM_MAX_ARITY];
    bool blank = false;
    for (size_t i = 0, arity = prim_info(s->prim.op)->arity; i < arity; i++) {
        Cell cell = cell_of(in, s->prim.args[i]);
        operands[i] = (Scalar){s->prim.args[i]->type.elem, cell.bits};
        blank |= cell.blank;
    }
    const Value *result = s->results.at[0];
    Cell *cell = &in->cells[result->id];
    cell->bits = prim_eval(s->prim.op, operands, result->type.elem).bits;
    cell->blank = blank && !ignores_blanks(in, s);
}

static bool run_assert(Interpreter *in, const Stm *s) {
    if (decided(in, s->check.holds)) return true;
    Text text = {.arena = in->arena};
    size_t shown = 0;
    for (const char *at = s->check.message; *at; at++) {
        if (at[0] == '{' && at[1] == '}' && shown < s->check.args.len) {
            text_format(&text, "%" PRId64, decided(in, s->check.args.at[shown++]));
            at++;
            continue;
        }
        text_char(&text, *at);
        if (at[0] == '{' && at[1] == '{') at++;
    }
    return fail(in, text_string(&text), s);
}

static void show_axes(Text *text, const HeapArray *array, size_t axis, int64_t place) {
    if (axis == array->rank) {
        scalar_print(text, (Scalar){array->elem, heap_read(array, place).bits});
        return;
    }
    text_char(text, '[');
    for (int64_t i = 0; i < array->dims[axis]; i++) {
        if (i) text_put(text, ", ");
        show_axes(text, array, axis + 1, place + i * array->strides[axis]);
    }
    text_char(text, ']');
}

static void run_trace(Interpreter *in, const Stm *s) {
    if (!in->hooks.trace) return;
    Text text = {.arena = in->arena};
    text_format(&text, "%s:", s->trace.label);
    EACH (i, s->trace.values) {
        Cell cell = stored(in, s->trace.values.at[i]);
        text_char(&text, ' ');
        if (cell.array)
            show_axes(&text, cell.array, 0, cell.array->offset);
        else
            scalar_print(&text, (Scalar){s->trace.values.at[i]->type.elem, cell.bits});
    }
    in->hooks.trace(in->hooks.data, text_string(&text));
}

static void run_tunable(Interpreter *in, const Stm *s) {
    int64_t value = 0;
    if (!in->hooks.tunable || !in->hooks.tunable(in->hooks.data, s->tunable.name, &value))
        value = decided(in, s->tunable.fallback);
    bind(in, s->results.at[0], (Cell){.bits = (uint64_t)value});
}

// Runs the block on arguments from the stack, and leaves its yields there.
static bool apply(Interpreter *in, const Block *block) {
    pop_into(in, block->params);
    check_values(in, block->params);
    if (!run_block(in, block)) return false;
    push_values(in, block->yields);
    return true;
}

// Applies a block whose first yields are the statement's results.
static bool run_region(Interpreter *in, const Stm *s, const Block *block, Values args) {
    size_t base = in->stack.len;
    push_values(in, args);
    if (!apply(in, block)) return false;
    drop_to(in, base + s->results.len);
    pop_into(in, s->results);
    return true;
}

static bool run_loop(Interpreter *in, const Stm *s) {
    size_t base = in->stack.len;
    const Value *counted = s->loop.count;
    int64_t count = counted ? decided(in, counted) : 0;
    push_values(in, s->loop.initial);
    for (int64_t i = 0;; i++) {
        if (counted) {
            if (i >= count) break;
            push(in, (Cell){.bits = scalar_from_int(counted->type.elem, i).bits});
        } else {
            Cell condition = in->stack.at[base + s->loop.condition];
            if (condition.blank) fault(in, "a use of a blank element");
            if (!condition.bits) break;
        }
        if (!apply(in, s->loop.body)) return false;
    }
    pop_into(in, s->results);
    return true;
}

typedef struct {
    Arena *arena;
    Values *values;
} Locals;

static void collect_results(Visitor *v, Stm *s) {
    Locals *locals = v->data;
    PUSH_ALL(locals->arena, locals->values, s->results);
}

static void collect_locals(Visitor *v, Block *block) {
    Locals *locals = v->data;
    PUSH_ALL(locals->arena, locals->values, block->params);
    block_visit(v, block);
}

static Values saved_values(Interpreter *in, const Function *callee) {
    Locals locals = {in->arena, &in->locals[callee->id]};
    Visitor v = {.block = collect_locals, .stm = collect_results, .data = &locals};
    if (callee->recursive && !locals.values->len) collect_locals(&v, callee->body);
    return *locals.values;
}

static bool run_call(Interpreter *in, const Stm *s) {
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (in->stack_start > here && in->stack_start - here > DEEPEST_STACK_BYTES)
        return fail(in, "the recursion is too deep for the interpreter", NULL);
    Values saved = saved_values(in, s->call.callee);
    size_t base = in->stack.len;
    push_values(in, saved);
    push_values(in, s->call.args);
    PUSH(in->arena, &in->calls, s);
    if (!apply(in, s->call.callee->body)) return false;
    in->calls.len--;
    EACH (i, saved) bind(in, saved.at[i], in->stack.at[base + i]);
    pop_into(in, s->results);
    in->stack.len = base;
    return true;
}

// False if an index is out of range.
static bool find_place(Interpreter *in, const HeapArray *array, Values indices, int64_t *place) {
    *place = array->offset;
    EACH (axis, indices) {
        int64_t index = decided(in, indices.at[axis]);
        if (index < 0 || index >= array->dims[axis]) return false;
        *place += index * array->strides[axis];
    }
    return true;
}

static void run_index(Interpreter *in, const Stm *s) {
    const HeapArray *array = array_of(in, s->index.array);
    int64_t place = 0;
    if (!find_place(in, array, s->index.indices, &place)) fault(in, "a read out of bounds");
    in->cells[s->results.at[0]->id] = heap_read(array, place);
}

// A view that is never used may have any offsets and strides, so this arithmetic wraps.
static int64_t multiply_add(int64_t x, int64_t y, int64_t z) {
    return (int64_t)((uint64_t)x * (uint64_t)y + (uint64_t)z);
}

static HeapArray *make_view(Interpreter *in, HeapArray *array, const View *view, Values dims) {
    HeapArray *result = heap_view(&in->heap, array, dims.len);
    if (!result) return NULL;
    EACH (axis, view->offsets) {
        int64_t first = decided(in, view->offsets.at[axis]), lowest = first, highest = first;
        result->offset = multiply_add(first, array->strides[axis], result->offset);
        EACH (k, view->steps) {
            if (view->steps.at[k].axis != axis) continue;
            int64_t stride = decided(in, view->steps.at[k].stride);
            result->dims[k] = decided(in, dims.at[k]);
            result->strides[k] = multiply_add(stride, array->strides[axis], 0);
            int64_t *end = stride < 0 ? &lowest : &highest;
            *end = multiply_add(stride, multiply_add(result->dims[k], 1, -1), *end);
        }
        result->stray |= lowest < 0 || highest >= array->dims[axis];
    }
    return result;
}

static bool run_view(Interpreter *in, const Stm *s) {
    const Value *result = s->results.at[0];
    HeapArray *array = in->cells[s->view.array->id].array;
    return bind_new(in, result, make_view(in, array, &s->view.view, value_dims(result)));
}

static bool run_flatten(Interpreter *in, const Stm *s) {
    const Value *result = s->results.at[0];
    HeapArray *array = array_of(in, s->operand);
    if (array->strides[0] != multiply_add(array->dims[1], array->strides[1], 0)) {
        array = heap_copy(&in->heap, array);
        if (!bind_new(in, result, array)) return false;
    }
    HeapArray *flat = heap_view(&in->heap, array, array->rank - 1);
    for (size_t axis = 0; flat && axis < flat->rank; axis++) {
        flat->dims[axis] = multiply_add(array->dims[axis + 1], axis ? 1 : array->dims[0], 0);
        flat->strides[axis] = array->strides[axis + 1];
    }
    return bind_new(in, result, flat);
}

static bool run_update(Interpreter *in, const Stm *s) {
    HeapArray *array = array_of(in, s->update.array);
    Cell value = stored(in, s->update.value);
    if (value.array) {
        HeapArray *to = make_view(in, array, &s->update.view, value_dims(s->update.value));
        if (!to) return has_memory(in);
        if (to->stray && heap_count(to)) fault(in, "a write out of bounds");
        heap_store(&in->heap, to, to->offset, value);
        heap_release(&in->heap, to);
    } else {
        int64_t place = 0;
        if (!find_place(in, array, s->update.view.offsets, &place))
            fault(in, "a write out of bounds");
        heap_write(&in->heap, array, place, value);
    }
    bind(in, s->results.at[0], retained((Cell){.array = array}));
    return has_memory(in);
}

static bool run_literal(Interpreter *in, const Stm *s) {
    if (!make_array(in, s->results.at[0], false)) return false;
    const HeapArray *array = array_of(in, s->results.at[0]);
    EACH (i, s->literal.items)
        heap_write(&in->heap, array, (int64_t)i, cell_of(in, s->literal.items.at[i]));
    EACH (i, s->literal.table)
        heap_write(&in->heap, array, (int64_t)i, (Cell){.bits = s->literal.table.at[i]});
    return has_memory(in);
}

// Folds `operands` into the running values that start at `carry` on the stack.
static bool combine(Interpreter *in, Combiners combiners, size_t carry, Values operands) {
    size_t first = 0;
    EACH (c, combiners) {
        size_t width = combiners.at[c].neutral.len;
        for (size_t i = 0; i < width; i++) push(in, retained(in->stack.at[carry + first + i]));
        push_values(in, values_slice(operands, first, width));
        if (!apply(in, combiners.at[c].op)) return false;
        for (size_t i = width; i-- > 0;)
            replace(in, &in->stack.at[carry + first + i], in->stack.at[--in->stack.len]);
        first += width;
    }
    return true;
}

static bool bind_carry(Interpreter *in, Values results, size_t carry) {
    EACH (i, results)
        if (!bind_fresh(in, results.at[i], in->stack.at[carry + i])) return false;
    return true;
}

static bool run_scan(Interpreter *in, const Stm *s) {
    size_t width = s->scan.operands.len, carry = in->scan_carry;
    return bind_carry(in, values_slice(s->results, width, width), carry) &&
           combine(in, s->scan.combiners, carry, s->scan.operands) &&
           bind_carry(in, values_slice(s->results, 0, width), carry);
}

static bool run_iteration(Interpreter *in, const Stm *s, int64_t index, size_t carry) {
    Values yields = s->par.body->yields;
    size_t rows = s->par.row_count;
    in->cells[par_index(s)->id] = (Cell){.bits = (uint64_t)index};
    if (!run_block(in, s->par.body)) return false;
    in->current = s;
    // The rows wait on the stack, just under the carry, where a recursive call cannot disturb them.
    for (size_t r = 0; r < rows; r++) {
        const HeapArray *to = in->stack.at[carry - rows + r].array;
        Cell row = stored(in, yields.at[r]);
        check_fits(in, to, 1, row);
        heap_store(&in->heap, to, index * to->strides[0], row);
    }
    return combine(in, s->par.reductions, carry, values_slice(yields, rows, yields.len - rows));
}

static bool run_par(Interpreter *in, const Stm *s) {
    size_t base = in->stack.len, outer_carry = in->scan_carry, rows = s->par.row_count;
    int64_t width = decided(in, s->par.width);
    if (width < 0) fault(in, "a negative width");
    for (size_t r = 0; r < rows; r++)
        if (!make_array(in, s->results.at[r], false)) return false;
    push_values(in, values_slice(s->results, 0, rows));
    EACH (c, s->par.reductions) push_values(in, s->par.reductions.at[c].neutral);
    in->scan_carry = in->stack.len;
    const Stm *scan = par_scan(s);
    if (scan)
        EACH (c, scan->scan.combiners) push_values(in, scan->scan.combiners.at[c].neutral);
    for (int64_t i = 0; i < width; i++)
        if (!run_iteration(in, s, i, base + rows)) return false;
    in->scan_carry = outer_carry;
    if (!bind_carry(in, values_slice(s->results, rows, s->results.len - rows), base + rows))
        return false;
    drop_to(in, base);
    return has_memory(in);
}

// A distinct accumulator's cell marks the elements of its first array that have been hit.
static bool run_accumulate(Interpreter *in, const Stm *s) {
    if (!s->accumulate.distinct || !s->accumulate.arrays.len) return true;
    const HeapArray *first = array_of(in, s->accumulate.arrays.at[0]);
    return bind_new(in, s->results.at[0],
                    heap_new(&in->heap, PRIM_BOOL, first->rank, first->dims, false));
}

static void check_distinct(Interpreter *in, const Stm *emit) {
    const HeapArray *hits = in->cells[emit->emit.accumulator->id].array;
    int64_t place = 0;
    if (!hits || !heap_count(hits) || !find_place(in, hits, emit->emit.indices, &place)) return;
    if (heap_read(hits, place).bits)
        fault(in, "two emits to one element of a distinct accumulator");
    heap_write(&in->heap, hits, place, (Cell){.bits = 1});
}

// What an emit combines with in `array`: one element, counted within the row, or the whole row.
static bool push_target(Interpreter *in, const Stm *emit, HeapArray *array, int64_t element,
                        bool whole) {
    size_t axis = emit->emit.indices.len;
    int64_t place = 0;
    find_place(in, array, emit->emit.indices, &place);
    if (!whole || axis == array->rank) {
        push(in, heap_read(array, place + heap_place(array, axis, element)));
        return true;
    }
    HeapArray *row = heap_view(&in->heap, array, array->rank - axis);
    if (!row) return has_memory(in);
    row->offset = place;
    memcpy(row->dims, array->dims + axis, row->rank * sizeof(int64_t));
    memcpy(row->strides, array->strides + axis, row->rank * sizeof(int64_t));
    push(in, (Cell){.array = heap_copy(&in->heap, row)});
    heap_release(&in->heap, row);
    return has_memory(in);
}

static bool emit_part(Interpreter *in, const Stm *emit, int64_t element, bool whole) {
    const Stm *accumulate = stm_accumulate(emit);
    Values arrays = accumulate->accumulate.arrays;
    const Block *op = accumulate->accumulate.combiner.op;
    size_t base = in->stack.len, axis = emit->emit.indices.len;
    for (size_t i = 0; op && i < arrays.len; i++)
        if (!push_target(in, emit, array_of(in, arrays.at[i]), element, whole)) return false;
    EACH (i, arrays) {
        Cell value = stored(in, emit->emit.values.at[i]);
        const HeapArray *row = value.array;
        if (row && !whole) value = heap_read(row, row->offset + heap_place(row, 0, element));
        push(in, retained(value));
    }
    if (op && !apply(in, op)) return false;
    EACH (i, arrays) {
        const HeapArray *array = array_of(in, arrays.at[i]);
        int64_t place = 0;
        find_place(in, array, emit->emit.indices, &place);
        if (!whole) place += heap_place(array, axis, element);
        heap_store(&in->heap, array, place, in->stack.at[base + i]);
    }
    drop_to(in, base);
    return has_memory(in);
}

static bool run_emit(Interpreter *in, const Stm *s) {
    const Stm *accumulate = stm_accumulate(s);
    const Block *op = accumulate->accumulate.combiner.op;
    bool whole = !op;
    int64_t elements = 1;
    EACH (i, s->emit.values) {
        const HeapArray *array = array_of(in, accumulate->accumulate.arrays.at[i]);
        Cell value = stored(in, s->emit.values.at[i]);
        int64_t place = 0;
        if (!find_place(in, array, s->emit.indices, &place)) return true;
        check_fits(in, array, s->emit.indices.len, value);
        if (value.array) elements = heap_count(value.array);
        whole |= op && value_is_array(op->params.at[i]);
    }
    check_distinct(in, s);
    for (int64_t element = 0; element < (whole ? 1 : elements); element++)
        if (!emit_part(in, s, element, whole)) return false;
    return true;
}

static bool run_stm(Interpreter *in, const Stm *s) {
    switch (s->kind) {
    case STM_PRIM: run_prim(in, s); return true;
    case STM_ASSERT: return run_assert(in, s);
    case STM_GUARD:
    case STM_OPAQUE: bind(in, s->results.at[0], retained(cell_of(in, s->operand))); return true;
    case STM_TRACE: run_trace(in, s); return true;
    case STM_TUNABLE: run_tunable(in, s); return true;
    case STM_IF:
        return run_region(in, s, s->branch.arms[!decided(in, s->branch.condition)], (Values){0});
    case STM_LOOP: return run_loop(in, s);
    case STM_CALL: return run_call(in, s);
    case STM_INDEX: run_index(in, s); return true;
    case STM_VIEW: return run_view(in, s);
    case STM_FLATTEN: return run_flatten(in, s);
    case STM_UPDATE: return run_update(in, s);
    case STM_COPY: return bind_fresh(in, s->results.at[0], stored(in, s->operand));
    case STM_BLANK: return make_array(in, s->results.at[0], true);
    case STM_LITERAL: return run_literal(in, s);
    case STM_PAR: return run_par(in, s);
    case STM_SCAN: return run_scan(in, s);
    case STM_ACCUMULATE: return run_accumulate(in, s);
    case STM_EMIT: return run_emit(in, s);
    case STM_FINISH:
        push_values(in, stm_accumulate(s)->accumulate.arrays);
        pop_into(in, s->results);
        return true;
    case STM_DIFFERENTIATE: fault(in, "a derivative that has not been expanded");
    case STM_CUSTOM_VJP: return run_region(in, s, s->custom_vjp.forward, s->custom_vjp.args);
    }
    return true;
}

static bool run_block(Interpreter *in, const Block *block) {
    EACH (i, block->stms) {
        const Stm *s = in->current = block->stms.at[i];
        in->statements_run++;
        if (!run_stm(in, s)) return false;
        in->current = s;
        check_values(in, s->results);
    }
    return true;
}

uint64_t interpreter_work(const Interpreter *in) { return in->statements_run + in->heap.copied; }

Interpreter *interpreter_new(Program *p, InterpreterHooks hooks) {
    Arena *arena = p->c->arena;
    Interpreter *in = NEW(arena, Interpreter);
    *in = (Interpreter){.program = p, .arena = arena, .hooks = hooks};
    in->cells = NEW_ARRAY(arena, Cell, p->value_count);
    in->locals = NEW_ARRAY(arena, Values, p->function_count);
    return in;
}

void interpreter_free(Interpreter *in) {
    if (in) heap_free_all(&in->heap);
}

static bool push_argument(Interpreter *in, PlainValue arg) {
    HeapArray *array = heap_new(&in->heap, arg.elem, arg.rank, arg.shape, false);
    if (!array) return has_memory(in);
    size_t bytes = (size_t)heap_count(array) * array->item_bytes;
    if (bytes) memcpy(array->items, arg.data, bytes);
    for (size_t axis = 0; axis < arg.rank; axis++)
        push(in, (Cell){.bits = (uint64_t)arg.shape[axis]});
    push(in, arg.rank ? (Cell){.array = array} : heap_read(array, 0));
    if (!arg.rank) heap_release(&in->heap, array);
    return true;
}

// The dense copy stays on the stack until the next run.
static bool add_result(Interpreter *in, const Value *v, bool may_be_blank) {
    Cell cell = stored(in, v);
    HeapArray *dense = cell.array ? heap_copy(&in->heap, cell.array)
                                  : heap_new(&in->heap, v->type.elem, 0, NULL, false);
    if (!dense) return has_memory(in);
    push(in, (Cell){.array = dense});
    if (!cell.array) heap_write(&in->heap, dense, 0, cell);
    if (!may_be_blank && heap_has_blank(dense)) fault(in, "a blank element in a result");
    PUSH(in->arena, &in->results,
         (PlainValue){dense->elem, dense->rank, dense->dims, dense->items});
    return has_memory(in);
}

static bool run_entry(Interpreter *in, const Function *entry, PlainValues args) {
    if (!in->initialised && in->program->init && !run_block(in, in->program->init)) return false;
    in->initialised = true;
    in->current = NULL;
    EACH (i, args)
        if (!push_argument(in, args.at[i])) return false;
    if (in->stack.len != entry->body->params.len) fault(in, "the wrong number of arguments");
    if (!apply(in, entry->body)) return false;
    in->current = NULL;
    size_t yield = 0;
    EACH (r, entry->entry->results) {
        const EntryType *type = entry->entry->results.at[r].type;
        EACH (leaf, type->leaves) {
            yield += type->leaves.at[leaf].rank;
            if (!add_result(in, entry->body->yields.at[yield++], type->kind != ENTRY_PLAIN))
                return false;
        }
    }
    return true;
}

const char *interpreter_run(Interpreter *in, const Function *entry, PlainValues args,
                            PlainValues *results) {
    drop_to(in, 0);
    in->calls.len = in->results.len = 0;
    in->heap.exhausted = false;
    in->stack_start = (uintptr_t)__builtin_frame_address(0);
    if (!run_entry(in, entry, args)) return in->failure;
    *results = in->results;
    return NULL;
}
