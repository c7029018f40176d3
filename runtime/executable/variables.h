// variables.h: a server's named values, and the types that they can have.
#ifndef ARRC_RUNTIME_EXECUTABLE_VARIABLES_H
#define ARRC_RUNTIME_EXECUTABLE_VARIABLES_H

#include "runtime/handle.h"

typedef struct ArrVariable {
    struct ArrVariable *next;
    char *name;
    ArrHandle *value; // NULL while the command that makes it runs.
} ArrVariable;

typedef struct {
    ArrContext *ctx;
    ArrVariable *first; // The newest.
} ArrVariables;

// Every primitive type, and then the program's others; NULL after the last.
const ArrType *arr_type_at(const ArrProgram *program, int position);

// Whatever fails here leaves a message in the context, and returns NULL or false.
const ArrType *arr_type_named(ArrVariables *v, const char *name);
// The name must be new.
ArrVariable *arr_variable_add(ArrVariables *v, const char *name);
ArrVariable *arr_variable_named(ArrVariables *v, const char *name);
// Its value, which must not have been consumed.
ArrHandle *arr_variable_read(ArrVariables *v, const char *name);
bool arr_variable_rename(ArrVariables *v, ArrVariable *variable, const char *name);
void arr_variable_remove(ArrVariables *v, ArrVariable *variable);

#endif
