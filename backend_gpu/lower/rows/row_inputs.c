// row_inputs.c: one walk over a row's body that classifies each use of an array.
#include "backend_gpu/lower/rows/row_inputs.h"

#include "backend_gpu/plan/traits.h"
#include "compiler/opt/rewrite.h"

enum { MOST_REGISTER_COST = 600, MOST_REGISTER_BYTES = 48, APPLICATIONS_IN_ORDER = 4 };

typedef struct {
    RowLayout *layout;
    RowUses uses;
    Map outer;     // What the body takes from outside itself, and the row's index.
    Map inputs;    // From arrays.
    Map widths;    // From the indices of pars.
    Map last_pass; // From inputs to the last shared statement that read them.
    const Stm *pass;
    size_t position, loops;
} Finder;

static bool is_outer(const Finder *f, const Value *v) {
    return v->is_constant || map_get(&f->outer, v);
}

// NULL for an array that the body makes.
static RowInput *input_of(Finder *f, const Value *array, Values indices) {
    if (!value_is_array(array) || !is_outer(f, array)) return NULL;
    Arena *arena = f->layout->arena;
    RowInput *input = map_get(&f->inputs, array);
    if (input) return input;
    input = NEW(arena, RowInput);
    *input = (RowInput){array, values_copy(arena, indices), .first = f->position, .in_step = true};
    map_put(arena, &f->inputs, array, input);
    PUSH(arena, &f->layout->inputs, input);
    return input;
}

static void note_other_use(Visitor *v, Value **slot) {
    Finder *f = v->data;
    if (!value_is_array(*slot)) return;
    map_add(f->layout->arena, &f->uses.used, *slot);
    map_add(f->layout->arena, &f->uses.out_of_step, *slot);
    RowInput *input = input_of(f, *slot, (Values){0});
    if (input) input->otherwise = true;
}

static void count_pass(Finder *f, RowInput *input) {
    if (!f->pass || map_get(&f->last_pass, input) == f->pass) return;
    map_put(f->layout->arena, &f->last_pass, input, f->pass);
    const Stm *scan = f->pass->kind == STM_PAR ? par_scan(f->pass) : NULL;
    input->passes += f->loops || (scan && live_across_scan(f->layout->arena, f->pass).len) ? 2 : 1;
}

static void keep_common_indices(const Finder *f, RowInput *input, Values indices) {
    EACH (axis, input->fixed)
        if (input->fixed.at[axis] != indices.at[axis] || !is_outer(f, indices.at[axis]))
            input->fixed.at[axis] = NULL;
}

static void note_read(Finder *f, const Stm *s) {
    Arena *arena = f->layout->arena;
    const Value *array = s->index.array;
    const Value *item = f->pass && f->pass->kind == STM_PAR ? par_index(f->pass) : NULL;
    Values indices = s->index.indices;
    size_t moving = 0, in_step = 0, covering = 0;
    EACH (axis, indices) {
        Value *width = map_get(&f->widths, indices.at[axis]);
        moving += !is_outer(f, indices.at[axis]);
        in_step += indices.at[axis] == item;
        covering += width && same_extent(width, array->type.dims[axis]);
    }
    map_add(arena, &f->uses.used, array);
    if (moving != 1 || in_step != 1) map_add(arena, &f->uses.out_of_step, array);
    RowInput *input = input_of(f, array, indices);
    if (!input) return;
    keep_common_indices(f, input, indices);
    input->in_step &= moving == 1 && in_step == 1;
    input->covered |= moving && covering == moving;
    if (moving) count_pass(f, input);
}

static void note_view(Finder *f, const Stm *s) {
    const View *view = &s->view.view;
    map_add(f->layout->arena, &f->uses.used, s->view.array);
    map_add(f->layout->arena, &f->uses.out_of_step, s->view.array);
    RowInput *input = input_of(f, s->view.array, view->offsets);
    if (!input || input->otherwise) return;
    keep_common_indices(f, input, view->offsets);
    EACH (i, view->steps) input->fixed.at[view->steps.at[i].axis] = NULL;
    input->in_step = false;
    input->passes++;
}

static void find_in_stm(Visitor *v, Stm *s) {
    Finder *f = v->data;
    if (s->kind == STM_INDEX) {
        note_read(f, s);
        return;
    }
    if (s->kind == STM_VIEW) {
        note_view(f, s);
        return;
    }
    if (s->kind == STM_PAR) map_put(f->layout->arena, &f->widths, par_index(s), s->par.width);
    bool controls = s->kind == STM_LOOP || s->kind == STM_IF;
    bool is_pass = !f->pass && !(controls && row_runner(f->layout, s) == BY_TEAM);
    bool repeats = !f->pass && !is_pass && s->kind == STM_LOOP;
    if (is_pass) f->pass = s;
    f->loops += repeats;
    stm_visit(v, s);
    f->loops -= repeats;
    if (is_pass) f->pass = NULL;
}

static void find_in_block(Visitor *v, Block *block) {
    EACH (i, block->stms) find_in_stm(v, block->stms.at[i]);
    EACH (i, block->yields) note_other_use(v, &block->yields.at[i]);
}

