// structure.h: how many of each construct a program has, which `structure` tests pin.
#ifndef ARRC_DRIVER_COMMAND_STRUCTURE_H
#define ARRC_DRIVER_COMMAND_STRUCTURE_H

#include "compiler/core/core.h"

// A line "name count" for each construct that core_count knows.
void structure_print(Text *out, Program *p);

#endif
