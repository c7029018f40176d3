// costly_items.c: fusion computes an array's elements again in each reader when that is cheaper
// than a trip through global memory. A row that stays on chip is cheaper to keep:
//
//   s = par j { exp a[j] } reduce add;   =>   e, s = par j { x = exp a[j]; yield x, x } reduce add;
//   par j { exp a[j] / s }                    par j { e[j] / s }
#include "backend_gpu/plan/versions.h"

enum { MOST_COMPARED_PAIRS = 1 << 14, MOST_DEPTH = 32 };

typedef struct {
    const Stm *earlier, *later;
    size_t *budget; // Of comparisons, for the whole row.
} Pair;

// Whether the two are computed alike from their pars' indices.
static bool same_item(const Pair *pair, const Value *x, const Value *y, size_t depth) {
    if (x == y || (x == par_index(pair->earlier) && y == par_index(pair->later))) return true;
    const Stm *s = x->def, *t = y->def;
    if (!s || !t || s->kind != t->kind || x->type.elem != y->type.elem) return false;
    if (!*pair->budget || depth == MOST_DEPTH) return false;
    --*pair->budget;
    if (s->kind == STM_INDEX && s->index.array == t->index.array) {
        EACH (i, s->index.indices)
            if (!same_item(pair, s->index.indices.at[i], t->index.indices.at[i], depth + 1))
                return false;
        return true;
    }
    if (s->kind != STM_PRIM || s->prim.op != t->prim.op) return false;
    for (size_t i = 0; i < prim_info(s->prim.op)->arity; i++)
        if (!same_item(pair, s->prim.args[i], t->prim.args[i], depth + 1)) return false;
    return true;
}

static bool is_costly(const Stm *s) {
    return s->kind == STM_PRIM && prim_info(s->prim.op)->flags & PRIM_COSTLY && !s->guards.len;
}

static void insert(Arena *arena, Values *list, size_t position, Value *v) {
    *list = values_concat(arena, *list, VALUES(v));
    for (size_t i = list->len - 1; i > position; i--) list->at[i] = list->at[i - 1];
    list->at[position] = v;
}

// The array of the par's items `v`, which it is made to yield; NULL if it does already.
static Value *array_of_items(Builder *b, Stm *par, Value *v) {
    for (size_t row = 0; row < par->par.row_count; row++)
        if (par->par.body->yields.at[row] == v) return NULL; // A later statement may kill it.
    Value *array =
        core_value(b->program, core_rows_type(b->program, par->par.width, v->type), v->name);
    array->def = par;
    insert(b->arena, &par->results, par->par.row_count, array);
    insert(b->arena, &par->par.body->yields, par->par.row_count++, v);
    return array;
}

static void read_from_earlier(Builder *b, const Pair *pair, Stm *earlier, Stm *s) {
    Stms stms = earlier->par.body->stms;
    EACH (i, stms) {
        if (!is_costly(stms.at[i]) || !*pair->budget) continue;
        --*pair->budget;
        if (!same_item(pair, stms.at[i]->results.at[0], s->results.at[0], 0)) continue;
        Value *array = array_of_items(b, earlier, stms.at[i]->results.at[0]);
        if (!array) return;
        s->kind = STM_INDEX;
        s->index.array = array;
        s->index.indices = values_copy(b->arena, VALUES(par_index(pair->later)));
        return;
    }
}

void share_costly_items(Builder *b, Block *row) {
    size_t budget = MOST_COMPARED_PAIRS;
    Stm *earlier = NULL;
    EACH (i, row->stms) {
        Stm *later = row->stms.at[i];
        if (later->kind != STM_PAR) continue;
        if (earlier && same_extent(earlier->par.width, later->par.width) && !par_scan(earlier)) {
            Pair pair = {earlier, later, &budget};
            // The last come first, so that one array stands for all that leads to it.
            EACH_REVERSE (k, later->par.body->stms) {
                Stm *s = later->par.body->stms.at[k];
                if (is_costly(s)) read_from_earlier(b, &pair, earlier, s);
            }
        }
        earlier = later;
    }
}
