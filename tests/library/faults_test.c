// For each kind of call, and for every n: with the nth allocation or driver call failing, the call
// returns an error, nothing leaks, and the next call succeeds with the right result.
#include <stdlib.h>
#include <string.h>

#include "faulty.h"
#include "tests/expect.h"
#include "tests/library/faults.h"

typedef struct faulty_context Context;
typedef struct faulty_i32_1d Numbers;
typedef struct faulty_opaque_pair Pair;
typedef struct faulty_opaque_arr1d_pair Pairs;
typedef struct faulty_opaque_choice Choice;

typedef enum { RIGHT, REFUSED, WRONG } Outcome;
// It goes no further after a call that fails, and frees what it made.
typedef Outcome Scenario(Context *ctx);

static Outcome judged(bool succeeded, bool is_right) {
    return !succeeded ? REFUSED : is_right ? RIGHT : WRONG;
}

static Outcome run_kernel(Context *ctx) {
    int32_t values[2] = {0}, element = 0;
    Numbers *is = faulty_new_i32_1d(ctx, (int32_t[]){3, 1}, 2), *found = NULL;
    bool succeeded = is && !faulty_entry_lookup(ctx, &found, is) &&
                     !faulty_values_i32_1d(ctx, found, values) &&
                     !faulty_index_i32_1d(ctx, &element, found, 1) && !faulty_context_sync(ctx);
    faulty_free_i32_1d(ctx, is);
    faulty_free_i32_1d(ctx, found);
    return judged(succeeded, values[0] == 9 && values[1] == 3 && element == 3);
}

// Whatever else goes wrong, the kernel's failure must not become a success, nor come up later.
static Outcome fail_in_kernel(Context *ctx) {
    Numbers *is = faulty_new_i32_1d(ctx, (int32_t[]){3, 4}, 2), *found = NULL;
    int status = is ? faulty_entry_lookup(ctx, &found, is) : FAULTY_OUT_OF_MEMORY;
    faulty_free_i32_1d(ctx, is);
    if (status != FAULTY_PROGRAM_ERROR || faults()->fired) return found ? WRONG : REFUSED;
    free(faulty_context_get_error(ctx));
    return RIGHT;
}

static Outcome consume_constant(Context *ctx) {
    int32_t values[4] = {0};
    Numbers *table = NULL, *marked = NULL;
    bool succeeded = !faulty_entry_constant(ctx, &table) &&
                     !faulty_entry_mark(ctx, &marked, table) &&
                     !faulty_values_i32_1d(ctx, marked, values);
    faulty_free_i32_1d(ctx, table);
    faulty_free_i32_1d(ctx, marked);
    return judged(succeeded, values[0] == 7 && values[3] == 9);
}

static Outcome wrap_and_split(Context *ctx) {
    int32_t second = 0;
    Numbers *xs = faulty_new_i32_1d(ctx, (int32_t[]){4, 5, 6}, 3), *wrapped = NULL, *rest = NULL;
    __typeof__(faulty_values_raw_i32_1d(ctx, xs)) raw = xs ? faulty_values_raw_i32_1d(ctx, xs) : 0;
    bool succeeded = raw && (wrapped = faulty_new_raw_i32_1d(ctx, raw, 3)) &&
                     !faulty_entry_halves(ctx, &second, &rest, wrapped);
    bool is_right = succeeded && second == 5 && faulty_shape_i32_1d(ctx, rest)[0] == 2;
    faulty_free_i32_1d(ctx, rest);
    faulty_free_i32_1d(ctx, wrapped);
    faulty_free_i32_1d(ctx, xs);
    return judged(succeeded, is_right);
}

static Outcome build_opaque_values(Context *ctx) {
    Numbers *items = faulty_new_i32_1d(ctx, (int32_t[]){1, 2}, 2), *payload = NULL;
    Pair *pair = NULL, *element = NULL;
    Pairs *pairs = NULL;
    Choice *none = NULL, *some = NULL;
    int32_t count = 0, k = 0, sum = 0;
    bool succeeded = items && !faulty_new_opaque_pair(ctx, &pair, 5, items) &&
                     !faulty_new_opaque_arr1d_pair(ctx, &pairs, (Pair *[]){pair, pair}, 2) &&
                     !faulty_set_opaque_arr1d_pair(ctx, pairs, pair, 1) &&
                     !faulty_index_opaque_arr1d_pair(ctx, &element, pairs, 1) &&
                     !faulty_project_opaque_pair_count(ctx, &count, element) &&
                     !faulty_new_opaque_choice_none(ctx, &none) &&
                     !faulty_new_opaque_choice_some(ctx, &some, items, 2) &&
                     !faulty_destruct_opaque_choice_some(ctx, &payload, &k, some) &&
                     !faulty_entry_first(ctx, &sum, pairs, some);
    faulty_free_i32_1d(ctx, items);
    faulty_free_i32_1d(ctx, payload);
    faulty_free_opaque_pair(ctx, pair);
    faulty_free_opaque_pair(ctx, element);
    faulty_free_opaque_arr1d_pair(ctx, pairs);
    faulty_free_opaque_choice(ctx, none);
    faulty_free_opaque_choice(ctx, some);
    return judged(succeeded, count == 5 && k == 2 && sum == 7);
}

