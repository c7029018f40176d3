// host.c: walks host code and turns each par into kernels. A sequential loop that works on
// elements becomes a kernel too, of one thread, because the host would pay a transfer for each.
#include "backend_gpu/plan/distribute.h"
#include "backend_gpu/plan/steps.h"
#include "backend_gpu/plan/versions.h"
#include "compiler/opt/opt.h"

typedef struct {
    const PlanTraits *traits;
    const Aliases *aliases;
    Map replaced;
    Answers answers;
    bool hoisted;
    bool in_versions; // A version around this code already runs all of it in one kernel.
} Planner;

// Wraps a statement in a par of width 1. It is the next level if it `spreads`.
static Values wrap(Builder *b, Planner *planner, Stm *s, bool spreads) {
    Nest nest = {
        .traits = planner->traits, .aliases = planner->aliases, .arena = builder_scratch(b)};
    Distributor d = {.b = b, .nest = &nest, .arena = nest.arena};
    PUSH(d.arena, &d.levels, (NestLevel){.width = core_i64(b->program, 1), .span = s->span});
    Values free = nest_step(&nest, s)->free;
    EACH (i, free) {
        Value *v = free.at[i];
        if (value_is_array(v) && alias_stm_kills(planner->aliases, s, v))
            home_set(&d, v, build_as_only_row(b, v), NULL);
    }
    CoreTypes types = {0};
    EACH (r, s->results) PUSH(d.arena, &types, s->results.at[r]->type);
    Values stored = assemble_group(&d, (Group){{&s, 1, 0}, spreads}, s->results, types);
    builder_last(b)->attributes |= ATTR_WRAPPER;
    Values results = {0};
    EACH (r, s->results) {
        Value *result = build_only_row(b, stored.at[r]);
        result->name = stored.at[r]->name = s->results.at[r]->name;
        PUSH(d.arena, &results, result);
    }
    return results;
}

static void run_in_one(Builder *b, Planner *planner, Stm *s, bool spreads) {
    rename_all(b, &planner->replaced, s->results, wrap(b, planner, s, spreads));
}

static void remark_on_inner_pars(Builder *b, Nest *nest, const Stm *map) {
    EACH (i, map->par.body->stms) {
        Stm *s = map->par.body->stms.at[i];
        const Step *step = map_get(&nest->steps, s);
        if (step && step->reason && stm_any(s, stm_is_bulky, NULL))
            program_remark(b->program, s->span, "plan", "runs within one thread: %s", step->reason);
    }
}

static void plan_map(Builder *b, Planner *planner, Stm *map) {
    Nest nest = nest_analyse(planner->traits, planner->aliases, map);
    if (!nest_step(&nest, map)->splits) {
        remark_on_inner_pars(b, &nest, map);
        map->par.level = LEVEL_GRID;
        build_append(b, map);
        return;
    }
    program_remark(b->program, map->span, "plan", "is distributed over its inner parallelism");
    Distributor d = {.b = b, .nest = &nest, .arena = nest.arena};
    Values results = distribute_map(&d, map);
    EACH (r, results) {
        if (map->results.at[r]->name) results.at[r]->name = map->results.at[r]->name;
    }
    rename_all(b, &planner->replaced, map->results, results);
    planner->hoisted |= d.hoisted;
}

static bool leads_to_device(const Value *v, size_t steps) {
    const Stm *s = v->def;
    if (!s || !steps) return false;
    if (s->kind != STM_PRIM)
        return s->kind == STM_PAR || (s->kind != STM_VIEW && stm_contains((Stm *)s, STM_INDEX));
    for (size_t i = 0; i < prim_info(s->prim.op)->arity; i++)
        if (leads_to_device(s->prim.args[i], steps - 1)) return true;
    return false;
}

bool comes_from_device(const Value *v) {
    enum { MOST_STEPS = 5 };
    return leads_to_device(v, MOST_STEPS);
}

// A loop over elements, or a choice between updates that the host would have to wait for.
static bool works_on_elements(Answers *answers, Stm *s) {
    if (s->kind == STM_LOOP) return stm_any_remembered(answers, s, stm_touches_element, NULL);
    return s->kind == STM_IF && comes_from_device(s->branch.condition) &&
           stm_any_remembered(answers, s, stm_writes_element, NULL);
}

