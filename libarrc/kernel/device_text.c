// device_text.c: see device_text.h.
#include "libarrc/kernel/device_text.h"

#include <stdlib.h>

#include "compiler/base/diag.h"
#include "runtime/value.h"

// NVRTC has no standard headers, but what kernels use from these is built in or in our prologue.
static const char built_in_headers[] =
    " assert.h cassert math.h cmath stddef.h cstddef stdint.h cstdint stdio.h cstdio stdlib.h "
    "cstdlib cuda.h cuda_runtime.h cuda_runtime_api.h device_launch_parameters.h ";

static void blank_out(char *text, Span span) {
    for (uint32_t i = span.begin; i < span.end; i++)
        if (text[i] != '\n') text[i] = ' ';
}

static bool defines_name(const CFile *file, const char *name) {
    CTokens tokens = file->text.tokens;
    for (size_t i = 0; i + 1 < tokens.len; i++)
        if (c_token_is(tokens.at[i], name) && c_token_is_among(tokens.at[i + 1], " ; = "))
            return true;
    return false;
}

static void put_cuda_prologue(Text *out, const CFile *file) {
    static const char *const integers[][2] = {
        {"int8_t", "signed char"}, {"uint8_t", "unsigned char"},
        {"int16_t", "short"},      {"uint16_t", "unsigned short"},
        {"int32_t", "int"},        {"uint32_t", "unsigned"},
        {"int64_t", "long"},       {"uint64_t", "unsigned long"},
    };
    for (size_t i = 0; i < COUNT_OF(integers); i++)
        if (!defines_name(file, integers[i][0]))
            text_format(out, "typedef %s %s;\nnamespace std { using ::%s; }\n", integers[i][1],
                        integers[i][0], integers[i][0]);
    text_put(out, "#define INFINITY __int_as_float(0x7f800000)\n"
                  "#define NAN __int_as_float(0x7fffffff)\n");
}

// OpenCL C has no static assertion, but an array of -1 elements is an error that names it.
static void put_type_check(Text *out, Backend backend, CType type) {
    if (!type.alias || type.lanes == 0) return;
    const char *name = type.alias;
    size_t number = out->len;
    if (backend == BACKEND_CUDA)
        text_put(out, "static_assert(");
    else
        text_format(out, "enum { arrc_check_%zu = ", number);
    text_format(out, "sizeof(%s) == %d", name, (int)c_type_bytes(type));
    if (type.lanes == 1 && type.prim != ARR_F16 && type.prim != ARR_BOOL)
        text_format(out, " && (int)((%s)0.5f * 2) == %d", name, arr_prim_is_float(type.prim));
    if (backend == BACKEND_CUDA)
        text_format(out, ", \"arrc misread the type %s; write it out\"); ", name);
    else
        text_format(out, " }; typedef char arrc_misread_the_type_%s_%zu[arrc_check_%zu ? 1 : -1]; ",
                    name, number, number);
}

static void put_before_kernel(Text *out, const CFile *file, const CKernel *kernel, char *text) {
    EACH (i, kernel->params) put_type_check(out, file->backend, kernel->params.at[i].type);
    if (file->backend != BACKEND_CUDA) return;
    EACH (i, kernel->head) {
        CToken token = kernel->head.at[i];
        if (c_token_is(token, "extern")) return;
        if (c_token_is(token, "static") && strncmp(text + token.span.begin, "static", 6) == 0)
            blank_out(text, token.span);
    }
    text_put(out, "extern \"C\"");
}

