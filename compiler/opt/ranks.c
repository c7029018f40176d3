// ranks.c: an item's case is the values of a few small integers, such as a key's digit. In each
// case the flags that are counted are constants, and the subscript is an affine form in counts:
// of the items so far, or of all items, that are in some cases. So
//
//   digit == 0: (zeros so far) - 1        digit == 1: (all zeros) + (ones so far) - 1
//
// The sizes of the cases are unknown but not negative, so forms compare case by case.
#include "compiler/opt/ranks.h"

#include <stdlib.h>
#include <string.h>

#include "compiler/opt/affine.h"
#include "compiler/opt/rewrite.h"

enum {
    MOST_CASES = 128,
    MOST_DIGIT_VALUES = 16,
    MOST_CLASSES = 16,
    MOST_FACTOR = 1 << 10,
    MOST_DEPTH = 48,
    MOST_STEPS = 10000,
};

typedef struct {
    Value *value;
    int64_t least;
    size_t count, stride; // It is least + (case / stride) % count.
} Digit;

typedef struct {
    Program *program;
    Arena *arena;
    Bounds *bounds;
    Stm *par, *scan;
    Map inside;     // The values of the par's body.
    Map matched;    // To the digit that the value equals, else to the ranker.
    Map determined; // To the value itself if the digits determine it, else to the ranker.
    VEC(Digit) digits;
    size_t cases, steps;
    int64_t longest;
} Ranker;

static bool spend(Ranker *r, size_t depth) { return depth < MOST_DEPTH && r->steps && r->steps--; }

// Counts.

// What each item adds to `v`, if that is a sum from zero: a prefix, or a total of any par.
static Value *summand(const Ranker *r, const Value *v) {
    const Stm *s = v->def;
    if (!s || !prim_is_int(v->type.elem) || value_is_array(v)) return NULL;
    if (s != r->scan && (s->kind != STM_PAR || !same_extent(s->par.width, r->par->par.width)))
        return NULL;
    size_t position = value_position(v);
    if (s != r->scan) {
        Values yields = s->par.body->yields;
        if (position < yields.len)
            return component_is_sum(s->par.reductions, position - s->par.row_count)
                       ? yields.at[position]
                       : NULL;
        position -= yields.len;
        s = par_scan(s);
    }
    position %= s->scan.operands.len;
    return component_is_sum(s->scan.combiners, position) ? s->scan.operands.at[position] : NULL;
}

// Whether `other`, in the body of the par `within`, is computed from its index as `own` is.
static bool computes_same(Ranker *r, const Stm *within, Value *other, Value *own, size_t depth) {
    other = unguarded(other), own = unguarded(own);
    if (other == own || (own == par_index(r->par) && other == par_index(within))) return true;
    const Stm *x = other->def, *y = own->def;
    if (!x || !y || x->kind != y->kind || other->type.elem != own->type.elem || !spend(r, depth))
        return false;
    Values xs = x->index.indices, ys = y->index.indices;
    if (x->kind == STM_PRIM && x->prim.op == y->prim.op) {
        xs = (Values){(Value **)x->prim.args, prim_info(x->prim.op)->arity, 0};
        ys = (Values){(Value **)y->prim.args, xs.len, 0};
    } else if (x->kind != STM_INDEX || x->index.array != y->index.array) {
        return false;
    }
    EACH (i, xs) {
        if (!computes_same(r, within, xs.at[i], ys.at[i], depth + 1)) return false;
    }
    return true;
}

// Cases.

// Some item exists, so the width is positive.
static bool is_decided(const Ranker *r, const Value *v, bool *truth) {
    const Stm *s = value_def(v, STM_PRIM);
    if (!s || (s->prim.op != OP_EQ && s->prim.op != OP_NE && s->prim.op != OP_LT)) return false;
    *truth = s->prim.op != OP_EQ;
    size_t zero = s->prim.op == OP_LT || s->prim.args[0]->is_constant ? 0 : 1;
    return value_is_int(s->prim.args[zero], 0) &&
           same_extent(s->prim.args[1 - zero], r->par->par.width);
}

static bool is_small(const Ranker *r, const Value *v, Digit *digit) {
    int64_t most = 0;
    if (!bounds_interval(r->bounds, v, &digit->least, &most)) return false;
    digit->count = (size_t)((uint64_t)most - (uint64_t)digit->least) + 1;
    return digit->count && digit->count <= MOST_DIGIT_VALUES;
}

static bool is_determined(Ranker *r, Value *v, size_t depth);

