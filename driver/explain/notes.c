// notes.c: remarks about single places in the source.
#include <stdlib.h>
#include <string.h>

#include "driver/explain/explain.h"

const char *note_kind_title(NoteKind kind) {
    static const char *const titles[] = {
        [NOTE_NOT_FUSED] = "Not fused",     [NOTE_FUSED] = "Fused",
        [NOTE_PARALLELISM] = "Parallelism", [NOTE_MEMORY] = "Copies and memory",
        [NOTE_WAIT] = "Host waits",         [NOTE_CHECK] = "Checks that remain"};
    return titles[kind];
}

const char *note_kind_label(NoteKind kind) {
    return kind == NOTE_MEMORY  ? "Memory"
           : kind == NOTE_WAIT  ? "Wait"
           : kind == NOTE_CHECK ? "Check"
                                : note_kind_title(kind);
}

void explain_note(Explanation *x, NoteKind kind, Span span, const char *text) {
    if (source_is_users(&x->c->sources, span))
        PUSH(x->c->arena, &x->notes, (Note){kind, span, text});
}

static NoteKind kind_of_remark(const char *pass) {
    static const struct {
        const char *pass;
        NoteKind kind;
    } kinds[] = {{"fuse", NOTE_FUSED},    {"not-fused", NOTE_NOT_FUSED}, {"place", NOTE_MEMORY},
                 {"narrow", NOTE_MEMORY}, {"host", NOTE_WAIT},           {"ranges", NOTE_CHECK}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(pass, kinds[i].pass) == 0) return kinds[i].kind;
    return NOTE_PARALLELISM;
}

static int compare_places(const Note *x, const Note *y) {
    if (x->span.file != y->span.file) return x->span.file < y->span.file ? -1 : 1;
    if (x->span.begin != y->span.begin) return x->span.begin < y->span.begin ? -1 : 1;
    if (x->span.end != y->span.end) return x->span.end < y->span.end ? -1 : 1;
    return (int)x->kind - (int)y->kind;
}

static int compare_notes(const void *first, const void *second) {
    const Note *x = first, *y = second;
    int order = compare_places(x, y);
    return order ? order : strcmp(x->text, y->text);
}

void explain_finish_notes(Explanation *x, const Program *core) {
    for (size_t i = 0; core && i < core->remarks.len; i++) {
        Remark remark = core->remarks.at[i];
        explain_note(x, kind_of_remark(remark.pass), remark.span, remark.text);
    }
    if (!x->notes.len) return;
    Note *notes = x->notes.at;
    qsort(notes, x->notes.len, sizeof *notes, compare_notes);
    size_t kept = 1;
    Note previous = notes[0];
    for (size_t i = 1; i < x->notes.len; i++) {
        Note note = notes[i], *last = &notes[kept - 1];
        if (compare_places(&previous, &note))
            notes[kept++] = note;
        else if (strcmp(previous.text, note.text) != 0)
            last->text = arena_format(x->c->arena, "%s; %s", last->text, note.text);
        previous = note;
    }
    x->notes.len = kept;
}
