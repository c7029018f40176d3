// launch.c: names, sizes and launches for the kernel patterns.
#include "backend_gpu/lower/kernel/launch.h"

#include "backend_gpu/lower/kernel/emit.h"

enum {
    // A little under the 48 KB that CUDA gives without asking and the 32 KB that OpenCL promises.
    CUDA_SHARED_BUDGET = 46 << 10,
    PORTABLE_SHARED_BUDGET = 31 << 10,
    LARGEST_BLOCK = 4096,
    LARGEST_CUDA_BLOCK = 1024,
    MOST_ITEMS = 64,
    // Several, so that a core that falls behind does not hold the rest up.
    CPU_BLOCKS_PER_UNIT = 16,
};

void *kernel_recall(Lowering *l, const char *key) {
    return map_get(&l->kernel_state, intern(l->program->c, key));
}

void kernel_remember(Lowering *l, const char *key, const void *state) {
    map_put(l->arena, &l->kernel_state, intern(l->program->c, key), state);
}

ImpExp *kernel_size_within(Kernel *k, const char *what, SizeClass size_class, int64_t gpu_default,
                           int64_t cpu_default, SizeRange range) {
    return family_size(k->nest->l, &k->family,
                       (SizeSpec){what, size_class, gpu_default, cpu_default, range});
}

ImpExp *kernel_size(Kernel *k, const char *what, SizeClass size_class, int64_t gpu_default,
                    int64_t cpu_default) {
    // Items size arrays in registers, or on a CPU's stack.
    SizeRange range = {.most = size_class == SIZE_ITEMS ? MOST_ITEMS : 0};
    return kernel_size_within(k, what, size_class, gpu_default, cpu_default, range);
}

ImpExp *kernel_reaches(Kernel *k, const char *what, int64_t gpu_default, int64_t cpu_default,
                       ImpExp *value) {
    return family_reaches(k->nest->l, &k->family, what, gpu_default, cpu_default, value);
}

int64_t kernel_shared_budget(const Kernel *k) {
    return k->target.has_warps ? CUDA_SHARED_BUDGET : PORTABLE_SHARED_BUDGET;
}

Kernel *kernel_new(Nest *n, const char *pattern, KernelDefaults defaults) {
    ImpBuilder *b = n->b;
    Kernel *k = NEW(n->l->arena, Kernel);
    *k = (Kernel){.nest = n, .b = b, .arena = n->l->arena, .target = n->l->target};
    k->family = family_new(n->l, n->span, pattern);
    k->few_blocks = n->needs_scratch;
    int64_t most = k->target.has_warps ? LARGEST_CUDA_BLOCK : LARGEST_BLOCK;
    int64_t fewest = k->target.has_warps ? WARP_SIZE : 1;
    while (most > fewest && most * (int64_t)defaults.shared_per_thread > kernel_shared_budget(k))
        most /= 2;
    k->block_size = kernel_size_within(k, "block_size", SIZE_BLOCK, defaults.block_size, 1,
                                       (SizeRange){.most = most, .power_of_two = true});
    k->grid_size =
        kernel_size(k, "grid_size", SIZE_GRID, defaults.blocks_per_unit, CPU_BLOCKS_PER_UNIT);
    k->alone = k->target.has_warps ? imp_bool(b, false) : imp_eq(b, k->block_size, imp_i64(b, 1));
    return k;
}

static bool kernel_repeats(const Kernel *k) { return k->few_blocks || !k->target.has_warps; }

static ImpExp *blocks_each(Kernel *k, ImpExp *blocks) {
    ImpBuilder *b = k->b;
    ImpExp *few = imp_or(b, imp_bool(b, k->few_blocks), k->alone);
    return imp_select(b, few, at_least(b, imp_div_up(b, blocks, k->grid_size), 1), imp_i64(b, 1));
}

void kernel_open(Kernel *k, const char *suffix, ImpExp *blocks, ImpExp *busy) {
    ImpBuilder *b = k->b;
    Nest *n = k->nest;
    k->blocks = gen_let(b, "blocks", blocks);
    k->blocks_each = gen_let(b, "blocks_each", blocks_each(k, k->blocks));
    k->grid = gen_let(b, "grid", imp_div_up(b, k->blocks, k->blocks_each));
    k->context = (Thread){.emit = accumulators_emit, .data = n};
    ImpExp *slots = imp_mul(b, k->grid, k->block_size);
    k->context.slot_count = gen_let(b, "slots", busy ? imp_min(b, slots, busy) : slots);
    b->span = n->span;
    const char *name = arena_format(k->arena, "%s%s", k->family.symbol, suffix);
    ImpKernel *kernel = gen_open_kernel(b, name, EXPS(k->grid), EXPS(k->block_size));
    kernel->family = k->family.name;
    kernel->label = arena_format(k->arena, "%s%s", k->family.name, suffix);
    kernel->failure_tolerant = !n->survey.trusts_memory;
    k->threads = as_i32(b, k->block_size);
    k->thread = gen_query(b, "thread", QUERY_LOCAL_ID, 0);
    k->block = gen_query(b, "block", QUERY_BLOCK_ID, 0);
    ImpExp *first_slot = imp_mul(b, as_i64(b, k->block), k->block_size);
    k->context.slot = gen_let(b, "slot", imp_add(b, first_slot, as_i64(b, k->thread)));
    n->l->thread = &k->context;
}

