// ragged.c: each lane of a warp starts and finishes a row of its own, but all of them share
// the items of the irregular pars between. The warp takes long rows one at a time. It lays the
// items of the short ones end to end, so that no lane idles and neighbouring rows' reads coalesce,
// and a segmented scan then gives each row its total. Items are combined in order. Of a loop, the
// lanes share only what does not depend on earlier iterations; the row's own lane then takes the
// light steps that remain, one by one.
#include "backend_gpu/lower/rows/ragged.h"

#include "backend_gpu/lower/kernel/emit.h"
#include "backend_gpu/lower/kernel/team.h"
#include "backend_gpu/lower/rows/rows.h"
#include "backend_gpu/lower/sequential.h"
#include "backend_gpu/plan/traits.h"

enum { LONG_ROW = 2 * WARP_SIZE, WARP_LEVELS = 5, MOST_STEP_COST = 8, MOST_OPERANDS = 4 };

// An irregular par or loop. `items` takes the index, and yields the operands of the par's
// reductions or of the loop's steps.
typedef struct {
    Stm *stm; // NULL for a statement that is not one.
    Value *width;
    Block items;
    Stms steps;
} Ragged;

// One that the warp is sharing.
typedef struct {
    Nest *n;
    ImpBuilder *b;
    const Ragged *ragged;
    Operator op;    // Of a par. For a loop it has only the operands' zeros.
    Values scalars; // Of the row, which an item needs.
    Stms views;     // Likewise, in order.
    ImpExps own;    // This lane's values of the scalars.
    ImpExp *lane, *width;
    ImpExps total;
} Shared;

// Finding them.

static Map made_in_kernel(const Nest *n, size_t position) {
    Arena *arena = n->l->arena;
    Map made = values_set(arena, n->indices);
    const Stms lists[] = {n->prologue, n->hoisted, {n->body.stms.at, position, 0}};
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        EACH (i, lists[list])
            EACH (r, lists[list].at[i]->results)
                map_add(arena, &made, lists[list].at[i]->results.at[r]);
    return made;
}

static bool uses_any(const Map *made, Values values) {
    EACH (i, values)
        if (map_get(made, values.at[i])) return true;
    return false;
}

// Sharing pays if it brings neighbouring lanes to neighbouring elements that were apart.
static bool walks_its_own_run(Nest *n, size_t position, const Block *items) {
    Arena *arena = n->l->arena;
    Block code = {.params = values_concat(arena, n->indices, items->params)};
    const Stms lists[] = {n->prologue, n->hoisted, {n->body.stms.at, position, 0}, items->stms};
    for (size_t list = 0; list < COUNT_OF(lists); list++) PUSH_ALL(arena, &code.stms, lists[list]);
    Survey survey = survey_code(n->l, &code, (Values){0}, (Stms){0});
    size_t along = 0, across = 0;
    EACH (i, survey.reads) {
        const Access *read = &survey.reads.at[i];
        if (access_ignores(read, n->inner + 1) || access_ignores(read, n->inner)) continue;
        if (access_is_adjacent(read, n->inner))
            across++;
        else
            along += access_is_adjacent(read, n->inner + 1);
    }
    return along > across;
}

static bool par_can_be_shared(Arena *arena, const Stm *s, const Map *made) {
    if (s->par.row_count || par_scan(s) || combiners_take_arrays(s->par.reductions)) return false;
    EACH (i, s->par.reductions) {
        const Combiner *combiner = &s->par.reductions.at[i];
        if (uses_any(made, combiner->neutral) ||
            uses_any(made, block_free_values(arena, combiner->op)))
            return false;
    }
    return true;
}

static bool is_more_than_arithmetic(const Stm *s, const void *unused) {
    (void)unused;
    return s->kind != STM_PRIM && s->kind != STM_IF && s->kind != STM_GUARD;
}

