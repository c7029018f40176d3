// bounds.c: a goal is a linear form that must not be negative. The prover takes the value in it
// that was defined last, and replaces it by its definition or by a known bound, which mention only
// earlier values; it is done when intervals alone suffice. The search has a fixed budget.
#include "compiler/opt/bounds.h"

#include <assert.h>

#include "compiler/opt/rewrite.h"

__extension__ typedef __int128 Wide; // Holds any 64-bit integer, and small sums of products.

enum {
    MOST_TERMS = 6,
    MOST_FACTOR = 1 << 24,
    MOST_FACTS_TRIED = 10, // Of one value, latest first.
    PROOF_STEPS = 120,
    MOST_CONDITION_VISITS = 32,
};

typedef struct {
    Wide low, high;
} Interval;

typedef struct {
    Value *value;
    int64_t factor;
} Term;

typedef struct {
    Term terms[MOST_TERMS];
    size_t len;
    Wide constant;
    bool overflowed; // It needed too many terms, or too large a factor.
} Linear;

// A form that is not negative, kept with the last of its values; or the truth of a bool.
typedef struct Fact {
    Term terms[2];
    size_t len;
    int64_t constant;
    Value *token;
    const struct Fact *older;
} Fact;

// An interval's ends are kept in their type's bits, which the arena's alignment suits.
typedef struct {
    uint64_t low, high;
    const Fact *facts;
    uint32_t order; // 0 for a value that the walk has not met.
} Known;

typedef struct {
    Value *value;
    Known before;
} Change;

struct Bounds {
    Arena *arena;
    ValueTable known;
    VEC(Change) changes;
    uint32_t defined;
    size_t steps;
    Values *tokens;
};

static bool prove(Bounds *k, Linear goal);

static Known *known_of(Bounds *k, const Value *v) { return value_record(&k->known, v); }

static Wide widen(PrimType type, uint64_t bits) {
    return prim_is_signed(type) ? (Wide)(int64_t)bits : (Wide)bits;
}

static Interval whole_range(PrimType type) {
    if (type == PRIM_BOOL) return (Interval){0, 1};
    Wide size = (Wide)1 << 8 * prim_type_bytes(type);
    return prim_is_signed(type) ? (Interval){-size / 2, size / 2 - 1} : (Interval){0, size - 1};
}

static bool is_tracked(const Value *v) {
    return v->type.kind == CORE_SCALAR && !prim_is_float(v->type.elem);
}

static Interval interval_of(Bounds *k, const Value *v) {
    PrimType type = v->type.elem;
    if (v->is_constant) {
        Wide n = widen(type, (uint64_t)scalar_to_int(v->constant));
        return (Interval){n, n};
    }
    const Known *known = known_of(k, v);
    if (!known->order) return whole_range(type);
    return (Interval){widen(type, known->low), widen(type, known->high)};
}

static void set_interval(Bounds *k, const Value *v, Interval range) {
    known_of(k, v)->low = (uint64_t)range.low;
    known_of(k, v)->high = (uint64_t)range.high;
}

static Wide least(Wide x, Wide y) { return x < y ? x : y; }
static Wide greatest(Wide x, Wide y) { return x > y ? x : y; }

static Interval hull(Interval x, Interval y) {
    return (Interval){least(x.low, y.low), greatest(x.high, y.high)};
}

static bool fits(Interval range, PrimType type) {
    Interval whole = whole_range(type);
    return range.low >= whole.low && range.high <= whole.high;
}

// Intervals of operations, as if they did not wrap. `unknown` fits no type.

static Interval product_interval(Interval x, Interval y, Interval unknown) {
    if (!fits(x, PRIM_I64) || !fits(y, PRIM_I64)) return unknown;
    Wide a = x.low * y.low, b = x.low * y.high, c = x.high * y.low, d = x.high * y.high;
    return hull((Interval){least(a, b), greatest(a, b)}, (Interval){least(c, d), greatest(c, d)});
}

