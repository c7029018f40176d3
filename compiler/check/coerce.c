// coerce.c: defines a value of a module type in terms of the module's own value.
//
// Usually that is `def f = implementation`, instantiated. Two cases need `def f x = implementation
// x`: a parameter of a size-lifted type, whose sizes the implementation may take as size
// parameters; and a starred tuple of which the implementation stars only a part, which the language
// accepts, and which is made true with a copy.
#include "compiler/check/infer.h"
#include "compiler/check/modules.h"

static Exp *new_name(Checker *k, Binder *binder, Span span) {
    Exp name = {EXP_NAME, span, .name.binder = binder};
    return arena_copy(k->arena, &name, 1, sizeof name);
}

typedef struct {
    size_t arity; // How many parameters the definition must name.
    bool copies;
} Expansion;

static Expansion plan_expansion(Type *expected, Type *found, bool is_polymorphic) {
    Expansion expansion = {0};
    for (size_t arity = 1;; arity++) {
        expected = type_resolve(expected);
        found = type_skeleton(found);
        if (expected->kind != TYPE_FUNCTION) return expansion;
        Stars *fresh = found->function.fresh;
        expansion.copies = stars_any(fresh) && !type_may_be_function(expected->function.result) &&
                           !stars_cover(fresh, expected->function.fresh, expected->function.result);
        if (expansion.copies || (is_polymorphic && type_hides_sizes(expected->function.param)))
            expansion.arity = arity;
        expected = expected->function.result;
        found = found->function.result;
    }
}

// Adds the parameters to `def` and the arguments to its body. Gives the type that the
// implementation must then have.
static Type *expand(Checker *k, ValueDef *def, Type *type, Expansion expansion) {
    if (def->params.len == expansion.arity) return def->body->type = def->result_type = type;
    Type arrow = *type_resolve(type);
    Binder *name = arrow.function.binder;
    if (!name) {
        name = binder_new(k, BINDER_LOCAL, (Identifier){"argument", def->span});
        name->type = arrow.function.param;
    }
    Pattern pattern = {PATTERN_NAME, def->span, arrow.function.param, .name = {name->name, name}};
    PUSH(k->arena, &def->params, arena_copy(k->arena, &pattern, 1, sizeof pattern));
    Exp *arg = new_name(k, name, def->span);
    arg->type = arrow.function.param =
        size_result(k, arg, arrow.function.param, "a size that the module type hides");
    PUSH(k->arena, &def->body->apply.args, arg);
    if (expansion.copies) arrow.function.fresh = NULL;
    arrow.function.result = expand(k, def, arrow.function.result, expansion);
    return type_new(k, arrow);
}

// A size that the module type hides and the implementation leaves open can be anything.
static void choose_hidden_sizes(Checker *k, const Exp *name) {
    EACH (i, name->name.binder->params) {
        Binders free = free_in_arg(k, name->name.args[i]);
        EACH (j, free) {
            if (free.at[j]->facts->role == ROLE_FLEXIBLE)
                free.at[j]->solution = size_constant(k, 0);
        }
    }
}

ValueDef *coerce_value(Checker *k, Binder *given, Type *expected, Identifier id, Span span) {
    Exp *name = new_name(k, given, span);
    definition_begin(k);
    bool fits = skeletons_unify(k, expected, infer_instance(k, name));
    if (fits) finish_inference(k, NULL);
    k->current.sizing = true;
    if (!fits || definition_failed(k)) return NULL;
    ValueDef *def = NEW(k->arena, ValueDef);
    *def = (ValueDef){.id = id, .span = span, .body = name, .result_type = expected};
    Expansion expansion = plan_expansion(expected, name->type, given->params.len);
    if (expansion.arity) {
        def->body = NEW(k->arena, Exp);
        *def->body = (Exp){EXP_APPLY, span, .apply.function = name};
        expected = expand(k, def, expected, expansion);
    }
    if (!types_unify(k, expected, size_exp(k, name))) return NULL;
    finish_sizing(k);
    choose_hidden_sizes(k, name);
    if (expansion.copies) exp_wrap_in_copy(k, def->body);
    return def;
}
