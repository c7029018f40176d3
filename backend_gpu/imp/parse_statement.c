// parse_statement.c: blocks, scopes and statements.
#include <string.h>

#include "backend_gpu/imp/parser.h"
#include "backend_gpu/imp/visit.h"
#include "compiler/base/diag.h"

// A kernel's text spells a const variable out in terms of sizes.
enum { MAX_CONST_NODES = 5000 };

ImpToken imp_parse_new_name(ImpParser *p) {
    ImpToken name = imp_expect_token(p, IMP_TOKEN_WORD, "a variable's name");
    if (imp_is_reserved(name.text) || strchr(name.text, '.'))
        imp_reject(p, name.span, "`%s` cannot name a variable", name.text);
    return name;
}

ImpVar *imp_parse_typed_variable(ImpParser *p, Name name) {
    size_t space;
    if (imp_accept_choice(p, imp_space_words, &space))
        return imp_memory_var(&p->b, name, (Space)space);
    return imp_scalar_var(&p->b, name, imp_parse_type(p));
}

void imp_bind(ImpParser *p, ImpVar *var) {
    PUSH(p->c->scratch, &p->scope, (ScopeEntry){var->name, map_get(&p->variables, var->name)});
    map_put(p->c->scratch, &p->variables, var->name, var);
}

void imp_unbind(ImpParser *p, size_t mark) {
    while (p->scope.len > mark) {
        ScopeEntry entry = p->scope.at[--p->scope.len];
        map_put(p->c->scratch, &p->variables, entry.name, entry.shadowed);
    }
}

ImpFunction *imp_function_named(ImpParser *p, Name name) {
    ImpFunction *f = map_get(&p->functions, name);
    if (f) return f;
    f = NEW(p->c->arena, ImpFunction);
    f->name = name;
    map_put(p->c->scratch, &p->functions, name, f);
    return f;
}

static ImpExp *parse_exp_after(ImpParser *p, const char *before) {
    imp_expect(p, before);
    return imp_parse_exp(p);
}

static ImpExp *parse_optional(ImpParser *p, const char *before) {
    return imp_accept(p, before) ? imp_parse_exp(p) : NULL;
}

static ImpExp *parse_bracketed(ImpParser *p) {
    ImpExp *e = parse_exp_after(p, "[");
    imp_expect(p, "]");
    return e;
}

static ImpExps parse_list(ImpParser *p, const char *open, const char *close) {
    ImpExps exps = {0};
    imp_expect(p, open);
    while (imp_more(p, exps.len, close)) PUSH(p->c->arena, &exps, imp_parse_exp(p));
    return exps;
}

static ImpExp *parse_value_for(ImpParser *p, const ImpVar *var) {
    ImpExp *value = parse_exp_after(p, "=");
    return var->is_memory ? value : imp_give_type(p, value, var->type);
}

static const char *parse_string(ImpParser *p) {
    return imp_expect_token(p, IMP_TOKEN_STRING, "a string").text;
}

static const char *parse_location(ImpParser *p, const ImpStm *s) {
    return imp_accept(p, "at") ? parse_string(p) : diag_location(p->c, s->span);
}

static void parse_element(ImpParser *p, ImpVar **memory, ImpExp **index) {
    *memory = imp_parse_variable(p);
    *index = parse_bracketed(p);
}

static void parse_access(ImpParser *p, ImpStm *s) {
    s->access.type = imp_parse_type(p);
    parse_element(p, &s->access.memory, &s->access.index);
    if (s->kind == IMP_WRITE)
        s->access.value = imp_give_type(p, parse_exp_after(p, "="), s->access.type);
}

static void parse_vector(ImpParser *p, ImpStm *s) {
    imp_expect(p, "[");
    s->vector.count = (size_t)imp_parse_natural(p);
    imp_expect(p, "]");
    s->vector.type = imp_parse_type(p);
    parse_element(p, &s->vector.to, &s->vector.to_index);
    imp_expect(p, "=");
    parse_element(p, &s->vector.from, &s->vector.from_index);
}

static void parse_region(ImpParser *p, ImpRegion *region) {
    parse_element(p, &region->memory, &region->offset);
    imp_expect(p, "strides");
    region->strides = parse_list(p, "[", "]");
}

