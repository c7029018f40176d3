// cause.h: what an errno value means, for any thread; strerror may share one buffer between them.
#ifndef ARRC_RUNTIME_CAUSE_H
#define ARRC_RUNTIME_CAUSE_H

#include <errno.h>

#include "rts_include/runtime.h"

typedef struct {
    char text[96];
} ArrCause;

ARR_API ArrCause arr_cause(int error_number);

// A string that lasts to the end of the full expression.
#define ARR_CAUSE(error_number) (arr_cause(error_number).text)

#endif
