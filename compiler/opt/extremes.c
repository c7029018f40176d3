// extremes.c: a subscript that is affine in the indices of the loops around it, and starts within
// 0..last, cannot wrap round without first leaving that range. So it is enough to walk each index
// in turn, in the direction that raises the subscript, to its end or to its first step outside; and
// likewise in the direction that lowers it.
//
//   par i < n { assert 0 <= 2 * i + k < m }
//     =>   w = min(n - 1, (m - 1 - k) / 2 + 1); assert n <= 0 || 0 <= 2 * w + k < m; par i < n {}
//
// The checks that are made are the original one, at real iterations. So they fail only if it would
// have, and with a message that it could have given.
#include "compiler/opt/extremes.h"

enum { MOST_SIZE = 64, MOST_LEVELS = 6, MOST_SUBSCRIPTS = 6 };

Extremes extremes_start(Program *p, Bounds *bounds) {
    return (Extremes){.program = p, .bounds = bounds, .depths = value_table(p, sizeof(size_t))};
}

// How many blocks a value must stay within. Arithmetic can be repeated wherever its operands are.
static size_t *depth_of(Extremes *x, const Value *v) { return value_record(&x->depths, v); }

static bool is_repeatable(const Stm *s) {
    return s && (s->kind == STM_PRIM || (s->kind == STM_GUARD && !value_is_array(s->operand)) ||
                 (s->kind == STM_ASSERT && value_is_int(s->check.holds, true)));
}

typedef struct {
    Extremes *x;
    size_t depth;
} Deepest;

static void deepen(Visitor *v, Value **slot) {
    Deepest *deepest = v->data;
    size_t depth = *depth_of(deepest->x, *slot);
    if (depth > deepest->depth) deepest->depth = depth;
}

void extremes_define(Extremes *x, const Value *v) {
    Deepest deepest = {x, is_repeatable(v->def) ? 0 : x->around.len};
    Visitor visitor = {.use = deepen, .data = &deepest};
    if (value_def(v, STM_ASSERT))
        EACH (i, v->def->guards) deepen(&visitor, &v->def->guards.at[i]);
    else if (is_repeatable(v->def))
        stm_visit(&visitor, v->def);
    *depth_of(x, v) = deepest.depth;
}

void extremes_enter(Extremes *x, Builder *b, const Stm *owner, const Block *block) {
    PUSH(x->program->c->scratch, &x->around, (Enclosure){b, owner, block});
}

void extremes_leave(Extremes *x) { x->around.len--; }

// What says how often the block runs: a count, or a condition. NULL for any other block.
static Value *control_of(Enclosure enclosure) {
    const Stm *s = enclosure.owner;
    if (!s) return NULL;
    if (s->kind == STM_IF) return s->branch.condition;
    if (s->kind == STM_PAR) return enclosure.block == s->par.body ? s->par.width : NULL;
    bool counts = s->kind == STM_LOOP && s->loop.count && s->loop.count->type.elem != PRIM_U64;
    return counts ? s->loop.count : NULL;
}

static Value *index_of(Enclosure enclosure) {
    return enclosure.owner->kind == STM_IF ? NULL : LAST(enclosure.block->params);
}

// The check requires 0 <= value, and value < limit if there is one.
typedef struct {
    Value *value, *limit;
    bool checks_sign;
} Subscript;

// A move to the end of the block that is `depth` deep.
typedef struct {
    Extremes *x;
    Builder *b;
    size_t depth, size;
    bool has_unit_slopes;
    Subscript subscripts[MOST_SUBSCRIPTS];
    size_t count;
    Values proofs; // Tokens.
} Move;

static bool varies(const Move *m, const Value *v) { return *depth_of(m->x, v) > m->depth; }

static bool is_index(const Move *m, const Value *v) {
    size_t depth = *depth_of(m->x, v);
    return !v->def && varies(m, v) && v == index_of(m->x->around.at[depth - 1]);
}

