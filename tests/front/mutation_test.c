// mutation_test.c: damages the test programs by replacing words with other words of theirs, which
// mostly keeps the syntax and breaks the types. The checker must accept, or say where it objects.
//
//   mutation_test FOLDER [MUTANTS_PER_PROGRAM [SEED]]
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/base/diag.h"
#include "tests/expect.h"
#include "tests/front/programs.h"

typedef struct {
    Tally *t;
    const char *path;
    uint64_t random;
} Mutation;

typedef VEC(Span) Words;

static size_t random_below(Mutation *m, size_t bound) {
    m->random = hash_mix(m->random, 1);
    return (size_t)(m->random >> 32) % bound;
}

static bool is_keyword(const char *word, size_t length) {
    static const char keywords[] =
        " case def do else entry for if import in include let local loop "
        "match module open then type val while with ";
    char padded[16];
    return length + 3 <= sizeof padded &&
           snprintf(padded, sizeof padded, " %.*s ", (int)length, word) && strstr(keywords, padded);
}

static Words find_words(Compilation *c, const char *text) {
    Words words = {0};
    for (uint32_t at = 0; text[at];) {
        uint32_t end = at;
        while (isalnum((unsigned char)text[end]) || text[end] == '_') end++;
        if (end > at && !is_keyword(text + at, end - at))
            PUSH(c->arena, &words, (Span){0, at, end});
        if (!strncmp(text + at, "--", 2)) end += (uint32_t)strcspn(text + at, "\n");
        at = end > at ? end : at + 1;
    }
    return words;
}

// A word from nearby is likely to be in scope.
static Text mutate(Compilation *c, Mutation *m, const char *text) {
    enum { NEARBY = 12, ONE_IN = 25 };
    Words words = find_words(c, text);
    Text mutant = {.arena = c->arena};
    uint32_t copied = 0;
    EACH (i, words) {
        if (random_below(m, ONE_IN)) continue;
        size_t reach = i < NEARBY ? i : NEARBY;
        Span other = words.at[i - random_below(m, reach + 1)];
        text_append(&mutant, text + copied, words.at[i].begin - copied);
        text_append(&mutant, text + other.begin, other.end - other.begin);
        copied = words.at[i].end;
    }
    text_put(&mutant, text + copied);
    return mutant;
}

static void check_mutant(Compilation *c, void *data) {
    Mutation *m = data;
    uint32_t file = source_load(c->arena, &c->sources, m->path);
    if (!EXPECT(m->t, file)) return;
    Text mutant = mutate(c, m, source_of(&c->sources, file)->text);
    bool sound = check_text(c, m->path, text_string(&mutant), mutant.len) == (c->error_count == 0);
    EACH (i, c->diagnostics) {
        Span span = c->diagnostics.at[i].span;
        if (!span.file)
            sound &= c->diagnostics.at[i].severity == SEVERITY_NOTE;
        else
            sound &=
                span.begin <= span.end && span.end <= source_of(&c->sources, span.file)->length;
    }
    Text report = {.arena = c->arena};
    diag_render(c, DIAG_PLAIN, &report);
    if (!EXPECT(m->t, sound)) fprintf(stderr, "%s\n%s", text_string(&mutant), text_string(&report));
}

int main(int argc, char **argv) {
    glob_t programs;
    if (argc < 2 || !find_programs(argv[1], &programs)) {
        fputs("usage: mutation_test FOLDER [MUTANTS_PER_PROGRAM [SEED]]\n", stderr);
        return 2;
    }
    Tally t = {0};
    size_t mutants = argc > 2 ? strtoul(argv[2], NULL, 10) : 10;
    Mutation mutation = {&t, .random = argc > 3 ? strtoull(argv[3], NULL, 10) : 1};
    for (size_t i = 0; i < programs.gl_pathc * mutants; i++) {
        mutation.path = programs.gl_pathv[i / mutants];
        Compilation *c = compilation_new();
        EXPECT(&t, c && compilation_run(c, check_mutant, &mutation) == UNWIND_NONE);
        if (c) compilation_free(c);
    }
    globfree(&programs);
    return tally_status(&t);
}