static bool is_partition(const Stm *s, const void *unused) {
    (void)unused;
    return s->kind == STM_LOOP && s->attributes & ATTR_PARTITIONS;
}

// The thread must copy no large array out, so each such result has to be updated where it lies.
static bool suits_one_thread(Planner *planner, Stm *s) {
    Answers *answers = &planner->answers;
    if (!works_on_elements(answers, s) || stm_any_remembered(answers, s, stm_is_bulky, NULL) ||
        stm_any_remembered(answers, s, is_partition, NULL))
        return false;
    EACH (i, s->results) {
        const Value *result = s->results.at[i];
        Values dims = value_dims(result);
        EACH (d, dims) {
            if (dims.at[d]->def == s) return false;
        }
        if (value_is_small(result)) continue;
        Value *operand = updated_operand(result);
        if (!operand || !alias_stm_kills(planner->aliases, s, operand)) return false;
    }
    return !stm_needs_host(planner->traits, s);
}

static void plan_stm(Builder *b, Stm *s, void *data);

static void plan_within_versions(Builder *b, Planner *planner, Stm *s) {
    bool outer = planner->in_versions;
    planner->in_versions = true;
    rewrite_inside(b, s, plan_stm, planner);
    planner->in_versions = outer;
}

static void plan_loop_both_ways(Builder *b, Planner *planner, Stm *loop) {
    build_open(b);
    Block *in_one_block = build_close(b, wrap(b, planner, loop, false));
    build_open(b);
    plan_within_versions(b, planner, loop);
    versions_of_loop(b, loop, in_one_block, build_close(b, (Values){0}));
}

static void plan_stm(Builder *b, Stm *s, void *data) {
    Planner *planner = data;
    // Lowering spreads a partition over the device.
    bool partitions = is_partition(s, NULL) && !(s->attributes & ATTR_HOST_LOOP) &&
                      !stm_needs_host(planner->traits, s);
    if (partitions || (stm_is_unplanned(s) && s->attributes & ATTR_SEQUENTIAL)) {
        run_in_one(b, planner, s, false);
    } else if (stm_is_unplanned(s) && par_is_map(s)) {
        plan_map(b, planner, s);
    } else if (stm_is_unplanned(s)) {
        run_in_one(b, planner, s, true);
    } else if (!(s->attributes & ATTR_HOST_LOOP) && suits_one_thread(planner, s)) {
        program_remark(b->program, s->span, "plan", "runs in one thread of the device");
        run_in_one(b, planner, s, false);
    } else if (s->attributes & ATTR_VERSIONS) {
        plan_within_versions(b, planner, s);
    } else if (s->kind == STM_LOOP && !planner->in_versions &&
               loop_suits_one_block(planner->traits, s)) {
        plan_loop_both_ways(b, planner, s);
    } else if (stm_has_host_blocks(planner->traits, s)) {
        rewrite_inside(b, s, plan_stm, planner);
    } else {
        build_append(b, s);
    }
}

bool plan_nests(Program *p, const PlanTraits *t) {
    Planner planner = {.traits = t, .aliases = alias_analyse(p), .answers.arena = t->arena};
    rewrite_program(p, plan_stm, &planner, &planner.replaced);
    return planner.hoisted;
}

void plan_kernels(Program *p, Target target) {
    if (target.has_device && plan_neutrals(p)) core_simplify(p);
    if (target.has_device && plan_interchange(p)) core_simplify(p);
    // A `while` takes one step to become counted, and another to become a reduction.
    for (size_t step = 0; step < 2 && target.has_device && plan_row_loops(p, target); step++)
        core_simplify(p);
    for (bool more = target.has_device; more;) {
        PlanTraits t = traits_analyse(p, target);
        more = plan_accumulators(p, &t) || plan_operators(p, &t) || plan_branches(p, &t) ||
               plan_nests(p, &t);
        core_remove_dead(p);
    }
    if (target.has_device) plan_column_scans(p);
    // A CPU has less time to spare for each byte, and one OpenCL program serves both kinds of
    // device.
    if (target.has_warps && plan_time_steps(p)) core_remove_dead(p);
}
