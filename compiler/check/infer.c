// infer.c: resolves the names in an expression and infers its type, sizes aside. After an error it
// goes on with the error type, which matches anything, so that one mistake gives one message.
#include "compiler/check/infer.h"
#include "compiler/check/modules.h"

static void expect_exp(Checker *k, Exp *exp, Type *expected) {
    expect_type(k, exp->span, expected, infer_exp(k, exp));
}

static Type *infer_among(Checker *k, Exp *exp, PrimSet prims) {
    Type *type = infer_exp(k, exp);
    return expect_among(k, exp->span, prims, type) ? type : k->error;
}

static Type *instantiate_param(Checker *k, const Exp *name, const Binder *param) {
    const Binder *binder = name->name.binder;
    Type *type = variable_new(k, name->span);
    Demand needed = {.type = type, .span = name->span, .param = param};
    if (binder->kind == BINDER_BUILTIN) {
        type->variable.facts->prims = param->facts->prims;
        needed.kind = DEMAND_EQUALITY;
        if (!type->variable.facts->prims) demand(k, needed);
    } else if (param->lift != LIFT_FULL) {
        needed.kind = param->lift == LIFT_NONE ? DEMAND_UNLIFTED : DEMAND_NO_FUNCTION;
        demand(k, needed);
    }
    return type;
}

Type *infer_instance(Checker *k, Exp *name) {
    Binder *binder = name->name.binder;
    ValueDef *current = k->current.def;
    binder->facts->used = true;
    k->current.poisoned |= binder->type == k->error;
    if (current && binder == current->binder) { // Recursion is monomorphic in types.
        current->recursive = true;
        return name->type = binder->type;
    }
    if (!binder->params.len) return name->type = binder->type;
    name->name.args = NEW_ARRAY(k->arena, TypeArg, binder->params.len);
    EACH (i, binder->params) {
        if (binder->params.at[i]->kind == BINDER_TYPE)
            name->name.args[i].type = instantiate_param(k, name, binder->params.at[i]);
    }
    return name->type = instantiate(k, binder->type, binder->params, name->name.args);
}

static Type *infer_field(Checker *k, Type *record, Identifier field) {
    record = type_skeleton(record);
    if (record->kind == TYPE_ERROR) return record;
    Type *type = record->kind == TYPE_RECORD ? type_field(record, field.name) : NULL;
    if (type) return type;
    if (record->kind == TYPE_VARIABLE) {
        type = variable_new(k, field.span);
        Type *wanted =
            variable_with_field(k, field.span, TYPE_RECORD, (TypeField){field.name, type});
        if (skeletons_unify(k, record, wanted)) return type;
    }
    diag_error(k->c, field.span, "the type `%s` has no field `%s`", show_type(k, record),
               field.name);
    if (record->kind == TYPE_RECORD) suggest_field(k, field.name, record);
    return k->error;
}

static Binder *resolve_value(Checker *k, Path path, size_t *used) {
    const Member *member = scope_resolve(k, SPACE_TERM, path, used);
    if (!member) return k->error_binder;
    Identifier id = path.at[*used - 1];
    if (member->module) {
        if (member->module != k->error_module)
            diag_error(k->c, id.span, "`%s` is a module, not a value", id.name);
        return k->error_binder;
    }
    if (!member->binder->type) {
        diag_error(k->c, id.span, "`%s` cannot be used in its own type", id.name);
        return k->error_binder;
    }
    if (id.name[0] == '_') {
        diag_error(k->c, id.span, "`%s` cannot be used, as it starts with an underscore", id.name);
    } else if (*used == 1 && member->binder == k->current.shadowed_self) {
        diag_warning(k->c, id.span, "`%s` means its earlier definition here, and is not recursive",
                     id.name);
        k->current.shadowed_self = NULL;
    }
    return member->binder;
}

