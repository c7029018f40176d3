// api_values.c: the functions of a library's arrays, records and sums, each one call into
// runtime/library.h, and their entries in the manifest.
#include <string.h>

#include "backend_gpu/emit/api.h"

// A type, and how the API spells it.
typedef struct {
    const ListedType *listed;
    const char *stem, *c_type, *row;
} Spelt;

static Spelt spelt(const Api *api, const ListedType *t) {
    const ApiSpelling *spelling = api_spelling(api, t);
    return (Spelt){t, spelling->stem, spelling->c_type, spelling->row};
}

// ", int64_t i0, int64_t i1" and "(const int64_t[]){i0, i1}".
static ApiArguments per_dimension(Api *api, const char *name, size_t rank) {
    Text parameters = {.arena = api->arena}, list = {.arena = api->arena};
    for (size_t i = 0; i < rank; i++) {
        text_format(&parameters, ", int64_t %s%zu", name, i);
        text_format(&list, "%s%s%zu", i ? ", " : "", name, i);
    }
    return (ApiArguments){text_string(&parameters),
                          api_text(api, "(const int64_t[]){%s}", text_string(&list)), NULL};
}

// Defines VERB_STEM, which passes the type and `arguments` to arr_api_CALLEE, and lists it in the
// manifest under the verb.
static void write_operation(Api *api, const char *before, Spelt t, const char *result,
                            const char *verb, const char *parameters, const char *callee,
                            const char *arguments) {
    api_manifest_pair(api, before, verb,
                      api_forward(api, result, api_text(api, "%s_%s", verb, t.stem), parameters,
                                  api_text(api, "arr_api_%s", callee),
                                  api_text(api, "%s, %s", t.row, arguments)));
}

static void write_free(Api *api, Spelt t) {
    api_manifest_pair(api, ",\n      \"ops\": {", "free",
                      api_forward_early(api, api_text(api, "free_%s", t.stem),
                                        api_text(api, ", %svalue", t.c_type), "arr_api_free",
                                        "(ArrHandle *)value"));
}

static void write_index_and_shape(Api *api, Spelt t, Spelt element) {
    ApiArguments indices = per_dimension(api, "i", t.listed->rank);
    write_operation(
        api, ", ", t, "int ", "index",
        api_text(api, ", %s*out, const %sarray%s", element.c_type, t.c_type, indices.parameters),
        "index", api_text(api, "array, %s, out", indices.array));
    api_manifest_pair(
        api, ", ", "shape",
        api_define(api, "const int64_t *", api_text(api, "shape_%s", t.stem),
                   api_text(api, CONTEXT ", const %sarray", t.c_type),
                   "return array ? ((const ArrHandle *)array)->leaves->shape : NULL;"));
}

// The driver's own types, spelt so that the header needs none of the driver's.
static void write_raw_operations(Api *api, Spelt t, ApiArguments shape) {
    static const char *const raw_types[] = {[BACKEND_C] = "void *",
                                            [BACKEND_OPENCL] = "struct _cl_mem *",
                                            [BACKEND_CUDA] = "unsigned long long "};
    const char *raw = raw_types[api->e->options->backend];
    write_operation(api, ",\n        ", t, t.c_type, "new_raw",
                    api_text(api, ", %sdata%s", raw, shape.parameters), "wrap",
                    api_text(api, "(uintptr_t)data, %s", shape.array));
    api_manifest_pair(api, ", ", "values_raw",
                      api_forward(api, raw, api_text(api, "values_raw_%s", t.stem),
                                  api_text(api, ", const %sarray", t.c_type),
                                  api_text(api, "(%s)arr_api_memory", raw),
                                  api_text(api, "%s, array", t.row)));
}

