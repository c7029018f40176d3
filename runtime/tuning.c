// tuning.c: see tuning.h.
#include "runtime/tuning.h"

#include <ctype.h>
#include <string.h>

#include "runtime/cause.h"
#include "runtime/file.h"
#include "runtime/literal.h"

static char *trim(char *text) {
    while (isspace((unsigned char)*text)) text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1])) text[--length] = '\0';
    return text;
}

// Cuts `setting` up, and appends any complaint.
static bool apply_setting(ArrConfig *config, char *setting, ArrBuffer *error) {
    char *equals = strrchr(setting, '=');
    if (!equals) {
        arr_buffer_format(error, "expected NAME=VALUE, found \"%.80s\"", setting);
        return false;
    }
    *equals = '\0';
    const char *name = trim(setting), *digits = trim(equals + 1);
    int64_t value;
    if (!arr_parse_count(digits, &value))
        arr_buffer_format(error, "%s must be a whole number from 0 up, not \"%.80s\"", name,
                          digits);
    else if (!arr_config_set_size(config, name, value))
        arr_buffer_format(error, "there is no size \"%s\"; --print-params lists them", name);
    else
        return true;
    return false;
}

bool arr_tuning_apply(ArrConfig *config, const char *setting, ArrBuffer *error) {
    ArrBuffer copy = {0};
    arr_buffer_put(&copy, setting);
    if (!copy.at) arr_complain_of_memory(error);
    bool applied = copy.at && apply_setting(config, copy.at, error);
    arr_buffer_free(&copy);
    return applied;
}

static bool apply_lines(ArrConfig *config, const char *path, char *text, ArrBuffer *error) {
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0) text += 3; // A byte order mark.
    for (int number = 1; *text; number++) {
        char *line = text, *end = text + strcspn(text, "\r\n");
        text = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
        *end = '\0';
        line = trim(line);
        if (!*line || *line == '#') continue;
        arr_buffer_format(error, "%s:%d: ", path, number);
        if (!apply_setting(config, line, error)) return false;
        arr_buffer_clear(error);
    }
    return true;
}

bool arr_tuning_load(ArrConfig *config, const char *path, ArrBuffer *error) {
    ArrBuffer text = {0};
    bool loaded = false;
    if (!arr_file_append_to(&text, path))
        arr_buffer_format(error, "cannot read the tuning file %s: %s", path, ARR_CAUSE(errno));
    else if (text.at && strlen(text.at) < text.len)
        arr_buffer_format(error, "the tuning file %s is not UTF-8 text", path);
    else
        loaded = !text.at || apply_lines(config, path, text.at, error);
    arr_buffer_free(&text);
    return loaded;
}
