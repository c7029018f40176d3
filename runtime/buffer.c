// buffer.c: see buffer.h.
#include "runtime/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool buffer_reserve(ArrBuffer *b, size_t more) {
    if (b->at && more < b->cap - b->len) return true;
    if (more > SIZE_MAX / 4 - b->len) return false;
    size_t needed = b->len + more + 1;
    size_t cap = needed < 2 * b->cap ? 2 * b->cap : needed + 63;
    char *at = realloc(b->at, cap);
    if (!at) return false;
    b->at = at;
    b->cap = cap;
    return true;
}

void *arr_buffer_extend(ArrBuffer *b, size_t length) {
    if (b->exhausted || !buffer_reserve(b, length)) {
        b->exhausted = true;
        return NULL;
    }
    b->len += length;
    b->at[b->len] = '\0';
    return b->at + b->len - length;
}

void arr_buffer_append(ArrBuffer *b, const void *bytes, size_t length) {
    void *room = arr_buffer_extend(b, length);
    if (room && length > 0) memcpy(room, bytes, length);
}

void arr_buffer_put(ArrBuffer *b, const char *string) {
    arr_buffer_append(b, string, strlen(string));
}

void arr_buffer_vformat(ArrBuffer *b, const char *format, va_list args) {
    va_list again;
    va_copy(again, args);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    char *room = length > 0 ? arr_buffer_extend(b, (size_t)length) : NULL;
    if (room) vsnprintf(room, (size_t)length + 1, format, args);
}

void arr_buffer_format(ArrBuffer *b, const char *format, ...) {
    va_list args;
    va_start(args, format);
    arr_buffer_vformat(b, format, args);
    va_end(args);
}

void arr_buffer_json_string(ArrBuffer *b, const char *string) {
    arr_buffer_put(b, "\"");
    for (const char *c = string; *c; c++) {
        if ((unsigned char)*c < ' ' || *c == '"' || *c == '\\')
            arr_buffer_format(b, "\\u%04x", (unsigned)*c);
        else
            arr_buffer_append(b, c, 1);
    }
    arr_buffer_put(b, "\"");
}

const char *arr_buffer_string(const ArrBuffer *b) { return b->at ? b->at : ""; }

void arr_buffer_truncate(ArrBuffer *b, size_t length) {
    if (!b->at || length >= b->len) return;
    b->len = length;
    b->at[length] = '\0';
}

void arr_buffer_clear(ArrBuffer *b) {
    arr_buffer_truncate(b, 0);
    b->exhausted = false;
}

void arr_buffer_free(ArrBuffer *b) {
    free(b->at);
    *b = (ArrBuffer){0};
}

ArrStatus arr_complain(ArrBuffer *message, ArrStatus status, const char *format, ...) {
    ArrBuffer fresh = {0}; // The arguments may point into the old message.
    va_list args;
    va_start(args, format);
    arr_buffer_vformat(&fresh, format, args);
    va_end(args);
    arr_buffer_free(message);
    *message = fresh;
    return status;
}

ArrStatus arr_complain_of_memory(ArrBuffer *message) {
    return arr_complain(message, ARR_OUT_OF_MEMORY, "out of host memory");
}

static bool close_keeping_errno(int file, bool succeeded) {
    int cause = errno;
    bool closed = close(file) == 0;
    if (!succeeded) errno = cause;
    return succeeded && closed;
}

bool arr_file_append_to(ArrBuffer *b, const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    char chunk[1 << 14];
    ssize_t got;
    while ((got = read(file, chunk, sizeof chunk)) != 0 && !b->exhausted) {
        if (got > 0) arr_buffer_append(b, chunk, (size_t)got);
        if (got < 0 && errno != EINTR) break;
    }
    if (b->exhausted) errno = ENOMEM;
    return close_keeping_errno(file, got == 0 && !b->exhausted);
}

static bool write_fully(int file, const char *bytes, size_t length) {
    while (length > 0) {
        ssize_t put = write(file, bytes, length);
        if (put < 0 && errno == EINTR) continue;
        if (put < 0) return false;
        bytes += put;
        length -= (size_t)put;
    }
    return true;
}

// Unlike mkstemp, this leaves the permissions to the umask.
static int create_file_beside(const char *path, unsigned mode, ArrBuffer *name) {
    for (int attempt = 0; attempt < 1000; attempt++) {
        arr_buffer_clear(name);
        arr_buffer_format(name, "%s.%ld-%d.tmp", path, (long)getpid(), attempt);
        if (name->exhausted) return -1;
        int file = open(arr_buffer_string(name), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (file >= 0 || errno != EEXIST) return file;
    }
    return -1;
}

bool arr_file_replace(const char *path, const void *bytes, size_t length, unsigned mode) {
    ArrBuffer name = {0};
    int file = create_file_beside(path, mode, &name);
    bool done = file >= 0 && close_keeping_errno(file, write_fully(file, bytes, length)) &&
                rename(name.at, path) == 0;
    int cause = errno;
    if (file >= 0 && !done) unlink(name.at);
    arr_buffer_free(&name);
    errno = cause;
    return done;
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
