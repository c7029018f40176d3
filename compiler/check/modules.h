// modules.h: modules and signatures as the checker sees them. Neither survives checking: what
// remains of them is items (see check.h).
#ifndef ARRC_CHECK_MODULES_H
#define ARRC_CHECK_MODULES_H

#include "compiler/check/sizes.h"

// A module, and those of its binders that are new each time it is used: in a module type the
// abstract types, values and functors; in a functor's result, what its body defines for that.
struct Signature {
    Binders bound;
    Module *module;
};

// `param.bound` are the inputs of the binder's item, and `result.bound` its outputs.
typedef struct {
    Binder *binder;
    Signature param, result;
} Functor;

struct Module {
    VEC(Member *) members;
    Map by_name[SPACE_COUNT];
    Functor *functor; // Set in a parametric module, which has no members.
};

// scope.c

// Replaces any member of the same name.
void module_add(Checker *k, Module *module, Member member);
const Member *module_find(const Module *module, Space space, Name name);
// Like module_add on `declared`, but reports a second member of one name.
void module_declare(Checker *k, Module *declared, Member member);
// Looks up a member; reports it and gives NULL if there is none. A module type has no name.
const Member *module_resolve(Checker *k, const Module *module, Space space, Identifier id,
                             Name module_name);

// signature.c

Signature check_signature_exp(Checker *k, SignatureExp *exp);
// Gives an abbreviation, or an abstract type when there is no definition.
Binder *check_type_def(Checker *k, TypeDef *def);
Signature check_specs(Checker *k, Spec **specs, size_t count);
// Applies `s`, after extending it with a new binder for each bound one that it leaves alone.
Signature signature_copy(Substitution *s, Signature signature);
Module *module_copy(Substitution *s, Module *module);
// Those of the candidates that the module has as members, or that their types lead to.
Binders mentioned_binders(Checker *k, Module *module, Binders candidates);
// Makes abstract types print as the programmer must write them: `name.t`.
void qualify_types(Checker *k, Name name, const Module *module, uint32_t first_id);
// The abstract type that a type member stands for: itself, or one that it only renames, as in
// `type t  include s with t = t`. NULL if there is none.
Binder *abstract_type_behind(Binder *member);
// Whether `actual` parameters can do the work of the `required` ones.
bool type_params_fit(Binders required, Binders actual);

// coerce.c

// `def <id> = <given>` at the type `expected`, without its binder. NULL if the types disagree,
// which may or may not have been reported.
ValueDef *coerce_value(Checker *k, Binder *given, Type *expected, Identifier id, Span span);

// match.c

// Both report a mismatch at `span`. The signature must be one that nothing else uses.
Module *ascribe_module(Checker *k, Module *module, Signature signature, Span span);
Module *apply_functor(Checker *k, const Functor *functor, Module *argument, Span span);
void emit_item(Checker *k, Item item);

#endif
