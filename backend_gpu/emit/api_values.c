// api_values.c: the functions of a library's arrays, records and sums, each a cast and one call
// into rts_include/library.h, and their entries in the manifest.
#include "backend_gpu/emit/api.h"

// ", int64_t i0, int64_t i1" and "(const int64_t[]){i0, i1}".
static ApiArguments per_dimension(Api *api, const char *name, size_t rank) {
    Text parameters = {.arena = api->arena}, list = {.arena = api->arena};
    for (size_t i = 0; i < rank; i++) {
        text_format(&parameters, ", int64_t %s%zu", name, i);
        text_format(&list, "%s%s%zu", i ? ", " : "", name, i);
    }
    return (ApiArguments){text_string(&parameters),
                          api_text(api, "(const int64_t[]){%s}", text_string(&list))};
}

// Defines a function of the context that returns what `callee` does.
static const char *forward(Api *api, const char *result, const char *name, const char *parameters,
                           const char *callee, const char *arguments) {
    return api_define(api, result, name, api_text(api, CONTEXT "%s", parameters),
                      api_text(api, "return %s((ArrContext *)ctx, %s);", callee, arguments));
}

static const char *named(Api *api, const char *verb, const ApiType *t) {
    return api_text(api, "%s_%s", verb, t->stem);
}

static const char *define_free(Api *api, const ApiType *t) {
    return forward(api, "int ", named(api, "free", t), api_text(api, ", %svalue", t->c_type),
                   "arr_handle_free", "(ArrHandle *)value");
}

static void write_index_and_shape(Api *api, const ApiType *t, const ApiType *element) {
    ApiArguments indices = per_dimension(api, "i", t->rank);
    api_manifest_pair(api, ", ", "index",
                      forward(api, "int ", named(api, "index", t),
                              api_text(api, ", %s*out, const %sarray%s", element->c_type, t->c_type,
                                       indices.parameters),
                              "arr_array_index",
                              api_text(api, "&%s, out, &%s, (const ArrHandle *)array, %s",
                                       element->descriptor, t->descriptor, indices.parts)));
    api_manifest_pair(api, ", ", "shape",
                      api_define(api, "const int64_t *", named(api, "shape", t),
                                 api_text(api, CONTEXT ", const %sarray", t->c_type),
                                 "return ((const ArrHandle *)array)->leaves[0].shape;"));
}

static void write_plain_array(Api *api, const ApiType *t) {
    const ApiType *element = api_type(api, api_element(api, t->type, t->rank));
    ApiArguments shape = per_dimension(api, "dim", t->rank);
    api_manifest_pair(api, ", ", "elemtype", element->name);
    text_format(api->manifest, ", \"rank\": %zu", t->rank);
    api_manifest_pair(api, ",\n      \"ops\": {", "new",
                      forward(api, t->c_type, named(api, "new", t),
                              api_text(api, ", const %s*data%s", element->c_type, shape.parameters),
                              "arr_array_new",
                              api_text(api, "&%s, data, %s", t->descriptor, shape.parts)));
    api_manifest_pair(api, ", ", "free", define_free(api, t));
    api_manifest_pair(api, ", ", "values",
                      forward(api, "int ", named(api, "values", t),
                              api_text(api, ", const %sarray, %s*data", t->c_type, element->c_type),
                              "arr_array_values",
                              api_text(api, "&%s, (const ArrHandle *)array, data", t->descriptor)));
    write_index_and_shape(api, t, element);
    text_put(api->manifest, "}");
}

// `tag` is -1 for a record.
static const char *define_constructor(Api *api, const ApiType *t, const char *name,
                                      const EntryType *parts, int tag, size_t first) {
    ApiArguments arguments = api_arguments(api, parts, NULL);
    return forward(api, "int ", name, api_text(api, ", %s*out%s", t->c_type, arguments.parameters),
                   "arr_handle_construct",
                   api_text(api, "&%s, out, %d, %zu, %s, %zu", t->descriptor, tag, first,
                            arguments.parts, parts->fields.len));
}

static const char *projection(Api *api, const ApiType *part, const char *out, const ApiType *t,
                              size_t first) {
    return api_text(api, "&%s, %s, &%s, (const ArrHandle *)value, %zu", part->descriptor, out,
                    t->descriptor, first);
}

static void write_fields(Api *api, const ApiType *t) {
    size_t first = 0;
    text_put(api->manifest, ", \"fields\": [");
    EACH (i, t->type->fields) {
        EntryField field = t->type->fields.at[i];
        const ApiType *part = api_type(api, field.type);
        api_manifest_pair(api, i ? ",\n        {" : "\n        {", "name", field.name);
        api_manifest_pair(api, ", ", "type", part->name);
        api_manifest_pair(api, ", ", "project",
                          forward(api, "int ", api_text(api, "project_%s_%s", t->stem, field.name),
                                  api_text(api, ", %s*out, const %svalue", part->c_type, t->c_type),
                                  "arr_handle_project", projection(api, part, "out", t, first)));
        text_put(api->manifest, "}");
        first += field.type->leaves.len;
    }
    text_put(api->manifest, "]");
}

