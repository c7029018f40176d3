// What a context promises, through the library of demo.arr: threads, asynchronous errors, the
// memory limit, sharing with the application, deep recursion, and the log.
#include <pthread.h>

#include "tests/library/demo_checks.h"

#if defined(DEMO_BACKEND_c)
enum { HAS_DEVICE = 0, ROUNDS = 2000 };
#else
enum { HAS_DEVICE = 1, ROUNDS = 20 };
#endif
enum { THREADS = 4 };

typedef struct {
    Context *ctx; // NULL to make one.
    Config *config;
    const Numbers *shared;
    int32_t number;
    Tally tally;
} Worker;

// Each thread fails with an index of its own, and must be told of that one.
static void work_one_round(Worker *w, Context *ctx, const Numbers *xs) {
    Tally *t = &w->tally;
    int32_t scale = w->number + 1, product = 0;
    Numbers *ys = demo_new_i32_1d(ctx, (int32_t[]){scale, scale, scale}, 3), *out = NULL;
    EXPECT(t, demo_entry_dot(ctx, &product, xs, ys) == DEMO_SUCCESS && product == 6 * scale);
    struct demo_i64_1d *wild = demo_new_i64_1d(ctx, (int64_t[]){700 + w->number}, 1);
    EXPECT(t, demo_entry_gather(ctx, &out, xs, wild) == DEMO_PROGRAM_ERROR && !out);
    char *message = demo_context_get_error(ctx), index[16];
    snprintf(index, sizeof index, "[%d]", 700 + w->number);
    EXPECT(t, message && strstr(message, index));
    free(message);
    demo_free_i64_1d(ctx, wild);
    demo_free_i32_1d(ctx, ys);
}

static void *work(void *data) {
    Worker *w = data;
    Context *ctx = w->ctx ? w->ctx : started(&w->tally, w->config);
    Numbers *own = w->ctx || !ctx ? NULL : demo_new_i32_1d(ctx, (int32_t[]){1, 2, 3}, 3);
    for (int round = 0; ctx && round < ROUNDS; round++)
        work_one_round(w, ctx, own ? own : w->shared);
    demo_free_i32_1d(ctx, own);
    if (!w->ctx) demo_context_free(ctx);
    return NULL;
}

static void test_threads(Tally *t, Config *config, Context *ctx) {
    Numbers *shared = ctx ? demo_new_i32_1d(ctx, (int32_t[]){1, 2, 3}, 3) : NULL;
    Worker workers[THREADS];
    pthread_t threads[THREADS];
    int count = 0;
    for (; count < THREADS; count++) {
        workers[count] = (Worker){ctx, config, shared, count, {0}};
        if (!EXPECT(t, pthread_create(&threads[count], NULL, work, &workers[count]) == 0)) break;
    }
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        EXPECT(t, workers[i].tally.checked >= ROUNDS && workers[i].tally.failed == 0);
    }
    demo_free_i32_1d(ctx, shared);
}

static void test_asynchronous_errors(Tally *t, Context *ctx) {
    Numbers *xs = demo_new_i32_1d(ctx, (int32_t[]){7, 8}, 2), *bad = NULL, *later = NULL;
    struct demo_i64_1d *wild = demo_new_i64_1d(ctx, (int64_t[]){1, 5}, 2),
                       *tame = demo_new_i64_1d(ctx, (int64_t[]){1, 0}, 2);
    int32_t values[2];
    int status = demo_entry_gather(ctx, &bad, xs, wild);
    EXPECT(t, status == (HAS_DEVICE ? DEMO_SUCCESS : DEMO_PROGRAM_ERROR));
    if (status == DEMO_SUCCESS) {
        EXPECT(t, demo_entry_keep(ctx, &later, bad) == DEMO_SUCCESS);
        EXPECT(t, demo_context_sync(ctx) == DEMO_PROGRAM_ERROR);
    }
    EXPECT(t, error_mentions(ctx, "out of bounds") && demo_context_sync(ctx) == DEMO_SUCCESS);
    // The failure has been reported, but what it left must never pass for data.
    for (int i = 0; status == DEMO_SUCCESS && i < 2; i++) {
        EXPECT(t, demo_values_i32_1d(ctx, i ? later : bad, values) == DEMO_PROGRAM_ERROR);
        EXPECT(t, error_mentions(ctx, "has failed"));
    }
    demo_free_i32_1d(ctx, bad);
    demo_free_i32_1d(ctx, later);
    Numbers *good = NULL;
    EXPECT(t, demo_entry_gather(ctx, &good, xs, tame) == DEMO_SUCCESS);
    EXPECT(t, holds_numbers(ctx, good, (int32_t[]){8, 7}, 2));
    demo_free_i32_1d(ctx, good);
    demo_free_i32_1d(ctx, xs);
    demo_free_i64_1d(ctx, wild);
    demo_free_i64_1d(ctx, tame);
}