// Parts a loop's body into items and steps. False unless the steps are light arithmetic.
static bool part_loop(Arena *arena, Ragged *r) {
    Block *body = r->stm->loop.body;
    Map carried = values_set(arena, values_slice(body->params, 0, r->stm->results.len));
    r->items.params = values_slice(body->params, r->stm->results.len, 1);
    Map computed = values_set(arena, r->items.params);
    EACH (i, body->stms) {
        Stm *s = body->stms.at[i];
        bool is_step = uses_any(&carried, stm_free_values(arena, s));
        Stms *part = is_step ? &r->steps : &r->items.stms;
        PUSH(arena, part, s);
        EACH (k, s->results) map_add(arena, is_step ? &carried : &computed, s->results.at[k]);
    }
    Block steps = {.stms = r->steps, .yields = body->yields};
    Values inputs = block_free_values(arena, &steps);
    EACH (i, inputs) {
        if (value_is_array(inputs.at[i])) return false;
        if (map_get(&computed, inputs.at[i]) && inputs.at[i]->type.kind == CORE_SCALAR)
            PUSH(arena, &r->items.yields, inputs.at[i]);
    }
    return r->items.yields.len <= MOST_OPERANDS && cost_of(r->steps) <= MOST_STEP_COST &&
           !block_any(&steps, is_more_than_arithmetic, NULL);
}

static Ragged ragged_at(Nest *n, size_t position) {
    Arena *arena = n->l->arena;
    Stm *s = n->body.stms.at[position];
    Ragged r = {.stm = s};
    if ((s->kind != STM_PAR && s->kind != STM_LOOP) || s->attributes & ATTR_SEQUENTIAL)
        return (Ragged){0};
    Map made = made_in_kernel(n, position);
    r.width = s->kind == STM_PAR ? s->par.width : s->loop.count;
    if (!r.width || !map_get(&made, r.width) || !prim_is_signed(r.width->type.elem))
        return (Ragged){0};
    if (s->kind == STM_PAR) r.items = *s->par.body;
    bool suits = s->kind == STM_PAR ? par_can_be_shared(arena, s, &made)
                                    : n->l->target.has_warps && part_loop(arena, &r);
    return suits && walks_its_own_run(n, position, &r.items) ? r : (Ragged){0};
}

static bool gives_only_scalars_and_views(const Stm *s) {
    EACH (i, s->results) {
        CoreTypeKind kind = s->results.at[i]->type.kind;
        if (kind == CORE_ACCUMULATOR || (kind == CORE_ARRAY && !stm_is_view(s))) return false;
    }
    return true;
}

// Sharing them.

static void find_needs(Shared *s, const Map *made, Map *seen, Values values) {
    Arena *arena = s->b->arena;
    EACH (i, values) {
        Value *v = values.at[i];
        if (!map_get(made, v) || !map_add(arena, seen, v)) continue;
        if (v->type.kind == CORE_SCALAR) PUSH(arena, &s->scalars, v);
        if (!value_is_array(v)) continue;
        find_needs(s, made, seen, stm_free_values(arena, v->def));
        PUSH(arena, &s->views, v->def);
    }
}

static ImpExp *from_lane(const Shared *s, ImpExp *value, ImpExp *lane) {
    return gen_shuffle(s->b, SHUFFLE_INDEX, value, lane, imp_i32(s->b, WARP_SIZE));
}

static void bind_row(const Shared *s, ImpExps values) {
    EACH (i, s->scalars) lower_bind_scalar(s->n->l, s->scalars.at[i], values.at[i]);
    EACH (i, s->views) lower_stm(s->n->l, s->views.at[i]);
}

static void visit_row(const Shared *s, ImpExp *owner) {
    bind_row(s, tuple_shuffle(s->b, SHUFFLE_INDEX, s->own, owner));
}

// The operands of an item of the row that is being visited, or neutral ones.
static ImpExps run_item(const Shared *s, ImpExp *index, ImpExp *exists) {
    Lowering *l = s->n->l;
    const Block *body = &s->ragged->items;
    const Value *param = body->params.at[0];
    ImpExps operands = tuple_vars(s->b, "operand", s->op.neutral);
    GEN_IF (s->b, exists) {
        nest_open_user_code(s->n);
        lower_bind_scalar(l, param, gen_let(s->b, "i", imp_convert(s->b, param->type.elem, index)));
        lower_block(l, body);
        tuple_set(s->b, operands, lower_scalars(l, body->yields));
        nest_close_user_code(s->n);
    }
    return operands;
}

