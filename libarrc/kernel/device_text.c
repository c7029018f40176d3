// device_text.c: see device_text.h.
#include "libarrc/kernel/device_text.h"

#include <stdlib.h>

#include "compiler/base/diag.h"
#include "libarrc/kernel/cuda_prologue.h"
#include "runtime/value.h"

static void blank_out(char *text, Span span) {
    for (uint32_t i = span.begin; i < span.end; i++)
        if (text[i] != '\n') text[i] = ' ';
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
    blank_out(text, (Span){.end = c_byte_order_mark_length(text)});
    DeviceText result = {0};
    EACH (i, file->text.includes) {
        CInclude include = file->text.includes.at[i];
        bool is_built_in = file->backend == BACKEND_CUDA && cuda_prologue_replaces(include.file);
        if (is_built_in) blank_out(text, include.span);
        result.includes_files |= !is_built_in;
    }
    Text out = {.arena = c->arena};
    if (file->backend == BACKEND_CUDA) cuda_prologue_put(&out, file);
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
