// row_layout.c: walks a row's statements in order, giving a room to each array. Rooms of one shape
// whose lives do not overlap then share their memory.
#include "backend_gpu/lower/rows/row_layout.h"

#include "backend_gpu/lower/kernel/emit.h"
#include "backend_gpu/lower/rows/row_inputs.h"
#include "backend_gpu/memory/facts.h"
#include "backend_gpu/plan/traits.h"
#include "compiler/opt/rewrite.h"

enum { MOST_ROOMS = 256 };

typedef struct {
    RowLayout *layout;
    const RowUses *uses;
    size_t now; // Counts statements.
} Walk;

static bool any_array(Values values) {
    EACH (i, values)
        if (value_is_array(values.at[i])) return true;
    return false;
}

static bool has_effect(const Stm *s, const void *unused) {
    (void)unused;
    return s->kind == STM_UPDATE || s->kind == STM_EMIT;
}

static bool is_wide_par(const Stm *s, const void *unused) {
    (void)unused;
    return s->kind == STM_PAR && !par_is_short(s) && !(s->attributes & ATTR_SEQUENTIAL);
}

Runner row_runner(const RowLayout *layout, Stm *s) {
    if (stm_is_view(s)) return BY_EACH_LANE;
    switch (s->kind) {
    case STM_ACCUMULATE:
    case STM_FINISH:
    case STM_BLANK:
    case STM_COPY:
    case STM_FLATTEN: return BY_TEAM;
    case STM_UPDATE: return value_is_array(s->update.value) ? BY_TEAM : BY_LEADER;
    default: break;
    }
    bool controls = s->kind == STM_LOOP || s->kind == STM_IF;
    if (is_wide_par(s, NULL) ||
        (controls && (stm_any(s, is_wide_par, NULL) || lower_needs_scratch(layout->nest->l, s))))
        return BY_TEAM;
    if (s->kind == STM_PAR && s->par.row_count && !(s->attributes & ATTR_SEQUENTIAL))
        return BY_TEAM;
    return any_array(s->results) || stm_any(s, has_effect, NULL) ? BY_LEADER : BY_EACH_LANE;
}

Value *row_largest(const RowLayout *layout, Value *size) {
    return size->is_constant || map_get(&layout->host, size) ? size : size->bound;
}

static bool cannot_repeat(const Stm *s, const void *unused) {
    return stm_makes_array(s, unused) || has_effect(s, unused) || stm_iterates(s, unused);
}

Stm *row_inner_map(const RowLayout *layout, const Stm *par) {
    const Block *body = par->par.body;
    if (!par_is_map(par) || !body->stms.len) return NULL;
    Stm *inner = LAST(body->stms);
    if (inner->kind != STM_PAR || !par_is_map(inner) || inner->attributes & ATTR_SEQUENTIAL ||
        row_largest(layout, inner->par.width) != inner->par.width ||
        row_largest(layout, par->par.width) != par->par.width)
        return NULL;
    EACH (i, body->yields)
        if (body->yields.at[i]->def != inner) return NULL;
    Block before = {.stms = {body->stms.at, body->stms.len - 1, 0}};
    return block_any(&before, cannot_repeat, NULL) ? NULL : inner;
}

bool par_commutes(const Stm *par) {
    EACH (i, par->par.reductions)
        if (!par->par.reductions.at[i].commutes) return false;
    return true;
}

static void refuse(Walk *w, const char *obstacle) {
    if (!w->layout->obstacle) w->layout->obstacle = obstacle;
}

static Room *room_new(Walk *w, PrimType elem, Values dims) {
    RowLayout *layout = w->layout;
    Room *room = NEW(layout->arena, Room);
    *room = (Room){.elem = elem, .first = w->now, .last = w->now};
    EACH (d, dims) {
        Value *extent = row_largest(layout, dims.at[d]);
        if (!extent) refuse(w, "the size of one of its arrays has no bound");
        PUSH(layout->arena, &room->extents, extent);
    }
    PUSH(layout->arena, &layout->rooms, room);
    if (layout->rooms.len > MOST_ROOMS) refuse(w, "it has too many arrays");
    return room;
}

static Room *give_room(Walk *w, const Value *v, Values dims) {
    Room *room = room_new(w, v->type.elem, dims);
    map_put(w->layout->arena, &w->layout->room_of, v, room);
    return room;
}

static void give_room_of_items(Walk *w, const Value *array, Values dims) {
    Room *room = give_room(w, array, dims);
    room->written_in_step = dims.len == 1;
    room->read_in_step = dims.len == 1 && !map_get(&w->uses->out_of_step, array);
}

static void share_room(Walk *w, const Value *alias, const Value *v) {
    map_put(w->layout->arena, &w->layout->room_of, alias, map_get(&w->layout->room_of, v));
}

static void touch(Walk *w, Values values) {
    EACH (i, values) {
        Room *room = map_get(&w->layout->room_of, values.at[i]);
        if (room) room->last = w->now;
        const Stm *accumulate = value_def(values.at[i], STM_ACCUMULATE);
        if (accumulate) touch(w, accumulate->accumulate.arrays);
    }
}

