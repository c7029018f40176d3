// fuse_concat.c: a par that scatters a concatenation becomes one par for each half. The halves read
// their arrays at their own indices, so Merge can then join them with their producers.
//
//   par i < n + m { x = if i < n { xs[i] } else { ys[i - n] }; emit ... }
//     =>   par i < n { x = xs[i]; emit ... }; par i < m { x = ys[i]; emit ... }
#include "compiler/opt/fuse.h"
#include "compiler/opt/rewrite.h"
#include "compiler/opt/traits.h"

enum { MOST_COPIED_SIZE = 200 };

typedef struct {
    Value *test;      // i < n
    Value *widths[2]; // n and m
    Value *token;     // Shows that the par's width is their sum; NULL if it is that very value.
} Halves;

// The length of the array that an arm yields an element of, if a par makes that array.
static Value *produced_length(const Block *arm) {
    const Stm *read = arm->yields.len ? value_def(arm->yields.at[0], STM_INDEX) : NULL;
    return read && value_def(read->index.array, STM_PAR) ? read->index.array->type.dims[0] : NULL;
}

static bool is_sum_of(Value *total, const Halves *halves) {
    const Stm *sum = value_prim(unguarded(total), OP_ADD);
    return sum && sum->prim.args[0] == halves->widths[0] && sum->prim.args[1] == halves->widths[1];
}

// A size coercion leaves a check that the sum equals the size that the par runs over.
static bool find_coercion(const Stm *par, Values used, Halves *halves) {
    EACH (i, used) {
        const Stm *check = value_def(used.at[i], STM_ASSERT);
        const Stm *equal = check ? value_prim(check->check.holds, OP_EQ) : NULL;
        for (size_t side = 0; equal && side < 2; side++) {
            if (!is_sum_of(equal->prim.args[side], halves) ||
                !same_extent(equal->prim.args[1 - side], par->par.width))
                continue;
            halves->token = used.at[i];
            return true;
        }
    }
    return false;
}

static bool find_halves(Program *p, Stm *par, const Stm *choice, Halves *halves) {
    const Stm *test = value_prim(choice->branch.condition, OP_LT);
    *halves =
        (Halves){choice->branch.condition,
                 {produced_length(choice->branch.arms[0]), produced_length(choice->branch.arms[1])},
                 NULL};
    if (!test || test->guards.len || test->prim.args[0] != par_index(par) || !halves->widths[1] ||
        test->prim.args[1] != halves->widths[0])
        return false;
    return is_sum_of(par->par.width, halves) ||
           find_coercion(par, stm_free_values(p->c->scratch, par), halves);
}

static bool can_split(Program *p, Stm *s, Halves *halves) {
    if (s->kind != STM_PAR || s->results.len) return false;
    Stms stms = s->par.body->stms;
    EACH (i, stms) {
        if (stms.at[i]->kind != STM_IF || !find_halves(p, s, stms.at[i], halves)) continue;
        Traits traits = traits_of_stm(s);
        return !(traits.does & DOES_TRACE) && traits.size <= MOST_COPIED_SIZE;
    }
    return false;
}

static void build_half(Builder *b, const Stm *s, const Halves *halves, size_t half) {
    Map renaming = {0};
    Value *index = build_open_par(b);
    if (half) index = build_binary(b, OP_ADD, index, halves->widths[0]);
    rename_all(b, &renaming, VALUES(par_index(s), halves->test),
               VALUES(index, core_bool(b->program, !half)));
    EACH (i, s->par.body->stms) {
        if (s->par.body->stms.at[i] != halves->test->def)
            build_clone(b, &renaming, s->par.body->stms.at[i]);
    }
    build_map(b, halves->widths[half], build_close(b, (Values){0}));
    Stm *par = LAST(b->block->stms);
    par->attributes = s->attributes;
    add_guards(b->program, par, s->guards);
    if (halves->token) add_guards(b->program, par, VALUES(halves->token));
}

static bool split(Builder *b, Stm *s, void *data) {
    bool *changed = data;
    Halves halves = {0};
    if (!can_split(b->program, s, &halves)) return false;
    for (size_t half = 0; half < 2; half++) build_half(b, s, &halves, half);
    program_remark(b->program, s->span, "fuse", "split at the seam of a concatenation");
    return *changed = true;
}

bool fuse_concatenations(Fusion *f) {
    bool changed = false;
    replace_in_program(f->program, split, &changed);
    arena_release(f->program->c->scratch);
    return changed;
}