// Whether it can be computed outside, given the indices.
static bool can_repeat(Move *m, const Value *v) {
    if (v->is_constant || is_index(m, v) || (!is_repeatable(v->def) && !varies(m, v))) return true;
    if (!is_repeatable(v->def) || ++m->size > (size_t)MOST_SIZE * MOST_SUBSCRIPTS) return false;
    const Stm *s = v->def;
    EACH (i, s->guards) {
        if (!can_repeat(m, s->guards.at[i])) return false;
    }
    for (size_t i = 0; s->kind == STM_PRIM && i < prim_info(s->prim.op)->arity; i++)
        if (!can_repeat(m, s->prim.args[i])) return false;
    return s->kind != STM_GUARD || can_repeat(m, s->operand);
}

static bool widens(const Stm *s) {
    return prim_type_bytes(s->results.at[0]->type.elem) >
           prim_type_bytes(s->prim.args[0]->type.elem);
}

// Modulo the size of its type.
static bool is_affine(Move *m, Value *v) {
    v = unguarded(v);
    const Stm *s = value_def(v, STM_PRIM);
    if (!varies(m, v) || is_index(m, v)) return true;
    if (!s || !prim_is_int(s->prim.args[0]->type.elem)) return false;
    Value *x = s->prim.args[0], *y = s->prim.args[1];
    switch (s->prim.op) {
    case OP_ADD:
    case OP_SUB: return is_affine(m, x) && is_affine(m, y);
    case OP_NEG: return is_affine(m, x);
    case OP_CONVERT: return widens(s) ? is_index(m, unguarded(x)) : is_affine(m, x);
    case OP_MUL:
    case OP_SHL:
        m->has_unit_slopes = false;
        if (!varies(m, y)) return is_affine(m, x);
        return s->prim.op == OP_MUL && !varies(m, x) && is_affine(m, y);
    default: return false;
    }
}

// A signed subscript that is widened to be checked wraps as the narrow one does.
static Value *before_widening(Value *v) {
    const Stm *s = value_prim(unguarded(v), OP_CONVERT);
    return s && widens(s) && prim_is_signed(s->prim.args[0]->type.elem) ? s->prim.args[0] : v;
}

static Subscript *subscript_for(Move *m, Value *v) {
    for (size_t i = 0; i < m->count; i++)
        if (m->subscripts[i].value == v) return &m->subscripts[i];
    if (m->count == MOST_SUBSCRIPTS || !prim_is_signed(v->type.elem) ||
        !is_affine(m, before_widening(v)))
        return NULL;
    m->subscripts[m->count] = (Subscript){.value = v};
    return &m->subscripts[m->count++];
}

static bool find_subscripts(Move *m, Value *holds) {
    const Stm *s = value_def(unguarded(holds), STM_PRIM);
    if (!varies(m, holds)) return true;
    if (!s) return false;
    Value *x = s->prim.args[0], *y = s->prim.args[1];
    if (s->prim.op == OP_AND) return find_subscripts(m, x) && find_subscripts(m, y);
    bool is_sign = s->prim.op == OP_LE && value_is_int(x, 0);
    if (!is_sign && (s->prim.op != OP_LT || varies(m, y))) return false;
    Subscript *subscript = subscript_for(m, is_sign ? y : x);
    if (!subscript || (!is_sign && subscript->limit && subscript->limit != y)) return false;
    subscript->checks_sign |= is_sign;
    if (!is_sign) subscript->limit = y;
    return true;
}

static bool signs_are_known(Move *m) {
    for (size_t i = 0; i < m->count; i++) {
        Value *v = m->subscripts[i].value, *zero = core_int(m->x->program, v->type.elem, 0);
        if (!m->subscripts[i].checks_sign &&
            !bounds_prove_order_given(m->x->bounds, zero, v, &m->proofs))
            return false;
    }
    return true;
}

static bool can_repeat_all(Move *m, Values values) {
    EACH (i, values) {
        if (!can_repeat(m, values.at[i])) return false;
    }
    return true;
}

