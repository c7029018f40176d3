// Tests of the runtime above the device table, on a mock: failures at every call, the number of
// waits, the pool, and named sizes.
#include <stdlib.h>
#include <string.h>

#include "runtime/context.h"
#include "runtime/tuning.h"
#include "tests/expect.h"
#include "tests/runtime/mock_device.h"
#include "tests/runtime/sample_program.h"

static bool error_has(ArrContext *ctx, const char *text) {
    char *message = arr_take_error(ctx);
    bool has = message && strstr(message, text);
    if (!has) fprintf(stderr, "  the message is: %s\n", message ? message : "none");
    free(message);
    return has;
}

static ArrStatus use_everything(ArrContext *ctx) {
    int32_t values[100] = {0};
    ArrStatus status = sample_divide(ctx, 1, values, 100);
    if (status == ARR_OK) status = arr_clear_caches(ctx);
    if (status == ARR_OK) status = sample_divide(ctx, 1, values, 50);
    if (status != ARR_OK) return status;
    char *report = arr_report(ctx);
    status = report ? ARR_OK : ARR_SYSTEM_ERROR;
    free(report);
    return status;
}

// Whichever call fails, that is reported, nothing leaks, and a context that opened stays usable.
static void test_every_failure(Tally *t, ArrConfig *config) {
    arr_config_set_profiling(config, true);
    for (int failing = 1;; failing++) {
        MockState state = {.failing_call = failing};
        ArrContext *ctx;
        ArrStatus opening = mock_context_new(config, &state, &ctx);
        ArrStatus work = opening == ARR_OK ? use_everything(ctx) : opening;
        EXPECT(t, (work != ARR_OK) == (state.calls >= failing));
        if (work != ARR_OK) EXPECT(t, error_has(ctx, "the planted failure"));
        if (work != ARR_OK && opening == ARR_OK) EXPECT(t, use_everything(ctx) == ARR_OK);
        ArrStatus closing = arr_context_close(ctx, NULL);
        EXPECT(t, (work != ARR_OK || closing != ARR_OK) == (state.calls >= failing));
        if (!EXPECT(t, state.open_devices == 0 && state.live_bytes == 0 && state.live_timers == 0 &&
                           state.live_kernels == 0))
            fprintf(stderr, "  when call %d fails\n", failing);
        if (state.calls < failing) break;
    }
    arr_config_set_profiling(config, false);
}

static void test_waits(Tally *t, ArrConfig *config) {
    arr_config_set_async_errors(config, true);
    MockState state = {0};
    ArrContext *ctx;
    int32_t values[4] = {0};
    EXPECT(t, mock_context_new(config, &state, &ctx) == ARR_OK && state.waits == 0);
    EXPECT(t, sample_divide(ctx, 1, values, 4) == ARR_OK);
    EXPECT(t, state.waits == 1 && state.reads == 2); // The result and the failure record together.
    EXPECT(t, arr_sync(ctx) == ARR_OK && arr_check_failure(ctx) == ARR_OK && state.waits == 1);

    ArrBlock *block = NULL;
    EXPECT(t, arr_alloc(ctx, &block, ARR_DEVICE, 1, 4) == ARR_OK &&
                  arr_read(ctx, values, block, 0, 4) == ARR_OK);
    EXPECT(t, state.waits == 2 && state.reads == 3); // No kernel can have failed since.
    arr_release(ctx, &block);
    arr_context_free(ctx);
    arr_config_set_async_errors(config, false);
}

