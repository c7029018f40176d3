// Branches and loops. A size crosses one as a scalar of its own, unless the type shows that it is
// the same on every path: then it stays outside, where planning can see that it is uniform.
#include "compiler/elaborate/elaborator.h"

typedef struct {
    Block *block;
    Static *value;
} Arm;

static Arm close_arm(Elaborator *el, Static *value) {
    return (Arm){build_close(el->b, (Values){0}), value};
}

static Value *add_branch_result(Elaborator *el, Stm *s, Value *x, Value *y, CoreType type) {
    PUSH(el->c->arena, &s->branch.arms[0]->yields, x);
    PUSH(el->c->arena, &s->branch.arms[1]->yields, y);
    return stm_add_result(el->b, s, type);
}

static Value *join_size(Elaborator *el, Stm *s, Value *x, Value *y) {
    EACH (i, s->results) {
        if (s->branch.arms[0]->yields.at[i] == x && s->branch.arms[1]->yields.at[i] == y)
            return s->results.at[i];
    }
    return add_branch_result(el, s, x, y, x->type);
}

// `type` is that of both arms, in `frame`; the arms were opened after `mark`.
static Static *join_arms(Elaborator *el, Frame *frame, Type *type, Value *condition, Arm then,
                         Arm otherwise, uint32_t mark) {
    Stm *s = stm_new(el->b, STM_IF);
    s->branch.condition = condition;
    s->branch.arms[0] = then.block;
    s->branch.arms[1] = otherwise.block;

    Values sizes = static_sizes(el, then.value), other_sizes = static_sizes(el, otherwise.value);
    Flags settled = sizes.len ? settled_sizes(el, frame, type, then.value) : (Flags){0};
    EACH (i, sizes) {
        Value *x = sizes.at[i], *y = other_sizes.at[i];
        if (x == y) continue;
        Value *size = settled.at[i] ? hoisted(el, x, mark) : NULL;
        if (!size && settled.at[i]) size = hoisted(el, y, mark);
        sizes.at[i] = size ? size : join_size(el, s, x, y);
    }
    Static *shape = with_sizes(el, then.value, sizes);

    CoreTypes types = leaf_types(el, shape);
    Values leaves = static_leaves(el, then.value), others = static_leaves(el, otherwise.value);
    bool arms_are_empty = !then.block->stms.len && !otherwise.block->stms.len;
    EACH (i, leaves) {
        Value *x = leaves.at[i], *y = others.at[i];
        if (x == y) continue;
        leaves.at[i] = arms_are_empty && !value_is_array(x)
                           ? build_select(el->b, condition, x, y)
                           : add_branch_result(el, s, x, y, types.at[i]);
    }
    if (!arms_are_empty || s->results.len) build_append(el->b, s);
    return with_leaves(el, shape, leaves);
}

static Arm evaluate_arm(Elaborator *el, Frame *frame, const Exp *e) {
    build_open(el->b);
    // Or each name in a chain of `else if`s would be sought through a frame for each.
    const Frame *outer = frame->meanings.len || !frame->outer ? frame : frame->outer;
    return close_arm(el, evaluate(el, frame_new(el, outer), e));
}

Static *evaluate_if(Elaborator *el, Frame *frame, const Exp *e) {
    Value *condition = evaluate_scalar(el, frame, e->branch.condition);
    if (condition->is_constant)
        return evaluate(el, frame, condition->constant.bits ? e->branch.then : e->branch.otherwise);
    uint32_t mark = value_mark(el);
    Arm then = evaluate_arm(el, frame, e->branch.then);
    Arm otherwise = evaluate_arm(el, frame, e->branch.otherwise);
    return join_arms(el, frame, e->type, condition, then, otherwise, mark);
}

Value *close_short_circuit(Elaborator *el, bool is_and, Value *left, Value *right) {
    Block *computed = build_close(el->b, VALUES(right));
    if (!computed->stms.len) return is_and ? both(el, left, right) : either(el, left, right);
    build_open(el->b);
    Block *decided = build_close(el->b, VALUES(core_bool(el->program, !is_and)));
    return build_if(el->b, left, is_and ? computed : decided, is_and ? decided : computed).at[0];
}

