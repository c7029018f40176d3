// library.c: a library's three files, with the functions of its configuration, its context and its
// entry points.
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "backend_gpu/emit/api.h"
#include "compiler/base/diag.h"

extern const char rts_library_text[];

#define CONFIG "struct $_context_config *cfg"

// The same for every backend, so that one caller links with any of them.
static const struct {
    const char *result, *name, *parameters, *body;
} fixed_functions[] = {
    {"struct $_context_config *", "context_config_new", "void",
     "return (void *)arr_config_new(&arr_program);"},
    {"void ", "context_config_free", CONFIG, "arr_config_free((ArrConfig *)cfg);"},
    {"void ", "context_config_set_debugging", CONFIG ", int flag",
     "arr_config_set_debugging((ArrConfig *)cfg, flag);"},
    {"void ", "context_config_set_profiling", CONFIG ", int flag",
     "arr_config_set_profiling((ArrConfig *)cfg, flag);"},
    {"void ", "context_config_set_logging", CONFIG ", int flag",
     "arr_config_set_logging((ArrConfig *)cfg, flag);"},
    {"void ", "context_config_set_async_errors", CONFIG ", int flag",
     "arr_config_set_async_errors((ArrConfig *)cfg, flag);"},
    {"void ", "context_config_set_device", CONFIG ", const char *device",
     "arr_config_set_device((ArrConfig *)cfg, device);"},
    {"void ", "context_config_set_platform", CONFIG ", const char *platform",
     "arr_config_set_platform((ArrConfig *)cfg, platform);"},
    {"void ", "context_config_set_cache_file", CONFIG ", const char *path",
     "arr_config_set_cache_dir((ArrConfig *)cfg, path ? path : \"\");"},
    {"void ", "context_config_add_build_option", CONFIG ", const char *option",
     "arr_config_add_build_option((ArrConfig *)cfg, option);"},
    {"void ", "context_config_add_nvrtc_option", CONFIG ", const char *option",
     "arr_config_add_build_option((ArrConfig *)cfg, option);"},
    {"int ", "context_config_set_tuning_param", CONFIG ", const char *name, size_t value",
     "return !arr_config_set_size((ArrConfig *)cfg, name, (int64_t)value);"},
    {"void ", "context_config_set_default_thread_block_size", CONFIG ", int size",
     "arr_config_set_class((ArrConfig *)cfg, ARR_CLASS_BLOCK_SIZE, size);"},
    {"void ", "context_config_set_default_grid_size", CONFIG ", int size",
     "arr_config_set_class((ArrConfig *)cfg, ARR_CLASS_GRID_SIZE, size);"},
    {"void ", "context_config_set_default_tile_size", CONFIG ", int size",
     "arr_config_set_class((ArrConfig *)cfg, ARR_CLASS_TILE, size);"},
    {"int ", "get_tuning_param_count", "void", "return arr_program.size_count;"},
    {"const char *", "get_tuning_param_name", "int i",
     "return i < 0 || i >= arr_program.size_count ? NULL : arr_program.sizes[i].name;"},
    {"const char *", "get_tuning_param_class", "int i",
     "if (i < 0 || i >= arr_program.size_count) return NULL;\nreturn "
     "arr_size_class_name(arr_program.sizes[i].size_class);"},
    {"struct $_context *", "context_new", CONFIG,
     "ArrContext *ctx = NULL;\narr_context_new((ArrConfig *)cfg, &ctx);\nreturn (void *)ctx;"},
    {"void ", "context_free", CONTEXT, "arr_context_free((ArrContext *)ctx);"},
    {"int ", "context_sync", CONTEXT, "return arr_sync((ArrContext *)ctx);"},
    {"char *", "context_get_error", CONTEXT, "return arr_take_error((ArrContext *)ctx);"},
    {"char *", "context_report", CONTEXT, "return arr_report((ArrContext *)ctx);"},
    {"void ", "context_pause_profiling", CONTEXT, "arr_pause_profiling((ArrContext *)ctx, true);"},
    {"void ", "context_unpause_profiling", CONTEXT,
     "arr_pause_profiling((ArrContext *)ctx, false);"},
    {"int ", "context_clear_caches", CONTEXT, "return arr_clear_caches((ArrContext *)ctx);"},
};

