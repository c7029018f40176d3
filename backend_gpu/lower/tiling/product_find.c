// product_find.c: finds a nest's fold, works out which levels each of its values depends on,
// and from that parts the levels into sides and the code into pieces.
#include <assert.h>

#include "backend_gpu/lower/kernel/emit.h"
#include "backend_gpu/lower/tiling/product.h"

enum {
    MOST_LEVELS = 32,
    MOST_READS = 64,
    FEWEST_STEPS = 8, // If their number is a constant.
    // The most that a step may cost, and that totals, kept or staged values may weigh in bytes.
    MATRIX_COST = 128,
    MATRIX_BYTES = 16,
    LINE_COST = 512,
    LINE_BYTES = 64,
    OPERAND_COST = 160, // Of what follows the fold in a reduced product, which a patch repeats.
};

// What a value depends on: a bit for each level, and these.
typedef uint64_t Origins;
#define ON_STEP ((Origins)1 << MOST_LEVELS)
#define ON_READ (ON_STEP << 1)        // A read that moves with the step.
#define ON_COMMON_READ (ON_STEP << 2) // One that does not move with the second side.
#define ON_TOTAL (ON_STEP << 3)

typedef struct {
    Product *p;
    Arena *arena;
    Values first, next; // The totals, with whether the row folds after `first` if it may not.
    Map origins;
    VEC(Origins) reads; // Of those that move with the step.
    Origins sides[2];
} Finder;

// The fold in a map's item.

typedef struct {
    Stm *fold;
    Stms before, maybe_before; // The second lot run only under the conditions.
    Values conditions;
    VEC(bool) wanted; // What each condition must be.
} Route;

static bool repeats(Stm *s) { return stm_contains(s, STM_LOOP) || stm_contains(s, STM_PAR); }

static bool any_repeats(Stms stms) {
    EACH (i, stms)
        if (repeats(stms.at[i])) return true;
    return false;
}

// Finds the one loop in the statements, and gives them back without it.
static Stms cut_out_fold(Arena *arena, Stms stms, Route *route) {
    size_t at = 0;
    while (at < stms.len && !repeats(stms.at[at])) at++;
    if (at == stms.len || any_repeats((Stms){stms.at + at + 1, stms.len - at - 1, 0})) return stms;
    Stms rest = {0}, *before = route->conditions.len ? &route->maybe_before : &route->before;
    for (size_t i = 0; i < at; i++) PUSH(arena, before, stms.at[i]);
    Stm *s = stms.at[at], *without = NULL;
    if (s->kind == STM_IF) {
        size_t arm = any_repeats(s->branch.arms[1]->stms);
        if (arm && any_repeats(s->branch.arms[0]->stms)) return stms;
        PUSH(arena, &route->conditions, s->branch.condition);
        PUSH(arena, &route->wanted, arm == 0);
        without = arena_copy(arena, s, 1, sizeof *s);
        without->branch.arms[arm] = arena_copy(arena, s->branch.arms[arm], 1, sizeof(Block));
        without->branch.arms[arm]->stms = cut_out_fold(arena, s->branch.arms[arm]->stms, route);
    } else {
        route->fold = s;
    }
    EACH (i, stms)
        if (i != at || without) PUSH(arena, &rest, i == at ? without : stms.at[i]);
    return rest;
}

static bool has_enough_steps(const Value *steps, Values outside) {
    int64_t count = 0;
    if (!steps || steps->type.elem == PRIM_U64) return false;
    if (value_as_int(steps, &count)) return count >= FEWEST_STEPS;
    EACH (i, outside)
        if (outside.at[i] == steps) return true;
    return false;
}

static bool yields_arrays(Stms stms) {
    EACH (i, stms)
        if (stms.at[i]->kind == STM_IF && !interior_can_copy((Stms){&stms.at[i], 1, 0}))
            return true;
    return false;
}

// Copying.

static void add_carried(Finder *f, Values like) {
    EACH (i, like) PUSH(f->arena, &f->p->carried, interior_input(f->p->in, like.at[i]));
}

static void copy_reduction(Finder *f, Combiners combiners, Values operands) {
    Interior *in = f->p->in;
    f->first = interior_neutral(in, combiners);
    add_carried(f, f->first);
    f->next = interior_combine(in, combiners, f->p->carried, operands);
}

static void copy_fold(Finder *f, const Stm *fold) {
    Interior *in = f->p->in;
    Value *step = LAST(in->indices);
    if (fold->kind == STM_PAR) {
        copy_reduction(f, fold->par.reductions, interior_inline(in, fold->par.body, VALUES(step)));
        return;
    }
    f->first = interior_values(in, fold->loop.initial);
    add_carried(f, f->first);
    step = build_convert(&in->builder, fold->loop.count->type.elem, step);
    f->next =
        interior_inline(in, fold->loop.body, values_concat(f->arena, f->p->carried, VALUES(step)));
}

