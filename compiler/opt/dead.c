// dead.c: removes what no entry point's result and no trace depends on.
//
// Everything starts dead and is marked live on demand, so a loop parameter that feeds only itself
// goes. A statement with several results is a row of slots. A slot is one position: a result with
// the parameters, operands and yields that go with it, which live or die together.
#include "compiler/opt/opt.h"
#include "compiler/opt/rewrite.h"

// A statement and those around it, for effects, which no value demands.
typedef struct Place {
    Stm *stm;
    const struct Place *outer;
} Place;

typedef struct {
    Values needs;
    bool live;
} Slot;

typedef struct {
    Slot *slot;                 // NULL if the value needs all of its statement.
    VEC(const Place *) * emits; // Of an accumulator.
    bool live, stm_live;        // The second is kept on a statement's first result.
} Liveness;

typedef struct {
    Arena *scratch;
    uint32_t first_id, id_count;           // Of the values that may be removed.
    Liveness *values;                      // One more stands for all other values, and is live.
    Map live_effects;                      // The live statements that have no result.
    bool *function_live, *function_traces; // By function id.
    Values pending;
    VEC(const Place *) effects; // Those that are live whatever else is.
    const Place *place;
} Marker;

static Liveness *liveness(const Marker *m, const Value *v) {
    uint32_t index = v->id - m->first_id;
    return &m->values[index < m->id_count ? index : m->id_count];
}

// The slots of a statement, made before marking.

static Slot *new_slot(Marker *m) { return NEW(m->scratch, Slot); }

static void need(Marker *m, Slot *slot, Value *v) { PUSH(m->scratch, &slot->needs, v); }

static void own(Marker *m, Slot *slot, Value *v) {
    liveness(m, v)->slot = slot;
    need(m, slot, v);
}

static Slot *result_slot(Marker *m, const Stm *s, size_t position) {
    Slot *slot = new_slot(m);
    own(m, slot, s->results.at[position]);
    return slot;
}

static void tie_combiner(Marker *m, Slot *slot, Combiner combiner, size_t k) {
    own(m, slot, combiner.op->params.at[k]);
    own(m, slot, combiner.op->params.at[combiner.neutral.len + k]);
    need(m, slot, combiner.op->yields.at[k]);
    need(m, slot, combiner.neutral.at[k]);
}

static void tie_scan(Marker *m, const Stm *par, const Stm *scan) {
    size_t width = scan->scan.operands.len, position = 0;
    EACH (i, scan->scan.combiners) {
        EACH (k, scan->scan.combiners.at[i].neutral) {
            Slot *slot = result_slot(m, scan, position);
            own(m, slot, scan->results.at[width + position]);
            own(m, slot, par->results.at[par->par.body->yields.len + position]);
            need(m, slot, scan->scan.operands.at[position++]);
            tie_combiner(m, slot, scan->scan.combiners.at[i], k);
        }
    }
}

static void tie_par(Marker *m, const Stm *s) {
    Values yields = s->par.body->yields;
    EACH (i, yields) need(m, result_slot(m, s, i), yields.at[i]);
    size_t position = s->par.row_count;
    EACH (i, s->par.reductions) {
        Combiner combiner = s->par.reductions.at[i];
        EACH (k, combiner.neutral)
            tie_combiner(m, liveness(m, s->results.at[position++])->slot, combiner, k);
    }
    if (s->results.len > yields.len) tie_scan(m, s, par_scan(s));
}

static void tie_finish(Marker *m, const Stm *s) {
    const Stm *accumulate = stm_accumulate(s);
    const Liveness *accumulator = liveness(m, s->operand);
    EACH (i, s->results) {
        Slot *slot = result_slot(m, s, i);
        need(m, slot, accumulate->accumulate.arrays.at[i]);
        if (accumulate->accumulate.combiner.op)
            tie_combiner(m, slot, accumulate->accumulate.combiner, i);
        EACH (k, *accumulator->emits)
            need(m, slot, accumulator->emits->at[k]->stm->emit.values.at[i]);
    }
}

