// hoist.c: moves invariant statements out of loops, pars and operators.
//
// Arithmetic moves freely. Anything that can fail or read out of bounds is protected by the
// condition under which it would have run at least once:
//
//   par i < n { s = par j < m {...} reduce; ... }
//     =>   s = par j < (0 < n ? m : 0) {...} reduce; par i < n {...}
//
// Some moves pay only when they let a whole loop follow: a read that leaves the outermost par
// becomes a transfer to the host. So each value has a depth where it is and a depth where it could
// be, and a loop that moves pulls along what it needs.
#include "compiler/core/alias.h"
#include "compiler/opt/opt.h"
#include "compiler/opt/rewrite.h"
#include "compiler/opt/traits.h"

enum { MOST_DEPTH = 63, MOST_PULLED = 200 };

typedef enum { FRAME_TOP, FRAME_ARM, FRAME_LOOP, FRAME_PAR, FRAME_OPERATOR } FrameKind;

typedef struct {
    FrameKind kind;
    Value *control; // A count, or a condition: what says whether the block runs.
    bool runs_if;   // For a condition.
    bool in_par;    // Some frame around this one is a par.
    Stms stms;
    uint64_t uses; // A bit for each depth that the block's statements could need.
} Frame;

typedef struct {
    uint32_t depth, possible_depth;
    uint32_t pull_size; // How many statements, at most, moving it would pull in a row.
    const Value *limit; // Of a loop's index.
} Placement;

typedef struct {
    Program *program;
    Arena *scratch;
    const Aliases *aliases;
    ValueTable values;
    Frame frames[MOST_DEPTH + 1];
    uint32_t depth;
    bool in_entry, changed;
    bool keeps_equalities; // Protecting such a check would hide what it says about two sizes.
    const Stm *owner;
    uint64_t uses; // Of the statement being walked.
} Hoister;

static Placement *placement(Hoister *h, const Value *v) { return value_record(&h->values, v); }

static void place(Hoister *h, Values values, uint32_t depth, uint32_t possible_depth) {
    EACH (i, values) {
        placement(h, values.at[i])->depth = depth;
        placement(h, values.at[i])->possible_depth = possible_depth;
    }
}

// How a statement may move.
typedef enum {
    MOVE_NEVER,
    MOVE_FREELY,    // It cannot fail.
    MOVE_PROTECTED, // Only past frames whose control is known outside.
} Mobility;

static bool is_safe_read(Hoister *h, const Stm *s) {
    EACH (i, s->index.indices) {
        Value *index = s->index.indices.at[i], *extent = s->index.array->type.dims[i];
        const Value *limit = placement(h, index)->limit;
        bool is_known = index->is_constant && extent->is_constant &&
                        index->constant.bits < extent->constant.bits;
        if (!is_known && limit != extent) return false;
    }
    return true;
}

// An array that this pass or an earlier one has protected is empty where its users do not run, and
// the length that a flatten of it states is then wrong.
static bool has_own_length(const Stm *flatten) {
    const Value *length = flatten->results.at[0]->type.dims[0];
    const Value *rows = flatten->operand->type.dims[0], *columns = flatten->operand->type.dims[1];
    if (value_is_int(rows, 1)) return length == columns;
    if (value_is_int(columns, 1)) return length == rows;
    if (rows->is_constant && columns->is_constant) return true;
    const Stm *product = value_prim(length, OP_MUL);
    if (!product) return false;
    Value *const *factors = product->prim.args;
    return (factors[0] == rows && factors[1] == columns) ||
           (factors[0] == columns && factors[1] == rows);
}

static bool has_array(Values values, size_t first) {
    for (size_t i = first; i < values.len; i++)
        if (value_is_array(values.at[i])) return true;
    return false;
}

// A par that only computes its rows from its index is left for fusion to dissolve.
static Mobility compound_mobility(Stm *s) {
    bool is_par = s->kind == STM_PAR;
    if (has_array(s->results, is_par ? s->par.row_count : 0)) return MOVE_NEVER;
    Traits traits = is_par ? traits_of_block(s->par.body) : traits_of_stm(s);
    if (traits.does & (DOES_EMIT | DOES_TRACE | DOES_HIDE)) return MOVE_NEVER;
    return is_par && par_is_trivial(s) ? MOVE_NEVER : MOVE_PROTECTED;
}

