// operator.h: tuples of scalars, and the associative operators that combine them.
#ifndef ARRC_LOWER_KERNEL_OPERATOR_H
#define ARRC_LOWER_KERNEL_OPERATOR_H

#include "backend_gpu/lower/kernel/launch.h"

// One block of memory for each component of a tuple.
typedef struct {
    ImpVar *memory;
    PrimType type;
} Column;
typedef VEC(Column) Columns;

// Zeros of these types.
ImpExps tuple_like(ImpBuilder *b, Values values);
ImpExps tuple_like_accesses(ImpBuilder *b, Accesses accesses);
static inline ImpExps tuple_from(ImpExps all, size_t first) {
    return (ImpExps){first ? all.at + first : all.at, all.len - first, 0};
}
ImpExps tuple_vars(ImpBuilder *b, const char *name, ImpExps initial);
void tuple_set(ImpBuilder *b, ImpExps vars, ImpExps values);
ImpExps tuple_shuffle(ImpBuilder *b, Shuffle mode, ImpExps values, ImpExp *lane);
size_t tuple_bytes(ImpExps values);
// A value's bits as an unsigned integer of its width, and back from the low bits of any.
ImpExp *bits_of(ImpBuilder *b, ImpExp *value);
ImpExp *from_bits(ImpBuilder *b, PrimType type, ImpExp *bits);

// Room for `count` tuples with the types of `like`.
Columns columns_new(ImpBuilder *b, const char *name, Space space, ImpExps like, ImpExp *count);
ImpExps columns_read(ImpBuilder *b, Columns columns, ImpExp *index);
void columns_write(ImpBuilder *b, Columns columns, ImpExp *index, ImpExps values);

// All of a par's reductions, or all of its scans, side by side.
typedef struct {
    Nest *nest;
    Combiners combiners; // If there are none, it adds componentwise.
    ImpExps neutral;
    size_t cost;
    bool commutes;
    bool harmless;
    bool rounds; // It has floats, so the grouping of operands shows in the result.
} Operator;

Operator operator_new(Nest *n, Combiners combiners);
Operator operator_of_sums(Nest *n, PrimType type, size_t count);
ImpExps operator_apply(const Operator *op, ImpExps left, ImpExps right);
// Sets `total` to `total` op `right`.
void operator_append(const Operator *op, ImpExps total, ImpExps right);
// Sets `total` to `left` op `total`.
void operator_prepend(const Operator *op, ImpExps left, ImpExps total);

#endif
