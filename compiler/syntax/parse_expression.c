// Expressions, by precedence climbing. From the loosest: ascription, infix operators (ranges and
// `with` among them), prefix forms, application, postfix indexing and projection, atoms.
#include <string.h>

#include "compiler/syntax/parser.h"

typedef enum {
    LEVEL_NONE,
    LEVEL_RANGE,
    LEVEL_BACKTICK,
    LEVEL_WITH,
    LEVEL_PIPE_RIGHT,
    LEVEL_PIPE_LEFT, // The only one that associates to the right.
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_COMPARE,
    LEVEL_BITWISE,
    LEVEL_SHIFT,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_POWER,
    LEVEL_PREFIX,
} Level;

static Exp *parse_infix(Parser *p, Level loosest);
static Exp *parse_lambda(Parser *p);

static Exp *new_exp(Parser *p, ExpKind kind, Span span) {
    Exp *e = NEW(p->arena, Exp);
    e->kind = kind;
    e->span = span;
    return e;
}

// A node that starts with the next token, which this takes.
static Exp *begin_exp(Parser *p, ExpKind kind) {
    Exp *e = new_exp(p, kind, span_here(p));
    advance(p);
    return e;
}

static Exp *finish(Parser *p, Exp *e) {
    e->span = span_since(p, e->span);
    return e;
}

static Exp *name_exp(Parser *p, Path path) {
    Exp *e = new_exp(p, EXP_NAME, span_join(path.at[0].span, LAST(path).span));
    e->name.path = path;
    return e;
}

// An operator binds like the longest built-in one that it starts with.
static Level symbol_level(const char *symbol) {
    char first = symbol[0], second = symbol[1];
    switch (first) {
    case '|': return second == '>' ? LEVEL_PIPE_RIGHT : second == '|' ? LEVEL_OR : LEVEL_BITWISE;
    case '<': return second == '|' ? LEVEL_PIPE_LEFT : second == '<' ? LEVEL_SHIFT : LEVEL_COMPARE;
    case '>': return second == '>' ? LEVEL_SHIFT : LEVEL_COMPARE;
    case '&': return second == '&' ? LEVEL_AND : LEVEL_BITWISE;
    case '^': return LEVEL_BITWISE;
    case '+':
    case '-': return LEVEL_SUM;
    case '*': return second == '*' ? LEVEL_POWER : LEVEL_PRODUCT;
    case '/':
    case '%': return LEVEL_PRODUCT;
    default: return LEVEL_COMPARE;
    }
}

// How many tokens the infix operator here has, as in +, m.+ or `m.f`; 0 if there is none.
static size_t operator_length(const Parser *p) {
    bool quoted = at(p, TOKEN_BACKTICK);
    size_t last = quoted;
    while (kind_ahead(p, last) == TOKEN_NAME && kind_ahead(p, last + 1) == TOKEN_DOT) last += 2;
    if (quoted) return last + 2;
    return kind_ahead(p, last) == TOKEN_SYMBOL && !at_symbol(p, "!") ? last + 1 : 0;
}

static Exp *parse_operator(Parser *p) {
    Span opener = span_here(p);
    if (accept(p, TOKEN_BACKTICK)) {
        Exp *name = name_exp(p, parse_path(p, "the name of a function"));
        expect_partner(p, TOKEN_BACKTICK, opener);
        return name;
    }
    Path path = single_path(p, take_identifier(p));
    while (kind_ahead(p, 0) == TOKEN_DOT && p->tokens.at[p->next - 1].kind == TOKEN_NAME) {
        advance(p);
        PUSH(p->arena, &path, take_identifier(p));
    }
    return name_exp(p, path);
}

static Exp *parse_optional_bound(Parser *p) {
    bool absent = at(p, TOKEN_COLON) || at(p, TOKEN_COMMA) || at(p, TOKEN_CLOSE_BRACKET);
    return absent ? NULL : parse_infix(p, LEVEL_RANGE);
}

static Subscripts parse_subscripts(Parser *p) {
    Subscripts subscripts = {0};
    Span opener = span_here(p);
    advance(p);
    while (list_continues(p, TOKEN_CLOSE_BRACKET, opener, subscripts.len)) {
        Subscript s = {.start = at(p, TOKEN_COLON) ? NULL : parse_infix(p, LEVEL_RANGE)};
        s.is_slice = accept(p, TOKEN_COLON);
        if (s.is_slice) s.end = parse_optional_bound(p);
        if (s.is_slice && accept(p, TOKEN_COLON)) s.stride = parse_optional_bound(p);
        PUSH(p->arena, &subscripts, s);
    }
    return subscripts;
}

