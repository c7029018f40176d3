// text.c: the explanation as plain text.
#include <inttypes.h>
#include <string.h>

#include "driver/command/compile.h"
#include "driver/explain/explain.h"

enum { INDENT = 2, WIDTH = 100 };

static void start_line(Text *out, size_t depth) { text_repeat(out, ' ', INDENT * depth); }

// With commas between, on as many lines as they need.
static void put_list(Text *out, size_t depth, Words words) {
    size_t column = 0;
    EACH (i, words) {
        size_t length = strlen(words.at[i]) + strlen(", ");
        bool wraps = i && column + length > WIDTH;
        if (i) text_put(out, wraps ? ",\n" : ", ");
        if (!i || wraps) {
            start_line(out, depth);
            column = INDENT * depth;
        }
        text_put(out, words.at[i]);
        column += length;
    }
    if (words.len) text_char(out, '\n');
}

static void put_place(const Explanation *x, Text *out, Span span) {
    if (source_is_users(&x->c->sources, span))
        text_format(out, ": `%s` at %s", phrase_code(x, span), phrase_place(x, span));
}

static void put_kernel(const Explanation *x, Text *out, const Step *step, size_t depth) {
    const KernelReport *k = step->kernel;
    text_format(out, "kernel %s", k->kernel->label);
    put_place(x, out, k->span);
    if (k->lines.len > 1) text_format(out, ", with %s", phrase_lines(x, k->lines));
    if (x->profile.device) text_format(out, " (%s)", phrase_timing(x, k->timing));
    text_char(out, '\n');
    put_list(out, depth + 2, WORDS(k->method));
    Words sizes = {0};
    EACH (i, k->sizes) PUSH(out->arena, &sizes, k->sizes.at[i].meaning);
    put_list(out, depth + 2, sizes);
    put_list(out, depth + 2, phrase_resources(x, k));
}

static void put_steps(const Explanation *x, Text *out, Steps steps, size_t depth) {
    EACH (i, steps) {
        const Step *step = &steps.at[i];
        start_line(out, depth);
        if (step->kernel) {
            put_kernel(x, out, step, depth);
            continue;
        }
        text_put(out, step->text);
        put_place(x, out, step->span);
        text_char(out, '\n');
        EACH (k, step->thresholds) {
            SizeUse threshold = step->thresholds.at[k];
            start_line(out, depth + 2);
            text_format(out, "(%s=%" PRId64 ")\n", threshold.name, threshold.value);
        }
        put_steps(x, out, step->steps, depth + 1);
    }
}

static void put_unused(Text *out, KernelReports unused) {
    Words labels = {0};
    EACH (i, unused) PUSH(out->arena, &labels, unused.at[i]->kernel->label);
    if (labels.len) text_put(out, "  kernels for other sizes or devices\n");
    put_list(out, 3, labels);
}

static void put_notes(const Explanation *x, Text *out, NoteKind kind) {
    bool any = false;
    EACH (i, x->notes) {
        Note note = x->notes.at[i];
        if (note.kind != kind) continue;
        if (!any) text_format(out, "\n%s\n", note_kind_title(kind));
        any = true;
        text_format(out, "  %-7s `%s`: %s\n", phrase_place(x, note.span), phrase_code(x, note.span),
                    note.text);
    }
    if (!any && kind >= NOTE_WAIT) text_format(out, "\n%s\n  none\n", note_kind_title(kind));
}

static void put_profile(const Explanation *x, Text *out) {
    const Profile *profile = &x->profile;
    text_format(out, "\nTime on %s: %s, with at most %s of its memory\n", profile->device,
                phrase_time(out->arena, profile->microseconds),
                phrase_bytes(out->arena, profile->device_bytes));
    EACH (i, profile->rows) {
        ProfileRow row = profile->rows.at[i];
        text_format(out, "  %5.1f%% %9s %7" PRId64 "x  %s",
                    100 * profile_share(profile, row.timing),
                    phrase_time(out->arena, row.timing.microseconds), row.timing.count, row.label);
        if (row.kernel) text_format(out, ", %s", phrase_lines(x, row.kernel->lines));
        text_char(out, '\n');
    }
}

void explain_as_text(const Explanation *x, Text *out) {
    text_format(out, "%s for %s: %zu kernel%s\n", x->path, backend_names[x->backend],
                x->kernels.len, x->kernels.len == 1 ? "" : "s");
    if (x->kernels.len) text_format(out, "%s\n", x->sizes_origin);
    if (x->registers_origin) text_format(out, "%s\n", x->registers_origin);
    if (x->profile.device) put_profile(x, out);
    EACH (i, x->sections) {
        const Section *section = &x->sections.at[i];
        text_format(out, "\n%s%s%s\n", section->title, section->span.file ? ", at " : "",
                    phrase_place(x, section->span));
        if (!section->steps.len) text_put(out, "  runs on the host alone\n");
        put_steps(x, out, section->steps, 1);
        put_unused(out, section->unused);
    }
    for (int kind = 0; kind < NOTE_KIND_COUNT; kind++) put_notes(x, out, (NoteKind)kind);
}
