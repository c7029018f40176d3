// reverse_call.c: reverse mode for a call that is not inlined. The callee's reverse function runs
// its body again, with all the calls that it makes, and so does each of theirs: that multiplies the
// work by the depth of the calls. Where they go deep,
//
// - if only a few scalars vary, forward mode finds the derivative by each, and needs no memory;
// - otherwise one run records the result of every call, and the reverse functions read those.
#include "compiler/opt/differentiate/call_tape.h"
#include "compiler/opt/differentiate/reverse.h"
#include "compiler/opt/differentiate/thread.h"

enum { MOST_REPEATED_LEVELS = 3, MOST_FORWARD_RUNS = 8 };

// What the functions that a call can reach are like.
typedef struct {
    size_t levels; // How deep the calls that are not inlined go, if none recurses.
    bool recurses, has_custom_derivative;
} Reach;

typedef struct {
    Arena *arena;
    Map levels; // By function, once it has been entered.
    Reach reach;
} ReachSearch;

static size_t search_function(Visitor *v, const Function *f) {
    ReachSearch *search = v->data;
    size_t *levels = map_get(&search->levels, f);
    if (levels) return *levels;
    levels = NEW(search->arena, size_t);
    map_put(search->arena, &search->levels, f, levels);
    search->reach.recurses |= f->recursive;
    size_t outer = search->reach.levels;
    search->reach.levels = 0;
    block_visit(v, f->body);
    *levels = search->reach.levels + !is_worth_inlining(f);
    search->reach.levels = outer;
    return *levels;
}

static void add_to_reach(Visitor *v, Stm *s) {
    Reach *reach = &((ReachSearch *)v->data)->reach;
    reach->has_custom_derivative |= s->kind == STM_CUSTOM_VJP;
    size_t levels = s->kind == STM_CALL ? search_function(v, s->call.callee) : 0;
    if (levels > reach->levels) reach->levels = levels;
}

static Reach reach_of(Program *p, Derivatives *d, const Function *f) {
    Reach *known = map_get(&d->reaches, f);
    if (known) return *known;
    ReachSearch search = {.arena = p->c->scratch};
    size_t levels =
        search_function(&(Visitor){.block = block_visit, .stm = add_to_reach, .data = &search}, f);
    search.reach.levels = levels;
    map_put(search.arena, &d->reaches, f,
            arena_copy(search.arena, &search.reach, 1, sizeof(Reach)));
    return search.reach;
}

typedef enum { BY_REPEATING, BY_FORWARD_MODE, BY_TAPE } Method;

// With no `active`, every argument counts as varying.
static Method method_for(Program *p, Derivatives *d, const Stm *call, const Map *active) {
    Reach reach = reach_of(p, d, call->call.callee);
    if (!reach.recurses && reach.levels <= MOST_REPEATED_LEVELS) return BY_REPEATING;
    if (reach.has_custom_derivative) return BY_TAPE;
    size_t runs = 0;
    EACH (i, call->call.args) {
        Value *arg = call->call.args.at[i];
        if (active && !map_get(active, arg)) continue;
        if (value_is_array(arg) || ++runs > MOST_FORWARD_RUNS) return BY_TAPE;
    }
    return BY_FORWARD_MODE;
}

// The original arguments stay alive for the statements before the call.
static Values expendable_args(Builder *b, const Function *callee, Values args) {
    args = values_copy(b->arena, args);
    EACH (i, args) {
        if (callee->body->params.at[i]->consumed) args.at[i] = build_copy(b, args.at[i]);
    }
    return args;
}

static Value *inner_product(Builder *b, Value *x, Value *y, PrimType to) {
    PrimOp times = x->type.elem == PRIM_BOOL ? OP_AND : OP_MUL;
    if (!value_is_array(x)) return build_convert(b, to, build_binary(b, times, x, y));
    Combiner sum = sum_combiner(b, to);
    Values rows = rows_at(b, VALUES(x, y), build_open_par(b));
    Block *body = build_close(b, VALUES(inner_product(b, rows.at[0], rows.at[1], to)));
    return build_par(b, x->type.dims[0], body, (CoreTypes){0}, combiners_of(&sum)).at[0];
}

static Value *adjoint_by_forward_mode(Reverse *r, const Stm *s, Values seeds, size_t varied) {
    Builder *b = r->b;
    Values args = expendable_args(b, s->call.callee, renamed_all(b, &r->primal, s->call.args));
    PrimType type = args.at[varied]->type.elem;
    EACH (i, s->call.args) {
        Value *unit = core_int(b->program, args.at[i]->type.elem, i == varied);
        PUSH(b->arena, &args, build_fill(b, args.at[i]->type, unit));
    }
    Function *callee = partial_function(b->program, r->derivatives, s->call.callee);
    Values both = build_derived_call(b, callee, args, s, &r->primal, 2);
    Values tangents = values_slice(both, seeds.len, seeds.len);
    keep_guards(r, s);
    Value *sum = NULL;
    EACH (k, seeds) {
        if (seeds.at[k])
            sum = build_sum(b, sum, inner_product(b, seeds.at[k], tangents.at[k], type));
    }
    return sum;
}

