// kernel.c: kernels, the functions that they call, and the statements that only they hold.
//
// A thread that fails sets `arr_failed` and jumps to the end of its attempt, so it still meets
// every barrier. Only a kernel whose threads never interact returns early, which PoCL can compile.
#include <inttypes.h>

#include "backend_gpu/emit/writer.h"
#include "backend_gpu/imp/builder.h"

enum { MOST_BLOCKS = 16 }; // That every NVIDIA multiprocessor can hold.

static bool tracks_failure(const KernelFacts *k) {
    return k->can_fail || (k->tests_pending && k->threads_interact);
}

void write_leave(Writer *w) {
    if (!w->attempt) {
        line(w, "return false;");
        return;
    }
    w->attempt->is_left = true;
    line(w, "arr_failed = true;\ngoto %s;", w->attempt->label);
}

// Such a function takes the failure record, and returns false if it was left.
static bool can_be_left(const FunctionFacts *f) { return f->can_fail || f->watches; }

static void write_assert(Writer *w, const ImpStm *s) {
    size_t site = writer_failure_site(w->e, s->check.message, s->check.args, s->check.location);
    Name claim = helper_untyped(&w->helpers, "claim_failure");
    line_open(w, "if (!%a)", s->check.holds);
    if (s->check.args.len) {
        line_open(w, "if (%s(arr_failure, %n))", claim, site);
        EACH (i, s->check.args) {
            line(w, "((%si64 *)arr_failure)[%n] = %e;", w->dialect->spaces[SPACE_GLOBAL], i + 1,
                 s->check.args.at[i]);
        }
        line_close(w);
    } else {
        line(w, "%s(arr_failure, %n);", claim, site);
    }
    write_leave(w);
    line_close(w);
}

static void write_attempt(Writer *w, const ImpStm *s) {
    Attempt attempt = {namer_fresh(&w->locals, "attempt_end"), false}, *outer = w->attempt;
    w->attempt = &attempt;
    line_open(w, tracks_failure(w->kernel) ? "if (!arr_failed)" : "");
    write_block(w, &s->loop.body);
    line_close(w);
    if (attempt.is_left) line(w, "%s:;", attempt.label);
    w->attempt = outer;
}

static void write_call(Writer *w, const ImpStm *s) {
    const FunctionFacts *callee = facts_of_function(&w->e->facts, s->call.callee);
    bool may_leave = callee->can_fail || (callee->watches && watch_is_on(w));
    const char *opening = may_leave ? "if (!%s(arr_failure" : callee->watches ? "%s(0" : "%s(";
    line(w, opening, writer_function_name(w->e, s->call.callee));
    put_call_arguments(w, s, can_be_left(callee));
    put(w, may_leave ? ") {" : ";");
    if (!may_leave) return;
    w->depth++;
    write_leave(w);
    line_close(w);
}

ImpExp *shared_units(Emitter *e, const ImpStm *s) {
    ImpBuilder b = imp_builder_start(e->program, NULL);
    ImpExp *count = imp_max(&b, imp_convert(&b, PRIM_I64, s->extent.count), imp_i64(&b, 0));
    size_t per_unit = SHARED_UNIT_BYTES / prim_type_bytes(s->extent.type);
    return imp_div_up(&b, count, imp_i64(&b, (int64_t)per_unit));
}

static void write_barrier(Writer *w, const ImpStm *s) {
    const char *barrier = w->dialect->barriers[s->fence];
    line_directive(w);
    if (s->kind == IMP_ERROR_SYNC && w->kernel->can_fail)
        line(w, w->dialect->error_sync, barrier, barrier);
    else
        line(w, barrier);
}

