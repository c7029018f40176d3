// render_test.c: diagnostics as plain text, in colour and as JSON.
#include <string.h>

#include "compiler/base/diag.h"
#include "tests/expect.h"

static uint32_t add_source(Compilation *c, const char *path, const char *text) {
    c->diagnostics.len = 0;
    return source_add(c->arena, &c->sources, path, text, strlen(text));
}

// The first occurrence of `part`.
static Span find(Compilation *c, uint32_t file, const char *part) {
    const char *text = source_of(&c->sources, file)->text;
    uint32_t begin = (uint32_t)(strstr(text, part) - text);
    return (Span){file, begin, begin + (uint32_t)strlen(part)};
}

static const char *rendered(Compilation *c, DiagFormat format) {
    Text out = {.arena = c->arena};
    diag_render(c, format, &out);
    return text_string(&out);
}

static bool renders_as(Compilation *c, DiagFormat format, const char *expected) {
    const char *actual = rendered(c, format);
    if (strcmp(actual, expected) != 0) fputs(actual, stderr);
    return !strcmp(actual, expected);
}

static void error_with_notes(Tally *t, Compilation *c) {
    uint32_t file = add_source(c, "a \"b\".arr", "def f x =\n  x + true\n");
    diag_error(c, find(c, file, "true"), "wrong");
    diag_note(c, find(c, file, "x"), "here");
    diag_note(c, (Span){0}, "nowhere");
    diag_warning(c, (Span){0}, "alone");
    EXPECT(t, renders_as(c, DIAG_PLAIN,
                         "a \"b\".arr:2:7: error: wrong\n"
                         "    2 |   x + true\n"
                         "      |       ^^^^\n"
                         "a \"b\".arr:1:7: note: here\n"
                         "    1 | def f x =\n"
                         "      |       ^\n"
                         "note: nowhere\n"
                         "warning: alone\n"));
    EXPECT(t, renders_as(c, DIAG_JSON,
                         "{\"severity\": \"error\", \"message\": \"wrong\", "
                         "\"file\": \"a \\\"b\\\".arr\", \"line\": 2, \"column\": 7, "
                         "\"end_line\": 2, \"end_column\": 11, \"notes\": ["
                         "{\"message\": \"here\", \"file\": \"a \\\"b\\\".arr\", \"line\": 1, "
                         "\"column\": 7, \"end_line\": 1, \"end_column\": 8}, "
                         "{\"message\": \"nowhere\"}]}\n"
                         "{\"severity\": \"warning\", \"message\": \"alone\", \"notes\": []}\n"));
    EXPECT(t, strstr(rendered(c, DIAG_COLOUR), "\033[1;31m^^^^\033[0m") != NULL);
}

static void underline_follows_characters(Tally *t, Compilation *c) {
    uint32_t file = add_source(c, "a.arr", "\t\"é\033\" bäd\nmore");
    diag_error(c, find(c, file, "bäd\nmore"), "bell\a");
    EXPECT(t, renders_as(c, DIAG_PLAIN,
                         "a.arr:1:7: error: bell?\n"
                         "    1 |  \"é?\" bäd\n"
                         "      |       ^^^\n"));
}

static void end_of_file_has_a_mark(Tally *t, Compilation *c) {
    uint32_t file = add_source(c, "a.arr", "def");
    diag_error(c, (Span){file, 3, 3}, "cut short");
    EXPECT(t, renders_as(c, DIAG_PLAIN,
                         "a.arr:1:4: error: cut short\n"
                         "    1 | def\n"
                         "      |    ^\n"));
}

static void long_line_is_cut_around_the_place(Tally *t, Compilation *c) {
    Text line = {.arena = c->arena};
    text_repeat(&line, 'a', 5000);
    text_char(&line, 'X');
    text_repeat(&line, 'b', 5000);
    uint32_t file = add_source(c, "a.arr", text_string(&line));
    diag_error(c, find(c, file, "X"), "wrong");
    const char *text = rendered(c, DIAG_PLAIN), *excerpt = strchr(text, '\n') + 1;
    const char *underline = strchr(excerpt, '\n') + 1;
    EXPECT(t, strlen(text) < 500);
    EXPECT(t, strchr(excerpt, 'X') - excerpt == strchr(underline, '^') - underline);
}

static void run(Compilation *c, void *t) {
    error_with_notes(t, c);
    underline_follows_characters(t, c);
    end_of_file_has_a_mark(t, c);
    long_line_is_cut_around_the_place(t, c);
}

int main(void) {
    Tally t = {0};
    Compilation *c = compilation_new();
    if (!c) return 1;
    EXPECT(&t, compilation_run(c, run, &t) == UNWIND_NONE);
    compilation_free(c);
    return tally_status(&t);
}