static void reverse_by_forward_mode(Reverse *r, const Stm *s) {
    Values seeds = values_copy(r->b->arena, s->results);
    EACH (k, seeds) seeds.at[k] = take_adjoint(r, s->results.at[k]).value;
    EACH (i, s->call.args) {
        if (!map_get(&r->active, s->call.args.at[i])) continue;
        Value *part = adjoint_by_forward_mode(r, s, seeds, i);
        contribute(r, s->call.args.at[i], (Adjoint){part, false});
    }
}

typedef struct {
    Derivatives *derivatives;
    Values tape; // The one that a reverse function reads.
} Taping;

typedef struct {
    Program *program;
    Derivatives *derivatives;
    bool in_par, found;
} TapedCallSearch;

// A tape is written in order. A par gives up its parallelism for that only if it reaches recursion,
// which no kernel can hold. Any call that is passed over starts a tape of its own.
static void find_taped_call(TapedCallSearch *search, const Stm *s) {
    const Block *blocks[2] = {0};
    bool outer = search->in_par;
    if (s->kind == STM_CALL) {
        Program *p = search->program;
        search->found |= method_for(p, search->derivatives, s, NULL) == BY_TAPE &&
                         (!outer || reach_of(p, search->derivatives, s->call.callee).recurses);
    } else if (s->kind == STM_IF) {
        blocks[0] = s->branch.arms[0];
        blocks[1] = s->branch.arms[1];
    } else if (s->kind == STM_LOOP) {
        blocks[0] = s->loop.body;
    } else if (s->kind == STM_PAR && !par_scan(s)) {
        blocks[0] = s->par.body;
        search->in_par = true;
    }
    for (size_t k = 0; k < COUNT_OF(blocks) && blocks[k]; k++)
        EACH (i, blocks[k]->stms) find_taped_call(search, blocks[k]->stms.at[i]);
    search->in_par = outer;
}

static bool has_taped_call(Builder *b, const Threading *t, Stm *s) {
    const Taping *taping = t->data;
    TapedCallSearch search = {.program = b->program, .derivatives = taping->derivatives};
    find_taped_call(&search, s);
    return search.found;
}

static Function *recording_function(Program *p, Derivatives *d, const Function *original);

// Gives the callee's results, then the tape.
static Values call_recording(Builder *b, Derivatives *d, const Stm *call, const Map *renaming,
                             Values args, Values tape) {
    Function *callee = recording_function(b->program, d, call->call.callee);
    Values results =
        build_derived_call(b, callee, values_concat(b->arena, args, tape), call, renaming, 1);
    LAST(b->block->stms)->call.calls = call->call.calls;
    return results;
}

static bool record_call(Builder *b, Threading *t, Stm *s) {
    if (s->kind != STM_CALL) return false;
    const Taping *taping = t->data;
    Values tape = call_tape_begin_record(b, t->state);
    Values all = call_recording(b, taping->derivatives, s, &(Map){0}, s->call.args, tape);
    add_guards(b->program, LAST(b->block->stms), s->guards);
    Values results = values_slice(all, 0, s->results.len);
    t->state = call_tape_end_record(b, values_slice(all, results.len, TAPE_PARTS),
                                    t->state.at[TAPE_POSITION], results);
    build_forward(b, s, results);
    return true;
}

// Takes the original's arguments and a tape; gives its results and the tape with its calls'
// records.
static Function *recording_function(Program *p, Derivatives *d, const Function *original) {
    Function *made = map_get(&d->recording, original);
    if (made) return made;
    made = start_derived_function(p, &d->recording, original);
    Builder b = builder_start(p, made->body);
    Block *body = inlined_copy(&b, original->body);
    PUSH_ALL(b.arena, &made->body->params, body->params);
    Threading threading = {call_tape_params(&b, true), has_taped_call, record_call,
                           &(Taping){.derivatives = d}};
    // Recursive calls need only the types of the yields.
    made->body->yields = values_concat(b.arena, body->yields, values_like(&b, threading.state));
    EACH (i, made->body->yields) {
        bool was_fresh = i < original->fresh_results.len && original->fresh_results.at[i];
        PUSH(b.arena, &made->fresh_results, was_fresh || i >= body->yields.len);
    }
    thread_statements(&b, &threading, body->stms);
    build_close(&b, values_concat(b.arena, body->yields, threading.state));
    strip_custom_derivatives(p, made->body);
    return made;
}

static Function *reverse_function(Program *p, Derivatives *d, const Function *original, bool taped);

