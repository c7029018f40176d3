// emit.c: scatter's stores, and atomic updates by native instructions, compare-and-swap or
// locks.
#include "backend_gpu/lower/kernel/emit.h"

#include "backend_gpu/plan/plan.h"

// Bins share these locks by their low bits. A thread holds one at a time, so they cannot deadlock.
enum { GLOBAL_LOCKS = 1 << 16 };
enum { HALF_BITS = 32 };

bool accumulate_is_distinct(const Stm *accumulate) {
    unsigned writers = accumulate->attributes & (ATTR_ONE_WRITER | ATTR_WRITERS_MEET);
    return accumulate->accumulate.distinct || writers == ATTR_ONE_WRITER;
}

static const Combiner *combiner_of(const Accumulator *a) {
    return &a->accumulate->accumulate.combiner;
}

// Packing.

static size_t member_bytes(const Part *part) {
    size_t bytes = 0;
    EACH (i, part->members) bytes += prim_type_bytes(part->owner->arrays[part->members.at[i]].elem);
    return bytes;
}

// A part's words, from a value for every component of the operator.
static ImpExps to_words(const Part *part, ImpExps values) {
    ImpBuilder *b = part->owner->nest->b;
    ImpExps words = exps_new(b->arena, part->members.len);
    EACH (i, words) words.at[i] = values.at[part->members.at[i]];
    if (!part->packs) return words;
    PrimType type = member_bytes(part) > sizeof(uint32_t) ? PRIM_U64 : PRIM_U32;
    ImpExp *word = imp_int(b, type, 0);
    int64_t shift = 0;
    EACH (i, words) {
        ImpExp *bits = imp_convert(b, type, bits_of(b, words.at[i]));
        word = imp_or(b, word, imp_binary(b, OP_SHL, bits, imp_int(b, type, shift)));
        shift += 8 * (int64_t)prim_type_bytes(words.at[i]->type);
    }
    words.at[0] = gen_let(b, "packed", word);
    words.len = 1;
    return words;
}

// The reverse, with the neutral element for the components of other parts.
static ImpExps from_words(const Part *part, ImpExps words) {
    Lowering *l = part->owner->nest->l;
    ImpExps values = lower_scalars(l, combiner_of(part->owner)->neutral);
    int64_t shift = 0;
    EACH (i, part->members) {
        ImpExp **value = &values.at[part->members.at[i]];
        PrimType type = (*value)->type;
        if (part->packs)
            *value =
                from_bits(l->b, type, imp_binary(l->b, OP_LSHR, words.at[0], imp_i64(l->b, shift)));
        else
            *value = words.at[i];
        shift += 8 * (int64_t)prim_type_bytes(type);
    }
    return values;
}

ImpExps part_combine(const Part *part, ImpExps left, ImpExps right) {
    const Accumulator *a = part->owner;
    return to_words(part, lower_combine(a->nest->l, combiner_of(a), from_words(part, left),
                                        from_words(part, right)));
}

// Updates.

// Where a bin's words are.
typedef struct {
    Columns columns;
    ImpExps indices;
    ImpVar *locks;
    ImpExp *lock;
    Fence fence; // That reaches every thread which may take the lock.
} Cell;

static Cell cell_at(ImpBuilder *b, Columns columns, ImpExp *index) {
    Cell cell = {.columns = columns, .indices = exps_new(b->arena, columns.len)};
    index = gen_let(b, "cell", index);
    EACH (i, columns) cell.indices.at[i] = index;
    return cell;
}

static void update_exclusively(const Part *part, Cell cell, ImpExps words) {
    ImpBuilder *b = part->owner->nest->b;
    ImpExps old = exps_new(b->arena, cell.columns.len);
    EACH (i, cell.columns) {
        Column column = cell.columns.at[i];
        old.at[i] = gen_read(b, "old", column.type, column.memory, cell.indices.at[i]);
    }
    ImpExps combined = part_combine(part, old, words);
    EACH (i, combined) gen_write(b, cell.columns.at[i].memory, cell.indices.at[i], combined.at[i]);
}

