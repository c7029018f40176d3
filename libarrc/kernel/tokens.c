// tokens.c: see tokens.h.
#include "libarrc/kernel/tokens.h"

#include <ctype.h>
#include <stdlib.h>

#include "compiler/base/map.h"

// A macro that goes beyond these is no part of a signature, and is left as it stands.
enum { DEEPEST_NESTING = 64, LONGEST_EXPANSION = 256 };

typedef struct {
    CTokens body;
    bool is_defined, has_parameters, is_expanding;
} Macro;

typedef struct {
    bool is_active, was_taken;
} Conditional;

typedef struct {
    Compilation *c;
    uint32_t file;
    const char *text, *at;
    Map macros;
    VEC(Conditional) conditionals;
    CText result;
} Lexer;

static bool is_name_part(char c) { return isalnum((unsigned char)c) || c == '_' || (c & 0x80); }

bool c_token_is_name(CToken token) {
    return is_name_part(token.text[0]) && !isdigit((unsigned char)token.text[0]);
}

bool c_token_is_among(CToken token, const char *words) {
    size_t length = strlen(token.text);
    for (const char *at = words; (at = strstr(at + 1, token.text));)
        if (at[-1] == ' ' && at[length] == ' ') return true;
    return false;
}

const CToken *c_token_closer(const CToken *open, const CToken *end) {
    size_t depth = 0;
    for (const CToken *at = open; at < end; at++) {
        depth += c_token_is_among(*at, " ( [ { ");
        if (c_token_is_among(*at, " ) ] } ") && --depth == 0) return at;
    }
    return end;
}

static size_t continuation_length(const char *at) {
    if (at[0] != '\\') return 0;
    return at[1] == '\n' ? 2 : at[1] == '\r' && at[2] == '\n' ? 3 : 0;
}

// Stops at the end of a line.
static void skip_blanks(Lexer *l) {
    for (;;) {
        if (continuation_length(l->at)) {
            l->at += continuation_length(l->at);
        } else if (l->at[0] == '/' && l->at[1] == '*') {
            const char *end = strstr(l->at + 2, "*/");
            l->at = end ? end + 2 : l->at + strlen(l->at);
        } else if (l->at[0] == '/' && l->at[1] == '/') {
            while (*l->at && *l->at != '\n')
                l->at += continuation_length(l->at) ? continuation_length(l->at) : 1;
        } else if (*l->at != '\n' && isspace((unsigned char)*l->at)) {
            l->at++;
        } else {
            return;
        }
    }
}

static const char *token_end(const char *at) {
    static const char pairs[][3] = {"&&", "||", "==", "!=", "<=", ">=", "<<", ">>", "::"};
    if (is_name_part(*at)) {
        bool is_number = isdigit((unsigned char)*at);
        while (is_name_part(*at) || (is_number && *at == '\'')) at++;
        return at;
    }
    if (*at == '"' || *at == '\'') {
        char quote = *at++;
        while (*at && *at != quote && *at != '\n') at += at[0] == '\\' && at[1] ? 2 : 1;
        return at + (*at == quote);
    }
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (strncmp(at, pairs[i], 2) == 0) return at + 2;
    return at + 1;
}

static CTokens read_line(Lexer *l) {
    CTokens tokens = {0};
    for (skip_blanks(l); *l->at && *l->at != '\n'; skip_blanks(l)) {
        const char *begin = l->at;
        l->at = token_end(begin);
        Span span = {l->file, (uint32_t)(begin - l->text), (uint32_t)(l->at - l->text)};
        PUSH(l->c->arena, &tokens,
             (CToken){intern_bytes(l->c, begin, (size_t)(l->at - begin)), span, NULL});
    }
    l->at += *l->at == '\n';
    return tokens;
}

static void expand_into(Lexer *l, CTokens *out, CToken token, size_t *budget, int depth) {
    Macro *macro = map_get(&l->macros, token.text);
    if (!macro || !macro->is_defined || macro->has_parameters || macro->is_expanding ||
        depth == DEEPEST_NESTING || macro->body.len > *budget) {
        PUSH(l->c->arena, out, token);
        return;
    }
    *budget -= macro->body.len;
    macro->is_expanding = true;
    EACH (i, macro->body)
        expand_into(l, out, (CToken){macro->body.at[i].text, token.span, NULL}, budget, depth + 1);
    macro->is_expanding = false;
}

static void expand(Lexer *l, CTokens *out, CToken token) {
    size_t budget = LONGEST_EXPANSION, before = out->len;
    expand_into(l, out, token, &budget, 0);
    if (out->len == before + 1 && LAST(*out).text != token.text) LAST(*out).macro = token.text;
}

typedef struct {
    const CToken *at, *end;
    int depth;
} Expression;

static bool take(Expression *e, const char *text) {
    bool found = e->at < e->end && c_token_is(*e->at, text);
    e->at += found;
    return found;
}

static int64_t evaluate_from(Expression *e, size_t level);

static int64_t evaluate_operand(Expression *e) {
    if (e->at == e->end || e->depth == DEEPEST_NESTING) return 0;
    e->depth++;
    int64_t value;
    if (take(e, "!")) {
        value = !evaluate_operand(e);
    } else if (take(e, "-")) {
        value = (int64_t)(0 - (uint64_t)evaluate_operand(e));
    } else if (take(e, "(")) {
        value = evaluate_from(e, 0);
        take(e, ")");
    } else {
        value = take(e, "true") ? 1 : strtoll(e->at++->text, NULL, 0);
    }
    e->depth--;
    return value;
}

