// alias.c: one forward walk that gives each array its roots and follows what is killed.
//
// Roots are numbered as they are met, so those made inside a statement are the ones from some
// number on. Two views of the facts are kept. Root sets are exact enough to judge ownership.
// Classes join every root that may ever share memory with another, which answers "is it killed
// anywhere?" at once.
#include "compiler/core/alias.h"

#include <string.h>

enum { CLASS_KILLED = 1, CLASS_RETURNED = 2, CLASS_RETURNED_FRESH = 4, CLASS_CONSTANT = 8 };

typedef struct {
    Values users;                             // The values in it that are used.
    uint32_t first_kill, last_kill, last_use; // Times; 0 for never.
    uint32_t parent;                          // In its class.
    uint32_t seen, renamed;                   // Temporaries of `localise`.
    unsigned class_flags;
    bool dead;     // At this point of the walk.
    bool borrowed; // A parameter that may not be killed.
} Root;

typedef struct {
    Roots roots;
    uint32_t time; // When its statement ends.
    uint32_t last_use;
    uint32_t region; // The first root that its statement may kill.
} ValueFacts;

struct Aliases {
    Arena *arena;
    ValueFacts *values;
    uint32_t value_count;
    VEC(Root) roots;
    Map kills; // From a statement to its Roots.
    AliasBreach breach;

    // The state of the walk.
    uint32_t clock, region, localisations;
    Roots killed; // In order, so that an arm's kills can be undone.
    const Stm *stm;
    const Function *function;
};

static void walk_block(Aliases *a, Block *block);

static void report(Aliases *a, const char *problem, const Value *array) {
    if (!a->breach.problem) a->breach = (AliasBreach){problem, a->stm, array};
}

static Roots *roots_of(const Aliases *a, const Value *v) { return &a->values[v->id].roots; }

static uint32_t new_root(Aliases *a) {
    PUSH(a->arena, &a->roots, (Root){.parent = (uint32_t)a->roots.len});
    return (uint32_t)a->roots.len - 1;
}

static Root *class_of(const Aliases *a, uint32_t root) {
    Root *roots = a->roots.at;
    while (roots[root].parent != root) root = roots[root].parent = roots[roots[root].parent].parent;
    return &roots[root];
}

static void join_classes(Aliases *a, uint32_t root, Roots others) {
    EACH (i, others) {
        Root *x = class_of(a, root), *y = class_of(a, others.at[i]);
        y->class_flags |= x->class_flags;
        x->parent = y->parent;
    }
}

static void add_root(Aliases *a, Roots *set, uint32_t root) {
    size_t at = set->len;
    while (at && set->at[at - 1] > root) at--;
    if (at && set->at[at - 1] == root) return;
    PUSH(a->arena, set, root);
    memmove(set->at + at + 1, set->at + at, (set->len - 1 - at) * sizeof root);
    set->at[at] = root;
}

static void add_roots(Aliases *a, Roots *set, Roots more) {
    EACH (i, more) add_root(a, set, more.at[i]);
}

static bool roots_meet(Roots x, Roots y) {
    for (size_t i = 0, j = 0; i < x.len && j < y.len;) {
        if (x.at[i] == y.at[j]) return true;
        if (x.at[i] < y.at[j])
            i++;
        else
            j++;
    }
    return false;
}

static void make_fresh(Aliases *a, Values defined) {
    EACH (i, defined) {
        if (value_is_array(defined.at[i])) add_root(a, roots_of(a, defined.at[i]), new_root(a));
    }
}

static Root *own_root(const Aliases *a, const Value *v) {
    return &a->roots.at[LAST(*roots_of(a, v))];
}

static bool is_dead(const Aliases *a, const Value *v) {
    Roots roots = *roots_of(a, v);
    EACH (i, roots) {
        if (a->roots.at[roots.at[i]].dead) return true;
    }
    return false;
}

static void use(Aliases *a, const Value *v) {
    if (!value_is_array(v)) return;
    if (is_dead(a, v)) report(a, "is used after it was killed", v);
    Roots roots = *roots_of(a, v);
    EACH (i, roots) {
        Root *root = &a->roots.at[roots.at[i]];
        root->last_use = a->clock;
        if (!a->values[v->id].last_use) PUSH(a->arena, &root->users, (Value *)v);
    }
    a->values[v->id].last_use = a->clock;
}

static void visit_use(Visitor *v, Value **slot) { use(v->data, *slot); }

