// scatters.c: finds the scatters whose subscripts are distinct, which need elect no writers, and
// those that write every element, whose destination need not be filled or copied first.
//
// Where that holds only up to some width, because narrow counters would wrap beyond it, an `if`
// on the width keeps the old code for the rest.
#include "compiler/opt/opt.h"
#include "compiler/opt/ranks.h"
#include "compiler/opt/rewrite.h"
#include "compiler/opt/traits.h"

// An accumulator with one emit, which stands directly in a par of the accumulator's own block.
typedef struct {
    Stm *accumulate, *par, *emit, *finish;
    size_t emits;
    Ranking ranking;
} Scatter;

typedef struct {
    Program *program;
    Arena *arena;
    Bounds *bounds; // Made when first needed.
    Map scatters;   // From each accumulator that overwrites.
    Map blanked;    // From an array that a scatter overwrites whole, to that scatter.
    Map versioned;  // From a par, its `accumulate` and its `finish`, to their scatter.
    size_t par_depth;
} Scatters;

static void note_stm(Visitor *v, Stm *s) {
    Scatters *all = v->data;
    if (s->kind == STM_ACCUMULATE && !s->accumulate.combiner.op && !s->accumulate.distinct) {
        Scatter *scatter = NEW(all->arena, Scatter);
        scatter->accumulate = s;
        map_put(all->arena, &all->scatters, s->results.at[0], scatter);
    }
    Scatter *scatter = s->kind == STM_EMIT ? map_get(&all->scatters, s->emit.accumulator) : NULL;
    if (scatter) scatter->emits++;
}

static bool is_filler(const Stm *s) {
    return s && (s->kind == STM_COPY ? !s->attributes : s->kind == STM_PAR && par_is_trivial(s));
}

static Ranking rank(Scatters *all, const Scatter *scatter) {
    if (!all->bounds) all->bounds = bounds_of_program(all->program);
    Values indices = scatter->emit->emit.indices;
    EACH (axis, indices) {
        Ranking ranking = ranking_of(all->program, all->bounds, scatter->par, indices.at[axis]);
        ranking.permutes &= indices.len == 1;
        if (ranking.distinct) return ranking;
    }
    return (Ranking){0};
}

static bool writes_in_parts(const Scatter *scatter) {
    return scatter->emit->emit.values.len > 1 || value_is_array(scatter->emit->emit.values.at[0]);
}

static bool only_scatters(const Scatter *scatter) {
    Stms stms = scatter->par->par.body->stms;
    EACH (i, stms) {
        if (stms.at[i] != scatter->emit && stm_contains(stms.at[i], STM_EMIT)) return false;
    }
    return true;
}

static void decide(Scatters *all, Scatter *scatter) {
    Values arrays = scatter->accumulate->accumulate.arrays;
    if (!arrays.len || (!writes_in_parts(scatter) && !is_filler(arrays.at[0]->def))) return;
    Ranking *ranking = &scatter->ranking;
    *ranking = rank(all, scatter);
    int64_t least = 0, most = 0;
    if (!ranking->distinct) return;
    if (bounds_interval(all->bounds, scatter->par->par.width, &least, &most) &&
        most <= ranking->longest)
        ranking->longest = INT64_MAX;
    if (ranking->longest == INT64_MAX) {
        scatter->accumulate->accumulate.distinct = true;
    } else if (all->par_depth) {
        return;
    } else if (writes_in_parts(scatter) && only_scatters(scatter)) {
        Stm *parts[] = {scatter->accumulate, scatter->par, scatter->finish};
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            map_put(all->arena, &all->versioned, parts[i], scatter);
    }
    EACH (i, arrays) {
        if (ranking->permutes && is_filler(arrays.at[i]->def) &&
            same_extent(arrays.at[i]->type.dims[0], scatter->par->par.width))
            map_put(all->arena, &all->blanked, arrays.at[i], scatter);
    }
    program_remark(all->program, scatter->par->span, "scatters",
                   ranking->permutes ? "its indices are a permutation"
                                     : "its indices are distinct");
}

