// api.h: a library's C API, which is written to the source, the header and the manifest together.
// docs/library.md describes it.
#ifndef ARRC_EMIT_API_H
#define ARRC_EMIT_API_H

#include "backend_gpu/emit/entry_types.h"

// In signatures and comments, `$` stands for the prefix.
#define CONTEXT "struct $_context *ctx"

// How the API spells a ListedType.
typedef struct {
    const char *stem;   // In function names, such as "f32_1d" or "opaque_state"; NULL for a scalar.
    const char *c_type; // Ready for a name to follow.
    const char *row;    // The address of its ArrType.
} ApiSpelling;

typedef struct {
    Emitter *e;
    Arena *arena;
    const char *prefix;
    Writer source;
    Text early; // The part of the source before the runtime's code, once that is done.
    Text structs, prototypes, aliases;
    Text *manifest;
    Namer stems, functions;
    TypeList list;
    ApiSpelling *spellings;     // By the types' indices.
    VEC(const char *) declared; // The functions so far, without the prefix.
} Api;

// api.c
const char *api_text(Api *api, const char *format, ...) PRINTF_LIKE(2);
// Starts a paragraph of the header. `text` may be the user's, of several lines, or NULL.
void api_comment(Text *out, const char *text);
// Declares a function, starts its definition, and returns its full name.
const char *api_open(Api *api, const char *result, const char *name, const char *parameters);
const char *api_define(Api *api, const char *result, const char *name, const char *parameters,
                       const char *body);
// A function that is another under a second name, which the C compiler need not compile again.
void api_define_as(Api *api, const char *result, const char *name, const char *parameters,
                   const char *other);
// A function of the context that returns what the runtime's `callee` does.
const char *api_forward(Api *api, const char *result, const char *name, const char *parameters,
                        const char *callee, const char *arguments);
// The same for one that is called as often as entry points, and so stands with theirs.
const char *api_forward_early(Api *api, const char *name, const char *parameters,
                              const char *callee, const char *arguments);
// Makes one name, without the prefix, stand for another, unless it is taken.
void api_alias(Api *api, const char *alias, const char *name);
// `"key": "value"`, after `before`.
void api_manifest_pair(Api *api, const char *before, const char *key, const char *value);
void put_with_prefix(Text *out, const char *pattern, const char *prefix);

// api_types.c
void api_spell_types(Api *api);
static inline const ApiSpelling *api_spelling(const Api *api, const ListedType *t) {
    return &api->spellings[t->index];
}
// The stem of an opaque type of this name, unless it is taken.
const char *api_claim_stem(Api *api, const char *name);

// A function's parameters, each after a comma, and the same as an array that the runtime takes.
typedef struct {
    const char *parameters, *array;
    const Name *names;
} ApiArguments;
typedef struct {
    const char *name;
    const ListedType *type;
} ApiParameter;
// Their names avoid those that `names` has given out.
ApiArguments api_arguments(Api *api, Namer *names, const ApiParameter *params, size_t count);
Namer api_parameter_namer(Api *api);

typedef struct {
    ImpFunction *function;
    const EntrySignature *entry;
    size_t index;
    VEC(ApiParameter) params;
    VEC(ApiParameter) outputs; // One, unless a tuple is returned in parts.
    bool is_in_parts;
} ApiEntry;

// api_direct.c: starts the function of an entry point, whose parameters have these names.
void api_write_direct_call(Api *api, const ApiEntry *e, const Name *names);
// api_context.c: the functions of configurations and contexts.
void api_write_context(Api *api);
// api_entries.c: those of entry points, and the manifest's "entry_points".
void api_write_entries(Api *api);
// api_values.c: those of every type, and the manifest's "types".
void api_write_types(Api *api);

#endif
