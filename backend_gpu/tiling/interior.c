// interior.c: copies code while it follows each integer as a linear function of the indices,
// and replaces what such functions decide. Short loops are unrolled, so that a convolution's reads
// are at constant offsets too.
#include "backend_gpu/tiling/interior.h"

enum {
    LARGEST_FORMULA = 96,
    LONGEST_UNROLLED = 32,
    MOST_STATEMENTS = 4096,
    MOST_READS = 128,
    MOST_WRAPS = 4,
    DEEPEST_CHECK = 8,
    LARGEST_UNROLLED_BODY = 1024, // Counting each trip.
    SHORTEST_WITH_EDGES = 8,
    MOST_UNROLLED_TRIPS = 81, // Of nested loops together, if they could be levels instead.
    MOST_LOOPS = 6,
};

// What is known of a scalar of the copy. An integer equals `affine` modulo its type's range.
typedef struct {
    ImpExp *on_host; // NULL unless the host can compute it.
    size_t size;     // Of that expression.
    Scalar sample;
    bool is_linear;
    Affine affine;
} Meaning;

static Meaning meaning_of(Interior *in, const Value *v);

static Meaning linear(Affine x) {
    return (Meaning){.is_linear = x.size <= LARGEST_FORMULA, .affine = x};
}

static Meaning hosted(Interior *in, ImpExp *value, Scalar sample, size_t size) {
    Meaning m = {.on_host = value, .size = size, .sample = sample};
    m.is_linear = prim_is_int(value->type);
    if (!m.is_linear) return m;
    m.affine =
        affine_uniform(&in->box, imp_convert(in->n->b, PRIM_I64, value), scalar_to_int(sample));
    m.affine.size = size;
    return m;
}

static void set_meaning(Interior *in, const Value *v, Meaning m) {
    Arena *arena = in->n->l->arena;
    map_put(arena, &in->meanings, v, arena_copy(arena, &m, 1, sizeof m));
}

static bool is_own(const Interior *in, const Value *v) {
    return !v->is_constant && v->id >= in->first_own_id;
}

bool interior_has_guards(const Interior *in, const Stm *s) {
    EACH (i, s->guards)
        if (is_own(in, renamed(&in->renaming, s->guards.at[i]))) return true;
    return false;
}

// Assumes that the value is its linear function exactly.
static Affine exactly(Interior *in, const Value *v) {
    Meaning m = meaning_of(in, v);
    PrimType type = v->type.elem;
    Box *box = &in->box;
    bool narrow = prim_type_bytes(type) < sizeof(int64_t);
    if (narrow && m.on_host) return m.affine;
    box_assume_moderate(box, m.affine);
    if (type != PRIM_I64)
        box_assume_nonnegative(box, affine_plus(m.affine, -scalar_to_int(scalar_lowest(type))));
    if (narrow) {
        Affine highest = affine_constant(box, scalar_to_int(scalar_highest(type)));
        box_assume_nonnegative(box, affine_difference(box, highest, m.affine));
    }
    return m.affine;
}

// Whether `exactly` would assume something that is typically true.
static bool is_typically_exact(Interior *in, const Value *v) {
    Meaning m = meaning_of(in, v);
    if (!m.is_linear) return false;
    SampleRange range = affine_sample_range(&in->box, m.affine);
    int64_t least = prim_is_signed(v->type.elem) ? -((int64_t)1 << 48) : 0, most = (int64_t)1 << 48;
    if (prim_type_bytes(v->type.elem) < sizeof(int64_t)) {
        least = scalar_to_int(scalar_lowest(v->type.elem));
        most = scalar_to_int(scalar_highest(v->type.elem));
    }
    return least <= range.least && range.most <= most;
}

static Meaning meaning_on_host(Interior *in, const Stm *s) {
    ImpExp *args[PRIM_MAX_ARITY] = {0};
    Scalar samples[PRIM_MAX_ARITY];
    size_t size = 1;
    for (size_t i = 0; i < prim_info(s->prim.op)->arity; i++) {
        Meaning arg = meaning_of(in, s->prim.args[i]);
        args[i] = arg.on_host;
        samples[i] = arg.sample;
        size += arg.size;
        if (!arg.on_host || size > LARGEST_FORMULA) return (Meaning){0};
    }
    PrimType type = s->results.at[0]->type.elem;
    return hosted(in, imp_prim(in->n->b, s->prim.op, args, type),
                  prim_eval(s->prim.op, samples, type), size);
}

