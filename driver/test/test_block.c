// test_block.c: see test_block.h. A block is what follows a line "-- ==" in a run of comments that
// start in the first column.
#include "driver/test/test_block.h"

#include <ctype.h>
#include <string.h>

#include "compiler/base/source.h"
#include "driver/paths.h"
#include "runtime/cause.h"
#include "runtime/formats/literal.h"

typedef struct {
    Arena *arena;
    const char *path;
    TestSpec *spec;
    const char *at; // In the block's text, which has lost its comment marks.
    size_t line;
    Words entries;
    const char *error;
} Parser;

bool words_contain(Words words, const char *word) {
    EACH (i, words)
        if (strcmp(words.at[i], word) == 0) return true;
    return false;
}

static void advance(Parser *p, size_t length) {
    for (; length > 0; length--) p->line += *p->at++ == '\n';
}

static void skip_blanks(Parser *p) {
    for (;;) {
        if (strncmp(p->at, "--", 2) == 0) advance(p, strcspn(p->at, "\n"));
        if (!isspace((unsigned char)*p->at)) return;
        advance(p, 1);
    }
}

static bool fail(Parser *p, const char *expected) {
    skip_blanks(p);
    int length = (int)strcspn(p->at, "\n");
    const char *found = length
                            ? arena_format(p->arena, "\"%.*s\"", length < 30 ? length : 30, p->at)
                            : "the end of the test block";
    p->error = arena_format(p->arena, "%s:%zu: expected %s, found %s", p->path,
                            p->line - (length == 0), expected, found);
    return false;
}

static bool is_word_character(char c) { return isalnum((unsigned char)c) || c == '_' || c == '-'; }

static bool accept(Parser *p, const char *text) {
    skip_blanks(p);
    size_t length = strlen(text);
    if (strncmp(p->at, text, length) != 0) return false;
    if (is_word_character(text[length - 1]) && is_word_character(p->at[length])) return false;
    advance(p, length);
    return true;
}

static const char *take(Parser *p, size_t length) {
    const char *text = arena_string(p->arena, p->at, length);
    advance(p, length);
    return text;
}

static const char *take_word(Parser *p) {
    skip_blanks(p);
    size_t length = 0;
    while (is_word_character(p->at[length])) length++;
    return take(p, length);
}

static const char *take_until(Parser *p, const char *enders) {
    return take(p, strcspn(p->at, enders));
}

static const char *take_rest_of_line(Parser *p) {
    advance(p, strspn(p->at, " \t"));
    size_t length = strcspn(p->at, "\n");
    while (length > 0 && isspace((unsigned char)p->at[length - 1])) length--;
    return take(p, length);
}

// The length of what precedes the closing brace. A string or a comment may hold one.
static size_t braced_length(const char *text) {
    const char *c = text;
    for (int depth = 0; *c && (*c != '}' || depth > 0); c += *c != '\0') {
        depth += (*c == '{') - (*c == '}');
        if (c[0] == '-' && c[1] == '-') c += strcspn(c, "\n");
        if (*c != '"') continue;
        for (c++; *c && *c != '"'; c++) c += c[0] == '\\' && c[1];
    }
    return (size_t)(c - text);
}

static bool parse_data(Parser *p, TestData *data) {
    if (accept(p, "@")) {
        skip_blanks(p);
        if (!*p->at) return fail(p, "a file's name");
        bool is_quoted = accept(p, "\"");
        data->path =
            path_beside(p->arena, p->path,
                        is_quoted ? take(p, strcspn(p->at, "\"\n")) : take_until(p, " \t\r\n"));
        return !is_quoted || (*p->at == '"' && accept(p, "\"")) || fail(p, "a closing quote");
    }
    if (!accept(p, "{")) return fail(p, "'{' or '@'");
    data->text = take(p, braced_length(p->at));
    return accept(p, "}") || fail(p, "'}'");
}

static bool parse_expectation(Parser *p, TestCase *test) {
    if (accept(p, "auto")) {
        test->expectation = EXPECT_AUTO_OUTPUT;
        return accept(p, "output") || fail(p, "\"output\"");
    }
    if (accept(p, "error:")) {
        test->expectation = EXPECT_ERROR;
        test->error = take_rest_of_line(p);
    } else if (accept(p, "output")) {
        test->expectation = EXPECT_OUTPUT;
        return parse_data(p, &test->output);
    }
    return true;
}

