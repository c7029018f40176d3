// parse.c: the declarations of an Imp file: sizes, data, statics, entry points and functions.
#include "backend_gpu/imp/parser.h"
#include "backend_gpu/imp/visit.h"

static void parse_size(ImpParser *p) {
    Name name = imp_parse_label(p);
    if (map_get(&p->b.program->size_by_name, name))
        imp_reject(p, p->previous, "the size `%s` is declared twice", name);
    Span span = p->previous;
    imp_expect(p, ":");
    ImpSize *size =
        imp_size(&p->b, name, (SizeClass)imp_parse_choice(p, imp_size_class_words), 0, 0);
    imp_expect(p, "gpu");
    size->gpu_default = imp_parse_natural(p);
    imp_expect(p, "cpu");
    size->cpu_default = imp_parse_natural(p);
    size->power_of_two = imp_accept(p, "power_of_two");
    if (imp_accept(p, "least")) size->least = imp_parse_natural(p);
    if (imp_accept(p, "most")) size->most = imp_parse_natural(p);
    size->span = span;
    if (size->most && size->most < size->least)
        imp_reject(p, span, "the size `%s` has no legal value", name);
}

// Reads a name and its colon. No variable from `first_id` on may have the name.
static Name parse_distinct_name(ImpParser *p, uint32_t first_id) {
    ImpToken name = imp_parse_new_name(p);
    const ImpVar *other = map_get(&p->variables, name.text);
    if (other && other->id >= first_id)
        imp_reject(p, name.span, "`%s` is declared twice", name.text);
    imp_expect(p, ":");
    return name.text;
}

static void append_element(Text *bytes, Scalar s) {
    uint8_t u8 = (uint8_t)s.bits;
    uint16_t u16 = (uint16_t)s.bits;
    uint32_t u32 = (uint32_t)s.bits;
    const void *const by_size[] = {[1] = &u8, [2] = &u16, [4] = &u32, [8] = &s.bits};
    text_append(bytes, by_size[prim_type_bytes(s.type)], prim_type_bytes(s.type));
}

static void parse_data(ImpParser *p) {
    Name name = parse_distinct_name(p, 0);
    PrimType type = imp_parse_type(p);
    Text bytes = {.arena = p->c->scratch};
    size_t count = 0;
    imp_expect(p, "=");
    imp_expect(p, "[");
    for (; imp_more(p, count, "]"); count++) append_element(&bytes, imp_parse_literal(p, type));
    imp_bind(p, imp_data(&p->b, name, type, count, text_string(&bytes)));
}

static void parse_static(ImpParser *p) {
    ImpVar *var = imp_parse_typed_variable(p, parse_distinct_name(p, 0));
    if (var->is_memory && !imp_is_counted(var))
        imp_reject(p, p->previous, "a static is a scalar, or host or global memory");
    imp_bind(p, imp_global(&p->b, var));
}

static size_t parse_rank(ImpParser *p) {
    size_t rank = 0;
    for (; imp_accept(p, "["); rank++) imp_expect(p, "]");
    return rank;
}

static const EntryType *parse_entry_type(ImpParser *p) {
    Arena *arena = p->c->arena;
    EntryType *type = NEW(arena, EntryType);
    size_t rank = parse_rank(p), kind;
    if (imp_at(p, imp_entry_kind_words[ENTRY_PLAIN]) ||
        !imp_accept_choice(p, imp_entry_kind_words, &kind)) {
        PUSH(arena, &type->leaves, (EntryLeaf){imp_parse_type(p), rank});
        type->name =
            imp_accept(p, "as") ? imp_parse_label(p) : imp_leaf_name(arena, type->leaves.at[0]);
        return type;
    }
    *type = (EntryType){.kind = (EntryKind)kind, .name = imp_parse_label(p), .rank = rank};
    imp_expect(p, "(");
    while (imp_more(p, type->leaves.len, ")")) {
        size_t leaf_rank = parse_rank(p);
        PUSH(arena, &type->leaves, (EntryLeaf){imp_parse_type(p), leaf_rank});
    }
    if (type->kind == ENTRY_HIDDEN || !imp_accept(p, "{")) return type;
    imp_descend(p);
    while (imp_more(p, type->fields.len, "}")) {
        Name field = imp_parse_label(p);
        imp_expect(p, ":");
        PUSH(arena, &type->fields, (EntryField){field, parse_entry_type(p)});
    }
    p->depth--;
    return type;
}

