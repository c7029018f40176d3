// polling.c: the host queues a batch of iterations. Each leaves its condition in a flag on the
// device, and the kernels of the next return at once unless that is true. The host remembers its
// own variables after each iteration, reads all the flags, and goes back to the last that really
// ran.
//
// Remembering an array keeps its block, so batches shrink to one iteration as the loop's arrays
// grow; by then a wait costs little beside the kernels.
#include "backend_gpu/lower/polling.h"

#include "backend_gpu/imp/visit.h"
#include "backend_gpu/lower/kernel/size.h"
#include "backend_gpu/lower/sequential.h"
#include "backend_gpu/memory/placement.h"
#include "backend_gpu/plan/traits.h"

enum { LONGEST_BATCH = 16, FIRST_BATCH = 2, BATCH_BYTES = 32 << 20 };

// Suitability. An iteration that is queued in vain must be harmless on the host.

typedef struct {
    Arena *arena;
    Map varying; // The scalars that depend on the loop's parameters.
    bool uses_varying, control_varies;
    const char *obstacle;
} Suitability;

static bool varies(const Suitability *search, const Value *v) {
    return v && map_get(&search->varying, v);
}

static void note_sizes(Visitor *v, Stm *s) {
    Suitability *search = v->data;
    bool found = stm_is_grid(s) && varies(search, s->par.width);
    EACH (i, s->results) {
        Values dims = value_dims(s->results.at[i]);
        EACH (d, dims) found |= varies(search, dims.at[d]) || varies(search, dims.at[d]->bound);
    }
    if (found) search->obstacle = "the sizes of its arrays change";
}

static void note_varying_use(Visitor *v, Value **slot) {
    Suitability *search = v->data;
    search->uses_varying |= varies(search, *slot);
}

static bool is_harmless(const Suitability *search, const Stm *s) {
    switch (s->kind) {
    case STM_PRIM:
    case STM_GUARD:
    case STM_OPAQUE:
    case STM_TUNABLE:
    case STM_VIEW:
    case STM_FLATTEN:
    case STM_COPY:
    case STM_BLANK:
    case STM_LITERAL:
    case STM_ACCUMULATE:
    case STM_FINISH:
    case STM_IF: return true;
    case STM_ASSERT: return !search->uses_varying && !search->control_varies;
    case STM_UPDATE: return s->attributes & ATTR_PLACED;
    case STM_LOOP: return s->loop.count && !varies(search, s->loop.count);
    default: return stm_is_grid(s);
    }
}

static void mark_varying(Suitability *search, Values values) {
    EACH (i, values) {
        if (!value_is_array(values.at[i])) map_add(search->arena, &search->varying, values.at[i]);
    }
}

static void survey_block(Visitor *v, Block *block) {
    Suitability *search = v->data;
    mark_varying(search, block->params);
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        bool controls = s->kind == STM_IF || s->kind == STM_LOOP;
        bool control_varies = search->control_varies;
        search->uses_varying = false;
        stm_visit(&(Visitor){.use = note_varying_use, .data = search}, s);
        if (search->uses_varying || controls) mark_varying(search, s->results);
        search->control_varies |= controls && search->uses_varying;
        if (!is_harmless(search, s))
            search->obstacle = s->kind == STM_INDEX ? "the host needs other values from the device"
                                                    : "its body has work for the host";
        Visitor sizes = {.block = block_visit, .stm = note_sizes, .data = search};
        note_sizes(&sizes, s);
        if (controls || stm_is_grid(s)) stm_visit(controls ? v : &sizes, s);
        search->control_varies = control_varies;
    }
}

static const Stm *final_read(const Stm *loop) {
    const Block *body = loop->loop.body;
    const Stm *read = body->yields.at[loop->loop.condition]->def;
    return read && body->stms.len && read == LAST(body->stms) && stm_reads_cell(read) ? read : NULL;
}

static Block without_final_read(const Stm *loop) {
    Block body = *loop->loop.body;
    body.stms.len--;
    return body;
}

bool loop_can_be_polled(Lowering *l, Stm *loop) {
    const Stm *read = l->thread || loop->loop.count ? NULL : final_read(loop);
    if (!read || memory_block_of(l->facts, read->index.array) != loop->loop.body) return false;
    Suitability search = {.arena = l->program->c->scratch};
    Block body = without_final_read(loop);
    survey_block(&(Visitor){.block = survey_block, .data = &search}, &body);
    EACH (i, body.yields) {
        Value *yield = body.yields.at[i];
        if (i != loop->loop.condition &&
            (yield->def == read || memory_base(l->facts, yield) == read->index.array))
            search.obstacle = "its condition is also one of its results";
    }
    if (search.obstacle)
        program_remark(l->program, loop->span, "host",
                       "waits for its condition every time, since %s", search.obstacle);
    else
        program_remark(l->program, loop->span, "host", "reads its condition every few iterations");
    return !search.obstacle;
}

