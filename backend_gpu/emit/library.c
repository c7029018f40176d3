// library.c: puts a library's three files together.
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "backend_gpu/emit/api.h"
#include "compiler/base/diag.h"

static const char *const backend_names[] = {
    [BACKEND_C] = "c", [BACKEND_OPENCL] = "opencl", [BACKEND_CUDA] = "cuda"};

// Applications that were written for Futhark's header count on what it includes.
static void put_driver_include(const Api *api, Text *header) {
    static const char *const includes[] = {
        [BACKEND_C] = "",
        [BACKEND_OPENCL] =
            "#if __has_include(<CL/cl.h>)\n#ifndef CL_TARGET_OPENCL_VERSION\n"
            "#define CL_TARGET_OPENCL_VERSION 120\n#endif\n"
            "#define CL_USE_DEPRECATED_OPENCL_1_2_APIS\n#include <CL/cl.h>\n#endif\n",
        [BACKEND_CUDA] = "#if __has_include(<cuda.h>)\n#include <cuda.h>\n#endif\n"};
    if (strcmp(api->prefix, "futhark") != 0) return;
    text_format(header, "#include <float.h>\n#include <stdlib.h>\n%s",
                includes[api->e->options->backend]);
}

static void put_declarations(const Api *api, Text *out) {
    static const char *const driver_structs[] = {
        [BACKEND_C] = "",
        [BACKEND_OPENCL] = "struct _cl_command_queue;\nstruct _cl_mem;\nstruct _cl_program;\n",
        [BACKEND_CUDA] = "struct CUstream_st;\n"};
    text_put(out, driver_structs[api->e->options->backend]);
    put_with_prefix(out, "struct $_context_config;\nstruct $_context;\n", api->prefix);
    text_format(out, "%s%s", text_string(&api->structs), text_string(&api->prototypes));
}

static void write_header(Api *api, Text *header) {
    char *capitals = arena_string(api->arena, api->prefix, strlen(api->prefix));
    for (char *at = capitals; *at; at++) *at = (char)toupper((unsigned char)*at);
    put_with_prefix(header,
                    "// " GENERATED_MARK ". Its docs/library.md describes these functions.\n"
                    "#ifndef $_LIBRARY_H\n#define $_LIBRARY_H\n\n#include <stdbool.h>\n"
                    "#include <stddef.h>\n#include <stdint.h>\n#include <stdio.h>\n",
                    capitals);
    put_driver_include(api, header);
    put_with_prefix(
        header,
        api_text(api,
                 "\n#define $_BACKEND_%s\n\n"
                 "// What a function that returns an int gives, unless it says otherwise.\n"
                 "#define $_SUCCESS 0\n#define $_SYSTEM_ERROR 1\n"
                 "#define $_PROGRAM_ERROR 2\n#define $_OUT_OF_MEMORY 3\n"
                 "#define $_DEVICE_LOST 4\n\n"
                 "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n",
                 backend_names[api->e->options->backend]),
        capitals);
    put_declarations(api, header);
    if (api->aliases.len)
        text_format(header, "\n// Other names that callers use for the above.\n%s",
                    api->aliases.at);
    text_put(header, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
}

// The runtime's text, in the parts that runtime/meson.build describes.
typedef struct {
    const char *headers, *code, *end;
} RuntimeParts;

// The source has the entry points' functions first, and the others after the runtime's code.
static void write_api(Api *api, RuntimeParts runtime) {
    api_spell_types(api);
    api_manifest_pair(api, "{\n  ", "version",
                      api_text(api, GENERATED_MARK " %s", api->e->options->version));
    api_manifest_pair(api, ",\n  ", "backend", backend_names[api->e->options->backend]);
    text_put(api->manifest, ",\n  \"entry_points\": {");
    api_write_entries(api);
    api->early = api->source.out;
    api->source.out = (Text){.arena = api->arena};
    text_append(&api->source.out, runtime.code, (size_t)(runtime.end - runtime.code));
    text_put(api->manifest, "\n  },\n  \"types\": {");
    api_write_types(api);
    text_put(api->manifest, "\n  }\n}\n");
    api_write_context(api);
}

static bool has_consuming_entry(const ImpProgram *p) {
    EACH (i, p->functions) {
        const EntrySignature *entry = p->functions.at[i]->entry;
        for (size_t k = 0; entry && k < entry->params.len; k++)
            if (entry->params.at[k].unique) return true;
    }
    return false;
}

static bool has_opaque_type(Emitter *e) {
    TypeList list = type_list_of(e);
    EACH (i, list.types)
        if (list.types.at[i]->type->kind != ENTRY_PLAIN) return true;
    return false;
}

static RuntimeParts put_runtime_and_program(Text *source, Emitter *e) {
    Text program = {.arena = e->arena};
    write_program(e, &program);
    bool knows_sizes =
        e->target.has_device || e->program->sizes.len > 0 || strstr(program.at, "arr_get_size_max");
    RuntimeParts runtime = {e->options->runtime, strstr(e->options->runtime, "// library_hot.h:"),
                            NULL};
    runtime.end = knows_sizes ? strchr(runtime.code, '\0') : strstr(runtime.code, "// sizes.c:");
    text_format(source,
                "// " GENERATED_MARK ".\n#define ARR_PRIVATE_RUNTIME\n"
                "#define ARR_KNOWS_DEVICES %d\n#define ARR_KNOWS_SIZES %d\n"
                "#define ARR_KNOWS_CONSUMPTION %d\n#define ARR_KNOWS_OPAQUES %d\n",
                e->target.has_device, knows_sizes, has_consuming_entry(e->program),
                has_opaque_type(e));
    text_append(source, runtime.headers, (size_t)(runtime.code - runtime.headers));
    // With a device, host code does little but launch kernels, as in an executable.
    if (e->target.has_device)
        text_put(source, "#if !defined(__clang__) && defined(__OPTIMIZE__)\n"
                         "#pragma GCC optimize(\"O1\")\n#endif\n");
    text_append(source, program.at, program.len);
    return runtime;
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
    RuntimeParts runtime = put_runtime_and_program(&library.source, &e);
    Api api = {.e = &e,
               .arena = e.arena,
               .prefix = options->prefix,
               .manifest = &library.manifest,
               .stems = {.c = c},
               .functions = {.c = c},
               .list = type_list_of(&e)};
    api.structs = api.prototypes = api.aliases = (Text){.arena = e.arena};
    writer_start(&api.source, &e, dialect_for_host());
    write_api(&api, runtime);
    write_header(&api, &library.header);
    text_char(&library.source, '\n');
    put_declarations(&api, &library.source);
    text_format(&library.source, "%s\n\n%s\n", text_string(&api.early),
                text_string(&api.source.out));
    return library;
}