static void kill_array(Aliases *a, const Value *v, uint32_t time) {
    Roots roots = *roots_of(a, v);
    EACH (i, roots) {
        Root *root = &a->roots.at[roots.at[i]];
        if (root->dead) report(a, "is killed twice", v);
        if (root->borrowed || roots.at[i] < a->region) report(a, "is killed but not owned", v);
        root->dead = true;
        if (!root->first_kill) root->first_kill = time;
        root->last_kill = time;
        class_of(a, roots.at[i])->class_flags |= CLASS_KILLED;
        PUSH(a->arena, &a->killed, roots.at[i]);
    }
}

static void require_alive(Aliases *a, const Value *v) {
    if (is_dead(a, v)) report(a, "overlaps an array that its statement kills", v);
}

// Each result has been given the roots that flow into it. Those made or killed inside the statement
// mean nothing outside, except that results which share one still overlap.
static void localise(Aliases *a, Values results, uint32_t first) {
    uint32_t once = ++a->localisations;
    EACH (i, results) {
        Roots roots = *roots_of(a, results.at[i]);
        EACH (k, roots) {
            uint32_t root = roots.at[k];
            if (root < first && !a->roots.at[root].dead) continue;
            uint32_t shared = a->roots.at[root].seen == once ? a->roots.at[root].renamed : 0;
            if (a->roots.at[root].seen == once && !shared) shared = new_root(a);
            a->roots.at[root].seen = once;
            a->roots.at[root].renamed = shared;
        }
    }
    EACH (i, results) {
        if (!value_is_array(results.at[i])) continue;
        Roots inside = *roots_of(a, results.at[i]), outside = {0};
        EACH (k, inside) {
            const Root *root = &a->roots.at[inside.at[k]];
            uint32_t kept = root->seen == once ? root->renamed : inside.at[k];
            if (kept) add_root(a, &outside, kept);
        }
        if (!outside.len) add_root(a, &outside, new_root(a));
        join_classes(a, outside.at[0], inside);
        join_classes(a, outside.at[0], outside);
        *roots_of(a, results.at[i]) = outside;
    }
}

static void set_dead(Aliases *a, size_t first, size_t end, bool dead) {
    for (size_t i = first; i < end; i++) a->roots.at[a->killed.at[i]].dead = dead;
}

static void walk_if(Aliases *a, Stm *s) {
    uint32_t first = (uint32_t)a->roots.len;
    size_t before = a->killed.len;
    walk_block(a, s->branch.arms[0]);
    size_t between = a->killed.len;
    set_dead(a, before, between, false);
    walk_block(a, s->branch.arms[1]);
    set_dead(a, before, between, true);
    EACH (i, s->results) {
        for (size_t arm = 0; arm < 2; arm++)
            add_roots(a, roots_of(a, s->results.at[i]),
                      *roots_of(a, s->branch.arms[arm]->yields.at[i]));
    }
    localise(a, s->results, first);
}

// A body that may run many times kills nothing from outside.
static void walk_region(Aliases *a, Block *body, bool borrows) {
    uint32_t outer = a->region;
    a->region = (uint32_t)a->roots.len;
    make_fresh(a, body->params);
    EACH (i, body->params) {
        const Value *param = body->params.at[i];
        if (value_is_array(param)) own_root(a, param)->borrowed = borrows && !param->consumed;
    }
    walk_block(a, body);
    a->region = outer;
}

static void visit_region(Visitor *v, Block *body) {
    Aliases *a = v->data;
    walk_region(a, body, a->stm->kind != STM_DIFFERENTIATE && a->stm->kind != STM_CUSTOM_VJP);
    EACH (i, body->params) {
        if (value_is_array(body->params.at[i])) own_root(a, body->params.at[i])->borrowed = true;
    }
}

// A loop's array parameters have the roots from `first` on, in order.
typedef struct {
    const Stm *loop;
    uint32_t first;
    VEC(size_t) positions;
} Carried;

static Roots yielded_roots(const Aliases *a, const Carried *carried, size_t slot) {
    return *roots_of(a, carried->loop->loop.body->yields.at[carried->positions.at[slot]]);
}

static bool is_carried(const Carried *carried, uint32_t root) {
    return root >= carried->first && root - carried->first < carried->positions.len;
}

// What is yielded to a consumed parameter is killed in the next iteration.
static void spread_consumption(Aliases *a, const Carried *carried, size_t slot) {
    Roots roots = yielded_roots(a, carried, slot);
    EACH (i, roots) {
        Root *root = &a->roots.at[roots.at[i]];
        if (!is_carried(carried, roots.at[i]) || root->first_kill) continue;
        root->first_kill = root->last_kill = a->clock;
        spread_consumption(a, carried, roots.at[i] - carried->first);
    }
}

