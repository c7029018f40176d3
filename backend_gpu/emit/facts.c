// facts.c: where functions run, which memory variables may hold one block and at which types it is
// accessed, and what each kernel does.
#include "backend_gpu/emit/facts.h"

// The least that OpenCL promises, less room for the failure record, shared memory and the packed
// scalars.
enum { PARAMETER_BYTES = 1024 - 3 * 8, SLOT_BYTES = 8 };

typedef struct {
    Facts *facts;
    bool can_fail, has_open_loop, has_while;
} DeviceWalk;

static void reach_on_device(void *data, ImpStm *s) {
    DeviceWalk *walk = data;
    walk->can_fail |= s->kind == IMP_ASSERT;
    walk->has_open_loop |= is_open_loop(s);
    walk->has_while |= s->kind == IMP_WHILE;
    if (s->kind != IMP_CALL) return;
    FunctionFacts *callee = facts_of_function(walk->facts, s->call.callee);
    if (!callee->on_device) {
        DeviceWalk inner = {.facts = walk->facts};
        callee->on_device = true;
        imp_walk(&s->call.callee->body, reach_on_device, &inner);
        callee->can_fail = inner.can_fail;
        callee->has_open_loop = inner.has_open_loop;
        callee->has_while = inner.has_while;
        PUSH(walk->facts->arena, &walk->facts->device_functions, s->call.callee);
    }
    walk->can_fail |= callee->can_fail;
    walk->has_open_loop |= callee->has_open_loop;
}

typedef struct {
    ImpVisitor visitor;
    Facts *facts;
    VEC(ImpFunction *) reached;
} HostWalk;

static void reach_function(HostWalk *walk, ImpFunction *function) {
    FunctionFacts *facts = facts_of_function(walk->facts, function);
    if (!facts->on_host) PUSH(walk->facts->arena, &walk->reached, function);
    facts->on_host = true;
}

static void reach_on_host(ImpVisitor *v, ImpBlock *block) {
    HostWalk *walk = (HostWalk *)v;
    EACH (i, *block) {
        ImpStm *s = block->at[i];
        if (s->kind == IMP_CALL) reach_function(walk, s->call.callee);
        if (s->kind == IMP_CALL_KERNEL)
            imp_walk(&s->kernel->body, reach_on_device, &(DeviceWalk){.facts = walk->facts});
        else
            imp_visit_stm(v, s);
    }
}

Facts facts_start(ImpProgram *p) {
    Facts f = {.program = p, .arena = p->c->scratch};
    HostWalk walk = {{.block = reach_on_host}, .facts = &f};
    EACH (i, p->functions) {
        map_put(f.arena, &f.of, p->functions.at[i], NEW(f.arena, FunctionFacts));
        if (p->functions.at[i]->entry) reach_function(&walk, p->functions.at[i]);
    }
    reach_on_host(&walk.visitor, &p->init);
    EACH (i, walk.reached) reach_on_host(&walk.visitor, &walk.reached.at[i]->body);
    return f;
}

VarFacts *facts_of_class(const Facts *f, const ImpVar *memory) {
    VarFacts *member = &f->vars[memory->id];
    for (; member->parent; member = member->parent)
        if (member->parent->parent) member->parent = member->parent->parent;
    return member;
}

bool facts_is_array(const Facts *f, const ImpVar *var) {
    const VarFacts *facts = &f->vars[var->id];
    return facts->allocations.len == 1 && !facts->is_shared_into && !facts_of_class(f, var)->mixed;
}

static void note_class_type(VarFacts *root, PrimType type) {
    root->mixed |= root->typed && root->type != stored_type(type);
    if (!root->typed) root->type = stored_type(type);
    root->typed = true;
}

static void note_type(Facts *f, const ImpVar *memory, PrimType type) {
    note_class_type(facts_of_class(f, memory), type);
}

static void join(Facts *f, const ImpVar *to, const ImpVar *from) {
    if (!to->is_memory) return;
    f->vars[to->id].is_shared_into = true;
    VarFacts *root = facts_of_class(f, from), *other = facts_of_class(f, to);
    if (root == other) return;
    other->parent = root;
    root->mixed |= other->mixed;
    if (other->typed) note_class_type(root, other->type);
}

static void study_call(Facts *f, const ImpStm *s) {
    const ImpFunction *callee = s->call.callee;
    EACH (i, callee->params) {
        if (callee->params.at[i]->is_memory) join(f, callee->params.at[i], s->call.args.at[i]->var);
    }
    EACH (i, callee->results) {
        f->vars[s->call.results.at[i]->id].assigned = true;
        join(f, s->call.results.at[i], callee->results.at[i]);
    }
}