static void update_by_swapping(const Part *part, Cell cell, ImpExps words) {
    ImpBuilder *b = part->owner->nest->b;
    Column column = cell.columns.at[0];
    ImpExp *index = cell.indices.at[0];
    ImpExp *old = gen_var(b, "old", gen_atomic_read(b, column.type, column.memory, index));
    ImpExp *pending = gen_var(b, "pending", imp_bool(b, true));
    GEN_WHILE (b, pending) {
        ImpExp *combined = part_combine(part, EXPS(old), words).at[0];
        // Most operands leave a minimum or a maximum as it is.
        gen_set(b, pending, imp_ne(b, bits_of(b, combined), bits_of(b, old)));
        GEN_IF (b, pending) {
            ImpExp *seen = gen_cmpxchg(b, column.memory, index, old, combined);
            gen_set(b, pending, imp_ne(b, bits_of(b, seen), bits_of(b, old)));
            gen_set(b, old, seen);
        }
    }
}

// The lock is taken and released in one branch, so that lanes of a warp cannot starve its holder.
static void update_under_lock(const Part *part, Cell cell, ImpExps words) {
    ImpBuilder *b = part->owner->nest->b;
    ImpExp *pending = gen_var(b, "pending", imp_bool(b, true));
    GEN_WHILE (b, pending) {
        ImpExp *held = gen_cmpxchg(b, cell.locks, cell.lock, imp_i32(b, 0), imp_i32(b, 1));

        GEN_IF (b, is_zero(b, held)) {
            gen_fence(b, cell.fence);
            if (combiner_is_harmless(combiner_of(part->owner)))
                update_exclusively(part, cell, words);
            else
                GEN_ATTEMPT (b) update_exclusively(part, cell, words);
            gen_fence(b, cell.fence);
            gen_atomic(b, ATOMIC_WRITE, cell.locks, cell.lock, imp_i32(b, 0));
            gen_set(b, pending, imp_bool(b, false));
        }
    }
}

static void update(const Part *part, Cell cell, ImpExps words) {
    ImpBuilder *b = part->owner->nest->b;
    if (part->owner->distinct)
        update_exclusively(part, cell, words);
    else if (part->method == UPDATE_NATIVE)
        gen_atomic(b, part->native, cell.columns.at[0].memory, cell.indices.at[0], words.at[0]);
    else if (part->method == UPDATE_SWAP)
        update_by_swapping(part, cell, words);
    else
        update_under_lock(part, cell, words);
}

static ImpExp *bin_of(const Accumulator *a, ImpExps indices) {
    ImpBuilder *b = a->nest->b;
    ArrayRef dense = ref_dense(b, NULL, PRIM_U8, indices.len, a->arrays[0].dims);
    return ref_row(b, dense, indices.at, indices.len).offset;
}

static ImpExp *address_of(ImpBuilder *b, ArrayRef array, ImpExps indices) {
    return ref_row(b, array, indices.at, indices.len).offset;
}

void part_update_result(const Part *part, ImpExps indices, ImpExps words) {
    const Accumulator *a = part->owner;
    ImpBuilder *b = a->nest->b;
    if (part->packs) {
        update(part, cell_at(b, part->packed, bin_of(a, indices)), words);
        return;
    }
    size_t count = part->members.len;
    Cell cell = {{NEW_ARRAY(b->arena, Column, count), count, count},
                 exps_new(b->arena, count),
                 a->locks,
                 low_part(b, bin_of(a, indices), imp_i64(b, GLOBAL_LOCKS)),
                 FENCE_GLOBAL};
    EACH (i, part->members) {
        ArrayRef array = a->arrays[part->members.at[i]];
        cell.columns.at[i] = (Column){array.memory, array.elem};
        cell.indices.at[i] = gen_let(b, "cell", address_of(b, array, indices));
    }
    update(part, cell, words);
}

ImpExps part_to_shared(const Part *part, ImpExps words) {
    ImpBuilder *b = part->owner->nest->b;
    if (!part->halves) return words;
    ImpExp *high = imp_binary(b, OP_LSHR, words.at[0], imp_i64(b, HALF_BITS));
    return exps_copy(b->arena,
                     EXPS(imp_convert(b, PRIM_U32, words.at[0]), imp_convert(b, PRIM_U32, high)));
}

ImpExps part_from_shared(const Part *part, ImpExps held) {
    ImpBuilder *b = part->owner->nest->b;
    if (!part->halves) return held;
    PrimType type = part->neutral.at[0]->type;
    ImpExp *high = imp_binary(b, OP_SHL, imp_convert(b, type, held.at[1]), imp_i64(b, HALF_BITS));
    return exps_copy(b->arena, EXPS(imp_or(b, high, imp_convert(b, type, held.at[0]))));
}

