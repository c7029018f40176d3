// file.c: see file.h.
#include "runtime/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool arr_stream_append_to(ArrBuffer *b, FILE *in) {
    char chunk[1 << 14];
    while (!feof(in) && !ferror(in) && !b->exhausted)
        arr_buffer_append(b, chunk, fread(chunk, 1, sizeof chunk, in));
    if (b->exhausted) errno = ENOMEM;
    return !ferror(in) && !b->exhausted;
}

bool arr_file_append_to(ArrBuffer *b, const char *path) {
    FILE *in = fopen(path, "rbe");
    if (!in) return false;
    bool is_whole = arr_stream_append_to(b, in);
    int cause = errno;
    fclose(in);
    errno = cause;
    return is_whole;
}

// Unlike mkstemp, this leaves the permissions to the umask.
static int file_create_beside(const char *path, unsigned mode, ArrBuffer *name) {
    for (int attempt = 0; attempt < 1000; attempt++) {
        arr_buffer_clear(name);
        arr_buffer_format(name, "%s.%ld-%d.tmp", path, (long)getpid(), attempt);
        if (name->exhausted) return -1;
        int file = open(arr_buffer_string(name), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (file >= 0 || errno != EEXIST) return file;
    }
    return -1;
}

static bool file_conclude(ArrNewFile *file, bool is_good) {
    if (is_good && file->temporary.at) is_good = rename(file->temporary.at, file->path) == 0;
    int cause = errno;
    if (!is_good && file->temporary.at) unlink(file->temporary.at);
    arr_buffer_free(&file->temporary);
    errno = cause;
    return is_good;
}

bool arr_file_begin(ArrNewFile *file, const char *path, unsigned mode) {
    *file = (ArrNewFile){.path = path};
    struct stat existing;
    bool in_place = lstat(path, &existing) == 0 && !S_ISREG(existing.st_mode);
    int descriptor = in_place ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode)
                              : file_create_beside(path, mode, &file->temporary);
    if (descriptor >= 0 && !(file->stream = fdopen(descriptor, "wb"))) close(descriptor);
    return file->stream || file_conclude(file, false);
}

bool arr_file_end(ArrNewFile *file, bool keep) {
    bool is_whole = !ferror(file->stream);
    return file_conclude(file, fclose(file->stream) == 0 && is_whole && keep);
}

bool arr_file_replace(const char *path, const void *bytes, size_t length, unsigned mode) {
    ArrNewFile file;
    return arr_file_begin(&file, path, mode) &&
           arr_file_end(&file, length == 0 || fwrite(bytes, 1, length, file.stream) == length);
}

bool arr_make_directories(const char *path, unsigned mode) {
    char *prefix = strdup(path);
    if (!prefix) return false;
    for (char *slash = strchr(prefix, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(prefix, (mode_t)mode); // If this matters, the last one fails too.
        *slash = '/';
    }
    free(prefix);
    return mkdir(path, (mode_t)mode) == 0 || errno == EEXIST;
}
