// simplify.c: one forward walk that renames operands, applies the rules and shares equal
// statements, in rounds with the analyses that feed it. Statements are changed in place.
//
// A guarded value is replaced by the value itself, and its tokens move to the statement that uses
// it, so that equal sizes and arrays are seen to be equal:
//
//   m = guard n [t]; ys = par i < m {...}   =>   ys = par i < n {...} [t]
#include "compiler/opt/simplify.h"

#include <string.h>

#include "compiler/opt/opt.h"

enum {
    MOST_ROUNDS = 6,
    MOST_MOVED_TOKENS = 4, // Without a limit, a chain of guards would collect all of its tokens.
    MOST_KEY_WORDS = 24,
};

struct SimplifyScope {
    SimplifyScope *outer;
    Stms kept;
    uint32_t depth;
    uint32_t visible_depth; // Statements of scopes further out are not shared.
    bool closed;
};

typedef struct {
    Value *replacement;
    const SimplifyScope *scope;
} ValueFacts;

static void simplify_stm(Simplifier *sm, Stm *s);

static ValueFacts *facts_of(Simplifier *sm, const Value *v) { return value_record(&sm->values, v); }

static Value *resolved(Simplifier *sm, Value *v) {
    while (facts_of(sm, v)->replacement) v = facts_of(sm, v)->replacement;
    return v;
}

bool simplify_is_outside(Simplifier *sm, const Value *v) {
    const SimplifyScope *scope = facts_of(sm, v)->scope;
    return v->is_constant || (scope && !scope->closed);
}

bool simplify_is_invariant(const Simplifier *sm, const Value *v) {
    return v->id < sm->invariant_count && sm->invariants[v->id];
}

static bool has_guards(const Stm *s, Values tokens) {
    if (!s || s->guards.len != tokens.len) return false;
    return !memcmp(s->guards.at, tokens.at, tokens.len * sizeof *tokens.at);
}

void simplify_replace(Simplifier *sm, Value *v, Value *with) {
    if (with->def && !with->name) with->name = v->name;
    if (v->def && v->def->guards.len && !has_guards(with->def, v->def->guards))
        with = build_guard(sm->b, with, v->def->guards);
    alias_note_replacement(sm->aliases, v, resolved(sm, with));
    facts_of(sm, v)->replacement = with;
}

// Simplifies what a rule has built. The builder forgets it, since it may now be replaced.
static void simplify_built(Simplifier *sm) {
    Block *built = sm->b->block;
    if (!built->stms.len) return;
    Stms stms = built->stms;
    built->stms = (Stms){0};
    build_close(sm->b, (Values){0});
    build_reopen(sm->b, built);
    EACH (i, stms) simplify_stm(sm, stms.at[i]);
}

// Renaming.

typedef struct {
    Simplifier *sm;
    Stm *stm;
    Values tokens; // Of the guards that were bypassed.
} Renamer;

// Other statements take over or return their array, whose type may be the guard's doing.
static bool bypasses_array_guards(const Stm *s) {
    return s->kind == STM_INDEX || s->kind == STM_VIEW || s->kind == STM_GUARD ||
           s->kind == STM_COPY;
}

static void rename_operand(Visitor *v, Value **slot) {
    Renamer *r = v->data;
    *slot = resolved(r->sm, *slot);
    const Stm *guard = value_def(*slot, STM_GUARD);
    if (!guard || guard->guards.len > MOST_MOVED_TOKENS) return;
    if (value_is_array(*slot) && !bypasses_array_guards(r->stm)) return;
    PUSH_ALL(r->sm->scratch, &r->tokens, guard->guards);
    *slot = guard->operand;
}

// An assert that holds stands for its own guards.
static void tidy_guards(Simplifier *sm, Stm *s, Values more) {
    Values tokens = s->guards;
    s->guards.len = 0;
    EACH (i, tokens) {
        const Stm *check = value_def(tokens.at[i], STM_ASSERT);
        if (!check) continue;
        if (value_is_int(check->check.holds, true) && check->guards.len <= MOST_MOVED_TOKENS) {
            PUSH_ALL(sm->scratch, &more, check->guards);
        } else {
            add_guards(sm->program, s, VALUES(tokens.at[i]));
        }
    }
    add_guards(sm->program, s, more);
}

static void rename_operands(Simplifier *sm, Stm *s) {
    Renamer r = {.sm = sm, .stm = s};
    stm_visit(&(Visitor){.use = rename_operand, .data = &r}, s);
    if (s->guards.len || r.tokens.len) tidy_guards(sm, s, r.tokens);
}

