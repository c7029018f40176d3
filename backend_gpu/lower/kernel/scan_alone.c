// scan_alone.c: a scan in a block of one thread, as on a CPU. It takes a batch of items
// through each stage in turn, so that the code before and after the scan runs in lanes. The scan
// itself does too: each item gets the total of the 16 that end with it, and those totals are then
// added up a vector at a time.
#include "backend_gpu/lower/kernel/scanner.h"

enum {
    BATCH = 256,
    RADIX = 4,               // Two rounds of this many make a window of IMP_LANES.
    MOST_LANE_COST = 48,     // Lanes apply the operator 8 times for each item.
    MOST_BATCHED_BYTES = 64, // For each item, so that a batch stays in the first cache.
    LEAST_BATCHED_ROW = 2 * IMP_LANES,
};

// An item's position in the columns of a batch, which begin with a vector of neutral elements.
static ImpExp *padded(ImpBuilder *b, ImpExp *slot, int32_t back) {
    return imp_add(b, slot, imp_int(b, slot->type, IMP_LANES - back));
}

static Columns padded_columns(const Scanner *s, const char *name) {
    ImpBuilder *b = s->n->b;
    Columns columns =
        columns_new(b, name, SPACE_PRIVATE, s->op.neutral, imp_i64(b, IMP_LANES + BATCH));
    GEN_FOR (b, slot, imp_i32(b, IMP_LANES)) columns_write(b, columns, slot, s->op.neutral);
    return columns;
}

// The total of RADIX elements that are `spacing` apart and end at the slot.
static ImpExps window_total(const Scanner *s, Columns columns, ImpExp *slot, int32_t spacing) {
    ImpBuilder *b = s->n->b;
    ImpExps parts[RADIX];
    for (int32_t i = 0; i < RADIX; i++)
        parts[i] = columns_read(b, columns, padded(b, slot, (RADIX - 1 - i) * spacing));
    ImpExps left = operator_apply(&s->op, parts[0], parts[1]);
    return operator_apply(&s->op, left, operator_apply(&s->op, parts[2], parts[3]));
}

typedef struct {
    Columns operands, windows, prefixes; // The slot before the first prefix has the carry.
    Columns kept;
} Batch;

static void scan_in_lanes(const Scanner *s, const Batch *batch, ImpExps carry) {
    ImpBuilder *b = s->n->b;
    ImpExp *lanes = imp_i32(b, IMP_LANES), *length = imp_i32(b, BATCH);
    GEN_INDEPENDENT (b, slot, NULL, length, NULL)
        columns_write(b, batch->windows, padded(b, slot, 0),
                      window_total(s, batch->operands, slot, 1));
    Columns running =
        columns_new(b, "running", SPACE_PRIVATE, s->op.neutral, imp_i64(b, IMP_LANES));
    GEN_INDEPENDENT (b, lane, NULL, lanes, NULL) columns_write(b, running, lane, s->op.neutral);
    GEN_FOR_STEP (b, first, NULL, length, lanes)
        GEN_INDEPENDENT (b, lane, NULL, lanes, NULL) {
            ImpExp *slot = gen_let(b, "slot", imp_add(b, first, lane));
            ImpExps window = window_total(s, batch->windows, slot, RADIX);
            ImpExps total = operator_apply(&s->op, columns_read(b, running, lane), window);
            columns_write(b, running, lane, total);
            columns_write(b, batch->prefixes, padded(b, slot, 0),
                          operator_apply(&s->op, carry, total));
        }
}

static void scan_in_order(const Scanner *s, const Batch *batch, ImpExp *count, ImpExps carry) {
    ImpBuilder *b = s->n->b;
    ImpExps running = tuple_vars(b, "running", carry);
    GEN_FOR (b, slot, count) {
        operator_append(&s->op, running, columns_read(b, batch->operands, padded(b, slot, 0)));
        columns_write(b, batch->prefixes, padded(b, slot, 0), running);
    }
}

static void scan_batch(Scanner *s, const Batch *batch, ImpExp *first, ImpExps carry) {
    Nest *n = s->n;
    ImpBuilder *b = n->b;
    ImpExp *count =
        gen_let(b, "count", imp_min(b, imp_sub(b, s->team.end, first), imp_i64(b, BATCH)));
    GEN_INDEPENDENT (b, slot, NULL, count, NULL) {
        nest_enter_item(n, imp_add(b, first, slot));
        ImpExps values = nest_run(n, &s->before, scanner_operands_and(s, s->live), s->op.neutral);
        columns_write(b, batch->operands, padded(b, slot, 0), values);
        columns_write(b, batch->kept, slot, tuple_from(values, carry.len));
    }
    columns_write(b, batch->prefixes, imp_i32(b, IMP_LANES - 1), carry);
    if (s->op.harmless && s->op.cost <= MOST_LANE_COST) {
        GEN_IF (b, imp_eq(b, count, imp_i64(b, BATCH))) scan_in_lanes(s, batch, carry);
        GEN_ELSE (b) scan_in_order(s, batch, count, carry);
    } else {
        scan_in_order(s, batch, count, carry);
    }
    GEN_INDEPENDENT (b, slot, NULL, count, NULL) {
        nest_enter_item(n, imp_add(b, first, slot));
        lower_bind_scalars(s->n->l, s->live, columns_read(b, batch->kept, slot));
        ImpExps exclusive = columns_read(b, batch->prefixes, padded(b, slot, 1));
        scanner_bind_prefixes(s, columns_read(b, batch->prefixes, padded(b, slot, 0)), exclusive);
        nest_run(n, &s->after, (Values){0}, (ImpExps){0});
    }
    tuple_set(b, carry, columns_read(b, batch->prefixes, padded(b, count, 1)));
}

