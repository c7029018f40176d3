// interpreted.h: the reference interpreter dressed as a generated program, so that it has an
// executable's flags, value formats and server protocol.
#ifndef ARRC_DRIVER_COMMAND_INTERPRETED_H
#define ARRC_DRIVER_COMMAND_INTERPRETED_H

#include "driver/command/compile.h"

// `compile` holds Core; `arguments` start with a name for the program.
ExitStatus interpreted_main(Compile *compile, bool as_server, Words arguments);

#endif
