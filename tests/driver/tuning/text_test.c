// text_test.c: the rewriting of tuning files, JSON, and the statistics of timings.
#include <string.h>

#include "compiler/base/map.h"
#include "driver/command/json.h"
#include "driver/command/tuning_file.h"
#include "driver/timing/bench_record.h"
#include "runtime/tuning.h"
#include "tests/expect.h"

static const char device[] = "cuda: Card A100";

static bool becomes(Arena *arena, const char *before, const char *after) {
    SizeValues settings = {(SizeValue[]){{"a", 1}, {"b", 2}}, 2, 0};
    const char *got = tuning_text_updated(arena, before, device, settings);
    if (strcmp(got, after) != 0) fprintf(stderr, "got:\n%s\n", got);
    return strcmp(got, after) == 0;
}

static void test_rewriting(Tally *t, Arena *arena) {
    EXPECT(t, becomes(arena, "", "# arrc tuning file, format 1\n\n[cuda: Card A100]\na=1\nb=2\n"));
    EXPECT(t, becomes(arena, "a=7", "a=7\n\n[cuda: Card A100]\na=1\nb=2\n"));
    EXPECT(t, becomes(arena, "[cuda: Card A10]\na=7\n",
                      "[cuda: Card A10]\na=7\n\n[cuda: Card A100]\na=1\nb=2\n"));
    EXPECT(t, becomes(arena, "[A100]\na=7\n", "[A100]\na=7\n\n[cuda: Card A100]\na=1\nb=2\n"));
    EXPECT(
        t,
        becomes(arena,
                "\xef\xbb\xbf[ CUDA card a100 ] # x\r\n a = 7 -- y\r\nc=3\r\n\r\n# z\r\n[c]\r\nb=9",
                "\xef\xbb\xbf[ CUDA card a100 ] # x\r\n a = 1 -- y\r\nc=3\r\nb=2\r\n\r\n# "
                "z\r\n[c]\r\nb=9"));
}

static uint64_t draw(uint64_t *state, uint64_t limit) {
    *state = hash_mix(*state, 1);
    return (*state >> 32) % limit;
}

static void resolve(const ArrProgram *program, const char *text, const char *title,
                    ArrWish *wishes) {
    memset(wishes, 0, 3 * sizeof *wishes);
    arr_tuning_resolve(program, "file", text, title, wishes, NULL);
}

// Whatever a file holds, a rewrite gives this device the new values and changes nothing else.
static void test_rewriting_at_random(Tally *t, Arena *arena) {
    static const char *const lines[] = {
        "a=5",    " b = 6 # c=1", "c=7", "a=8--x",           "", "-- b=3", "[cuda]",
        "[A100]", "[Other]",      "[*]", "[cuda: Card A100]"};
    static const char *const ends[] = {"\n", "\r\n", "\r", " \n"};
    const ArrSize sizes[] = {{.name = "a"}, {.name = "b"}, {.name = "c"}};
    const ArrProgram program = {.backend = ARR_BACKEND_CUDA, .size_count = 3, .sizes = sizes};
    SizeValues settings = {(SizeValue[]){{"a", 1}, {"b", 2}}, 2, 0};
    uint64_t state = 1;
    for (int trial = 0; trial < 2000; trial++) {
        Text text = {.arena = arena};
        for (uint64_t count = draw(&state, 9); count > 0; count--) {
            text_put(&text, lines[draw(&state, COUNT_OF(lines))]);
            if (count > 1 || draw(&state, 2)) text_put(&text, ends[draw(&state, COUNT_OF(ends))]);
        }
        const char *before = text_string(&text),
                   *after = tuning_text_updated(arena, before, device, settings);
        ArrWish old[3], new[3];
        resolve(&program, before, device, old);
        resolve(&program, after, device, new);
        bool holds = new[0].value == 1 && new[1].value == 2 && new[2].value == old[2].value;
        resolve(&program, before, "cuda: Other", old);
        resolve(&program, after, "cuda: Other", new);
        for (int i = 0; i < 3; i++) holds &= old[i].value == new[i].value;
        holds &= strcmp(after, tuning_text_updated(arena, after, device, settings)) == 0;
        if (!EXPECT(t, holds)) fprintf(stderr, "before:\n%s\nafter:\n%s\n", before, after);
    }
}

