// The differentiation intrinsics. Each becomes a Core region, which compiler/opt expands.
#include "compiler/elaborate/intrinsic.h"

// Which constructor a sum has is not differentiable: a derivative has that of its primal.
static Static *with_tags_of(Elaborator *el, Static *derivative, Static *primal) {
    if (!static_contains(primal, STATIC_SUM)) return derivative;
    Static *s = static_like(el, derivative);
    for (size_t i = 0; i < s->count; i++)
        s->parts[i] = s->kind == STATIC_SUM && i == 0
                          ? static_map(el, primal->parts[0], build_copy)
                          : with_tags_of(el, s->parts[i], primal->parts[i]);
    return s;
}

static Values owned_leaves(Elaborator *el, const Static *s) {
    return values_copy(el->c->arena, static_leaves(el, s));
}

// Opens a block with parameters like `model`, and applies the function to them.
static Static *open_application(Elaborator *el, Static *function, const Static *model) {
    build_open(el->b);
    return apply(el, function, static_params(el, model));
}

// (function, point, seed)
static Static *differentiate(Elaborator *el, const Callable *call, bool reverse) {
    Static *point = call->args.at[1], *seed = call->args.at[2];
    uint32_t mark = value_mark(el);
    Static *inner = open_application(el, call->args.at[0], point);
    Block *body = build_close(el->b, static_leaves(el, inner));
    Static *shape = reverse ? seed : outside_shape(el, call, "b", inner, mark);

    Stm *s = stm_new(el->b, STM_DIFFERENTIATE);
    s->differentiate.reverse = reverse;
    s->differentiate.body = body;
    s->differentiate.point = owned_leaves(el, point);
    s->differentiate.seeds = owned_leaves(el, seed);
    Static *result = static_results(el, s, shape);
    Static *derivative = static_results(el, s, reverse ? point : shape);
    build_append(el->b, s);
    return static_pair(el, result, with_tags_of(el, derivative, reverse ? point : result));
}

Static *intrinsic_jvp(Elaborator *el, const Callable *call) {
    return differentiate(el, call, false);
}
Static *intrinsic_vjp(Elaborator *el, const Callable *call) {
    return differentiate(el, call, true);
}

// (forward, backward, point)
Static *intrinsic_custom_vjp(Elaborator *el, const Callable *call) {
    Static *point = call->args.at[2];
    uint32_t mark = value_mark(el);
    Static *inner = open_application(el, call->args.at[0], point);
    Block *forward =
        build_close(el->b, static_leaves(el, static_pair(el, inner->parts[1], inner->parts[0])));
    Static *tape = outside_shape(el, call, "tape", inner->parts[0], mark);
    Static *shape = outside_shape(el, call, "b", inner->parts[1], mark);
    Static *adjoint = open_application(el, call->args.at[1], static_pair(el, tape, shape));
    Block *backward = build_close(el->b, static_leaves(el, adjoint));

    Stm *s = stm_new(el->b, STM_CUSTOM_VJP);
    s->custom_vjp.args = owned_leaves(el, point);
    s->custom_vjp.forward = forward;
    s->custom_vjp.backward = backward;
    Static *result = static_results(el, s, shape);
    build_append(el->b, s);
    return result;
}
