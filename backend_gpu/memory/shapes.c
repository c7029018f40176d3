// shapes.c: an entry point's arrays arrive with dimensions of their own, which checks then compare
// with the sizes that the program names. Giving the arrays those sizes shows that their rows are
// adjacent and alike, so kernels can walk them as one and loops need not copy them.
//
//   t = assert p == m   =>   t = assert p == m; b2: [n][m] = guard b: [n][p] [t]
#include "backend_gpu/memory/placement.h"
#include "compiler/opt/rewrite.h"

enum { MOST_CONJUNCT_DEPTH = 8 };

typedef struct {
    Arena *arena;
    Values params;
    Map sizes;  // From a parameter to the size that it is known to equal.
    Map arrays; // From a parameter to its latest guard.
} Shapes;

static bool note_equalities(Shapes *shapes, const Value *holds, size_t depth) {
    const Stm *both = depth ? value_prim(holds, OP_AND) : NULL, *equal = value_prim(holds, OP_EQ);
    if (both) {
        bool first = note_equalities(shapes, both->prim.args[0], depth - 1);
        return note_equalities(shapes, both->prim.args[1], depth - 1) || first;
    }
    if (!equal) return false;
    Value *own = equal->prim.args[0];
    if (own->def || own->is_constant || map_get(&shapes->sizes, own)) return false;
    map_put(shapes->arena, &shapes->sizes, own, equal->prim.args[1]);
    return true;
}

static void reshape(Builder *b, Shapes *shapes, Value *param, Value *token) {
    Value *array = renamed(&shapes->arrays, param);
    CoreType type = renamed_type(b, &shapes->sizes, param->type);
    bool differs = false;
    for (size_t d = 1; d < type.rank; d++) differs |= type.dims[d] != array->type.dims[d];
    if (!differs) return;
    Value *reshaped = build_guarded(b, build_on_operand(b, STM_GUARD, array, type), VALUES(token));
    reshaped->name = param->name;
    map_put(shapes->arena, &shapes->arrays, param, reshaped);
}

static void adopt_in(Builder *b, Stm *s, void *data) {
    Shapes *shapes = data;
    if (shapes->arrays.len)
        stm_visit(&(Visitor){.use = rename_use, .block = block_visit, .data = &shapes->arrays}, s);
    build_append(b, s);
    if (s->kind != STM_ASSERT || !note_equalities(shapes, s->check.holds, MOST_CONJUNCT_DEPTH))
        return;
    EACH (i, shapes->params) {
        if (shapes->params.at[i]->type.rank > 1)
            reshape(b, shapes, shapes->params.at[i], s->results.at[0]);
    }
}

void adopt_checked_shapes(Program *p) {
    EACH (i, p->functions) {
        Block *body = p->functions.at[i]->body;
        Shapes shapes = {.arena = p->c->scratch, .params = body->params};
        Builder b = builder_start(p, NULL);
        if (p->functions.at[i]->entry) rewrite_block(&b, body, adopt_in, &shapes);
    }
}
