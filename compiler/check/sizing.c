// sizing.c: the second inference, which gives each expression its type with sizes. It starts from
// the skeletons that infer.c left in the tree, so only sizes can disagree. sizing_binding.c has
// the expressions that open a scope.
#include "compiler/check/infer.h"
#include "compiler/check/sizes.h"

static NewSizes *new_sizes_of(Checker *k, Exp *exp) {
    if (!exp->new_sizes) exp->new_sizes = NEW(k->arena, NewSizes);
    return exp->new_sizes;
}

// A size that is read from the expression's value.
static Exp *unknown_dimension(Checker *k, Exp *exp, const char *origin) {
    Binder *size = size_introduce(k, ROLE_UNKNOWN, exp->span, origin);
    Binders *sizes = &new_sizes_of(k, exp)->from_shape;
    PUSH(k->arena, sizes, size);
    return size_of_binder(k, size);
}

static Type *with_known_sizes(Checker *k, Exp *exp, Type *type, const char *origin) {
    Binders opened = {0};
    type = open_existentials(k, type, ROLE_UNKNOWN, exp->span, origin, &opened);
    if (opened.len) {
        Binders *sizes = &new_sizes_of(k, exp)->from_shape;
        PUSH_ALL(k->arena, sizes, opened);
    }
    if (!type_has_size_over(k, type, LARGEST_SIZE)) return type;
    Exps sizes = value_sizes(k, type, false);
    EACH (i, sizes) {
        if (size_weight(sizes.at[i]) > LARGEST_SIZE)
            sizes.at[i] = unknown_dimension(k, exp, "a size here that is too large to track");
    }
    return limit_sizes(k, with_value_sizes(k, type, sizes), exp->span);
}

// A wide record that needs no change is remembered, or using each field would take quadratic time.
Type *size_result(Checker *k, Exp *exp, Type *type, const char *origin) {
    enum { MANY_FIELDS = 32 };
    type = type_resolve(type);
    bool is_wide = type->kind == TYPE_RECORD && type->fields.len >= MANY_FIELDS;
    if (type->kind == TYPE_PRIM || (is_wide && map_get(&k->settled_records, type))) return type;
    Type *result = with_known_sizes(k, exp, type, origin);
    if (is_wide && result == type) map_add(k->arena, &k->settled_records, type);
    return result;
}

Type *size_annotation(Checker *k, TypeExp *exp, Binders *anonymous) {
    return open_existentials(k, type_from_exp(k, exp).type, ROLE_FLEXIBLE, exp->span,
                             "a size that this type leaves anonymous", anonymous);
}

static TypeArg size_type_arg(Checker *k, const Exp *name, const Binder *param, Type *skeleton) {
    if (param->kind == BINDER_SIZE) {
        Binder *size =
            size_introduce(k, ROLE_FLEXIBLE, name->span, "a size parameter of this function");
        size->name = param->name;
        return (TypeArg){.size = size_of_binder(k, size)};
    }
    Type *type = type_unsized(k, skeleton, name->span);
    if (type->kind == TYPE_VARIABLE)
        type->variable.facts->may_hide_sizes = param->lift != LIFT_NONE;
    return (TypeArg){.type = type};
}

static Type *size_name(Checker *k, Exp *exp) {
    Binder *binder = exp->name.binder;
    Binders params = binder->params;
    bool recursive = k->current.def && binder == k->current.def->binder;
    const TypeArg *skeletons = exp->name.args;
    if (recursive) {
        PUSH(k->c->scratch, &k->current.recursive_uses, exp);
        k->current.assumed_type = binder->type;
        skeletons = identity_args(k, params).at;
    }
    if (params.len) exp->name.args = NEW_ARRAY(k->arena, TypeArg, params.len);
    EACH (i, params) {
        Type *skeleton = params.at[i]->facts->skeleton;
        if (!skeleton && params.at[i]->kind == BINDER_TYPE) skeleton = skeletons[i].type;
        exp->name.args[i] = size_type_arg(k, exp, params.at[i], skeleton);
    }
    Type *type = instantiate(k, binder->type, params, exp->name.args);
    return size_result(k, exp, type, "a size that this value hides");
}

