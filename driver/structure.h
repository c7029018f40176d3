// structure.h: how many of each construct a compiled program has, which `structure` tests pin.
#ifndef ARRC_DRIVER_STRUCTURE_H
#define ARRC_DRIVER_STRUCTURE_H

#include "driver/pipeline.h"

// A line "name count" for each kind of Core statement, and for `reduce`, `function` and `kernel`.
void structure_print(Text *out, const Products *products);

#endif
