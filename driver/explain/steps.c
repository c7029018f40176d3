// steps.c: follows the host's code, and keeps what a user pays for: launches, copies and waits, and
// the loops and choices around them.
#include <string.h>

#include "backend_gpu/imp/builder.h"
#include "backend_gpu/imp/visit.h"
#include "driver/explain/kernel.h"

typedef struct {
    Explanation *x;
    Arena *arena;
    Formulas formulas;
    ImpBlock sizes_read; // In the blocks around the statement being looked at.
    Map reports;         // By kernel.
    Map listed;          // The functions that have a section, or will.
    VEC(ImpFunction *) pending;
    KernelReports unused;
    Span caller; // Where the compiler's own function that is being walked was called.
    bool can_fail_on_device;
} Walk;

static Steps walk_block(Walk *w, ImpBlock block);

static Span span_of(const Walk *w, const ImpStm *s) { return w->caller.file ? w->caller : s->span; }

static bool is_on_device(const Walk *w, const ImpVar *memory) {
    return w->x->backend != BACKEND_C && memory->space == SPACE_GLOBAL;
}

static void add_cost(Walk *w, Steps *steps, StepKind kind, const ImpStm *s, const char *text) {
    Span span = span_of(w, s);
    explain_note(w->x, kind == STEP_WAIT ? NOTE_WAIT : NOTE_MEMORY, span, text);
    const Step *last = steps->len ? &LAST(*steps) : NULL;
    if (last && last->text && last->span.begin == span.begin && strcmp(last->text, text) == 0)
        return;
    PUSH(w->arena, steps, (Step){kind, span, .text = text});
}

static const char *amount_of(Walk *w, const ImpStm *copy) {
    Text text = {.arena = w->arena};
    EACH (i, copy->copy.shape) {
        const char *extent = formula_text(&w->formulas, copy->copy.shape.at[i]);
        if (!extent) return "an array";
        text_format(&text, "%s%s", i ? " by " : "", extent);
    }
    bool is_one = !text.len || strcmp(text_string(&text), "1") == 0;
    return is_one ? "an element" : arena_format(w->arena, "%s elements", text_string(&text));
}

static void walk_transfer(Walk *w, Steps *steps, const ImpStm *s, const ImpVar *to,
                          const ImpVar *from, const char *amount) {
    bool sends = is_on_device(w, to), fetches = is_on_device(w, from);
    if (fetches && !sends)
        add_cost(w, steps, STEP_WAIT, s,
                 arena_format(w->arena, "the host waits for the device, to read %s", amount));
    else if (to->space != SPACE_PRIVATE)
        add_cost(w, steps, STEP_COPY, s,
                 arena_format(w->arena, "copies %s%s", amount,
                              sends && !fetches ? " to the device" : ""));
}

static void note_failure(void *data, ImpStm *s) { *(bool *)data |= s->kind == IMP_ATTEMPT; }

static void walk_launch(Walk *w, Steps *steps, const ImpStm *s) {
    KernelReport *report = map_get(&w->reports, s->kernel);
    if (!report) {
        report = explain_kernel(w->x, &w->formulas, s->kernel, span_of(w, s), w->sizes_read);
        map_put(w->arena, &w->reports, s->kernel, report);
    }
    imp_walk(&s->kernel->body, note_failure, &w->can_fail_on_device);
    PUSH(w->arena, steps, (Step){STEP_KERNEL, span_of(w, s), .kernel = report});
}

static bool starts_with_word(const Walk *w, Span span, const char *word) {
    const char *code = phrase_code(w->x, span);
    return strncmp(code, word, strlen(word)) == 0 && strchr(" (", code[strlen(word)]);
}

static void add_group(Walk *w, Steps *steps, Span span, const char *text, Steps inner) {
    if (inner.len) PUSH(w->arena, steps, (Step){STEP_GROUP, span, text, .steps = inner});
}

// A kernel need not list the thresholds that chose it.
static void forget_thresholds(Walk *w, SizeUses thresholds) {
    ImpBlock kept = {0};
    EACH (i, w->sizes_read) {
        bool chose = false;
        EACH (k, thresholds) chose |= thresholds.at[k].name == w->sizes_read.at[i]->size.size->name;
        if (!chose) PUSH(w->arena, &kept, w->sizes_read.at[i]);
    }
    w->sizes_read = kept;
}

static bool tests_for_emptiness(const ImpExp *condition) {
    return condition->kind == IMP_PRIM && condition->prim.op == OP_LT &&
           imp_is_int(condition->prim.args[0], 0);
}