typedef struct {
    const Exp *match;
    Frame *frame;
    Static *subject;
    VEC(const MatchCase *) cases; // Those that can be reached. The last is taken untested.
    Values tests;
} Match;

// Splits the cases in halves, so that a thousand of them do not nest a thousand deep.
static Static *evaluate_cases(Elaborator *el, const Match *m, size_t first, size_t count) {
    enum { LONGEST_CHAIN = 8 };
    if (count == 1) {
        Frame *frame = frame_new(el, m->frame);
        bind_pattern(el, frame, m->cases.at[first]->pattern, m->subject);
        return evaluate(el, frame, m->cases.at[first]->body);
    }
    size_t earlier = count > LONGEST_CHAIN ? count / 2 : 1;
    Value *is_earlier = m->tests.at[first];
    for (size_t i = 1; i < earlier; i++)
        is_earlier = either(el, is_earlier, m->tests.at[first + i]);
    uint32_t mark = value_mark(el);
    build_open(el->b);
    Arm then = close_arm(el, evaluate_cases(el, m, first, earlier));
    build_open(el->b);
    Arm otherwise = close_arm(el, evaluate_cases(el, m, first + earlier, count - earlier));
    return join_arms(el, m->frame, m->match->type, is_earlier, then, otherwise, mark);
}

Static *evaluate_match(Elaborator *el, Frame *frame, const Exp *e) {
    Match m = {.match = e, .frame = frame, .subject = evaluate(el, frame, e->match.scrutinee)};
    EACH (i, e->match.cases) {
        const MatchCase *arm = &e->match.cases.at[i];
        bool is_last = i + 1 == e->match.cases.len;
        Value *test = pattern_matches(el, arm->pattern, m.subject);
        if (value_is_int(test, false) && !(is_last && !m.cases.len)) continue;
        PUSH(el->arena, &m.cases, arm);
        PUSH(el->arena, &m.tests, test);
        if (value_is_int(test, true)) break;
    }
    if (!m.cases.len) compilation_fault(el->c, "a match has no case");
    return evaluate_cases(el, &m, 0, m.cases.len);
}

// What a loop carries for a value: the sizes that vary, then the leaves.
static Values carried(Elaborator *el, const Static *value, Flags settled) {
    Values sizes = static_sizes(el, value), leaves = static_leaves(el, value), all = {0};
    EACH (i, sizes) {
        if (!settled.at[i]) PUSH(el->arena, &all, sizes.at[i]);
    }
    PUSH_ALL(el->arena, &all, leaves);
    return all;
}

// The inverse of `carried`; the settled sizes are those of `model`.
static Static *with_carried_sizes(Elaborator *el, const Static *model, Flags settled, Values all,
                                  size_t *taken) {
    Values sizes = static_sizes(el, model);
    EACH (i, sizes) {
        if (!settled.at[i]) sizes.at[i] = all.at[(*taken)++];
    }
    return with_sizes(el, model, sizes);
}

static Static *loop_params(Elaborator *el, const Static *initial, Flags settled) {
    EACH (i, settled) {
        if (!settled.at[i]) build_param(el->b, core_scalar_type(PRIM_I64), NULL);
    }
    return static_params(
        el, with_carried_sizes(el, initial, settled, el->b->block->params, &(size_t){0}));
}

static Frame *bind_state(Elaborator *el, Frame *outer, const Loop *loop, Static *state) {
    Frame *frame = frame_new(el, outer);
    bind_sizes(el, frame, loop->sizes, loop->param->type, state);
    bind_pattern(el, frame, loop->param, state);
    return frame;
}

static Value *while_condition(Elaborator *el, Frame *outer, const Loop *loop, Static *state) {
    el->open_conditions++;
    Value *holds = evaluate_scalar(el, bind_state(el, outer, loop, state), loop->control);
    el->open_conditions--;
    return holds;
}

