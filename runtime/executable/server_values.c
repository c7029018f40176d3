// server_values.c: the server's commands that describe types, and that build and take apart arrays,
// records and sums.
#include <inttypes.h>
#include <string.h>

#include "runtime/executable/server.h"
#include "runtime/formats/literal.h"
#include "runtime/value.h"

static const char *kind_of(const ArrType *type) {
    if (type->element) return "array";
    switch (type->kind) {
    case ARR_KIND_PLAIN: return "primitive";
    case ARR_KIND_RECORD: return "record";
    case ARR_KIND_SUM: return "sum";
    default: return "opaque";
    }
}

// An array of records has fields, as a record does.
static bool has_kind(ArrServer *s, const ArrType *type, const char *kind) {
    if (strcmp(kind_of(type), kind) == 0) return true;
    if (type->kind == ARR_KIND_RECORD && strcmp(kind, "record") == 0) return true;
    return REFUSE(s, "the kind of %s is %s, not %s", type->name, kind_of(type), kind);
}

static const ArrType *type_of_kind(ArrServer *s, const char *name, const char *kind) {
    const ArrType *type = arr_type_named(&s->variables, name);
    return type && has_kind(s, type, kind) ? type : NULL;
}

static ArrHandle *value_of_kind(ArrServer *s, const char *name, const char *kind) {
    ArrHandle *value = arr_variable_read(&s->variables, name);
    return value && has_kind(s, value->type, kind) ? value : NULL;
}

ArrHandle *arr_server_read_as(ArrServer *s, const char *name, const ArrType *type) {
    ArrHandle *value = arr_variable_read(&s->variables, name);
    if (!value || arr_types_agree(value->type, type)) return value;
    arr_error(s->ctx, ARR_SYSTEM_ERROR, "expected a value of type %s, but %s has type %s",
              type->name, name, value->type->name);
    return NULL;
}

static bool add_field(ArrServer *s, const char *name, const ArrHandle *whole,
                      const ArrField *field) {
    ArrVariable *part = arr_variable_add(&s->variables, name);
    return part && arr_handle_project(s->ctx, whole, field, &part->value) == ARR_OK;
}

static bool has_field_count(ArrServer *s, const ArrType *type, int count) {
    return count == type->field_count ||
           REFUSE(s, "%s has %d fields, not %d", type->name, type->field_count, count);
}

static bool add_fields(ArrServer *s, char **names, int count, const ArrHandle *record) {
    bool done = has_field_count(s, record->type, count);
    for (int i = 0; done && i < count; i++)
        done = add_field(s, names[i], record, &record->type->fields[i]);
    return done;
}

// -1 if there is none.
static int field_named(ArrServer *s, const ArrType *type, const char *name) {
    for (int i = 0; i < type->field_count; i++)
        if (strcmp(type->fields[i].name, name) == 0) return i;
    arr_error(s->ctx, ARR_SYSTEM_ERROR, "%s has no %s %s", type->name,
              type->kind == ARR_KIND_SUM ? "variant" : "field", name);
    return -1;
}

static bool command_kind(ArrServer *s) {
    const ArrType *type = arr_type_named(&s->variables, s->words[0]);
    if (type) fprintf(s->out, "%s\n", kind_of(type));
    return type != NULL;
}

static bool command_copy(ArrServer *s) {
    const ArrHandle *value = arr_variable_read(&s->variables, s->words[1]);
    return value && add_field(s, s->words[0], value, &(ArrField){.type = value->type});
}

static bool command_rank(ArrServer *s) {
    const ArrType *type = type_of_kind(s, s->words[0], "array");
    if (type) fprintf(s->out, "%d\n", type->rank);
    return type != NULL;
}

static bool command_elemtype(ArrServer *s) {
    const ArrType *type = type_of_kind(s, s->words[0], "array");
    if (type) fprintf(s->out, "%s\n", type->element->name);
    return type != NULL;
}

static bool command_shape(ArrServer *s) {
    const ArrHandle *array = value_of_kind(s, s->words[0], "array");
    for (int d = 0; array && d < array->type->rank; d++)
        fprintf(s->out, "%" PRId64 "\n", array->leaves->shape[d]);
    return array != NULL;
}

// Reads a number for each of the type's dimensions, from the third word on.
static bool read_per_dimension(ArrServer *s, const ArrType *type, bool ends_line,
                               int64_t *numbers) {
    int given = s->word_count - 2;
    if (type->rank > ARR_MAX_RANK || given < type->rank || (ends_line && given > type->rank))
        return REFUSE(s, "%s needs %d %s", type->name, type->rank, ends_line ? "indices" : "sizes");
    for (int d = 0; d < type->rank; d++)
        if (!arr_parse_count(s->words[2 + d], &numbers[d]))
            return REFUSE(s, "%s is not a whole number from 0 up", s->words[2 + d]);
    return true;
}

static bool command_index(ArrServer *s) {
    const ArrHandle *array = value_of_kind(s, s->words[1], "array");
    int64_t indices[ARR_MAX_RANK];
    if (!array || !read_per_dimension(s, array->type, true, indices)) return false;
    ArrVariable *element = arr_variable_add(&s->variables, s->words[0]);
    return element && arr_array_index(s->ctx, array, indices, &element->value) == ARR_OK;
}

static bool command_set(ArrServer *s) {
    ArrHandle *array = value_of_kind(s, s->words[0], "array");
    const ArrHandle *element =
        array ? arr_server_read_as(s, s->words[1], array->type->element) : NULL;
    int64_t indices[ARR_MAX_RANK];
    return element && read_per_dimension(s, array->type, true, indices) &&
           arr_array_set(s->ctx, array, indices, element) == ARR_OK;
}