static bool at_attached_bracket(const Parser *p) {
    return at(p, TOKEN_OPEN_BRACKET) && !peek(p, 0)->spaced;
}

static Exp *parse_local_open(Parser *p, Exp *module) {
    Exp *e = new_exp(p, EXP_OPEN, module->span);
    Span opener = span_here(p);
    advance(p);
    e->open.module = module->name.path;
    e->open.body = parse_exp(p);
    expect_partner(p, TOKEN_CLOSE_PAREN, opener);
    return finish(p, e);
}

// Any number of .field, [i] and .(e) after `base`.
static Exp *parse_accesses(Parser *p, Exp *base) {
    while (at_attached_bracket(p) || accept(p, TOKEN_DOT)) {
        deepen(p);
        if (at(p, TOKEN_OPEN_PAREN) && base->kind == EXP_NAME) {
            base = parse_local_open(p, base);
            continue;
        }
        Exp *access = new_exp(p, at(p, TOKEN_OPEN_BRACKET) ? EXP_INDEX : EXP_PROJECT, base->span);
        if (access->kind == EXP_INDEX) {
            access->index.array = base;
            access->index.subscripts = parse_subscripts(p);
        } else {
            access->project.record = base;
            access->project.field = parse_field_name(p);
        }
        base = finish(p, access);
    }
    return base;
}

static Exp *parse_access_section(Parser *p, Span opener) {
    Identifier subject = {intern(p->c, "<argument>"), opener};
    Exp *e = new_exp(p, EXP_LAMBDA, opener);
    e->lambda = NEW(p->arena, ValueDef);
    PUSH(p->arena, &e->lambda->params, name_pattern(p, subject));
    if (kind_ahead(p, 1) == TOKEN_OPEN_PAREN) expected(p, "an expression");
    e->lambda->body = parse_accesses(p, name_exp(p, single_path(p, subject)));
    expect_partner(p, TOKEN_CLOSE_PAREN, opener);
    e->lambda->span = finish(p, e)->span;
    return e;
}

// The operator comes next; `left` may be NULL.
static Exp *parse_operator_section(Parser *p, Span opener, Exp *left) {
    Exp *function = parse_operator(p);
    if (!left && accept(p, TOKEN_CLOSE_PAREN)) return function;
    Exp *e = new_exp(p, EXP_SECTION, opener);
    e->section.function = function;
    e->section.operand_is_left = left != NULL;
    e->section.operand = left ? left : parse_infix(p, LEVEL_RANGE);
    expect_partner(p, TOKEN_CLOSE_PAREN, opener);
    return finish(p, e);
}

static Exp *parse_parenthesised(Parser *p) {
    Span opener = span_here(p);
    advance(p);
    if (at(p, TOKEN_DOT)) return parse_access_section(p, opener);
    bool is_negation = at_symbol(p, "-") && kind_ahead(p, 1) != TOKEN_CLOSE_PAREN;
    if (operator_length(p) && !is_negation) return parse_operator_section(p, opener, NULL);
    Exps parts = {0};
    while (list_continues(p, TOKEN_CLOSE_PAREN, opener, parts.len)) {
        Exp *part = parse_exp(p);
        if (!parts.len && operator_length(p)) return parse_operator_section(p, opener, part);
        if (!parts.len && accept(p, TOKEN_CLOSE_PAREN)) return part;
        PUSH(p->arena, &parts, part);
    }
    if (parts.len == 1) return parts.at[0];
    Exp *tuple = new_exp(p, EXP_RECORD, opener);
    EACH (i, parts)
        PUSH(p->arena, &tuple->fields,
             (ExpField){tuple_field(p, i, parts.at[i]->span), parts.at[i]});
    return finish(p, tuple);
}

static Exp *parse_record(Parser *p) {
    Exp *record = begin_exp(p, EXP_RECORD);
    while (list_continues(p, TOKEN_CLOSE_BRACE, record->span, record->fields.len)) {
        bool may_pun = at(p, TOKEN_NAME);
        ExpField field = {.id = parse_field_name(p)};
        if (may_pun && !at(p, TOKEN_EQUALS)) {
            field.value = name_exp(p, single_path(p, field.id));
        } else {
            expect(p, TOKEN_EQUALS);
            field.value = parse_exp(p);
        }
        PUSH(p->arena, &record->fields, field);
    }
    return finish(p, record);
}

static Exp *parse_array(Parser *p) {
    Exp *array = begin_exp(p, EXP_ARRAY);
    if (parse_table(p, array)) return finish(p, array);
    while (list_continues(p, TOKEN_CLOSE_BRACKET, array->span, array->elements.len))
        PUSH(p->arena, &array->elements, parse_exp(p));
    return finish(p, array);
}

