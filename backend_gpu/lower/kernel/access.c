// access.c: an abstract interpretation of a thread's code, in which each integer is a linear
// function of the nest's indices and each view is a linear offset with linear strides.
#include "backend_gpu/lower/kernel/access.h"

#include "backend_gpu/plan/traits.h"

enum { LARGEST_FORMULA = 64, COSTLY_OP = 12, MEMORY_OP = 3, EMIT_OP = 8 };

typedef struct {
    const Value *array;
    ImpVar *memory;
    Linear offset, *strides;
} Placement;

typedef struct {
    Lowering *l;
    size_t depth, loops;
    ImpExp *repeats;
    Map linears, placements, accumulates;
    Map free_values; // Of blocks.
    Answers answers;
    Survey found;
} Surveyor;

static Linear uniform(Lowering *l, size_t depth, ImpExp *base) {
    Linear x = {base, NEW_ARRAY(l->arena, ImpExp *, depth), .exact = base != NULL, .size = 1};
    for (size_t level = 0; level < depth; level++) x.slopes[level] = imp_i64(l->b, 0);
    return x;
}

static bool is_flat_at(Linear x, size_t level) {
    return x.slopes[level] && imp_is_int(x.slopes[level], 0);
}

static bool is_uniform(const Surveyor *s, Linear x) {
    for (size_t level = 0; level < s->depth; level++)
        if (!is_flat_at(x, level)) return false;
    return true;
}

static Linear anything(const Surveyor *s) {
    return (Linear){.slopes = NEW_ARRAY(s->l->arena, ImpExp *, s->depth), .loaded = true};
}

// Some unknown function of both.
static Linear mix(Surveyor *s, Linear x, Linear y) {
    Linear z = uniform(s->l, s->depth, NULL);
    for (size_t level = 0; level < s->depth; level++)
        if (!is_flat_at(x, level) || !is_flat_at(y, level)) z.slopes[level] = NULL;
    z.loaded = x.loaded || y.loaded;
    return z;
}

static Linear sum(Surveyor *s, PrimOp op, Linear x, Linear y) {
    Linear z = mix(s, x, y);
    if (x.size + y.size > LARGEST_FORMULA) return z;
    for (size_t level = 0; level < s->depth; level++)
        if (x.slopes[level] && y.slopes[level])
            z.slopes[level] = imp_binary(s->l->b, op, x.slopes[level], y.slopes[level]);
    if (x.base && y.base) z.base = imp_binary(s->l->b, op, x.base, y.base);
    z.exact = x.exact && y.exact;
    z.size = x.size + y.size;
    return z;
}

static Linear product(Surveyor *s, Linear x, Linear y) {
    if (!(y.base && is_uniform(s, y))) {
        if (x.base && is_uniform(s, x)) return product(s, y, x);
        return mix(s, x, y);
    }
    Linear z = mix(s, x, y);
    if (x.size + y.size > LARGEST_FORMULA) return z;
    for (size_t level = 0; level < s->depth; level++)
        if (x.slopes[level]) z.slopes[level] = imp_mul(s->l->b, x.slopes[level], y.base);
    if (x.base) z.base = imp_mul(s->l->b, x.base, y.base);
    z.exact = x.exact && y.exact;
    z.size = x.size + y.size;
    return z;
}

// Clamping and wrapping leave most neighbours neighbours.
static Linear mostly(Linear x, Linear other) {
    return (Linear){.slopes = x.slopes, .loaded = x.loaded || other.loaded, .size = x.size};
}

static Linear linear_of(Surveyor *s, const Value *v) {
    Linear *known = map_get(&s->linears, v);
    if (known) return *known;
    if (v->type.kind != CORE_SCALAR || !prim_is_int(v->type.elem)) {
        return uniform(s->l, s->depth, NULL);
    }
    return uniform(s->l, s->depth, imp_convert(s->l->b, PRIM_I64, lower_scalar(s->l, v)));
}

static void define(Surveyor *s, const Value *v, Linear x) {
    map_put(s->l->arena, &s->linears, v, arena_copy(s->l->arena, &x, 1, sizeof x));
}

static bool is_guarded_inside(Surveyor *s, const Stm *stm) {
    EACH (i, stm->guards)
        if (map_get(&s->linears, stm->guards.at[i])) return true;
    return false;
}

