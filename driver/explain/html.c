// html.c: the explanation as one page that needs no other file: the source, shaded by the time of
// the kernels that each line is in, beside the steps. All text goes through put_text.
#include <inttypes.h>
#include <string.h>

#include "compiler/syntax/lexer.h"
#include "driver/command/compile.h"
#include "driver/explain/explain.h"

extern const char explain_page_style[], explain_page_script[];

enum { MOST_PROFILE_ROWS = 8 };

typedef struct {
    const Explanation *x;
    Text *out;
    bool *has_card; // By kernel: a link leads to the first of its cards.
} Page;

static void put_bytes(Text *out, const char *text, size_t length) {
    for (size_t i = 0; i < length;) {
        unsigned char c = (unsigned char)text[i];
        size_t sequence = c < 0x80 ? 1 : utf8_sequence_length((const unsigned char *)text + i);
        if (!sequence || sequence > length - i || (c < ' ' && c != '\t') || c == 0x7f) {
            text_put(out, "&#xfffd;");
            sequence = 1;
        } else if (strchr("&<>\"'", c)) {
            text_format(out, "&#%d;", c);
        } else {
            text_append(out, text + i, sequence);
        }
        i += sequence;
    }
}

static void put_text(Text *out, const char *text) { put_bytes(out, text, strlen(text)); }

// `opening` is ours: a tag's name, then perhaps attributes.
static void put_element(Text *out, const char *opening, const char *text) {
    text_format(out, "<%s>", opening);
    put_text(out, text);
    text_format(out, "</%.*s>", (int)strcspn(opening, " "), opening);
}

static void put_place_link(const Page *p, Span span) {
    if (!source_is_users(&p->x->c->sources, span)) return;
    SourceLine at = source_line_of(p->x, span);
    text_format(p->out, " <a class=place href=\"#L%" PRIu32 "-%" PRIu32 "\">", at.file, at.line);
    put_element(p->out, "code", phrase_code(p->x, span));
    text_char(p->out, ' ');
    put_text(p->out, phrase_place(p->x, span));
    text_put(p->out, "</a>");
}

static void put_bar(Text *out, double share) {
    text_format(out, "<span class=bar><i style=\"width:%.1f%%\"></i></span>", 100 * share);
}

static void put_sizes(Text *out, SizeUses sizes, bool by_name) {
    EACH (i, sizes) {
        SizeUse size = sizes.at[i];
        const char *setting = arena_format(out->arena, "%s=%" PRId64, size.name, size.value);
        text_put(out, by_name ? "<li class=setting title=\"" : "<li title=\"");
        put_text(out, by_name ? size.meaning : setting);
        text_put(out, "\">");
        put_text(out, by_name ? setting : size.meaning);
        text_put(out, "</li>");
    }
}

static void put_card(const Page *p, const KernelReport *k) {
    const Explanation *x = p->x;
    Text *out = p->out;
    bool is_idle = x->profile.device && !k->timing.count;
    text_format(out, "<details class=\"kernel%s\" data-kernels=%zu", is_idle ? " idle" : "",
                k->number);
    if (!p->has_card[k->number]) text_format(out, " id=K%zu", k->number);
    p->has_card[k->number] = true;
    text_format(out, "%s><summary>", is_idle ? "" : " open");
    put_element(out, "b", k->kernel->label);
    if (x->profile.device) put_element(out, "span class=time", phrase_timing(x, k->timing));
    text_put(out, "</summary>");
    if (k->timing.count) put_bar(out, profile_share(&x->profile, k->timing));
    text_put(out, "<p>");
    put_text(out, k->method);
    text_put(out, "</p><p class=quiet>From");
    put_place_link(p, k->span);
    if (k->lines.len > 1)
        put_text(out, arena_format(out->arena, ", with %s", phrase_lines(x, k->lines)));
    text_put(out, "</p><ul class=facts>");
    put_sizes(out, k->sizes, false);
    Words resources = phrase_resources(x, k);
    EACH (i, resources) put_element(out, "li class=resource", resources.at[i]);
    text_put(out, "</ul></details>\n");
}

static void put_steps(const Page *p, Steps steps) {
    static const char *const classes[] = {
        [STEP_GROUP] = "group", [STEP_WAIT] = "wait", [STEP_COPY] = "copy", [STEP_CALL] = "call"};
    EACH (i, steps) {
        const Step *step = &steps.at[i];
        if (step->kernel) {
            put_card(p, step->kernel);
            continue;
        }
        text_format(p->out, "<div class=\"step %s\"><p>", classes[step->kind]);
        put_text(p->out, step->text);
        put_place_link(p, step->span);
        text_put(p->out, "</p><ul class=facts>");
        put_sizes(p->out, step->thresholds, true);
        text_put(p->out, "</ul>");
        put_steps(p, step->steps);
        text_put(p->out, "</div>\n");
    }
}

