// abreast.c: one thread keeps a total for each of a run of rows, and applies one item to all
// of them before the next. The innermost loop is then over rows, so it fills a CPU's vectors when
// rows are neighbours in memory, as for sums or scans of columns, or when each item is a loop of
// its own, as in a search for the nearest centre. Each row's items stay in order.
#include "backend_gpu/lower/rows/abreast.h"

#include "backend_gpu/lower/kernel/emit.h"
#include "backend_gpu/lower/rows/rows.h"
#include "backend_gpu/plan/traits.h"

enum {
    TOTALS_BYTES = 16 << 10, // They stay in the first-level cache.
    TURNED_ROWS = 64,
    FEWEST_COLUMNS = 2,
    LEAST_REUSE = 4,
    LEAST_CHUNK_ITEMS = 1 << 15,
    TYPICAL_LOOP_LENGTH = 16,
    NARROWEST_SCANNED_RUN = 16 * IMP_LANES, // Narrower strips of a matrix defeat prefetching.
};

typedef struct {
    Kernel *k;
    Operator op;
    const Stage *stage; // Computes the operands.
    Values operands;
    size_t across; // The level along which rows are taken.
    // Matrices of which each item goes through its row's part. A run's parts are first transposed.
    Values turned;
    // On the host.
    ImpExp *abreast; // A constant: the most rows in a run.
    ImpExp *run_length, *runs, *chunks, *chunk_length;
    Unflattener to_run, to_block;
    Columns partials;
    // In a kernel: the outer indices of the run's first row, and how many rows it has.
    ImpExps first;
    ImpExp *count;
} Abreast;

typedef struct {
    const Value *from, *row;
    Value *to;
} Redirection;

static void redirect_read(Visitor *v, Stm *s) {
    const Redirection *r = v->data;
    if (s->kind == STM_INDEX && s->index.array == r->from && s->index.indices.at[0] == r->row)
        s->index.array = r->to;
}

static void redirect_reads(const Nest *n, Redirection r) {
    block_visit(&(Visitor){.block = block_visit, .stm = redirect_read, .data = &r},
                &(Block){.stms = n->body.stms});
}

Values turned_open(const Nest *n, size_t level, Values turned, const ArrayRef *copies) {
    Values stand_ins = values_copy(n->l->arena, turned);
    EACH (i, turned) {
        stand_ins.at[i] = core_value(n->l->program, turned.at[i]->type, NULL);
        lower_bind_array(n->l, stand_ins.at[i], copies[i]);
        redirect_reads(n, (Redirection){turned.at[i], n->indices.at[level], stand_ins.at[i]});
    }
    return stand_ins;
}

void turned_close(const Nest *n, size_t level, Values turned, Values stand_ins) {
    EACH (i, turned)
        redirect_reads(n, (Redirection){stand_ins.at[i], n->indices.at[level], turned.at[i]});
}

// Whether every read within an item's loops suits rows abreast, once some matrices are turned.
static bool find_turned(Nest *n, Abreast *a) {
    Map seen = {0};
    bool loops = false;
    EACH (i, n->survey.reads) {
        const Access *read = &n->survey.reads.at[i];
        loops |= read->in_loop;
        if (!read->in_loop || access_ignores(read, a->across) ||
            access_is_adjacent(read, a->across))
            continue;
        if (!access_ignores(read, n->inner) || read->array != read->read->index.array ||
            read->array->type.rank != 2 ||
            read->read->index.indices.at[0] != n->indices.at[a->across])
            return false;
        if (map_add(n->l->arena, &seen, read->array))
            PUSH(n->l->arena, &a->turned, (Value *)read->array);
    }
    return loops;
}

static void enter_row(Abreast *a, ImpExp *offset) {
    ImpBuilder *b = a->k->b;
    ImpExps indices = exps_copy(b->arena, a->first);
    indices.at[a->across] = imp_add(b, offset, indices.at[a->across]);
    nest_enter_row(a->k->nest, indices, imp_bool(b, true));
}

static void enter_run(Abreast *a, ImpExp *run) {
    ImpBuilder *b = a->k->b;
    a->first = unflatten(b, &a->to_run, run);
    ImpExp *first = gen_let(b, "first_row", imp_mul(b, a->first.at[a->across], a->run_length));
    a->first.at[a->across] = first;
    ImpExp *left = imp_sub(b, a->k->nest->widths.at[a->across], first);
    a->count = gen_let(b, "count", imp_min(b, left, a->run_length));
}

