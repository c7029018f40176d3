// verify_uniformity.c: rejects a barrier that only some threads of a block might reach.
//
// A variable varies if any of its values does or is given under control that varies. Private memory
// counts as one variable. A read of shared or global memory at a uniform index is uniform, because
// a program without races finds one value there.
#include "backend_gpu/imp/spelling.h"
#include "backend_gpu/imp/verify.h"

typedef struct {
    ImpVisitor visitor;
    Verifier *verifier;
    Map varying;
    bool can_fail;
    bool control_varies; // Around the current statement.
    bool operands_vary;  // Of the current statement.
    bool changed;
} Uniformity;

static void note_operand(ImpVisitor *v, ImpVar *var, Role role) {
    Uniformity *u = (Uniformity *)v;
    if (role == ROLE_VALUE || role == ROLE_LOAD)
        u->operands_vary |= map_get(&u->varying, var) != NULL;
    // Whoever is given a private block may store anything in it.
    if (role == ROLE_VALUE && var->is_memory && var->space == SPACE_PRIVATE) {
        u->changed |= map_add(u->verifier->arena, &u->varying, var);
        u->operands_vary = true;
    }
}

static void mark_result(ImpVisitor *v, ImpVar *var, Role role) {
    Uniformity *u = (Uniformity *)v;
    bool is_result = role == ROLE_ASSIGN || role == ROLE_DECLARE ||
                     (role == ROLE_STORE && var->space == SPACE_PRIVATE);
    if (is_result) u->changed |= map_add(u->verifier->arena, &u->varying, var);
}

static bool varies_by_nature(const Uniformity *u, const ImpStm *s) {
    switch (s->kind) {
    case IMP_QUERY: return s->query.what == QUERY_LOCAL_ID;
    case IMP_ATOMIC: return true;
    case IMP_VOTE:
        return imp_vote_result(s->vote.mode) != PRIM_BOOL; // The last warp may be partial.
    case IMP_ATTEMPT: return u->can_fail;
    default: return false;
    }
}

static void propagate(ImpVisitor *v, ImpBlock *block) {
    Uniformity *u = (Uniformity *)v;
    bool control_varies = u->control_varies;
    EACH (i, *block) {
        ImpStm *s = block->at[i];
        if (control_varies && (s->kind == IMP_BARRIER || s->kind == IMP_ERROR_SYNC)) {
            u->verifier->span = s->span;
            verify_that(u->verifier, false,
                        "this `%s` is under control flow that can differ between the threads of a "
                        "block",
                        imp_statement_words[s->kind]);
        }
        u->operands_vary = control_varies || varies_by_nature(u, s);
        *v = (ImpVisitor){.var = note_operand};
        imp_visit_stm(v, s);
        if (u->operands_vary) {
            *v = (ImpVisitor){.var = mark_result};
            imp_visit_stm(v, s);
        }
        u->control_varies = u->operands_vary;
        *v = (ImpVisitor){.block = propagate};
        imp_visit_stm(v, s);
    }
    u->control_varies = control_varies;
    *v = (ImpVisitor){.block = propagate};
}

void verify_uniformity(Verifier *v, ImpKernel *kernel, bool can_fail) {
    Uniformity u = {.verifier = v, .can_fail = can_fail, .changed = true};
    while (u.changed) {
        u.changed = false;
        propagate(&u.visitor, &kernel->body);
    }
}