// NULL if no atom starts here.
static Exp *parse_atom(Parser *p) {
    Exp *e = NULL;
    switch (kind_ahead(p, 0)) {
    case TOKEN_NAME: return operator_length(p) ? NULL : name_exp(p, parse_path(p, "a name"));
    case TOKEN_OPEN_PAREN: return parse_parenthesised(p);
    case TOKEN_OPEN_BRACE: return parse_record(p);
    case TOKEN_OPEN_BRACKET: return parse_array(p);
    case TOKEN_HOLE: return begin_exp(p, EXP_HOLE);
    case TOKEN_NUMBER:
    case TOKEN_CHARACTER:
    case TOKEN_TRUE:
    case TOKEN_FALSE:
        e = new_exp(p, EXP_LITERAL, span_here(p));
        e->literal = parse_literal(p);
        return e;
    case TOKEN_CONSTRUCTOR:
        e = new_exp(p, EXP_CONSTRUCTOR, span_here(p));
        e->constructor.name = parse_constructor_name(p).name;
        return e;
    case TOKEN_STRING: {
        e = new_exp(p, EXP_STRING, span_here(p));
        Text bytes = parse_string(p);
        e->string.bytes = text_string(&bytes);
        e->string.length = bytes.len;
        return e;
    }
    default: return NULL;
    }
}

static Exp *parse_postfix(Parser *p) {
    size_t outer = nest(p);
    Exp *e = parse_atom(p);
    if (e) e = parse_accesses(p, e);
    unnest(p, outer);
    return e;
}

static Exp *require_postfix(Parser *p) {
    Exp *e = parse_postfix(p);
    if (e) return e;
    expected(p, "an expression");
    return begin_exp(p, EXP_HOLE);
}

static Exp *parse_application(Parser *p) {
    Span start = span_here(p);
    bool constructs = at(p, TOKEN_CONSTRUCTOR);
    Exp *head = require_postfix(p);
    Exps args = {0};
    for (Exp *arg = parse_postfix(p); arg; arg = parse_postfix(p)) PUSH(p->arena, &args, arg);
    if (at(p, TOKEN_BACKSLASH)) PUSH(p->arena, &args, parse_lambda(p)); // It needs no parentheses.
    if (!args.len) return head;
    if (constructs && head->kind == EXP_CONSTRUCTOR) {
        head->constructor.payload = args;
        return finish(p, head);
    }
    Exp *e = new_exp(p, EXP_APPLY, start);
    e->apply.function = head;
    e->apply.args = args;
    return finish(p, e);
}

// From the first step of the path to the end of the new value.
static Exp *parse_update(Parser *p, Exp *target, bool is_let) {
    Exp *e = new_exp(p, EXP_UPDATE, target->span);
    e->update.target = target;
    if (is_let) accept(p, TOKEN_DOT);
    do {
        UpdateStep step = {0};
        if (at(p, TOKEN_OPEN_BRACKET))
            step.subscripts = parse_subscripts(p);
        else
            step.field = parse_field_name(p);
        PUSH(p->arena, &e->update.steps, step);
        deepen(p);
    } while (at(p, TOKEN_OPEN_BRACKET) || accept(p, TOKEN_DOT));
    expect(p, TOKEN_EQUALS);
    e->update.value = is_let ? parse_exp(p) : parse_infix(p, LEVEL_WITH + 1);
    return finish(p, e);
}

// One `let`, up to where its body starts.
static Exp *parse_binding(Parser *p) {
    size_t outer = nest(p);
    Exp *e = begin_exp(p, EXP_LET);
    size_t name_length = at(p, TOKEN_NAME) ? 1 : at_parenthesised_operator(p) ? 3 : 0;
    const Token *after_name = peek(p, name_length);
    bool updates = after_name->kind == TOKEN_DOT ||
                   (after_name->kind == TOKEN_OPEN_BRACKET && !after_name->spaced);
    if (name_length == 1 && updates) {
        Identifier id = take_identifier(p);
        e->let.pattern = name_pattern(p, id);
        e->let.value = parse_update(p, name_exp(p, single_path(p, id)), true);
    } else if (name_length && after_name->kind != TOKEN_EQUALS && after_name->kind != TOKEN_COLON) {
        e->kind = EXP_LET_FUNCTION;
        e->let_function.def = parse_value_def(p);
        if (!e->let_function.def->params.len)
            syntax_error(p, e->let_function.def->id.span,
                         "a local function needs a parameter; to update an array, write no space "
                         "before the `[`");
    } else {
        e->let.sizes = parse_size_params(p);
        e->let.pattern = parse_pattern(p);
        expect(p, TOKEN_EQUALS);
        e->let.value = parse_exp(p);
    }
    unnest(p, outer);
    return e;
}