static void copy_conditions(Finder *f, const Route *route) {
    Builder *b = &f->p->in->builder;
    Values conditions = interior_values(f->p->in, route->conditions);
    Value *folds = core_bool(b->program, true);
    EACH (i, conditions) {
        Value *condition = conditions.at[i];
        if (!route->wanted.at[i]) condition = build_unary(b, OP_NOT, condition);
        folds = build_binary(b, OP_AND, folds, condition);
    }
    f->p->is_optional = !value_is_int(folds, true);
    if (f->p->is_optional) f->first = values_concat(f->arena, f->first, VALUES(folds));
}

static Stms row_code(const Nest *n) {
    Stms stms = {0};
    PUSH_ALL(n->l->arena, &stms, n->prologue);
    PUSH_ALL(n->l->arena, &stms, n->hoisted);
    return stms;
}

// Items beyond the end repeat others, so they must have no effects.
static bool suits_reducing(const Product *p) {
    const Nest *n = p->n;
    if (par_scan(n->par) || n->body.outputs.len || !interior_can_copy(p->finish.stms)) return false;
    size_t cost = cost_of(p->finish.stms) + cost_of(row_code(n)), bytes = 0;
    EACH (i, n->par->par.reductions) {
        cost += cost_of(n->par->par.reductions.at[i].op->stms);
        bytes += values_bytes(n->par->par.reductions.at[i].neutral);
    }
    return cost <= OPERAND_COST && bytes && bytes <= 2 * (size_t)MATRIX_BYTES;
}

static bool copy_item_fold(Finder *f) {
    Product *p = f->p;
    Nest *n = p->n;
    Route route = {.before = row_code(n)};
    Block all = {.params = n->indices, .stms = row_code(n)};
    PUSH_ALL(f->arena, &all.stms, n->body.stms);
    p->finish = n->body;
    p->finish.stms = cut_out_fold(f->arena, n->body.stms, &route);
    if (!route.fold || yields_arrays(n->body.stms)) return false;
    if (p->is_reduced ? !suits_reducing(p) : histogram_is_possible(n)) return false;
    Values outside = block_free_values(f->arena, &all);
    if (!has_enough_steps(fold_trips(route.fold), outside)) return false;
    Map reached = {0};
    Values wanted =
        values_concat(f->arena, stm_free_values(f->arena, route.fold), route.conditions);
    Stms maybe = stms_needed(f->arena, route.maybe_before, wanted, NULL, &reached);
    Stms surely = stms_needed(f->arena, route.before, wanted, NULL, &reached);
    if (!interior_can_copy(maybe) || !interior_can_copy(surely) ||
        !interior_can_copy((Stms){&route.fold, 1, 0}))
        return false;
    p->fold = route.fold;
    p->rank = n->indices.len;
    p->in = interior_new(n, outside, fold_trips(route.fold));
    interior_copy(p->in, surely);
    size_t sure = p->in->speculative ? 0 : p->in->code->stms.len;
    p->in->speculative |= route.conditions.len || interior_has_guards(p->in, route.fold);
    interior_copy(p->in, maybe);
    copy_fold(f, route.fold);
    copy_conditions(f, &route);
    Stms stms = p->in->code->stms;
    return !p->in->speculative || sure == stms.len ||
           stms_are_harmless((Stms){stms.at + sure, stms.len - sure, 0});
}

static bool copy_innermost_par(Finder *f) {
    Product *p = f->p;
    Nest *n = p->n;
    Combiners combiners = n->par->par.reductions;
    if (par_scan(n->par) || n->body.outputs.len) return false;
    Block all = {.params = n->indices, .stms = row_code(n)};
    all.yields =
        values_slice(n->body.block->yields, n->par->par.row_count, combiners_width(combiners));
    PUSH_ALL(f->arena, &all.stms, n->body.stms);
    EACH (i, combiners)
        if (!interior_can_copy(combiners.at[i].op->stms)) return false;
    if (!interior_can_copy(all.stms)) return false;
    p->rank = n->inner;
    p->in = interior_new(n, block_free_values(f->arena, &all), NULL);
    interior_copy(p->in, stms_needed(f->arena, all.stms, all.yields, NULL, &(Map){0}));
    copy_reduction(f, combiners, interior_values(p->in, all.yields));
    return !n->guarded || stms_are_harmless(p->in->code->stms);
}

// Dependence.

