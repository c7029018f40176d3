// product.c: runs the pieces of a product for its kernels, and lines up its versions.
#include "backend_gpu/lower/tiling/product.h"

#include "backend_gpu/lower/kernel/emit.h"

ImpExps product_row_widths(const Product *p) {
    return exps_copy(p->n->l->arena, (ImpExps){p->n->widths.at, p->rank, 0});
}

ImpExps product_batch_widths(const Product *p) {
    ImpExps widths = product_row_widths(p);
    for (const Side *side = p->sides; side < p->sides + 2; side++)
        EACH (i, side->levels) widths.at[side->levels.at[i]] = imp_i64(p->n->b, 1);
    return widths;
}

ImpExps side_indices(const Product *p, const Side *side, ImpExps indices, ImpExp *row) {
    indices = exps_copy(p->n->l->arena, indices);
    if (!side->levels.len) return indices;
    ImpExps own = unflatten(p->n->b, &side->to_indices, gen_let(p->n->b, "row", row));
    EACH (i, own) indices.at[side->levels.at[i]] = own.at[i];
    return indices;
}

ImpExps product_at_step(const Product *p, ImpExps row, ImpExp *step) {
    ImpExps indices = exps_copy(p->n->l->arena, row);
    PUSH(p->n->l->arena, &indices, step);
    return indices;
}

ImpExps piece_run(const Product *p, const Piece *piece, ImpExps indices) {
    Nest nest = piece->nest;
    interior_bind_indices(p->in, indices);
    return nest_run(&nest, &nest.body, piece->results, (ImpExps){0});
}

ImpExps piece_read_and_run(const Product *p, const Piece *piece, ImpExps indices) {
    EACH (i, piece->reads) interior_read(p->in, &piece->reads.at[i], indices);
    return piece_run(p, piece, indices);
}

static void bind_all(const Product *p, Values values, ImpExps exps) {
    EACH (i, values) lower_bind_scalar(p->n->l, values.at[i], exps.at[i]);
}

ImpExps product_step(const Product *p, ImpExps indices, ImpExps totals, ImpExps kept,
                     const ImpExps staged[2]) {
    bind_all(p, p->carried, totals);
    bind_all(p, p->kept, kept);
    for (size_t s = 0; s < 2; s++) bind_all(p, p->sides[s].piece.results, staged[s]);
    return piece_run(p, &p->step, indices);
}

void product_finish(const Product *p, ImpExps row, ImpExps totals) {
    Nest *n = p->n;
    nest_enter_row(n, row, imp_bool(n->b, true));
    if (!p->fold) {
        nest_finish_row(n, totals);
        return;
    }
    nest_enter_item(n, LAST(row));
    bind_all(p, p->fold->results, totals);
    nest_run(n, &p->finish, (Values){0}, (ImpExps){0});
}

ImpExps product_operands(const Product *p, ImpExps item, ImpExps totals) {
    Nest *n = p->n;
    nest_enter_row(n, item, imp_bool(n->b, true));
    nest_enter_item(n, LAST(item));
    bind_all(p, p->fold->results, totals);
    Values operands = values_slice(n->body.block->yields, n->par->par.row_count, p->op.neutral.len);
    return nest_run(n, &p->finish, operands, p->op.neutral);
}

Parts parts_new(const Product *p, ImpExp *count, ImpExp *needed) {
    ImpBuilder *b = p->n->b;
    ImpExp *all = imp_mul(b, count, nest_size(p->n, p->n->inner));
    return (Parts){count, columns_new(b, "partials", SPACE_GLOBAL, p->op.neutral,
                                      imp_select(b, needed, all, imp_i64(b, 0)))};
}

void parts_store(const Product *p, Parts parts, ImpExp *part, ImpExps row, ImpExps totals) {
    ImpBuilder *b = p->n->b;
    ImpExp *index = part;
    for (size_t level = 0; level < p->n->inner; level++)
        index = imp_add(b, imp_mul(b, index, p->n->widths.at[level]), row.at[level]);
    columns_write(b, parts.totals, index, totals);
}

void parts_combine(const Product *p, Kernel *k, Parts parts) {
    Nest *n = p->n;
    ImpBuilder *b = n->b;
    ImpExp *rows = gen_let(b, "rows", nest_size(n, n->inner));
    Unflattener to_row = unflattener_new(n->l, (ImpExps){n->widths.at, n->inner, 0});
    histogram_plan(k, 0);
    kernel_open(k, "_finish", imp_div_up(b, rows, k->block_size), NULL);
    histogram_clear(k);
    KERNEL_BLOCKS(k, block) {
        ImpExp *row =
            gen_let(b, "row", imp_add(b, imp_mul(b, block, k->block_size), as_i64(b, k->thread)));
        GEN_IF (b, imp_lt(b, row, rows)) {
            ImpExps total = tuple_vars(b, "total", p->op.neutral);
            GEN_FOR (b, part, parts.count) {
                ImpExp *place = imp_add(b, imp_mul(b, part, rows), row);
                operator_append(&p->op, total, columns_read(b, parts.totals, place));
            }
            nest_enter_row(n, unflatten(b, &to_row, row), imp_bool(b, true));
            nest_finish_row(n, total);
        }
    }
    histogram_close(k);
}

// Whether the checks that the pieces leave out hold for every row and step.
static ImpExp *checks_hold(const Product *p) {
    ImpBuilder *b = p->n->b;
    Box *box = &p->in->box;
    box_measure(box);
    ImpExp *holds = box->holds;
    EACH (level, box->widths) {
        holds = imp_and(b, holds, is_zero(b, box->first.at[level]));
        holds = imp_and(b, holds, imp_eq(b, box->end.at[level], box->widths.at[level]));
    }
    return gen_let(b, "has_product", holds);
}

static void measure_side(const Product *p, Side *side) {
    ImpExps widths = {0};
    EACH (i, side->levels) PUSH(p->n->l->arena, &widths, p->n->widths.at[side->levels.at[i]]);
    side->to_indices = unflattener_new(p->n->l, widths);
    side->length = gen_let(p->n->b, "side_length", unflattener_size(p->n->b, &side->to_indices));
}

static void remark_on(const Product *p) {
    static const char *const texts[] = {
        [PRODUCT_MATRIX] = "is tiled like a matrix product, in shared memory and in registers",
        [PRODUCT_ALL_PAIRS] = "is tiled: what all its rows read is staged once for each block",
        [PRODUCT_OWN_ROWS] =
            "has its rows staged a few steps at a time, so that their reads coalesce",
    };
    bool fused = p->sides[0].piece.cost + p->sides[1].piece.cost > 0;
    program_remark(p->n->l->program, p->fold ? p->fold->span : p->n->span, "tiling", "%s%s%s%s",
                   texts[p->kind], p->is_reduced ? "; tiles are reduced and never stored" : "",
                   fused ? "; operands are computed as they are staged" : "",
                   p->is_optional ? "; tiles in which no row needs it are skipped" : "");
}

size_t product_open(Nest *n) {
    Product p = {0};
    if (!product_find(&p, n)) return 0;
    remark_on(&p);
    if (n->epilogue.block) p.op = operator_new(n, n->par->par.reductions);
    for (size_t s = 0; s < 2; s++) measure_side(&p, &p.sides[s]);
    ImpExp *applies = checks_hold(&p);
    size_t versions = n->l->target.has_warps ? 0 : product_open_panels(&p, applies);
    versions += product_open_batch(&p, applies);
    return versions + product_open_tiles(&p, applies);
}
