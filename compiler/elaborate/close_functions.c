// The last step for outlined functions. Each is closed: what it uses from outside becomes
// parameters. Then functions that call each other, which happens when a recursive function passes
// itself to another, are merged into one that calls only itself:
//
//   f(x) = ... g(y) ...   g(y) = ... f(x) ...
//   => f(which, y, x) = if which == 0 then (... f(1, 0, x).1 ..., 0) else (0, ... f(0, y, 0).0 ...)
#include "compiler/elaborate/outline.h"

static void insert_before(Elaborator *el, CallSite site, Stms more) {
    Stms stms = {0};
    EACH (i, site.block->stms) {
        if (site.block->stms.at[i] == site.stm) PUSH_ALL(el->c->arena, &stms, more);
        PUSH(el->c->arena, &stms, site.block->stms.at[i]);
    }
    site.block->stms = stms;
}

// Core takes a recursive function's result to share memory with every argument, but the language
// lets the caller consume it without regard to constants.
static bool may_seem_to_return(Elaborator *el, Specialisation *s, const Value *captured) {
    if (!value_is_array(captured) || !map_get(&el->globals, captured) ||
        !cycle_leader(s)->function->recursive)
        return false;
    Values yields = s->function->body->yields;
    EACH (i, yields) {
        if (value_is_array(yields.at[i]) && !s->function->fresh_results.at[i]) return true;
    }
    return false;
}

static void pass_captured(Elaborator *el, Specialisation *s, CallSite site, Value *v) {
    if (!site.is_recursive && may_seem_to_return(el, s, v)) {
        Block before = {0};
        Builder b = builder_start(el->program, &before);
        b.span = site.stm->span;
        v = build_copy(&b, v);
        insert_before(el, site, before.stms);
    }
    PUSH(el->c->arena, &site.stm->call.args, v);
}

static void capture(Elaborator *el, Specialisation *s, Map *known, Value *v) {
    if (v->is_constant || !map_add(el->arena, known, v)) return;
    EACH (d, value_dims(v)) capture(el, s, known, v->type.dims[d]);
    PUSH(el->arena, &s->captured, v);
    EACH (i, s->calls) pass_captured(el, s, s->calls.at[i], v);
}

// Passes what the function uses from outside to every call of it. True if there was more of that.
static bool capture_free_values(Elaborator *el, Specialisation *s) {
    size_t before = s->captured.len;
    Map known = {0};
    EACH (i, s->captured) map_add(el->arena, &known, s->captured.at[i]);
    Values used = block_free_values(el->arena, s->function->body);
    EACH (i, used) capture(el, s, &known, used.at[i]);
    return s->captured.len > before;
}

static void close_function(Elaborator *el, const Specialisation *s) {
    Map renaming = {0};
    EACH (i, s->captured) {
        Value *param = core_value(el->program, s->captured.at[i]->type, s->captured.at[i]->name);
        map_put(el->arena, &renaming, s->captured.at[i], param);
        PUSH(el->c->arena, &s->function->body->params, param);
    }
    block_visit(&(Visitor){.use = rename_use, .block = block_visit, .data = &renaming},
                s->function->body);
}

typedef struct {
    Specialisation *member;
    Values params, yields; // Its own, before the merge.
    size_t first_yield;
} Member;
typedef VEC(Member) Cycle;

// A stand-in for a parameter or a result of a member that is not running. Its sizes are 0.
static Value *padding_for(Builder *b, Value *model) {
    if (model->is_constant) return model;
    Values dims = values_copy(b->program->c->scratch, value_dims(model));
    EACH (d, dims) dims.at[d] = padding_for(b, dims.at[d]);
    return build_blank(b, core_array_type(model->type.elem, dims.len, dims.at));
}

// The parameters or the yields of all members: `own` for one, and padding for the rest.
static Values padded(Builder *b, Cycle cycle, size_t chosen, Values own, bool for_yields) {
    Values all = {0};
    EACH (i, cycle) {
        Values models = for_yields ? cycle.at[i].yields : cycle.at[i].params;
        EACH (k, models)
            PUSH(b->arena, &all, i == chosen ? own.at[k] : padding_for(b, models.at[k]));
    }
    return all;
}

