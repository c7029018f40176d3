// golden_test.c: checks each program under accepted/ and rejected/, and compares its diagnostics
// with the `--!` comments that follow the lines they are about.
//
//   golden_test FOLDER            compares
//   golden_test FOLDER --update   rewrites the comments; read the difference before committing it
#include <string.h>

#include "compiler/base/diag.h"
#include "tests/front/programs.h"

enum { LONGEST_QUOTE = 40 };

typedef struct {
    const char *path;
    bool update, passed;
} Case;

static size_t line_length(const char *line) {
    size_t length = strcspn(line, "\n");
    return length + (line[length] == '\n');
}

static const char *without_expectations(Compilation *c, const char *text) {
    Text bare = {.arena = c->arena};
    for (; *text; text += line_length(text)) {
        if (strncmp(text, "--!", 3) != 0) text_append(&bare, text, line_length(text));
    }
    return text_string(&bare);
}

// A place is given by its column and its text, so that a new line does not move every expectation.
static void describe(Compilation *c, const Diagnostic *diagnostic, Text *out) {
    Span span = diagnostic->span;
    text_put(out, diagnostic->severity == SEVERITY_ERROR     ? "--! error"
                  : diagnostic->severity == SEVERITY_WARNING ? "--! warning"
                                                             : "--!   note");
    if (span.file) {
        const char *quote = source_of(&c->sources, span.file)->text + span.begin;
        size_t whole = span.end - span.begin, length = strcspn(quote, "\n");
        if (length > whole) length = whole;
        if (length > LONGEST_QUOTE) length = LONGEST_QUOTE;
        text_format(out, " at %u <%.*s%s>", source_position(c->arena, &c->sources, span).column,
                    (int)length, quote, length < whole ? "..." : "");
    }
    text_format(out, ": %s\n", diagnostic->message);
}

// Those about other files go after the first line.
static void describe_line(Compilation *c, uint32_t file, uint32_t line, Text *out) {
    bool here = false;
    EACH (i, c->diagnostics) {
        const Diagnostic *diagnostic = &c->diagnostics.at[i];
        if (diagnostic->severity != SEVERITY_NOTE) {
            Span span = diagnostic->span;
            here =
                line == (span.file == file ? source_position(c->arena, &c->sources, span).line : 1);
        }
        if (here) describe(c, diagnostic, out);
    }
}

static void report_difference(const char *path, const char *expected, const char *actual) {
    size_t line = 1;
    for (; *expected && !strncmp(expected, actual, line_length(expected)); line++) {
        actual += line_length(expected);
        expected += line_length(expected);
    }
    fprintf(stderr, "%s:%zu: differs\n  expected: %.*s\n  actual:   %.*s\n", path, line,
            (int)strcspn(expected, "\n"), expected, (int)strcspn(actual, "\n"), actual);
}

static bool write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    if (!file) return false;
    bool written = fputs(text, file) >= 0;
    return fclose(file) == 0 && written;
}

static void run_case(Compilation *c, void *data) {
    Case *test = data;
    uint32_t file = source_load(c->arena, &c->sources, test->path);
    if (!file) return;
    const char *expected = source_of(&c->sources, file)->text;
    const char *bare = without_expectations(c, expected);
    bool accepted = check_text(c, test->path, bare, strlen(bare));
    Text actual = {.arena = c->arena};
    for (uint32_t line = 1; *bare; line++, bare += line_length(bare)) {
        text_append(&actual, bare, line_length(bare));
        describe_line(c, file + 1, line, &actual);
    }
    test->passed = !strcmp(expected, text_string(&actual));
    if (!test->passed && test->update) test->passed = write_file(test->path, text_string(&actual));
    if (!test->passed) report_difference(test->path, expected, text_string(&actual));
    test->passed &= accepted == (strstr(test->path, "/accepted/") != NULL);
}

int main(int argc, char **argv) {
    glob_t programs;
    if (argc < 2 || !find_programs(argv[1], &programs)) {
        fputs("usage: golden_test FOLDER [--update], where FOLDER has the test programs\n", stderr);
        return 2;
    }
    size_t failed = 0;
    for (size_t i = 0; i < programs.gl_pathc; i++) {
        Case test = {programs.gl_pathv[i], .update = argc > 2 && !strcmp(argv[2], "--update")};
        Compilation *c = compilation_new();
        if (!c || compilation_run(c, run_case, &test) != UNWIND_NONE || !test.passed) {
            fprintf(stderr, "FAIL %s\n", test.path);
            failed++;
        }
        if (c) compilation_free(c);
    }
    printf("%zu passed, %zu failed\n", programs.gl_pathc - failed, failed);
    globfree(&programs);
    return failed != 0;
}
