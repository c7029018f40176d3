// accumulators.c: rewrites the accumulators that threads cannot share as they are.
//
// Overwriting a tuple or a row takes several stores, which two threads could interleave. So a first
// run of the par elects a writer for each place, by storing its index there, and in the second run
// only the winners write.
//
// An operator that atomics cannot apply gets private bins: each thread accumulates a chunk of the
// par into its own copy, and a reduction merges the copies.
#include "backend_gpu/plan/steps.h"

// Enough threads to fill a device. There are fewer if their bins would outnumber the emits.
enum { MOST_CHUNKS = 32768 };

// How the statements of an accumulator's own block use it.
typedef struct {
    bool only_pars, scans;
    size_t index_count; // SIZE_MAX if its emits differ.
    Values arrays;      // With private bins: the contents so far.
} Usage;

typedef struct {
    const PlanTraits *traits;
    Map usages, replaced;
    Values electing, privatising;
    const Map *uniform; // Within a par: the values from outside it. NULL in host code.
    bool changed;
} Sharing;

static void note_index_count(Visitor *v, Stm *s) {
    if (s->kind != STM_EMIT) return;
    Usage *usage = map_get(&((Sharing *)v->data)->usages, s->emit.accumulator);
    if (!usage || usage->index_count == s->emit.indices.len) return;
    usage->index_count = usage->index_count ? SIZE_MAX : s->emit.indices.len;
}

static void survey_region(Sharing *sharing, const Block *block, size_t start) {
    const PlanTraits *t = sharing->traits;
    const Value *accumulator = block->stms.at[start]->results.at[0];
    Usage *usage = NEW(t->arena, Usage);
    usage->only_pars = true;
    map_put(t->arena, &sharing->usages, accumulator, usage);
    for (size_t i = start + 1; i < block->stms.len; i++) {
        const Stm *s = block->stms.at[i];
        if (s->kind == STM_FINISH && s->operand == accumulator) break;
        if (!stm_any(s, stm_emits_to, accumulator)) continue;
        if (!stm_is_unplanned(s) || stm_any(s, stm_is_host_only, t))
            usage->only_pars = false;
        else if (par_scan(s))
            usage->scans = true;
    }
}

static void survey(Visitor *v, Block *block) {
    Sharing *sharing = v->data;
    EACH (i, block->stms) {
        const Stm *s = block->stms.at[i];
        if (s->kind == STM_ACCUMULATE && !(s->attributes & ATTR_HOST_LOOP) &&
            !accumulator_suits_kernels(sharing->traits, s))
            survey_region(sharing, block, i);
    }
    block_visit(v, block);
}

typedef struct {
    Value *accumulator, *writer;
    Value *election; // An accumulator of writers, then its array.
} Election;

// An inner par shares its writer with the outer one, so it must stay in that writer's thread.
static void descend_to_emits(Builder *b, Stm *s, StmRewrite rewrite, Election *e) {
    if (s->kind == STM_PAR && stm_any(s, stm_emits_to, e->accumulator))
        s->attributes |= ATTR_SEQUENTIAL;
    rewrite_inside(b, s, rewrite, e);
}

static void stand_for_election(Builder *b, Stm *s, void *data) {
    Election *e = data;
    if (!stm_emits_to(s, e->accumulator)) {
        descend_to_emits(b, s, stand_for_election, e);
        return;
    }
    build_emit(b, e->election, s->emit.indices, VALUES(e->writer));
    stm_wait_for(b, builder_last(b), s->guards);
}

static bool have_one_shape(Values values) {
    EACH (i, values) {
        CoreType type = values.at[i]->type, first = values.at[0]->type;
        if (type.rank != first.rank) return false;
        for (size_t d = 0; d < type.rank; d++)
            if (type.dims[d] != first.dims[d]) return false;
    }
    return true;
}

// Emits rows an element at a time, in pars that can be distributed.
static void emit_elements(Builder *b, const Stm *emit, Values indices) {
    Values values = values_copy(builder_scratch(b), emit->emit.values);
    size_t leading = indices.len;
    Values dims = have_one_shape(values) ? value_dims(values.at[0]) : (Values){0};
    EACH (d, dims) {
        Value *index = build_open_par(b);
        PUSH(builder_scratch(b), &indices, index);
    }
    Values within = values_slice(indices, leading, dims.len);
    EACH (k, values) values.at[k] = build_row(b, values.at[k], within);
    build_emit(b, emit->emit.accumulator, indices, values);
    stm_wait_for(b, builder_last(b), emit->guards);
    EACH_REVERSE (d, dims) build_map(b, dims.at[d], build_close(b, (Values){0}));
}

