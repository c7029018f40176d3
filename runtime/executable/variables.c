// variables.c: see variables.h.
#include "runtime/executable/variables.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/value.h"

#define SCALAR_TYPE(prim, text)                                                                    \
    {                                                                                              \
        .name = text, .leaf_count = 1, .leaves = (const ArrLeafType[]) {                           \
            { prim, 0 }                                                                            \
        }                                                                                          \
    }
static const ArrType scalar_types[ARR_PRIM_COUNT] = {
    SCALAR_TYPE(ARR_I8, "i8"),   SCALAR_TYPE(ARR_I16, "i16"), SCALAR_TYPE(ARR_I32, "i32"),
    SCALAR_TYPE(ARR_I64, "i64"), SCALAR_TYPE(ARR_U8, "u8"),   SCALAR_TYPE(ARR_U16, "u16"),
    SCALAR_TYPE(ARR_U32, "u32"), SCALAR_TYPE(ARR_U64, "u64"), SCALAR_TYPE(ARR_F16, "f16"),
    SCALAR_TYPE(ARR_F32, "f32"), SCALAR_TYPE(ARR_F64, "f64"), SCALAR_TYPE(ARR_BOOL, "bool"),
};

const ArrType *arr_type_at(const ArrProgram *program, int position) {
    if (position < ARR_PRIM_COUNT) return &scalar_types[position];
    position -= ARR_PRIM_COUNT;
    for (const ArrType *type = program->types; type < program->types + program->type_count; type++)
        if (!type->is_payload && !arr_type_is_scalar(type) && position-- == 0) return type;
    return NULL;
}

const ArrType *arr_type_named(ArrVariables *v, const char *name) {
    const ArrProgram *program = v->ctx->program;
    for (int i = 0; i < ARR_PRIM_COUNT; i++)
        if (strcmp(scalar_types[i].name, name) == 0) return &scalar_types[i];
    for (int i = 0; i < program->type_count; i++)
        if (!program->types[i].is_payload && strcmp(program->types[i].name, name) == 0)
            return &program->types[i];
    arr_error(v->ctx, ARR_SYSTEM_ERROR, "no entry point uses the type %s", name);
    return NULL;
}

static ArrVariable *find_variable(const ArrVariables *v, const char *name) {
    ArrVariable *variable = v->first;
    while (variable && strcmp(variable->name, name) != 0) variable = variable->next;
    return variable;
}

static char *copy_new_name(ArrVariables *v, const char *name) {
    if (find_variable(v, name)) {
        arr_error(v->ctx, ARR_SYSTEM_ERROR, "the variable %s already exists", name);
        return NULL;
    }
    char *copy = strdup(name);
    if (!copy) arr_complain_of_memory(&v->ctx->error);
    return copy;
}

bool arr_variable_rename(ArrVariables *v, ArrVariable *variable, const char *name) {
    char *copy = copy_new_name(v, name);
    if (!copy) return false;
    free(variable->name);
    variable->name = copy;
    return true;
}

ArrVariable *arr_variable_add(ArrVariables *v, const char *name) {
    char *copy = copy_new_name(v, name);
    if (!copy) return NULL;
    ArrVariable *variable = malloc(sizeof *variable);
    if (!variable) {
        free(copy);
        arr_complain_of_memory(&v->ctx->error);
        return NULL;
    }
    *variable = (ArrVariable){.next = v->first, .name = copy};
    return v->first = variable;
}

ArrVariable *arr_variable_named(ArrVariables *v, const char *name) {
    ArrVariable *variable = find_variable(v, name);
    if (variable && variable->value) return variable;
    arr_error(v->ctx, ARR_SYSTEM_ERROR, "there is no variable %s", name);
    return NULL;
}

ArrHandle *arr_variable_read(ArrVariables *v, const char *name) {
    const ArrVariable *variable = arr_variable_named(v, name);
    if (variable && !variable->value->is_consumed) return variable->value;
    if (variable) arr_error(v->ctx, ARR_SYSTEM_ERROR, "the variable %s has been consumed", name);
    return NULL;
}

void arr_variable_remove(ArrVariables *v, ArrVariable *variable) {
    ArrVariable **link = &v->first;
    while (*link != variable) link = &(*link)->next;
    *link = variable->next;
    arr_handle_free(v->ctx, variable->value);
    free(variable->name);
    free(variable);
}
