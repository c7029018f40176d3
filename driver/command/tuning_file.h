// tuning_file.h: the tuning file that belongs to a program, and how a tuner rewrites it.
#ifndef ARRC_DRIVER_COMMAND_TUNING_FILE_H
#define ARRC_DRIVER_COMMAND_TUNING_FILE_H

#include "compiler/base/text.h"

// PROGRAM.tuning, whether or not it exists.
const char *tuning_path_of(Arena *arena, const char *program);
// The file that the tools use when none is named: that one, if it exists and $ARR_TUNING is unset.
// Otherwise NULL.
const char *tuning_beside(Arena *arena, const char *program);

typedef struct {
    const char *name;
    int64_t value;
} SizeValue;
typedef VEC(SizeValue) SizeValues;

// A file's text with these settings in the section of the device with this title. Lines that give
// them other values there are changed in place, and every other byte stays.
const char *tuning_text_updated(Arena *arena, const char *text, const char *device,
                                SizeValues settings);
// Does that to a file, which need not exist, and replaces it atomically. Returns NULL, or why not.
const char *tuning_file_update(Arena *arena, const char *path, const char *device,
                               SizeValues settings);

#endif
