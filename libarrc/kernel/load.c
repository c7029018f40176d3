// load.c: builds a module from hand-written kernels. To the runtime it is a program with no entry
// points, whose table is made here.
#include <stdlib.h>
#include <unistd.h>

#include "compiler/base/diag.h"
#include "driver/paths.h"
#include "driver/pipeline.h"
#include "libarrc/kernel/device_text.h"
#include "libarrc/kernel/kernel.h"
#include "runtime/value.h"

static uint32_t read_source(Build *build) {
    Compilation *c = build->c;
    uint32_t file = pipeline_read_source(c, build->path, build->source->text);
    const Source *source = source_of(&c->sources, file);
    uint32_t length = (uint32_t)strlen(source->text);
    if (length == source->length) return file;
    diag_error(c, (Span){file, length, length}, "the text has a zero byte");
    compilation_reject(c);
}

static ArrcField describe_parameter(Arena *arena, CParameter param, size_t position) {
    CType type = param.type;
    ArrcLeafType *leaf = NEW(arena, ArrcLeafType);
    leaf->element = type.lanes ? (ArrcElement)type.prim : ARRC_ANY_ELEMENT;
    leaf->rank = type.pointers ? ARRC_ANY_RANK : 0;
    const char *type_name = arena_format(arena, "%s%s", type.pointers ? "[]" : "",
                                         type.lanes ? arr_prim_name(type.prim) : "any");
    return (ArrcField){param.name ? arena_format(arena, "%s", param.name)
                                  : arena_format(arena, "%zu", position),
                       {.kind = ARRC_PLAIN, .name = type_name, .leaf_count = 1, .leaves = leaf},
                       type.pointers && !type.is_constant};
}

static ArrcEntry describe_kernel(Arena *arena, const CFile *file, const CKernel *kernel,
                                 KernelInfo *info) {
    VEC(ArrcField) params = {0};
    VEC(int) lanes = {0};
    Text codes = {.arena = arena};
    *info = (KernelInfo){.shared_item = file->extern_shared_bytes,
                         .most_threads = kernel->most_threads,
                         .axes = kernel->axes,
                         .has_rows_of_threads = kernel->has_rows_of_threads};
    memcpy(info->required_block, kernel->required_block, sizeof info->required_block);
    EACH (i, kernel->params) {
        CType type = kernel->params.at[i].type;
        if (type.is_local) {
            text_char(&codes, 'l');
            if (c_type_bytes(type) > info->shared_item) info->shared_item = c_type_bytes(type);
            continue;
        }
        text_char(&codes, (char)(type.pointers ? 'm' : '0' + c_type_bytes(type)));
        info->knows_length |= !type.pointers && type.prim <= ARR_U64;
        ArrcField param = describe_parameter(arena, kernel->params.at[i], params.len + 1);
        PUSH(arena, &params, param);
        PUSH(arena, &lanes, type.lanes ? type.lanes : 1);
    }
    info->lanes = lanes.at;
    info->params = text_string(&codes);
    return (ArrcEntry){arena_format(arena, "%s", kernel->name), params.len, params.at,
                       (ArrcType){.kind = ARRC_RECORD, .name = "()"}};
}

static bool is_callable(const CKernel *kernel) { return kernel->has_body && !kernel->problem; }

// The runtime builds nothing for a program without kernels, but the text's own errors come first.
static ArrProgram *describe_program(Build *build, const CFile *file, const char *text) {
    ArrcModule *module = build->module;
    Arena *arena = &module->arena;
    ArrcEntry *entries = NEW_ARRAY(arena, ArrcEntry, file->kernels.len);
    ArrKernel *kernels = NEW_ARRAY(arena, ArrKernel, file->kernels.len + 1);
    module->kernels = NEW_ARRAY(arena, KernelInfo, file->kernels.len);
    module->manifest.entries = entries;
    kernels[0] = (ArrKernel){.name = "", .params = "", .label = "", .family = "", .where = ""};
    EACH (i, file->kernels) {
        const CKernel *kernel = &file->kernels.at[i];
        if (!is_callable(kernel)) continue;
        size_t at = module->manifest.entry_count++;
        entries[at] = describe_kernel(arena, file, kernel, &module->kernels[at]);
        const char *name = entries[at].name;
        kernels[at] = (ArrKernel){.name = name,
                                  .params = module->kernels[at].params,
                                  .label = name,
                                  .family = name,
                                  .where = ""};
    }
    const char **pieces = NEW_ARRAY(arena, const char *, 2);
    pieces[0] = arena_format(arena, "%s", text);
    ArrProgram *program = NEW(arena, ArrProgram);
    *program = (ArrProgram){
        .backend = module->context->empty_program.backend,
        .strict_fp = build->source->strict_fp,
        .kernel_source = pieces,
        .kernel_count = module->manifest.entry_count ? (int)module->manifest.entry_count : 1,
        .kernels = kernels};
    return program;
}

// OpenCL takes its options as one line, so a folder with a space in its name cannot be passed.
static void add_include_folder(Build *build, Backend backend, const char *folder) {
    if (access(folder, F_OK) == 0 && !strpbrk(folder, backend == BACKEND_CUDA ? "\n" : " \t\n\""))
        arr_config_add_build_option(build->module->config,
                                    arena_format(build->c->arena, "-I%s", folder));
}

static void allow_includes(Build *build, Backend backend) {
    Arena *arena = build->c->arena;
    arr_config_set_cache_dir(build->module->config, "");
    add_include_folder(build, backend, path_beside(arena, build->path, "."));
    const char *const toolkits[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"};
    for (size_t i = 0; backend == BACKEND_CUDA && i < COUNT_OF(toolkits); i++) {
        if (!toolkits[i]) continue;
        add_include_folder(build, backend, arena_format(arena, "%s/include", toolkits[i]));
        // From CUDA 13, the headers of libcu++, CUB and Thrust lie apart.
        add_include_folder(build, backend, arena_format(arena, "%s/include/cccl", toolkits[i]));
    }
}

static void report_uncallable(Compilation *c, const CFile *file, bool has_callable) {
    EACH (i, file->kernels) {
        const CKernel *kernel = &file->kernels.at[i];
        if (kernel->has_body && kernel->problem)
            (has_callable ? diag_warning : diag_error)(
                c, kernel->problem_span, "cannot call `%s`: %s", kernel->name, kernel->problem);
    }
    if (has_callable) return;
    if (c->error_count == 0)
        diag_error(c, (Span){file->file, 0, 0}, "the text defines no %s function",
                   file->backend == BACKEND_CUDA ? "__global__" : "__kernel");
    compilation_reject(c);
}

void build_kernels(Build *build) {
    Compilation *c = build->c;
    CFile file = c_file_read(c, read_source(build), context_backend(build->module->context));
    DeviceText text = device_text_of(c, &file);
    build_configure(build, describe_program(build, &file, text.text));
    if (text.includes_files) allow_includes(build, file.backend);
    build->error = build_start_runtime(build);
    if (build->error) {
        device_log_diagnose(c, file.file, build->error->message);
        if (c->error_count > 0) {
            arrc_error_free(build->error);
            build->error = NULL;
        }
        compilation_reject(c);
    }
    report_uncallable(c, &file, build->module->manifest.entry_count > 0);
}
