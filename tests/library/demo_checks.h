// demo_checks.h: what the tests of demo.arr's library share.
#ifndef ARRC_TESTS_DEMO_CHECKS_H
#define ARRC_TESTS_DEMO_CHECKS_H

#include <stdlib.h>
#include <string.h>

#include "demo.h"
#include "tests/expect.h"

typedef struct demo_context Context;
typedef struct demo_context_config Config;
typedef struct demo_i32_1d Numbers;

// The message is there once.
static inline bool error_mentions(Context *ctx, const char *text) {
    char *message = demo_context_get_error(ctx);
    bool found = message && strstr(message, text);
    if (!found) fprintf(stderr, "  the message is: %s\n", message ? message : "none");
    free(message);
    message = demo_context_get_error(ctx);
    found &= !message;
    free(message);
    return found;
}

// NULL, and a failed check, if it does not start.
static inline Context *started(Tally *t, Config *config) {
    Context *ctx = demo_context_new(config);
    char *message = demo_context_get_error(ctx);
    if (EXPECT(t, !message)) return ctx;
    fprintf(stderr, "%s\n", message);
    free(message);
    demo_context_free(ctx);
    return NULL;
}

static inline bool holds_numbers(Context *ctx, const Numbers *array, const int32_t *wanted,
                                 int64_t count) {
    int32_t found[8];
    return array && count <= 8 && demo_shape_i32_1d(ctx, array)[0] == count &&
           demo_values_i32_1d(ctx, array, found) == DEMO_SUCCESS &&
           memcmp(found, wanted, (size_t)count * sizeof *found) == 0;
}

#endif