static Type *size_record(Checker *k, Exp *exp) {
    TypeFields fields = {0};
    EACH (i, exp->fields) {
        ExpField field = exp->fields.at[i];
        PUSH(k->arena, &fields, (TypeField){field.id.name, size_exp(k, field.value)});
    }
    return type_with_fields(k, TYPE_RECORD, fields);
}

static Type *size_array(Checker *k, Exp *exp) {
    Exps elements = exp->elements;
    Type *element = elements.len
                        ? size_exp(k, elements.at[0])
                        : type_unsized(k, type_skeleton(exp->type)->array.element, exp->span);
    element = type_force_all(k, element); // So that it cannot come to hide sizes.
    bool regular = true;
    for (size_t i = 1; i < elements.len; i++) {
        Type *found = size_exp(k, elements.at[i]);
        if (!regular || expect_sized(k, elements.at[i]->span, element, found)) continue;
        diag_note(k->c, elements.at[0]->span, "all elements must have the shape of the first");
        regular = false;
    }
    if (exp->table) finish_table(exp->table, element);
    size_t length = exp->table ? exp->table->numbers.len : elements.len;
    return type_array(k, size_constant(k, length), element);
}

// `end - start`, or NULL if either is.
static Exp *size_between(Checker *k, Exp *start, Exp *end) {
    return start && end ? size_arithmetic(k, BUILTIN_SUB, end, start) : NULL;
}

// NULL when no simple expression gives it.
static Exp *range_length(Checker *k, const Exp *exp) {
    Exp *start = exp->range.start, *second = exp->range.second, *end = exp->range.end;
    RangeKind kind = exp->range.kind;
    if (type_resolve(start->type)->prim != PRIM_I64 || kind == RANGE_DOWN_TO) return NULL;
    int64_t first = kind == RANGE_THROUGH;
    bool counts_from_first = second ? size_is_constant(second, first + 1) : kind == RANGE_UP_TO;
    if (counts_from_first && size_is_constant(start, first)) return size_from_exp(k, end);
    if (second) return NULL;
    Exp *distance = size_between(k, size_from_exp(k, start), size_from_exp(k, end));
    if (!distance || kind == RANGE_UP_TO) return distance;
    return size_arithmetic(k, BUILTIN_ADD, distance, size_constant(k, 1));
}

static void size_operand(Exp **operand, void *k) { size_exp(k, *operand); }

static Type *size_range(Checker *k, Exp *exp) {
    exp_each_operand(exp, size_operand, k);
    Exp *length = range_length(k, exp);
    if (!length) length = unknown_dimension(k, exp, "the length of this range");
    return type_array(k, length, exp->range.start->type);
}

static Type *size_constructor(Checker *k, Exp *exp) {
    Type *type = type_force(k, type_unsized(k, exp->type, exp->span));
    Type *payload = type_force(k, type_field(type, exp->constructor.name));
    EACH (i, exp->constructor.payload) {
        types_unify(k, payload->fields.at[i].type, size_exp(k, exp->constructor.payload.at[i]));
    }
    return type;
}

// NULL when no simple expression gives it.
static Exp *slice_length(Checker *k, Subscript slice, Exp *whole) {
    if (slice.stride && size_is_constant(slice.stride, -1)) {
        if (!slice.start || !slice.end) return slice.start || slice.end ? NULL : whole;
        Exp *end = size_from_exp(k, slice.end);
        return size_between(k, end, size_from_exp(k, slice.start));
    }
    if (slice.stride && !size_is_constant(slice.stride, 1)) return NULL;
    Exp *end = slice.end ? size_from_exp(k, slice.end) : whole;
    if (!slice.start || size_is_constant(slice.start, 0)) return end;
    return size_between(k, size_from_exp(k, slice.start), end);
}

