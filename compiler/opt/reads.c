// reads.c: an element is read once if the indices of the loops around the read can be recovered
// from its subscripts. The estimate only steers fusion, so it may be wrong; but a loop that the
// subscripts ignore always counts.
#include "compiler/opt/reads.h"

#include "compiler/opt/rewrite.h"
#include "compiler/opt/traits.h"

enum {
    MOST_FRAMES = 32,              // Between a producer and a read.
    MOST_SUBSCRIPT_DEPTH = 6,      // Of the arithmetic that is looked into.
    GATHER_WEIGHT = 4 * READ_ONCE, // When the data chooses the element.
};

typedef struct {
    Stm *owner;
    const Block *block;
    Value *index, *count; // NULL unless it is a par's or a counted loop's body.
    bool in_par;
} Frame;

typedef struct {
    Arena *scratch;
    RowReads **rows;
    uint32_t *depth; // By value id: the deepest frame that it depends on.
    VEC(Frame) frames;
    Stm *owner;
    Stm calls; // A function runs any number of times, so to the constants it is an unbounded loop.
    size_t base; // The depth of the producer whose read is being weighed.
} Finder;

typedef uint32_t FrameSet; // Bit k is the frame k + 1 deeper than the producer's.

const Stm *view_step(const Value *v) {
    const Stm *s = v->def;
    return s && (s->kind == STM_VIEW || s->kind == STM_FLATTEN || s->kind == STM_GUARD) ? s : NULL;
}

Value *viewed_array(const Stm *step) {
    return step->kind == STM_VIEW ? step->view.array : step->operand;
}

static Value *base_array(Value *v) {
    while (view_step(v)) v = viewed_array(v->def);
    return v;
}

static bool is_invariant(const Finder *f, const Value *v) { return f->depth[v->id] <= f->base; }

// The frame whose index `v` is, as a set.
static FrameSet frame_of_index(const Finder *f, const Value *v) {
    size_t depth = f->depth[v->id];
    return depth > f->base && f->frames.at[depth].index == v ? 1u << (depth - f->base - 1) : 0;
}

static const Frame *only_frame(const Finder *f, FrameSet set) {
    return set && !(set & (set - 1)) ? &f->frames.at[f->base + 1 + (size_t)__builtin_ctz(set)]
                                     : NULL;
}

// The loops whose indices a subscript tells apart.
static FrameSet recovered(const Finder *f, Value *v, size_t depth) {
    v = unguarded(v);
    const Stm *s = value_def(v, STM_PRIM);
    if (!s || !depth || is_invariant(f, v)) return frame_of_index(f, v);
    Value *const *args = s->prim.args + (s->prim.op == OP_SELECT);
    FrameSet x = recovered(f, args[0], depth - 1);
    if (prim_info(s->prim.op)->arity == 1)
        return s->prim.op == OP_CONVERT || s->prim.op == OP_NEG ? x : 0;
    FrameSet y = recovered(f, args[1], depth - 1);
    bool has_invariant = is_invariant(f, args[0]) || is_invariant(f, args[1]);
    switch (s->prim.op) {
    case OP_ADD:
    case OP_SUB:
        return has_invariant || value_prim(args[0], OP_MUL) || value_prim(args[1], OP_MUL) ? x | y
                                                                                           : 0;
    case OP_MUL:
    case OP_MIN:
    case OP_MAX:
    case OP_XOR: return has_invariant ? x | y : 0;
    case OP_SELECT: return has_invariant ? x | y : x & y;
    case OP_MOD:
    case OP_REM: return only_frame(f, x) && same_extent(only_frame(f, x)->count, args[1]) ? x : 0;
    default: return 0;
    }
}

// A quotient and the remainder after it tell as much as the dividend.
static Value *dividend_of(const Value *row, const Value *column) {
    const Stm *x = value_prim(row, OP_QUOT), *y = value_prim(column, OP_REM);
    bool match = x && y && x->prim.args[0] == y->prim.args[0] && x->prim.args[1] == y->prim.args[1];
    return match ? x->prim.args[0] : NULL;
}

static FrameSet recovered_by_all(const Finder *f, Values indices) {
    FrameSet set = 0;
    EACH (i, indices) {
        Value *dividend = i ? dividend_of(indices.at[i - 1], indices.at[i]) : NULL;
        set |= recovered(f, dividend ? dividend : indices.at[i], MOST_SUBSCRIPT_DEPTH);
    }
    return set;
}

static bool repeats(const Frame *frame) { return frame->owner->kind != STM_IF; }

static size_t frame_trips(const Frame *frame) {
    return frame->count ? trip_count(frame->owner) : COST_UNBOUNDED;
}

static size_t element_count(const Value *array) {
    size_t count = 1;
    for (size_t d = 0; d < array->type.rank; d++) {
        const Value *dim = array->type.dims[d];
        bool is_small = dim->is_constant && dim->constant.bits < COST_UNBOUNDED;
        count = cost_times(count, is_small ? dim->constant.bits : COST_UNBOUNDED);
    }
    return count ? count : 1;
}

