// fuse.h: the rules of fusion, which fuse.c applies in rounds.
#ifndef ARRC_OPT_FUSE_H
#define ARRC_OPT_FUSE_H

#include "compiler/core/core.h"

typedef struct {
    Program *program;
    // Why an array is still made. Only the last round's are reported, since a later round may
    // succeed.
    VEC(Remark) refusals;
} Fusion;

// `reason` must outlive the compilation, as a string literal does.
void fusion_refuse(Fusion *f, Span span, const char *reason);

// Each is true if it changed the program, which then has dead code.

// Joins a par with those of equal width that read its rows only at their own index.
bool fuse_merge(Fusion *f);
// The same, and also joins pars that are independent of each other.
bool fuse_merge_siblings(Fusion *f);
// Replaces reads of a par's rows by the code that computes the element.
bool fuse_substitute(Fusion *f);
// Makes a par that only reduces or emits what a filter kept apply the filter's test itself.
bool fuse_filters(Fusion *f);
// Makes a filter apply a light map of what it keeps.
bool fuse_filtered_maps(Fusion *f);
// Splits a par that only emits or reduces what it reads from a concatenation into one for each
// half.
bool fuse_concatenations(Fusion *f);
// Splits a concatenation of which a part must be made anyway, so that it can be made in place.
bool fuse_concatenated_parts(Fusion *f);
// Makes pars that read a scan one place back, or backward, read it at their own index.
bool fuse_prefixes(Fusion *f);

// Builds one par from several of equal width, given in program order, and reuses their parts.
Stm *join_pars(Program *p, Stms members);
// Builds a par that computes the totals of a scan by reduction, and takes over those results.
Stm *split_scan_totals(Program *p, Stm *par);

#endif
