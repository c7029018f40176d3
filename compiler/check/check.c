// check.c: checks files, declarations and module expressions, in order, and emits the program's
// items as it goes.
#include <string.h>

#include "compiler/check/modules.h"

typedef struct {
    const char *spelling;
    PrimSet operands;
    bool yields_bool;
} BuiltinInfo;

#define BUILTIN_INFO(id, spelling, operands, yields_bool) {spelling, PRIMS_##operands, yields_bool},
static const BuiltinInfo builtin_info[] = {BUILTINS(BUILTIN_INFO)};

static Module *check_module_exp(Checker *k, ModuleExp *exp);

// The declarations of one file or one pair of braces.
typedef struct {
    Module *exported, declared;
    SourceProgram *program; // Set at the top of the main file, where entry points are.
    bool nested;
} Body;

static void add_member(Checker *k, Body *body, const Dec *dec, Member member) {
    if (!dec->local) {
        module_declare(k, &body->declared, member);
        module_add(k, body->exported, member);
    }
    scope_add(k, member);
}

static bool is_entry_point(const Body *body, const ValueDef *def) {
    return body->program && (def->declared_entry || !strcmp(def->id.name, "main"));
}

static void check_value_dec(Checker *k, Body *body, const Dec *dec) {
    ValueDef *def = dec->value;
    if (def->declared_entry && body->nested)
        diag_error(k->c, def->id.span, "an entry point cannot be declared inside a module");
    bool is_entry = is_entry_point(body, def);
    check_value_def(k, def, is_entry);
    emit_item(k, (Item){ITEM_VALUE, .value = def});
    if (is_entry) PUSH(k->arena, &body->program->entry_points, def);
    add_member(k, body, dec, (Member){SPACE_TERM, def->id, .binder = def->binder});
}

static void check_open(Checker *k, Body *body, const Dec *dec) {
    const Module *module = check_module_exp(k, dec->open);
    if (module->functor) {
        diag_error(k->c, dec->open->span, "a parametric module cannot be opened");
        module = k->error_module;
    }
    scope_open(k, module);
    if (!dec->local)
        EACH (i, module->members) module_add(k, body->exported, *module->members.at[i]);
}

static void check_dec(Checker *k, Body *body, Dec *dec) {
    switch (dec->kind) {
    case DEC_VALUE: check_value_dec(k, body, dec); break;
    case DEC_TYPE:
        add_member(k, body, dec,
                   (Member){SPACE_TYPE, dec->type.id, .binder = check_type_def(k, &dec->type)});
        break;
    case DEC_MODULE: {
        uint32_t first_id = k->binder_count + 1;
        Module *module = check_module_exp(k, dec->module.body);
        if (dec->module.body->kind != MODULE_EXP_NAME &&
            dec->module.body->kind != MODULE_EXP_IMPORT)
            qualify_types(k, dec->module.id.name, module, first_id);
        add_member(k, body, dec, (Member){SPACE_TERM, dec->module.id, .module = module});
        break;
    }
    case DEC_SIGNATURE: {
        Signature *signature = NEW(k->c->scratch, Signature);
        *signature = check_signature_exp(k, dec->signature.body);
        add_member(k, body, dec,
                   (Member){SPACE_SIGNATURE, dec->signature.id, .signature = signature});
        break;
    }
    case DEC_OPEN: check_open(k, body, dec); break;
    }
}

// Only what follows in the same file or braces can use a `local` definition.
static void warn_of_unused_definitions(Checker *k, Decs decs, const Body *body) {
    EACH (i, decs) {
        if (decs.at[i]->kind != DEC_VALUE || !decs.at[i]->local) continue;
        const ValueDef *def = decs.at[i]->value;
        if (!is_entry_point(body, def)) warn_if_unused(k, def->binder);
    }
}

static Module *check_decs(Checker *k, Decs decs, Body body) {
    size_t mark = scope_mark(k);
    bool incomplete = k->scope.incomplete;
    body.exported = NEW(k->c->scratch, Module);
    EACH (i, decs) check_dec(k, &body, decs.at[i]);
    if (k->in_main_file && !k->c->error_count) warn_of_unused_definitions(k, decs, &body);
    scope_restore(k, mark);
    if (k->scope.incomplete != incomplete) body.exported = k->error_module;
    k->scope.incomplete = incomplete;
    return body.exported;
}