static Type *infer_name(Checker *k, Exp *exp) {
    Path path = exp->name.path;
    size_t used = path.len;
    exp->name.binder = resolve_value(k, path, &used);
    exp->name.path.len = exp->name.path.cap = used;
    infer_instance(k, exp);
    Span whole = exp->span;
    for (size_t i = used; i < path.len; i++) {
        Exp *record = arena_copy(k->arena, exp, 1, sizeof *exp);
        record->span = span_join(path.at[0].span, path.at[i - 1].span);
        *exp = (Exp){.kind = EXP_PROJECT, .span = whole, .project = {record, path.at[i]}};
        exp->type = infer_field(k, record->type, path.at[i]);
    }
    return exp->type;
}

static Type *infer_record(Checker *k, Exp *exp) {
    TypeFields fields = {0};
    Span *spans = NEW_ARRAY(k->c->scratch, Span, exp->fields.len);
    EACH (i, exp->fields) {
        ExpField field = exp->fields.at[i];
        PUSH(k->c->scratch, &fields, (TypeField){field.id.name, infer_exp(k, field.value)});
        spans[i] = field.id.span;
    }
    return type_with_written_fields(k, TYPE_RECORD, fields, spans);
}

static Type *infer_element(Checker *k, Exp *exp, Type *hint) {
    if (exp->kind == EXP_LITERAL)
        return exp->type = infer_literal(k, &exp->literal, exp->span, hint);
    bool negative_number = exp->kind == EXP_NEGATE && exp->operand->kind == EXP_LITERAL &&
                           exp->operand->literal.kind != LITERAL_BOOL;
    return negative_number ? exp->type = infer_element(k, exp->operand, hint) : infer_exp(k, exp);
}

static Type *infer_array(Checker *k, Exp *exp) {
    Exps elements = exp->elements;
    Type *element = elements.len ? infer_exp(k, elements.at[0]) : variable_new(k, exp->span);
    for (size_t i = 1; i < elements.len; i++) {
        if (expect_type(k, elements.at[i]->span, element,
                        infer_element(k, elements.at[i], element)))
            continue;
        diag_note(k->c, elements.at[0]->span, "all elements must have the type of the first");
        element = k->error;
    }
    demand(k, (Demand){DEMAND_UNLIFTED, element, exp->span, .subject = "an array element"});
    return type_array(k, NULL, element);
}

static Type *infer_range(Checker *k, Exp *exp) {
    Type *type = infer_among(k, exp->range.start, PRIMS_SIGNED);
    Exp *others[] = {exp->range.second, exp->range.end};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (others[i] && !expect_type(k, others[i]->span, type, infer_exp(k, others[i])))
            diag_note(k->c, exp->range.start->span, "a range has the type of its start");
    }
    return type_array(k, NULL, type);
}

static Type *infer_constructor_exp(Checker *k, Exp *exp) {
    Types payload = {0};
    EACH (i, exp->constructor.payload) {
        PUSH(k->c->scratch, &payload, infer_exp(k, exp->constructor.payload.at[i]));
    }
    return infer_constructor(k, (Identifier){exp->constructor.name, exp->span}, payload);
}

// NULL if the type is not an array's.
static Type *element_type(Checker *k, Type *array, Span span) {
    array = type_skeleton(array);
    if (array->kind == TYPE_ERROR) return array;
    if (array->kind == TYPE_ARRAY) return array->array.element;
    Type *element = variable_new(k, span);
    demand(k, (Demand){DEMAND_UNLIFTED, element, span, .subject = "an array element"});
    return skeletons_unify(k, array, type_array(k, NULL, element)) ? element : NULL;
}

static Type *infer_subscripts(Checker *k, Type *array, Subscripts subscripts, Span span) {
    Type *type = array;
    size_t slices = 0;
    EACH (i, subscripts) {
        Subscript subscript = subscripts.at[i];
        Exp *bounds[] = {subscript.start, subscript.end, subscript.stride};
        for (size_t j = 0; subscript.is_slice && j < COUNT_OF(bounds); j++) {
            if (bounds[j]) expect_exp(k, bounds[j], k->prims[PRIM_I64]);
        }
        if (!subscript.is_slice) infer_among(k, subscript.start, PRIMS_SIGNED);
        slices += subscript.is_slice;
        type = element_type(k, type, span);
        if (type) continue;
        if (!i)
            diag_error(k->c, span, "expected an array, found `%s`", show_type(k, array));
        else
            diag_error(k->c, span, "%zu subscripts are too many for `%s`", subscripts.len,
                       show_type(k, array));
        type = k->error;
    }
    while (slices--) type = type_array(k, NULL, type);
    return type;
}

