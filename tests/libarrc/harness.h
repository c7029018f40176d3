// harness.h: what libarrc's tests share. They use only the public header.
#ifndef ARRC_TESTS_LIBARRC_HARNESS_H
#define ARRC_TESTS_LIBARRC_HARNESS_H

#include <string.h>

#include "libarrc/arrc.h"
#include "tests/expect.h"

static inline bool succeeds(const ArrcError *error) {
    if (error) fprintf(stderr, "unexpected error: %s\n", error->message);
    bool is_none = !error;
    arrc_error_free(error);
    return is_none;
}

static inline bool fails(const ArrcError *error, ArrcErrorKind kind, const char *words) {
    bool is_expected = error && error->kind == kind && strstr(error->message, words);
    if (error && !is_expected) fprintf(stderr, "error %d: %s\n", (int)error->kind, error->message);
    arrc_error_free(error);
    return is_expected;
}

// The device is "c", "opencl" or "sim". NULL, after saying why, if this machine lacks it.
static inline ArrcContext *open_device(const char *device) {
    bool is_simulator = strcmp(device, "sim") == 0;
    ArrcBackend backend = is_simulator               ? ARRC_BEST // Which looks for NVRTC too.
                          : strcmp(device, "c") == 0 ? ARRC_C
                                                     : ARRC_OPENCL;
    ArrcContext *context;
    const ArrcError *error = arrc_context_new(backend, is_simulator ? "sim" : NULL, &context);
    if (error) printf("skipped: %s\n", error->message);
    arrc_error_free(error);
    return context;
}

static inline ArrcModule *compile_text(ArrcContext *context, const char *text) {
    ArrcModule *module;
    succeeds(arrc_compile(context, &(ArrcSource){.text = text}, &module));
    return module;
}

static inline ArrcValue three_integers(ArrcContext *context, int32_t a, int32_t b, int32_t c) {
    ArrcValue value = {0};
    succeeds(arrc_array_new(context, (ArrcShape){ARRC_I32, 1, (int64_t[]){3}}, (int32_t[]){a, b, c},
                            &value.array));
    return value;
}

static inline bool holds(ArrcValue value, int32_t a, int32_t b, int32_t c) {
    int32_t found[3];
    return value.array && arrc_array_shape(value.array).sizes[0] == 3 &&
           succeeds(arrc_array_read(value.array, found)) && found[0] == a && found[1] == b &&
           found[2] == c;
}

#endif
