// statement.c: the bindings of Core values, and the statements that need no file of their own.
#include <assert.h>

#include "backend_gpu/lower/sequential.h"
#include "backend_gpu/plan/plan.h"
#include "compiler/base/diag.h"
#include "compiler/opt/rewrite.h"

enum { MOST_WRITTEN_ITEMS = 16 }; // A longer constant literal is copied from a table.

static _Noreturn void unbound(Lowering *l, const Value *v) {
    compilation_fault(l->program->c, "lowering uses %s%%%u before it has a value",
                      lower_name(v, ""), v->id);
}

Binding *lower_binding(Lowering *l, const Value *v) {
    // Kernel patterns may make a few values of their own.
    while (v->id >= l->bindings.len) PUSH(l->program->c->scratch, &l->bindings, (Binding){0});
    return &l->bindings.at[v->id];
}

const char *lower_name(const Value *v, const char *otherwise) {
    return v->name ? v->name : otherwise;
}

ImpExp *lower_scalar(Lowering *l, const Value *v) {
    if (v->is_constant) return imp_constant(l->b, v->constant);
    if (!lower_binding(l, v)->scalar) unbound(l, v);
    return lower_binding(l, v)->scalar;
}

ImpExps lower_scalars(Lowering *l, Values values) {
    ImpExps exps = {0};
    EACH (i, values) PUSH(l->arena, &exps, lower_scalar(l, values.at[i]));
    return exps;
}

ImpExp **lower_dims(Lowering *l, const Value *v) { return lower_scalars(l, value_dims(v)).at; }

ArrayRef lower_array(Lowering *l, const Value *v) {
    if (!lower_binding(l, v)->array) unbound(l, v);
    return *lower_binding(l, v)->array;
}

Operand lower_operand(Lowering *l, const Value *v) {
    if (value_is_array(v)) return (Operand){.array = lower_array(l, v)};
    return (Operand){.scalar = lower_scalar(l, v)};
}

void lower_bind_scalar(Lowering *l, const Value *v, ImpExp *e) { lower_binding(l, v)->scalar = e; }

void lower_bind_array(Lowering *l, const Value *v, ArrayRef ref) {
    lower_binding(l, v)->array = arena_copy(l->arena, &ref, 1, sizeof ref);
}

void lower_bind(Lowering *l, const Value *v, Operand operand) {
    if (value_is_array(v))
        lower_bind_array(l, v, operand.array);
    else
        lower_bind_scalar(l, v, operand.scalar);
}

void lower_bind_reshaped(Lowering *l, const Value *v, ArrayRef array) {
    // Equal extents may be spelt differently, and the layout should stay evident.
    bool dense = ref_is_dense(array);
    array.dims = lower_dims(l, v);
    lower_bind_array(l, v, dense ? ref_spaced(l->b, array, array.dims, imp_i64(l->b, 1)) : array);
}

static bool chooses_by_equality(const Value *v) {
    const Stm *choice = value_prim(v, OP_SELECT);
    return choice && value_prim(choice->prim.args[0], OP_EQ);
}

// A C compiler makes a jump table of such a chain, and a CPU mispredicts that on most data.
static bool is_switch(const Lowering *l, const Value *v) {
    return !l->target.has_warps && prim_is_int(v->type.elem) && chooses_by_equality(v) &&
           chooses_by_equality(v->def->prim.args[2]);
}

static ImpExp *select_by_mask(ImpBuilder *b, ImpExp *condition, ImpExp *x, ImpExp *y) {
    ImpExp *mask = imp_unary(b, OP_NEG, imp_convert(b, x->type, condition));
    return imp_binary(b, OP_XOR, y, imp_and(b, imp_binary(b, OP_XOR, x, y), mask));
}

static void lower_prim(Lowering *l, const Stm *s) {
    const Value *result = s->results.at[0];
    ImpExp *args[PRIM_MAX_ARITY] = {0};
    for (size_t i = 0; i < prim_info(s->prim.op)->arity; i++)
        args[i] = lower_scalar(l, s->prim.args[i]);
    ImpExp *value = is_switch(l, result) ? select_by_mask(l->b, args[0], args[1], args[2])
                                         : imp_prim(l->b, s->prim.op, args, result->type.elem);
    lower_bind_scalar(l, result, gen_let(l->b, result->name, value));
}

static void lower_assert(Lowering *l, const Stm *s) {
    Compilation *c = l->program->c;
    gen_assert(l->b, lower_scalar(l, s->check.holds), s->check.message,
               lower_scalars(l, s->check.args), core_failure_places(c, s));
}

