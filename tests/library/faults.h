// faults.h: makes a generated library's nth allocation or driver call fail, and counts what the
// library holds. Link with --wrap for each function that faults.c wraps.
#ifndef ARRC_TESTS_FAULTS_H
#define ARRC_TESTS_FAULTS_H

#include <stdbool.h>

typedef struct {
    long countdown;    // The call that brings it to 0 fails. Releases do not count.
    unsigned code;     // What a CUDA call then gives, if not 0.
    const char *fired; // The function that was made to fail.
    bool was_allocation;
    long host_blocks, driver_objects;
} Faults;

Faults *faults(void);

#endif