static void tie_slots(Marker *m, const Stm *s) {
    if (s->kind == STM_PAR) tie_par(m, s);
    if (s->kind == STM_FINISH) tie_finish(m, s);
    if (s->kind != STM_IF && s->kind != STM_LOOP) return;
    EACH (i, s->results) {
        Slot *slot = result_slot(m, s, i);
        if (s->kind == STM_IF) {
            need(m, slot, s->branch.arms[0]->yields.at[i]);
            need(m, slot, s->branch.arms[1]->yields.at[i]);
        } else {
            own(m, slot, s->loop.body->params.at[i]);
            need(m, slot, s->loop.initial.at[i]);
            need(m, slot, s->loop.body->yields.at[i]);
        }
    }
}

static void prepare_block(Visitor *v, Block *block) {
    Marker *m = v->data;
    const Place *outer = m->place;
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        if (s->kind == STM_PRIM || s->kind == STM_INDEX || s->kind == STM_ASSERT) continue;
        Place *place = NEW(m->scratch, Place);
        *place = (Place){s, outer};
        if (s->kind == STM_ACCUMULATE) {
            Liveness *accumulator = liveness(m, s->results.at[0]);
            accumulator->emits = arena_alloc(m->scratch, 1, sizeof *accumulator->emits);
        }
        const Liveness *sink = s->kind == STM_EMIT ? liveness(m, s->emit.accumulator) : NULL;
        if (sink && sink->emits)
            PUSH(m->scratch, sink->emits, place);
        else if (sink || s->kind == STM_TRACE ||
                 (s->kind == STM_CALL && m->function_traces[s->call.callee->id]))
            PUSH(m->scratch, &m->effects, place);
        m->place = place;
        stm_visit(v, s);
        tie_slots(m, s);
    }
    m->place = outer;
}

// Marking.

static void mark_value(Marker *m, Value *v) {
    if (!v || v->is_constant || liveness(m, v)->live) return;
    liveness(m, v)->live = true;
    PUSH(m->scratch, &m->pending, v);
}

static void mark_values(Marker *m, Values values) {
    EACH (i, values) mark_value(m, values.at[i]);
}

static void mark_use(Visitor *v, Value **slot) { mark_value(v->data, *slot); }

static void mark_kept_checks(Visitor *v, Block *block) {
    EACH (i, block->stms) {
        const Stm *s = block->stms.at[i];
        if (s->kind == STM_ASSERT && s->check.is_kept) mark_values(v->data, s->results);
    }
}

static void mark_whole_block(Visitor *v, Block *block) {
    mark_kept_checks(v, block);
    mark_values(v->data, block->params);
    mark_values(v->data, block->yields);
}

static void mark_function(Marker *m, const Function *f) {
    if (m->function_live[f->id]) return;
    m->function_live[f->id] = true;
    mark_whole_block(&(Visitor){.data = m}, f->body);
}

static bool stm_is_live(const Marker *m, const Stm *s) {
    return s->results.len ? liveness(m, s->results.at[0])->stm_live
                          : map_get(&m->live_effects, s) != NULL;
}

// Marks what the statement needs whichever of its slots are live.
static void mark_stm(Marker *m, Stm *s) {
    if (stm_is_live(m, s)) return;
    if (s->results.len)
        liveness(m, s->results.at[0])->stm_live = true;
    else
        map_add(m->scratch, &m->live_effects, s);
    mark_values(m, s->guards);
    Visitor marking = {.use = mark_use, .block = mark_whole_block, .data = m};
    switch (s->kind) {
    case STM_IF:
        mark_value(m, s->branch.condition);
        mark_kept_checks(&marking, s->branch.arms[0]);
        mark_kept_checks(&marking, s->branch.arms[1]);
        break;
    case STM_LOOP:
        mark_kept_checks(&marking, s->loop.body);
        mark_value(m, s->loop.count ? s->loop.count : s->results.at[s->loop.condition]);
        break;
    case STM_PAR:
        mark_value(m, s->par.width);
        mark_kept_checks(&marking, s->par.body);
        break;
    case STM_EMIT:
        mark_values(m, s->emit.indices);
        if (!liveness(m, s->emit.accumulator)->emits) mark_values(m, s->emit.values);
        break;
    case STM_FINISH: mark_value(m, s->operand); break;
    case STM_SCAN:
    case STM_ACCUMULATE: break;
    default:
        if (s->kind == STM_CALL) mark_function(m, s->call.callee);
        stm_visit(&marking, s);
    }
}