static bool operands_determine(Ranker *r, const Value *v, size_t depth) {
    const Stm *s = value_def(v, STM_PRIM);
    for (size_t i = 0; s && i < prim_info(s->prim.op)->arity; i++)
        if (!is_determined(r, s->prim.args[i], depth + 1)) return false;
    return s != NULL;
}

static bool is_determined(Ranker *r, Value *v, size_t depth) {
    v = unguarded(v);
    const void *known = v->is_constant ? v : map_get(&r->determined, v);
    if (known) return known == v;
    if (!spend(r, depth)) return false;
    bool determined = is_small(r, v, &(Digit){0}) || operands_determine(r, v, depth);
    map_put(r->arena, &r->determined, v, determined ? (void *)v : (void *)r);
    return determined;
}

// False unless `v` is small.
static bool add_digit(Ranker *r, Value *v) {
    Digit digit = {.value = v, .stride = r->cases};
    if (r->cases > MOST_CASES || !is_small(r, v, &digit)) return false;
    EACH (i, r->digits) {
        if (r->digits.at[i].value == v) return true;
    }
    r->cases *= digit.count;
    if (!v->is_constant) PUSH(r->arena, &r->digits, digit);
    return true;
}

// A digit is a small integer that is compared, so that its tests are seen to go together; or else
// it lies as far back as it can.
static void add_digits(Ranker *r, Value *v, size_t depth) {
    v = unguarded(v);
    if (v->is_constant || is_decided(r, v, &(bool){0}) || !spend(r, depth)) return;
    const Stm *s = v->def;
    if (is_determined(r, v, depth) && !operands_determine(r, v, depth)) {
        add_digit(r, v);
    } else if (s && s->kind == STM_PRIM) {
        for (size_t i = 0; i < prim_info(s->prim.op)->arity; i++) {
            Value *operand = unguarded(s->prim.args[i]);
            bool is_compared = v->type.elem == PRIM_BOOL && prim_is_int(operand->type.elem);
            if (!is_compared || !add_digit(r, operand)) add_digits(r, operand, depth + 1);
        }
    } else if (s && s->kind == STM_IF) {
        add_digits(r, s->branch.condition, depth + 1);
        for (size_t arm = 0; arm < 2; arm++)
            add_digits(r, s->branch.arms[arm]->yields.at[value_position(v)], depth + 1);
    } else if (s && s == r->scan && summand(r, v)) {
        add_digits(r, summand(r, v), depth + 1);
    }
}

// The digit that `v`, of the par `within`, equals; else NULL.
static const Digit *digit_of(Ranker *r, const Stm *within, Value *v) {
    const void *known = map_get(&r->matched, v);
    if (known) return known == r ? NULL : known;
    EACH (i, r->digits) {
        const Digit *digit = &r->digits.at[i];
        if (v != digit->value &&
            (within == r->par || !computes_same(r, within, v, digit->value, 0)))
            continue;
        map_put(r->arena, &r->matched, v, digit);
        return digit;
    }
    map_put(r->arena, &r->matched, v, r);
    return NULL;
}

// The constant that `v`, of the par `within`, is in this case; else NULL.
static Value *evaluate(Ranker *r, const Stm *within, Value *v, size_t which, size_t depth) {
    v = unguarded(v);
    bool truth = false;
    if (v->is_constant) return v;
    if (is_decided(r, v, &truth)) return core_bool(r->program, truth);
    if (!spend(r, depth)) return NULL;
    const Digit *digit = digit_of(r, within, v);
    if (digit)
        return core_int(r->program, v->type.elem,
                        digit->least + (int64_t)(which / digit->stride % digit->count));
    const Stm *s = value_def(v, STM_PRIM);
    Scalar operands[PRIM_MAX_ARITY];
    for (size_t i = 0; s && i < prim_info(s->prim.op)->arity; i++) {
        const Value *operand = evaluate(r, within, s->prim.args[i], which, depth + 1);
        if (!operand) return NULL;
        operands[i] = operand->constant;
    }
    return s ? core_constant(r->program, prim_eval(s->prim.op, operands, v->type.elem)) : NULL;
}

// Forms.

static bool is_count(const Ranker *r, Value *v) {
    return v == par_index(r->par) || v == r->par->par.width || summand(r, v);
}

static bool is_small_factor(uint64_t factor) {
    return factor + MOST_FACTOR <= 2 * (uint64_t)MOST_FACTOR;
}

