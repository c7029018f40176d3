// tuning_text.c: see tuning_text.h. It avoids ctype.h, whose answers depend on the host's locale.
#include "runtime/tuning_text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { LARGEST_TUNING_FILE = 16 << 20 };

// The length of the blank at `at`, or 0. Editors also leave byte order marks and no-break spaces.
static int tuning_blank(const char *at, const char *end) {
    static const char *const blanks[] = {" ", "\t", "\f", "\v", "\xef\xbb\xbf", "\xc2\xa0"};
    for (size_t i = 0; i < ARR_COUNT_OF(blanks); i++) {
        int length = (int)strlen(blanks[i]);
        if (end - at >= length && memcmp(at, blanks[i], (size_t)length) == 0) return length;
    }
    return 0;
}

static ArrSlice tuning_trimmed(const char *at, const char *end) {
    for (int blank; (blank = tuning_blank(at, end));) at += blank;
    const char *last = at;
    for (const char *c = at; c < end;) {
        int blank = tuning_blank(c, end);
        c += blank ? blank : 1;
        if (!blank) last = c;
    }
    return (ArrSlice){at, (int)(last - at)};
}

static const char *tuning_comment(const char *at, const char *end) {
    while (at < end && *at != '#' && !(at[0] == '-' && at[1] == '-')) at++;
    return at;
}

static ArrLineKind tuning_classify_comment(ArrTuningLine *line, const char *at, const char *end) {
    if (at == end) return ARR_LINE_BLANK;
    ArrSlice text = tuning_trimmed(at + (*at == '#' ? 1 : 2), end);
    size_t length = strlen(ARR_TUNING_HEADING);
    if (strncmp(text.at, ARR_TUNING_HEADING, length) != 0) return ARR_LINE_COMMENT;
    line->value = tuning_trimmed(text.at + length, end);
    return ARR_LINE_FORMAT;
}

static ArrLineKind tuning_classify(ArrTuningLine *line, const char *end) {
    const char *at = tuning_trimmed(line->start, end).at;
    // A device's name may hold what starts a comment elsewhere.
    const char *bracket = *at == '[' ? memchr(at, ']', (size_t)(end - at)) : NULL;
    const char *comment = tuning_comment(bracket ? bracket : at, end);
    line->name = tuning_trimmed(at, comment);
    if (line->name.len == 0) return tuning_classify_comment(line, comment, end);
    if (*at == '[') {
        if (bracket != at + line->name.len - 1) return ARR_LINE_MALFORMED;
        line->name = tuning_trimmed(at + 1, bracket);
        return ARR_LINE_SECTION;
    }
    const char *equals = memchr(at, '=', (size_t)line->name.len);
    if (!equals || equals == at) return ARR_LINE_MALFORMED;
    line->name = tuning_trimmed(at, equals);
    line->value = tuning_trimmed(equals + 1, comment);
    return ARR_LINE_SETTING;
}

bool arr_tuning_next_line(ArrTuningLine *line) {
    if (!*line->next) return false;
    line->start = line->next;
    const char *end = line->start + strcspn(line->start, "\r\n");
    line->next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
    line->number++;
    line->kind = tuning_classify(line, end);
    return true;
}

bool arr_tuning_number(ArrSlice text, int64_t *number) {
    int first = text.len > 0 && (*text.at == '-' || *text.at == '+');
    *number = 0;
    for (int i = first; i < text.len; i++) {
        int digit = text.at[i] - '0';
        if (digit < 0 || digit > 9) return false;
        *number = *number > (INT64_MAX - digit) / 10 ? INT64_MAX : *number * 10 + digit;
    }
    if (first && *text.at == '-') *number = -*number;
    return text.len > first;
}

// A letter in lower case or a digit; 0 for what parts words.
static int tuning_folded(char c) {
    if (c >= 'A' && c <= 'Z') return c - 'A' + 'a';
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || (c & 0x80) ? c : 0;
}

// Takes the next word from `text`. It is empty if there is none.
static ArrSlice tuning_word(ArrSlice *text) {
    while (text->len > 0 && !tuning_folded(*text->at)) text->at++, text->len--;
    ArrSlice word = {text->at, 0};
    while (text->len > 0 && tuning_folded(*text->at)) text->at++, text->len--, word.len++;
    return word;
}

static bool tuning_has_word(ArrSlice text, ArrSlice wanted) {
    for (ArrSlice word; (word = tuning_word(&text)).len > 0;) {
        int same = 0;
        while (word.len == wanted.len && same < word.len &&
               tuning_folded(word.at[same]) == tuning_folded(wanted.at[same]))
            same++;
        if (same == wanted.len) return true;
    }
    return false;
}

int arr_tuning_section_fit(ArrSlice section, const char *device) {
    int count = 0;
    for (ArrSlice word; (word = tuning_word(&section)).len > 0; count++)
        if (!tuning_has_word((ArrSlice){device, (int)strlen(device)}, word)) return -1;
    return count;
}

bool arr_tuning_read(const char *path, ArrBuffer *text, ArrBuffer *error) {
    size_t start = text->len;
    FILE *in = fopen(path, "rbe");
    char chunk[1 << 12];
    while (in && !feof(in) && !ferror(in) && !text->exhausted &&
           text->len - start <= LARGEST_TUNING_FILE)
        arr_buffer_append(text, chunk, fread(chunk, 1, sizeof chunk, in));
    const char *why = NULL;
    if (!in || ferror(in))
        why = errno == ENOENT   ? "there is no such file"
              : errno == EISDIR ? "it is a folder"
              : errno == EACCES ? "permission is denied"
                                : "the system cannot read it";
    else if (text->exhausted)
        why = "out of host memory";
    else if (strlen(arr_buffer_string(text) + start) < text->len - start)
        why = "it is not UTF-8 text";
    else if (text->len - start > LARGEST_TUNING_FILE)
        why = "it is over 16 MiB";
    if (in) fclose(in);
    if (why) arr_buffer_format(error, "cannot read the tuning file %s: %s", path, why);
    return !why;
}
