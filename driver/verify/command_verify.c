// command_verify.c: arrc verify, which takes each entry point through its plan and says what that
// covered.
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver/command/tuning_file.h"
#include "driver/devices.h"
#include "driver/paths.h"
#include "driver/verify/verify.h"
#include "runtime/cause.h"
#include "runtime/executable/executable.h"
#include "runtime/file.h"

enum {
    FLAG_ENTRY = FLAG_FIRST_OWN,
    FLAG_BOUND,
    FLAG_BLOCK_SIZES,
    FLAG_SCHEDULES,
    FLAG_INPUT,
    FLAG_SCRIPT,
    FLAG_PARAM,
    FLAG_GRID,
    FLAG_SHARED,
    FLAG_SHARED_PER_THREAD,
    FLAG_FP,
    FLAG_TOLERANCE,
    FLAG_TIMEOUT,
    FLAG_SKIP_WITHOUT_DEVICE,
};

// clang-format off
static const ArrFlag own_flags[] = {
    {FLAG_ENTRY,       'e', "entry-point", "NAME",       "verify only this entry point"},
    {FLAG_BOUND,       'n', "max-size",    "N",          "try every size up to N (64)"},
    {FLAG_BLOCK_SIZES, 'b', "block-sizes", "LIST",       "such as 32,96; or all, for 1 to 1024 (the powers of two)"},
    {FLAG_SCHEDULES,   's', "schedules",   "N",          "how many orders of blocks, warps and lanes (3)"},
    {FLAG_INPUT,       0,   "input",       "TYPES",      "the arguments, with letters for sizes: '[n][3]f32 n 5i32'"},
    {FLAG_SCRIPT,      0,   "script",      "CALL",       "or have an entry point make them: 'generate n'"},
    {FLAG_PARAM,       0,   "param",       "NAME=VALUE", "fix a size in every run"},
    {FLAG_GRID,        0,   "grid",        "BLOCKS",     "for a .cu file (enough to cover the first array)"},
    {FLAG_SHARED,      0,   "shared",      "BYTES",      "for a .cu file, a block's dynamic shared memory"},
    {FLAG_SHARED_PER_THREAD, 0, "shared-per-thread", "BYTES", "and so much more for each thread (one element)"},
    {FLAG_FP,          0,   "fp",          "MODE",       "strict (the default here) or fused"},
    {FLAG_TOLERANCE,   0,   "tolerance",   "SHARE",      "for floats, of the largest expected one (0.0001)"},
    {FLAG_TIMEOUT,     0,   "timeout",     "SECONDS",    "for each compilation and run; 0 for none (300)"},
    {FLAG_SKIP_WITHOUT_DEVICE, 0, "skip-without-device", NULL, "exit with status 77 if there is no NVRTC"},
    {0},
};
// clang-format on

enum { LARGEST_BLOCK = 1024, LARGEST_BOUND = 1 << 20, QUIET_MICROSECONDS = 5 * 1000000 };

typedef struct {
    Command *command;
    Verifier v;
    Words only_entries;
    Family given; // Without a text if the inputs are to be inferred.
    bool skip_without_device, on_terminal;
    int64_t last_progress;
} Job;

// What the runs of one entry point have covered.
typedef struct {
    size_t runs, tests;
    Sizes largest;
    Map seen; // Samples, and the names of kernels that were launched.
    size_t compared, rejected;
} Coverage;

static ExitStatus read_block_sizes(Job *job) {
    const char *text = job->command->args.value;
    Numbers *sizes = &job->v.block_sizes;
    if (strcmp(text, "all") == 0) {
        for (int64_t size = 1; size <= LARGEST_BLOCK; size++) PUSH(job->v.arena, sizes, size);
        return EXIT_DONE;
    }
    for (char *end;; text = end + 1) {
        int64_t size = strtoll(text, &end, 10);
        if (size < 1 || size > LARGEST_BLOCK || (*end && *end != ','))
            return command_misuse(
                job->command,
                "--block-sizes needs `all` or a list of sizes from 1 to 1024, not \"%s\"",
                job->command->args.value);
        PUSH(job->v.arena, sizes, size);
        if (!*end) return EXIT_DONE;
    }
}