static EntryValue parse_entry_value(ImpParser *p) {
    EntryValue value = {0};
    ImpToken first = imp_advance(p);
    if (first.kind != IMP_TOKEN_SYMBOL && imp_accept(p, ":"))
        value.name = intern(p->c, first.text);
    else
        p->token = first;
    value.unique = imp_accept(p, "*");
    value.type = parse_entry_type(p);
    return value;
}

static const EntrySignature *parse_entry(ImpParser *p) {
    Arena *arena = p->c->arena;
    EntrySignature *entry = NEW(arena, EntrySignature);
    entry->name = imp_parse_label(p);
    imp_expect(p, "(");
    while (imp_more(p, entry->params.len, ")")) PUSH(arena, &entry->params, parse_entry_value(p));
    imp_expect(p, "->");
    entry->returns_tuple = imp_accept(p, "(");
    if (!entry->returns_tuple) PUSH(arena, &entry->results, parse_entry_value(p));
    while (entry->returns_tuple && imp_more(p, entry->results.len, ")"))
        PUSH(arena, &entry->results, parse_entry_value(p));
    imp_expect(p, "function");
    return entry;
}

static void parse_variables(ImpParser *p, ImpVars *vars, uint32_t first_id) {
    imp_expect(p, "(");
    while (imp_more(p, vars->len, ")")) {
        PUSH(p->c->arena, vars, imp_parse_typed_variable(p, parse_distinct_name(p, first_id)));
        imp_bind(p, LAST(*vars));
    }
}

static void parse_function(ImpParser *p, const EntrySignature *entry) {
    ImpToken name = imp_expect_token(p, IMP_TOKEN_WORD, "a function's name");
    ImpFunction *f = imp_function_named(p, name.text);
    if (f->span.file) imp_reject(p, name.span, "the function `%s` is defined twice", name.text);
    f->span = name.span;
    f->entry = entry;
    size_t mark = p->scope.len;
    uint32_t first_id = p->b.program->var_count;
    parse_variables(p, &f->params, first_id);
    if (imp_accept(p, "->")) parse_variables(p, &f->results, first_id);
    imp_parse_block(p, &f->body);
    imp_unbind(p, mark);
    PUSH(p->c->arena, &p->b.program->functions, f);
}

static void resolve_call(ImpParser *p, const ImpStm *s) {
    const ImpFunction *f = s->call.callee;
    if (!f->span.file) imp_reject(p, s->span, "no function `%s` is defined", f->name);
    for (size_t i = 0; i < s->call.args.len && i < f->params.len; i++)
        if (!f->params.at[i]->is_memory)
            imp_give_type(p, s->call.args.at[i], f->params.at[i]->type);
}

ImpProgram *imp_parse(Compilation *c, uint32_t file) {
    enum { SIZE, DATA, STATIC, INIT, ENTRY, FUNCTION };
    static const char *const declarations[] = {"size",  "data",     "static", "init",
                                               "entry", "function", NULL};
    ImpProgram *program = imp_program_new(c);
    ImpParser p = {.c = c, .source = source_of(&c->sources, file), .token.span.file = file};
    p.b = imp_builder_start(program, NULL);
    imp_advance(&p);
    while (p.token.kind != IMP_TOKEN_END) {
        switch (imp_parse_choice(&p, declarations)) {
        case SIZE: parse_size(&p); break;
        case DATA: parse_data(&p); break;
        case STATIC: parse_static(&p); break;
        case INIT: imp_parse_block(&p, &program->init); break;
        case ENTRY: parse_function(&p, parse_entry(&p)); break;
        default: parse_function(&p, NULL); break;
        }
    }
    EACH (i, p.calls) resolve_call(&p, p.calls.at[i]);
    ImpProblem problem = imp_verify(program);
    if (problem.message) imp_reject(&p, problem.span, "%s", problem.message);
    return program;
}
