// server.h: what the files of the server's commands share.
#ifndef ARRC_RUNTIME_EXECUTABLE_SERVER_H
#define ARRC_RUNTIME_EXECUTABLE_SERVER_H

#include "runtime/executable/variables.h"

typedef struct {
    ArrContext *ctx;
    FILE *out;
    ArrVariables variables;
    char **words; // Those after the command's name.
    int word_count;
    void **parts; // Room for a pointer to each word's value.
} ArrServer;

// A table of commands ends with a row of zeros.
typedef struct {
    const char *name;
    bool (*run)(ArrServer *);
    int words;
    bool takes_more, adds_variables;
} ArrServerCommand;

#define COMMAND(word, ...)                                                                         \
    { #word, command_##word, __VA_ARGS__ }
#define REFUSE(s, ...) (arr_error((s)->ctx, ARR_SYSTEM_ERROR, __VA_ARGS__), false)

// server_values.c
extern const ArrServerCommand arr_server_value_commands[];
// The variable's value, if it has the type.
ArrHandle *arr_server_read_as(ArrServer *s, const char *name, const ArrType *type);

#endif
