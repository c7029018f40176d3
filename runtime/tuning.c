// tuning.c: see tuning.h.
#include "runtime/tuning.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/tuning_text.h"

enum { TUNING_NAME_BYTES = 1024, TUNING_SHOWN_BYTES = 80, TUNING_MOST_WARNINGS = 20 };

// For "%.*s".
#define TUNING_SHOWN(slice)                                                                        \
    (slice).len < TUNING_SHOWN_BYTES ? (slice).len : TUNING_SHOWN_BYTES, (slice).at

typedef struct {
    char text[TUNING_NAME_BYTES];
} ArrTuningName;

static ArrTuningName tuning_name(ArrSlice slice) {
    ArrTuningName name;
    snprintf(name.text, sizeof name.text, "%.*s", slice.len, slice.at);
    return name;
}

// Levenshtein's distance.
static size_t tuning_distance(const char *typed, const char *known) {
    size_t row[TUNING_NAME_BYTES], length = strnlen(typed, TUNING_NAME_BYTES - 1);
    for (size_t j = 0; j <= length; j++) row[j] = j;
    for (; *known; known++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (typed[j - 1] != *known);
            size_t skipped = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);
            diagonal = row[j];
            row[j] = replaced < skipped ? replaced : skipped;
        }
    }
    return row[length];
}

void arr_tuning_unknown(const ArrProgram *program, const char *name, ArrBuffer *out) {
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (int i = 0; i < program->size_count; i++) {
        size_t distance = tuning_distance(name, program->sizes[i].name);
        if (distance < least) least = distance, nearest = program->sizes[i].name;
    }
    arr_buffer_format(out, "there is no size \"%.200s\"; ", name);
    arr_buffer_format(out, nearest ? "the nearest is %s" : "the program has %s",
                      nearest ? nearest : "none");
}

// What the size must be, if `value` is not that; else NULL. Format 0 took any value from 0 up, so
// the names that it knew still do in a file that gives no format.
static const char *tuning_demand(const ArrSize *size, const char *name, int64_t value,
                                 bool has_format) {
    if (!size || size->size_class == ARR_CLASS_THRESHOLD || size->size_class == ARR_CLASS_USER ||
        (!has_format && size->former_name && strcmp(size->former_name, name) == 0))
        return value < 0 ? "a whole number from 0 up" : NULL;
    if (value < 1) return "a whole number from 1 up";
    bool is_clamped = size->most && value > size->most;
    if ((size->rounding & ARR_ROUND_POWER_OF_TWO) && (value & (value - 1)) && !is_clamped)
        return "a power of two";
    return NULL;
}

static bool tuning_check_setting(const ArrProgram *program, const ArrTuningLine *line,
                                 bool has_format, int64_t *value, ArrBuffer *error) {
    ArrTuningName name = tuning_name(line->name);
    int index = arr_size_index(program, name.text);
    const char *demand = arr_tuning_number(line->value, value)
                             ? tuning_demand(index < 0 ? NULL : &program->sizes[index], name.text,
                                             *value, has_format)
                             : "a whole number";
    if (demand)
        arr_buffer_format(error, "%.200s must be %s, not \"%.*s\"", name.text, demand,
                          TUNING_SHOWN(line->value));
    return !demand;
}

static bool tuning_check_line(const ArrProgram *program, const ArrTuningLine *line,
                              bool *has_format, ArrBuffer *error) {
    int64_t number;
    switch (line->kind) {
    case ARR_LINE_SETTING: return tuning_check_setting(program, line, *has_format, &number, error);
    case ARR_LINE_MALFORMED:
        arr_buffer_format(error, "expected NAME=VALUE or [DEVICE], found \"%.*s\"",
                          TUNING_SHOWN(line->name));
        return false;
    case ARR_LINE_FORMAT:
        if (!arr_tuning_number(line->value, &number)) return true;
        *has_format = number > 0;
        if (number <= ARR_TUNING_FORMAT) return true;
        arr_buffer_format(error,
                          "the file has format %" PRId64 ", but this release of arrc reads "
                          "only up to %d",
                          number, ARR_TUNING_FORMAT);
        return false;
    default: return true;
    }
}

bool arr_tuning_check(const ArrProgram *program, const char *path, const char *text,
                      ArrBuffer *error) {
    bool has_format = false;
    size_t before = error->len;
    for (ArrTuningLine line = {.next = text}; arr_tuning_next_line(&line);) {
        arr_buffer_format(error, "%s:%d: ", path, line.number);
        if (!tuning_check_line(program, &line, &has_format, error)) return false;
        arr_buffer_truncate(error, before);
    }
    return true;
}