static const char *const backend_names[] = {
    [BACKEND_C] = "c", [BACKEND_OPENCL] = "opencl", [BACKEND_CUDA] = "cuda"};

const char *api_text(Api *api, const char *format, ...) {
    Text text = {.arena = api->arena};
    va_list args;
    va_start(args, format);
    text_vformat(&text, format, args);
    va_end(args);
    return text_string(&text);
}

static void put_with_prefix(Text *out, const char *pattern, const char *prefix) {
    for (const char *at = pattern; *at; at++) {
        if (*at == '$')
            text_put(out, prefix);
        else
            text_char(out, *at);
    }
}

const char *api_open(Api *api, const char *result, const char *name, const char *parameters) {
    const char *full_name = api_text(api, "%s_%s", api->prefix, namer_fresh(&api->functions, name));
    Text signature = {.arena = api->arena};
    put_with_prefix(&signature, api_text(api, "%s%s(%s)", result, full_name, parameters),
                    api->prefix);
    text_format(&api->prototypes, "%s;\n", signature.at);
    line_open(&api->source, "\n%s", signature.at);
    return full_name;
}

const char *api_define(Api *api, const char *result, const char *name, const char *parameters,
                       const char *body) {
    const char *full_name = api_open(api, result, name, parameters);
    line(&api->source, body);
    line_close(&api->source);
    return full_name;
}

void api_manifest_pair(Api *api, const char *before, const char *key, const char *value) {
    text_format(api->manifest, "%s\"%s\": ", before, key);
    text_json_string(api->manifest, value);
}

typedef struct {
    Api *api;
    Map seen;
    VEC(ImpFunction *) functions;
    size_t count;
} SizeSearch;

static void list_size(void *data, ImpStm *s) {
    SizeSearch *search = data;
    Api *api = search->api;
    if (s->kind == IMP_CALL && map_add(api->arena, &search->seen, s->call.callee))
        PUSH(api->arena, &search->functions, s->call.callee);
    if (s->kind != IMP_GET_SIZE && s->kind != IMP_CMP_SIZE_LE) return;
    if (!map_add(api->arena, &search->seen, s->size.size)) return;
    if (search->count++) text_put(api->manifest, ", ");
    text_json_string(api->manifest, s->size.size->name);
}

static void describe_entry(Api *api, ImpFunction *f, const char *c_name, const ApiType *result) {
    const EntrySignature *entry = f->entry;
    bool unique = entry->results.len > 0;
    EACH (i, entry->results) unique &= entry->results.at[i].unique;
    text_json_string(api->manifest, entry->name);
    api_manifest_pair(api, ": {", "cfun", c_name);
    text_put(api->manifest, ",\n      \"inputs\": [");
    EACH (i, entry->params) {
        EntryValue param = entry->params.at[i];
        api_manifest_pair(api, i ? ", {" : "{", "name",
                          param.name ? param.name : api_text(api, "v%zu", i));
        api_manifest_pair(api, ", ", "type", api_type(api, param.type)->name);
        text_format(api->manifest, ", \"unique\": %s}", param.unique ? "true" : "false");
    }
    api_manifest_pair(api, "],\n      \"output\": {", "type", result->name);
    text_format(api->manifest, ", \"unique\": %s},\n      \"tuning_params\": [",
                unique ? "true" : "false");
    SizeSearch search = {.api = api};
    PUSH(api->arena, &search.functions, f);
    EACH (i, search.functions) imp_walk(&search.functions.at[i]->body, list_size, &search);
    text_put(api->manifest, "], \"attributes\": []}");
}

