// signature.c: type definitions and module types, and copying modules under a substitution.
#include "compiler/check/infer.h"
#include "compiler/check/modules.h"

static void check_abbreviation(Checker *k, const TypeDef *def, WrittenType written) {
    if (written.lift > def->lift) {
        diag_error(k->c, def->definition->span,
                   "this may hide %s, so `%s` must be declared `type%c`",
                   written.lift == LIFT_FULL ? "a function" : "existential sizes", def->id.name,
                   written.lift == LIFT_FULL ? '^' : '~');
    }
    Type *type = type_resolve(written.type);
    for (size_t i = 0; type->kind == TYPE_EXISTS && i < type->exists.sizes.len; i++) {
        const Binder *size = type->exists.sizes.at[i];
        if (sizes_witness(value_sizes(k, type->exists.body, false), size)) continue;
        diag_error(k->c, size->span, "this anonymous size is not the size of any array in a `%s`",
                   def->id.name);
    }
    Binders free = free_in_type(k, type).binders;
    EACH (i, def->params) {
        const Binder *param = def->params.at[i].binder;
        if (param->kind == BINDER_SIZE && !binders_contain(free, param))
            diag_error(k->c, param->span, "the size parameter `%s` is never used", param->name);
    }
}

Binder *check_type_def(Checker *k, TypeDef *def) {
    size_t mark = scope_mark(k);
    Binder *binder = binder_new(k, BINDER_TYPE, def->id);
    binder->lift = def->lift;
    scope_declare_params(k, mark, def->params, &binder->params);
    if (def->definition) {
        WrittenType written = check_type_exp(k, def->definition);
        if (written.type != k->error) check_abbreviation(k, def, written);
        binder->type = written.type;
        binder->written = def->definition;
    }
    scope_restore(k, mark);
    return binder;
}

static Functor *functor_copy(Substitution *s, const Functor *functor) {
    Checker *k = s->map.k;
    // Its signatures' own binders are renewed, for this copy alone.
    Substitution inner = substitution(k);
    inner.outer = s;
    Functor *copy = NEW(k->c->scratch, Functor);
    copy->binder = substitute_binder(s, functor->binder);
    copy->param = signature_copy(&inner, functor->param);
    copy->result = signature_copy(&inner, functor->result);
    return copy;
}

// Each application of a parametric module may double a type.
static Type *limited(Checker *k, Type *type, const Binder *binder) {
    return limit_sizes(k, limit_type(k, type, binder->span), binder->span);
}

static Binder *type_binder_copy(Substitution *s, Binder *binder) {
    Checker *k = s->map.k;
    Binder *renamed = substitute_binder(s, binder);
    if (renamed != binder || (!binder->type && !substitution_has(s, binder))) return renamed;
    Type *before =
        binder->type ? binder->type : type_of_binder(k, binder, identity_args(k, binder->params));
    Type *after = substitute_type(s, before);
    if (after == type_resolve(before)) return binder;
    Binder *abbreviation = binder_copy(k, binder);
    abbreviation->type = after = limited(k, after, binder);
    // The language lets `with` put a lifted type behind a name that is not.
    if (type_lift(after) < binder->lift) abbreviation->lift = type_lift(after);
    return abbreviation;
}

static Member member_copy(Substitution *s, Member member) {
    Checker *k = s->map.k;
    if (member.module) {
        member.module = module_copy(s, member.module);
    } else if (member.signature) {
        Substitution inner = substitution(k);
        inner.outer = s;
        Signature copy = signature_copy(&inner, *member.signature);
        member.signature = arena_copy(k->c->scratch, &copy, 1, sizeof copy);
    } else {
        member.binder = member.space == SPACE_TYPE ? type_binder_copy(s, member.binder)
                                                   : substitute_binder(s, member.binder);
    }
    return member;
}

Module *module_copy(Substitution *s, Module *module) {
    Checker *k = s->map.k;
    if (module == k->error_module) return module;
    Module *copy = map_get(&s->done, module);
    if (copy) return copy;
    copy = NEW(k->c->scratch, Module);
    map_put(k->c->scratch, &s->done, module, copy);
    if (module->functor) copy->functor = functor_copy(s, module->functor);
    EACH (i, module->members) module_add(k, copy, member_copy(s, *module->members.at[i]));
    return copy;
}

Signature signature_copy(Substitution *s, Signature signature) {
    Checker *k = s->map.k;
    Signature copy = {0};
    Binders originals = {0};
    EACH (i, signature.bound) {
        Binder *binder = signature.bound.at[i];
        if (map_get(&s->meanings, binder)) continue;
        PUSH(k->c->scratch, &originals, binder);
        PUSH(k->arena, &copy.bound, binder_copy(k, binder));
        substitute_binder_for(s, binder, LAST(copy.bound));
    }
    EACH (i, originals) {
        Binder *binder = copy.bound.at[i], *same_as = originals.at[i]->facts->same_as;
        if (binder->type) binder->type = limited(k, substitute_type(s, binder->type), binder);
        if (same_as) binder->facts->same_as = substitute_binder(s, same_as);
    }
    copy.module = module_copy(s, signature.module);
    return copy;
}

