// recast.c: see recast.h. The new nest has all its code in its body, and shares the statements that
// it need not change with the original.
#include "backend_gpu/lower/tiling/recast.h"

#include "backend_gpu/lower/tiling/interior.h"

enum { MOST_SPLITS = 2, MOST_CHANNELS = 8, MOST_OPERAND_BYTES = 16 };

// The innermost par, as one or more levels.
typedef struct {
    Recast *r;
    Program *program;
    Values indices, extents;
    Block *code; // Yields the outputs, and then the operands.
    Outputs outputs;
    bool guarded; // A check in the code vouches for what follows it.
} Inner;

static Value *new_index(Program *p) { return core_value(p, core_scalar_type(PRIM_I64), NULL); }

static Value *host_value(Lowering *l, ImpExp *value) {
    int64_t constant = 0;
    if (imp_as_int(value, &constant)) return core_i64(l->program, constant);
    Value *v = new_index(l->program);
    lower_bind_scalar(l, v, gen_let(l->b, "extent", value));
    return v;
}

static void require(Recast *r, ImpExp *condition) {
    r->holds = imp_and(r->original->b, r->holds, condition);
}

// Unflattening.

// The divisor, if the statement takes the index's quotient or else its remainder; or NULL.
static Value *divisor_in(Program *p, const Stm *s, const Value *index, bool quotient) {
    if (s->kind != STM_PRIM || s->prim.args[0] != index) return NULL;
    PrimOp op = s->prim.op;
    if (quotient ? op == OP_QUOT || op == OP_DIV : op == OP_REM || op == OP_MOD)
        return s->prim.args[1];
    int64_t bits = 0;
    bool is_bitwise = quotient ? op == OP_LSHR || op == OP_ASHR : op == OP_AND;
    if (!is_bitwise || !value_as_int(s->prim.args[1], &bits) || bits <= 0) return NULL;
    if (quotient) return bits < 32 ? core_i64(p, (int64_t)1 << bits) : NULL;
    return bits < INT32_MAX && !(bits & (bits + 1)) ? core_i64(p, bits + 1) : NULL;
}

static Value *find_divisor(const Inner *x) {
    const Nest *n = x->r->original;
    Block all = item_code(n);
    Values outside = block_free_values(n->l->arena, &all);
    EACH (i, x->code->stms) {
        Value *divisor = divisor_in(x->program, x->code->stms.at[i], x->indices.at[0], true);
        if (divisor && divisor->is_constant) return divisor;
        EACH (k, outside)
            if (outside.at[k] == divisor) return divisor;
    }
    return NULL;
}

// The program's own name for the width over the divisor, since its boundary tests use that.
static Value *other_factor(Value *width, const Value *divisor) {
    while (value_def(width, STM_GUARD)) width = width->def->operand;
    const Stm *clamp = value_prim(width, OP_MAX);
    if (clamp) width = clamp->prim.args[clamp->prim.args[0]->is_constant];
    const Stm *product = value_prim(width, OP_MUL);
    for (size_t i = 0; product && i < 2; i++)
        if (product->prim.args[i] == divisor) return product->prim.args[!i];
    return NULL;
}

static Values with_first_split(Arena *arena, Values all, Value *outer, Value *inner) {
    return values_concat(arena, VALUES(outer, inner), values_slice(all, 1, all.len - 1));
}

static ArrayRef split_axis(ImpBuilder *b, ArrayRef place, size_t axis, ImpExp *rows,
                           ImpExp *columns) {
    ImpExps dims = {0}, strides = {0};
    for (size_t i = 0; i < place.rank; i++) {
        if (i == axis) PUSH(b->arena, &dims, rows);
        if (i == axis) PUSH(b->arena, &strides, imp_mul(b, place.strides[i], columns));
        PUSH(b->arena, &dims, i == axis ? columns : place.dims[i]);
        PUSH(b->arena, &strides, place.strides[i]);
    }
    return (ArrayRef){place.memory, place.elem, dims.len, place.offset, dims.at, strides.at};
}

