// size.c: see size.h.
#include "backend_gpu/lower/kernel/size.h"

#include <string.h>

#include "backend_gpu/lower/kernel/launch.h"

static const struct {
    const char *suffix; // As the runtime spells the class.
    const char *plain;  // The `what` that says no more than the suffix.
} classes[] = {
    [SIZE_THRESHOLD] = {"threshold", "threshold"},
    [SIZE_BLOCK] = {"block_size", "block_size"},
    [SIZE_GRID] = {"grid_size", "grid_size"},
    [SIZE_TILE] = {"tile_size", "tile"},
    [SIZE_REGISTER_TILE] = {"register_tile_size", "patch"},
    [SIZE_ITEMS] = {"items_per_thread", "items"},
    [SIZE_SHARED_MEMORY] = {"shared_memory", "shared_memory"},
};

// How many times `name` has been asked for before.
static size_t occurrence(Lowering *l, const char *name) {
    const char *key = arena_format(l->arena, "families named %s", name);
    size_t *count = kernel_recall(l, key);
    if (!count) kernel_remember(l, key, count = NEW(l->arena, size_t));
    return (*count)++;
}

// NULL where the entry point's name says it all.
static const char *definition_of(const Lowering *l, Span span) {
    if (l->shared_name) return l->shared_name;
    const char *name = source_definition_at(&l->program->c->sources, span);
    if (!name || strcmp(name, l->entry_name) == 0) return NULL;
    // An operator's signs would be ambiguous in a tuning file.
    return strpbrk(name, "+-*/%=!><|&^.") ? "operator" : name;
}

Family family_new(Lowering *l, Span span, const char *pattern) {
    Arena *arena = l->arena;
    const char *definition = definition_of(l, span);
    const char *stem = definition
                           ? arena_format(arena, "%s.%s.%s", l->entry_name, definition, pattern)
                           : arena_format(arena, "%s.%s", l->entry_name, pattern);
    const char *symbol = arena_format(arena, "%s_%s", l->function_name, pattern);
    size_t earlier = occurrence(l, arena_format(arena, "%s in %s", symbol, l->entry_name));
    return (Family){.name = arena_format(arena, "%s%zu", stem, occurrence(l, stem)),
                    .symbol = earlier ? arena_format(arena, "%s_%zu", symbol, earlier + 1) : symbol,
                    .span = span};
}

static int64_t within(int64_t value, SizeRange range) {
    if (range.most && value > range.most) return range.most;
    return value && value < range.least ? range.least : value;
}

static const ImpSize *declare(Lowering *l, const Family *family, SizeSpec spec) {
    const char *suffix = classes[spec.size_class].suffix;
    const char *name = strcmp(spec.what, classes[spec.size_class].plain) == 0
                           ? arena_format(l->arena, "%s.%s", family->name, suffix)
                           : arena_format(l->arena, "%s.%s.%s", family->name, spec.what, suffix);
    ImpSize *size = imp_size(l->b, name, spec.size_class, within(spec.gpu_default, spec.range),
                             within(spec.cpu_default, spec.range));
    size->least = spec.range.least;
    size->most = spec.range.most;
    size->power_of_two = spec.range.power_of_two;
    size->former_name = arena_format(l->arena, "%s.%s", family->symbol, spec.what);
    size->span = family->span;
    return size;
}

ImpExp *family_size(Lowering *l, const Family *family, SizeSpec spec) {
    return gen_get_size(l->b, spec.what, declare(l, family, spec));
}

ImpExp *family_reaches(Lowering *l, const Family *family, const char *what, int64_t gpu_default,
                       int64_t cpu_default, ImpExp *value) {
    SizeSpec spec = {what, SIZE_THRESHOLD, gpu_default, cpu_default, {0}};
    return gen_cmp_size_le(l->b, what, declare(l, family, spec), value);
}