// Within a par the walk is made by every thread, so it must need no division.
static bool can_move(Move *m, const Stm *check) {
    bool in_par = false;
    for (size_t depth = 0; depth < m->x->around.len; depth++) {
        Enclosure enclosure = m->x->around.at[depth];
        if (depth < m->depth)
            in_par |= enclosure.owner && enclosure.owner->kind == STM_PAR;
        else if (varies(m, control_of(enclosure)) || !can_repeat(m, control_of(enclosure)))
            return false;
    }
    return can_repeat(m, check->check.holds) && can_repeat_all(m, check->check.args) &&
           can_repeat_all(m, check->guards) && find_subscripts(m, check->check.holds) && m->count &&
           (!in_par || m->has_unit_slopes) && signs_are_known(m) && can_repeat_all(m, m->proofs);
}

// Building. A point is a renaming that starts with a value for each index.

static Value *repeat(Move *m, Map *point, Value *v);

static void repeat_operand(Visitor *v, Value **slot) {
    void **context = v->data;
    repeat(context[0], context[1], *slot);
}

static Value *repeat(Move *m, Map *point, Value *v) {
    if (!is_repeatable(v->def) || map_get(point, v)) return renamed(point, v);
    Stm s = *v->def;
    if (s.kind == STM_ASSERT) s.check.args = (Values){0}, s.check.message = "";
    stm_visit(&(Visitor){.use = repeat_operand, .data = (void *[]){m, point}}, &s);
    build_clone(m->b, point, &s);
    return renamed(point, v);
}

static Value *as_i64(Move *m, Value *v) { return build_convert(m->b, PRIM_I64, v); }

// `steps` has an i64 for each enclosure that is left.
static Map point_at(Move *m, Values steps) {
    Map point = {0};
    EACH (i, steps) {
        Value *index = index_of(m->x->around.at[m->depth + i]);
        if (index)
            map_put(m->x->program->c->scratch, &point, index,
                    build_convert(m->b, index->type.elem, steps.at[i]));
    }
    return point;
}

static Values origin(const Move *m) {
    Values steps = {0};
    while (m->depth + steps.len < m->x->around.len)
        PUSH(m->x->program->c->scratch, &steps, core_i64(m->x->program, 0));
    return steps;
}

// How much `v` grows with one index, in its own type.
static Value *slope(Move *m, Map *start, Value *v, const Value *index) {
    Builder *b = m->b;
    v = unguarded(v);
    if (!varies(m, v) || !v->def) return core_int(b->program, v->type.elem, v == index);
    const Stm *s = v->def;
    bool swaps = s->prim.op == OP_MUL && !varies(m, s->prim.args[0]);
    Value *x = slope(m, start, s->prim.args[swaps], index), *y = s->prim.args[!swaps];
    if (s->prim.op == OP_CONVERT) return build_convert(b, v->type.elem, x);
    if (s->prim.op == OP_NEG) return build_unary(b, OP_NEG, x);
    bool scales = s->prim.op == OP_MUL || s->prim.op == OP_SHL;
    y = scales ? repeat(m, start, y) : slope(m, start, y, index);
    return scales && value_is_int(x, 0) ? x : build_binary(b, s->prim.op, x, y);
}

