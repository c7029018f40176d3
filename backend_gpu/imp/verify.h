// verify.h: what the parts of the verifier share.
#ifndef ARRC_IMP_VERIFY_H
#define ARRC_IMP_VERIFY_H

#include "backend_gpu/imp/visit.h"

// Keeps only the first problem, so checks can go on after one without guarding against it.
typedef struct {
    ImpProgram *program;
    Arena *arena;
    ImpProblem problem;
    Span span;   // Of what is being checked.
    Map callees; // What is known of the functions that kernels call.
} Verifier;

// Returns `holds`.
bool verify_that(Verifier *v, bool holds, const char *format, ...) PRINTF_LIKE(3);
static inline const char *verify_name(const ImpVar *var) { return var->name ? var->name : "t"; }

// The types of one statement's operands, without its nested blocks.
void verify_types(Verifier *v, ImpStm *s);
void verify_entry_signature(Verifier *v, const ImpFunction *f);
// `can_fail` says whether threads may skip attempts that others of their block run.
void verify_uniformity(Verifier *v, ImpKernel *kernel, bool can_fail);

#endif
