// spelling.h: the words of Imp's text form, shared by the printer, the parser and messages.
#ifndef ARRC_IMP_SPELLING_H
#define ARRC_IMP_SPELLING_H

#include "backend_gpu/imp/imp.h"

// Each is indexed by its enum and ends with NULL.
extern const char *const imp_space_words[],
    *const imp_size_class_words[], *const imp_atomic_words[],
                                       *const imp_fence_words[],
                                           *const imp_query_words[],
                                               *const imp_shuffle_words[],
                                                   *const imp_vote_words[],
                                                       *const imp_use_words[],
                                                           *const imp_entry_kind_words[],
                                                               *const imp_statement_words[];

// Comparisons bind loosest and do not chain; the other operators associate to the left.
enum { IMP_LOOSEST = 1, IMP_COMPARISON = 3, IMP_PREFIX = 8 };
typedef struct {
    const char *symbol; // NULL for an operation that is written as a call.
    int precedence;
} ImpOperator;
// Booleans spell `and` and `or` apart, so that they can bind looser than comparisons.
ImpOperator imp_operator(PrimOp op, bool on_booleans);

// Whether a variable cannot have this name.
bool imp_is_reserved(const char *word);

#endif
