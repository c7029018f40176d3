// model_server.c: see model_server.h. Every model has an entry point that takes one i64, and three
// versions: `tall` if its threshold is reached, else `square` if its own is, else `wide`. A kernel
// `after` follows them all.
#include "tests/driver/tuning/model_server.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compiler/base/map.h"
#include "driver/paths.h"
#include "runtime/formats/reader.h"

enum { TALL, SQUARE, WIDE, AFTER, KERNELS };
enum {
    TALL_ROWS,
    TALL_BLOCK,
    SQUARE_ROWS,
    SQUARE_BLOCK,
    WIDE_BLOCK,
    AFTER_BLOCK,
    AFTER_ITEMS,
    SIZES
};

static const char *const families[] = {"main.tall0", "main.square0", "main.wide0", "main.after0"};
static const struct {
    const char *name, *size_class;
    int64_t by_default, least, most;
} sizes[] = {
    {"main.tall0.rows.threshold", "threshold", INT64_MAX, 1, INT64_MAX},
    {"main.tall0.block_size", "block_size", 256, 32, 1024},
    {"main.square0.rows.threshold", "threshold", INT64_MAX, 1, INT64_MAX},
    {"main.square0.block_size", "block_size", 256, 32, 1024},
    {"main.wide0.block_size", "block_size", 256, 32, 1024},
    {"main.after0.block_size", "block_size", 256, 32, 1024},
    {"main.after0.items_per_thread", "items_per_thread", 8, 1, 64},
};

typedef struct {
    const char *path, *name;
    int64_t sizes[SIZES];
    int64_t inputs[256], rows, result; // By variable number; of the latest call.
    double times[KERNELS];
    int64_t compared[SIZES];
    uint64_t noise;
    bool timers_are_paused, is_broken;
    size_t calls;
} Model;

static bool is(const Model *m, const char *name) {
    return strncmp(m->name, name, strlen(name)) == 0;
}

// 1 at the best value, and more for each doubling away from it.
static double misfit(const Model *m, int size, double best) {
    return 1 + 0.3 * fabs(log2((double)m->sizes[size] / best));
}

// Another block size suits all but the largest input. That one is slow with the defaults at first,
// as on a busy machine, and is so noisy that no interval shows its loss.
static double drifting_time(const Model *m) {
    bool is_default = m->sizes[WIDE_BLOCK] == 256;
    if (m->rows < 100000) return is_default ? 1000 : 200;
    if (is_default) return m->calls < 40 ? 3000 : 1000;
    return m->calls % 5 < 2 ? 800 : 1300;
}

static double version_time(const Model *m, int version) {
    if (is(m, "flat")) return 1000;
    if (is(m, "conflict")) return version == WIDE ? 1000 : m->rows < 100 ? 500 : 3000;
    // The tall version is the quickest, but has so many launches that their timers hide it.
    if (is(m, "launches")) return version != TALL ? 1000 : m->timers_are_paused ? 500 : 1500;
    if (is(m, "drifting")) return version != WIDE ? 9000 : drifting_time(m);
    if (is(m, "selfish"))
        return version != WIDE               ? 9000
               : m->sizes[WIDE_BLOCK] == 256 ? 1000
               : m->rows < 100               ? 100
                                             : 1300;
    int fitting = m->rows < 100 ? WIDE : m->rows < 100000 ? SQUARE : TALL;
    // With its default block, the tall version loses even where it should win.
    double tuned = version == TALL     ? pow(misfit(m, TALL_BLOCK, 32), 1.6)
                   : version == SQUARE ? misfit(m, SQUARE_BLOCK, 256)
                                       : misfit(m, WIDE_BLOCK, 512);
    return (version == fitting ? 400 : version == TALL ? 3000 : 1000) * tuned;
}

static double noisy(Model *m, double time) {
    m->noise = hash_mix(m->noise, 1);
    double share = (double)(m->noise >> 11) * 0x1p-53;
    return time * (share > 0.95 ? 1.5 : 0.97 + 0.06 * share);
}

static int spilled_bytes(const Model *m, int kernel) {
    if (!is(m, "spilling") || kernel != AFTER) return 0;
    return m->sizes[AFTER_ITEMS] > 16 ? 400 : 24;
}

// One launch does not fit. Another leaves the device unusable until the process ends.
static bool is_refused(Model *m) {
    m->is_broken |= is(m, "unfit") && m->sizes[AFTER_BLOCK] < 128;
    bool refuses = m->is_broken || (is(m, "unfit") && m->sizes[AFTER_ITEMS] > 16);
    if (refuses) printf("%%%%%% FAILURE\n%s\n", m->is_broken ? "illegal address" : "too large");
    return refuses;
}

// The test reads what happened from a file beside the program.
static void note(const Model *m, const char *event) {
    char path[4096];
    snprintf(path, sizeof path, "%s.notes", m->path);
    FILE *file = fopen(path, "a");
    if (file) fprintf(file, "%s\n", event);
    if (file) fclose(file);
}

