// tuning_file.c: see tuning_file.h.
#include "driver/command/tuning_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/cause.h"
#include "runtime/file.h"
#include "runtime/tuning_text.h"

const char *tuning_path_of(Arena *arena, const char *program) {
    return arena_format(arena, "%s.tuning", program);
}

const char *tuning_beside(Arena *arena, const char *program) {
    const char *chosen = getenv("ARR_TUNING"), *path = tuning_path_of(arena, program);
    return !(chosen && *chosen) && access(path, F_OK) == 0 ? path : NULL;
}

typedef struct {
    Text out;
    SizeValues settings;
    bool *written; // For each setting.
    const char *newline;
} Rewrite;

static void end_line(Rewrite *r) {
    if (r->out.len > 0 && !strchr("\r\n", LAST(r->out))) text_put(&r->out, r->newline);
}

static void copy_line(Rewrite *r, const ArrTuningLine *line, bool is_ours) {
    const char *rest = line->start;
    for (size_t i = 0; is_ours && line->kind == ARR_LINE_SETTING && i < r->settings.len; i++) {
        SizeValue setting = r->settings.at[i];
        if (strlen(setting.name) != (size_t)line->name.len ||
            memcmp(setting.name, line->name.at, (size_t)line->name.len) != 0)
            continue;
        text_format(&r->out, "%.*s%" PRId64, (int)(line->value.at - rest), rest, setting.value);
        rest = line->value.at + line->value.len;
        r->written[i] = true;
        break;
    }
    text_append(&r->out, rest, (size_t)(line->next - rest));
}

static void add_the_rest(Rewrite *r) {
    EACH (i, r->settings) {
        if (r->written[i]) continue;
        end_line(r);
        text_format(&r->out, "%s=%" PRId64 "%s", r->settings.at[i].name, r->settings.at[i].value,
                    r->newline);
    }
}

static const char *section_name(Arena *arena, const char *device) {
    char *name = arena_string(arena, device, strlen(device));
    for (char *c = name; (c = strpbrk(c, "[]\r\n")); c++) *c = ' ';
    return name;
}

// Whether it has just the words of the title, and so outranks every other section.
static bool is_own_section(Arena *arena, ArrSlice section, const char *device) {
    const char *text = arena_string(arena, section.at, (size_t)section.len);
    return arr_tuning_section_fit(section, device) >= 0 &&
           arr_tuning_section_fit((ArrSlice){device, (int)strlen(device)}, text) >= 0;
}

const char *tuning_text_updated(Arena *arena, const char *text, const char *device,
                                SizeValues settings) {
    Rewrite r = {.out.arena = arena,
                 .settings = settings,
                 .written = NEW_ARRAY(arena, bool, settings.len),
                 .newline = strstr(text, "\r\n") ? "\r\n" : "\n"};
    // New lines follow the device's last setting; comments after that may be about what comes next.
    const char *last_own = NULL;
    bool is_ours = false;
    for (ArrTuningLine line = {.next = text}; arr_tuning_next_line(&line);) {
        if (line.kind == ARR_LINE_SECTION) is_ours = is_own_section(arena, line.name, device);
        if (is_ours && (line.kind == ARR_LINE_SECTION || line.kind == ARR_LINE_SETTING))
            last_own = line.start;
    }
    // Only a new file gets the heading, since it would make older lines stricter.
    if (!*text) text_format(&r.out, "# %s %d\n", ARR_TUNING_HEADING, ARR_TUNING_FORMAT);
    is_ours = false;
    for (ArrTuningLine line = {.next = text}; arr_tuning_next_line(&line);) {
        if (line.kind == ARR_LINE_SECTION) is_ours = is_own_section(arena, line.name, device);
        copy_line(&r, &line, is_ours);
        if (line.start == last_own) add_the_rest(&r);
    }
    if (last_own || !*device) return text_string(&r.out);
    end_line(&r);
    text_format(&r.out, "%s[%s]%s", r.newline, section_name(arena, device), r.newline);
    add_the_rest(&r);
    return text_string(&r.out);
}

// It may hold hours of measurements, so it is on the disk before it replaces the old one.
static bool replace_target(const char *path, const char *text) {
    ArrNewFile file;
    if (!arr_file_begin(&file, path, 0666)) return false;
    bool is_good = fputs(text, file.stream) != EOF && fflush(file.stream) == 0 &&
                   (!file.temporary.at || fsync(fileno(file.stream)) == 0);
    return arr_file_end(&file, is_good);
}

const char *tuning_file_update(Arena *arena, const char *path, const char *device,
                               SizeValues settings) {
    ArrBuffer old = {0}, error = {0};
    const char *why = NULL;
    if (access(path, F_OK) == 0 && !arr_tuning_read(path, &old, &error))
        why = arena_format(arena, "%s", arr_buffer_string(&error));
    else if (!replace_target(path,
                             tuning_text_updated(arena, arr_buffer_string(&old), device, settings)))
        why = arena_format(arena, "cannot write %s: %s", path, ARR_CAUSE(errno));
    arr_buffer_free(&old);
    arr_buffer_free(&error);
    return why;
}