static void write_plain_array(Api *api, Spelt t) {
    Spelt element = spelt(api, t.listed->element);
    ApiArguments shape = per_dimension(api, "dim", t.listed->rank);
    api_manifest_pair(api, ", ", "elemtype", element.listed->name);
    text_format(api->manifest, ", \"rank\": %zu", t.listed->rank);
    write_free(api, t);
    write_operation(api, ", ", t, t.c_type, "new",
                    api_text(api, ", const %s*data%s", element.c_type, shape.parameters), "upload",
                    api_text(api, "data, %s", shape.array));
    write_operation(api, ", ", t, "int ", "values",
                    api_text(api, ", const %sarray, %s*data", t.c_type, element.c_type), "download",
                    "array, data");
    write_index_and_shape(api, t, element);
    write_raw_operations(api, t, shape);
    text_put(api->manifest, "}");
}

// `parts` is the record itself, or the payload of the sum's variant.
static const char *define_constructor(Api *api, Spelt t, const char *name, const ListedType *parts,
                                      size_t variant) {
    VEC(ApiParameter) fields = {0};
    EACH (i, parts->fields)
        PUSH(api->arena, &fields,
             (ApiParameter){parts->type->fields.at[i].name, parts->fields.at[i]});
    Namer names = api_parameter_namer(api);
    namer_fresh(&names, "out");
    ApiArguments arguments = api_arguments(api, &names, fields.at, fields.len);
    return api_forward(
        api, "int ", name, api_text(api, ", %s*out%s", t.c_type, arguments.parameters),
        "arr_api_construct", api_text(api, "%s, %zu, %s, out", t.row, variant, arguments.array));
}

static void write_fields(Api *api, Spelt t) {
    text_put(api->manifest, ", \"fields\": [");
    EACH (i, t.listed->fields) {
        Name name = t.listed->type->fields.at[i].name;
        Spelt part = spelt(api, t.listed->fields.at[i]);
        api_manifest_pair(api, i ? ",\n        {" : "\n        {", "name", name);
        api_manifest_pair(api, ", ", "type", part.listed->name);
        api_manifest_pair(
            api, ", ", "project",
            api_forward(api, "int ", api_text(api, "project_%s_%s", t.stem, name),
                        api_text(api, ", %s*out, const %svalue", part.c_type, t.c_type),
                        "arr_api_project", api_text(api, "%s, value, %zu, out", t.row, i)));
        text_put(api->manifest, "}");
    }
    text_put(api->manifest, "]");
}

static const char *define_destructor(Api *api, Spelt t, const char *name, size_t variant) {
    const ListedType *payload = t.listed->fields.at[variant];
    Text parameters = {.arena = api->arena}, places = {.arena = api->arena};
    EACH (i, payload->fields) {
        text_format(&parameters, ", %s*v%zu", spelt(api, payload->fields.at[i]).c_type, i);
        text_format(&places, "v%zu, ", i);
    }
    return api_forward(
        api, "int ", api_text(api, "destruct_%s_%s", t.stem, name),
        api_text(api, "%s, const %svalue", text_string(&parameters), t.c_type), "arr_api_destruct",
        api_text(api, "%s, value, %zu, (void *[]){%sNULL}", t.row, variant, text_string(&places)));
}

static void write_sum(Api *api, Spelt t) {
    write_operation(api, ",\n      \"sum\": {", t, "int ", "variant",
                    api_text(api, ", const %svalue", t.c_type), "variant", "value");
    text_put(api->manifest, ", \"variants\": [");
    EACH (i, t.listed->fields) {
        Name name = t.listed->type->fields.at[i].name;
        const ListedType *payload = t.listed->fields.at[i];
        api_comment(&api->prototypes, api_text(api, "Variant %zu: #%s", i, name));
        api_manifest_pair(api, i ? ",\n        {" : "\n        {", "name", name);
        api_manifest_pair(
            api, ", ", "construct",
            define_constructor(api, t, api_text(api, "new_%s_%s", t.stem, name), payload, i));
        api_manifest_pair(api, ", ", "destruct", define_destructor(api, t, name, i));
        text_put(api->manifest, ", \"payload\": [");
        EACH (j, payload->fields) {
            if (j) text_put(api->manifest, ", ");
            text_json_string(api->manifest, payload->fields.at[j]->name);
        }
        text_put(api->manifest, "]}");
    }
    text_put(api->manifest, "]}");
}

