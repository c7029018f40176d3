// partition_chunks.c: a stable partition for devices whose blocks cannot wait. One kernel
// counts the classes of each chunk, a second turns the counts into places, and a third goes through
// each chunk again and places its items. A block of one thread does so as a counting sort would.
#include "backend_gpu/lower/kernel/partition.h"

enum {
    WORD_BITS = 32,
    SHARED_PER_THREAD = 48, // A bit for each class, and a share of the places.
    LEAST_CHUNK = 8192,     // Against the work for each class.
    MOST_CHUNK = 1 << 30,   // It is counted in 32 bits.
};

typedef struct {
    const Partition *p;
    Team team;
    ImpVar *table; // For each chunk and class: a count, and then a place.
} Chunks;

#define EACH_CLASS(k, class)                                                                       \
    GEN_FOR_STEP ((k)->b, class, (k)->thread, imp_i32((k)->b, CLASSES), (k)->threads)

static ImpExp *table_index(ImpBuilder *b, ImpExp *chunk, ImpExp *class) {
    return imp_add(b, imp_mul(b, chunk, imp_i64(b, CLASSES)), as_i64(b, class));
}

static ImpExp *class_of(const Partition *p, ImpExp *item) {
    nest_enter_item(p->n, item);
    return partition_class(p, nest_run(p->n, &p->n->body, VALUES(p->class), (ImpExps){0}).at[0]);
}

// Adds one to an element that no other thread uses, and returns what it was.
static ImpExp *advance(ImpBuilder *b, PrimType type, ImpVar *memory, ImpExp *index) {
    ImpExp *old = gen_read(b, "old", type, memory, index);
    gen_write(b, memory, index, imp_add(b, old, imp_int(b, type, 1)));
    return old;
}

static void count_classes(Chunks *c) {
    Team *team = &c->team;
    Kernel *k = team->k;
    ImpBuilder *b = k->b;
    team_open(team, "_counts", true);
    ImpVar *counts = gen_block(b, "counts", SPACE_SHARED, PRIM_I32, imp_i64(b, CLASSES));
    KERNEL_BLOCKS(k, block) {
        team_enter(team, block);
        EACH_CLASS(k, class) gen_write(b, counts, class, imp_i32(b, 0));
        kernel_barrier_if(k, imp_not(b, k->alone));
        ImpExp *first = imp_add(b, team->first, as_i64(b, k->thread));
        GEN_FOR_STEP (b, item, first, team->end, k->block_size) {
            ImpExp *class = class_of(c->p, item);
            GEN_IF (b, k->alone) advance(b, PRIM_I32, counts, class);
            GEN_ELSE (b) gen_atomic(b, ATOMIC_ADD, counts, class, imp_i32(b, 1));
        }
        kernel_barrier_if(k, imp_not(b, k->alone));
        EACH_CLASS(k, class) {
            ImpExp *count = as_i64(b, gen_read(b, "count", PRIM_I32, counts, class));
            gen_write(b, c->table, table_index(b, team->chunk, class), count);
        }
    }
    kernel_close(k);
}

// A single chunk has not been counted, and need not be.
static void find_places(Chunks *c) {
    Kernel *k = c->team.k;
    ImpBuilder *b = k->b;
    ImpExp *last = imp_sub(b, c->team.chunks, imp_i64(b, 1));
    kernel_open(k, "_places", imp_i64(b, 1), NULL);
    nest_enter_row(k->nest, EXPS(imp_i64(b, 0)), imp_bool(b, true));
    EACH_CLASS(k, class) {
        ImpExp *place = partition_start(c->p, class);
        GEN_FOR (b, chunk, last) {
            ImpExp *index = gen_let(b, "index", table_index(b, chunk, class));
            ImpExp *count = gen_read(b, "count", PRIM_I64, c->table, index);
            gen_write(b, c->table, index, place);
            gen_set(b, place, imp_add(b, place, count));
        }
        gen_write(b, c->table, table_index(b, last, class), place);
    }
    kernel_close(k);
}

static ImpExp *words_per_class(Kernel *k) {
    return imp_div_up(k->b, k->block_size, imp_i64(k->b, WORD_BITS));
}

