// Stars, and the two places where the language lets an array be consumed although it will be needed
// again. Core does not, so each gets a copy, which the optimiser removes where nothing consumes it.
#include "compiler/elaborate/elaborator.h"

void starred_leaves(Elaborator *el, const Stars *stars, const Static *shape, Flags *out) {
    if (shape->kind == STATIC_LEAF) PUSH(el->arena, out, stars && stars->whole);
    size_t tags = shape->kind == STATIC_SUM;
    for (size_t i = 0; i < shape->count; i++) {
        const Stars *own = stars;
        if (stars && !stars->whole)
            own = i >= tags && i - tags < stars->fields.len ? stars->fields.at[i - tags] : NULL;
        starred_leaves(el, own, shape->parts[i], out);
    }
}

// A constant of an abstract type may be consumed, since its user cannot know that it has arrays.
Static *constant_for_use(Elaborator *el, Static *value, Type *seen) {
    seen = bare_type(seen);
    if (seen->kind == TYPE_NAMED) return static_map(el, value, build_copy);
    if (seen->kind != TYPE_RECORD && seen->kind != TYPE_SUM) return value;
    Static *s = static_like(el, value);
    EACH (i, seen->fields) {
        Static **part = &s->parts[i + (seen->kind == TYPE_SUM)];
        *part = constant_for_use(el, *part, seen->fields.at[i].type);
    }
    return s;
}

// A consumed argument that a partial application holds: `map (update (copy xs)) is` may use it many
// times. The first use, if it is in the same block, takes the array itself, and the spare dies.
struct Loan {
    struct Loan *next;
    size_t position;
    Static *spare;
    const Block *block; // NULL once the array itself is gone.
};

void lend_arguments(Elaborator *el, Callable *call, size_t first) {
    Type *type = bare_type(call->type);
    for (size_t i = 0; i < call->args.len && type->kind == TYPE_FUNCTION; i++) {
        if (i >= first && stars_any(type->function.consumed)) {
            struct Loan loan = {call->loans, i, static_map(el, call->args.at[i], build_copy),
                                el->b->block};
            call->loans = arena_copy(el->arena, &loan, 1, sizeof loan);
        }
        type = bare_type(type->function.result);
    }
}

void redeem_arguments(Elaborator *el, Callable *call) {
    for (struct Loan *loan = call->loans; loan; loan = loan->next) {
        if (loan->block == el->b->block && el->b->block != el->program->init)
            loan->block = NULL;
        else
            call->args.at[loan->position] = static_map(el, loan->spare, build_copy);
    }
}
