// row_loops.c: a loop in a map whose length varies between rows, as over a sparse matrix, is put
// in the form that lanes can share. A `while` that counts up to a bound becomes a counted loop, and
// a counted loop that only adds up integers, or the like, becomes a reduction. In any other,
// the reads under an `if` are parted from the arithmetic on what the loop carries.
//
//   s = loop (s = a) for j < n { if c { s + xs[j] } else { s } }
//     =>   t = par j < n { if c { xs[j] } else { 0 } } reduce add; s = a + t
#include "backend_gpu/plan/steps.h"

// Counting.

static bool defines(const Block *block, const Value *v) {
    EACH (i, block->params)
        if (block->params.at[i] == v) return true;
    EACH (i, block->stms)
        if (block->stms.at[i] == v->def) return true;
    return false;
}

static bool is_successor(const Value *next, const Value *v) {
    const Stm *sum = value_prim(next, OP_ADD);
    for (size_t side = 0; sum && side < 2; side++)
        if (sum->prim.args[side] == v && value_is_int(sum->prim.args[1 - side], 1)) return true;
    return false;
}

// The parameter that goes up by one for as long as it is below a fixed bound; else SIZE_MAX.
static size_t find_counter(const Stm *loop, Value **bound) {
    const Block *body = loop->loop.body;
    const Stm *first = value_prim(loop->loop.initial.at[loop->loop.condition], OP_LT);
    const Stm *again = value_prim(body->yields.at[loop->loop.condition], OP_LT);
    if (!first || !again || again->guards.len || first->prim.args[1] != again->prim.args[1])
        return SIZE_MAX;
    *bound = first->prim.args[1];
    EACH (i, loop->results) {
        Value *next = body->yields.at[i];
        if (next == again->prim.args[0] && loop->loop.initial.at[i] == first->prim.args[0] &&
            is_successor(next, body->params.at[i]) && prim_is_signed(next->type.elem))
            return i;
    }
    return SIZE_MAX;
}

static bool yields_only_scalars(const Stm *loop) {
    EACH (i, loop->results)
        if (loop->results.at[i]->type.kind != CORE_SCALAR) return false;
    return true;
}

// No loop ends after 2^63 iterations, so a distance that wraps may as well be the largest.
static Value *build_distance(Builder *b, Value *starts, Value *from, Value *to) {
    Program *p = b->program;
    Value *first = build_convert(b, PRIM_I64, from), *end = build_convert(b, PRIM_I64, to);
    Value *distance = build_binary(b, OP_SUB, end, first), *zero = core_i64(p, 0);
    if (from->type.elem == PRIM_I64)
        distance = build_select(b, build_binary(b, OP_LT, distance, zero), core_i64(p, INT64_MAX),
                                distance);
    return build_select(b, starts, distance, zero);
}

static bool count_loop(Builder *b, Stm *loop) {
    Value *bound = NULL;
    size_t counter = find_counter(loop, &bound), condition = loop->loop.condition;
    if (counter == SIZE_MAX || !yields_only_scalars(loop)) return false;
    Arena *scratch = builder_scratch(b);
    Value *first = loop->loop.initial.at[counter], *starts = loop->loop.initial.at[condition];
    Value *count = build_distance(b, starts, first, bound);
    Values args = values_copy(scratch, loop->loop.initial), initial = {0}, yields = {0};
    build_open(b);
    EACH (i, args) {
        if (i == counter || i == condition) continue;
        PUSH(scratch, &initial, args.at[i]);
        args.at[i] = build_param(b, args.at[i]->type, loop->results.at[i]->name);
    }
    Value *step = build_param(b, core_scalar_type(PRIM_I64), NULL);
    args.at[counter] = build_binary(b, OP_ADD, first, build_convert(b, first->type.elem, step));
    args.at[condition] = core_bool(b->program, true);
    Values next = build_inline(b, &(Map){0}, loop->loop.body, args);
    EACH (i, next)
        if (i != counter && i != condition) PUSH(scratch, &yields, next.at[i]);
    Values carried = build_loop(b, initial, count, 0, build_close(b, yields));
    stm_wait_for(b, builder_last(b), loop->guards);
    args.at[counter] = build_select(b, starts, bound, first);
    args.at[condition] = core_bool(b->program, false);
    EACH (i, args)
        if (i != counter && i != condition) args.at[i] = *carried.at++;
    build_forward(b, loop, args);
    return true;
}

// Folding.

// The values that are a parameter combined with something else, all by one operation.
typedef struct {
    Arena *arena;
    Map links, dead_ends;
    size_t joins; // How often one link is made from another.
    const Stm *combines;
    size_t uses;
} Chain;

static PrimOp operation_of(const Stm *s) { return s->prim.op == OP_SUB ? OP_ADD : s->prim.op; }