static void write_opaque_array(Api *api, Spelt t) {
    Spelt element = spelt(api, t.listed->element);
    ApiArguments shape = per_dimension(api, "dim", t.listed->rank),
                 indices = per_dimension(api, "i", t.listed->rank);
    bool of_records = t.listed->type->kind == ENTRY_RECORD;
    text_format(api->manifest, ",\n      \"%s_array\": {\"rank\": %zu",
                of_records ? "record" : "opaque", t.listed->rank);
    api_manifest_pair(api, ", ", "elemtype", element.listed->name);
    write_index_and_shape(api, t, element);
    write_operation(
        api, ",\n        ", t, "int ", "new",
        api_text(api, ", %s*out, %s*elements%s", t.c_type, element.c_type, shape.parameters),
        "assemble", api_text(api, "elements, %s, out", shape.array));
    write_operation(
        api, ", ", t, "int ", "set",
        api_text(api, ", %sarray, const %selement%s", t.c_type, element.c_type, indices.parameters),
        "set", api_text(api, "array, %s, element", indices.array));
    if (of_records) {
        api_manifest_pair(api, ", ", "zip",
                          define_constructor(api, t, api_text(api, "zip_%s", t.stem), t.listed, 0));
        write_fields(api, t);
    }
    text_put(api->manifest, "}");
}

static void write_opaque(Api *api, Spelt t) {
    const EntryType *type = t.listed->type;
    if (type->doc) api_manifest_pair(api, ", ", "doc", type->doc);
    write_free(api, t);
    write_operation(api, ", ", t, "int ", "store",
                    api_text(api, ", const %svalue, void **bytes, size_t *length", t.c_type),
                    "store", "value, bytes, length");
    write_operation(api, ", ", t, t.c_type, "restore", ", const void *bytes", "restore", "bytes");
    text_put(api->manifest, "}");
    if (t.listed->element) {
        write_opaque_array(api, t);
    } else if (type->kind == ENTRY_SUM) {
        write_sum(api, t);
    } else if (type->kind == ENTRY_RECORD) {
        api_manifest_pair(api, ",\n      \"record\": {", "new",
                          define_constructor(api, t, api_text(api, "new_%s", t.stem), t.listed, 0));
        write_fields(api, t);
        text_put(api->manifest, "}");
    }
}

// Gives the struct, and the functions from `first` on, their names under another name of the type.
static void alias_type(Api *api, Spelt t, size_t first, const char *other_name) {
    const char *other = api_claim_stem(api, other_name);
    if (!other) return;
    api_alias(api, other, t.stem);
    for (size_t i = first; i < api->declared.len; i++) {
        const char *name = api->declared.at[i], *stem = strstr(name, t.stem);
        api_alias(api,
                  api_text(api, "%.*s%s%s", (int)(stem - name), name, other, stem + strlen(t.stem)),
                  name);
    }
}

void api_write_types(Api *api) {
    size_t count = 0;
    EACH (i, api->list.types) {
        Spelt t = spelt(api, api->list.types.at[i]);
        if (!t.stem) continue;
        size_t first = api->declared.len;
        bool is_plain = t.listed->type->kind == ENTRY_PLAIN;
        text_char(&api->prototypes, '\n');
        api_comment(&api->prototypes, t.listed->name);
        text_put(api->manifest, count++ ? ",\n    " : "\n    ");
        text_json_string(api->manifest, t.listed->name);
        api_manifest_pair(api, ": {", "kind", is_plain ? "array" : "opaque");
        api_manifest_pair(api, ", ", "ctype", t.c_type);
        if (is_plain)
            write_plain_array(api, t);
        else
            write_opaque(api, t);
        text_put(api->manifest, "}");
        if (strcmp(t.listed->name, "()") == 0) alias_type(api, t, first, "unit"); // As in Futhark.
        for (size_t k = 0; !is_plain && k < t.listed->former_names.len; k++)
            alias_type(api, t, first, t.listed->former_names.at[k]);
    }
}
