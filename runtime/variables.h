// variables.h: a server's named values, and the types that they can have.
#ifndef ARRC_RUNTIME_VARIABLES_H
#define ARRC_RUNTIME_VARIABLES_H

#include "runtime/buffer.h"
#include "runtime/leaves.h"

// A type is one port, or the tuple of an entry point's results.
typedef struct {
    char *name;
    const ArrPort *parts;
    int part_count;
} ArrVariableType;

typedef struct ArrVariable {
    struct ArrVariable *next;
    char *name;
    const ArrVariableType *type;
    ArrLeaves leaves;
    bool consumed;
} ArrVariable;

typedef struct {
    ArrContext *ctx;
    ArrVariableType *types; // Every primitive type, and those of the entry points.
    int type_count;
    ArrVariable *first; // The newest.
} ArrVariables;

// Whatever fails here leaves a message in the context, and returns NULL or false.
bool arr_variables_new(ArrVariables *v, ArrContext *ctx);
void arr_variables_free(ArrVariables *v);

const ArrVariableType *arr_type_named(ArrVariables *v, const char *name);
const ArrVariableType *arr_type_of_results(ArrVariables *v, const ArrEntry *entry);

// Its leaves are unset. The name must be new.
ArrVariable *arr_variable_add(ArrVariables *v, const char *name, const ArrVariableType *type);
ArrVariable *arr_variable_named(ArrVariables *v, const char *name);
// As arr_variable_named, but it must not have been consumed.
ArrVariable *arr_variable_to_read(ArrVariables *v, const char *name);
bool arr_variable_rename(ArrVariables *v, ArrVariable *variable, const char *name);
void arr_variable_remove(ArrVariables *v, ArrVariable *variable);

#endif
