// sequential_par.c: lowers a `par` to a plain loop, on the host or in a thread.
#include "backend_gpu/lower/sequential.h"
#include "backend_gpu/lower/tiling/host_blocks.h"

// Once a float sum is 2^24 times its terms, adding one changes nothing. Host code therefore sums
// in runs, which is also how a device groups them.
enum { SUM_RUN_LENGTH = 4096 };

struct ParSweep {
    Stm *par;
    Operand *reduced; // Running values: the reductions', then the scan's.
    Operand *scanned;
};

static void start_running(Lowering *l, Combiners combiners, Value **results, Operand *running) {
    EACH (c, combiners) {
        EACH (k, combiners.at[c].neutral) {
            const Value *neutral = combiners.at[c].neutral.at[k], *result = *results++;
            if (value_is_array(result)) {
                running->array = lower_new_array(l, result);
                lower_store(l, running->array, neutral);
            } else {
                running->scalar =
                    gen_var(l->b, lower_name(result, "acc"), lower_scalar(l, neutral));
                lower_bind_scalar(l, result, running->scalar);
            }
            running++;
        }
    }
}

static void combine_all(Lowering *l, Combiners combiners, const Operand *running, Value **values) {
    EACH (c, combiners) {
        size_t width = combiners.at[c].neutral.len;
        Operand *right = NEW_ARRAY(l->arena, Operand, width);
        for (size_t k = 0; k < width; k++) right[k] = lower_operand(l, *values++);
        lower_combine_into(l, &combiners.at[c], running, right);
        running += width;
    }
}

static void bind_prefixes(Lowering *l, Values prefixes, const Operand *running) {
    EACH (i, prefixes) {
        const Value *prefix = prefixes.at[i];
        if (running[i].scalar)
            lower_bind_scalar(l, prefix, gen_let(l->b, prefix->name, running[i].scalar));
        else if (memory_is_used(l->facts, prefix))
            lower_copy(l, lower_new_array(l, prefix), running[i].array);
    }
}

static void lower_scan_step(Lowering *l, const Stm *scan, const Operand *running) {
    size_t width = scan->scan.operands.len;
    bind_prefixes(l, values_slice(scan->results, width, width), running);
    combine_all(l, scan->scan.combiners, running, scan->scan.operands.at);
    bind_prefixes(l, values_slice(scan->results, 0, width), running);
}

void lower_par_step(Lowering *l, const ParSweep *sweep, ImpExp *index) {
    const Stm *s = sweep->par;
    const Block *body = s->par.body;
    lower_bind_scalar(l, par_index(s), index);
    ArrayRef *rows = NEW_ARRAY(l->arena, ArrayRef, s->par.row_count);
    for (size_t r = 0; r < s->par.row_count; r++) {
        rows[r] = ref_row(l->b, lower_array(l, s->results.at[r]), &index, 1);
        lower_build_at(l, body, body->yields.at[r], rows[r]);
    }
    EACH (i, body->stms) {
        if (body->stms.at[i]->kind == STM_SCAN)
            lower_scan_step(l, body->stms.at[i], sweep->scanned);
        else
            lower_stm(l, body->stms.at[i]);
    }
    l->b->span = s->span;
    for (size_t r = 0; r < s->par.row_count; r++) lower_store(l, rows[r], body->yields.at[r]);
    if (s->par.reductions.len)
        combine_all(l, s->par.reductions, sweep->reduced, body->yields.at + s->par.row_count);
}

bool combiner_is_float_sum(const Combiner *combiner) {
    const Block *op = combiner->op;
    if (op->yields.len != 1 || op->stms.len != 1 || !value_prim(op->yields.at[0], OP_ADD))
        return false;
    Value *const *args = op->yields.at[0]->def->prim.args, *const *params = op->params.at;
    bool adds_operands = (args[0] == params[0] && args[1] == params[1]) ||
                         (args[0] == params[1] && args[1] == params[0]);
    const Value *neutral = combiner->neutral.at[0];
    return adds_operands && prim_is_float(neutral->type.elem) && neutral->is_constant &&
           neutral->constant.bits == 0;
}

static bool sums_in_runs(const Lowering *l, const Stm *s) {
    int64_t width = 0;
    if (l->thread || (value_as_int(s->par.width, &width) && width <= SUM_RUN_LENGTH)) return false;
    EACH (c, s->par.reductions) {
        if (combiner_is_float_sum(&s->par.reductions.at[c])) return true;
    }
    return false;
}

static void lower_runs(Lowering *l, const ParSweep *whole, ImpExp *width) {
    ImpBuilder *b = l->b;
    Combiners reductions = whole->par->par.reductions;
    size_t count = combiners_width(reductions);
    ImpExp *length = imp_i64(b, SUM_RUN_LENGTH);
    GEN_FOR_STEP (b, run, imp_i64(b, 0), width, length) {
        ParSweep part = *whole;
        part.reduced = arena_copy(l->arena, whole->reduced, count, sizeof(Operand));
        for (size_t c = 0, at = 0; c < reductions.len; at += reductions.at[c++].neutral.len)
            if (combiner_is_float_sum(&reductions.at[c]))
                part.reduced[at].scalar =
                    gen_var(b, "part", lower_scalar(l, reductions.at[c].neutral.at[0]));
        ImpExp *end = gen_let(b, "end", imp_min(b, width, imp_add(b, run, length)));
        GEN_FOR_STEP (b, i, run, end, NULL) lower_par_step(l, &part, i);
        for (size_t at = 0; at < count; at++) {
            ImpExp *sum = whole->reduced[at].scalar, *more = part.reduced[at].scalar;
            if (sum != more) gen_set(b, sum, imp_add(b, sum, more));
        }
    }
}

ParSweep *lower_par_start(Lowering *l, Stm *s) {
    size_t rows = s->par.row_count, reduced = combiners_width(s->par.reductions);
    for (size_t r = 0; r < rows; r++) lower_new_array(l, s->results.at[r]);
    ParSweep sweep = {.par = s, .reduced = NEW_ARRAY(l->arena, Operand, s->results.len - rows)};
    sweep.scanned = sweep.reduced + reduced;
    if (reduced) start_running(l, s->par.reductions, s->results.at + rows, sweep.reduced);
    const Stm *scan = par_scan(s);
    if (scan) start_running(l, scan->scan.combiners, s->results.at + rows + reduced, sweep.scanned);
    return arena_copy(l->arena, &sweep, 1, sizeof sweep);
}

void lower_sequential_par(Lowering *l, Stm *s) {
    if (lower_par_in_vectors(l, s) || lower_map_in_blocks(l, s, SUM_RUN_LENGTH)) return;
    const ParSweep *sweep = lower_par_start(l, s);
    ImpExp *width = lower_scalar(l, s->par.width);
    if (sums_in_runs(l, s)) {
        lower_runs(l, sweep, width);
        return;
    }
    const char *name = lower_name(par_index(s), "i");
    lower_par_step(l, sweep, gen_open_for(l->b, name, NULL, width, NULL, false));
    gen_leave(l->b);
}
