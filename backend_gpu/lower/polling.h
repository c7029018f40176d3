// polling.h: runs a host `while` loop whose condition a kernel computes, without waiting for it
// in every iteration.
#ifndef ARRC_LOWER_POLLING_H
#define ARRC_LOWER_POLLING_H

#include "backend_gpu/lower/lowering.h"

typedef struct {
    Stm *loop;
    ImpExp *condition; // The loop's variable.
    ImpExps state;     // Its other variables, scalars and memory, that an iteration sets.
    // Lowers `body`, which is the loop's without the final read, and sets the variables.
    void (*iterate)(Lowering *l, const Block *body, void *data);
    void *data;
} Polling;

// Whether the loop suits it. If only some obstacle stands in the way, that is left as a remark.
bool loop_can_be_polled(Lowering *l, Stm *loop);
void lower_polled_loop(Lowering *l, const Polling *polling);

#endif