static int64_t apply(const char *op, int64_t x, int64_t y) {
    bool or_equal = op[1] == '=' && x == y;
    switch (op[0]) {
    case '|': return x || y;
    case '&': return x && y;
    case '=': return x == y;
    case '!': return x != y;
    case '<': return op[1] == '<' ? (int64_t)((uint64_t)x << (y & 63)) : x < y || or_equal;
    case '>': return op[1] == '>' ? x >> (y & 63) : x > y || or_equal;
    case '+': return (int64_t)((uint64_t)x + (uint64_t)y);
    case '-': return (int64_t)((uint64_t)x - (uint64_t)y);
    case '*': return (int64_t)((uint64_t)x * (uint64_t)y);
    default: return y <= 0 ? 0 : op[0] == '/' ? x / y : x % y;
    }
}

static int64_t evaluate_from(Expression *e, size_t level) {
    static const char *const levels[] = {
        " || ", " && ", " == != ", " < > <= >= ", " << >> ", " + - ", " * / % "};
    if (level == COUNT_OF(levels)) return evaluate_operand(e);
    int64_t value = evaluate_from(e, level + 1);
    while (e->at < e->end && c_token_is_among(*e->at, levels[level])) {
        const char *op = e->at++->text;
        value = apply(op, value, evaluate_from(e, level + 1));
    }
    return value;
}

int64_t c_tokens_evaluate(const CToken *tokens, size_t count) {
    return count ? evaluate_from(&(Expression){tokens, tokens + count, 0}, 0) : 0;
}

static bool is_defined(const Lexer *l, CToken name) {
    const Macro *macro = map_get(&l->macros, name.text);
    return macro && macro->is_defined;
}

// `line` is `#`, the directive's name and its operands.
static bool condition_holds(Lexer *l, CTokens line) {
    if (c_token_is(line.at[1], "else")) return true;
    if (line.len < 3) return false;
    if (c_token_is_among(line.at[1], " ifdef ifndef "))
        return is_defined(l, line.at[2]) == c_token_is(line.at[1], "ifdef");
    CTokens expanded = {0};
    for (size_t i = 2; i < line.len; i++) {
        CToken token = line.at[i];
        if (c_token_is(token, "defined") && i + 1 < line.len) {
            bool has_parentheses = c_token_is(line.at[i + 1], "(") && i + 2 < line.len;
            token.text = intern(l->c, is_defined(l, line.at[i + 1 + has_parentheses]) ? "1" : "0");
            i += has_parentheses ? 3 : 1;
        }
        expand(l, &expanded, token);
    }
    return c_tokens_evaluate(expanded.at, expanded.len) != 0;
}

static bool is_active(const Lexer *l) {
    return l->conditionals.len == 0 || LAST(l->conditionals).is_active;
}

static void follow_conditional(Lexer *l, CTokens line) {
    if (c_token_is_among(line.at[1], " if ifdef ifndef ")) {
        Conditional opened = {.was_taken = !is_active(l)};
        PUSH(l->c->arena, &l->conditionals, opened);
    }
    if (l->conditionals.len == 0) return;
    if (c_token_is(line.at[1], "endif")) {
        l->conditionals.len--;
        return;
    }
    Conditional *innermost = &LAST(l->conditionals);
    innermost->is_active = !innermost->was_taken && condition_holds(l, line);
    innermost->was_taken |= innermost->is_active;
}

static void define_macro(Lexer *l, CTokens line) {
    Macro *macro = NEW(l->c->arena, Macro);
    macro->is_defined = c_token_is(line.at[1], "define");
    macro->has_parameters = l->text[line.at[2].span.end] == '(';
    for (size_t i = 3; i < line.len; i++) PUSH(l->c->arena, &macro->body, line.at[i]);
    map_put(l->c->arena, &l->macros, line.at[2].text, macro);
    CTokens definition = {.at = line.at + 2, .len = line.len - 2};
    if (macro->has_parameters) PUSH(l->c->arena, &l->result.macros_with_parameters, definition);
}

static void note_include(Lexer *l, CTokens line) {
    const char *name = l->text + line.at[2].span.begin + 1;
    CInclude include = {arena_string(l->c->arena, name, strcspn(name, "\">\n")),
                        span_join(line.at[0].span, LAST(line).span)};
    PUSH(l->c->arena, &l->result.includes, include);
}

static void follow_directive(Lexer *l, CTokens line) {
    if (line.len < 2) return;
    if (c_token_is_among(line.at[1], " if ifdef ifndef elif else endif "))
        follow_conditional(l, line);
    if (!is_active(l) || line.len < 3) return;
    if (c_token_is_among(line.at[1], " define undef ")) define_macro(l, line);
    if (c_token_is(line.at[1], "include")) note_include(l, line);
}

static void read_lines(Lexer *l, const char *text) {
    l->text = text;
    for (l->at = text + c_byte_order_mark_length(text); *l->at;) {
        CTokens line = read_line(l);
        if (line.len > 0 && c_token_is(line.at[0], "#"))
            follow_directive(l, line);
        else if (is_active(l))
            EACH (i, line) expand(l, &l->result.tokens, line.at[i]);
    }
}

CText c_text_read(Compilation *c, uint32_t file, Backend backend) {
    Lexer lexer = {.c = c, .file = file};
    read_lines(&lexer, backend == BACKEND_CUDA
                           ? "#define __CUDACC__ 1\n#define __CUDACC_RTC__ 1\n"
                             "#define __CUDA_ARCH__ 900\n#define __cplusplus 201703\n"
                           : "#define __OPENCL_VERSION__ 120\n#define cl_khr_fp64 1\n");
    read_lines(&lexer, source_of(&c->sources, file)->text);
    return lexer.result;
}