static void add_otherwise(Walk *w, Steps *steps, Steps otherwise) {
    bool is_chain = otherwise.len > 0;
    EACH (i, otherwise) {
        const Step *step = &otherwise.at[i];
        is_chain &= step->kind == STEP_GROUP &&
                    strncmp(step->text, i ? "otherwise" : "if ", i ? strlen("otherwise") : 3) == 0;
    }
    if (!is_chain) {
        add_group(w, steps, (Span){0}, "otherwise", otherwise);
        return;
    }
    otherwise.at[0].text = arena_format(w->arena, "otherwise, %s", otherwise.at[0].text);
    PUSH_ALL(w->arena, steps, otherwise);
}

static void set_aside(Walk *w, Steps steps) {
    EACH (i, steps) {
        if (steps.at[i].kernel) PUSH(w->arena, &w->unused, steps.at[i].kernel);
        set_aside(w, steps.at[i].steps);
    }
}

// Returns false if the sizes do not settle which way it goes.
static bool walk_settled_branch(Walk *w, Steps *steps, const ImpStm *s) {
    int64_t holds = 0;
    if (!formula_value(&w->formulas, s->branch.condition, &holds)) return false;
    Steps taken = walk_block(w, holds ? s->branch.then : s->branch.otherwise);
    PUSH_ALL(w->arena, steps, taken);
    set_aside(w, walk_block(w, holds ? s->branch.otherwise : s->branch.then));
    return true;
}

static void walk_branch(Walk *w, Steps *steps, const ImpStm *s) {
    SizeUses thresholds = {0};
    const ImpExp *test = s->branch.condition;
    const char *condition = formula_condition(&w->formulas, test, &thresholds);
    Span span = span_of(w, s);
    bool is_users =
        !thresholds.len && (starts_with_word(w, span, "if") || starts_with_word(w, span, "match"));
    if (is_users) condition = "this holds";
    if (thresholds.len) forget_thresholds(w, thresholds);
    Steps then = walk_block(w, s->branch.then), otherwise = walk_block(w, s->branch.otherwise);
    if (!is_users && !otherwise.len && tests_for_emptiness(test)) {
        PUSH_ALL(w->arena, steps, then);
        return;
    }
    if (!then.len && !otherwise.len) return;
    const char *text = arena_format(w->arena, "%s %s", then.len ? "if" : "unless", condition);
    add_group(w, steps, is_users ? span : (Span){0}, text, then.len ? then : otherwise);
    LAST(*steps).thresholds = thresholds;
    if (then.len) add_otherwise(w, steps, otherwise);
}

static void walk_loop(Walk *w, Steps *steps, const ImpStm *s) {
    const char *count =
        s->kind == IMP_FOR && imp_is_int(s->loop.start, 0) && imp_is_int(s->loop.step, 1)
            ? formula_text(&w->formulas, s->loop.end)
            : NULL;
    const char *text =
        count ? arena_format(w->arena, "the host repeats %s times", count) : "the host repeats";
    add_group(w, steps, span_of(w, s), text, walk_block(w, s->loop.body));
}

// The compiler's own functions compute sizes, or launch kernels that copy between layouts.
static void walk_own_function(Walk *w, Steps *steps, const ImpStm *s) {
    ImpFunction *callee = s->call.callee;
    formulas_enter(&w->formulas, &callee->body);
    EACH (i, callee->params)
        formulas_define(&w->formulas, callee->params.at[i], s->call.args.at[i]);
    Span outer = w->caller;
    w->caller = span_of(w, s);
    Steps inner = walk_block(w, callee->body);
    w->caller = outer;
    if (!inner.len) return;
    const char *text = "copies an array into another layout";
    explain_note(w->x, NOTE_MEMORY, span_of(w, s), text);
    PUSH(w->arena, steps, (Step){STEP_COPY, span_of(w, s), text, .steps = inner});
}

static void walk_call(Walk *w, Steps *steps, const ImpStm *s) {
    ImpFunction *callee = s->call.callee;
    if (!callee->span.file) {
        if (!w->caller.file && s->span.file) walk_own_function(w, steps, s);
        return;
    }
    if (map_add(w->arena, &w->listed, callee)) PUSH(w->arena, &w->pending, callee);
    const char *text = arena_format(w->arena, "calls the function %s", callee->name);
    PUSH(w->arena, steps, (Step){STEP_CALL, s->span, .text = text});
}