// A zero divisor gives 0 or, for a remainder, the dividend.
static Interval division_interval(PrimOp op, Interval x, Interval y, Interval unknown) {
    if (op == OP_MOD && y.low > 0 && x.low < 0) return (Interval){0, y.high - 1};
    if (x.low < 0 || y.low < 0) return unknown;
    if (op == OP_DIV || op == OP_QUOT) return (Interval){0, x.high / greatest(y.low, 1)};
    return (Interval){0, y.low > 0 ? least(x.high, y.high - 1) : x.high};
}

static Interval bits_interval(const Stm *s, Interval x, Interval y, Interval unknown) {
    PrimType type = s->results.at[0]->type.elem;
    Wide width = 8 * (Wide)prim_type_bytes(type), ones = 0;
    bool by_constant = y.low == y.high && y.low >= 0 && y.low < width;
    switch (s->prim.op) {
    case OP_AND:
        if (x.low >= 0 && y.low >= 0) return (Interval){0, least(x.high, y.high)};
        return x.low >= 0 ? (Interval){0, x.high} : y.low >= 0 ? (Interval){0, y.high} : unknown;
    case OP_SHL:
        if (!by_constant) return unknown;
        return product_interval(x, (Interval){(Wide)1 << y.low, (Wide)1 << y.low}, unknown);
    case OP_ASHR:
    case OP_LSHR:
        if (s->prim.op == OP_LSHR && x.low < 0 && by_constant && y.low > 0)
            return (Interval){0, (((Wide)1 << width) - 1) >> y.low};
        if (x.low < 0 || (s->prim.op == OP_ASHR && x.high >> (width - 1))) return unknown;
        return by_constant ? (Interval){x.low >> y.low, x.high >> y.low} : (Interval){0, x.high};
    default:
        if (x.low < 0 || y.low < 0) return unknown;
        while (ones < greatest(x.high, y.high)) ones = 2 * ones + 1;
        return (Interval){0, ones};
    }
}

static Interval ideal_interval(Bounds *k, const Stm *s) {
    const Interval unknown = {-((Wide)1 << 65), (Wide)1 << 65};
    Value *const *args = s->prim.args;
    size_t arity = prim_info(s->prim.op)->arity;
    if (!is_tracked(args[arity - 1]) || !is_tracked(args[0])) return unknown;
    Interval x = interval_of(k, args[0]), y = arity > 1 ? interval_of(k, args[1]) : x;
    switch (s->prim.op) {
    case OP_ADD: return (Interval){x.low + y.low, x.high + y.high};
    case OP_SUB: return (Interval){x.low - y.high, x.high - y.low};
    case OP_NEG: return (Interval){-x.high, -x.low};
    case OP_ABS: return (Interval){0, greatest(x.high, -x.low)};
    case OP_MUL: return product_interval(x, y, unknown);
    case OP_MIN: return (Interval){least(x.low, y.low), least(x.high, y.high)};
    case OP_MAX: return (Interval){greatest(x.low, y.low), greatest(x.high, y.high)};
    case OP_SELECT: return hull(y, interval_of(k, args[2]));
    case OP_CONVERT:
        // Only a signed type extends a sign.
        return x.low >= 0 || prim_is_signed(s->results.at[0]->type.elem) ? x : unknown;
    case OP_POPC:
    case OP_CLZ:
    case OP_CTZ: return (Interval){0, 64};
    case OP_DIV:
    case OP_QUOT:
    case OP_MOD:
    case OP_REM: return division_interval(s->prim.op, x, y, unknown);
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_SHL:
    case OP_ASHR:
    case OP_LSHR: return bits_interval(s, x, y, unknown);
    default: return unknown;
    }
}

Bounds *bounds_new(Program *p) {
    Bounds *k = NEW(p->c->scratch, Bounds);
    k->arena = p->c->scratch;
    k->known = value_table(p, sizeof(Known));
    return k;
}

void bounds_define(Bounds *k, Value *v) {
    if (!is_tracked(v) || known_of(k, v)->order) return;
    Interval range = whole_range(v->type.elem);
    if (value_def(v, STM_GUARD)) range = interval_of(k, v->def->operand);
    if (value_def(v, STM_PRIM) && v->type.elem != PRIM_BOOL) {
        Interval ideal = ideal_interval(k, v->def);
        if (fits(ideal, v->type.elem)) range = ideal;
    }
    known_of(k, v)->order = ++k->defined;
    set_interval(k, v, range);
}

