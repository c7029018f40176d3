// column_scans.c: a scan of columns yields each column as a row, and a copy often turns those back.
// Lowering lays such a result out by columns anyway, so the view can stand for the copy.
//
//   t = par grid j { par grid i { scan a[i, j] } }; b = copy (transpose t)   =>   b = transpose t
#include "backend_gpu/plan/steps.h"

static void count_use(Visitor *v, Value **slot) {
    if (value_is_array(*slot)) ++*(size_t *)value_record(v->data, *slot);
}

static bool is_scan_kernel(const Stm *s) {
    if (!s || !stm_is_grid(s)) return false;
    while (par_next_level(s)) s = par_next_level(s);
    return par_scan(s) != NULL;
}

// Whether each element is there once, so that an update of the view changes one place.
static bool only_permutes(const Stm *view) {
    size_t rank = view->view.array->type.rank, seen = 0;
    for (size_t axis = 0; axis < rank; axis++)
        EACH (d, view->view.view.steps) {
            ViewStep step = view->view.view.steps.at[d];
            if (step.axis != axis) continue;
            seen += value_is_int(step.stride, 1) && same_extent(view->results.at[0]->type.dims[d],
                                                                view->view.array->type.dims[axis]);
            break;
        }
    return seen == rank && view->view.view.steps.len == rank;
}

static void drop_copies(Visitor *v, Block *block) {
    ValueTable *uses = v->data;
    Map own = {0}; // The results of this block's scans, and views that alone use one.
    Arena *scratch = uses->program->c->scratch;
    EACH (i, block->stms) {
        Stm *s = block->stms.at[i];
        const Value *operand = s->kind == STM_VIEW   ? s->view.array
                               : s->kind == STM_COPY ? s->operand
                                                     : NULL;
        bool takes_over =
            operand && map_get(&own, operand) && *(size_t *)value_record(uses, operand) == 1;
        if (takes_over && s->kind == STM_COPY)
            forward_result(s, s->operand);
        else if (is_scan_kernel(s) || (takes_over && only_permutes(s)))
            EACH (k, s->results) map_add(scratch, &own, s->results.at[k]);
        else if (!stm_is_grid(s))
            stm_visit(v, s);
    }
}

void plan_column_scans(Program *p) {
    ValueTable uses = value_table(p, sizeof(size_t));
    program_visit(p, block_visit,
                  &(Visitor){.use = count_use, .block = block_visit, .data = &uses});
    Visitor v = {.block = drop_copies, .data = &uses};
    EACH (i, p->functions) drop_copies(&v, p->functions.at[i]->body);
}