static Value *is_elected(Builder *b, const Election *e, Values indices) {
    Program *p = b->program;
    Value *inside = core_bool(p, true);
    EACH (axis, indices) {
        Value *above = build_binary(b, OP_LE, core_i64(p, 0), indices.at[axis]);
        Value *below = build_binary(b, OP_LT, indices.at[axis], e->election->type.dims[axis]);
        inside = build_binary(b, OP_AND, inside, build_binary(b, OP_AND, above, below));
    }
    build_open(b);
    Value *won = build_binary(b, OP_EQ, build_index(b, e->election, indices), e->writer);
    Block *then = build_close(b, VALUES(won));
    build_open(b);
    Block *otherwise = build_close(b, VALUES(core_bool(p, false)));
    return build_if(b, inside, then, otherwise).at[0];
}

// A loser's index goes out of range, where an emit is ignored.
static void write_if_elected(Builder *b, Stm *s, void *data) {
    Election *e = data;
    if (!stm_emits_to(s, e->accumulator)) {
        descend_to_emits(b, s, write_if_elected, e);
        return;
    }
    Values indices = values_copy(builder_scratch(b), s->emit.indices);
    Value *won = is_elected(b, e, indices);
    indices.at[0] = build_select(b, won, indices.at[0], core_i64(b->program, -1));
    emit_elements(b, s, indices);
}

typedef struct {
    const Stm *par;
    const Value *accumulator;
    Map outside;
    size_t emit_count;
    bool can_tear;
} Clash;

// Writers agree on whatever comes from outside the par, and cannot meet at their own indices.
static void find_clash(Visitor *v, Stm *s) {
    Clash *clash = v->data;
    if (!stm_emits_to(s, clash->accumulator)) return;
    size_t varying = 0;
    EACH (k, s->emit.values) {
        const Value *value = s->emit.values.at[k];
        if (!value->is_constant && !map_get(&clash->outside, value))
            varying += value_is_array(value) ? 2 : 1;
    }
    bool direct = false;
    EACH (i, clash->par->par.body->stms) direct |= clash->par->par.body->stms.at[i] == s;
    bool own_place = direct && s->emit.indices.at[0] == par_index(clash->par);
    clash->can_tear |= ++clash->emit_count > 1 || (varying > 1 && !own_place);
}

static bool writers_can_tear(Arena *arena, Stm *par, const Value *accumulator) {
    Clash clash = {par, accumulator, values_set(arena, stm_free_values(arena, par)), 0, false};
    block_visit(&(Visitor){.block = block_visit, .stm = find_clash, .data = &clash}, par->par.body);
    return clash.can_tear;
}

static void split_row_emit(Builder *b, Stm *s, void *accumulator) {
    if (stm_emits_to(s, accumulator))
        emit_elements(b, s, values_copy(builder_scratch(b), s->emit.indices));
    else
        rewrite_inside(b, s, split_row_emit, accumulator);
}

// Appends the first run, and turns `par`, which is not yet appended, into the second.
static void elect_writers(Builder *b, Stm *par, Value *accumulator, size_t index_count) {
    if (!writers_can_tear(builder_scratch(b), par, accumulator)) {
        rewrite_block(b, par->par.body, split_row_emit, accumulator);
        return;
    }
    program_remark(b->program, par->span, "plan",
                   "runs twice: its indices may clash, so one writer is elected for each place");
    Value **dims = accumulator->def->accumulate.arrays.at[0]->type.dims;
    Value *writers = build_blank(b, core_array_type(PRIM_I64, index_count, dims));
    Election e = {accumulator, NULL, build_accumulate(b, VALUES(writers), (Combiner){0}, false)};
    Stm *first = par_duplicate(b, par);
    e.writer = par_index(first);
    rewrite_block(b, first->par.body, stand_for_election, &e);
    block_strip_emits(b, first->par.body, e.election);
    build_append(b, first);
    e.election = build_finish(b, e.election).at[0];
    e.writer = par_index(par);
    rewrite_block(b, par->par.body, write_if_elected, &e);
}

// An array of this type with the neutral element, a scalar or a row, everywhere.
static Value *neutral_bins(Builder *b, CoreType type, Value *neutral) {
    if (type.rank == neutral->type.rank) return neutral;
    build_open_par(b);
    Value *row = neutral_bins(b, core_row_type(type, 1), neutral);
    CoreType row_type = core_row_type(type, 1);
    return build_par(b, type.dims[0], build_close(b, VALUES(row)), (CoreTypes){&row_type, 1, 0},
                     (Combiners){0})
        .at[0];
}