void bounds_note_yield(Bounds *k, Value *result, Value *yield, bool is_first) {
    if (!is_tracked(result)) return;
    Interval range = interval_of(k, yield);
    set_interval(k, result, is_first ? range : hull(range, interval_of(k, result)));
    known_of(k, result)->order = ++k->defined;
}

// Linear forms.

static void add_term(Bounds *k, Linear *form, Value *v, Wide factor) {
    v = unguarded(v);
    if (factor > MOST_FACTOR || factor < -MOST_FACTOR) {
        form->overflowed = true;
        return;
    }
    if (v->is_constant) {
        form->constant += factor * interval_of(k, v).low;
        return;
    }
    size_t at = 0;
    while (at < form->len && form->terms[at].value != v) at++;
    if (at == MOST_TERMS) {
        form->overflowed = true;
        return;
    }
    if (at == form->len) form->terms[form->len++] = (Term){v, 0};
    form->terms[at].factor += (int64_t)factor;
    if (!form->terms[at].factor) form->terms[at] = form->terms[--form->len];
}

// high - low - gap
static Linear difference(Bounds *k, Value *low, Value *high, Wide gap) {
    Linear form = {.constant = -gap};
    add_term(k, &form, high, 1);
    add_term(k, &form, low, -1);
    return form;
}

static size_t last_term(Bounds *k, const Linear *form) {
    size_t last = 0;
    for (size_t i = 1; i < form->len; i++) {
        uint32_t order = known_of(k, form->terms[i].value)->order;
        if (order > known_of(k, form->terms[last].value)->order) last = i;
    }
    return last;
}

static Wide least_value(Bounds *k, const Linear *form) {
    Wide total = form->constant;
    for (size_t i = 0; i < form->len; i++) {
        Interval range = interval_of(k, form->terms[i].value);
        total += form->terms[i].factor * (form->terms[i].factor > 0 ? range.low : range.high);
    }
    return total;
}

// Proofs. `rest` is the goal without the term that is being replaced.

static bool prove_with(Bounds *k, Linear rest, Wide factor, Value *v, Wide offset) {
    add_term(k, &rest, v, factor);
    rest.constant += factor * offset;
    return prove(k, rest);
}

static bool prove_at_least(Bounds *k, Value *v, Wide low) {
    return prove_with(k, (Linear){0}, 1, v, -low);
}

// The operation as a linear form, if it is one when it does not wrap.
static bool ideal_form(Bounds *k, const Stm *s, Wide factor, Linear *form) {
    Value *x = s->prim.args[0], *y = s->prim.args[1];
    switch (s->prim.op) {
    case OP_ADD:
    case OP_SUB:
        add_term(k, form, x, factor);
        add_term(k, form, y, s->prim.op == OP_ADD ? factor : -factor);
        return true;
    case OP_NEG: add_term(k, form, x, -factor); return true;
    case OP_MUL:
        if (!x->is_constant && !y->is_constant) return false;
        add_term(k, form, x->is_constant ? y : x,
                 factor * interval_of(k, x->is_constant ? x : y).low);
        return true;
    case OP_CONVERT:
        if (!is_tracked(x) || s->results.at[0]->type.elem == PRIM_BOOL) return false;
        add_term(k, form, x, factor);
        return true;
    default: return false;
    }
}

// Whether the operation does not wrap. A sum of two non-negative numbers that wrapped is negative.
static bool is_exact(Bounds *k, const Stm *s) {
    const Value *result = s->results.at[0];
    Interval ideal = ideal_interval(k, s), whole = whole_range(result->type.elem);
    bool is_sum = s->prim.op == OP_ADD && whole.low < 0 && ideal.low >= 0;
    if (is_sum && interval_of(k, result).low >= 0) return true;
    Linear above = {.constant = -whole.low}, below = {.constant = whole.high};
    ideal_form(k, s, 1, &above);
    ideal_form(k, s, -1, &below);
    return (ideal.low >= whole.low || prove(k, above)) &&
           (ideal.high <= whole.high || prove(k, below));
}

