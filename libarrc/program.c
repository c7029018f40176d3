// program.c: builds a module from arr: compiles and loads its host code, and describes its entry
// points.
#include <dlfcn.h>
#include <string.h>

#include "driver/paths.h"
#include "driver/pipeline.h"
#include "driver/toolchain.h"
#include "libarrc/program_text.h"
#include "runtime/cache.h"
#include "runtime/cause.h"
#include "runtime/file.h"
#include "runtime/large_stack.h"

static void compile_host_code(Build *build, const Request *request, ImpProgram *imp) {
    Arena *arena = build->c->arena;
    Text source = program_text(imp, request->backend, request->strict_fp);
    arr_cache_default_directory(&build->bytes);
    ToolchainJob job = {.source = &source,
                        .backend = request->backend,
                        .strict_fp = request->strict_fp,
                        .cache_directory =
                            arena_format(arena, "%s", arr_buffer_string(&build->bytes))};
    arr_buffer_clear(&build->bytes);
    ToolchainProblem problem = toolchain_build(arena, &job, &build->bytes);
    if (problem.message)
        build_fail(build, error_new(ARRC_SYSTEM_ERROR, "%s%s", problem.output, problem.message));
}

// The loader tells files apart by name, so each gets a folder of its own.
static const ProgramExports *load_host_code(Build *build) {
    Arena *arena = build->c->arena;
    const char *folder = scratch_folder_new(arena);
    const char *path = folder ? arena_format(arena, "%s/module.so", folder) : NULL;
    const ArrcError *error = NULL;
    if (!path || !arr_file_replace(path, build->bytes.at, build->bytes.len, 0700))
        error = error_new(ARRC_SYSTEM_ERROR, "cannot write a temporary file (%s); set TMPDIR",
                          ARR_CAUSE(errno));
    else if (!(build->module->library = dlopen(path, RTLD_NOW)))
        error = error_new(ARRC_SYSTEM_ERROR,
                          "cannot load the compiled program (%s); TMPDIR must allow executables",
                          dlerror()); // NOLINT(concurrency-mt-unsafe): each thread has its own.
    if (folder) scratch_folder_remove(folder);
    if (error) build_fail(build, error);
    const ProgramExports *exports = dlsym(build->module->library, PROGRAM_EXPORTS_NAME);
    if (!exports)
        build_fail(build, error_new(ARRC_SYSTEM_ERROR, "the C compiler's output exports nothing"));
    program_link(exports);
    return exports;
}

static ArrcType describe_type(Arena *arena, const EntryType *type) {
    static const ArrcTypeKind kinds[] = {[ENTRY_PLAIN] = ARRC_PLAIN,
                                         [ENTRY_RECORD] = ARRC_RECORD,
                                         [ENTRY_SUM] = ARRC_SUM,
                                         [ENTRY_HIDDEN] = ARRC_OPAQUE};
    ArrcLeafType *leaves = NEW_ARRAY(arena, ArrcLeafType, type->leaves.len);
    EACH (i, type->leaves)
        leaves[i] =
            (ArrcLeafType){(ArrcElement)type->leaves.at[i].elem, (int)type->leaves.at[i].rank};
    ArrcField *fields = NEW_ARRAY(arena, ArrcField, type->fields.len);
    EACH (i, type->fields) {
        fields[i].name = arena_format(arena, "%s", type->fields.at[i].name);
        fields[i].type = describe_type(arena, type->fields.at[i].type);
    }
    return (ArrcType){.kind = kinds[type->kind],
                      .name = arena_format(arena, "%s", type->name),
                      .rank = (int)type->rank,
                      .leaf_count = type->leaves.len,
                      .field_count = type->fields.len,
                      .leaves = leaves,
                      .fields = fields};
}

static ArrcType describe_result(Arena *arena, const EntrySignature *signature) {
    if (!signature->returns_tuple && signature->results.len == 1)
        return describe_type(arena, signature->results.at[0].type);
    EntryType tuple = {.kind = ENTRY_RECORD};
    Text name = {.arena = arena};
    EACH (i, signature->results) {
        const EntryType *part = signature->results.at[i].type;
        text_format(&name, "%s%s", i ? ", " : "", part->name);
        PUSH(arena, &tuple.fields, (EntryField){arena_format(arena, "%zu", i), part});
        PUSH_ALL(arena, &tuple.leaves, part->leaves);
    }
    tuple.name = arena_format(arena, "(%s)", text_string(&name));
    return describe_type(arena, &tuple);
}

static ArrcEntry describe_entry(Arena *arena, const EntrySignature *signature) {
    ArrcField *params = NEW_ARRAY(arena, ArrcField, signature->params.len);
    EACH (i, signature->params) {
        EntryValue param = signature->params.at[i];
        params[i].name =
            param.name ? arena_format(arena, "%s", param.name) : arena_format(arena, "%zu", i + 1);
        params[i].type = describe_type(arena, param.type);
        params[i].is_overwritten = param.unique;
    }
    const char *name = arena_format(arena, "%s", signature->name);
    return (ArrcEntry){name, signature->params.len, params, describe_result(arena, signature)};
}

static void prepare_entries(Build *build, const ImpProgram *imp, const ProgramExports *exports) {
    ArrcModule *module = build->module;
    Arena *arena = &module->arena;
    const ArrProgram *program = exports->program;
    ArrcEntry *entries = NEW_ARRAY(arena, ArrcEntry, (size_t)program->entry_count);
    module->calls = NEW_ARRAY(arena, HostCall *, (size_t)program->entry_count);
    module->manifest.entries = entries;
    EACH (i, imp->functions) {
        if (!imp->functions.at[i]->entry) continue;
        size_t at = module->manifest.entry_count++;
        entries[at] = describe_entry(arena, imp->functions.at[i]->entry);
        module->calls[at] =
            host_call_prepare(arena, &program->entries[at], &entries[at], exports->functions[at]);
        if (!module->calls[at]) compilation_fault(build->c, "libffi refuses an entry point's type");
    }
}

void build_program(Build *build) {
    Request request = {.path = build->path,
                       .text = build->source->text,
                       .backend = context_backend(build->module->context),
                       .goal = GOAL_IMP,
                       .strict_fp = build->source->strict_fp,
                       .verify = pipeline_verifies_by_default()};
    Products products = {0};
    pipeline_run(build->c, &request, &products);
    compile_host_code(build, &request, products.imp);
    const ProgramExports *exports = load_host_code(build);
    prepare_entries(build, products.imp, exports);
    build_configure(build, exports->program);
    build->module->config->builds_late = true;
    build->module->config->run_late_build = arr_on_large_stack;
    const ArrcError *error = build_start_runtime(build);
    if (error) build_fail(build, error);
}
