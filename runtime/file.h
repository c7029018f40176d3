// file.h: whole files, read or replaced. These return false and set errno when they fail.
#ifndef ARRC_RUNTIME_FILE_H
#define ARRC_RUNTIME_FILE_H

#include <stdio.h>

#include "runtime/buffer.h"

ARR_API bool arr_stream_append_to(ArrBuffer *b, FILE *in);
ARR_API bool arr_file_append_to(ArrBuffer *b, const char *path);

// A file that is written beside its path and then renamed, so that a reader sees the old one or all
// of the new. A link is followed, and a pipe or a device such as /dev/null is written in place. A
// read-only file is refused. With the mode 0666, one that exists keeps its permissions.
typedef struct {
    FILE *stream;
    const char *path;
    ArrBuffer target, temporary;
} ArrNewFile;

ARR_API bool arr_file_begin(ArrNewFile *file, const char *path, unsigned mode);
// Closes it. It takes the path's place only if `keep` is set and nothing went wrong in the stream.
ARR_API bool arr_file_end(ArrNewFile *file, bool keep);
ARR_API bool arr_file_replace(const char *path, const void *bytes, size_t length, unsigned mode);

ARR_API bool arr_make_directories(const char *path, unsigned mode);

#endif
