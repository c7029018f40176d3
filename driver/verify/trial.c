// trial.c: one run on the simulator, and what to make of one that fails.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "driver/paths.h"
#include "driver/verify/verify.h"

enum { HALF_TOLERANCE_FACTOR = 100, MOST_ELEMENTS_SHOWN = 64, SIZES_TRIED_IN_ORDER = 130 };

ServerClient trial_server(const Verifier *v, Arena *arena, const Setting *setting) {
    Words command = {0};
    PUSH(arena, &command, v->executable);
    PUSH(arena, &command, "--device=sim");
    PUSH_ALL(arena, &command, setting->flags);
    return (ServerClient){
        .arena = arena, .command = command, .timeout_seconds = v->timeout_seconds};
}

// NOLINTBEGIN(concurrency-mt-unsafe): arrc verify has one thread.
void trial_environment(int64_t seed, const char *statistics_path) {
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, seed);
    setenv("ARR_SIM_SEED", text, true);
    setenv("ARR_SIM_STRICT", "1", true);
    setenv("ARR_SIM_STATS", statistics_path, true);
}
// NOLINTEND(concurrency-mt-unsafe)

const char *trial_explain(ServerClient *server, const char *why) {
    server_stop(server);
    const char *log = server->log ? server->log : "";
    server->log = NULL;
    return strstr(log, "arrsim: ") ? log : arena_format(server->arena, "%s\n%s", why, log);
}

static double tolerance_for(const Verifier *v, ValueList results) {
    EACH (i, results)
        if (results.at[i].type.prim == ARR_F16) return v->tolerance * HALF_TOLERANCE_FACTOR;
    return v->tolerance;
}

const char *trial_run(Verifier *v, ServerClient *server, const Setting *setting,
                      const Sample *sample) {
    Arena *arena = server->arena;
    const char *output = arena_format(arena, "%s/output", v->bench.folder);
    if (!server->process.id)
        trial_environment(setting->seed, arena_format(arena, "%s/statistics", v->bench.folder));
    const char *why = server_run_entry(server, v->entry, sample->path, output);
    if (why && server->program_failed && sample->wants == WANTS_FAILURE) return NULL;
    if (why) return trial_explain(server, why);
    if (sample->wants == WANTS_FAILURE) return "the call should fail, but it succeeded";
    if (sample->wants == WANTS_NO_FINDING)
        return "the call succeeded, but not with the program's own sizes";
    ValueList got = {0};
    why = values_load(arena, output, &got);
    // A test block's results are rounded, and meant for the tolerance of arrc test.
    double tolerance = sample->test && v->tolerance < TEST_TOLERANCE
                           ? TEST_TOLERANCE
                           : tolerance_for(v, sample->results);
    if (!why) why = values_compare(arena, got, sample->results, tolerance);
    values_free(&got);
    return why;
}

typedef struct {
    Verifier *v;
    const Setting *setting;
    ServerClient server;
    Sample *sample; // The smallest that has failed.
    const char *why;
} Shrinker;

// A candidate must fail as the original did: on an input that the reference treats alike.
static bool adopt_if_failing(Shrinker *s, Sample *candidate) {
    if (!candidate->path ||
        (candidate->wants == WANTS_FAILURE) != (s->sample->wants == WANTS_FAILURE))
        return false;
    const char *why = trial_run(s->v, &s->server, s->setting, candidate);
    if (!why) return false;
    s->sample = candidate;
    s->why = why;
    return true;
}

static bool try_size(Shrinker *s, size_t variable, int64_t size) {
    Sizes sizes = s->sample->sizes;
    sizes.at[variable] = size;
    Sample *candidate;
    return !sample_of_sizes(s->v, &sizes, &candidate) && adopt_if_failing(s, candidate);
}

// Small sizes are tried in order; among the rest it looks for where failing starts.
static void shrink_size(Shrinker *s, size_t variable) {
    int64_t low = 0;
    for (; low < s->sample->sizes.at[variable] && low < SIZES_TRIED_IN_ORDER; low++)
        if (try_size(s, variable, low)) return;
    while (low < s->sample->sizes.at[variable]) {
        int64_t middle = (low + s->sample->sizes.at[variable]) / 2;
        if (!try_size(s, variable, middle)) low = middle + 1;
    }
}

