// json.h: reads the JSON that arrc and its programs write, as users may hand it back.
#ifndef ARRC_DRIVER_COMMAND_JSON_H
#define ARRC_DRIVER_COMMAND_JSON_H

#include "compiler/base/text.h"

typedef enum { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT } JsonKind;

typedef struct Json Json;
struct Json {
    JsonKind kind;
    size_t line;
    const char *key; // In an object.
    double number;   // 0 or 1 for a bool.
    const char *string;
    VEC(Json *) items; // Of an array or an object.
};

// These return NULL, or what is wrong and where.
const char *json_parse(Arena *arena, const char *path, const char *text, const Json **json);
const char *json_load(Arena *arena, const char *path, const Json **json);

// NULL unless `object` is one, and has such a member of that kind.
const Json *json_member(const Json *object, const char *key, JsonKind kind);

#endif