// Skipping.

typedef struct {
    Lowering *l;
    ImpVar *flags;
    ImpExp *slot; // The iteration's place in its batch.
    Map allocated;
} Skipper;

static ImpExp *gen_is_wanted(const Skipper *skipper) {
    ImpBuilder *b = skipper->l->b;
    ImpExp *wanted = gen_var(b, "wanted", imp_bool(b, true));
    ImpExp *before = imp_sub(b, skipper->slot, imp_i64(b, 1));
    GEN_IF (b, imp_le(b, imp_i64(b, 0), before))
        gen_set(b, wanted, gen_read(b, NULL, PRIM_BOOL, skipper->flags, before));
    return wanted;
}

static void note_barrier(void *found, ImpStm *s) {
    *(bool *)found |= s->kind == IMP_BARRIER || s->kind == IMP_ERROR_SYNC;
}

static void skip_kernel(const Skipper *skipper, ImpKernel *kernel) {
    ImpBuilder *b = skipper->l->b;
    ImpBlock body = kernel->body;
    bool has_barrier = false;
    imp_walk(&body, note_barrier, &has_barrier);
    kernel->body = (ImpBlock){0};
    gen_enter(b, &kernel->body);
    EACH (i, body) {
        if (body.at[i]->kind == IMP_SHARED_ALLOC) PUSH(b->arena, b->block, body.at[i]);
    }
    ImpExp *wanted = gen_is_wanted(skipper);
    // PoCL miscompiles a barrier under `if`, but not one in a counted loop.
    if (has_barrier && !skipper->l->target.has_warps)
        gen_open_for(b, "once", NULL, imp_convert(b, PRIM_I32, wanted), NULL, false);
    else
        gen_open_if(b, wanted);
    EACH (i, body) {
        if (body.at[i]->kind != IMP_SHARED_ALLOC) PUSH(b->arena, b->block, body.at[i]);
    }
    gen_leave(b);
    gen_leave(b);
}

static bool changes_older_memory(const Skipper *skipper, const ImpStm *s) {
    for (size_t i = 0; s->kind == IMP_CALL && i < s->call.args.len; i++)
        if (s->call.args.at[i]->kind == IMP_VAR && s->call.args.at[i]->var->is_memory) return true;
    const ImpVar *written = s->kind == IMP_COPY    ? s->copy.to.memory
                            : s->kind == IMP_WRITE ? s->access.memory
                            : s->kind == IMP_ZERO  ? s->var
                                                   : NULL;
    return written && written->space == SPACE_GLOBAL && !map_get(&skipper->allocated, written);
}

// What is not a kernel cannot skip itself, so for that the host waits after all.
static void skip_block(Skipper *skipper, ImpBlock *block) {
    ImpBuilder *b = skipper->l->b;
    ImpBlock stms = *block;
    *block = (ImpBlock){0};
    gen_enter(b, block);
    EACH (i, stms) {
        ImpStm *s = stms.at[i];
        if (s->kind == IMP_ALLOCATE) map_add(b->arena, &skipper->allocated, s->var);
        if (s->kind == IMP_CALL_KERNEL) skip_kernel(skipper, s->kernel);
        if (s->kind == IMP_FOR || s->kind == IMP_WHILE) skip_block(skipper, &s->loop.body);
        if (s->kind == IMP_IF) skip_block(skipper, &s->branch.then);
        if (s->kind == IMP_IF) skip_block(skipper, &s->branch.otherwise);
        bool waits = changes_older_memory(skipper, s);
        if (waits) gen_open_if(b, gen_is_wanted(skipper));
        PUSH(b->arena, b->block, s);
        if (waits) gen_leave(b);
    }
    gen_leave(b);
}

// History: for each scalar a table, and for each memory variable one more for each slot.

typedef struct {
    ImpExps state;
    ImpVar **kept; // LONGEST_BATCH places for each variable of the state.
} History;

static ImpVar **kept_of(const History *history, size_t variable) {
    return history->kept + variable * LONGEST_BATCH;
}

static History history_new(ImpBuilder *b, ImpExps state) {
    History history = {state, NEW_ARRAY(b->arena, ImpVar *, state.len * LONGEST_BATCH)};
    EACH (i, state) {
        const ImpVar *var = state.at[i]->var;
        ImpVar **kept = kept_of(&history, i);
        for (size_t slot = 0; var->is_memory && slot < LONGEST_BATCH; slot++)
            kept[slot] = gen_memory(b, "kept", var->space);
        if (!var->is_memory)
            *kept = gen_block(b, "kept", SPACE_PRIVATE, var->type, imp_i64(b, LONGEST_BATCH));
    }
    return history;
}

static void exchange_blocks(ImpBuilder *b, const History *history, size_t slot, bool restores) {
    EACH (i, history->state) {
        ImpVar *var = history->state.at[i]->var, *kept = kept_of(history, i)[slot];
        if (var->is_memory) gen_share(b, restores ? var : kept, restores ? kept : var);
    }
}

