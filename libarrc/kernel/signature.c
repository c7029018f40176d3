// signature.c: see signature.h. This is no C++ parser: it looks for kernels, typedefs and structs
// in the tokens, and gives a kernel a problem wherever it is not sure.
#include "libarrc/kernel/signature.h"

#include <stdlib.h>

#include "compiler/base/map.h"
#include "libarrc/kernel/axes.h"
#include "runtime/value.h"

typedef struct {
    Compilation *c;
    CFile *file;
    const CToken *first, *end;
    Map types; // CTypes, by the names that the text gives them.
} Reader;

// clang-format off
static const struct {
    const char *names;
    ArrPrim prim;
} scalar_names[] = {
    {" int8_t char ", ARR_I8},     {" uint8_t uchar ", ARR_U8},
    {" int16_t short ", ARR_I16},  {" uint16_t ushort ", ARR_U16},
    {" int32_t int ", ARR_I32},    {" uint32_t uint ", ARR_U32},
    {" int64_t long longlong ptrdiff_t intptr_t ", ARR_I64},
    {" uint64_t ulong ulonglong size_t uintptr_t ", ARR_U64},
    {" half __half ", ARR_F16},    {" float ", ARR_F32},
    {" double ", ARR_F64},         {" bool ", ARR_BOOL},
};
// clang-format on

static const char attributes[] =
    " __attribute__ __launch_bounds__ __maxnreg__ __cluster_dims__ __align__ alignas ";

int64_t c_type_bytes(CType type) { return (int64_t)arr_prim_bytes(type.prim) * type.lanes; }

// The first of `stops` outside brackets, or `end`.
static const CToken *find_outside(const CToken *at, const CToken *end, const char *stops) {
    for (; at < end && !c_token_is_among(*at, stops); at += at < end)
        if (c_token_is_among(*at, " ( [ { ")) at = c_token_closer(at, end);
    return at;
}

static bool is_call_of(const CToken *at, const CToken *end, const char *names) {
    return at + 1 < end && c_token_is_among(*at, names) && c_token_is(at[1], "(");
}

// Knows vectors too, such as float4.
static bool find_builtin_type(const Reader *r, Name name, CType *type) {
    size_t stem = strlen(name);
    while (stem > 1 && name[stem - 1] >= '0' && name[stem - 1] <= '9') stem--;
    long lanes = name[stem] ? strtol(name + stem, NULL, 10) : 1;
    if (lanes == 3 && r->file->backend == BACKEND_OPENCL) lanes = 4;
    CToken scalar = {.text = intern_bytes(r->c, name, stem)};
    for (size_t i = 0; i < COUNT_OF(scalar_names) && lanes >= 1 && lanes <= 16; i++) {
        if (!c_token_is_among(scalar, scalar_names[i].names)) continue;
        type->prim = scalar_names[i].prim;
        type->lanes = (int)lanes;
        return true;
    }
    return false;
}

typedef struct {
    CType type;
    Name name;
    bool has_type, is_unsigned, has_brackets;
    const CToken *unknown; // The first token that made no sense.
} Declarator;

static void take_type_name(const Reader *r, Declarator *d, CToken token) {
    const CType *named = map_get(&r->types, token.text);
    d->has_type = true;
    d->type.alias = token.macro;
    if (!named) return;
    bool is_constant = named->is_constant || (d->type.is_constant && named->pointers == 0);
    bool is_local = named->is_local || d->type.is_local;
    d->type = *named;
    d->type.is_constant = is_constant;
    d->type.is_local = is_local;
    d->type.alias = named->pointers ? NULL : token.text;
}

// The words that combine, as in `long unsigned int`.
static void take_integer_word(const Reader *r, Declarator *d, CToken token) {
    d->is_unsigned |= c_token_is(token, "unsigned");
    if (c_token_is_among(token, " char short long ")) find_builtin_type(r, token.text, &d->type);
    if (d->type.lanes == 0) find_builtin_type(r, "int", &d->type);
    d->type.alias = d->has_type ? NULL : token.macro;
    d->has_type = true;
}