static Meaning meaning_of_conversion(Interior *in, const Value *from, PrimType to) {
    Meaning m = meaning_of(in, from);
    if (prim_type_bytes(to) <= prim_type_bytes(from->type.elem)) return linear(m.affine);
    if (!is_typically_exact(in, from)) return (Meaning){0};
    if (prim_is_unsigned(to)) box_assume_nonnegative(&in->box, m.affine);
    return linear(exactly(in, from));
}

static Meaning meaning_of_prim(Interior *in, const Stm *s) {
    Meaning none = {0}, on_host = meaning_on_host(in, s);
    PrimType type = s->results.at[0]->type.elem;
    if (on_host.on_host || !prim_is_int(type)) return on_host;
    const Box *box = &in->box;
    Meaning x = meaning_of(in, s->prim.args[0]);
    if (!x.is_linear) return none;
    Affine zero = affine_constant(box, 0);
    if (s->prim.op == OP_CONVERT) return meaning_of_conversion(in, s->prim.args[0], type);
    if (s->prim.op == OP_NEG) return linear(affine_difference(box, zero, x.affine));
    if (prim_info(s->prim.op)->arity != 2) return none;
    Meaning y = meaning_of(in, s->prim.args[1]);
    if (!y.is_linear) return none;
    switch (s->prim.op) {
    case OP_ADD: return linear(affine_step(box, x.affine, y.affine, affine_constant(box, 1)));
    case OP_SUB: return linear(affine_difference(box, x.affine, y.affine));
    case OP_MUL:
        if (y.on_host) return linear(affine_step(box, zero, x.affine, y.affine));
        return x.on_host ? linear(affine_step(box, zero, y.affine, x.affine)) : none;
    default: return none;
    }
}

// A statement's operands are given their meanings before it is, so this never recurses far.
static Meaning meaning_of(Interior *in, const Value *v) {
    const Meaning *known = map_get(&in->meanings, v);
    if (known) return *known;
    Meaning m = {0};
    if (v->type.kind != CORE_SCALAR || prim_is_float(v->type.elem)) return m;
    if (!is_own(in, v))
        m = hosted(in, lower_scalar(in->n->l, v),
                   scalar_from_int(v->type.elem, sample_of(&in->samples, v)), 1);
    else if (value_def(v, STM_PRIM) && !interior_has_guards(in, v->def))
        m = meaning_of_prim(in, v->def);
    // The indices may cancel, as in the length of a slice.
    if (m.is_linear && !m.on_host && v->type.elem == PRIM_I64 &&
        affine_is_uniform(&in->box, m.affine))
        m = hosted(in, term_exp(in->n->b, m.affine.base),
                   scalar_from_int(PRIM_I64, m.affine.base.sample), m.affine.size);
    set_meaning(in, v, m);
    return m;
}

// Deciding.

static bool can_compare(Interior *in, const Value *x, const Value *y) {
    return is_typically_exact(in, x) && is_typically_exact(in, y);
}

static void note_simplified(Interior *in, Affine x) {
    in->simplified += !affine_ignores(x, in->n->inner + (in->channels.count > 0));
}

// Assumes that x + gap <= y.
static void assume_ordered(Interior *in, const Value *x, int64_t gap, const Value *y) {
    Affine from = exactly(in, x), distance = affine_difference(&in->box, exactly(in, y), from);
    box_assume_nonnegative(&in->box, affine_plus(distance, -gap));
    note_simplified(in, distance);
}

// Assumes that x + gap <= y, if that is typical and depends on an index.
static bool try_ordered(Interior *in, const Value *x, int64_t gap, const Value *y) {
    if (!can_compare(in, x, y)) return false;
    Meaning from = meaning_of(in, x), to = meaning_of(in, y);
    if (from.on_host && to.on_host) return false;
    Affine distance = affine_difference(&in->box, to.affine, from.affine);
    if (affine_sample_range(&in->box, distance).least < gap) return false;
    assume_ordered(in, x, gap, y);
    return true;
}