// `tape` is empty, or stands at the records of the calls that the callee makes.
static Values call_reverse(Builder *b, Derivatives *d, const Function *callee, Values args,
                           Values seeds, Values tape) {
    args = values_copy(b->arena, args);
    EACH (i, seeds) {
        PUSH_ALL(b->arena, &args, value_dims(seeds.at[i]));
        PUSH(b->arena, &args, seeds.at[i]);
    }
    PUSH_ALL(b->arena, &args, tape);
    return build_call(b, reverse_function(b->program, d, callee, tape.len > 0), args);
}

// The results come from the tape, and their adjoints go to the callee's reverse function.
static bool replay_call(Builder *b, Threading *t, Stm *s) {
    if (s->kind != STM_CALL) return false;
    const Taping *taping = t->data;
    Value *position = t->state.at[0];
    Values tape = values_concat(b->arena, values_slice(taping->tape, 0, TAPE_POSITION), t->state);
    tape = call_tape_begin_record(b, tape);
    Values results = call_tape_read(b, tape, &position, s->results);
    t->state = values_copy(b->arena, VALUES(position));
    Stm *custom = stm_new(b, STM_CUSTOM_VJP);
    custom->guards = values_copy(b->arena, s->guards);
    custom->custom_vjp.args = values_copy(b->arena, s->call.args);
    build_open(b);
    EACH (i, s->call.args) build_param(b, s->call.args.at[i]->type, NULL);
    custom->custom_vjp.forward = build_close(b, results);
    build_open(b);
    EACH (i, results) build_param(b, stm_add_result(b, custom, results.at[i]->type)->type, NULL);
    custom->custom_vjp.backward =
        build_close(b, call_reverse(b, taping->derivatives, s->call.callee, s->call.args,
                                    b->block->params, tape));
    build_append(b, custom);
    build_forward(b, s, custom->results);
    return true;
}

static const Block *replaying_body(Builder *b, Derivatives *d, const Function *f, Values tape) {
    Block *body = inlined_copy(b, f->body);
    Threading threading = {values_slice(tape, TAPE_POSITION, 1), has_taped_call, replay_call,
                           &(Taping){d, tape}};
    build_open(b)->params = body->params;
    thread_statements(b, &threading, body->stms);
    return build_close(b, body->yields);
}

// Takes the original's arguments, each result's dimensions and adjoint, and perhaps a tape; gives
// the arguments' adjoints.
static Function *reverse_function(Program *p, Derivatives *d, const Function *original,
                                  bool taped) {
    Map *made_so_far = taped ? &d->replaying : &d->reverse;
    Function *made = map_get(made_so_far, original);
    if (made) return made;
    made = start_derived_function(p, made_so_far, original);
    Builder b = builder_start(p, made->body);
    Values point = mirror_params(&b, &(Map){0}, original->body->params), seeds = {0};
    EACH (i, point) {
        point.at[i]->consumed = false;
        // Recursive calls need only the types of the yields.
        PUSH(b.arena, &made->body->yields, core_value(p, point.at[i]->type, NULL));
    }
    EACH (i, original->body->yields) {
        CoreType type = original->body->yields.at[i]->type;
        type.dims = NEW_ARRAY(b.arena, Value *, type.rank);
        for (size_t k = 0; k < type.rank; k++)
            type.dims[k] = build_param(&b, core_scalar_type(PRIM_I64), NULL);
        PUSH(b.arena, &seeds, build_param(&b, type, NULL));
    }
    const Block *body =
        taped ? replaying_body(&b, d, original, call_tape_params(&b, false)) : original->body;
    Values results = reverse_mode(&b, d, body, point, seeds), adjoints = {0};
    EACH (i, point) {
        Value *adjoint = results.at[seeds.len + i];
        PUSH(b.arena, &adjoints, build_on_operand(&b, STM_GUARD, adjoint, point.at[i]->type));
    }
    build_close(&b, adjoints);
    return made;
}

static Values record_calls_below(Reverse *r, const Stm *s, Values args) {
    Builder *b = r->b;
    args = expendable_args(b, s->call.callee, args);
    Values all = call_recording(b, r->derivatives, s, &r->primal, args, call_tape_start(b));
    keep_guards(r, s);
    Values tape = values_copy(b->arena, values_slice(all, s->results.len, TAPE_PARTS));
    tape.at[TAPE_POSITION] = core_i64(b->program, 0);
    return tape;
}

void reverse_call(Reverse *r, const Stm *s) {
    Builder *b = r->b;
    Method method = method_for(b->program, r->derivatives, s, &r->active);
    if (method == BY_FORWARD_MODE) {
        reverse_by_forward_mode(r, s);
        return;
    }
    Values args = renamed_all(b, &r->primal, s->call.args), seeds = {0}, tape = {0};
    if (method == BY_TAPE) tape = record_calls_below(r, s, args);
    EACH (i, s->results) PUSH(b->arena, &seeds, take_explicit(r, s->results.at[i]));
    Values parts = call_reverse(b, r->derivatives, s->call.callee, args, seeds, tape);
    keep_guards(r, s);
    EACH (i, s->call.args) contribute(r, s->call.args.at[i], (Adjoint){parts.at[i], false});
}