static bool is_loop(const Shared *s) { return s->ragged->stm->kind == STM_LOOP; }

// Takes this lane's loop through the operands of `count` lanes from `first` on.
static void take_steps(const Shared *s, ImpExps operands, ImpExp *first, ImpExp *count) {
    ImpBuilder *b = s->b;
    Lowering *l = s->n->l;
    const Block *body = s->ragged->stm->loop.body;
    bind_row(s, s->own);
    count = gen_let(b, "count", count);
    ImpExp *taken = gen_var(b, "taken", imp_i32(b, 0));
    ImpExp *more = gen_var(b, "more", gen_vote(b, VOTE_ANY, imp_lt(b, taken, count)));
    GEN_WHILE (b, more) {
        ImpExp *lane = low_part(b, imp_add(b, first, taken), imp_i32(b, WARP_SIZE));
        ImpExps next = tuple_shuffle(b, SHUFFLE_INDEX, operands, gen_let(b, "source", lane));
        GEN_IF (b, imp_lt(b, taken, count)) {
            EACH (i, next) lower_bind_scalar(l, s->ragged->items.yields.at[i], next.at[i]);
            EACH (i, s->total)
                lower_bind_scalar(l, body->params.at[i], gen_let(b, "before", s->total.at[i]));
            lower_block(l, &(Block){.stms = s->ragged->steps});
            tuple_set(b, s->total, lower_scalars(l, body->yields));
        }
        gen_set(b, taken, imp_add(b, taken, imp_i32(b, 1)));
        gen_set(b, more, gen_vote(b, VOTE_ANY, imp_lt(b, taken, count)));
    }
}

static void step_through_row(const Shared *s, ImpExp *owner, ImpExp *width) {
    ImpBuilder *b = s->b;
    ImpExp *warp = imp_i64(b, WARP_SIZE), *zero = imp_i32(b, 0);
    GEN_FOR_STEP (b, start, imp_i64(b, 0), width, warp) {
        ImpExp *index = gen_let(b, "item", imp_add(b, start, as_i64(b, s->lane)));
        ImpExps operands = run_item(s, index, imp_lt(b, index, width));
        ImpExp *count = as_i32(b, imp_min(b, imp_sub(b, width, start), warp));
        take_steps(s, operands, zero, imp_select(b, imp_eq(b, s->lane, owner), count, zero));
    }
}

static void reduce_row(const Shared *s, ImpExp *owner, ImpExp *width) {
    ImpBuilder *b = s->b;
    ImpExp *warp = imp_i32(b, WARP_SIZE);
    ImpExps total = tuple_vars(b, "total", s->op.neutral);
    GEN_FOR_STEP (b, start, imp_i64(b, 0), width, as_i64(b, warp)) {
        ImpExp *index = gen_let(b, "item", imp_add(b, start, as_i64(b, s->lane)));
        ImpExps operands = run_item(s, index, imp_lt(b, index, width));
        if (!s->op.commutes) warp_total(&s->op, operands, s->lane, warp);
        operator_append(&s->op, total, operands);
    }
    if (s->op.commutes) warp_total(&s->op, total, s->lane, warp);
    GEN_IF (b, imp_eq(b, s->lane, owner)) tuple_set(b, s->total, total);
}

static void share_long_rows(const Shared *s) {
    ImpBuilder *b = s->b;
    ImpExp *left =
        gen_var(b, "long_rows", gen_vote(b, VOTE_BALLOT, exceeds(b, s->width, LONG_ROW - 1)));
    GEN_WHILE (b, imp_not(b, is_zero(b, left))) {
        ImpExp *owner = gen_let(b, "owner", imp_unary(b, OP_CTZ, left));
        gen_set(b, left, low_part(b, left, left));
        ImpExp *width = from_lane(s, s->width, owner);
        visit_row(s, owner);
        (is_loop(s) ? step_through_row : reduce_row)(s, owner, width);
    }
}

