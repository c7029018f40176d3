// row_work.c: multiplies costs by the widths and counts that the host knows, and guesses the rest.
#include "backend_gpu/lower/rows/row_work.h"

#include "backend_gpu/lower/kernel/launch.h"
#include "backend_gpu/plan/traits.h"

enum { GUESSED_WIDTH = 32, GUESSED_REPEATS = 256, COPY_COST = 4 };

static ImpExp *largest_or(const RowLayout *layout, Value *size, int64_t guess) {
    Nest *n = layout->nest;
    Value *largest = size ? row_largest(layout, size) : NULL;
    if (!largest) return imp_i64(n->b, guess);
    return at_least(n->b, as_i64(n->b, lower_scalar(n->l, largest)), 1);
}

static ImpExp *capped(ImpBuilder *b, ImpExp *x) {
    return gen_let(b, "work", imp_min(b, x, imp_i64(b, LONGEST_ROW + 1)));
}

static ImpExp *product(ImpBuilder *b, ImpExp *x, ImpExp *y) {
    x = capped(b, x);
    return capped(b, imp_mul(b, x, capped(b, y)));
}

static ImpExp *work_of_copy(const RowLayout *layout, const Value *array) {
    ImpBuilder *b = layout->nest->b;
    ImpExp *work = imp_i64(b, COPY_COST);
    for (size_t d = 0; d < array->type.rank; d++)
        work = product(b, work, largest_or(layout, array->type.dims[d], GUESSED_WIDTH));
    return work;
}

static ImpExp *work_of_block(const RowLayout *layout, const Block *block);

static ImpExp *work_of(const RowLayout *layout, Stm *s) {
    ImpBuilder *b = layout->nest->b;
    size_t cost = cost_of((Stms){&s, 1, 0});
    if (cost < COST_UNBOUNDED) return imp_i64(b, (int64_t)cost);
    switch (s->kind) {
    case STM_PAR:
        return product(b, largest_or(layout, s->par.width, GUESSED_WIDTH),
                       work_of_block(layout, s->par.body));
    case STM_LOOP:
        return product(b, largest_or(layout, s->loop.count, GUESSED_REPEATS),
                       work_of_block(layout, s->loop.body));
    case STM_IF: {
        ImpExp *then = work_of_block(layout, s->branch.arms[0]);
        return capped(b, imp_max(b, then, work_of_block(layout, s->branch.arms[1])));
    }
    case STM_CALL: return imp_i64(b, GUESSED_REPEATS);
    case STM_UPDATE: return work_of_copy(layout, s->update.value);
    case STM_EMIT: return work_of_copy(layout, s->emit.values.at[0]);
    case STM_COPY:
    case STM_FLATTEN: return work_of_copy(layout, s->results.at[0]);
    default: return imp_i64(b, 1);
    }
}

static ImpExp *work_of_block(const RowLayout *layout, const Block *block) {
    ImpBuilder *b = layout->nest->b;
    int64_t known = 1 + (int64_t)block->yields.len, own = 0;
    ImpExp *rest = imp_i64(b, 0);
    EACH (i, block->stms) {
        ImpExp *work = work_of(layout, block->stms.at[i]);
        if (imp_as_int(work, &own))
            known += own;
        else
            rest = gen_let(b, "work", imp_add(b, rest, work));
    }
    return imp_add(b, rest, imp_i64(b, known));
}

// A loop around the row's pars would repeat their launches too, so it counts once.
static ImpExp *heaviest_in(const RowLayout *layout, const Block *block, ImpExp *most) {
    ImpBuilder *b = layout->nest->b;
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        if (!stm_any(s, stm_is_bulky, NULL)) continue;
        if (s->kind == STM_LOOP)
            most = heaviest_in(layout, s->loop.body, most);
        else if (s->kind == STM_IF)
            most = heaviest_in(layout, s->branch.arms[1],
                               heaviest_in(layout, s->branch.arms[0], most));
        else
            most = capped(b, imp_max(b, most, work_of(layout, s)));
    }
    return most;
}

ImpExp *row_work(const RowLayout *layout) {
    Nest *n = layout->nest;
    ImpExp *most = heaviest_in(layout, n->body.block, imp_i64(n->b, 1));
    EACH (i, n->body.outputs)
        most = capped(n->b, imp_max(n->b, most, work_of_copy(layout, n->body.outputs.at[i].value)));
    return most;
}

ImpExp *row_width(const RowLayout *layout) {
    ImpBuilder *b = layout->nest->b;
    ImpExp *most = imp_i64(b, 1);
    EACH (i, layout->pars) {
        ImpExp *width = imp_i64(b, 1);
        for (Stm *level = layout->pars.at[i]; level; level = row_inner_map(layout, level))
            width = product(b, width, largest_or(layout, level->par.width, GUESSED_WIDTH));
        most = gen_let(b, "width", imp_max(b, most, width));
    }
    return most;
}