// Whoever makes the low half wrap adds the carry. A count seldom needs the second addition.
static void add_by_halves(const Part *part, Cell cell, ImpExps words) {
    ImpBuilder *b = part->owner->nest->b;
    ImpExps halves = part_to_shared(part, words);
    ImpExp *index = cell.indices.at[0], *low = gen_let(b, "low", halves.at[0]);
    ImpExp *old = gen_atomic(b, ATOMIC_ADD, cell.columns.at[0].memory, index, low);
    ImpExp *carry = imp_convert(b, PRIM_U32, imp_lt(b, imp_add(b, old, low), low));
    ImpExp *high = gen_let(b, "high", imp_add(b, halves.at[1], carry));
    GEN_IF (b, imp_not(b, is_zero(b, high)))
        gen_atomic(b, ATOMIC_ADD, cell.columns.at[1].memory, index, high);
}

// The copies of a bin are neighbours, so that lanes which agree use different banks.
static void update_shared(const Part *part, ImpExp *bin, ImpExps words) {
    const Accumulator *a = part->owner;
    ImpBuilder *b = a->nest->b;
    ImpExp *first = imp_mul(b, as_i32(b, bin), as_i32(b, a->copies));
    Cell cell = cell_at(b, part->shared, imp_add(b, first, a->copy));
    cell.locks = part->shared_locks;
    cell.lock = cell.indices.at[0];
    cell.fence = FENCE_LOCAL;
    if (part->halves)
        add_by_halves(part, cell, words);
    else
        update(part, cell, words);
}

// Shared memory takes integer atomics faster than a thread could find their runs.
static bool runs_in_shared(const Accumulator *a) {
    EACH (i, a->parts)
        if (a->parts.at[i].method != UPDATE_NATIVE || a->parts.at[i].native == ATOMIC_FADD)
            return true;
    return false;
}

static void update_with_others(const Part *part, ImpExps indices, ImpExps words) {
    const Accumulator *a = part->owner;
    ImpBuilder *b = a->nest->b;
    if (!a->copies || (a->nest->l->target.has_warps && !runs_in_shared(a))) {
        part_update_result(part, indices, words);
        return;
    }
    GEN_IF (b, exceeds(b, a->copies, 0)) update_shared(part, bin_of(a, indices), words);
    GEN_ELSE (b) part_update_result(part, indices, words);
}

void accumulator_update_own(const Accumulator *a, ImpExp *bin, ImpExps values) {
    ImpBuilder *b = a->nest->b;
    ImpExp *cell = imp_add(b, a->own_start, bin);
    EACH (i, a->parts) {
        const Part *part = &a->parts.at[i];
        update_exclusively(part, cell_at(b, part->own, cell), to_words(part, values));
    }
}

static void update_all_parts(const Accumulator *a, ImpExps indices, ImpExps values) {
    EACH (i, a->parts)
        update_with_others(&a->parts.at[i], indices, to_words(&a->parts.at[i], values));
}

// Where a block may be one thread, its items may be running in lanes.
static void update_portably(Accumulator *a, ImpExps indices, ImpExps values) {
    ImpBuilder *b = a->nest->b;
    if (a->copies) {
        GEN_IF (b, imp_and(b, a->alone, exceeds(b, a->own_bins, 0))) {
            ImpExp *bin = gen_let(b, "bin", bin_of(a, indices));
            if (a->batch_home)
                histogram_put_off(a, bin, values);
            else
                GEN_EXCLUSIVE (b) accumulator_update_own(a, bin, values);
        }
        gen_open_else(b);
    }
    GEN_EXCLUSIVE (b) update_all_parts(a, indices, values);
    if (a->copies) gen_leave(b);
}

void accumulator_end_run(const Accumulator *a) {
    ImpBuilder *b = a->nest->b;
    GEN_IF (b, imp_le(b, imp_i64(b, 0), a->run_indices.at[0]))
        EACH (i, a->parts) update_with_others(&a->parts.at[i], a->run_indices, a->parts.at[i].run);
}