// An inclusive scan within runs of lanes; `earlier` counts the lanes of this one's run before it.
static void scan_runs(const Operator *op, ImpExps running, ImpExp *earlier) {
    ImpBuilder *b = op->nest->b;
    GEN_UNROLLED (b, level, imp_i32(b, running.len ? WARP_LEVELS : 0)) {
        ImpExp *distance = gen_let(b, "distance", imp_binary(b, OP_SHL, imp_i32(b, 1), level));
        ImpExps left = tuple_shuffle(b, SHUFFLE_UP, running, distance);
        GEN_IF (b, imp_le(b, distance, earlier)) operator_prepend(op, left, running);
    }
}

// The first lane whose row ends after this position.
static ImpExp *find_owner(const Shared *s, ImpExp *end, ImpExp *position) {
    ImpBuilder *b = s->b;
    ImpExp *owner = gen_var(b, "owner", imp_i32(b, 0));
    for (int32_t step = WARP_SIZE / 2; step; step /= 2) {
        ImpExp *passed = from_lane(s, end, imp_add(b, owner, imp_i32(b, step - 1)));
        GEN_IF (b, imp_le(b, passed, position))
            gen_set(b, owner, imp_add(b, owner, imp_i32(b, step)));
    }
    return owner;
}

static void share_short_rows(const Shared *s) {
    ImpBuilder *b = s->b;
    ImpExp *warp = imp_i32(b, WARP_SIZE), *one = imp_i32(b, 1);
    ImpExp *count =
        imp_select(b, exceeds(b, s->width, LONG_ROW - 1), imp_i32(b, 0), as_i32(b, s->width));
    count = gen_let(b, "count", count);
    ImpExp *end = gen_var(b, "end", count);
    Operator sum = operator_of_sums(s->n, PRIM_I32, 1);
    scan_runs(&sum, EXPS(end), s->lane);
    ImpExp *first = gen_let(b, "first", imp_sub(b, end, count));
    ImpExp *all = from_lane(s, end, imp_sub(b, warp, one));
    GEN_FOR_STEP (b, start, imp_i32(b, 0), all, warp) {
        ImpExp *position = gen_let(b, "position", imp_add(b, start, s->lane));
        ImpExp *owner = find_owner(s, end, position);
        ImpExp *index = gen_let(b, "item", imp_sub(b, position, from_lane(s, first, owner)));
        visit_row(s, owner);
        ImpExps operands = run_item(s, index, imp_lt(b, position, all));
        ImpExp *from = gen_let(b, "from", imp_max(b, first, start));
        ImpExp *stop = gen_let(b, "stop", imp_min(b, end, imp_add(b, start, warp)));
        if (is_loop(s)) {
            take_steps(s, operands, from, imp_sub(b, stop, from));
            continue;
        }
        scan_runs(&s->op, operands, gen_let(b, "earlier", imp_min(b, index, s->lane)));
        ImpExp *last = low_part(b, imp_sub(b, stop, one), warp);
        ImpExps part = tuple_shuffle(b, SHUFFLE_INDEX, operands, last);
        GEN_IF (b, imp_lt(b, from, stop)) operator_append(&s->op, s->total, part);
    }
}

static void share(Nest *n, size_t position, const Ragged *ragged, ImpExp *lane, ImpExp *active) {
    ImpBuilder *b = n->b;
    Lowering *l = n->l;
    const Stm *stm = ragged->stm;
    Shared s = {n, b, ragged, .lane = lane};
    if (is_loop(&s))
        s.op.neutral = tuple_like(b, ragged->items.yields);
    else
        s.op = operator_new(n, stm->par.reductions);
    Map made = made_in_kernel(n, position);
    Block items = ragged->items;
    find_needs(&s, &made, &(Map){0}, block_free_values(b->arena, &items));
    s.own = lower_scalars(l, s.scalars);
    // A row that has failed must not hand its items to lanes that have not.
    s.width = gen_var(b, "width", imp_i64(b, 0));
    GEN_IF (b, active) {
        nest_open_user_code(n);
        gen_set(b, s.width, at_least(b, as_i64(b, lower_scalar(l, ragged->width)), 0));
        nest_close_user_code(n);
    }
    s.total =
        tuple_vars(b, "total", is_loop(&s) ? lower_scalars(l, stm->loop.initial) : s.op.neutral);
    share_long_rows(&s);
    share_short_rows(&s);
    bind_row(&s, s.own);
    EACH (i, s.total) lower_bind_scalar(l, stm->results.at[i], s.total.at[i]);
}