// The limit is 100,000 bytes. The pool would round 99,000 up past it.
static void test_memory_limit(Tally *t, Context *ctx) {
    Numbers *first = NULL, *second = NULL;
    EXPECT(t, demo_entry_ramp(ctx, &first, 15000) == DEMO_SUCCESS);
    EXPECT(t, demo_entry_ramp(ctx, &second, 15000) == DEMO_OUT_OF_MEMORY && !second);
    EXPECT(t, error_mentions(ctx, "a limit of 100000"));
    demo_free_i32_1d(ctx, first);
    int32_t last = 0;
    EXPECT(t, demo_entry_ramp(ctx, &second, 24750) == DEMO_SUCCESS);
    EXPECT(t, demo_index_i32_1d(ctx, &last, second, 24749) == DEMO_SUCCESS && last == 24749);
    demo_free_i32_1d(ctx, second);
}

static Context *on_same_queue(Tally *t, Context *ctx) {
    Config *config = demo_context_config_new();
#if defined(DEMO_BACKEND_cuda)
    demo_context_config_set_stream(config, demo_context_get_stream(ctx));
#elif defined(DEMO_BACKEND_opencl)
    demo_context_config_set_command_queue(config, demo_context_get_command_queue(ctx));
#endif
    (void)ctx;
    Context *other = started(t, config);
    demo_context_config_free(config);
    return other;
}

// A consuming call through the second context changes the first one's memory, so nothing was
// copied.
static void test_sharing(Tally *t, Context *ctx) {
    Context *other = on_same_queue(t, ctx);
    if (!other) return;
    Numbers *ramp = NULL, *cleared = NULL;
    EXPECT(t, demo_entry_ramp(ctx, &ramp, 4) == DEMO_SUCCESS);
    EXPECT(t, demo_entry_keep(other, &cleared, ramp) == DEMO_PROGRAM_ERROR);
    EXPECT(t, error_mentions(other, "another context"));
    EXPECT(t, demo_free_i32_1d(other, ramp) != 0 && error_mentions(other, "another context"));
    Numbers *wrapped = demo_new_raw_i32_1d(other, demo_values_raw_i32_1d(ctx, ramp), 4);
    EXPECT(t, demo_entry_clear(other, &cleared, wrapped, 2) == DEMO_SUCCESS);
    EXPECT(t, holds_numbers(ctx, ramp, (int32_t[]){0, 1, 0, 3}, 4));
    EXPECT(t, !demo_new_raw_i32_1d(other, 0, 4) && error_mentions(other, "NULL"));
    if (HAS_DEVICE) {
        EXPECT(t, !demo_new_raw_i32_1d(other, demo_values_raw_i32_1d(ctx, ramp), 1 << 28));
        EXPECT(t, error_mentions(other, "bytes"));
    }
#if defined(DEMO_BACKEND_cuda) // Vector loads could not read this where it lies.
    int32_t product = 0;
    Numbers *tail = demo_new_raw_i32_1d(other, demo_values_raw_i32_1d(ctx, ramp) + 4, 3);
    EXPECT(t, demo_entry_dot(other, &product, tail, tail) == DEMO_SUCCESS && product == 10);
    demo_free_i32_1d(other, tail);
#endif
    demo_free_i32_1d(other, wrapped);
    demo_free_i32_1d(other, cleared);
    demo_context_free(other);
    demo_free_i32_1d(ctx, ramp);
}

