// arguments.c: checks a call's leaves against the manifest, and says which parameter is wrong.
#include <string.h>

#include "libarrc/objects.h"
#include "runtime/value.h"

size_t entry_leaf_count(const ArrcEntry *entry) {
    size_t count = 0;
    for (size_t i = 0; i < entry->param_count; i++) count += entry->params[i].type.leaf_count;
    return count;
}

static void put_leaf_type(ArrBuffer *out, ArrcLeafType type) {
    if (type.element == ARRC_ANY_ELEMENT) {
        arr_buffer_put(out, "an array");
    } else if ((unsigned)type.element > ARRC_BOOL) {
        arr_buffer_put(out, "a value of no known type");
    } else {
        bool is_pointer = type.rank == ARRC_ANY_RANK;
        if (is_pointer) arr_buffer_put(out, "an array of ");
        arr_put_type(out, (ArrLeafType){(ArrPrim)type.element, is_pointer ? 0 : type.rank}, NULL);
    }
}

static ArrcLeafType type_of(const ArrcValue *value) {
    return value->array ? (ArrcLeafType){value->array->element, value->array->rank}
                        : (ArrcLeafType){value->element, 0};
}

// Appends the path from a parameter down to one of its leaves, as in ".position.0".
static void put_path(ArrBuffer *out, const ArrcType *type, size_t leaf) {
    for (size_t i = 0; type->kind == ARRC_RECORD && i < type->field_count; i++) {
        const ArrcField *field = &type->fields[i];
        if (leaf < field->type.leaf_count) {
            arr_buffer_format(out, ".%s", field->name);
            put_path(out, &field->type, leaf);
            return;
        }
        leaf -= field->type.leaf_count;
    }
}

static bool tags_are_valid(const ArrcType *type, const ArrcValue *leaves) {
    if (type->kind == ARRC_SUM && type->rank == 0) {
        uint64_t tag = 0;
        memcpy(&tag, &leaves->scalar, arr_prim_bytes((ArrPrim)leaves->element));
        if (tag >= type->field_count) return false;
    }
    leaves += type->kind == ARRC_SUM;
    for (size_t i = 0; i < type->field_count; leaves += type->fields[i++].type.leaf_count)
        if (!tags_are_valid(&type->fields[i].type, leaves)) return false;
    return true;
}

static const ArrcError *check_leaf(const ArrcModule *module, const ArrcEntry *entry,
                                   const ArrcField *param, size_t leaf, const ArrcValue *value) {
    ArrcLeafType wanted = param->type.leaves[leaf], given = type_of(value);
    bool fits = (wanted.element == given.element || wanted.element == ARRC_ANY_ELEMENT) &&
                (wanted.rank == ARRC_ANY_RANK ? given.rank > 0 : wanted.rank == given.rank);
    const ArrcArray *array = value->array;
    bool is_written = module->manifest.is_kernels && param->is_overwritten;
    const char *problem = !array                              ? NULL
                          : array->context != module->context ? "is an array of another context"
                          : !array->block ? "is an array that an entry point has consumed"
                          : array->is_read_only && is_written
                              ? "is a read-only array, but the pointer is not const"
                              : NULL;
    if (fits && !problem) return NULL;
    ArrBuffer text = {0};
    arr_buffer_format(&text, "%s: parameter `%s", entry->name, param->name);
    put_path(&text, &param->type, leaf);
    arr_buffer_format(&text, "` %s", fits ? problem : "must be ");
    if (!fits) {
        put_leaf_type(&text, wanted);
        arr_buffer_put(&text, ", not ");
        put_leaf_type(&text, given);
    }
    const ArrcError *error =
        error_new(fits ? ARRC_VALUE_ERROR : ARRC_TYPE_ERROR, "%s", arr_buffer_string(&text));
    arr_buffer_free(&text);
    return error;
}

const ArrcError *arguments_check(const ArrcModule *module, const ArrcEntry *entry,
                                 const ArrcValue *arguments, size_t count) {
    for (const ArrcField *param = entry->params; count > 0; param++) {
        for (size_t leaf = 0; leaf < param->type.leaf_count; leaf++) {
            const ArrcError *error = check_leaf(module, entry, param, leaf, &arguments[leaf]);
            if (error) return error;
        }
        if (!tags_are_valid(&param->type, arguments))
            return error_new(ARRC_VALUE_ERROR, "%s: parameter `%s` has no such constructor",
                             entry->name, param->name);
        arguments += param->type.leaf_count;
        count -= param->type.leaf_count;
    }
    return NULL;
}