DeviceText device_text_of(Compilation *c, const CFile *file) {
    const Source *source = source_of(&c->sources, file->file);
    char *text = arena_string(c->arena, source->text, source->length);
    DeviceText result = {0};
    EACH (i, file->text.includes) {
        CInclude include = file->text.includes.at[i];
        bool is_built_in = file->backend == BACKEND_CUDA && *include.file &&
                           c_token_is_among((CToken){.text = include.file}, built_in_headers);
        if (is_built_in) blank_out(text, include.span);
        result.includes_files |= !is_built_in;
    }
    Text out = {.arena = c->arena};
    if (file->backend == BACKEND_CUDA) put_cuda_prologue(&out, file);
    text_put(&out, "#line 1 ");
    text_c_string(&out, source->path);
    text_char(&out, '\n');
    size_t done = 0;
    EACH (i, file->kernels) {
        const CKernel *kernel = &file->kernels.at[i];
        Span start = kernel->head.at[0].span;
        if (kernel->is_template || start.begin < done) continue;
        Position at = source_position(c->arena, &c->sources, start);
        text_append(&out, text + done, start.begin - done);
        done = start.begin;
        put_before_kernel(&out, file, kernel, text);
        text_format(&out, "\n#line %u\n", at.line);
        text_repeat(&out, ' ', (size_t)(source->text + start.begin - at.line_text));
    }
    text_put(&out, text + done);
    text_char(&out, '\n');
    result.text = text_string(&out);
    return result;
}

typedef struct {
    const char *at;
    size_t length;
} Line;

static Line line_at(const char *at) { return (Line){at, strcspn(at, "\n")}; }
static Line line_after(Line line) {
    return line_at(line.at + line.length + !!line.at[line.length]);
}

// NVRTC gives no column, but shows the line, or its end, with a caret under it.
static size_t column_of_caret(Line source, Line message) {
    Line shown = line_after(message), caret = line_after(shown);
    while (*caret.at && caret.at[strspn(caret.at, " \t")] != '^' && shown.length > 0) {
        shown = caret;
        caret = line_after(shown);
    }
    size_t indent = strspn(caret.at, " \t");
    while (shown.length > 0 && strchr(" \t\r", shown.at[shown.length - 1])) shown.length--;
    while (source.length > 0 && strchr(" \t\r", source.at[source.length - 1])) source.length--;
    size_t tail = shown.length - indent;
    bool matches = caret.at[indent] == '^' && indent <= shown.length && tail <= source.length &&
                   memcmp(shown.at + indent, source.at + source.length - tail, tail) == 0;
    return 1 + (matches ? source.length - tail : strspn(source.at, " \t"));
}

// `place` is at what follows the file's name: "(3): ..." or ":3:14: ...".
static Span span_of_place(const Source *source, uint32_t file, const char *place, Line message) {
    char *end;
    unsigned long number = strtoul(place + 1, &end, 10);
    Line line = line_at(source->text);
    for (; number > 1 && line.at[line.length]; number--) line = line_after(line);
    size_t column =
        *place == ':' ? strtoul(end + (*end == ':'), NULL, 10) : column_of_caret(line, message);
    if (column > line.length + 1) column = line.length + 1;
    uint32_t begin = (uint32_t)((size_t)(line.at - source->text) + column - (column > 0));
    return (Span){file, begin, begin};
}

// NVRTC writes "FILE(3): error: ...", clang "FILE:3:14: error: ...", PoCL "error: FILE:3:14: ...".
static void diagnose_line(Compilation *c, uint32_t file, Line line) {
    const Source *source = source_of(&c->sources, file);
    const char *text = arena_string(c->arena, line.at, line.length);
    bool starts_as_error = strncmp(text, "error: ", strlen("error: ")) == 0;
    if (starts_as_error) text += strlen("error: ");
    size_t name_length = strlen(source->path);
    bool is_located = strncmp(text, source->path, name_length) == 0 && text[name_length] &&
                      strchr("(:", text[name_length]);
    const char *place = is_located ? text + name_length : text;
    const char *label = strstr(place, starts_as_error ? ": " : "error: ");
    if (*text == ' ' || (!label && !starts_as_error)) return;
    if (!is_located || !label)
        diag_error(c, (Span){0}, "%s", text);
    else
        diag_error(c, span_of_place(source, file, place, line), "%s", strchr(label, ' ') + 1);
}

void device_log_diagnose(Compilation *c, uint32_t file, const char *log) {
    for (Line line = line_at(log); *line.at; line = line_after(line)) diagnose_line(c, file, line);
}