// Assumes that a check holds, if the host can tell where it does. It may do so in part, and fail.
static bool try_truth(Interior *in, const Value *v, bool truth, size_t depth) {
    ImpBuilder *b = in->n->b;
    ImpExp *on_host = meaning_of(in, v).on_host;
    if (on_host && !imp_is_int(on_host, !truth)) {
        box_assume(&in->box, truth ? on_host : imp_not(b, on_host));
        return true;
    }
    const Stm *s = on_host || !depth ? NULL : value_def(v, STM_PRIM);
    if (!s) return false;
    Value *const *args = s->prim.args;
    if (s->prim.op == OP_NOT) return try_truth(in, args[0], !truth, depth - 1);
    if (s->prim.op == (truth ? OP_AND : OP_OR))
        return try_truth(in, args[0], truth, depth - 1) && try_truth(in, args[1], truth, depth - 1);
    bool strict = s->prim.op == OP_LT;
    if ((!strict && s->prim.op != OP_LE) || !can_compare(in, args[0], args[1])) return false;
    assume_ordered(in, args[!truth], strict == truth, args[truth]);
    return true;
}

// x less the multiple of y that typically leaves its remainder.
static Value *decide_remainder(Interior *in, PrimOp op, Value *x, Value *y) {
    Meaning divisor = meaning_of(in, y);
    if (!divisor.on_host || !can_compare(in, x, y) || meaning_of(in, x).on_host) return NULL;
    int64_t size = scalar_to_int(divisor.sample);
    SampleRange range = affine_sample_range(&in->box, meaning_of(in, x).affine);
    if (size <= 0 || size > INT32_MAX || (op == OP_REM && range.least < 0)) return NULL;
    int64_t times = range.least / size - (range.least % size < 0);
    if (times < -MOST_WRAPS || times > MOST_WRAPS || range.most >= (times + 1) * size) return NULL;
    Box *box = &in->box;
    Affine modulus = exactly(in, y);
    Affine rest = affine_step(box, exactly(in, x), modulus, affine_constant(box, -times));
    box_assume_nonnegative(box, rest);
    box_assume_nonnegative(box, affine_plus(affine_difference(box, modulus, rest), -1));
    note_simplified(in, rest);
    Builder *b = &in->builder;
    Value *multiple = build_binary(b, OP_MUL, y, core_int(b->program, x->type.elem, times));
    return build_binary(b, OP_SUB, x, multiple);
}

// A remainder by a constant power of two has become a mask by now.
static Value *decide_mask(Interior *in, Value *x, const Value *mask) {
    int64_t bits = 0;
    if (!value_as_int(mask, &bits) || bits <= 0 || bits >= INT32_MAX || (bits & (bits + 1)))
        return NULL;
    Value *modulus = core_int(in->builder.program, x->type.elem, bits + 1);
    return decide_remainder(in, OP_MOD, x, modulus);
}

// Whether x runs over a whole grid and y is a size, which is then typically the grid's.
static bool is_flat_subscript(Interior *in, const Value *x, const Value *y) {
    if (y->def || y->is_constant || is_own(in, y) || !can_compare(in, x, y)) return false;
    int64_t size = scalar_to_int(meaning_of(in, y).sample);
    return size > SAMPLE_EDGE &&
           affine_sample_range(&in->box, meaning_of(in, x).affine).least > 4 * size;
}

static Value *decide_order(Interior *in, bool strict, Value *x, Value *y) {
    Program *p = in->builder.program;
    if (!strict && y == core_constant(p, scalar_highest(y->type.elem))) return core_bool(p, true);
    if (is_flat_subscript(in, x, y)) {
        assume_ordered(in, x, strict, y);
        return core_bool(p, true);
    }
    if (try_ordered(in, x, strict, y)) return core_bool(p, true);
    return try_ordered(in, y, !strict, x) ? core_bool(p, false) : NULL;
}

