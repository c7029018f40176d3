// host_blocks.c: the items of a few rows and many columns go through their loops in lockstep. The
// innermost loop is then along a row of memory, which a C compiler turns into vectors, and each
// element that it reads serves all the rows. Every item's result keeps its bits.
#include "backend_gpu/lower/tiling/host_blocks.h"

#include "backend_gpu/lower/tiling/lockstep.h"
#include "backend_gpu/plan/traits.h"

enum {
    ROWS = 8,
    COLUMNS = 256,
    MOST_STATE = 12,    // Scalars of an item in all its loops, which take room on the stack.
    MOST_ROW_COST = 64, // Each item repeats its row's own code.
};

typedef struct {
    Stms levels;          // One or two, outermost first.
    ImpExps first, count; // Of the block.
    ImpExps indices;      // Of the item that is open.
} Blocking;

static int64_t block_length(const Blocking *x, size_t level) {
    return level + 1 < x->levels.len ? ROWS : COLUMNS;
}

// The map that ends this one's body and makes all its rows, or NULL.
static Stm *map_of_rows(const Stm *map) {
    const Block *body = map->par.body;
    Stm *inner = body->stms.len ? LAST(body->stms) : NULL;
    if (!inner || inner->kind != STM_PAR || !par_is_map(inner) ||
        inner->results.len != body->yields.len)
        return NULL;
    EACH (i, body->yields)
        if (body->yields.at[i] != inner->results.at[i] ||
            map->results.at[i]->type.dims[1] != inner->par.width)
            return NULL;
    return inner;
}

static bool walks_column(const LockstepCode *copy, const Stm *loop, const Value *column) {
    EACH (i, loop->loop.body->stms) {
        const Stm *s = loop->loop.body->stms.at[i];
        if (s->kind != STM_INDEX || s->index.indices.len < 2 || LAST(s->index.indices) != column)
            continue;
        for (size_t axis = 0; axis + 1 < s->index.indices.len; axis++) {
            const Value *index = s->index.indices.at[axis];
            if (!index->is_constant && !map_get(&copy->varying, index)) return true;
        }
    }
    return false;
}

static bool suits(Arena *arena, const LockstepCode *copy, const Stm *innermost) {
    bool walks = false;
    size_t state = 0;
    EACH (i, copy->loops) {
        const Stm *loop = copy->loops.at[i];
        Values used = block_free_values(arena, loop->loop.body);
        state += loop->results.len;
        EACH (k, used) state += used.at[k]->def && map_get(&copy->varying, used.at[k]);
        walks |= walks_column(copy, loop, par_index(innermost));
    }
    return walks && state <= MOST_STATE && !par_is_short(innermost);
}

static ImpExp *open_items(Lockstep *steps) {
    Blocking *x = steps->data;
    ImpBuilder *b = steps->l->b;
    ImpExp *item = imp_i64(b, 0);
    EACH (level, x->levels) {
        ImpExp *offset = gen_open_for(b, "offset", NULL, x->count.at[level], NULL, false);
        x->indices.at[level] = gen_let(b, "i", imp_add(b, x->first.at[level], offset));
        lower_bind_scalar(steps->l, par_index(x->levels.at[level]), x->indices.at[level]);
        item = imp_add(b, imp_mul(b, item, imp_i64(b, block_length(x, level))), offset);
    }
    return item;
}

static void lower_blocks(Lowering *l, Blocking *x, const LockstepCode *copy) {
    ImpBuilder *b = l->b;
    Values results = x->levels.at[0]->results;
    EACH (i, results) lower_new_array(l, results.at[i]);
    int64_t items = 1;
    EACH (level, x->levels) {
        ImpExp *width = lower_scalar(l, x->levels.at[level]->par.width);
        ImpExp *length = imp_i64(b, block_length(x, level));
        ImpExp *first = gen_open_for(b, "first", NULL, width, length, false);
        PUSH(l->arena, &x->first, first);
        ImpExp *count = gen_let(b, "count", imp_min(b, imp_sub(b, width, first), length));
        PUSH(l->arena, &x->count, count);
        items *= block_length(x, level);
    }
    x->indices = exps_new(l->arena, x->levels.len);
    Lockstep steps = {l, copy->loops, imp_i64(b, items), open_items, x->levels.len, .data = x};
    lockstep_run_loops(&steps, copy->code->stms);
    ImpExps values = lockstep_compute(&steps, open_items(&steps), copy->code->yields);
    EACH (i, results) ref_write(b, lower_array(l, results.at[i]), x->indices.at, values.at[i]);
    lockstep_close(&steps);
    EACH (level, x->levels) gen_leave(b);
}

bool lower_map_in_blocks(Lowering *l, Stm *map, int64_t run_length) {
    if (l->target.has_device || !par_is_map(map)) return false;
    Blocking x = {0};
    Block code = {0};
    Values indices = {0};
    for (Stm *par = map; par && x.levels.len < 2; par = map_of_rows(par)) {
        // This replaces the map of rows, which comes last.
        code.stms.len -= x.levels.len;
        // The map of each row may still go in blocks.
        if (cost_of(code.stms) > MOST_ROW_COST) return false;
        PUSH(l->arena, &x.levels, par);
        PUSH(l->arena, &indices, par_index(par));
        PUSH_ALL(l->arena, &code.stms, par->par.body->stms);
        code.yields = par->par.body->yields;
    }
    // A row's check is due even if the row is empty.
    LockstepCode copy;
    if (block_contains(&code, STM_ASSERT) || block_contains(&code, STM_CALL) ||
        !lockstep_copy(&copy, l, &code, indices, run_length) ||
        !suits(l->arena, &copy, LAST(x.levels)))
        return false;
    lower_blocks(l, &x, &copy);
    program_remark(l->program, map->span, "tiling",
                   "runs in blocks, so that its items walk down their columns side by side");
    return true;
}