static Origins origins_of(const Finder *f, const Value *v) {
    const Origins *known = map_get(&f->origins, v);
    return known ? *known : 0;
}

static void set_origins(Finder *f, const Value *v, Origins origins) {
    map_put(f->arena, &f->origins, v, arena_copy(f->arena, &origins, 1, sizeof origins));
}

static Origins after_read(Finder *f, Origins address) {
    if (!(address & ON_STEP) || (address & ON_TOTAL)) return address;
    PUSH(f->arena, &f->reads, address);
    return address | ON_READ | (address & f->sides[1] ? 0 : ON_COMMON_READ);
}

static Origins level_bit(const Finder *f, size_t level) {
    return level == f->p->rank ? ON_STEP : (Origins)1 << level;
}

static void trace_origins(Finder *f) {
    const Interior *in = f->p->in;
    f->reads.len = 0;
    EACH (level, in->indices) set_origins(f, in->indices.at[level], level_bit(f, level));
    EACH (i, f->p->carried) set_origins(f, f->p->carried.at[i], ON_TOTAL | ON_STEP);
    EACH (i, in->reads) {
        Origins address = 0;
        EACH (level, in->indices)
            if (!affine_ignores(in->reads.at[i].address, level)) address |= level_bit(f, level);
        set_origins(f, in->reads.at[i].value, after_read(f, address));
    }
    EACH (i, in->code->stms) {
        Stm *s = in->code->stms.at[i];
        Values operands = stm_free_values(f->arena, s);
        Origins origins = 0;
        EACH (k, operands) origins |= origins_of(f, operands.at[k]);
        if (stm_contains(s, STM_INDEX)) origins = after_read(f, origins);
        EACH (k, s->results) set_origins(f, s->results.at[k], origins);
    }
}

// Sides.

// A bit for each read that moves with the level.
static uint64_t readers_of(const Finder *f, size_t level) {
    uint64_t readers = 0;
    EACH (i, f->reads) readers |= (f->reads.at[i] >> level & 1) << i;
    return readers;
}

static Origins levels_read_by(const Finder *f, uint64_t readers) {
    Origins levels = 0;
    for (size_t level = 0; level < f->p->rank; level++)
        if (readers_of(f, level) == readers && !imp_is_int(f->p->n->widths.at[level], 1))
            levels |= level_bit(f, level);
    return levels;
}

static bool choose_matrix(Finder *f) {
    for (size_t across = f->p->rank; across--;) {
        for (size_t down = across; down--;) {
            uint64_t first = readers_of(f, down), second = readers_of(f, across);
            if (!first || !second || (first & second)) continue;
            f->sides[0] = levels_read_by(f, first);
            f->sides[1] = levels_read_by(f, second);
            if (f->sides[0] && f->sides[1]) return true;
        }
    }
    return false;
}

static bool choose_reduced_matrix(Finder *f) {
    size_t down = f->p->rank - 1;
    uint64_t first = readers_of(f, down);
    f->sides[0] = level_bit(f, down);
    for (size_t across = down; first && across--;) {
        uint64_t second = readers_of(f, across);
        if (second && !(first & second) && (f->sides[1] = levels_read_by(f, second))) return true;
    }
    return false;
}

static bool is_unit(Term slope) { return slope.sample == 1 || slope.sample == -1; }

static bool walks_own_row(const Product *p) {
    EACH (i, p->in->reads) {
        const Term *slopes = p->in->reads.at[i].address.slopes;
        if (is_unit(slopes[p->rank]) && slopes[p->rank - 1].sample && !is_unit(slopes[p->rank - 1]))
            return true;
    }
    return false;
}

static bool choose_sides(Finder *f) {
    Product *p = f->p;
    if (!p->rank || !f->reads.len || f->reads.len > MOST_READS) return false;
    p->kind = PRODUCT_MATRIX;
    if (p->is_reduced) return choose_reduced_matrix(f);
    if (choose_matrix(f)) return true;
    f->sides[0] = ON_COMMON_READ;
    f->sides[1] = levels_read_by(f, 0);
    p->kind = f->sides[1] ? PRODUCT_ALL_PAIRS : PRODUCT_OWN_ROWS;
    if (f->sides[1]) return true;
    assert(p->rank > 0);
    f->sides[1] = level_bit(f, p->rank - 1);
    // Rows of one array are as good a side when they lie along several levels.
    f->sides[1] |= levels_read_by(f, readers_of(f, p->rank - 1));
    return p->fold && walks_own_row(p);
}

// Pieces.

