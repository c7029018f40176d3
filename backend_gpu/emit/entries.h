// entries.h: the table of a program's entry points, and the functions that adapt them to the
// runtime's calling convention.
#ifndef ARRC_EMIT_ENTRIES_H
#define ARRC_EMIT_ENTRIES_H

#include "backend_gpu/emit/writer.h"

// What some host code can come to use, through calls too, each once.
typedef struct {
    VEC(const ImpSize *) sizes;
    VEC(const KernelFacts *) kernels;
} Reach;

Reach reach_of(Emitter *e, ImpBlock *code);
void put_kernel_numbers(Writer *w, Reach reach); // As an array that ends with -1.
// Defines `arr_types` and `arr_entries`, unless there are no entry points. Gives the members of
// the ArrProgram that refer to them.
const char *write_entries(Writer *w);

#endif
