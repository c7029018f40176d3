// call_tape.h: records the results of a tree of calls, so that reverse mode need not compute them
// again at each level of it.
//
// A call's record is the position of its results, then the records of the calls that it makes, then
// its results. Floats are kept as floats, so that an outer derivative can pass through the tape.
#ifndef ARRC_OPT_CALL_TAPE_H
#define ARRC_OPT_CALL_TAPE_H

#include "compiler/opt/differentiate/ad.h"

// A tape is these values, in this order. Each position is used in one of the two arrays.
enum { TAPE_CAPACITY, TAPE_FLOATS, TAPE_INTEGERS, TAPE_POSITION, TAPE_PARTS };

Values call_tape_start(Builder *b);
// Adds a parameter for each part of a tape to the open block.
Values call_tape_params(Builder *b, bool consumed);
// These kill the tape and return the new one.
// Leaves room for the position of a call's results.
Values call_tape_begin_record(Builder *b, Values tape);
// Ends the record that began at `start`.
Values call_tape_end_record(Builder *b, Values tape, Value *start, Values results);
// The results in the record at `*position`, which then moves past it. They have the types of
// `like`, a call's results.
Values call_tape_read(Builder *b, Values tape, Value **position, Values like);

#endif