static void test_pool_reuse(Tally *t, ArrContext *ctx, MockState *state) {
    ArrBlock *a = NULL, *b = NULL;
    int before = state->allocations;
    for (int round = 0; round < 100; round++) {
        EXPECT(t, arr_alloc(ctx, &b, ARR_DEVICE, 100000 - round, 4) == ARR_OK && b != a);
        arr_assign(ctx, &a, b);
    }
    EXPECT(t, state->allocations == before + 2 && a->references == 2);
    arr_assign(ctx, &a, a);
    arr_release(ctx, &b);
    EXPECT(t, b == NULL && a->references == 1);

    // An array that keeps growing does not keep all its old blocks.
    size_t most = 0;
    for (int64_t megabytes = 1; megabytes <= 1000; megabytes++) {
        EXPECT(t, arr_alloc(ctx, &a, ARR_DEVICE, megabytes, 1 << 20) == ARR_OK);
        if (state->live_bytes > most) most = state->live_bytes;
    }
    EXPECT(t, most < (size_t)1350 << 20);

    // And the blocks that are left serve all its sizes again.
    before = state->allocations;
    for (int64_t megabytes = 1; megabytes <= 1000; megabytes++)
        EXPECT(t, arr_alloc(ctx, &a, ARR_DEVICE, megabytes, 1 << 20) == ARR_OK);
    EXPECT(t, state->allocations == before);
    arr_release(ctx, &a);
}

static void test_pool_limits(Tally *t, ArrContext *ctx, MockState *state) {
    ArrBlock *block = NULL;
    EXPECT(t, arr_clear_caches(ctx) == ARR_OK);
    state->memory_bytes = 1 << 20;
    EXPECT(t, arr_alloc(ctx, &block, ARR_DEVICE, 400, 1000) == ARR_OK);
    EXPECT(t,
           arr_alloc(ctx, &block, ARR_DEVICE, 900, 1000) == ARR_OK); // Once the idle one has gone.
    EXPECT(t, arr_take_error(ctx) == NULL);
    EXPECT(t, arr_alloc(ctx, &block, ARR_DEVICE, 2, 1 << 20) == ARR_OUT_OF_MEMORY && !block);
    EXPECT(t, error_has(ctx, "out of device memory: cannot allocate 2 x 1048576 bytes"));
    EXPECT(t, arr_alloc(ctx, &block, ARR_HOST, INT64_MAX / 2, 8) == ARR_OUT_OF_MEMORY);
    EXPECT(t, arr_alloc(ctx, &block, ARR_HOST, -1, 8) == ARR_PROGRAM_ERROR);
    for (int64_t bytes = 0; bytes < 3000; bytes++)
        EXPECT(t, arr_alloc(ctx, &block, ARR_HOST, bytes, 1) == ARR_OK &&
                      block->capacity >= (size_t)bytes && (uintptr_t)block->host % 64 == 0);
    EXPECT(t, arr_zero(ctx, block, 2990, 10) == ARR_PROGRAM_ERROR &&
                  error_has(ctx, "outside a block of 2999 bytes"));
    arr_release(ctx, &block);
}

static void test_launch_limits(Tally *t, ArrContext *ctx, const MockState *state) {
    const void *args[] = {NULL};
    int before = state->calls;
    EXPECT(t, arr_launch(ctx, SAMPLE_KERNEL_REVERSE, &(ArrLaunch){{5, 0, 1}, {1, 1, 1}, 0}, args) ==
                  ARR_OK);
    EXPECT(t, arr_launch(ctx, SAMPLE_KERNEL_REVERSE, &(ArrLaunch){{1, 101, 1}, {1, 1, 1}, 0},
                         args) != ARR_OK);
    EXPECT(t, error_has(
                  ctx,
                  "kernel reverse needs 101 blocks along one dimension, but the mock allows 100"));
    EXPECT(t, arr_launch(ctx, SAMPLE_KERNEL_REVERSE, &(ArrLaunch){{1, 1, 1}, {32, 32, 1}, 0},
                         args) != ARR_OK);
    EXPECT(t, error_has(ctx, "needs 1024 threads in a block"));
    EXPECT(t, arr_launch(ctx, SAMPLE_KERNEL_REVERSE, &(ArrLaunch){{1, 1, 1}, {1, 1, 1}, 40000},
                         args) != ARR_OK);
    EXPECT(t, error_has(ctx, "needs 40000 bytes of shared memory"));
    EXPECT(t, state->calls == before);
}