static void walk_stm(Walk *w, Steps *steps, ImpStm *s) {
    formulas_learn(&w->formulas, s);
    switch (s->kind) {
    case IMP_GET_SIZE:
    case IMP_CMP_SIZE_LE: PUSH(w->arena, &w->sizes_read, s); break;
    case IMP_CALL_KERNEL: walk_launch(w, steps, s); break;
    case IMP_IF:
        if (!walk_settled_branch(w, steps, s)) walk_branch(w, steps, s);
        break;
    case IMP_FOR:
    case IMP_WHILE: walk_loop(w, steps, s); break;
    case IMP_CALL: walk_call(w, steps, s); break;
    case IMP_READ:
        if (is_on_device(w, s->access.memory))
            add_cost(w, steps, STEP_WAIT, s, "the host waits for the device, to read a value");
        break;
    case IMP_WRITE:
        if (is_on_device(w, s->access.memory))
            add_cost(w, steps, STEP_COPY, s, "copies a value to the device");
        break;
    case IMP_COPY:
        walk_transfer(w, steps, s, s->copy.to.memory, s->copy.from.memory, amount_of(w, s));
        break;
    case IMP_VECTOR:
        if (is_on_device(w, s->vector.to) || is_on_device(w, s->vector.from))
            walk_transfer(w, steps, s, s->vector.to, s->vector.from, "a few elements");
        break;
    case IMP_ASSERT:
        explain_note(w->x, NOTE_CHECK, span_of(w, s),
                     arena_format(w->arena, "the host checks for: %s", check_subject(w->arena, s)));
        break;
    default: break;
    }
}

static Steps walk_block(Walk *w, ImpBlock block) {
    Steps steps = {0};
    ImpBlock outer = w->sizes_read;
    w->sizes_read.cap = w->sizes_read.len; // So that what is added leaves the outer list alone.
    EACH (i, block) walk_stm(w, &steps, block.at[i]);
    w->sizes_read = outer;
    return steps;
}

static void note_launched(Walk *w, Map *launched, Steps steps) {
    EACH (i, steps) {
        if (steps.at[i].kernel) map_add(w->arena, launched, steps.at[i].kernel);
        note_launched(w, launched, steps.at[i].steps);
    }
}

// A kernel may have several launches, of which only some were set aside.
static KernelReports never_launched(Walk *w, Steps steps) {
    Map listed = {0};
    note_launched(w, &listed, steps);
    KernelReports kernels = {0};
    EACH (i, w->unused)
        if (map_add(w->arena, &listed, w->unused.at[i])) PUSH(w->arena, &kernels, w->unused.at[i]);
    return kernels;
}

static Section walk_section(Walk *w, const char *title, Span span, ImpBlock *body) {
    formulas_enter(&w->formulas, body);
    w->unused = (KernelReports){0};
    Steps steps = walk_block(w, *body);
    return (Section){title, span, steps, never_launched(w, steps)};
}

static void add_function(Walk *w, ImpFunction *f) {
    const char *title = f->entry ? arena_format(w->arena, "entry %s", f->entry->name)
                                 : arena_format(w->arena, "function %s", f->name);
    if (f->entry) formulas_name_dimensions(&w->formulas, f);
    Section section = walk_section(w, title, f->span, &f->body);
    PUSH(w->arena, &w->x->sections, section);
}

static void add_entry_point(Walk *w, ImpFunction *f) {
    size_t position = w->x->sections.len;
    w->can_fail_on_device = false;
    add_function(w, f);
    while (w->pending.len) add_function(w, w->pending.at[--w->pending.len]);
    Steps *steps = &w->x->sections.at[position].steps;
    // A read brings word of any failure with it.
    if (!w->can_fail_on_device || (steps->len && LAST(*steps).kind == STEP_WAIT)) return;
    PUSH(w->arena, steps,
         (Step){STEP_WAIT, .text = "the host waits, to learn whether a thread's check failed"});
}

void explain_steps(Explanation *x, const ImpProgram *imp) {
    Arena *arena = x->c->arena;
    Walk w = {.x = x, .arena = arena, .formulas = {.arena = arena, .sizes = x->sizes}};
    Section constants =
        walk_section(&w, "constants, computed once", (Span){0}, (ImpBlock *)&imp->init);
    if (constants.steps.len) PUSH(arena, &x->sections, constants);
    EACH (i, imp->functions) {
        if (imp->functions.at[i]->entry) add_entry_point(&w, imp->functions.at[i]);
    }
}