// One file may serve a program on every backend, and plain C has none of the kernels' sizes.
static bool tuning_is_for_kernels(const ArrProgram *program, const char *name) {
    const char *dot = strrchr(name, '.');
    for (int c = 0; program->backend == ARR_BACKEND_C && dot && c < ARR_CLASS_USER; c++)
        if (strcmp(dot + 1, arr_size_class_name((ArrSizeClass)c)) == 0) return true;
    return false;
}

typedef struct {
    const ArrProgram *program;
    const char *path;
    ArrWish *wishes;
    ArrBuffer *warnings;
    int unknown_count;
} ArrResolver;

static void tuning_resolve_setting(ArrResolver *r, const ArrTuningLine *line) {
    ArrTuningName name = tuning_name(line->name);
    int index = arr_size_index(r->program, name.text);
    if (index >= 0) {
        r->wishes[index] = (ArrWish){.path = r->path, .line = line->number};
        arr_tuning_number(line->value, &r->wishes[index].value);
    } else if (r->warnings && !tuning_is_for_kernels(r->program, name.text) &&
               ++r->unknown_count <= TUNING_MOST_WARNINGS) {
        arr_buffer_format(r->warnings, "%s:%d: ", r->path, line->number);
        arr_tuning_unknown(r->program, name.text, r->warnings);
        arr_buffer_put(r->warnings, "\n");
    }
}

static int tuning_fit(const ArrProgram *program, ArrSlice section, const char *device) {
    if (device) return arr_tuning_section_fit(section, device);
    ArrTuningName words = tuning_name(section);
    for (ArrBackend other = ARR_BACKEND_C; other <= ARR_BACKEND_CUDA; other++) {
        const char *name = arr_backend_name(other);
        if (other != program->backend &&
            arr_tuning_section_fit((ArrSlice){name, (int)strlen(name)}, words.text) >= 0)
            return -1;
    }
    return 0;
}

// Applies the sections that fit the device so well. Returns the next better fit that one has, or 0.
static int tuning_resolve_sections(ArrResolver *r, const char *text, const char *device, int fit) {
    int current = 0, next = 0;
    for (ArrTuningLine line = {.next = text}; arr_tuning_next_line(&line);) {
        if (line.kind == ARR_LINE_SECTION) current = tuning_fit(r->program, line.name, device);
        if (current > fit && (!next || current < next)) next = current;
        if (line.kind == ARR_LINE_SETTING && current == fit) tuning_resolve_setting(r, &line);
    }
    return next;
}

void arr_tuning_resolve(const ArrProgram *program, const char *path, const char *text,
                        const char *device, ArrWish *wishes, ArrBuffer *warnings) {
    ArrResolver r = {program, path, wishes, warnings, 0};
    int fit = 0;
    do fit = tuning_resolve_sections(&r, text, device, fit);
    while (fit);
    if (r.unknown_count > TUNING_MOST_WARNINGS)
        arr_buffer_format(warnings, "%s: %d more names are unknown\n", path,
                          r.unknown_count - TUNING_MOST_WARNINGS);
}

bool arr_tuning_load(ArrConfig *config, const char *path, ArrBuffer *error) {
    ArrBuffer text = {0};
    bool loaded = arr_tuning_read(path, &text, error) &&
                  arr_tuning_check(config->program, path, arr_buffer_string(&text), error);
    size_t path_bytes = strlen(path) + 1;
    char *room =
        loaded ? arr_buffer_extend(&config->tuning_files, path_bytes + text.len + 1) : NULL;
    if (room) {
        memcpy(room, path, path_bytes);
        memcpy(room + path_bytes, arr_buffer_string(&text), text.len + 1);
    } else if (loaded) {
        arr_complain_of_memory(error);
    }
    arr_buffer_free(&text);
    return room != NULL;
}

bool arr_tuning_apply(ArrConfig *config, const char *setting, ArrBuffer *error) {
    ArrTuningLine line = {.next = setting};
    if (!arr_tuning_next_line(&line) || line.kind != ARR_LINE_SETTING || *line.next) {
        arr_buffer_format(error, "expected NAME=VALUE, found \"%.80s\"", setting);
        return false;
    }
    ArrTuningName name = tuning_name(line.name);
    int64_t value;
    if (!arr_tuning_number(line.value, &value) || value < 0)
        arr_buffer_format(error, "%s must be a whole number from 0 up, not \"%.*s\"", name.text,
                          TUNING_SHOWN(line.value));
    else if (!arr_config_set_size(config, name.text, value))
        arr_tuning_unknown(config->program, name.text, error);
    else
        return true;
    return false;
}
