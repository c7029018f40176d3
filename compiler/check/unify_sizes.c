// unify_sizes.c: making two types of one skeleton agree in their sizes.
//
// Sizes agree when they have the same form. A type variable here has a known skeleton, and takes
// it on one layer at a time, only when asked: left alone, it can still become a dependent function
// type or (for a lifted parameter) an existential one.
#include "compiler/check/sizes.h"

static Type *unsized_since(Checker *k, Type *skeleton, Span span, uint32_t stamp) {
    skeleton = type_skeleton(skeleton);
    if (skeleton->kind == TYPE_PRIM || (skeleton->kind == TYPE_NAMED && !skeleton->named.args.len))
        return skeleton;
    TypeVariable *facts = NEW(k->arena, TypeVariable);
    *facts = (TypeVariable){.stamp = stamp, .span = span, .skeleton = skeleton};
    Type *variable = type_new(k, (Type){.kind = TYPE_VARIABLE, .variable.facts = facts});
    PUSH(k->c->scratch, &k->current.variables, variable);
    return variable;
}

Type *type_unsized(Checker *k, Type *skeleton, Span span) {
    return unsized_since(k, skeleton, span, tick(k));
}

static Exp *flexible_size_in(Checker *k, const TypeVariable *variable) {
    Binder *size = size_introduce(k, ROLE_FLEXIBLE, variable->span, "a size in the type of this");
    size->facts->stamp = variable->stamp;
    return size_of_binder(k, size);
}

static Type *outer_layer(Checker *k, const TypeVariable *variable) {
    const Type *skeleton = variable->skeleton;
    Span span = variable->span;
    uint32_t stamp = variable->stamp;
    if (skeleton->kind == TYPE_ARRAY) {
        Exp *size = flexible_size_in(k, variable);
        return type_array(k, size, unsized_since(k, skeleton->array.element, span, stamp));
    }
    if (skeleton->kind == TYPE_FUNCTION) {
        Type *param = unsized_since(k, skeleton->function.param, span, stamp);
        Type *result = unsized_since(k, skeleton->function.result, span, stamp);
        if (result->kind == TYPE_VARIABLE) result->variable.facts->opaque_result = true;
        return type_function(k, param, result);
    }
    if (skeleton->kind == TYPE_NAMED) {
        TypeArgs args = {0};
        EACH (i, skeleton->named.args) {
            Type *arg = skeleton->named.args.at[i].type;
            PUSH(k->arena, &args,
                 arg ? (TypeArg){.type = unsized_since(k, arg, span, stamp)}
                     : (TypeArg){.size = flexible_size_in(k, variable)});
        }
        return type_of_binder(k, skeleton->named.binder, args);
    }
    TypeFields fields = {0};
    EACH (i, skeleton->fields) {
        TypeField field = skeleton->fields.at[i];
        field.type = unsized_since(k, field.type, span, stamp);
        PUSH(k->arena, &fields, field);
    }
    return type_new(k, (Type){.kind = skeleton->kind, .fields = fields});
}

Type *type_force(Checker *k, Type *type) {
    type = type_resolve(type);
    if (type->kind != TYPE_VARIABLE) return type;
    return type->variable.link = outer_layer(k, type->variable.facts);
}

static Type *force_all(TypeMap *map, Type *type) {
    return type_map_parts(map, type_force(map->k, type));
}

Type *type_force_all(Checker *k, Type *type) {
    return force_all(&(TypeMap){k, force_all, NULL}, type);
}

// An unknown size has no scope; the causality check sees to it that it comes early enough.
static bool is_later_name(const Binder *binder, uint32_t stamp) {
    Role role = binder->facts->role;
    return (role == ROLE_NAMED || role == ROLE_HYPOTHETICAL) && binder->facts->stamp > stamp;
}

// Whether something flexible since `stamp` may mention the binders. If so they inherit its limit.
static bool admit(Checker *k, Binders binders, uint32_t stamp) {
    EACH (i, binders) {
        if (!is_later_name(binders.at[i], stamp)) continue;
        k->current.mismatch = (Mismatch){.escaped = binders.at[i]};
        return false;
    }
    EACH (i, binders) {
        BinderFacts *facts = binders.at[i]->facts;
        if (facts->role == ROLE_FLEXIBLE && facts->stamp > stamp) facts->stamp = stamp;
    }
    return true;
}

