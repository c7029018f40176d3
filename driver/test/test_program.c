// test_program.c: see test_program.h.
#include "driver/test/test_program.h"

#include <inttypes.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "driver/command/compile.h"
#include "driver/command/tuning_file.h"
#include "driver/paths.h"
#include "driver/test/test_data.h"
#include "runtime/cause.h"

enum { MOST_BYTES_TO_INTERPRET = 1 << 20, MOST_LINES_SHOWN = 40 };

typedef struct {
    Arena *arena;
    const TestSettings *settings;
    TestBench bench;
    TestSpec spec;
    // A .fut file's messages and structure counts were written for another compiler.
    bool is_foreign;
    ServerClient servers[ENGINE_INTERPRETER + 1]; // By engine; without a command until needed.
    const char *input, *output;                   // Scratch files.
    TestResult result;
} Run;

static void add_indented(Text *report, const char *lines) {
    for (int shown = 0; *lines; shown++) {
        if (shown == MOST_LINES_SHOWN) lines = "...";
        size_t length = strcspn(lines, "\n");
        text_format(report, "    %.*s\n", (int)length, lines);
        lines += length + (lines[length] == '\n');
    }
}

static const char *label_of(Run *run, const TestCase *test) {
    if (!test) return run->bench.program;
    const char *name = test->name ? arena_format(run->arena, " \"%s\"", test->name) : "";
    return arena_format(run->arena, "%s:%zu (%s%s)", run->bench.program, test->line, test->entry,
                        name);
}

// Does nothing without a reason. `test` is NULL for the program as a whole.
static void fail(Run *run, const TestCase *test, const char *why) {
    if (!why) return;
    run->result.verdict = TEST_FAILED;
    text_format(&run->result.report, "FAIL %s\n", label_of(run, test));
    add_indented(&run->result.report, why);
}

static void skip_program(Run *run, const char *why) {
    run->result.verdict = TEST_SKIPPED;
    text_format(&run->result.report, "SKIP %s: %s\n", run->bench.program, why);
}

