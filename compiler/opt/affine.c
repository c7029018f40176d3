// affine.c: builds and combines affine forms.
#include "compiler/opt/affine.h"

#include "compiler/opt/rewrite.h"

enum { MOST_DEPTH = 6 };

static void add_term(Affine *form, Value *v, uint64_t factor) {
    size_t at = 0;
    while (at < form->len && form->terms[at].value != v) at++;
    if (at == MOST_AFFINE_TERMS) {
        form->unknown = true;
        return;
    }
    if (at == form->len) form->terms[form->len++] = (AffineTerm){v, 0};
    form->terms[at].factor += factor;
    if (!form->terms[at].factor) form->terms[at] = form->terms[--form->len];
}

static uint64_t extended(const Value *constant) {
    return (uint64_t)scalar_to_int(constant->constant);
}

static void add_expanded(Affine *form, Value *v, uint64_t factor, size_t depth) {
    v = unguarded(v);
    const Stm *s = depth ? value_def(v, STM_PRIM) : NULL;
    Value *x = s ? s->prim.args[0] : NULL, *y = s ? s->prim.args[1] : NULL;
    if (v->is_constant) {
        form->constant += factor * extended(v);
    } else if (s && (s->prim.op == OP_ADD || s->prim.op == OP_SUB)) {
        add_expanded(form, x, factor, depth - 1);
        add_expanded(form, y, s->prim.op == OP_ADD ? factor : -factor, depth - 1);
    } else if (s && s->prim.op == OP_NEG) {
        add_expanded(form, x, -factor, depth - 1);
    } else if (s && s->prim.op == OP_MUL && (x->is_constant || y->is_constant)) {
        add_expanded(form, x->is_constant ? y : x, factor * extended(x->is_constant ? x : y),
                     depth - 1);
    } else {
        add_term(form, v, factor);
    }
}

Affine affine_of(Value *v) {
    Affine form = {0};
    // A narrower sum wraps sooner than the form does.
    add_expanded(&form, v, 1, prim_type_bytes(v->type.elem) == sizeof(uint64_t) ? MOST_DEPTH : 0);
    return form;
}

Affine affine_term(Value *v) {
    Affine form = {0};
    add_expanded(&form, v, 1, 0);
    return form;
}

Affine affine_sum(Affine x, uint64_t factor, Affine y) {
    for (size_t i = 0; i < y.len; i++) add_term(&x, y.terms[i].value, factor * y.terms[i].factor);
    x.constant += factor * y.constant;
    x.unknown |= y.unknown;
    return x;
}

bool affine_as_int(Affine x, int64_t *n) {
    *n = (int64_t)x.constant;
    return !x.len && !x.unknown;
}

bool affine_is_int(Affine x, int64_t n) {
    int64_t found = 0;
    return affine_as_int(x, &found) && found == n;
}
