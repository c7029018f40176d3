#include "driver/pipeline.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "backend_gpu/emit/emit.h"
#include "backend_gpu/imp/builder.h"
#include "backend_gpu/lower/lower.h"
#include "backend_gpu/memory/placement.h"
#include "backend_gpu/plan/plan.h"
#include "compiler/base/diag.h"
#include "compiler/check/check.h"
#include "compiler/core/verify.h"
#include "compiler/elaborate/elaborate.h"
#include "compiler/opt/differentiate/differentiate.h"
#include "compiler/opt/opt.h"
#include "compiler/syntax/parse.h"
#include "driver/size_table.h"
#include "runtime/cause.h"
#include "runtime/clock.h"
#include "runtime/embedded.h"
#include "runtime/file_name.h"

typedef struct {
    const char *name;
    void (*run)(Program *);
    void (*plan)(Program *, Target); // Instead of `run`, for a target with a device.
} CorePass;

// clang-format off
static const CorePass core_passes[] = {
    {"elaborate",      NULL,                     NULL}, // Makes the program.
    {"inline",         core_inline,              NULL},
    {"differentiate",  core_differentiate,       NULL},
    {"simplify",       core_simplify,            NULL},
    {"ranges",         core_ranges,              NULL},
    {"operators",      core_operators,           NULL},
    {"hoist",          core_hoist_before_fusion, NULL},
    {"fuse",           core_fuse,                NULL},
    {"sum-emits",      core_sum_emits,           NULL},
    {"scatters",       core_scatters,            NULL},
    {"narrow",         core_narrow,              NULL},
    {"ranges",         core_ranges_after_fusion, NULL},
    {"hoist",          core_hoist,               NULL},
    {"optimised",      NULL,                     NULL},
    {"plan-calls",     NULL,                     plan_calls},
    {"plan-kernels",   NULL,                     plan_kernels},
    {"plan-bounds",    NULL,                     plan_bounds},
    {"plan-residence", NULL,                     plan_residence},
    {"place",          memory_place,             NULL},
};
// clang-format on

typedef struct {
    Compilation *c;
    const Request *request;
    Products *products;
    double started, last; // In milliseconds.
} Pipeline;

static double now(void) { return (double)arr_clock() / 1e3; }

static void log_time(Pipeline *p, const char *name, double since) {
    if (!p->request->time_passes) return;
    size_t bytes = p->c->arena->reserved + p->c->scratch->reserved;
    p->last = now();
    text_format(&p->products->log, "%-16s %9.2f ms %8.1f MB\n", name, p->last - since,
                (double)bytes / 1e6);
}

static void end_pass(Pipeline *p, const char *name) {
    log_time(p, name, p->last);
    arena_release(p->c->scratch);
}

static bool names_pass(const char *wanted, const char *name) {
    return wanted && strcmp(wanted, name) == 0;
}

static Text *dump_for(Pipeline *p, const char *name) {
    const char *wanted = p->request->dump_after;
    if (!names_pass(wanted, name) && !names_pass(wanted, "all")) return NULL;
    text_format(&p->products->log, "-- after %s\n", name);
    return &p->products->log;
}

uint32_t pipeline_read_source(Compilation *c, const char *path, const char *text) {
    uint32_t file = text ? source_add(c->arena, &c->sources, path, text, strlen(text))
                         : source_load(c->arena, &c->sources, path);
    if (file) return file;
    diag_error(c, (Span){0}, "cannot read %s: %s", path, ARR_CAUSE(errno));
    compilation_reject(c);
}

static SourceProgram *run_front_end(Pipeline *p) {
    SourceProgram *source =
        parse_source(p->c, pipeline_read_source(p->c, p->request->path, p->request->text));
    if (!source) compilation_reject(p->c);
    end_pass(p, "parse");
    if (!check_program(p->c, source)) compilation_reject(p->c);
    end_pass(p, "check");
    return source;
}

static void run_core_passes(Pipeline *p, Program *core) {
    Target target = target_of(p->request->backend);
    for (size_t i = 0; i < COUNT_OF(core_passes); i++) {
        const CorePass *pass = &core_passes[i];
        if (pass->plan && !target.has_device) continue;
        if (pass->run) pass->run(core);
        if (pass->plan) pass->plan(core, target);
        end_pass(p, pass->name);
        Text *dump = dump_for(p, pass->name);
        if (dump) core_print(dump, core); // First, so that a broken program can be read.
        if (p->request->verify) {
            core_verify(core, pass->name);
            end_pass(p, "  verify");
        }
        if (p->request->goal == GOAL_CORE && names_pass(p->request->stop_after, pass->name)) return;
    }
    if (p->request->verify) plan_verify(core, target);
}

