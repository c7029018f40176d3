// operator_parts.c: joins the components that meet in some statement, by union and find.
#include "compiler/opt/operator_parts.h"

// A forest over the components, and the component that each value of the operator belongs with.
typedef struct {
    Arena *arena;
    size_t *parents;
    const size_t *current;
    Map owners;
} Parts;

static size_t part_root(const Parts *parts, size_t component) {
    while (parts->parents[component] != component) component = parts->parents[component];
    return component;
}

static void join_part(Parts *parts, const Value *v) {
    const size_t *owner = map_get(&parts->owners, v);
    if (!owner) return;
    if (!parts->current) parts->current = owner;
    size_t x = part_root(parts, *owner);
    size_t y = part_root(parts, *parts->current);
    parts->parents[x > y ? x : y] = x > y ? y : x;
}

static void join_use(Visitor *v, Value **slot) { join_part(v->data, *slot); }

size_t *combiner_parts(Arena *arena, const Combiner *combiner) {
    const Block *op = combiner->op;
    size_t width = op->yields.len;
    size_t *components = NEW_ARRAY(arena, size_t, width); // Numbers, for the map to point to.
    Parts parts = {.arena = arena, .parents = NEW_ARRAY(arena, size_t, width)};
    for (size_t k = 0; k < width; k++) {
        parts.parents[k] = components[k] = k;
        map_put(arena, &parts.owners, op->params.at[k], &components[k]);
        map_put(arena, &parts.owners, op->params.at[width + k], &components[k]);
    }
    EACH (i, op->stms) {
        Stm *s = op->stms.at[i];
        parts.current = NULL;
        stm_visit(&(Visitor){.use = join_use, .block = block_visit, .data = &parts}, s);
        // Emits hide what an accumulator's arrays depend on, so that may be anything.
        for (size_t k = 0; s->kind == STM_FINISH && k < width; k++)
            join_part(&parts, op->params.at[k]);
        EACH (r, s->results) map_put(arena, &parts.owners, s->results.at[r], parts.current);
    }
    EACH (k, op->yields) {
        parts.current = &components[k];
        join_part(&parts, op->yields.at[k]);
    }
    EACH (k, op->yields) parts.parents[k] = part_root(&parts, k);
    return parts.parents;
}
