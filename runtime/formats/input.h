// input.h: an entry point's arguments, from standard input or from files, in any of the formats
// of docs/data.md.
#ifndef ARRC_RUNTIME_FORMATS_INPUT_H
#define ARRC_RUNTIME_FORMATS_INPUT_H

#include "runtime/value.h"

typedef struct {
    const char **paths; // "-" is standard input, which is also read if there are none.
    int path_count;
    char decimal_mark;   // For CSV; 0 to tell from the table.
    int64_t header_line; // Likewise; or ARR_NO_HEADER.
} ArrInputOptions;

// Fills a value for each parameter, none of which is opaque. The caller frees them in any case.
bool arr_read_arguments(const ArrEntry *entry, const ArrInputOptions *options, FILE *standard_input,
                        ArrValue *values, ArrBuffer *error);

#endif
