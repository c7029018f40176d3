// bounds.c: a thread's arrays are slices of a buffer that the host allocates before the launch, so
// each size that varies needs a bound. The first of these that works gives it: interval reasoning;
// an earlier run of the kernel, cut down to computing the sizes' maxima; intervals that may be far
// too wide. If none does, the kernel's outer level becomes a host loop, and is planned again.
#include "backend_gpu/plan/edit.h"
#include "backend_gpu/plan/interval.h"
#include "backend_gpu/plan/sizes.h"
#include "backend_gpu/plan/traits.h"
#include "compiler/opt/opt.h"

typedef struct {
    PlanTraits traits;
    bool changed, demoted;
} Bounding;

static const char *bound_kernel(Builder *b, Stm *kernel);

// Returns the sizes that are left.
static UnboundedSizes bound_by_intervals(Builder *b, Stm *kernel, UnboundedSizes unbounded,
                                         bool even_loose) {
    Values sizes = unbounded.sizes;
    Intervals intervals = intervals_start(b, kernel);
    EACH (i, sizes) {
        Interval range = interval_of(&intervals, sizes.at[i]);
        if (!map_get(&unbounded.unconditional, sizes.at[i]))
            range = interval_under_condition(range);
        if (range.high && (even_loose || !(range.doubts & DOUBT_LOOSE)))
            sizes.at[i]->bound = build_binary(b, OP_MAX, range.high, core_i64(b->program, 0));
    }
    return unbounded_sizes(builder_scratch(b), kernel);
}

typedef struct {
    Arena *arena;
    Value *maxima; // The accumulator.
    Map slots;     // From each size to its index there, a constant.
} Measuring;

// The sizes that are results of `s` if `own`, else the others.
static void measure(Builder *b, const Measuring *m, Values arrays, const Stm *s, bool own) {
    EACH (i, arrays) {
        Values dims = value_dims(arrays.at[i]);
        EACH (d, dims) {
            Value *slot = map_get(&m->slots, dims.at[d]);
            if (!slot || (dims.at[d]->def == s) != own) continue;
            build_emit(b, m->maxima, VALUES(slot), VALUES(dims.at[d]));
            stm_wait_for(b, builder_last(b), s->guards);
        }
    }
}

static void measure_params(Builder *b, const Measuring *m, const Stm *loop) {
    Block *body = loop->loop.body;
    build_reopen(b, body);
    measure(b, m, body->params, loop, false);
    build_close(b, body->yields);
}

// A size is measured where its array is made, so that a branch not taken counts for nothing.
static void add_measurements(Builder *b, Stm *s, void *data) {
    const Measuring *m = data;
    Values made = stm_makes_array(s, NULL) ? s->results : (Values){0};
    measure(b, m, made, s, false);
    if (s->kind == STM_FLATTEN) measure(b, m, VALUES(s->operand), s, false);
    rewrite_inside(b, s, add_measurements, data);
    if (s->kind == STM_LOOP) measure_params(b, m, s);
    measure(b, m, made, s, true);
}

// A loop's parameter and its result describe one buffer.
static void share_loop_slots(Visitor *v, Stm *s) {
    Measuring *m = v->data;
    for (size_t i = 0; s->kind == STM_LOOP && i < s->results.len; i++) {
        const Value *slot = map_get(&m->slots, s->loop.body->params.at[i]);
        if (slot && map_get(&m->slots, s->results.at[i]))
            map_put(m->arena, &m->slots, s->results.at[i], slot);
    }
}

static void forget_in_place(Visitor *v, Stm *s) {
    (void)v;
    s->attributes &= ~(unsigned)ATTR_IN_PLACE;
}

// A block that yields the sizes' maxima, in which `*copy` is the kernel that finds them.
static Block *build_measurement(Builder *b, Stm *kernel, Values sizes, Stm **copy) {
    Program *p = b->program;
    Arena *scratch = builder_scratch(b);
    Measuring m = {.arena = scratch};
    Values zeros = {0}, maxima = {0};
    EACH (i, sizes) {
        map_put(scratch, &m.slots, sizes.at[i], core_i64(p, (int64_t)i));
        PUSH(scratch, &zeros, core_i64(p, 0));
    }
    Visitor v = {.block = block_visit, .stm = share_loop_slots, .data = &m};
    block_visit(&v, kernel->par.body);

    build_open(b);
    Value *count = core_i64(p, (int64_t)sizes.len);
    Value *array = build_literal(b, core_array_type(PRIM_I64, 1, &count), zeros);
    m.maxima = build_accumulate(b, VALUES(array), build_combiner(b, OP_MAX, core_i64(p, 0)), false);
    rewrite_block(b, kernel->par.body, add_measurements, &m);
    *copy = par_duplicate(b, kernel);
    block_drop_emits(b, kernel->par.body, m.maxima);
    block_strip_emits(b, (*copy)->par.body, m.maxima);
    block_visit(&(Visitor){.block = block_visit, .stm = forget_in_place}, (*copy)->par.body);
    build_append(b, *copy);
    array = build_finish(b, m.maxima).at[0];
    EACH (i, sizes) {
        Value *maximum = build_index(b, array, VALUES(map_get(&m.slots, sizes.at[i])));
        PUSH(scratch, &maxima, maximum);
    }
    Block *block = build_close(b, maxima);
    core_remove_dead_in(p, block);
    return block;
}