static bool command_new_array(ArrServer *s) {
    const ArrType *type = type_of_kind(s, s->words[1], "array");
    int64_t shape[ARR_MAX_RANK], count = 0;
    if (!type || !read_per_dimension(s, type, false, shape)) return false;
    int first = 2 + type->rank, given = s->word_count - first;
    if (!arr_shape_count((ArrLeafType){ARR_U8, type->rank}, shape, &count) || count != given)
        return REFUSE(s, "that shape does not have %d elements", given);
    for (int i = 0; i < given; i++)
        if (!(s->parts[i] = arr_server_read_as(s, s->words[first + i], type->element)))
            return false;
    ArrVariable *array = arr_variable_add(&s->variables, s->words[0]);
    return array && arr_array_assemble(s->ctx, type, s->parts, shape, &array->value) == ARR_OK;
}

static bool command_fields(ArrServer *s) {
    const ArrType *type = type_of_kind(s, s->words[0], "record");
    for (int i = 0; type && i < type->field_count; i++)
        fprintf(s->out, "%s %s\n", type->fields[i].name, type->fields[i].type->name);
    return type != NULL;
}

// The variables for the fields of `parts` are the words from `first` on.
static bool construct(ArrServer *s, const ArrType *type, int variant, const ArrType *parts,
                      int first) {
    if (!has_field_count(s, parts, s->word_count - first)) return false;
    for (int i = 0; i < parts->field_count; i++) {
        const ArrHandle *part = arr_server_read_as(s, s->words[first + i], parts->fields[i].type);
        if (!part) return false;
        s->parts[i] = (void *)arr_handle_as_part(part);
    }
    ArrVariable *whole = arr_variable_add(&s->variables, s->words[0]);
    return whole && arr_handle_construct(s->ctx, type, variant, (const void *const *)s->parts,
                                         &whole->value) == ARR_OK;
}

static bool command_new(ArrServer *s) {
    const ArrType *type = type_of_kind(s, s->words[1], "record");
    return type && construct(s, type, 0, type, 2);
}

static bool command_project(ArrServer *s) {
    const ArrHandle *record = value_of_kind(s, s->words[1], "record");
    int field = record ? field_named(s, record->type, s->words[2]) : -1;
    return field >= 0 && add_field(s, s->words[0], record, &record->type->fields[field]);
}

static bool command_zip(ArrServer *s) {
    return type_of_kind(s, s->words[1], "array") && command_new(s);
}

static bool command_unzip(ArrServer *s) {
    const ArrHandle *array = value_of_kind(s, s->words[0], "array");
    return array && has_kind(s, array->type->element, "record") &&
           add_fields(s, s->words + 1, s->word_count - 1, array);
}

static bool command_variants(ArrServer *s) {
    const ArrType *type = type_of_kind(s, s->words[0], "sum");
    for (int i = 0; type && i < type->field_count; i++) {
        const ArrType *payload = type->fields[i].type;
        fprintf(s->out, "%s\n", type->fields[i].name);
        for (int k = 0; k < payload->field_count; k++)
            fprintf(s->out, "- %s\n", payload->fields[k].type->name);
    }
    return type != NULL;
}

static bool command_construct(ArrServer *s) {
    const ArrType *type = type_of_kind(s, s->words[1], "sum");
    int variant = type ? field_named(s, type, s->words[2] + (s->words[2][0] == '#')) : -1;
    return variant >= 0 && construct(s, type, variant, type->fields[variant].type, 3);
}

static const ArrField *variant_of(ArrServer *s, const ArrHandle *sum) {
    int variant = 0;
    return sum && arr_handle_variant(s->ctx, sum, &variant) == ARR_OK ? &sum->type->fields[variant]
                                                                      : NULL;
}

static bool command_variant(ArrServer *s) {
    const ArrField *variant = variant_of(s, value_of_kind(s, s->words[0], "sum"));
    if (variant) fprintf(s->out, "%s\n", variant->name);
    return variant != NULL;
}

static bool command_destruct(ArrServer *s) {
    const ArrHandle *sum = value_of_kind(s, s->words[0], "sum");
    const ArrField *variant = variant_of(s, sum);
    ArrHandle *payload = NULL;
    bool done = variant && arr_handle_project(s->ctx, sum, variant, &payload) == ARR_OK &&
                add_fields(s, s->words + 1, s->word_count - 1, payload);
    arr_handle_free(s->ctx, payload);
    return done;
}

const ArrServerCommand arr_server_value_commands[] = {
    COMMAND(kind, .words = 1),
    COMMAND(copy, .words = 2, .adds_variables = true),
    COMMAND(rank, .words = 1),
    COMMAND(elemtype, .words = 1),
    COMMAND(shape, .words = 1),
    COMMAND(index, .words = 2, .takes_more = true, .adds_variables = true),
    COMMAND(set, .words = 2, .takes_more = true),
    COMMAND(new_array, .words = 2, .takes_more = true, .adds_variables = true),
    COMMAND(zip, .words = 2, .takes_more = true, .adds_variables = true),
    COMMAND(unzip, .words = 1, .takes_more = true, .adds_variables = true),
    COMMAND(fields, .words = 1),
    COMMAND(new, .words = 2, .takes_more = true, .adds_variables = true),
    COMMAND(project, .words = 3, .adds_variables = true),
    COMMAND(variants, .words = 1),
    COMMAND(construct, .words = 3, .takes_more = true, .adds_variables = true),
    COMMAND(variant, .words = 1),
    COMMAND(destruct, .words = 1, .takes_more = true, .adds_variables = true),
    {0},
};