static void survey_block(Visitor *v, Block *block) {
    Scatters *all = v->data;
    Map opened = {0};
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        if (s->kind == STM_ACCUMULATE) map_add(all->arena, &opened, s->results.at[0]);
        for (size_t k = 0; s->kind == STM_PAR && k < s->par.body->stms.len; k++) {
            Stm *emit = s->par.body->stms.at[k];
            if (emit->kind != STM_EMIT || !map_get(&opened, emit->emit.accumulator)) continue;
            Scatter *scatter = map_get(&all->scatters, emit->emit.accumulator);
            if (scatter) scatter->par = s, scatter->emit = emit;
        }
        Scatter *scatter = s->kind == STM_FINISH ? map_get(&all->scatters, s->operand) : NULL;
        if (scatter) scatter->finish = s;
        if (scatter && scatter->emits == 1 && scatter->par) decide(all, scatter);
        all->par_depth += s->kind == STM_PAR;
        if (s->kind != STM_PRIM) stm_visit(v, s);
        all->par_depth -= s->kind == STM_PAR;
    }
}

static Value *build_fits(Builder *b, const Scatter *scatter, Value *width) {
    return build_binary(b, OP_LE, width, core_i64(b->program, scatter->ranking.longest));
}

// The filler stays for any other users, and is copied for the widths that need it.
static void blank_result(Builder *b, const Scatter *scatter, const Stm *filler, Value *filled) {
    Block *arms[2] = {build_open(b)};
    build_close(b, VALUES(build_blank(b, filled->type)));
    Map renaming = {0};
    build_open(b);
    build_clone(b, &renaming, filler);
    arms[1] = build_close(b, VALUES(renamed(&renaming, filled)));
    Value *fits = scatter->ranking.longest == INT64_MAX
                      ? core_bool(b->program, true)
                      : build_fits(b, scatter, filled->type.dims[0]);
    Value *blank = build_guarded(b, build_if(b, fits, arms[0], arms[1]).at[0], filler->guards);
    Values arrays = scatter->accumulate->accumulate.arrays;
    EACH (i, arrays) {
        if (arrays.at[i] == filled) arrays.at[i] = blank;
    }
}

static void build_versions(Builder *b, const Scatter *scatter) {
    Block *arms[2];
    for (size_t arm = 0; arm < 2; arm++) {
        Map renaming = {0};
        build_open(b);
        build_clone(b, &renaming, scatter->accumulate);
        LAST(b->block->stms)->accumulate.distinct = !arm;
        build_clone(b, &renaming, scatter->par);
        Values results = renamed_all(b, &renaming, scatter->par->results);
        Values finished = build_finish(b, renamed(&renaming, scatter->finish->operand));
        arms[arm] = build_close(b, values_concat(b->arena, results, finished));
    }
    Values results = build_if(b, build_fits(b, scatter, scatter->par->par.width), arms[0], arms[1]);
    size_t own = scatter->par->results.len;
    build_forward(b, scatter->par, values_slice(results, 0, own));
    for (size_t i = 0; i < scatter->finish->results.len; i++)
        scatter->accumulate->accumulate.arrays.at[i] = results.at[own + i];
}

static bool rewrite_scatter(Builder *b, Stm *s, void *data) {
    Scatters *all = data;
    const Scatter *versioned = map_get(&all->versioned, s);
    if (versioned && s == versioned->par) build_versions(b, versioned);
    if (versioned && s == versioned->finish)
        build_forward(b, s, versioned->accumulate->accumulate.arrays);
    if (versioned) return true;
    if (!is_filler(s)) return false;
    build_append(b, s);
    EACH (i, s->results) {
        const Scatter *scatter = map_get(&all->blanked, s->results.at[i]);
        if (scatter) blank_result(b, scatter, s, s->results.at[i]);
    }
    return true;
}

void core_scatters(Program *p) {
    Scatters all = {.program = p, .arena = p->c->scratch};
    program_visit(p, block_visit, &(Visitor){.block = block_visit, .stm = note_stm, .data = &all});
    if (all.scatters.len)
        program_visit(p, survey_block, &(Visitor){.block = survey_block, .data = &all});
    bool changes = all.blanked.len || all.versioned.len;
    if (changes) replace_in_program(p, rewrite_scatter, &all);
    arena_release(all.arena);
    if (changes) core_simplify(p);
}