void kernel_close(Kernel *k) {
    k->nest->l->thread = NULL;
    k->b->span = k->nest->span;
    gen_launch(k->b);
}

ImpExp *kernel_open_blocks(Kernel *k) {
    ImpBuilder *b = k->b;
    if (!kernel_repeats(k)) return as_i64(b, k->block);
    ImpExp *first = gen_let(b, "first_block", imp_mul(b, as_i64(b, k->block), k->blocks_each));
    ImpExp *end = imp_min(b, imp_add(b, first, k->blocks_each), k->blocks);
    return gen_open_for(b, "virtual_block", first, end, NULL, false);
}

ImpExp *kernel_close_blocks(Kernel *k) {
    if (kernel_repeats(k)) gen_leave(k->b);
    return NULL;
}

// PoCL miscompiles a barrier under `if`, but not one in a counted loop.
void kernel_barrier_if(Kernel *k, ImpExp *needed) {
    if (imp_is_int(needed, 0)) return;
    if (imp_is_int(needed, 1))
        gen_barrier(k->b, FENCE_LOCAL);
    else if (k->target.has_warps)
        GEN_IF (k->b, needed) gen_barrier(k->b, FENCE_LOCAL);
    else
        GEN_FOR (k->b, once, as_i32(k->b, needed)) gen_barrier(k->b, FENCE_LOCAL);
}

ImpExp *kernel_persistent_count(Lowering *l, const char *name) {
    ImpVar *count = kernel_recall(l, name);
    if (!count)
        kernel_remember(l, name, count = imp_global(l->b, imp_scalar_var(l->b, name, PRIM_I64)));
    return imp_use(l->b, count);
}

static ImpExp *room_of(Lowering *l, const char *name) {
    return kernel_persistent_count(l, arena_format(l->arena, "%s_room", name));
}

void kernel_forget(Lowering *l, const char *name) {
    gen_set(l->b, room_of(l, name), imp_i64(l->b, 0));
}

ImpVar *kernel_persistent(Lowering *l, const char *name, PrimType type, ImpExp *count) {
    ImpBuilder *b = l->b;
    ImpVar *memory = kernel_recall(l, name);
    if (!memory)
        kernel_remember(l, name, memory = imp_global(b, imp_memory_var(b, name, SPACE_GLOBAL)));
    ImpExp *room = room_of(l, name);
    GEN_IF (b, imp_lt(b, room, count)) {
        ImpExp *wanted = gen_let(b, "wanted", imp_max(b, count, imp_add(b, room, room)));
        kernel_forget(l, name); // In case the allocation fails.
        gen_allocate(b, memory, type, wanted);
        gen_zero(b, memory, type, wanted);
        gen_set(b, room, wanted);
    }
    return memory;
}

ImpVar *kernel_tickets(Kernel *k, ImpExp *count) {
    return kernel_persistent(k->nest->l, "tickets", PRIM_I32, count);
}

// The least s with 2^s >= x, as a u64.
static ImpExp *log2_above(ImpBuilder *b, ImpExp *x) {
    ImpExp *zeros = imp_unary(b, OP_CLZ, imp_sub(b, at_least(b, x, 1), imp_i64(b, 1)));
    return imp_convert(b, PRIM_U64, imp_sub(b, imp_i32(b, 64), zeros));
}

ImpExp *power_of_two_above(ImpBuilder *b, ImpExp *x) {
    return imp_binary(b, OP_SHL, imp_i64(b, 1), as_i64(b, log2_above(b, x)));
}

ImpExp *power_of_two_below(ImpBuilder *b, ImpExp *x) {
    ImpExp *top_bit = imp_sub(b, imp_i32(b, 63), imp_unary(b, OP_CLZ, x));
    return imp_binary(b, OP_SHL, imp_i64(b, 1), as_i64(b, top_bit));
}

ImpExp *high_part(ImpBuilder *b, ImpExp *x, ImpExp *power) {
    return imp_binary(b, OP_LSHR, x, imp_convert(b, x->type, imp_unary(b, OP_CTZ, power)));
}

Unflattener unflattener_new(Lowering *l, ImpExps extents) {
    return (Unflattener){exps_copy(l->arena, extents)};
}

ImpExp *unflattener_size(ImpBuilder *b, const Unflattener *u) {
    return ref_count(b, (ArrayRef){.rank = u->extents.len, .dims = u->extents.at});
}

ImpExps unflatten(ImpBuilder *b, const Unflattener *u, ImpExp *flat) {
    size_t count = u->extents.len, outermost = 0;
    ImpExps indices = exps_new(b->arena, count);
    for (; outermost < count && imp_is_int(u->extents.at[outermost], 1); outermost++)
        indices.at[outermost] = imp_i64(b, 0);
    if (outermost == count) return indices;
    for (size_t i = count - 1; i > outermost; i--) {
        // Neither changes a value. They show that no sign needs care, and imp_finish does the rest.
        ImpExp *extent = u->extents.at[i], *natural = imp_and(b, flat, imp_i64(b, INT64_MAX));
        ImpExp *quotient = gen_let(b, "outer", imp_quot(b, natural, at_least(b, extent, 1)));
        indices.at[i] = gen_let(b, "index", imp_sub(b, flat, imp_mul(b, quotient, extent)));
        flat = quotient;
    }
    indices.at[outermost] = flat;
    return indices;
}
