// match.c: checks that a module has a module type, and emits the items that give each binder of
// the module type its meaning. Ascription and functor application both come down to that.
#include "compiler/check/infer.h"
#include "compiler/check/modules.h"

typedef struct {
    Checker *k;
    Span span;
    Map bound;
    Substitution actual; // From the module type's binders to what the module has for them.
    Map items;           // From each of those binders to the item that will bind it.
    bool failed;
    bool types_unknown; // A type is missing or wrong, so the members' types cannot be compared.
} Match;

void emit_item(Checker *k, Item item) {
    PUSH(k->arena, k->items, arena_copy(k->arena, &item, 1, sizeof item));
}

static void plan_item(Match *m, const Binder *binder, Item item) {
    Checker *k = m->k;
    map_put(k->c->scratch, &m->items, binder, arena_copy(k->arena, &item, 1, sizeof item));
}

static const char *qualified(Match *m, const char *prefix, Name name, const char *suffix) {
    return arena_format(m->k->c->scratch, "%s%s%s", prefix, name, suffix);
}

// Follows an error about `required`.
static void blame(Match *m, const Member *required, const Member *given) {
    Compilation *c = m->k->c;
    if (given) diag_note(c, given->id.span, "the module defines it here");
    diag_note(c, required->id.span, "the module type requires it here");
    m->failed = true;
}

// The type that a binder gives when applied to `params`.
static Type *applied_type(Checker *k, Binder *binder, Binders params) {
    TypeArgs args = identity_args(k, params);
    if (!binder->type) return type_of_binder(k, binder, args);
    return instantiate(k, binder->type, binder->params, args.at);
}

static const char *abstraction_fault(Checker *k, const Binder *abstract, Binder *given) {
    if (!type_params_fit(abstract->params, given->params)) return "has the wrong parameters";
    if (given->lift > abstract->lift)
        return given->lift == LIFT_FULL ? "may hide a function, but is not specified with `type^`"
                                        : "may hide sizes, but is not specified with `type~`";
    Exps shown = value_sizes(k, type_skeleton(applied_type(k, given, given->params)), false);
    EACH (i, given->params) {
        const Binder *param = given->params.at[i];
        if (param->kind == BINDER_SIZE && !sizes_witness(shown, param))
            return "has a size parameter that is not the size of any array in it";
    }
    return NULL;
}

static void realise_type(Match *m, const char *prefix, const Member *required,
                         const Member *given) {
    Checker *k = m->k;
    Binder *abstract = abstract_type_behind(required->binder);
    m->types_unknown |= given->binder->type == k->error;
    if (!abstract || given->binder->type == k->error) return;
    if (!map_get(&m->bound, abstract) || substitution_has(&m->actual, abstract)) return;
    const char *fault = abstraction_fault(k, abstract, given->binder);
    if (fault) {
        diag_error(k->c, m->span, "the type `%s%s` %s", prefix, required->id.name, fault);
        blame(m, required, given);
        m->types_unknown = true;
        return;
    }
    Type *definition = applied_type(k, given->binder, abstract->params);
    substitute_type_for(&m->actual, abstract, abstract->params, definition);
    plan_item(m, abstract, (Item){ITEM_TYPE, .type.definition = definition});
}

// Finds what the module has for each member; their types can be compared only once all are found.
static void realise(Match *m, const char *prefix, const Module *module, const Module *spec) {
    Checker *k = m->k;
    m->types_unknown |= module == k->error_module || spec == k->error_module;
    if (module == k->error_module || spec == k->error_module) return;
    if (!module->functor != !spec->functor) {
        diag_error(k->c, m->span, "expected %s module%s%s",
                   spec->functor ? "a parametric" : "a plain",
                   *prefix ? " for the members of " : "", prefix);
        m->types_unknown = true;
        return;
    }
    EACH (i, spec->members) {
        const Member *required = spec->members.at[i];
        const Member *given = module_find(module, required->space, required->id.name);
        if (!given || !given->module != !required->module) {
            const char *noun = required->space == SPACE_TYPE ? "type" : "value";
            diag_error(k->c, m->span, "the module lacks the %s `%s%s`",
                       required->module ? "module" : noun, prefix, required->id.name);
            blame(m, required, NULL);
            m->types_unknown |= required->module || required->space == SPACE_TYPE;
        } else if (required->module) {
            realise(m, qualified(m, prefix, required->id.name, "."), given->module,
                    required->module);
        } else if (required->space == SPACE_TYPE) {
            realise_type(m, prefix, required, given);
        } else if (!required->binder->params.len && !given->binder->params.len) {
            substitute_binder_for(&m->actual, required->binder, given->binder);
        }
    }
}

static bool same_type(Checker *k, Type *a, Type *b) {
    definition_begin(k);
    bool same = skeletons_unify(k, a, b);
    k->current.sizing = true;
    return same && (k->current.poisoned || (types_unify(k, a, b) && types_unify(k, b, a)));
}

static void compare_types(Match *m, const char *prefix, const Member *required,
                          const Member *given) {
    Checker *k = m->k;
    Binders params = required->binder->params;
    if (!required->binder->type) return;
    Type *expected = substitute_type(&m->actual, required->binder->type);
    if (!type_params_fit(params, given->binder->params)) {
        diag_error(k->c, m->span, "the type `%s%s` has the wrong parameters", prefix,
                   required->id.name);
    } else {
        Type *found = applied_type(k, given->binder, params);
        if (same_type(k, expected, found)) return;
        diag_error(k->c, m->span, "the type `%s%s` must be `%s`, but is `%s`", prefix,
                   required->id.name, show_type(k, expected), show_type(k, found));
    }
    blame(m, required, given);
}

