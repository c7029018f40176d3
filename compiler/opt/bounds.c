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
    PROOF_STEPS = 200,
    MOST_CONDITION_VISITS = 32,
    MOST_PRODUCTS_TRIED = 6, // Of one value; and of shapes.
    MOST_FACTORS = 6,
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

// A list of products, or of arrays.
typedef struct Link {
    const Value *value;
    const struct Link *older;
} Link;

// An interval's ends are kept in their type's bits, which the arena's alignment suits.
typedef struct {
    uint64_t low, high;
    const Fact *facts;
    const Link *products; // That it is an operand of.
    const Link *shapes;   // The arrays in memory whose outer dimension it is.
    uint32_t order;       // 0 for a value that the walk has not met.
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
static void remember(Bounds *k, Value *v);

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

static const Link *link_before(Bounds *k, const Value *v, const Link *older) {
    return arena_copy(k->arena, &(Link){v, older}, 1, sizeof(Link));
}

static void note_product(Bounds *k, const Value *product) {
    for (size_t i = 0; i < 2; i++) {
        Value *operand = unclamped(product->def->prim.args[i]);
        remember(k, operand);
        known_of(k, operand)->products = link_before(k, product, known_of(k, operand)->products);
    }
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
    if (value_prim(v, OP_MUL)) note_product(k, v);
}

bool bounds_interval(Bounds *k, const Value *v, int64_t *least, int64_t *most) {
    if (!is_tracked(v) || !fits(interval_of(k, v), PRIM_I64)) return false;
    *least = (int64_t)interval_of(k, v).low;
    *most = (int64_t)interval_of(k, v).high;
    return true;
}

void bounds_note_yield(Bounds *k, Value *result, Value *yield, bool is_first) {
    if (!is_tracked(result)) return;
    Interval range = interval_of(k, yield);
    set_interval(k, result, is_first ? range : hull(range, interval_of(k, result)));
    known_of(k, result)->order = ++k->defined;
}

static void define_block(Visitor *v, Block *block) {
    Bounds *k = v->data;
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        if (s->kind != STM_PRIM) stm_visit(v, s);
        EACH (r, s->results) {
            for (size_t arm = 0; s->kind == STM_IF && arm < 2; arm++)
                bounds_note_yield(k, s->results.at[r], s->branch.arms[arm]->yields.at[r], !arm);
            bounds_define(k, s->results.at[r]);
        }
    }
}

