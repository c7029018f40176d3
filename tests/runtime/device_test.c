// Tests of a real driver behind the device table: device_test cuda|opencl [DEVICE]
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "driver/devices.h"
#include "driver/paths.h"
#include "runtime/context.h"
#include "runtime/file.h"
#include "tests/expect.h"
#include "tests/runtime/sample_program.h"

static bool succeeds(ArrContext *ctx, ArrStatus status) {
    if (status != ARR_OK) fprintf(stderr, "  %s\n", arr_buffer_string(&ctx->error));
    return status == ARR_OK;
}

// The largest size is read back without the staging area.
static void test_division(Tally *t, ArrContext *ctx) {
    enum { MOST = 10000 };
    int32_t values[MOST];
    const int64_t counts[] = {0, 1, 65, MOST};
    for (size_t round = 0; round < ARR_COUNT_OF(counts); round++) {
        for (int32_t i = 0; i < MOST; i++) values[i] = i + 1;
        EXPECT(t, succeeds(ctx, sample_divide(ctx, 1000000, values, counts[round])));
        int wrong = 0;
        for (int32_t i = 0; i < MOST; i++)
            wrong += values[i] != (i < counts[round] ? 1000000 / (i + 1) : i + 1);
        EXPECT(t, wrong == 0);
    }
}

static void test_kernel_failure(Tally *t, ArrContext *ctx) {
    int32_t values[] = {1, 2, 0, 3};
    EXPECT(t, sample_divide(ctx, 6, values, 4) == ARR_PROGRAM_ERROR);
    char *message = arr_take_error(ctx);
    EXPECT(t, message && strstr(message, "element 2 of 4") && strstr(message, "at a.arr:1:2"));
    free(message);
    values[2] = 6;
    EXPECT(t, succeeds(ctx, sample_divide(ctx, 6, values, 4)) && values[0] == 6 && values[2] == 1);
}

static void test_copies(Tally *t, ArrContext *ctx) {
    ArrBlock *first = NULL, *second = NULL, *host = NULL;
    char text[13] = "";
    bool done = succeeds(ctx, arr_alloc(ctx, &first, ARR_DEVICE, 12, 1)) &&
                succeeds(ctx, arr_alloc(ctx, &second, ARR_DEVICE, 12, 1)) &&
                succeeds(ctx, arr_alloc(ctx, &host, ARR_HOST, 12, 1)) &&
                succeeds(ctx, arr_write(ctx, host, 0, "abcdefghijkl", 12)) &&
                succeeds(ctx, arr_copy(ctx, first, 0, host, 0, 12)) &&
                succeeds(ctx, arr_copy(ctx, first, 1, first, 0, 5)) && // They overlap.
                succeeds(ctx, arr_write(ctx, first, 8, "XY", 2)) &&
                succeeds(ctx, arr_zero(ctx, first, 11, 1)) &&
                succeeds(ctx, arr_copy(ctx, second, 1, first, 1, 11)) &&
                succeeds(ctx, arr_copy(ctx, host, 0, second, 1, 11)) &&
                succeeds(ctx, arr_read(ctx, text, host, 0, 12));
    EXPECT(t, done && memcmp(text, "abcdeghXYk\0l", 12) == 0);
    arr_release(ctx, &first);
    arr_release(ctx, &second);
    arr_release(ctx, &host);
}

// It asks for all the shared memory there is, which on CUDA takes an opt-in.
static void test_shared_memory(Tally *t, ArrContext *ctx) {
    int32_t values[64];
    for (int32_t i = 0; i < 64; i++) values[i] = i;
    ArrBlock *block = NULL;
    ArrLaunch launch = {{1, 1, 1}, {64, 1, 1}, arr_get_size_max(ctx, ARR_MAX_SHARED_MEMORY)};
    bool done =
        succeeds(ctx, arr_alloc(ctx, &block, ARR_DEVICE, 64, 4)) &&
        succeeds(ctx, arr_write(ctx, block, 0, values, sizeof values)) &&
        succeeds(ctx, arr_launch(ctx, SAMPLE_KERNEL_REVERSE, &launch, (const void *[]){block})) &&
        succeeds(ctx, arr_read(ctx, values, block, 0, sizeof values));
    EXPECT(t, done && values[0] == 63 && values[63] == 0);
    arr_release(ctx, &block);
}

static void test_context(Tally *t, ArrConfig *config) {
    ArrContext *ctx;
    ArrStatus status = arr_context_new(config, &ctx);
    if (EXPECT(t, succeeds(ctx, status)) && EXPECT(t, succeeds(ctx, arr_enter(ctx)))) {
        test_division(t, ctx);
        test_kernel_failure(t, ctx);
        test_copies(t, ctx);
        test_shared_memory(t, ctx);
        char *report = arr_report(ctx);
        EXPECT(t, report && strstr(report, "{\"name\": \"divide\", \"count\": 5,"));
        free(report);
        EXPECT(t, succeeds(ctx, arr_leave(ctx, ARR_OK)));
    }
    EXPECT(t, arr_context_close(ctx, NULL) == ARR_OK);
}

static void test_rejected_kernels(Tally *t, ArrConfig *config) {
    arr_config_add_build_option(config, "-Dvalues=1nonsense");
    ArrContext *ctx;
    EXPECT(t, arr_context_new(config, &ctx) == ARR_SYSTEM_ERROR);
    EXPECT(t,
           strstr(arr_buffer_string(&ctx->error), "error: ") != NULL); // From the compiler's log.
    arr_context_free(ctx);
}

static void damage_files(Arena *arena, const char *folder) {
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, NULL);
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            arr_file_replace(arena_format(arena, "%s/%s", folder, entries[i]->d_name), "damage", 6,
                             0600);
        free(entries[i]);
    }
    if (count >= 0) free(entries);
}

static void test_driver(Tally *t, Arena *arena, Backend backend, const char *device) {
    const char *cache = scratch_folder_new(arena);
    if (!EXPECT(t, cache != NULL)) return;
    ArrProgram program =
        sample_program(backend == BACKEND_CUDA ? ARR_BACKEND_CUDA : ARR_BACKEND_OPENCL);
    ArrConfig *config = arr_config_new(&program);
    arr_config_set_device(config, device);
    arr_config_set_cache_dir(config, cache);
    arr_config_set_size(config, "main.block_size", 64);
    arr_config_set_profiling(config, true);
    test_context(t, config);
    test_context(t, config); // From the cache.
    damage_files(arena, cache);
    test_context(t, config);
    test_rejected_kernels(t, config);
    arr_config_free(config);
    scratch_folder_remove(cache);
}

int main(int argc, char **argv) {
    Tally t = {0};
    Arena arena = {0};
    Backend backend = argc > 1 && strcmp(argv[1], "cuda") == 0 ? BACKEND_CUDA : BACKEND_OPENCL;
    const char *device = argc > 2 ? argv[2] : "", *name;
    const char *absence = devices_find(&arena, backend, device, NULL, &name);
    if (absence)
        printf("skipped: %s\n", absence);
    else
        test_driver(&t, &arena, backend, device);
    int status = absence ? TEST_SKIPPED : tally_status(&t);
    arena_release(&arena);
    return status;
}
