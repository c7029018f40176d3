#include "driver/explain/kernel.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "backend_gpu/imp/visit.h"

typedef struct {
    const char *name, *text;
} Gloss;

// clang-format off
static const Gloss patterns[] = {
    {"map",              "each thread computes a few elements"},
    {"strided",          "each thread copies a few elements"},
    {"copy",             "each thread copies an element"},
    {"scatter",          "each thread computes a few elements and writes them at their indices"},
    {"transpose",        "reads across the direction in which it writes"},
    {"histogram",        "combines into bins, by way of shared memory if they fit"},
    {"pack",             "packs each bin's values into one word, for atomics"},
    {"unpack",           "unpacks the bins again"},
    {"reduce",           "a reduction over the whole grid"},
    {"segmented_reduce", "a reduction of each row, by a thread, a warp, a block or several"},
    {"scan",             "a scan over the whole grid"},
    {"segmented_scan",   "a scan of each row"},
    {"filter",           "tests, counts and packs the elements in one scan"},
    {"partition",        "tests the elements and packs each part"},
    {"short_rows",       "a thread for each short row, read through shared memory"},
    {"register_rows",    "a warp or a block for each row, which stays in registers"},
    {"shared_rows",      "a block for each row, which stays in shared memory"},
    {"thread_rows",      "a thread for each row, start to end"},
    {"core_rows",        "each core takes a run of rows, start to end"},
    {"rows_abreast",     "each core works on several rows side by side, to fill its vectors"},
    {"jammed_rows",      "a thread for each row, which reduces several of its items at once"},
    {"panels",           "a matrix product by panels that fit a core's caches"},
    {"ragged_rows",      "a warp shares out rows of unequal length"},
    {"walked_rows",      "a thread for each long row, which passes through shared memory in pieces"},
    {"product",          "tiled like a matrix product, in shared memory and registers"},
    {"large_product",    "tiled like a matrix product, with large tiles"},
    {"stencil",          "a stencil, which reads each element's neighbours"},
    {"common_reads",     "each block stages what a row's items all read in their loops"},
    {"short_batches",    "each core takes short rows in batches, which fill its vectors"},
    {"batched_product",  "a few warps multiply each small matrix, from shared memory"},
    {"column_groups",    "a reduction of columns, with a vector of neighbouring ones for each thread"},
    {"staged_rows",      "a thread folds each row, a few steps of a block's rows at a time in shared memory"},
    {"whole_rows",       "a thread for each short row, with a block's rows whole in shared memory"},
    {"all_pairs",        "each block stages the array that all rows read in shared memory"},
};
static const Gloss variants[] = {
    {"_flat",      "with the rows laid end to end"},
    {"_tiles",     "through tiles in shared memory"},
    {"_tall_tiles", "through tiles that take the narrow side whole"},
    {"_wide_tiles", "through tiles that take the narrow side whole"},
    {"_direct",    "from global memory, for a window too large for shared memory"},
    {"_unaligned", "for rows that are not aligned for vector loads"},
    {"_cached",    "in tiles that fit a core's cache"},
    {"_rows",      "row by row"},
    {"_alone",     "in blocks of one thread"},
};
static const Gloss stages[] = {
    {"_totals", "finds each part's total, for the next launch"},
    {"_counts", "counts what each part holds, for the next launch"},
    {"_places", "writes each part's elements in their places"},
    {"_finish", "joins the parts that the launch before made"},
    {"_merge",  "joins the parts that the launch before made"},
};
// clang-format on

static const char *gloss(const Gloss *table, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(table[i].name, name) == 0) return table[i].text;
    return NULL;
}

// A family is named "entry.function.pattern0", and a kernel's label may add a suffix to that.
static const char *method_of(Arena *arena, const ImpKernel *kernel) {
    const char *dot = strrchr(kernel->family, '.'), *start = dot ? dot + 1 : kernel->family;
    size_t length = strlen(start), family_length = strlen(kernel->family);
    while (length && isdigit((unsigned char)start[length - 1])) length--;
    char *pattern = arena_string(arena, start, length);
    const char *method = gloss(patterns, COUNT_OF(patterns), pattern);
    for (char *c = pattern; *c; c++)
        if (*c == '_') *c = ' ';
    if (!method) method = pattern;
    if (strncmp(kernel->label, kernel->family, family_length) != 0) return method;
    const char *suffix = kernel->label + family_length;
    const char *stage = gloss(stages, COUNT_OF(stages), suffix);
    const char *variant = gloss(variants, COUNT_OF(variants), suffix);
    return stage ? stage : variant ? arena_format(arena, "%s, %s", method, variant) : method;
}

const char *check_subject(Arena *arena, const ImpStm *check) {
    Text text = {.arena = arena};
    for (const char *at = check->check.message; *at; at++) {
        bool is_number = at[0] == '{' && at[1] == '}';
        text_append(&text, is_number ? "_" : *at == '\n' ? " " : at, 1);
        at += is_number || (at[0] == '{' && at[1] == '{');
    }
    return text_string(&text);
}

typedef struct {
    Explanation *x;
    const Formulas *formulas;
    KernelReport *report;
    Map callees;
    int64_t shared_bytes;
    bool shared_varies;
} Survey;

