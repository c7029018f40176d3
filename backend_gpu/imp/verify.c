// verify.c: scopes, what may stand in host code and in kernels, and kernels' uses.
#include "backend_gpu/imp/verify.h"

#include "backend_gpu/imp/builder.h"
#include "backend_gpu/imp/spelling.h"

typedef enum {
    BINDING_ORDINARY,
    BINDING_BORROWED, // A memory parameter.
    BINDING_LOOP,
    BINDING_DATA,
    BINDING_STATIC,
} BindingKind;

typedef struct {
    bool declared, in_scope, in_kernel;
    BindingKind kind;
} Binding;

typedef struct {
    ImpVisitor visitor;
    Verifier *verifier;
    Binding *bindings;
    ImpVars scope;
    Map kernel_names;
    ImpStm *stm;
    ImpKernel *kernel;
    const ImpFunction *device_function; // Set while a function is checked as a kernel's callee.
    size_t attempts;
    bool can_fail, has_barrier;
} Scopes;

typedef struct {
    bool finished, can_fail;
} Callee;

bool verify_that(Verifier *v, bool holds, const char *format, ...) {
    if (holds || v->problem.message) return holds;
    Text message = {.arena = v->program->c->arena};
    va_list args;
    va_start(args, format);
    text_vformat(&message, format, args);
    va_end(args);
    v->problem = (ImpProblem){text_string(&message), v->span};
    return false;
}

static void declare(Scopes *s, ImpVar *var, BindingKind kind) {
    verify_that(s->verifier, !s->bindings[var->id].declared, "`%s` is declared twice",
                verify_name(var));
    s->bindings[var->id] = (Binding){true, true, s->kernel != NULL, kind};
    PUSH(s->verifier->arena, &s->scope, var);
}

static void close_scope(Scopes *s, size_t mark) {
    while (s->scope.len > mark) s->bindings[s->scope.at[--s->scope.len]->id].in_scope = false;
}

static void check_assignment(Scopes *s, const ImpVar *var, Binding binding) {
    Verifier *v = s->verifier;
    const char *name = verify_name(var);
    verify_that(v, !var->constant, "`%s` is const", name);
    verify_that(v, binding.kind != BINDING_LOOP, "the loop variable `%s` cannot be set", name);
    verify_that(v, binding.kind != BINDING_BORROWED,
                "the parameter `%s` is borrowed: share it with a variable first", name);
    verify_that(v, !s->kernel || binding.in_kernel,
                "a kernel cannot change the host's variable `%s`", name);
}

static void check_mention(ImpVisitor *visitor, ImpVar *var, Role role) {
    Scopes *s = (Scopes *)visitor;
    Verifier *v = s->verifier;
    const char *name = verify_name(var);
    if (role == ROLE_DECLARE)
        declare(s, var, s->stm->kind == IMP_FOR ? BINDING_LOOP : BINDING_ORDINARY);
    Binding binding = s->bindings[var->id];
    verify_that(v, binding.in_scope, "`%s` is not in scope", name);
    if (role == ROLE_ASSIGN || role == ROLE_FREE) check_assignment(s, var, binding);
    verify_that(v, binding.kind != BINDING_DATA || role == ROLE_LOAD,
                "the data `%s` can only be read or copied from", name);
    if (!var->is_memory || !s->kernel) return;
    verify_that(v, var->space != SPACE_HOST && (binding.in_kernel || var->space == SPACE_GLOBAL),
                "a kernel cannot use `%s`, which is in the host's memory", name);
}

static bool is_host_op(ImpStmKind kind) { return kind >= IMP_ZERO && kind <= IMP_GET_SIZE_MAX; }
static bool is_kernel_op(ImpStmKind kind) { return kind >= IMP_QUERY; }

static void check_allocation(Scopes *s, const ImpStm *stm, bool on_device) {
    Verifier *v = s->verifier;
    Space space = stm->var->space;
    verify_that(v, space != SPACE_SHARED, "shared memory comes from shared_alloc");
    verify_that(v, !on_device || space == SPACE_PRIVATE, "a kernel allocates only private memory");
    if (space != SPACE_PRIVATE || stm->extent.count->kind == IMP_CONSTANT) return;
    verify_that(v, s->kernel && imp_is_static_extent(stm->extent.count),
                "a private block's count must be a literal, or in a kernel simple arithmetic on "
                "const variables");
}

