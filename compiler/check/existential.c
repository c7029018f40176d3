// existential.c: turning quantified sizes into particular ones, and back.
//
//   open_existentials   ?[n].([n]t, [n + 1]t)          becomes   ([size1]t, [size1 + 1]t)
//   hide_binders (m)    ([m * 2]t, () -> [m]t)         becomes   ?[a].([a]t, () -> ?[b].[b]t)
#include "compiler/check/sizes.h"

bool type_hides_sizes(Type *type) {
    type = type_resolve(type);
    if (type->kind != TYPE_RECORD && type->kind != TYPE_SUM) return type->kind == TYPE_EXISTS;
    EACH (i, type->fields) {
        if (type_hides_sizes(type->fields.at[i].type)) return true;
    }
    return false;
}

typedef struct {
    TypeMap map;
    Role role;
    Span span;
    const char *origin;
    Binders *opened;
} Opening;

static Type *open_type(TypeMap *map, Type *type) {
    Opening *opening = (Opening *)map;
    Checker *k = map->k;
    if (type->kind == TYPE_RECORD || type->kind == TYPE_SUM) return type_map_parts(map, type);
    // Sizes that it came to hide later on would never be opened.
    if (type->kind == TYPE_VARIABLE && opening->role == ROLE_UNKNOWN)
        type->variable.facts->may_hide_sizes = false;
    if (type->kind != TYPE_EXISTS) return type;
    Substitution s = substitution(k);
    EACH (i, type->exists.sizes) {
        Binder *size = size_introduce(k, opening->role, opening->span, opening->origin);
        if (opening->role == ROLE_HYPOTHETICAL) size->name = type->exists.sizes.at[i]->name;
        if (opening->opened) PUSH(k->arena, opening->opened, size);
        substitute_size_for(&s, type->exists.sizes.at[i], size_of_binder(k, size));
    }
    return open_type(map, type_resolve(substitute_type(&s, type->exists.body)));
}

Type *open_existentials(Checker *k, Type *type, Role role, Span span, const char *origin,
                        Binders *opened) {
    Opening opening = {{k, open_type, NULL}, role, span, origin, opened};
    return open_type(&opening.map, type_resolve(type));
}

typedef struct {
    TypeMap map;
    Binders hidden;
    Binder *needed; // By a parameter.
} Hiding;

static Binder *first_hidden(const Hiding *hiding, Binders binders) {
    EACH (i, binders) {
        if (binders_contain(hiding->hidden, binders.at[i])) return binders.at[i];
    }
    return NULL;
}

// The lightest of the type's dimensions that mentions something hidden: with it out of the way,
// heavier ones may be expressible.
static Exp *lightest_hidden(const Hiding *hiding, Type *type) {
    Checker *k = hiding->map.k;
    Exps sizes = value_sizes(k, type, false);
    Exp *lightest = NULL;
    EACH (i, sizes) {
        if (!first_hidden(hiding, free_in_size(k, sizes.at[i]))) continue;
        if (!lightest || size_weight(sizes.at[i]) < size_weight(lightest)) lightest = sizes.at[i];
    }
    return lightest;
}

static Type *hide_in_value(Hiding *hiding, Type *type) {
    Checker *k = hiding->map.k;
    Binders sizes = {0};
    for (Exp *form; (form = lightest_hidden(hiding, type));) {
        Binder *size = size_introduce(k, ROLE_NAMED, form->span, "a size that is hidden here");
        PUSH(k->arena, &sizes, size);
        Substitution s = substitution(k);
        PUSH(k->c->scratch, &s.rewrites, (SizeRewrite){form, size_of_binder(k, size)});
        type = substitute_type(&s, type);
    }
    return type_exists(k, sizes, hiding->map.type(&hiding->map, type_resolve(type)));
}

// What a value does not show is hidden further in, where a function returns it.
static Type *hide_in_parts(TypeMap *map, Type *type) {
    Hiding *hiding = (Hiding *)map;
    if (type->kind == TYPE_EXISTS)
        return type_exists(map->k, type->exists.sizes, hide_in_value(hiding, type->exists.body));
    if (type->kind != TYPE_FUNCTION) return type_map_parts(map, type);
    Binder *needed = first_hidden(hiding, free_in_type(map->k, type->function.param).binders);
    if (needed) hiding->needed = needed;
    Type copy = *type;
    copy.function.result = hide_in_value(hiding, type->function.result);
    return type_new(map->k, copy);
}

Type *hide_binders(Checker *k, Type *type, Binders hidden) {
    if (!hidden.len) return type;
    Hiding hiding = {{k, hide_in_parts, NULL}, hidden, NULL};
    type = hide_in_value(&hiding, type);
    if (!hiding.needed) return type;
    k->current.mismatch = (Mismatch){.escaped = hiding.needed};
    return NULL;
}
