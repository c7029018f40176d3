// intrinsic.h: the implementations of compiler/prelude/intrinsics.arr. Each takes a call that has
// all of its arguments.
#ifndef ARRC_ELABORATE_INTRINSIC_H
#define ARRC_ELABORATE_INTRINSIC_H

#include "compiler/elaborate/elaborator.h"

// clang-format off
#define INTRINSICS(X) \
    /* intrinsic.c */ \
    X(at) X(blank) X(copy) X(transpose) X(flatten) X(unflatten) X(unzip) X(lowest) X(highest) \
    /* parallel.c */ \
    X(generate) X(generate_checked) X(reduce) X(scan) X(filter) X(partition) X(partition2) \
    X(overwrite) X(overwrite_distinct) X(combine) X(emit) X(each) \
    X(scatter_stream) X(hist_stream) \
    X(partition_by) \
    /* derivative.c */ \
    X(jvp) X(vjp) X(custom_vjp) \
    /* subscript.c */ \
    X(flat_index) X(flat_update)
// clang-format on
#define DECLARE_INTRINSIC(name) Static *intrinsic_##name(Elaborator *el, const Callable *call);
INTRINSICS(DECLARE_INTRINSIC)

// The shape that the intrinsic's type parameter of this name stands for in the call.
Static *type_argument(Elaborator *el, const Callable *call, const char *name);
// The shape of `inner`, from a block that was opened after `mark` and is now closed, in terms of
// values outside. It has the type of the parameter `name`, which says what the block does not.
Static *outside_shape(Elaborator *el, const Callable *call, const char *name, Static *inner,
                      uint32_t mark);

// A par's body, between these two calls.
typedef struct {
    Value *index;
    Hints hints;
} ParBody;
ParBody par_open(Elaborator *el);
// As build_par, with the attributes in force. `token` may be NULL.
Values par_close(Elaborator *el, ParBody body, Value *width, Values yields, CoreTypes rows,
                 Combiners reductions, Value *token);

#endif