// What the operation gives throughout the box, or NULL.
static Value *decide(Interior *in, PrimOp op, Value *x, Value *y) {
    Program *p = in->builder.program;
    switch (op) {
    case OP_LT:
    case OP_LE: return decide_order(in, op == OP_LT, x, y);
    case OP_QUOT: // A check that has left its loop divides by the subscript's stride.
        return prim_is_signed(y->type.elem) && value_is_int(y, -1)
                   ? build_unary(&in->builder, OP_NEG, x)
                   : NULL;
    case OP_EQ:
    case OP_NE:
        return try_ordered(in, x, 1, y) || try_ordered(in, y, 1, x) ? core_bool(p, op == OP_NE)
                                                                    : NULL;
    case OP_MIN:
    case OP_MAX:
        if (try_ordered(in, x, 0, y)) return op == OP_MIN ? x : y;
        return try_ordered(in, y, 0, x) ? (op == OP_MIN ? y : x) : NULL;
    case OP_ABS: return try_ordered(in, core_int(p, x->type.elem, 0), 0, x) ? x : NULL;
    case OP_AND: return decide_mask(in, x, y);
    case OP_MOD:
    case OP_REM: return decide_remainder(in, op, x, y);
    default: return NULL;
    }
}

static Value *decide_prim(Interior *in, const Stm *s) {
    Value *x = renamed(&in->renaming, s->prim.args[0]);
    if (!prim_is_int(x->type.elem)) return NULL;
    bool binary = prim_info(s->prim.op)->arity == 2;
    return decide(in, s->prim.op, x, binary ? renamed(&in->renaming, s->prim.args[1]) : NULL);
}

// Reads.

// Goes through the copy's own views to an array of the host's. NULL if an index is not linear.
static const Value *locate(Interior *in, const Value *array, Affine **indices) {
    Arena *arena = in->n->l->arena;
    while (is_own(in, array)) {
        const Stm *s = value_def(array, STM_VIEW);
        if (!s || interior_has_guards(in, s)) return NULL;
        View view = s->view.view;
        Affine *outer = NEW_ARRAY(arena, Affine, view.offsets.len);
        EACH (axis, view.offsets) {
            Meaning offset = meaning_of(in, view.offsets.at[axis]);
            if (!offset.is_linear) return NULL;
            outer[axis] = offset.affine;
        }
        EACH (k, view.steps) {
            ViewStep step = view.steps.at[k];
            Meaning stride = meaning_of(in, step.stride);
            if (!stride.on_host) return NULL;
            outer[step.axis] =
                affine_step(&in->box, outer[step.axis], (*indices)[k], stride.affine);
            if (outer[step.axis].size > LARGEST_FORMULA) return NULL;
        }
        *indices = outer;
        array = s->view.array;
    }
    return array;
}

static void assume_in_bounds(Interior *in, Affine index, const Value *dimension) {
    Box *box = &in->box;
    box_assume_moderate(box, index);
    box_assume_nonnegative(box, index);
    Affine room = affine_difference(box, exactly(in, dimension), index);
    box_assume_nonnegative(box, affine_plus(room, -1));
}

// Makes an address that moves by pixels and channels one that moves with the innermost index.
static bool join_channels(Interior *in, Affine *address) {
    ImpBuilder *b = in->n->b;
    if (!in->channels.count) return true;
    Term *column = &address->slopes[in->n->inner], *pixel = column + 1, *channel = column + 2;
    if (pixel->sample != sample_step(0, channel->sample, in->channels.count)) return false;
    ImpExp *whole = imp_mul(b, term_exp(b, *channel), imp_i64(b, in->channels.count));
    box_assume(&in->box, imp_eq(b, term_exp(b, *pixel), whole));
    Term zero = *column;
    *column = *channel;
    *pixel = *channel = zero;
    return true;
}

static Value *lift_read(Interior *in, const Stm *s) {
    Lowering *l = in->n->l;
    Box *box = &in->box;
    Affine *indices = NEW_ARRAY(l->arena, Affine, s->index.indices.len);
    EACH (axis, s->index.indices) {
        Meaning index = meaning_of(in, renamed(&in->renaming, s->index.indices.at[axis]));
        if (!index.is_linear) return NULL;
        indices[axis] = index.affine;
    }
    const Value *array = locate(in, renamed(&in->renaming, s->index.array), &indices);
    if (!array || in->reads.len == MOST_READS) return NULL;
    LinearRead read = {interior_input(in, s->results.at[0]), lower_array(l, array), {{0}, 0, 0}};
    SampleLayout layout = sample_layout(&in->samples, array);
    read.address = affine_uniform(box, read.array.offset, layout.offset);
    for (size_t axis = 0; axis < read.array.rank; axis++) {
        Affine stride = affine_uniform(box, read.array.strides[axis], layout.strides[axis]);
        read.address = affine_step(box, read.address, indices[axis], stride);
    }
    if (!join_channels(in, &read.address)) return NULL;
    EACH (i, in->reads) {
        const LinearRead *known = &in->reads.at[i];
        if (known->array.memory == read.array.memory && known->array.elem == read.array.elem &&
            known->address.base.sample == read.address.base.sample &&
            affine_same(box, known->address, read.address))
            return known->value;
    }
    for (size_t axis = 0; in->speculative && axis < read.array.rank; axis++)
        assume_in_bounds(in, indices[axis], array->type.dims[axis]);
    PUSH(l->arena, &in->reads, read);
    return read.value;
}