static void write_entry(Api *api, ImpFunction *f, size_t index) {
    const EntrySignature *entry = f->entry;
    const EntryType *params = api_tuple(api, entry->params.at, entry->params.len);
    ApiArguments arguments = api_arguments(api, params, entry->params.at);
    const ApiType *result =
        api_type(api, entry->returns_tuple ? api_tuple(api, entry->results.at, entry->results.len)
                                           : entry->results.at[0].type);
    const char *body = api_text(
        api,
        "return arr_entry_invoke((ArrContext *)ctx, &arr_entries[%zu], &%s, out, &%s,\n    %s);",
        index, result->descriptor, api_descriptor(api, params, params->name, 0), arguments.parts);
    const char *c_name =
        api_define(api, "int ", api_text(api, "entry_%s", entry->name),
                   api_text(api, CONTEXT ", %s*out%s", result->c_type, arguments.parameters), body);
    text_put(api->manifest, index ? ",\n    " : "\n    ");
    describe_entry(api, f, c_name, result);
}

static void write_header(Api *api, Text *header) {
    char *capitals = arena_string(api->arena, api->prefix, strlen(api->prefix));
    for (char *at = capitals; *at; at++) *at = (char)toupper((unsigned char)*at);
    put_with_prefix(
        header,
        api_text(api,
                 "// Generated by arrc. Its docs/library.md describes these functions.\n"
                 "#ifndef $_LIBRARY_H\n#define $_LIBRARY_H\n\n"
                 "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n\n"
                 "#define $_BACKEND_%s\n#define $_SUCCESS 0\n#define $_PROGRAM_ERROR 2\n"
                 "#define $_OUT_OF_MEMORY 3\n\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n",
                 backend_names[api->e->options->backend]),
        capitals);
    put_with_prefix(header, "struct $_context_config;\nstruct $_context;\n", api->prefix);
    text_format(header, "%s\n%s\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n",
                text_string(&api->structs), text_string(&api->prototypes));
}

static void write_api(Api *api) {
    for (size_t i = 0; i < COUNT_OF(fixed_functions); i++)
        api_define(api, fixed_functions[i].result, fixed_functions[i].name,
                   fixed_functions[i].parameters, fixed_functions[i].body);
    api_manifest_pair(api, "{\n  ", "backend", backend_names[api->e->options->backend]);
    text_put(api->manifest, ",\n  \"entry_points\": {");
    text_put(&api->prototypes, "\n");
    size_t entries = 0;
    EACH (i, api->e->program->functions) {
        ImpFunction *f = api->e->program->functions.at[i];
        if (f->entry) write_entry(api, f, entries++);
    }
    text_put(api->manifest, "\n  },\n  \"types\": {");
    api_write_types(api);
    text_put(api->manifest, "\n  }\n}\n");
}

LibraryText emit_library(ImpProgram *p, const EmitOptions *options) {
    Compilation *c = p->c;
    if (strcasecmp(options->prefix, "arr") == 0) {
        diag_error(c, (Span){0},
                   "the prefix `%s` is the runtime's own: choose another with --prefix",
                   options->prefix);
        compilation_reject(c);
    }
    LibraryText library = {{.arena = c->arena}, {.arena = c->arena}, {.arena = c->arena}};
    Emitter e;
    emitter_start(&e, p, options);
    text_put(&library.source, "#define ARR_PRIVATE_RUNTIME\n");
    text_put(&library.source, options->runtime);
    write_program(&e, &library.source);
    Api api = {.e = &e,
               .arena = e.arena,
               .prefix = options->prefix,
               .manifest = &library.manifest,
               .stems = {.c = c},
               .functions = {.c = c}};
    api.structs = api.prototypes = api.descriptors = (Text){.arena = e.arena};
    writer_start(&api.source, &e, dialect_for_host());
    write_api(&api);
    write_header(&api, &library.header);
    append_prelude(&library.source, rts_library_text);
    text_format(&library.source, "%s%s\n%s\n", library.header.at, text_string(&api.descriptors),
                text_string(&api.source.out));
    return library;
}
