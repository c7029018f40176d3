// The evaluator's dispatch, and the forms that need no file of their own.
#include "compiler/base/diag.h"
#include "compiler/elaborate/elaborator.h"

// Inlining follows calls as deep as the program makes them, so it keeps this much of the stack
// free.
enum { STACK_RESERVE = 1 << 20 };

static size_t field_position(Type *type, Name name) {
    return (size_t)type_field_index(type_resolve(type), name);
}

static Static *evaluate_record(Elaborator *el, Frame *frame, const Exp *e) {
    Static *record = static_new(el, STATIC_RECORD, e->fields.len);
    EACH (i, e->fields) {
        const ExpField *field = &e->fields.at[i];
        record->parts[field_position(e->type, field->id.name)] = evaluate(el, frame, field->value);
    }
    return record;
}

static Static *evaluate_constructor(Elaborator *el, Frame *frame, const Exp *e) {
    Exps given = e->constructor.payload;
    Static *payload = static_new(el, STATIC_RECORD, given.len);
    EACH (i, given) payload->parts[i] = evaluate(el, frame, given.at[i]);
    TypeFields constructors = type_resolve(e->type)->fields;
    size_t chosen = field_position(e->type, e->constructor.name);
    Static *sum = static_new(el, STATIC_SUM, constructors.len + 1);
    sum->parts[0] =
        static_leaf(el, core_int(el->program, tag_type(constructors.len), (int64_t)chosen));
    EACH (i, constructors)
        sum->parts[i + 1] =
            i == chosen ? payload
                        : static_zeros(el, shape_of_type(el, frame, constructors.at[i].type));
    return sum;
}

static Static *evaluate_section(Elaborator *el, Frame *frame, const Exp *e) {
    Static *operand = evaluate(el, frame, e->section.operand);
    Static *function = evaluate(el, frame, e->section.function);
    if (e->section.operand_is_left) return apply(el, function, operand);
    Callable flipped = {.kind = CALL_FLIPPED, .type = e->section.function->type};
    PUSH(el->arena, &flipped.args, function);
    PUSH(el->arena, &flipped.args, operand);
    lend_arguments(el, &flipped, 1);
    return static_function(el, flipped);
}

static Static *evaluate_infix(Elaborator *el, Frame *frame, const Exp *e) {
    const Exp *function = e->apply.function;
    const Binder *binder = function->kind == EXP_NAME ? function->name.binder : NULL;
    Static *left = evaluate(el, frame, e->apply.args.at[0]);
    if (!binder || binder->kind != BINDER_BUILTIN) {
        Static *right = evaluate(el, frame, e->apply.args.at[1]);
        return apply2(el, evaluate(el, frame, function), left, right);
    }
    bool is_and = binder->builtin == BUILTIN_LOGICAL_AND;
    if (!is_and && binder->builtin != BUILTIN_LOGICAL_OR)
        return apply_operator(el, binder->builtin, left, evaluate(el, frame, e->apply.args.at[1]));
    if (left->value->is_constant)
        return value_is_int(left->value, is_and) ? evaluate(el, frame, e->apply.args.at[1]) : left;
    build_open(el->b);
    Value *right = evaluate_scalar(el, frame_new(el, frame), e->apply.args.at[1]);
    return static_leaf(el, close_short_circuit(el, is_and, left->value, right));
}

static Static *evaluate_application(Elaborator *el, Frame *frame, const Exp *e) {
    bool noinline = el->noinline == e;
    if (e->apply.infix) return evaluate_infix(el, frame, e);
    Statics args = {NEW_ARRAY(el->arena, Static *, e->apply.args.len), e->apply.args.len, 0};
    EACH_REVERSE (i, args) args.at[i] = evaluate(el, frame, e->apply.args.at[i]);
    return apply_all(el, evaluate(el, frame, e->apply.function), args, noinline);
}

static void note_value(Elaborator *el, Frame *frame, const Exp *e, Static *value) {
    if (e->used_as_size) bind_value(el, frame, e, value);
    if (e->kind == EXP_APPLY) remember_sizes(el, frame, e->type, value);
    if (!e->new_sizes) return;
    if (e->new_sizes->from_value) bind_value(el, frame, e->new_sizes->from_value, value);
    bind_sizes(el, frame, e->new_sizes->from_shape, e->type, value);
}

