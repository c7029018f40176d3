// cause.c: see cause.h.
#include "runtime/cause.h"

#include <stdio.h>
#include <string.h>

ArrCause arr_cause(int error_number) {
    ArrCause cause;
    if (strerror_r(error_number, cause.text, sizeof cause.text) != 0)
        snprintf(cause.text, sizeof cause.text, "error %d", error_number);
    return cause;
}
