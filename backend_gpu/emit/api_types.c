// api_types.c: how a library's API spells types: one struct for each that is not a scalar.
#include <string.h>

#include "backend_gpu/emit/api.h"

enum { MAX_STEM_LENGTH = 64 };

static const char *scalar_c_type(Api *api, PrimType type) {
    if (type == PRIM_BOOL || type == PRIM_F32 || type == PRIM_F64)
        return type == PRIM_BOOL ? "bool " : type == PRIM_F32 ? "float " : "double ";
    return api_text(api, "%sint%zu_t ", prim_is_signed(type) ? "" : "u", 8 * prim_type_bytes(type));
}

// For the parenthesis at `at`.
static size_t count_tuple_parts(const char *at) {
    size_t parts = at[1] != ')', depth = 0;
    for (; *at && (depth += (*at == '(' || *at == '{') - (*at == ')' || *at == '}')); at++)
        parts += depth == 1 && *at == ',';
    return parts;
}

// A type's name as part of an identifier: `[](f32, bool)` gives arr1d_tup2_f32_bool.
static const char *spell_stem(Api *api, const char *name) {
    Text stem = {.arena = api->arena};
    for (const char *at = name; *at && stem.len < MAX_STEM_LENGTH;) {
        size_t rank = 0, word = strcspn(at, "[](){},:#| ");
        for (; at[0] == '[' && at[1] == ']'; at += 2) rank++;
        if (stem.len && (rank || word || *at == '(')) text_char(&stem, '_');
        if (rank) {
            text_format(&stem, "arr%zud", rank);
            continue;
        }
        if (*at == '(') text_format(&stem, "tup%zu", count_tuple_parts(at));
        text_append(&stem, at, word);
        at += word ? word : 1;
    }
    return text_string(&stem);
}

static void declare_struct(Api *api, const ListedType *t, const char *stem) {
    const EntryType *type = t->type;
    if (type->kind != ENTRY_PLAIN) text_char(&api->structs, '\n');
    api_comment(&api->structs, type->doc);
    if (type->kind != ENTRY_PLAIN)
        api_comment(&api->structs, type->definition
                                       ? api_text(api, "type %s = %s", t->name, type->definition)
                                       : t->name);
    text_format(&api->structs, "struct %s_%s;\n", api->prefix, stem);
}

static ApiSpelling spell_type(Api *api, const ListedType *t) {
    ApiSpelling spelling = {.row = api_text(api, "&arr_types[%zu]", t->index)};
    if (listed_is_scalar(t)) spelling.c_type = scalar_c_type(api, t->type->leaves.at[0].elem);
    if (listed_is_scalar(t) || t->is_payload) return spelling;
    spelling.stem =
        t->type->kind == ENTRY_PLAIN
            ? api_text(api, "%s_%zud", prim_type_name(t->type->leaves.at[0].elem), t->rank)
            : namer_fresh(&api->stems, api_text(api, "opaque_%s", spell_stem(api, t->name)));
    spelling.c_type = api_text(api, "struct %s_%s *", api->prefix, spelling.stem);
    declare_struct(api, t, spelling.stem);
    return spelling;
}

void api_spell_types(Api *api) {
    api->spellings = arena_alloc(api->arena, api->list.types.len + 1, sizeof *api->spellings);
    EACH (i, api->list.types) api->spellings[i] = spell_type(api, api->list.types.at[i]);
}

const char *api_claim_stem(Api *api, const char *name) {
    Name stem = identifier_from(api->e->c, api_text(api, "opaque_%s", spell_stem(api, name)));
    return namer_fresh(&api->stems, stem) == stem ? stem : NULL;
}

Namer api_parameter_namer(Api *api) {
    return (Namer){.c = api->e->c, .avoid = dialect_avoid_reserved};
}

ApiArguments api_arguments(Api *api, Namer *names, const ApiParameter *params, size_t count) {
    Text parameters = {.arena = api->arena}, array = {.arena = api->arena};
    Name *given = NEW_ARRAY(api->arena, Name, count + 1);
    for (size_t i = 0; i < count; i++) {
        bool is_scalar = listed_is_scalar(params[i].type);
        Name name = given[i] = namer_fresh(names, params[i].name);
        text_format(&parameters, ", %s%s%s", is_scalar ? "" : "const ",
                    api_spelling(api, params[i].type)->c_type, name);
        text_format(&array, "%s%s%s", i ? ", " : "", is_scalar ? "&" : "", name);
    }
    return (ApiArguments){text_string(&parameters),
                          count ? api_text(api, "(const void *[]){%s}", array.at) : "NULL", given};
}