// The measuring kernel may need arrays too. That is progress only if it has fewer unbounded ones.
static bool bound_by_measuring(Builder *b, Stm *kernel, UnboundedSizes unbounded) {
    if (unbounded.in_operator) return false;
    Stm *copy = NULL;
    const Block *block = build_measurement(b, kernel, unbounded.sizes, &copy);
    if (unbounded_sizes(builder_scratch(b), copy).sizes.len >= unbounded.sizes.len ||
        !bound_kernel(b, copy))
        return false;
    PUSH_ALL(b->arena, &b->block->stms, block->stms);
    EACH (i, unbounded.sizes) unbounded.sizes.at[i]->bound = block->yields.at[i];
    return true;
}

// Says how the sizes were bounded: "" if there were none, and NULL if some cannot be.
static const char *bound_kernel(Builder *b, Stm *kernel) {
    UnboundedSizes left = unbounded_sizes(builder_scratch(b), kernel);
    if (!left.sizes.len) return "";
    left = bound_by_intervals(b, kernel, left, false);
    if (!left.sizes.len) return "a bound that the host computes";
    if (bound_by_measuring(b, kernel, left)) return "a maximum that an earlier kernel computes";
    left = bound_by_intervals(b, kernel, left, true);
    return left.sizes.len ? NULL : "a generous bound that the host computes";
}

static void forget_bounds(Values values) {
    EACH (i, values) values.at[i]->bound = NULL;
}

static void unplan_stm(Visitor *v, Stm *s) {
    forget_in_place(v, s);
    forget_bounds(s->results);
    if (s->kind == STM_PAR) s->par.level = LEVEL_SEQUENTIAL;
}

static void unplan_block(Visitor *v, Block *block) {
    forget_bounds(block->params);
    block_visit(v, block);
}

// What a wrapper holds must not be wrapped again.
static void demote(Stm *kernel) {
    Block *body = kernel->par.body;
    unplan_block(&(Visitor){.block = unplan_block, .stm = unplan_stm}, body);
    kernel->par.level = LEVEL_SEQUENTIAL;
    kernel->attributes |= ATTR_HOST_LOOP;
    if (!(kernel->attributes & ATTR_WRAPPER)) return;
    EACH (i, body->stms) {
        Stm *s = body->stms.at[i];
        if (s->kind == STM_PAR || s->kind == STM_LOOP || s->kind == STM_IF)
            s->attributes |= ATTR_HOST_LOOP;
    }
}

// A version is worth neither a measuring kernel nor a wild guess, so it goes if it needs one.
static bool bound_first_version(Builder *b, const Stm *versions) {
    Stms stms = versions->branch.arms[0]->stms;
    EACH (i, stms) {
        if (!stm_is_grid(stms.at[i])) continue;
        UnboundedSizes left = unbounded_sizes(builder_scratch(b), stms.at[i]);
        if (left.sizes.len && bound_by_intervals(b, stms.at[i], left, false).sizes.len)
            return false;
    }
    return true;
}

static void bound_stm(Builder *b, Stm *s, void *data) {
    Bounding *bounding = data;
    if (s->attributes & ATTR_VERSIONS && !bound_first_version(b, s)) {
        program_remark(b->program, s->span, "plan",
                       "has no version that keeps rows whole: the sizes of its arrays are unknown");
        Block *distributed = s->branch.arms[1];
        EACH (i, distributed->stms) bound_stm(b, distributed->stms.at[i], data);
        build_forward(b, s, distributed->yields);
        bounding->changed = true;
        return;
    }
    if (stm_has_host_blocks(&bounding->traits, s)) {
        rewrite_inside(b, s, bound_stm, data);
        return;
    }
    const char *how = stm_is_grid(s) ? bound_kernel(b, s) : "";
    build_append(b, s);
    if (how && !*how) return;
    bounding->changed = true;
    if (how) {
        program_remark(b->program, s->span, "plan", "its threads' arrays are sized by %s", how);
        return;
    }
    program_remark(b->program, s->span, "plan",
                   "runs as a host loop: the sizes of its arrays cannot be known beforehand");
    demote(s);
    bounding->demoted = true;
}

void plan_bounds(Program *p, Target target) {
    for (bool more = target.has_device; more;) {
        Bounding bounding = {.traits = traits_analyse(p, target)};
        rewrite_program(p, bound_stm, &bounding, &(Map){0});
        if (bounding.changed) core_remove_dead(p);
        arena_release(p->c->scratch);
        more = bounding.demoted;
        if (more) plan_kernels(p, target);
    }
}