void write_kernel_stm(Writer *w, const ImpStm *s) {
    const Dialect *dialect = w->dialect;
    switch (s->kind) {
    case IMP_CALL: write_call(w, s); break;
    case IMP_ASSERT: write_assert(w, s); break;
    case IMP_ATTEMPT: write_attempt(w, s); break;
    case IMP_QUERY:
        line(w, "i32 %v = ", s->var);
        put(w, dialect->queries[s->query.what], dialect->axes[s->query.dimension]);
        put(w, ";");
        break;
    case IMP_SHARED_ALLOC:
        line(w, "%p%v = (%p)(arr_shared + arr_shared_used);", s->var, s->var, s->var);
        line(w, "arr_shared_used += %e;", shared_units(w->e, s));
        break;
    case IMP_BARRIER:
    case IMP_ERROR_SYNC: write_barrier(w, s); break;
    case IMP_MEM_FENCE: write_fence(w, s->fence); break;
    case IMP_SHUFFLE:
    case IMP_VOTE:
        if (s->kind == IMP_VOTE && s->vote.mode == VOTE_MATCH) helper_untyped(&w->helpers, "match");
        line_directive(w);
        line(w, "%t %v = ", s->var->type, s->var);
        if (s->kind == IMP_VOTE)
            put(w, dialect->votes[s->vote.mode], s->vote.value);
        else
            put(w, dialect->shuffles[s->shuffle.mode], s->shuffle.value, s->shuffle.lane,
                s->shuffle.width);
        put(w, ";");
        break;
    case IMP_ATOMIC: write_atomic(w, s); break;
    case IMP_PAUSE:
        if (dialect->pause) line(w, dialect->pause);
        break;
    default: compilation_fault(w->e->c, "a host statement stands in a kernel");
    }
}

static void write_function(Writer *w, const ImpFunction *f) {
    w->function = facts_of_function(&w->e->facts, f);
    bool has_status = can_be_left(w->function);
    writer_reset_locals(w);
    line(w, "\n%s %s %s(", w->dialect->function, has_status ? "bool" : "void",
         writer_function_name(w->e, f));
    if (has_status) put(w, "%su32 *arr_failure", w->dialect->spaces[SPACE_GLOBAL]);
    put_parameters(w, f, has_status);
    put(w, " {");
    w->depth++;
    if (w->function->watches && w->function->has_while) line(w, "u32 arr_trips = 0;");
    declare_results(w, f);
    write_block(w, &f->body);
    return_results(w, f);
    if (has_status) line(w, "return true;");
    line_close(w);
    w->function = NULL;
}

static void put_fixed_block(Writer *w, const ImpKernel *k) {
    const char *dimensions[] = {"1", "1", "1"};
    EACH (i, k->block) {
        if (!k->block.at[i].is_constant || !imp_is_static_extent(k->block.at[i].size)) return;
    }
    EACH (i, k->block) dimensions[i] = static_extent_text(w, k->block.at[i].size);
    size_t least = k->least_blocks < MOST_BLOCKS ? (size_t)k->least_blocks : MOST_BLOCKS;
    put(w, w->dialect->fixed_block, dimensions[0], dimensions[1], dimensions[2], least ? least : 1);
}

static void put_kernel_parameters(Writer *w, const KernelFacts *facts) {
    const char *global = w->dialect->spaces[SPACE_GLOBAL];
    ImpUses uses = facts->kernel->uses;
    size_t count = facts->can_fail || facts->tests_pending;
    if (count) put(w, "%su32 *arr_failure", global);
    EACH (i, uses) {
        const ImpVar *var = uses.at[i].var;
        UseFacts use = facts->uses[i];
        if (uses.at[i].kind == USE_CONST || use.packed) continue;
        put_separator(w, count++);
        if (var->is_memory)
            put(w, "%s%p%s%v", use.written ? "" : "const ", var,
                use.restricted ? w->dialect->restricted : "", var);
        else
            put(w, "%T %v", var->type, var);
    }
    if (facts->has_packed) put(w, ", const %su64 *arr_packed", global);
    if (facts->has_shared && w->dialect->shared_parameter) {
        put_separator(w, count++);
        put(w, w->dialect->shared_parameter);
    }
    put(w, count ? ")" : "void)");
}

