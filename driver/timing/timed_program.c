// timed_program.c: see timed_program.h.
#include "driver/timing/timed_program.h"

#include <stdlib.h>
#include <string.h>

#include "driver/paths.h"
#include "runtime/cause.h"

enum { LONGEST_NAME = 48 };

const char *format_duration(Arena *arena, double microseconds) {
    double value = microseconds;
    const char *unit = "us";
    if (value >= 999.5) value /= 1000, unit = "ms";
    if (value >= 999.5) value /= 1000, unit = "s";
    int decimals = *unit == 'u' || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    return arena_format(arena, "%.*f %s", decimals, value, unit);
}

// Choosing datasets.

static bool has_any(const TestSpec *spec, const TestCase *test, Words tags) {
    EACH (i, tags)
        if (words_contain(test->tags, tags.at[i]) || words_contain(spec->tags, tags.at[i]))
            return true;
    return false;
}

static bool is_wanted(const TimedProgram *p, const TestSpec *spec, const TestCase *test) {
    const TimingOptions *options = p->options;
    const char *not_here =
        arena_format(p->arena, "no_%.*s", (int)strcspn(p->device, ":"), p->device);
    if (test->expectation == EXPECT_ERROR ||
        has_any(spec, test, WORDS("disable", "nobench", not_here)) ||
        has_any(spec, test, options->excluded_tags))
        return false;
    if (options->only_entries.len > 0 && !words_contain(options->only_entries, test->entry))
        return false;
    return options->only_tags.len == 0 || has_any(spec, test, options->only_tags);
}

static const char *squeezed(Arena *arena, const char *text) {
    Text name = {.arena = arena};
    for (; *text && (name.len < LONGEST_NAME || (*text & 0xc0) == 0x80); text++) {
        bool is_blank = (unsigned char)*text <= ' ';
        if (!is_blank || (name.len > 0 && LAST(name) != ' '))
            text_char(&name, (char)(is_blank ? ' ' : *text));
    }
    int length = (int)name.len - (name.len > 0 && LAST(name) == ' ');
    return arena_format(arena, "%.*s%s", length, text_string(&name), *text ? "..." : "");
}

// Names stay the same when other cases come and go, so that runs can be compared.
static void add_dataset(TimedProgram *p, TestCase test) {
    const char *stem = test.name         ? test.name
                       : test.input.text ? squeezed(p->arena, test.input.text)
                                         : arr_base_name(test.input.path);
    const char *name = stem;
    size_t twins = 1;
    EACH (i, p->datasets)
        if (strcmp(p->datasets.at[i].test.entry, test.entry) == 0 &&
            strcmp(p->datasets.at[i].name, name) == 0)
            name = arena_format(p->arena, "%s #%zu", stem, ++twins);
    const char *label = arena_format(p->arena, "%s \"%s\"", test.entry, name);
    PUSH(p->arena, &p->datasets, (Dataset){.test = test, .name = name, .label = label});
}

static bool any_is_tagged(const TimedProgram *p, const char *tag) {
    EACH (i, p->datasets)
        if (words_contain(p->datasets.at[i].test.tags, tag)) return true;
    return false;
}

// Where a program has datasets tagged for each kind of device, those for the other kind are far
// too large or too small.
static void keep_fitting_datasets(TimedProgram *p) {
    const TimingOptions *options = p->options;
    const char *own = p->device_kind == DEVICE_GPU ? "gpu" : "cpu";
    const char *other = p->device_kind == DEVICE_GPU ? "cpu" : "gpu";
    bool sorts = options->only_tags.len + options->only_names.len == 0 && any_is_tagged(p, own);
    size_t kept = 0;
    EACH (i, p->datasets) {
        Dataset dataset = p->datasets.at[i];
        Words tags = dataset.test.tags;
        if (sorts && words_contain(tags, other) && !words_contain(tags, own)) continue;
        if (options->only_names.len == 0 || words_contain(options->only_names, dataset.name))
            p->datasets.at[kept++] = dataset;
    }
    if (sorts && kept < p->datasets.len)
        command_error("%s: leaving out the datasets tagged %s; --tag=%s asks for them",
                      p->bench.program, other, other);
    p->datasets.len = kept;
}

