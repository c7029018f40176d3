// json.c: JSON, as arrc reads profiles and earlier timings. A string that is read and written again
// reads the same.
#include <string.h>

#include "driver/command/json.h"
#include "tests/fuzz/fuzz.h"

static void require_strings_survive(Arena *arena, const Json *json) {
    EACH (i, json->items) {
        REQUIRE((json->kind == JSON_OBJECT) == (json->items.at[i]->key != NULL));
        require_strings_survive(arena, json->items.at[i]);
    }
    if (json->kind != JSON_STRING) return;
    Text written = {.arena = arena};
    text_json_string(&written, json->string);
    const Json *again;
    REQUIRE(!json_parse(arena, "written", text_string(&written), &again));
    bool is_ascii = true; // Writing replaces bytes that are not UTF-8.
    for (const char *at = json->string; *at; at++) is_ascii &= (unsigned char)*at < 0x80;
    REQUIRE(!is_ascii || strcmp(again->string, json->string) == 0);
}

void fuzz_target(char *text, size_t length) {
    (void)length;
    Arena arena = {0};
    const Json *json;
    if (!json_parse(&arena, "input", text, &json)) require_strings_survive(&arena, json);
    arena_release(&arena);
}
