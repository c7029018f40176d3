// text_test.c: the parser, the verifier and imp_finish, on the cases of rejections.txt and
// finishing.txt, and the parser on damaged text. Usage: text_test REJECTIONS FINISHING SOUND.imp
#include <string.h>

#include "backend_gpu/emit/emit.h"
#include "backend_gpu/imp/builder.h"
#include "backend_gpu/imp/visit.h"
#include "tests/imp/generated.h"

enum { MUTATIONS = 1500, DEEP = 100000 };

typedef struct {
    const char *text;
    bool finishes, emits;
    Arena *arena;        // For the rest, which outlive the compilation.
    const char *printed; // Or "LINE:COLUMN MESSAGE" if the text was rejected.
} Trial;

static void forget_name(void *data, ImpStm *s) {
    (void)data;
    if (s->var && s->var->name && s->var->name[0] == '_') s->var->name = NULL;
}

static void compile(Compilation *c, void *data) {
    Trial *trial = data;
    ImpProgram *p = imp_parse(
        c, source_add(c->arena, &c->sources, "case.imp", trial->text, strlen(trial->text)));
    if (trial->finishes) {
        imp_walk(&p->functions.at[0]->body, forget_name, NULL);
        imp_finish(p);
    }
    Text printed = {.arena = trial->arena};
    imp_print(&printed, p);
    trial->printed = text_string(&printed);
    if (trial->emits)
        emit_executable(&(Text){.arena = c->arena}, p,
                        &(EmitOptions){.backend = BACKEND_CUDA, .runtime = ""});
}

static Unwind attempt(Trial *trial) {
    Compilation *c = compilation_new();
    if (!c) return UNWIND_EXHAUSTED;
    Unwind outcome = compilation_run(c, compile, trial);
    if (outcome == UNWIND_REJECTED) {
        Position at = source_position(trial->arena, &c->sources, c->diagnostics.at[0].span);
        trial->printed = arena_format(trial->arena, "%u:%u %s", at.line, at.column,
                                      c->diagnostics.at[0].message);
    }
    compilation_free(c);
    return outcome;
}

// Keeps the body's lines where they are.
static const char *in_function(Arena *arena, const char *text) {
    static const char head[] = "function f(n: i64, xs: global, hs: host) {";
    static const char kernel[] =
        "call_kernel k grid [1] block [const 2] { let t = query local_id 0";
    if (strncmp(text, "host\n", 5) == 0) return arena_format(arena, "%s%s}", head, text + 4);
    if (strncmp(text, "kernel\n", 7) == 0)
        return arena_format(arena, "%s %s%s}}", head, kernel, text + 6);
    return text;
}

static void test_rejection(Tally *t, Arena *arena, const char *title, const char *text) {
    Trial trial = {in_function(arena, text), .arena = arena, .printed = ""};
    size_t place = strcspn(title, " ") + 1;
    bool as_expected = attempt(&trial) == UNWIND_REJECTED &&
                       strncmp(trial.printed, title, place) == 0 &&
                       strstr(trial.printed, title + place);
    if (!EXPECT(t, as_expected))
        fprintf(stderr, "  wanted %s\n  found  %s\n", title, trial.printed);
}

static void test_finishing(Tally *t, Arena *arena, const char *title, const char *text) {
    static const char head[] =
        "entry f(xs: []i64) -> i64 function f(n: i64, xs: global) -> (r: i64) {";
    const char *arrow = strstr(text, "=>");
    Trial before = {arena_format(arena, "%s%.*s}", head, (int)(arrow - text), text), true,
                    .arena = arena, .printed = ""};
    Trial after = {arena_format(arena, "%s%s}", head, arrow + 2), .arena = arena, .printed = ""};
    bool as_expected = attempt(&before) == UNWIND_NONE && attempt(&after) == UNWIND_NONE &&
                       strcmp(before.printed, after.printed) == 0;
    if (!EXPECT(t, as_expected))
        fprintf(stderr, "  %s\n%s\n%s\n", title, before.printed, after.printed);
}