static void call(Model *m, const char *argument) {
    if (spilled_bytes(m, AFTER) > 24) note(m, "ran with spills");
    if (is_refused(m)) {
        note(m, m->is_broken ? "broken" : "refused");
        return;
    }
    m->calls++;
    m->result = m->rows = m->compared[TALL_ROWS] = m->inputs[strtoul(argument + 1, NULL, 10) % 256];
    int version = m->sizes[TALL_ROWS] <= m->rows     ? TALL
                  : m->sizes[SQUARE_ROWS] <= m->rows ? SQUARE
                                                     : WIDE;
    if (version != TALL) m->compared[SQUARE_ROWS] = m->rows;
    bool has_slope =
        is(m, "shapes") || is(m, "faulty") || is(m, "stuck") || is(m, "spilling") || is(m, "unfit");
    double after = has_slope ? 200 * misfit(m, AFTER_BLOCK, 64) * misfit(m, AFTER_ITEMS, 32) : 200;
    if (is(m, "faulty") && m->sizes[AFTER_ITEMS] > 16) m->result++;
    if (is(m, "faulty") && m->sizes[AFTER_BLOCK] < 128) _exit(3);
    if (is(m, "stuck") && m->sizes[AFTER_ITEMS] > 16) { // The user loses patience.
        kill(getppid(), SIGINT);
        pause();
    }
    double times[] = {noisy(m, version_time(m, version)), noisy(m, after)};
    m->times[version] += m->timers_are_paused ? 0 : times[0];
    m->times[AFTER] += m->timers_are_paused ? 0 : times[1];
    printf("runtime: %.0f\n", times[0] + times[1]);
}

static void describe(const Model *m) {
    printf("device gpu cuda: Model 1\n");
    for (int i = 0; i < KERNELS; i++) printf("kernel %s\n", families[i]);
    for (int i = 0; i < SIZES; i++)
        printf("size %s %" PRId64 " %" PRId64 " %" PRId64 " 32 %" PRId64 " %" PRId64 " %d %s\n",
               sizes[i].size_class, m->sizes[i], sizes[i].by_default, sizes[i].by_default,
               sizes[i].least, sizes[i].most, sizes[i].least == 32, sizes[i].name);
}

static void observe(Model *m) {
    for (int i = 0; i < KERNELS; i++)
        if (m->times[i] > 0) printf("ran %d %.0f\n", i, 1000 * m->times[i]);
    for (int i = 0; i < SIZES; i++)
        if (m->compared[i] > 0) printf("compared %d %" PRId64 "\n", i, m->compared[i]);
    memset(m->times, 0, sizeof m->times);
    memset(m->compared, 0, sizeof m->compared);
}

static void set_size(Model *m, const char *name, const char *value) {
    for (int i = 0; i < SIZES; i++)
        if (strcmp(name, sizes[i].name) == 0) m->sizes[i] = strtoll(value, NULL, 10);
}

static void restore(Model *m, const char *path, const char *variable) {
    ArrReader reader = {.in = fopen(path, "rb")};
    ArrValue value = {0};
    if (reader.in && arr_read_value(&reader, NULL, &value))
        m->inputs[strtoul(variable + 1, NULL, 10) % 256] = arr_value_get(&value, 0).i64;
    arr_value_free(&value);
    arr_reader_free(&reader);
    if (reader.in) fclose(reader.in);
}

static void store(const Model *m, const char *path) {
    FILE *file = fopen(path, "w");
    if (file) fprintf(file, "%" PRId64 "i64\n", m->result);
    if (file) fclose(file);
}

static void answer(Model *m, char *line) {
    const char *words[4] = {"", "", "", ""};
    char *rest = NULL;
    for (size_t i = 0; i < 4 && (line = strchr(line, '"')) && (rest = strchr(++line, '"')); i++) {
        *rest = '\0';
        words[i] = line;
        line = rest + 1;
    }
    if (strcmp(words[0], "describe") == 0) describe(m);
    if (strcmp(words[0], "inputs") == 0) printf("i64\n");
    if (strcmp(words[0], "restore") == 0) restore(m, words[1], words[2]);
    if (strcmp(words[0], "set_tuning_param") == 0) set_size(m, words[1], words[2]);
    if (strcmp(words[0], "call") == 0) call(m, words[3]);
    if (strstr(words[0], "pause_profiling")) m->timers_are_paused = words[0][0] == 'p';
    for (int i = 0; strcmp(words[0], "prepare") == 0 && i < KERNELS; i++)
        printf("spills %d %d\n", i, spilled_bytes(m, i));
    if (strcmp(words[0], "observe") == 0) observe(m);
    if (strcmp(words[0], "digest") == 0) printf("%" PRId64 "\n", m->result);
    if (strcmp(words[0], "store") == 0) store(m, words[1]);
}

static void read_tuning(Model *m, const char *path) {
    FILE *file = fopen(path, "r");
    for (char line[256]; file && fgets(line, sizeof line, file);) {
        char *equals = strchr(line, '=');
        if (equals) *equals = '\0';
        if (equals) set_size(m, line, equals + 1);
    }
    if (file) fclose(file);
}

int model_serve(int argc, char **argv) {
    Model m = {.path = argv[argc - 1], .name = arr_base_name(argv[argc - 1])};
    note(&m, "started");
    for (int i = 0; i < SIZES; i++) m.sizes[i] = sizes[i].by_default;
    for (int i = 0; i < argc; i++)
        if (strncmp(argv[i], "--tuning=", strlen("--tuning=")) == 0)
            read_tuning(&m, argv[i] + strlen("--tuning="));
    for (char line[4096]; puts("%%% OK"), fflush(stdout), fgets(line, sizeof line, stdin);)
        answer(&m, line);
    return 0;
}