// NULL unless the operation gives the same bits however its operands are grouped and ordered.
static Value *neutral_of(Program *p, PrimOp op, PrimType type) {
    Scalar neutral;
    if (prim_is_float(type) || !prim_neutral(op, type, &neutral)) return NULL;
    return core_constant(p, neutral);
}

static bool is_link(Chain *chain, const Value *v, size_t depth);

static bool are_links(Chain *chain, Values choices, size_t depth) {
    if (!is_link(chain, choices.at[0], depth) || !is_link(chain, choices.at[1], depth))
        return false;
    chain->joins += 2;
    return true;
}

static bool extends_link(Chain *chain, const Stm *s, size_t depth) {
    Value *const *args = s->prim.args;
    if (s->prim.op == OP_SELECT) return are_links(chain, VALUES(args[1], args[2]), depth);
    if (prim_info(s->prim.op)->arity != 2) return false;
    bool extends =
        is_link(chain, args[0], depth) || (s->prim.op != OP_SUB && is_link(chain, args[1], depth));
    if (!extends || (chain->combines && operation_of(chain->combines) != operation_of(s)))
        return false;
    chain->combines = s;
    chain->joins++;
    return true;
}

static bool is_link(Chain *chain, const Value *v, size_t depth) {
    enum { LONGEST_CHAIN = 32 };
    if (map_get(&chain->links, v)) return true;
    const Stm *s = v->def;
    if (!s || depth == LONGEST_CHAIN || !map_add(chain->arena, &chain->dead_ends, v)) return false;
    size_t i = value_position(v);
    bool links = s->kind == STM_PRIM && extends_link(chain, s, depth + 1);
    if (s->kind == STM_IF)
        links = are_links(chain,
                          VALUES(s->branch.arms[0]->yields.at[i], s->branch.arms[1]->yields.at[i]),
                          depth + 1);
    return links && map_add(chain->arena, &chain->links, v);
}

static void count_use(Visitor *v, Value **slot) {
    Chain *chain = v->data;
    chain->uses += map_get(&chain->links, *slot) != NULL;
}

// The operation by which the loop folds items into this parameter, if nothing else looks at it.
static const Stm *fold_of(Arena *arena, Block *body, size_t param) {
    Chain chain = {.arena = arena};
    map_add(arena, &chain.links, body->params.at[param]);
    if (!is_link(&chain, body->yields.at[param], 0)) return NULL;
    block_visit(&(Visitor){.use = count_use, .block = block_visit, .data = &chain}, body);
    return chain.uses == chain.joins + 1 ? chain.combines : NULL;
}

// With its parameters neutral, the body yields just what one iteration adds.
static bool fold_loop(Builder *b, Stm *loop) {
    Arena *scratch = builder_scratch(b);
    if (!yields_only_scalars(loop) || !prim_is_signed(loop->loop.count->type.elem)) return false;
    Values args = {0};
    PrimOp *ops = NEW_ARRAY(scratch, PrimOp, loop->results.len);
    EACH (i, loop->results) {
        const Stm *combines = fold_of(scratch, loop->loop.body, i);
        if (!combines) return false;
        ops[i] = operation_of(combines);
        PUSH(scratch, &args, neutral_of(b->program, ops[i], loop->results.at[i]->type.elem));
        if (!LAST(args)) return false;
    }
    Combiners reductions = {0};
    EACH (i, args) PUSH(scratch, &reductions, build_combiner(b, ops[i], args.at[i]));
    Value *count = build_convert(b, PRIM_I64, loop->loop.count);
    count = build_binary(b, OP_MAX, count, core_i64(b->program, 0));
    Value *index = build_open_par(b);
    PUSH(scratch, &args, build_convert(b, loop->loop.count->type.elem, index));
    Block *body = build_close(b, build_inline(b, &(Map){0}, loop->loop.body, args));
    Values totals = values_copy(scratch, build_par(b, count, body, (CoreTypes){0}, reductions));
    stm_wait_for(b, builder_last(b), loop->guards);
    EACH (i, totals) totals.at[i] = build_binary(b, ops[i], loop->loop.initial.at[i], totals.at[i]);
    build_forward(b, loop, totals);
    return true;
}

// Parting. Lanes can share the reads in an `if` only if it does not use the loop's parameters.

typedef struct {
    Map carried; // The values that depend on those.
    bool parted;
} Parting;

static bool uses_carried(Builder *b, const Parting *parting, Stm *s) {
    Values operands = stm_free_values(builder_scratch(b), s);
    EACH (i, operands)
        if (map_get(&parting->carried, operands.at[i])) return true;
    return false;
}

static void mark_carried(Builder *b, Parting *parting, Values values) {
    EACH (i, values) map_add(builder_scratch(b), &parting->carried, values.at[i]);
}

// An arm as what can go first, the arithmetic on carried values, and what that needs of the first.
typedef struct {
    Block early, late;
    Values passed;
} PartedArm;

