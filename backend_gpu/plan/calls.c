// calls.c: takes out of pars and operators what a kernel cannot hold. A call that reaches arrays is
// inlined; a large constant literal, which each thread would rebuild, and a tunable are moved out.
#include "backend_gpu/plan/edit.h"
#include "backend_gpu/plan/traits.h"
#include "compiler/core/alias.h"
#include "compiler/opt/opt.h"

// Inlining can be exponential. A par that would grow by more keeps its calls, and is a host loop.
enum { MOST_INLINED_STMS = 100000 };

typedef struct {
    Program *program;
    PlanTraits traits;
    size_t *sizes; // By function id: statements once inlined, or above the limit if it cannot be.
    size_t size;
    bool counts_own, changed;
} Inlining;

static void count_stm(Visitor *v, Stm *s) {
    Inlining *in = v->data;
    in->size += in->counts_own;
    if (s->kind == STM_CALL && !in->traits.callable[s->call.callee->id])
        in->size += in->sizes[s->call.callee->id];
}

static bool may_be_parallel(const Stm *s) {
    return s->kind == STM_PAR || s->kind == STM_ACCUMULATE;
}

static bool can_inline_within(Inlining *in, Stm *s) {
    in->size = 0;
    in->counts_own = false;
    stm_visit(&(Visitor){.block = block_visit, .stm = count_stm, .data = in}, s);
    return in->size <= MOST_INLINED_STMS;
}

static bool cannot_be_called(const Function *callee, void *data) {
    Inlining *in = data;
    bool cannot = !in->traits.callable[callee->id];
    in->changed |= cannot;
    return cannot;
}

static void inline_throughout(Visitor *v, Block *block) {
    Inlining *in = v->data;
    inline_chosen_calls(in->program, block, cannot_be_called, in);
}

static bool calls_for_element(const Stm *s, const void *unused) {
    return s->kind == STM_CALL && block_any(s->call.callee->body, stm_touches_element, unused) &&
           !block_any(s->call.callee->body, stm_is_bulky, unused);
}

// A host loop would pay a transfer for each element that such a callee touches.
static bool calls_for_elements(const Stm *loop) { return stm_any(loop, calls_for_element, NULL); }

static void inline_in_parallel_code(Visitor *v, Block *block) {
    Visitor throughout = {.block = inline_throughout, .data = v->data};
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        bool inlines = may_be_parallel(s) || (s->kind == STM_LOOP && calls_for_elements(s));
        stm_visit(inlines && can_inline_within(v->data, s) ? &throughout : v, s);
    }
}

// One function at a time, so that a callee is whole again before it is copied.
static bool inline_program(Program *p, Target target) {
    Inlining in = {.program = p, .traits = traits_analyse(p, target)};
    Visitor inliner = {.block = inline_in_parallel_code, .data = &in};
    in.sizes = NEW_ARRAY(p->c->scratch, size_t, p->function_count);
    EACH (i, p->functions) {
        const Function *f = p->functions.at[i];
        in.counts_own = true;
        in.size = f->recursive ? MOST_INLINED_STMS + 1 : 0;
        block_visit(&(Visitor){.block = block_visit, .stm = count_stm, .data = &in}, f->body);
        in.sizes[f->id] = in.size > MOST_INLINED_STMS ? MOST_INLINED_STMS + 1 : in.size;
        inline_in_parallel_code(&inliner, f->body);
    }
    inline_in_parallel_code(&inliner, p->init);
    return in.changed;
}

typedef struct {
    Program *program;
    const Aliases *aliases;
    Stms moved;
    Map replaced;
    bool sees_constants;
} Lifting;

static bool is_constant_table(const Stm *s) {
    if (s->kind != STM_LITERAL || value_is_small(s->results.at[0])) return false;
    EACH (i, s->literal.items) {
        if (!s->literal.items.at[i]->is_constant) return false;
    }
    return true;
}

static void take_tables(Builder *b, Stm *s, void *data) {
    Lifting *lifting = data;
    bool movable =
        is_constant_table(s) || (s->kind == STM_TUNABLE && s->tunable.fallback->is_constant);
    if (!movable || s->guards.len) {
        rewrite_inside(b, s, take_tables, data);
        return;
    }
    Value *result = s->results.at[0];
    Stm *moved = s;
    if (value_is_array(result) && alias_is_killed(lifting->aliases, result)) {
        Value *table = build_literal(b, result->type, s->literal.items);
        moved = b->block->stms.at[--b->block->stms.len];
        moved->literal.table = s->literal.table;
        map_put(builder_scratch(b), &lifting->replaced, result, build_copy(b, table));
    }
    PUSH(builder_scratch(b), &lifting->moved, moved);
}

static void lift_tables(Builder *b, Stm *s, void *data) {
    Lifting *lifting = data;
    if (!may_be_parallel(s)) {
        rewrite_inside(b, s, lift_tables, data);
        return;
    }
    lifting->moved.len = 0;
    rewrite_inside(b, s, take_tables, data);
    b->block->stms.len--;
    EACH (i, lifting->moved) {
        Stm *moved = lifting->moved.at[i];
        bool once = lifting->sees_constants && moved->kind == STM_LITERAL;
        PUSH(b->arena, once ? &lifting->program->init->stms : &b->block->stms, moved);
    }
    build_append(b, s);
}

void plan_calls(Program *p, Target target) {
    if (!target.has_device) return;
    if (inline_program(p, target)) {
        core_simplify(p);
        core_fuse(p);
    }
    Lifting lifting = {.program = p, .aliases = alias_analyse(p)};
    rewrite_function(p, p->init, lift_tables, &lifting, &lifting.replaced);
    EACH (i, p->functions) {
        lifting.sees_constants = p->functions.at[i]->entry != NULL;
        rewrite_function(p, p->functions.at[i]->body, lift_tables, &lifting, &lifting.replaced);
    }
    arena_release(p->c->scratch);
}