static void *recurse_without_end(void *data) {
    Worker *w = data;
    int64_t result = -1;
    EXPECT(&w->tally, demo_entry_recurse(w->ctx, &result, 1000000000) == DEMO_PROGRAM_ERROR);
    EXPECT(&w->tally, result == -1 && error_mentions(w->ctx, "recurses too deeply"));
    EXPECT(&w->tally, demo_entry_recurse(w->ctx, &result, 3) == DEMO_SUCCESS && result == 18);
    return NULL;
}

static void test_recursion(Tally *t, Context *ctx) {
    Worker worker = {.ctx = ctx};
    pthread_attr_t small;
    pthread_t thread;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    if (EXPECT(t, pthread_create(&thread, &small, recurse_without_end, &worker) == 0))
        pthread_join(thread, NULL);
    pthread_attr_destroy(&small);
    EXPECT(t, worker.tally.checked == 3 && worker.tally.failed == 0);
}

// api.sh checks that the first call printed nothing.
static void test_traces(Tally *t, Context *ctx) {
    int32_t out = 0;
    char logged[32] = "";
    FILE *log = tmpfile();
    if (!EXPECT(t, log != NULL)) return;
    EXPECT(t, demo_entry_traced(ctx, &out, 1) == DEMO_SUCCESS);
    demo_context_set_logging_file(ctx, log);
    EXPECT(t, demo_entry_traced(ctx, &out, 2) == DEMO_SUCCESS);
    demo_context_set_logging_file(ctx, NULL);
    EXPECT(t, fseek(log, 0, SEEK_SET) == 0 && fgets(logged, sizeof logged, log));
    EXPECT(t, strcmp(logged, "seen: 2\n") == 0);
    fclose(log);
}

static void test_missing_context(Tally *t) {
    int32_t sum = 0;
    EXPECT(t, demo_entry_add(NULL, &sum, 1, 2) != DEMO_SUCCESS && !demo_context_new(NULL));
    char *message = demo_context_get_error(NULL);
    EXPECT(t, message != NULL);
    free(message);
    if (!HAS_DEVICE) return;
    Config *config = demo_context_config_new();
    demo_context_config_set_device(config, "no such device");
    Context *ctx = demo_context_new(config);
    EXPECT(t, error_mentions(ctx, " device"));
    EXPECT(t, demo_entry_add(ctx, &sum, 1, 2) == DEMO_SYSTEM_ERROR && sum == 0);
    EXPECT(t, error_mentions(ctx, "failed to start"));
    demo_context_free(ctx);
    demo_context_config_free(config);
}

static void in_new_context(Tally *t, Config *config, void (*test)(Tally *, Context *)) {
    Context *ctx = started(t, config);
    if (ctx) test(t, ctx);
    demo_context_free(ctx);
}

int main(void) {
    Tally t = {0};
    Config *config = demo_context_config_new();
    test_threads(&t, config, NULL); // First, so that the threads also race to load the driver.
    Context *ctx = started(&t, config);
    if (ctx) {
        EXPECT(&t, *demo_context_get_device_name(ctx) && demo_context_config_count_devices(config));
        test_threads(&t, config, ctx);
        test_sharing(&t, ctx);
        test_recursion(&t, ctx);
        test_traces(&t, ctx);
    }
    demo_context_config_set_async_errors(config, true);
    in_new_context(&t, config, test_asynchronous_errors);
    demo_context_config_set_memory_limit(config, 100000);
    in_new_context(&t, config, test_memory_limit);
    test_missing_context(&t);
    demo_context_config_free(config);
    demo_context_free(ctx);
    return tally_status(&t);
}