static Outcome store_and_restore(Context *ctx) {
    Choice *none = NULL, *restored = NULL;
    void *bytes = NULL;
    size_t length = 0;
    int variant = -1;
    bool succeeded = !faulty_new_opaque_choice_none(ctx, &none) &&
                     !faulty_store_opaque_choice(ctx, none, &bytes, &length) &&
                     (restored = faulty_restore_opaque_choice(ctx, bytes)) &&
                     (variant = faulty_variant_opaque_choice(ctx, restored)) >= 0;
    free(bytes);
    faulty_free_opaque_choice(ctx, none);
    faulty_free_opaque_choice(ctx, restored);
    return judged(succeeded, variant == 0);
}

static Outcome report_and_clear(Context *ctx) {
    Outcome outcome = run_kernel(ctx);
    char *report = outcome == RIGHT ? faulty_context_report(ctx) : NULL;
    if (outcome == RIGHT)
        outcome = judged(report && !faulty_context_clear_caches(ctx), report && *report == '{');
    free(report);
    return outcome;
}

static Context *new_context(bool is_profiled) {
    struct faulty_context_config *config = faulty_context_config_new();
    faulty_context_config_set_profiling(config, is_profiled);
    faulty_context_config_add_build_option(config, "-DUNUSED");
    Context *ctx = faulty_context_new(config);
    faulty_context_config_free(config);
    return ctx;
}

typedef struct {
    Tally tally;
    long failures, recoveries;
} Run;

static void arm(long n) {
    faults()->countdown = n;
    faults()->fired = NULL;
}

// All that the context holds when it has no values, no idle memory and no unread timers.
static long holdings(Context *ctx) {
    free(faulty_context_report(ctx));
    return faulty_context_clear_caches(ctx) ? -1 : faults()->host_blocks + faults()->driver_objects;
}

// The first sweep meets what the context makes once, on first use; the second can then count.
static void sweep(Run *run, Context *ctx, Scenario *scenario, bool counts) {
    Tally *t = &run->tally;
    for (long n = 1;; n++) {
        int failed_before = t->failed;
        long held = holdings(ctx);
        arm(n);
        Outcome outcome = scenario(ctx);
        Faults fault = *faults();
        arm(0);
        char *message = faulty_context_get_error(ctx);
        // A pool that is refused memory gives back what it has idle, and asks again.
        bool may_recover = !fault.fired || fault.was_allocation;
        EXPECT(t, outcome == REFUSED ? fault.fired && message && *message
                                     : outcome == RIGHT && may_recover && !message);
        if (counts || !fault.fired) EXPECT(t, scenario(ctx) == RIGHT);
        if (t->failed > failed_before)
            fprintf(stderr, "  call %ld, %s: %s\n", n, fault.fired, message ? message : "");
        free(message);
        if (counts && !EXPECT(t, holdings(ctx) == held))
            fprintf(stderr, "  call %ld, %s, leaks\n", n, fault.fired);
        if (!fault.fired) return;
        run->failures += outcome == REFUSED;
        run->recoveries += outcome == RIGHT;
    }
}

// A context may still start: without its cache, or without a platform that cannot list devices.
static void sweep_start(Run *run) {
    Tally *t = &run->tally;
    for (long n = 1;; n++) {
        Faults before = *faults();
        arm(n);
        Context *ctx = new_context(false);
        const char *fired = faults()->fired;
        arm(0);
        char *message = faulty_context_get_error(ctx);
        EXPECT(t, message ? fired && *message : run_kernel(ctx) == RIGHT);
        run->failures += message != NULL;
        run->recoveries += fired && !message;
        free(message);
        faulty_context_free(ctx);
        if (!EXPECT(t, faults()->host_blocks == before.host_blocks &&
                           faults()->driver_objects == before.driver_objects))
            fprintf(stderr, "  call %ld of the start, %s, leaks\n", n, fired);
        if (!fired) return;
    }
}

#if defined(FAULTY_BACKEND_cuda)
static void test_permanent_error(Tally *t, Context *ctx) {
    enum { ILLEGAL_ADDRESS = 700 };
    Numbers *table = NULL;
    EXPECT(t, faulty_entry_constant(ctx, &table) == FAULTY_SUCCESS);
    faults()->code = ILLEGAL_ADDRESS;
    arm(1);
    for (int call = 0; call < 2; call++) {
        EXPECT(t, faulty_context_sync(ctx) == FAULTY_DEVICE_LOST);
        char *message = faulty_context_get_error(ctx);
        EXPECT(t, message && strstr(message, "permanent"));
        free(message);
    }
    faults()->code = 0;
    EXPECT(t, faulty_free_i32_1d(ctx, table) == FAULTY_SUCCESS);
}
#endif

int main(void) {
    static Scenario *const scenarios[] = {run_kernel,      fail_in_kernel,      consume_constant,
                                          wrap_and_split,  build_opaque_values, store_and_restore,
                                          report_and_clear};
    Run run = {0};
    for (int is_profiled = 0; is_profiled < 2; is_profiled++) {
        Context *ctx = new_context(is_profiled);
        if (!is_profiled) sweep_start(&run); // PoCL restarts slowly if no context is left.
        for (size_t i = 0; i < 2 * sizeof scenarios / sizeof *scenarios; i++)
            sweep(&run, ctx, scenarios[i / 2], i % 2);
#if defined(FAULTY_BACKEND_cuda)
        test_permanent_error(&run.tally, ctx);
#endif
        faulty_context_free(ctx);
    }
    EXPECT(&run.tally, faults()->host_blocks == 0 && faults()->driver_objects == 0);
    EXPECT(&run.tally, run.failures > 50 && run.failures > 4 * run.recoveries);
    printf("%ld faults gave errors, and %ld were overcome\n", run.failures, run.recoveries);
    return tally_status(&run.tally);
}
