#include "compiler/elaborate/entry_text.h"

#include <inttypes.h>
#include <string.h>

#include "compiler/base/text.h"

static const char blanks[] = " \t\r";

static const char *line_start(const char *text, const char *at) {
    while (at > text && at[-1] != '\n') at--;
    return at;
}

static const char *after_blanks(const char *at) { return at + strspn(at, blanks); }

static bool starts_with(const char *at, const char *prefix) {
    return strncmp(after_blanks(at), prefix, strlen(prefix)) == 0;
}

static size_t without_last_blanks(const char *at, size_t length) {
    while (length > 0 && (at[length - 1] == '\n' || strchr(blanks, at[length - 1]))) length--;
    return length;
}

// Attributes and plain comment lines may stand between the marker and the declaration.
static const char *find_doc_marker(const char *text, const char *line) {
    while (line > text) {
        line = line_start(text, line - 1);
        if (starts_with(line, "-- |")) return line;
        if (!starts_with(line, "--") && !starts_with(line, "#[")) break;
    }
    return NULL;
}

const char *doc_comment_above(Compilation *c, Span name) {
    if (!name.file) return NULL;
    const char *text = source_of(&c->sources, name.file)->text;
    const char *line = find_doc_marker(text, line_start(text, text + name.begin));
    if (!line) return NULL;
    Text doc = {.arena = c->arena};
    for (size_t marker = strlen("-- |"); starts_with(line, "--") && !starts_with(line, "-- ==");
         marker = strlen("--")) {
        line = after_blanks(line) + marker;
        line += *line == ' ';
        size_t length = strcspn(line, "\n");
        text_append(&doc, line, without_last_blanks(line, length));
        text_char(&doc, '\n');
        line += length + 1;
    }
    return arena_string(c->arena, doc.at, without_last_blanks(doc.at, doc.len));
}

static void put_attribute(Text *out, const Attribute *attribute) {
    if (attribute->name)
        text_put(out, attribute->name);
    else
        text_format(out, "%" PRIu64, attribute->number);
    EACH (i, attribute->arguments) {
        text_put(out, i ? ", " : "(");
        put_attribute(out, attribute->arguments.at[i]);
    }
    if (attribute->arguments.len) text_char(out, ')');
}

// From the name up to the `=` before the body.
static const char *quote_declaration(Compilation *c, const ValueDef *def) {
    Span name = def->id.span;
    if (!name.file || def->body->span.file != name.file) return NULL;
    const char *text = source_of(&c->sources, name.file)->text;
    uint32_t end = def->result       ? def->result->span.end
                   : def->params.len ? LAST(def->params)->span.end
                                     : name.end;
    while (end < def->body->span.begin && text[end] != '=') end++;
    if (end < name.begin) return NULL;
    const char *start = text + name.begin;
    return arena_string(c->arena, start, without_last_blanks(start, end - name.begin));
}

void quote_entry(Compilation *c, const ValueDef *def, EntrySignature *signature) {
    signature->doc = doc_comment_above(c, def->id.span);
    signature->declaration = quote_declaration(c, def);
    EACH (i, def->attributes) {
        Text text = {.arena = c->arena};
        put_attribute(&text, def->attributes.at[i]);
        PUSH(c->arena, &signature->attributes, text_string(&text));
    }
}
