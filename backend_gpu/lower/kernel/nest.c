// nest.c: takes a planned nest apart, chooses its pattern, and runs its user code on that
// pattern's behalf.
#include "backend_gpu/lower/kernel/nest.h"

#include "backend_gpu/lower/kernel/emit.h"
#include "backend_gpu/lower/kernel/layout.h"
#include "backend_gpu/lower/kernel/partition.h"
#include "backend_gpu/lower/rows/abreast.h"
#include "backend_gpu/lower/rows/ragged.h"
#include "backend_gpu/lower/rows/rows.h"
#include "backend_gpu/lower/rows/walks.h"
#include "backend_gpu/lower/tiling/tiling.h"
#include "backend_gpu/plan/plan.h"

void lower_bind_scalars(Lowering *l, Values values, ImpExps exps) {
    EACH (i, exps) lower_bind_scalar(l, values.at[i], exps.at[i]);
}

ImpExp *nest_size(const Nest *n, size_t levels) {
    ImpExp *size = imp_i64(n->b, 1);
    for (size_t level = 0; level < levels; level++) size = imp_mul(n->b, size, n->widths.at[level]);
    return size;
}

bool nest_has_one_row(const Nest *n) { return imp_is_int(nest_size(n, n->inner), 1); }

const Access *nest_stream(const Nest *n, const Stm *read) {
    EACH (i, n->streams)
        if (n->streams.at[i].read == read) return &n->streams.at[i];
    return NULL;
}

Values stage_output_values(const Nest *n, const Stage *stage) {
    Values values = {0};
    EACH (i, stage->outputs) PUSH(n->l->arena, &values, stage->outputs.at[i].value);
    return values;
}

Values stage_inputs(const Nest *n, const Stage *stage) {
    Block code = {.stms = stage->stms, .yields = stage_output_values(n, stage)};
    return block_free_values(n->l->arena, &code);
}

// Running user code.

static bool makes_array(const Stm *s) {
    EACH (i, s->results)
        if (value_is_array(s->results.at[i])) return true;
    return false;
}

// A view's offset and strides are out of scope once its attempt ends. They cost less to compute
// again than to keep.
static void replay_views(Nest *n, Stms stms) {
    EACH (i, stms)
        if (makes_array(stms.at[i])) lower_stm(n->l, stms.at[i]);
}

void nest_open_user_code(Nest *n) {
    if (n->attempts) gen_open_attempt(n->b);
}

void nest_close_user_code(Nest *n) {
    if (n->attempts) gen_leave(n->b);
}

static ImpExps declare_copies(Nest *n, Values values, ImpExps initial) {
    ImpExps copies = exps_new(n->l->arena, values.len);
    EACH (i, values) {
        const Value *v = values.at[i];
        ImpExp *first = i < initial.len ? initial.at[i] : imp_int(n->b, v->type.elem, 0);
        copies.at[i] = gen_var(n->b, v->name ? v->name : "value", first);
    }
    return copies;
}

static void add_scalar_results(Arena *arena, Values *scalars, Stms stms) {
    EACH (i, stms) {
        Values results = stms.at[i]->results;
        EACH (k, results)
            if (results.at[k]->type.kind == CORE_SCALAR) PUSH(arena, scalars, results.at[k]);
    }
}

// Runs statements whose scalars must outlive their attempt.
static void run_exported(Nest *n, Stms stms, Stms earlier, ImpExp *active) {
    if (!stms.len) return;
    Values scalars = {0};
    add_scalar_results(n->l->arena, &scalars, stms);
    ImpExps copies = declare_copies(n, scalars, (ImpExps){0});
    GEN_IF (n->b, active) {
        nest_open_user_code(n);
        replay_views(n, earlier);
        EACH (i, stms) lower_stm(n->l, stms.at[i]);
        EACH (i, scalars) gen_set(n->b, copies.at[i], lower_scalar(n->l, scalars.at[i]));
        nest_close_user_code(n);
    }
    EACH (i, scalars) lower_bind_scalar(n->l, scalars.at[i], copies.at[i]);
}