static bool slot_is_consumed(const Aliases *a, const Carried *carried, size_t slot) {
    return a->roots.at[carried->first + slot].first_kill;
}

static void consume_slot(Aliases *a, const Carried *carried, size_t slot, uint32_t start) {
    size_t position = carried->positions.at[slot];
    const Value *initial = carried->loop->loop.initial.at[position];
    const Value *yield = carried->loop->loop.body->yields.at[position];
    Roots roots = *roots_of(a, initial), next = *roots_of(a, yield);
    EACH (i, roots) {
        if (a->roots.at[roots.at[i]].last_use > start)
            report(a, "is used in the loop that consumes it", initial);
    }
    kill_array(a, initial, start);
    if (next.len && next.at[0] < carried->first)
        report(a, "is from outside the loop but is yielded to a consumed parameter", yield);
    EACH (other, carried->positions) {
        if (other != slot && roots_meet(next, yielded_roots(a, carried, other)))
            report(a, "is yielded to a consumed parameter but overlaps another yield", yield);
    }
}

// Everything that can reach a parameter, in any number of iterations.
static void add_reaching(Aliases *a, const Carried *carried, size_t slot, Roots *reaching) {
    uint32_t own = carried->first + (uint32_t)slot;
    if (roots_meet(*reaching, (Roots){&own, 1, 0})) return;
    add_root(a, reaching, own);
    if (slot_is_consumed(a, carried, slot)) return;
    add_roots(a, reaching,
              *roots_of(a, carried->loop->loop.initial.at[carried->positions.at[slot]]));
    Roots roots = yielded_roots(a, carried, slot);
    EACH (i, roots) {
        if (is_carried(carried, roots.at[i]))
            add_reaching(a, carried, roots.at[i] - carried->first, reaching);
        else
            add_root(a, reaching, roots.at[i]);
    }
}

static void walk_loop(Aliases *a, Stm *s) {
    Carried carried = {.loop = s, .first = (uint32_t)a->roots.len};
    EACH (i, s->results) {
        if (value_is_array(s->results.at[i])) PUSH(a->arena, &carried.positions, i);
    }
    uint32_t start = a->clock;
    walk_region(a, s->loop.body, false);
    EACH (slot, carried.positions) {
        if (slot_is_consumed(a, &carried, slot)) spread_consumption(a, &carried, slot);
    }
    EACH (slot, carried.positions) {
        if (slot_is_consumed(a, &carried, slot)) consume_slot(a, &carried, slot, start);
    }
    EACH (slot, carried.positions) {
        size_t position = carried.positions.at[slot];
        const Value *initial = s->loop.initial.at[position];
        join_classes(a, carried.first + (uint32_t)slot, *roots_of(a, initial));
        join_classes(a, carried.first + (uint32_t)slot, yielded_roots(a, &carried, slot));
        if (slot_is_consumed(a, &carried, slot)) continue;
        a->roots.at[carried.first + slot].borrowed = true;
        require_alive(a, initial);
        add_reaching(a, &carried, slot, roots_of(a, s->results.at[position]));
    }
    localise(a, s->results, carried.first);
}

// A callee has been walked already, unless it is the caller; then only its type is known.
static void add_call_roots(Aliases *a, const Stm *s, size_t position, Map *stand_ins) {
    const Function *callee = s->call.callee;
    if (position < callee->fresh_results.len && callee->fresh_results.at[position]) return;
    Roots *result = roots_of(a, s->results.at[position]);
    Roots inside = *roots_of(a, callee->body->yields.at[position]);
    EACH (i, s->call.args) {
        const Value *param = callee->body->params.at[i];
        if (!param->consumed && (callee == a->function || roots_meet(inside, *roots_of(a, param))))
            add_roots(a, result, *roots_of(a, s->call.args.at[i]));
    }
    if (callee == a->function) return;
    EACH (i, inside) {
        uint32_t *stand_in = map_get_int(stand_ins, inside.at[i]);
        if (!stand_in) {
            stand_in = NEW(a->arena, uint32_t);
            *stand_in = new_root(a);
            map_put_int(a->arena, stand_ins, inside.at[i], stand_in);
        }
        add_root(a, result, *stand_in);
    }
}