static ExitStatus take_argument(Job *job, int argument) {
    const Command *command = job->command;
    const char *value = command->args.value;
    Verifier *v = &job->v;
    switch (argument) {
    case FLAG_ENTRY: PUSH(v->arena, &job->only_entries, value); return EXIT_DONE;
    case FLAG_BOUND: return command_count(command, 0, &v->bound);
    case FLAG_BLOCK_SIZES: return read_block_sizes(job);
    case FLAG_SCHEDULES: return command_count(command, 1, &v->schedules);
    case FLAG_INPUT:
    case FLAG_SCRIPT: {
        const char *why = family_parse(value, argument == FLAG_SCRIPT, &job->given);
        return why ? command_misuse(command, "%s", why) : EXIT_DONE;
    }
    case FLAG_PARAM:
        PUSH(v->arena, &v->program_flags, arena_format(v->arena, "--param=%s", value));
        return EXIT_DONE;
    case FLAG_GRID: return command_count(command, 1, &v->launch.grid[0]);
    case FLAG_SHARED: return command_count(command, 1, &v->launch.shared_bytes);
    case FLAG_SHARED_PER_THREAD:
        return command_count(command, 1, &v->launch.shared_bytes_per_thread);
    case FLAG_FP: return compile_read_fp(command, &v->strict_fp);
    case FLAG_TOLERANCE: return command_share(command, &v->tolerance);
    case FLAG_TIMEOUT: return command_count(command, 0, &v->timeout_seconds);
    case FLAG_SKIP_WITHOUT_DEVICE: job->skip_without_device = true; return EXIT_DONE;
    default:
        if (argument != ARR_ARGUMENT_OPERAND || v->bench.program)
            return command_bad_argument(command, argument);
        v->bench.program = value;
        return EXIT_DONE;
    }
}

// A terminal has one line that is rewritten; a log gets a line now and then.
static void show_progress(Job *job, size_t done, size_t total, const Coverage *coverage) {
    if (!job->on_terminal && arr_clock() - job->last_progress < QUIET_MICROSECONDS) return;
    job->last_progress = arr_clock();
    fprintf(stderr, "%s%s: %zu of %zu settings done, %zu runs%s",
            job->on_terminal ? "\r\033[K" : "", job->v.entry, done, total, coverage->runs,
            job->on_terminal ? "" : "\n");
}

static const char *gather_samples(Verifier *v, int64_t block_size, Samples *samples) {
    SizesList sizes = plan_sizes(v, block_size);
    Sample *sample;
    EACH (i, sizes) {
        const char *why = sample_of_sizes(v, &sizes.at[i], &sample);
        if (why) return why;
        if (sample->path) PUSH(v->arena, samples, sample);
        if (sample->wants == WANTS_NO_FINDING) return NULL; // The first trial will stop there.
    }
    EACH (i, v->spec.cases) {
        const TestCase *test = &v->spec.cases.at[i];
        bool is_large =
            words_contain(test->tags, "compiled") || words_contain(test->tags, "notest");
        if (strcmp(test->entry, v->entry) != 0 || is_large || words_contain(test->tags, "disable"))
            continue;
        const char *why = sample_of_test(v, test, &sample);
        if (why) return why;
        PUSH(v->arena, samples, sample);
    }
    return NULL;
}

static void note_sample(const Verifier *v, Coverage *coverage, const Sample *sample) {
    coverage->runs++;
    if (!map_add(v->arena, &coverage->seen, sample)) return;
    ++*(sample->test                     ? &coverage->tests
        : sample->wants == WANTS_FAILURE ? &coverage->rejected
                                         : &coverage->compared);
    for (size_t i = 0; i < v->family.count; i++)
        if (sample->sizes.at[i] > coverage->largest.at[i])
            coverage->largest.at[i] = sample->sizes.at[i];
}

static void note_kernels(const Verifier *v, Coverage *coverage) {
    ArrBuffer statistics = {0};
    arr_file_append_to(&statistics, arena_format(v->arena, "%s/statistics", v->bench.folder));
    EACH (i, v->reach.kernels)
        if (strstr(arr_buffer_string(&statistics),
                   arena_format(v->arena, "\"%s_kernel\"", v->reach.kernels.at[i])))
            map_add(v->arena, &coverage->seen, v->reach.kernels.at[i]);
    arr_buffer_free(&statistics);
}

static bool passes_setting(Job *job, const Setting *setting, Samples samples, Coverage *coverage) {
    Verifier *v = &job->v;
    Arena scratch = {.escape = v->arena->escape};
    ServerClient server = trial_server(v, &scratch, setting);
    const char *why = NULL;
    size_t next = 0;
    for (; next < samples.len && !why; next++) {
        why = trial_run(v, &server, setting, samples.at[next]);
        note_sample(v, coverage, samples.at[next]);
    }
    const char *ending = server_stop(&server);
    if (!why && ending) why = trial_explain(&server, ending);
    if (why && job->on_terminal) fputs("\r\033[K", stderr);
    if (why) trial_report(v, setting, samples.at[next - 1], why);
    note_kernels(v, coverage);
    arena_release(&scratch);
    return !why;
}