// The iteration that takes the subscript furthest up, or down; none if no index can.
static Values walk(Move *m, Subscript subscript, bool upward) {
    Builder *b = m->b;
    Program *p = b->program;
    Values steps = origin(m);
    Map start = point_at(m, steps);
    Value *narrow = before_widening(subscript.value), *zero = core_i64(p, 0), *one = core_i64(p, 1);
    Value *last = core_i64(p, scalar_to_int(scalar_highest(narrow->type.elem)));
    if (subscript.limit) {
        Value *limit = build_binary(b, OP_MAX, as_i64(m, repeat(m, &start, subscript.limit)), zero);
        last = build_binary(b, OP_MIN, last, build_binary(b, OP_SUB, limit, one));
    }
    Value *at = as_i64(m, repeat(m, &start, narrow));
    bool moves = false;
    EACH (i, steps) {
        Enclosure enclosure = m->x->around.at[m->depth + i];
        if (!index_of(enclosure)) continue;
        Value *stride = as_i64(m, slope(m, &start, narrow, index_of(enclosure)));
        Value *goes = build_binary(b, OP_LT, upward ? zero : stride, upward ? stride : zero);
        if (value_is_int(goes, false)) continue;
        moves = true;
        goes = build_binary(b, OP_AND, goes, build_binary(b, OP_LE, zero, at));
        goes = build_binary(b, OP_AND, goes, build_binary(b, OP_LE, at, last));
        Value *room = upward ? build_binary(b, OP_SUB, last, at) : build_unary(b, OP_NEG, at);
        Value *count = as_i64(m, repeat(m, &start, control_of(enclosure)));
        Value *inside = build_binary(b, OP_QUOT, room, stride);
        inside = build_binary(b, OP_MIN, inside, build_binary(b, OP_SUB, count, core_i64(p, 2)));
        steps.at[i] = build_select(b, goes, build_binary(b, OP_ADD, inside, one), zero);
        at = build_binary(b, OP_ADD, at, build_binary(b, OP_MUL, steps.at[i], stride));
    }
    return moves ? steps : (Values){0};
}

static Value *build_runs(Move *m) {
    Builder *b = m->b;
    Value *runs = core_bool(b->program, true);
    for (size_t depth = m->depth; depth < m->x->around.len; depth++) {
        Enclosure enclosure = m->x->around.at[depth];
        Value *control = repeat(m, &(Map){0}, control_of(enclosure));
        if (index_of(enclosure))
            control = build_binary(b, OP_LT, core_int(b->program, control->type.elem, 0), control);
        else if (enclosure.block != enclosure.owner->branch.arms[0])
            control = build_unary(b, OP_NOT, control);
        runs = build_binary(b, OP_AND, runs, control);
    }
    return runs;
}

static void check_at(Move *m, const Stm *check, Values steps, Values *tokens) {
    Builder *b = m->b;
    Map point = point_at(m, steps);
    Value *idle = build_unary(b, OP_NOT, build_runs(m));
    Value *holds = build_binary(b, OP_OR, idle, repeat(m, &point, check->check.holds));
    Values args = values_copy(b->arena, check->check.args);
    EACH (i, args) args.at[i] = repeat(m, &point, args.at[i]);
    Value *token = build_assert(b, holds, check->check.message, args, check->check.calls);
    if (!token) return;
    *depth_of(m->x, token) = m->depth;
    PUSH(b->arena, tokens, token);
}

static void move(Move *m, Stm *check) {
    Values tokens = {0};
    m->b->span = check->span;
    bool checks_start = false;
    for (size_t i = 0; i < 2 * m->count; i++) {
        Subscript subscript = m->subscripts[i / 2];
        Values steps = i % 2 && !subscript.checks_sign ? (Values){0} : walk(m, subscript, !(i % 2));
        if (steps.len) check_at(m, check, steps, &tokens);
        checks_start |= !steps.len;
    }
    if (checks_start) check_at(m, check, origin(m), &tokens);
    add_guards(m->x->program, check, m->proofs);
    add_guards(m->x->program, check, tokens);
    check->check.holds = core_bool(m->x->program, true);
}

bool extremes_move_check(Extremes *x, Stm *check) {
    size_t outermost = x->around.len;
    while (x->around.len - outermost < MOST_LEVELS && control_of(x->around.at[outermost - 1]))
        outermost--;
    for (size_t depth = outermost; depth < x->around.len; depth++) {
        Move m = {.x = x, .b = x->around.at[depth - 1].b, .depth = depth, .has_unit_slopes = true};
        if (!index_of(x->around.at[depth]) || !can_move(&m, check)) continue;
        Span span = m.b->span;
        move(&m, check);
        m.b->span = span;
        program_remark(x->program, check->span, "ranges", "is checked once, for its whole range");
        return true;
    }
    return false;
}
