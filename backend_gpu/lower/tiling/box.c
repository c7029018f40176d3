// box.c: linear functions of a nest's indices, and the box in which they are not negative.
// An inequality in one index moves a face of the box. Any other is tested at the box's corners.
#include "backend_gpu/lower/tiling/box.h"

#include "backend_gpu/lower/tiling/sample.h"

// Each term of a moderate function stays below this, which leaves room for 32 levels.
#define MODERATE ((int64_t)1 << 53)

ImpExp *term_exp(ImpBuilder *b, Term term) {
    return imp_add(b, term.symbol, imp_i64(b, term.constant));
}

static Term term_of(ImpBuilder *b, ImpExp *value, int64_t sample) {
    int64_t constant = 0;
    if (imp_as_int(value, &constant)) return (Term){imp_i64(b, 0), constant, constant};
    return (Term){value, 0, sample};
}

static bool term_is_constant(Term term) { return imp_is_int(term.symbol, 0); }

static Term term_step(ImpBuilder *b, Term x, Term y, Term factor) {
    Term z = x;
    if (term_is_constant(factor) && factor.constant == -1) {
        z.symbol = imp_sub(b, x.symbol, y.symbol);
    } else {
        z.symbol = imp_add(b, x.symbol, imp_mul(b, y.symbol, term_exp(b, factor)));
        z.symbol = imp_add(b, z.symbol, imp_mul(b, factor.symbol, imp_i64(b, y.constant)));
    }
    z.constant = sample_step(x.constant, y.constant, factor.constant);
    z.sample = sample_step(x.sample, y.sample, factor.sample);
    return z;
}

Affine affine_uniform(const Box *box, ImpExp *value, int64_t sample) {
    ImpBuilder *b = box->b;
    Affine x = {term_of(b, value, sample), NEW_ARRAY(b->arena, Term, box->widths.len), 1};
    Term zero = {imp_i64(b, 0), 0, 0};
    EACH (level, box->widths) x.slopes[level] = zero;
    return x;
}

Affine affine_constant(const Box *box, int64_t value) {
    return affine_uniform(box, imp_i64(box->b, value), value);
}

Affine affine_index(const Box *box, size_t level) {
    Affine x = affine_constant(box, 0);
    x.slopes[level].constant = x.slopes[level].sample = 1;
    return x;
}

bool affine_ignores(Affine x, size_t level) {
    return term_is_constant(x.slopes[level]) && !x.slopes[level].constant;
}

bool affine_is_uniform(const Box *box, Affine x) {
    EACH (level, box->widths)
        if (!affine_ignores(x, level)) return false;
    return true;
}

Affine affine_step(const Box *box, Affine x, Affine y, Affine factor) {
    ImpBuilder *b = box->b;
    Affine z = {term_step(b, x.base, y.base, factor.base),
                NEW_ARRAY(b->arena, Term, box->widths.len), x.size + y.size + factor.size};
    EACH (level, box->widths)
        z.slopes[level] = term_step(b, x.slopes[level], y.slopes[level], factor.base);
    return z;
}

Affine affine_difference(const Box *box, Affine x, Affine y) {
    return affine_step(box, x, y, affine_constant(box, -1));
}

Affine affine_plus(Affine x, int64_t n) {
    x.base.constant = sample_step(x.base.constant, n, 1);
    x.base.sample = sample_step(x.base.sample, n, 1);
    return x;
}

ImpExp *affine_at(const Box *box, Affine x, ImpExps indices) {
    ImpBuilder *b = box->b;
    ImpExp *value = term_exp(b, x.base);
    EACH (level, indices)
        value = imp_add(b, value, imp_mul(b, indices.at[level], term_exp(b, x.slopes[level])));
    return value;
}

SampleRange affine_sample_range(const Box *box, Affine x) {
    SampleRange range = {x.base.sample, x.base.sample};
    EACH (level, box->widths) {
        int64_t slope = x.slopes[level].sample, first = box->margins[level];
        int64_t last = box->sample_widths[level] - 1 - first;
        range.least = sample_step(range.least, slope, slope < 0 ? last : first);
        range.most = sample_step(range.most, slope, slope < 0 ? first : last);
    }
    return range;
}

static bool is_moderate(int64_t n) { return -MODERATE < n && n < MODERATE; }

static bool differ_by_constant(const Box *box, Affine x, Affine y) {
    EACH (level, box->widths)
        if (x.slopes[level].constant != y.slopes[level].constant ||
            !imp_same(x.slopes[level].symbol, y.slopes[level].symbol))
            return false;
    return imp_same(x.base.symbol, y.base.symbol);
}

bool affine_same(const Box *box, Affine x, Affine y) {
    return x.base.constant == y.base.constant && differ_by_constant(box, x, y);
}

void box_assume(Box *box, ImpExp *condition) {
    EACH (i, box->conditions)
        if (imp_same(box->conditions.at[i], condition)) return;
    PUSH(box->b->arena, &box->conditions, condition);
}