static Values build_dispatch(Builder *b, Cycle cycle, Value *which, size_t first) {
    Block *arm = cycle.at[first].member->function->body;
    arm->params = (Values){0};
    build_reopen(b, arm);
    build_close(b, padded(b, cycle, first, cycle.at[first].yields, true));
    if (first + 1 == cycle.len) {
        PUSH_ALL(b->arena, &b->block->stms, arm->stms);
        return arm->yields;
    }
    Value *is_chosen = build_binary(b, OP_EQ, which, core_i64(b->program, (int64_t)first));
    build_open(b);
    Block *rest = build_close(b, build_dispatch(b, cycle, which, first + 1));
    return build_if(b, is_chosen, arm, rest);
}

static void pad_arguments(Elaborator *el, Cycle cycle, size_t chosen, CallSite site) {
    Block before = {0};
    Builder b = builder_start(el->program, &before);
    Values args = padded(&b, cycle, chosen, site.stm->call.args, false);
    PUSH(b.arena, &args, core_i64(el->program, (int64_t)chosen));
    site.stm->call.args = args;
    insert_before(el, site, before.stms);
}

static void pad_results(Elaborator *el, Function *merged, const Member *m, Stm *call) {
    Builder b = builder_start(el->program, &(Block){0});
    Values results = values_copy(b.arena, build_call(&b, merged, call->call.args));
    EACH (i, call->results) results.at[m->first_yield + i] = call->results.at[i];
    EACH (i, results) results.at[i]->def = call;
    call->results = results;
    call->call.callee = merged;
}

static Function *merge_cycle(Elaborator *el, Cycle cycle) {
    const Function *leader = LAST(cycle).member->function;
    Function *merged = function_new(el->program, leader->name, leader->span);
    merged->recursive = true;
    Builder b = builder_start(el->program, merged->body);
    b.span = leader->span;
    EACH (i, cycle) {
        const Specialisation *s = cycle.at[i].member;
        PUSH_ALL(b.arena, &merged->body->params, cycle.at[i].params);
        PUSH_ALL(b.arena, &merged->fresh_results, s->function->fresh_results);
        EACH (k, s->calls) pad_arguments(el, cycle, i, s->calls.at[k]);
    }
    Value *which = build_param(&b, core_scalar_type(PRIM_I64), NULL);
    build_close(&b, build_dispatch(&b, cycle, which, 0));
    EACH (i, cycle) {
        const Specialisation *s = cycle.at[i].member;
        EACH (k, s->calls) pad_results(el, merged, &cycle.at[i], s->calls.at[k].stm);
    }
    return merged;
}

// A leader is finished after the other members of its cycle, and after all that they call.
static void list_functions(Elaborator *el) {
    Map cycles = {0};
    EACH (i, el->finished) {
        Specialisation *s = el->finished.at[i], *leader = cycle_leader(s);
        Cycle *cycle = map_get(&cycles, leader);
        if (!cycle) map_put(el->arena, &cycles, leader, cycle = NEW(el->arena, Cycle));
        size_t first_yield = cycle->len ? LAST(*cycle).first_yield + LAST(*cycle).yields.len : 0;
        const Block *body = s->function->body;
        PUSH(el->arena, cycle, (Member){s, body->params, body->yields, first_yield});
        if (s != leader) continue;
        Function *f = cycle->len == 1 ? s->function : merge_cycle(el, *cycle);
        PUSH(el->c->arena, &el->program->functions, f);
    }
}

void close_functions(Elaborator *el) {
    // Callees come first, so only a cycle takes more than one round that finds anything.
    for (bool grew = true; grew;) {
        grew = false;
        EACH (i, el->finished) grew |= capture_free_values(el, el->finished.at[i]);
    }
    EACH (i, el->finished) close_function(el, el->finished.at[i]);
    list_functions(el);
}
