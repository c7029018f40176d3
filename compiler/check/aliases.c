// aliases.c: the graph of memory that aliases.h describes. Loops give it cycles.
#include "compiler/check/aliases.h"

Memory *memory_new(AliasGraph *g) {
    Memory *memory = NEW(g->arena, Memory);
    memory->birth = ++g->clock;
    return memory;
}

static void inherit_constant(Memory *memory, const Binder *constant) {
    if (memory->constant) return;
    memory->constant = constant;
    EACH (i, memory->views) inherit_constant(memory->views.at[i], constant);
}

void memory_add_source(AliasGraph *g, Memory *memory, Memory *source) {
    if (!source || source == memory) return;
    PUSH(g->arena, &memory->sources, source);
    PUSH(g->arena, &source->views, memory);
    if (source->constant) inherit_constant(memory, source->constant);
}

Memory *memory_join(AliasGraph *g, Memory *a, Memory *b) {
    if (!a || !b || a == b) return a ? a : b;
    Memory *either = memory_new(g);
    memory_add_source(g, either, a);
    memory_add_source(g, either, b);
    return either;
}

Memories memory_ancestors(AliasGraph *g, Memory *memory) {
    uint32_t visit = memory->visit = ++g->clock;
    g->found.len = 0;
    PUSH(g->arena, &g->found, memory);
    EACH (i, g->found) {
        Memories sources = g->found.at[i]->sources;
        EACH (j, sources) {
            if (sources.at[j]->visit == visit) continue;
            sources.at[j]->visit = visit;
            PUSH(g->arena, &g->found, sources.at[j]);
        }
    }
    return g->found;
}

static void mark_with_views(AliasGraph *g, Memory *memory, const Exp *consumer) {
    PUSH(g->arena, &g->pending, memory);
    while (g->pending.len) {
        memory = g->pending.at[--g->pending.len];
        if (memory->consumer) continue;
        memory->consumer = consumer;
        PUSH(g->arena, &g->consumed, memory);
        PUSH_ALL(g->arena, &g->pending, memory->views);
    }
}

void memory_consume(AliasGraph *g, Memory *memory, const Exp *consumer) {
    Memories ancestors = memory_ancestors(g, memory);
    EACH (i, ancestors) mark_with_views(g, ancestors.at[i], consumer);
}

void consumption_undo(AliasGraph *g, size_t mark, Consumptions *undone) {
    while (g->consumed.len > mark) {
        Memory *memory = g->consumed.at[--g->consumed.len];
        PUSH(g->arena, undone, (Consumption){memory, memory->consumer});
        memory->consumer = NULL;
    }
}

void consumption_redo(AliasGraph *g, Consumptions undone) {
    EACH (i, undone) mark_with_views(g, undone.at[i].memory, undone.at[i].consumer);
}

// The leaf's new node stands for all the consumed memory that it could reach.
static Memory *revive(AliasGraph *g, Leaves leaves, size_t index, uint32_t visit) {
    Memory *revived = memory_new(g);
    PUSH(g->arena, &g->pending, leaves.at[index].memory);
    while (g->pending.len) {
        Memory *memory = g->pending.at[--g->pending.len];
        if (!memory->consumer) {
            memory_add_source(g, revived, memory);
        } else if (memory->visit != visit) {
            memory->visit = visit;
            memory->visitor = index;
            PUSH_ALL(g->arena, &g->pending, memory->sources);
        } else if (memory->visitor != index) {
            memory_add_source(g, revived, leaves.at[memory->visitor].memory);
        }
    }
    return revived;
}

void leaves_revive(AliasGraph *g, Leaves leaves) {
    uint32_t visit = ++g->clock;
    EACH (i, leaves) {
        const Memory *memory = leaves.at[i].memory;
        if (memory && memory->consumer) leaves.at[i].memory = revive(g, leaves, i, visit);
    }
}