Binders mentioned_binders(Checker *k, Module *module, Binders candidates) {
    Map wanted = {0}, mentioned = {0};
    EACH (i, candidates) map_add(k->c->scratch, &wanted, candidates.at[i]);
    Binders met = {0}, kept = {0};
    Substitution probe = substitution(k);
    probe.unmet = &met;
    module_copy(&probe, module);
    EACH (i, met) {
        const Binder *binder = met.at[i];
        if (!map_get(&wanted, binder) || !map_add(k->c->scratch, &mentioned, binder)) continue;
        if (binder->type) substitute_type(&probe, binder->type);
        if (binder->facts->same_as) substitute_binder(&probe, binder->facts->same_as);
    }
    EACH (i, candidates) {
        if (map_get(&mentioned, candidates.at[i])) PUSH(k->arena, &kept, candidates.at[i]);
    }
    return kept;
}

void qualify_types(Checker *k, Name name, const Module *module, uint32_t first_id) {
    EACH (i, module->members) {
        const Member *member = module->members.at[i];
        if (member->signature || (member->binder && member->space != SPACE_TYPE)) continue;
        Binder *type = member->binder;
        if (type && (type->type || type->id < first_id)) continue;
        Name path = intern(k->c, arena_format(k->c->scratch, "%s.%s", name, member->id.name));
        if (type)
            type->name = path;
        else
            qualify_types(k, path, member->module, first_id);
    }
}

Binder *abstract_type_behind(Binder *member) {
    if (!member->type) return member;
    const Type *type = type_resolve(member->type);
    if (type->kind != TYPE_NAMED || type->named.args.len != member->params.len) return NULL;
    EACH (i, member->params) {
        TypeArg arg = type->named.args.at[i];
        const Type *given = arg.type ? type_resolve(arg.type) : NULL;
        if (given && given->kind != TYPE_NAMED) return NULL;
        if ((given ? given->named.binder : size_binder(arg.size)) != member->params.at[i])
            return NULL;
    }
    return type->named.binder;
}

bool type_params_fit(Binders required, Binders actual) {
    if (required.len != actual.len) return false;
    EACH (i, required) {
        if (required.at[i]->kind != actual.at[i]->kind || required.at[i]->lift > actual.at[i]->lift)
            return false;
    }
    return true;
}

static Binder *check_value_spec(Checker *k, Spec *spec) {
    size_t mark = scope_mark(k);
    Binder *binder = binder_new(k, BINDER_GLOBAL, spec->value.id);
    scope_declare_params(k, mark, spec->value.params, &binder->params);
    binder->type = check_type_exp(k, spec->value.type).type;
    scope_restore(k, mark);
    if (binder->type->kind == TYPE_EXISTS) {
        diag_error(k->c, binder->type->exists.sizes.at[0]->span,
                   "a size here can be anonymous only in a function's result; name it with `[n]`");
        binder->type = k->error;
    }
    return binder;
}

typedef struct {
    Signature signature;
    Module declared;
} SpecList;

static void add_spec(Checker *k, SpecList *list, Member member) {
    module_declare(k, &list->declared, member);
    module_add(k, list->signature.module, member);
    scope_add(k, member);
}

static void check_spec(Checker *k, SpecList *list, Spec *spec) {
    Binders *bound = &list->signature.bound;
    if (spec->kind == SPEC_VALUE) {
        PUSH(k->arena, bound, check_value_spec(k, spec));
        add_spec(k, list, (Member){SPACE_TERM, spec->value.id, .binder = LAST(*bound)});
    } else if (spec->kind == SPEC_TYPE) {
        Binder *binder = check_type_def(k, &spec->type);
        if (!binder->type) PUSH(k->arena, bound, binder);
        add_spec(k, list, (Member){SPACE_TYPE, spec->type.id, .binder = binder});
    } else if (spec->kind == SPEC_MODULE) {
        Signature inner = check_signature_exp(k, spec->module.signature);
        PUSH_ALL(k->arena, bound, inner.bound);
        add_spec(k, list, (Member){SPACE_TERM, spec->module.id, .module = inner.module});
    } else {
        Signature inner = check_signature_exp(k, spec->include);
        if (inner.module->functor)
            diag_error(k->c, spec->span, "the type of a parametric module cannot be included");
        PUSH_ALL(k->arena, bound, inner.bound);
        scope_open(k, inner.module);
        EACH (i, inner.module->members) {
            module_add(k, list->signature.module, *inner.module->members.at[i]);
        }
    }
}