// Sorted or skewed input would otherwise have all threads queue for a few bins.
static void join_run(const Accumulator *a, ImpExps indices, ImpExps values) {
    ImpBuilder *b = a->nest->b;
    ImpExp *same = imp_bool(b, true);
    EACH (i, indices) same = imp_and(b, same, imp_eq(b, indices.at[i], a->run_indices.at[i]));
    GEN_IF (b, same)
        EACH (i, a->parts) {
            const Part *part = &a->parts.at[i];
            tuple_set(b, part->run, part_combine(part, part->run, to_words(part, values)));
        }
    GEN_ELSE (b) {
        accumulator_end_run(a);
        tuple_set(b, a->run_indices, indices);
        EACH (i, a->parts) tuple_set(b, a->parts.at[i].run, to_words(&a->parts.at[i], values));
    }
}

static ImpExp *is_in_pass(const Accumulator *a, ImpExps indices) {
    ImpBuilder *b = a->nest->b;
    if (!a->first_bin) return imp_bool(b, true);
    ImpExp *offset = imp_convert(b, PRIM_U64, imp_sub(b, bin_of(a, indices), a->first_bin));
    return imp_or(b, a->alone, imp_lt(b, offset, imp_convert(b, PRIM_U64, a->pass_bins)));
}

static void combine_in_pass(Accumulator *a, ImpExps indices, ImpExps values) {
    if (a->run_indices.len)
        join_run(a, indices, values);
    else if (a->distinct || a->nest->l->target.has_warps)
        update_all_parts(a, indices, values);
    else
        update_portably(a, indices, values);
}

// Bins that are in shared memory have no passes.
static void combine_into_bin(Accumulator *a, ImpExps indices, ImpExps values) {
    ImpBuilder *b = a->nest->b;
    bool at_once = a->copies && a->nest->l->target.has_warps && !runs_in_shared(a);
    if (at_once) {
        GEN_IF (b, exceeds(b, a->copies, 0))
            EACH (i, a->parts)
                update_shared(&a->parts.at[i], bin_of(a, indices),
                              to_words(&a->parts.at[i], values));
        gen_open_else(b);
    }
    GEN_IF (b, is_in_pass(a, indices)) combine_in_pass(a, indices, values);
    if (at_once) gen_leave(b);
}

// Threads may store to one element at once. Any of them may win, and relaxed stores say so.
static void overwrite(const Accumulator *a, ImpExps indices, ImpExps values) {
    ImpBuilder *b = a->nest->b;
    EACH (i, values) {
        ImpExp *address = gen_let(b, "place", address_of(b, a->arrays[i], indices));
        if (a->distinct)
            gen_write(b, a->arrays[i].memory, address, values.at[i]);
        else
            gen_atomic(b, ATOMIC_WRITE, a->arrays[i].memory, address, values.at[i]);
    }
}

void accumulators_emit(Lowering *l, Thread *thread, const Stm *accumulate, ImpExps indices,
                       ImpExps values) {
    const Nest *n = thread->data;
    if (n->rehearsing) return;
    size_t which = 0;
    while (which < n->accumulators.len && n->accumulators.at[which]->accumulate != accumulate)
        which++;
    if (which == n->accumulators.len)
        compilation_fault(l->program->c, "a kernel's operator emits to an accumulator");
    Accumulator *a = n->accumulators.at[which];
    if (a->parts.len)
        combine_into_bin(a, indices, values);
    else
        overwrite(a, indices, values);
}

// Setting up.

static bool find_native(const Combiner *combiner, size_t component, AtomicOp *native) {
    const Stm *s = combiner_plain_op(combiner, component);
    if (!s) return false;
    PrimType type = s->results.at[0]->type.elem;
    switch (s->prim.op) {
    case OP_ADD: *native = prim_is_float(type) ? ATOMIC_FADD : ATOMIC_ADD; return true;
    case OP_MIN: *native = prim_is_signed(type) ? ATOMIC_SMIN : ATOMIC_UMIN; break;
    case OP_MAX: *native = prim_is_signed(type) ? ATOMIC_SMAX : ATOMIC_UMAX; break;
    case OP_AND: *native = ATOMIC_AND; break;
    case OP_OR: *native = ATOMIC_OR; break;
    case OP_XOR: *native = ATOMIC_XOR; break;
    default: return false;
    }
    return prim_is_int(type);
}