// Places one item for each thread. `members` has a bit for each class and thread, which is clear
// before and after.
static void place_abreast(Chunks *c, ImpVar *next, ImpVar *members, ImpExp *item) {
    Kernel *k = c->team.k;
    ImpBuilder *b = k->b;
    ImpExp *holds = gen_let(b, "holds", imp_lt(b, item, c->team.end));
    ImpExp *own = gen_let(b, "own_word", high_part(b, k->thread, imp_i32(b, WORD_BITS)));
    ImpExp *bit = gen_let(b, "bit", imp_binary(b, OP_SHL, imp_i32(b, 1), k->thread));
    ImpExp *class = gen_var(b, "class", imp_i32(b, 0));
    ImpExp *cell = imp_add(b, imp_mul(b, own, imp_i32(b, CLASSES)), class);
    GEN_IF (b, holds) {
        gen_set(b, class, class_of(c->p, item));
        gen_atomic(b, ATOMIC_OR, members, cell, bit);
    }
    gen_barrier(b, FENCE_LOCAL);
    ImpExp *peers = gen_read(b, "peers", PRIM_I32, members, cell);
    ImpExp *in_word = gen_let(b, "in_word", imp_unary(b, OP_POPC, low_part(b, peers, bit)));
    ImpExp *rank = gen_var(b, "rank", in_word), *total = gen_var(b, "total", imp_i32(b, 0));
    GEN_FOR (b, word, as_i32(b, words_per_class(k))) {
        GEN_IF (b, imp_eq(b, word, own)) gen_set(b, rank, imp_add(b, rank, total));
        ImpExp *index = imp_add(b, imp_mul(b, word, imp_i32(b, CLASSES)), class);
        ImpExp *bits = gen_read(b, "bits", PRIM_I32, members, index);
        gen_set(b, total, imp_add(b, total, imp_unary(b, OP_POPC, bits)));
    }
    ImpExp *start = gen_read(b, "start", PRIM_I64, next, class);
    gen_barrier(b, FENCE_LOCAL);
    GEN_IF (b, holds) {
        GEN_IF (b, is_zero(b, in_word)) gen_write(b, members, cell, imp_i32(b, 0));
        GEN_IF (b, is_zero(b, rank)) gen_write(b, next, class, imp_add(b, start, as_i64(b, total)));
        partition_place_item(c->p, item, gen_let(b, "place", imp_add(b, start, as_i64(b, rank))));
    }
    gen_barrier(b, FENCE_LOCAL);
}

static void place_items(Chunks *c) {
    Team *team = &c->team;
    Kernel *k = team->k;
    ImpBuilder *b = k->b;
    ImpExp *cells = gen_let(b, "cells", imp_mul(b, words_per_class(k), imp_i64(b, CLASSES)));
    team_open(team, "", true);
    ImpVar *next = gen_block(b, "next", SPACE_SHARED, PRIM_I64, imp_i64(b, CLASSES));
    ImpVar *members = gen_block(b, "members", SPACE_SHARED, PRIM_I32, cells);
    GEN_FOR_STEP (b, cell, k->thread, as_i32(b, cells), k->threads)
        gen_write(b, members, cell, imp_i32(b, 0));
    KERNEL_BLOCKS(k, block) {
        team_enter(team, block);
        EACH_CLASS(k, class) {
            ImpExp *index = table_index(b, team->chunk, class);
            gen_write(b, next, class, gen_read(b, "place", PRIM_I64, c->table, index));
        }
        kernel_barrier_if(k, imp_not(b, k->alone));
        GEN_FOR_STEP (b, first, team->first, team_tiled_end(team), k->block_size)
            place_abreast(c, next, members, imp_add(b, first, as_i64(b, k->thread)));
        GEN_IF (b, k->alone)
            GEN_FOR_STEP (b, item, team->first, team->end, NULL)
                partition_place_item(c->p, item, advance(b, PRIM_I64, next, class_of(c->p, item)));
    }
    kernel_close(k);
}

void partition_by_chunks(const Partition *p) {
    ImpBuilder *b = p->n->b;
    Kernel *k = kernel_new(p->n, "partition", (KernelDefaults){256, 4, SHARED_PER_THREAD});
    Chunks c = {.p = p, .team = team_new(k)};
    team_set_size(&c.team, k->block_size);
    ImpExp *share = at_least(b, imp_div_up(b, c.team.width, k->grid_size), LEAST_CHUNK);
    team_cut(&c.team, imp_min(b, share, imp_i64(b, MOST_CHUNK)));
    c.table = gen_block(b, "table", SPACE_GLOBAL, PRIM_I64,
                        imp_mul(b, c.team.chunks, imp_i64(b, CLASSES)));
    GEN_IF (b, exceeds(b, c.team.chunks, 1)) count_classes(&c);
    find_places(&c);
    place_items(&c);
}