static void find_members(Checker *k, const Module *module, Map *found) {
    if (module->functor) map_add(k->c->scratch, found, module->functor->binder);
    EACH (i, module->members) {
        const Member *member = module->members.at[i];
        if (member->module)
            find_members(k, member->module, found);
        else
            map_add(k->c->scratch, found, member->binder);
    }
}

// A value that was specified again is not required twice.
static void drop_shadowed_values(Checker *k, Signature *signature) {
    Map members = {0};
    find_members(k, signature->module, &members);
    size_t kept = 0;
    EACH (i, signature->bound) {
        Binder *binder = signature->bound.at[i];
        if (binder->kind == BINDER_TYPE || map_get(&members, binder))
            signature->bound.at[kept++] = binder;
    }
    signature->bound.len = kept;
}

Signature check_specs(Checker *k, Spec **specs, size_t count) {
    size_t mark = scope_mark(k);
    bool incomplete = k->scope.incomplete;
    SpecList list = {.signature.module = NEW(k->c->scratch, Module)};
    for (size_t i = 0; i < count; i++) check_spec(k, &list, specs[i]);
    scope_restore(k, mark);
    drop_shadowed_values(k, &list.signature);
    if (k->scope.incomplete != incomplete) list.signature = (Signature){.module = k->error_module};
    k->scope.incomplete = incomplete;
    return list.signature;
}

// The abstract type that a refinement names, or NULL after a report.
static Binder *refined_type(Checker *k, Signature base, Path path) {
    const Member *member = &(Member){.module = base.module};
    for (size_t i = 0; member && member->module && i < path.len; i++) {
        member = module_resolve(k, member->module, i + 1 == path.len ? SPACE_TYPE : SPACE_TERM,
                                path.at[i], i ? path.at[i - 1].name : NULL);
    }
    if (!member) return NULL;
    Binder *abstract = member->space == SPACE_TYPE ? abstract_type_behind(member->binder) : NULL;
    if (abstract && binders_contain(base.bound, abstract)) return abstract;
    diag_error(k->c, LAST(path).span, "`%s` is not an abstract type, so it cannot be refined",
               LAST(path).name);
    diag_note(k->c, member->id.span, "it is declared here");
    return NULL;
}

static Signature check_refinement(Checker *k, SignatureExp *exp) {
    Signature base = check_signature_exp(k, exp->with.base);
    Binder *abstract = refined_type(k, base, exp->with.path);
    TypeDef def = {LAST(exp->with.path), LIFT_FULL, exp->with.params, exp->with.definition};
    const Binder *definition = check_type_def(k, &def);
    if (abstract && !type_params_fit(abstract->params, definition->params)) {
        diag_error(k->c, def.id.span, "this refinement of `%s` has the wrong parameters",
                   def.id.name);
        diag_note(k->c, abstract->span, "it is declared here");
        abstract = NULL;
    }
    if (!abstract || definition->type == k->error) return (Signature){.module = k->error_module};
    Substitution s = substitution(k);
    substitute_type_for(&s, abstract, definition->params, definition->type);
    return signature_copy(&s, base);
}

static Signature check_functor_signature(Checker *k, SignatureExp *exp) {
    size_t mark = scope_mark(k);
    Identifier id = exp->functor.param_id;
    Functor *functor = NEW(k->c->scratch, Functor);
    functor->binder = binder_new(k, BINDER_FUNCTOR, (Identifier){"functor", exp->span});
    functor->param = check_signature_exp(k, exp->functor.param);
    if (id.name) scope_add(k, (Member){SPACE_TERM, id, .module = functor->param.module});
    functor->result = check_signature_exp(k, exp->functor.result);
    scope_restore(k, mark);
    Signature signature = {.module = NEW(k->c->scratch, Module)};
    signature.module->functor = functor;
    PUSH(k->arena, &signature.bound, functor->binder);
    return signature;
}

Signature check_signature_exp(Checker *k, SignatureExp *exp) {
    switch (exp->kind) {
    case SIGNATURE_EXP_SPECS: return check_specs(k, exp->specs.at, exp->specs.len);
    case SIGNATURE_EXP_WITH: return check_refinement(k, exp);
    case SIGNATURE_EXP_FUNCTOR: return check_functor_signature(k, exp);
    case SIGNATURE_EXP_NAME: break;
    }
    const Member *member = scope_resolve(k, SPACE_SIGNATURE, exp->name, NULL);
    if (!member) return (Signature){.module = k->error_module};
    Substitution s = substitution(k);
    return signature_copy(&s, *member->signature);
}
