// reuse.c: builds the result of a map over one of its inputs, if each item reads just the element
// that it replaces and nothing reads that input afterwards.
//
//   loop (vel = v0) { next at vel = par i { vel[i] + f pos }; yield next }
//
// A loop may give up a parameter in this way if it owns every value that the parameter takes. A
// first value that others still need is copied, if the loop is outermost and does enough work
// to hide that.
#include "backend_gpu/memory/facts.h"
#include "backend_gpu/memory/placement.h"
#include "backend_gpu/memory/region.h"
#include "backend_gpu/plan/traits.h"
#include "compiler/core/alias.h"
#include "compiler/opt/rewrite.h"
#include "compiler/opt/traits.h"

enum { FEWEST_HIDING_ITERATIONS = 8, MOST_ARRAYS_TRIED = 32 };

// A body that may run many times, and so owns only what it makes or is given.
typedef struct Scope {
    Stm *loop; // NULL for a function or a par.
    const struct Scope *outer;
} Scope;

typedef struct {
    Program *program;
    Arena *arena;
    const Aliases *aliases;
    const MemoryFacts *facts;
    Map scopes;        // From each statement with blocks of host code, to the scope around it.
    Map taken;         // By root.
    Map copied_starts; // The loop parameters whose first value is to be copied.
} Reuser;

static bool overlaps_any(const Reuser *r, Value *v, Values others, size_t own_position) {
    EACH (i, others) {
        if (i != own_position && alias_overlap(r->aliases, v, others.at[i])) return true;
    }
    return false;
}

static bool folds(const Stm *s, const void *unused) {
    (void)unused;
    return s->kind == STM_LOOP || (s->kind == STM_PAR && !par_is_map(s));
}

static bool hides_a_copy(Stm *loop) {
    size_t trips = trip_count(loop), pars = 0;
    if (trips < COST_UNBOUNDED) return trips >= FEWEST_HIDING_ITERATIONS;
    Stms stms = loop->loop.body->stms;
    EACH (i, stms) {
        if (stms.at[i]->kind != STM_PAR) continue;
        pars += 1 + stm_any(stms.at[i], folds, NULL);
    }
    return pars > 1;
}

static bool can_take(Reuser *r, const Scope *scope, Value *array, const Value *user);

static bool owns_parameter(Reuser *r, const Scope *scope, const Value *param) {
    Stm *loop = scope->loop;
    Block *body = loop->loop.body;
    size_t at = 0;
    while (at < loop->results.len && body->params.at[at] != param) at++;
    if (at == loop->results.len) return false;
    Value *first = loop->loop.initial.at[at], *next = body->yields.at[at];
    Values outside = block_free_values(r->arena, body);
    if (overlaps_any(r, next, body->yields, at) || overlaps_any(r, next, body->params, SIZE_MAX) ||
        overlaps_any(r, next, outside, SIZE_MAX))
        return false;
    if (!overlaps_any(r, first, loop->loop.initial, at) &&
        !overlaps_any(r, first, outside, SIZE_MAX) &&
        can_take(r, scope->outer, first, loop->results.at[at]))
        return true;
    if (scope->outer->outer || !hides_a_copy(loop)) return false;
    map_add(r->arena, &r->copied_starts, param);
    return true;
}

// Whether the statement that defines `user` may overwrite the array.
static bool can_take(Reuser *r, const Scope *scope, Value *array, const Value *user) {
    if (alias_dies_at(r->aliases, array, user)) return true;
    return scope->loop && alias_unused_after(r->aliases, array, user) &&
           owns_parameter(r, scope, alias_base(array));
}

typedef struct {
    const Reuser *reuser;
    Sweeps sweeps;
    const RowNest *nest;
    Value *input;
    Region own;
    bool strays;
} ReadCheck;

static void check_use(Visitor *v, Value **slot) {
    ReadCheck *check = v->data;
    check->strays |= alias_overlap(check->reuser->aliases, *slot, check->input);
}

static void check_block(Visitor *v, Block *block) {
    ReadCheck *check = v->data;
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        if (s->kind == STM_PRIM || s->kind == STM_VIEW || s->kind == STM_GUARD) continue;
        if (s->kind != STM_INDEX) {
            stm_visit(v, s);
        } else if (alias_overlap(check->reuser->aliases, s->index.array, check->input)) {
            Region read = region_at(&check->sweeps, s->index.array, NULL, s->index.indices);
            check->strays |= !map_get(&check->nest->last_reads, s) ||
                             read.array != check->own.array || !regions_coincide(read, check->own);
        }
    }
    EACH (i, block->yields) check_use(v, &block->yields.at[i]);
}

