// product_stage.c: how a block brings one side's values for a few steps into shared memory.
#include "backend_gpu/lower/tiling/product_tiles.h"

// The inverse of edge_row gives the thread that has the row, and its position in the patch.
static ImpExp *spread_row(const Tiler *t, const Edge *e, ImpExp *row) {
    ImpBuilder *b = t->k->b;
    ImpExp *together = imp_i32(b, e->together), *threads = as_i32(b, e->threads);
    ImpExp *group = high_part(b, row, together);
    ImpExp *index =
        imp_add(b, imp_mul(b, high_part(b, group, threads), together), low_part(b, row, together));
    ImpExp *start = imp_mul(b, as_i64(b, low_part(b, group, threads)), e->spread);
    return imp_add(b, imp_add(b, e->first, start), as_i64(b, index));
}

ImpExp *edge_has_row(const Tiler *t, const Edge *e, ImpExp *row) {
    ImpBuilder *b = t->k->b;
    return e->spread ? imp_lt(b, spread_row(t, e, row), e->side->length) : imp_lt(b, row, e->count);
}

ImpExps edge_indices(const Tiler *t, const Edge *e, ImpExps indices, ImpExp *row) {
    ImpBuilder *b = t->k->b;
    ImpExp *repeated = low_part(b, row, imp_i32(b, e->side->along_steps ? 1 : e->loaded));
    if (e->spread) {
        row = imp_select(b, edge_has_row(t, e, row), spread_row(t, e, row), as_i64(b, repeated));
        return side_indices(t->p, e->side, indices, row);
    }
    row = imp_select(b, imp_lt(b, row, e->count), row, repeated);
    return side_indices(t->p, e->side, indices, imp_add(b, e->first, as_i64(b, row)));
}

ImpExp *edge_row(const Tiler *t, const Edge *e, ImpExp *place, ImpExp *index) {
    ImpBuilder *b = t->k->b;
    ImpExp *together = imp_i32(b, e->together), *within = low_part(b, index, together);
    ImpExp *group = imp_mul(b, imp_sub(b, index, within), as_i32(b, e->threads));
    return imp_add(b, imp_add(b, group, within), imp_mul(b, place, together));
}

ImpExp *edge_cell(const Tiler *t, const Edge *e, ImpExp *half, ImpExp *step, ImpExp *row) {
    ImpBuilder *b = t->k->b;
    ImpExp *line = imp_add(b, imp_mul(b, half, as_i32(b, t->depth)), step);
    return imp_add(b, imp_mul(b, line, as_i32(b, e->pitch)), row);
}

static Fetch place_of_load(const Tiler *t, const Edge *e, ImpExp *number) {
    ImpBuilder *b = t->k->b;
    ImpExp *loaded = imp_i32(b, e->loaded), *length = as_i32(b, e->length);
    if (!e->side->along_steps) {
        ImpExp *element = imp_mul(b, number, loaded);
        return (Fetch){low_part(b, element, length), high_part(b, element, length)};
    }
    // A warp reads a sector from each of several rows, whose cells are then in different banks.
    ImpExp *lanes = imp_i32(b, SHALLOWEST / e->loaded), *line = high_part(b, number, lanes);
    ImpExp *sectors = imp_mul(b, high_part(b, line, length), imp_i32(b, SHALLOWEST));
    return (Fetch){low_part(b, line, length),
                   imp_add(b, imp_mul(b, low_part(b, number, lanes), loaded), sectors)};
}

// A load's place is made of fields of its number's bits, so the thread's part and the slot's add
// up. The second is a constant.
static Fetch fetch_at(const Tiler *t, const Edge *e, ImpExp *slot) {
    ImpBuilder *b = t->k->b;
    Fetch later = place_of_load(t, e, imp_mul(b, slot, t->k->threads));
    ImpExp *row = gen_let(b, "row", imp_add(b, e->first_fetch.row, later.row));
    return (Fetch){row, gen_let(b, "step", imp_add(b, e->first_fetch.step, later.step))};
}

static ImpExps fetched_indices(const Tiler *t, const Edge *e, Fetch fetch, ImpExp *start) {
    ImpExps row = edge_indices(t, e, t->batch, fetch.row);
    return product_at_step(t->p, row, imp_add(t->k->b, start, as_i64(t->k->b, fetch.step)));
}

static ImpExps addresses_of(const Tiler *t, const Edge *e, Fetch fetch, ImpExp *start) {
    ImpExps indices = fetched_indices(t, e, fetch, start), addresses = {0};
    EACH (i, e->fetched)
        PUSH(t->k->arena, &addresses,
             affine_at(&t->p->in->box, e->side->piece.reads.at[i].address, indices));
    return addresses;
}

// Vectors are few enough for each to keep its address, which saves working them out at each turn.
void edge_aim(const Tiler *t, Edge *e, ImpExp *start) {
    ImpBuilder *b = t->k->b;
    if (e->loaded == 1) return;
    ImpExps like = {0};
    EACH (i, e->fetched) PUSH(b->arena, &like, imp_i64(b, 0));
    e->addresses = columns_new(b, "addresses", SPACE_PRIVATE, like, e->fetches);
    GEN_UNROLLED (b, slot, as_i32(b, e->fetches))
        columns_write(b, e->addresses, slot, addresses_of(t, e, fetch_at(t, e, slot), start));
}