static void check_callee(Scopes *s, ImpFunction *f);

// What holds both in a kernel and in the functions that it calls.
static void check_device_stm(void *data, ImpStm *stm) {
    Scopes *s = data;
    s->verifier->span = stm->span;
    verify_that(s->verifier, !is_host_op(stm->kind), "`%s` cannot run in a kernel",
                imp_statement_words[stm->kind]);
    if (stm->kind == IMP_ALLOCATE) check_allocation(s, stm, true);
    if (stm->kind == IMP_ASSERT) s->can_fail = true;
    if (stm->kind == IMP_CALL) check_callee(s, stm->call.callee);
}

static void check_device_mention(ImpVisitor *visitor, ImpVar *var, Role role) {
    (void)role;
    Scopes *s = (Scopes *)visitor;
    bool is_hosts =
        s->bindings[var->id].kind == BINDING_STATIC || (var->is_memory && var->space == SPACE_HOST);
    verify_that(s->verifier, !is_hosts, "a kernel calls `%s`, which uses the host's `%s`",
                s->device_function->name, verify_name(var));
}

static void check_callee(Scopes *s, ImpFunction *f) {
    Verifier *v = s->verifier;
    Span call = v->span;
    Callee *callee = map_get(&v->callees, f);
    if (!callee) {
        callee = NEW(v->arena, Callee);
        map_put(v->arena, &v->callees, f, callee);
        Scopes inner = {{.var = check_device_mention, .block = imp_visit_block},
                        .verifier = v,
                        .bindings = s->bindings,
                        .device_function = f};
        imp_visit_block(&inner.visitor, &f->body);
        imp_walk(&f->body, check_device_stm, &inner);
        *callee = (Callee){true, inner.can_fail};
    }
    v->span = call;
    verify_that(v, callee->finished, "a kernel cannot call the recursive function `%s`", f->name);
    s->can_fail |= callee->can_fail;
}

static void check_host_operand(ImpVisitor *visitor, ImpVar *var, Role role) {
    Scopes *s = (Scopes *)visitor;
    verify_that(s->verifier, role != ROLE_VALUE || !s->bindings[var->id].in_kernel,
                "the host must be able to compute a shared_alloc's count, but `%s` is the kernel's",
                verify_name(var));
}

static void check_kernel_stm(Scopes *s, ImpStm *stm, const ImpBlock *block) {
    Verifier *v = s->verifier;
    const char *word = imp_statement_words[stm->kind];
    bool could_fail = s->can_fail;
    s->can_fail = false;
    check_device_stm(s, stm);
    verify_that(v, !s->can_fail || s->attempts, "this `%s` can fail, so it belongs in an attempt",
                word);
    s->can_fail |= could_fail;
    bool is_barrier = stm->kind == IMP_BARRIER || stm->kind == IMP_ERROR_SYNC;
    bool is_collective = is_barrier || stm->kind == IMP_SHUFFLE || stm->kind == IMP_VOTE;
    s->has_barrier |= is_barrier;
    verify_that(v, !is_collective || !s->attempts, "an attempt cannot hold a `%s`", word);
    if (stm->kind != IMP_SHARED_ALLOC) return;
    verify_that(v, block == &s->kernel->body, "shared_alloc stands at the top level of a kernel");
    s->visitor.var = check_host_operand;
    imp_visit_stm(&s->visitor, stm);
    s->visitor.var = check_mention;
}

static void check_host_stm(Scopes *s, const ImpStm *stm) {
    verify_that(s->verifier, !is_kernel_op(stm->kind), "`%s` can only stand in a kernel",
                imp_statement_words[stm->kind]);
    if (stm->kind == IMP_ALLOCATE) check_allocation(s, stm, false);
}