static bool solve_size(Checker *k, Binder *flexible, Exp *size) {
    Binders mentioned = free_in_size(k, size);
    if (binders_contain(mentioned, flexible)) {
        k->current.mismatch = (Mismatch){.reason = "a size would have to contain itself"};
        return false;
    }
    if (!admit(k, mentioned, flexible->facts->stamp)) return false;
    flexible->solution = size;
    PUSH(k->c->scratch, &k->current.solved, flexible);
    return true;
}

static bool unify_forms(Checker *k, Exp *a, Exp *b) {
    a = size_strip(a);
    b = size_strip(b);
    Binder *in_a = size_flexible(a), *in_b = size_flexible(b);
    if (in_a && in_a == in_b) return true;
    // The older of two survives, which keeps chains short and lets a loop recognise its own.
    if (in_a && (!in_b || in_a->id > in_b->id)) return solve_size(k, in_a, b);
    if (in_b) return solve_size(k, in_b, a);
    return sizes_correspond(k, a, b, unify_forms);
}

bool sizes_unify(Checker *k, Exp *expected, Exp *found) {
    Binders *solved = &k->current.solved;
    solved->len = 0;
    k->current.mismatch = (Mismatch){.expected = expected, .found = found};
    if (unify_forms(k, expected, found)) return true;
    EACH (i, *solved) solved->at[i]->solution = NULL;
    return false;
}

static bool solve_type(Checker *k, Type *variable, Type *type) {
    TypeVariable *facts = variable->variable.facts;
    if (type->kind == TYPE_VARIABLE) type->variable.facts->may_hide_sizes &= facts->may_hide_sizes;
    Free free = free_in_type(k, type);
    Binders hidden = {0};
    EACH (i, free.binders) {
        Binder *binder = free.binders.at[i];
        if (binder->facts->role == ROLE_HYPOTHETICAL && is_later_name(binder, facts->stamp))
            PUSH(k->c->scratch, &hidden, binder);
    }
    if (hidden.len && facts->may_hide_sizes) {
        type = hide_binders(k, type, hidden);
        if (!type) return false;
        free = free_in_type(k, type);
    }
    if (!admit(k, free.binders, facts->stamp)) return false;
    EACH (i, free.variables) {
        TypeVariable *inner = free.variables.at[i]->variable.facts;
        if (inner->stamp > facts->stamp) inner->stamp = facts->stamp;
        inner->opaque_result &= facts->may_hide_sizes || facts->opaque_result;
    }
    variable->variable.link = type;
    return true;
}

static bool fail(Checker *k, const char *reason) {
    k->current.mismatch = (Mismatch){.reason = reason};
    return false;
}

static bool unify_stars(Checker *k, const Type *expected, const Type *found) {
    if (!stars_cover(expected->function.consumed, found->function.consumed, found->function.param))
        return fail(k, "a function that consumes its argument cannot stand for one that does not");
    Stars *fresh = found->function.fresh, *wanted = expected->function.fresh;
    if ((wanted && wanted->inferred) || stars_cover(fresh, wanted, found->function.result))
        return true;
    if (!fresh || !fresh->inferred)
        return fail(k, "the function's result must be alias-free, as `*` says");
    // The consumption checker holds the function's body to this.
    *fresh = *stars_union(k, fresh, wanted);
    fresh->inferred = true;
    return true;
}

static bool unify_functions(Checker *k, const Type *expected, const Type *found) {
    if (!types_unify(k, found->function.param, expected->function.param)) return false;
    Type *results[] = {expected->function.result, found->function.result};
    const Binder *binders[] = {expected->function.binder, found->function.binder};
    const Binder *named = binders[1] ? binders[1] : binders[0];
    if (named) {
        Binder *any = binder_new(k, BINDER_LOCAL, (Identifier){named->name, named->span});
        any->type = found->function.param;
        *any->facts =
            (BinderFacts){.role = ROLE_HYPOTHETICAL, .stamp = tick(k), .origin = "a parameter"};
        for (size_t i = 0; i < 2; i++) {
            if (binders[i])
                results[i] = replace_binder(k, results[i], binders[i], size_of_binder(k, any));
        }
    }
    return types_unify(k, results[0], results[1]) && unify_stars(k, expected, found);
}