void nest_replay_views(Nest *n) {
    replay_views(n, n->prologue);
    replay_views(n, n->hoisted);
}

void nest_run_exported(Nest *n, Stms stms, ImpExp *active) {
    run_exported(n, stms, (Stms){0}, active);
    replay_views(n, stms);
}

static void bind_index(Nest *n, size_t level, ImpExp *index) {
    const Value *v = n->indices.at[level];
    n->at.at[level] = gen_let(n->b, v->name ? v->name : "i", index);
    lower_bind_scalar(n->l, v, n->at.at[level]);
}

void nest_enter_row(Nest *n, ImpExps indices, ImpExp *active) {
    ImpBuilder *b = n->b;
    for (size_t level = 0; level < n->inner; level++) bind_index(n, level, indices.at[level]);
    run_exported(n, n->prologue, (Stms){0}, active);
    ImpExp *has_items = imp_lt(b, imp_i64(b, 0), n->widths.at[n->inner]);
    run_exported(n, n->hoisted, n->prologue, imp_and(b, active, has_items));
}

Values nest_row_scalars(const Nest *n) {
    Values scalars = values_copy(n->l->arena, values_slice(n->indices, 0, n->inner));
    add_scalar_results(n->l->arena, &scalars, n->prologue);
    add_scalar_results(n->l->arena, &scalars, n->hoisted);
    return scalars;
}

void nest_enter_item(Nest *n, ImpExp *index) { bind_index(n, n->inner, index); }

static ArrayRef place_now(Nest *n, const Output *output) {
    return ref_row(n->b, output->place, n->at.at, output->place.rank - output->value->type.rank);
}

static void run_stage(Nest *n, const Stage *stage) {
    nest_replay_views(n);
    EACH (i, stage->outputs) {
        const Output *output = &stage->outputs.at[i];
        if (value_is_array(output->value))
            lower_build_at(n->l, stage->block, output->value, place_now(n, output));
    }
    EACH (i, stage->stms) lower_stm(n->l, stage->stms.at[i]);
    EACH (i, stage->outputs) {
        const Output *output = &stage->outputs.at[i];
        if (value_is_array(output->value)) lower_store(n->l, place_now(n, output), output->value);
    }
}

ImpExps nest_run(Nest *n, const Stage *stage, Values wanted, ImpExps fallback) {
    Values scalars = values_copy(n->l->arena, wanted);
    EACH (i, stage->outputs)
        if (!value_is_array(stage->outputs.at[i].value))
            PUSH(n->l->arena, &scalars, stage->outputs.at[i].value);
    ImpExps results;
    if (n->attempts) {
        results = declare_copies(n, scalars, fallback);
        GEN_ATTEMPT (n->b) {
            run_stage(n, stage);
            EACH (i, scalars) gen_set(n->b, results.at[i], lower_scalar(n->l, scalars.at[i]));
        }
    } else {
        run_stage(n, stage);
        results = lower_scalars(n->l, scalars);
    }
    size_t next = wanted.len;
    EACH (i, stage->outputs)
        if (!value_is_array(stage->outputs.at[i].value))
            ref_write(n->b, place_now(n, &stage->outputs.at[i]), NULL, results.at[next++]);
    results.len = wanted.len;
    return results;
}

Stage nest_supply(Nest *n, const Stage *stage, Accesses reads, ImpExps values) {
    Map supplied = {0};
    EACH (i, reads) {
        lower_bind_scalar(n->l, reads.at[i].read->results.at[0], values.at[i]);
        map_add(n->l->arena, &supplied, reads.at[i].read);
    }
    Stage rest = {.block = stage->block, .outputs = stage->outputs};
    EACH (i, stage->stms)
        if (!map_get(&supplied, stage->stms.at[i]))
            PUSH(n->l->arena, &rest.stms, stage->stms.at[i]);
    return rest;
}

