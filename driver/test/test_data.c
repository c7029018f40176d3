// test_data.c: see test_data.h.
#include "driver/test/test_data.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "compiler/base/source.h"
#include "driver/paths.h"
#include "runtime/cause.h"

static const char *cannot(Arena *arena, const char *verb, const char *path) {
    return arena_format(arena, "cannot %s %s: %s", verb, path, ARR_CAUSE(errno));
}

static bool is_compressed(const char *path) { return arr_has_extension(path, ".gz"); }

static const char *run_gzip(Arena *arena, int input, int output) {
    Words command = {(const char *[]){"gzip", "-d"}, 2, 0};
    Text messages = {.arena = arena};
    Outcome outcome =
        process_run(arena, command, (Streams){input, output, -1}, NO_DEADLINE, &messages);
    if (outcome_is_exit(outcome, 0)) return NULL;
    return arena_format(arena, "gzip %s %s", outcome_describe(arena, outcome),
                        text_string(&messages));
}

static const char *unpack(Arena *arena, const char *from, const char *to) {
    int input = open(from, O_RDONLY | O_CLOEXEC);
    if (input < 0) return cannot(arena, "read", from);
    int output = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    const char *why = output < 0 ? cannot(arena, "write", to) : run_gzip(arena, input, output);
    close(input);
    if (output >= 0) close(output);
    return why ? arena_format(arena, "%s: %s", from, why) : NULL;
}

const char *test_data_load(const TestBench *bench, TestData data, ValueList *values) {
    Arena *arena = bench->arena;
    const char *path = data.path;
    if (path && is_compressed(path)) {
        path = arena_format(arena, "%s/unpacked", bench->folder);
        const char *why = unpack(arena, data.path, path);
        if (why) return why;
    }
    const char *why =
        path ? values_load(arena, path, values) : values_parse(arena, data.text, values);
    return why ? arena_format(arena, "%s: %s", data.path ? data.path : "in the braces", why) : NULL;
}

// The server reads the file itself, so its literals take the parameters' types as an executable's
// do. It gets a link because the protocol cannot carry every path.
static const char *link_to_file(Arena *arena, const char *file, const char *path) {
    char folder[4096];
    if (access(file, R_OK) != 0 || !getcwd(folder, sizeof folder))
        return cannot(arena, "read", file);
    const char *target = file[0] == '/' ? file : arena_format(arena, "%s/%s", folder, file);
    return symlink(target, path) == 0 ? NULL : cannot(arena, "write", path);
}

static const char *text_of(Arena *arena, TestData data, const char **text) {
    *text = data.text;
    if (data.text) return NULL;
    Sources sources = {0};
    uint32_t file = source_load(arena, &sources, data.path);
    if (file == 0) return cannot(arena, "read", data.path);
    *text = source_of(&sources, file)->text;
    return NULL;
}

const char *test_input_write(const TestBench *bench, const TestCase *test, ServerClient *server,
                             const char *path) {
    Arena *arena = bench->arena;
    unlink(path); // It may be a link to the user's file.
    bool is_script = words_contain(test->tags, "script"),
         is_random = words_contain(test->tags, "random");
    const char *file = test->input.path, *text = NULL;
    if (file && !is_script && !is_random)
        return is_compressed(file) ? unpack(arena, file, path) : link_to_file(arena, file, path);
    const char *why = text_of(arena, test->input, &text);
    if (why) return why;
    if (is_script) return test_script_run(bench, text, test->entry, server, path);

    ValueList values = {0};
    Generator generator = generator_new(1);
    why = is_random ? values_generate(arena, &generator, text, &values)
                    : test_data_load(bench, test->input, &values);
    if (!why) why = values_save(arena, path, values);
    values_free(&values);
    return why;
}
