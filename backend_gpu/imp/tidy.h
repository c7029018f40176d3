// tidy.h: the steps of imp_finish that have files of their own.
#ifndef ARRC_IMP_TIDY_H
#define ARRC_IMP_TIDY_H

#include "backend_gpu/imp/visit.h"

void imp_remove_dead_code(ImpProgram *p);
void imp_propagate_copies(ImpProgram *p);
void imp_fold_temporaries(ImpProgram *p);

#endif