static void put_section(const Page *p, const Section *section) {
    put_element(p->out, "h2", section->title);
    if (!section->steps.len) put_element(p->out, "p class=quiet", "Runs on the host alone.");
    put_steps(p, section->steps);
    if (!section->unused.len) return;
    text_put(p->out, "<details><summary class=quiet>Kernels for other sizes or devices</summary>");
    EACH (i, section->unused) put_card(p, section->unused.at[i]);
    text_put(p->out, "</details>\n");
}

// One file's text, with a cursor into its tokens.
typedef struct {
    const Source *source;
    uint32_t file;
    Tokens tokens; // Empty for Imp.
    size_t next;
} Listing;

static const char *token_class(TokenKind kind) {
    if (kind >= TOKEN_ASSERT && kind <= TOKEN_WITH) return "keyword";
    return kind == TOKEN_NUMBER || kind == TOKEN_STRING || kind == TOKEN_CHARACTER ? "literal"
                                                                                   : NULL;
}

// Whatever is between tokens and not blank is a comment.
static void put_code(Text *out, Listing *l, size_t begin, size_t end) {
    const char *text = l->source->text;
    while (begin < end) {
        while (l->next < l->tokens.len && l->tokens.at[l->next].end <= begin) l->next++;
        const Token *token = l->next < l->tokens.len ? &l->tokens.at[l->next] : NULL;
        bool in_token = token && token->begin <= begin;
        size_t stop = !token ? end : in_token ? token->end : token->begin;
        if (stop > end) stop = end;
        bool is_blank = strspn(text + begin, " \t") >= stop - begin;
        const char *style = in_token                     ? token_class((TokenKind)token->kind)
                            : is_blank || !l->tokens.len ? NULL
                                                         : "comment";
        if (style) text_format(out, "<span class=%s>", style);
        put_bytes(out, text + begin, stop - begin);
        if (style) text_put(out, "</span>");
        begin = stop;
    }
}

typedef struct {
    Text kernels; // Their numbers.
    Timing timing;
} LineUse;

static LineUse *line_uses(const Explanation *x, uint32_t file, size_t line_count) {
    LineUse *uses = NEW_ARRAY(x->c->arena, LineUse, line_count + 1);
    EACH (i, x->kernels) {
        const KernelReport *k = x->kernels.at[i];
        EACH (j, k->lines) {
            if (k->lines.at[j].file != file) continue;
            LineUse *use = &uses[k->lines.at[j].line];
            use->kernels.arena = x->c->arena;
            text_format(&use->kernels, "%s%zu", use->kernels.len ? " " : "", k->number);
            use->timing.count += k->timing.count;
            use->timing.microseconds += k->timing.microseconds;
        }
    }
    return uses;
}

static void put_line_start(const Page *p, uint32_t file, size_t line, const LineUse *use) {
    double share = profile_share(&p->x->profile, use->timing);
    text_format(p->out, "<div class=line id=L%" PRIu32 "-%zu", file, line);
    if (use->kernels.len) text_format(p->out, " data-kernels=\"%s\"", text_string(&use->kernels));
    if (use->timing.count) text_format(p->out, " style=\"--heat:%.3f\"", 0.06 + 0.94 * share);
    text_put(p->out, "><span class=share>");
    if (use->timing.count) text_format(p->out, share < 0.005 ? "&lt;1%%" : "%.0f%%", 100 * share);
    text_format(p->out, "</span><span class=number>%zu</span><code>", line);
}

static void put_note(const Page *p, Note note) {
    text_format(p->out, "<div class=\"note kind%d\">", (int)note.kind);
    put_element(p->out, "b", note_kind_label(note.kind));
    put_element(p->out, "code", phrase_code(p->x, note.span));
    put_element(p->out, "span", note.text);
    text_put(p->out, "</div>\n");
}

static void put_source(const Page *p, uint32_t file) {
    const Explanation *x = p->x;
    Listing listing = {.source = source_of(&x->c->sources, file), .file = file};
    const char *text = listing.source->text;
    size_t length = listing.source->length, line_count = 1, note = 0;
    if (!path_is_imp(listing.source->path)) listing.tokens = lex_file(x->c, x->c->arena, file);
    for (size_t i = 0; i < length; i++) line_count += text[i] == '\n';
    const LineUse *uses = line_uses(x, file, line_count);
    put_element(p->out, "h2", listing.source->path);
    text_put(p->out, "<div class=listing>\n");
    for (size_t begin = 0, line = 1; begin < length; line++) {
        const char *newline = memchr(text + begin, '\n', length - begin);
        size_t end = newline ? (size_t)(newline - text) : length;
        put_line_start(p, file, line, &uses[line]);
        put_code(p->out, &listing, begin, end - (end > begin && text[end - 1] == '\r'));
        text_put(p->out, "</code></div>\n");
        for (; note < x->notes.len && x->notes.at[note].span.file <= file; note++) {
            Span span = x->notes.at[note].span;
            if (span.file == file && span.begin > end) break;
            if (span.file == file) put_note(p, x->notes.at[note]);
        }
        begin = end + 1;
    }
    text_put(p->out, "</div>\n");
}