// Adds the body's last parameter: the condition or the index. `control` is n or xs.
static void bind_counter(Elaborator *el, Frame *frame, const Loop *loop, Static *control) {
    PrimType type = loop->kind == LOOP_WHILE    ? PRIM_BOOL
                    : loop->kind == LOOP_FOR_IN ? PRIM_I64
                                                : control->elem;
    Value *counter = build_param(el->b, core_scalar_type(type), NULL);
    if (loop->kind == LOOP_WHILE) return;

    Static *value = loop->kind == LOOP_FOR_IN ? static_row(el, control, VALUES(counter))
                                              : static_leaf(el, counter);
    bind_pattern(el, frame, loop->counter, value);
}

// The yields of a trip that ends with the next one's condition, if the loop has one.
static Values plain_trip(Elaborator *el, Frame *outer, const Loop *loop, Static *state,
                         Static *control, Flags settled) {
    Frame *inner = bind_state(el, outer, loop, state);
    bind_counter(el, inner, loop, control);
    Static *next = evaluate(el, inner, loop->body);
    Values yields = carried(el, next, settled);
    if (loop->kind == LOOP_WHILE) PUSH(el->arena, &yields, while_condition(el, outer, loop, next));
    return yields;
}

// The yields of a trip that starts with its own condition, so that the last changes nothing. The
// guard is a loop of one trip or none: arrays that the body swaps would seem to overlap after an
// `if`.
static Values guarded_trip(Elaborator *el, Frame *outer, const Loop *loop, Static *state,
                           Flags settled) {
    build_param(el->b, core_scalar_type(PRIM_BOOL), NULL);
    Value *holds = while_condition(el, outer, loop, state);
    Value *trips = build_convert(el->b, PRIM_I64, holds);
    Values starts = carried(el, state, settled);
    build_open(el->b);
    Frame *inner = bind_state(el, outer, loop, loop_params(el, state, settled));
    build_param(el->b, core_scalar_type(PRIM_I64), NULL);
    Block *body = build_close(el->b, carried(el, evaluate(el, inner, loop->body), settled));
    return values_concat(el->arena, build_loop(el->b, starts, trips, 0, body), VALUES(holds));
}

Static *evaluate_loop(Elaborator *el, Frame *frame, const Loop *loop) {
    // A plain `while` has two copies of its condition, which would double with each loop in one.
    enum { MOST_DOUBLED_CONDITIONS = 2 };
    bool is_while = loop->kind == LOOP_WHILE;
    bool is_guarded = is_while && el->open_conditions >= MOST_DOUBLED_CONDITIONS;
    Static *initial = evaluate(el, frame, loop->initial);
    Static *control = is_while ? NULL : evaluate(el, frame, loop->control);
    Flags settled = settled_sizes(el, frame, loop->param->type, initial);
    Values starts = carried(el, initial, settled);
    size_t state_count = starts.len;
    if (is_guarded)
        PUSH(el->arena, &starts, core_bool(el->program, true));
    else if (is_while)
        PUSH(el->arena, &starts, while_condition(el, frame, loop, initial));

    // Attributes of parallelism reach the pars inside a loop; its own do not.
    Hints hints = el->hints;
    el->hints.attributes &= ~(unsigned)ATTR_UNROLL;
    build_open(el->b);
    Static *state = loop_params(el, initial, settled);
    Block *body =
        build_close(el->b, is_guarded ? guarded_trip(el, frame, loop, state, settled)
                                      : plain_trip(el, frame, loop, state, control, settled));
    el->hints = hints;

    Value *count = is_while ? NULL : loop->kind == LOOP_FOR_IN ? control->size : control->value;
    Values results = build_loop(el->b, starts, count, state_count, body);
    LAST(el->b->block->stms)->attributes = hints.attributes & ATTR_UNROLL;
    size_t taken = 0;
    Static *shape = with_carried_sizes(el, initial, settled, results, &taken);
    return with_leaves(el, shape, values_slice(results, taken, state_count - taken));
}
