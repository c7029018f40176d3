#include "backend_gpu/memory/facts.h"

#include "backend_gpu/plan/plan.h"
#include "compiler/opt/rewrite.h"

typedef struct {
    const Value *same_place; // An earlier value, or NULL for an origin.
    const Block *block;
    Layout layout;
    bool used;
} ValueFacts;

struct MemoryFacts {
    ValueFacts *of;
    size_t count;
};

// The tiled kernels copy code after the analysis. Its only arrays are views and guards.
static ValueFacts facts_of(const MemoryFacts *facts, const Value *v) {
    if (v->id < facts->count) return facts->of[v->id];
    const Stm *guard = value_is_array(v) ? value_def(v, STM_GUARD) : NULL;
    return (ValueFacts){guard ? guard->operand : NULL, NULL, LAYOUT_STRIDED, true};
}

const Value *memory_origin(const MemoryFacts *facts, const Value *v) {
    for (const Value *earlier; (earlier = facts_of(facts, v).same_place);) v = earlier;
    return v;
}

const Value *memory_base(const MemoryFacts *facts, const Value *v) {
    v = memory_origin(facts, v);
    while (value_def(v, STM_VIEW)) v = memory_origin(facts, v->def->view.array);
    return v;
}

const Block *memory_block_of(const MemoryFacts *facts, const Value *v) {
    return facts_of(facts, v).block;
}

Layout memory_layout(const MemoryFacts *facts, const Value *v) {
    return facts_of(facts, memory_origin(facts, v)).layout;
}

bool memory_is_used(const MemoryFacts *facts, const Value *v) { return facts_of(facts, v).used; }

bool memory_is_fresh(const Value *v) {
    return value_def(v, STM_PAR) || value_def(v, STM_COPY) || value_def(v, STM_BLANK) ||
           value_def(v, STM_LITERAL);
}

static void share_place(MemoryFacts *facts, const Value *v, const Value *earlier) {
    if (value_is_array(v)) facts->of[v->id].same_place = memory_origin(facts, earlier);
}

static void widen_layout(MemoryFacts *facts, const Value *v, Layout layout) {
    if (facts->of[v->id].layout < layout) facts->of[v->id].layout = layout;
}

// Rows, slices of the outer axis and unflattening keep the elements adjacent and in order.
static bool view_keeps_order(const Stm *s) {
    const View *view = &s->view.view;
    Value *const *dims = s->results.at[0]->type.dims;
    CoreType whole = s->view.array->type;
    size_t axis = whole.rank - 1;
    const Value *stride = NULL; // Stands for 1.
    EACH_REVERSE (d, view->steps) {
        ViewStep step = view->steps.at[d];
        if (step.axis != axis) return false;
        if (stride ? step.stride != stride : !value_is_int(step.stride, 1)) return false;
        bool splits_axis = d && view->steps.at[d - 1].axis == axis;
        if (d && !splits_axis && !stride && dims[d] != whole.dims[axis]) return false;
        stride = splits_axis ? dims[d] : NULL;
        axis -= !splits_axis;
    }
    return true;
}

static Layout view_layout(const MemoryFacts *facts, const Stm *s) {
    // An array is built backward for the sake of the view that reverses it.
    const Value *home = memory_base(facts, s->view.array)->home;
    if (home && memory_layout(facts, home) == LAYOUT_STRIDED) return LAYOUT_DENSE;
    if (!view_keeps_order(s) && !view_is_coercion(s)) return LAYOUT_STRIDED;
    Layout layout = memory_layout(facts, s->view.array);
    EACH (axis, s->view.view.offsets) {
        if (layout < LAYOUT_DENSE && !value_is_int(s->view.view.offsets.at[axis], 0))
            layout = LAYOUT_DENSE;
    }
    return layout;
}