static bool take_qualifier(const Reader *r, Declarator *d, CToken token) {
    bool is_opencl = r->file->backend == BACKEND_OPENCL;
    if (c_token_is(token, "const") ||
        (is_opencl && c_token_is_among(token, " constant __constant ")))
        d->type.is_constant |= d->type.pointers == 0;
    else if (is_opencl && c_token_is_among(token, " local __local "))
        d->type.is_local = true;
    else
        return (is_opencl && c_token_is_among(token, " global __global private __private ")) ||
               c_token_is_among(token, " volatile restrict __restrict __restrict__ register :: "
                                       "__grid_constant__ extern __shared__ ");
    return true;
}

static Declarator read_declarator(const Reader *r, const CToken *at, const CToken *end) {
    Declarator d = {.type.prim = ARR_U8};
    for (; at < end && !d.unknown; at += at < end) {
        CToken token = *at;
        bool is_scope =
            at + 1 < end && c_token_is(at[1], "::") && c_token_is_among(token, " std cuda ");
        if (is_call_of(at, end, attributes)) {
            at = c_token_closer(at + 1, end);
        } else if (is_scope || take_qualifier(r, &d, token)) {
            continue;
        } else if (c_token_is(token, "*")) {
            d.type.pointers++;
        } else if (c_token_is(token, "[")) {
            d.type.pointers += !d.has_brackets;
            d.has_brackets = true;
            at = c_token_closer(at, end);
        } else if (c_token_is_among(token, " unsigned signed char short int long ")) {
            take_integer_word(r, &d, token);
        } else if (c_token_is_among(token, " struct union ")) {
            d.has_type = true;
            at += at + 1 < end && c_token_is_name(at[1]);
            if (at + 1 < end && c_token_is(at[1], "{")) at = c_token_closer(at + 1, end);
        } else if (!d.has_type && (map_get(&r->types, token.text) || c_token_is(token, "void") ||
                                   find_builtin_type(r, token.text, &d.type))) {
            take_type_name(r, &d, token);
        } else if (d.has_type && !d.name && c_token_is_name(token) &&
                   !c_token_is(token, "double")) {
            d.name = token.text;
        } else {
            d.unknown = at;
        }
    }
    if (d.is_unsigned && d.type.prim <= ARR_I64) d.type.prim += ARR_U8 - ARR_I8;
    return d;
}

static void name_type(Reader *r, Name name, Declarator d) {
    bool is_known = d.has_type && !d.unknown && !d.has_brackets;
    if (name && is_known)
        map_put(r->c->arena, &r->types, name, arena_copy(r->c->arena, &d.type, 1, sizeof d.type));
}

// Returns the last token that it has dealt with.
static const CToken *note_declaration(Reader *r, const CToken *at) {
    if (at + 2 >= r->end) return at;
    if (c_token_is_among(*at, " struct class union ") && c_token_is_among(at[2], " { : ; "))
        name_type(r, at[1].text, (Declarator){.type.prim = ARR_U8, .has_type = true});
    bool is_alias = c_token_is(*at, "using") && c_token_is(at[2], "=");
    bool is_shared = c_token_is_among(at[0], " extern __shared__ ") &&
                     c_token_is_among(at[1], " extern __shared__ ");
    if (!is_alias && !is_shared && !c_token_is(*at, "typedef")) return at;
    const CToken *end = find_outside(at, r->end, " ; ");
    Declarator d = read_declarator(r, at + (is_alias ? 3 : 1), end);
    if (!is_shared) name_type(r, is_alias ? at[1].text : d.name, d);
    if (is_shared && c_type_bytes(d.type) > r->file->extern_shared_bytes)
        r->file->extern_shared_bytes = c_type_bytes(d.type);
    return end - 1;
}

static void set_problem(CKernel *kernel, Span span, const char *problem) {
    if (kernel->problem) return;
    kernel->problem = problem;
    kernel->problem_span = span;
}