static Type *infer_update(Checker *k, Exp *exp) {
    Exp *target = exp->update.target, *value = exp->update.value;
    Type *part = infer_exp(k, target);
    EACH (i, exp->update.steps) {
        UpdateStep step = exp->update.steps.at[i];
        part = step.field.name ? infer_field(k, part, step.field)
                               : infer_subscripts(k, part, step.subscripts, target->span);
    }
    if (!expect_type(k, value->span, part, infer_exp(k, value)))
        diag_note(k->c, target->span, "it replaces a part of this `%s`",
                  show_type(k, target->type));
    return target->type;
}

void note_parameter(Checker *k, const Exp *function, size_t index) {
    const char *name = show_name_of(k, function, "the function");
    const ValueDef *def = function->kind == EXP_NAME ? function->name.binder->facts->def : NULL;
    if (def && index < def->params.len && !source_of(&k->c->sources, def->span.file)->builtin) {
        diag_note(k->c, def->params.at[index]->span, "%s declares the parameter here", name);
    } else {
        diag_note(k->c, function->span, "it is argument %zu of %s, which here has the type `%s`",
                  index + 1, name, show_type(k, function->type));
    }
}

// NULL if the type is not a function's.
static Type *as_function(Checker *k, Type *type, Span span) {
    type = type_skeleton(type);
    if (type->kind == TYPE_FUNCTION) return type;
    if (type->kind == TYPE_ERROR) return type_function(k, type, type);
    Type *param = variable_new(k, span);
    Type *function = type_function(k, param, variable_new(k, span));
    return skeletons_unify(k, type, function) ? function : NULL;
}

static void report_extra_argument(Checker *k, const Exp *function, size_t index, Span span) {
    const char *name = show_name_of(k, function, "this");
    const char *type = show_type(k, function->type);
    if (!index) {
        diag_error(k->c, function->span, "%s is not a function: its type is `%s`", name, type);
        return;
    }
    diag_error(k->c, span, "too many arguments: the function takes %zu", index);
    diag_note(k->c, function->span, "%s has the type `%s`", name, type);
}

// Applies `type`, which is what remains of `function` after `index` arguments, to `arg`. That and
// the `first` argument are NULL where a section leaves them out.
static Type *infer_argument(Checker *k, Exp *function, Type *type, size_t index, Exp *arg,
                            const Exp *first) {
    Type *found = arg ? infer_exp(k, arg) : NULL;
    Type *arrow = as_function(k, type, function->span);
    if (!arrow) {
        report_extra_argument(k, function, index, arg ? arg->span : function->span);
        return type_function(k, k->error, k->error);
    }
    if (!arg || expect_type(k, arg->span, arrow->function.param, found)) return arrow;
    if (index && first && function->kind == EXP_NAME &&
        function->name.binder->kind == BINDER_BUILTIN) {
        diag_note(k->c, first->span, "the operands of `%s` must have one type, and this is `%s`",
                  function->name.binder->name, show_type(k, first->type));
    } else {
        note_parameter(k, function, index);
    }
    return type_function(k, k->error, k->error);
}

static Type *infer_apply(Checker *k, Exp *exp) {
    Exp *function = exp->apply.function;
    Exps args = exp->apply.args;
    Type *type = infer_exp(k, function);
    EACH (i, args) {
        type = infer_argument(k, function, type, i, args.at[i], args.at[0])->function.result;
    }
    return type;
}

static Type *infer_section(Checker *k, Exp *exp) {
    Exp *function = exp->section.function, *operand = exp->section.operand;
    bool left = exp->section.operand_is_left;
    Type *first =
        infer_argument(k, function, infer_exp(k, function), 0, left ? operand : NULL, NULL);
    Type *second =
        infer_argument(k, function, first->function.result, 1, left ? NULL : operand, NULL);
    return left ? second : type_function(k, first->function.param, second->function.result);
}