static void join_arms(MemoryFacts *facts, const Stm *s) {
    EACH (i, s->results) {
        const Value *then = s->branch.arms[0]->yields.at[i];
        const Value *otherwise = s->branch.arms[1]->yields.at[i];
        if (memory_origin(facts, then) == memory_origin(facts, otherwise))
            share_place(facts, s->results.at[i], then);
        widen_layout(facts, s->results.at[i], memory_layout(facts, then));
        widen_layout(facts, s->results.at[i], memory_layout(facts, otherwise));
    }
}

static void enter_loop(MemoryFacts *facts, const Stm *s) {
    EACH (i, s->loop.initial) {
        // A strided start is worth one copy, so that the body sees a dense array.
        bool offset = memory_layout(facts, s->loop.initial.at[i]) != LAYOUT_WHOLE_BLOCK;
        if (offset) widen_layout(facts, s->loop.body->params.at[i], LAYOUT_DENSE);
    }
}

static void leave_loop(MemoryFacts *facts, const Stm *s) {
    const Block *body = s->loop.body;
    // Results first: a parameter stops being an origin once it is known to stay in place.
    EACH (i, s->results) {
        const Value *param = body->params.at[i];
        widen_layout(facts, param, memory_layout(facts, body->yields.at[i]));
        widen_layout(facts, s->results.at[i], memory_layout(facts, param));
        if (memory_origin(facts, body->yields.at[i]) == param)
            share_place(facts, s->results.at[i], s->loop.initial.at[i]);
    }
    EACH (i, s->results) {
        if (facts->of[s->results.at[i]->id].same_place)
            share_place(facts, body->params.at[i], s->loop.initial.at[i]);
    }
}

static void analyse_results(MemoryFacts *facts, const Stm *s) {
    const Value *first = s->results.len ? s->results.at[0] : NULL;
    if (!first) return;
    switch (s->kind) {
    case STM_GUARD:
    case STM_OPAQUE: share_place(facts, first, s->operand); break;
    case STM_COPY:
        if (s->attributes & ATTR_IN_PLACE) share_place(facts, first, s->operand);
        break;
    case STM_UPDATE: share_place(facts, first, s->update.array); break;
    case STM_FINISH:
        EACH (i, s->results)
            share_place(facts, s->results.at[i], stm_accumulate(s)->accumulate.arrays.at[i]);
        break;
    case STM_VIEW: widen_layout(facts, first, view_layout(facts, s)); break;
    case STM_FLATTEN:
        if (memory_layout(facts, s->operand) == LAYOUT_DENSE)
            widen_layout(facts, first, LAYOUT_DENSE);
        break;
    case STM_CALL:
        EACH (i, s->results) widen_layout(facts, s->results.at[i], LAYOUT_DENSE);
        break;
    case STM_IF: join_arms(facts, s); break;
    case STM_LOOP: leave_loop(facts, s); break;
    default: break;
    }
}

static void mark_used(Visitor *v, Value **slot) {
    MemoryFacts *facts = v->data;
    facts->of[(*slot)->id].used = true;
}

static void analyse_block(Visitor *v, Block *block) {
    MemoryFacts *facts = v->data;
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        if (s->kind == STM_LOOP) enter_loop(facts, s);
        stm_visit(v, s);
        EACH (k, s->results) facts->of[s->results.at[k]->id].block = block;
        analyse_results(facts, s);
    }
    EACH (i, block->yields) mark_used(v, &block->yields.at[i]);
}

MemoryFacts *memory_analyse(Program *p) {
    MemoryFacts *facts = NEW(p->c->scratch, MemoryFacts);
    facts->count = p->value_count;
    facts->of = NEW_ARRAY(p->c->scratch, ValueFacts, p->value_count);
    Visitor visitor = {.use = mark_used, .block = analyse_block, .data = facts};
    analyse_block(&visitor, p->init);
    EACH (i, p->functions) {
        Function *f = p->functions.at[i];
        if (!f->entry)
            EACH (k, f->body->params) widen_layout(facts, f->body->params.at[k], LAYOUT_DENSE);
        analyse_block(&visitor, f->body);
    }
    return facts;
}