static const char *choose_datasets(TimedProgram *p) {
    const TimingOptions *options = p->options;
    Words entries = options->only_entries.len > 0 ? options->only_entries : WORDS("main");
    EACH (i, entries)
        EACH (j, options->data_files)
            add_dataset(
                p, (TestCase){.entry = entries.at[i], .input.path = options->data_files.at[j]});
    if (options->data_files.len > 0) return NULL;
    TestSpec spec;
    const char *why = test_spec_load(p->arena, p->bench.program, &spec);
    for (size_t i = 0; !why && i < spec.cases.len; i++)
        if (is_wanted(p, &spec, &spec.cases.at[i])) add_dataset(p, spec.cases.at[i]);
    keep_fitting_datasets(p);
    return why;
}

// The server.

// What a server that has stopped wrote says more than how it ended.
static const char *with_log(TimedProgram *p, const char *why) {
    const char *log = p->server.log;
    p->server.log = NULL;
    if (!why || p->server.process.id || !log || !*log) return why;
    int length = (int)strlen(log);
    return arena_format(p->arena, "%s:\n%.*s", why, length - (log[length - 1] == '\n'), log);
}

static void note_restart(TimedProgram *p) {
    if (p->server.process.id) return;
    p->starts++;
    p->results.len = 0;
}

const char *timed_request(TimedProgram *p, Words words, Words *answer) {
    note_restart(p);
    return with_log(p, server_request(&p->server, words, answer));
}

static const char *read_device(TimedProgram *p) {
    const char *why = timed_request(p, WORDS("describe"), &p->description);
    if (why) return why;
    Text warnings = {.arena = p->arena};
    anonymous_file_read(p->server.log_file, &warnings);
    fputs(text_string(&warnings), stderr);
    const char *kind = p->description.len > 0 ? strchr(p->description.at[0], ' ') : NULL;
    const char *title = kind ? strchr(++kind, ' ') : NULL;
    if (!title) return "the program did not say what it runs on";
    p->device = title + 1;
    p->device_kind = strncmp(kind, "gpu ", 4) == 0   ? DEVICE_GPU
                     : strncmp(kind, "cpu ", 4) == 0 ? DEVICE_CPU
                                                     : DEVICE_CHECKER;
    if (p->device_kind == DEVICE_CHECKER && !p->options->ignores_times)
        command_error("warning: times on %s say nothing about a real device", p->device);
    return NULL;
}

const char *timed_open(TimedProgram *p, const char *path, Words flags) {
    Arena *arena = p->arena;
    p->bench = (TestBench){arena, path, scratch_folder_new(arena)};
    if (!p->bench.folder)
        return arena_format(arena, "cannot make a temporary folder (%s); set TMPDIR",
                            ARR_CAUSE(errno));
    const char *arrc = p->arrc ? p->arrc : path_of_arrc(arena);
    if (!arrc) return "cannot find arrc's own executable";
    p->server.arena = arena;
    PUSH_ALL(arena, &p->server.command, WORDS(arrc, "run", "--quiet", "--server"));
    PUSH_ALL(arena, &p->server.command, p->options->run_flags);
    PUSH_ALL(arena, &p->server.command, flags);
    PUSH_ALL(arena, &p->server.command, WORDS("--", path));
    const char *why = read_device(p);
    return why ? why : choose_datasets(p);
}

void timed_close(TimedProgram *p) {
    server_kill(&p->server);
    if (p->bench.folder) scratch_folder_remove(p->bench.folder);
}

// Calls.