// Copying.

static Block *copy_arm(Interior *in, const Block *arm) {
    bool speculative = in->speculative;
    in->speculative = true;
    in->open_arms++;
    build_open(&in->builder);
    Block *copy = build_close(&in->builder, interior_inline(in, arm, (Values){0}));
    in->open_arms--;
    in->speculative = speculative;
    return copy;
}

static Values copy_branch(Interior *in, const Stm *s) {
    Value *condition = renamed(&in->renaming, s->branch.condition);
    if (condition->is_constant)
        return interior_inline(in, s->branch.arms[value_is_int(condition, false)], (Values){0});
    Block *then = copy_arm(in, s->branch.arms[0]);
    Block *otherwise = copy_arm(in, s->branch.arms[1]);
    return build_if(&in->builder, condition, then, otherwise);
}

static void count_stm(Visitor *v, Stm *s) {
    (void)s;
    ++*(size_t *)v->data;
}

static Block *body_of(const Stm *fold) {
    return fold->kind == STM_LOOP ? fold->loop.body : fold->par.body;
}

// The trips of a loop that is short enough to unroll, else -1.
static int64_t few_trips(const Interior *in, const Stm *fold) {
    int64_t trips = 0;
    if (!value_as_int(renamed(&in->renaming, fold_trips(fold)), &trips)) return -1;
    size_t size = 0;
    block_visit(&(Visitor){.block = block_visit, .stm = count_stm, .data = &size}, body_of(fold));
    bool few =
        trips >= 0 && trips <= LONGEST_UNROLLED && (size_t)trips * size <= LARGEST_UNROLLED_BODY;
    return few ? trips : -1;
}

Values interior_neutral(Interior *in, Combiners combiners) {
    Values neutral = {0};
    EACH (i, combiners) PUSH_ALL(in->builder.arena, &neutral, combiners.at[i].neutral);
    return interior_values(in, neutral);
}

Values interior_combine(Interior *in, Combiners combiners, Values left, Values right) {
    Values combined = {0};
    EACH (i, combiners) {
        size_t first = combined.len, count = combiners.at[i].neutral.len;
        Values args = values_concat(in->builder.arena, values_slice(left, first, count),
                                    values_slice(right, first, count));
        Values part = interior_inline(in, combiners.at[i].op, args);
        PUSH_ALL(in->builder.arena, &combined, part);
    }
    return combined;
}

static Values copy_start(Interior *in, const Stm *fold) {
    return fold->kind == STM_LOOP ? interior_values(in, fold->loop.initial)
                                  : interior_neutral(in, fold->par.reductions);
}

static Values copy_trip(Interior *in, const Stm *fold, Values carried, Value *trip) {
    if (fold->kind == STM_PAR)
        return interior_combine(in, fold->par.reductions, carried,
                                interior_inline(in, fold->par.body, VALUES(trip)));
    Value *index = build_convert(&in->builder, fold->loop.count->type.elem, trip);
    meaning_of(in, index);
    return interior_inline(in, fold->loop.body,
                           values_concat(in->builder.arena, carried, VALUES(index)));
}

static Values unroll_fold(Interior *in, const Stm *fold, int64_t trips) {
    Values carried = copy_start(in, fold);
    for (int64_t trip = 0; trip < trips; trip++)
        carried = copy_trip(in, fold, carried, core_i64(in->builder.program, trip));
    return carried;
}