static void compare_values(Match *m, const char *prefix, const Member *required,
                           const Member *given) {
    Checker *k = m->k;
    Type *expected = substitute_type(&m->actual, required->binder->type);
    if (type_hides_sizes(expected)) {
        diag_error(k->c, m->span,
                   "the constant `%s%s` cannot have a type with existential sizes: `%s`", prefix,
                   required->id.name, show_type(k, expected));
        blame(m, required, given);
        return;
    }
    ValueDef *def = coerce_value(k, given->binder, expected, required->id, m->span);
    if (def) {
        plan_item(m, required->binder, (Item){ITEM_VALUE, .value = def});
        return;
    }
    m->failed = true;
    if (k->current.poisoned) return;
    if (!definition_failed(k)) {
        diag_error(k->c, m->span, "`%s%s` must have the type `%s`, but has `%s`", prefix,
                   required->id.name, show_type(k, expected), show_type(k, given->binder->type));
    }
    blame(m, required, given);
}

static bool match_signature(Checker *k, Module *module, Signature signature, Binders binders,
                            Span span, Substitution *actual);

// Wraps the given functor in one that has exactly the required inputs and outputs.
static void compare_functors(Match *m, const Functor *given, Module *spec) {
    Checker *k = m->k;
    const Functor *required = module_copy(&m->actual, spec)->functor;
    Item item = {ITEM_FUNCTOR,
                 .functor = {.inputs = required->param.bound, .outputs = required->result.bound}};
    Items *outer = k->items;
    k->items = &item.functor.body;
    Module *result = apply_functor(k, given, required->param.module, m->span);
    m->failed |=
        !match_signature(k, result, required->result, required->result.bound, m->span, NULL);
    k->items = outer;
    plan_item(m, spec->functor->binder, item);
}

static void compare(Match *m, const char *prefix, const Module *module, Module *spec) {
    if (spec->functor) compare_functors(m, module->functor, spec);
    EACH (i, spec->members) {
        const Member *required = spec->members.at[i];
        const Member *given = module_find(module, required->space, required->id.name);
        if (!given || !given->module != !required->module) continue;
        if (required->module)
            compare(m, qualified(m, prefix, required->id.name, "."), given->module,
                    required->module);
        else if (required->space == SPACE_TYPE)
            compare_types(m, prefix, required, given);
        else
            compare_values(m, prefix, required, given);
    }
}

static void emit_binding(Checker *k, Item *item, Binder *binder) {
    if (item->kind == ITEM_TYPE) item->type.binder = binder;
    if (item->kind == ITEM_FUNCTOR) item->functor.binder = binder;
    if (item->kind == ITEM_VALUE) {
        const Exp *body = item->value->body;
        item->value->binder = binder;
        if (body->kind == EXP_NAME) {
            binder->facts->same_as = body->name.binder;
            binder->facts->always_new = body->name.binder->facts->always_new;
        }
    }
    PUSH(k->arena, k->items, item);
}

// Emits an item for each of `binders`, which correspond to `signature.bound`. If `actual` is not
// NULL, it receives what the module has for the signature's abstract types.
static bool match_signature(Checker *k, Module *module, Signature signature, Binders binders,
                            Span span, Substitution *actual) {
    Match m = {.k = k, .span = span, .actual = substitution(k)};
    EACH (i, signature.bound) map_add(k->c->scratch, &m.bound, signature.bound.at[i]);
    realise(&m, "", module, signature.module);
    if (!m.types_unknown) compare(&m, "", module, signature.module);
    if (m.failed || m.types_unknown) return false;
    EACH (i, binders) {
        Binder *bound = signature.bound.at[i];
        Item *item = map_get(&m.items, bound);
        if (!item) {
            diag_error(k->c, span, "no module can define `%s`: its module type hides it again",
                       bound->name);
            diag_note(k->c, bound->span, "it is specified here");
            return false;
        }
        emit_binding(k, item, binders.at[i]);
        if (actual && item->kind == ITEM_TYPE)
            substitute_type_for(actual, bound, bound->params, item->type.definition);
    }
    return true;
}

Module *ascribe_module(Checker *k, Module *module, Signature signature, Span span) {
    // The module type stands even if the module is wrong, so that its users are still checked.
    match_signature(k, module, signature, signature.bound, span, NULL);
    return signature.module;
}

Module *apply_functor(Checker *k, const Functor *functor, Module *argument, Span span) {
    Substitution s = substitution(k);
    Item item = {ITEM_APPLY, .apply.functor = functor->binder};
    Binders inputs = functor->param.bound, *arguments = &item.apply.arguments;
    EACH (i, inputs) PUSH(k->arena, arguments, binder_copy(k, inputs.at[i]));
    if (!match_signature(k, argument, functor->param, *arguments, span, &s)) return k->error_module;
    // The result sees through the parameter's abstract types.
    EACH (i, inputs) {
        if (inputs.at[i]->kind != BINDER_TYPE)
            substitute_binder_for(&s, inputs.at[i], arguments->at[i]);
    }
    EACH (i, inputs) {
        if (inputs.at[i]->type) arguments->at[i]->type = substitute_type(&s, inputs.at[i]->type);
    }
    Signature result = signature_copy(&s, functor->result);
    item.apply.results = result.bound;
    emit_item(k, item);
    return result.module;
}