static void print_inputs(const Verifier *v, const Coverage *coverage) {
    printf("    inputs       %s", *v->family.text ? v->family.text : "none");
    if (v->family.count > 0)
        printf(": each size from 0 to %" PRId64 ", and around tile edges up to", v->bound);
    for (size_t i = 0; i < v->family.count; i++)
        printf("%s %c = %" PRId64, i ? "," : "", v->family.letters[i], coverage->largest.at[i]);
    printf("\n    compared     %zu inputs with %s, %zu with the test block", coverage->compared,
           v->is_imp ? "a run at the program's own sizes" : "the interpreter", coverage->tests);
    if (coverage->rejected > 0) printf("; %zu more must fail, and did", coverage->rejected);
    putchar('\n');
}

static void print_coverage(const Verifier *v, const Coverage *coverage, Numbers block_sizes,
                           size_t versions) {
    printf("PASS %s: %zu runs, no finding\n", v->entry, coverage->runs);
    print_inputs(v, coverage);
    printf("    block sizes  its own");
    if (block_sizes.len == LARGEST_BLOCK) printf(", and 1 to %d", LARGEST_BLOCK);
    for (size_t i = 0; block_sizes.len < LARGEST_BLOCK && i < block_sizes.len; i++)
        printf(", %" PRId64, block_sizes.at[i]);
    printf("\n    thresholds   its own, and %zu forced combinations\n", versions - 1);
    printf("    schedules    %" PRId64 "\n", v->schedules);
    Text missed = {.arena = v->arena};
    size_t launched = v->reach.kernels.len;
    EACH (i, v->reach.kernels) {
        if (map_get(&coverage->seen, v->reach.kernels.at[i])) continue;
        text_format(&missed, "%s %s", missed.len > 0 ? "," : "; never", v->reach.kernels.at[i]);
        launched--;
    }
    printf("    kernels      %zu of %zu launched%s\n", launched, v->reach.kernels.len,
           text_string(&missed));
}

static ExitStatus verify_entry(Job *job) {
    Verifier *v = &job->v;
    v->family = job->given;
    const char *why = v->family.text ? NULL : family_infer(v, &v->family);
    Numbers block_sizes = plan_block_sizes(v);
    Versions versions = plan_versions(v);
    Settings settings = plan_settings(v, block_sizes, versions);
    Coverage coverage = {0};
    Samples samples = {0};
    for (size_t i = 0; i < settings.len && !why; i++) {
        show_progress(job, i, settings.len, &coverage);
        if (i == 0 || settings.at[i].block_size != settings.at[i - 1].block_size) {
            samples = (Samples){0};
            why = gather_samples(v, settings.at[i].block_size, &samples);
        }
        if (!why && samples.len > 0 && !passes_setting(job, &settings.at[i], samples, &coverage))
            return EXIT_REJECTED;
    }
    if (job->on_terminal) fputs("\r\033[K", stderr);
    if (!why && coverage.compared + coverage.tests == 0)
        why = "it rejects every input tried; describe them with --input or --script";
    if (why) return command_error("cannot verify %s: %s", v->entry, why);
    print_coverage(v, &coverage, block_sizes, versions.len);
    return EXIT_DONE;
}

static ExitStatus verify_entries(Job *job, ImpProgram *program) {
    Verifier *v = &job->v;
    ExitStatus status = EXIT_DONE;
    EACH (i, program->functions) {
        ImpFunction *function = program->functions.at[i];
        if (!function->entry || !words_contain(job->only_entries, function->entry->name)) continue;
        v->entry = function->entry->name;
        v->reach = reach_of_entry(v->arena, program, function);
        if (verify_entry(job) != EXIT_DONE) status = EXIT_REJECTED;
        samples_forget(v);
        fflush(stdout);
    }
    server_stop(&v->reference);
    server_stop(&v->optimised);
    return status;
}

static ExitStatus choose_entries(Job *job, const ImpProgram *program) {
    Words all = {0};
    EACH (i, program->functions)
        if (program->functions.at[i]->entry)
            PUSH(job->v.arena, &all, program->functions.at[i]->entry->name);
    EACH (i, job->only_entries)
        if (!words_contain(all, job->only_entries.at[i]))
            return command_error("%s has no entry point %s", job->v.bench.program,
                                 job->only_entries.at[i]);
    if (job->only_entries.len == 0 && job->given.text && all.len > 1) {
        if (!words_contain(all, "main"))
            return command_misuse(job->command, "say with -e which entry point takes these inputs");
        PUSH(job->v.arena, &job->only_entries, "main");
    }
    if (job->only_entries.len == 0) job->only_entries = all;
    return all.len > 0 ? EXIT_DONE : command_error("%s has no entry point", job->v.bench.program);
}