static void parse_copy(ImpParser *p, ImpStm *s) {
    s->copy.shape = parse_list(p, "[", "]");
    s->copy.type = imp_parse_type(p);
    parse_region(p, &s->copy.to);
    imp_expect(p, "=");
    parse_region(p, &s->copy.from);
}

static void parse_stm(ImpParser *p);

static void parse_if(ImpParser *p, ImpStm *s) {
    s->branch.condition = imp_parse_exp(p);
    s->span = span_join(s->span, p->previous);
    imp_parse_block(p, &s->branch.then);
    if (!imp_accept(p, "else")) return;
    if (!imp_at(p, "if")) {
        imp_parse_block(p, &s->branch.otherwise);
        return;
    }
    gen_enter(&p->b, &s->branch.otherwise);
    parse_stm(p);
    gen_leave(&p->b);
}

static void parse_for(ImpParser *p, ImpStm *s) {
    Name name = imp_parse_new_name(p).text;
    ImpExp *start = parse_optional(p, "from"), *end = parse_exp_after(p, "below");
    ImpExp *step = parse_optional(p, "step");
    if (start) imp_give_type(p, end, start->type);
    s->loop.start = start ? imp_give_type(p, start, end->type) : imp_int(&p->b, end->type, 0);
    s->loop.end = end;
    s->loop.step = step ? imp_give_type(p, step, end->type) : imp_int(&p->b, end->type, 1);
    s->loop.unroll = imp_accept(p, "unroll");
    s->loop.rolled = !s->loop.unroll && imp_accept(p, "rolled");
    s->loop.independent = imp_accept(p, "independent");
    s->loop.exclusive = imp_accept(p, "exclusive");
    s->var = imp_scalar_var(&p->b, name, end->type);
    size_t mark = p->scope.len;
    imp_bind(p, s->var);
    imp_parse_block(p, &s->loop.body);
    imp_unbind(p, mark);
}

static void parse_call(ImpParser *p, ImpStm *s) {
    s->call.callee = imp_function_named(p, imp_expect_token(p, IMP_TOKEN_WORD, "a function").text);
    s->call.args = parse_list(p, "(", ")");
    while (imp_accept(p, s->call.results.len ? "," : "->"))
        PUSH(p->c->arena, &s->call.results, imp_parse_variable(p));
    s->call.location = parse_location(p, s);
    PUSH(p->c->scratch, &p->calls, s);
}

static void parse_assert(ImpParser *p, ImpStm *s) {
    s->check.holds = imp_parse_exp(p);
    imp_expect(p, ",");
    s->check.message = parse_string(p);
    while (imp_accept(p, ",")) PUSH(p->c->arena, &s->check.args, imp_parse_exp(p));
    s->check.location = parse_location(p, s);
}

static void parse_kernel(ImpParser *p, ImpStm *s) {
    static const char *const dimension_words[] = {"dyn", "const", NULL};
    Arena *arena = p->c->arena;
    ImpKernel *k = s->kernel = NEW(arena, ImpKernel);
    k->label = k->family = k->name = imp_parse_label(p);
    s->span = span_join(s->span, p->previous);
    map_put(arena, &p->b.program->kernel_names, k->name, NEW(arena, size_t));
    k->origin = parse_location(p, s);
    imp_expect(p, "grid");
    k->grid = parse_list(p, "[", "]");
    imp_expect(p, "block");
    imp_expect(p, "[");
    while (imp_more(p, k->block.len, "]")) {
        bool is_constant = imp_parse_choice(p, dimension_words);
        PUSH(arena, &k->block, (BlockDim){imp_parse_exp(p), is_constant});
    }
    k->failure_tolerant = imp_accept(p, "failure_tolerant");
    k->check_shared_memory = imp_accept(p, "check_shared_memory");
    if (imp_accept(p, "least_blocks")) k->least_blocks = imp_parse_natural(p);
    bool lists_uses = imp_accept(p, "uses");
    if (lists_uses) imp_expect(p, "[");
    while (lists_uses && imp_more(p, k->uses.len, "]")) {
        UseKind kind = (UseKind)imp_parse_choice(p, imp_use_words);
        PUSH(arena, &k->uses, (ImpUse){kind, imp_parse_variable(p)});
    }
    imp_parse_block(p, &k->body);
    if (!lists_uses) k->uses = imp_free_variables(arena, k);
}