void nest_finish_row(Nest *n, ImpExps totals) {
    EACH (i, totals)
        lower_bind_scalar(n->l, n->par->results.at[n->par->par.row_count + i], totals.at[i]);
    nest_run(n, &n->epilogue, (Values){0}, (ImpExps){0});
}

// Taking a nest apart.

static bool can_hoist(const Nest *n, Stm *s, const Map *varying) {
    if (s->kind != STM_PRIM && s->kind != STM_INDEX && s->kind != STM_VIEW &&
        s->kind != STM_ASSERT && s->kind != STM_GUARD)
        return false;
    Values operands = stm_free_values(n->l->arena, s);
    EACH (i, operands)
        if (map_get(varying, operands.at[i])) return false;
    return true;
}

// Passes cannot move a read out of a par that may be empty, but a row that has items can.
static void hoist_invariants(Nest *n) {
    Arena *arena = n->l->arena;
    Map varying = {0};
    map_add(arena, &varying, n->indices.at[n->inner]);
    Stms kept = {0};
    EACH (i, n->body.stms) {
        Stm *s = n->body.stms.at[i];
        if (can_hoist(n, s, &varying)) {
            PUSH(arena, &n->hoisted, s);
            continue;
        }
        PUSH(arena, &kept, s);
        EACH (k, s->results) map_add(arena, &varying, s->results.at[k]);
    }
    n->body.stms = kept;
}

static void note_scratch(Nest *n, Stms stms) {
    EACH (i, stms)
        if (stms.at[i]->kind != STM_SCAN) n->needs_scratch |= lower_needs_scratch(n->l, stms.at[i]);
}

// An operator sees whatever the body has read, so anything but arithmetic in it is a risk.
static void note_operator(Nest *n, const Combiner *combiner) {
    if (!combiner->op) return;
    note_scratch(n, combiner->op->stms);
    n->survey.trusts_memory |= !combiner_is_harmless(combiner);
}

static void survey_nest(Nest *n) {
    Arena *arena = n->l->arena;
    Block code = {.params = n->indices};
    PUSH_ALL(arena, &code.stms, n->prologue);
    PUSH_ALL(arena, &code.stms, n->hoisted);
    PUSH_ALL(arena, &code.stms, n->body.stms);
    Values totals = {0};
    if (n->epilogue.block) {
        size_t rows = n->par->par.row_count;
        totals = values_slice(n->par->results, rows, n->par->results.len - rows);
    }
    n->survey = survey_code(n->l, &code, totals, n->epilogue.stms);
    note_scratch(n, code.stms);
    note_scratch(n, n->epilogue.stms);
    if (n->epilogue.block) {
        const Stm *scan = par_scan(n->par);
        Combiners combiners = scan ? scan->scan.combiners : n->par->par.reductions;
        EACH (i, combiners) note_operator(n, &combiners.at[i]);
    }
    EACH (i, n->survey.accumulates)
        note_operator(n, &n->survey.accumulates.at[i]->accumulate.combiner);
    n->attempts = n->survey.can_fail || n->survey.trusts_memory;
}

static void find_streams(Nest *n) {
    Map unconditional = {0};
    n->streams = (Accesses){0};
    EACH (i, n->body.stms) map_add(n->l->arena, &unconditional, n->body.stms.at[i]);
    EACH (i, n->survey.reads) {
        Access read = n->survey.reads.at[i];
        if (!n->guarded && read.address.exact && map_get(&unconditional, read.read))
            PUSH(n->l->arena, &n->streams, read);
    }
}

static bool scatters_along(const Access *access, size_t level) {
    return !access_ignores(access, level) && !access_is_adjacent(access, level) &&
           !access_is_gather(access, level);
}

// How many of an item's accesses would not coalesce if neighbouring threads differed at `level`.
static size_t scattered_accesses(const Nest *n, size_t level) {
    size_t count = 0;
    EACH (i, n->survey.reads) {
        const Access *read = &n->survey.reads.at[i];
        count += !access_ignores(read, n->inner) && scatters_along(read, level);
    }
    EACH (i, n->body.outputs) {
        Access write = access_of_place(n->l, n->body.outputs.at[i].place, n->indices.len);
        count += scatters_along(&write, level);
    }
    return count;
}