// Each arm is proved knowing which way the condition went.
static bool prove_arms(Bounds *k, Linear rest, Wide factor, const Stm *s) {
    for (size_t arm = 0; arm < 2; arm++) {
        size_t mark = bounds_mark(k);
        if (value_prim(s->prim.args[0], OP_LT) || value_prim(s->prim.args[0], OP_LE))
            bounds_assume(k, s->prim.args[0], !arm, NULL);
        bool holds = prove_with(k, rest, factor, s->prim.args[1 + arm], 0);
        bounds_forget(k, mark);
        if (!holds) return false;
    }
    return true;
}

// These never exceed an operand, given the signs that are asked for.
static bool prove_by_ceiling(Bounds *k, Linear rest, Wide factor, const Stm *s) {
    Value *x = s->prim.args[0], *y = s->prim.args[1];
    switch (s->prim.op) {
    case OP_MOD:
    case OP_REM:
        if (prove_with(k, rest, factor, y, -1) && prove_at_least(k, y, 1)) return true;
        // Fall through.
    case OP_DIV:
    case OP_QUOT:
        return prove_with(k, rest, factor, x, 0) && prove_at_least(k, x, 0) &&
               prove_at_least(k, y, 0);
    case OP_AND:
        if (prove_with(k, rest, factor, y, 0) && prove_at_least(k, y, 0)) return true;
        // Fall through.
    case OP_LSHR: return prove_with(k, rest, factor, x, 0) && prove_at_least(k, x, 0);
    default: return false;
    }
}

// These are not negative, given the signs that are asked for.
static bool prove_by_floor(Bounds *k, Linear rest, const Stm *s) {
    Value *x = s->prim.args[0], *y = s->prim.args[1];
    PrimOp op = s->prim.op;
    if (op != OP_MOD && op != OP_REM && op != OP_DIV && op != OP_QUOT) return false;
    if (!prove(k, rest)) return false;
    if (op == OP_MOD && prove_at_least(k, y, 1)) return true;
    return prove_at_least(k, x, 0) && prove_at_least(k, y, 0);
}

static bool prove_by_definition(Bounds *k, Linear rest, Wide factor, const Stm *s) {
    Value *x = s->prim.args[0], *y = s->prim.args[1];
    Linear expanded = rest;
    if (ideal_form(k, s, factor, &expanded)) return prove(k, expanded) && is_exact(k, s);
    if (s->prim.op == OP_SELECT) return prove_arms(k, rest, factor, s);
    if (s->prim.op == OP_MIN || s->prim.op == OP_MAX) {
        bool either = (s->prim.op == OP_MAX) == (factor > 0);
        bool first = prove_with(k, rest, factor, x, 0);
        return first == either ? first : prove_with(k, rest, factor, y, 0);
    }
    return factor < 0 ? prove_by_ceiling(k, rest, factor, s) : prove_by_floor(k, rest, s);
}

static bool can_use(const Bounds *k, const Fact *fact) { return !fact->token || k->tokens; }

static bool rests_on(Bounds *k, const Fact *fact) {
    if (fact->token) PUSH(k->arena, k->tokens, fact->token);
    return true;
}

// If goal - n * fact is not negative, nor is the goal. A fact's own factor is 1 or -1.
static bool prove_by_facts(Bounds *k, Linear goal, Term term) {
    const Fact *fact = term.value->type.elem == PRIM_BOOL ? NULL : known_of(k, term.value)->facts;
    for (size_t tried = 0; fact && tried < MOST_FACTS_TRIED; fact = fact->older, tried++) {
        if ((fact->terms[0].factor > 0) != (term.factor > 0) || !can_use(k, fact)) continue;
        Wide times = term.factor > 0 ? term.factor : -term.factor;
        Linear reduced = goal;
        for (size_t i = 0; i < fact->len; i++)
            add_term(k, &reduced, fact->terms[i].value, -times * fact->terms[i].factor);
        reduced.constant -= times * fact->constant;
        if (prove(k, reduced)) return rests_on(k, fact);
    }
    return false;
}