static void define(Simplifier *sm, Values defined) {
    EACH (i, defined) {
        facts_of(sm, defined.at[i])->scope = sm->scope;
        Values dims = value_dims(defined.at[i]);
        EACH (d, dims) dims.at[d] = unguarded(resolved(sm, dims.at[d]));
        if (defined.at[i]->bound) defined.at[i]->bound = resolved(sm, defined.at[i]->bound);
    }
}

// Common subexpressions. A read needs no care about kills, because a killed array is never named
// again.

typedef struct {
    uint64_t words[MOST_KEY_WORDS];
    size_t len;
} Key;

static void add_word(Key *key, uint64_t word) {
    if (key->len < MOST_KEY_WORDS) key->words[key->len] = word;
    key->len++;
}

static void add_operand(Visitor *v, Value **slot) {
    if ((*slot)->type.kind != CORE_TOKEN) add_word(v->data, (*slot)->id);
}

static void add_prim(Key *key, const Stm *s) {
    const PrimInfo *info = prim_info(s->prim.op);
    bool swap = info->flags & PRIM_COMMUTES && s->prim.args[0]->id > s->prim.args[1]->id;
    add_word(key, s->prim.op);
    for (size_t i = 0; i < info->arity; i++) add_word(key, s->prim.args[swap ? 1 - i : i]->id);
}

// False if the statement is not of a kind that is shared.
static bool make_key(Stm *s, Key *key) {
    if (s->results.len != 1 || s->attributes) return false;
    key->len = 0;
    add_word(key, s->kind * PRIM_TYPE_COUNT + s->results.at[0]->type.elem);
    switch (s->kind) {
    case STM_PRIM: add_prim(key, s); return true;
    case STM_ASSERT: add_word(key, s->check.holds->id); return !s->check.holds->is_constant;
    case STM_TUNABLE: add_word(key, (uintptr_t)s->tunable.name); break;
    case STM_VIEW:
        EACH (i, s->view.view.steps) add_word(key, s->view.view.steps.at[i].axis);
        break;
    case STM_INDEX:
    case STM_FLATTEN:
    case STM_COPY: break;
    case STM_LITERAL: add_word(key, (uintptr_t)s->literal.table.at); break;
    default: return false;
    }
    add_word(key, s->results.at[0]->type.rank);
    stm_visit(&(Visitor){.use = add_operand, .data = key}, s);
    return key->len <= MOST_KEY_WORDS;
}

static bool can_stand_for(Simplifier *sm, Stm *earlier, const Stm *s, const Key *key) {
    const SimplifyScope *scope = facts_of(sm, earlier->results.at[0])->scope;
    Key other;
    if (scope->closed || scope->depth < sm->scope->visible_depth || !make_key(earlier, &other) ||
        other.len != key->len || memcmp(other.words, key->words, key->len * sizeof(uint64_t)) != 0)
        return false;
    if (s->kind == STM_ASSERT) return !s->guards.len || has_guards(earlier, s->guards);
    bool is_fresh = s->kind == STM_COPY || s->kind == STM_LITERAL;
    return !is_fresh || alias_try_share(sm->aliases, s->results.at[0], earlier->results.at[0]);
}

// The result of an equal statement in scope; otherwise this one is remembered.
static Value *shared_result(Simplifier *sm, Stm *s) {
    Key key;
    if (!make_key(s, &key)) return NULL;
    uint64_t hash = 0;
    for (size_t i = 0; i < key.len; i++) hash = hash_mix(hash, key.words[i]);
    Stm *earlier = map_get_int(&sm->known, hash);
    if (earlier && can_stand_for(sm, earlier, s, &key)) return earlier->results.at[0];
    map_put_int(sm->scratch, &sm->known, hash, s);
    return NULL;
}

// The walk.

static void simplify_contents(Simplifier *sm, Block *block, bool sees_outside) {
    SimplifyScope *scope = NEW(sm->scratch, SimplifyScope), *outer = sm->scope;
    scope->outer = outer;
    scope->depth = outer ? outer->depth + 1 : 0;
    scope->visible_depth = outer && sees_outside ? outer->visible_depth : scope->depth;
    sm->scope = scope;
    define(sm, block->params);
    EACH (i, block->stms) simplify_stm(sm, block->stms.at[i]);
    EACH (i, block->yields) block->yields.at[i] = resolved(sm, block->yields.at[i]);
    block->stms.len = 0;
    PUSH_ALL(sm->program->c->arena, &block->stms, scope->kept);
}