static void walk_call(Aliases *a, Stm *s) {
    Values params = s->call.callee->body->params;
    EACH (i, params) {
        if (params.at[i]->consumed) kill_array(a, s->call.args.at[i], a->clock);
    }
    EACH (i, params) {
        if (!params.at[i]->consumed) require_alive(a, s->call.args.at[i]);
    }
    uint32_t first = (uint32_t)a->roots.len;
    Map stand_ins = {0};
    EACH (i, s->results) {
        if (value_is_array(s->results.at[i])) add_call_roots(a, s, i, &stand_ins);
    }
    localise(a, s->results, first);
}

static Value *viewed_array(const Stm *s) {
    if (s->kind == STM_VIEW) return s->view.array;
    bool passes = s->kind == STM_FLATTEN || s->kind == STM_GUARD || s->kind == STM_OPAQUE;
    return passes ? s->operand : NULL;
}

static void define_results(Aliases *a, Stm *s) {
    const Value *viewed = viewed_array(s);
    if (viewed) {
        *roots_of(a, s->results.at[0]) = *roots_of(a, viewed);
        return;
    }
    switch (s->kind) {
    case STM_IF: walk_if(a, s); return;
    case STM_LOOP: walk_loop(a, s); return;
    case STM_CALL: walk_call(a, s); return;
    case STM_UPDATE:
        kill_array(a, s->update.array, a->clock);
        require_alive(a, s->update.value);
        break;
    case STM_ACCUMULATE:
        EACH (i, s->accumulate.arrays) kill_array(a, s->accumulate.arrays.at[i], a->clock);
        break;
    default: break;
    }
    stm_visit(&(Visitor){.block = visit_region, .data = a}, s);
    make_fresh(a, s->results);
}

// Keeps, of the kills since `before`, those of roots from outside the statement.
static void record_kills(Aliases *a, const Stm *s, size_t before, uint32_t first) {
    Roots kills = {0};
    for (size_t i = before; i < a->killed.len; i++)
        if (a->killed.at[i] < first) add_root(a, &kills, a->killed.at[i]);
    a->killed.len = before;
    PUSH_ALL(a->arena, &a->killed, kills);
    if (kills.len) map_put(a->arena, &a->kills, s, arena_copy(a->arena, &kills, 1, sizeof kills));
}

static void walk_block(Aliases *a, Block *block) {
    const Stm *outer = a->stm;
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        if (s->kind == STM_PRIM) continue;
        a->stm = s;
        a->clock++;
        size_t before = a->killed.len;
        uint32_t first = (uint32_t)a->roots.len;
        stm_visit(&(Visitor){.use = visit_use, .data = a}, s);
        define_results(a, s);
        record_kills(a, s, before, first);
        EACH (k, s->results) {
            a->values[s->results.at[k]->id].time = a->clock;
            a->values[s->results.at[k]->id].region = a->region;
        }
    }
    a->stm = outer;
    a->clock++;
    EACH (i, block->yields) use(a, block->yields.at[i]);
}

// What other functions return is taken as it is, since their callers rely on that.
static bool may_return_aliases(const Function *f) {
    if (!f->entry) return false;
    EACH (i, f->entry->results) {
        if (f->entry->results.at[i].unique) return false;
    }
    return true;
}

Aliases *alias_analyse(Program *p) {
    Aliases *a = NEW(p->c->scratch, Aliases);
    a->arena = p->c->scratch;
    a->value_count = p->value_count;
    a->values = NEW_ARRAY(a->arena, ValueFacts, p->value_count);
    new_root(a); // So that no root is 0.
    walk_block(a, p->init);
    for (uint32_t root = 1; root < a->roots.len; root++)
        class_of(a, root)->class_flags |= CLASS_CONSTANT;
    EACH (i, p->functions) {
        a->function = p->functions.at[i];
        Block *body = a->function->body;
        walk_region(a, body, true);
        unsigned flags =
            CLASS_RETURNED | (may_return_aliases(a->function) ? 0 : CLASS_RETURNED_FRESH);
        EACH (k, body->yields) {
            Roots roots = *roots_of(a, body->yields.at[k]);
            if (roots.len) class_of(a, roots.at[0])->class_flags |= flags;
        }
    }
    return a;
}

Value *alias_base(Value *v) {
    while (v->def && viewed_array(v->def)) v = viewed_array(v->def);
    return v;
}

Roots alias_roots(const Aliases *a, Value *v) {
    if (v->id >= a->value_count && value_is_array(v)) v = alias_base(v);
    return v->id < a->value_count ? *roots_of(a, v) : (Roots){0};
}

