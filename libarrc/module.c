// module.c: a module's life. It is built on a thread with a large stack, since the compiler and the
// devices' compilers all recurse, and within compilation_run, so that any step can give up.
#include <dlfcn.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "driver/paths.h"
#include "libarrc/objects.h"
#include "runtime/large_stack.h"

void build_fail(Build *build, const ArrcError *error) {
    build->error = error;
    compilation_reject(build->c);
}

void build_configure(Build *build, const ArrProgram *program) {
    build->module->config = arr_config_new(program);
    if (!build->module->config) build_fail(build, error_of_memory());
}

const ArrcError *build_start_runtime(Build *build) {
    ArrcModule *module = build->module;
    ArrStatus status =
        arr_context_new_beside(module->config, module->context->runtime, &module->runtime);
    return error_of_status(module->runtime, status);
}

static void build_module(Compilation *c, void *data) {
    Build *build = data;
    ArrcModule *module = build->module;
    module->arena.escape = &c->escape;
    if (module->manifest.is_kernels)
        build_kernels(build);
    else
        build_program(build);
    module->manifest.warnings = diagnostics_copy(c, &module->arena);
    module->manifest.warning_count = c->diagnostics.len;
}

static void report_diagnostics(Compilation *c, void *data) {
    ((Build *)data)->error = error_of_diagnostics(c);
}

static void run_build(Build *build) {
    Compilation *c = build->c = compilation_new();
    Unwind unwind = c ? compilation_run(c, build_module, build) : UNWIND_EXHAUSTED;
    if (unwind == UNWIND_REJECTED && !build->error) compilation_run(c, report_diagnostics, build);
    if (unwind == UNWIND_FAULT)
        build->error =
            error_new(ARRC_SYSTEM_ERROR, "internal fault on %s, which is a bug in arrc: %s",
                      build->path, c->fault);
    if (unwind != UNWIND_NONE && !build->error) build->error = error_of_memory();
    build->module->arena.escape = NULL;
    arr_buffer_free(&build->bytes);
    compilation_free(c);
}

// The application's locale may write 2.5 as "2,5", which means something else in C.
static int run_build_in_c_locale(void *data) {
    Build *build = data;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) {
        build->error = error_of_memory();
        return 0;
    }
    locale_t before = uselocale(plain);
    run_build(build);
    uselocale(before);
    freelocale(plain);
    return 0;
}

static const ArrcError *check_language(const ArrcContext *context, const char *path,
                                       bool *is_kernels) {
    bool is_cuda = arr_has_extension(path, ".cu");
    bool is_opencl = arr_has_extension(path, ".cl");
    ArrcBackend backend = context->device.backend;
    *is_kernels |= is_cuda || is_opencl;
    if ((is_cuda && backend != ARRC_CUDA) || (is_opencl && backend != ARRC_OPENCL))
        return error_new(ARRC_VALUE_ERROR, "%s needs the %s backend", path,
                         is_cuda ? "CUDA" : "OpenCL");
    if (*is_kernels && backend == ARRC_C)
        return error_new(ARRC_VALUE_ERROR, "a hand-written kernel needs CUDA or OpenCL");
    return NULL;
}

const ArrcError *module_build(ArrcContext *context, const ArrcSource *source, ArrcModule **made) {
    *made = NULL;
    if (!source->text && !source->path)
        return error_new(ARRC_VALUE_ERROR, "a source needs a text or a path");
    Build build = {.source = source, .path = source->path ? source->path : "<string>"};
    bool is_kernels = source->is_kernels;
    const ArrcError *error = check_language(context, build.path, &is_kernels);
    if (error) return error;
    build.module = calloc(1, sizeof *build.module);
    if (!build.module) return error_of_memory();
    build.module->context = context;
    build.module->manifest.is_kernels = is_kernels;
    if (!arr_on_large_stack(run_build_in_c_locale, &build)) build.error = error_of_memory();
    if (build.error)
        module_destroy(build.module);
    else
        *made = build.module;
    return build.error;
}

void module_destroy(ArrcModule *module) {
    if (!module) return;
    arr_context_free(module->runtime);
    arr_config_free(module->config);
    if (module->library) dlclose(module->library);
    arena_release(&module->arena);
    free(module);
}

const ArrcError *arrc_compile(ArrcContext *context, const ArrcSource *source, ArrcModule **module) {
    const ArrcError *error = module_build(context, source, module);
    if (!error) context_retain(context);
    return error;
}

void arrc_module_free(ArrcModule *module) {
    if (!module) return;
    ArrcContext *context = module->context;
    module_destroy(module);
    arrc_context_free(context);
}

const ArrcManifest *arrc_module_manifest(const ArrcModule *module) { return &module->manifest; }

const ArrcError *module_find_entry(const ArrcModule *module, const char *name, bool is_kernel,
                                   size_t *index) {
    const ArrcManifest *manifest = &module->manifest;
    if (is_kernel != manifest->is_kernels)
        return error_new(ARRC_VALUE_ERROR, is_kernel ? "an arr program is run with arrc_call"
                                                     : "a kernel is run with arrc_launch");
    for (*index = 0; *index < manifest->entry_count; ++*index)
        if (strcmp(manifest->entries[*index].name, name) == 0) return NULL;
    ArrBuffer names = {0};
    for (size_t i = 0; i < manifest->entry_count; i++)
        arr_buffer_format(&names, "%s%s", i ? ", " : "; choose from ", manifest->entries[i].name);
    const ArrcError *error =
        error_new(ARRC_VALUE_ERROR, "there is no %s `%s`%s", is_kernel ? "kernel" : "entry point",
                  name, arr_buffer_string(&names));
    arr_buffer_free(&names);
    return error;
}