static const char *match_message(Run *run, const char *pattern, const char *message) {
    if (run->is_foreign || !*pattern) return NULL;
    regex_t regex;
    if (regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return arena_format(run->arena, "%s is not a regular expression", pattern);
    bool matches = regexec(&regex, message, 0, NULL, 0) == 0;
    regfree(&regex);
    return matches ? NULL
                   : arena_format(run->arena, "expected a message that matches %s, but got:\n%s",
                                  pattern, *message ? message : "none");
}

static Words arrc_command(Run *run, Words flags, Words more_flags) {
    Words command = {0};
    PUSH(run->arena, &command, run->settings->arrc);
    PUSH_ALL(run->arena, &command, flags);
    PUSH_ALL(run->arena, &command, run->settings->compile_flags);
    PUSH_ALL(run->arena, &command, more_flags);
    PUSH_ALL(run->arena, &command, WORDS("--", run->bench.program));
    return command;
}

static Outcome run_arrc(Run *run, Words flags, const char **output) {
    Text text = {.arena = run->arena};
    Outcome outcome =
        process_run(run->arena, arrc_command(run, flags, (Words){0}), (Streams){-1, -1, -1},
                    deadline_after(run->settings->timeout_seconds), &text);
    *output = text_string(&text);
    return outcome;
}

static const char *run_arrc_to_success(Run *run, Words flags, const char **output) {
    Outcome outcome = run_arrc(run, flags, output);
    if (outcome_is_exit(outcome, 0)) return NULL;
    return arena_format(run->arena, "arrc %s\n%s", outcome_describe(run->arena, outcome), *output);
}

static const char *backend_flag(Run *run, int engine) {
    return arena_format(run->arena, "--backend=%s", engine_names[engine]);
}

static const char *check_rejection(Run *run) {
    const char *output;
    Outcome outcome = run_arrc(run, WORDS("check"), &output);
    if (outcome_is_exit(outcome, EXIT_REJECTED)) return match_message(run, run->spec.error, output);
    return arena_format(run->arena, "the program should be rejected, but arrc %s\n%s",
                        outcome_describe(run->arena, outcome), output);
}

static const char *check_warnings(Run *run) {
    const char *output, *why = run_arrc_to_success(run, WORDS("check"), &output);
    for (size_t i = 0; !why && i < run->spec.warnings.len; i++)
        why = match_message(run, run->spec.warnings.at[i], output);
    return why;
}

static const char *check_count(Run *run, const char *counts, StructureTest test) {
    const char *key = arena_format(run->arena, "\n%s ", test.name);
    const char *line = strstr(arena_format(run->arena, "\n%s", counts), key);
    if (!line)
        return arena_format(run->arena, "there is no construct \"%s\"; --emit=structure lists them",
                            test.name);
    int64_t count = strtoll(line + strlen(key), NULL, 10);
    if (count == test.count) return NULL;
    return arena_format(run->arena, "structure%s%s: expected %s %" PRId64 ", found %" PRId64,
                        *test.target ? " " : "", test.target, test.name, test.count, count);
}

static void check_structure(Run *run) {
    const char *counts = NULL, *counted_target = NULL;
    for (size_t i = 0; i < run->spec.structure.len && !run->is_foreign; i++) {
        StructureTest test = run->spec.structure.at[i];
        if (!counts || test.target != counted_target) {
            const char *backend = !*test.target                     ? "c"
                                  : strcmp(test.target, "gpu") == 0 ? "cuda"
                                                                    : test.target;
            const char *why = run_arrc_to_success(
                run, WORDS(arena_format(run->arena, "--backend=%s", backend), "--emit=structure"),
                &counts);
            fail(run, NULL, why);
            if (why) return;
            counted_target = test.target;
        }
        fail(run, NULL, check_count(run, counts, test));
    }
}

// A tuning file beside a .fut program names Futhark's own sizes, unless the program declares some.
static Words program_flags(Run *run, int engine) {
    Words flags = {0};
    const char *tuning = tuning_beside(run->arena, run->bench.program);
    bool declares_sizes = strstr(run->spec.source, "#[param(") != NULL;
    bool has_kernels = engine == BACKEND_CUDA || engine == BACKEND_OPENCL;
    if (tuning && (declares_sizes || (has_kernels && !run->is_foreign)))
        PUSH_ALL(run->arena, &flags, WORDS("--tuning", tuning));
    if (engine != run->settings->engine) return flags;
    PUSH_ALL(run->arena, &flags, run->settings->program_flags);
    if (engine == ENGINE_INTERPRETER)
        PUSH_ALL(run->arena, &flags, run->settings->interpreter_flags);
    return flags;
}

static const char *prepare_server(Run *run, int engine) {
    ServerClient *server = &run->servers[engine];
    if (server->command.len > 0) return NULL;
    Words command = {0};
    if (engine == ENGINE_INTERPRETER) {
        command = arrc_command(run, WORDS("run", "--server", backend_flag(run, engine)),
                               program_flags(run, engine));
    } else {
        const char *executable =
                       arena_format(run->arena, "%s/%s", run->bench.folder, engine_names[engine]),
                   *output;
        const char *why = run_arrc_to_success(
            run, WORDS("--server", backend_flag(run, engine), "-o", executable), &output);
        if (why) return why;
        Words flags = program_flags(run, engine);
        PUSH(run->arena, &command, executable);
        PUSH_ALL(run->arena, &command, flags);
    }
    *server = (ServerClient){
        .arena = run->arena, .command = command, .timeout_seconds = run->settings->timeout_seconds};
    return NULL;
}

// After an unexpected failure the next case gets a fresh process, and the log joins the reason.
static const char *abandon_server(Run *run, ServerClient *server, const char *why) {
    server_stop(server);
    const char *log = server->log ? server->log : "";
    server->log = NULL;
    return arena_format(run->arena, "%s\n%s", why, log);
}

static const char *run_on(Run *run, int engine, const TestCase *test, ValueList *results) {
    ServerClient *server = &run->servers[engine];
    const char *why = server_run_entry(server, test->entry, run->input, run->output);
    if (why) return abandon_server(run, server, why);
    return results ? values_load(run->arena, run->output, results) : NULL;
}

// Compiled C is the reference for the rest; its own is the interpreter, if that is quick enough.
static int reference_engine(Run *run, const TestCase *test) {
    if (run->settings->compare != NO_ENGINE) return run->settings->compare;
    if (test->expectation != EXPECT_AUTO_OUTPUT || path_is_imp(run->bench.program))
        return NO_ENGINE;
    if (run->settings->engine != BACKEND_C) return BACKEND_C;
    struct stat input;
    bool is_small = stat(run->input, &input) == 0 && input.st_size <= MOST_BYTES_TO_INTERPRET;
    return is_small && !words_contain(test->tags, "compiled") ? ENGINE_INTERPRETER : NO_ENGINE;
}

static const char *find_expected(Run *run, const TestCase *test, ValueList *expected,
                                 bool *is_known) {
    *is_known = true;
    if (test->expectation == EXPECT_OUTPUT) {
        const char *why = test_data_load(&run->bench, test->output, expected);
        return why ? arena_format(run->arena, "cannot read the expected output: %s", why) : NULL;
    }
    int engine = reference_engine(run, test);
    *is_known = engine != NO_ENGINE;
    if (!*is_known) return NULL;
    const char *why = prepare_server(run, engine);
    if (!why) why = run_on(run, engine, test, expected);
    return why ? arena_format(run->arena, "the reference run on %s failed: %s",
                              engine_names[engine], why)
               : NULL;
}

static const char *check_results(Run *run, const TestCase *test) {
    const TestSettings *settings = run->settings;
    ValueList expected = {0}, got = {0};
    bool is_known;
    const char *why = find_expected(run, test, &expected, &is_known);
    for (int64_t call = 1; call <= settings->runs && !why; call++) {
        why = run_on(run, settings->engine, test, is_known ? &got : NULL);
        if (!why && is_known) why = values_compare(run->arena, got, expected, settings->tolerance);
        if (why && call > 1) why = arena_format(run->arena, "in call %" PRId64 ": %s", call, why);
        values_free(&got);
    }
    values_free(&expected);
    run->result.cases_unverified += !is_known;
    return why;
}

static const char *check_error(Run *run, const TestCase *test) {
    ServerClient *server = &run->servers[run->settings->engine];
    const char *why = NULL;
    for (int64_t call = 1; call <= run->settings->runs && !why; call++) {
        const char *message = server_run_entry(server, test->entry, run->input, run->output);
        if (!message) return "the call should fail, but it succeeded";
        why = server->program_failed ? match_message(run, test->error, message)
                                     : abandon_server(run, server, message);
    }
    return why;
}

static const char *run_case(Run *run, const TestCase *test) {
    ServerClient *server = &run->servers[run->settings->engine];
    run->result.cases_run++;
    const char *why = test_input_write(&run->bench, test, server, run->input);
    if (why)
        return abandon_server(run, server,
                              arena_format(run->arena, "cannot make the input: %s", why));
    return test->expectation == EXPECT_ERROR ? check_error(run, test) : check_results(run, test);
}

static const char *first_shared(Words tags, Words others) {
    EACH (i, tags)
        if (words_contain(others, tags.at[i])) return tags.at[i];
    return NULL;
}

// A tag that rules out a program or a case, or NULL. Asking for a tag lifts `notest`.
static const char *obstructing_tag(Run *run, Words tags) {
    const TestSettings *settings = run->settings;
    const char *tag = first_shared(tags, settings->excluded_tags);
    if (!tag)
        tag = first_shared(tags, WORDS("disable", arena_format(run->arena, "no_%s",
                                                               engine_names[settings->engine])));
    if (!tag && settings->only_tags.len == 0) tag = first_shared(tags, WORDS("notest"));
    if (!tag && settings->engine == ENGINE_INTERPRETER && !settings->only_check)
        tag = first_shared(tags, WORDS("compiled"));
    return tag;
}

static const char *case_obstacle(Run *run, const TestCase *test) {
    const TestSettings *settings = run->settings;
    const char *tag = obstructing_tag(run, test->tags);
    if (tag) return arena_format(run->arena, "tagged %s", tag);
    if (settings->only_tags.len > 0 && !first_shared(test->tags, settings->only_tags) &&
        !first_shared(run->spec.tags, settings->only_tags))
        return "without a tag that was asked for";
    if (settings->only_entries.len > 0 && !words_contain(settings->only_entries, test->entry))
        return "for another entry point";
    return NULL;
}

static void stop_servers(Run *run) {
    for (size_t i = 0; i < COUNT_OF(run->servers); i++) {
        ServerClient *server = &run->servers[i];
        const char *why = server_stop(server);
        if (!why && run->settings->forbid_stderr && server->log && *server->log)
            why = "the program wrote on standard error";
        if (why) fail(run, NULL, abandon_server(run, server, why));
    }
}

static void run_cases(Run *run) {
    const char *obstacle = NULL;
    EACH (i, run->spec.cases) {
        const TestCase *test = &run->spec.cases.at[i];
        const char *why = case_obstacle(run, test);
        if (why) {
            obstacle = why;
            run->result.cases_skipped++;
            continue;
        }
        why = prepare_server(run, run->settings->engine);
        fail(run, NULL, why);
        if (why) break;
        fail(run, test, run_case(run, test));
    }
    stop_servers(run);
    if (run->result.cases_run == 0 && run->result.verdict == TEST_PASSED)
        skip_program(run, arena_format(run->arena, "no case to run; the last is %s", obstacle));
}

static const char *check_that_it_compiles(Run *run) {
    const char *output;
    if (run->settings->engine == ENGINE_INTERPRETER)
        return run_arrc_to_success(run, WORDS("--emit=core"), &output);
    const char *library = arena_format(run->arena, "%s/library", run->bench.folder);
    return run_arrc_to_success(
        run, WORDS("--library", backend_flag(run, run->settings->engine), "-o", library), &output);
}

static void test_accepted_program(Run *run) {
    if (run->settings->only_check || run->spec.warnings.len > 0)
        fail(run, NULL, check_warnings(run));
    if (run->settings->only_check) return;
    check_structure(run);
    const char *folder = run->bench.folder = scratch_folder_new(run->arena);
    if (!folder) {
        fail(run, NULL,
             arena_format(run->arena, "cannot make a temporary folder (%s); set TMPDIR",
                          ARR_CAUSE(errno)));
        return;
    }
    run->input = arena_format(run->arena, "%s/input", folder);
    run->output = arena_format(run->arena, "%s/output", folder);
    if (run->spec.cases.len > 0)
        run_cases(run);
    else
        fail(run, NULL, check_that_it_compiles(run));
    scratch_folder_remove(folder);
}

static const char *program_obstacle(Run *run) {
    const char *tag = obstructing_tag(run, run->spec.tags);
    if (tag) return arena_format(run->arena, "tagged %s", tag);
    if (run->settings->only_check) return NULL;
    if (run->settings->engine == ENGINE_INTERPRETER && path_is_imp(run->bench.program))
        return "the interpreter does not run Imp";
    if (run->spec.has_properties && run->spec.cases.len == 0)
        return "it has only property tests, which arrc does not run";
    return NULL;
}

TestResult test_program(Arena *arena, const TestSettings *settings, const char *path) {
    Run run = {.arena = arena,
               .settings = settings,
               .bench = {.arena = arena, .program = path},
               .is_foreign = arr_has_extension(path, ".fut"),
               .result.report.arena = arena};
    const char *why = test_spec_load(arena, path, &run.spec);
    if (why)
        fail(&run, NULL, why);
    else if ((why = program_obstacle(&run)))
        skip_program(&run, why);
    else if (run.spec.error)
        fail(&run, NULL, check_rejection(&run));
    else
        test_accepted_program(&run);
    return run.result;
}