static size_t fastest_level(const Nest *n) {
    if (!n->epilogue.block) return n->inner;
    bool scans = par_scan(n->par);
    if (scans && (n->needs_scratch || n->survey.accumulates.len)) return n->inner;
    size_t best = n->inner, fewest = scattered_accesses(n, n->inner);
    // A thread per row needs no combining, so a reduction's columns win if nothing is scattered.
    if (!fewest && !scans) fewest = 1;
    for (size_t level = n->inner; level--;) {
        size_t scattered = scattered_accesses(n, level);
        if (imp_is_int(n->widths.at[level], 1) || scattered >= fewest) continue;
        fewest = scattered;
        best = level;
    }
    return best;
}

static bool checks_anything(Stms stms) {
    Block code = {.stms = stms};
    return block_contains(&code, STM_ASSERT) || block_contains(&code, STM_CALL);
}

static void run_general_pattern(Nest *n) {
    Relayouts relayouts = layouts_open(n);
    if (relayouts.len) {
        survey_nest(n);
        find_streams(n);
    }
    if (!n->epilogue.block)
        kernel_map(n);
    else if (par_scan(n->par))
        kernel_scan(n);
    else
        kernel_reduce(n);
    layouts_close(n, relayouts);
}

static void run_pattern(Nest *n) {
    accumulators_open(n);
    size_t tiled_versions = tiling_open(n);
    size_t row_versions = kernel_abreast_open(n);
    row_versions += kernel_ragged_open(n);
    row_versions += kernel_walks_open(n);
    run_general_pattern(n);
    while (row_versions--) gen_leave(n->b);
    while (tiled_versions--) gen_leave(n->b);
    accumulators_close(n);
}

static void find_levels(Nest *n) {
    n->fastest = n->inner = n->indices.len - 1;
    n->at = exps_new(n->l->arena, n->indices.len);
}

void nest_survey(Nest *n) {
    find_levels(n);
    survey_nest(n);
}

void nest_study(Nest *n) {
    find_levels(n);
    int64_t items = 0;
    n->tiny |= imp_as_int(nest_size(n, n->indices.len), &items) && items <= TINY_ITEMS;
    hoist_invariants(n);
    survey_nest(n);
    find_streams(n);
    n->fastest = fastest_level(n);
    n->cost = cost_of(n->body.stms);
    EACH (i, n->body.outputs)
        n->cost += value_is_array(n->body.outputs.at[i].value) ? COST_UNBOUNDED : 1;
}

void nest_generate(Nest *n) {
    nest_study(n);
    // There may be any number of empty rows.
    bool rows_matter = !n->inner || n->epilogue.stms.len || n->epilogue.outputs.len ||
                       (n->epilogue.block && checks_anything(n->prologue));
    GEN_IF (n->b, rows_matter ? imp_bool(n->b, true) : exceeds(n->b, LAST(n->widths), 0))
        run_pattern(n);
}

// One par of a nest. The innermost has only a prologue, which is its body.
typedef struct {
    Stm *par;
    Stms prologue, epilogue;
    Outputs outputs;
} Tier;
typedef VEC(Tier) Tiers;

static Tiers tiers_of(Lowering *l, Stm *outermost) {
    Tiers tiers = {0};
    Stm *par = outermost;
    do {
        Tier tier = {.par = par};
        Stms stms = par->par.body->stms;
        par = NULL;
        EACH (i, stms) {
            Stms *side = par ? &tier.epilogue : &tier.prologue;
            if (stms.at[i]->kind == STM_PAR && stms.at[i]->par.level == LEVEL_GRID)
                par = stms.at[i];
            else
                PUSH(l->arena, side, stms.at[i]);
        }
        PUSH(l->arena, &tiers, tier);
    } while (par);
    return tiers;
}