// Returns the matrix as it is for the rows of this run.
static ArrayRef turn(Abreast *a, ArrayRef matrix) {
    ImpBuilder *b = a->k->b;
    ImpExp *first = a->first.at[a->across], *length = matrix.dims[1];
    ArrayRef turned = matrix;
    turned.memory =
        gen_block(b, "turned", SPACE_SHARED, matrix.elem, imp_mul(b, length, a->abreast));
    turned.offset = imp_unary(b, OP_NEG, first);
    turned.strides = exps_copy(b->arena, EXPS(imp_i64(b, 1), a->abreast)).at;
    ImpExp *end = gen_let(b, "end", imp_min(b, imp_add(b, first, a->count), matrix.dims[0]));
    GEN_FOR_STEP (b, row, first, end, NULL)
        GEN_FOR (b, column, length) {
            ImpExp *x = ref_read(b, "x", matrix, EXPS(row, column).at);
            ref_write(b, turned, EXPS(row, column).at, x);
        }
    return turned;
}

static Columns neutral_totals(const Abreast *a) {
    ImpBuilder *b = a->k->b;
    Columns totals = columns_new(b, "totals", SPACE_PRIVATE, a->op.neutral, a->abreast);
    GEN_FOR (b, row, a->count) columns_write(b, totals, row, a->op.neutral);
    return totals;
}

// Opens a loop over a chunk's items, and within it one over the run's rows. Returns the row.
static ImpExp *open_items(Abreast *a, ImpExp *chunk) {
    Nest *n = a->k->nest;
    ImpBuilder *b = n->b;
    ImpExp *first = gen_let(b, "first", imp_mul(b, chunk, a->chunk_length));
    ImpExp *end =
        gen_let(b, "end", imp_min(b, imp_add(b, first, a->chunk_length), LAST(n->widths)));
    ImpExp *item = gen_open_for(b, "item", first, end, NULL, false);
    ImpExp *row = gen_open_independent(b, "row", NULL, a->count, NULL);
    enter_row(a, row);
    nest_enter_item(n, item);
    return row;
}

static void close_items(ImpBuilder *b) {
    gen_leave(b);
    gen_leave(b);
}

static Columns fold_run(Abreast *a, ImpExp *chunk) {
    Nest *n = a->k->nest;
    ImpBuilder *b = n->b;
    ArrayRef *copies = NEW_ARRAY(b->arena, ArrayRef, a->turned.len);
    EACH (i, a->turned) copies[i] = turn(a, lower_array(n->l, a->turned.at[i]));
    Columns totals = neutral_totals(a);
    ImpExp *row = open_items(a, chunk);
    Values stand_ins = turned_open(n, a->across, a->turned, copies);
    ImpExps right = nest_run(n, a->stage, a->operands, a->op.neutral);
    turned_close(n, a->across, a->turned, stand_ins);
    columns_write(b, totals, row, operator_apply(&a->op, columns_read(b, totals, row), right));
    close_items(b);
    return totals;
}

static ImpExp *partial_at(const Abreast *a, ImpExp *run, ImpExp *chunk, ImpExp *row) {
    ImpBuilder *b = a->k->b;
    ImpExp *pitch = imp_min(b, a->run_length, a->k->nest->widths.at[a->across]);
    return imp_add(b, row, imp_mul(b, imp_add(b, imp_mul(b, run, a->chunks), chunk), pitch));
}

static void finish_run(Abreast *a, Columns totals) {
    GEN_FOR (a->k->b, row, a->count) {
        enter_row(a, row);
        nest_finish_row(a->k->nest, columns_read(a->k->b, totals, row));
    }
}

static void store_partials(const Abreast *a, ImpExp *run, ImpExp *chunk, Columns totals) {
    ImpBuilder *b = a->k->b;
    GEN_FOR (b, row, a->count)
        columns_write(b, a->partials, partial_at(a, run, chunk, row), columns_read(b, totals, row));
}

// The totals of a run's first `chunks` chunks.
static Columns fold_partials_of(const Abreast *a, ImpExp *run, ImpExp *chunks) {
    ImpBuilder *b = a->k->b;
    Columns totals = neutral_totals(a);
    GEN_FOR (b, chunk, chunks)
        GEN_INDEPENDENT (b, row, NULL, a->count, NULL) {
            ImpExps right = columns_read(b, a->partials, partial_at(a, run, chunk, row));
            columns_write(b, totals, row,
                          operator_apply(&a->op, columns_read(b, totals, row), right));
        }
    return totals;
}

