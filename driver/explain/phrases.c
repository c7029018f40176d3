// phrases.c: places, code and figures in words, for both forms of the explanation.
#include <inttypes.h>
#include <string.h>

#include "driver/explain/explain.h"

enum { LONGEST_CODE = 36 };

SourceLine source_line_of(const Explanation *x, Span span) {
    return (SourceLine){span.file, source_position(x->c->arena, &x->c->sources, span).line};
}

const char *phrase_place(const Explanation *x, Span span) {
    if (!span.file) return "";
    Position at = source_position(x->c->arena, &x->c->sources, span);
    bool is_main = span.file == x->main_file;
    return arena_format(x->c->arena, "%s%s%" PRIu32 ":%" PRIu32, is_main ? "" : at.path,
                        is_main ? "" : ":", at.line, at.column);
}

const char *phrase_code(const Explanation *x, Span span) {
    if (!span.file) return "";
    const char *code = source_of(&x->c->sources, span.file)->text + span.begin;
    size_t whole = span.end - span.begin, length = 0;
    while (length < whole && length < LONGEST_CODE && (unsigned char)code[length] >= ' ') length++;
    while (length && length < whole && ((unsigned char)code[length] & 0xc0) == 0x80) length--;
    return arena_format(x->c->arena, "%.*s%s", (int)length, code, length < whole ? " ..." : "");
}

const char *phrase_lines(const Explanation *x, SourceLines lines) {
    Text text = {.arena = x->c->arena};
    text_put(&text, lines.len == 1 ? "line " : "lines ");
    for (size_t i = 0; i < lines.len; i++) {
        SourceLine first = lines.at[i];
        if (i) text_put(&text, ", ");
        while (i + 1 < lines.len && lines.at[i + 1].file == first.file &&
               lines.at[i + 1].line == lines.at[i].line + 1)
            i++;
        if (first.file != x->main_file)
            text_format(&text, "%s:", source_of(&x->c->sources, first.file)->path);
        text_format(&text, "%" PRIu32, first.line);
        if (lines.at[i].line != first.line) text_format(&text, "-%" PRIu32, lines.at[i].line);
    }
    return lines.len ? text_string(&text) : "no line of the program";
}

static const char *in_units(Arena *arena, double amount, double step, const char *const *units) {
    for (; amount >= 999.5 && units[1]; units++) amount /= step;
    return arena_format(arena, amount < 999.5 ? "%.3g %s" : "%.0f %s", amount, *units);
}

const char *phrase_time(Arena *arena, double microseconds) {
    return in_units(arena, microseconds, 1000, (const char *const[]){"us", "ms", "s", NULL});
}

const char *phrase_bytes(Arena *arena, double bytes) {
    return in_units(arena, bytes, 1024, (const char *const[]){"bytes", "KiB", "MiB", "GiB", NULL});
}

Words phrase_resources(const Explanation *x, const KernelReport *k) {
    Arena *arena = x->c->arena;
    Words words = {0};
    if (k->registers)
        PUSH(arena, &words, arena_format(arena, "%" PRId64 " registers", k->registers));
    if (k->spilled_bytes)
        PUSH(arena, &words, arena_format(arena, "%" PRId64 " bytes spilled", k->spilled_bytes));
    PUSH(arena, &words, k->shared_memory ? k->shared_memory : "no shared memory");
    if (k->has_atomics) PUSH(arena, &words, "atomics");
    return words;
}

const char *phrase_timing(const Explanation *x, Timing timing) {
    if (!timing.count) return "did not run";
    return arena_format(
        x->c->arena, "%.1f%%, %s in %" PRId64 " launch%s", 100 * profile_share(&x->profile, timing),
        phrase_time(x->c->arena, timing.microseconds), timing.count, timing.count == 1 ? "" : "es");
}
