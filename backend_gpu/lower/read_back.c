// read_back.c: the host's reads of device memory, in as few transfers as it can.
//
// - Scalars that are read one after another are stored side by side, and fetched together.
// - A loop reads an array from outside it through a cache of pages in host memory.
#include "backend_gpu/lower/sequential.h"
#include "backend_gpu/memory/placement.h"
#include "backend_gpu/plan/traits.h"

enum { PAGE_BYTES = 1 << 14, CACHED_PAGES = 1 << 10, WIDEST_SCALAR = 8 };

// Scalars in one block of the device, and its copy on the host once that has been fetched.
typedef struct {
    ImpVar *device, *host;
    int64_t bytes;
} Bundle;

// Page p is kept in slot p % CACHED_PAGES, whose tag is then p + 1.
typedef struct {
    ImpVar *pages, *tags;
    int64_t page_length;
} Cache;

static bool reads_device(const Lowering *l) { return l->target.has_device && !l->thread; }

static void bundle_cells(Lowering *l, const Block *block, Stms reads) {
    ImpBuilder *b = l->b;
    Bundle *bundle = NEW(l->arena, Bundle);
    bundle->device = gen_memory(b, "scalars", SPACE_GLOBAL);
    // The widest first, so that each is aligned.
    for (int64_t width = WIDEST_SCALAR; width; width /= 2) {
        EACH (i, reads) {
            const Value *cell = reads.at[i]->index.array;
            if ((int64_t)prim_type_bytes(cell->type.elem) != width) continue;
            ArrayRef place = ref_dense(b, bundle->device, cell->type.elem, 1, lower_dims(l, cell));
            place.offset = imp_i64(b, bundle->bytes / width);
            lower_build_at(l, block, cell, place);
            map_put(l->arena, &l->bundles, reads.at[i], bundle);
            bundle->bytes += width;
        }
    }
    gen_allocate(b, bundle->device, PRIM_U8, imp_i64(b, bundle->bytes));
}

void lower_bundle_reads(Lowering *l, const Block *block) {
    for (size_t first = 0, end = 0; reads_device(l) && first < block->stms.len; first = ++end) {
        while (end < block->stms.len && stm_reads_cell(block->stms.at[end])) end++;
        if (end > first + 1) bundle_cells(l, block, (Stms){block->stms.at + first, end - first, 0});
    }
}

static void fetch(ImpBuilder *b, PrimType type, ImpExp *count, ImpRegion to, ImpRegion from) {
    to.strides = from.strides = EXPS(imp_i64(b, 1));
    gen_copy(b, type, EXPS(count), to, from);
}

static ImpVar *fetched(ImpBuilder *b, Bundle *bundle) {
    if (bundle->host) return bundle->host;
    ImpExp *bytes = imp_i64(b, bundle->bytes), *zero = imp_i64(b, 0);
    bundle->host = gen_block(b, "fetched", SPACE_HOST, PRIM_U8, bytes);
    fetch(b, PRIM_U8, bytes, (ImpRegion){bundle->host, zero, {0}},
          (ImpRegion){bundle->device, zero, {0}});
    return bundle->host;
}

static void open_cache(Lowering *l, const Value *v) {
    ImpBuilder *b = l->b;
    ArrayRef array = lower_array(l, v);
    Cache *cache = NEW(l->arena, Cache);
    cache->page_length = PAGE_BYTES / (int64_t)prim_type_bytes(array.elem);
    ImpExp *length = imp_i64(b, cache->page_length);
    ImpExp *held = imp_min(b, ref_count(b, array), imp_i64(b, cache->page_length * CACHED_PAGES));
    ImpExp *slots = gen_let(b, "slots", imp_div_up(b, held, length));
    cache->pages = gen_block(b, "pages", SPACE_HOST, array.elem, held);
    cache->tags = gen_block(b, "tags", SPACE_HOST, PRIM_I64, slots);
    gen_zero(b, cache->tags, PRIM_I64, slots);
    map_put(l->arena, &l->caches, v, cache);
}

typedef struct {
    Arena *arena;
    Map read;
} HostReads;

static void find_host_reads(Visitor *v, Block *block) {
    HostReads *reads = v->data;
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        if (s->kind == STM_INDEX) map_add(reads->arena, &reads->read, s->index.array);
        if (s->kind != STM_PRIM && s->kind != STM_ACCUMULATE && !stm_is_grid(s)) stm_visit(v, s);
    }
}

Values lower_open_caches(Lowering *l, Block *body) {
    HostReads reads = {.arena = l->program->c->scratch};
    Values opened = {0};
    if (reads_device(l))
        find_host_reads(&(Visitor){.block = find_host_reads, .data = &reads}, body);
    Values outside = reads.read.len ? block_free_values(reads.arena, body) : opened;
    EACH (i, outside) {
        Value *v = outside.at[i];
        if (!map_get(&reads.read, v) || map_get(&l->caches, v) || !ref_is_dense(lower_array(l, v)))
            continue;
        open_cache(l, v);
        PUSH(reads.arena, &opened, v);
    }
    return opened;
}

void lower_close_caches(Lowering *l, Values opened) {
    EACH (i, opened) map_put(l->arena, &l->caches, opened.at[i], NULL);
}

static ImpExp *read_cached(ImpBuilder *b, const Cache *cache, ArrayRef array, ImpExps indices) {
    ArrayRef from_start = array;
    from_start.offset = imp_i64(b, 0);
    ImpExp *length = imp_i64(b, cache->page_length);
    ImpExp *position =
        gen_let(b, "position", ref_row(b, from_start, indices.at, array.rank).offset);
    ImpExp *page = gen_let(b, "page", imp_quot(b, position, length));
    ImpExp *slot = gen_let(b, "slot", imp_rem(b, page, imp_i64(b, CACHED_PAGES)));
    ImpExp *tag = imp_add(b, page, imp_i64(b, 1)), *start = imp_mul(b, slot, length);
    GEN_IF (b, imp_ne(b, gen_read(b, "tag", PRIM_I64, cache->tags, slot), tag)) {
        ImpExp *first = imp_mul(b, page, length);
        fetch(b, array.elem, imp_min(b, length, imp_sub(b, ref_count(b, array), first)),
              (ImpRegion){cache->pages, start, {0}},
              (ImpRegion){array.memory, imp_add(b, array.offset, first), {0}});
        gen_write(b, cache->tags, slot, tag);
    }
    return gen_read(b, NULL, array.elem, cache->pages,
                    imp_add(b, start, imp_rem(b, position, length)));
}

ImpExp *lower_read(Lowering *l, const Stm *s) {
    ArrayRef array = lower_array(l, s->index.array);
    ImpExps indices = lower_scalars(l, s->index.indices);
    const Cache *cache = reads_device(l) ? map_get(&l->caches, s->index.array) : NULL;
    Bundle *bundle = reads_device(l) ? map_get(&l->bundles, s) : NULL;
    if (bundle && bundle->device == array.memory) {
        array.memory = fetched(l->b, bundle);
    } else if (cache) {
        program_remark(l->program, s->span, "host", "reads the device a page at a time");
        return read_cached(l->b, cache, array, indices);
    }
    return ref_read(l->b, s->results.at[0]->name, array, indices.at);
}