static void each_case(Tally *t, Arena *arena, const char *file,
                      void (*test)(Tally *, Arena *, const char *, const char *)) {
    static const char mark[] = "\n== ";
    const char *at = strstr(file, mark);
    EXPECT(t, at != NULL);
    while (at) {
        const char *title = at + strlen(mark), *text = title + strcspn(title, "\n") + 1;
        at = strstr(title, mark);
        test(t, arena, arena_string(arena, title, (size_t)(text - 1 - title)),
             arena_string(arena, text, at ? (size_t)(at + 1 - text) : strlen(text)));
    }
}

static void test_limits(Tally *t, Arena *arena) {
    static const struct {
        const char *start, *repeated, *message;
    } limits[] = {
        {"init { let a = ", "(", "nested more than"},
        {"init {", "if true {", "nested more than"},
        {"init { if true {}", "else if true {}", "nested more than"},
        {"init { let a = 1", "+ 1", "at most"},
        {"init { const a = get_size_max tile", " const a = a + a", "parts"},
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        Text text = {.arena = arena};
        text_put(&text, limits[i].start);
        for (size_t j = 0; j < DEEP; j++) text_put(&text, limits[i].repeated);
        Trial trial = {text.at, .arena = arena};
        EXPECT(t, attempt(&trial) == UNWIND_REJECTED && strstr(trial.printed, limits[i].message));
    }
}

// With one word replaced by another, a program is rejected, or else is emitted and reads back.
static void test_mutations(Tally *t, Arena *arena, const char *sound) {
    Trial original = {sound, .arena = arena};
    if (!EXPECT(t, attempt(&original) == UNWIND_NONE)) return;
    static const char separators[] = " \n[](),:";
    const char *text = original.printed;
    uint64_t random = 1;
    size_t length = strlen(text), accepted = 0;
    for (size_t i = 0; i < MUTATIONS; i++) {
        const char *words[2];
        for (size_t j = 0; j < 2; j++) {
            words[j] = text + next_random(&random) % length;
            words[j] += strcspn(words[j], separators);
            words[j] += strspn(words[j], separators);
        }
        Trial mutant = {arena_format(arena, "%.*s%.*s%s", (int)(words[0] - text), text,
                                     (int)strcspn(words[1], separators), words[1],
                                     words[0] + strcspn(words[0], separators)),
                        .emits = true, .arena = arena};
        Unwind outcome = attempt(&mutant);
        Trial again = {mutant.printed, .arena = arena};
        bool is_sound = outcome == UNWIND_REJECTED ||
                        (outcome == UNWIND_NONE && attempt(&again) == UNWIND_NONE &&
                         strcmp(again.printed, mutant.printed) == 0);
        if (!EXPECT(t, is_sound)) fputs(mutant.text, stderr);
        accepted += outcome == UNWIND_NONE;
    }
    EXPECT(t, accepted > 0 && accepted < MUTATIONS);
}

typedef struct {
    Tally tally;
    char **paths;
} Run;

static void run_all(Compilation *c, void *data) {
    Run *run = data;
    const char *files[3];
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        uint32_t file = source_load(c->arena, &c->sources, run->paths[i]);
        if (!EXPECT(&run->tally, file != 0)) return;
        files[i] = source_of(&c->sources, file)->text;
    }
    each_case(&run->tally, c->arena, files[0], test_rejection);
    each_case(&run->tally, c->arena, files[1], test_finishing);
    test_limits(&run->tally, c->arena);
    test_mutations(&run->tally, c->arena, files[2]);
}

int main(int argc, char **argv) {
    Run run = {.paths = argv + 1};
    Compilation *c = compilation_new();
    EXPECT(&run.tally, argc == 4 && c && compilation_run(c, run_all, &run) == UNWIND_NONE);
    compilation_free(c);
    return tally_status(&run.tally);
}
