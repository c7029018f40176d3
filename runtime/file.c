// file.c: see file.h.
#include "runtime/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILE_LONGEST_PATH = 4096, FILE_LONGEST_STEM = 200, FILE_MOST_LINKS = 40 };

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

static size_t file_folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash + 1 - path) : 0;
}

// Links such as /dev/stdout stand for open files, which a rename would not reach.
static void file_follow_links(ArrBuffer *path) {
    char next[FILE_LONGEST_PATH];
    for (int i = 0; i < FILE_MOST_LINKS && !path->exhausted; i++) {
        if (strncmp(path->at, "/dev/fd/", 8) == 0 || strncmp(path->at, "/proc/", 6) == 0) return;
        ssize_t length = readlink(path->at, next, sizeof next);
        if (length <= 0) return;
        arr_buffer_truncate(path, *next == '/' ? 0 : file_folder_length(path->at));
        arr_buffer_append(path, next, (size_t)length);
    }
}

// Unlike mkstemp, this leaves the permissions to the umask.
static int file_create_beside(const char *path, unsigned mode, ArrBuffer *name) {
    for (int attempt = 0; attempt < 1000; attempt++) {
        arr_buffer_clear(name);
        arr_buffer_format(name, "%.*s.%ld-%d.tmp",
                          (int)file_folder_length(path) + FILE_LONGEST_STEM, path, (long)getpid(),
                          attempt);
        if (name->exhausted) return -1;
        int file = open(arr_buffer_string(name), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (file >= 0 || errno != EEXIST) return file;
    }
    return -1;
}

static bool file_conclude(ArrNewFile *file, bool is_good) {
    if (is_good && file->temporary.at) is_good = rename(file->temporary.at, file->target.at) == 0;
    int cause = errno;
    if (!is_good && file->temporary.at) unlink(file->temporary.at);
    arr_buffer_free(&file->temporary);
    arr_buffer_free(&file->target);
    errno = cause;
    return is_good;
}

static int file_open(ArrNewFile *file, unsigned mode) {
    const char *path = file->target.at;
    struct stat old;
    bool exists = lstat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
    // A rename asks only the folder for permission.
    if (exists ? access(path, W_OK) != 0 && errno == EACCES : errno == ENAMETOOLONG) return -1;
    int descriptor = file_create_beside(path, mode, &file->temporary);
    // Some file systems have no permissions to keep.
    if (descriptor >= 0 && exists && mode == 0666) fchmod(descriptor, old.st_mode & 0777);
    return descriptor;
}

bool arr_file_begin(ArrNewFile *file, const char *path, unsigned mode) {
    *file = (ArrNewFile){.path = path};
    arr_buffer_put(&file->target, path);
    file_follow_links(&file->target);
    int descriptor = file->target.exhausted ? -1 : file_open(file, mode);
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