static void choose_method(Part *part) {
    Accumulator *a = part->owner;
    Lowering *l = a->nest->l;
    if (part->members.len == 1) {
        bool native = find_native(combiner_of(a), part->members.at[0], &part->native);
        part->method = native ? UPDATE_NATIVE : UPDATE_SWAP;
    } else if (member_bytes(part) <= sizeof(uint64_t)) {
        part->method = UPDATE_SWAP;
        part->packs = !a->distinct;
    } else if (!a->distinct) {
        if (!l->target.blocks_can_wait)
            compilation_fault(l->program->c, "an operator needs a lock on a target without them");
        part->method = UPDATE_LOCKED;
        a->locks = kernel_persistent(l, "bin_locks", PRIM_I32, imp_i64(l->b, GLOBAL_LOCKS));
    }
    part->neutral = to_words(part, lower_scalars(l, combiner_of(a)->neutral));
    part->halves = part->method == UPDATE_NATIVE && part->native == ATOMIC_ADD &&
                   member_bytes(part) == sizeof(uint64_t);
    if (part->packs)
        part->packed = columns_new(l->b, "packed", SPACE_GLOBAL, part->neutral, a->bins);
}

static void find_parts(Accumulator *a) {
    Arena *arena = a->nest->l->arena;
    const Combiner *combiner = combiner_of(a);
    const size_t *leaders = combiner_parts(arena, combiner);
    size_t *part_of = NEW_ARRAY(arena, size_t, combiner->neutral.len);
    EACH (i, combiner->neutral) {
        if (leaders[i] == i) {
            part_of[i] = a->parts.len;
            PUSH(arena, &a->parts, (Part){.owner = a});
        }
        Part *part = &a->parts.at[part_of[leaders[i]]];
        PUSH(arena, &part->members, i);
    }
    EACH (i, a->parts) choose_method(&a->parts.at[i]);
}

static void repack_bin(const Part *part, ImpExp *bin, bool packing) {
    const Accumulator *a = part->owner;
    ImpBuilder *b = a->nest->b;
    ImpExps indices = unflatten(b, &a->to_indices, bin);
    ImpExps values = from_words(part, packing ? part->neutral : columns_read(b, part->packed, bin));
    EACH (i, part->members) {
        size_t member = part->members.at[i];
        if (packing)
            values.at[member] = ref_read(b, "x", a->arrays[member], indices.at);
        else
            ref_write(b, a->arrays[member], indices.at, values.at[member]);
    }
    if (packing) columns_write(b, part->packed, bin, to_words(part, values));
}

// A kernel that moves a part between its arrays and its packed words.
static void repack(const Part *part, bool packing) {
    if (!part->packs) return;
    const Accumulator *a = part->owner;
    ImpBuilder *b = a->nest->b;
    Kernel *k = kernel_new(a->nest, packing ? "pack" : "unpack", (KernelDefaults){256, 8, 0});
    kernel_open(k, "", imp_div_up(b, a->bins, k->block_size), NULL);
    KERNEL_BLOCKS(k, block) {
        ImpExp *bin = imp_add(b, imp_mul(b, block, k->block_size), as_i64(b, k->thread));
        GEN_IF (b, imp_lt(b, bin, a->bins)) repack_bin(part, gen_let(b, "bin", bin), packing);
    }
    kernel_close(k);
}

void accumulators_open(Nest *n) {
    Lowering *l = n->l;
    EACH (i, n->survey.accumulates) {
        const Stm *accumulate = n->survey.accumulates.at[i];
        Values arrays = accumulate->accumulate.arrays;
        Accumulator *a = NEW(l->arena, Accumulator);
        *a = (Accumulator){.nest = n,
                           .accumulate = accumulate,
                           .arrays = NEW_ARRAY(l->arena, ArrayRef, arrays.len),
                           .distinct = accumulate_is_distinct(accumulate)};
        EACH (k, arrays) a->arrays[k] = lower_array(l, arrays.at[k]);
        PUSH(l->arena, &n->accumulators, a);
        if (!combiner_of(a)->op || !arrays.len) continue;
        a->bins = gen_let(l->b, "bins", ref_count(l->b, a->arrays[0]));
        a->to_indices = unflattener_new(l, (ImpExps){a->arrays[0].dims, a->arrays[0].rank, 0});
        find_parts(a);
        EACH (k, a->parts) repack(&a->parts.at[k], true);
    }
}

void accumulators_close(Nest *n) {
    EACH (i, n->accumulators)
        EACH (k, n->accumulators.at[i]->parts) repack(&n->accumulators.at[i]->parts.at[k], false);
}
