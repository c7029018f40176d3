// product.h: nests in which each row folds over one range of steps, and many rows need the
// same values at each step, as in a matrix product or an all-pairs simulation. The fold is the
// innermost par's reduction, or a loop or reduction within a map's item.
//
// The rows' levels are parted into two *sides* and a batch. Whatever a step computes from its reads
// for one side alone is *staged*: computed once for a tile, and shared by the other side's rows.
//
// A product is *reduced* if the innermost par reduces items that each have a fold, as in a search
// for the nearest point. That par's level is then the first side, and no product is ever stored.
#ifndef ARRC_LOWER_TILING_PRODUCT_H
#define ARRC_LOWER_TILING_PRODUCT_H

#include "backend_gpu/lower/kernel/operator.h"
#include "backend_gpu/lower/tiling/interior.h"

// A part of the fold's code.
typedef struct {
    Nest nest; // Its body has the statements.
    LinearReads reads;
    Values results;
    size_t cost;
} Piece;

typedef struct {
    VEC(size_t) levels; // Outermost first. The side's rows are these, flattened.
    Piece piece;        // Gives the staged values.
    bool along_steps;   // Its reads are contiguous along the steps, not along its rows.
    // On the host.
    ImpExp *length;
    Unflattener to_indices;
} Side;

typedef enum {
    PRODUCT_MATRIX,    // Both sides have levels and staged values.
    PRODUCT_ALL_PAIRS, // The first has no levels, and the second stages nothing.
    PRODUCT_OWN_ROWS,  // The first has no levels. Staging only makes the second's reads coalesce.
} ProductKind;

typedef struct {
    Nest *n;
    ProductKind kind;
    Interior *in;   // Its levels are the rows', and then the steps.
    size_t rank;    // The rows' levels.
    ImpExp *steps;  // On the host.
    Side sides[2];  // Down, and across. Results are contiguous across, if at all.
    Values carried; // The totals, as a step sees them.
    Values kept;    // What a step takes from its row.
    // `start` gives the first totals, then `kept`, then if `is_optional` whether the row folds.
    Piece start, step;
    bool is_optional;
    const Stm *fold; // NULL if it is the innermost par.
    Stage finish;    // Otherwise, the item's code without it.
    bool is_reduced;
    Operator op; // The innermost par's, if it reduces.
} Product;

// Opens host `if`s that run tiled kernels when they apply, and returns how many `else` blocks it
// leaves open for the general kernel.
size_t product_open(Nest *n);

// For the kernels.

bool product_find(Product *p, Nest *n);
ImpExps product_row_widths(const Product *p);
// One for each level: the batch's widths, and 1 for the sides' levels.
ImpExps product_batch_widths(const Product *p);
// A copy of `indices` in which a side's levels are those of its i64 `row`.
ImpExps side_indices(const Product *p, const Side *side, ImpExps indices, ImpExp *row);
// The rows' indices, and then the step.
ImpExps product_at_step(const Product *p, ImpExps row, ImpExp *step);
// Runs a piece whose reads are bound; the second also makes the reads.
ImpExps piece_run(const Product *p, const Piece *piece, ImpExps indices);
ImpExps piece_read_and_run(const Product *p, const Piece *piece, ImpExps indices);
// One step's new totals.
ImpExps product_step(const Product *p, ImpExps indices, ImpExps totals, ImpExps kept,
                     const ImpExps staged[2]);
// Runs the rest of a row's code and stores its results.
void product_finish(const Product *p, ImpExps row, ImpExps totals);
// In a reduced product: runs the rest of an item's code, and returns its operands.
ImpExps product_operands(const Product *p, ImpExps item, ImpExps totals);

// The innermost par's totals for each of the nest's rows, when its range is cut into parts.
typedef struct {
    ImpExp *count; // On the host.
    Columns totals;
} Parts;
// In host code. There is room for the totals only if `needed`.
Parts parts_new(const Product *p, ImpExp *count, ImpExp *needed);
// `row` starts with the nest's outer indices.
void parts_store(const Product *p, Parts parts, ImpExp *part, ImpExps row, ImpExps totals);
// In host code: launches a kernel that combines each row's parts in order, and finishes it.
void parts_combine(const Product *p, Kernel *k, Parts parts);

// Each opens some host `if`s as product_open does, to be taken only if `applies`.
size_t product_open_tiles(const Product *p, ImpExp *applies);
size_t product_open_batch(const Product *p, ImpExp *applies);
size_t product_open_panels(const Product *p, ImpExp *applies);

#endif