static bool parse_case(Parser *p) {
    Parser start = *p;
    TestCase test = {.line = p->line};
    if (accept(p, "\"")) {
        test.name = take_until(p, "\"\n");
        if (!accept(p, "\"")) return fail(p, "'\"'");
    }
    while (!accept(p, "input")) {
        const char *tag = take_word(p);
        if (!*tag) {
            *p = start;
            return fail(p, "a test, such as input { 1 } output { 2 }");
        }
        PUSH(p->arena, &test.tags, tag);
    }
    if (!parse_data(p, &test.input) || !parse_expectation(p, &test)) return false;
    EACH (i, p->entries) {
        test.entry = p->entries.at[i];
        PUSH(p->arena, &p->spec->cases, test);
    }
    return true;
}

static bool parse_tags(Parser *p) {
    if (!accept(p, "{")) return fail(p, "'{'");
    for (const char *tag; *(tag = take_word(p));) PUSH(p->arena, &p->spec->tags, tag);
    return accept(p, "}") || fail(p, "a tag or '}'");
}

static bool parse_entries(Parser *p) {
    p->entries = (Words){0};
    for (advance(p, strspn(p->at, " \t\r")); *p->at && *p->at != '\n';
         advance(p, strspn(p->at, " \t\r"))) {
        const char *entry = take_until(p, " \t\r\n");
        PUSH(p->arena, &p->entries, entry);
    }
    return p->entries.len > 0 || fail(p, "an entry point's name on the line before");
}

static bool parse_structure(Parser *p) {
    StructureTest test = {.target = take_word(p)};
    if (!accept(p, "{")) return fail(p, "'{'");
    while (!accept(p, "}")) {
        test.name = take_until(p, " \t\r\n}");
        Parser before = *p;
        if (!arr_parse_count(take_word(p), &test.count)) {
            *p = before;
            return fail(p, "a name and a count");
        }
        PUSH(p->arena, &p->spec->structure, test);
    }
    return true;
}

static bool parse_directive(Parser *p) {
    if (accept(p, "tags")) return parse_tags(p);
    if (accept(p, "entry:")) return parse_entries(p);
    if (accept(p, "structure")) return parse_structure(p);
    if (accept(p, "error:")) {
        p->spec->error = take_rest_of_line(p);
    } else if (accept(p, "warning:")) {
        const char *pattern = take_rest_of_line(p);
        PUSH(p->arena, &p->spec->warnings, pattern);
    } else if (accept(p, "property:")) {
        take_rest_of_line(p);
        p->spec->has_properties = true;
    } else {
        return parse_case(p);
    }
    return true;
}

static bool parse_block(Parser *p) {
    PUSH(p->arena, &p->entries, "main");
    for (skip_blanks(p); *p->at; skip_blanks(p))
        if (!parse_directive(p)) return false;
    return true;
}

static const char *next_line(const char *line) {
    line += strcspn(line, "\n");
    return line + (*line != '\0');
}

static bool opens_block(const char *line) {
    if (strncmp(line, "--", 2) != 0) return false;
    line += 2 + strspn(line + 2, " \t");
    return strncmp(line, "==", 2) == 0 && strspn(line + 2, " \t\r") == strcspn(line + 2, "\n");
}

const char *test_spec_parse(Arena *arena, const char *path, const char *source, TestSpec *spec) {
    *spec = (TestSpec){.source = source};
    if (strncmp(source, "\xef\xbb\xbf", 3) == 0) source += 3; // A byte order mark.
    for (size_t number = 1; *source;) {
        bool opens = opens_block(source);
        source = next_line(source);
        number++;
        if (!opens) continue;
        Parser p = {.arena = arena, .path = path, .spec = spec, .line = number};
        Text block = {.arena = arena};
        for (; strncmp(source, "--", 2) == 0; source = next_line(source), number++)
            text_format(&block, "%.*s\n", (int)strcspn(source + 2, "\n"), source + 2);
        p.at = text_string(&block);
        if (!parse_block(&p)) return p.error;
    }
    return NULL;
}

const char *test_spec_load(Arena *arena, const char *path, TestSpec *spec) {
    Sources sources = {0};
    uint32_t file = source_load(arena, &sources, path);
    if (file == 0) return arena_format(arena, "cannot read %s: %s", path, ARR_CAUSE(errno));
    return test_spec_parse(arena, path, source_of(&sources, file)->text, spec);
}