static void split_code(Inner *x, Value *divisor, Value *row, Value *column) {
    Value *index = x->indices.at[0];
    const Block *old = x->code;
    x->code = NEW(x->r->original->l->arena, Block);
    Builder b = builder_start(x->program, x->code);
    b.span = x->r->original->span;
    Map renaming = {0};
    Value *flat = build_binary(&b, OP_ADD, build_binary(&b, OP_MUL, row, divisor), column);
    rename_all(&b, &renaming, VALUES(index), VALUES(flat));
    EACH (i, old->stms) {
        const Stm *s = old->stms.at[i];
        if (divisor_in(x->program, s, index, true) == divisor)
            rename_all(&b, &renaming, s->results, VALUES(row));
        else if (divisor_in(x->program, s, index, false) == divisor)
            rename_all(&b, &renaming, s->results, VALUES(column));
        else
            build_clone(&b, &renaming, s);
    }
    x->code->yields = renamed_all(&b, &renaming, old->yields);
}

// Makes two levels of the first, if its index is divided by something from the host.
static bool split_level(Inner *x) {
    Lowering *l = x->r->original->l;
    ImpBuilder *b = l->b;
    Value *divisor = find_divisor(x);
    if (!divisor) return false;
    ImpExp *width = lower_scalar(l, x->extents.at[0]), *columns = lower_scalar(l, divisor);
    ImpExp *rows = imp_quot(b, width, at_least(b, columns, 1));
    Value *extent = other_factor(x->extents.at[0], divisor);
    if (!extent) extent = host_value(l, rows);
    require(x->r, imp_and(b, exceeds(b, columns, 0), imp_eq(b, imp_mul(b, rows, columns), width)));
    require(x->r, imp_eq(b, rows, lower_scalar(l, extent)));
    Value *row = new_index(x->program), *column = new_index(x->program);
    split_code(x, divisor, row, column);
    x->indices = with_first_split(l->arena, x->indices, row, column);
    x->extents = with_first_split(l->arena, x->extents, extent, divisor);
    EACH (i, x->outputs)
        x->outputs.at[i].place =
            split_axis(b, x->outputs.at[i].place, x->r->original->inner, rows, columns);
    return true;
}

static Inner inner_of(Recast *r) {
    const Nest *n = r->original;
    Arena *arena = n->l->arena;
    Inner x = {.r = r, .program = n->l->program, .code = NEW(arena, Block)};
    x.indices = values_slice(n->indices, n->inner, 1);
    x.extents = values_slice(n->extents, n->inner, 1);
    PUSH_ALL(arena, &x.outputs, n->body.outputs);
    PUSH_ALL(arena, &x.code->stms, n->hoisted);
    PUSH_ALL(arena, &x.code->stms, n->body.stms);
    x.code->yields = stage_output_values(n, &n->body);
    if (n->epilogue.block) {
        size_t count = combiners_width(n->par->par.reductions);
        Values operands = values_slice(n->body.block->yields, n->par->par.row_count, count);
        x.code->yields = values_concat(arena, x.code->yields, operands);
    }
    return x;
}

static bool unflatten_inner(Inner *x) {
    size_t splits = 0;
    while (splits < MOST_SPLITS && split_level(x)) splits++;
    return splits > 0;
}

// The new nest.

// Those that it keeps of the original's. A flat reduction's one row is no level of a grid.
static size_t outer_levels(const Nest *n) { return nest_has_one_row(n) ? 0 : n->inner; }

static void make_nest(const Inner *x) {
    const Nest *n = x->r->original;
    Arena *arena = n->l->arena;
    Nest *made = &x->r->nest;
    *made = (Nest){.l = n->l, .b = n->b, .span = n->span, .kind = n->kind, .par = n->par};
    made->guarded = n->guarded || x->guarded;
    size_t outer = outer_levels(n);
    made->indices = values_concat(arena, values_slice(n->indices, 0, outer), x->indices);
    made->extents = values_concat(arena, values_slice(n->extents, 0, outer), x->extents);
    made->widths = lower_scalars(n->l, made->extents);
    made->body = (Stage){.block = x->code, .outputs = x->outputs};
    PUSH_ALL(arena, &made->body.stms, n->prologue);
    PUSH_ALL(arena, &made->body.stms, x->code->stms);
    ImpExps zeros = tuple_like(n->b, values_slice(n->indices, outer, n->inner - outer));
    EACH (level, zeros) lower_bind_scalar(n->l, n->indices.at[level], zeros.at[level]);
    EACH (i, x->outputs) {
        Output *output = &x->outputs.at[i];
        output->value = x->code->yields.at[i];
        if (output->place.memory) output->place = ref_row(n->b, output->place, zeros.at, zeros.len);
    }
    nest_survey(made);
}

