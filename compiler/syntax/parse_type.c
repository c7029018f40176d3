// Types and type parameters.
#include "compiler/syntax/parser.h"

static TypeExp *new_type(Parser *p, TypeExpKind kind) {
    TypeExp *type = NEW(p->arena, TypeExp);
    type->kind = kind;
    type->span = span_here(p);
    return type;
}

static TypeExp *finish(Parser *p, TypeExp *type) {
    type->span = span_since(p, type->span);
    return type;
}

static TypeParam parse_size_param(Parser *p) {
    Span opener = span_here(p);
    expect(p, TOKEN_OPEN_BRACKET);
    TypeParam param = {.id = parse_name(p, "the name of a size"), .is_size = true};
    expect_partner(p, TOKEN_CLOSE_BRACKET, opener);
    return param;
}

TypeParams parse_size_params(Parser *p) {
    TypeParams params = {0};
    while (at(p, TOKEN_OPEN_BRACKET)) PUSH(p->arena, &params, parse_size_param(p));
    return params;
}

TypeParams parse_type_params(Parser *p) {
    for (TypeParams params = {0};;) {
        Lift lift = at(p, TOKEN_LIFTED_QUOTE)  ? LIFT_FULL
                    : at(p, TOKEN_SIZED_QUOTE) ? LIFT_SIZES
                                               : LIFT_NONE;
        if (at(p, TOKEN_OPEN_BRACKET)) {
            PUSH(p->arena, &params, parse_size_param(p));
        } else if (lift != LIFT_NONE || at(p, TOKEN_QUOTE)) {
            advance(p);
            Identifier id = parse_name(p, "the name of a type parameter");
            PUSH(p->arena, &params, (TypeParam){.id = id, .lift = lift});
        } else {
            return params;
        }
    }
}

// [e], or NULL for [].
static Exp *parse_size(Parser *p) {
    Span opener = span_here(p);
    advance(p);
    Exp *size = at(p, TOKEN_CLOSE_BRACKET) ? NULL : parse_exp(p);
    expect_partner(p, TOKEN_CLOSE_BRACKET, opener);
    return size;
}

static TypeExp *parse_tuple_type(Parser *p) {
    TypeExp *tuple = new_type(p, TYPE_EXP_RECORD);
    advance(p);
    while (list_continues(p, TOKEN_CLOSE_PAREN, tuple->span, tuple->fields.len)) {
        TypeExp *part = parse_type(p);
        PUSH(p->arena, &tuple->fields,
             (TypeExpField){tuple_field(p, tuple->fields.len, part->span), part});
    }
    return tuple->fields.len == 1 ? tuple->fields.at[0].type : finish(p, tuple);
}

static TypeExp *parse_record_type(Parser *p) {
    TypeExp *record = new_type(p, TYPE_EXP_RECORD);
    advance(p);
    while (list_continues(p, TOKEN_CLOSE_BRACE, record->span, record->fields.len)) {
        TypeExpField field = {.id = parse_field_name(p)};
        expect(p, TOKEN_COLON);
        field.type = parse_type(p);
        PUSH(p->arena, &record->fields, field);
    }
    return finish(p, record);
}

static bool at_type_atom(const Parser *p) {
    return at(p, TOKEN_NAME) || at(p, TOKEN_OPEN_PAREN) || at(p, TOKEN_OPEN_BRACE) ||
           at(p, TOKEN_OPEN_BRACKET);
}

static TypeExp *parse_type_atom(Parser *p) {
    if (at(p, TOKEN_OPEN_PAREN)) return parse_tuple_type(p);
    if (at(p, TOKEN_OPEN_BRACE)) return parse_record_type(p);
    if (at(p, TOKEN_OPEN_BRACKET)) {
        TypeExp *array = new_type(p, TYPE_EXP_ARRAY);
        array->array.size = parse_size(p);
        array->array.element = parse_type_term(p);
        return finish(p, array);
    }
    TypeExp *name = new_type(p, TYPE_EXP_NAME);
    name->name.path = parse_path(p, "a type");
    return finish(p, name);
}

static TypeExp *parse_type_application(Parser *p) {
    if (!at(p, TOKEN_NAME)) return parse_type_atom(p);
    TypeExp *type = parse_type_atom(p);
    while (at_type_atom(p)) {
        TypeExpArg arg = {.span = span_here(p)};
        if (at(p, TOKEN_OPEN_BRACKET))
            arg.size = parse_size(p);
        else
            arg.type = parse_type_atom(p);
        arg.span = span_since(p, arg.span);
        PUSH(p->arena, &type->name.args, arg);
    }
    return finish(p, type);
}

static TypeExp *parse_sum_type(Parser *p) {
    TypeExp *sum = new_type(p, TYPE_EXP_SUM);
    do {
        TypeExpConstructor constructor = {.id = parse_constructor_name(p)};
        while (at_type_atom(p)) PUSH(p->arena, &constructor.payload, parse_type_atom(p));
        PUSH(p->arena, &sum->constructors, constructor);
    } while (accept_symbol(p, "|"));
    return finish(p, sum);
}

static TypeExp *parse_exists(Parser *p, TypeExp *(*parse_body)(Parser *)) {
    TypeExp *type = new_type(p, TYPE_EXP_EXISTS);
    advance(p);
    type->exists.sizes = parse_size_params(p);
    if (!type->exists.sizes.len) expected(p, "a size such as `[n]`");
    expect(p, TOKEN_DOT);
    type->exists.body = parse_body(p);
    return finish(p, type);
}

static TypeExp *parse_unique_type(Parser *p) {
    TypeExp *type = new_type(p, TYPE_EXP_UNIQUE);
    advance(p);
    type->unique = parse_type_term(p);
    return finish(p, type);
}

TypeExp *parse_type_term(Parser *p) {
    size_t outer = nest(p);
    TypeExp *type = at_symbol(p, "*")          ? parse_unique_type(p)
                    : at(p, TOKEN_CONSTRUCTOR) ? parse_sum_type(p)
                    : at(p, TOKEN_QUESTION)    ? parse_exists(p, parse_type_term)
                                               : parse_type_application(p);
    unnest(p, outer);
    return type;
}

static TypeExp *parse_function_type_or_term(Parser *p) {
    Span start = span_here(p);
    Identifier param_id = {0};
    TypeExp *param = NULL;
    if (at(p, TOKEN_OPEN_PAREN) && kind_ahead(p, 1) == TOKEN_NAME &&
        kind_ahead(p, 2) == TOKEN_COLON) {
        advance(p);
        param_id = take_identifier(p);
        advance(p);
        param = parse_type(p);
        expect_partner(p, TOKEN_CLOSE_PAREN, start);
        expect(p, TOKEN_ARROW);
    } else {
        param = parse_type_term(p);
        if (!accept(p, TOKEN_ARROW)) return param;
    }
    TypeExp *function = new_type(p, TYPE_EXP_FUNCTION);
    function->span = start;
    function->function.param_id = param_id;
    function->function.param = param;
    function->function.result = parse_type(p);
    return finish(p, function);
}

TypeExp *parse_type(Parser *p) {
    size_t outer = nest(p);
    TypeExp *type =
        at(p, TOKEN_QUESTION) ? parse_exists(p, parse_type) : parse_function_type_or_term(p);
    unnest(p, outer);
    return type;
}
