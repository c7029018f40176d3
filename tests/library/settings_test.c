// The settings that reach the kernels, through the library that kernels.sh makes with built-in
// code.
#define _POSIX_C_SOURCE 200809L // NOLINT(bugprone-reserved-identifier): for setenv.
#include <string.h>

#include "tests/expect.h"
#include "two.h"

typedef struct futhark_context_config Config;
typedef struct futhark_context Context;

// Whether it sums two rows rightly, with that text in its log.
static bool runs_and_logs(Context *ctx, const char *text) {
    char *logged = NULL;
    size_t length = 0;
    FILE *log = open_memstream(&logged, &length);
    futhark_context_set_logging_file(ctx, log);
    struct futhark_i32_2d *rows = futhark_new_i32_2d(ctx, (int32_t[]){1, 2, 3, 4}, 2, 2);
    struct futhark_i32_1d *sums = NULL;
    int32_t values[2] = {0};
    bool ran = !futhark_entry_main(ctx, &sums, rows) && !futhark_values_i32_1d(ctx, sums, values);
    futhark_free_i32_2d(ctx, rows);
    futhark_free_i32_1d(ctx, sums);
    futhark_context_set_logging_file(ctx, NULL);
    fclose(log);
    ran = ran && values[0] == 3 && values[1] == 7 && strstr(logged, text);
    free(logged);
    return ran;
}

// Frees the configuration. With no text the context must work; else it must fail and say that.
static bool starts_or_says(Config *config, const char *text) {
    Context *ctx = futhark_context_new(config);
    char *message = futhark_context_get_error(ctx);
    bool is_as_expected = text ? message && strstr(message, text) : runs_and_logs(ctx, "");
    free(message);
    futhark_context_free(ctx);
    futhark_context_config_free(config);
    return is_as_expected;
}

static const char *size_of_class(const char *wanted) {
    for (int i = 0; i < futhark_get_tuning_param_count(); i++)
        if (strcmp(futhark_get_tuning_param_class(i), wanted) == 0)
            return futhark_get_tuning_param_name(i);
    return "";
}

static void test_live_sizes(Tally *t) {
    Config *config = futhark_context_config_new();
    futhark_context_config_set_logging(config, true);
    FILE *errors = freopen("start.log", "w", stderr);
    Context *ctx = futhark_context_new(config);
    EXPECT(t, errors && freopen("err", "a", stderr));
    EXPECT(t, futhark_context_config_set_tuning_param(config, size_of_class("threshold"), 1) == 0);
    EXPECT(t, runs_and_logs(ctx, "<= 2 is true"));
    EXPECT(t, futhark_context_set_tuning_param(ctx, size_of_class("threshold"), 3) == 0);
    EXPECT(t, runs_and_logs(ctx, "<= 2 is false"));
    EXPECT(t, futhark_context_set_tuning_param(ctx, size_of_class("block_size"), 64) != 0);
    EXPECT(t, futhark_context_config_set_tuning_param(config, "no such size", 1) != 0);
    futhark_context_free(ctx);
    futhark_context_config_free(config);
}

static void write_file(Tally *t, const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    EXPECT(t, file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void test_tuning_files(Tally *t) {
    Config *config = futhark_context_config_new();
    write_file(t, "bad.tuning", "\nmain.block_size = many\n");
    EXPECT(t, futhark_context_config_load_tuning_file(config, "bad.tuning") != 0);
    EXPECT(t, strstr(futhark_context_config_get_error(config), "bad.tuning:2") != NULL);
    write_file(t, "odd.tuning", "stray.threshold = 1\n");
    EXPECT(t, futhark_context_config_load_tuning_file(config, "odd.tuning") == 0);
    Context *ctx = futhark_context_new(config);
    EXPECT(t, strstr(futhark_context_get_warnings(ctx), "stray.threshold") != NULL);
    futhark_context_free(ctx);
    futhark_context_config_free(config);
}

static void test_other_kernels(Tally *t) {
    Config *config = futhark_context_config_new();
    EXPECT(t, strstr(futhark_context_config_get_program(config), "__global__") != NULL);
    futhark_context_config_set_program(config, "this is not CUDA");
    EXPECT(t, starts_or_says(config, "NVRTC rejected"));
    config = futhark_context_config_new();
    futhark_context_config_dump_ptx_to(config, "two.ptx");
    futhark_context_config_set_unified_memory(config, 1);
    EXPECT(t, starts_or_says(config, NULL));
}

int main(void) {
    Tally t = {0};
    test_other_kernels(&t);
    setenv("ARR_NVRTC", "/no/such/library", true); // NOLINT(concurrency-mt-unsafe): one thread.
    test_live_sizes(&t);
    test_tuning_files(&t);
    for (int is_there = 0; is_there < 2; is_there++) {
        Config *config = futhark_context_config_new();
        futhark_context_config_load_ptx_from(config, is_there ? "two.ptx" : "absent.ptx");
        EXPECT(&t, starts_or_says(config, is_there ? NULL : "cannot read absent.ptx"));
    }
    return tally_status(&t);
}