static void history_exchange(ImpBuilder *b, const History *history, ImpExp *slot, bool restores) {
    bool has_memory = false;
    EACH (i, history->state) {
        ImpExp *var = history->state.at[i];
        ImpVar *table = *kept_of(history, i);
        if (var->var->is_memory)
            has_memory = true;
        else if (restores)
            gen_set(b, var, gen_read(b, NULL, var->type, table, slot));
        else
            gen_write(b, table, slot, var);
    }
    for (size_t at = 0; has_memory && at < LONGEST_BATCH; at++)
        GEN_IF (b, imp_eq(b, slot, imp_i64(b, (int64_t)at)))
            exchange_blocks(b, history, at, restores);
}

// The loop.

static ImpExp *longest_batch(Lowering *l, Stm *loop) {
    ImpBuilder *b = l->b;
    Values arrays = block_free_values(l->arena, loop->loop.body);
    PUSH_ALL(l->arena, &arrays, loop->loop.initial);
    ImpExp *bytes = imp_i64(b, 1);
    EACH (i, arrays) {
        if (!value_is_array(arrays.at[i])) continue;
        ArrayRef array = lower_array(l, arrays.at[i]);
        ImpExp *count = imp_min(b, ref_count(b, array), imp_i64(b, BATCH_BYTES));
        bytes =
            imp_add(b, bytes, imp_mul(b, count, imp_i64(b, (int64_t)prim_type_bytes(array.elem))));
    }
    Family family = family_new(l, loop->span, "while");
    SizeSpec spec = {"batch", SIZE_ITEMS, LONGEST_BATCH, LONGEST_BATCH, {.most = LONGEST_BATCH}};
    ImpExp *fitting = imp_max(b, imp_quot(b, imp_i64(b, BATCH_BYTES), bytes), imp_i64(b, 1));
    return gen_let(b, "longest_batch", imp_min(b, family_size(l, &family, spec), fitting));
}

static void queue_iteration(Lowering *l, const Polling *polling, ImpVar *flags, ImpExp *slot) {
    ImpBuilder *b = l->b;
    const Stm *read = final_read(polling->loop);
    const Value *cell = read->index.array;
    ArrayRef place = ref_dense(b, flags, PRIM_BOOL, 1, lower_dims(l, cell));
    place.offset = slot;
    lower_build_at(l, polling->loop->loop.body, cell, place);
    lower_bind_scalar(l, read->results.at[0], imp_bool(b, true));
    Block body = without_final_read(polling->loop);
    ImpBlock queued = {0};
    gen_enter(b, &queued);
    polling->iterate(l, &body, polling->data);
    lower_store(l, place, cell);
    gen_leave(b);
    skip_block(&(Skipper){.l = l, .flags = flags, .slot = slot}, &queued);
    PUSH_ALL(b->arena, b->block, queued);
}

// Sets the loop's condition, and returns the slot of the last iteration that ran.
static ImpExp *poll(ImpBuilder *b, ImpExp *condition, ImpVar *flags, ImpExp *batch) {
    ImpVar *fetched = gen_block(b, "fetched", SPACE_HOST, PRIM_BOOL, batch);
    ImpExp *zero = imp_i64(b, 0), *one = imp_i64(b, 1);
    gen_copy(b, PRIM_BOOL, EXPS(batch), (ImpRegion){fetched, zero, EXPS(one)},
             (ImpRegion){flags, zero, EXPS(one)});
    ImpExp *last = gen_var(b, "last", zero);
    GEN_FOR (b, slot, batch) {
        GEN_IF (b, condition) {
            gen_set(b, last, slot);
            gen_set(b, condition, gen_read(b, NULL, PRIM_BOOL, fetched, slot));
        }
    }
    return last;
}

void lower_polled_loop(Lowering *l, const Polling *polling) {
    ImpBuilder *b = l->b;
    ImpExp *longest = longest_batch(l, polling->loop), *done = gen_var(b, "done", imp_i64(b, 0));
    GEN_WHILE (b, polling->condition) {
        // No more is queued in vain than has been done.
        ImpExp *batch = imp_min(b, longest, imp_max(b, done, imp_i64(b, FIRST_BATCH)));
        batch = gen_let(b, "batch", batch);
        ImpVar *flags = gen_block(b, "flags", SPACE_GLOBAL, PRIM_BOOL, imp_i64(b, LONGEST_BATCH));
        GEN_IF (b, imp_lt(b, imp_i64(b, 1), batch)) gen_zero(b, flags, PRIM_BOOL, batch);
        History history = history_new(b, polling->state);
        GEN_FOR (b, slot, batch) {
            queue_iteration(l, polling, flags, slot);
            history_exchange(b, &history, slot, false);
        }
        history_exchange(b, &history, poll(b, polling->condition, flags, batch), true);
        gen_set(b, done, imp_add(b, done, batch));
    }
}