static void list_bound(Checker *k, const Item *item, Binders *bound) {
    switch (item->kind) {
    case ITEM_VALUE:
        PUSH(k->arena, bound, item->value->binder);
        PUSH_ALL(k->arena, bound, item->value->unknowns);
        break;
    case ITEM_TYPE: PUSH(k->arena, bound, item->type.binder); break;
    case ITEM_FUNCTOR: PUSH(k->arena, bound, item->functor.binder); break;
    case ITEM_APPLY: PUSH_ALL(k->arena, bound, item->apply.results); break;
    }
}

static Module *check_functor(Checker *k, ModuleExp *exp) {
    size_t mark = scope_mark(k);
    uint32_t first_id = k->binder_count + 1;
    Identifier id = exp->functor.param_id;
    Functor *functor = NEW(k->c->scratch, Functor);
    functor->binder = binder_new(k, BINDER_FUNCTOR, (Identifier){"functor", exp->span});
    functor->param = check_signature_exp(k, exp->functor.param);
    qualify_types(k, id.name, functor->param.module, first_id);
    scope_add(k, (Member){SPACE_TERM, id, .module = functor->param.module});
    Items body = {0}, *outer = k->items;
    k->items = &body;
    functor->result.module = check_module_exp(k, exp->functor.body);
    k->items = outer;
    scope_restore(k, mark);
    bool applies_others = false;
    EACH (i, body) {
        list_bound(k, body.at[i], &functor->result.bound);
        applies_others |= body.at[i]->kind == ITEM_APPLY;
    }
    // Or what is private to each would pile up through a chain of them.
    if (applies_others)
        functor->result.bound = mentioned_binders(k, functor->result.module, functor->result.bound);
    emit_item(k, (Item){ITEM_FUNCTOR, .functor = {functor->binder, functor->param.bound,
                                                  functor->result.bound, body}});
    Module *module = NEW(k->c->scratch, Module);
    module->functor = functor;
    return module;
}

static Module *check_application(Checker *k, ModuleExp *exp) {
    Module *module = check_module_exp(k, exp->apply.functor);
    Module *argument = check_module_exp(k, exp->apply.argument);
    if (module->functor)
        return apply_functor(k, module->functor, argument, exp->apply.argument->span);
    if (module != k->error_module)
        diag_error(k->c, exp->apply.functor->span, "this module takes no parameter");
    return k->error_module;
}

static Module *check_module_name(Checker *k, const ModuleExp *exp) {
    Module *module = scope_resolve_module(k, exp->name);
    if (module != k->intrinsics) return module;
    diag_error(k->c, exp->span, "`intrinsics` cannot be used in a module expression");
    return k->error_module;
}

static Module *check_module_exp(Checker *k, ModuleExp *exp) {
    switch (exp->kind) {
    case MODULE_EXP_NAME: return check_module_name(k, exp);
    case MODULE_EXP_DECS: return check_decs(k, exp->decs, (Body){.nested = true});
    case MODULE_EXP_IMPORT: return map_get(&k->file_modules, exp->import.file);
    case MODULE_EXP_FUNCTOR: return check_functor(k, exp);
    case MODULE_EXP_APPLY: return check_application(k, exp);
    case MODULE_EXP_ASCRIBE: break;
    }
    Module *module = check_module_exp(k, exp->ascribe.module);
    Signature signature = check_signature_exp(k, exp->ascribe.signature);
    return ascribe_module(k, module, signature, exp->ascribe.signature->span);
}

static void define_builtin_member(Checker *k, Module *module, Space space, Binder *binder) {
    Member member = {space, {.name = binder->name}, .binder = binder};
    scope_add(k, member);
    module_add(k, module, member);
}

static Binder *builtin_binder(Checker *k, BinderKind kind, const char *name) {
    return binder_new(k, kind, (Identifier){.name = intern(k->c, name)});
}

