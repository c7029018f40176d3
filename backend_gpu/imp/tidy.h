// tidy.h: the steps of imp_finish that have files of their own.
#ifndef ARRC_IMP_TIDY_H
#define ARRC_IMP_TIDY_H

#include "backend_gpu/imp/intervals.h"
#include "backend_gpu/imp/visit.h"

void imp_remove_dead_code(ImpProgram *p);
void imp_narrow(ImpProgram *p, ImpIntervals *intervals);
void imp_multiply_for_division(ImpProgram *p, const ImpIntervals *intervals);
void imp_propagate_copies(ImpProgram *p);
void imp_fold_temporaries(ImpProgram *p);

// Whether its operands may be an array's length, and so must stay functions of sizes.
static inline bool imp_is_static(const ImpStm *s) {
    return s->var && (s->var->constant || s->var->is_memory);
}

#endif