static bool unify_args(Checker *k, TypeArgs expected, TypeArgs found) {
    EACH (i, expected) {
        bool agree = expected.at[i].type ? types_unify(k, expected.at[i].type, found.at[i].type)
                                         : sizes_unify(k, expected.at[i].size, found.at[i].size);
        if (!agree) return false;
    }
    return true;
}

static bool unify_opened(Checker *k, Type *expected, Type *found) {
    expected = type_resolve(expected);
    found = type_resolve(found);
    if (expected == found) return true;
    if (expected->kind == TYPE_VARIABLE) return solve_type(k, expected, found);
    if (found->kind == TYPE_VARIABLE) return solve_type(k, found, expected);
    if (expected->kind == TYPE_EXISTS || found->kind == TYPE_EXISTS)
        return types_unify(k, expected, found);
    switch (expected->kind) {
    case TYPE_ARRAY:
        return sizes_unify(k, expected->array.size, found->array.size) &&
               unify_opened(k, expected->array.element, found->array.element);
    case TYPE_RECORD:
    case TYPE_SUM:
        EACH (i, expected->fields) {
            if (!unify_opened(k, expected->fields.at[i].type, found->fields.at[i].type))
                return false;
        }
        return true;
    case TYPE_FUNCTION: return unify_functions(k, expected, found);
    case TYPE_NAMED: return unify_args(k, expected->named.args, found->named.args);
    default: return true;
    }
}

static bool may_hide_sizes(const Type *type) {
    return type->kind == TYPE_VARIABLE && type->variable.facts->may_hide_sizes;
}

bool types_unify(Checker *k, Type *expected, Type *found) {
    expected = type_resolve(expected);
    found = type_resolve(found);
    if (expected == found) return true;
    if (!may_hide_sizes(expected) && !may_hide_sizes(found)) {
        // Whichever sizes `found` hides, `expected` must have a choice of its own to match.
        found = open_existentials(k, found, ROLE_HYPOTHETICAL, (Span){0}, "existential", NULL);
        expected = open_existentials(k, expected, ROLE_FLEXIBLE, (Span){0}, "existential", NULL);
    }
    return unify_opened(k, expected, found);
}

void explain_size(Checker *k, const Binder *binder) {
    const char *origin = binder->facts->origin;
    diag_note(k->c, binder->span, "`%s` is %s", binder->name, origin ? origin : "bound here");
}

static void explain_origins(Checker *k, Exp *size, Binders *explained) {
    size = size_strip(size);
    if (!size_binder(size) && size->span.file &&
        !source_of(&k->c->sources, size->span.file)->builtin)
        diag_note(k->c, size->span, "the size `%s` comes from here", show_size(k, size));
    Binders binders = free_in_size(k, size);
    EACH (i, binders) {
        Binder *binder = binders.at[i];
        if (binder->facts->role == ROLE_FLEXIBLE || binders_contain(*explained, binder)) continue;
        PUSH(k->c->scratch, explained, binder);
        explain_size(k, binder);
    }
}

void explain_mismatch(Checker *k) {
    Mismatch mismatch = k->current.mismatch;
    if (mismatch.reason) {
        diag_note(k->c, (Span){0}, "%s", mismatch.reason);
    } else if (mismatch.escaped && mismatch.escaped->facts->role == ROLE_HYPOTHETICAL) {
        diag_note(k->c, (Span){0},
                  "the size `%s` can differ from call to call, but here it must be fixed",
                  mismatch.escaped->name);
    } else if (mismatch.escaped) {
        diag_note(k->c, (Span){0}, "the size `%s` would be needed outside its scope",
                  mismatch.escaped->name);
        explain_size(k, mismatch.escaped);
    } else {
        diag_note(k->c, (Span){0},
                  "the sizes `%s` and `%s` differ; `:>` compares sizes at run time",
                  show_size(k, mismatch.expected), show_size(k, mismatch.found));
        Binders explained = {0};
        explain_origins(k, mismatch.expected, &explained);
        explain_origins(k, mismatch.found, &explained);
    }
}

bool expect_sized(Checker *k, Span span, Type *expected, Type *found) {
    if (types_unify(k, expected, found)) return true;
    diag_error(k->c, span, "expected `%s`, found `%s`", show_type(k, expected),
               show_type(k, found));
    explain_mismatch(k);
    return false;
}
