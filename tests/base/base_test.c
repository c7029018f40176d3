// The containers, text escaping and source positions that every pass relies on.
#include <string.h>

#include "compiler/base/diag.h"
#include "tests/expect.h"

static void maps_keep_every_key(Compilation *c, Tally *t) {
    enum { KEYS = 5000 };
    Map map = {0};
    char *targets = NEW_ARRAY(c->arena, char, KEYS + 1);
    for (uint64_t k = 1; k <= KEYS; k++) map_put_int(c->arena, &map, k << 20, targets + k);
    for (uint64_t k = 2; k <= KEYS; k += 2) map_put_int(c->arena, &map, k << 20, NULL);
    bool all_found = true;
    for (uint64_t k = 1; k <= KEYS; k++)
        all_found &= map_get_int(&map, k << 20) == (k % 2 ? targets + k : NULL);
    EXPECT(t, all_found);
    EXPECT(t, map_add(c->arena, &map, targets));
    EXPECT(t, !map_add(c->arena, &map, targets));
}

static void equal_names_are_one_pointer(Compilation *c, Tally *t) {
    EXPECT(t, intern(c, "rows") == intern_bytes(c, "rowsums", 4));
    EXPECT(t, intern(c, "rows") != intern(c, "row"));
}

static void text_stays_text(Compilation *c, Tally *t) {
    Text json = {.arena = c->arena}, c_source = {.arena = c->arena};
    text_json_string(&json, "a\"\\\n\xc3\xa9\xff");
    EXPECT(t, strcmp(text_string(&json), "\"a\\\"\\\\\\u000a\xc3\xa9\\ufffd\"") == 0);
    text_c_string(&c_source, "?\?/\"\n\1");
    EXPECT(t, strcmp(text_string(&c_source), "\"?\\?/\\\"\\n\\001\"") == 0);
    EXPECT(t, strlen(arena_format(c->arena, "%1000d", 1)) == 1000);
}

static void positions_count_characters(Compilation *c, Tally *t) {
    const char *text = "one\r\n\xc3\xa9 x\n";
    uint32_t file = source_add(c->arena, &c->sources, "p.arr", text, strlen(text));
    EXPECT(t, strcmp(diag_location(c, (Span){file, 8, 9}), "p.arr:2:3") == 0);
    EXPECT(t, source_position(c->arena, &c->sources, (Span){file, 0, 1}).line_length == 3);
}

static void run_cases(Compilation *c, void *tally) {
    maps_keep_every_key(c, tally);
    equal_names_are_one_pointer(c, tally);
    text_stays_text(c, tally);
    positions_count_characters(c, tally);
}

static void ask_for_too_much(Compilation *c, void *unused) {
    (void)unused;
    arena_alloc(c->arena, SIZE_MAX / 2, 4);
}

int main(void) {
    Tally tally = {0};
    Compilation *c = compilation_new();
    EXPECT(&tally, compilation_run(c, run_cases, &tally) == UNWIND_NONE);
    EXPECT(&tally, compilation_run(c, ask_for_too_much, NULL) == UNWIND_EXHAUSTED);
    compilation_free(c);
    return tally_status(&tally);
}