static void scan_batches(Scanner *s, ImpExps carry) {
    ImpBuilder *b = s->n->b;
    Batch batch = {.operands = padded_columns(s, "operands")};
    batch.windows = padded_columns(s, "windows");
    batch.prefixes = padded_columns(s, "prefixes");
    batch.kept = columns_new(b, "kept", SPACE_PRIVATE, tuple_like(b, s->live), imp_i64(b, BATCH));
    GEN_FOR_STEP (b, first, s->team.first, s->team.end, imp_i64(b, BATCH))
        scan_batch(s, &batch, first, carry);
}

// The code after a filter's scan that its survivors need, if that is all there is and it does
// without the prefixes. Else the block is NULL.
static Stage survivor_stage(const Scanner *s) {
    Arena *arena = s->n->l->arena;
    Stage rest = scanner_unfiltered(s), needed = {.block = rest.block};
    Map used = {0};
    EACH (i, s->filter.values) map_add(arena, &used, s->filter.values.at[i]);
    bool *keeps = NEW_ARRAY(arena, bool, rest.stms.len);
    EACH_REVERSE (i, rest.stms) {
        Stm *stm = rest.stms.at[i];
        if (stm_contains(stm, STM_EMIT) || stm_contains(stm, STM_ASSERT) ||
            stm_contains(stm, STM_CALL))
            return (Stage){0};
        EACH (k, stm->results) keeps[i] |= map_get(&used, stm->results.at[k]) != NULL;
        Values operands = keeps[i] ? stm_free_values(arena, stm) : (Values){0};
        EACH (k, operands) map_add(arena, &used, operands.at[k]);
    }
    EACH (i, s->scan->results)
        if (map_get(&used, s->scan->results.at[i])) return (Stage){0};
    EACH (i, rest.stms)
        if (keeps[i]) PUSH(arena, &needed.stms, rest.stms.at[i]);
    return rest.outputs.len ? (Stage){0} : needed;
}

static void append_survivor(Scanner *s, const Stage *survivor, Columns batch, ImpExp *count) {
    Nest *n = s->n;
    ImpBuilder *b = n->b;
    ImpExps values = nest_run(n, &s->before, scanner_operands_and(s, s->live), s->op.neutral);
    lower_bind_scalars(s->n->l, s->live, tuple_from(values, 1));
    ImpExps kept = tuple_vars(b, "kept", nest_run(n, survivor, s->filter.values, (ImpExps){0}));
    GEN_IF (b, imp_not(b, is_zero(b, values.at[0])))
        GEN_EXCLUSIVE (b) {
            columns_write(b, batch, count, kept);
            gen_set(b, count, imp_add(b, count, imp_i64(b, 1)));
        }
}

static void filter_batches(Scanner *s, const Stage *survivor, ImpExp *total) {
    Lowering *l = s->n->l;
    ImpBuilder *b = l->b;
    ImpExp *length = imp_i64(b, BATCH);
    Columns batch = columns_new(b, "survivors", SPACE_PRIVATE, s->filter.like, length);
    GEN_FOR_STEP (b, first, s->team.first, s->team.end, length) {
        ImpExp *count = gen_var(b, "count", imp_i64(b, 0));
        ImpExp *end = gen_let(b, "end", imp_min(b, imp_add(b, first, length), s->team.end));
        GEN_INDEPENDENT (b, item, first, end, NULL) {
            nest_enter_item(s->n, item);
            append_survivor(s, survivor, batch, count);
        }
        GEN_INDEPENDENT (b, rank, NULL, filter_room(&s->filter, l, total, count), NULL)
            filter_store(&s->filter, l, imp_add(b, total, rank), columns_read(b, batch, rank));
        gen_set(b, total, imp_add(b, total, count));
    }
}

static void scan_items(Scanner *s, ImpExps carry) {
    GEN_FOR_STEP (s->n->b, item, s->team.first, s->team.end, NULL) {
        nest_enter_item(s->n, item);
        scanner_run_item(s, &s->before, &s->after, (Values){0}, carry);
    }
}

void scan_alone(Scanner *s, ImpExps carry) {
    Nest *n = s->n;
    ImpBuilder *b = n->b;
    Stage survivor = s->filter.stm ? survivor_stage(s) : (Stage){0};
    size_t bytes = tuple_bytes(carry) + tuple_bytes(tuple_like(b, s->live));
    if (n->needs_scratch || n->tiny || bytes > MOST_BATCHED_BYTES) {
        scan_items(s, carry);
    } else if (survivor.block) {
        filter_batches(s, &survivor, carry.at[0]);
    } else if (nest_has_one_row(n)) {
        scan_batches(s, carry);
    } else {
        GEN_IF (b, exceeds(b, s->team.width, LEAST_BATCHED_ROW)) scan_batches(s, carry);
        GEN_ELSE (b) scan_items(s, carry);
    }
}