// Tries each array as all zeros, then as all ones.
static void shrink_values(Shrinker *s) {
    for (size_t i = 0, count = 1; i < count; i++) {
        for (int plain = 0; plain <= 1; plain++) {
            ValueList values = {0};
            bool is_array = !values_load(s->v->arena, s->sample->path, &values) && i < values.len &&
                            values.at[i].type.rank > 0;
            count = values.len;
            for (int64_t j = 0; is_array && j < values.at[i].count; j++) {
                ArrPrim prim = values.at[i].type.prim;
                arr_value_set(&values.at[i], j,
                              arr_prim_is_float(prim) ? arr_scalar_from_double(prim, plain)
                                                      : (ArrScalar){.i64 = plain});
            }
            // Equal indices would make a scatter's result open, which is another matter.
            Sample *candidate;
            bool shrunk = is_array && !s->v->scatters &&
                          !sample_of_values(s->v, values, s->sample, &candidate) &&
                          adopt_if_failing(s, candidate);
            values_free(&values);
            if (shrunk) break;
        }
    }
}

static void print_word(const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./:,";
    bool quoted = !*word || word[strspn(word, plain)];
    fputs(quoted ? " '" : " ", stdout);
    for (; *word; word++) fputs(*word == '\'' ? "'\\''" : (char[]){*word, '\0'}, stdout);
    if (quoted) putchar('\'');
}

// A small input stands in the command; a large one is kept in a file, whose path is returned.
static const char *print_or_keep_input(Verifier *v, const Sample *sample) {
    ValueList values = {0};
    int64_t elements = 0;
    const char *kept = NULL;
    values_load(v->arena, sample->path, &values);
    EACH (i, values) elements += values.at[i].count;
    const char *folder = elements > MOST_ELEMENTS_SHOWN ? scratch_folder_new(v->arena) : NULL;
    if (folder) kept = arena_format(v->arena, "%s/input", folder);
    if (!kept || values_save(v->arena, kept, values)) {
        kept = NULL;
        fputs(" echo '", stdout); // Values hold no quotes.
        EACH (i, values) {
            if (i > 0) putchar(' ');
            arr_value_print(stdout, &values.at[i]);
        }
        fputs("' |", stdout);
    }
    values_free(&values);
    return kept;
}

static void print_replay(Verifier *v, const Setting *setting, const Sample *sample) {
    fputs("replay:", stdout);
    const char *kept = print_or_keep_input(v, sample);
    printf(" ARR_SIM_STRICT=1 ARR_SIM_SEED=%" PRId64, setting->seed);
    print_word(v->arrc);
    printf(" run --backend=cuda --device=sim%s -e", v->strict_fp ? " --fp=strict" : "");
    print_word(v->entry);
    EACH (i, setting->flags) print_word(setting->flags.at[i]);
    print_word(v->bench.program);
    if (kept) {
        fputs(" <", stdout);
        print_word(kept);
    }
    putchar('\n');
}

void print_indented(const char *lines) {
    for (const char *line = lines; *line;) {
        size_t length = strcspn(line, "\n");
        printf("    %.*s\n", (int)length, line);
        line += length + (line[length] == '\n');
    }
}

void trial_report(Verifier *v, const Setting *setting, Sample *sample, const char *why) {
    Shrinker s = {v, setting, trial_server(v, v->arena, setting), sample, why};
    if (!sample->test) {
        for (size_t i = 0; i < v->family.count; i++) shrink_size(&s, i);
        shrink_values(&s);
        server_stop(&s.server);
    }
    printf("FAIL %s with %s, ", v->entry, s.sample->label);
    if (setting->block_size > 0) printf("block size %" PRId64 ", ", setting->block_size);
    printf("schedule %" PRId64 "\n", setting->seed);
    print_indented(s.why);
    if (v->scatters && strncmp(s.why, "result ", strlen("result ")) == 0)
        printf(
            "    (if a scatter here writes different values to one index, any of them may win)\n");
    print_replay(v, setting, s.sample);
}
