// lower.h: turns planned Core into Imp. It chooses no levels and moves no code.
#ifndef ARRC_LOWER_LOWER_H
#define ARRC_LOWER_LOWER_H

#include "backend_gpu/imp/imp.h"
#include "backend_gpu/target.h"
#include "compiler/core/core.h"

ImpProgram *lower_program(Program *p, Target target);

#endif
