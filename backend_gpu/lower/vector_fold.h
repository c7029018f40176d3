// vector_fold.h: folds a range of items in one thread, in loops that a CPU's vector units can run.
#ifndef ARRC_LOWER_VECTOR_FOLD_H
#define ARRC_LOWER_VECTOR_FOLD_H

#include "backend_gpu/lower/kernel/operator.h"

// Generates one item's code, and returns its operands.
typedef ImpExps FoldItem(const void *data, ImpExp *index);

// Appends the items from `first` to `end`, both i64, to `total`. An item must use no scratch memory
// and no element that another writes, and `cost` is what one costs.
void vector_fold(const Operator *op, FoldItem *item, const void *data, size_t cost, ImpExp *first,
                 ImpExp *end, ImpExps total);

#endif