static void set_level(Interior *in, size_t level, Value *index, ImpExp *width, int64_t sample) {
    in->box.widths.at[level] = imp_convert(in->n->b, PRIM_I64, width);
    in->box.sample_widths[level] = sample < 1 ? 1 : sample;
    in->indices.at[level] = index;
    set_meaning(in, index, linear(affine_index(&in->box, level)));
}

static Values copy_as_level(Interior *in, const Stm *fold) {
    Builder *b = &in->builder;
    Meaning trips = meaning_of(in, renamed(&in->renaming, fold_trips(fold)));
    Value *count = core_value(b->program, core_scalar_type(PRIM_I64), NULL);
    lower_bind_scalar(in->n->l, count, imp_convert(in->n->b, PRIM_I64, trips.on_host));
    Values initial = copy_start(in, fold), carried = {0};
    build_open(b);
    EACH (i, initial) {
        Value *param = build_param(b, initial.at[i]->type, fold->results.at[i]->name);
        PUSH(b->arena, &carried, param);
    }
    Value *trip = build_param(b, count->type, NULL);
    set_level(in, in->next_level++, trip, trips.on_host, scalar_to_int(trips.sample));
    Block *body = build_close(b, copy_trip(in, fold, carried, trip));
    Values results = build_loop(b, initial, count, 0, body);
    PUSH(b->arena, &in->loops, results.at[0]->def);
    return results;
}

// The most trips that a statement within the fold makes, up to just over MOST_UNROLLED_TRIPS.
static int64_t nested_trips(const Stm *fold) {
    int64_t own = 0, most = 1, many = MOST_UNROLLED_TRIPS + 1;
    if (!value_as_int(fold_trips(fold), &own) || own < 0 || own > many) return many;
    EACH (i, body_of(fold)->stms) {
        const Stm *s = body_of(fold)->stms.at[i];
        int64_t inner = fold_trips(s) ? nested_trips(s) : 1;
        if (inner > most) most = inner;
    }
    return own * most < many ? own * most : many;
}

static bool can_be_level(Interior *in, const Stm *fold) {
    return in->next_level < in->indices.len && !in->open_arms && fold->results.len &&
           meaning_of(in, renamed(&in->renaming, fold_trips(fold))).on_host;
}

static bool replace_one(Interior *in, const Stm *s, Value *v) {
    if (v) rename_all(&in->builder, &in->renaming, s->results, VALUES(v));
    return v != NULL;
}

static bool replace_all(Interior *in, const Stm *s, Values values) {
    rename_all(&in->builder, &in->renaming, s->results, values);
    return true;
}

static bool simplify_fold(Interior *in, const Stm *fold) {
    int64_t trips = few_trips(in, fold);
    if (can_be_level(in, fold) && (trips < 0 || nested_trips(fold) > MOST_UNROLLED_TRIPS))
        return replace_all(in, fold, copy_as_level(in, fold));
    return trips >= 0 && replace_all(in, fold, unroll_fold(in, fold, trips));
}

// A pixel and a channel are computed from the innermost index, but followed as levels.
static bool copy_channel_part(Interior *in, const Stm *s) {
    const Value *v = s->results.at[0];
    if (v != in->channels.pixel && v != in->channels.channel) return false;
    build_clone(&in->builder, &in->renaming, s);
    size_t level = in->n->indices.len + (v == in->channels.channel);
    set_meaning(in, renamed(&in->renaming, s->results.at[0]),
                linear(affine_index(&in->box, level)));
    return true;
}

// False if the statement must be copied as it is.
static bool simplify(Interior *in, const Stm *s) {
    switch (s->kind) {
    case STM_PRIM: return copy_channel_part(in, s) || replace_one(in, s, decide_prim(in, s));
    case STM_INDEX: return replace_one(in, s, lift_read(in, s));
    case STM_GUARD: return replace_one(in, s, renamed(&in->renaming, s->operand));
    case STM_ASSERT:
        return try_truth(in, renamed(&in->renaming, s->check.holds), true, DEEPEST_CHECK) &&
               replace_one(in, s, core_bool(in->builder.program, true));
    case STM_IF: return replace_all(in, s, copy_branch(in, s));
    default: return fold_trips(s) && simplify_fold(in, s);
    }
}