static void check_uses(Verifier *v, ImpKernel *k) {
    ImpUses needed = imp_free_variables(v->arena, k);
    Map listed = {0};
    EACH (i, k->uses) {
        ImpVar *var = k->uses.at[i].var;
        verify_that(v, !map_get(&listed, var), "`%s` is twice among the uses", verify_name(var));
        map_put(v->arena, &listed, var, &k->uses.at[i]);
    }
    EACH (i, needed) {
        ImpUse use = needed.at[i];
        const ImpUse *given = map_get(&listed, use.var);
        verify_that(v, given && given->kind == use.kind, "the uses of `%s` must include `%s %s`",
                    k->name, imp_use_words[use.kind], verify_name(use.var));
        map_put(v->arena, &listed, use.var, NULL);
    }
    EACH (i, k->uses) {
        verify_that(v, !map_get(&listed, k->uses.at[i].var), "the kernel `%s` does not use `%s`",
                    k->name, verify_name(k->uses.at[i].var));
    }
}

static void check_block(ImpVisitor *visitor, ImpBlock *block);

static void check_kernel(Scopes *s, ImpStm *launch) {
    Verifier *v = s->verifier;
    ImpKernel *k = launch->kernel;
    verify_that(v, map_add(v->arena, &s->kernel_names, k->name), "two kernels are named `%s`",
                k->name);
    ImpBuilder b = imp_builder_start(v->program, NULL);
    EACH (i, k->block) {
        verify_that(v, !k->block.at[i].is_constant || imp_size_function(&b, k->block.at[i].size),
                    "a const block dimension can mention only const variables");
    }
    s->kernel = k;
    s->can_fail = s->has_barrier = false;
    check_block(&s->visitor, &k->body);
    s->kernel = NULL;
    v->span = launch->span;
    check_uses(v, k);
    if (s->has_barrier && !v->problem.message) verify_uniformity(v, k, s->can_fail);
}

static void check_block(ImpVisitor *visitor, ImpBlock *block) {
    Scopes *s = (Scopes *)visitor;
    size_t mark = s->scope.len;
    for (size_t i = 0; i < block->len && !s->verifier->problem.message; i++) {
        ImpStm *stm = s->stm = block->at[i];
        size_t before = s->scope.len;
        s->verifier->span = stm->span;
        verify_types(s->verifier, stm);
        if (s->kernel)
            check_kernel_stm(s, stm, block);
        else
            check_host_stm(s, stm);
        s->attempts += stm->kind == IMP_ATTEMPT;
        visitor->block = stm->kind == IMP_CALL_KERNEL ? NULL : check_block;
        imp_visit_stm(visitor, stm);
        s->attempts -= stm->kind == IMP_ATTEMPT;
        if (stm->kind == IMP_CALL_KERNEL && !s->kernel) check_kernel(s, stm);
        if (stm->kind == IMP_FOR) close_scope(s, before);
    }
    visitor->block = check_block;
    close_scope(s, mark);
}

static void check_function(Scopes *s, ImpFunction *f, Map *entry_names) {
    Verifier *v = s->verifier;
    size_t mark = s->scope.len;
    v->span = f->span;
    EACH (i, f->params) {
        declare(s, f->params.at[i],
                f->params.at[i]->is_memory ? BINDING_BORROWED : BINDING_ORDINARY);
    }
    EACH (i, f->results) {
        ImpVar *result = f->results.at[i];
        declare(s, result, BINDING_ORDINARY);
        verify_that(v, !result->is_memory || result->space != SPACE_PRIVATE,
                    "private memory cannot be a result of `%s`", f->name);
    }
    if (f->entry) {
        verify_that(v, map_add(v->arena, entry_names, f->entry->name),
                    "two entry points are named `%s`", f->entry->name);
        verify_entry_signature(v, f);
    }
    check_block(&s->visitor, &f->body);
    close_scope(s, mark);
}

ImpProblem imp_verify(ImpProgram *p) {
    Verifier v = {.program = p, .arena = p->c->scratch};
    Scopes s = {{.var = check_mention, .block = check_block}, .verifier = &v};
    s.bindings = NEW_ARRAY(v.arena, Binding, p->var_count);
    EACH (i, p->data) declare(&s, p->data.at[i].var, BINDING_DATA);
    EACH (i, p->globals) {
        ImpVar *var = p->globals.at[i];
        declare(&s, var, BINDING_STATIC);
        verify_that(&v, !var->is_memory || imp_is_counted(var),
                    "the static `%s` must be in host or global memory", verify_name(var));
    }
    check_block(&s.visitor, &p->init);
    Map entry_names = {0};
    EACH (i, p->functions) check_function(&s, p->functions.at[i], &entry_names);
    return v.problem;
}