static void write_failure_state(Writer *w, const KernelFacts *facts) {
    // While the kernel's own threads may record a failure, the record is read as an atomic is.
    const char *pending = !facts->tests_pending ? "false"
                          : facts->can_fail     ? "*(volatile %su32 *)arr_failure != 0"
                                                : "*arr_failure != 0";
    if (!tracks_failure(facts) && !facts->tests_pending) return;
    line(w, "bool arr_failed = ");
    put(w, pending, w->dialect->spaces[SPACE_GLOBAL]);
    put(w, ";");
    if (facts->watches && facts->has_while) line(w, "u32 arr_trips = 0;");
    if (facts->tests_pending && !facts->threads_interact) line(w, "if (arr_failed) return;");
    if (facts->can_fail && facts->has_error_sync && w->dialect->error_sync_setup)
        line(w, w->dialect->error_sync_setup);
}

static void write_prologue(Writer *w, const KernelFacts *facts) {
    ImpUses uses = facts->kernel->uses;
    size_t slot = 0;
    EACH (i, uses) {
        const ImpVar *var = uses.at[i].var;
        if (uses.at[i].kind == USE_CONST)
            line(w, "const %t %v = %e;", var->type, var, var->constant);
        if (facts->uses[i].packed)
            line(w, "const %t %v = *(const %s%T *)&arr_packed[%n];", var->type, var,
                 w->dialect->spaces[SPACE_GLOBAL], var->type, slot++);
    }
    if (facts->has_shared && w->dialect->shared_variable) line(w, w->dialect->shared_variable);
    if (facts->has_shared) line(w, "u32 arr_shared_used = 0;");
    write_failure_state(w, facts);
}

static void write_kernel(Writer *w, const KernelFacts *facts) {
    const ImpKernel *k = facts->kernel;
    writer_reset_locals(w);
    w->kernel = facts;
    w->span = facts->span;
    line(w, *k->origin ? "\n// %c, from %c" : "\n// %c", k->name, k->origin);
    line(w, "#if !defined(ARR_SOME_KERNELS) || defined(ARR_KERNEL_%n)", facts->index);
    line(w, w->dialect->kernel);
    put_fixed_block(w, k);
    facts->kernel->symbol = arena_format(w->e->c->arena, "%s", writer_kernel_name(w->e, k));
    line(w, "%s(", k->symbol);
    put_kernel_parameters(w, facts);
    put(w, " {");
    w->depth++;
    write_prologue(w, facts);
    write_block(w, &k->body);
    line_close(w);
    line(w, "#endif");
}

static void define_default(Text *out, const char *macro, int64_t value) {
    text_format(out, "#ifndef %s\n#define %s %" PRId64 "\n#endif\n", macro, macro, value);
}

// The runtime defines these macros. An H100's values let the text compile on its own as well.
static void define_defaults(const Emitter *e, Text *out) {
    static const int64_t limits[] = {[SIZE_THRESHOLD] = INT64_MAX,
                                     [SIZE_BLOCK] = 1024,
                                     [SIZE_GRID] = 132,
                                     [SIZE_TILE] = 32,
                                     [SIZE_REGISTER_TILE] = 16,
                                     [SIZE_ITEMS] = INT32_MAX,
                                     [SIZE_SHARED_MEMORY] = 232448,
                                     [SIZE_USER] = INT64_MAX};
    EACH (i, e->program->sizes) {
        const ImpSize *size = e->program->sizes.at[i];
        const SizeFacts *facts = map_get(&e->sizes, size);
        int64_t value = size->gpu_default;
        if (size->size_class == SIZE_GRID) value *= limits[SIZE_GRID];
        if (size->size_class == SIZE_SHARED_MEMORY && value == 0)
            value = limits[SIZE_SHARED_MEMORY];
        if (facts->macro) define_default(out, facts->macro, value);
    }
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (e->limit_is_used[i]) define_default(out, writer_limit_name((SizeClass)i), limits[i]);
}

void write_kernel_text(Emitter *e, Text *out) {
    Writer w;
    writer_start(&w, e, dialect_for_device(e->options->backend));
    EACH (i, e->facts.device_functions) write_function(&w, e->facts.device_functions.at[i]);
    EACH (i, e->facts.kernels) write_kernel(&w, e->facts.kernels.at[i]);
    define_defaults(e, out);
    writer_finish(&w, out);
}