void interior_copy(Interior *in, Stms stms) {
    EACH (i, stms) {
        const Stm *s = stms.at[i];
        in->builder.span = s->span;
        bool affordable = in->budget > 0;
        in->budget -= affordable;
        if (!affordable || interior_has_guards(in, s) || !simplify(in, s))
            build_clone(&in->builder, &in->renaming, s);
        EACH (k, s->results) meaning_of(in, renamed(&in->renaming, s->results.at[k]));
    }
}

Values interior_values(Interior *in, Values originals) {
    return renamed_all(&in->builder, &in->renaming, originals);
}

Values interior_inline(Interior *in, const Block *block, Values args) {
    rename_all(&in->builder, &in->renaming, block->params, args);
    interior_copy(in, block->stms);
    return interior_values(in, block->yields);
}

Value *interior_input(Interior *in, const Value *like) {
    return core_value(in->builder.program, like->type, like->name);
}

// The levels after those of `extents` have one index each, until a loop takes them.
static void add_levels(Interior *in, Values extents, size_t spare, bool whole) {
    Lowering *l = in->n->l;
    size_t count = extents.len + spare;
    in->box = (Box){.b = l->b,
                    .widths = exps_new(l->arena, count),
                    .sample_widths = NEW_ARRAY(l->arena, int64_t, count),
                    .margins = NEW_ARRAY(l->arena, int64_t, count),
                    .first_whole = extents.len};
    in->indices = (Values){NEW_ARRAY(l->arena, Value *, count), count, count};
    in->next_level = extents.len;
    for (size_t level = 0; level < count; level++) {
        const Value *extent = level < extents.len ? extents.at[level] : core_i64(l->program, 1);
        int64_t width = sample_of(&in->samples, extent);
        set_level(in, level, core_value(l->program, core_scalar_type(PRIM_I64), NULL),
                  lower_scalar(l, extent), width);
        if (!whole && width >= SHORTEST_WITH_EDGES)
            in->box.margins[level] = width / 4 < SAMPLE_EDGE ? width / 4 : SAMPLE_EDGE;
    }
    rename_all(&in->builder, &in->renaming, in->n->indices, in->indices);
}

static Interior *start_copy(Nest *n) {
    Lowering *l = n->l;
    Interior *in = NEW(l->arena, Interior);
    *in = (Interior){.n = n, .code = NEW(l->arena, Block), .budget = MOST_STATEMENTS};
    in->speculative = n->guarded;
    in->builder = builder_start(l->program, in->code);
    in->first_own_id = l->program->value_count;
    in->samples.arena = l->arena;
    return in;
}

static void note_sizes(Interior *in, Values extents, Values uses) {
    EACH (level, extents) samples_note_size(&in->samples, extents.at[level]);
    EACH (i, uses)
        if (value_is_array(uses.at[i])) samples_note_size(&in->samples, uses.at[i]);
}

Interior *interior_new(Nest *n, Values uses, Value *steps) {
    Interior *in = start_copy(n);
    Values extents = values_copy(n->l->arena, n->extents);
    if (steps) PUSH(n->l->arena, &extents, steps);
    note_sizes(in, extents, uses);
    add_levels(in, extents, 0, true);
    return in;
}

static void note_count(Visitor *v, Stm *s) {
    if (fold_trips(s)) samples_note_count(v->data, fold_trips(s));
}

Interior *interior_of_map(Nest *n, Block *code, Channels channels, bool with_loops) {
    Arena *arena = n->l->arena;
    Interior *in = start_copy(n);
    in->channels = channels;
    Values extents = values_copy(arena, n->extents);
    if (channels.count)
        extents = values_concat(arena, extents,
                                VALUES(channels.pixels, core_i64(n->l->program, channels.count)));
    // An extent such as `n + k - 1` must not make a size of k, nor a count such as `min n k` keep n
    // small.
    EACH (level, extents)
        if (!extents.at[level]->def) samples_note_size(&in->samples, extents.at[level]);
    if (with_loops)
        block_visit(&(Visitor){.block = block_visit, .stm = note_count, .data = &in->samples},
                    code);
    note_sizes(in, extents, block_free_values(arena, code));
    add_levels(in, extents, with_loops ? MOST_LOOPS : 0, false);
    if (channels.count) in->box.margins[--in->box.first_whole] = 0;
    return in;
}

