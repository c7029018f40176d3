// tape.h: records a run of a counted loop, so that any of its iterations can be replayed.
//
// Each iteration's parameters go on tapes. Recording an array that the loop updates in place would
// cost its whole size every time, so the elements that are read from it are recorded instead, and
// the replay needs no such array. A tape is regular: where a count or a shape varies, an earlier
// run finds its largest value.
#ifndef ARRC_OPT_TAPE_H
#define ARRC_OPT_TAPE_H

#include "compiler/opt/differentiate/reverse.h"

// A value to record, at one place on its tape for each turn of the loops and pars around it.
typedef struct {
    Value *value;
    Values indices;
    Values extents; // The count that goes with each index, then the value's dimensions.
    Values largest; // What each extent never exceeds.
    Value *accumulator, *tape;
} Record;

typedef struct {
    Reverse *r;
    Stm *loop;
    Map outside;         // The values that do not vary.
    Map in_place;        // What a replay lacks: updated arrays, and what shares their memory.
    VEC(Record) records; // The parameters that are not updated in place, then the reads.
    size_t param_count;
} Tapes;

// Decides what to record.
Tapes tapes_plan(Reverse *r, Stm *loop);
// Builds the recording run.
void tapes_record(Tapes *t);
// An original block like the loop's body, which takes its reads from the tapes.
Block *tapes_replay_body(Tapes *t);
// Arguments for that block.
Values tapes_arguments(const Tapes *t, Value *index);

#endif
