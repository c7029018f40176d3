// endurance_test.c: libarrc on several threads with small stacks, and compiling in a loop:
// endurance_test c|opencl|sim. The sanitizers see more, but it counts what is left for itself too.
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/libarrc/harness.h"

enum { THREADS = 4, CALLS = 100, SMALL_STACK = 128 << 10, ROUNDS = 30 };
enum { DEEP_NESTING = 10000, TOO_DEEP_NESTING = 1000000 };

typedef struct {
    const char *device;
    ArrcContext *context;
    ArrcModule *common;
    pthread_barrier_t *all_loaded;
    int32_t number;
    Tally tally;
} Worker;

static void chain_modules(Worker *w, ArrcModule *own) {
    for (int32_t i = 0; i < CALLS; i++) {
        ArrcValue xs = three_integers(w->context, i, 1, 2), doubled = {0}, added = {0}, unused;
        bool ran = succeeds(arrc_call(w->common, "double", &xs, 1, &doubled, 1)) &&
                   succeeds(arrc_call(own, "add", &doubled, 1, &added, 1));
        EXPECT(&w->tally, ran && holds(added, 2 * i + w->number, 2 + w->number, 4 + w->number));
        // Each thread must get its own failure.
        char words[32];
        snprintf(words, sizeof words, "[%d]", 10 + w->number);
        ArrcValue arguments[] = {xs, {ARRC_I64, .scalar.i64 = 10 + w->number}};
        EXPECT(&w->tally, fails(arrc_call(w->common, "pick", arguments, 2, &unused, 1),
                                ARRC_PROGRAM_ERROR, words));
        arrc_array_free(xs.array);
        arrc_array_free(doubled.array);
        arrc_array_free(added.array);
    }
}

// Parsing this alone takes far more stack than the thread has.
static const ArrcError *compile_nested(const Worker *w, size_t depth, ArrcModule **module) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    fputs("entry add (xs: []i32) = map (+ ", out);
    for (size_t i = 0; i < depth; i++) fputc('(', out);
    fprintf(out, "%d", w->number);
    for (size_t i = 0; i < depth; i++) fputc(')', out);
    fputs(") xs", out);
    fclose(out);
    const ArrcError *error = arrc_compile(w->context, &(ArrcSource){.text = text}, module);
    free(text);
    return error;
}

static void *work(void *data) {
    Worker *w = data;
    ArrcContext *private = open_device(w->device);
    EXPECT(&w->tally, private != NULL);
    arrc_context_free(private);
    ArrcModule *own = NULL;
    EXPECT(&w->tally, fails(compile_nested(w, TOO_DEEP_NESTING, &own), ARRC_COMPILE_ERROR,
                            "nested too deeply"));
    succeeds(compile_nested(w, DEEP_NESTING, &own));
    if (EXPECT(&w->tally, own != NULL)) chain_modules(w, own);
    // The thread sanitizer would take a module that is loaded where another lay for that one.
    pthread_barrier_wait(w->all_loaded);
    arrc_module_free(own);

    ArrcValue depth = {ARRC_I64, .scalar.i64 = INT64_MAX}, unused;
    const ArrcError *error = arrc_call(w->common, "descend", &depth, 1, &unused, 1);
    EXPECT(&w->tally, error && strstr(error->message, "recurs"));
    arrc_error_free(error);
    return NULL;
}

static void test_threads(Tally *t, const char *device, ArrcContext *context) {
    ArrcModule *common = compile_text(
        context, "entry double (xs: []i32) = map (* 2) xs\n"
                 "entry pick (xs: []i32) (i: i64) = xs[i]\n"
                 "def down (n: i64) : i64 = if n == 0 then 1 else down (n - 1) / 2 + n\n"
                 "entry descend (n: i64) = down n\n");
    if (!EXPECT(t, common != NULL)) return;
    pthread_attr_t small;
    pthread_attr_init(&small);
    EXPECT(t, pthread_attr_setstacksize(&small, SMALL_STACK) == 0);
    pthread_t threads[THREADS];
    Worker workers[THREADS];
    pthread_barrier_t all_loaded;
    pthread_barrier_init(&all_loaded, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (Worker){device, context, common, &all_loaded, i, {0}};
        if (!EXPECT(t, pthread_create(&threads[i], &small, work, &workers[i]) == 0)) abort();
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        t->checked += workers[i].tally.checked;
        t->failed += workers[i].tally.failed;
    }
    pthread_barrier_destroy(&all_loaded);
    pthread_attr_destroy(&small);
    arrc_module_free(common);
}

static int count_loaded_modules(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    int count = 0;
    for (char line[512]; maps && fgets(line, sizeof line, maps);)
        count += !!strstr(line, "module.so");
    if (maps) fclose(maps);
    return count;
}

static int count_descriptors(void) {
    int count = 0;
    for (int descriptor = 0; descriptor < 1024; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

static void compile_rounds(Tally *t, ArrcContext *context, int rounds) {
    for (int round = 0; round < rounds; round++) {
        ArrcModule *module = compile_text(context, "def table = [1i32, 2, 3]\n"
                                                   "entry add (xs: [3]i32) = map2 (+) xs table");
        ArrcValue xs = three_integers(context, 1, 1, 1), sums = {0};
        EXPECT(t, module && succeeds(arrc_call(module, "add", &xs, 1, &sums, 1)) &&
                      holds(sums, 2, 3, 4));
        EXPECT(t, count_loaded_modules() > 0);
        arrc_array_free(xs.array);
        arrc_array_free(sums.array);
        arrc_module_free(module);
        EXPECT(t, fails(arrc_compile(context, &(ArrcSource){.text = "entry f = 1 + true"}, &module),
                        ARRC_COMPILE_ERROR, "bool"));
    }
}

// malloc keeps a few freed chunks of each size for itself, and counts them as in use.
static void test_compiling_in_a_loop(Tally *t, ArrcContext *context) {
    enum { ALLOWANCE_PER_ROUND = 256 };
    compile_rounds(t, context, ROUNDS / 3);
    int descriptors = count_descriptors();
    struct mallinfo2 before = mallinfo2();
    compile_rounds(t, context, ROUNDS);
    struct mallinfo2 after = mallinfo2();
    EXPECT(t, after.uordblks + after.hblkhd <=
                  before.uordblks + before.hblkhd + (size_t)ROUNDS * ALLOWANCE_PER_ROUND);
    EXPECT(t, count_descriptors() == descriptors);
    EXPECT(t, count_loaded_modules() == 0);
}

int main(int argc, char **argv) {
    const char *device = argc > 1 ? argv[1] : "c";
    ArrcContext *context = open_device(device);
    if (!context) return TEST_SKIPPED;
    Tally t = {0};
    test_threads(&t, device, context);
    test_compiling_in_a_loop(&t, context);
    arrc_context_free(context);
    return tally_status(&t);
}