const char *timed_load(TimedProgram *p, Dataset *dataset) {
    note_restart(p);
    if (dataset->loaded_in == p->starts) return NULL;
    const char *entry = dataset->test.entry,
               *why = timed_request(p, WORDS("inputs", entry), &dataset->types);
    if (!why && !dataset->input) {
        const char *path =
            arena_format(p->arena, "%s/input%td", p->bench.folder, dataset - p->datasets.at);
        why = test_input_write(&p->bench, &dataset->test, &p->server, path);
        if (!why) dataset->input = path;
    }
    Words types;
    dataset->arguments = (Words){0};
    if (!why) why = server_parameter_types(&p->server, entry, &types);
    if (!why) why = server_restore(&p->server, dataset->input, types, &dataset->arguments);
    if (!why) dataset->loaded_in = p->starts;
    // The server knows the user's file only by a link.
    const char *link = why && dataset->input ? strstr(why, dataset->input) : NULL;
    if (link)
        why = arena_format(p->arena, "%.*s%s%s", (int)(link - why), why,
                           dataset->test.input.path ? dataset->test.input.path : "the input",
                           link + strlen(dataset->input));
    return with_log(p, why);
}

const char *timed_drop_results(TimedProgram *p) {
    const char *why = p->results.len > 0 ? server_free(&p->server, p->results) : NULL;
    p->results.len = 0;
    return with_log(p, why);
}

const char *timed_unload(TimedProgram *p, Dataset *dataset) {
    const char *why = timed_drop_results(p);
    if (!why && dataset->loaded_in == p->starts) why = server_free(&p->server, dataset->arguments);
    dataset->loaded_in = 0;
    if (dataset->input) remove(dataset->input);
    dataset->input = NULL;
    return why || !p->server.process.id ? why : timed_request(p, WORDS("clear"), NULL);
}

// The server copies a consumed argument that something else holds, before its clock starts.
static const char *call_on_copies(TimedProgram *p, const Dataset *dataset, double *microseconds) {
    Words command = {0}, copies = {0}, answer = {0};
    Arena *arena = p->server.arena;
    const char *why = NULL;
    PUSH_ALL(arena, &command, WORDS("call", dataset->test.entry, "result"));
    for (size_t i = 0; i < dataset->arguments.len && !why; i++) {
        const char *argument = dataset->arguments.at[i];
        if (dataset->types.at[i][0] == '*') {
            const char *copy = arena_format(arena, "copy%zu", i);
            why = server_request(&p->server, WORDS("copy", copy, argument), NULL);
            if (!why) PUSH(arena, &copies, argument = copy);
        }
        PUSH(arena, &command, argument);
    }
    if (!why) why = server_request(&p->server, command, &answer);
    if (!why) PUSH(p->arena, &p->results, "result");
    EACH (i, answer)
        if (strncmp(answer.at[i], "runtime: ", strlen("runtime: ")) == 0)
            *microseconds = strtod(answer.at[i] + strlen("runtime: "), NULL);
    const char *freeing = copies.len > 0 ? server_free(&p->server, copies) : NULL;
    return why ? why : freeing;
}

const char *timed_call(TimedProgram *p, Dataset *dataset, double *microseconds) {
    const char *why = timed_load(p, dataset);
    if (why) return why;
    Arena brief = {.escape = p->arena->escape}; // There may be a million calls.
    p->server.arena = &brief;
    why = timed_drop_results(p);
    if (!why) why = with_log(p, call_on_copies(p, dataset, microseconds));
    if (why) why = arena_format(p->arena, "%s", why);
    p->server.arena = p->arena;
    arena_release(&brief);
    return why;
}

const char *timed_fetch_results(TimedProgram *p, ValueList *values) {
    const char *path = arena_format(p->arena, "%s/output", p->bench.folder);
    const char *why = with_log(p, server_store(&p->server, path, p->results));
    if (!why) why = values_load(p->arena, path, values);
    remove(path);
    return why;
}

const char *timed_compare_results(TimedProgram *p, ValueList expected) {
    ValueList got = {0};
    const char *why = timed_fetch_results(p, &got);
    if (!why) why = values_compare(p->arena, got, expected, p->options->tolerance);
    values_free(&got);
    return why;
}

const char *timed_check_stated(TimedProgram *p, const Dataset *dataset) {
    if (dataset->test.expectation != EXPECT_OUTPUT) return NULL;
    ValueList expected = {0};
    const char *why = test_data_load(&p->bench, dataset->test.output, &expected);
    why = why ? arena_format(p->arena, "cannot read the expected output: %s", why)
              : timed_compare_results(p, expected);
    values_free(&expected);
    return why;
}