// Gives each result to the tier that computes its rows. Those of the innermost have level `across`
// densest, if they may.
static void place_results(Lowering *l, Tiers tiers, size_t across) {
    const Stm *outermost = tiers.at[0].par;
    EACH (i, outermost->results) {
        size_t level = 0;
        Value *row = outermost->par.body->yields.at[i];
        while (level + 1 < tiers.len && row->def == tiers.at[level + 1].par &&
               value_position(row) < row->def->par.row_count) {
            row = row->def->par.body->yields.at[value_position(row)];
            level++;
        }
        const Value *result = outermost->results.at[i];
        bool by_columns = level + 1 == tiers.len && across != level;
        Output output = {row, by_columns ? layout_by_columns(l, result, across)
                                         : lower_new_array(l, result)};
        PUSH(l->arena, &tiers.at[level].outputs, output);
    }
}

static bool waits_for_any(const Stm *s, Stms checks) {
    EACH (i, s->guards)
        EACH (k, checks)
            if (s->guards.at[i]->def == checks.at[k]) return true;
    return false;
}

// The nest whose innermost level is `last`, without the par inside that.
static Nest nest_down_to(Lowering *l, Tiers tiers, size_t last) {
    const Tier *tier = &tiers.at[last];
    Nest n = {.l = l, .b = l->b, .span = tier->par->span, .kind = "map", .par = tier->par};
    for (size_t level = 0; level <= last; level++) {
        const Stm *par = tiers.at[level].par;
        PUSH(l->arena, &n.indices, par_index(par));
        PUSH(l->arena, &n.extents, par->par.width);
        PUSH(l->arena, &n.widths, lower_scalar(l, par->par.width));
        n.guarded |= waits_for_any(par, n.prologue);
        if (level < last) PUSH_ALL(l->arena, &n.prologue, tiers.at[level].prologue);
    }
    n.body = (Stage){.block = tier->par->par.body, .outputs = tier->outputs};
    PUSH_ALL(l->arena, &n.body.stms, tier->prologue);
    PUSH_ALL(l->arena, &n.body.stms, tier->epilogue);
    return n;
}

static Nest innermost_nest(Lowering *l, Tiers tiers) {
    Nest n = nest_down_to(l, tiers, tiers.len - 1);
    if (!n.par->par.reductions.len && !par_scan(n.par)) return n;
    if (tiers.len < 2)
        compilation_fault(l->program->c, "a kernel's outermost par reduces or scans");
    const Tier *around = &tiers.at[tiers.len - 2];
    n.epilogue = (Stage){around->par->par.body, around->epilogue, around->outputs};
    return n;
}

// The level at which a scan's threads would differ if only its reads had a say.
static size_t level_of_scanned_reads(Lowering *l, Tiers tiers) {
    Nest n = innermost_nest(l, tiers);
    if (!par_scan(n.par)) return tiers.len - 1;
    nest_survey(&n);
    return fastest_level(&n);
}

void kernel_nest(Lowering *l, Stm *par) {
    if (kernel_partition(l, par)) return;
    Tiers tiers = tiers_of(l, par);
    place_results(l, tiers, level_of_scanned_reads(l, tiers));
    Nest n = innermost_nest(l, tiers);
    size_t pending = tiers.len - 1 - (n.epilogue.block != NULL);
    (n.par->attributes & ATTR_WHOLE_ROWS ? kernel_whole_rows : nest_generate)(&n);
    // What an outer level computes or checks for itself is due even when the levels inside it are
    // empty.
    while (pending--) {
        const Tier *tier = &tiers.at[pending];
        bool computes = tier->outputs.len || tier->epilogue.len;
        if (!computes && !checks_anything(tier->prologue)) continue;
        ImpExp *was_skipped = imp_eq(l->b, n.widths.at[pending + 1], imp_i64(l->b, 0));
        Nest outer = nest_down_to(l, tiers, pending);
        GEN_IF (l->b, computes ? imp_bool(l->b, true) : was_skipped) nest_generate(&outer);
    }
}