static Words arrc_command(const Verifier *v, const char *const *words) {
    Words command = {0};
    PUSH(v->arena, &command, v->arrc);
    for (; *words; words++) PUSH(v->arena, &command, *words);
    PUSH(v->arena, &command, v->strict_fp ? "--fp=strict" : "--fp=fused");
    PUSH(v->arena, &command, "--");
    PUSH(v->arena, &command, v->bench.program);
    return command;
}

static ExitStatus build_servers(Verifier *v) {
    v->executable = arena_format(v->arena, "%s/program", v->bench.folder);
    Text output = {.arena = v->arena};
    Words build =
        arrc_command(v, (const char *[]){"--server", "--backend=cuda", "-o", v->executable, NULL});
    Outcome outcome = process_run(v->arena, build, (Streams){-1, -1, -1},
                                  deadline_after(v->timeout_seconds), &output);
    if (!outcome_is_exit(outcome, 0))
        return command_error("compiling %s %s\n%s", v->bench.program,
                             outcome_describe(v->arena, outcome), text_string(&output));
    const char *tuning = tuning_beside(v->arena, v->bench.program);
    if (tuning) PUSH(v->arena, &v->program_flags, arena_format(v->arena, "--tuning=%s", tuning));
    v->reference = trial_server(v, v->arena, &(Setting){.flags = v->program_flags});
    if (v->is_imp) return EXIT_DONE;
    const char *interpret[] = {"run", "--server", "--backend=interpreter", NULL, NULL};
    v->optimised = v->reference;
    v->optimised.command = arrc_command(v, interpret);
    interpret[3] = "--stop-after=differentiate";
    v->reference.command = arrc_command(v, interpret);
    return EXIT_DONE;
}

static ExitStatus verify_program(Job *job, Compile *compile) {
    Verifier *v = &job->v;
    compile->request = (Request){.path = v->bench.program,
                                 .backend = BACKEND_CUDA,
                                 .goal = GOAL_IMP,
                                 .strict_fp = v->strict_fp,
                                 .verify = true};
    ExitStatus status = compile_run(compile);
    if (status == EXIT_DONE) status = choose_entries(job, compile->products.imp);
    if (status != EXIT_DONE) return status;
    v->is_imp = path_is_imp(v->bench.program);
    v->scatters = !v->is_imp && program_scatters(compile->products.core);
    const char *why = test_spec_load(v->arena, v->bench.program, &v->spec);
    if (why) return command_error("%s", why);
    if (!(v->arrc = path_of_arrc(v->arena)))
        return command_error("cannot find arrc's own path in /proc");
    if (!(v->bench.folder = scratch_folder_new(v->arena)))
        return command_error("cannot make a scratch folder: %s", ARR_CAUSE(errno));
    status = build_servers(v);
    if (status == EXIT_DONE) status = verify_entries(job, compile->products.imp);
    scratch_folder_remove(v->bench.folder);
    return command_finish_output() != EXIT_DONE ? EXIT_REJECTED : status;
}

ExitStatus command_verify(Command *command) {
    const ArrFlag *const flags[] = {own_flags, help_flags, NULL};
    Job job = {.command = command,
               .v = {.arena = command->arena,
                     .bench.arena = command->arena,
                     .strict_fp = true,
                     .bound = 64,
                     .schedules = 3,
                     .timeout_seconds = 300,
                     .tolerance = 1e-4},
               .on_terminal = isatty(STDERR_FILENO),
               .last_progress = arr_clock()};
    for (int argument; (argument = arr_next_argument(&command->args, flags));) {
        if (argument == FLAG_HELP)
            return command_help(command, "FILE",
                                "Checks a program's CUDA code on the simulator, for many sizes, "
                                "tunings and schedules.",
                                flags);
        ExitStatus status = take_argument(&job, argument);
        if (status != EXIT_DONE) return status;
    }
    if (!job.v.bench.program) return command_misuse(command, "no file was given");
    if (job.v.bound > LARGEST_BOUND)
        return command_misuse(command, "--max-size is at most %d", LARGEST_BOUND);
    const char *path = job.v.bench.program;
    bool is_kernels = arr_has_extension(path, ".cu") || arr_has_extension(path, ".cl");
    const ArrcLaunch *launch = &job.v.launch;
    if (!is_kernels && (launch->grid[0] || launch->shared_bytes || launch->shared_bytes_per_thread))
        return command_misuse(command, "--grid and --shared are for a .cu file");
    const char *device, *why = devices_find(command->arena, BACKEND_CUDA, "sim", NULL, &device);
    if (why && job.skip_without_device) printf("SKIP: %s\n", why);
    if (why) return job.skip_without_device ? EXIT_SKIPPED : command_error("%s", why);
    if (is_kernels) return verify_kernels(&job.v, job.only_entries, job.given);
    Compile compile = compile_new();
    ExitStatus status = verify_program(&job, &compile);
    compile_free(&compile);
    return status;
}