static void require_no_scratch(Walk *w, Stms stms) {
    EACH (i, stms)
        if (stms.at[i]->kind != STM_SCAN && lower_needs_scratch(w->layout->nest->l, stms.at[i]))
            refuse(w, "a single lane would need a large array of its own");
}

static void note_operators(Walk *w, Combiners combiners) {
    if (combiners_take_arrays(combiners)) refuse(w, "an operator in it takes arrays");
    w->layout->combinations += combiners_width(combiners);
    EACH (i, combiners) {
        require_no_scratch(w, combiners.at[i].op->stms);
        EACH (k, combiners.at[i].neutral)
            w->layout->operand_bytes += prim_type_bytes(combiners.at[i].neutral.at[k]->type.elem);
    }
}

static void walk_scan(Walk *w, Stm *par, const Stm *scan) {
    Block before, after;
    scan_halves(par, &before, &after);
    // The lanes run the first half again for what the second needs of it.
    if (block_any(&before, has_effect, NULL)) refuse(w, "it writes before a scan");
    note_operators(w, scan->scan.combiners);
    EACH (i, scan->scan.operands) give_room(w, scan->results.at[i], VALUES(par->par.width));
}

static void walk_par(Walk *w, Stm *par) {
    RowLayout *layout = w->layout;
    PUSH(layout->arena, &layout->pars, par);
    const Stm *innermost = par, *scan = par_scan(par);
    while (row_inner_map(layout, innermost)) innermost = row_inner_map(layout, innermost);
    require_no_scratch(w, innermost->par.body->stms);
    note_operators(w, par->par.reductions);
    if (scan) walk_scan(w, par, scan);
    size_t reduced = par->par.row_count + combiners_width(par->par.reductions);
    for (size_t i = 0; i < reduced; i++) {
        const Value *result = par->results.at[i];
        if (i < par->par.row_count && !map_get(&layout->direct, result))
            give_room_of_items(w, result, value_dims(result));
        else if (i >= par->par.row_count && !par_commutes(par))
            give_room(w, result, VALUES(par->par.width));
    }
}

static void require_fixed_shape(Walk *w, const Stm *s, const Value *result) {
    Values dims = value_dims(result);
    EACH (d, dims)
        if (dims.at[d]->def == s) refuse(w, "an array changes its shape in a loop or an `if`");
}

static void walk_block(Walk *w, const Block *block);

// Whether the next value of a parameter is in the room of one, where it could be overwritten.
static bool yields_a_parameter(const RowLayout *layout, const Stm *loop, const Value *yield) {
    const Room *room = map_get(&layout->room_of, yield);
    EACH (i, loop->results)
        if (room && room == map_get(&layout->room_of, loop->loop.body->params.at[i])) return true;
    return false;
}

static void walk_loop(Walk *w, const Stm *loop) {
    RowLayout *layout = w->layout;
    const Block *body = loop->loop.body;
    size_t start = w->now;
    EACH (i, loop->results) {
        const Value *result = loop->results.at[i], *param = body->params.at[i];
        if (!value_is_array(result)) continue;
        require_fixed_shape(w, loop, result);
        if (updated_operand(result))
            share_room(w, param, loop->loop.initial.at[i]);
        else
            give_room(w, param, value_dims(result));
        share_room(w, result, param);
    }
    walk_block(w, body);
    EACH (i, loop->results) {
        const Value *result = loop->results.at[i];
        if (value_is_array(result) && !updated_operand(result) &&
            yields_a_parameter(layout, loop, body->yields.at[i]))
            map_put(layout->arena, &layout->aside_of, result,
                    room_new(w, result->type.elem, value_dims(result)));
    }
    EACH (i, layout->rooms) {
        Room *room = layout->rooms.at[i];
        if (room->first <= start && room->last >= start) room->last = w->now;
    }
}

// An array that is not updated in place gets a room.
static void place_results(Walk *w, const Stm *s) {
    EACH (i, s->results) {
        const Value *result = s->results.at[i];
        if (!value_is_array(result)) continue;
        require_fixed_shape(w, s, result);
        if (updated_operand(result))
            share_room(w, result, updated_operand(result));
        else
            give_room(w, result, value_dims(result));
    }
}

static bool emits_rows(const Stm *s, const void *accumulate) {
    return s->kind == STM_EMIT && stm_accumulate(s) == accumulate && any_array(s->emit.values);
}