Bounds *bounds_of_program(Program *p) {
    Bounds *k = bounds_new(p);
    program_visit(p, define_block, &(Visitor){.block = define_block, .data = k});
    return k;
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

// Products.

typedef struct {
    Value *at[MOST_FACTORS];
    size_t len;
} Factors;

static bool find_factors(Value *v, Factors *factors) {
    const Stm *s = value_prim(v, OP_MUL);
    if (s && factors->len < MOST_FACTORS - 1 && !value_prim(s->prim.args[1], OP_MUL))
        return find_factors(s->prim.args[1], factors) && find_factors(s->prim.args[0], factors);
    if (factors->len == MOST_FACTORS) return false;
    factors->at[factors->len++] = v;
    return true;
}

// Whether the factors are dimensions of the array, and its other dimensions are not zero.
static bool counts_part_of(Bounds *k, Factors factors, const Value *array) {
    for (size_t d = 0; d < array->type.rank; d++) {
        size_t at = 0;
        while (at < factors.len && !same_extent(factors.at[at], array->type.dims[d])) at++;
        if (!prove_at_least(k, at < factors.len ? factors.at[at] : array->type.dims[d],
                            at == factors.len))
            return false;
        if (at < factors.len) factors.at[at] = factors.at[--factors.len];
    }
    return !factors.len;
}

static bool is_exact_size(Bounds *k, const Value *product) {
    Factors factors = {0};
    if (fits(ideal_interval(k, product->def), product->type.elem)) return true;
    if (!find_factors((Value *)product, &factors)) return false;
    for (size_t i = 0; i < factors.len; i++) {
        const Link *shape = known_of(k, unclamped(factors.at[i]))->shapes;
        for (size_t tried = 0; shape && tried < MOST_PRODUCTS_TRIED; shape = shape->older, tried++)
            if (counts_part_of(k, factors, shape->value)) return true;
    }
    return false;
}

// The other operand of a product of `y`, or of `y` with or without a clamp at zero.
static Value *cofactor(const Value *product, Value *y) {
    Value *const *args = product->def->prim.args;
    return args[same_extent(args[0], y)];
}

// A clamp at zero is its operand only if that is not negative.
static bool is_same_operand(Bounds *k, const Value *product, Value *y) {
    Value *const *args = product->def->prim.args;
    return args[0] == y || args[1] == y || prove_at_least(k, unclamped(y), 0);
}

// With 0 <= x < n and 0 <= y, x * y lies within 0..n * y - y, if n * y does not wrap.
static bool prove_by_larger_product(Bounds *k, Linear rest, Wide factor, const Stm *s) {
    for (size_t side = 0; side < 2; side++) {
        Value *x = s->prim.args[side], *y = s->prim.args[1 - side];
        const Link *larger = known_of(k, unclamped(y))->products;
        for (size_t tried = 0; larger && tried < MOST_PRODUCTS_TRIED; larger = larger->older) {
            if (larger->value->def == s) continue;
            tried++;
            Linear goal = rest;
            if (factor < 0) add_term(k, &goal, (Value *)larger->value, factor);
            if (factor < 0) add_term(k, &goal, y, -factor);
            if (is_exact_size(k, larger->value) && prove_at_least(k, y, 0) &&
                prove_at_least(k, x, 0) &&
                prove(k, difference(k, x, cofactor(larger->value, y), 1)) &&
                is_same_operand(k, larger->value, y) && prove(k, goal))
                return true;
        }
    }
    return false;
}

static bool prove_by_product(Bounds *k, Linear rest, Wide factor, const Stm *s) {
    if (factor > 0 && is_exact_size(k, s->results.at[0]) && prove_at_least(k, s->prim.args[0], 0) &&
        prove_at_least(k, s->prim.args[1], 0) && prove(k, rest))
        return true;
    return prove_by_larger_product(k, rest, factor, s);
}

// With 0 <= x < n * y, x / y is below n. A product that wraps is only the smaller for it.
static bool prove_by_multiple(Bounds *k, Linear rest, Wide factor, const Stm *s) {
    Value *x = s->prim.args[0], *y = s->prim.args[1];
    const Link *multiple = known_of(k, unclamped(y))->products;
    for (size_t tried = 0; multiple && tried < MOST_PRODUCTS_TRIED;
         multiple = multiple->older, tried++) {
        Value *n = cofactor(multiple->value, y);
        if (prove(k, difference(k, x, (Value *)multiple->value, 1)) && prove_at_least(k, x, 0) &&
            prove_at_least(k, y, 0) && prove_at_least(k, n, 0) &&
            is_same_operand(k, multiple->value, y) && prove_with(k, rest, factor, n, -1))
            return true;
    }
    return false;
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
        if (prove_with(k, rest, factor, x, 0) && prove_at_least(k, x, 0) && prove_at_least(k, y, 0))
            return true;
        return (s->prim.op == OP_DIV || s->prim.op == OP_QUOT) &&
               prove_by_multiple(k, rest, factor, s);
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
    if (s->prim.op == OP_MUL) return prove_by_product(k, rest, factor, s);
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

bool bounds_prove_order_given(Bounds *k, Value *low, Value *high, Values *tokens) {
    return prove_anew(k, difference(k, low, high, 0), tokens);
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

// No factor of a positive product is zero.
static void assume_factors_count(Bounds *k, const Value *product, size_t depth) {
    const Stm *s = depth ? value_prim(product, OP_MUL) : NULL;
    for (size_t i = 0; s && i < 2; i++) {
        Interval range = interval_of(k, s->prim.args[i]);
        if (!range.low) narrow(k, s->prim.args[i], (Interval){1, range.high});
        assume_factors_count(k, s->prim.args[i], depth - 1);
    }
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
        if (x.low + gap > 0) assume_factors_count(k, high, MOST_FACTORS);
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

void bounds_assume_allocated(Bounds *k, const Value *array) {
    if (array->type.rank < 2) return;
    Value *rows = unclamped(array->type.dims[0]);
    remember(k, rows);
    known_of(k, rows)->shapes = link_before(k, array, known_of(k, rows)->shapes);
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
