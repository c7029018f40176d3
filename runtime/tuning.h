// tuning.h: what tuning files and other settings ask of a program's sizes on one device.
#ifndef ARRC_RUNTIME_TUNING_H
#define ARRC_RUNTIME_TUNING_H

#include "runtime/context.h"

typedef struct {
    int64_t value;    // 0 if nothing is asked.
    const char *path; // Of the file that asks, or NULL.
    int line;
} ArrWish;

// Functions that return false append the reason to `error`.

// Whether each line, for whichever device, is well formed and legal.
ARR_API bool arr_tuning_check(const ArrProgram *program, const char *path, const char *text,
                              ArrBuffer *error);
// Lets a checked file override `wishes`, one for each size. Unknown names go to `warnings`, unless
// that is NULL. `device` is a context's title; NULL stands for any device of the backend.
ARR_API void arr_tuning_resolve(const ArrProgram *program, const char *path, const char *text,
                                const char *device, ArrWish *wishes, ArrBuffer *warnings);

// Adds a file, which overrides those before it. A failure changes nothing.
ARR_API bool arr_tuning_load(ArrConfig *config, const char *path, ArrBuffer *error);
// NAME=VALUE, which overrides every file.
ARR_API bool arr_tuning_apply(ArrConfig *config, const char *setting, ArrBuffer *error);
// Appends that there is no such size, and the nearest name.
ARR_API void arr_tuning_unknown(const ArrProgram *program, const char *name, ArrBuffer *out);

#endif