static void trace_array(Lowering *l, ArrayRef array) {
    ImpBuilder *b = l->b;
    if (!array.rank) {
        gen_trace(b, "", ref_read(b, NULL, array, NULL));
        return;
    }
    gen_trace(b, "[", NULL);
    GEN_FOR (b, i, array.dims[0]) {
        GEN_IF (b, imp_lt(b, imp_i64(b, 0), i)) gen_trace(b, ", ", NULL);
        trace_array(l, ref_row(b, array, &i, 1));
    }
    gen_trace(b, "]", NULL);
}

static void lower_trace(Lowering *l, const Stm *s) {
    gen_trace(l->b, arena_format(l->arena, "%s:", s->trace.label), NULL);
    EACH (i, s->trace.values) {
        Operand value = lower_operand(l, s->trace.values.at[i]);
        gen_trace(l->b, " ", value.scalar);
        if (!value.scalar) trace_array(l, value.array);
    }
    gen_trace(l->b, "\n", NULL);
}

static void lower_tunable(Lowering *l, const Stm *s) {
    ImpBuilder *b = l->b;
    int64_t fallback = 0;
    value_as_int(s->tunable.fallback, &fallback);
    ImpStm *get = gen_stm(b, IMP_GET_SIZE, imp_scalar_var(b, s->tunable.name, PRIM_I64));
    get->size.size = imp_size(b, s->tunable.name, SIZE_USER, fallback, fallback);
    get->size.operand = lower_scalar(l, s->tunable.fallback);
    lower_bind_scalar(l, s->results.at[0], imp_use(b, get->var));
}

static ArrayRef apply_view(Lowering *l, const Value *array, const View *view, ImpExp **dims) {
    ArrayRef whole = lower_array(l, array);
    ArrayRef part = ref_row(l->b, whole, lower_scalars(l, view->offsets).at, whole.rank);
    part.rank = view->steps.len;
    part.dims = dims;
    part.strides = NEW_ARRAY(l->arena, ImpExp *, part.rank);
    EACH (d, view->steps) {
        ViewStep step = view->steps.at[d];
        part.strides[d] = imp_mul(l->b, lower_scalar(l, step.stride), whole.strides[step.axis]);
    }
    return part;
}

static void lower_view(Lowering *l, const Stm *s) {
    const Value *result = s->results.at[0];
    ArrayRef part = apply_view(l, s->view.array, &s->view.view, lower_dims(l, result));
    if (part.offset->kind == IMP_PRIM) part.offset = gen_let(l->b, "offset", part.offset);
    if (view_is_coercion(s))
        lower_bind_reshaped(l, result, lower_array(l, s->view.array));
    else
        lower_bind_array(l, result, part);
}

ArrayRef lower_updated_part(Lowering *l, const Stm *update) {
    return apply_view(l, update->update.array, &update->update.view,
                      lower_dims(l, update->update.value));
}

static void lower_update(Lowering *l, const Stm *s) {
    if (!(s->attributes & ATTR_PLACED)) lower_store(l, lower_updated_part(l, s), s->update.value);
    lower_bind_reshaped(l, s->results.at[0], lower_array(l, s->update.array));
}

static void lower_flatten(Lowering *l, const Stm *s) {
    const Value *result = s->results.at[0];
    ArrayRef rows = lower_array(l, s->operand);
    if (imp_is_int(rows.dims[0], 1) || ref_axes_join(rows, 0)) {
        rows.rank--, rows.strides++;
        rows.dims = lower_dims(l, result);
        lower_bind_array(l, result, rows);
        return;
    }
    ArrayRef flat = lower_new_array(l, result);
    ImpExp *step = flat.strides[flat.rank - 1];
    flat.rank = rows.rank;
    lower_copy(l, ref_spaced(l->b, flat, rows.dims, step), rows);
}

static bool all_constant(Values values) {
    EACH (i, values) {
        if (!values.at[i]->is_constant) return false;
    }
    return true;
}

static Scalar literal_constant(const Stm *s, size_t position) {
    if (!s->literal.table.len) return s->literal.items.at[position]->constant;
    return (Scalar){s->results.at[0]->type.elem, s->literal.table.at[position]};
}

static ImpVar *literal_table(Lowering *l, const Stm *s) {
    const Value *array = s->results.at[0];
    size_t width = prim_type_bytes(array->type.elem), count = literal_length(s);
    unsigned char *bytes = arena_alloc(l->program->c->arena, count, width);
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < width; k++)
            bytes[i * width + k] = (unsigned char)(literal_constant(s, i).bits >> (8 * k));
    }
    return imp_data(l->b, lower_name(array, "table"), array->type.elem, count, bytes);
}