Type *infer_function(Checker *k, ValueDef *def) {
    size_t mark = scope_mark(k);
    scope_declare_params(k, mark, def->type_params, def->binder ? &def->binder->params : NULL);
    EACH (i, def->params) infer_pattern(k, def->params.at[i], NULL, mark, (Span){0});
    Type *result = def->result ? type_from_exp(k, def->result).type : variable_new(k, def->span);
    Type *type = result;
    EACH_REVERSE (i, def->params) type = type_function(k, def->params.at[i]->type, type);
    def->result_type = result;
    if (def->binder) {
        def->binder->type = type;
        def->binder->facts->def = def;
    }
    Exp *body = def->body;
    Type *found = infer_exp(k, body);
    if (!expect_type(k, result_span(body), result, found) && def->result)
        diag_note(k->c, def->result->span, "the result's type is declared here");
    scope_restore(k, mark);
    return type;
}

static void infer_binding(Checker *k, Exp *exp) {
    if (exp->kind == EXP_LET_FUNCTION) {
        ValueDef *def = exp->let_function.def;
        def->binder = binder_new(k, BINDER_LOCAL, def->id);
        infer_function(k, def);
        scope_declare(k, scope_mark(k), def->binder);
        PUSH(k->c->scratch, &k->current.locals, def->binder);
        return;
    }
    Type *type = infer_exp(k, exp->let.value);
    size_t group = scope_mark(k);
    scope_declare_params(k, group, exp->let.sizes, NULL);
    infer_pattern(k, exp->let.pattern, type, group, exp->let.value->span);
}

static Type *infer_lets(Checker *k, Exp *exp) {
    size_t mark = scope_mark(k);
    Exp *body = exp;
    for (; let_body(body); body = let_body(body)) infer_binding(k, body);
    Type *type = infer_exp(k, body);
    for (; exp != body; exp = let_body(exp)) exp->type = type;
    scope_restore(k, mark);
    return type;
}

// Gives the type that the branches have so far.
static Type *infer_branch(Checker *k, Exp *branch, Type *type, const Exp *first) {
    if (expect_type(k, result_span(branch), type, infer_exp(k, branch))) return type;
    diag_note(k->c, result_span(first), "all branches must have the type of the first");
    return k->error;
}

static Type *infer_if(Checker *k, Exp *exp) {
    expect_exp(k, exp->branch.condition, k->prims[PRIM_BOOL]);
    Type *type = infer_exp(k, exp->branch.then);
    type = infer_branch(k, exp->branch.otherwise, type, exp->branch.then);
    demand(k, (Demand){DEMAND_NO_FUNCTION, type, exp->span, .subject = "the result of `if`"});
    return type;
}

static Type *infer_match(Checker *k, Exp *exp) {
    Exp *scrutinee = exp->match.scrutinee;
    Type *matched = infer_exp(k, scrutinee), *type = variable_new(k, exp->span);
    EACH (i, exp->match.cases) {
        size_t mark = scope_mark(k);
        infer_pattern(k, exp->match.cases.at[i].pattern, matched, mark, scrutinee->span);
        type = infer_branch(k, exp->match.cases.at[i].body, type, exp->match.cases.at[0].body);
        scope_restore(k, mark);
    }
    demand(k, (Demand){DEMAND_NO_FUNCTION, type, exp->span, .subject = "the result of `match`"});
    return type;
}

// The type of a `for` loop's counter.
static Type *infer_iteration(Checker *k, Loop *loop) {
    if (loop->kind == LOOP_FOR_BELOW) return infer_among(k, loop->control, PRIMS_SIGNED);
    Type *array = infer_exp(k, loop->control);
    Type *element = element_type(k, array, loop->control->span);
    if (!element)
        diag_error(k->c, loop->control->span, "expected an array, found `%s`", show_type(k, array));
    return element ? element : k->error;
}