static Mobility mobility(Hoister *h, Stm *s) {
    switch (s->kind) {
    case STM_PRIM:
    case STM_TUNABLE: return MOVE_FREELY;
    case STM_GUARD: return value_is_array(s->operand) ? MOVE_NEVER : MOVE_FREELY;
    case STM_FLATTEN: return has_own_length(s) ? MOVE_FREELY : MOVE_NEVER;
    case STM_ASSERT: return MOVE_PROTECTED;
    case STM_INDEX: return is_safe_read(h, s) ? MOVE_FREELY : MOVE_PROTECTED;
    case STM_LITERAL:
    case STM_PAR:
        EACH (i, s->results) {
            if (alias_escapes(h->aliases, s->results.at[i])) return MOVE_NEVER;
        }
        return s->kind == STM_LITERAL ? MOVE_FREELY : compound_mobility(s);
    case STM_IF:
    case STM_LOOP:
    case STM_CALL: return s->results.len ? compound_mobility(s) : MOVE_NEVER;
    default: return MOVE_NEVER;
    }
}

static bool is_heavy(Stm *s) {
    if (s->kind == STM_IF) return traits_of_stm(s).does & (DOES_PAR | DOES_LOOP | DOES_CALL);
    return s->kind == STM_PAR || s->kind == STM_LOOP || s->kind == STM_CALL;
}

// Whether a light statement gains by leaving this frame for its own sake.
static bool gains_by_leaving(const Hoister *h, const Frame *frame, const Stm *s, Mobility how) {
    if (s->kind == STM_ASSERT && h->keeps_equalities && value_prim(s->check.holds, OP_EQ))
        return false;
    if (s->kind != STM_INDEX && s->kind != STM_IF && s->kind != STM_ASSERT) return true;
    if (frame->kind != FRAME_PAR) return frame->kind == FRAME_LOOP;
    return s->kind == STM_ASSERT || (how == MOVE_FREELY && frame->in_par);
}

// The least depth, from `floor` on, that is just outside a frame that repeats.
static uint32_t destination(Hoister *h, const Stm *s, Mobility how, uint32_t floor, bool pulled) {
    uint32_t best = h->depth;
    for (uint32_t depth = h->depth; depth > floor; depth--) {
        const Frame *frame = &h->frames[depth];
        // A table of constants is made once, with the program's other constants.
        if (frame->kind == FRAME_TOP)
            return h->in_entry && s->kind == STM_LITERAL && !floor && !h->uses ? 0 : best;
        if (frame->kind == FRAME_OPERATOR && s->kind != STM_PRIM) break;
        if (!pulled && !gains_by_leaving(h, frame, s, how)) break;
        if (how == MOVE_PROTECTED) {
            const Placement *control = placement(h, frame->control);
            uint32_t needed = pulled ? control->possible_depth : control->depth;
            if (needed > floor) floor = needed;
        }
        if (frame->kind != FRAME_ARM) best = depth - 1;
    }
    return best;
}

static void move(Hoister *h, Stm *s, uint32_t from, uint32_t to);

static void pull(Hoister *h, const Value *v, uint32_t to) {
    if (placement(h, v)->depth > to) move(h, v->def, placement(h, v)->depth, to);
}

// The condition under which all the frames that are left run.
static Value *build_runs(Hoister *h, Builder *b, const Stm *s, uint32_t from, uint32_t to) {
    Value *runs = core_bool(h->program, true);
    for (uint32_t depth = to + 1; depth <= from; depth++) {
        const Frame *frame = &h->frames[depth];
        Value *control = frame->control;
        if (s->kind == STM_PAR && control == s->par.width) continue;
        if (control->type.elem != PRIM_BOOL)
            control = build_binary(b, OP_LT, core_int(h->program, control->type.elem, 0), control);
        else if (!frame->runs_if)
            control = build_unary(b, OP_NOT, control);
        runs = build_binary(b, OP_AND, runs, control);
    }
    return runs;
}

