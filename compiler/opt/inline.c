// inline.c: puts a function's body in place of a call to it, when that is its only call or the
// body is small. Neither makes the program much larger. Functions marked #[noinline] stay.
#include "compiler/opt/opt.h"
#include "compiler/opt/rewrite.h"
#include "compiler/opt/traits.h"

enum { SMALL_FUNCTION_SIZE = 24 };

typedef struct {
    size_t *calls; // By function id.
    bool *inlined; // By function id.
} Inliner;

static void count_call(Visitor *v, Stm *s) {
    Inliner *in = v->data;
    if (s->kind == STM_CALL) in->calls[s->call.callee->id]++;
}

typedef struct {
    Compilation *c;
    const CallChain *site;
    Map extended; // Chains share their outer parts, and so do their extensions.
} Extension;

static const CallChain *extended(Extension *e, const CallChain *chain) {
    if (!chain) return e->site;
    CallChain *longer = map_get(&e->extended, chain);
    if (longer) return longer;
    longer = arena_copy(e->c->arena, chain, 1, sizeof *chain);
    longer->outer = extended(e, chain->outer);
    map_put(e->c->scratch, &e->extended, chain, longer);
    return longer;
}

static void extend_chain(Visitor *v, Stm *s) {
    if (s->kind == STM_ASSERT) s->check.calls = extended(v->data, s->check.calls);
    if (s->kind == STM_CALL) s->call.calls = extended(v->data, s->call.calls);
}

typedef struct {
    InlineChoice wanted;
    void *data;
} Inlining;

static bool inline_call(Builder *b, Stm *call, void *data) {
    Inlining *in = data;
    if (call->kind != STM_CALL || !in->wanted(call->call.callee, in->data)) return false;
    build_open(b);
    Block *inlined =
        build_close(b, build_inline(b, &(Map){0}, call->call.callee->body, call->call.args));
    CallChain site = {call->span, call->call.callee->name, call->call.calls};
    Extension extension = {.c = b->program->c, .site = arena_copy(b->arena, &site, 1, sizeof site)};
    block_visit(&(Visitor){.block = block_visit, .stm = extend_chain, .data = &extension}, inlined);
    inline_chosen_calls(b->program, inlined, in->wanted, in->data);
    build_in_place_of(b, call, inlined->stms);
    build_forward(b, call, inlined->yields);
    return true;
}

void inline_chosen_calls(Program *p, Block *block, InlineChoice wanted, void *data) {
    if (block_contains(block, STM_CALL))
        replace_statements(p, block, inline_call, &(Inlining){wanted, data});
}

static bool is_marked(const Function *f, void *data) {
    const Inliner *in = data;
    return in->inlined[f->id];
}

void core_inline(Program *p) {
    Inliner in = {
        .calls = NEW_ARRAY(p->c->scratch, size_t, p->function_count),
        .inlined = NEW_ARRAY(p->c->scratch, bool, p->function_count),
    };
    program_visit(p, block_visit, &(Visitor){.block = block_visit, .stm = count_call, .data = &in});
    EACH (i, p->functions) {
        Function *f = p->functions.at[i];
        inline_chosen_calls(p, f->body, is_marked, &in);
        if (f->entry || f->recursive || f->noinline) continue;
        in.inlined[f->id] =
            in.calls[f->id] == 1 || traits_of_block(f->body).size <= SMALL_FUNCTION_SIZE;
    }
    inline_chosen_calls(p, p->init, is_marked, &in);
    core_remove_dead(p);
}
