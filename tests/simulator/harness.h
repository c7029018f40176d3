// harness.h: what the simulator's tests share: compiling CUDA C, and catching what is printed.
#ifndef ARRC_TESTS_SIMULATOR_HARNESS_H
#define ARRC_TESTS_SIMULATOR_HARNESS_H

#include "runtime/file.h"
#include "tests/expect.h"
#include "tests/simulator/driver_api.h"

// Whether NVRTC is there; if not, says why the test is skipped.
bool can_compile(void);
// Appends the PTX of `source`. Each option ends with a newline. Prints NVRTC's errors.
bool compile_to_ptx(const char *source, const char *options, ArrBuffer *ptx);

// Standard output and standard error, while they go to a file.
typedef struct {
    FILE *file;
    int saved[2];
} Capture;

Capture capture_begin(void);
// Restores the streams, and replaces `text` with what was printed.
void capture_end(Capture *capture, ArrBuffer *text);

#endif
