// output.h: an entry point's results, on standard output or in files.
#ifndef ARRC_RUNTIME_FORMATS_OUTPUT_H
#define ARRC_RUNTIME_FORMATS_OUTPUT_H

#include "runtime/value.h"

typedef enum { ARR_AS_TEXT, ARR_AS_BINARY, ARR_AS_NPY } ArrFormat;

typedef struct {
    const char **paths; // None, one for all results, or one for each.
    int path_count;
    ArrFormat format; // A file whose name ends in .npy has that format regardless.
} ArrOutputOptions;

// Errors are left in the stream. False if memory runs out.
bool arr_write_value(FILE *out, const ArrValue *value, ArrFormat format);

// Do the files suit the entry point's results?
bool arr_check_output(const ArrEntry *entry, const ArrOutputOptions *options, ArrBuffer *error);
// No file is replaced until all of them have been written.
bool arr_write_results(const ArrOutputOptions *options, FILE *standard_output,
                       const ArrValue *values, int count, ArrBuffer *error);

// Would writing there replace one of the first `count` outputs?
bool arr_is_output(const ArrOutputOptions *options, int count, const char *path);

#endif
