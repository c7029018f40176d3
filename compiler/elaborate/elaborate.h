// elaborate.h: from the checked syntax tree to Core, by partial evaluation.
//
// The language keeps functions out of arrays, branches and loop parameters, so every function,
// module and record is known at compile time. One evaluator runs each entry point over such static
// values and emits Core for the scalars and arrays at their leaves:
//
//   def main (xs: []f32) = map (\x -> (x * x, 1)) xs
//   => ys, ones = par i < n { x = index xs[i]; y = mul x x; yield y, 1 }
#ifndef ARRC_ELABORATE_ELABORATE_H
#define ARRC_ELABORATE_ELABORATE_H

#include "compiler/core/core.h"
#include "compiler/syntax/ast.h"

// `source` must have been checked. Only what the entry points use is elaborated. Uses the scratch
// arena. A program beyond the evaluator's limits gets an error, and compilation_reject.
Program *elaborate_program(Compilation *c, const SourceProgram *source);

#endif