static void add_line(Survey *survey, Span span) {
    if (source_is_users(&survey->x->c->sources, span))
        PUSH(survey->x->c->arena, &survey->report->lines, source_line_of(survey->x, span));
}

static void survey_stm(void *data, ImpStm *s) {
    Survey *survey = data;
    Arena *arena = survey->x->c->arena;
    add_line(survey, s->span);
    int64_t count = 0;
    if (s->kind == IMP_ASSERT) {
        explain_note(survey->x, NOTE_CHECK, s->span,
                     arena_format(arena, "threads check for: %s", check_subject(arena, s)));
    } else if (s->kind == IMP_CALL && map_add(arena, &survey->callees, s->call.callee)) {
        imp_walk(&s->call.callee->body, survey_stm, survey);
    } else if (s->kind == IMP_SHARED_ALLOC) {
        survey->shared_varies |= !formula_value(survey->formulas, s->extent.count, &count);
        survey->shared_bytes += count * (int64_t)prim_type_bytes(s->extent.type);
    } else if (s->kind == IMP_ATOMIC) {
        survey->report->has_atomics |= s->atomic.op != ATOMIC_READ && s->atomic.op != ATOMIC_WRITE;
    }
}

static int compare_lines(const void *first, const void *second) {
    const SourceLine *x = first, *y = second;
    if (x->file != y->file) return x->file < y->file ? -1 : 1;
    return (x->line > y->line) - (x->line < y->line);
}

static void sort_lines(SourceLines *lines) {
    if (!lines->len) return;
    qsort(lines->at, lines->len, sizeof *lines->at, compare_lines);
    size_t kept = 1;
    EACH (i, *lines) {
        if (compare_lines(&lines->at[kept - 1], &lines->at[i])) lines->at[kept++] = lines->at[i];
    }
    lines->len = kept;
}

static const char *size_meaning(const Formulas *f, const ImpStm *s) {
    const ImpSize *size = s->size.size;
    const char *what = size_qualifier(f->arena, size);
    int64_t value = formula_size(f, size);
    if (s->kind == IMP_CMP_SIZE_LE) {
        bool needs_name = *what && formula_text(f, s->size.operand);
        return arena_format(f->arena, needs_name ? "adapts at %s (%s)" : "adapts at %s%.0s",
                            formula_threshold(f, s), what);
    }
    static const char *const plain[] = {[SIZE_THRESHOLD] = "as a threshold",
                                        [SIZE_BLOCK] = "threads a block",
                                        [SIZE_GRID] = "blocks fill the device",
                                        [SIZE_TILE] = "to a tile's side",
                                        [SIZE_REGISTER_TILE] = "to a side of each thread's tile",
                                        [SIZE_ITEMS] = "items a thread",
                                        [SIZE_SHARED_MEMORY] = "bytes of shared memory at most",
                                        [SIZE_USER] = "as set"};
    if (!*what && value == 1 && size->size_class == SIZE_BLOCK) return "1 thread a block";
    if (!*what) return arena_format(f->arena, "%" PRId64 " %s", value, plain[size->size_class]);
    if (size->size_class == SIZE_TILE)
        return arena_format(f->arena, "tile %s %" PRId64, what, value);
    return arena_format(f->arena, "%" PRId64 " %s%s", value, what,
                        size->size_class == SIZE_REGISTER_TILE ? " a thread" : "");
}

static SizeUses sizes_of(const Formulas *f, const ImpKernel *kernel, ImpBlock nearby) {
    SizeUses sizes = {0};
    Map listed = {0};
    size_t length = strlen(kernel->family);
    EACH (i, nearby) {
        const ImpSize *size = nearby.at[i]->size.size;
        if (strncmp(size->name, kernel->family, length) != 0 || size->name[length] != '.' ||
            !map_add(f->arena, &listed, size))
            continue;
        PUSH(f->arena, &sizes,
             (SizeUse){size->name, size_meaning(f, nearby.at[i]), formula_size(f, size)});
    }
    return sizes;
}

KernelReport *explain_kernel(Explanation *x, const Formulas *f, const ImpKernel *kernel, Span span,
                             ImpBlock nearby) {
    Arena *arena = x->c->arena;
    KernelReport *report = NEW(arena, KernelReport);
    *report = (KernelReport){.kernel = kernel,
                             .number = x->kernels.len,
                             .span = span,
                             .method = method_of(arena, kernel),
                             .sizes = sizes_of(f, kernel, nearby)};
    PUSH(arena, &x->kernels, report);
    Survey survey = {.x = x, .formulas = f, .report = report};
    add_line(&survey, span);
    EACH (i, kernel->sources) add_line(&survey, kernel->sources.at[i]);
    imp_walk((ImpBlock *)&kernel->body, survey_stm, &survey);
    sort_lines(&report->lines);
    if (survey.shared_varies)
        report->shared_memory = "shared memory by the shapes";
    else if (survey.shared_bytes > 0)
        report->shared_memory = arena_format(arena, "%s of shared memory",
                                             phrase_bytes(arena, (double)survey.shared_bytes));
    return report;
}
