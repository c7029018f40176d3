// operators.c: tidies the operators of reductions and scans. A tuple whose parts do not depend on
// each other becomes several combiners, so that unused parts go and each gets its best kernel; and
// an operator that is its own mirror image is marked as commuting.
#include "compiler/opt/array_operators.h"
#include "compiler/opt/operator_parts.h"
#include "compiler/opt/opt.h"
#include "compiler/opt/rewrite.h"

enum { MOST_PARTS = 64, MOST_MIRROR_STEPS = 2000 };

typedef struct {
    Program *program;
    Arena *scratch;
    ValueTable dependents; // For a value in an operator: whether it depends on the operands.
} Tidier;

typedef struct {
    Values params;
    size_t steps;
} Mirror;

// Whether `y` is `x` with the operator's two operands exchanged.
static bool mirrors(Mirror *m, const Value *x, const Value *y, Tidier *t);

static bool *depends(Tidier *t, const Value *v) { return value_record(&t->dependents, v); }

static bool mirrors_prim(Mirror *m, const Stm *x, const Stm *y, Tidier *t) {
    const PrimInfo *info = prim_info(x->prim.op);
    if (x->prim.op != y->prim.op || x->results.at[0]->type.elem != y->results.at[0]->type.elem)
        return false;
    if (info->flags & PRIM_COMMUTES && mirrors(m, x->prim.args[0], y->prim.args[1], t) &&
        mirrors(m, x->prim.args[1], y->prim.args[0], t))
        return true;
    for (size_t i = 0; i < info->arity; i++)
        if (!mirrors(m, x->prim.args[i], y->prim.args[i], t)) return false;
    return true;
}

static bool mirrors(Mirror *m, const Value *x, const Value *y, Tidier *t) {
    if (!m->steps) return false;
    m->steps--;
    if (!*depends(t, x)) return x == y;
    EACH (i, m->params) {
        if (x == m->params.at[i]) return y == m->params.at[(i + m->params.len / 2) % m->params.len];
    }
    return value_def(x, STM_PRIM) && value_def(y, STM_PRIM) && mirrors_prim(m, x->def, y->def, t);
}

// `if x < y then x else y` on integers is min or max, however it is written.
static bool is_extremum(Combiner combiner) {
    const Stm *choice = value_prim(combiner.op->yields.at[0], OP_SELECT);
    if (combiner.neutral.len != 1 || !choice || !prim_is_int(combiner.neutral.at[0]->type.elem))
        return false;
    const Stm *test = value_def(choice->prim.args[0], STM_PRIM);
    if (!test || (test->prim.op != OP_LT && test->prim.op != OP_LE)) return false;
    Value *const *params = combiner.op->params.at, *const * pairs[] = {test->prim.args,
                                                                       choice->prim.args + 1};
    for (size_t i = 0; i < 2; i++) {
        bool swapped = pairs[i][0] == params[1];
        if (pairs[i][0] != params[swapped] || pairs[i][1] != params[!swapped]) return false;
    }
    return true;
}

static void find_dependents(Tidier *t, Combiner combiner) {
    const Block *op = combiner.op;
    EACH (i, op->params) *depends(t, op->params.at[i]) = true;
    EACH (i, op->stms) {
        Stm *s = op->stms.at[i];
        bool any = s->kind == STM_FINISH;
        Values operands = stm_free_values(t->scratch, s);
        EACH (k, operands) any |= *depends(t, operands.at[k]);
        EACH (k, s->results) *depends(t, s->results.at[k]) = any;
    }
}

static bool commutes(Tidier *t, Combiner combiner) {
    Mirror mirror = {combiner.op->params, MOST_MIRROR_STEPS};
    if (is_extremum(combiner)) return true;
    find_dependents(t, combiner);
    EACH (i, combiner.op->yields) {
        if (!mirrors(&mirror, combiner.op->yields.at[i], combiner.op->yields.at[i], t))
            return false;
    }
    return true;
}

// The other positions are given their neutral elements, and their code dies.
static Combiner extract_part(Tidier *t, Builder *b, Combiner whole, const size_t *parts,
                             size_t part) {
    size_t width = whole.neutral.len;
    Combiner combiner = {.commutes = whole.commutes};
    Values args = {0}, kept = {0};
    build_open(b);
    EACH (i, whole.op->params) {
        Value *neutral = whole.neutral.at[i % width];
        PUSH(t->scratch, &args,
             parts[i % width] == part ? build_param(b, neutral->type, NULL) : neutral);
    }
    Values yields = build_inline(b, &(Map){0}, whole.op, args);
    EACH (i, yields) {
        if (parts[i] != part) continue;
        PUSH(t->scratch, &kept, yields.at[i]);
        PUSH(b->arena, &combiner.neutral, whole.neutral.at[i]);
    }
    combiner.op = build_close(b, kept);
    core_remove_dead_in(t->program, combiner.op);
    return combiner;
}

typedef VEC(size_t) Positions;

// `order` gets the old position of each value that the new combiners combine.
static Combiners split_combiners(Tidier *t, Combiners combiners, Positions *order) {
    Combiners split = {0};
    Builder b = builder_start(t->program, &(Block){0});
    EACH (i, combiners) {
        Combiner whole = combiners.at[i];
        size_t width = whole.neutral.len, first = order->len;
        const size_t *parts = combiner_parts(t->scratch, &whole);
        size_t count = 0;
        for (size_t k = 0; k < width; k++) count += parts[k] == k;
        if (count < 2 || count > MOST_PARTS) {
            PUSH(b.arena, &split, whole);
            for (size_t k = 0; k < width; k++) PUSH(t->scratch, order, first + k);
            continue;
        }
        for (size_t part = 0; part < width; part++) {
            if (parts[part] != part) continue;
            Combiner extracted = extract_part(t, &b, whole, parts, part);
            PUSH(b.arena, &split, extracted);
            for (size_t k = part; k < width; k++)
                if (parts[k] == part) PUSH(t->scratch, order, first + k);
        }
    }
    EACH (i, split) split.at[i].commutes |= commutes(t, split.at[i]);
    return split;
}

static void reorder(Tidier *t, Values list, size_t first, Positions order) {
    Values before = values_copy(t->scratch, values_slice(list, first, order.len));
    EACH (i, order) list.at[first + i] = before.at[order.at[i]];
}

static void tidy_par(Visitor *v, Stm *s) {
    Tidier *t = v->data;
    if (s->kind != STM_PAR) return;
    Positions order = {0};
    s->par.reductions = split_combiners(t, s->par.reductions, &order);
    reorder(t, s->par.body->yields, s->par.row_count, order);
    reorder(t, s->results, s->par.row_count, order);
    Stm *scan = par_scan(s);
    if (!scan) return;
    order.len = 0;
    scan->scan.combiners = split_combiners(t, scan->scan.combiners, &order);
    reorder(t, scan->scan.operands, 0, order);
    reorder(t, scan->results, 0, order);
    reorder(t, scan->results, order.len, order);
    reorder(t, s->results, s->par.body->yields.len, order);
}

static void tidy_operators(Program *p) {
    Tidier t = {p, p->c->scratch, value_table(p, sizeof(bool))};
    program_visit(p, block_visit, &(Visitor){.block = block_visit, .stm = tidy_par, .data = &t});
    arena_release(t.scratch);
}

// Each round takes one dimension off the array operators.
void core_operators(Program *p) {
    tidy_operators(p);
    while (lower_array_operators(p)) {
        core_simplify(p);
        tidy_operators(p);
    }
}
