// interrupt.h: lets a long command finish in good order after Ctrl-C or SIGTERM. A second Ctrl-C
// ends it at once.
#ifndef ARRC_DRIVER_COMMAND_INTERRUPT_H
#define ARRC_DRIVER_COMMAND_INTERRUPT_H

#include <stdbool.h>

void interrupt_catch(void);
// Only after interrupt_catch.
bool interrupt_has_come(void);

#endif