// The statement moves into a new one inside an `if`, and becomes that `if`.
static void wrap_in_if(Builder *b, Stm *s, Value *runs) {
    Stm *inner = arena_copy(b->arena, s, 1, sizeof *s);
    inner->results = (Values){0};
    Values zeros = {0};
    EACH (i, s->results) {
        stm_add_result(b, inner, s->results.at[i]->type);
        PUSH(b->arena, &zeros, core_int(b->program, s->results.at[i]->type.elem, 0));
    }
    *s = (Stm){.kind = STM_IF, .span = s->span, .results = s->results};
    s->branch.condition = runs;
    build_open(b);
    build_append(b, inner);
    s->branch.arms[0] = build_close(b, inner->results);
    build_open(b);
    s->branch.arms[1] = build_close(b, zeros);
}

static void protect(Hoister *h, Stm *s, uint32_t from, uint32_t to) {
    Block built = {0};
    Builder b = builder_start(h->program, &built);
    b.span = s->span;
    Value *runs = build_runs(h, &b, s, from, to);
    if (value_is_int(runs, true)) return;
    if (s->kind == STM_ASSERT) {
        s->check.holds = build_binary(&b, OP_OR, build_unary(&b, OP_NOT, runs), s->check.holds);
    } else if (s->kind == STM_PAR) {
        s->par.width = build_select(&b, runs, s->par.width, core_i64(h->program, 0));
        for (size_t row = 0; row < s->par.row_count; row++)
            s->results.at[row]->type.dims[0] = s->par.width;
    } else {
        wrap_in_if(&b, s, runs);
    }
    EACH (i, built.stms) {
        place(h, built.stms.at[i]->results, to, to);
        PUSH(h->scratch, &h->frames[to].stms, built.stms.at[i]);
    }
}

// A statement that was pulled is still listed in the frame that it left; finish_frame skips it.
static void move(Hoister *h, Stm *s, uint32_t from, uint32_t to) {
    h->changed = true;
    bool is_unsafe = mobility(h, s) == MOVE_PROTECTED;
    if (s->kind == STM_PRIM) {
        EACH (i, s->guards) pull(h, s->guards.at[i], to);
        for (size_t i = 0; i < prim_info(s->prim.op)->arity; i++) pull(h, s->prim.args[i], to);
    } else {
        Values operands = stm_free_values(h->scratch, s);
        EACH (i, operands) pull(h, operands.at[i], to);
    }
    for (uint32_t depth = to + 1; is_unsafe && depth <= from; depth++)
        pull(h, h->frames[depth].control, to);
    if (is_unsafe) protect(h, s, from, to);
    EACH (i, s->results) {
        Placement *result = placement(h, s->results.at[i]);
        result->depth = to;
        if (result->possible_depth > to) result->possible_depth = to;
    }
    PUSH(h->scratch, &h->frames[to].stms, s);
}

typedef struct {
    Hoister *hoister;
    uint32_t depth, pull_size; // The greatest of the operands'.
} Operands;

static void note_operand(Visitor *v, Value **slot) {
    Operands *operands = v->data;
    if ((*slot)->is_constant) return;
    const Placement *at = placement(operands->hoister, *slot);
    operands->hoister->uses |= (uint64_t)1 << at->possible_depth;
    if (at->depth > operands->depth) operands->depth = at->depth;
    if (at->depth > at->possible_depth && at->pull_size > operands->pull_size)
        operands->pull_size = at->pull_size;
}

static void hoist_block(Visitor *v, Block *block);

