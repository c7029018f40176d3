// variables.c: see variables.h.
#include "runtime/variables.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/context.h"
#include "runtime/value.h"

#define SCALAR_PORT(prim, text)                                                                    \
    {                                                                                              \
        .type_name = text, .leaf_count = 1, .leaves = &(const ArrLeafType) { prim, 0 }             \
    }
static const ArrPort scalar_ports[ARR_PRIM_COUNT] = {
    SCALAR_PORT(ARR_I8, "i8"),   SCALAR_PORT(ARR_I16, "i16"), SCALAR_PORT(ARR_I32, "i32"),
    SCALAR_PORT(ARR_I64, "i64"), SCALAR_PORT(ARR_U8, "u8"),   SCALAR_PORT(ARR_U16, "u16"),
    SCALAR_PORT(ARR_U32, "u32"), SCALAR_PORT(ARR_U64, "u64"), SCALAR_PORT(ARR_F16, "f16"),
    SCALAR_PORT(ARR_F32, "f32"), SCALAR_PORT(ARR_F64, "f64"), SCALAR_PORT(ARR_BOOL, "bool"),
};

// The caller frees it.
static char *name_of_parts(const ArrPort *parts, int count) {
    ArrBuffer name = {0};
    arr_buffer_put(&name, count == 1 ? "" : "(");
    for (int i = 0; i < count; i++)
        arr_buffer_format(&name, "%s%s", i > 0 ? ", " : "", parts[i].type_name);
    arr_buffer_put(&name, count == 1 ? "" : ")");
    if (name.exhausted) arr_buffer_free(&name);
    return name.at;
}

static const ArrVariableType *find_type(const ArrVariables *v, const char *name) {
    for (int i = 0; i < v->type_count; i++)
        if (strcmp(v->types[i].name, name) == 0) return &v->types[i];
    return NULL;
}

static bool add_type(ArrVariables *v, const ArrPort *parts, int count) {
    char *name = name_of_parts(parts, count);
    if (!name) return false;
    if (find_type(v, name))
        free(name);
    else
        v->types[v->type_count++] = (ArrVariableType){name, parts, count};
    return true;
}

static bool add_each_type(ArrVariables *v, const ArrPort *ports, int count) {
    for (int i = 0; i < count; i++)
        if (!add_type(v, &ports[i], 1)) return false;
    return true;
}

bool arr_variables_new(ArrVariables *v, ArrContext *ctx) {
    const ArrEntry *entries = ctx->program->entries;
    int entry_count = ctx->program->entry_count, most = ARR_PRIM_COUNT;
    for (int i = 0; i < entry_count; i++)
        most += entries[i].param_count + entries[i].result_count + 1;
    *v = (ArrVariables){.ctx = ctx, .types = calloc((size_t)most, sizeof *v->types)};
    bool added = v->types && add_each_type(v, scalar_ports, ARR_PRIM_COUNT);
    // Results first: a tuple's parts are known there, while as a parameter it is opaque.
    for (int i = 0; i < entry_count && added; i++)
        added = add_type(v, entries[i].results, entries[i].result_count);
    for (int i = 0; i < entry_count && added; i++)
        added = add_each_type(v, entries[i].params, entries[i].param_count) &&
                add_each_type(v, entries[i].results, entries[i].result_count);
    if (!added) arr_complain_of_memory(&ctx->error);
    return added;
}

void arr_variables_free(ArrVariables *v) {
    while (v->first) arr_variable_remove(v, v->first);
    for (int i = 0; i < v->type_count; i++) free(v->types[i].name);
    free(v->types);
}

const ArrVariableType *arr_type_named(ArrVariables *v, const char *name) {
    const ArrVariableType *type = find_type(v, name);
    if (!type) arr_error(v->ctx, ARR_SYSTEM_ERROR, "no entry point uses the type %s", name);
    return type;
}

const ArrVariableType *arr_type_of_results(ArrVariables *v, const ArrEntry *entry) {
    char *name = name_of_parts(entry->results, entry->result_count);
    const ArrVariableType *type = name ? find_type(v, name) : NULL;
    if (!type) arr_complain_of_memory(&v->ctx->error);
    free(name);
    return type;
}

static ArrVariable *find_variable(const ArrVariables *v, const char *name) {
    ArrVariable *variable = v->first;
    while (variable && (!variable->name || strcmp(variable->name, name) != 0))
        variable = variable->next;
    return variable;
}

bool arr_variable_rename(ArrVariables *v, ArrVariable *variable, const char *name) {
    if (find_variable(v, name)) {
        arr_error(v->ctx, ARR_SYSTEM_ERROR, "the variable %s already exists", name);
        return false;
    }
    char *copy = strdup(name);
    if (!copy) {
        arr_complain_of_memory(&v->ctx->error);
        return false;
    }
    free(variable->name);
    variable->name = copy;
    return true;
}

ArrVariable *arr_variable_add(ArrVariables *v, const char *name, const ArrVariableType *type) {
    ArrVariable *variable = calloc(1, sizeof *variable);
    if (!variable) {
        arr_complain_of_memory(&v->ctx->error);
        return NULL;
    }
    *variable = (ArrVariable){.next = v->first, .type = type};
    v->first = variable;
    if (arr_variable_rename(v, variable, name) &&
        arr_leaves_new(v->ctx, type->parts, type->part_count, &variable->leaves) == ARR_OK)
        return variable;
    arr_variable_remove(v, variable);
    return NULL;
}

ArrVariable *arr_variable_named(ArrVariables *v, const char *name) {
    ArrVariable *variable = find_variable(v, name);
    if (!variable) arr_error(v->ctx, ARR_SYSTEM_ERROR, "there is no variable %s", name);
    return variable;
}

ArrVariable *arr_variable_to_read(ArrVariables *v, const char *name) {
    ArrVariable *variable = arr_variable_named(v, name);
    if (!variable || !variable->consumed) return variable;
    arr_error(v->ctx, ARR_SYSTEM_ERROR, "the variable %s has been consumed", name);
    return NULL;
}

void arr_variable_remove(ArrVariables *v, ArrVariable *variable) {
    ArrVariable **link = &v->first;
    while (*link != variable) link = &(*link)->next;
    *link = variable->next;
    arr_leaves_free(v->ctx, &variable->leaves);
    free(variable->name);
    free(variable);
}
