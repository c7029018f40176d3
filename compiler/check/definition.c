// definition.c: takes a top-level definition through the checker's steps, and holds it to the rules
// for recursive functions, constants and entry points.
#include "compiler/check/infer.h"
#include "compiler/check/sizes.h"

void definition_begin(Checker *k) {
    Definition *current = &k->current;
    *current = (Definition){
        .errors_before = k->c->error_count,
        .variables = {current->variables.at, 0, current->variables.cap},
        .demands = {current->demands.at, 0, current->demands.cap},
        .locals = {current->locals.at, 0, current->locals.cap},
        .solved = {current->solved.at, 0, current->solved.cap},
    };
}

// Older programs write `def f x = ... f ...` for an earlier f, so that meaning comes first.
static void infer_definition(Checker *k, ValueDef *def) {
    size_t mark = scope_mark(k);
    const Member *earlier = scope_find(k, SPACE_TERM, def->id.name);
    if (def->params.len && !earlier) scope_declare(k, mark, def->binder);
    if (def->params.len && earlier && k->in_main_file) k->current.shadowed_self = earlier->binder;
    infer_function(k, def);
    scope_restore(k, mark);
    finish_inference(k, def->binder);
}

void warn_if_unused(Checker *k, const Binder *binder) {
    if (!binder->facts->used && binder->name[0] != '_')
        diag_warning(k->c, binder->span, "`%s` is never used", binder->name);
}

// Functions are resolved at compile time, so recursion must not make new ones.
static void check_recursive_call(Checker *k, const Exp *use, Exps args) {
    const ValueDef *def = k->current.def;
    EACH (i, def->params) {
        const Pattern *param = def->params.at[i];
        if (!type_may_be_function(param->type)) continue;
        if (args.len < def->params.len) {
            diag_error(k->c, use->span, "a recursive use of `%s` must be given all its arguments",
                       def->id.name);
        } else if (!size_binder(args.at[i]) ||
                   size_binder(args.at[i]) != pattern_whole_binder(param)) {
            diag_error(k->c, args.at[i]->span,
                       "a recursive call must pass its function parameter on unchanged");
        } else {
            continue;
        }
        diag_note(k->c, param->span, "this parameter may be a function");
        return;
    }
}

static void find_recursive_calls(Exp **operand, void *data) {
    Checker *k = data;
    Exp *exp = *operand;
    const Exp *head = exp->kind == EXP_APPLY ? exp->apply.function : exp;
    if (head->kind != EXP_NAME || head->name.binder != k->current.def->binder) {
        exp_each_operand(exp, find_recursive_calls, k);
        return;
    }
    Exps args = head == exp ? (Exps){0} : exp->apply.args;
    check_recursive_call(k, head, args);
    EACH (i, args) find_recursive_calls(&args.at[i], k);
}

// After a use was sized, an anonymous size may have been found to depend on a size parameter. That
// parameter has another value in the call, so the use's type must be checked again.
static void recheck_recursive_use(Checker *k, const Exp *use, size_t declared) {
    Binders params = {use->name.binder->params.at, declared, 0};
    Type *type = instantiate(k, k->current.assumed_type, params, use->name.args);
    if (types_unify(k, use->type, type)) return;
    diag_error(k->c, use->span, "`%s` is used at the type `%s`, but here it has the type `%s`",
               use->name.binder->name, show_type(k, use->type), show_type(k, type));
    explain_mismatch(k);
}

// `declared` parameters were known when the uses were sized; the rest they leave as they are.
static void finish_recursion(Checker *k, ValueDef *def, size_t declared) {
    EACH (i, k->current.recursive_uses) {
        Exp *use = k->current.recursive_uses.at[i];
        if (declared) recheck_recursive_use(k, use, declared);
        TypeArgs args = identity_args(k, def->binder->params);
        for (size_t j = 0; j < declared; j++) args.at[j] = use->name.args[j];
        use->name.args = args.at;
    }
    if (type_may_be_function(def->result_type)) {
        diag_error(k->c, def->result ? def->result->span : def->id.span,
                   "the recursive function `%s` cannot return a function; give it more parameters",
                   def->id.name);
        return;
    }
    find_recursive_calls(&def->body, k);
}

// A constant is computed once, so the sizes that it hides are the same at every use.
static void finish_constant(Checker *k, ValueDef *def) {
    Binder *binder = def->binder;
    Binders unknowns = {0};
    Type *type = open_existentials(k, binder->type, ROLE_NAMED, def->id.span,
                                   "a size of this constant", &unknowns);
    if (!binder->params.len) {
        EACH (i, unknowns) unknowns.at[i]->facts->stamp = 0;
        binder->type = type;
        def->unknowns = unknowns;
    }
    for (size_t i = 0; unknowns.len && i < binder->params.len; i++) {
        if (binder->params.at[i]->kind != BINDER_SIZE) continue;
        diag_error(k->c, def->id.span,
                   "a constant cannot have both size parameters and existential sizes: `%s`",
                   show_type(k, binder->type));
        return;
    }
}

static void check_entry_point(Checker *k, const ValueDef *def) {
    const Binder *binder = def->binder;
    const char *fault = NULL;
    Exps given = {0};
    Type *type = type_resolve(binder->type);
    for (; type->kind == TYPE_FUNCTION; type = type_resolve(type->function.result)) {
        Exps sizes = value_sizes(k, type->function.param, true);
        PUSH_ALL(k->c->scratch, &given, sizes);
        if (type_may_be_function(type->function.param)) fault = "take a function";
    }
    if (type_may_be_function(type)) fault = "return a value that holds a function";
    const Binder *unreadable = NULL;
    EACH (i, binder->params) {
        const Binder *param = binder->params.at[i];
        if (param->kind == BINDER_TYPE)
            fault = "be polymorphic";
        else if (!sizes_witness(given, param))
            unreadable = param;
    }
    if (!fault && !unreadable) return;
    diag_error(k->c, def->id.span, "an entry point cannot %s",
               fault ? fault : "have a size parameter that is not the size of an argument");
    diag_note(k->c, (Span){0}, "`%s` has the type `%s`", binder->name, show_type(k, binder->type));
    if (!fault) explain_size(k, unreadable);
}

static void size_definition(Checker *k, ValueDef *def) {
    size_t declared = def->binder->params.len;
    size_function(k, def);
    finish_sizing(k);
    if (definition_failed(k)) return;
    if (def->recursive) finish_recursion(k, def, declared);
    if (!def->params.len) finish_constant(k, def);
}

void check_value_def(Checker *k, ValueDef *def, bool is_entry) {
    definition_begin(k);
    def->binder = binder_new(k, BINDER_GLOBAL, def->id);
    k->current.def = def;
    infer_definition(k, def);
    if (!definition_failed(k)) size_definition(k, def);
    if (!definition_failed(k)) check_causality(k, def);
    bool has_type = !definition_failed(k);
    if (has_type) {
        check_consumption(k, def);
        if (is_entry) check_entry_point(k, def);
    } else {
        def->binder->type = k->error;
        def->binder->params.len = 0;
    }
    if (k->in_main_file && !definition_failed(k))
        EACH (i, k->current.locals) warn_if_unused(k, k->current.locals.at[i]);
    k->current.def = NULL;
    k->current.sizing = true;
}