static Type *infer_loop(Checker *k, Loop *loop) {
    Type *type = infer_exp(k, loop->initial);
    Type *counter = loop->kind == LOOP_WHILE ? NULL : infer_iteration(k, loop);
    size_t mark = scope_mark(k);
    infer_pattern(k, loop->param, type, mark, loop->initial->span);
    if (counter)
        infer_pattern(k, loop->counter, counter, scope_mark(k), loop->control->span);
    else
        expect_exp(k, loop->control, k->prims[PRIM_BOOL]);
    // The syntax demands a counter, so ignoring it is no sign of a mistake.
    if (loop->kind == LOOP_FOR_BELOW && pattern_whole_binder(loop->counter))
        pattern_whole_binder(loop->counter)->facts->used = true;
    if (!expect_type(k, result_span(loop->body), type, infer_exp(k, loop->body)))
        diag_note(k->c, loop->initial->span, "the body must have the type of the initial value");
    demand(k, (Demand){DEMAND_NO_FUNCTION, type, loop->param->span, .subject = "a loop parameter"});
    scope_restore(k, mark);
    return type;
}

static Type *infer_ascription(Checker *k, Exp *exp) {
    Type *found = infer_exp(k, exp->ascription.value);
    Type *written = type_from_exp(k, exp->ascription.type).type;
    if (!expect_type(k, exp->ascription.value->span, written, found))
        diag_note(k->c, exp->ascription.type->span, "the type is declared here");
    return written;
}

static Type *infer_open(Checker *k, Exp *exp) {
    size_t mark = scope_mark(k);
    bool incomplete = k->scope.incomplete;
    const Module *module = scope_resolve_module(k, exp->open.module);
    if (module->functor)
        diag_error(k->c, LAST(exp->open.module).span, "a parametric module cannot be opened");
    scope_open(k, module);
    Type *type = infer_exp(k, exp->open.body);
    scope_restore(k, mark);
    k->scope.incomplete = incomplete;
    return type;
}

static Type *infer_by_kind(Checker *k, Exp *exp) {
    switch (exp->kind) {
    case EXP_LITERAL: return infer_literal(k, &exp->literal, exp->span, NULL);
    case EXP_STRING: return type_array(k, NULL, k->prims[PRIM_U8]);
    case EXP_HOLE: return variable_new(k, exp->span);
    case EXP_NAME: return infer_name(k, exp);
    case EXP_RECORD: return limit_type(k, infer_record(k, exp), exp->span);
    case EXP_ARRAY: return limit_type(k, infer_array(k, exp), exp->span);
    case EXP_RANGE: return infer_range(k, exp);
    case EXP_CONSTRUCTOR: return infer_constructor_exp(k, exp);
    case EXP_PROJECT: return infer_field(k, infer_exp(k, exp->project.record), exp->project.field);
    case EXP_INDEX:
        return infer_subscripts(k, infer_exp(k, exp->index.array), exp->index.subscripts,
                                exp->index.array->span);
    case EXP_UPDATE: return infer_update(k, exp);
    case EXP_APPLY: return limit_type(k, infer_apply(k, exp), exp->span);
    case EXP_SECTION: return infer_section(k, exp);
    case EXP_NEGATE: return infer_among(k, exp->operand, PRIMS_NUMBER);
    case EXP_NOT: return infer_among(k, exp->operand, PRIMS_INTEGER | PRIMS_BOOL);
    case EXP_LAMBDA: return infer_function(k, exp->lambda);
    case EXP_LET:
    case EXP_LET_FUNCTION: return infer_lets(k, exp);
    case EXP_IF: return infer_if(k, exp);
    case EXP_MATCH: return infer_match(k, exp);
    case EXP_LOOP: return infer_loop(k, exp->loop);
    case EXP_ASCRIBE:
    case EXP_COERCE: return infer_ascription(k, exp);
    case EXP_ASSERT:
        expect_exp(k, exp->assertion.condition, k->prims[PRIM_BOOL]);
        return infer_exp(k, exp->assertion.body);
    case EXP_ATTRIBUTE: return infer_exp(k, exp->attributed.body);
    case EXP_OPEN: return infer_open(k, exp);
    }
    return k->error;
}

Type *infer_exp(Checker *k, Exp *exp) {
    Type *type = infer_by_kind(k, exp);
    return exp->type = type;
}
