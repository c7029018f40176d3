// autotune_test.c: arrc autotune finds what is best for programs whose times are known. The tuner
// starts its own executable as the server, so this one plays both parts.
#include <stdlib.h>
#include <string.h>

#include "compiler/base/source.h"
#include "driver/command/command.h"
#include "driver/paths.h"
#include "runtime/file.h"
#include "tests/driver/tuning/model_server.h"
#include "tests/expect.h"

typedef struct {
    Tally tally;
    Arena *arena;
    const char *folder;
    const char *file, *notes; // The tuning file and the server's notes after the latest run.
} Test;

static void write_file(Test *t, const char *path, const char *text) {
    EXPECT(&t->tally, arr_file_replace(path, text, strlen(text), 0666));
}

static const char *text_of(Test *t, const char *path) {
    Sources sources = {0};
    uint32_t file = source_load(t->arena, &sources, path);
    return file ? source_of(&sources, file)->text : "";
}

// `before` is the tuning file to start from, or NULL.
static void tune(Test *t, const char *model, const char *before) {
    const char *program = arena_format(t->arena, "%s/%s.arr", t->folder, model);
    const char *path = arena_format(t->arena, "%s.tuning", program);
    write_file(t, program,
               "-- ==\n-- input { 16i64 }\n-- input { 4096i64 }\n-- input { 1048576i64 }\n");
    remove(path);
    if (before) write_file(t, path, before);
    char *words[] = {"--time-budget=1000", (char *)program};
    Command command = {.arena = t->arena,
                       .name = "arrc autotune",
                       .args = {.next = words, .end = words + COUNT_OF(words)}};
    EXPECT(&t->tally, command_autotune(&command) == EXIT_DONE);
    t->file = text_of(t, path);
    t->notes = text_of(t, arena_format(t->arena, "%s.notes", program));
}

// The last value that the file gives the size, or 0.
static int64_t value_of(const Test *t, const char *name) {
    const char *key = arena_format(t->arena, "\nmain.%s=", name);
    int64_t value = 0;
    for (const char *at = t->file; (at = strstr(at, key)); at++)
        value = strtoll(at + strlen(key), NULL, 10);
    return value;
}

static bool is_default(const Test *t, const char *name, int64_t by_default) {
    return value_of(t, name) == 0 || value_of(t, name) == by_default;
}

static void each_shape_gets_its_version_and_each_kernel_its_sizes(Test *t) {
    tune(t, "shapes", NULL);
    int64_t tall = value_of(t, "tall0.rows.threshold"),
            square = value_of(t, "square0.rows.threshold");
    EXPECT(&t->tally, tall > 4096 && tall <= 1048576);
    EXPECT(&t->tally, square > 16 && square <= 4096);
    EXPECT(&t->tally, value_of(t, "tall0.block_size") == 32);
    EXPECT(&t->tally, value_of(t, "square0.block_size") == 256);
    EXPECT(&t->tally, value_of(t, "wide0.block_size") == 512);
    EXPECT(&t->tally, value_of(t, "after0.block_size") == 64);
    EXPECT(&t->tally, value_of(t, "after0.items_per_thread") == 32);
}

static void noise_changes_nothing(Test *t) {
    tune(t, "flat", NULL);
    EXPECT(&t->tally, value_of(t, "wide0.block_size") == 256);
    EXPECT(&t->tally, value_of(t, "after0.block_size") == 256);
    EXPECT(&t->tally, value_of(t, "after0.items_per_thread") == 8);
    EXPECT(&t->tally, is_default(t, "tall0.rows.threshold", INT64_MAX));
}

static void no_dataset_falls_behind_the_defaults(Test *t) {
    tune(t, "selfish", NULL);
    EXPECT(&t->tally, value_of(t, "wide0.block_size") == 256);
    tune(t, "conflict", NULL);
    EXPECT(&t->tally, value_of(t, "tall0.rows.threshold") > 1048576);
    EXPECT(&t->tally, value_of(t, "square0.rows.threshold") > 1048576);
    tune(t, "selfish", "# mine\nmain.wide0.block_size=64\n");
    EXPECT(&t->tally, value_of(t, "wide0.block_size") == 256);
    EXPECT(&t->tally, strstr(t->file, "# mine\nmain.wide0.block_size=64\n\n[cuda: Model 1]\n"));
}

static void candidates_that_crash_or_are_wrong_are_rejected(Test *t) {
    tune(t, "faulty", NULL);
    EXPECT(&t->tally, value_of(t, "after0.block_size") == 128);
    EXPECT(&t->tally, value_of(t, "after0.items_per_thread") == 16);
    EXPECT(&t->tally, value_of(t, "wide0.block_size") == 512);
}

static void candidates_that_spill_never_run(Test *t) {
    tune(t, "spilling", NULL);
    EXPECT(&t->tally, value_of(t, "after0.items_per_thread") == 16);
    EXPECT(&t->tally, value_of(t, "after0.block_size") == 64);
    EXPECT(&t->tally, strcmp(t->notes, "started\n") == 0);
}

static void only_a_broken_device_costs_a_new_process(Test *t) {
    tune(t, "unfit", NULL);
    EXPECT(&t->tally, value_of(t, "after0.block_size") == 128);
    EXPECT(&t->tally, value_of(t, "after0.items_per_thread") == 16);
    EXPECT(&t->tally, strstr(t->notes, "refused\n") && !strstr(t->notes, "refused\nstarted"));
    EXPECT(&t->tally, strstr(t->notes, "broken\nstarted"));
}

static void versions_compete_without_kernel_timers(Test *t) {
    tune(t, "launches", NULL);
    int64_t tall = value_of(t, "tall0.rows.threshold");
    EXPECT(&t->tally, tall >= 1 && tall <= 16);
}

static void noise_does_not_excuse_a_loss(Test *t) {
    tune(t, "drifting", NULL);
    EXPECT(&t->tally, value_of(t, "wide0.block_size") == 256);
}

static void an_interrupt_keeps_the_best_so_far(Test *t) {
    tune(t, "stuck", NULL);
    EXPECT(&t->tally, value_of(t, "after0.block_size") == 64);
    EXPECT(&t->tally, value_of(t, "after0.items_per_thread") == 16);
}

int main(int argc, char **argv) {
    if (argc > 1) return model_serve(argc, argv);
    jmp_buf escape;
    Arena arena = {.escape = &escape};
    if (setjmp(escape) != UNWIND_NONE) return 1;
    Test t = {.arena = &arena, .folder = scratch_folder_new(&arena)};
    if (!t.folder) return 1;
    each_shape_gets_its_version_and_each_kernel_its_sizes(&t);
    noise_changes_nothing(&t);
    no_dataset_falls_behind_the_defaults(&t);
    candidates_that_crash_or_are_wrong_are_rejected(&t);
    candidates_that_spill_never_run(&t);
    only_a_broken_device_costs_a_new_process(&t);
    versions_compete_without_kernel_timers(&t);
    noise_does_not_excuse_a_loss(&t);
    an_interrupt_keeps_the_best_so_far(&t);
    scratch_folder_remove(t.folder);
    arena_release(&arena);
    return tally_status(&t.tally);
}