static void mark_place(Marker *m, const Place *place) {
    for (; place; place = place->outer) mark_stm(m, place->stm);
}

static void mark_pending(Marker *m) {
    EACH (i, m->effects) mark_place(m, m->effects.at[i]);
    while (m->pending.len) {
        Value *v = m->pending.at[--m->pending.len];
        const Liveness *facts = liveness(m, v);
        mark_values(m, value_dims(v));
        mark_value(m, v->bound);
        if (v->def) mark_stm(m, v->def);
        if (facts->emits)
            EACH (i, *facts->emits) mark_place(m, facts->emits->at[i]);
        if (facts->slot && !facts->slot->live) {
            facts->slot->live = true;
            mark_values(m, facts->slot->needs);
        }
    }
}

// Sweeping. `judges` has a value for each slot, which is live if the slot is.

// The list repeats the slots, perhaps with a few values after them that stay.
static void keep_slots(const Marker *m, Values *list, Values judges, size_t repeats) {
    size_t kept = 0;
    if (!judges.at) return;
    EACH (i, *list) {
        if (i >= repeats * judges.len || liveness(m, judges.at[i % judges.len])->live)
            list->at[kept++] = list->at[i];
    }
    list->len = kept;
}

static size_t count_live(const Marker *m, Values values) {
    size_t count = 0;
    EACH (i, values) count += liveness(m, values.at[i])->live;
    return count;
}

static void sweep_combiner(const Marker *m, Combiner *combiner, Values judges) {
    keep_slots(m, &combiner->neutral, judges, 1);
    keep_slots(m, &combiner->op->params, judges, 2);
    keep_slots(m, &combiner->op->yields, judges, 1);
}

static void sweep_combiners(const Marker *m, Combiners *combiners, Values judges) {
    size_t kept = 0, first = 0;
    EACH (i, *combiners) {
        Combiner combiner = combiners->at[i];
        size_t width = combiner.neutral.len;
        sweep_combiner(m, &combiner, values_slice(judges, first, width));
        first += width;
        if (combiner.neutral.len) combiners->at[kept++] = combiner;
    }
    combiners->len = kept;
}

static void sweep_finish(const Marker *m, const Stm *s) {
    Stm *accumulate = stm_accumulate(s);
    keep_slots(m, &accumulate->accumulate.arrays, s->results, 1);
    if (accumulate->accumulate.combiner.op)
        sweep_combiner(m, &accumulate->accumulate.combiner, s->results);
    const Liveness *accumulator = liveness(m, s->operand);
    EACH (i, *accumulator->emits)
        keep_slots(m, &accumulator->emits->at[i]->stm->emit.values, s->results, 1);
}

