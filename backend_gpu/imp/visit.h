// visit.h: the one traversal of Imp statements.
#ifndef ARRC_IMP_VISIT_H
#define ARRC_IMP_VISIT_H

#include "backend_gpu/imp/imp.h"

// How a statement mentions a variable.
typedef enum {
    ROLE_VALUE,  // In an expression; for memory, that shares or lends the block.
    ROLE_LOAD,   // The block's contents are read.
    ROLE_STORE,  // They are written, and by an atomic also read.
    ROLE_ASSIGN, // The variable gets another value or block.
    ROLE_FREE,
    ROLE_DECLARE,
} Role;

// A pass embeds this as the first member of its state.
typedef struct ImpVisitor ImpVisitor;
struct ImpVisitor {
    void (*var)(ImpVisitor *, ImpVar *, Role); // May be NULL.
    void (*exp)(ImpVisitor *, ImpExp *);       // Each operand; NULL means imp_visit_exp.
    void (*block)(ImpVisitor *, ImpBlock *);   // Nested blocks and kernel bodies; NULL skips them.
    // May be NULL. Gives what replaces an operand, and leaves that as it is, since it may be
    // shared.
    ImpExp *(*rewrite)(ImpVisitor *, ImpExp *);
};

// How a statement of this kind mentions its `var`.
Role imp_own_role(ImpStmKind kind);
bool imp_declares(const ImpStm *s);
// Visits the operands, then the variables that get values, then the nested blocks.
void imp_visit_stm(ImpVisitor *v, ImpStm *s);
void imp_visit_operands(ImpVisitor *v, ImpStm *s); // Only the first of those steps.
void imp_visit_nested(ImpVisitor *v, ImpStm *s);   // Only the last.
// An operation with its arguments rewritten: a copy, if any changes.
ImpExp *imp_rewrite_args(ImpVisitor *v, Arena *arena, ImpExp *e);
void imp_visit_block(ImpVisitor *v, ImpBlock *block);
void imp_visit_exp(ImpVisitor *v, ImpExp *e);
// Gives `init` and every function's body to the visitor's `block`.
void imp_visit_program(ImpVisitor *v, ImpProgram *p);
// Calls `each` on every statement of the block, nested ones after their parent.
void imp_walk(ImpBlock *block, void (*each)(void *data, ImpStm *), void *data);

static inline bool imp_is_counted(const ImpVar *var) {
    return var->is_memory && (var->space == SPACE_HOST || var->space == SPACE_GLOBAL);
}

#endif