// NULL for an array that the thread makes, or chooses at run time.
static Placement *placement_of(Surveyor *s, const Value *array) {
    if (map_get(&s->linears, array)) return map_get(&s->placements, array);
    ArrayRef ref = lower_array(s->l, array);
    Placement *place = NEW(s->l->arena, Placement);
    *place = (Placement){array, ref.memory, uniform(s->l, s->depth, ref.offset),
                         NEW_ARRAY(s->l->arena, Linear, ref.rank)};
    for (size_t axis = 0; axis < ref.rank; axis++)
        place->strides[axis] = uniform(s->l, s->depth, ref.strides[axis]);
    return place;
}

static Linear element_of(Surveyor *s, const Placement *place, Values indices, const Stm *stm) {
    Linear address = place->offset;
    EACH (axis, indices) {
        Linear step = product(s, linear_of(s, indices.at[axis]), place->strides[axis]);
        address = sum(s, OP_ADD, address, step);
    }
    if (is_guarded_inside(s, stm)) address.exact = false;
    return address;
}

static void survey_view(Surveyor *s, const Stm *stm) {
    Placement *whole = placement_of(s, stm->view.array);
    if (!whole) return;
    View view = stm->view.view;
    Placement *part = NEW(s->l->arena, Placement);
    *part = (Placement){whole->array, whole->memory, element_of(s, whole, view.offsets, stm),
                        NEW_ARRAY(s->l->arena, Linear, view.steps.len)};
    EACH (k, view.steps) {
        ViewStep step = view.steps.at[k];
        part->strides[k] = product(s, linear_of(s, step.stride), whole->strides[step.axis]);
    }
    map_put(s->l->arena, &s->placements, stm->results.at[0], part);
}

static void survey_guarded_array(Surveyor *s, const Stm *stm) {
    Placement *whole = placement_of(s, stm->operand);
    if (!whole) return;
    Placement *same = arena_copy(s->l->arena, whole, 1, sizeof *whole);
    if (is_guarded_inside(s, stm)) same->offset.exact = false;
    map_put(s->l->arena, &s->placements, stm->results.at[0], same);
}

static void survey_read(Surveyor *s, Stm *stm) {
    Placement *place = placement_of(s, stm->index.array);
    if (!place) return;
    Access access = {stm,
                     place->memory,
                     stm->results.at[0]->type.elem,
                     element_of(s, place, stm->index.indices, stm),
                     place->array,
                     s->loops > 0,
                     s->repeats};
    PUSH(s->l->arena, &s->found.reads, access);
}

static void survey_whole_uses(Surveyor *s, Values values) {
    EACH (i, values) {
        const Value *v = values.at[i];
        Placement *place = value_is_array(v) ? map_get(&s->placements, v) : NULL;
        if (!place) continue;
        Access row = {.memory = place->memory,
                      .elem = v->type.elem,
                      .address = place->offset,
                      .array = place->array};
        PUSH(s->l->arena, &s->found.rows, row);
    }
}

static void survey_emit(Surveyor *s, const Stm *stm) {
    if (map_get(&s->linears, stm->emit.accumulator)) return;
    Stm *accumulate = stm_accumulate(stm);
    if (map_add(s->l->arena, &s->accumulates, accumulate))
        PUSH(s->l->arena, &s->found.accumulates, accumulate);
    s->found.emits_in_loop |= s->loops > 0;
    // A scatter's targets often rise with the index, even when they come from memory.
    bool ordered = !accumulate->accumulate.combiner.op;
    EACH (i, stm->emit.indices) {
        Linear index = linear_of(s, stm->emit.indices.at[i]);
        ordered |= index.slopes[s->depth - 1] && !is_flat_at(index, s->depth - 1);
    }
    s->found.emits_in_order |= ordered;
}

static Linear survey_prim(Surveyor *s, const Stm *stm, Linear unknown) {
    Value *const *args = stm->prim.args;
    PrimType type = stm->results.at[0]->type.elem;
    if (!prim_is_int(type)) return unknown;
    Linear x = linear_of(s, args[0]), result;
    switch (stm->prim.op) {
    case OP_ADD:
    case OP_SUB: result = sum(s, stm->prim.op, x, linear_of(s, args[1])); break;
    case OP_MUL: result = product(s, x, linear_of(s, args[1])); break;
    case OP_CONVERT: return prim_is_int(args[0]->type.elem) ? mostly(x, x) : unknown;
    case OP_MOD:
    case OP_REM:
    case OP_MIN:
    case OP_MAX: {
        Linear y = linear_of(s, args[1]);
        if (is_uniform(s, y)) return mostly(x, y);
        return is_uniform(s, x) && prim_info(stm->prim.op)->flags == PRIM_COMMUTES ? mostly(y, x)
                                                                                   : unknown;
    }
    default: return unknown;
    }
    if (type != PRIM_I64 || is_guarded_inside(s, stm)) result.exact = false;
    return result;
}

