// late_reads.c: puts off reading a kernel's scalar until the host needs it. The kernels in between
// are then queued without a wait, and the reads that come together share one transfer.
#include "backend_gpu/memory/placement.h"
#include "backend_gpu/plan/traits.h"

typedef struct {
    Arena *arena;
    Stms reads, arithmetic;
    Map values;
    bool is_used;
} Delayed;

bool stm_reads_cell(const Stm *s) {
    const Value *array = s->kind == STM_INDEX ? s->index.array : NULL;
    return array && array->def && stm_is_grid(array->def) && array->type.rank == 1 &&
           value_is_int(array->type.dims[0], 1) && !plan_updated_array(array);
}

static void note_use(Visitor *v, Value **slot) {
    Delayed *delayed = v->data;
    delayed->is_used |= map_get(&delayed->values, *slot) != NULL;
}

static bool needs_delayed(Delayed *delayed, Stm *s) {
    delayed->is_used = false;
    if (delayed->reads.len)
        stm_visit(&(Visitor){.use = note_use, .block = block_visit, .data = delayed}, s);
    return delayed->is_used;
}

static void flush(Arena *arena, Delayed *delayed, Stms *stms) {
    PUSH_ALL(arena, stms, delayed->reads);
    PUSH_ALL(arena, stms, delayed->arithmetic);
    *delayed = (Delayed){.arena = delayed->arena};
}

static bool may_overwrite(const Stm *s, const void *unused) {
    (void)unused;
    return s->kind == STM_UPDATE || s->kind == STM_ACCUMULATE || s->kind == STM_CALL ||
           s->kind == STM_TRACE || s->attributes & ATTR_IN_PLACE;
}

static void delay_in_block(Block *block, Stm *owner, void *data) {
    (void)owner;
    Program *p = data;
    Delayed delayed = {.arena = p->c->scratch};
    Stms stms = {0};
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        bool needs = needs_delayed(&delayed, s);
        if (needs ? s->kind == STM_PRIM : stm_reads_cell(s)) {
            Stms *list = needs ? &delayed.arithmetic : &delayed.reads;
            PUSH(delayed.arena, list, s);
            map_add(delayed.arena, &delayed.values, s->results.at[0]);
            continue;
        }
        if (needs || (delayed.reads.len && stm_any(s, may_overwrite, NULL)))
            flush(p->c->arena, &delayed, &stms);
        PUSH(p->c->arena, &stms, s);
    }
    flush(p->c->arena, &delayed, &stms);
    block->stms = stms;
}

void delay_reads(Program *p) { visit_host_blocks(p, delay_in_block, p); }
