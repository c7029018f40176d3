// toolchain.c: see toolchain.h.
#include "driver/toolchain.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "driver/paths.h"
#include "driver/process.h"
#include "runtime/cache.h"
#include "runtime/cause.h"
#include "runtime/file.h"

static void add_words(Arena *arena, Words *words, const char *text) {
    static const char blanks[] = " \t\n";
    while (text && *(text += strspn(text, blanks))) {
        size_t length = strcspn(text, blanks);
        PUSH(arena, words, arena_string(arena, text, length));
        text += length;
    }
}

// The runtime opens the simulator by name, and this tells the loader where to look.
static void add_simulator_path(Arena *arena, Words *words) {
    const char *simulator = path_of_simulator(arena);
    if (!simulator) return;
    // Unlike DT_RUNPATH, the older DT_RPATH also serves a dlopen that a sanitizer intercepts.
    add_words(arena, words, "-Wl,--disable-new-dtags -Xlinker -rpath -Xlinker");
    PUSH(arena, words, path_beside(arena, simulator, ""));
}

// It reads the source from standard input, and lacks only its output's name.
static Words compiler_command(Arena *arena, const ToolchainJob *job) {
    Words words = {0};
    const char *chosen = getenv("CC");
    if (chosen && strchr(chosen, '/') && access(chosen, X_OK) == 0)
        PUSH(arena, &words, chosen); // A path with spaces, rather than "ccache gcc".
    else
        add_words(arena, &words, chosen);
    if (words.len == 0) PUSH(arena, &words, "cc");
    // With a device, host code does little but launch kernels.
    PUSH(arena, &words, job->backend == BACKEND_C ? "-O3" : "-O1");
    add_words(arena, &words,
              "-std=c11 -pipe -fno-math-errno -fno-trapping-math " ARRC_RUNTIME_FLAGS);
    if (job->strict_fp) PUSH(arena, &words, "-ffp-contract=off");
    add_words(arena, &words, getenv("CFLAGS"));
    add_words(arena, &words, "-x c - -x none");
    if (!job->runtime) {
        add_words(arena, &words, "-shared -fPIC -lm");
        return words;
    }
    PUSH(arena, &words, job->runtime);
    add_words(arena, &words, "-lm -ldl -pthread");
    if (job->backend == BACKEND_CUDA) add_simulator_path(arena, &words);
    return words;
}

static ArrDigest cache_key(Arena *arena, Words command, const char *runtime, const Text *source) {
    struct stat built = {0};
    if (runtime) stat(runtime, &built);
    Text inputs = {.arena = arena};
    text_format(&inputs, "arrc %s %lld %lld.%ld\n", ARRC_VERSION, (long long)built.st_size,
                (long long)built.st_mtim.tv_sec, built.st_mtim.tv_nsec);
    EACH (i, command) text_format(&inputs, "%s\n", command.at[i]);
    text_append(&inputs, source->at, source->len);
    return arr_digest(inputs.at, inputs.len);
}

static ToolchainProblem problem_of(const char *message) {
    return (ToolchainProblem){.message = message, .output = ""};
}

static ToolchainProblem problem_of_outcome(Arena *arena, const char *compiler, Outcome outcome,
                                           const char *output) {
    if (outcome_is_exit(outcome, 0)) return problem_of(NULL);
    if (outcome.ending == PROCESS_NOT_STARTED)
        return problem_of(arena_format(
            arena, "cannot run the C compiler \"%s\" (%s); install gcc or clang, or set CC to one",
            compiler, ARR_CAUSE(outcome.number)));
    return (ToolchainProblem){
        arena_format(arena, "the C compiler \"%s\" %s", compiler, outcome_describe(arena, outcome)),
        output, strstr(output, "<stdin>:") && strstr(output, "error:")};
}

static ToolchainProblem run_compiler(Arena *arena, Words command, const Text *source,
                                     const char *output) {
    int input = anonymous_file();
    ToolchainProblem problem;
    if (input >= 0 && anonymous_file_write(input, source->at, source->len)) {
        PUSH(arena, &command, "-o");
        PUSH(arena, &command, output);
        Text messages = {.arena = arena};
        Outcome outcome =
            process_run(arena, command, (Streams){input, -1, -1}, NO_DEADLINE, &messages);
        problem = problem_of_outcome(arena, command.at[0], outcome, text_string(&messages));
    } else {
        problem =
            problem_of(arena_format(arena, "cannot hold the generated C: %s", ARR_CAUSE(errno)));
    }
    if (input >= 0) close(input);
    return problem;
}

ToolchainProblem toolchain_build(Arena *arena, const ToolchainJob *job, ArrBuffer *bytes) {
    const char *cache = job->cache_directory;
    Words command = compiler_command(arena, job);
    ArrDigest key = *cache ? cache_key(arena, command, job->runtime, job->source) : (ArrDigest){0};
    if (arr_cache_load(cache, &key, bytes)) return problem_of(NULL);

    const char *folder = scratch_folder_new(arena);
    if (!folder)
        return problem_of(arena_format(arena, "cannot make a temporary folder (%s); set TMPDIR",
                                       ARR_CAUSE(errno)));
    const char *output = arena_format(arena, "%s/program", folder);
    ToolchainProblem problem = run_compiler(arena, command, job->source, output);
    if (!problem.message && !arr_file_append_to(bytes, output))
        problem = problem_of(arena_format(arena, "the C compiler \"%s\" made no executable: %s",
                                          command.at[0], ARR_CAUSE(errno)));
    scratch_folder_remove(folder);
    if (!problem.message) arr_cache_store(cache, &key, bytes->at, bytes->len);
    return problem;
}