static void fetch_vectors(const Tiler *t, const Edge *e, ImpExp *slot, ImpExp *exists) {
    ImpBuilder *b = t->k->b;
    ImpExps addresses = columns_read(b, e->addresses, slot);
    EACH (i, addresses) {
        const LinearRead *read = &e->side->piece.reads.at[i];
        GEN_IF (b, exists)
            gen_vector(b, read->array.elem, (size_t)e->loaded, e->fetched.at[i].memory,
                       imp_mul(b, slot, imp_i32(b, e->loaded)), read->array.memory,
                       addresses.at[i]);
        ImpExp *stride = imp_mul(b, term_exp(b, read->address.slopes[t->p->rank]), t->depth);
        addresses.at[i] = imp_add(b, addresses.at[i], stride);
    }
    columns_write(b, e->addresses, slot, addresses);
}

void edge_fetch(const Tiler *t, const Edge *e, ImpExp *start, ImpExp *left) {
    ImpBuilder *b = t->k->b;
    if (!e->fetched.len) return;
    GEN_UNROLLED (b, slot, as_i32(b, e->fetches)) {
        Fetch fetch = fetch_at(t, e, slot);
        ImpExp *exists = imp_lt(b, fetch.step, left);
        if (e->loaded > 1) {
            fetch_vectors(t, e, slot, exists);
        } else {
            ImpExps addresses = addresses_of(t, e, fetch, start);
            GEN_IF (b, exists)
                EACH (i, addresses) {
                    ArrayRef array = e->side->piece.reads.at[i].array;
                    gen_write(b, e->fetched.at[i].memory, slot,
                              gen_read(b, "x", array.elem, array.memory, addresses.at[i]));
                }
        }
    }
}

static ImpExps compute_staged(const Tiler *t, const Edge *e, Fetch fetch, ImpExp *start,
                              ImpExp *slot) {
    ImpExps read = columns_read(t->k->b, e->fetched, slot);
    EACH (i, read) lower_bind_scalar(t->p->n->l, e->side->piece.reads.at[i].value, read.at[i]);
    return piece_run(t->p, &e->side->piece, fetched_indices(t, e, fetch, start));
}

static void stage_fetch(const Tiler *t, const Edge *e, Fetch fetch, ImpExp *slot, ImpExp *half,
                        ImpExp *start) {
    ImpBuilder *b = t->k->b;
    ImpExp *loaded = imp_i32(b, e->loaded);
    bool by_vector = e->loaded > 1 && !e->side->along_steps;
    Columns vectors = {0};
    if (by_vector)
        vectors =
            columns_new(b, "vector", SPACE_PRIVATE, tuple_like(b, e->side->piece.results), loaded);
    GEN_UNROLLED (b, part, loaded) {
        Fetch element = fetch;
        ImpExp **along = e->side->along_steps ? &element.step : &element.row;
        *along = imp_add(b, *along, part);
        ImpExps values =
            compute_staged(t, e, element, start, imp_add(b, imp_mul(b, slot, loaded), part));
        if (by_vector)
            columns_write(b, vectors, part, values);
        else
            columns_write(b, e->staged, edge_cell(t, e, half, element.step, element.row), values);
    }
    EACH (i, vectors)
        gen_vector(b, vectors.at[i].type, (size_t)e->loaded, e->staged.at[i].memory,
                   edge_cell(t, e, half, fetch.step, fetch.row), vectors.at[i].memory,
                   imp_i32(b, 0));
}

void edge_stage(const Tiler *t, const Edge *e, ImpExp *half, ImpExp *start, ImpExp *left) {
    ImpBuilder *b = t->k->b;
    if (!e->staged.len) return;
    // Steps beyond the end are never folded, so they may be staged if that cannot go wrong.
    ImpExp *cells = imp_mul(b, imp_mul(b, e->fetches, t->k->block_size), imp_i64(b, e->loaded));
    ImpExp *all_are_safe = imp_and(b, imp_bool(b, stms_are_harmless(e->side->piece.nest.body.stms)),
                                   imp_eq(b, cells, imp_mul(b, e->length, t->depth)));
    GEN_UNROLLED (b, slot, as_i32(b, e->fetches)) {
        Fetch fetch = fetch_at(t, e, slot);
        GEN_IF (b, imp_or(b, all_are_safe, imp_lt(b, fetch.step, left)))
            stage_fetch(t, e, fetch, slot, half, start);
    }
}

void edge_start(const Tiler *t, Edge *e) {
    ImpBuilder *b = t->k->b;
    Fetch fetch = place_of_load(t, e, t->k->thread);
    e->first_fetch.row = gen_let(b, "fetched_row", fetch.row);
    e->first_fetch.step = gen_let(b, "fetched_step", fetch.step);
    ImpExps like = tuple_like(b, e->side->piece.results), read = {0};
    EACH (i, e->side->piece.reads)
        PUSH(b->arena, &read, imp_int(b, e->side->piece.reads.at[i].array.elem, 0));
    e->staged = columns_new(b, "staged", SPACE_SHARED, like,
                            imp_mul(b, imp_mul(b, e->pitch, t->depth), imp_i64(b, 2)));
    e->fragment = columns_new(b, "fragment", SPACE_PRIVATE, like, e->patch);
    ImpExp *held = imp_mul(b, e->fetches, imp_i64(b, e->loaded));
    e->fetched = columns_new(b, "fetched", SPACE_PRIVATE, read, held);
    // A register that is only ever set under a guard counts as live from the kernel's start.
    if (read.len)
        GEN_UNROLLED (b, i, as_i32(b, held)) columns_write(b, e->fetched, i, read);
}
