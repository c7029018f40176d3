// tuning_text.h: the syntax of tuning files, which docs/tuning.md specifies. It knows no program.
#ifndef ARRC_RUNTIME_TUNING_TEXT_H
#define ARRC_RUNTIME_TUNING_TEXT_H

#include "runtime/buffer.h"

enum { ARR_TUNING_FORMAT = 1 };
#define ARR_TUNING_HEADING "arrc tuning file, format"

typedef struct {
    const char *at;
    int len;
} ArrSlice;

typedef enum {
    ARR_LINE_BLANK,
    ARR_LINE_COMMENT,
    ARR_LINE_FORMAT,  // A comment that gives the format's number, as `value`.
    ARR_LINE_SECTION, // `name` is what stands in the brackets.
    ARR_LINE_SETTING,
    ARR_LINE_MALFORMED, // `name` is the line without its comment.
} ArrLineKind;

// Set `next` to the text, and the rest to zeros.
typedef struct {
    const char *start, *next; // Of this line, and of the next.
    int number;
    ArrLineKind kind;
    ArrSlice name, value;
} ArrTuningLine;

// False at the end of the text.
ARR_API bool arr_tuning_next_line(ArrTuningLine *line);
// Decimal digits, perhaps signed. A number too large for an i64 gives the largest.
ARR_API bool arr_tuning_number(ArrSlice text, int64_t *number);
// How many words a section has, if the device's title has them all; else -1.
ARR_API int arr_tuning_section_fit(ArrSlice section, const char *device);
// Appends a file that is text and of a sane size.
ARR_API bool arr_tuning_read(const char *path, ArrBuffer *text, ArrBuffer *error);

#endif