// The type of the part that the subscripts select. In an update, a slice's length is checked at
// run time, so here it is whatever the new value's is.
static Type *size_selection(Checker *k, Exp *exp, Type *array, Subscripts subscripts, size_t next) {
    if (next == subscripts.len) return array;
    array = type_force(k, array);
    Type *rest = size_selection(k, exp, array->array.element, subscripts, next + 1);
    Subscript slice = subscripts.at[next];
    if (!slice.is_slice) return rest;
    Exp *length = NULL;
    if (exp->kind == EXP_INDEX || (!slice.start && !slice.end))
        length = slice_length(k, slice, array->array.size);
    const char *origin = "the length of this slice";
    if (!length && exp->kind == EXP_INDEX) length = unknown_dimension(k, exp, origin);
    if (!length) length = size_of_binder(k, size_introduce(k, ROLE_FLEXIBLE, exp->span, origin));
    return type_array(k, length, rest);
}

static Type *size_index(Checker *k, Exp *exp) {
    exp_each_operand(exp, size_operand, k);
    Type *type = size_selection(k, exp, exp->index.array->type, exp->index.subscripts, 0);
    return size_result(k, exp, type, "the length of this slice");
}

// The type of `part` after the steps from `next` on. Outside arrays, a field's sizes may change.
static Type *size_updated(Checker *k, Exp *exp, Type *part, size_t next) {
    Exp *value = exp->update.value;
    if (next == exp->update.steps.len) {
        if (!update_has_subscript(exp)) return value->type;
        if (!expect_sized(k, value->span, part, value->type))
            diag_note(k->c, exp->update.target->span, "it replaces a part of this `%s`",
                      show_type(k, exp->update.target->type));
        return part;
    }
    UpdateStep step = exp->update.steps.at[next];
    if (!step.field.name) {
        size_updated(k, exp, size_selection(k, exp, part, step.subscripts, 0), next + 1);
        return part;
    }
    part = type_force(k, part);
    TypeFields fields = {0};
    EACH (i, part->fields) {
        TypeField field = part->fields.at[i];
        if (field.name == step.field.name) field.type = size_updated(k, exp, field.type, next + 1);
        PUSH(k->arena, &fields, field);
    }
    return type_new(k, (Type){.kind = TYPE_RECORD, .fields = fields});
}

static void note_anonymous_recursion(Checker *k, const Exp *function) {
    const ValueDef *def = k->current.def;
    if (!def || function->kind != EXP_NAME || function->name.binder != def->binder) return;
    if (k->current.mismatch.expected) return; // Two known sizes differ.
    diag_note(
        k->c, def->id.span,
        "a size can change in a recursive call only if it is a size parameter, such as `[n]`");
}

// Passes `arg` to `arrow`, which is what remains of `function` after `index` arguments.
static Type *size_argument(Checker *k, const Exp *function, Type *arrow, size_t index, Exp *arg) {
    arrow = type_force(k, arrow);
    if (!expect_sized(k, arg->span, arrow->function.param, arg->type)) {
        note_parameter(k, function, index);
        note_anonymous_recursion(k, function);
    }
    if (!arrow->function.binder) return arrow->function.result;
    Exp *size = size_from_exp(k, arg);
    if (!size) {
        Binder *value = size_introduce(k, ROLE_UNKNOWN, arg->span, "the value of this argument");
        value->type = arg->type;
        new_sizes_of(k, arg)->from_value = value;
        size = size_of_binder(k, value);
    }
    return replace_binder(k, arrow->function.result, arrow->function.binder, size);
}

// Whether the next parameter is a function whose result can hide no size, as `map`'s is.
static bool takes_regular_function(Checker *k, Type *arrow) {
    Type *type = type_resolve(type_force(k, arrow)->function.param);
    if (type->kind != TYPE_FUNCTION) return false;
    while (type->kind == TYPE_FUNCTION) type = type_resolve(type->function.result);
    if (type->kind == TYPE_VARIABLE) return !type->variable.facts->may_hide_sizes;
    return !type_hides_sizes(type);
}

static Type *size_apply(Checker *k, Exp *exp) {
    const char *origin = "a size of this result that is known only at run time";
    Exp *function = exp->apply.function;
    Type *type = size_exp(k, function);
    EACH (i, exp->apply.args) {
        Exp *arg = exp->apply.args.at[i];
        if (arg->kind == EXP_LAMBDA && takes_regular_function(k, type))
            demand_regular_result(k, arg);
        size_exp(k, arg);
        type = size_argument(k, function, type, i, arg);
    }
    return size_result(k, exp, type, origin);
}