static void survey_block(Surveyor *s, const Block *block);

// The index, if there is one, is the last parameter.
static void survey_repeated(Surveyor *s, const Block *body, Linear carried, const Value *count) {
    EACH (i, body->params) define(s, body->params.at[i], carried);
    if (count) define(s, LAST(body->params), uniform(s->l, s->depth, NULL));
    ImpExp *repeats = s->repeats;
    Linear trips = count ? linear_of(s, count) : (Linear){0};
    s->repeats = repeats && trips.base && is_uniform(s, trips)
                     ? imp_mul(s->l->b, repeats, trips.base)
                     : NULL;
    s->loops++;
    survey_block(s, body);
    s->loops--;
    s->repeats = repeats;
}

static void survey_combiner(Surveyor *s, const Combiner *combiner, Linear operands) {
    operands.loaded = true;
    if (combiner->op) survey_repeated(s, combiner->op, operands, NULL);
}

static bool any_loaded(Surveyor *s, Values values) {
    EACH (i, values)
        if (linear_of(s, values.at[i]).loaded) return true;
    return false;
}

static bool view_is_loaded(Surveyor *s, View view) {
    EACH (k, view.steps)
        if (linear_of(s, view.steps.at[k].stride).loaded) return true;
    return any_loaded(s, view.offsets);
}

// Whether garbage in memory could make the statement go out of bounds, or loop for ever.
static bool trusts_memory(Surveyor *s, const Stm *stm, Linear inputs) {
    EACH (i, stm->results)
        if (any_loaded(s, value_dims(stm->results.at[i]))) return true;
    switch (stm->kind) {
    case STM_CALL: return true;
    case STM_INDEX: return any_loaded(s, stm->index.indices);
    case STM_VIEW: return view_is_loaded(s, stm->view.view);
    case STM_UPDATE: return view_is_loaded(s, stm->update.view);
    case STM_LOOP: return stm->loop.count ? linear_of(s, stm->loop.count).loaded : inputs.loaded;
    case STM_PAR: return linear_of(s, stm->par.width).loaded;
    default: return false;
    }
}

// Notes what the statement reads and emits, at any depth.
static void survey_accesses(Surveyor *s, Stm *stm, Linear inputs) {
    switch (stm->kind) {
    case STM_GUARD:
        if (value_is_array(stm->operand)) survey_guarded_array(s, stm);
        break;
    case STM_INDEX: survey_read(s, stm); break;
    case STM_VIEW: survey_view(s, stm); break;
    case STM_UPDATE: survey_whole_uses(s, VALUES(stm->update.value)); break;
    case STM_COPY: survey_whole_uses(s, VALUES(stm->operand)); break;
    case STM_EMIT:
        survey_whole_uses(s, stm->emit.values);
        survey_emit(s, stm);
        break;
    case STM_IF:
        survey_block(s, stm->branch.arms[0]);
        survey_block(s, stm->branch.arms[1]);
        break;
    case STM_LOOP:
        survey_whole_uses(s, stm->loop.initial);
        survey_repeated(s, stm->loop.body, inputs, stm->loop.count);
        break;
    case STM_PAR:
        survey_repeated(s, stm->par.body, inputs, stm->par.width);
        EACH (i, stm->par.reductions) survey_combiner(s, &stm->par.reductions.at[i], inputs);
        break;
    case STM_SCAN:
        EACH (i, stm->scan.combiners) survey_combiner(s, &stm->scan.combiners.at[i], inputs);
        break;
    case STM_ACCUMULATE: survey_combiner(s, &stm->accumulate.combiner, inputs); break;
    default: break;
    }
}

// `inputs` is some unknown function of all that the statement uses.
static Linear result_of(Surveyor *s, const Stm *stm, Linear inputs) {
    if (stm->kind == STM_PRIM) return survey_prim(s, stm, inputs);
    if (stm->kind == STM_SCAN) return anything(s);
    if (stm->kind == STM_ACCUMULATE) inputs.loaded = true;
    if (stm->kind != STM_GUARD || value_is_array(stm->operand)) return inputs;
    Linear operand = linear_of(s, stm->operand);
    operand.exact &= !is_guarded_inside(s, stm);
    return operand;
}

static void survey_stm(Surveyor *s, Stm *stm) {
    Linear inputs = uniform(s->l, s->depth, NULL);
    Values operands = stm_free_values_remembered(s->l->arena, &s->free_values, stm);
    EACH (i, operands) inputs = mix(s, inputs, linear_of(s, operands.at[i]));
    inputs.loaded |= stm_any_remembered(&s->answers, stm, stm_reads_element, NULL);
    survey_accesses(s, stm, inputs);
    Linear result = result_of(s, stm, inputs);
    EACH (i, stm->results) define(s, stm->results.at[i], result);
    s->found.can_fail |= stm->kind == STM_ASSERT || stm->kind == STM_CALL;
    s->found.trusts_memory |= trusts_memory(s, stm, inputs);
}

