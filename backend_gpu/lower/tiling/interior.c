// interior.c: copies code, and replaces what the meanings of its integers decide. Short loops are
// unrolled, so that a convolution's reads are at constant offsets too; others become levels.
#include "backend_gpu/lower/tiling/interior.h"

#include "backend_gpu/lower/tiling/meaning.h"

enum {
    LONGEST_UNROLLED = 32,
    MOST_STATEMENTS = 4096,
    MOST_READS = 128,
    LARGEST_UNROLLED_BODY = 1024, // Counting each trip.
    SHORTEST_WITH_EDGES = 8,
    MOST_UNROLLED_TRIPS = 81, // Of nested loops together, if they could be levels instead.
    MOST_LOOPS = 6,
};

// Reads.

// Goes through the copy's own views to an array of the host's. NULL if an index is not linear.
static const Value *locate(Interior *in, const Value *array, Affine **indices) {
    Arena *arena = in->n->l->arena;
    while (interior_owns(in, array)) {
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
    Affine room = affine_difference(box, assume_exact(in, dimension), index);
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

Values combine_by_copying(Arena *arena, Combiners combiners, Values left, Values right,
                          OperatorCopy *copy, void *copier) {
    Values combined = {0};
    EACH (i, combiners) {
        size_t first = combined.len, count = combiners.at[i].neutral.len;
        Values args = values_concat(arena, values_slice(left, first, count),
                                    values_slice(right, first, count));
        Values part = copy(copier, combiners.at[i].op, args);
        PUSH_ALL(arena, &combined, part);
    }
    return combined;
}

static Values inline_operator(void *in, const Block *op, Values args) {
    return interior_inline(in, op, args);
}

Values interior_combine(Interior *in, Combiners combiners, Values left, Values right) {
    return combine_by_copying(in->builder.arena, combiners, left, right, inline_operator, in);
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
    meaning_set(in, index, meaning_linear(affine_index(&in->box, level)));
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
    meaning_set(in, renamed(&in->renaming, s->results.at[0]),
                meaning_linear(affine_index(&in->box, level)));
    return true;
}

// False if the statement must be copied as it is.
static bool simplify(Interior *in, const Stm *s) {
    switch (s->kind) {
    case STM_PRIM: return copy_channel_part(in, s) || replace_one(in, s, decide_prim(in, s));
    case STM_INDEX: return replace_one(in, s, lift_read(in, s));
    case STM_GUARD: return replace_one(in, s, renamed(&in->renaming, s->operand));
    case STM_ASSERT:
        return assume_check(in, s) && replace_one(in, s, core_bool(in->builder.program, true));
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
