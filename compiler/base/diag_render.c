// diag_render.c: diagnostics as text for people, or as JSON for editors.
//
//   sum.arr:3:14: error: expected `i32`, found `bool`
//       3 | def f x = x + true
//         |               ^^^^
#include <string.h>

#include "compiler/base/diag.h"

// How many characters of a long line are shown before the place, and from it on.
enum { SHOWN_BEFORE = 80, SHOWN_FROM = 120 };

typedef struct {
    Compilation *c;
    Text *out;
    bool colour;
} Renderer;

static const char *severity_name(Severity severity) {
    return severity == SEVERITY_ERROR ? "error" : severity == SEVERITY_WARNING ? "warning" : "note";
}

static const char *severity_style(Severity severity) {
    return severity == SEVERITY_ERROR ? "1;31" : severity == SEVERITY_WARNING ? "1;35" : "1;36";
}

static void set_style(Renderer *r, const char *style) {
    if (r->colour) text_format(r->out, "\033[%sm", style);
}

static bool continues_character(char byte) { return ((unsigned char)byte & 0xc0) == 0x80; }

// A program's text must not drive the terminal. A tab becomes a space, so that columns line up.
static void put_inert(Text *out, const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        bool blank = byte == '\t' || byte == '\r';
        text_append(out, blank ? " " : byte < ' ' || byte == 0x7f ? "?" : &text[i], 1);
    }
}

static size_t count_characters(const char *from, const char *to) {
    size_t count = 0;
    for (; from < to; from++) count += !continues_character(*from);
    return count;
}

static void render_excerpt(Renderer *r, const Diagnostic *diagnostic, Position at) {
    const char *text = source_of(&r->c->sources, diagnostic->span.file)->text;
    const char *line_end = at.line_text + at.line_length;
    const char *begin = text + diagnostic->span.begin, *end = text + diagnostic->span.end;
    if (begin < at.line_text) begin = at.line_text;
    if (begin > line_end) begin = line_end;
    const char *first = begin - at.line_text > SHOWN_BEFORE ? begin - SHOWN_BEFORE : at.line_text;
    const char *last = line_end - begin > SHOWN_FROM ? begin + SHOWN_FROM : line_end;
    while (first < begin && continues_character(*first)) first++;
    while (last < line_end && last > begin && continues_character(*last)) last--;
    const char *elided = first > at.line_text ? "..." : "";
    size_t gutter = r->out->len;
    text_format(r->out, "%5u", at.line);
    gutter = r->out->len - gutter;
    text_format(r->out, " | %s", elided);
    put_inert(r->out, first, (size_t)(last - first));
    text_put(r->out, last < line_end ? "...\n" : "\n");
    text_repeat(r->out, ' ', gutter);
    text_put(r->out, " | ");
    text_repeat(r->out, ' ', strlen(elided) + count_characters(first, begin));
    size_t width = count_characters(begin, end < last ? end : last);
    set_style(r, severity_style(diagnostic->severity));
    text_repeat(r->out, '^', width ? width : 1);
    set_style(r, "0");
    text_char(r->out, '\n');
}

static void render_text(Renderer *r, const Diagnostic *diagnostic) {
    Position at = {0};
    if (diagnostic->span.file) {
        at = source_position(r->c->arena, &r->c->sources, diagnostic->span);
        set_style(r, "1");
        put_inert(r->out, at.path, strlen(at.path));
        text_format(r->out, ":%u:%u: ", at.line, at.column);
    }
    set_style(r, severity_style(diagnostic->severity));
    text_format(r->out, "%s:", severity_name(diagnostic->severity));
    set_style(r, "0");
    text_char(r->out, ' ');
    put_inert(r->out, diagnostic->message, strlen(diagnostic->message));
    text_char(r->out, '\n');
    if (diagnostic->span.file) render_excerpt(r, diagnostic, at);
}

static void render_json_fields(Renderer *r, const Diagnostic *diagnostic) {
    text_put(r->out, "\"message\": ");
    text_json_string(r->out, diagnostic->message);
    Span span = diagnostic->span;
    if (!span.file) return;
    Position begin = source_position(r->c->arena, &r->c->sources, span);
    Position end =
        source_position(r->c->arena, &r->c->sources, (Span){span.file, span.end, span.end});
    text_put(r->out, ", \"file\": ");
    text_json_string(r->out, begin.path);
    text_format(r->out, ", \"line\": %u, \"column\": %u, \"end_line\": %u, \"end_column\": %u",
                begin.line, begin.column, end.line, end.column);
}

// One object on a line for each error or warning, with its notes inside.
static void render_json(Renderer *r, const Diagnostic *diagnostics, size_t count) {
    for (size_t i = 0; i < count;) {
        text_format(r->out, "{\"severity\": \"%s\", ", severity_name(diagnostics[i].severity));
        render_json_fields(r, &diagnostics[i]);
        text_put(r->out, ", \"notes\": [");
        for (size_t first = ++i; i < count && diagnostics[i].severity == SEVERITY_NOTE; i++) {
            text_put(r->out, i > first ? ", {" : "{");
            render_json_fields(r, &diagnostics[i]);
            text_char(r->out, '}');
        }
        text_put(r->out, "]}\n");
    }
}

void diag_render(Compilation *c, DiagFormat format, Text *out) {
    Renderer renderer = {c, out, format == DIAG_COLOUR};
    if (format == DIAG_JSON)
        render_json(&renderer, c->diagnostics.at, c->diagnostics.len);
    else
        EACH (i, c->diagnostics) render_text(&renderer, &c->diagnostics.at[i]);
}
