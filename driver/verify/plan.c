// plan.c: what to try: block sizes, code versions, schedules and input sizes.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "backend_gpu/imp/visit.h"
#include "driver/verify/verify.h"

enum {
    WARP = 32,
    LARGEST_BLOCK = 1024,
    SMALL_GRID = 2, // So that small inputs make a block take several tiles.
    MOST_THRESHOLDS_COMBINED = 3,
    MOST_COMBINATIONS = 100, // Of small sizes, when there are several.
    BYSTANDER = 3,           // The other sizes, while one of them grows.
    LARGEST_EDGE = 1 << 16,
    SQUARE_TILE = 128, // The side of the largest tile that a generated kernel cuts two axes into.
    MOST_SQUARE_ELEMENTS = 1 << 17,
};

typedef struct {
    Arena *arena;
    Reach reach;
    Map seen;
} Search;

static void note_statement(void *data, ImpStm *s) {
    Search *search = data;
    if (s->kind == IMP_CALL && map_add(search->arena, &search->seen, s->call.callee))
        imp_walk(&s->call.callee->body, note_statement, search);
    if (s->kind == IMP_CALL_KERNEL) PUSH(search->arena, &search->reach.kernels, s->kernel->name);
    if ((s->kind == IMP_GET_SIZE || s->kind == IMP_CMP_SIZE_LE) &&
        map_add(search->arena, &search->seen, s->size.size))
        PUSH(search->arena, &search->reach.sizes, s->size.size);
}

Reach reach_of_entry(Arena *arena, ImpProgram *program, ImpFunction *entry) {
    Search search = {.arena = arena, .reach.signature = entry->entry};
    imp_walk(&program->init, note_statement, &search);
    imp_walk(&entry->body, note_statement, &search);
    return search.reach;
}

static void find_scatter(Visitor *v, Block *block) {
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        if (s->kind == STM_ACCUMULATE && !s->accumulate.combiner.op && !s->accumulate.distinct)
            *(bool *)v->data = true;
        stm_visit(v, s);
    }
}

bool program_scatters(Program *program) {
    bool found = false;
    Visitor visitor = {.block = find_scatter, .data = &found};
    EACH (i, program->functions) find_scatter(&visitor, program->functions.at[i]->body);
    return found;
}

Numbers plan_block_sizes(const Verifier *v) {
    static const int64_t uneven[] = {3, 96, 1000};
    bool tunable = false, takes_any = false;
    EACH (i, v->reach.sizes) {
        tunable |= v->reach.sizes.at[i]->size_class == SIZE_BLOCK;
        takes_any |=
            v->reach.sizes.at[i]->size_class == SIZE_BLOCK && !v->reach.sizes.at[i]->power_of_two;
    }
    if (!tunable) return (Numbers){0};
    if (v->block_sizes.len > 0) return v->block_sizes;
    Numbers sizes = {0};
    for (int64_t size = takes_any ? 1 : WARP; size <= LARGEST_BLOCK; size *= 2)
        PUSH(v->arena, &sizes, size);
    // Hand-written Imp may need a power of two without saying so; generated code may not.
    for (size_t i = 0; takes_any && !v->is_imp && i < COUNT_OF(uneven); i++)
        PUSH(v->arena, &sizes, uneven[i]);
    return sizes;
}

static const char *force(Arena *arena, const char *threshold, bool reached) {
    return arena_format(arena, "--param=%s=%" PRId64, threshold, reached ? 1 : INT64_MAX);
}

// Every combination of a few thresholds. Of more: all alike, and each one against the rest.
Versions plan_versions(const Verifier *v) {
    Words thresholds = {0};
    EACH (i, v->reach.sizes)
        if (v->reach.sizes.at[i]->size_class == SIZE_THRESHOLD)
            PUSH(v->arena, &thresholds, v->reach.sizes.at[i]->name);
    bool few = thresholds.len <= MOST_THRESHOLDS_COMBINED;
    size_t count = thresholds.len == 0 ? 0
                   : few               ? (size_t)1 << thresholds.len
                                       : 2 * (thresholds.len + 1);
    Versions versions = {0};
    PUSH(v->arena, &versions, (Words){0});
    for (size_t version = 0; version < count; version++) {
        Words flags = {0};
        EACH (i, thresholds)
            PUSH(v->arena, &flags,
                 force(v->arena, thresholds.at[i],
                       few ? version >> i & 1 : (version % 2) != (version / 2 == i)));
        PUSH(v->arena, &versions, flags);
    }
    return versions;
}

static Words flags_of(const Verifier *v, int64_t block_size, Words version) {
    Words flags = {0};
    if (block_size > 0)
        PUSH(v->arena, &flags,
             arena_format(v->arena, "--default-thread-block-size=%" PRId64, block_size));
    bool has_grid = false;
    EACH (i, v->reach.sizes) has_grid |= v->reach.sizes.at[i]->size_class == SIZE_GRID;
    if (block_size > 0 && has_grid)
        PUSH(v->arena, &flags,
             arena_format(v->arena, "--default-num-thread-blocks=%d", SMALL_GRID));
    PUSH_ALL(v->arena, &flags, version);
    PUSH_ALL(v->arena, &flags, v->program_flags);
    return flags;
}