static size_t weigh(const Finder *f, const Stm *read, const Value *row) {
    FrameSet known = recovered_by_all(f, read->index.indices);
    size_t varies = 0, trips = 1, repeated = 1;
    EACH (i, read->index.indices) {
        size_t depth = f->depth[read->index.indices.at[i]->id];
        if (depth > varies) varies = depth;
    }
    bool gathers = false;
    for (size_t depth = f->frames.len - 1; depth > f->base; depth--) {
        const Frame *frame = &f->frames.at[depth];
        if (!repeats(frame)) continue;
        trips = cost_times(trips, frame_trips(frame));
        if (known >> (depth - f->base - 1) & 1) continue;
        if (!gathers && varies >= depth && frame_trips(frame) == COST_UNBOUNDED)
            gathers = true;
        else
            repeated = cost_times(repeated, frame_trips(frame));
    }
    size_t weight = repeated * (gathers ? GATHER_WEIGHT : READ_ONCE);
    if (trips < COST_UNBOUNDED) weight = READ_ONCE * trips / element_count(row);
    return weight < READ_UNBOUNDED ? weight : READ_UNBOUNDED;
}

static bool covers(const Finder *f, const Stm *read) {
    for (const Value *v = read->index.array; view_step(v); v = viewed_array(v->def))
        if (v->def->kind == STM_VIEW) return false;
    for (size_t depth = f->base + 1; depth < f->frames.len; depth++)
        if (!f->frames.at[depth].count) return false;
    FrameSet seen = 0;
    EACH (i, read->index.indices) {
        FrameSet own = frame_of_index(f, unguarded(read->index.indices.at[i]));
        if (!own || own & seen ||
            !same_extent(only_frame(f, own)->count, read->index.array->type.dims[i]))
            return false;
        seen |= own;
    }
    return true;
}

static void add_read(Finder *f, Stm *s, const Value *row) {
    RowReads *reads = f->rows[row->id];
    f->base = f->depth[row->id];
    size_t between = f->frames.len - 1 - f->base;
    if (between >= MOST_FRAMES) {
        reads->has_other_use = true;
        return;
    }
    Read read = {
        .read = s,
        .block = LAST(f->frames).block,
        .consumer = between && f->frames.at[f->base + 1].owner != &f->calls
                        ? f->frames.at[f->base + 1].owner
                        : s,
        .weight = weigh(f, s, row),
        .covers = covers(f, s),
        .only_in_pars = true,
        .in_par = LAST(f->frames).in_par,
    };
    for (size_t depth = f->base + 1; depth < f->frames.len; depth++)
        read.only_in_pars &=
            f->frames.at[depth].owner->kind == STM_PAR && f->frames.at[depth].count;
    PUSH(f->scratch, &reads->reads, read);
}

static void note_other_use(Visitor *v, Value **slot) {
    const Finder *f = v->data;
    RowReads *reads = value_is_array(*slot) ? f->rows[base_array(*slot)->id] : NULL;
    if (reads) reads->has_other_use = true;
}

static void define(Finder *f, Values values, size_t depth) {
    EACH (i, values) f->depth[values.at[i]->id] = (uint32_t)depth;
}

static size_t deepest(const Finder *f, Value *const *values, size_t count) {
    size_t depth = 0;
    for (size_t i = 0; i < count; i++)
        if (f->depth[values[i]->id] > depth) depth = f->depth[values[i]->id];
    return depth;
}

static void find_in_stm(Visitor *v, Stm *s) {
    Finder *f = v->data;
    size_t depth = f->frames.len - 1;
    if (s->kind == STM_PRIM) {
        depth = deepest(f, s->prim.args, prim_info(s->prim.op)->arity);
    } else if (s->kind == STM_GUARD) {
        depth = deepest(f, &s->operand, 1);
    } else if (s->kind == STM_INDEX) {
        const Value *row = base_array(s->index.array);
        if (f->rows[row->id]) add_read(f, s, row);
    } else if (s->kind != STM_VIEW && s->kind != STM_FLATTEN) {
        f->owner = s;
        stm_visit(v, s);
    }
    define(f, s->results, depth);
    for (size_t row = 0; s->kind == STM_PAR && row < s->par.row_count; row++) {
        f->rows[s->results.at[row]->id] = NEW(f->scratch, RowReads);
        f->rows[s->results.at[row]->id]->in_par = LAST(f->frames).in_par;
    }
}

static void find_in_block(Visitor *v, Block *block) {
    Finder *f = v->data;
    Frame frame = {
        .owner = f->owner, .block = block, .in_par = f->frames.len && LAST(f->frames).in_par};
    if (frame.owner && frame.owner->kind == STM_LOOP) frame.count = frame.owner->loop.count;
    if (frame.owner && frame.owner->kind == STM_PAR) {
        frame.in_par = true;
        if (block == frame.owner->par.body) frame.count = frame.owner->par.width;
    }
    if (frame.count) frame.index = LAST(block->params);
    PUSH(f->scratch, &f->frames, frame);
    define(f, block->params, f->frames.len - 1);
    EACH (i, block->stms) find_in_stm(v, block->stms.at[i]);
    EACH (i, block->yields) note_other_use(v, &block->yields.at[i]);
    f->frames.len--;
    f->owner = frame.owner;
}

RowReads **find_reads(Program *p) {
    Finder f = {
        .scratch = p->c->scratch,
        .calls = {.kind = STM_LOOP},
        .rows = NEW_ARRAY(p->c->scratch, RowReads *, p->value_count),
        .depth = NEW_ARRAY(p->c->scratch, uint32_t, p->value_count),
    };
    Visitor visitor = {.use = note_other_use, .block = find_in_block, .data = &f};
    find_in_block(&visitor, p->init);
    PUSH(f.scratch, &f.frames, (Frame){.block = p->init});
    EACH (i, p->functions) {
        f.owner = &f.calls;
        find_in_block(&visitor, p->functions.at[i]->body);
    }
    return f.rows;
}
