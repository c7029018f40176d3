// buffer.c: see buffer.h.
#include "runtime/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
