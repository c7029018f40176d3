// buffer.h: bytes that grow on the heap. The compiler's Text cannot serve here:
// the runtime stands alone in generated libraries, and never unwinds.
#ifndef ARRC_RUNTIME_BUFFER_H
#define ARRC_RUNTIME_BUFFER_H

#include <stdarg.h>

#include "rts_include/runtime.h"

#define ARR_PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, format_at + 1)))
#define ARR_COUNT_OF(array) (sizeof(array) / sizeof *(array))

// All zeros is empty. Once memory has run out, `exhausted` stays set and appending does nothing,
// so a caller checks once, at the end. The contents are followed by a zero byte.
typedef struct {
    char *at;
    size_t len, cap;
    bool exhausted;
} ArrBuffer;

// Adds `length` unset bytes and returns them, or NULL.
ARR_API void *arr_buffer_extend(ArrBuffer *b, size_t length);
ARR_API void arr_buffer_append(ArrBuffer *b, const void *bytes, size_t length);
ARR_API void arr_buffer_put(ArrBuffer *b, const char *string);
ARR_API void arr_buffer_format(ArrBuffer *b, const char *format, ...) ARR_PRINTF_LIKE(2);
ARR_API void arr_buffer_vformat(ArrBuffer *b, const char *format, va_list args);
ARR_API void arr_buffer_json_string(ArrBuffer *b, const char *string);
ARR_API const char *arr_buffer_string(const ArrBuffer *b);
ARR_API void arr_buffer_truncate(ArrBuffer *b, size_t length);
ARR_API void arr_buffer_clear(ArrBuffer *b);
ARR_API void arr_buffer_free(ArrBuffer *b);

// Replaces the contents of `message`, and returns `status`.
ARR_API ArrStatus arr_complain(ArrBuffer *message, ArrStatus status, const char *format, ...)
    ARR_PRINTF_LIKE(3);
ARR_API ArrStatus arr_complain_of_memory(ArrBuffer *message);

#endif
