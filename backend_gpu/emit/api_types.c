// api_types.c: the types of a library's API: one struct for each distinct name, and a description
// of its leaves.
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

static bool same_layout(const EntryType *x, const EntryType *y) {
    if (x->kind != y->kind || x->leaves.len != y->leaves.len || x->fields.len != y->fields.len)
        return false;
    EACH (i, x->leaves) {
        if (x->leaves.at[i].elem != y->leaves.at[i].elem ||
            x->leaves.at[i].rank != y->leaves.at[i].rank)
            return false;
    }
    EACH (i, x->fields) {
        if (x->fields.at[i].name != y->fields.at[i].name) return false;
    }
    return true;
}

const char *api_descriptor(Api *api, const EntryType *type, const char *name, size_t rank) {
    Writer *w = &api->source;
    Text code = w->out;
    size_t depth = w->depth;
    const char *descriptor = api_text(api, "arr_type_%zu", api->descriptor_count++);
    w->out = api->descriptors;
    w->depth = 0;
    line(w, "ARR_LIBRARY const ArrHandleType %s = {%q, %s, %n, ", descriptor, name,
         type->kind == ENTRY_PLAIN && rank == 0 ? "true" : "false", rank);
    put_leaf_types(w, type);
    put(w, "};");
    api->descriptors = w->out;
    w->out = code;
    w->depth = depth;
    return descriptor;
}

static ApiType *add_type(Api *api, const EntryType *type, const char *name) {
    ApiType *t = NEW(api->arena, ApiType);
    bool is_plain = type->kind == ENTRY_PLAIN;
    *t = (ApiType){
        .type = type, .name = name, .rank = is_plain ? type->leaves.at[0].rank : type->rank};
    t->is_scalar = is_plain && t->rank == 0;
    t->descriptor = api_descriptor(api, type, name, t->rank);
    if (t->is_scalar) {
        t->c_type = scalar_c_type(api, type->leaves.at[0].elem);
        return t;
    }
    t->stem = is_plain
                  ? api_text(api, "%s_%zud", prim_type_name(type->leaves.at[0].elem), t->rank)
                  : namer_fresh(&api->stems, api_text(api, "opaque_%s", spell_stem(api, name)));
    t->c_type = api_text(api, "struct %s_%s *", api->prefix, t->stem);
    text_format(&api->structs, "struct %s_%s;\n", api->prefix, t->stem);
    PUSH(api->arena, &api->types, t);
    return t;
}

const ApiType *api_type(Api *api, const EntryType *type) {
    const char *name =
        type->kind == ENTRY_PLAIN ? imp_leaf_name(api->arena, type->leaves.at[0]) : type->name;
    // Types of different modules can be written alike.
    for (;; name = api_text(api, "%s'", name)) {
        Name key = intern(api->e->c, name);
        const ApiType *known = map_get(&api->type_by_name, key);
        if (known && !same_layout(known->type, type)) continue;
        if (!known) map_put(api->arena, &api->type_by_name, key, known = add_type(api, type, key));
        return known;
    }
}

const EntryType *api_tuple(Api *api, const EntryValue *values, size_t count) {
    EntryType *tuple = NEW(api->arena, EntryType);
    Text name = {.arena = api->arena};
    tuple->kind = ENTRY_RECORD;
    for (size_t i = 0; i < count; i++) {
        text_format(&name, "%s%s", i ? ", " : "", values[i].type->name);
        PUSH(api->arena, &tuple->fields,
             (EntryField){intern(api->e->c, api_text(api, "%zu", i)), values[i].type});
        PUSH_ALL(api->arena, &tuple->leaves, values[i].type->leaves);
    }
    tuple->name = api_text(api, "(%s)", text_string(&name));
    return tuple;
}

const EntryType *api_element(Api *api, const EntryType *array, size_t rank) {
    EntryType *element = NEW(api->arena, EntryType);
    const char *name = array->name;
    size_t stripped = 0;
    for (; stripped < rank && strncmp(name, "[]", 2) == 0; stripped++) name += 2;
    element->kind = array->kind;
    element->name = stripped == rank ? name : api_text(api, "%s_element", name);
    element->rank = array->rank >= rank ? array->rank - rank : 0;
    EACH (i, array->leaves) {
        PUSH(api->arena, &element->leaves,
             (EntryLeaf){array->leaves.at[i].elem, array->leaves.at[i].rank - rank});
    }
    EACH (i, array->fields) {
        EntryField field = array->fields.at[i];
        PUSH(api->arena, &element->fields,
             (EntryField){field.name, api_element(api, field.type, rank)});
    }
    return element;
}

ApiArguments api_arguments(Api *api, const EntryType *record, const EntryValue *named) {
    Text parameters = {.arena = api->arena}, parts = {.arena = api->arena};
    Namer names = {.c = api->e->c, .avoid = dialect_avoid_reserved};
    namer_fresh(&names, "out");
    EACH (i, record->fields) {
        const ApiType *t = api_type(api, record->fields.at[i].type);
        Name name =
            namer_fresh(&names, named && named[i].name ? named[i].name : record->fields.at[i].name);
        text_format(&parameters, ", %s%s%s", t->is_scalar ? "" : "const ", t->c_type, name);
        text_format(&parts, "%s{&%s, %s%s}", i ? ", " : "", t->descriptor, t->is_scalar ? "&" : "",
                    name);
    }
    return (ApiArguments){text_string(&parameters),
                          parts.len ? api_text(api, "(const ArrPart[]){%s}", parts.at) : "NULL"};
}
