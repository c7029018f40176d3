// calls.c: takes out of pars and operators what a kernel cannot hold. A call that reaches arrays is
// inlined; a large constant literal, which each thread would rebuild, and a tunable are moved out.
#include "backend_gpu/plan/edit.h"
#include "backend_gpu/plan/traits.h"
#include "compiler/core/alias.h"
#include "compiler/opt/opt.h"

// Inlining can be exponential. A par that would grow by more keeps its calls, and is a host loop.
enum { MOST_INLINED_STMS = 100000 };

typedef struct {
    PlanTraits traits;
    size_t *sizes; // By function id: statements once inlined, or above the limit if it cannot be.
    size_t size;
    bool counts_own, in_parallel, changed;
    Map replaced;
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

static void inline_calls(Builder *b, Stm *s, void *data);

static void inline_call(Builder *b, Inlining *in, Stm *call) {
    Values args = values_copy(b->arena, call->call.args);
    EACH (i, args) {
        if (value_is_array(args.at[i])) args.at[i] = build_guard(b, args.at[i], call->guards);
    }
    build_open(b);
    const Block *body = build_close(b, build_inline(b, &(Map){0}, call->call.callee->body, args));
    EACH (i, body->stms) inline_calls(b, body->stms.at[i], in);
    EACH (i, call->results) {
        Value *result = build_guard(b, body->yields.at[i], call->guards);
        map_put(builder_scratch(b), &in->replaced, call->results.at[i], result);
    }
    in->changed = true;
}

static void inline_calls(Builder *b, Stm *s, void *data) {
    Inlining *in = data;
    bool outer = in->in_parallel;
    if (outer && s->kind == STM_CALL && !in->traits.callable[s->call.callee->id]) {
        inline_call(b, in, s);
        return;
    }
    in->in_parallel = outer || (may_be_parallel(s) && can_inline_within(in, s));
    rewrite_inside(b, s, inline_calls, in);
    in->in_parallel = outer;
}

// One function at a time, so that a callee is whole again before it is copied.
static bool inline_program(Program *p, Target target) {
    Inlining in = {.traits = traits_analyse(p, target)};
    in.sizes = NEW_ARRAY(p->c->scratch, size_t, p->function_count);
    EACH (i, p->functions) {
        const Function *f = p->functions.at[i];
        in.counts_own = true;
        in.size = f->recursive ? MOST_INLINED_STMS + 1 : 0;
        block_visit(&(Visitor){.block = block_visit, .stm = count_stm, .data = &in}, f->body);
        in.sizes[f->id] = in.size > MOST_INLINED_STMS ? MOST_INLINED_STMS + 1 : in.size;
        rewrite_function(p, f->body, inline_calls, &in, &in.replaced);
    }
    rewrite_function(p, p->init, inline_calls, &in, &in.replaced);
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
    if (inline_program(p, target)) core_fuse(p);
    Lifting lifting = {.program = p, .aliases = alias_analyse(p)};
    rewrite_function(p, p->init, lift_tables, &lifting, &lifting.replaced);
    EACH (i, p->functions) {
        lifting.sees_constants = p->functions.at[i]->entry != NULL;
        rewrite_function(p, p->functions.at[i]->body, lift_tables, &lifting, &lifting.replaced);
    }
    arena_release(p->c->scratch);
}