static void parse_size(ImpParser *p, ImpStm *s) {
    Name name = imp_parse_label(p);
    s->size.size = map_get(&p->b.program->size_by_name, name);
    if (!s->size.size) imp_reject(p, p->previous, "no size `%s` is declared", name);
    s->size.operand = s->kind == IMP_CMP_SIZE_LE ? parse_exp_after(p, ",") : parse_optional(p, ",");
}

static void parse_atomic(ImpParser *p, ImpStm *s) {
    s->atomic.ordered = imp_accept(p, "ordered");
    AtomicOp op = s->atomic.op = (AtomicOp)imp_parse_choice(p, imp_atomic_words);
    PrimType type = s->atomic.type = imp_parse_type(p);
    parse_element(p, &s->atomic.memory, &s->atomic.index);
    if (op == ATOMIC_CMPXCHG) s->atomic.expected = imp_give_type(p, parse_exp_after(p, ","), type);
    if (op != ATOMIC_READ) s->atomic.value = imp_give_type(p, parse_exp_after(p, ","), type);
}

// What follows the statement's keyword.
static void parse_operands(ImpParser *p, ImpStm *s) {
    Role role = imp_own_role(s->kind);
    if (role != ROLE_DECLARE) s->var = imp_parse_variable(p);
    switch (s->kind) {
    case IMP_SET: s->value = parse_value_for(p, s->var); break;
    case IMP_READ:
    case IMP_WRITE: parse_access(p, s); break;
    case IMP_VECTOR: parse_vector(p, s); break;
    case IMP_ALLOCATE:
    case IMP_ZERO:
    case IMP_SHARED_ALLOC:
        s->extent.count = parse_bracketed(p);
        s->extent.type = imp_parse_type(p);
        s->extent.padded = s->kind == IMP_ALLOCATE && imp_accept(p, "padded");
        break;
    case IMP_COPY: parse_copy(p, s); break;
    case IMP_IF: parse_if(p, s); break;
    case IMP_FOR: parse_for(p, s); break;
    case IMP_WHILE:
    case IMP_ATTEMPT:
        if (s->kind == IMP_WHILE) s->loop.end = imp_parse_exp(p);
        imp_parse_block(p, &s->loop.body);
        break;
    case IMP_CALL: parse_call(p, s); break;
    case IMP_ASSERT: parse_assert(p, s); break;
    case IMP_TRACE:
        s->trace.text = parse_string(p);
        s->trace.value = parse_optional(p, ",");
        break;
    case IMP_CALL_KERNEL: parse_kernel(p, s); break;
    case IMP_GET_SIZE:
    case IMP_CMP_SIZE_LE: parse_size(p, s); break;
    case IMP_GET_SIZE_MAX:
        s->size_class = (SizeClass)imp_parse_choice(p, imp_size_class_words);
        break;
    case IMP_QUERY:
        s->query.what = (Query)imp_parse_choice(p, imp_query_words);
        if (s->query.what != QUERY_LOCKSTEP_WIDTH)
            s->query.dimension = (size_t)imp_parse_natural(p);
        break;
    case IMP_BARRIER:
    case IMP_MEM_FENCE:
    case IMP_ERROR_SYNC: s->fence = (Fence)imp_parse_choice(p, imp_fence_words); break;
    case IMP_SHUFFLE:
        s->shuffle.mode = (Shuffle)imp_parse_choice(p, imp_shuffle_words);
        s->shuffle.value = imp_parse_exp(p);
        s->shuffle.lane = parse_exp_after(p, ",");
        s->shuffle.width = parse_exp_after(p, ",");
        break;
    case IMP_VOTE:
        s->vote.mode = (Vote)imp_parse_choice(p, imp_vote_words);
        s->vote.value = imp_parse_exp(p);
        break;
    case IMP_ATOMIC: parse_atomic(p, s); break;
    case IMP_DECLARE:
    case IMP_FREE:
    case IMP_PAUSE: break;
    }
}

