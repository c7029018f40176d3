// jam.c: a GPU's version of a reduction whose every item is itself a reduction over its
// row's part of a matrix, as in a search for the nearest centre. A block transposes its rows' parts
// into shared memory. Each thread then runs the inner loops of a few items of a few rows as one
// loop, in which the device's compiler finds that most reads are the same.
#include "backend_gpu/lower/kernel/emit.h"
#include "backend_gpu/lower/rows/abreast.h"
#include "backend_gpu/lower/sequential.h"
#include "backend_gpu/plan/traits.h"

enum {
    BLOCK_SIZE = 128,
    ROWS_EACH = 2,
    ITEMS_AT_ONCE = 8,
    MOST_AT_ONCE = 8,
    FEWEST_ROWS = 1 << 15,
    BRIEF_STEPS = 2048, // A thread takes these in about the time of a launch.
    MOST_INNER_COST = 24,
    MOST_OUTER_COST = 64,
    MOST_TOTAL_BYTES = 16,
};

typedef struct {
    Kernel *k;
    Values turned;
    Stms before, after; // Around the inner reduction, in an item.
    Stm *inner;
    Operator op, inner_op;
    ImpExp *rows_each, *at_once, *block_rows; // On the host.
    ImpExp *first_row;                        // Of the block.
} Jam;

static bool emits(const Stm *s, const void *unused) {
    (void)unused;
    return s->kind == STM_EMIT;
}

// Rows past the end repeat the last, and the last items overlap the ones before, so only what
// follows the loop may have effects.
static bool find_inner_reduction(Nest *n, Jam *jam) {
    size_t position = 0;
    Stms stms = n->body.stms;
    while (position < stms.len && stms.at[position]->kind != STM_PAR) position++;
    if (position == stms.len) return false;
    Stm *inner = jam->inner = stms.at[position];
    jam->before = (Stms){stms.at, position, 0};
    jam->after = (Stms){stms.at + position + 1, stms.len - position - 1, 0};
    if (inner->par.row_count || par_scan(inner) || combiners_take_arrays(inner->par.reductions) ||
        stm_any(inner, emits, NULL) || block_any(&(Block){.stms = jam->before}, emits, NULL))
        return false;
    Block code = {.params = n->indices};
    const Stms lists[] = {n->prologue, n->hoisted, jam->before};
    for (size_t i = 0; i < COUNT_OF(lists); i++) PUSH_ALL(n->l->arena, &code.stms, lists[i]);
    code.yields = values_copy(n->l->arena, VALUES(inner->par.width));
    EACH (i, inner->par.reductions)
        PUSH_ALL(n->l->arena, &code.yields, inner->par.reductions.at[i].neutral);
    Map host = values_set(n->l->arena, block_free_values(n->l->arena, &code));
    EACH (i, code.yields)
        if (!code.yields.at[i]->is_constant && !map_get(&host, code.yields.at[i])) return false;
    return cost_of(inner->par.body->stms) <= MOST_INNER_COST &&
           cost_of(code.stms) + cost_of(jam->after) <= MOST_OUTER_COST;
}

// With an odd pitch, neither a warp's run of the matrix nor its rows meet in a bank much.
static ArrayRef stage_matrix(const Jam *jam, ArrayRef matrix) {
    Kernel *k = jam->k;
    ImpBuilder *b = k->b;
    ImpExp *length = matrix.dims[1], *pitch = imp_add(b, jam->block_rows, imp_i64(b, 1));
    ArrayRef staged = matrix;
    staged.memory = gen_block(b, "turned", SPACE_SHARED, matrix.elem, imp_mul(b, length, pitch));
    staged.offset = imp_unary(b, OP_NEG, jam->first_row);
    staged.strides = exps_copy(b->arena, EXPS(imp_i64(b, 1), pitch)).at;
    ImpExp *rows = imp_min(b, imp_sub(b, matrix.dims[0], jam->first_row), jam->block_rows);
    ImpExp *count = gen_let(b, "count", as_i32(b, imp_mul(b, at_least(b, rows, 0), length)));
    ImpExp *divisor = gen_let(b, "length", imp_convert(b, PRIM_U32, at_least(b, length, 1)));
    GEN_FOR_STEP (b, item, k->thread, count, k->threads) {
        ImpExp *row = as_i32(b, imp_quot(b, imp_convert(b, PRIM_U32, item), divisor));
        row = gen_let(b, "row", row);
        ImpExp *column = as_i64(b, imp_sub(b, item, imp_mul(b, row, as_i32(b, length))));
        ImpExps place = EXPS(imp_add(b, jam->first_row, as_i64(b, row)), column);
        ref_write(b, staged, place.at, ref_read(b, "x", matrix, place.at));
    }
    return staged;
}