static const char *define_destructor(Api *api, const ApiType *t, size_t tag,
                                     const EntryType *payload, size_t first) {
    Writer *w = &api->source;
    Text parameters = {.arena = api->arena};
    EACH (i, payload->fields)
        text_format(&parameters, ", %s*v%zu", api_type(api, payload->fields.at[i].type)->c_type, i);
    const char *name = api_open(
        api, "int ", api_text(api, "destruct_%s_%s", t->stem, t->type->fields.at[tag].name),
        api_text(api, CONTEXT "%s, const %svalue", text_string(&parameters), t->c_type));
    line(w,
         "ArrStatus status = arr_handle_expect_tag((ArrContext *)ctx, &%s, (const ArrHandle "
         "*)value, "
         "%n);",
         t->descriptor, tag);
    EACH (i, payload->fields) {
        const ApiType *part = api_type(api, payload->fields.at[i].type);
        line(w, "if (status == ARR_OK) status = arr_handle_project((ArrContext *)ctx, %s);",
             projection(api, part, api_text(api, "v%zu", i), t, first));
        first += part->type->leaves.len;
    }
    line(w, "return status;");
    line_close(w);
    return name;
}

static void write_sum(Api *api, const ApiType *t) {
    api_manifest_pair(api, ",\n      \"sum\": {", "variant",
                      api_define(api, "int ", named(api, "variant", t),
                                 api_text(api, CONTEXT ", const %svalue", t->c_type),
                                 "return arr_handle_tag((const ArrHandle *)value);"));
    text_put(api->manifest, ", \"variants\": [");
    size_t first = 1;
    EACH (i, t->type->fields) {
        EntryField variant = t->type->fields.at[i];
        const EntryType *payload = variant.type;
        if (payload->kind != ENTRY_RECORD || payload->rank)
            payload = api_tuple(api, &(EntryValue){.type = payload}, 1);
        api_manifest_pair(api, i ? ",\n        {" : "\n        {", "name", variant.name);
        api_manifest_pair(api, ", ", "construct",
                          define_constructor(api, t,
                                             api_text(api, "new_%s_%s", t->stem, variant.name),
                                             payload, (int)i, first));
        api_manifest_pair(api, ", ", "destruct", define_destructor(api, t, i, payload, first));
        text_put(api->manifest, ", \"payload\": [");
        EACH (j, payload->fields) {
            if (j) text_put(api->manifest, ", ");
            text_json_string(api->manifest, api_type(api, payload->fields.at[j].type)->name);
        }
        text_put(api->manifest, "]}");
        first += payload->leaves.len;
    }
    text_put(api->manifest, "]}");
}

static void write_opaque_array(Api *api, const ApiType *t) {
    const ApiType *element = api_type(api, api_element(api, t->type, t->rank));
    ApiArguments shape = per_dimension(api, "dim", t->rank),
                 indices = per_dimension(api, "i", t->rank);
    bool of_records = t->type->kind == ENTRY_RECORD;
    text_format(api->manifest, ",\n      \"%s_array\": {\"rank\": %zu",
                of_records ? "record" : "opaque", t->rank);
    api_manifest_pair(api, ", ", "elemtype", element->name);
    write_index_and_shape(api, t, element);
    api_manifest_pair(api, ",\n        ", "new",
                      forward(api, "int ", named(api, "new", t),
                              api_text(api, ", %s*out, %s*elements%s", t->c_type, element->c_type,
                                       shape.parameters),
                              "arr_array_assemble",
                              api_text(api, "&%s, out, &%s, elements, %s", t->descriptor,
                                       element->descriptor, shape.parts)));
    api_manifest_pair(
        api, ", ", "set",
        forward(
            api, "int ", named(api, "set", t),
            api_text(api, ", %sarray, %selement%s", t->c_type, element->c_type, indices.parameters),
            "arr_array_set",
            api_text(api, "&%s, (ArrHandle *)array, &%s, (ArrHandle *)element, %s", t->descriptor,
                     element->descriptor, indices.parts)));
    if (of_records) {
        api_manifest_pair(api, ", ", "zip",
                          define_constructor(api, t, named(api, "zip", t), t->type, -1, 0));
        write_fields(api, t);
    }
    text_put(api->manifest, "}");
}

static void write_opaque(Api *api, const ApiType *t) {
    api_manifest_pair(api, ",\n      \"ops\": {", "free", define_free(api, t));
    api_manifest_pair(
        api, ", ", "store",
        forward(api, "int ", named(api, "store", t),
                api_text(api, ", const %svalue, void **bytes, size_t *length", t->c_type),
                "arr_handle_store",
                api_text(api, "&%s, (const ArrHandle *)value, bytes, length", t->descriptor)));
    api_manifest_pair(api, ", ", "restore",
                      forward(api, t->c_type, named(api, "restore", t), ", const void *bytes",
                              "arr_handle_restore", api_text(api, "&%s, bytes", t->descriptor)));
    text_put(api->manifest, "}");
    if (t->rank && t->type->leaves.len) {
        write_opaque_array(api, t);
    } else if (t->type->kind == ENTRY_SUM) {
        write_sum(api, t);
    } else if (t->type->kind == ENTRY_RECORD) {
        api_manifest_pair(api, ",\n      \"record\": {", "new",
                          define_constructor(api, t, named(api, "new", t), t->type, -1, 0));
        write_fields(api, t);
        text_put(api->manifest, "}");
    }
}

void api_write_types(Api *api) {
    // A type's fields and elements join the list as it is walked.
    EACH (i, api->types) {
        const ApiType *t = api->types.at[i];
        bool is_plain = t->type->kind == ENTRY_PLAIN;
        text_put(&api->prototypes, "\n");
        text_put(api->manifest, i ? ",\n    " : "\n    ");
        text_json_string(api->manifest, t->name);
        api_manifest_pair(api, ": {", "kind", is_plain ? "array" : "opaque");
        api_manifest_pair(api, ", ", "ctype", t->c_type);
        if (is_plain)
            write_plain_array(api, t);
        else
            write_opaque(api, t);
        text_put(api->manifest, "}");
    }
}