static void survey_block(Surveyor *s, const Block *block) {
    EACH (i, block->stms) survey_stm(s, block->stms.at[i]);
}

Survey survey_code(Lowering *l, const Block *code, Values totals, Stms epilogue) {
    Surveyor s = {
        .l = l, .depth = code->params.len, .repeats = imp_i64(l->b, 1), .answers.arena = l->arena};
    EACH (level, code->params) {
        Linear index = uniform(l, s.depth, imp_i64(l->b, 0));
        index.slopes[level] = imp_i64(l->b, 1);
        define(&s, code->params.at[level], index);
    }
    survey_block(&s, code);
    Linear total = anything(&s);
    total.slopes[s.depth - 1] = imp_i64(l->b, 0);
    EACH (i, totals) define(&s, totals.at[i], total);
    survey_block(&s, &(Block){.stms = epilogue});
    return s.found;
}

bool combiner_is_harmless(const Combiner *combiner) {
    Block *op = combiner->op;
    return cost_of(op->stms) < COST_UNBOUNDED && !block_contains(op, STM_ASSERT) &&
           !block_contains(op, STM_INDEX);
}

const Stm *combiner_plain_op(const Combiner *combiner, size_t component) {
    const Block *op = combiner->op;
    const Stm *s = value_def(op->yields.at[component], STM_PRIM);
    if (!s || s->guards.len || !(prim_info(s->prim.op)->flags & PRIM_COMMUTES)) return NULL;
    Value *left = op->params.at[component], *right = op->params.at[op->yields.len + component];
    Value *const *args = s->prim.args;
    return (args[0] == left && args[1] == right) || (args[0] == right && args[1] == left) ? s
                                                                                          : NULL;
}

static size_t cost_of_stm(const Stm *s) {
    switch (s->kind) {
    case STM_PRIM: return prim_info(s->prim.op)->flags & PRIM_COSTLY ? COSTLY_OP : 1;
    case STM_INDEX: return MEMORY_OP;
    case STM_ASSERT: return MEMORY_OP + s->check.args.len;
    case STM_IF: return 1 + cost_of(s->branch.arms[0]->stms) + cost_of(s->branch.arms[1]->stms);
    case STM_EMIT: {
        EACH (i, s->emit.values)
            if (value_is_array(s->emit.values.at[i])) return COST_UNBOUNDED;
        const Block *op = stm_accumulate(s)->accumulate.combiner.op;
        return EMIT_OP * s->emit.values.len + (op ? EMIT_OP * cost_of(op->stms) : 0);
    }
    case STM_GUARD:
    case STM_OPAQUE:
    case STM_TUNABLE:
    case STM_VIEW:
    case STM_SCAN: return 0;
    default: return COST_UNBOUNDED;
    }
}

size_t cost_of(Stms stms) {
    size_t cost = 0;
    EACH (i, stms) {
        cost += cost_of_stm(stms.at[i]);
        if (cost >= COST_UNBOUNDED) return COST_UNBOUNDED;
    }
    return cost;
}

Access access_of_place(Lowering *l, ArrayRef place, size_t depth) {
    Linear address = uniform(l, depth, place.offset);
    for (size_t level = 0; level < depth && level < place.rank; level++)
        address.slopes[level] = place.strides[level];
    return (Access){.memory = place.memory, .elem = place.elem, .address = address};
}

ImpExp *access_address(ImpBuilder *b, const Access *access, ImpExps indices) {
    ImpExp *address = access->address.base;
    EACH (level, indices)
        address = imp_add(b, address, imp_mul(b, indices.at[level], access->address.slopes[level]));
    return address;
}

bool access_is_flat(const Access *access, ImpExps widths) {
    ArrayRef walked = {.rank = widths.len, .dims = widths.at, .strides = access->address.slopes};
    return ref_is_dense(walked);
}

bool access_ignores(const Access *access, size_t level) {
    return is_flat_at(access->address, level);
}

bool access_is_adjacent(const Access *access, size_t level) {
    const ImpExp *slope = access->address.slopes[level];
    return slope && (imp_is_int(slope, 1) || imp_is_int(slope, -1));
}

bool access_is_gather(const Access *access, size_t level) {
    return access->address.loaded && !access->address.slopes[level];
}