static bool prove(Bounds *k, Linear goal) {
    if (goal.overflowed || !k->steps) return false;
    k->steps--;
    if (least_value(k, &goal) >= 0) return true;
    if (!goal.len) return false;
    size_t last = last_term(k, &goal), tokens = k->tokens ? k->tokens->len : 0;
    Term term = goal.terms[last];
    assert(term.value);
    Linear rest = goal;
    rest.terms[last] = rest.terms[--rest.len];
    if (prove_by_facts(k, goal, term)) return true;
    if (value_def(term.value, STM_PRIM) && term.value->type.elem != PRIM_BOOL &&
        prove_by_definition(k, rest, term.factor, term.value->def))
        return true;
    if (k->tokens) k->tokens->len = tokens;
    Interval range = interval_of(k, term.value), whole = whole_range(term.value->type.elem);
    Wide end = term.factor > 0 ? range.low : range.high;
    rest.constant += term.factor * end;
    bool is_telling = end != (term.factor > 0 ? whole.low : whole.high) || !end;
    return rest.len && is_telling && prove(k, rest);
}

static bool prove_anew(Bounds *k, Linear goal, Values *tokens) {
    k->steps = PROOF_STEPS;
    k->tokens = tokens;
    return prove(k, goal);
}

bool bounds_prove_order(Bounds *k, Value *low, Value *high, bool strict) {
    return prove_anew(k, difference(k, low, high, strict), NULL);
}

static bool prove_comparison(Bounds *k, const Stm *s, bool truth, Values *tokens) {
    Value *x = s->prim.args[0], *y = s->prim.args[1];
    if (s->prim.op == OP_LT || s->prim.op == OP_LE) {
        bool strict = (s->prim.op == OP_LT) == truth;
        return prove_anew(k, difference(k, truth ? x : y, truth ? y : x, strict), tokens);
    }
    if ((s->prim.op == OP_EQ) == truth)
        return prove_anew(k, difference(k, x, y, 0), tokens) &&
               prove_anew(k, difference(k, y, x, 0), tokens);
    return prove_anew(k, difference(k, y, x, 1), tokens) ||
           prove_anew(k, difference(k, x, y, 1), tokens);
}

static bool is_comparison(const Stm *s) {
    PrimOp op = s->prim.op;
    return (op == OP_LT || op == OP_LE || op == OP_EQ || op == OP_NE) &&
           prim_is_int(s->prim.args[0]->type.elem);
}

// `visits` bounds the work, since conditions may share their parts.
static bool prove_condition(Bounds *k, Value *condition, bool truth, Values *tokens,
                            size_t *visits) {
    condition = unguarded(condition);
    if (condition->is_constant) return condition->constant.bits == truth;
    k->tokens = tokens;
    const Fact *fact = known_of(k, condition)->facts;
    if (fact && can_use(k, fact)) return fact->constant == truth && rests_on(k, fact);
    const Stm *s = value_def(condition, STM_PRIM);
    if (!s || !*visits) return false;
    --*visits;
    if (is_comparison(s)) return prove_comparison(k, s, truth, tokens);
    if (s->prim.op == OP_NOT) return prove_condition(k, s->prim.args[0], !truth, tokens, visits);
    if (s->prim.op != OP_AND && s->prim.op != OP_OR) return false;
    bool either = (s->prim.op == OP_OR) == truth;
    bool first = prove_condition(k, s->prim.args[0], truth, tokens, visits);
    return first == either ? first : prove_condition(k, s->prim.args[1], truth, tokens, visits);
}

bool bounds_prove(Bounds *k, Value *condition, bool truth, Values *tokens) {
    size_t before = tokens ? tokens->len : 0, visits = MOST_CONDITION_VISITS;
    if (prove_condition(k, condition, truth, tokens, &visits)) return true;
    if (tokens) tokens->len = before;
    return false;
}

// Assumptions.

size_t bounds_mark(const Bounds *k) { return k->changes.len; }

void bounds_forget(Bounds *k, size_t mark) {
    while (k->changes.len > mark) {
        Change change = k->changes.at[--k->changes.len];
        *known_of(k, change.value) = change.before;
    }
}

