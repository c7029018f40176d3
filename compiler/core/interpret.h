// interpret.h: the reference interpreter. It runs Core as it stands after any pass, planning
// included, and is the oracle that compiled code is compared with.
//
// A failed `assert` is the user's error and comes back as a message. An access out of bounds, an
// array whose extent is not its type's dimension, a size above its `bound`, a clash in a `distinct`
// accumulator or a decision that rests on a blank element is arrc's: compilation_fault. Call these
// functions within compilation_run.
#ifndef ARRC_CORE_INTERPRET_H
#define ARRC_CORE_INTERPRET_H

#include "compiler/core/core.h"

// A leaf of an entry point's argument or result: row-major, a bool in one byte. A scalar has rank 0
// and one element.
typedef struct {
    PrimType elem;
    size_t rank;
    const int64_t *shape;
    const void *data;
} PlainValue;
typedef VEC(PlainValue) PlainValues;

typedef struct {
    // Each may be NULL.
    void (*trace)(void *data, const char *line);
    bool (*tunable)(void *data, Name name, int64_t *value); // False if the user did not set it.
    void *data;
} InterpreterHooks;

typedef struct Interpreter Interpreter;

// The interpreter holds memory outside the arenas: free it, even if a run unwinds.
Interpreter *interpreter_new(Program *p, InterpreterHooks hooks);
void interpreter_free(Interpreter *in);

// Runs an entry point on the leaves of all its parameters, without the dimensions that its function
// takes, and leaves them unchanged. The first run also computes the program's constants. Returns
// NULL and sets `results`, which last until the next run; or returns why the program failed: the
// message, then a line for its position and for each call that led there.
const char *interpreter_run(Interpreter *in, const Function *entry, PlainValues args,
                            PlainValues *results);
// The statements run and the elements copied so far.
uint64_t interpreter_work(const Interpreter *in);

#endif