static bool is_mentioned(const Explanation *x, uint32_t file) {
    EACH (i, x->notes) {
        if (x->notes.at[i].span.file == file) return true;
    }
    EACH (i, x->kernels) {
        EACH (j, x->kernels.at[i]->lines) {
            if (x->kernels.at[i]->lines.at[j].file == file) return true;
        }
    }
    return false;
}

static void put_filters(const Page *p) {
    text_put(p->out, "<form id=filters>");
    for (int kind = 0; kind < NOTE_KIND_COUNT; kind++) {
        size_t count = 0;
        EACH (i, p->x->notes) count += p->x->notes.at[i].kind == (NoteKind)kind;
        text_format(p->out,
                    "<label class=kind%d><input type=checkbox name=kind%d%s> %s (%zu)</label>",
                    kind, kind,
                    !count                                     ? " disabled"
                    : kind == NOTE_FUSED || kind == NOTE_CHECK ? ""
                                                               : " checked",
                    note_kind_title((NoteKind)kind), count);
    }
    text_put(p->out, "</form>\n");
}

static void put_profile(const Page *p) {
    const Profile *profile = &p->x->profile;
    Text *out = p->out;
    put_element(out, "h2", "Where the time goes");
    put_element(out, "p class=quiet",
                arena_format(out->arena, "%s on %s, with at most %s of its memory.",
                             phrase_time(out->arena, profile->microseconds), profile->device,
                             phrase_bytes(out->arena, profile->device_bytes)));
    text_put(out, "<table>");
    for (size_t i = 0; i < profile->rows.len; i++) {
        ProfileRow row = profile->rows.at[i];
        double share = profile_share(profile, row.timing);
        if (i == MOST_PROFILE_ROWS)
            text_put(out, "</table><details><summary>The rest</summary><table>");
        if (row.kernel)
            text_format(out, "<tr data-kernels=%zu><td><a href=#K%zu>", row.kernel->number,
                        row.kernel->number);
        else
            text_put(out, "<tr><td><a>");
        put_text(out, row.label);
        text_put(out, "</a><td class=chart>");
        put_bar(out, share);
        text_format(out, "<td>%.1f%%<td>%s<td>%" PRId64 "&#215;\n", 100 * share,
                    phrase_time(out->arena, row.timing.microseconds), row.timing.count);
    }
    text_put(out, profile->rows.len > MOST_PROFILE_ROWS ? "</table></details>\n" : "</table>\n");
}

static void put_header(const Page *p) {
    const Explanation *x = p->x;
    Text *out = p->out;
    text_put(out, "<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8>\n"
                  "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n");
    put_element(out, "title", arena_format(out->arena, "%s: arrc explain", x->path));
    text_format(out, "\n<style>\n%s</style></head>\n<body><header>", explain_page_style);
    put_element(out, "h1", x->path);
    put_element(out, "p class=quiet",
                arena_format(out->arena, "%zu kernel%s for %s. %s %s %s", x->kernels.len,
                             x->kernels.len == 1 ? "" : "s", backend_names[x->backend],
                             x->kernels.len ? x->sizes_origin : "",
                             x->registers_origin ? x->registers_origin : "",
                             x->profile.device
                                 ? "A line's share is that of all the kernels it is part of."
                                 : "With --profile, lines are shaded by time."));
    put_filters(p);
    text_put(out, "</header>\n");
}

void explain_as_html(const Explanation *x, Text *out) {
    Page p = {x, out, NEW_ARRAY(out->arena, bool, x->kernels.len)};
    put_header(&p);
    text_put(out, "<main><section id=source>\n");
    put_source(&p, x->main_file);
    for (uint32_t file = 1; file <= x->c->sources.len; file++)
        if (file != x->main_file && is_mentioned(x, file)) put_source(&p, file);
    text_put(out, "</section><section id=steps>\n");
    if (x->profile.device) put_profile(&p);
    EACH (i, x->sections) put_section(&p, &x->sections.at[i]);
    text_format(out, "</section></main>\n<script>\n%s</script></body></html>\n",
                explain_page_script);
}
