// Declarations, modules and module types, and recovery from errors between declarations.
#include <string.h>

#include "compiler/syntax/parser.h"

static Dec *parse_dec(Parser *p);
static SignatureExp *parse_signature(Parser *p);
static ModuleExp *parse_module(Parser *p);

static bool at_infix_definition(const Parser *p) {
    if (at(p, TOKEN_NAME))
        return kind_ahead(p, 1) == TOKEN_SYMBOL || kind_ahead(p, 1) == TOKEN_BACKTICK;
    if (at(p, TOKEN_OPEN_PAREN)) return !at_parenthesised_operator(p);
    return at(p, TOKEN_OPEN_BRACE) || at(p, TOKEN_UNDERSCORE);
}

static void parse_infix_head(Parser *p, ValueDef *def) {
    PUSH(p->arena, &def->params, parse_pattern_atom(p));
    Span opener = span_here(p);
    if (accept(p, TOKEN_BACKTICK)) {
        def->id = parse_name(p, "a name");
        expect_partner(p, TOKEN_BACKTICK, opener);
    } else {
        if (at(p, TOKEN_EQUALS) || at(p, TOKEN_COLON))
            syntax_error(p, def->params.at[0]->span, "a definition binds one name, not a pattern");
        if (!at(p, TOKEN_SYMBOL)) expected(p, "an operator");
        def->id = parse_bound_operator(p);
    }
    PUSH(p->arena, &def->params, parse_pattern_atom(p));
}

ValueDef *parse_value_def(Parser *p) {
    ValueDef *def = NEW(p->arena, ValueDef);
    Span start = span_here(p);
    if (at_infix_definition(p)) {
        parse_infix_head(p, def);
    } else {
        def->id = parse_bound_name(p);
        def->type_params = parse_type_params(p);
        def->params = parse_pattern_atoms(p);
    }
    if (def->params.len > MAX_NESTING)
        syntax_error(p, def->id.span, "this function has more than %d parameters", MAX_NESTING);
    if (accept(p, TOKEN_COLON)) def->result = parse_type(p);
    expect(p, TOKEN_EQUALS);
    def->body = parse_exp(p);
    def->span = span_since(p, start);
    return def;
}

// After the keyword `type`.
static TypeDef parse_type_def(Parser *p, bool may_be_abstract) {
    TypeDef def = {0};
    def.lift = accept_symbol(p, "^") ? LIFT_FULL : accept(p, TOKEN_TILDE) ? LIFT_SIZES : LIFT_NONE;
    def.id = parse_name(p, "the name of a type");
    def.params = parse_type_params(p);
    if (may_be_abstract && !at(p, TOKEN_EQUALS)) return def;
    expect(p, TOKEN_EQUALS);
    def.definition = parse_type(p);
    return def;
}

static Attributes parse_attributes(Parser *p) {
    Attributes attributes = {0};
    for (Span opener = span_here(p); accept(p, TOKEN_ATTRIBUTE); opener = span_here(p))
        PUSH(p->arena, &attributes, parse_attribute(p, opener));
    return attributes;
}

Spec *parse_spec(Parser *p) {
    parse_attributes(p);
    Spec *spec = NEW(p->arena, Spec);
    Span start = span_here(p);
    if (accept(p, TOKEN_VAL)) {
        spec->kind = SPEC_VALUE;
        spec->value.id = at(p, TOKEN_SYMBOL) ? parse_bound_operator(p) : parse_bound_name(p);
        spec->value.params = parse_type_params(p);
        expect(p, TOKEN_COLON);
        spec->value.type = parse_type(p);
    } else if (accept(p, TOKEN_TYPE)) {
        spec->kind = SPEC_TYPE;
        spec->type = parse_type_def(p, true);
    } else if (accept(p, TOKEN_MODULE)) {
        spec->kind = SPEC_MODULE;
        spec->module.id = parse_name(p, "the name of a module");
        expect(p, TOKEN_COLON);
        spec->module.signature = parse_signature(p);
    } else if (accept(p, TOKEN_INCLUDE)) {
        spec->kind = SPEC_INCLUDE;
        spec->include = parse_signature(p);
    } else {
        expected(p, "`val`, `type`, `module`, `include` or `}`");
    }
    spec->span = span_since(p, start);
    return spec;
}

static SignatureExp *new_signature(Parser *p, SignatureExpKind kind, Span span) {
    SignatureExp *signature = NEW(p->arena, SignatureExp);
    signature->kind = kind;
    signature->span = span;
    return signature;
}

