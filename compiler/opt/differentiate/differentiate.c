#include "compiler/opt/differentiate/differentiate.h"

#include "compiler/base/diag.h"
#include "compiler/opt/differentiate/ad.h"
#include "compiler/opt/opt.h"

static bool program_contains(Program *p, StmKind kind) {
    EACH (i, p->functions) {
        if (block_contains(p->functions.at[i]->body, kind)) return true;
    }
    return block_contains(p->init, kind);
}

static bool inline_into_region(Builder *b, Stm *s, void *unused) {
    (void)unused;
    if (s->kind == STM_DIFFERENTIATE) inline_calls(b->program, s->differentiate.body);
    return false;
}

typedef struct {
    Derivatives derivatives;
    Map unexpanded; // The functions from which a region can be reached.
    Map innermost;  // The regions that this round expands.
    Span waiting;   // The first of the others.
    Arena *arena;
} Round;

typedef struct {
    const Round *round;
    bool found;
} RegionSearch;

static void note_region(Visitor *v, Stm *s) {
    RegionSearch *search = v->data;
    search->found |= s->kind == STM_DIFFERENTIATE ||
                     (s->kind == STM_CALL && map_get(&search->round->unexpanded, s->call.callee));
}

static bool reaches_region(const Round *round, Block *block) {
    RegionSearch search = {round, false};
    block_visit(&(Visitor){.block = block_visit, .stm = note_region, .data = &search}, block);
    return search.found;
}

static void sort_region(Visitor *v, Stm *s) {
    Round *round = v->data;
    if (s->kind != STM_DIFFERENTIATE) return;
    if (!reaches_region(round, s->differentiate.body))
        map_add(round->arena, &round->innermost, s);
    else if (!round->waiting.file)
        round->waiting = s->span;
}

static void find_innermost(Program *p, Round *round) {
    Visitor visitor = {.block = block_visit, .stm = sort_region, .data = round};
    EACH (i, p->functions) {
        Function *f = p->functions.at[i];
        if (reaches_region(round, f->body)) map_add(round->arena, &round->unexpanded, f);
        block_visit(&visitor, f->body);
    }
    block_visit(&visitor, p->init);
    if (round->innermost.len || !round->unexpanded.len) return;
    diag_error(p->c, round->waiting,
               "a recursive function cannot take its own derivative: the order of a derivative "
               "must be known at compile time");
    compilation_reject(p->c);
}

static bool expand_region(Builder *b, Stm *s, void *data) {
    Round *round = data;
    if (!map_get(&round->innermost, s)) return false;
    Values results = (s->differentiate.reverse ? reverse_mode : forward_mode)(
        b, &round->derivatives, s->differentiate.body, s->differentiate.point,
        s->differentiate.seeds);
    EACH (i, s->differentiate.body->yields) results.at[i] = build_copy(b, results.at[i]);
    build_forward(b, s, results);
    return true;
}

typedef struct {
    Arena *arena;
    Map placed;
    VEC(Function *) order;
} CalleesFirst;

static void place_function(Visitor *v, Function *f) {
    CalleesFirst *sorted = v->data;
    if (!map_add(sorted->arena, &sorted->placed, f)) return;
    block_visit(v, f->body);
    PUSH(sorted->arena, &sorted->order, f);
}

static void place_callee(Visitor *v, Stm *s) {
    if (s->kind == STM_CALL) place_function(v, s->call.callee);
}

// Derivative functions enter the program by being called.
static void list_called_functions(Program *p) {
    CalleesFirst sorted = {.arena = p->c->arena};
    Visitor visitor = {.block = block_visit, .stm = place_callee, .data = &sorted};
    block_visit(&visitor, p->init);
    EACH (i, p->functions) place_function(&visitor, p->functions.at[i]);
    p->functions.len = 0;
    PUSH_ALL(p->c->arena, &p->functions, sorted.order);
}

void core_differentiate(Program *p) {
    while (program_contains(p, STM_DIFFERENTIATE)) {
        replace_in_program(p, inline_into_region, NULL);
        // What does not vary must be evident, or a loop's tape has no shape.
        core_simplify(p);
        core_hoist(p);
        core_operators(p);
        core_simplify(p);
        Round round = {.arena = p->c->scratch};
        find_innermost(p, &round);
        replace_in_program(p, expand_region, &round);
        list_called_functions(p);
        core_remove_dead(p);
    }
    if (!program_contains(p, STM_CUSTOM_VJP)) return;
    strip_custom_derivatives(p, p->init);
    EACH (i, p->functions) strip_custom_derivatives(p, p->functions.at[i]->body);
}