Holding *holding_of_fields(AliasGraph *g, size_t count) {
    Holding *holding = NEW(g->arena, Holding);
    holding->fields = NEW_ARRAY(g->arena, Holding *, count);
    holding->field_count = count;
    return holding;
}

Holding *holding_field(const Holding *holding, size_t index) {
    return holding && index < holding->field_count ? holding->fields[index] : NULL;
}

static bool has_fields(const Type *type) {
    return type->kind == TYPE_RECORD || type->kind == TYPE_SUM;
}

static void list_leaves(AliasGraph *g, const Holding *holding, Type *type, Stars *stars,
                        Leaves *leaves) {
    type = type_skeleton(type);
    if (has_fields(type)) {
        EACH (i, type->fields) {
            list_leaves(g, holding_field(holding, i), type->fields.at[i].type,
                        stars_field(stars, i), leaves);
        }
    } else if (type->kind != TYPE_PRIM) {
        bool starred = stars && stars->whole && type->kind != TYPE_FUNCTION;
        PUSH(g->arena, leaves,
             (Leaf){.memory = holding ? holding->memory : NULL, .type = type, .starred = starred});
    }
}

Leaves holding_leaves(AliasGraph *g, const Holding *holding, Type *type, Stars *stars) {
    Leaves leaves = {0};
    list_leaves(g, holding, type, stars, &leaves);
    return leaves;
}

static Holding *take_holding(AliasGraph *g, Type *type, const Leaf **next) {
    type = type_skeleton(type);
    if (type->kind == TYPE_PRIM) return NULL;
    if (!has_fields(type)) {
        Memory *memory = (*next)++->memory;
        return memory ? arena_copy(g->arena, &(Holding){.memory = memory}, 1, sizeof(Holding))
                      : NULL;
    }
    Holding *holding = holding_of_fields(g, type->fields.len);
    EACH (i, type->fields) holding->fields[i] = take_holding(g, type->fields.at[i].type, next);
    return holding;
}

Holding *holding_from_leaves(AliasGraph *g, Type *type, Leaves leaves) {
    const Leaf *next = leaves.at;
    return leaves.len ? take_holding(g, type, &next) : NULL;
}

static Stars *take_stars(Arena *arena, Type *type, const Leaf **next) {
    type = type_skeleton(type);
    if (type->kind == TYPE_PRIM) return NULL;
    Stars *stars = NEW(arena, Stars);
    if (!has_fields(type)) stars->whole = (*next)++->starred;
    for (size_t i = 0; has_fields(type) && i < type->fields.len; i++)
        PUSH(arena, &stars->fields, take_stars(arena, type->fields.at[i].type, next));
    return stars;
}

Stars *stars_from_leaves(Arena *arena, Type *type, Leaves leaves) {
    const Leaf *next = leaves.at;
    return leaves.len ? take_stars(arena, type, &next) : NULL;
}

// Each node is entered once: a second leaf that reaches it is thereby known to be shared.
static void explore(AliasGraph *g, Leaves leaves, size_t index, uint32_t visit, uint32_t birth) {
    Leaf *leaf = &leaves.at[index];
    PUSH(g->arena, &g->pending, leaf->memory);
    while (g->pending.len) {
        Memory *memory = g->pending.at[--g->pending.len];
        if (memory->visit == visit) {
            if (memory->visitor != index) leaf->shared = leaves.at[memory->visitor].shared = true;
            continue;
        }
        memory->visit = visit;
        memory->visitor = index;
        if (!memory->borrowed && memory->birth >= birth) {
            PUSH_ALL(g->arena, &g->pending, memory->sources);
        } else if (!leaf->foreign || !leaf->foreign->name) {
            leaf->foreign = memory;
        }
    }
}

void leaves_compare(AliasGraph *g, Leaves leaves, uint32_t birth) {
    uint32_t visit = ++g->clock;
    EACH (i, leaves) {
        if (leaves.at[i].memory) explore(g, leaves, i, visit, birth);
    }
}
