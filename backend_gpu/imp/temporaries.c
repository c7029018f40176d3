// temporaries.c: removes variables that only make code longer to read.
//
//     let t = i * n;  let u = t;  write xs[u + j] = 0    =>    write xs[i * n + j] = 0
//
// Expression nodes are overwritten in place. That is sound although they are shared, because every
// mention of the variable that a node names is replaced alike.
#include "backend_gpu/imp/tidy.h"

enum { MAX_FOLDED_OPERATIONS = 8 }; // About one line.

typedef struct {
    size_t uses;
    bool changes;       // It is assigned somewhere.
    size_t change_time; // Of the latest assignment that the walk has passed.
    ImpExp *value;      // What may replace it.
    const ImpBlock *home;
    size_t time; // Of its declaration.
    bool replaced;
} VarState;

typedef struct {
    ImpVisitor visitor;
    VarState *vars;
    const ImpBlock *block; // The one whose temporaries may be folded into the current operand.
    size_t clock;
} Folding;

static void count_mention(ImpVisitor *v, ImpVar *var, Role role) {
    VarState *state = &((Folding *)v)->vars[var->id];
    state->uses += role == ROLE_VALUE;
    state->changes |= role == ROLE_ASSIGN;
}

static Folding start_folding(ImpProgram *p) {
    Folding f = {.visitor = {.var = count_mention, .block = imp_visit_block}};
    f.vars = NEW_ARRAY(p->c->scratch, VarState, p->var_count);
    imp_visit_program(&f.visitor, p);
    return f;
}

static bool declares_fixed_scalar(const Folding *f, const ImpStm *s) {
    return s->kind == IMP_DECLARE && s->value && !s->var->is_memory && !f->vars[s->var->id].changes;
}

static void drop_replaced(const Folding *f, ImpBlock *block) {
    size_t kept = 0;
    EACH (i, *block) {
        ImpStm *s = block->at[i];
        if (s->kind != IMP_DECLARE || !f->vars[s->var->id].replaced) block->at[kept++] = s;
    }
    block->len = kept;
}

static void replace_copies(ImpVisitor *v, ImpExp *e) {
    VarState *vars = ((Folding *)v)->vars;
    if (e->kind == IMP_VAR && vars[e->var->id].value) *e = *vars[e->var->id].value;
    if (e->kind != IMP_PRIM) return;
    for (size_t i = 0; i < prim_info(e->prim.op)->arity; i++) replace_copies(v, e->prim.args[i]);
}

static void propagate_in_block(ImpVisitor *v, ImpBlock *block) {
    Folding *f = (Folding *)v;
    EACH (i, *block) {
        ImpStm *s = block->at[i];
        imp_visit_stm(v, s);
        if (!declares_fixed_scalar(f, s) || s->value->kind != IMP_VAR) continue;
        ImpVar *original = s->value->var;
        if (f->vars[original->id].changes) continue;
        if (!original->name) original->name = s->var->name;
        f->vars[s->var->id].value = s->value;
        f->vars[s->var->id].replaced = true;
    }
    drop_replaced(f, block);
}

void imp_propagate_copies(ImpProgram *p) {
    Folding f = start_folding(p);
    f.visitor = (ImpVisitor){.exp = replace_copies, .block = propagate_in_block};
    imp_visit_program(&f.visitor, p);
}

static size_t count_operations(const ImpExp *e) {
    if (e->kind != IMP_PRIM) return 0;
    size_t count = 1;
    for (size_t i = 0; i < prim_info(e->prim.op)->arity; i++)
        count += count_operations(e->prim.args[i]);
    return count;
}

static bool unchanged_since(const Folding *f, const ImpExp *e, size_t time) {
    if (e->kind == IMP_VAR) return f->vars[e->var->id].change_time < time;
    if (e->kind != IMP_PRIM) return true;
    for (size_t i = 0; i < prim_info(e->prim.op)->arity; i++)
        if (!unchanged_since(f, e->prim.args[i], time)) return false;
    return true;
}

static void fold_into(ImpVisitor *v, ImpExp *e) {
    Folding *f = (Folding *)v;
    if (e->kind == IMP_PRIM)
        for (size_t i = 0; i < prim_info(e->prim.op)->arity; i++) fold_into(v, e->prim.args[i]);
    if (e->kind != IMP_VAR) return;
    VarState *state = &f->vars[e->var->id];
    if (!state->value || state->home != f->block) return;
    if (!unchanged_since(f, state->value, state->time)) return;
    *e = *state->value;
    state->replaced = true;
}

static void note_change(ImpVisitor *v, ImpVar *var, Role role) {
    Folding *f = (Folding *)v;
    size_t *time = &f->vars[var->id].change_time;
    if (role == ROLE_ASSIGN && *time < f->clock) *time = f->clock;
}

static void fold_in_block(ImpVisitor *v, ImpBlock *block) {
    Folding *f = (Folding *)v;
    EACH (i, *block) {
        ImpStm *s = block->at[i];
        // A `while` evaluates its operand again after its body.
        f->block = s->kind == IMP_WHILE ? NULL : block;
        f->clock++;
        imp_visit_stm(v, s);
        if (!declares_fixed_scalar(f, s) || s->var->name) continue;
        VarState *state = &f->vars[s->var->id];
        if (state->uses != 1 || count_operations(s->value) > MAX_FOLDED_OPERATIONS) continue;
        *state = (VarState){.value = s->value, .home = block, .time = f->clock};
    }
    drop_replaced(f, block);
}

void imp_fold_temporaries(ImpProgram *p) {
    Folding f = start_folding(p);
    EACH (i, p->globals)
        f.vars[p->globals.at[i]->id].change_time = SIZE_MAX; // Any call may set it.
    f.visitor = (ImpVisitor){.var = note_change, .exp = fold_into, .block = fold_in_block};
    imp_visit_program(&f.visitor, p);
}