static void run_rows(Nest *n, const Ragged *ragged, ImpExps indices, ImpExp *lane, ImpExp *active) {
    nest_enter_row(n, indices, active);
    nest_enter_item(n, LAST(indices));
    nest_replay_views(n);
    Stage rest = {.block = n->body.block, .outputs = n->body.outputs};
    EACH (i, n->body.stms) {
        if (!ragged[i].stm) {
            PUSH(n->l->arena, &rest.stms, n->body.stms.at[i]);
            continue;
        }
        nest_run_exported(n, rest.stms, active);
        rest.stms = (Stms){0};
        share(n, i, &ragged[i], lane, active);
    }
    GEN_IF (n->b, active) nest_run(n, &rest, (Values){0}, (ImpExps){0});
}

static void launch_warps(Kernel *k, const Ragged *ragged) {
    ImpBuilder *b = k->b;
    Nest *n = k->nest;
    histogram_plan(k, 0);
    ImpExp *rows = gen_let(b, "rows", nest_size(n, n->indices.len)), *warp = imp_i64(b, WARP_SIZE);
    ImpExp *warps = gen_let(b, "warps", imp_quot(b, k->block_size, warp));
    // With few rows, a warp takes fewer than it has lanes.
    ImpExp *each = imp_div_up(b, rows, imp_mul(b, k->grid_size, warps));
    each = gen_let(b, "rows_each", at_least(b, imp_min(b, each, warp), 1));
    Unflattener to_indices = unflattener_new(n->l, n->widths);
    kernel_open(k, "", imp_div_up(b, rows, imp_mul(b, each, warps)), NULL);
    histogram_clear(k);
    ImpExp *lane = gen_let(b, "lane", low_part(b, k->thread, as_i32(b, warp)));
    KERNEL_BLOCKS(k, block) {
        ImpExp *number =
            imp_add(b, imp_mul(b, block, warps), high_part(b, as_i64(b, k->thread), warp));
        ImpExp *row = gen_let(b, "row", imp_add(b, imp_mul(b, number, each), as_i64(b, lane)));
        ImpExp *active = imp_and(b, imp_lt(b, as_i64(b, lane), each), imp_lt(b, row, rows));
        active = gen_let(b, "active", active);
        run_rows(n, ragged, unflatten(b, &to_indices, row), lane, active);
    }
    histogram_merge(k);
    kernel_close(k);
}

size_t kernel_ragged_open(Nest *n) {
    ImpBuilder *b = n->b;
    if (n->epilogue.block || n->needs_scratch || n->cost < COST_UNBOUNDED) return 0;
    EACH (i, n->survey.accumulates)
        if (n->survey.accumulates.at[i]->attributes & ATTR_ONE_WRITER) return 0;
    Ragged *ragged = NEW_ARRAY(b->arena, Ragged, n->body.stms.len);
    const Stm *found = NULL;
    for (size_t i = 0; i < n->body.stms.len && gives_only_scalars_and_views(n->body.stms.at[i]);
         i++)
        if ((ragged[i] = ragged_at(n, i)).stm) found = n->body.stms.at[i];
    if (!found) return 0;
    if (n->l->target.has_warps) {
        Kernel *k = kernel_new(n, "ragged_rows", (KernelDefaults){128, 16, 0});
        ImpExp *apart =
            kernel_reaches(k, "thread_rows", INT64_MAX, INT64_MAX, nest_size(n, n->indices.len));
        GEN_IF (b, imp_not(b, apart)) launch_warps(k, ragged);
        program_remark(n->l->program, found->span, "plan",
                       "its irregular rows are shared among a warp's lanes");
    } else {
        Kernel *k = kernel_of_lone_threads(n, "core_rows");
        GEN_IF (b, core_rows_are_enough(k, NULL)) core_rows_launch(k);
        program_remark(n->l->program, found->span, "plan",
                       "on a CPU, each irregular row runs in vectors");
    }
    gen_open_else(b);
    return 1;
}