void interior_measure(Interior *in) {
    ImpBuilder *b = in->n->b;
    Box *box = &in->box;
    box_measure(box);
    if (!in->channels.count) return;
    ImpExp *count = imp_i64(b, in->channels.count);
    size_t column = in->n->inner;
    box->first.at[column] =
        gen_let(b, "interior_first", imp_mul(b, box->first.at[column + 1], count));
    box->end.at[column] = gen_let(b, "interior_end", imp_mul(b, box->end.at[column + 1], count));
}

static void note_uncopyable(Visitor *v, Stm *s) {
    bool *copyable = v->data;
    *copyable &= s->kind != STM_EMIT && s->kind != STM_SCAN && s->kind != STM_ACCUMULATE;
    EACH (i, s->results)
        *copyable &=
            !value_is_array(s->results.at[i]) || s->kind == STM_VIEW || s->kind == STM_GUARD;
}

bool interior_can_copy(Stms stms) {
    bool copyable = true;
    Visitor visitor = {.block = block_visit, .stm = note_uncopyable, .data = &copyable};
    block_visit(&visitor, &(Block){.stms = stms});
    return copyable;
}

Block item_code(const Nest *n) {
    Block code = {.params = n->indices, .yields = stage_output_values(n, &n->body)};
    PUSH_ALL(n->l->arena, &code.stms, n->prologue);
    PUSH_ALL(n->l->arena, &code.stms, n->hoisted);
    PUSH_ALL(n->l->arena, &code.stms, n->body.stms);
    return code;
}

Stms stms_needed(Arena *arena, Stms stms, Values wanted, const Map *given, Map *reached) {
    EACH (i, wanted) map_add(arena, reached, wanted.at[i]);
    Stms backward = {0}, needed = {0};
    EACH_REVERSE (i, stms) {
        Stm *s = stms.at[i];
        bool is_needed = false;
        EACH (k, s->results)
            is_needed |=
                map_get(reached, s->results.at[k]) && !(given && map_get(given, s->results.at[k]));
        if (!is_needed) continue;
        PUSH(arena, &backward, s);
        Values operands = stm_free_values(arena, s);
        EACH (k, operands) map_add(arena, reached, operands.at[k]);
    }
    EACH_REVERSE (i, backward) PUSH(arena, &needed, backward.at[i]);
    return needed;
}

static void note_harm(Visitor *v, Stm *s) {
    *(bool *)v->data &= s->kind == STM_PRIM || s->kind == STM_IF || s->kind == STM_VIEW ||
                        s->kind == STM_GUARD || s->kind == STM_OPAQUE;
}

bool stms_are_harmless(Stms stms) {
    bool harmless = true;
    Visitor visitor = {.block = block_visit, .stm = note_harm, .data = &harmless};
    block_visit(&visitor, &(Block){.stms = stms});
    return harmless;
}

Nest interior_nest(const Interior *in, Stms stms) {
    Nest bare = *in->n;
    bare.prologue = bare.hoisted = (Stms){0};
    bare.body = (Stage){.block = in->code, .stms = stms};
    bare.attempts &= !stms_are_harmless(stms);
    return bare;
}

const LinearRead *interior_read_of(const Interior *in, const Value *v) {
    EACH (i, in->reads)
        if (in->reads.at[i].value == v) return &in->reads.at[i];
    return NULL;
}

void interior_bind_indices(const Interior *in, ImpExps indices) {
    EACH (level, indices)
        lower_bind_scalar(in->n->l, in->indices.at[level],
                          gen_let(in->n->b, "i", indices.at[level]));
}

void interior_read(const Interior *in, const LinearRead *read, ImpExps indices) {
    ImpBuilder *b = in->n->b;
    ImpExp *address = affine_at(&in->box, read->address, indices);
    for (size_t level = in->box.first_whole; level < in->indices.len; level++)
        if (!affine_ignores(read->address, level))
            address = imp_add(b, address,
                              imp_mul(b, lower_scalar(in->n->l, in->indices.at[level]),
                                      term_exp(b, read->address.slopes[level])));
    lower_bind_scalar(in->n->l, read->value,
                      gen_read(in->n->b, "x", read->array.elem, read->array.memory, address));
}
