// fuse_prefix.c: makes the consumer of a scan read it at the consumer's own index, so that Merge
// can join the two. A read of the element before is a read of the exclusive prefix:
//
//   s = scan ...; par i { if i == 0 then 0 else s[i - 1] }   =>   par i { ... else exclusive[i] }
//
// And a map that reads a scan backward runs backward, and is seen through a reversed view.
#include "compiler/opt/affine.h"
#include "compiler/opt/fuse.h"
#include "compiler/opt/rewrite.h"
#include "compiler/opt/traits.h"

typedef struct {
    Program *program;
    Map exclusive_rows; // From inclusive ones.
    const Stm *par;     // The innermost around the statement.
    bool changed;
} Aligner;

// The scan whose prefixes, or functions of them, are the elements of this row of `par`'s width.
static Stm *scan_behind(const Value *row, const Stm *par) {
    const Stm *producer = value_def(row, STM_PAR);
    if (!par || !producer || value_position(row) >= producer->par.row_count ||
        producer->par.level != LEVEL_SEQUENTIAL ||
        !same_extent(producer->par.width, par->par.width))
        return NULL;
    return par_scan(producer);
}

static Affine from_index(const Stm *par, Value *subscript) {
    return affine_difference(affine_of(subscript), affine_term(par_index(par)));
}

// `rotate (-1)` reads at select(i + r < n, i + r, i + r - n), where r is -1 mod n.
static bool is_previous_or_last(const Stm *par, const Value *subscript) {
    const Stm *choice = value_prim(subscript, OP_SELECT);
    const Stm *test = choice ? value_prim(choice->prim.args[0], OP_LT) : NULL;
    if (!test || test->prim.args[0] != choice->prim.args[1]) return false;
    Value *length = test->prim.args[1];
    Affine shift = from_index(par, choice->prim.args[1]);
    Affine wrapped = affine_difference(affine_of(choice->prim.args[1]), affine_of(length));
    const Stm *rest = shift.len == 1 ? value_prim(shift.terms[0].value, OP_MOD) : NULL;
    bool by_remainder = rest && !shift.unknown && !shift.constant && shift.terms[0].factor == 1 &&
                        value_is_int(rest->prim.args[0], -1) && rest->prim.args[1] == length;
    return (by_remainder || affine_is_int(affine_difference(shift, affine_of(length)), -1)) &&
           same_extent(length, par->par.width) &&
           affine_is_int(affine_difference(wrapped, affine_of(choice->prim.args[2])), 0);
}

static void insert_value(Arena *arena, Values *values, size_t position, Value *v) {
    *values = values_copy(arena, *values);
    PUSH(arena, values, v);
    for (size_t i = values->len - 1; i > position; i--) values->at[i] = values->at[i - 1];
    values->at[position] = v;
}

static Value *exclusive_row(Aligner *aligner, const Value *inclusive, Value *prefix) {
    Program *p = aligner->program;
    Value *row = map_get(&aligner->exclusive_rows, inclusive);
    if (row) return row;
    row = core_value(p, inclusive->type, inclusive->name);
    Stm *producer = row->def = inclusive->def;
    insert_value(p->c->arena, &producer->results, producer->par.row_count, row);
    insert_value(p->c->arena, &producer->par.body->yields, producer->par.row_count++, prefix);
    map_put(p->c->scratch, &aligner->exclusive_rows, inclusive, row);
    return row;
}

static bool read_exclusive(Aligner *aligner, Builder *b, Stm *read) {
    Value *array = read->index.array, *subscript = read->index.indices.at[0];
    const Stm *scan = array->type.rank == 1 ? scan_behind(array, aligner->par) : NULL;
    if (!scan) return false;
    const Stm *producer = array->def;
    const Value *prefix = producer->par.body->yields.at[value_position(array)];
    size_t width = scan->scan.operands.len;
    if (prefix->def != scan || value_position(prefix) >= width) return false;
    bool wraps = is_previous_or_last(aligner->par, subscript);
    if (!wraps && !affine_is_int(from_index(aligner->par, subscript), -1)) return false;
    size_t component = value_position(prefix);
    Value *row = exclusive_row(aligner, array, scan->results.at[width + component]);
    Value *index = par_index(aligner->par), *before = build_index(b, row, VALUES(index));
    Value *total = producer->results.at[producer->par.body->yields.len + component];
    if (wraps)
        before =
            build_select(b, build_binary(b, OP_EQ, index, core_i64(b->program, 0)), total, before);
    forward_result(read, before);
    return true;
}