static void read_parameter(Reader *r, CKernel *kernel, const CToken *at, const CToken *end) {
    Declarator d = read_declarator(r, at, find_outside(at, end, " = "));
    Span span = span_join(at->span, end[-1].span);
    if (d.unknown)
        set_problem(
            kernel, d.unknown->span,
            arena_format(r->c->arena, "`%s` is not a type that arrc knows here", d.unknown->text));
    else if (d.type.pointers > 1)
        set_problem(kernel, span, "a parameter cannot be a pointer to pointers");
    else if (d.type.pointers == 0 && d.type.lanes != 1)
        set_problem(kernel, span, "a parameter must be a scalar or a pointer");
    PUSH(r->c->arena, &kernel->params, (CParameter){d.name, d.type});
}

static void read_parameters(Reader *r, CKernel *kernel, const CToken *at, const CToken *end) {
    if (at + 1 == end && c_token_is(*at, "void")) return;
    while (at < end) {
        const CToken *comma = find_outside(at, end, " , ");
        if (comma > at) read_parameter(r, kernel, at, comma);
        at = comma + (comma < end);
    }
}

static void read_numbers(const CToken *open, const CToken *end, int64_t *numbers, size_t count) {
    end = c_token_closer(open, end);
    const CToken *at = open + 1;
    for (size_t i = 0; i < count && at < end; i++) {
        const CToken *comma = find_outside(at, end, " , ");
        numbers[i] = c_tokens_evaluate(at, (size_t)(comma - at));
        at = comma + (comma < end);
    }
}

static void read_head(Reader *r, CKernel *kernel, const CToken *at, const CToken *name) {
    for (; at < name; at++) {
        PUSH(r->c->arena, &kernel->head, *at);
        kernel->is_template |= c_token_is(*at, "template");
        if (is_call_of(at, name, " __launch_bounds__ "))
            read_numbers(at + 1, name, &kernel->most_threads, 1);
        if (is_call_of(at, name, " reqd_work_group_size "))
            read_numbers(at + 1, name, kernel->required_block, 3);
    }
    if (kernel->is_template)
        set_problem(kernel, kernel->span,
                    "it is a template; make it a __device__ function, and call it from a kernel");
}

// Returns the last token of the kernel's signature.
static const CToken *read_kernel(Reader *r, const CToken *keyword) {
    const CToken *start = keyword, *name = keyword + 1;
    while (start > r->first && !c_token_is_among(start[-1], " ; { } ")) start--;
    while (name + 1 < r->end && !c_token_is(name[1], "(")) name++;
    while (is_call_of(name, r->end, attributes)) {
        name = c_token_closer(name + 1, r->end);
        while (name + 1 < r->end && !c_token_is(name[1], "(")) name++;
    }
    if (name + 1 >= r->end) return r->end - 1;
    const CToken *close = c_token_closer(name + 1, r->end);
    const CToken *body = find_outside(name, r->end, " ; { ");
    if (body == r->end) return r->end - 1;
    CKernel kernel = {.name = name->text, .span = name->span, .has_body = c_token_is(*body, "{")};
    read_head(r, &kernel, start, name);
    read_parameters(r, &kernel, name + 2, close);
    PUSH(r->c->arena, &r->file->kernels, kernel);
    return body;
}

CFile c_file_read(Compilation *c, uint32_t source, Backend backend) {
    CFile file = {.file = source, .backend = backend, .text = c_text_read(c, source, backend)};
    CTokens tokens = file.text.tokens;
    if (tokens.len == 0) return file;
    Reader r = {.c = c, .file = &file, .first = tokens.at, .end = tokens.at + tokens.len};
    const char *keywords = backend == BACKEND_CUDA ? " __global__ " : " __kernel kernel ";
    for (const CToken *at = r.first; at < r.end; at++)
        at = c_token_is_among(*at, keywords) ? read_kernel(&r, at) : note_declaration(&r, at);
    c_file_find_axes(c, &file);
    return file;
}
