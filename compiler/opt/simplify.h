// simplify.h: what the simplifier's walk and its rules share.
//
// A rule sees a statement whose operands are final. It may change the statement in place, build
// new statements, which are simplified in turn and put before it, and replace some or all of its
// results. It never removes a statement that has effects without saying so.
#ifndef ARRC_OPT_SIMPLIFY_H
#define ARRC_OPT_SIMPLIFY_H

#include "compiler/core/alias.h"
#include "compiler/opt/rewrite.h"
#include "compiler/opt/traits.h"

enum {
    MOST_COMPARED_RESULTS = 64,  // In the search for duplicates, which is quadratic.
    MOST_UNROLLED_SIZE = 100000, // In statements, when the user asks for it.
};

typedef struct SimplifyScope SimplifyScope;

typedef struct {
    Program *program;
    Arena *scratch;
    Builder *b;
    Aliases *aliases;
    Value **invariants; // From find_invariants.
    size_t invariant_count;
    ValueTable values;
    Map known; // From a hash to a statement that can be shared.
    SimplifyScope *scope;
    size_t par_depth;
    bool again; // Another round, with new analyses, may find more.
} Simplifier;

// Later uses of `v` get `with` instead, once the guards of `v`'s statement have held.
void simplify_replace(Simplifier *sm, Value *v, Value *with);
// Closes the block that a rule opened, and puts its statements and `results` in place of `s`.
void simplify_replace_by_opened(Simplifier *sm, const Stm *s, Values results);
// Whether `v` is in scope at the current statement, rather than inside it.
bool simplify_is_outside(Simplifier *sm, const Value *v);
// Whether a loop's result always equals its initial value.
bool simplify_is_invariant(const Simplifier *sm, const Value *v);

// Rules for statements without blocks: the value that the one result equals, or NULL.
Value *simplify_index(Simplifier *sm, Stm *s);
Value *simplify_view(Simplifier *sm, Stm *s);
Value *simplify_flatten(Simplifier *sm, Stm *s);
Value *simplify_update(Simplifier *sm, Stm *s);
Value *simplify_copy(Simplifier *sm, Stm *s);
// The original of a copy that is only read.
Value *simplify_read_source(Simplifier *sm, Value *v);
bool array_is_contiguous(Value *v); // Unless it comes from control flow that says otherwise.

// Rules for statements with blocks, before and after those are simplified. True if the statement
// is to be dropped.
bool simplify_if_before(Simplifier *sm, Stm *s);
bool simplify_if_after(Simplifier *sm, Stm *s);
bool simplify_loop_before(Simplifier *sm, Stm *s);
bool simplify_loop_after(Simplifier *sm, Stm *s);
bool simplify_par_after(Simplifier *sm, Stm *s);

// By value id: for each result of an `if` or a loop, and each loop parameter, that always equals a
// value from outside its statement, that value. NULL if there is none at all.
Value **find_invariants(Program *p);
// Bypasses each copy whose operand it could take over. True if there was one.
bool drop_dying_copies(Program *p, const Aliases *aliases);

#endif
