#include "compiler/base/source.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "compiler/base/text.h"

uint32_t source_add(Arena *arena, Sources *sources, const char *path, const char *text,
                    size_t length) {
    Source *source = NEW(arena, Source);
    *source = (Source){.path = path, .text = text, .length = length};
    PUSH(arena, sources, source);
    return (uint32_t)sources->len;
}

uint32_t source_load(Arena *arena, Sources *sources, const char *path) {
    struct stat known;
    if (stat(path, &known) == 0 && known.st_size > INT32_MAX) {
        errno = EFBIG;
        return 0;
    }
    FILE *file = fopen(path, "rb");
    if (!file) return 0;
    Text text = {.arena = arena};
    char piece[1 << 14];
    size_t got = 0;
    while (text.len <= INT32_MAX && (got = fread(piece, 1, sizeof piece, file)) > 0)
        text_append(&text, piece, got);
    int error = ferror(file) ? errno : text.len > INT32_MAX ? EFBIG : 0;
    fclose(file);
    if (error) {
        errno = error;
        return 0;
    }
    const char *kept_path = arena_string(arena, path, strlen(path));
    return source_add(arena, sources, kept_path, text_string(&text), text.len);
}

uint32_t source_start(const Source *source) {
    return strncmp(source->text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

static void find_offsets(Arena *arena, Source *source) {
    PUSH(arena, &source->line_starts, source_start(source));
    for (uint32_t i = 0; i < source->length; i++) {
        if (source->text[i] == '\n') PUSH(arena, &source->line_starts, i + 1);
        if ((source->text[i] & 0xc0) == 0x80) PUSH(arena, &source->continuations, i);
    }
}

static uint32_t count_below(Offsets sorted, uint32_t limit) {
    size_t low = 0;
    for (size_t high = sorted.len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (sorted.at[middle] < limit)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)low;
}

static uint32_t characters_before(const Source *source, uint32_t offset) {
    return offset - count_below(source->continuations, offset);
}

Position source_position(Arena *arena, const Sources *sources, Span span) {
    if (!span.file) return (Position){.path = "", .line_text = ""};
    Source *source = source_of(sources, span.file);
    if (!source->line_starts.len) find_offsets(arena, source);
    uint32_t offset = span.begin < source_start(source) ? source_start(source) : span.begin;
    uint32_t line = count_below(source->line_starts, offset + 1) - 1;
    uint32_t start = source->line_starts.at[line];
    size_t end =
        line + 1 < source->line_starts.len ? source->line_starts.at[line + 1] - 1 : source->length;
    if (end > start && source->text[end - 1] == '\r') end--;
    uint32_t column = 1 + characters_before(source, offset) - characters_before(source, start);
    return (Position){source->path, line + 1, column, source->text + start, end - start};
}

const char *source_definition_at(const Sources *sources, Span span) {
    if (!span.file) return NULL;
    const Source *source = source_of(sources, span.file);
    for (size_t low = 0, high = source->definitions.len; low < high;) {
        size_t middle = low + (high - low) / 2;
        const SourceDefinition *definition = &source->definitions.at[middle];
        if (span.begin < definition->begin)
            high = middle;
        else if (span.begin >= definition->end)
            low = middle + 1;
        else
            return definition->name;
    }
    return NULL;
}
