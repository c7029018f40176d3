// Sizes as Core values, and the run-time checks.
//
// A check dies with its users, so no size may depend on one for its sanity. A size that the
// program computes is therefore max(n, 0), and its check guards the array that is made with it.
// Being plain arithmetic, such a size is shared between arrays and can leave a par.
#include "compiler/elaborate/elaborator.h"

enum { SEARCH_BUDGET = 64 }; // Operations to look through; shared operands could make it endless.

void note_nonnegative(Elaborator *el, Value *size) {
    if (size && !size->is_constant) map_add(el->arena, &el->nonnegative, size);
}

static bool known_nonnegative(Elaborator *el, const Value *n) {
    int64_t constant = 0;
    return value_as_int(n, &constant) ? constant >= 0 : map_get(&el->nonnegative, n) != NULL;
}

// A sum or product of sizes is checked for overflow where an array gets it (overflow.c). That
// excuses it as a size, but never as an index.
static bool known_size(Elaborator *el, const Value *n, int *budget) {
    if (known_nonnegative(el, n)) return true;
    const Stm *s = value_def(n, STM_PRIM);
    if (!s || --*budget < 0 || (s->prim.op != OP_ADD && s->prim.op != OP_MUL)) return false;
    return known_size(el, s->prim.args[0], budget) && known_size(el, s->prim.args[1], budget);
}

Value *is_nonnegative(Elaborator *el, Value *n) {
    if (known_nonnegative(el, n)) return core_bool(el->program, true);
    return build_binary(el->b, OP_LE, core_int(el->program, n->type.elem, 0), n);
}

bool is_known_size(Elaborator *el, const Value *n) {
    return known_size(el, n, &(int){SEARCH_BUDGET});
}

Value *is_valid_size(Elaborator *el, Value *n) {
    return is_known_size(el, n) ? core_bool(el->program, true) : is_nonnegative(el, n);
}

Value *clamped(Elaborator *el, Value *n) {
    if (!is_known_size(el, n)) n = build_binary(el->b, OP_MAX, n, literal_size(el, 0));
    note_nonnegative(el, n);
    return n;
}

Value *sizes_agree(Elaborator *el, Value *actual, Value *demanded) {
    // Were `demanded` negative, the check that came with the clamp would fail.
    const Stm *clamp = value_prim(actual, OP_MAX);
    if (clamp && clamp->prim.args[0] == demanded && value_is_int(clamp->prim.args[1], 0))
        return core_bool(el->program, true);
    return build_binary(el->b, OP_EQ, actual, demanded);
}

bool is_older(const Elaborator *el, const Value *v, uint32_t mark) {
    return v->is_constant || v->id < mark || map_get(&el->globals, v);
}

// No primitive operation traps, so guards can stay behind.
static Value *hoist_within(Elaborator *el, Value *v, uint32_t mark, int *budget) {
    if (is_older(el, v, mark)) return v;
    const Stm *s = v->def;
    if (!s || --*budget < 0) return NULL;
    if (s->kind == STM_GUARD) return hoist_within(el, s->operand, mark, budget);
    if (s->kind != STM_PRIM) return NULL;
    Value *args[PRIM_MAX_ARITY] = {0};
    for (size_t i = 0; i < prim_info(s->prim.op)->arity; i++) {
        args[i] = hoist_within(el, s->prim.args[i], mark, budget);
        if (!args[i]) return NULL;
    }
    return build_prim(el->b, s->prim.op, args, v->type.elem, (Values){0});
}

Value *hoisted(Elaborator *el, Value *size, uint32_t mark) {
    return hoist_within(el, size, mark, &(int){SEARCH_BUDGET});
}

Value *both(Elaborator *el, Value *x, Value *y) { return build_binary(el->b, OP_AND, x, y); }
Value *either(Elaborator *el, Value *x, Value *y) { return build_binary(el->b, OP_OR, x, y); }

Value *require(Elaborator *el, Value *holds, const char *message, Values args) {
    if (!el->hints.unsafe) return build_assert(el->b, holds, message, args, el->calls);
    el->skipped_checks++;
    return NULL;
}

// A primitive operation may be shared with other code, so it is never changed.
Static *guarded(Elaborator *el, Static *s, Values tokens, uint32_t mark) {
    Values leaves = static_leaves(el, s);
    Map changed = {0};
    EACH (i, leaves) {
        Value *leaf = leaves.at[i];
        if (is_older(el, leaf, mark) || !leaf->def || leaf->def->kind == STM_PRIM)
            leaves.at[i] = build_guard(el->b, leaf, tokens);
        else if (map_add(el->arena, &changed, leaf->def))
            build_guarded(el->b, leaf, tokens);
    }
    return with_leaves(el, s, leaves);
}

Value *require_sizes(Elaborator *el, Values actual, Values demanded, const char *what,
                     const char *relation) {
    Value *agree = core_bool(el->program, true);
    EACH (i, actual) agree = both(el, agree, sizes_agree(el, actual.at[i], demanded.at[i]));
    if (value_is_int(agree, true)) return NULL;
    Text shape = {.arena = el->arena};
    EACH (i, actual) text_put(&shape, "[{}]");

    const char *message = arena_format(el->c->arena, "%s %s %s %s", what, text_string(&shape),
                                       relation, text_string(&shape));
    return require(el, agree, message, values_concat(el->arena, actual, demanded));
}

Static *resized(Elaborator *el, Static *value, Values demanded, Value *token) {
    Values sizes = {0};
    EACH (i, demanded) PUSH(el->arena, &sizes, clamped(el, demanded.at[i]));
    return static_conformed(el, with_sizes(el, value, sizes), VALUES(token));
}