// Cuts the rows into runs, and the items into chunks until there are about so many blocks.
static void cut(Abreast *a, ImpExp *blocks) {
    Nest *n = a->k->nest;
    ImpBuilder *b = n->b;
    ImpExps extents = exps_copy(b->arena, (ImpExps){n->widths.at, n->inner, 0});
    ImpExp *rows = extents.at[a->across], *width = LAST(n->widths);
    extents.at[a->across] = gen_let(b, "runs", imp_div_up(b, rows, a->run_length));
    a->to_run = unflattener_new(n->l, extents);
    a->runs = gen_let(b, "runs", unflattener_size(b, &a->to_run));
    ImpExp *pitch = at_least(b, imp_min(b, rows, a->run_length), 1);
    int64_t items = LEAST_CHUNK_ITEMS / (n->cost >= COST_UNBOUNDED ? TYPICAL_LOOP_LENGTH : 1);
    ImpExp *chunks = at_least(b, imp_quot(b, blocks, at_least(b, a->runs, 1)), 1);
    ImpExp *length =
        imp_max(b, imp_div_up(b, width, chunks), imp_div_up(b, imp_i64(b, items), pitch));
    a->chunk_length = gen_let(b, "chunk_length", length);
    a->chunks = gen_let(b, "chunks", at_least(b, imp_div_up(b, width, a->chunk_length), 1));
    a->to_block = unflattener_new(n->l, EXPS(a->runs, a->chunks));
    ImpExp *count = imp_mul(b, imp_mul(b, a->runs, a->chunks), pitch);
    a->partials = columns_new(b, "partials", SPACE_GLOBAL, a->op.neutral,
                              imp_select(b, exceeds(b, a->chunks, 1), count, imp_i64(b, 0)));
}

static void reduce_chunks(Abreast *a) {
    Kernel *k = a->k;
    ImpBuilder *b = k->b;
    kernel_open(k, "", imp_mul(b, a->runs, a->chunks), NULL);
    histogram_clear(k);
    KERNEL_BLOCKS(k, block) {
        ImpExps place = unflatten(b, &a->to_block, block);
        enter_run(a, place.at[0]);
        Columns totals = fold_run(a, place.at[1]);
        GEN_IF (b, exceeds(b, a->chunks, 1)) store_partials(a, place.at[0], place.at[1], totals);
        GEN_ELSE (b) finish_run(a, totals);
    }
    histogram_merge(k);
    kernel_close(k);
}

static void launch_reduction(Abreast *a) {
    Kernel *k = a->k;
    ImpBuilder *b = k->b;
    histogram_plan(k, 0);
    cut(a, k->grid_size);
    reduce_chunks(a);
    GEN_IF (b, exceeds(b, a->chunks, 1)) {
        kernel_open(k, "_finish", a->runs, NULL);
        KERNEL_BLOCKS(k, run) {
            enter_run(a, run);
            finish_run(a, fold_partials_of(a, run, a->chunks));
        }
        kernel_close(k);
    }
}

// Scans.

static ImpExp *is_last_chunk(const Abreast *a, ImpExp *chunk) {
    return imp_eq(a->k->b, imp_add(a->k->b, chunk, imp_i64(a->k->b, 1)), a->chunks);
}

static void total_chunks(Abreast *a) {
    Kernel *k = a->k;
    ImpBuilder *b = k->b;
    kernel_open(k, "_totals", imp_mul(b, a->runs, a->chunks), NULL);
    KERNEL_BLOCKS(k, block) {
        ImpExps place = unflatten(b, &a->to_block, block);
        enter_run(a, place.at[0]);
        GEN_IF (b, imp_not(b, is_last_chunk(a, place.at[1])))
            store_partials(a, place.at[0], place.at[1], fold_run(a, place.at[1]));
    }
    kernel_close(k);
}

static void scan_chunks(Abreast *a, Scanner *s) {
    Kernel *k = a->k;
    ImpBuilder *b = k->b;
    kernel_open(k, "", imp_mul(b, a->runs, a->chunks), NULL);
    KERNEL_BLOCKS(k, block) {
        ImpExps place = unflatten(b, &a->to_block, block);
        enter_run(a, place.at[0]);
        Columns totals = fold_partials_of(a, place.at[0], place.at[1]);
        ImpExp *row = open_items(a, place.at[1]);
        ImpExps carry = tuple_vars(b, "carry", columns_read(b, totals, row));
        scanner_run_item(s, &s->before, &s->after, (Values){0}, carry);
        columns_write(b, totals, row, carry);
        close_items(b);
        GEN_IF (b, is_last_chunk(a, place.at[1])) finish_run(a, totals);
    }
    kernel_close(k);
}

