// finish.c: the last steps of building a program: tidying, frees, and each kernel's uses.
#include "backend_gpu/imp/builder.h"
#include "backend_gpu/imp/tidy.h"

typedef struct {
    ImpVisitor visitor;
    Arena *arena;
    Map seen;
    ImpUses uses;
} FreeVariables;

static void note_free_variable(ImpVisitor *v, ImpVar *var, Role role) {
    FreeVariables *f = (FreeVariables *)v;
    if (!map_add(f->arena, &f->seen, var) || role == ROLE_DECLARE) return;
    UseKind kind = var->is_memory ? USE_MEMORY : var->constant ? USE_CONST : USE_SCALAR;
    PUSH(f->arena, &f->uses, (ImpUse){kind, var});
}

ImpUses imp_free_variables(Arena *arena, ImpKernel *kernel) {
    FreeVariables f = {{.var = note_free_variable, .block = imp_visit_block}, .arena = arena};
    imp_visit_block(&f.visitor, &kernel->body);
    return f.uses;
}

static void compute_uses(void *data, ImpStm *s) {
    Compilation *c = data;
    if (s->kind != IMP_CALL_KERNEL) return;
    ImpUses uses = imp_free_variables(c->scratch, s->kernel);
    s->kernel->uses = (ImpUses){0};
    PUSH_ALL(c->arena, &s->kernel->uses, uses);
}

// The walk's place in one block.
typedef struct {
    size_t position;
    ImpVars declared;
} Cursor;

typedef struct {
    Cursor *home; // NULL unless a block of host code declares it.
    size_t last_mention;
} Lifetime;

typedef struct {
    ImpVisitor visitor;
    ImpProgram *program;
    Lifetime *lifetimes;
    Cursor *cursor;
    bool in_kernel;
} Freeing;

static void note_mention(ImpVisitor *v, ImpVar *var, Role role) {
    Freeing *f = (Freeing *)v;
    Lifetime *life = &f->lifetimes[var->id];
    if (role == ROLE_DECLARE && imp_is_counted(var) && !f->in_kernel) {
        life->home = f->cursor;
        PUSH(f->program->c->scratch, &f->cursor->declared, var);
    }
    if (life->home) life->last_mention = life->home->position;
}

static void insert_frees(Freeing *f, ImpBlock *block, ImpVars declared) {
    Arena *scratch = f->program->c->scratch;
    ImpVars *dying = NEW_ARRAY(scratch, ImpVars, block->len);
    EACH (i, declared) {
        Lifetime *life = &f->lifetimes[declared.at[i]->id];
        PUSH(scratch, &dying[life->last_mention], declared.at[i]);
        life->home = NULL;
    }
    ImpBlock before = *block;
    *block = (ImpBlock){0};
    ImpBuilder b = imp_builder_start(f->program, block);
    EACH (i, before) {
        PUSH(b.arena, block, before.at[i]);
        if (before.at[i]->kind == IMP_FREE) continue;
        EACH (j, dying[i]) gen_free(&b, dying[i].at[j]);
    }
}

static void free_in_block(ImpVisitor *v, ImpBlock *block) {
    Freeing *f = (Freeing *)v;
    Cursor *outer = f->cursor, *cursor = NEW(f->program->c->scratch, Cursor);
    bool in_kernel = f->in_kernel;
    f->cursor = cursor;
    EACH (i, *block) {
        cursor->position = i;
        f->in_kernel = in_kernel || block->at[i]->kind == IMP_CALL_KERNEL;
        imp_visit_stm(v, block->at[i]);
    }
    if (cursor->declared.len) insert_frees(f, block, cursor->declared);
    f->cursor = outer;
    f->in_kernel = in_kernel;
}

static void note_kernel(void *data, ImpStm *s) { *(bool *)data |= s->kind == IMP_CALL_KERNEL; }

static void cheapen_kernels(ImpProgram *p) {
    bool has_kernels = false;
    imp_walk(&p->init, note_kernel, &has_kernels);
    EACH (i, p->functions) imp_walk(&p->functions.at[i]->body, note_kernel, &has_kernels);
    if (!has_kernels) return;
    imp_remove_dead_code(p);
    ImpIntervals *intervals = imp_intervals(p);
    imp_narrow(p, intervals);
    imp_multiply_for_division(p, intervals);
}

void imp_finish(ImpProgram *p) {
    cheapen_kernels(p);
    imp_remove_dead_code(p);
    imp_propagate_copies(p);
    imp_fold_temporaries(p);
    Freeing f = {{.var = note_mention, .block = free_in_block}, .program = p};
    f.lifetimes = NEW_ARRAY(p->c->scratch, Lifetime, p->var_count);
    imp_visit_program(&f.visitor, p);
    imp_walk(&p->init, compute_uses, p->c);
    EACH (i, p->functions) imp_walk(&p->functions.at[i]->body, compute_uses, p->c);
}
