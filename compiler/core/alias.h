// alias.h: which arrays may share memory, and what kills them.
//
// A root is one allocation. Each array has the set of roots that it may lie in, and two arrays
// overlap when their sets meet. Within a loop's body each parameter is a root of its own: nothing
// that the body kills can overlap it, unless it is that parameter.
//
// The analysis is in the scratch arena and describes the program as it was. A later view of a known
// array is understood; any other later array is taken to overlap everything and to be killed.
#ifndef ARRC_CORE_ALIAS_H
#define ARRC_CORE_ALIAS_H

#include "compiler/core/core.h"

typedef struct Aliases Aliases;
typedef VEC(uint32_t) Roots; // Ascending, and never 0, so a root can be a Map's key.

// Takes time linear in the program.
Aliases *alias_analyse(Program *p);

// The array that `v` is a view, flattening, guard or opaque of, at any remove; else `v`.
Value *alias_base(Value *v);

Roots alias_roots(const Aliases *a, Value *v); // Empty for a scalar or a later array.
bool alias_overlap(const Aliases *a, Value *x, Value *y);
// The roots from outside the statement that it kills, at any depth.
Roots alias_kills(const Aliases *a, const Stm *s);
bool alias_stm_kills(const Aliases *a, const Stm *s, Value *v);

// Whether `v`, or anything that it may share memory with, is killed anywhere. If not, it can be
// read at any point in its scope.
bool alias_is_killed(const Aliases *a, Value *v);
// Whether `array` may be killed after `from` is defined and before `to` is.
bool alias_killed_between(const Aliases *a, Value *array, const Value *from, const Value *to);
// Says that the later uses of `v` now name `with`, so that what killed the one kills the other.
void alias_note_replacement(Aliases *a, Value *v, Value *with);
// Whether it is killed, or may be part of a function's results.
bool alias_escapes(const Aliases *a, Value *v);
// Whether every use of `v` may use `other`, an array with equal elements, in its place; if so, the
// analysis takes it that they will. Neither may be killed. An entry point's result that is not
// unique may come to share an argument's memory, but not a constant's or another result's.
bool alias_try_share(Aliases *a, Value *v, Value *other);
// Whether nothing uses the array's memory after the statement that defines `user`, up to the end of
// the loop's body or the function that owns it. Uses of that statement's results do not count.
bool alias_unused_after(const Aliases *a, Value *array, const Value *user);
// Whether the statement that defines `user` could kill `array`: its block owns the memory, and
// nothing uses that afterwards.
bool alias_dies_at(const Aliases *a, Value *array, const Value *user);

// The first breach of core.h's ownership rules; `problem` is NULL if there is none.
typedef struct {
    const char *problem;
    const Stm *stm; // NULL in a function's yields.
    const Value *array;
} AliasBreach;
AliasBreach alias_breach(const Aliases *a);

#endif