static Piece piece_for(const Finder *f, Values results, const Map *given, Map *reached) {
    const Interior *in = f->p->in;
    Stms stms = stms_needed(f->arena, in->code->stms, results, given, reached);
    Piece piece = {.nest = interior_nest(in, stms), .results = results, .cost = cost_of(stms)};
    EACH (i, in->reads)
        if (!given && map_get(reached, in->reads.at[i].value))
            PUSH(f->arena, &piece.reads, in->reads.at[i]);
    return piece;
}

// Where a step gets a value from; NULL if it must compute it.
static Values *supplier_of(Finder *f, const Value *v) {
    Origins origins = origins_of(f, v);
    if (v->type.kind != CORE_SCALAR || (origins & ON_TOTAL)) return NULL;
    if (!(origins & ON_STEP)) return &f->p->kept;
    if (!(origins & ON_READ)) return NULL;
    if (!(origins & f->sides[1])) return &f->p->sides[0].piece.results;
    bool stages = f->p->kind != PRODUCT_ALL_PAIRS && !(origins & f->sides[0]);
    return stages ? &f->p->sides[1].piece.results : NULL;
}

static void cut_pieces(Finder *f) {
    Product *p = f->p;
    Values candidates = {0};
    EACH (i, p->in->reads) PUSH(f->arena, &candidates, p->in->reads.at[i].value);
    EACH (i, p->in->code->stms) PUSH_ALL(f->arena, &candidates, p->in->code->stms.at[i]->results);
    Map given = {0}, reached = {0};
    EACH (i, candidates)
        map_put(f->arena, &given, candidates.at[i], supplier_of(f, candidates.at[i]));
    p->step = piece_for(f, f->next, &given, &reached);
    EACH (i, candidates) {
        Values *supplier = map_get(&given, candidates.at[i]);
        if (supplier && map_get(&reached, candidates.at[i]))
            PUSH(f->arena, supplier, candidates.at[i]);
    }
    for (Side *side = p->sides; side < p->sides + 2; side++)
        side->piece = piece_for(f, side->piece.results, NULL, &(Map){0});
    Values start = values_concat(f->arena, values_slice(f->first, 0, p->carried.len), p->kept);
    if (p->is_optional) PUSH(f->arena, &start, LAST(f->first));
    p->start = piece_for(f, start, NULL, &(Map){0});
}

static void describe_side(Finder *f, size_t which) {
    Side *side = &f->p->sides[which];
    for (size_t level = 0; level < f->p->rank; level++)
        if (f->sides[which] & level_bit(f, level)) PUSH(f->arena, &side->levels, level);
    side->along_steps = true;
    EACH_REVERSE (i, side->piece.reads) {
        const Term *slopes = side->piece.reads.at[i].address.slopes;
        if (side->levels.len && slopes[f->p->rank].sample && slopes[LAST(side->levels)].sample)
            side->along_steps = !is_unit(slopes[LAST(side->levels)]);
    }
}

static bool is_affordable(const Product *p) {
    bool is_matrix = p->kind == PRODUCT_MATRIX;
    size_t cost = is_matrix ? MATRIX_COST : LINE_COST,
           bytes = is_matrix ? MATRIX_BYTES : LINE_BYTES;
    // What a failed thread stages must not send another out of bounds.
    bool gathers = block_contains(&(Block){.stms = p->step.nest.body.stms}, STM_INDEX);
    for (const Side *side = p->sides; side < p->sides + 2; side++) {
        if (side->piece.cost > cost || values_bytes(side->piece.results) > bytes) return false;
        if (gathers && side->piece.nest.attempts) return false;
    }
    bool stages = p->sides[p->kind == PRODUCT_OWN_ROWS].piece.results.len > 0;
    return stages && p->carried.len && p->step.cost <= cost && p->start.cost <= cost &&
           values_bytes(p->carried) <= bytes && values_bytes(p->kept) <= 2 * bytes;
}

static bool find(Product *p, Nest *n, bool is_reduced) {
    *p = (Product){.n = n, .is_reduced = is_reduced};
    Finder f = {.p = p, .arena = n->l->arena};
    if (!(n->epilogue.block && !is_reduced ? copy_innermost_par(&f) : copy_item_fold(&f)))
        return false;
    trace_origins(&f);
    if (!choose_sides(&f)) return false;
    trace_origins(&f);
    cut_pieces(&f);
    for (size_t which = 0; which < 2; which++) describe_side(&f, which);
    p->steps = LAST(p->in->box.widths);
    return is_affordable(p);
}

bool product_find(Product *p, Nest *n) {
    if (n->tiny || n->needs_scratch || !n->extents.len || n->indices.len > MOST_LEVELS)
        return false;
    if (!n->epilogue.block) return find(p, n, false);
    return !nest_has_one_row(n) && (find(p, n, false) || find(p, n, true));
}