static const Exp *bind_let(Elaborator *el, Frame *frame, const Exp *e) {
    if (e->kind == EXP_LET_FUNCTION) {
        const ValueDef *def = e->let_function.def;
        bind_meaning(el, frame, def->binder,
                     (Meaning){MEANING_DEFINITION, .frame = frame, .def = def});
        return e->let_function.body;
    }
    Static *value = evaluate(el, frame, e->let.value);
    Binders sizes = {0};
    EACH (i, e->let.sizes) PUSH(el->arena, &sizes, e->let.sizes.at[i].binder);
    bind_sizes(el, frame, sizes, e->let.pattern->type, value);
    bind_pattern(el, frame, e->let.pattern, value);
    return e->let.body;
}

// A chain is followed by a loop, because generated programs make it very long. Only its outermost
// `let` has new sizes.
static Static *evaluate_let(Elaborator *el, Frame *frame, const Exp *e) {
    while (e->kind == EXP_LET || e->kind == EXP_LET_FUNCTION) e = bind_let(el, frame, e);
    return evaluate(el, frame, e);
}

static Static *evaluate_coercion(Elaborator *el, Frame *frame, const Exp *e) {
    Static *value = evaluate(el, frame, e->ascription.value);
    if (e->new_sizes) bind_sizes(el, frame, e->new_sizes->from_shape, e->type, value);
    Values demanded = demanded_sizes(el, frame, e->type, value);
    Value *token = require_sizes(el, static_sizes(el, value), demanded, "a value of shape",
                                 "cannot be coerced to");
    return resized(el, value, demanded, token);
}

static Static *evaluate_prefix(Elaborator *el, Frame *frame, const Exp *e) {
    PrimOp op = e->kind == EXP_NEGATE ? OP_NEG : OP_NOT;
    return static_leaf(el, build_unary(el->b, op, evaluate_scalar(el, frame, e->operand)));
}

static Static *evaluate_form(Elaborator *el, Frame *frame, const Exp *e) {
    switch (e->kind) {
    case EXP_LITERAL: return static_leaf(el, core_constant(el->program, e->literal.value));
    case EXP_STRING: return evaluate_string(el, e);
    case EXP_HOLE: return hole_of_type(el, frame, e->type);
    case EXP_NAME: return evaluate_name(el, frame, e);
    case EXP_RECORD: return evaluate_record(el, frame, e);
    case EXP_ARRAY: return evaluate_array(el, frame, e);
    case EXP_RANGE: return evaluate_range(el, frame, e);
    case EXP_CONSTRUCTOR: return evaluate_constructor(el, frame, e);
    case EXP_PROJECT:
        return evaluate(el, frame, e->project.record)
            ->parts[field_position(e->project.record->type, e->project.field.name)];
    case EXP_INDEX: return evaluate_index(el, frame, e);
    case EXP_UPDATE: return evaluate_update(el, frame, e);
    case EXP_APPLY: return evaluate_application(el, frame, e);
    case EXP_SECTION: return evaluate_section(el, frame, e);
    case EXP_NEGATE:
    case EXP_NOT: return evaluate_prefix(el, frame, e);
    case EXP_LAMBDA:
        return static_function(el, (Callable){.def = e->lambda, .frame = frame, .type = e->type});
    case EXP_LET:
    case EXP_LET_FUNCTION: return evaluate_let(el, frame, e);
    case EXP_IF: return evaluate_if(el, frame, e);
    case EXP_MATCH: return evaluate_match(el, frame, e);
    case EXP_LOOP: return evaluate_loop(el, frame, e->loop);
    case EXP_ASCRIBE: return evaluate(el, frame, e->ascription.value);
    case EXP_COERCE: return evaluate_coercion(el, frame, e);
    case EXP_ASSERT: return evaluate_assertion(el, frame, e);
    case EXP_ATTRIBUTE: return evaluate_attributed(el, frame, e);
    case EXP_OPEN: return evaluate(el, frame, e->open.body);
    }
    compilation_fault(el->c, "an expression of an unknown kind");
}

Static *evaluate(Elaborator *el, Frame *frame, const Exp *e) {
    Span outer = el->b->span;
    if (compilation_stack_left(el->c) < STACK_RESERVE) {
        diag_error(el->c, outer, "calls are nested too deeply here to be compiled");
        compilation_reject(el->c);
    }
    el->steps++;
    if (source_is_users(&el->c->sources, e->span)) el->b->span = e->span;
    Static *value = evaluate_form(el, frame, e);
    note_value(el, frame, e, value);
    el->b->span = outer;
    return value;
}