// What one item of a case adds to a count; false unless that is a small constant.
static bool increment(Ranker *r, Value *count, size_t which, int64_t *n) {
    *n = 1;
    Value *flag = summand(r, count);
    if (!flag) return true;
    flag = evaluate(r, count->def == r->scan ? r->par : count->def, flag, which, 0);
    return flag && value_as_int(flag, n) && is_small_factor((uint64_t)*n);
}

// A narrow form is its wide value for as long as it fits, which limits the width.
static Affine widened(Ranker *r, Affine form, PrimType from) {
    int64_t growth = 1, constant = (int64_t)form.constant;
    bool may_be_negative = constant < 0;
    form.unknown |= !is_small_factor(form.constant);
    for (size_t i = 0; i < form.len && !form.unknown; i++) {
        int64_t factor = (int64_t)form.terms[i].factor, most = 0, n = 0;
        form.unknown |= !is_count(r, form.terms[i].value) || !is_small_factor((uint64_t)factor);
        for (size_t which = 0; which < r->cases && !form.unknown; which++) {
            form.unknown |= !increment(r, form.terms[i].value, which, &n);
            may_be_negative |= factor * n < 0;
            if (llabs(factor * n) > most) most = llabs(factor * n);
        }
        growth += most;
    }
    form.unknown |= may_be_negative && !prim_is_signed(from);
    int64_t room = scalar_to_int(scalar_highest(from)) - (form.unknown ? 0 : llabs(constant));
    if (!form.unknown && room / growth < r->longest) r->longest = room / growth;
    return form;
}

static Affine form_of(Ranker *r, Value *v, size_t which, size_t depth);

static Affine form_of_prim(Ranker *r, const Stm *s, size_t which, size_t depth) {
    const Affine unknown = {.unknown = true};
    Value *const *args = s->prim.args;
    PrimType from = args[0]->type.elem, to = s->results.at[0]->type.elem;
    if (s->prim.op == OP_SELECT) {
        const Value *condition = evaluate(r, r->par, args[0], which, depth);
        return condition ? form_of(r, args[2 - condition->constant.bits], which, depth) : unknown;
    }
    if (!prim_is_int(from)) return unknown;
    Affine x = form_of(r, args[0], which, depth);
    if (s->prim.op == OP_CONVERT)
        return prim_type_bytes(to) > prim_type_bytes(from) ? widened(r, x, from) : x;
    if (s->prim.op == OP_NEG) return affine_difference((Affine){0}, x);
    if (s->prim.op != OP_ADD && s->prim.op != OP_SUB && s->prim.op != OP_MUL) return unknown;
    Affine y = form_of(r, args[1], which, depth);
    int64_t n = 0;
    if (s->prim.op != OP_MUL) return affine_sum(x, s->prim.op == OP_ADD ? 1 : UINT64_MAX, y);
    if (affine_as_int(x, &n)) return n ? affine_sum((Affine){0}, (uint64_t)n, y) : (Affine){0};
    if (affine_as_int(y, &n)) return n ? affine_sum((Affine){0}, (uint64_t)n, x) : (Affine){0};
    return unknown;
}

// Equal to `v` modulo the size of its type.
static Affine form_of(Ranker *r, Value *v, size_t which, size_t depth) {
    v = unguarded(v);
    Affine form = {.unknown = true};
    if (!spend(r, depth)) return form;
    Value *known = is_determined(r, v, depth) ? evaluate(r, r->par, v, which, depth) : NULL;
    if (known) return affine_term(known);
    if (same_extent(v, r->par->par.width)) return affine_term(r->par->par.width);
    if (is_count(r, v)) return affine_term(v);
    const Stm *s = v->def;
    if (s && s->kind == STM_PRIM) form = form_of_prim(r, s, which, depth + 1);
    known = s && s->kind == STM_IF ? evaluate(r, r->par, s->branch.condition, which, depth) : NULL;
    if (known)
        form = form_of(r, s->branch.arms[!known->constant.bits]->yields.at[value_position(v)],
                       which, depth + 1);
    return form.unknown && !map_get(&r->inside, v) ? affine_term(v) : form;
}

// Classes.

// The subscript is `rest`, plus `so_far[c]` for each item of case c up to and with this one, plus
// `overall[c]` for each item of case c.
typedef struct {
    int64_t so_far[MOST_CASES], overall[MOST_CASES];
    Affine rest;
    int64_t direction; // Every `so_far` has this sign, or none.
} Class;