static void test_host_failure(Tally *t, ArrContext *ctx) {
    EXPECT(t, arr_fail(ctx, 0, (int64_t[]){-1, -1}) == ARR_PROGRAM_ERROR);
    arr_fail_called_from(ctx, "c.arr:5:6");
    EXPECT(t, error_has(ctx,
                        "element -1 of 18446744073709551615 is 0% and 100% wrong\n  at a.arr:1:2\n"
                        "  called from b.arr:3:4\n  called from c.arr:5:6"));
}

static int64_t size_with(ArrConfig *config, const char *setting, int size) {
    ArrBuffer error = {0};
    MockState state = {0};
    ArrContext *ctx = NULL;
    bool ready = arr_tuning_apply(config, setting, &error) &&
                 mock_context_new(config, &state, &ctx) == ARR_OK;
    int64_t value = ready ? arr_get_size(ctx, size) : -1;
    arr_context_free(ctx);
    arr_buffer_free(&error);
    return value;
}

static void test_sizes(Tally *t, ArrConfig *config) {
    EXPECT(t, size_with(config, "main.block_size=4096", SAMPLE_BLOCK_SIZE) == 512);
    EXPECT(t, size_with(config, "main.block_size=200", SAMPLE_BLOCK_SIZE) == 128);
    EXPECT(t, size_with(config, "main.block_size=1", SAMPLE_BLOCK_SIZE) == 32);
    EXPECT(t, size_with(config, " main.block_size = 0 ", SAMPLE_BLOCK_SIZE) == 64);
    EXPECT(t, size_with(config, "main.grid_size=7", SAMPLE_GRID_SIZE) == 7);
    EXPECT(t, size_with(config, "main.grid_size=0", SAMPLE_GRID_SIZE) == 40);
    EXPECT(t,
           size_with(config, "main.threshold=9223372036854775807", SAMPLE_THRESHOLD) == INT64_MAX);
    static const char *const refused[] = {"main.threshold=-1", "main.threshold=1.5",
                                          "main.threshold=", "main.threshold", "main=1"};
    for (size_t i = 0; i < ARR_COUNT_OF(refused); i++)
        EXPECT(t, size_with(config, refused[i], SAMPLE_THRESHOLD) == -1);
}

static int chosen(const char *device, const char *platform) {
    const ArrDeviceList list = {{{.name = "Big CPU", .platform = "One", .is_cpu = true},
                                 {.name = "Big GPU", .platform = "Two"},
                                 {.name = "Small GPU", .platform = "Two"}},
                                3};
    ArrBuffer error = {0};
    int index;
    arr_device_choose(&list, &(ArrDeviceRequest){.device = device, .platform = platform}, &index,
                      &error);
    arr_buffer_free(&error);
    return index;
}

static void test_device_choice(Tally *t) {
    EXPECT(t, chosen("", "") == 1 && chosen("Big", "") == 0 && chosen("#2", "") == 2);
    EXPECT(t, chosen("", "One") == 0 && chosen("#1", "#1") == 2);
    EXPECT(t, chosen("#3", "") == -1 && chosen("#", "") == -1 && chosen("GPU", "One") == -1);
}

int main(void) {
    Tally t = {0};
    ArrProgram program = sample_program(ARR_BACKEND_CUDA);
    ArrConfig *config = arr_config_new(&program);
    test_every_failure(&t, config);
    test_waits(&t, config);

    MockState state = {0};
    ArrContext *ctx;
    if (EXPECT(&t, mock_context_new(config, &state, &ctx) == ARR_OK)) {
        test_pool_reuse(&t, ctx, &state);
        test_pool_limits(&t, ctx, &state);
        test_launch_limits(&t, ctx, &state);
        test_host_failure(&t, ctx);
    }
    arr_context_free(ctx);
    test_sizes(&t, config);
    test_device_choice(&t);
    arr_config_free(config);
    return tally_status(&t);
}