static ImpExp *own_row(const Jam *jam, ImpExp *which) {
    ImpBuilder *b = jam->k->b;
    ImpExp *within = imp_add(b, imp_mul(b, which, jam->k->block_size), as_i64(b, jam->k->thread));
    return imp_add(b, jam->first_row, within);
}

static ImpExp *at_most_last(ImpBuilder *b, ImpExp *index, ImpExp *count) {
    return imp_min(b, index, imp_sub(b, count, imp_i64(b, 1)));
}

static void enter_item(const Jam *jam, ImpExp *which, ImpExp *item) {
    Nest *n = jam->k->nest;
    ImpBuilder *b = n->b;
    nest_enter_row(n, EXPS(at_most_last(b, own_row(jam, which), n->widths.at[0])),
                   imp_bool(b, true));
    nest_enter_item(n, item);
    nest_replay_views(n);
    EACH (i, jam->before) lower_stm(n->l, jam->before.at[i]);
}

static void combine_at(const Operator *op, Columns totals, ImpExp *place, ImpExps right) {
    ImpBuilder *b = op->nest->b;
    columns_write(b, totals, place, operator_apply(op, columns_read(b, totals, place), right));
}

static Columns neutral_columns(const Operator *op, ImpExp *count) {
    ImpBuilder *b = op->nest->b;
    Columns totals = columns_new(b, "totals", SPACE_PRIVATE, op->neutral, count);
    GEN_UNROLLED (b, place, count) columns_write(b, totals, place, op->neutral);
    return totals;
}

static Columns run_inner_loops(const Jam *jam, ImpExp *first) {
    Lowering *l = jam->k->nest->l;
    ImpBuilder *b = l->b;
    const Block *body = jam->inner->par.body;
    Columns sums = neutral_columns(&jam->inner_op, imp_mul(b, jam->rows_each, jam->at_once));
    GEN_FOR (b, step, lower_scalar(l, jam->inner->par.width))
        GEN_UNROLLED (b, which, jam->rows_each)
            GEN_UNROLLED (b, next, jam->at_once) {
                enter_item(jam, which, imp_add(b, first, next));
                lower_bind_scalar(l, body->params.at[0], step);
                lower_block(l, body);
                combine_at(&jam->inner_op, sums, imp_add(b, imp_mul(b, which, jam->at_once), next),
                           lower_scalars(l, body->yields));
            }
    return sums;
}

// Of the items from `first` on, those before `fresh` are finished already.
static void finish_items(const Jam *jam, ImpExp *first, ImpExp *fresh, Columns sums,
                         Columns totals) {
    Nest *n = jam->k->nest;
    ImpBuilder *b = n->b;
    Stage rest = {n->body.block, jam->after, n->body.outputs};
    Values operands = values_slice(n->body.block->yields, n->par->par.row_count, totals.len);
    GEN_UNROLLED (b, which, jam->rows_each)
        GEN_UNROLLED (b, next, jam->at_once) {
            ImpExp *item = imp_add(b, first, next);
            GEN_IF (b, imp_and(b, imp_lt(b, own_row(jam, which), n->widths.at[0]),
                               imp_le(b, fresh, item))) {
                enter_item(jam, which, item);
                ImpExps own =
                    columns_read(b, sums, imp_add(b, imp_mul(b, which, jam->at_once), next));
                EACH (i, own) lower_bind_scalar(n->l, jam->inner->results.at[i], own.at[i]);
                combine_at(&jam->op, totals, which, nest_run(n, &rest, operands, jam->op.neutral));
            }
        }
}