static ImpProgram *run_lowering(Pipeline *p, Program *core) {
    ImpProgram *imp = lower_program(core, target_of(p->request->backend));
    end_pass(p, "lower");
    imp_finish(imp);
    end_pass(p, "tidy");
    Text *dump = dump_for(p, "lower");
    if (dump) imp_print(dump, imp);
    if (!p->request->verify) return imp;
    ImpProblem problem = imp_verify(imp);
    if (problem.message)
        compilation_fault(p->c, "after lowering: %s: %s", diag_location(p->c, problem.span),
                          problem.message);
    end_pass(p, "  verify");
    return imp;
}

static ImpProgram *read_imp(Pipeline *p) {
    Compilation *c = p->c;
    const char *path = p->request->path;
    if (p->request->goal == GOAL_CORE) {
        diag_error(c, (Span){0}, "%s is Imp, which has no Core", path);
        compilation_reject(c);
    }
    ImpProgram *imp = imp_parse(c, pipeline_read_source(p->c, p->request->path, p->request->text));
    end_pass(p, "parse");
    return imp;
}

static const char *library_runtime(Backend backend) {
    if (backend == BACKEND_CUDA) return arr_library_text_cuda;
    return backend == BACKEND_OPENCL ? arr_library_text_opencl : arr_library_text_c;
}

static void run_emitter(Pipeline *p, ImpProgram *imp) {
    const Request *request = p->request;
    Products *products = p->products;
    EmitOptions options = {.backend = request->backend,
                           .strict_fp = request->strict_fp,
                           .server = request->goal == GOAL_SERVER,
                           .runtime = arr_header_text,
                           .prefix = request->prefix,
                           .tuples_in_parts = request->tuples_in_parts,
                           .version = ARRC_VERSION,
                           .architectures = request->architectures,
                           .compile_kernels = request->compile_kernels};
    if (request->tuning) {
        options.tuning = size_table_read_tuning(imp, request->backend, request->tuning);
        options.tuning_name = request->tuning;
    }
    if (request->goal == GOAL_KERNELS) {
        emit_kernels(&products->source, imp, &options);
    } else if (request->goal == GOAL_LIBRARY) {
        options.runtime = library_runtime(request->backend);
        LibraryText library = emit_library(imp, &options);
        products->source = library.source;
        products->header = library.header;
        products->manifest = library.manifest;
    } else {
        emit_executable(&products->source, imp, &options);
    }
    end_pass(p, "emit");
}

static void run_to_goal(Pipeline *p) {
    Goal goal = p->request->goal;
    Products *products = p->products;
    if (path_is_imp(p->request->path)) {
        products->imp = read_imp(p);
    } else {
        SourceProgram *source = run_front_end(p);
        if (goal == GOAL_CHECK) return;
        products->core = elaborate_program(p->c, source);
        run_core_passes(p, products->core);
        if (goal == GOAL_CORE) return;
        products->imp = run_lowering(p, products->core);
    }
    if (goal != GOAL_CHECK && goal != GOAL_IMP) run_emitter(p, products->imp);
}

void pipeline_run(Compilation *c, const Request *request, Products *products) {
    products->source.arena = products->log.arena = c->arena;
    Pipeline p = {.c = c, .request = request, .products = products, .started = now()};
    p.last = p.started;
    run_to_goal(&p);
    log_time(&p, "total", p.started);
}

bool pipeline_verifies_by_default(void) {
    const char *verify = getenv("ARRC_VERIFY");
    return verify && *verify ? strcmp(verify, "0") != 0 : ARRC_DEBUG_BUILD;
}

bool pipeline_has_pass(const char *name) {
    for (size_t i = 0; i < COUNT_OF(core_passes); i++)
        if (names_pass(name, core_passes[i].name)) return true;
    return names_pass(name, "lower") || names_pass(name, "all");
}

bool path_is_imp(const char *path) { return arr_has_extension(path, ".imp"); }