static Exp **body_of_let(Exp *let) {
    return let->kind == EXP_LET ? &let->let.body : &let->let_function.body;
}

// A chain is parsed by a loop, because generated programs make it very long.
static Exp *parse_let(Parser *p) {
    Exp *first = NULL;
    Exp **hole = &first;
    do {
        Exp *let = parse_binding(p);
        if (!at(p, TOKEN_LET)) expect_partner(p, TOKEN_IN, let->span);
        *hole = let;
        hole = body_of_let(let);
    } while (at(p, TOKEN_LET));
    Exp *body = parse_exp(p);
    *hole = body;
    for (Exp *let = first; let != body; let = *body_of_let(let)) finish(p, let);
    return first;
}

static Exp *parse_if(Parser *p) {
    Exp *e = begin_exp(p, EXP_IF);
    e->branch.condition = parse_exp(p);
    expect_partner(p, TOKEN_THEN, e->span);
    e->branch.then = parse_exp(p);
    expect_partner(p, TOKEN_ELSE, e->span);
    e->branch.otherwise = parse_exp(p);
    return finish(p, e);
}

static Exp *parse_match(Parser *p) {
    Exp *e = begin_exp(p, EXP_MATCH);
    e->match.scrutinee = parse_exp(p);
    expect_partner(p, TOKEN_CASE, e->span);
    do {
        MatchCase arm = {.pattern = parse_case_pattern(p)};
        expect(p, TOKEN_ARROW);
        arm.body = parse_exp(p);
        PUSH(p->arena, &e->match.cases, arm);
    } while (accept(p, TOKEN_CASE));
    return finish(p, e);
}

// The initial value of a loop that gives none: the variables that its pattern names.
static Exp *pattern_as_exp(Parser *p, const Pattern *pattern) {
    if (pattern->kind == PATTERN_ASCRIPTION) return pattern_as_exp(p, pattern->ascription.pattern);
    if (pattern->kind == PATTERN_NAME)
        return name_exp(p, single_path(p, (Identifier){pattern->name.name, pattern->span}));
    Exp *record = new_exp(p, EXP_RECORD, pattern->span);
    if (pattern->kind != PATTERN_RECORD) {
        syntax_error(p, pattern->span,
                     "this pattern names no variable, so the loop needs `= initial value`");
        return record;
    }
    EACH (i, pattern->fields) {
        PatternField field = pattern->fields.at[i];
        PUSH(p->arena, &record->fields, (ExpField){field.id, pattern_as_exp(p, field.pattern)});
    }
    return record;
}

static LoopKind parse_loop_form(Parser *p, Loop *loop) {
    if (accept(p, TOKEN_WHILE)) return LOOP_WHILE;
    if (!accept(p, TOKEN_FOR)) expected(p, "`for` or `while`");
    loop->counter = parse_pattern(p);
    bool is_plain = loop->counter->kind == PATTERN_NAME || loop->counter->kind == PATTERN_WILDCARD;
    if (is_plain && accept_symbol(p, "<")) return LOOP_FOR_BELOW;
    if (!accept(p, TOKEN_IN)) expected(p, is_plain ? "`<` or `in`" : "`in`");
    return LOOP_FOR_IN;
}

static Exp *parse_loop(Parser *p) {
    Exp *e = begin_exp(p, EXP_LOOP);
    Loop *loop = e->loop = NEW(p->arena, Loop);
    loop->param = parse_pattern(p);
    if (accept(p, TOKEN_EQUALS)) loop->initial = parse_exp(p);
    loop->kind = parse_loop_form(p, loop);
    if (!loop->initial) loop->initial = pattern_as_exp(p, loop->param);
    loop->control = parse_exp(p);
    expect_partner(p, TOKEN_DO, e->span);
    loop->body = parse_exp(p);
    return finish(p, e);
}

static Exp *parse_lambda(Parser *p) {
    Exp *e = begin_exp(p, EXP_LAMBDA);
    ValueDef *def = e->lambda = NEW(p->arena, ValueDef);
    def->params = parse_pattern_atoms(p);
    if (!def->params.len) expected(p, "a parameter");
    if (accept(p, TOKEN_COLON)) def->result = parse_type_term(p);
    expect_partner(p, TOKEN_ARROW, e->span);
    def->body = parse_exp(p);
    def->span = finish(p, e)->span;
    return e;
}

