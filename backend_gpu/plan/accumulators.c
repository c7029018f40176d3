// accumulators.c: finds the accumulators that threads cannot share as they are, and has the pars
// that emit to them rewritten. An overwrite that could tear gets an election, and an operator that
// no atomic can apply gets private bins. What neither suits is left to the host.
#include "backend_gpu/plan/steps.h"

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
    Stms after = {0};
    bool must_split = false;
    EACH (i, sharing->privatising) {
        Value *accumulator = sharing->privatising.at[i];
        Usage *usage = map_get(&sharing->usages, accumulator);
        if (!stm_any(par, stm_emits_to, accumulator)) continue;
        must_split |= par_scan(par) != NULL;
        if (!usage->scans) usage->arrays = use_private_bins(b, par, accumulator, usage->arrays);
    }
    EACH (i, sharing->electing) {
        Value *accumulator = sharing->electing.at[i];
        const Usage *usage = map_get(&sharing->usages, accumulator);
        if (!stm_any(par, stm_emits_to, accumulator)) continue;
        if (stays_in_thread(sharing, par))
            par->attributes |= ATTR_SEQUENTIAL;
        else
            elect_writers(b, par, accumulator, usage->index_count, &after);
    }
    if (must_split)
        split_scan(b, &sharing->replaced, par);
    else if (stm_contains(par, STM_ACCUMULATE) && !(par->attributes & ATTR_SEQUENTIAL))
        share_within(b, sharing, par);
    else
        build_append(b, par);
    PUSH_ALL(b->arena, &b->block->stms, after);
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