static Value *chunk_count(Builder *b, Value *width, const Value *bins) {
    Value *one = core_i64(b->program, 1);
    Value *count =
        build_binary(b, OP_QUOT, width, build_binary(b, OP_MAX, bins->type.dims[0], one));
    count = build_binary(b, OP_MIN, count, core_i64(b->program, MOST_CHUNKS));
    return build_binary(b, OP_MAX, count, one);
}

// For each array, one copy for each chunk. Chunk c takes the indices c, c + count, and so on, so
// neighbouring threads read neighbouring elements; the operator commutes.
static Values accumulate_chunks(Builder *b, const Stm *par, const Stm *accumulate) {
    Values arrays = accumulate->accumulate.arrays, bins = {0};
    Value *count = chunk_count(b, par->par.width, arrays.at[0]), *chunk = build_open_par(b);
    Combiner combiner = clone_combiner(b, &(Map){0}, accumulate->accumulate.combiner);
    EACH (k, arrays) {
        Value *array = neutral_bins(b, arrays.at[k]->type, combiner.neutral.at[k]);
        PUSH(builder_scratch(b), &bins, array);
    }
    Value *own = build_accumulate(b, bins, combiner, false);
    own->def->attributes |= ATTR_HOST_LOOP;
    Value *left = build_binary(b, OP_SUB, build_binary(b, OP_ADD, par->par.width, count), chunk);
    left = build_binary(b, OP_SUB, left, core_i64(b->program, 1));
    Value *length = build_binary(b, OP_QUOT, left, count), *step = build_open_par(b);
    Value *index = build_binary(b, OP_ADD, build_binary(b, OP_MUL, step, count), chunk);
    Map renaming = {0};
    map_put(builder_scratch(b), &renaming, accumulate->results.at[0], own);
    build_inline(b, &renaming, par->par.body, VALUES(index));
    block_strip_emits(b, b->block, own);
    build_map(b, length, build_close(b, (Values){0}));
    Values finished = build_finish(b, own);
    Values copies = build_map(b, count, build_close(b, finished));
    stm_wait_for(b, builder_last(b), par->guards);
    return copies;
}

// The arrays, each bin combined with that bin of every copy.
static Values merge_bins(Builder *b, Combiner combiner, Values arrays, Values copies,
                         Values indices) {
    Arena *scratch = builder_scratch(b);
    CoreType type = arrays.at[0]->type;
    if (indices.len + combiner.op->params.at[0]->type.rank < type.rank) {
        Values deeper = values_copy(scratch, indices);
        Value *index = build_open_par(b);
        PUSH(scratch, &deeper, index);
        Block *body = build_close(b, merge_bins(b, combiner, arrays, copies, deeper));
        CoreTypes rows = {0};
        EACH (k, arrays) PUSH(scratch, &rows, core_row_type(arrays.at[k]->type, deeper.len));
        return build_par(b, type.dims[indices.len], body, rows, (Combiners){0});
    }
    Values place = values_copy(scratch, VALUES(build_open_par(b))), parts = {0}, args = {0};
    PUSH_ALL(scratch, &place, indices);
    EACH (k, copies) PUSH(scratch, &parts, build_row(b, copies.at[k], place));
    Block *body = build_close(b, parts);
    Combiner reduction = clone_combiner(b, &(Map){0}, combiner);
    Values totals =
        build_par(b, copies.at[0]->type.dims[0], body, (CoreTypes){0}, combiners_of(&reduction));
    EACH (k, arrays) PUSH(scratch, &args, build_row(b, arrays.at[k], indices));
    PUSH_ALL(scratch, &args, totals);
    return build_inline(b, &(Map){0}, combiner.op, args);
}

// Appends the par's emits to this accumulator as private bins, and removes them from the par.
static void privatise(Builder *b, Stm *par, Value *accumulator, Usage *usage) {
    program_remark(b->program, par->span, "plan",
                   "each thread has its own bins: no atomic can apply this operator");
    Combiner combiner = accumulator->def->accumulate.combiner;
    Values copies = accumulate_chunks(b, par, accumulator->def);
    usage->arrays = merge_bins(b, combiner, usage->arrays, copies, (Values){0});
    block_drop_emits(b, par->par.body, accumulator);
}

static void share(Builder *b, Stm *s, void *data);

// Within a par, only overwrites are rewritten; any other operator stays in one thread.
static void share_within(Builder *b, Sharing *sharing, Stm *par) {
    Sharing outer = *sharing;
    Map uniform = {0};
    if (!outer.uniform) {
        uniform = values_set(builder_scratch(b), stm_free_values(builder_scratch(b), par));
        sharing->uniform = &uniform;
    }
    sharing->electing = sharing->privatising = (Values){0};
    rewrite_inside(b, par, share, sharing);
    sharing->electing = outer.electing;
    sharing->privatising = outer.privatising;
    sharing->uniform = outer.uniform;
}