static Exp *parse_assert(Parser *p) {
    Exp *e = begin_exp(p, EXP_ASSERT);
    e->assertion.condition = require_postfix(p);
    e->assertion.body = parse_exp(p);
    return finish(p, e);
}

static Exp *parse_attributed(Parser *p) {
    Exp *e = begin_exp(p, EXP_ATTRIBUTE);
    e->attributed.attribute = parse_attribute(p, e->span);
    e->attributed.body = parse_exp(p);
    return finish(p, e);
}

static Exp *parse_prefix(Parser *p) {
    switch (kind_ahead(p, 0)) {
    case TOKEN_LET: return parse_let(p);
    case TOKEN_IF: return parse_if(p);
    case TOKEN_MATCH: return parse_match(p);
    case TOKEN_LOOP: return parse_loop(p);
    case TOKEN_BACKSLASH: return parse_lambda(p);
    case TOKEN_ASSERT: return parse_assert(p);
    case TOKEN_ATTRIBUTE: return parse_attributed(p);
    default: break;
    }
    if (!at_symbol(p, "-") && !at_symbol(p, "!")) return parse_application(p);
    Exp *e = begin_exp(p, at_symbol(p, "-") ? EXP_NEGATE : EXP_NOT);
    e->operand = parse_infix(p, LEVEL_PREFIX);
    return finish(p, e);
}

static bool at_range_end(const Parser *p) {
    return at(p, TOKEN_THROUGH) || at(p, TOKEN_UP_TO) || at(p, TOKEN_DOWN_TO);
}

static Exp *parse_range(Parser *p, Exp *start) {
    Exp *e = new_exp(p, EXP_RANGE, start->span);
    e->range.start = start;
    if (accept(p, TOKEN_TWO_DOTS)) e->range.second = parse_infix(p, LEVEL_RANGE + 1);
    if (!at_range_end(p)) expected(p, "`...`, `..<` or `..>` (a range is written as `a...b`)");
    e->range.kind = at(p, TOKEN_THROUGH) ? RANGE_THROUGH
                    : at(p, TOKEN_UP_TO) ? RANGE_UP_TO
                                         : RANGE_DOWN_TO;
    advance(p);
    e->range.end = parse_infix(p, LEVEL_RANGE + 1);
    return finish(p, e);
}

static Exp *parse_operation(Parser *p, Exp *left, Level level) {
    Exp *e = new_exp(p, EXP_APPLY, left->span);
    e->apply.infix = true;
    e->apply.function = parse_operator(p);
    Exp *operands[] = {left, parse_infix(p, level == LEVEL_PIPE_LEFT ? level : level + 1)};
    e->apply.args = (Exps){arena_copy(p->arena, operands, 2, sizeof *operands), 2, 2};
    return finish(p, e);
}

// An operator just before a closing parenthesis makes a section, and continues nothing.
static Level next_level(const Parser *p) {
    if (at(p, TOKEN_WITH)) return LEVEL_WITH;
    if (at(p, TOKEN_TWO_DOTS) || at_range_end(p)) return LEVEL_RANGE;
    size_t length = operator_length(p);
    if (!length || kind_ahead(p, length) == TOKEN_CLOSE_PAREN) return LEVEL_NONE;
    if (at(p, TOKEN_BACKTICK)) return LEVEL_BACKTICK;
    return symbol_level(p->text + peek(p, length - 1)->begin);
}

static Exp *parse_infix(Parser *p, Level loosest) {
    size_t outer = nest(p);
    Span start = span_here(p);
    Exp *e = parse_prefix(p);
    for (Level level = next_level(p); level >= loosest; level = next_level(p)) {
        deepen(p);
        if (accept(p, TOKEN_WITH))
            e = parse_update(p, e, false);
        else
            e = level == LEVEL_RANGE ? parse_range(p, e) : parse_operation(p, e, level);
        e->span.begin = start.begin; // With the parentheses around the left operand.
    }
    unnest(p, outer);
    return e;
}

Exp *parse_exp(Parser *p) {
    size_t outer = nest(p);
    Span start = span_here(p);
    Exp *e = parse_infix(p, LEVEL_RANGE);
    while (at(p, TOKEN_COLON) || at(p, TOKEN_COERCE)) {
        deepen(p);
        Exp *typed = new_exp(p, at(p, TOKEN_COLON) ? EXP_ASCRIBE : EXP_COERCE, start);
        advance(p);
        typed->ascription.value = e;
        typed->ascription.type = parse_type(p);
        e = finish(p, typed);
    }
    unnest(p, outer);
    return e;
}