static void run_block(Jam *jam) {
    Kernel *k = jam->k;
    Nest *n = k->nest;
    ImpBuilder *b = n->b;
    ArrayRef *staged = NEW_ARRAY(b->arena, ArrayRef, jam->turned.len);
    EACH (i, jam->turned) staged[i] = stage_matrix(jam, lower_array(n->l, jam->turned.at[i]));
    Values stand_ins = turned_open(n, 0, jam->turned, staged);
    gen_barrier(b, FENCE_LOCAL);
    Columns totals = neutral_columns(&jam->op, jam->rows_each);
    GEN_FOR_STEP (b, fresh, imp_i64(b, 0), LAST(n->widths), jam->at_once) {
        ImpExp *first =
            gen_let(b, "first", imp_min(b, fresh, imp_sub(b, LAST(n->widths), jam->at_once)));
        finish_items(jam, first, fresh, run_inner_loops(jam, first), totals);
    }
    turned_close(n, 0, jam->turned, stand_ins);
    GEN_UNROLLED (b, which, jam->rows_each)
        GEN_IF (b, imp_lt(b, own_row(jam, which), n->widths.at[0])) {
            nest_enter_row(n, EXPS(own_row(jam, which)), imp_bool(b, true));
            nest_finish_row(n, columns_read(b, totals, which));
        }
    gen_barrier(b, FENCE_LOCAL);
}

static void launch(Jam *jam) {
    Kernel *k = jam->k;
    ImpBuilder *b = k->b;
    histogram_plan(k, kernel_shared_budget(k));
    kernel_open(k, "", imp_div_up(b, k->nest->widths.at[0], jam->block_rows), NULL);
    histogram_clear(k);
    KERNEL_BLOCKS(k, block) {
        jam->first_row = gen_let(b, "first_row", imp_mul(b, block, jam->block_rows));
        run_block(jam);
    }
    histogram_merge(k);
    kernel_close(k);
}

// Brief rows count for more, since it matters little whether they fill the device.
static ImpExp *rows_that_count(const Jam *jam) {
    Nest *n = jam->k->nest;
    ImpBuilder *b = n->b;
    ImpExp *weight = imp_quot(b, imp_i64(b, BRIEF_STEPS), at_least(b, LAST(n->widths), 1));
    weight = imp_quot(b, weight, at_least(b, lower_scalar(n->l, jam->inner->par.width), 1));
    return imp_mul(b, n->widths.at[0], at_least(b, weight, 1));
}

size_t kernel_jam_open(Nest *n, Values turned) {
    ImpBuilder *b = n->b;
    Jam jam = {.turned = turned};
    if (n->inner != 1 || !turned.len || n->attempts || !find_inner_reduction(n, &jam)) return 0;
    jam.op = operator_new(n, n->par->par.reductions);
    jam.inner_op = operator_new(n, jam.inner->par.reductions);
    size_t bytes = tuple_bytes(jam.inner_op.neutral);
    if (!bytes || bytes > MOST_TOTAL_BYTES) return 0;
    Kernel *k = jam.k = kernel_new(n, "jammed_rows", (KernelDefaults){BLOCK_SIZE, 16, 0});
    int64_t items = bytes > sizeof(double) ? ITEMS_AT_ONCE / 2 : ITEMS_AT_ONCE;
    SizeRange range = {.most = MOST_AT_ONCE};
    jam.rows_each = kernel_size_within(k, "patch_rows", SIZE_REGISTER_TILE, ROWS_EACH, 1, range);
    jam.at_once = kernel_size_within(k, "patch_items", SIZE_REGISTER_TILE, items, items, range);
    jam.block_rows = gen_let(b, "block_rows", imp_mul(b, k->block_size, jam.rows_each));
    ImpExp *pays = turning_pays(n, turned, imp_add(b, jam.block_rows, imp_i64(b, 1)),
                                imp_i64(b, kernel_shared_budget(k)));
    ImpExp *enough = kernel_reaches(k, "rows", FEWEST_ROWS, INT64_MAX, rows_that_count(&jam));
    pays = imp_and(b, pays, imp_le(b, jam.at_once, LAST(n->widths)));
    GEN_IF (b, imp_and(b, enough, pays)) launch(&jam);
    gen_open_else(b);
    program_remark(n->l->program, n->span, "plan",
                   "has a version in which a thread runs several items' loops as one");
    return 1;
}
