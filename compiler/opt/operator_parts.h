// operator_parts.h: the components of an operator on tuples that can be combined apart.
#ifndef ARRC_OPT_OPERATOR_PARTS_H
#define ARRC_OPT_OPERATOR_PARTS_H

#include "compiler/core/core.h"

// For each component of an operator, the lowest component that it is combined with, at any remove.
size_t *combiner_parts(Arena *arena, const Combiner *combiner);

#endif