// Lanes emit at the same time, as the threads of a grid do.
static void require_shareable(Walk *w, const Stm *accumulate) {
    const Combiner *combiner = &accumulate->accumulate.combiner;
    Values arrays = accumulate->accumulate.arrays;
    bool shareable =
        accumulate->accumulate.distinct ||
        (arrays.len == 1 && !block_any(w->layout->nest->body.block, emits_rows, accumulate));
    if (combiner->op) {
        const size_t *parts = combiner_parts(w->layout->arena, combiner);
        shareable = combiner_is_harmless(combiner) && !any_array(combiner->op->params);
        EACH (i, combiner->neutral) shareable &= parts[i] == i;
    }
    EACH (i, arrays) {
        Values dims = value_dims(arrays.at[i]);
        EACH (d, dims)
            shareable &= !combiner->op || row_largest(w->layout, dims.at[d]) == dims.at[d];
    }
    if (!shareable || accumulate->attributes & ATTR_HOST_LOOP)
        refuse(w, "lanes could not share one of its scatters or histograms");
}

static void walk_team_stm(Walk *w, Stm *s) {
    if (s->kind == STM_PAR) {
        walk_par(w, s);
    } else if (s->kind == STM_LOOP) {
        walk_loop(w, s);
    } else if (s->kind == STM_ACCUMULATE) {
        require_shareable(w, s);
    } else {
        place_results(w, s);
        for (size_t arm = 0; s->kind == STM_IF && arm < 2; arm++)
            walk_block(w, s->branch.arms[arm]);
        touch(w, s->results);
    }
}

static bool is_long_loop(const Stm *s, const void *unused) {
    (void)unused;
    if (s->kind == STM_LOOP) return !s->loop.count || !shape_is_small(VALUES(s->loop.count));
    return s->kind == STM_PAR && !par_is_short(s);
}

static void walk_block(Walk *w, const Block *block) {
    RowLayout *layout = w->layout;
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        Runner runner = row_runner(layout, s);
        w->now++;
        touch(w, stm_free_values(layout->arena, s));
        if (runner == BY_TEAM) {
            walk_team_stm(w, s);
            continue;
        }
        layout->serial |= stm_any(s, is_long_loop, NULL);
        if (stm_is_view(s)) {
            share_room(w, s->results.at[0], stm_viewed(s));
            continue;
        }
        require_no_scratch(w, (Stms){&s, 1, 0});
        if (runner == BY_EACH_LANE) continue;
        place_results(w, s);
        EACH (r, s->results)
            if (!value_is_array(s->results.at[r])) give_room(w, s->results.at[r], (Values){0});
    }
    w->now++;
    touch(w, block->yields);
}

// A par may store each item over the one that it has just read for the last time.
static bool can_follow(const Room *room, const Room *slab) {
    bool in_place = room->first && slab->read_in_step && room->written_in_step;
    if (slab->slab != slab || slab->last >= room->first + in_place || slab->elem != room->elem ||
        slab->extents.len != room->extents.len)
        return false;
    EACH (d, room->extents)
        if (room->extents.at[d] != slab->extents.at[d]) return false;
    return true;
}

// The rooms are in order of their first statements, but for the inputs', which come first.
static void share_slabs(RowLayout *layout) {
    EACH (i, layout->rooms) {
        Room *room = layout->rooms.at[i];
        room->slab = room;
        for (size_t k = 0; k < i && room->slab == room; k++)
            if (can_follow(room, layout->rooms.at[k])) room->slab = layout->rooms.at[k];
        room->slab->last = room->last;
        room->slab->read_in_step = room->read_in_step;
    }
}

bool row_input_is_staged(const RowLayout *layout, const RowInput *input) {
    if (input->otherwise || !input->covered || input->passes < 2) return false;
    bool own = false;
    EACH (axis, input->fixed) {
        Value *dim = input->array->type.dims[axis];
        if (!input->fixed.at[axis] && row_largest(layout, dim) != dim) return false;
        own |= input->fixed.at[axis] == par_index(layout->nest->par);
    }
    return own;
}

static void stage_inputs_in_rooms(Walk *w) {
    RowLayout *layout = w->layout;
    EACH (i, layout->inputs) {
        const RowInput *input = layout->inputs.at[i];
        if (!row_input_is_staged(layout, input)) continue;
        Values dims = {0};
        EACH (axis, input->fixed)
            if (!input->fixed.at[axis]) PUSH(layout->arena, &dims, input->array->type.dims[axis]);
        give_room_of_items(w, input->array, dims);
    }
}

RowLayout row_layout(Nest *n) {
    RowLayout layout = {.nest = n, .arena = n->l->arena};
    Block code = {.params = n->indices, .yields = stage_output_values(n, &n->body)};
    PUSH_ALL(layout.arena, &code.stms, n->prologue);
    PUSH_ALL(layout.arena, &code.stms, n->body.stms);
    layout.host = values_set(layout.arena, block_free_values(layout.arena, &code));
    RowUses uses = row_find_uses(&layout);
    Walk w = {.layout = &layout, .uses = &uses};
    stage_inputs_in_rooms(&w);
    EACH (i, n->survey.accumulates) require_shareable(&w, n->survey.accumulates.at[i]);
    walk_block(&w, n->body.block);
    if (layout.obstacle) return layout;
    share_slabs(&layout);
    row_consider_registers(&layout, &uses);
    return layout;
}