typedef struct {
    const Stm *par;
    size_t backward, others;
} ScanReads;

static void count_scan_read(Visitor *v, Stm *s) {
    ScanReads *reads = v->data;
    if (s->kind != STM_INDEX || !scan_behind(s->index.array, reads->par)) return;
    Affine sum =
        affine_sum(affine_of(s->index.indices.at[0]), 1, affine_term(par_index(reads->par)));
    Value *width = reads->par->par.width;
    if (affine_is_int(affine_difference(affine_of(width), sum), 1) ||
        affine_is_int(affine_difference(affine_of(unclamped(width)), sum), 1))
        reads->backward++;
    else
        reads->others++;
}

static bool reads_scan_backward(Stm *par) {
    EACH (i, par->par.reductions) {
        if (!par->par.reductions.at[i].commutes) return false;
    }
    ScanReads reads = {.par = par};
    block_visit(&(Visitor){.block = block_visit, .stm = count_scan_read, .data = &reads},
                par->par.body);
    return reads.backward && !reads.others && !par_scan(par) &&
           !(traits_of_block(par->par.body).does & DOES_TRACE);
}

static void run_backward(Builder *b, Stm *s) {
    Value *last = build_binary(b, OP_SUB, s->par.width, core_i64(b->program, 1));
    Value *index = build_binary(b, OP_SUB, last, build_open_par(b));
    Block *body = build_close(b, build_inline(b, &(Map){0}, s->par.body, VALUES(index)));
    CoreTypes rows = {0};
    for (size_t row = 0; row < s->par.row_count; row++)
        PUSH(b->arena, &rows, core_row_type(s->results.at[row]->type, 1));
    Values results =
        values_copy(b->arena, build_par(b, s->par.width, body, rows, s->par.reductions));
    LAST(b->block->stms)->attributes = s->attributes;
    add_guards(b->program, LAST(b->block->stms), s->guards);
    EACH (row, rows) {
        View view = view_of_row(b, results.at[row]->type.rank, (Values){0});
        view.offsets.at[0] = last;
        view.steps.at[0].stride = core_i64(b->program, -1);
        results.at[row] = build_view(b, results.at[row], view, value_dims(results.at[row]));
    }
    build_forward(b, s, results);
}

typedef struct {
    Aligner *aligner;
    const Stm *owner;
} Within;

static void align_block(Aligner *aligner, Block *block);

static void align_inner_block(Visitor *v, Block *block) {
    const Within *within = v->data;
    const Stm *outer = within->aligner->par, *owner = within->owner;
    if (owner->kind != STM_IF)
        within->aligner->par = owner->kind == STM_PAR && block == owner->par.body ? owner : NULL;
    align_block(within->aligner, block);
    within->aligner->par = outer;
}

static void align_stm(Builder *b, Stm *s, void *data) {
    Aligner *aligner = data;
    if (s->kind == STM_INDEX && read_exclusive(aligner, b, s)) {
        program_remark(b->program, s->span, "fuse", "reads the scan's exclusive prefix");
        aligner->changed = true;
    }
    if (s->kind != STM_PRIM)
        stm_visit(&(Visitor){.block = align_inner_block, .data = &(Within){aligner, s}}, s);
    if (s->kind == STM_PAR && reads_scan_backward(s)) {
        program_remark(b->program, s->span, "fuse", "runs backward, in the order of its scan");
        run_backward(b, s);
        aligner->changed = true;
    } else {
        build_append(b, s);
    }
}

static void align_block(Aligner *aligner, Block *block) {
    Builder b = builder_start(aligner->program, NULL);
    rewrite_block(&b, block, align_stm, aligner);
}

bool fuse_prefixes(Fusion *f) {
    Program *p = f->program;
    Aligner aligner = {.program = p};
    for (size_t i = 0; i <= p->functions.len; i++) {
        Block *body = i ? p->functions.at[i - 1]->body : p->init;
        if (block_contains(body, STM_SCAN)) align_block(&aligner, body);
    }
    arena_release(p->c->scratch);
    return aligner.changed;
}