bool alias_overlap(const Aliases *a, Value *x, Value *y) {
    if (!value_is_array(x) || !value_is_array(y)) return false;
    Roots xs = alias_roots(a, x), ys = alias_roots(a, y);
    return !xs.len || !ys.len || roots_meet(xs, ys);
}

Roots alias_kills(const Aliases *a, const Stm *s) {
    const Roots *kills = map_get(&a->kills, s);
    return kills ? *kills : (Roots){0};
}

bool alias_stm_kills(const Aliases *a, const Stm *s, Value *v) {
    Roots kills = alias_kills(a, s), roots = alias_roots(a, v);
    return kills.len && value_is_array(v) && (!roots.len || roots_meet(kills, roots));
}

static unsigned class_flags(const Aliases *a, Value *v) {
    if (!value_is_array(v)) return 0;
    Roots roots = alias_roots(a, v);
    return roots.len ? class_of(a, roots.at[0])->class_flags : CLASS_KILLED;
}

bool alias_is_killed(const Aliases *a, Value *v) { return class_flags(a, v) & CLASS_KILLED; }

static uint32_t time_of(const Aliases *a, const Value *v) {
    return v->id < a->value_count ? a->values[v->id].time : 0;
}

bool alias_killed_between(const Aliases *a, Value *array, const Value *from, const Value *to) {
    if (!alias_is_killed(a, array)) return false;
    Roots roots = alias_roots(a, array);
    if (!roots.len || !time_of(a, to)) return true;
    EACH (i, roots) {
        const Root *root = &a->roots.at[roots.at[i]];
        if (root->first_kill && root->first_kill <= time_of(a, to) &&
            root->last_kill >= time_of(a, from))
            return true;
    }
    return false;
}

static void add_kills(Aliases *a, Roots roots, uint32_t first, uint32_t last) {
    EACH (i, roots) {
        Root *root = &a->roots.at[roots.at[i]];
        if (!root->first_kill || root->first_kill > first) root->first_kill = first;
        if (root->last_kill < last) root->last_kill = last;
        class_of(a, roots.at[i])->class_flags |= CLASS_KILLED;
    }
}

void alias_note_replacement(Aliases *a, Value *v, Value *with) {
    if (!value_is_array(v)) return;
    Roots old = alias_roots(a, v), roots = alias_roots(a, with);
    if (!old.len) add_kills(a, roots, 1, UINT32_MAX);
    EACH (i, old) {
        const Root *root = &a->roots.at[old.at[i]];
        if (root->first_kill) add_kills(a, roots, root->first_kill, root->last_kill);
    }
}

bool alias_escapes(const Aliases *a, Value *v) {
    return class_flags(a, v) & (CLASS_KILLED | CLASS_RETURNED);
}

bool alias_try_share(Aliases *a, Value *v, Value *other) {
    unsigned own = class_flags(a, v), others = class_flags(a, other);
    if ((own | others) & CLASS_KILLED || own & CLASS_RETURNED_FRESH) return false;
    if (own & CLASS_RETURNED && others & (CLASS_RETURNED | CLASS_CONSTANT)) return false;
    Roots roots = alias_roots(a, v);
    if (roots.len) join_classes(a, roots.at[0], alias_roots(a, other));
    return true;
}

// A loop's results may be its initial values, but they are not the values from before it.
static bool outlives(const Aliases *a, const Root *root, const Value *user) {
    uint32_t time = time_of(a, user);
    if (root->last_use <= time || !value_def(user, STM_LOOP)) return root->last_use > time;
    EACH (i, root->users) {
        const ValueFacts *facts = &a->values[root->users.at[i]->id];
        if (facts->time < time && facts->last_use > time) return true;
    }
    return false;
}

bool alias_unused_after(const Aliases *a, Value *array, const Value *user) {
    Roots roots = alias_roots(a, array);
    if (!roots.len || !time_of(a, user)) return false;
    EACH (i, roots) {
        if (roots.at[i] < a->values[user->id].region ||
            outlives(a, &a->roots.at[roots.at[i]], user))
            return false;
    }
    return true;
}

bool alias_dies_at(const Aliases *a, Value *array, const Value *user) {
    Roots roots = alias_roots(a, array);
    EACH (i, roots) {
        if (a->roots.at[roots.at[i]].borrowed) return false;
    }
    return alias_unused_after(a, array, user);
}

AliasBreach alias_breach(const Aliases *a) { return a->breach; }
