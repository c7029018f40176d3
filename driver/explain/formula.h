// formula.h: the host's scalar expressions as a user would read them. The compiler's own variables
// give way to what they stand for, and named sizes to their values.
#ifndef ARRC_DRIVER_EXPLAIN_FORMULA_H
#define ARRC_DRIVER_EXPLAIN_FORMULA_H

#include "driver/explain/explain.h"

// What the host code walked so far has defined.
typedef struct {
    Arena *arena;
    const ArrContext *sizes;
    Map meanings; // By variable.
    Map assigned; // The variables that change.
} Formulas;

// Call this before the statements of a function, and the next on each of them in order.
void formulas_enter(Formulas *f, ImpBlock *body);
void formulas_learn(Formulas *f, const ImpStm *s);
// Lets an unnamed dimension of an entry point's argument read as "length xs".
void formulas_name_dimensions(Formulas *f, const ImpFunction *entry);
void formulas_define(Formulas *f, const ImpVar *var, const ImpExp *value);

int64_t formula_size(const Formulas *f, const ImpSize *size);
bool formula_value(const Formulas *f, const ImpExp *e, int64_t *value);
// NULL if it is too long to help.
const char *formula_text(const Formulas *f, const ImpExp *e);
// "m >= 32", for a comparison with a threshold.
const char *formula_threshold(const Formulas *f, const ImpStm *comparison);
// Adds the thresholds that it compares with to the list.
const char *formula_condition(const Formulas *f, const ImpExp *e, SizeUses *thresholds);
// The words of a size's name between its family and its class: "items per lane". May be empty.
const char *size_qualifier(Arena *arena, const ImpSize *size);

#endif