static bool stays_in_thread(const Sharing *sharing, const Stm *par) {
    const Value *width = par->par.width;
    return par->attributes & ATTR_SEQUENTIAL ||
           (sharing->uniform &&
            (par_is_short(par) || (!width->is_constant && !map_get(sharing->uniform, width))));
}

static void share_par(Builder *b, Sharing *sharing, Stm *par) {
    EACH (i, sharing->privatising) {
        Value *accumulator = sharing->privatising.at[i];
        Usage *usage = map_get(&sharing->usages, accumulator);
        if (!stm_any(par, stm_emits_to, accumulator)) continue;
        if (!usage->scans) privatise(b, par, accumulator, usage);
    }
    EACH (i, sharing->electing) {
        Value *accumulator = sharing->electing.at[i];
        const Usage *usage = map_get(&sharing->usages, accumulator);
        if (!stm_any(par, stm_emits_to, accumulator)) continue;
        if (stays_in_thread(sharing, par))
            par->attributes |= ATTR_SEQUENTIAL;
        else
            elect_writers(b, par, accumulator, usage->index_count);
    }
    EACH (i, sharing->privatising) {
        if (!par_scan(par) || !stm_any(par, stm_emits_to, sharing->privatising.at[i])) continue;
        split_scan(b, &sharing->replaced, par);
        return;
    }
    if (stm_contains(par, STM_ACCUMULATE) && !(par->attributes & ATTR_SEQUENTIAL))
        share_within(b, sharing, par);
    else
        build_append(b, par);
}

static bool have_one_rank(Values arrays, Combiner combiner) {
    EACH (k, arrays) {
        if (arrays.at[k]->type.rank + combiner.neutral.at[0]->type.rank !=
            arrays.at[0]->type.rank + combiner.neutral.at[k]->type.rank)
            return false;
    }
    return true;
}

// False if the statement is to be left out.
static bool open_region(Builder *b, Sharing *sharing, Stm *s, Usage *usage) {
    Value *accumulator = s->results.at[0];
    Combiner combiner = s->accumulate.combiner;
    if (!combiner.op && usage->index_count != SIZE_MAX) {
        s->attributes |= ATTR_ONE_WRITER;
        PUSH(builder_scratch(b), &sharing->electing, accumulator);
        sharing->changed = true;
    }
    if (!combiner.op || sharing->uniform || !usage->only_pars ||
        !have_one_rank(s->accumulate.arrays, combiner))
        return true;
    PUSH(builder_scratch(b), &sharing->privatising, accumulator);
    sharing->changed = true;
    if (!usage->scans) usage->arrays = s->accumulate.arrays;
    return usage->scans;
}

static void forget(Values *open, const Value *accumulator) {
    EACH (i, *open) {
        if (open->at[i] == accumulator) open->at[i] = open->at[--open->len];
    }
}

static void share(Builder *b, Stm *s, void *data) {
    Sharing *sharing = data;
    Usage *usage = s->kind == STM_ACCUMULATE ? map_get(&sharing->usages, s->results.at[0])
                   : s->kind == STM_FINISH   ? map_get(&sharing->usages, s->operand)
                                             : NULL;
    if (usage && s->kind == STM_FINISH) {
        forget(&sharing->electing, s->operand);
        forget(&sharing->privatising, s->operand);
    }
    if (usage && s->kind == STM_FINISH && usage->arrays.len)
        rename_all(b, &sharing->replaced, s->results, usage->arrays);
    else if (usage && s->kind == STM_ACCUMULATE && !open_region(b, sharing, s, usage))
        return;
    else if (stm_is_grid(s) || s->kind == STM_ACCUMULATE)
        build_append(b, s);
    else if (stm_is_unplanned(s) && !stm_any(s, stm_is_host_only, sharing->traits))
        share_par(b, sharing, s);
    else
        rewrite_inside(b, s, share, sharing);
}

bool plan_accumulators(Program *p, const PlanTraits *t) {
    Sharing sharing = {.traits = t};
    Visitor v = {.block = survey, .stm = note_index_count, .data = &sharing};
    survey(&v, p->init);
    EACH (i, p->functions) survey(&v, p->functions.at[i]->body);
    if (sharing.usages.len) rewrite_program(p, share, &sharing, &sharing.replaced);
    return sharing.changed;
}
