// tuning.c: a tuning file, as a program and --param read it. One that is legal stays so when the
// tuner rewrites it, and then gives the tuner's value.
#include "runtime/tuning.h"
#include "driver/command/tuning_file.h"
#include "tests/fuzz/fuzz.h"

enum { SIZE_COUNT = 3, TUNED_VALUE = 128 };
static const char device[] = "cuda NVIDIA H100";

static const ArrSize sizes[SIZE_COUNT] = {
    {.name = "main.block_size",
     .size_class = ARR_CLASS_BLOCK_SIZE,
     .rounding = ARR_ROUND_POWER_OF_TWO,
     .most = 1024,
     .former_name = "block"},
    {.name = "main.threshold", .size_class = ARR_CLASS_THRESHOLD},
    {.name = "steps", .size_class = ARR_CLASS_USER},
};
static const ArrProgram program = {
    .backend = ARR_BACKEND_CUDA, .size_count = SIZE_COUNT, .sizes = sizes};

static int64_t first_wish(const char *text, const char *title) {
    ArrWish wishes[SIZE_COUNT] = {0};
    ArrBuffer warnings = {0};
    arr_tuning_resolve(&program, "input", text, title, wishes, &warnings);
    arr_buffer_free(&warnings);
    for (int i = 0; i < SIZE_COUNT; i++) REQUIRE(wishes[i].value >= 0);
    return wishes->value;
}

static bool is_legal(const char *text) {
    ArrBuffer error = {0};
    bool legal = arr_tuning_check(&program, "input", text, &error);
    REQUIRE(legal == (error.len == 0));
    arr_buffer_free(&error);
    return legal;
}

static void read_and_rewrite(const char *text) {
    Arena arena = {0};
    first_wish(text, NULL);
    SizeValues settings = {0};
    PUSH(&arena, &settings, (SizeValue){sizes->name, TUNED_VALUE});
    const char *tuned = tuning_text_updated(&arena, text, device, settings);
    REQUIRE(is_legal(tuned));
    REQUIRE(first_wish(tuned, device) == TUNED_VALUE);
    arena_release(&arena);
}

void fuzz_target(char *text, size_t length) {
    (void)length;
    if (is_legal(text)) read_and_rewrite(text);
    ArrConfig *config = arr_config_new(&program);
    ArrBuffer error = {0};
    REQUIRE(config && arr_tuning_apply(config, text, &error) == (error.len == 0));
    arr_buffer_free(&error);
    arr_config_free(config);
}