static SignatureExp *parse_signature_atom(Parser *p) {
    Span start = span_here(p);
    if (accept(p, TOKEN_OPEN_PAREN)) {
        SignatureExp *inner = parse_signature(p);
        expect_partner(p, TOKEN_CLOSE_PAREN, start);
        return inner;
    }
    SignatureExp *signature = new_signature(p, SIGNATURE_EXP_NAME, start);
    if (accept(p, TOKEN_OPEN_BRACE)) {
        signature->kind = SIGNATURE_EXP_SPECS;
        while (!at(p, TOKEN_CLOSE_BRACE) && !at(p, TOKEN_END))
            PUSH(p->arena, &signature->specs, parse_spec(p));
        expect_partner(p, TOKEN_CLOSE_BRACE, start);
    } else {
        signature->name = parse_path(p, "a module type");
    }
    signature->span = span_since(p, start);
    return signature;
}

static SignatureExp *parse_refined_signature(Parser *p) {
    SignatureExp *signature = parse_signature_atom(p);
    while (accept(p, TOKEN_WITH)) {
        deepen(p);
        SignatureExp *refined = new_signature(p, SIGNATURE_EXP_WITH, signature->span);
        refined->with.base = signature;
        refined->with.path = parse_path(p, "the name of a type");
        refined->with.params = parse_type_params(p);
        expect(p, TOKEN_EQUALS);
        refined->with.definition = parse_type_term(p);
        refined->span = span_since(p, refined->span);
        signature = refined;
    }
    return signature;
}

// (name: signature)
static SignatureExp *parse_module_param(Parser *p, Identifier *id) {
    Span opener = span_here(p);
    expect(p, TOKEN_OPEN_PAREN);
    *id = parse_name(p, "the name of a module parameter");
    expect(p, TOKEN_COLON);
    SignatureExp *signature = parse_signature(p);
    expect_partner(p, TOKEN_CLOSE_PAREN, opener);
    return signature;
}

static SignatureExp *parse_signature(Parser *p) {
    size_t outer = nest(p);
    Span start = span_here(p);
    Identifier param_id = {0};
    bool named = at(p, TOKEN_OPEN_PAREN) && kind_ahead(p, 2) == TOKEN_COLON;
    SignatureExp *signature = named ? parse_module_param(p, &param_id) : parse_refined_signature(p);
    if (named || at(p, TOKEN_ARROW)) {
        expect(p, TOKEN_ARROW);
        SignatureExp *functor = new_signature(p, SIGNATURE_EXP_FUNCTOR, start);
        functor->functor.param_id = param_id;
        functor->functor.param = signature;
        functor->functor.result = parse_signature(p);
        functor->span = span_since(p, start);
        signature = functor;
    }
    unnest(p, outer);
    return signature;
}

static ModuleExp *new_module(Parser *p, ModuleExpKind kind, Span start) {
    ModuleExp *module = NEW(p->arena, ModuleExp);
    module->kind = kind;
    module->span = span_since(p, start);
    return module;
}

// `signature` may be NULL.
static ModuleExp *ascribe(Parser *p, ModuleExp *module, SignatureExp *signature) {
    if (!signature) return module;
    ModuleExp *ascribed = new_module(p, MODULE_EXP_ASCRIBE, module->span);
    ascribed->ascribe.module = module;
    ascribed->ascribe.signature = signature;
    return ascribed;
}

// After the keyword `import`.
static ModuleExp *parse_import(Parser *p, Span start) {
    Text path = parse_string(p);
    ModuleExp *module = new_module(p, MODULE_EXP_IMPORT, start);
    module->import.path = text_string(&path);
    if (strlen(module->import.path) != path.len)
        syntax_error(p, module->span, "a file name cannot contain a zero byte");
    if (!p->failed) PUSH(p->arena, &p->imports, module);
    return module;
}

static ModuleExp *parse_module_atom(Parser *p) {
    Span start = span_here(p);
    if (accept(p, TOKEN_OPEN_PAREN)) {
        ModuleExp *inner = parse_module(p);
        expect_partner(p, TOKEN_CLOSE_PAREN, start);
        return inner;
    }
    ModuleExp *module = new_module(p, MODULE_EXP_NAME, start);
    if (accept(p, TOKEN_OPEN_BRACE)) {
        module->kind = MODULE_EXP_DECS;
        while (!at(p, TOKEN_CLOSE_BRACE) && !at(p, TOKEN_END))
            PUSH(p->arena, &module->decs, parse_dec(p));
        expect_partner(p, TOKEN_CLOSE_BRACE, start);
    } else {
        module->name = parse_path(p, "a module");
    }
    module->span = span_since(p, start);
    return module;
}

static ModuleExp *parse_module_application(Parser *p) {
    ModuleExp *module = parse_module_atom(p);
    while (at(p, TOKEN_NAME) || at(p, TOKEN_OPEN_PAREN) || at(p, TOKEN_OPEN_BRACE)) {
        deepen(p);
        ModuleExp *argument = parse_module_atom(p);
        ModuleExp *applied = new_module(p, MODULE_EXP_APPLY, module->span);
        applied->apply.functor = module;
        applied->apply.argument = argument;
        module = applied;
    }
    return module;
}

