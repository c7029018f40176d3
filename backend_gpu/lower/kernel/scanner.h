// scanner.h: a nest with a scan, parted into the code before the scan and the code after it.
#ifndef ARRC_LOWER_KERNEL_SCANNER_H
#define ARRC_LOWER_KERNEL_SCANNER_H

#include "backend_gpu/lower/kernel/filter.h"

typedef struct {
    Nest *n;
    const Stm *scan;
    Operator op;
    // Within a tile. A scan that counts has two counts in each word, and adds its carry last.
    Operator local;
    bool counts;
    ImpExps held; // The neutral element, in the types that a tile holds.
    Stage before, after;
    Values live;       // Scalars that go from the one to the other.
    bool exclusive;    // Whether a tile holds exclusive prefixes, from which inclusive ones follow.
    bool has_operands; // Whether they are live too.
    bool *needed;      // For each component, whether the code after the scan uses its prefix.
    Filter filter;
    Team team;
    Tile tile;
} Scanner;

// Fills in the stages and what passes between them, given the nest, the scan and its operator.
void scanner_part_body(Scanner *s);
// The code after the scan, less the filter's emit.
Stage scanner_unfiltered(const Scanner *s);
Values scanner_operands_and(const Scanner *s, Values more);
// Either may be empty.
void scanner_bind_prefixes(const Scanner *s, ImpExps inclusive, ImpExps exclusive);
// Runs both stages for the current item, adds it to the variables `carry`, and returns `wanted`.
ImpExps scanner_run_item(Scanner *s, const Stage *before, const Stage *after, Values wanted,
                         ImpExps carry);

// scan_alone.c: a block of one thread scans its team's chunk, and adds it to `carry`.
void scan_alone(Scanner *s, ImpExps carry);

#endif