// The par that ends the item and makes all its outputs, if that is a short map of scalars.
static const Stm *find_channels(const Nest *n, int64_t *count) {
    const Stm *par = n->body.stms.len ? LAST(n->body.stms) : NULL;
    if (!par || par->kind != STM_PAR || par->par.row_count != par->results.len ||
        !value_as_int(par->par.width, count) || *count < 2 || *count > MOST_CHANNELS ||
        !interior_can_copy(par->par.body->stms))
        return NULL;
    EACH (i, n->body.outputs) {
        const Value *v = n->body.outputs.at[i].value;
        if (v->def != par || v->type.rank != 1) return NULL;
    }
    return par;
}

static bool merge_channels(Inner *x) {
    Recast *r = x->r;
    const Nest *n = r->original;
    ImpBuilder *host = n->b;
    int64_t count = 0;
    const Stm *par = find_channels(n, &count);
    if (!par) return false;
    Stms before = {x->code->stms.at, x->code->stms.len - 1, 0};
    if (!interior_can_copy(before)) return false;
    x->code = NEW(n->l->arena, Block);
    Builder b = builder_start(x->program, x->code);
    b.span = n->span;
    Value *index = new_index(x->program), *pixel = build_binary(&b, OP_QUOT, index, par->par.width);
    r->channels =
        (Channels){count, pixel, build_binary(&b, OP_REM, index, par->par.width), LAST(n->extents)};
    Map renaming = {0};
    rename_all(&b, &renaming, x->indices, VALUES(pixel));
    EACH (i, before) build_clone(&b, &renaming, before.at[i]);
    x->guarded |= par->guards.len > 0;
    Values rows = build_inline(&b, &renaming, par->par.body, VALUES(r->channels.channel));
    ImpExp *width = imp_mul(host, LAST(n->widths), imp_i64(host, count));
    x->indices = values_copy(n->l->arena, VALUES(index));
    x->extents = values_copy(n->l->arena, VALUES(host_value(n->l, width)));
    EACH (i, x->outputs) {
        PUSH(b.arena, &x->code->yields, rows.at[value_position(x->outputs.at[i].value)]);
        ArrayRef *place = &x->outputs.at[i].place;
        ImpExp *stride = place->strides[--place->rank];
        require(
            r, imp_eq(host, place->strides[n->inner], imp_mul(host, stride, imp_i64(host, count))));
        place->strides = exps_copy(n->l->arena, (ImpExps){place->strides, place->rank, 0}).at;
        place->strides[n->inner] = stride;
    }
    return true;
}

static Values build_folds(Builder *b, Map *renaming, const Inner *x, size_t level) {
    if (level == x->indices.len) return build_inline(b, renaming, x->code, (Values){0});
    Combiners own = {0}, reductions = x->r->original->par->par.reductions;
    EACH (i, reductions) {
        Combiner clone = clone_combiner(b, renaming, reductions.at[i]);
        PUSH(b->arena, &own, clone);
    }
    Value *index = build_open_par(b);
    rename_all(b, renaming, VALUES(x->indices.at[level]), VALUES(index));
    Block *body = build_close(b, build_folds(b, renaming, x, level + 1));
    return build_par(b, x->extents.at[level], body, (CoreTypes){0}, own);
}