static Type *size_section(Checker *k, Exp *exp) {
    Exp *function = exp->section.function;
    exp_each_operand(exp, size_operand, k);
    if (exp->section.operand_is_left)
        return size_argument(k, function, function->type, 0, exp->section.operand);
    Type first = *type_force(k, function->type);
    Type *second = type_force(k, first.function.result);
    first.function.result = size_argument(k, function, second, 1, exp->section.operand);
    first.function.fresh = second->function.fresh;
    return type_new(k, first);
}

static Type *size_ascription(Checker *k, Exp *exp) {
    Exp *value = exp->ascription.value;
    Type *found = size_exp(k, value);
    Binders anonymous = {0};
    Type *written = size_annotation(k, exp->ascription.type, &anonymous);
    if (exp->kind == EXP_COERCE) {
        found = type_force_all(k, found);
        Exps from = value_sizes(k, found, false), to = value_sizes(k, written, false);
        for (size_t i = 0; i < from.len && i < to.len; i++) {
            if (binders_contain(anonymous, size_flexible(to.at[i])))
                sizes_unify(k, to.at[i], from.at[i]);
        }
        if (from.len == to.len) found = with_value_sizes(k, found, to);
    }
    if (!expect_sized(k, value->span, written, found))
        diag_note(k->c, exp->ascription.type->span, "the type is declared here");
    return written;
}

// `whole` is the literal, or its negation.
static Type *size_literal(Checker *k, Exp *exp, const Exp *whole) {
    finish_literal(k, &exp->literal, whole->span, exp->type, whole != exp);
    return exp->type = type_skeleton(exp->type);
}

static Type *size_by_kind(Checker *k, Exp *exp) {
    switch (exp->kind) {
    case EXP_LITERAL: return size_literal(k, exp, exp);
    case EXP_STRING: return type_array(k, size_constant(k, exp->string.length), k->prims[PRIM_U8]);
    case EXP_HOLE: return type_unsized(k, exp->type, exp->span);
    case EXP_NAME: return size_name(k, exp);
    case EXP_RECORD: return size_record(k, exp);
    case EXP_ARRAY: return size_array(k, exp);
    case EXP_RANGE: return size_range(k, exp);
    case EXP_CONSTRUCTOR: return size_constructor(k, exp);
    case EXP_PROJECT:
        return type_field(type_force(k, size_exp(k, exp->project.record)), exp->project.field.name);
    case EXP_INDEX: return size_index(k, exp);
    case EXP_UPDATE:
        exp_each_operand(exp, size_operand, k);
        return size_updated(k, exp, exp->update.target->type, 0);
    case EXP_APPLY: return size_apply(k, exp);
    case EXP_SECTION: return size_section(k, exp);
    case EXP_NEGATE:
        if (exp->operand->kind == EXP_LITERAL) return size_literal(k, exp->operand, exp);
        return size_exp(k, exp->operand);
    case EXP_NOT: return size_exp(k, exp->operand);
    case EXP_LAMBDA: return size_function(k, exp->lambda);
    case EXP_LET:
    case EXP_LET_FUNCTION: return size_lets(k, exp);
    case EXP_IF: return size_if(k, exp);
    case EXP_MATCH: return size_match(k, exp);
    case EXP_LOOP: return size_loop(k, exp);
    case EXP_ASCRIBE:
    case EXP_COERCE: return size_ascription(k, exp);
    case EXP_ASSERT: size_exp(k, exp->assertion.condition); return size_exp(k, exp->assertion.body);
    case EXP_ATTRIBUTE: return size_exp(k, exp->attributed.body);
    case EXP_OPEN: return size_exp(k, exp->open.body);
    }
    return k->error;
}

Type *size_exp(Checker *k, Exp *exp) {
    Type *type = type_resolve(size_by_kind(k, exp));
    return exp->type = type;
}

void finish_sizing(Checker *k) {
    // Forcing one variable appends those of its parts.
    EACH (i, k->current.variables) type_force(k, k->current.variables.at[i]);
}