static void study_stm(void *data, ImpStm *s) {
    Facts *f = data;
    if (s->var && imp_own_role(s->kind) == ROLE_ASSIGN) f->vars[s->var->id].assigned = true;
    switch (s->kind) {
    case IMP_DECLARE:
    case IMP_SET:
        if (s->var && s->var->is_memory && s->value) join(f, s->var, s->value->var);
        break;
    case IMP_READ:
    case IMP_WRITE: note_type(f, s->access.memory, s->access.type); break;
    case IMP_VECTOR:
        note_type(f, s->vector.to, s->vector.type);
        note_type(f, s->vector.from, s->vector.type);
        break;
    case IMP_COPY:
        note_type(f, s->copy.to.memory, s->copy.type);
        note_type(f, s->copy.from.memory, s->copy.type);
        break;
    case IMP_ATOMIC: note_type(f, s->atomic.memory, s->atomic.type); break;
    case IMP_ALLOCATE:
        if (!s->var || s->var->space != SPACE_PRIVATE) break;
        note_type(f, s->var, s->extent.type);
        PUSH(f->arena, &f->vars[s->var->id].allocations, s);
        break;
    case IMP_CALL: study_call(f, s); break;
    case IMP_CALL_KERNEL:
        PUSH(f->arena, &f->kernels, NEW(f->arena, KernelFacts));
        *LAST(f->kernels) =
            (KernelFacts){.kernel = s->kernel, .index = f->kernels.len - 1, .span = s->span};
        map_put(f->arena, &f->of, s->kernel, LAST(f->kernels));
        break;
    default: break;
    }
}

static void study_kernel_stm(void *data, ImpStm *s) {
    KernelFacts *k = data;
    k->has_attempt |= s->kind == IMP_ATTEMPT;
    k->passes_values |= s->kind == IMP_BARRIER || s->kind == IMP_ERROR_SYNC ||
                        s->kind == IMP_MEM_FENCE || s->kind == IMP_SHUFFLE ||
                        (s->kind == IMP_ATOMIC && s->atomic.ordered);
    k->has_error_sync |= s->kind == IMP_ERROR_SYNC;
    k->has_shared |= s->kind == IMP_SHARED_ALLOC;
    k->threads_interact |= s->kind == IMP_BARRIER || s->kind == IMP_ERROR_SYNC ||
                           s->kind == IMP_MEM_FENCE || s->kind == IMP_SHUFFLE ||
                           s->kind == IMP_VOTE || s->kind == IMP_ATOMIC;
}

static void choose_packed(KernelFacts *k) {
    ImpUses uses = k->kernel->uses;
    size_t bytes = 0;
    EACH (i, uses) bytes += uses.at[i].kind == USE_MEMORY ? SLOT_BYTES : 0;
    EACH (i, uses) {
        if (uses.at[i].kind != USE_SCALAR) continue;
        bytes += SLOT_BYTES;
        k->uses[i].packed = bytes > PARAMETER_BYTES;
        k->has_packed |= k->uses[i].packed;
    }
}

static void make_callee_watch(void *data, ImpStm *s) {
    if (s->kind != IMP_CALL) return;
    FunctionFacts *callee = facts_of_function(data, s->call.callee);
    if (callee->watches || !callee->has_open_loop) return;
    callee->watches = true;
    imp_walk(&s->call.callee->body, make_callee_watch, data);
}

static void study_kernel(Facts *f, KernelFacts *k) {
    DeviceWalk walk = {.facts = f};
    imp_walk(&k->kernel->body, reach_on_device, &walk);
    k->can_fail = walk.can_fail;
    k->has_while = walk.has_while;
    imp_walk(&k->kernel->body, study_kernel_stm, k);
    k->watches = k->can_fail && k->passes_values && walk.has_open_loop;
    if (k->watches) imp_walk(&k->kernel->body, make_callee_watch, f);
    k->uses = NEW_ARRAY(f->arena, UseFacts, k->kernel->uses.len);
    choose_packed(k);
}

void facts_complete(Facts *f) {
    ImpProgram *p = f->program;
    f->vars = NEW_ARRAY(f->arena, VarFacts, p->var_count);
    f->intervals = imp_intervals(p);
    EACH (i, p->data) note_type(f, p->data.at[i].var, p->data.at[i].type);
    imp_walk(&p->init, study_stm, f);
    EACH (i, p->functions) {
        const FunctionFacts *function = facts_of_function(f, p->functions.at[i]);
        if (function->on_host || function->on_device)
            imp_walk(&p->functions.at[i]->body, study_stm, f);
    }
    EACH (i, f->kernels) study_kernel(f, f->kernels.at[i]);
    facts_find_restricted(f);
    facts_find_pending_failures(f);
    facts_find_versions(f);
}
