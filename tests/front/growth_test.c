// growth_test.c: the checker's memory grows in proportion to a chain of lets, whatever each link
// does to sizes and aliases.
#include <string.h>

#include "tests/expect.h"
#include "tests/front/programs.h"

enum { SHORT_CHAIN = 2000, FACTOR = 4 };

typedef struct {
    const char *link; // The next value of x.
    size_t length, bytes;
    bool accepted;
} Chain;

static void check_chain(Compilation *c, void *data) {
    Chain *chain = data;
    Text text = {.arena = c->arena};
    text_put(&text, "def main (x: *[]i64) =\n");
    for (size_t i = 0; i < chain->length; i++) text_format(&text, "let x = %s\n", chain->link);
    text_put(&text, "in x\n");
    chain->accepted = check_text(c, "chain.arr", text_string(&text), text.len);
    chain->bytes = c->arena->reserved + c->scratch->reserved;
}

static size_t bytes_for(Tally *t, const char *link, size_t length) {
    Chain chain = {link, length, 0, false};
    Compilation *c = compilation_new();
    if (!EXPECT(t, c != NULL)) return 0;
    EXPECT(t, compilation_run(c, check_chain, &chain) == UNWIND_NONE && chain.accepted);
    compilation_free(c);
    return chain.bytes;
}

int main(void) {
    const char *links[] = {
        "map (\\y -> y + 1) x",
        "x ++ x",
        "iota (length x + length x)",
        "if x[0] > 0 then x with [0] = 0 else x",
        "if x[0] > 0 then copy x else (\\() -> x) ()",
    };
    Tally t = {0};
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        size_t few = bytes_for(&t, links[i], SHORT_CHAIN);
        size_t many = bytes_for(&t, links[i], (size_t)FACTOR * SHORT_CHAIN);
        // Arenas grow in steps, hence the slack; quadratic growth would need FACTOR times more.
        if (!EXPECT(&t, many < few * (FACTOR + 1))) fprintf(stderr, "  with %s\n", links[i]);
    }
    return tally_status(&t);
}