// The unforced version meets every schedule at each block size; forced ones take them in turn.
Settings plan_settings(const Verifier *v, Numbers block_sizes, Versions versions) {
    Settings settings = {0};
    for (size_t b = 0; b <= block_sizes.len; b++) {
        int64_t block_size = b == 0 ? 0 : block_sizes.at[b - 1];
        EACH (i, versions) {
            Words flags = flags_of(v, block_size, versions.at[i]);
            for (int64_t seed = 0; seed < v->schedules; seed++)
                if (i == 0 || (int64_t)(b + i) % v->schedules == seed)
                    PUSH(v->arena, &settings, (Setting){block_size, flags, seed});
        }
    }
    return settings;
}

static void add_edge(Arena *arena, Numbers *edges, int64_t edge) {
    EACH (i, *edges)
        if (edges->at[i] == edge) return;
    if (edge > 1 && edge <= LARGEST_EDGE) PUSH(arena, edges, edge);
}

// Sizes of one kernel share the name up to its last dot.
static bool of_one_kernel(const ImpSize *a, const ImpSize *b) {
    const char *dot = strrchr(a->name, '.');
    return !dot || strncmp(a->name, b->name, (size_t)(dot - a->name) + 1) == 0;
}

static Numbers tile_edges(const Verifier *v, int64_t block_size) {
    Numbers edges = {0};
    add_edge(v->arena, &edges, WARP);
    if (v->family.count > 1) add_edge(v->arena, &edges, SQUARE_TILE);
    EACH (i, v->reach.sizes) {
        const ImpSize *size = v->reach.sizes.at[i];
        if (size->size_class == SIZE_TILE) add_edge(v->arena, &edges, size->gpu_default);
        if (size->size_class != SIZE_BLOCK) continue;
        int64_t threads = block_size > 0 ? block_size : size->gpu_default, tile = threads;
        EACH (j, v->reach.sizes) {
            const ImpSize *items = v->reach.sizes.at[j];
            if (items->size_class == SIZE_ITEMS && of_one_kernel(size, items) &&
                items->gpu_default <= LARGEST_EDGE)
                tile = threads * items->gpu_default;
        }
        add_edge(v->arena, &edges, threads);
        add_edge(v->arena, &edges, tile);
        add_edge(v->arena, &edges, tile * SMALL_GRID);
    }
    return edges;
}

static double volume(const Sizes *sizes, size_t count) {
    double product = 1;
    for (size_t i = 0; i < count; i++) product *= (double)sizes->at[i] + 1;
    return product;
}

static int by_volume(const void *left, const void *right) {
    double a = volume(left, MOST_VARIABLES), b = volume(right, MOST_VARIABLES);
    return a != b ? (a > b) - (a < b) : memcmp(left, right, sizeof(Sizes));
}

// Gives `size` to each variable in turn and, with `together`, to each set that is not too large.
static void add_size(const Verifier *v, SizesList *list, int64_t size, bool together) {
    size_t count = v->family.count;
    for (unsigned grown = 1; grown < 1u << count; grown++) {
        Sizes sizes = {{0}};
        for (size_t i = 0; i < count; i++) sizes.at[i] = grown >> i & 1 ? size : BYSTANDER;
        bool is_one = (grown & (grown - 1)) == 0;
        if (is_one || (together && volume(&sizes, count) <= MOST_SQUARE_ELEMENTS))
            PUSH(v->arena, list, sizes);
    }
}

static void add_combinations(const Verifier *v, SizesList *list) {
    size_t count = v->family.count;
    Sizes limit = {{0}}, sizes = {{0}};
    for (int64_t most = 1; most <= v->bound; most++) {
        for (size_t i = 0; i < count; i++) sizes.at[i] = most;
        if (volume(&sizes, count) > MOST_COMBINATIONS) break;
        limit = sizes;
    }
    sizes = (Sizes){{0}};
    for (size_t carry = 0; carry < count || list->len == 0;) {
        PUSH(v->arena, list, sizes);
        for (carry = 0; carry < count && ++sizes.at[carry] > limit.at[carry]; carry++)
            sizes.at[carry] = 0;
    }
}

SizesList plan_sizes(const Verifier *v, int64_t block_size) {
    SizesList list = {0}, distinct = {0};
    add_combinations(v, &list);
    for (int64_t size = 0; size <= v->bound; size++) add_size(v, &list, size, false);
    Numbers edges = tile_edges(v, block_size);
    EACH (i, edges)
        for (int64_t size = edges.at[i] - 1; size <= edges.at[i] + 1; size++)
            add_size(v, &list, size, true);
    qsort(list.at, list.len, sizeof *list.at, by_volume);
    EACH (i, list)
        if (i == 0 || by_volume(&list.at[i - 1], &list.at[i]) != 0)
            PUSH(v->arena, &distinct, list.at[i]);
    return distinct;
}