// The input as a home for the result, which may have an outer dimension of one more or less.
static Value *build_shaped(Builder *b, Value *input, const Value *result) {
    Values from = value_dims(input), to = value_dims(result);
    size_t shared = from.len < to.len ? from.len : to.len;
    for (size_t d = 1; d <= shared; d++)
        if (!same_extent(from.at[from.len - d], to.at[to.len - d])) return NULL;
    if (from.len == to.len) return input;
    Value *one = core_i64(b->program, 1);
    if (from.len + 1 == to.len && to.at[0] == one)
        return build_unflatten(b, input, one, from.at[0]);
    if (to.len + 1 == from.len && from.at[0] == one)
        return build_row(b, input, VALUES(core_i64(b->program, 0)));
    return NULL;
}

static bool is_taken(const Reuser *r, Value *input) {
    Roots roots = alias_roots(r->aliases, input);
    EACH (i, roots) {
        if (map_get_int(&r->taken, roots.at[i])) return true;
    }
    return false;
}

static bool try_input(Reuser *r, Builder *b, const Scope *scope, Value *result, const RowNest *nest,
                      Value *input) {
    if (!value_is_array(input) || input->type.elem != result->type.elem || is_taken(r, input) ||
        !alias_unused_after(r->aliases, input, result) ||
        memory_layout(r->facts, input) != LAYOUT_WHOLE_BLOCK)
        return false;
    Block shaping = {0};
    Builder apart = builder_start(r->program, &shaping);
    apart.span = result->def->span;
    Value *home = build_shaped(&apart, input, result);
    if (!home) return false;
    ReadCheck check = {r, {.program = r->program}, nest, input, {0}, false};
    check.own = region_at(&check.sweeps, home, NULL, nest->indices);
    stm_visit(&(Visitor){.use = check_use, .block = check_block, .data = &check}, result->def);
    if (check.strays || !can_take(r, scope, input, result)) return false;
    EACH (i, shaping.stms) build_append(b, shaping.stms.at[i]);
    result->home = home;
    Roots roots = alias_roots(r->aliases, input);
    EACH (i, roots) map_put_int(r->arena, &r->taken, roots.at[i], r);
    return true;
}

static void reuse_in_par(Reuser *r, Builder *b, const Scope *scope, Stm *par) {
    Values inputs = {0};
    r->taken = (Map){0};
    for (size_t row = 0; row < par->par.row_count && row < MOST_ARRAYS_TRIED; row++) {
        Value *result = par->results.at[row];
        RowNest nest;
        if (result->home || value_is_small(result) || !row_nest_of(r->program, result, &nest))
            continue;
        if (!r->aliases) r->aliases = alias_analyse(r->program);
        if (!inputs.len) inputs = stm_free_values(r->arena, par);
        EACH (i, inputs) {
            if (!try_input(r, b, scope, result, &nest, inputs.at[i])) continue;
            program_remark(r->program, par->span, "place", "is built over an input that dies here");
            break;
        }
    }
}

static void reuse_in_block(Block *block, Stm *owner, void *data) {
    Reuser *r = data;
    Scope *scope = owner ? map_get(&r->scopes, owner) : NULL;
    if (!owner || owner->kind != STM_IF) {
        Scope inner = {owner && owner->kind == STM_LOOP ? owner : NULL, scope};
        scope = arena_copy(r->arena, &inner, 1, sizeof inner);
    }
    Stms stms = block->stms;
    Block rebuilt = {0};
    Builder b = builder_start(r->program, &rebuilt);
    EACH (i, stms) {
        Stm *s = stms.at[i];
        if (s->kind == STM_PAR) reuse_in_par(r, &b, scope, s);
        if (s->kind == STM_PAR || s->kind == STM_IF || s->kind == STM_LOOP)
            map_put(r->arena, &r->scopes, s, scope);
        build_append(&b, s);
    }
    block->stms = rebuilt.stms;
}

static void copy_starts(Builder *b, Stm *s, void *data) {
    const Reuser *r = data;
    for (size_t i = 0; s->kind == STM_LOOP && i < s->results.len; i++) {
        if (!map_get(&r->copied_starts, s->loop.body->params.at[i])) continue;
        s->loop.initial.at[i] = build_guarded(b, build_copy(b, s->loop.initial.at[i]), s->guards);
        program_remark(b->program, s->span, "place",
                       "copies a first value that is still needed, to update it in place");
    }
    build_append(b, s);
}

static void copy_starts_in(Block *block, Stm *owner, void *data) {
    (void)owner;
    Builder b = builder_start(((Reuser *)data)->program, NULL);
    rewrite_block(&b, block, copy_starts, data);
}

void place_over_inputs(Program *p) {
    Reuser r = {.program = p, .arena = p->c->scratch, .facts = memory_analyse(p)};
    visit_host_blocks(p, reuse_in_block, &r);
    if (r.copied_starts.len) visit_host_blocks(p, copy_starts_in, &r);
}
