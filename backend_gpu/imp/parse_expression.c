// parse_expression.c: literals and expressions, kept exactly as they are written.
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backend_gpu/imp/names.h"
#include "backend_gpu/imp/parser.h"

// Later passes recurse into expressions, and a chain of operators is as deep as it is long.
enum { MAX_OPERATIONS = 5000 };

typedef struct {
    const char *digits;
    bool negative;
    Span span;
} Number;

static bool is_hexadecimal(const char *digits) { return digits[0] == '0' && digits[1] == 'x'; }

static Scalar integer_value(ImpParser *p, Number n, PrimType type) {
    char *end;
    errno = 0;
    uint64_t magnitude = strtoull(n.digits, &end, is_hexadecimal(n.digits) ? 16 : 10);
    if (*end)
        imp_reject(p, n.span, "`%s` is not a literal of type %s", n.digits, prim_type_name(type));
    uint64_t limit = n.negative ? scalar_lowest(type).bits : scalar_highest(type).bits;
    if (errno || magnitude > limit)
        imp_reject(p, n.span, "this does not fit %s", prim_type_name(type));
    return scalar_from_int(type, (int64_t)(n.negative ? 0 - magnitude : magnitude));
}

static Scalar number_value(ImpParser *p, Number n, PrimType type) {
    if (type == PRIM_BOOL) imp_reject(p, n.span, "expected a bool, found a number");
    if (prim_is_int(type)) return integer_value(p, n, type);
    char *end;
    double value = type == PRIM_F32 ? strtof(n.digits, &end) : strtod(n.digits, &end);
    if (*end) imp_reject(p, n.span, "`%s` is not a number", n.digits);
    Scalar s = scalar_from_double(type, n.negative ? -value : value);
    if (isinf(scalar_to_double(s)))
        imp_reject(p, n.span, "this does not fit %s", prim_type_name(type));
    return s;
}

// Takes the suffix off, if there is one.
static bool split_suffix(ImpParser *p, Number *n, PrimType *type) {
    const char *suffix = strpbrk(n->digits, is_hexadecimal(n->digits) ? "iu" : "iuf");
    if (!suffix || !prim_type_from_name(suffix, type)) return false;
    n->digits = arena_string(p->c->scratch, n->digits, (size_t)(suffix - n->digits));
    return true;
}

static Number parse_digits(ImpParser *p, bool negative) {
    ImpToken token = imp_expect_token(p, IMP_TOKEN_NUMBER, "a number");
    return (Number){token.text, negative, token.span};
}

int64_t imp_parse_natural(ImpParser *p) {
    return scalar_to_int(integer_value(p, parse_digits(p, false), PRIM_I64));
}

static ImpExp *parse_number(ImpParser *p, bool negative) {
    Number n = parse_digits(p, negative);
    PrimType type;
    if (split_suffix(p, &n, &type)) return imp_constant(&p->b, number_value(p, n, type));
    bool is_float = !is_hexadecimal(n.digits) && strpbrk(n.digits, ".eE");
    ImpExp *e = imp_constant(&p->b, number_value(p, n, is_float ? PRIM_F64 : PRIM_I64));
    map_put(p->c->scratch, &p->untyped, e, arena_copy(p->c->scratch, &n, 1, sizeof n));
    return e;
}

ImpExp *imp_give_type(ImpParser *p, ImpExp *e, PrimType type) {
    const Number *n = map_get(&p->untyped, e);
    if (n && type != e->type) *e = *imp_constant(&p->b, number_value(p, *n, type));
    return e;
}

// A bool, or a float such as f32.inf, f32.nan or f32.bits(0x7fc00001).
static bool parse_named_literal(ImpParser *p, Scalar *s) {
    const char *word = p->token.kind == IMP_TOKEN_WORD ? p->token.text : "",
               *dot = strchr(word, '.');
    PrimType type;
    if (imp_accept(p, "true") || imp_accept(p, "false")) {
        *s = scalar_from_int(PRIM_BOOL, word[0] == 't');
        return true;
    }
    if (!dot ||
        !prim_type_from_name(arena_string(p->c->scratch, word, (size_t)(dot - word)), &type) ||
        !prim_is_float(type) || !word_in(" .inf .nan .bits ", dot))
        return false;
    imp_advance(p);
    *s = scalar_from_double(type, strcmp(dot, ".inf") == 0 ? INFINITY : NAN);
    if (strcmp(dot, ".bits") != 0) return true;
    imp_expect(p, "(");
    s->bits =
        integer_value(p, parse_digits(p, false), prim_unsigned_of_bytes(prim_type_bytes(type)))
            .bits;
    imp_expect(p, ")");
    return true;
}

Scalar imp_parse_literal(ImpParser *p, PrimType type) {
    Span start = p->token.span;
    bool negative = type != PRIM_BOOL && imp_accept(p, "-");
    Scalar s;
    if (!parse_named_literal(p, &s)) {
        Number n = parse_digits(p, negative);
        PrimType written = type;
        split_suffix(p, &n, &written);
        s = number_value(p, n, written);
    } else if (negative && s.type == type) {
        s = prim_eval(OP_NEG, &s, type);
    }
    if (s.type != type)
        imp_reject(p, span_join(start, p->previous), "expected a literal of type %s",
                   prim_type_name(type));
    return s;
}

static ImpVar *variable_named(ImpParser *p, ImpToken name) {
    ImpVar *var = map_get(&p->variables, name.text);
    if (!var) imp_reject(p, name.span, "no variable `%s` is in scope", name.text);
    return var;
}