// Chunks cost a second pass, so there are only enough to give each core one.
static void launch_scan(Abreast *a, Scanner *s) {
    ImpBuilder *b = a->k->b;
    ImpExp *units = gen_get_size_max(b, "units", SIZE_GRID), *lanes = imp_i64(b, IMP_LANES);
    ImpExp *share = imp_div_up(b, nest_size(s->n, s->n->inner), imp_mul(b, units, lanes));
    share = at_least(b, imp_mul(b, share, lanes), NARROWEST_SCANNED_RUN);
    a->run_length = gen_let(b, "run_length", imp_min(b, share, a->abreast));
    cut(a, units);
    GEN_IF (b, exceeds(b, a->chunks, 1)) total_chunks(a);
    scan_chunks(a, s);
}

// Choosing.

ImpExp *turning_pays(Nest *n, Values turned, ImpExp *rows, ImpExp *most_bytes) {
    ImpBuilder *b = n->b;
    if (!turned.len) return imp_bool(b, true);
    ImpExp *bytes = imp_i64(b, 0);
    EACH (i, turned) {
        ArrayRef matrix = lower_array(n->l, turned.at[i]);
        ImpExp *each = imp_mul(b, rows, imp_i64(b, (int64_t)prim_type_bytes(matrix.elem)));
        bytes = imp_add(b, bytes, imp_mul(b, imp_min(b, matrix.dims[1], most_bytes), each));
    }
    return imp_and(b, imp_le(b, bytes, most_bytes), exceeds(b, LAST(n->widths), LEAST_REUSE - 1));
}

// Returns whether there are enough rows.
static ImpExp *plan_for_cpu(Nest *n, Abreast *a) {
    bool heavy = n->cost >= COST_UNBOUNDED;
    a->k = kernel_of_lone_threads(n, "rows_abreast");
    size_t most = TOTALS_BYTES / tuple_bytes(a->op.neutral) / IMP_LANES * IMP_LANES;
    a->abreast = imp_i64(n->b, heavy || most < TURNED_ROWS ? TURNED_ROWS : (int64_t)most);
    a->run_length = a->abreast;
    program_remark(n->l->program, n->span, "plan",
                   "has a version for a CPU with rows side by side");
    return kernel_reaches(a->k, "rows", INT64_MAX, heavy ? IMP_LANES : FEWEST_COLUMNS,
                          n->widths.at[a->across]);
}

size_t kernel_abreast_scan_open(Scanner *s) {
    Nest *n = s->n;
    if (n->l->target.has_warps || n->tiny || n->fastest == n->inner) return 0;
    Abreast a = {
        .op = s->op, .stage = &s->before, .operands = s->scan->scan.operands, .across = n->fastest};
    ImpExp *enough = plan_for_cpu(n, &a);
    GEN_IF (n->b, enough) launch_scan(&a, s);
    gen_open_else(n->b);
    return 1;
}

static size_t open_for_cpu(Nest *n, Abreast *a) {
    ImpBuilder *b = n->b;
    a->op = operator_new(n, n->par->par.reductions);
    a->stage = &n->body;
    a->operands = values_slice(n->body.block->yields, n->par->par.row_count, a->op.neutral.len);
    ImpExp *enough = plan_for_cpu(n, a);
    ImpExp *limit = gen_get_size_max(b, "shared_bytes", SIZE_SHARED_MEMORY);
    ImpExp *pays = turning_pays(n, a->turned, a->abreast, imp_quot(b, limit, imp_i64(b, 2)));
    GEN_IF (b, imp_and(b, enough, pays)) launch_reduction(a);
    gen_open_else(b);
    return 1;
}

size_t kernel_abreast_open(Nest *n) {
    if (!n->epilogue.block || par_scan(n->par) || n->tiny || n->needs_scratch ||
        nest_has_one_row(n))
        return 0;
    bool by_columns = n->fastest != n->inner;
    Abreast a = {.across = by_columns ? n->fastest : n->inner - 1};
    if (!find_turned(n, &a)) {
        if (!by_columns) return 0;
        a.turned.len = 0;
    }
    size_t open = n->l->target.has_warps ? 0 : open_for_cpu(n, &a);
    return open + kernel_jam_open(n, a.turned);
}