static bool part_arm(Builder *b, Parting *parting, const Block *arm, PartedArm *parts) {
    Arena *scratch = builder_scratch(b);
    *parts = (PartedArm){.late.yields = arm->yields};
    EACH (i, arm->stms) {
        Stm *s = arm->stms.at[i];
        bool is_late = uses_carried(b, parting, s);
        if (is_late && (s->kind != STM_PRIM || s->guards.len)) return false;
        if (is_late) mark_carried(b, parting, s->results);
        Stms *part = is_late ? &parts->late.stms : &parts->early.stms;
        PUSH(scratch, part, s);
    }
    Values inputs = block_free_values(scratch, &parts->late);
    EACH (i, inputs) {
        if (inputs.at[i]->type.kind != CORE_SCALAR) return false;
        if (defines(&parts->early, inputs.at[i])) PUSH(scratch, &parts->passed, inputs.at[i]);
    }
    return true;
}

// It yields what both arms pass on, with zeros for the other's.
static Block *build_early_arm(Builder *b, const PartedArm *arms, size_t which) {
    Map renaming = {0};
    Values yields = {0};
    build_open(b);
    build_inline(b, &renaming, &arms[which].early, (Values){0});
    for (size_t arm = 0; arm < 2; arm++)
        EACH (i, arms[arm].passed) {
            Value *v = arms[arm].passed.at[i];
            PUSH(builder_scratch(b), &yields,
                 arm == which ? renamed(&renaming, v) : core_int(b->program, v->type.elem, 0));
        }
    return build_close(b, yields);
}

// Arithmetic cannot fail, so that of both arms follows the `if`, and a `select` chooses.
static bool part_branch(Builder *b, Parting *parting, Stm *s) {
    Value *condition = s->branch.condition;
    PartedArm arms[2];
    if (map_get(&parting->carried, condition) || !stm_contains(s, STM_INDEX) ||
        !part_arm(b, parting, s->branch.arms[0], &arms[0]) ||
        !part_arm(b, parting, s->branch.arms[1], &arms[1]))
        return false;
    Block *then = build_early_arm(b, arms, 0);
    Values passed = build_if(b, condition, then, build_early_arm(b, arms, 1)), late[2];
    for (size_t arm = 0; arm < 2; arm++) {
        Map renaming = {0};
        EACH (i, arms[arm].passed)
            map_put(builder_scratch(b), &renaming, arms[arm].passed.at[i], *passed.at++);
        late[arm] = build_inline(b, &renaming, &arms[arm].late, (Values){0});
    }
    Values results = {0};
    EACH (i, s->results)
        PUSH(builder_scratch(b), &results,
             build_select(b, condition, late[0].at[i], late[1].at[i]));
    build_forward(b, s, results);
    return true;
}

static void part_stm(Builder *b, Stm *s, void *data) {
    Parting *parting = data;
    bool is_carried = uses_carried(b, parting, s);
    if (is_carried && s->kind == STM_IF && !s->guards.len && part_branch(b, parting, s))
        parting->parted = true;
    else
        build_append(b, s);
    if (is_carried) mark_carried(b, parting, s->results);
}

static bool part_branches(Builder *b, Stm *loop) {
    Parting parting = {0};
    if (!yields_only_scalars(loop)) return false;
    mark_carried(b, &parting, values_slice(loop->loop.body->params, 0, loop->results.len));
    rewrite_block(b, loop->loop.body, part_stm, &parting);
    return parting.parted;
}

// The pass.

typedef struct {
    Program *program;
    Block body; // Of the par that is being rewritten, as it was.
    bool has_warps, changed;
} RowLoops;

static void rewrite_loop(Builder *b, Stm *s, void *data) {
    RowLoops *pass = data;
    bool rewritten = false;
    b->span = s->span;
    if (s->kind == STM_LOOP && !s->attributes && block_contains(s->loop.body, STM_INDEX) &&
        !block_any(s->loop.body, stm_is_bulky, NULL)) {
        if (!s->loop.count)
            rewritten = count_loop(b, s);
        else if (defines(&pass->body, s->loop.count) && !(rewritten = fold_loop(b, s)))
            pass->changed |= pass->has_warps && part_branches(b, s);
    }
    if (!rewritten) build_append(b, s);
    pass->changed |= rewritten;
}

static void rewrite_in_block(Visitor *v, Block *block) {
    RowLoops *pass = v->data;
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        if (s->kind == STM_PRIM || stm_is_grid(s)) continue;
        if (s->kind == STM_PAR) {
            pass->body = *s->par.body;
            Builder b = {.program = pass->program, .arena = pass->program->c->arena};
            rewrite_block(&b, s->par.body, rewrite_loop, pass);
        }
        stm_visit(v, s);
    }
}

bool plan_row_loops(Program *p, Target target) {
    RowLoops pass = {.program = p, .has_warps = target.has_warps};
    program_visit(p, rewrite_in_block, &(Visitor){.block = rewrite_in_block, .data = &pass});
    return pass.changed;
}
