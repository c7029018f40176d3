// pending.c: finds the launches that can follow an unreported failure of another kernel. Only those
// pay for reading the failure record. The host reports any failure when it reads what the last
// kernel wrote; other reads may not wait.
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

// Whether a kernel at the end of these statements writes the memory, with no read after it.
static bool ends_by_writing(const Facts *facts, ImpStm *const *stms, size_t count,
                            const ImpVar *memory) {
    while (count && (stms[count - 1]->kind == IMP_DECLARE || stms[count - 1]->kind == IMP_FREE))
        count--;
    const ImpStm *last = count ? stms[count - 1] : NULL;
    if (last && last->kind == IMP_IF)
        return ends_by_writing(facts, last->branch.then.at, last->branch.then.len, memory) &&
               ends_by_writing(facts, last->branch.otherwise.at, last->branch.otherwise.len,
                               memory);
    if (!last || last->kind != IMP_CALL_KERNEL) return false;
    EACH (i, last->kernel->uses)
        if (last->kernel->uses.at[i].var == memory)
            return facts_of_kernel(facts, last->kernel)->uses[i].written;
    return false;
}

static bool pending_after(const Pending *p, ImpBlock *block, bool pending) {
    EACH (i, *block) {
        ImpStm *s = block->at[i];
        bool waits = pending && s->kind == IMP_READ &&
                     ends_by_writing(p->facts, block->at, i, s->access.memory);
        pending = !waits && pending_after_stm(p, s, pending);
    }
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
