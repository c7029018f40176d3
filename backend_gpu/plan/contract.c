// contract.c: checks the promises of plan.h.
#include "backend_gpu/plan/sizes.h"
#include "backend_gpu/plan/traits.h"

typedef struct {
    Program *program;
    PlanTraits traits;
    Map outside; // The values that the current kernel takes from the host.
} Checker;

static void require(const Checker *c, bool holds, const Stm *s, const char *promise) {
    if (holds) return;
    Text text = {.arena = c->traits.arena};
    core_print_stm(&text, s);
    compilation_fault(c->program->c, "the plan does not keep to this: %s\n%.2000s", promise,
                      text_string(&text));
}

static bool all_outside(const Checker *c, Values values) {
    EACH (i, values) {
        if (!values.at[i]->is_constant && !map_get(&c->outside, values.at[i])) return false;
    }
    return true;
}

static bool is_grid(const Stm *s, const void *unused) {
    (void)unused;
    return stm_is_grid(s);
}

static bool makes_or_emits(const Stm *s, const void *unused) {
    return stm_makes_array(s, unused) || s->kind == STM_EMIT || s->kind == STM_UPDATE;
}

static void check_innermost(const Checker *c, const Stm *par, bool outermost) {
    const Stm *scan = par_scan(par);
    Combiners combiners = scan ? scan->scan.combiners : par->par.reductions;
    require(c, !block_any(par->par.body, is_grid, NULL), par,
            "a nest's levels are directly nested");
    if (!combiners.len) return;
    require(c, !outermost, par, "the outermost level is a map");
    require(c, !scan || !par->par.reductions.len, par, "a level that scans does not reduce");
    require(c, !combiners_take_arrays(combiners), par, "a level's operators take scalars");
    require(c, !scan || !par_keeps_array_across_scan(c->traits.arena, par), par,
            "no array of a thread lives across a scan");
    EACH (i, combiners) {
        Values free = block_free_values(c->traits.arena, combiners.at[i].op);
        require(c, all_outside(c, free) && all_outside(c, combiners.at[i].neutral), par,
                "a level's operators use nothing from the nest");
    }
}

static void check_around(const Checker *c, const Stm *par, const Stm *next) {
    require(c, par_is_map(par), par, "only the innermost level reduces or scans");
    Map rows = values_set(c->traits.arena, values_slice(next->results, 0, next->par.row_count));
    bool after = false;
    EACH (i, par->par.body->stms) {
        Stm *s = par->par.body->stms.at[i];
        if (s == next) {
            after = true;
        } else if (!after) {
            require(c, !stm_any(s, makes_or_emits, NULL), s, "a prologue can be repeated");
        } else {
            require(c, !par_next_level(next) && !stm_any(s, is_grid, NULL), s,
                    "only the level around the innermost has an epilogue");
            Values free = stm_free_values(c->traits.arena, s);
            EACH (k, free) require(c, !map_get(&rows, free.at[k]), s, "an epilogue uses no rows");
        }
    }
}

static void check_kernel(Checker *c, Stm *kernel) {
    Arena *arena = c->traits.arena;
    c->outside = values_set(arena, stm_free_values(arena, kernel));
    require(c, !stm_needs_host(&c->traits, kernel), kernel,
            "a kernel traces nothing, and calls and emits only as a device can");
    require(c, !unbounded_sizes(arena, kernel).sizes.len, kernel, "a thread's arrays are bounded");
    for (const Stm *level = kernel, *next; level; level = next) {
        next = par_next_level(level);
        require(c, all_outside(c, VALUES(level->par.width)), level, "widths come from the host");
        if (next)
            check_around(c, level, next);
        else
            check_innermost(c, level, level == kernel);
    }
}

static void check_host_block(Visitor *v, Block *block) {
    Checker *c = v->data;
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        require(c, !stm_is_unplanned(s), s, "a par in host code is a kernel or a host loop");
        if (stm_is_grid(s))
            check_kernel(c, s);
        else if (stm_has_host_blocks(&c->traits, s))
            stm_visit(v, s);
    }
}

void plan_verify(Program *p, Target target) {
    if (!target.has_device) return;
    Checker c = {.program = p, .traits = traits_analyse(p, target)};
    Visitor v = {.block = check_host_block, .data = &c};
    check_host_block(&v, p->init);
    EACH (i, p->functions) check_host_block(&v, p->functions.at[i]->body);
    arena_release(p->c->scratch);
}