static bool fold_in_items(Inner *x) {
    const Nest *n = x->r->original;
    if (n->par->par.row_count || nest_has_one_row(n)) return false;
    unflatten_inner(x);
    Block *code = NEW(n->l->arena, Block);
    Builder b = builder_start(x->program, code);
    b.span = n->span;
    Map renaming = {0};
    rename_all(&b, &renaming, n->par->results, build_folds(&b, &renaming, x, 0));
    Block epilogue = {.stms = n->epilogue.stms, .yields = stage_output_values(n, &n->epilogue)};
    if (!interior_can_copy(epilogue.stms)) return false;
    code->yields = build_inline(&b, &renaming, &epilogue, (Values){0});
    *x = (Inner){.r = x->r, .program = x->program, .code = code};
    PUSH_ALL(n->l->arena, &x->outputs, n->epilogue.outputs);
    return true;
}

static bool store_operands(Inner *x) {
    Recast *r = x->r;
    r->op = operator_new(r->original, r->original->par->par.reductions);
    if (!r->op.harmless || tuple_bytes(r->op.neutral) > MOST_OPERAND_BYTES) return false;
    unflatten_inner(x);
    size_t first = x->outputs.len, count = r->op.neutral.len;
    for (size_t i = 0; i < count; i++) PUSH(r->original->l->arena, &x->outputs, (Output){0});
    r->operands = (Outputs){x->outputs.at + first, count, 0};
    return count > 0;
}

static bool reads_an_array_twice(const Nest *n) {
    Map seen = {0};
    EACH (i, n->survey.reads) {
        const Access *read = &n->survey.reads.at[i];
        if (read->in_loop || !map_add(n->l->arena, &seen, read->memory)) return true;
    }
    return false;
}

static bool recast_inner(Inner *x, RecastKind kind) {
    const Nest *n = x->r->original;
    if (kind == RECAST_CHANNELS) return merge_channels(x);
    if (!interior_can_copy(x->code->stms)) return false;
    EACH (i, x->code->yields)
        if (value_is_array(x->code->yields.at[i])) return false;
    if (kind == RECAST_UNFLATTEN) return unflatten_inner(x);
    return kind == RECAST_FOLDS ? fold_in_items(x) : reads_an_array_twice(n) && store_operands(x);
}

bool recast_nest(Recast *r, Nest *n, RecastKind kind) {
    *r = (Recast){.original = n, .nest = *n, .holds = imp_bool(n->b, true)};
    bool is_for_reductions = kind == RECAST_FOLDS || kind == RECAST_OPERANDS;
    if (is_for_reductions != (n->epilogue.block != NULL) || par_scan(n->par)) return false;
    if (kind == RECAST_NONE) return true;
    Inner x = inner_of(r);
    if (!recast_inner(&x, kind)) return false;
    make_nest(&x);
    return true;
}

void recast_reduce_pieces(const Recast *r, Columns totals, ImpExp *pieces) {
    Nest n = *r->original;
    Lowering *l = n.l;
    ImpBuilder *b = n.b;
    for (size_t level = outer_levels(&n); level < r->nest.inner; level++)
        pieces = imp_mul(b, pieces, r->nest.widths.at[level]);
    n.extents = values_copy(l->arena, n.extents);
    LAST(n.extents) = host_value(l, pieces);
    n.widths = lower_scalars(l, n.extents);
    Block *code = NEW(l->arena, Block);
    Builder builder = builder_start(l->program, code);
    builder.span = n.span;
    EACH (i, totals) {
        Column column = totals.at[i];
        Value *array =
            core_value(l->program, core_array_type(column.type, n.extents.len, n.extents.at), NULL);
        lower_bind_array(l, array,
                         ref_dense(b, column.memory, column.type, n.widths.len, n.widths.at));
        Value *operand = build_index(&builder, array, n.indices);
        PUSH(l->arena, &code->yields, operand);
    }
    n.par = arena_copy(l->arena, n.par, 1, sizeof *n.par);
    n.par->results = values_slice(n.par->results, n.par->par.row_count, totals.len);
    n.par->par.width = LAST(n.extents);
    n.par->par.row_count = 0;
    n.par->par.body = code;
    code->params = values_slice(n.indices, n.inner, 1);
    n.hoisted = (Stms){0};
    n.body = (Stage){.block = code, .stms = code->stms};
    nest_study(&n);
    kernel_reduce(&n);
}
