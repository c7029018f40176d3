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
static Words compiler_command(Arena *arena, const Request *request, const char *runtime) {
    Words words = {0};
    const char *chosen = getenv("CC");
    if (chosen && strchr(chosen, '/') && access(chosen, X_OK) == 0)
        PUSH(arena, &words, chosen); // A path with spaces, rather than "ccache gcc".
    else
        add_words(arena, &words, chosen);
    if (words.len == 0) PUSH(arena, &words, "cc");
    // With a device, host code does little but launch kernels.
    PUSH(arena, &words, request->backend == BACKEND_C ? "-O3" : "-O1");
    add_words(arena, &words,
              "-std=c11 -pipe -fno-math-errno -fno-trapping-math " ARRC_RUNTIME_FLAGS);
    if (request->strict_fp) PUSH(arena, &words, "-ffp-contract=off");
    add_words(arena, &words, getenv("CFLAGS"));
    add_words(arena, &words, "-x c - -x none");
    PUSH(arena, &words, runtime);
    add_words(arena, &words, "-lm -ldl -pthread");
    if (request->backend == BACKEND_CUDA) add_simulator_path(arena, &words);
    return words;
}

static ArrDigest cache_key(Arena *arena, Words command, const char *runtime, const Text *source) {
    struct stat built = {0};
    stat(runtime, &built);
    Text inputs = {.arena = arena};
    text_format(&inputs, "arrc %s %lld %lld.%ld\n", ARRC_VERSION, (long long)built.st_size,
                (long long)built.st_mtim.tv_sec, built.st_mtim.tv_nsec);
    EACH (i, command) text_format(&inputs, "%s\n", command.at[i]);
    text_append(&inputs, source->at, source->len);
    return arr_digest(inputs.at, inputs.len);
}

static ExitStatus report_outcome(Arena *arena, const char *compiler, Outcome outcome,
                                 const Text *messages) {
    if (outcome_is_exit(outcome, 0)) return EXIT_DONE;
    if (outcome.ending == PROCESS_NOT_STARTED)
        return command_error(
            "cannot run the C compiler \"%s\" (%s); install gcc or clang, or set CC to one",
            compiler, ARR_CAUSE(outcome.number));
    fputs(text_string(messages), stderr);
    command_error("the C compiler \"%s\" %s", compiler, outcome_describe(arena, outcome));
    bool is_our_code =
        strstr(text_string(messages), "<stdin>:") && strstr(text_string(messages), "error:");
    return is_our_code ? EXIT_FAULT : EXIT_REJECTED;
}

static ExitStatus run_compiler(Arena *arena, Words command, const Text *source,
                               const char *output) {
    int input = anonymous_file();
    ExitStatus status;
    if (input >= 0 && anonymous_file_write(input, source->at, source->len)) {
        PUSH(arena, &command, "-o");
        PUSH(arena, &command, output);
        Text messages = {.arena = arena};
        Outcome outcome =
            process_run(arena, command, (Streams){input, -1, -1}, NO_DEADLINE, &messages);
        status = report_outcome(arena, command.at[0], outcome, &messages);
    } else {
        status = command_error("cannot hold the generated C: %s", ARR_CAUSE(errno));
    }
    if (input >= 0) close(input);
    return status;
}

ExitStatus toolchain_link(Arena *arena, const Compile *compile, const char *cache_directory,
                          ArrBuffer *executable) {
    const char *runtime = path_of_runtime(arena);
    if (!runtime)
        return command_error("cannot find libarrrt.a; run arrc from its build folder, or install "
                             "it with meson install");
    const Text *source = &compile->products.source;
    Words command = compiler_command(arena, &compile->request, runtime);
    ArrDigest key = *cache_directory ? cache_key(arena, command, runtime, source) : (ArrDigest){0};
    if (arr_cache_load(cache_directory, &key, executable)) return EXIT_DONE;

    const char *folder = scratch_folder_new(arena);
    if (!folder)
        return command_error("cannot make a temporary folder (%s); set TMPDIR", ARR_CAUSE(errno));
    const char *output = arena_format(arena, "%s/program", folder);
    ExitStatus status = run_compiler(arena, command, source, output);
    if (status == EXIT_DONE && !arr_file_append_to(executable, output))
        status = command_error("the C compiler \"%s\" made no executable: %s", command.at[0],
                               ARR_CAUSE(errno));
    scratch_folder_remove(folder);
    if (status == EXIT_DONE)
        arr_cache_store(cache_directory, &key, executable->at, executable->len);
    return status;
}
