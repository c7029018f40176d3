// test_script.c: runs a test's `script input` on the program's own server; see test_data.h.
#include <ctype.h>
#include <string.h>

#include "driver/paths.h"
#include "driver/test/test_data.h"
#include "runtime/cause.h"
#include "runtime/file.h"
#include "runtime/formats/literal.h"

enum { DEEPEST_SCRIPT = 100 };

// A literal, or a loaded value, becomes a variable only when a parameter gives it a type.
typedef struct {
    const char *variable;
    const char *literal;
    size_t loaded; // Otherwise, an index into Script.loaded.
} Operand;
typedef VEC(Operand) Operands;

typedef struct {
    const char *name;
    Operands operands;
} Binding;

typedef struct {
    const TestBench *bench;
    Arena *arena;
    ServerClient *server;
    const char *at;
    int depth;
    VEC(Binding) bindings;
    ValueList loaded;
    Words variables; // All that were made.
} Script;

static char peek(Script *s) {
    for (;; s->at++) {
        if (strncmp(s->at, "--", 2) == 0) s->at += strcspn(s->at, "\n");
        if (!isspace((unsigned char)*s->at)) return *s->at;
    }
}

static bool accept(Script *s, char c) {
    if (peek(s) != c) return false;
    s->at++;
    return true;
}

static const char *expected(Script *s, const char *what) {
    return arena_format(s->arena, "the script should have %s at \"%.20s\"", what, s->at);
}

static const char *take(Script *s, size_t length) {
    s->at += length;
    return arena_string(s->arena, s->at - length, length);
}

// A name, a scalar, a string, an array, or empty(...).
static const char *take_token(Script *s) {
    size_t length = 0;
    if (peek(s) == '"') {
        length = 1 + strcspn(s->at + 1, "\"");
        return take(s, length + (s->at[length] != '\0'));
    }
    bool is_empty_array = strncmp(s->at, "empty(", 6) == 0;
    for (int depth = 0; s->at[length]; length++) {
        char c = s->at[length];
        if (depth == 0 && (isspace((unsigned char)c) || strchr(is_empty_array ? ",)" : ",()=", c)))
            break;
        depth += (c == '[' || c == '(') - (c == ']' || c == ')');
    }
    return take(s, length);
}

static bool is_name(const char *token) {
    ArrPrim prim;
    ArrScalar scalar;
    return (isalpha((unsigned char)*token) || *token == '_') && !strchr(token, '(') &&
           arr_parse_literal(token, NULL, true, &prim, &scalar) == ARR_LITERAL_MALFORMED;
}

static const char *make_variable(Script *s, Operand operand, const char *type, Words *variables) {
    const char *path = arena_format(s->arena, "%s/operand", s->bench->folder), *why = NULL;
    if (!operand.literal)
        why = values_save(s->arena, path, (ValueList){&s->loaded.at[operand.loaded], 1, 0});
    else if (!arr_file_replace(path, operand.literal, strlen(operand.literal), 0600))
        why = arena_format(s->arena, "cannot write %s: %s", path, ARR_CAUSE(errno));
    if (!why) why = server_restore(s->server, path, (Words){&type, 1, 0}, variables);
    if (!why) PUSH(s->arena, &s->variables, LAST(*variables));
    return why;
}

static const char *as_arguments(Script *s, const char *entry, Operands operands, Words *arguments) {
    Words types;
    const char *why = server_parameter_types(s->server, entry, &types);
    if (!why && types.len != operands.len)
        why = arena_format(s->arena, "%s takes %zu arguments, but the script gives it %zu", entry,
                           types.len, operands.len);
    for (size_t i = 0; !why && i < operands.len; i++) {
        if (operands.at[i].variable)
            PUSH(s->arena, arguments, operands.at[i].variable);
        else
            why = make_variable(s, operands.at[i], types.at[i], arguments);
    }
    return why;
}

static const char *call(Script *s, const char *entry, Operands operands, Operands *out) {
    Words arguments = {0}, results = {0};
    const char *why = as_arguments(s, entry, operands, &arguments);
    if (!why) why = server_call(s->server, entry, arguments, &results);
    PUSH_ALL(s->arena, &s->variables, results);
    EACH (i, results) PUSH(s->arena, out, (Operand){.variable = results.at[i]});
    return why;
}

static const char *load_bytes(Script *s, const char *path) {
    ArrBuffer bytes = {0};
    ArrValue value;
    const char *why = NULL;
    if (arr_file_append_to(&bytes, path) &&
        arr_value_new(&value, (ArrLeafType){ARR_U8, 1}, &(int64_t){(int64_t)bytes.len})) {
        memcpy(value.data, arr_buffer_string(&bytes), bytes.len);
        PUSH(s->arena, &s->loaded, value);
    } else {
        why = arena_format(s->arena, "cannot read %s: %s", path, ARR_CAUSE(errno));
    }
    arr_buffer_free(&bytes);
    return why;
}