ImpVar *imp_parse_variable(ImpParser *p) {
    return variable_named(p, imp_expect_token(p, IMP_TOKEN_WORD, "a variable"));
}

// Beyond the arity, `args` repeats an operand. `result` matters only to a cast.
static ImpExp *make_operation(ImpParser *p, PrimOp op, ImpExp **args, PrimType result) {
    const PrimInfo *info = prim_info(op);
    if (++p->operations > MAX_OPERATIONS)
        imp_reject(p, p->previous, "an expression can have at most %d operations", MAX_OPERATIONS);
    size_t first = op == OP_SELECT, typed = first;
    while (typed + 1 < PRIM_MAX_ARITY && map_get(&p->untyped, args[typed])) typed++;
    if (op == OP_LDEXP) imp_give_type(p, args[1], PRIM_I32);
    bool agree = op != OP_LDEXP && !map_get(&p->untyped, args[typed]) &&
                 !(args[typed]->kind == IMP_VAR && args[typed]->var->is_memory);
    PrimType types[PRIM_MAX_ARITY] = {0};
    for (size_t i = 0; i < PRIM_MAX_ARITY; i++) {
        if (agree && i >= first) imp_give_type(p, args[i], args[typed]->type);
        types[i] = args[i]->type;
    }
    if (info->signature != SIGNATURE_CAST) result = prim_result_type(op, types);
    return imp_prim_as_written(&p->b, op, args, result);
}

static ImpExp *parse_operators(ImpParser *p, int precedence);

static ImpExp *parse_call(ImpParser *p, ImpToken name) {
    PrimOp op = OP_CONVERT;
    PrimType result = PRIM_BOOL;
    if (!prim_type_from_name(name.text, &result) &&
        (!prim_op_from_name(name.text, &op) || op == OP_CONVERT))
        imp_reject(p, name.span, "there is no operation `%s`", name.text);
    if (op == OP_BITCAST) {
        result = imp_parse_type(p);
        imp_expect(p, ",");
    }
    ImpExp *first = parse_operators(p, IMP_LOOSEST), *args[] = {first, first, first};
    for (size_t i = 1; i < prim_info(op)->arity; i++) {
        imp_expect(p, ",");
        args[i] = parse_operators(p, IMP_LOOSEST);
    }
    imp_expect(p, ")");
    return make_operation(p, op, args, result);
}

static ImpExp *parse_operand(ImpParser *p) {
    bool negative = imp_accept(p, "-");
    Scalar s;
    if (p->token.kind == IMP_TOKEN_NUMBER) return parse_number(p, negative);
    if (!(negative && (imp_at(p, "true") || imp_at(p, "false"))) && parse_named_literal(p, &s))
        return imp_constant(&p->b, negative ? prim_eval(OP_NEG, &s, s.type) : s);
    if (negative || imp_accept(p, "!")) {
        ImpExp *x = parse_operators(p, IMP_PREFIX);
        return make_operation(p, negative ? OP_NEG : OP_NOT, (ImpExp *[]){x, x, x}, x->type);
    }
    if (imp_accept(p, "(")) {
        ImpExp *inner = parse_operators(p, IMP_LOOSEST);
        imp_expect(p, ")");
        return inner;
    }
    ImpToken name = imp_expect_token(p, IMP_TOKEN_WORD, "an expression");
    return imp_accept(p, "(") ? parse_call(p, name) : imp_use(&p->b, variable_named(p, name));
}

typedef struct {
    PrimOp op;
    int precedence; // 0 if the token is no infix operator.
    bool swaps;
} Infix;

static Infix infix_at(const ImpParser *p) {
    static const PrimOp ops[] = {OP_ADD, OP_SUB, OP_MUL, OP_EQ, OP_NE, OP_LT, OP_LE, OP_AND, OP_OR};
    if (imp_at(p, ">") || imp_at(p, ">="))
        return (Infix){imp_at(p, ">") ? OP_LT : OP_LE, IMP_COMPARISON, true};
    for (size_t i = 0; p->token.kind == IMP_TOKEN_SYMBOL && i < 2 * COUNT_OF(ops); i++) {
        ImpOperator spelling = imp_operator(ops[i / 2], i % 2);
        if (imp_at(p, spelling.symbol)) return (Infix){ops[i / 2], spelling.precedence, false};
    }
    return (Infix){0};
}

static ImpExp *parse_operators(ImpParser *p, int precedence) {
    imp_descend(p);
    ImpExp *left = parse_operand(p);
    for (Infix infix = infix_at(p); infix.precedence >= precedence; infix = infix_at(p)) {
        ImpToken symbol = imp_advance(p);
        ImpExp *right = parse_operators(p, infix.precedence + 1);
        ImpExp *args[] = {infix.swaps ? right : left, infix.swaps ? left : right, right};
        left = make_operation(p, infix.op, args, PRIM_BOOL);
        const char *proper = imp_operator(infix.op, left->type == PRIM_BOOL).symbol;
        if (!infix.swaps && strcmp(proper, symbol.text) != 0)
            imp_reject(p, symbol.span, "on %s, write `%s`", prim_type_name(left->type), proper);
        if (infix.precedence == IMP_COMPARISON && infix_at(p).precedence == IMP_COMPARISON)
            imp_reject(p, p->token.span, "comparisons do not chain");
    }
    p->depth--;
    return left;
}

ImpExp *imp_parse_exp(ImpParser *p) {
    p->operations = 0;
    return parse_operators(p, IMP_LOOSEST);
}