// `(p: s)... : t = body`, or the same with an arrow for `separator`.
static ModuleExp *parse_parameterised_module(Parser *p, TokenKind separator) {
    size_t outer = nest(p);
    ModuleExp *module = NULL;
    if (at(p, TOKEN_OPEN_PAREN)) {
        module = new_module(p, MODULE_EXP_FUNCTOR, span_here(p));
        module->functor.param = parse_module_param(p, &module->functor.param_id);
        module->functor.body = parse_parameterised_module(p, separator);
        module->span = span_since(p, module->span);
    } else {
        SignatureExp *signature = NULL;
        if (accept(p, TOKEN_COLON))
            signature = separator == TOKEN_ARROW ? parse_refined_signature(p) : parse_signature(p);
        expect(p, separator);
        module = ascribe(p, parse_module(p), signature);
    }
    unnest(p, outer);
    return module;
}

static ModuleExp *parse_module_lambda(Parser *p) {
    if (!at(p, TOKEN_OPEN_PAREN)) expected(p, "a module parameter such as `(m: signature)`");
    return parse_parameterised_module(p, TOKEN_ARROW);
}

static ModuleExp *parse_module(Parser *p) {
    size_t outer = nest(p);
    Span start = span_here(p);
    ModuleExp *module = accept(p, TOKEN_BACKSLASH) ? parse_module_lambda(p)
                        : accept(p, TOKEN_IMPORT)  ? parse_import(p, start)
                                                   : parse_module_application(p);
    while (accept(p, TOKEN_COLON)) {
        deepen(p);
        module = ascribe(p, module, parse_signature(p));
    }
    unnest(p, outer);
    return module;
}

// After the keyword `module`.
static void parse_module_dec(Parser *p, Dec *dec) {
    if (accept(p, TOKEN_TYPE)) {
        dec->kind = DEC_SIGNATURE;
        dec->signature.id = parse_name(p, "the name of a module type");
        expect(p, TOKEN_EQUALS);
        dec->signature.body = parse_signature(p);
    } else {
        dec->kind = DEC_MODULE;
        dec->module.id = parse_name(p, "the name of a module");
        dec->module.body = parse_parameterised_module(p, TOKEN_EQUALS);
    }
}

static Dec *parse_dec(Parser *p) {
    Dec *dec = NEW(p->arena, Dec);
    Span start = span_here(p);
    Attributes attributes = parse_attributes(p);
    while (accept(p, TOKEN_LOCAL)) {
        dec->local = true;
        Attributes more = parse_attributes(p);
        PUSH_ALL(p->arena, &attributes, more);
    }
    Span keyword = span_here(p);
    bool is_entry = at(p, TOKEN_ENTRY);
    if (accept(p, TOKEN_DEF) || accept(p, TOKEN_ENTRY) || accept(p, TOKEN_LET)) {
        dec->kind = DEC_VALUE;
        dec->value = parse_value_def(p);
        dec->value->attributes = attributes;
        dec->value->declared_entry = is_entry;
        Span span = dec->value->span;
        PUSH(p->arena, &source_of(&p->c->sources, p->file)->definitions,
             (SourceDefinition){dec->value->id.name, span.begin, span.end});
    } else if (accept(p, TOKEN_TYPE)) {
        dec->kind = DEC_TYPE;
        dec->type = parse_type_def(p, false);
    } else if (accept(p, TOKEN_MODULE)) {
        parse_module_dec(p, dec);
    } else if (accept(p, TOKEN_OPEN)) {
        dec->kind = DEC_OPEN;
        dec->open = parse_module(p);
    } else if (accept(p, TOKEN_IMPORT)) {
        *dec = (Dec){.kind = DEC_OPEN, .local = true, .open = parse_import(p, keyword)};
    } else {
        expected(p, "a declaration");
    }
    dec->span = span_since(p, start);
    return dec;
}

// Brackets may be what is wrong, so layout decides: only a declaration that starts a line is taken
// to be at top level. A `let` there could equally be inside an expression.
static bool is_fresh_start(const Parser *p, const Token *token) {
    static const uint8_t starters[] = {TOKEN_DEF,   TOKEN_ENTRY,  TOKEN_TYPE, TOKEN_MODULE,
                                       TOKEN_LOCAL, TOKEN_IMPORT, TOKEN_OPEN};
    return memchr(starters, token->kind, sizeof starters) && p->text[token->begin - 1] == '\n';
}

static void recover(Parser *p, size_t dec_start) {
    p->failed = false;
    p->next = p->failed_at > dec_start ? p->failed_at : dec_start + 1;
    while (!at(p, TOKEN_END) && !is_fresh_start(p, peek(p, 0))) advance(p);
}

Decs parse_file(Parser *p) {
    Decs decs = {0};
    while (!at(p, TOKEN_END)) {
        size_t start = p->next;
        PUSH(p->arena, &decs, parse_dec(p));
        if (p->failed) recover(p, start);
    }
    return decs;
}