static bool add_count(Ranker *r, Class *class, AffineTerm term, size_t own) {
    bool is_index = term.value == par_index(r->par);
    bool is_prefix = r->scan && term.value->def == r->scan;
    bool excludes_own =
        is_index || (is_prefix && value_position(term.value) >= r->scan->scan.operands.len);
    if (!is_small_factor(term.factor)) return false;
    for (size_t which = 0; which < r->cases; which++) {
        int64_t n = 0;
        if (!increment(r, term.value, which, &n)) return false;
        n *= (int64_t)term.factor;
        (is_index || is_prefix ? class->so_far : class->overall)[which] += n;
        if (excludes_own && which == own) class->rest.constant -= (uint64_t)n;
    }
    return true;
}

static bool classify(Ranker *r, Affine form, size_t own, Class *class) {
    *class = (Class){.rest = affine_constant(form.constant)};
    for (size_t i = 0; i < form.len; i++) {
        AffineTerm term = form.terms[i];
        if (!is_count(r, term.value))
            class->rest = affine_sum(class->rest, term.factor, affine_term(term.value));
        else if (!add_count(r, class, term, own))
            return false;
    }
    class->direction = class->so_far[own] > 0 ? 1 : -1;
    for (size_t which = 0; which < r->cases; which++)
        if (class->so_far[which] * class->direction < 0) return false;
    return class->so_far[own] && !form.unknown;
}

static bool same_class(const Class *x, const Class *y) {
    return !memcmp(x->so_far, y->so_far, sizeof x->so_far) &&
           !memcmp(x->overall, y->overall, sizeof x->overall) &&
           affine_is_int(affine_difference(x->rest, y->rest), 0);
}

// Whether every subscript of `x` is below every one of `y`.
static bool precedes(const Ranker *r, const Class *x, const Class *y) {
    int64_t gap = 0;
    if (!affine_as_int(affine_difference(y->rest, x->rest), &gap) ||
        !is_small_factor((uint64_t)gap))
        return false;
    for (size_t c = 0; c < r->cases; c++) {
        int64_t highest = x->overall[c] + (x->direction > 0 ? x->so_far[c] : 0);
        if (highest > y->overall[c] + (y->direction < 0 ? y->so_far[c] : 0)) return false;
    }
    // A count so far is at least 1, since it includes the item itself.
    return gap + (y->direction > 0) + (x->direction < 0) > 0;
}

// Between a class that is just -1, and one that is just the width.
static bool is_within_width(const Ranker *r, const Class *class) {
    Class limit = {.rest = affine_constant(UINT64_MAX)};
    if (!precedes(r, &limit, class)) return false;
    limit.rest.constant = 0;
    for (size_t c = 0; c < r->cases; c++) limit.overall[c] = 1;
    return precedes(r, class, &limit);
}

static Ranking rank_cases(Ranker *r, Value *subscript) {
    Class *classes = NEW_ARRAY(r->arena, Class, MOST_CLASSES + 1);
    size_t count = 0;
    bool permutes = true;
    for (size_t which = 0; which < r->cases; which++) {
        Affine form = form_of(r, subscript, which, 0);
        int64_t constant = 0;
        bool is_ignored = affine_as_int(form, &constant) && constant < 0;
        permutes &= !is_ignored;
        if (is_ignored) continue;
        Class *class = &classes[count];
        if (count == MOST_CLASSES || !classify(r, form, which, class)) return (Ranking){0};
        bool is_new = true;
        for (const Class *other = classes; other < class && is_new; other++) {
            is_new = !same_class(other, class);
            if (is_new && !precedes(r, other, class) && !precedes(r, class, other))
                return (Ranking){0};
        }
        permutes &= is_within_width(r, class);
        count += is_new;
    }
    return (Ranking){true, permutes, r->longest};
}

static void note_inside(Visitor *v, Stm *s) {
    Ranker *r = v->data;
    EACH (i, s->results) map_add(r->arena, &r->inside, s->results.at[i]);
}

Ranking ranking_of(Program *p, Bounds *bounds, Stm *par, Value *subscript) {
    Ranker r = {.program = p,
                .arena = p->c->scratch,
                .bounds = bounds,
                .par = par,
                .scan = par_scan(par),
                .cases = 1,
                .steps = MOST_STEPS,
                .longest = INT64_MAX};
    block_visit(&(Visitor){.block = block_visit, .stm = note_inside, .data = &r}, par->par.body);
    add_digits(&r, subscript, 0);
    return r.cases <= MOST_CASES ? rank_cases(&r, subscript) : (Ranking){0};
}
