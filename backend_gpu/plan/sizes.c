// sizes.c: the dimensions of a kernel's arrays that are neither known to the host nor bounded.
#include "backend_gpu/plan/sizes.h"

#include "backend_gpu/plan/traits.h"

typedef struct {
    Arena *arena;
    Map outside, listed;
    UnboundedSizes found;
    const Stm *owner;
    bool in_operator, in_branch;
} SizeSearch;

static void add_sizes(SizeSearch *search, Values arrays) {
    EACH (i, arrays) {
        Values dims = value_dims(arrays.at[i]);
        EACH (d, dims) {
            Value *size = dims.at[d];
            if (size->is_constant || size->bound || map_get(&search->outside, size)) continue;
            search->found.in_operator |= search->in_operator;
            if (!search->in_branch) map_add(search->arena, &search->found.unconditional, size);
            if (map_add(search->arena, &search->listed, size))
                PUSH(search->arena, &search->found.sizes, size);
        }
    }
}

static void search_block(Visitor *v, Block *block) {
    SizeSearch *search = v->data;
    const Stm *owner = search->owner;
    bool outer = search->in_operator, outer_branch = search->in_branch;
    search->in_branch |= owner->kind == STM_IF;
    search->in_operator |= owner->kind == STM_SCAN || owner->kind == STM_ACCUMULATE ||
                           (owner->kind == STM_PAR && block != owner->par.body);
    add_sizes(search, block->params);
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        if (stm_makes_array(s, NULL)) add_sizes(search, s->results);
        if (s->kind == STM_FLATTEN) add_sizes(search, VALUES(s->operand));
        search->owner = s;
        stm_visit(v, s);
    }
    search->owner = owner;
    search->in_operator = outer;
    search->in_branch = outer_branch;
}

UnboundedSizes unbounded_sizes(Arena *arena, Stm *kernel) {
    if (!block_any(kernel->par.body, stm_makes_array, NULL)) return (UnboundedSizes){0};
    SizeSearch search = {.arena = arena, .owner = kernel};
    Values free = stm_free_values(arena, kernel);
    search.outside = values_set(arena, free);
    // The host also knows the shapes of its arrays, which the kernel need not mention.
    EACH (i, free) {
        Values dims = value_dims(free.at[i]);
        EACH (d, dims) map_add(arena, &search.outside, dims.at[d]);
    }
    stm_visit(&(Visitor){.block = search_block, .data = &search}, kernel);
    return search.found;
}