static void simplify_block(Simplifier *sm, Block *block, bool sees_outside) {
    simplify_contents(sm, block, sees_outside);
    sm->scope->closed = true;
    sm->scope = sm->scope->outer;
}

// An operator shares nothing, because it may not use what the pars around it define.
static void visit_block(Visitor *v, Block *block) {
    Renamer *r = v->data;
    const Stm *s = r->stm;
    bool is_body = s->kind == STM_PAR && block == s->par.body;
    r->sm->par_depth += is_body;
    simplify_block(r->sm, block, is_body || s->kind == STM_IF || s->kind == STM_LOOP);
    r->sm->par_depth -= is_body;
}

static Value *simplify_single(Simplifier *sm, Stm *s) {
    switch (s->kind) {
    case STM_PRIM: return fold_prim(sm->b, s->prim.op, s->prim.args, s->results.at[0]->type.elem);
    case STM_ASSERT:
        return value_is_int(s->check.holds, true) && !s->guards.len ? s->check.holds : NULL;
    case STM_GUARD: return s->guards.len ? NULL : s->operand;
    case STM_INDEX: return simplify_index(sm, s);
    case STM_VIEW: return simplify_view(sm, s);
    case STM_FLATTEN: return simplify_flatten(sm, s);
    case STM_UPDATE: return simplify_update(sm, s);
    case STM_COPY: return simplify_copy(sm, s);
    case STM_EMIT:
        EACH (i, s->emit.values)
            s->emit.values.at[i] = simplify_read_source(sm, s->emit.values.at[i]);
        return NULL;
    default: return NULL;
    }
}

// True if the statement is to be dropped.
static bool apply_rules(Simplifier *sm, Stm *s) {
    Value *equal = simplify_single(sm, s);
    if (!equal && !sm->b->block->stms.len) equal = shared_result(sm, s);
    if (equal && s->kind == STM_ASSERT) facts_of(sm, s->results.at[0])->replacement = equal;
    if (equal && s->kind != STM_ASSERT) simplify_replace(sm, s->results.at[0], equal);
    if (equal || s->kind == STM_PRIM) return equal;
    if (s->kind == STM_IF && simplify_if_before(sm, s)) return true;
    if (s->kind == STM_LOOP && simplify_loop_before(sm, s)) return true;
    simplify_built(sm);
    stm_visit(&(Visitor){.block = visit_block, .data = &(Renamer){.sm = sm, .stm = s}}, s);
    sm->b->span = s->span;
    if (s->kind == STM_IF) return simplify_if_after(sm, s);
    if (s->kind == STM_LOOP) return simplify_loop_after(sm, s);
    return s->kind == STM_PAR && simplify_par_after(sm, s);
}

static void simplify_stm(Simplifier *sm, Stm *s) {
    rename_operands(sm, s);
    sm->b->span = s->span;
    bool dropped = apply_rules(sm, s);
    simplify_built(sm);
    if (dropped) return;
    define(sm, s->results);
    PUSH(sm->scratch, &sm->scope->kept, s);
}

static bool simplify_round(Program *p, Aliases *aliases, Value **invariants) {
    Block built = {0};
    Builder b = builder_start(p, &built);
    Simplifier sm = {
        .program = p,
        .scratch = p->c->scratch,
        .b = &b,
        .aliases = aliases,
        .invariants = invariants,
        .invariant_count = invariants ? p->value_count : 0,
        .values = value_table(p, sizeof(ValueFacts)),
    };
    simplify_contents(&sm, p->init, false);
    EACH (i, p->functions) simplify_block(&sm, p->functions.at[i]->body, false);
    return sm.again;
}

static bool has_copy(Program *p) {
    EACH (i, p->functions) {
        if (block_contains(p->functions.at[i]->body, STM_COPY)) return true;
    }
    return block_contains(p->init, STM_COPY);
}

void core_simplify(Program *p) {
    bool again = true;
    for (size_t round = 0; round < MOST_ROUNDS; round++) {
        core_remove_dead(p);
        Aliases *aliases = has_copy(p) ? alias_analyse(p) : NULL;
        bool dropped = aliases && drop_dying_copies(p, aliases);
        Value **invariants = find_invariants(p);
        if (!again && !dropped && !invariants) {
            arena_release(p->c->scratch);
            return;
        }
        again = simplify_round(p, aliases && !dropped ? aliases : alias_analyse(p), invariants);
    }
    core_remove_dead(p);
}