// The primitive types and the overloaded operators, in scope and as a module.
static Module *define_builtins(Checker *k) {
    Module *module = NEW(k->c->scratch, Module);
    for (PrimType prim = 0; prim < (PrimType)PRIM_TYPE_COUNT; prim++) {
        Binder *binder = builtin_binder(k, BINDER_TYPE, prim_type_name(prim));
        binder->type = k->prims[prim] = type_new(k, (Type){TYPE_PRIM, .prim = prim});
        define_builtin_member(k, module, SPACE_TYPE, binder);
    }
    for (Builtin builtin = 0; builtin < BUILTIN_COUNT; builtin++) {
        BuiltinInfo info = builtin_info[builtin];
        Binder *binder = k->builtins[builtin] = builtin_binder(k, BINDER_BUILTIN, info.spelling);
        binder->builtin = builtin;
        PUSH(k->arena, &binder->params, builtin_binder(k, BINDER_TYPE, "t"));
        binder->params.at[0]->facts->prims = info.operands;
        Type *operand = type_of_binder(k, binder->params.at[0], (TypeArgs){0});
        Type *result = info.yields_bool ? k->prims[PRIM_BOOL] : operand;
        binder->type = type_function(k, operand, type_function(k, operand, result));
        define_builtin_member(k, module, SPACE_TERM, binder);
    }
    return module;
}

static void add_intrinsics_to_scope(Checker *k, Module *module) {
    k->intrinsics = module;
    scope_add(k, (Member){SPACE_TERM, {.name = intern(k->c, "intrinsics")}, .module = module});
}

// The rest have unchecked preconditions, which only the standard library is trusted with.
static bool is_public_intrinsic(Name name) {
    static const char public_prefixes[][16] = {"acc", "scatter_stream", "hist_stream",
                                               "flat_index_", "flat_update_"};
    for (size_t i = 0; i < COUNT_OF(public_prefixes); i++) {
        if (!strncmp(name, public_prefixes[i], strlen(public_prefixes[i]))) return true;
    }
    return false;
}

// Puts all of `intrinsics` in scope, and gives the part of it that is for every program.
static Module *define_intrinsics(Checker *k, const SourceProgram *program) {
    Module *public = define_builtins(k);
    Signature all = check_specs(k, program->intrinsics.at, program->intrinsics.len);
    EACH (i, all.bound) all.bound.at[i]->kind = BINDER_INTRINSIC;
    EACH (i, public->members) module_add(k, all.module, *public->members.at[i]);
    EACH (i, all.module->members) {
        const Member *member = all.module->members.at[i];
        if (is_public_intrinsic(member->id.name)) module_add(k, public, *member);
    }
    k->copy = module_find(all.module, SPACE_TERM, intern(k->c, "copy"))->binder;
    add_intrinsics_to_scope(k, all.module);
    return public;
}

bool check_program(Compilation *c, SourceProgram *program) {
    size_t errors = c->error_count;
    Checker *k = NEW(c->scratch, Checker);
    *k = (Checker){.c = c, .arena = c->arena, .items = &program->items, .current.sizing = true};
    k->unit = type_tuple(k, (Types){0});
    k->error = type_new(k, (Type){.kind = TYPE_ERROR});
    k->error_binder = builtin_binder(k, BINDER_GLOBAL, "_");
    k->error_binder->type = k->error;
    k->error_module = NEW(c->scratch, Module);
    Module *public_intrinsics = define_intrinsics(k, program), *all_intrinsics = k->intrinsics;
    EACH (i, program->files) {
        const SourceFile *file = program->files.at[i];
        Module *allowed =
            source_of(&c->sources, file->source)->builtin ? all_intrinsics : public_intrinsics;
        if (k->intrinsics != allowed) add_intrinsics_to_scope(k, allowed);
        k->in_main_file = i + 1 == program->files.len;
        Module *module =
            check_decs(k, file->decs, (Body){.program = k->in_main_file ? program : NULL});
        map_put(c->scratch, &k->file_modules, file, module);
        if (file->is_prelude) scope_open(k, module);
    }
    return c->error_count == errors;
}