// Whether the array has the shape of the kernel's rows that it becomes, whatever checks may fail.
static bool fits_output(const Nest *n, const Value *v) {
    const Stm *par = n->par;
    size_t uses = 0;
    bool fits = true;
    EACH (i, par->results) {
        if (par->par.body->yields.at[i] != v) continue;
        uses++;
        for (size_t d = 0; d < v->type.rank; d++)
            fits &= same_extent(v->type.dims[d], par->results.at[i]->type.dims[d + 1]);
    }
    size_t outputs = 0;
    EACH (i, n->body.outputs) outputs += n->body.outputs.at[i].value == v;
    return fits && uses == 1 && outputs == 1;
}

RowUses row_find_uses(RowLayout *layout) {
    Nest *n = layout->nest;
    Arena *arena = layout->arena;
    Finder f = {.layout = layout, .outer = values_set(arena, stage_inputs(n, &n->body))};
    Visitor v = {.use = note_other_use, .block = find_in_block, .data = &f};
    EACH (i, n->body.stms) {
        f.position = i;
        find_in_stm(&v, n->body.stms.at[i]);
    }
    EACH (i, n->body.outputs) {
        Value *output = n->body.outputs.at[i].value;
        bool made_here = value_def(output, STM_PAR) && !is_outer(&f, output) &&
                         row_runner(layout, output->def) == BY_TEAM;
        if (!value_is_array(output)) continue;
        if (!made_here || !fits_output(n, output))
            note_other_use(&v, &output);
        else if (!map_get(&f.uses.used, output))
            map_add(arena, &layout->direct, output);
    }
    return f.uses;
}

bool row_input_suits_registers(const RowInput *input) {
    size_t moving = 0;
    EACH (axis, input->fixed) moving += !input->fixed.at[axis];
    return input->in_step && !input->otherwise && input->covered && moving == 1;
}

// Whether the block's only arrays are the results of shared pars, and views.
static bool makes_only_items(const RowLayout *layout, const Block *block) {
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        Runner runner = row_runner(layout, s);
        if (runner == BY_EACH_LANE || (runner == BY_TEAM && s->kind == STM_PAR)) continue;
        if (runner == BY_LEADER || (s->kind != STM_LOOP && s->kind != STM_IF) ||
            stm_makes_array(s, NULL))
            return false;
        if (s->kind == STM_LOOP ? !makes_only_items(layout, s->loop.body)
                                : !makes_only_items(layout, s->branch.arms[0]) ||
                                      !makes_only_items(layout, s->branch.arms[1]))
            return false;
    }
    return true;
}

// Lanes keep the operands of such operators, and combine them by shuffles.
static bool suits_in_order(RowLayout *layout, Combiners combiners) {
    layout->in_order = true;
    EACH (i, combiners) {
        if (!combiner_is_harmless(&combiners.at[i])) return false;
        layout->cost += APPLICATIONS_IN_ORDER * cost_of(combiners.at[i].op->stms);
        EACH (k, combiners.at[i].neutral)
            layout->held_bytes += prim_type_bytes(combiners.at[i].neutral.at[k]->type.elem);
    }
    return layout->nest->l->target.has_warps;
}

static bool par_suits_registers(RowLayout *layout, const RowUses *uses, const Stm *par) {
    const Stm *scan = par_scan(par);
    if (!same_extent(par->par.width, layout->pars.at[0]->par.width) ||
        (scan && !suits_in_order(layout, scan->scan.combiners)) ||
        (!par_commutes(par) && !suits_in_order(layout, par->par.reductions)))
        return false;
    layout->cost += cost_of(par->par.body->stms);
    EACH (i, par->par.reductions) layout->cost += cost_of(par->par.reductions.at[i].op->stms);
    for (size_t i = 0; i < par->par.row_count; i++) {
        const Value *result = par->results.at[i];
        if (result->type.rank != 1 || map_get(&uses->out_of_step, result)) return false;
        if (!map_get(&layout->direct, result))
            layout->held_bytes += prim_type_bytes(result->type.elem);
    }
    return true;
}

void row_consider_registers(RowLayout *layout, const RowUses *uses) {
    if (!layout->pars.len || !makes_only_items(layout, layout->nest->body.block)) return;
    Value *width = layout->pars.at[0]->par.width;
    if (row_largest(layout, width) != width) return;
    EACH (i, layout->pars)
        if (!par_suits_registers(layout, uses, layout->pars.at[i])) return;
    layout->only_in_step = true;
    EACH (i, layout->inputs) {
        const RowInput *input = layout->inputs.at[i];
        if (row_input_suits_registers(input))
            layout->held_bytes += prim_type_bytes(input->array->type.elem);
        else if (row_input_is_staged(layout, input))
            return;
        else
            layout->only_in_step &= !input->passes && !input->otherwise;
    }
    if (layout->cost <= MOST_REGISTER_COST && layout->held_bytes <= MOST_REGISTER_BYTES)
        layout->register_width = width;
}
