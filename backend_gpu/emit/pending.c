// pending.c: finds the launches that can follow an unreported failure of another kernel. Only those
// pay for reading the failure record. Reading global memory from the host reports any failure.
//
// An entry point starts with none. With asynchronous errors an earlier call may have failed, but
// its results are then arguments like any others, which the entry point checks as it uses them.
#include "backend_gpu/emit/facts.h"

typedef struct {
    Facts *facts;
    Map called;
    Map launchers; // Functions that might return with a failure pending.
    ImpFunction *function;
} Pending;

// Whether a failure may be pending after the block. The answer only grows with `pending`, and a
// second trip round a loop adds nothing.
static bool pending_after(const Pending *p, ImpBlock *block, bool pending);

static bool pending_after_stm(const Pending *p, ImpStm *s, bool pending) {
    switch (s->kind) {
    case IMP_READ: return pending && s->access.memory->space != SPACE_GLOBAL;
    case IMP_CALL: return pending || map_get(&p->launchers, s->call.callee);
    case IMP_IF: {
        bool after_then = pending_after(p, &s->branch.then, pending);
        return pending_after(p, &s->branch.otherwise, pending) || after_then;
    }
    case IMP_FOR:
    case IMP_WHILE:
        if (!pending && !pending_after(p, &s->loop.body, false)) return false;
        pending_after(p, &s->loop.body, true);
        return true;
    case IMP_CALL_KERNEL: {
        KernelFacts *k = facts_of_kernel(p->facts, s->kernel);
        bool can_stop = k->has_attempt || !k->threads_interact;
        k->tests_pending |= pending && can_stop && !s->kernel->failure_tolerant;
        return pending || k->can_fail;
    }
    default: return pending;
    }
}

static bool pending_after(const Pending *p, ImpBlock *block, bool pending) {
    EACH (i, *block) pending = pending_after_stm(p, block->at[i], pending);
    return pending;
}

static void note_callee(void *data, ImpStm *s) {
    Pending *p = data;
    if (s->kind == IMP_CALL) map_add(p->facts->arena, &p->called, s->call.callee);
}

static void note_launcher(void *data, ImpStm *s) {
    Pending *p = data;
    bool may_leave_failure =
        s->kind == IMP_CALL ||
        (s->kind == IMP_CALL_KERNEL && facts_of_kernel(p->facts, s->kernel)->can_fail);
    if (may_leave_failure) map_add(p->facts->arena, &p->launchers, p->function);
    note_callee(data, s);
}

void facts_find_pending_failures(Facts *f) {
    ImpProgram *program = f->program;
    bool any_can_fail = false;
    EACH (i, f->kernels) any_can_fail |= f->kernels.at[i]->can_fail;
    if (!any_can_fail) return;
    Pending p = {.facts = f};
    imp_walk(&program->init, note_callee, &p);
    EACH (i, program->functions) {
        p.function = program->functions.at[i];
        if (facts_of_function(f, p.function)->on_host)
            imp_walk(&p.function->body, note_launcher, &p);
    }
    pending_after(&p, &program->init, false);
    EACH (i, program->functions) {
        ImpFunction *function = program->functions.at[i];
        if (facts_of_function(f, function)->on_host)
            pending_after(&p, &function->body, map_get(&p.called, function) != NULL);
    }
}