static void hoist_stm(Hoister *h, Stm *s) {
    h->uses = 0;
    h->owner = s;
    Operands operands = {.hoister = h};
    if (s->kind != STM_PRIM) stm_visit(&(Visitor){.block = hoist_block, .data = h}, s);
    stm_visit(&(Visitor){.use = note_operand, .data = &operands}, s);
    uint64_t uses = h->uses;
    uint32_t floor = uses ? 63 - (uint32_t)__builtin_clzll(uses) : 0, possible = h->depth,
             to = h->depth;
    bool can_leave =
        floor < h->depth && operands.pull_size < MOST_PULLED &&
        (s->kind == STM_LITERAL || destination(h, s, MOVE_FREELY, floor, true) < h->depth);
    Mobility how = can_leave ? mobility(h, s) : MOVE_NEVER;
    if (how != MOVE_NEVER) {
        possible = destination(h, s, how, floor, true);
        to = is_heavy(s)
                 ? possible
                 : destination(h, s, how, operands.depth > floor ? operands.depth : floor, false);
    }
    place(h, s->results, h->depth, possible);
    EACH (i, s->results) placement(h, s->results.at[i])->pull_size = operands.pull_size + 1;
    h->frames[h->depth].uses |= uses;
    if (to < h->depth)
        move(h, s, h->depth, to);
    else
        PUSH(h->scratch, &h->frames[to].stms, s);
}

static void finish_frame(Hoister *h, Block *block) {
    Stms stms = h->frames[h->depth].stms;
    block->stms.len = 0;
    EACH (i, stms) {
        Values results = stms.at[i]->results;
        if (!results.len || placement(h, results.at[0])->depth == h->depth)
            PUSH(h->program->c->arena, &block->stms, stms.at[i]);
    }
}

static Frame frame_of(const Stm *owner, const Block *block) {
    if (!owner) return (Frame){.kind = FRAME_TOP};
    if (owner->kind == STM_IF)
        return (Frame){.kind = FRAME_ARM,
                       .control = owner->branch.condition,
                       .runs_if = block == owner->branch.arms[0]};
    if (owner->kind == STM_PAR && block == owner->par.body)
        return (Frame){.kind = FRAME_PAR, .control = owner->par.width};
    if (owner->kind != STM_LOOP) return (Frame){.kind = FRAME_OPERATOR};
    Value *control =
        owner->loop.count ? owner->loop.count : owner->loop.initial.at[owner->loop.condition];
    return (Frame){.kind = FRAME_LOOP, .control = control, .runs_if = true};
}

static void hoist_block(Visitor *v, Block *block) {
    Hoister *h = v->data;
    // Nothing moves within deeper blocks, and what holds them stays.
    if (h->depth == MOST_DEPTH) {
        h->uses = UINT64_MAX;
        return;
    }
    const Stm *owner = h->owner;
    uint64_t uses = h->uses;
    const Frame *outer = &h->frames[h->depth++];
    Frame *frame = &h->frames[h->depth];
    *frame = frame_of(owner, block);
    frame->in_par = outer->in_par || outer->kind == FRAME_PAR;
    place(h, block->params, h->depth, h->depth);
    if (frame->kind != FRAME_ARM && frame->control && frame->control->type.elem == PRIM_I64)
        placement(h, LAST(block->params))->limit = frame->control;
    EACH (i, block->stms) hoist_stm(h, block->stms.at[i]);
    h->uses = frame->uses;
    Visitor noting = {.use = note_operand, .data = &(Operands){.hoister = h}};
    block_visit(&noting, &(Block){.params = block->params, .yields = block->yields});
    finish_frame(h, block);
    h->uses = uses | (h->uses & (((uint64_t)1 << h->depth) - 1));
    h->owner = owner;
    h->depth--;
}

static void hoist(Program *p, bool keeps_equalities) {
    Hoister *h = NEW(p->c->scratch, Hoister);
    h->program = p;
    h->keeps_equalities = keeps_equalities;
    h->scratch = p->c->scratch;
    h->aliases = alias_analyse(p);
    h->values = value_table(p, sizeof(Placement));
    EACH (i, p->init->stms) hoist_stm(h, p->init->stms.at[i]);
    EACH (i, p->functions) {
        h->owner = NULL;
        h->in_entry = p->functions.at[i]->entry;
        hoist_block(&(Visitor){.data = h}, p->functions.at[i]->body);
    }
    finish_frame(h, p->init);
    bool changed = h->changed;
    arena_release(h->scratch);
    if (changed) core_simplify(p);
}

void core_hoist(Program *p) { hoist(p, false); }

void core_hoist_before_fusion(Program *p) { hoist(p, true); }
