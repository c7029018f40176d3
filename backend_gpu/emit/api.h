// api.h: a library's C API, which is written to the source, the header and the manifest together.
// docs/library.md describes it.
#ifndef ARRC_EMIT_API_H
#define ARRC_EMIT_API_H

#include "backend_gpu/emit/writer.h"

#define CONTEXT "struct $_context *ctx"

typedef struct {
    const EntryType *type;
    const char *name;       // In the manifest.
    const char *stem;       // In function names, such as "f32_1d" or "opaque_state".
    const char *c_type;     // Ready for a name to follow.
    const char *descriptor; // Its ArrHandleType.
    size_t rank;
    bool is_scalar;
} ApiType;

typedef struct {
    Emitter *e;
    Arena *arena;
    const char *prefix;
    Writer source;
    Text structs, prototypes, descriptors;
    Text *manifest;
    Namer stems, functions;
    Map type_by_name;
    size_t descriptor_count;
    VEC(ApiType *) types;
} Api;

// Declares a function, starts its definition, and returns its full name. `$` stands for the prefix.
const char *api_open(Api *api, const char *result, const char *name, const char *parameters);
// A function whose body is one statement.
const char *api_define(Api *api, const char *result, const char *name, const char *parameters,
                       const char *body);
const char *api_text(Api *api, const char *format, ...) PRINTF_LIKE(2);
// `"key": "value"`, after `before`.
void api_manifest_pair(Api *api, const char *before, const char *key, const char *value);

// api_types.c
const ApiType *api_type(Api *api, const EntryType *type);
const EntryType *api_tuple(Api *api, const EntryValue *values, size_t count);
// The type with its outer `rank` dimensions removed.
const EntryType *api_element(Api *api, const EntryType *array, size_t rank);
// Defines an ArrHandleType, and returns its name.
const char *api_descriptor(Api *api, const EntryType *type, const char *name, size_t rank);

// A function's parameters for a record's fields, each after a comma, and the fields as ArrParts.
typedef struct {
    const char *parameters, *parts;
} ApiArguments;
// They are named after the fields, unless `named` is given and has better names.
ApiArguments api_arguments(Api *api, const EntryType *record, const EntryValue *named);

// api_values.c: the functions of every type that api_type has seen, and the manifest's "types".
void api_write_types(Api *api);

#endif