static void test_json(Tally *t, Arena *arena) {
    const Json *json, *list;
    const char *text = "\xef\xbb\xbf{\"s\": \"a\\n\\\"\\u00e9\\ud83d\\ude00\",\r\n \"l\": [-1.5e2, "
                       "true, null, {}]}";
    if (!EXPECT(t, !json_parse(arena, "f", text, &json))) return;
    EXPECT(t, strcmp(json_member(json, "s", JSON_STRING)->string,
                     "a\n\"\xc3\xa9\xf0\x9f\x98\x80") == 0);
    EXPECT(t, (list = json_member(json, "l", JSON_ARRAY)) && list->line == 2 &&
                  list->items.len == 4 && list->items.at[0]->number == -150 &&
                  list->items.at[1]->kind == JSON_BOOL);
    EXPECT(t, !json_member(json, "l", JSON_STRING));
    for (size_t length = 0; length < strlen(text); length++)
        EXPECT(t, json_parse(arena, "f", arena_string(arena, text, length), &json));
    static const char *const bad[] = {"[1,]",    "{\"a\" 1}", "[nan]",  "[0x10]",
                                      "[1e999]", "1 2",       "\"\\q\""};
    for (size_t i = 0; i < COUNT_OF(bad); i++) EXPECT(t, json_parse(arena, "f", bad[i], &json));
    Text deep = {.arena = arena};
    text_repeat(&deep, '[', 100000);
    EXPECT(t, strstr(json_parse(arena, "f", text_string(&deep), &json), "f:1: "));
}

static Estimate estimate_of_ranks(Arena *arena, size_t count) {
    Samples samples = {0};
    for (size_t i = count; i > 0; i--) PUSH(arena, &samples, (double)i);
    return samples_estimate(arena, samples);
}

static void test_statistics(Tally *t, Arena *arena) {
    // The ranks are those of any table of the sign test.
    static const size_t ranks[][2] = {{1, 1},  {6, 1},    {9, 2},     {12, 3},
                                      {20, 6}, {100, 40}, {2000, 956}};
    for (size_t i = 0; i < COUNT_OF(ranks); i++) {
        Estimate e = estimate_of_ranks(arena, ranks[i][0]);
        double count = (double)ranks[i][0], low = (double)ranks[i][1];
        EXPECT(t, e.median == (count + 1) / 2 && e.low == low && e.high == count + 1 - low);
    }
    EXPECT(t, race_result((Estimate){0.9, 0.8, 0.99, 6}) == RACE_FASTER);
    EXPECT(t, race_result((Estimate){0.9, 0.8, 0.99, 5}) == RACE_OPEN);
    EXPECT(t, race_result((Estimate){0.9, 0.8, 1.01, 30}) == RACE_OPEN);
    EXPECT(t, race_result((Estimate){0.99, 0.98, 0.995, 30}) == RACE_NOT_FASTER);
    EXPECT(t, race_is_lost((Estimate){1.1, 1.01, 1.2, 6}) &&
                  !race_is_lost((Estimate){1.1, 0.99, 1.2, 6}));
}

int main(void) {
    jmp_buf escape;
    Arena arena = {.escape = &escape};
    if (setjmp(escape) != UNWIND_NONE) return 1;
    Tally t = {0};
    test_rewriting(&t, &arena);
    test_rewriting_at_random(&t, &arena);
    test_json(&t, &arena);
    test_statistics(&t, &arena);
    arena_release(&arena);
    return tally_status(&t);
}
