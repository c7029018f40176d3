// fuzz.c: the functions that libFuzzer calls in every target.
#include "tests/fuzz/fuzz.h"

#include <signal.h>
#include <string.h>

// libFuzzer can only count wall time, but it takes this signal as a request to finish.
static void finish_run(int cause) {
    signal(cause, SIG_IGN);
    raise(SIGUSR1);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    signal(SIGXCPU, finish_run);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    char *text = calloc(length + 1, 1);
    REQUIRE(text);
    memcpy(text, bytes, length);
    fuzz_target(text, length);
    free(text);
    return 0;
}