static const char *load_file(Script *s, const char *builtin, Operands *out) {
    bool as_bytes = strcmp(builtin, "$loadbytes") == 0;
    if (!as_bytes && strcmp(builtin, "$loaddata") != 0)
        return arena_format(s->arena, "a script cannot use %s", builtin);
    if (peek(s) != '"') return expected(s, "a file's name in quotes");
    const char *quoted = take_token(s) + 1;
    const char *name = arena_string(s->arena, quoted, strcspn(quoted, "\""));
    size_t first = s->loaded.len;
    const char *path = path_beside(s->arena, s->bench->program, name);
    const char *why = as_bytes ? load_bytes(s, path)
                               : test_data_load(s->bench, (TestData){.path = path}, &s->loaded);
    for (size_t i = first; i < s->loaded.len; i++) PUSH(s->arena, out, (Operand){.loaded = i});
    return why;
}

static const char *evaluate(Script *s, bool may_apply, Operands *out);

static const char *evaluate_tuple(Script *s, Operands *out) {
    if (accept(s, ')')) return NULL;
    const char *why;
    do why = evaluate(s, true, out);
    while (!why && accept(s, ','));
    return why ? why : accept(s, ')') ? NULL : expected(s, "')'");
}

static bool is_next(Script *s, const char *word) {
    const char *start = s->at;
    bool found = strcmp(take_token(s), word) == 0;
    s->at = start;
    return found;
}

// What follows the word `let`: a name or a tuple of names, "=", a value, and the rest.
static const char *evaluate_let(Script *s, Operands *out) {
    Words names = {0};
    bool is_tuple = accept(s, '(');
    do PUSH(s->arena, &names, take_token(s));
    while (is_tuple && accept(s, ','));
    if ((is_tuple && !accept(s, ')')) || !accept(s, '=')) return expected(s, "names and '='");
    Operands value = {0};
    const char *why = evaluate(s, true, &value);
    if (why) return why;
    if (names.len > 1 && names.len != value.len) return expected(s, "had one value for each name");

    size_t outer = s->bindings.len;
    EACH (i, names)
        PUSH(s->arena, &s->bindings,
             (Binding){names.at[i], names.len > 1 ? (Operands){&value.at[i], 1, 0} : value});
    if (is_next(s, "in")) take_token(s);
    why = evaluate(s, true, out);
    s->bindings.len = outer;
    return why;
}

static const char *evaluate_name(Script *s, const char *name, bool may_apply, Operands *out) {
    EACH_REVERSE (i, s->bindings) {
        if (strcmp(s->bindings.at[i].name, name) != 0) continue;
        PUSH_ALL(s->arena, out, s->bindings.at[i].operands);
        return NULL;
    }
    Operands operands = {0};
    while (may_apply && peek(s) && !strchr(",)", peek(s)) && !is_next(s, "in") &&
           !is_next(s, "let")) {
        const char *why = evaluate(s, false, &operands);
        if (why) return why;
    }
    return call(s, name, operands, out);
}

static const char *evaluate_any_form(Script *s, bool may_apply, Operands *out) {
    if (accept(s, '(')) return evaluate_tuple(s, out);
    const char *token = take_token(s);
    if (!*token) return expected(s, "a value");
    if (*token == '$') return load_file(s, token, out);
    if (strcmp(token, "let") == 0) return evaluate_let(s, out);
    if (is_name(token)) return evaluate_name(s, token, may_apply, out);
    PUSH(s->arena, out, (Operand){.literal = token});
    return NULL;
}

static const char *evaluate(Script *s, bool may_apply, Operands *out) {
    if (s->depth == DEEPEST_SCRIPT) return "the script is nested too deeply";
    s->depth++;
    const char *why = evaluate_any_form(s, may_apply, out);
    s->depth--;
    return why;
}

const char *test_script_run(const TestBench *bench, const char *script, const char *entry,
                            ServerClient *server, const char *path) {
    Script s = {.bench = bench, .arena = bench->arena, .server = server, .at = script};
    Operands operands = {0};
    Words arguments = {0};
    const char *why = evaluate(&s, true, &operands);
    if (!why && peek(&s)) why = expected(&s, "ended");
    if (!why) why = as_arguments(&s, entry, operands, &arguments);
    if (!why) why = server_store(server, path, arguments);
    const char *freeing = server_free(server, s.variables);
    values_free(&s.loaded);
    return why ? why : freeing;
}
