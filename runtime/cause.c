// cause.c: see cause.h.
#include "runtime/cause.h"

#include <stdio.h>
#include <string.h>

ArrCause arr_cause(int error_number) {
    ArrCause cause;
#if defined(__GLIBC__) && defined(_GNU_SOURCE) // An application may compile a library so.
    char room[sizeof cause.text];
    snprintf(cause.text, sizeof cause.text, "%s", strerror_r(error_number, room, sizeof room));
#else
    if (strerror_r(error_number, cause.text, sizeof cause.text) != 0)
        snprintf(cause.text, sizeof cause.text, "error %d", error_number);
#endif
    return cause;
}