static void assume_below(Box *box, ImpExp *x, ImpExp *limit) {
    ImpBuilder *b = box->b;
    box_assume(box, imp_and(b, imp_le(b, imp_unary(b, OP_NEG, limit), x), imp_le(b, x, limit)));
}

void box_assume_moderate(Box *box, Affine x) {
    ImpBuilder *b = box->b;
    ImpExp *limit = imp_i64(b, MODERATE);
    if (!is_moderate(x.base.constant)) box_assume(box, imp_bool(b, false));
    assume_below(box, x.base.symbol, limit);
    EACH (level, box->widths) {
        if (affine_ignores(x, level)) continue;
        ImpExp *width = box->widths.at[level], *slope = term_exp(b, x.slopes[level]);
        if (imp_is_int(slope, 1) || imp_is_int(slope, -1))
            assume_below(box, width, limit);
        else
            assume_below(box, slope, imp_quot(b, limit, imp_max(b, width, imp_i64(b, 1))));
    }
}

// The least that x gets along the levels that stay whole.
static Affine least_along_whole(const Box *box, Affine x) {
    ImpBuilder *b = box->b;
    x.slopes = arena_copy(b->arena, x.slopes, box->widths.len, sizeof *x.slopes);
    for (size_t level = box->first_whole; level < box->widths.len; level++) {
        Term slope = x.slopes[level],
             last = term_of(b, box->widths.at[level], box->sample_widths[level]);
        last.constant--;
        last.sample--;
        ImpExp *descent = imp_min(b, term_exp(b, slope), imp_i64(b, 0));
        x.base =
            term_step(b, x.base, last, term_of(b, descent, slope.sample < 0 ? slope.sample : 0));
        x.slopes[level] = term_of(b, imp_i64(b, 0), 0);
    }
    return x;
}

void box_assume_nonnegative(Box *box, Affine x) {
    x = least_along_whole(box, x);
    EACH (i, box->nonnegative) {
        Affine *known = &box->nonnegative.at[i];
        if (!differ_by_constant(box, *known, x)) continue;
        if (x.base.constant < known->base.constant) *known = x;
        return;
    }
    PUSH(box->b->arena, &box->nonnegative, x);
}

// The one level that x depends on, if its slope there is a constant; else the number of levels.
static size_t only_level(const Box *box, Affine x) {
    size_t none = box->widths.len, found = none;
    EACH (level, box->widths) {
        if (affine_ignores(x, level)) continue;
        Term slope = x.slopes[level];
        if (found != none || !term_is_constant(slope) || !is_moderate(slope.constant)) return none;
        found = level;
    }
    return found;
}

static void move_face(Box *box, Affine x, size_t level) {
    ImpBuilder *b = box->b;
    int64_t slope = x.slopes[level].constant;
    ImpExp *reach =
        imp_binary(b, OP_DIV, term_exp(b, x.base), imp_i64(b, slope < 0 ? -slope : slope));
    if (slope > 0)
        box->first.at[level] = imp_max(b, box->first.at[level], imp_unary(b, OP_NEG, reach));
    else
        box->end.at[level] = imp_min(b, box->end.at[level], imp_add(b, reach, imp_i64(b, 1)));
}

// Of a moderate x, once the box's faces are known.
static ImpExp *least_in_box(const Box *box, Affine x) {
    ImpBuilder *b = box->b;
    ImpExp *value = term_exp(b, x.base);
    EACH (level, box->widths) {
        ImpExp *slope = term_exp(b, x.slopes[level]);
        ImpExp *at_first = imp_mul(b, box->first.at[level], slope);
        ImpExp *at_last = imp_mul(b, imp_sub(b, box->end.at[level], imp_i64(b, 1)), slope);
        value = imp_add(b, value, imp_min(b, at_first, at_last));
    }
    return value;
}

void box_measure(Box *box) {
    ImpBuilder *b = box->b;
    ImpExp *zero = imp_i64(b, 0);
    EACH (level, box->widths) {
        PUSH(b->arena, &box->first, zero);
        PUSH(b->arena, &box->end, box->widths.at[level]);
    }
    Affines at_corners = {0};
    EACH (i, box->nonnegative) {
        Affine x = box->nonnegative.at[i];
        size_t level = only_level(box, x);
        if (level < box->widths.len)
            move_face(box, x, level);
        else
            PUSH(b->arena, &at_corners, x);
    }
    EACH (level, box->widths) {
        box->first.at[level] = gen_let(b, "interior_first", box->first.at[level]);
        box->end.at[level] = gen_let(b, "interior_end", box->end.at[level]);
        box_assume(box, imp_lt(b, box->first.at[level], box->end.at[level]));
    }
    EACH (i, at_corners) box_assume(box, imp_le(b, zero, least_in_box(box, at_corners.at[i])));
    box->holds = gen_var(b, "has_interior", imp_bool(b, true));
    EACH (i, box->conditions) gen_set(b, box->holds, imp_and(b, box->holds, box->conditions.at[i]));
}