static void remember(Bounds *k, Value *v) {
    PUSH(k->arena, &k->changes, (Change){v, *known_of(k, v)});
}

static void add_fact(Bounds *k, Value *v, Fact fact) {
    remember(k, v);
    fact.older = known_of(k, v)->facts;
    known_of(k, v)->facts = arena_copy(k->arena, &fact, 1, sizeof fact);
}

// An empty interval means that the code is never reached; then nothing is learnt.
static void narrow(Bounds *k, Value *v, Interval to) {
    Interval range = interval_of(k, v);
    Interval common = {greatest(range.low, to.low), least(range.high, to.high)};
    if (v->is_constant || common.low > common.high) return;
    remember(k, v);
    set_interval(k, v, common);
}

// low + gap <= high. Intervals hold only what needs no token.
static void assume_gap(Bounds *k, Value *low, Value *high, Wide gap, Value *token) {
    low = unguarded(low);
    high = unguarded(high);
    Linear form = difference(k, low, high, gap);
    if (!token) {
        Interval x = interval_of(k, low), y = interval_of(k, high);
        narrow(k, low, (Interval){x.low, y.high - gap});
        narrow(k, high, (Interval){x.low + gap, y.high});
    }
    if (form.len < (token ? 1 : 2) || !fits((Interval){form.constant, form.constant}, PRIM_I64))
        return;
    size_t last = last_term(k, &form);
    Fact fact = {
        {form.terms[last], form.terms[1 - last]}, form.len, (int64_t)form.constant, token, NULL};
    add_fact(k, fact.terms[0].value, fact);
    // What is below max(n, 0), and is not negative, is below n.
    const Stm *clamp = value_prim(high, OP_MAX);
    if (clamp && clamp->prim.args[1]->is_constant &&
        interval_of(k, low).low + gap > interval_of(k, clamp->prim.args[1]).high)
        assume_gap(k, low, clamp->prim.args[0], gap, token);
}

void bounds_assume_order(Bounds *k, Value *low, Value *high, bool strict) {
    assume_gap(k, low, high, strict, NULL);
}

void bounds_assume_index(Bounds *k, Value *index, Value *count) {
    narrow(k, index, (Interval){0, whole_range(index->type.elem).high});
    assume_gap(k, index, count, 1, NULL);
}

static void assume_comparison(Bounds *k, const Stm *s, bool truth, Value *token) {
    Value *x = s->prim.args[0], *y = s->prim.args[1];
    if (s->prim.op == OP_LT || s->prim.op == OP_LE) {
        assume_gap(k, truth ? x : y, truth ? y : x, (s->prim.op == OP_LT) == truth, token);
    } else if ((s->prim.op == OP_EQ) == truth) {
        assume_gap(k, x, y, 0, token);
        assume_gap(k, y, x, 0, token);
    } else if (bounds_prove_order(k, y, x, false)) {
        assume_gap(k, y, x, 1, token);
    } else if (bounds_prove_order(k, x, y, false)) {
        assume_gap(k, x, y, 1, token);
    }
}

static void assume_condition(Bounds *k, Value *condition, bool truth, Value *token,
                             size_t *visits) {
    condition = unguarded(condition);
    if (condition->is_constant || !*visits) return;
    --*visits;
    if (!known_of(k, condition)->facts)
        add_fact(k, condition, (Fact){.constant = truth, .token = token});
    const Stm *s = value_def(condition, STM_PRIM);
    if (!s) return;
    if (is_comparison(s)) assume_comparison(k, s, truth, token);
    if (s->prim.op == OP_NOT) assume_condition(k, s->prim.args[0], !truth, token, visits);
    if (s->prim.op != (truth ? OP_AND : OP_OR)) return;
    assume_condition(k, s->prim.args[0], truth, token, visits);
    assume_condition(k, s->prim.args[1], truth, token, visits);
}

void bounds_assume(Bounds *k, Value *condition, bool truth, Value *token) {
    assume_condition(k, condition, truth, token, &(size_t){MOST_CONDITION_VISITS});
}