// A thread can read no table, so it gets an item for each element.
static Values literal_items(Lowering *l, const Stm *s) {
    if (!l->thread || !s->literal.table.len) return s->literal.items;
    Values items = {0};
    EACH (i, s->literal.table)
        PUSH(l->program->c->scratch, &items, core_constant(l->program, literal_constant(s, i)));
    return items;
}

static void write_items(Lowering *l, ArrayRef array, Values items) {
    int64_t rows = 0;
    if (!array.rank) {
        assert(items.len == 1);
        ref_write(l->b, array, NULL, lower_scalar(l, items.at[0]));
        return;
    }
    imp_as_int(array.dims[0], &rows);
    for (size_t r = 0; r < (size_t)rows; r++) {
        size_t length = items.len / (size_t)rows;
        write_items(l, ref_row(l->b, array, EXPS(imp_i64(l->b, (int64_t)r)).at, 1),
                    values_slice(items, r * length, length));
    }
}

static void lower_literal(Lowering *l, const Stm *s) {
    ImpBuilder *b = l->b;
    const Value *result = s->results.at[0];
    Values items = literal_items(l, s);
    size_t length = literal_length(s);
    ArrayRef array = lower_new_array(l, result);
    if (!length) return;
    bool crosses_bus = l->target.has_device && !l->thread && length > 1;
    bool tabled = !l->thread && all_constant(items) && (crosses_bus || length > MOST_WRITTEN_ITEMS);
    if (!tabled && !crosses_bus) {
        write_items(l, array, items);
        return;
    }
    ImpExp *count = imp_i64(b, (int64_t)length);
    ImpVar *memory =
        tabled ? literal_table(l, s) : gen_block(b, "items", SPACE_HOST, array.elem, count);
    ArrayRef staged = ref_dense(b, memory, array.elem, array.rank, array.dims);
    if (!tabled) write_items(l, staged, items);
    if (crosses_bus && !ref_is_dense(array)) {
        ArrayRef on_device = lower_allocate(l, result);
        lower_copy(l, on_device, staged);
        staged = on_device;
    }
    lower_copy(l, array, staged);
}

static void lower_identity(Lowering *l, const Value *result, const Value *operand) {
    if (value_is_array(result))
        lower_bind_reshaped(l, result, lower_array(l, operand));
    else
        lower_bind_scalar(l, result, lower_scalar(l, operand));
}

void lower_stm(Lowering *l, Stm *s) {
    if (s->span.file) l->b->span = s->span;
    switch (s->kind) {
    case STM_PRIM: lower_prim(l, s); break;
    case STM_ASSERT: lower_assert(l, s); break;
    case STM_GUARD:
    case STM_OPAQUE: lower_identity(l, s->results.at[0], s->operand); break;
    case STM_TRACE: lower_trace(l, s); break;
    case STM_TUNABLE: lower_tunable(l, s); break;
    case STM_IF: (s->attributes & ATTR_VERSIONS ? lower_versions : lower_if)(l, s); break;
    case STM_LOOP: lower_loop(l, s); break;
    case STM_CALL: lower_call(l, s); break;
    case STM_INDEX: lower_bind_scalar(l, s->results.at[0], lower_read(l, s)); break;
    case STM_VIEW: lower_view(l, s); break;
    case STM_FLATTEN: lower_flatten(l, s); break;
    case STM_UPDATE: lower_update(l, s); break;
    case STM_COPY:
        if (s->attributes & ATTR_IN_PLACE)
            lower_identity(l, s->results.at[0], s->operand);
        else
            lower_store(l, lower_new_array(l, s->results.at[0]), s->operand);
        break;
    case STM_BLANK: lower_new_array(l, s->results.at[0]); break;
    case STM_LITERAL: lower_literal(l, s); break;
    case STM_PAR:
        if (s->par.level == LEVEL_GRID)
            kernel_nest(l, s);
        else
            lower_sequential_par(l, s);
        break;
    case STM_ACCUMULATE: lower_binding(l, s->results.at[0])->opened_in = l->thread; break;
    case STM_EMIT: lower_emit(l, s); break;
    case STM_FINISH:
        EACH (i, s->results)
            lower_identity(l, s->results.at[i], stm_accumulate(s)->accumulate.arrays.at[i]);
        break;
    case STM_SCAN:
    case STM_DIFFERENTIATE:
    case STM_CUSTOM_VJP:
        compilation_fault(l->program->c, "%s: a stray %s reached lowering",
                          diag_location(l->program->c, s->span), stm_kind_name(s->kind));
    }
}

void lower_stms(Lowering *l, const Block *block, size_t first, size_t end) {
    for (size_t i = first; i < end; i++) lower_stm(l, block->stms.at[i]);
}

void lower_block(Lowering *l, const Block *block) {
    lower_bundle_reads(l, block);
    lower_stms(l, block, 0, block->stms.len);
}