static void sweep_slots(const Marker *m, Stm *s) {
    Values results = s->results;
    if (count_live(m, results) == results.len) return;
    switch (s->kind) {
    case STM_IF:
        keep_slots(m, &s->branch.arms[0]->yields, results, 1);
        keep_slots(m, &s->branch.arms[1]->yields, results, 1);
        break;
    case STM_LOOP:
        if (!s->loop.count)
            s->loop.condition = count_live(m, values_slice(results, 0, s->loop.condition));
        keep_slots(m, &s->loop.initial, results, 1);
        keep_slots(m, &s->loop.body->params, results, 1);
        keep_slots(m, &s->loop.body->yields, results, 1);
        break;
    case STM_PAR: {
        size_t rows = s->par.row_count;
        sweep_combiners(m, &s->par.reductions, values_slice(results, rows, results.len - rows));
        s->par.row_count = count_live(m, values_slice(results, 0, rows));
        keep_slots(m, &s->par.body->yields, results, 1);
        break;
    }
    case STM_SCAN:
        sweep_combiners(m, &s->scan.combiners, results);
        keep_slots(m, &s->scan.operands, results, 1);
        break;
    case STM_FINISH: sweep_finish(m, s); break;
    default: return;
    }
    keep_slots(m, &s->results, results, 1);
}

static void sweep_block(Visitor *v, Block *block) {
    const Marker *m = v->data;
    size_t kept = 0;
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        if (!stm_is_live(m, s)) continue;
        block->stms.at[kept++] = s;
        if (s->kind == STM_PRIM) continue;
        sweep_slots(m, s);
        stm_visit(v, s);
    }
    block->stms.len = kept;
}

static Marker marker_start(const Program *p, uint32_t first_id, uint32_t id_count) {
    Arena *scratch = p->c->scratch;
    Marker m = {
        .scratch = scratch,
        .first_id = first_id,
        .id_count = id_count,
        .values = NEW_ARRAY(scratch, Liveness, id_count + 1),
        .function_live = NEW_ARRAY(scratch, bool, p->function_count),
        .function_traces = NEW_ARRAY(scratch, bool, p->function_count),
    };
    m.values[id_count].live = true;
    return m;
}

void core_remove_dead(Program *p) {
    Marker m = marker_start(p, 0, p->value_count);
    Visitor prepare = {.block = prepare_block, .data = &m};
    EACH (i, p->functions) {
        const Function *f = p->functions.at[i];
        size_t effects = m.effects.len;
        prepare_block(&prepare, f->body);
        m.function_traces[f->id] = m.effects.len > effects;
        if (f->entry) mark_function(&m, f);
    }
    prepare_block(&prepare, p->init);
    mark_kept_checks(&prepare, p->init);
    mark_pending(&m);
    size_t kept = 0;
    EACH (i, p->functions) {
        if (m.function_live[p->functions.at[i]->id]) p->functions.at[kept++] = p->functions.at[i];
    }
    p->functions.len = kept;
    program_visit(p, sweep_block, &(Visitor){.block = sweep_block, .data = &m});
    arena_release(m.scratch);
}

typedef struct {
    uint32_t first, end;
} IdRange;

static void cover(IdRange *range, Values defined) {
    EACH (i, defined) {
        if (defined.at[i]->id < range->first) range->first = defined.at[i]->id;
        if (defined.at[i]->id >= range->end) range->end = defined.at[i]->id + 1;
    }
}

static void cover_results(Visitor *v, Stm *s) { cover(v->data, s->results); }

static void cover_block(Visitor *v, Block *block) {
    cover(v->data, block->params);
    block_visit(v, block);
}

void core_remove_dead_in(Program *p, Block *block) {
    IdRange ids = {UINT32_MAX, 0};
    block_visit(&(Visitor){.block = cover_block, .stm = cover_results, .data = &ids}, block);
    Marker m = marker_start(p, ids.first, ids.end ? ids.end - ids.first : 0);
    for (uint32_t id = 0; id < p->function_count; id++) m.function_live[id] = true;
    prepare_block(&(Visitor){.block = prepare_block, .data = &m}, block);
    Visitor marking = {.use = mark_use, .block = mark_whole_block, .data = &m};
    mark_whole_block(&marking, block);
    EACH (i, block->stms) {
        if (block->stms.at[i]->kind != STM_SCAN) continue;
        mark_values(&m, block->stms.at[i]->results);
        stm_visit(&marking, block->stms.at[i]);
    }
    mark_pending(&m);
    sweep_block(&(Visitor){.block = sweep_block, .data = &m}, block);
}
