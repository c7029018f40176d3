// arguments.h: command lines, for executables and for arrc itself. getopt_long keeps its state in
// globals, and takes no help text; this takes a table, and keeps its state in a cursor.
#ifndef ARRC_RUNTIME_EXECUTABLE_ARGUMENTS_H
#define ARRC_RUNTIME_EXECUTABLE_ARGUMENTS_H

#include <stdio.h>

#include "runtime/buffer.h"

// A table of flags ends with a row of zeros.
typedef struct {
    int id;            // Above 0.
    char letter;       // 0 if it has no short form.
    const char *name;  // Without the dashes.
    const char *value; // What the help calls its value; NULL if it takes none.
    const char *help;  // NULL for another spelling, which the help leaves out.
} ArrFlag;

// Start one with the words that follow the command's name.
typedef struct {
    char **next, **end;
    const char *value;   // The flag's value, or the operand.
    const ArrFlag *flag; // The flag just read.
    const char *letters; // What is left of a group such as -bn.
    bool only_operands;  // After "--".
    char error[256];
} ArrArguments;

enum { ARR_ARGUMENTS_END = 0, ARR_ARGUMENT_OPERAND = -1, ARR_ARGUMENT_BAD = -2 };

// A flag's id, or one of the above. `tables` ends with NULL. Values may be written -x V, -xV,
// --name V or --name=V.
int arr_next_argument(ArrArguments *args, const ArrFlag *const *tables);
void arr_print_flags(FILE *out, const ArrFlag *const *tables);

#endif