// The variable that a statement such as `read` declares.
static ImpVar *result_variable(ImpParser *p, const ImpStm *s, Name name) {
    PrimType type = PRIM_I64;
    switch (s->kind) {
    case IMP_SHARED_ALLOC: return imp_memory_var(&p->b, name, SPACE_SHARED);
    case IMP_READ: type = s->access.type; break;
    case IMP_CMP_SIZE_LE: type = PRIM_BOOL; break;
    case IMP_QUERY: type = PRIM_I32; break;
    case IMP_SHUFFLE: type = s->shuffle.value->type; break;
    case IMP_VOTE: type = imp_vote_result(s->vote.mode); break;
    case IMP_ATOMIC: type = s->atomic.type; break;
    default: break;
    }
    return imp_scalar_var(&p->b, name, type);
}

// Takes the expression's nodes from the budget, and stops when that is spent.
static bool fits_budget(const ImpExp *e, size_t *budget) {
    if ((*budget)-- == 0) return false;
    for (size_t i = 0; e->kind == IMP_PRIM && i < prim_info(e->prim.op)->arity; i++)
        if (!fits_budget(e->prim.args[i], budget)) return false;
    return true;
}

static void make_const(ImpParser *p, ImpStm *s, ImpToken name) {
    ImpExp size = {.kind = s->kind == IMP_GET_SIZE ? IMP_SIZE : IMP_SIZE_MAX, .type = PRIM_I64};
    if (s->kind == IMP_GET_SIZE) size.size = s->size.size;
    if (s->kind == IMP_GET_SIZE_MAX) size.size_class = s->size_class;
    if (s->kind == IMP_GET_SIZE_MAX || (s->kind == IMP_GET_SIZE && !s->size.operand))
        s->var->constant = arena_copy(p->c->arena, &size, 1, sizeof size);
    if (s->kind == IMP_DECLARE && s->value && !s->var->is_memory)
        s->var->constant = imp_size_function(&p->b, s->value);
    if (!s->var->constant)
        imp_reject(p, name.span, "`%s` is const, so it can depend only on sizes and literals",
                   name.text);
    if (!fits_budget(s->var->constant, &(size_t){MAX_CONST_NODES}))
        imp_reject(p, name.span, "spelt out in sizes, `%s` has over %d parts", name.text,
                   MAX_CONST_NODES);
}

static bool yields_value(ImpStmKind kind) { return imp_is_reserved(imp_statement_words[kind]); }

static void parse_declaration(ImpParser *p, ImpStm *s, bool is_const) {
    ImpToken name = imp_parse_new_name(p);
    size_t kind;
    if (imp_accept(p, ":")) {
        s->var = imp_parse_typed_variable(p, name.text);
        if (imp_at(p, "=")) s->value = parse_value_for(p, s->var);
    } else {
        imp_expect(p, "=");
        if (imp_is_reserved(p->token.text) && imp_accept_choice(p, imp_statement_words, &kind)) {
            s->kind = (ImpStmKind)kind;
            parse_operands(p, s);
            s->var = result_variable(p, s, name.text);
        } else {
            s->value = imp_parse_exp(p);
            bool shares = s->value->kind == IMP_VAR && s->value->var->is_memory;
            s->var = shares ? imp_memory_var(&p->b, name.text, s->value->var->space)
                            : imp_scalar_var(&p->b, name.text, s->value->type);
        }
    }
    if (is_const) make_const(p, s, name);
    imp_bind(p, s->var);
}

static void parse_stm(ImpParser *p) {
    imp_descend(p);
    p->b.span = p->token.span;
    bool is_const = imp_accept(p, "const");
    size_t kind = IMP_DECLARE;
    if (!is_const && !imp_accept_choice(p, imp_statement_words, &kind))
        imp_expected(p, "a statement");
    ImpStm *s = gen_stm(&p->b, (ImpStmKind)kind, NULL);
    if (yields_value(s->kind) && s->kind != IMP_ATOMIC)
        imp_reject(p, s->span, "`%s` gives a value: write `let NAME =` before it",
                   imp_statement_words[kind]);
    if (s->kind == IMP_DECLARE)
        parse_declaration(p, s, is_const);
    else
        parse_operands(p, s);
    if (p->source->text[p->previous.begin] != '}') s->span = span_join(s->span, p->previous);
    p->depth--;
}

void imp_parse_block(ImpParser *p, ImpBlock *block) {
    size_t mark = p->scope.len;
    imp_expect(p, "{");
    gen_enter(&p->b, block);
    while (!imp_accept(p, "}")) parse_stm(p);
    gen_leave(&p->b);
    imp_unbind(p, mark);
}
