// library_values.c: a library's values.
#include <stdlib.h>
#include <string.h>

#include "runtime/library.h"
#include "runtime/value.h"

static ArrStatus api_begin_with(ArrLibrary *library, const ArrType *type, const void *value) {
    ArrStatus status = arr_api_begin(library);
    return status == ARR_OK ? arr_handle_check(library->ctx, type, value) : status;
}

static void *api_end_giving(ArrLibrary *library, ArrStatus status, ArrHandle *made) {
    void *value = NULL;
    arr_api_end_with(library, status, made, (void *)&value);
    return value;
}

// Ends the call by giving all the parts of the tuple, or none.
static int api_end_in_parts(ArrLibrary *library, ArrStatus status, ArrHandle *tuple,
                            void *const *outs) {
    if (!library) return ARR_PROGRAM_ERROR;
    ArrContext *ctx = library->ctx;
    int count = status == ARR_OK && tuple ? tuple->type->field_count : 0;
    ArrHandle **parts = count > 0 ? calloc((size_t)count, sizeof(ArrHandle *)) : NULL;
    if (count > 0 && !parts) status = arr_complain_of_memory(&ctx->error);
    for (int i = 0; parts && status == ARR_OK && i < count; i++) {
        const ArrField *field = &tuple->type->fields[i];
        status = arr_handle_project(ctx, tuple, field, &parts[i]);
    }
    arr_handle_free(ctx, tuple);
    status = arr_leave(ctx, status);
    for (int i = 0; parts && i < count; i++) {
        if (status == ARR_OK)
            arr_api_hand_over(ctx, parts[i], outs[i]);
        else
            arr_handle_free(ctx, parts[i]);
    }
    free(parts);
    return arr_api_end(library, status);
}

int arr_api_call_in_parts(ArrLibrary *library, const ArrEntry *entry, void *const *outs,
                          const void *const *parts) {
    ArrHandle *result = NULL;
    ArrStatus status = arr_api_begin(library);
    for (int i = 0; i < entry->result_count; i++)
        status = arr_api_need_output(library, status, outs[i]);
    if (status == ARR_OK) status = arr_handle_new(library->ctx, entry->result, &result);
    if (status == ARR_OK) status = arr_handle_call(library->ctx, entry, parts, result);
    return api_end_in_parts(library, status, result, outs);
}

void *arr_api_upload(ArrLibrary *library, const ArrType *type, const void *data,
                     const int64_t *shape) {
    ArrHandle *made = NULL;
    ArrStatus status = arr_api_begin(library);
    if (status == ARR_OK) status = arr_array_upload(library->ctx, type, data, shape, &made);
    return api_end_giving(library, status, made);
}

void *arr_api_wrap(ArrLibrary *library, const ArrType *type, uint64_t memory,
                   const int64_t *shape) {
    ArrHandle *made = NULL;
    ArrStatus status = arr_api_begin(library);
    if (status == ARR_OK) status = arr_array_wrap(library->ctx, type, memory, shape, &made);
    return api_end_giving(library, status, made);
}

int arr_api_download(ArrLibrary *library, const ArrType *type, const void *array, void *data) {
    ArrStatus status = api_begin_with(library, type, array);
    if (status == ARR_OK) status = arr_array_download(library->ctx, array, data);
    return arr_api_end(library, status);
}

uintptr_t arr_api_memory(ArrLibrary *library, const ArrType *type, const void *array) {
    ArrStatus status = api_begin_with(library, type, array);
    const ArrBlock *block = status == ARR_OK ? ((const ArrHandle *)array)->leaves->block : NULL;
    uintptr_t memory = !block ? 0 : block->host ? (uintptr_t)block->host : block->device;
    return arr_api_end(library, status) == 0 ? memory : 0;
}

int arr_api_index(ArrLibrary *library, const ArrType *type, const void *array,
                  const int64_t *indices, void *out) {
    ArrHandle *made = NULL;
    ArrStatus status = arr_api_need_output(library, api_begin_with(library, type, array), out);
    if (status == ARR_OK) status = arr_array_index(library->ctx, array, indices, &made);
    return arr_api_end_with(library, status, made, out);
}

int arr_api_set(ArrLibrary *library, const ArrType *type, void *array, const int64_t *indices,
                const void *element) {
    ArrStatus status = api_begin_with(library, type, array);
    if (status == ARR_OK) status = arr_array_set(library->ctx, array, indices, element);
    return arr_api_end(library, status);
}

int arr_api_assemble(ArrLibrary *library, const ArrType *type, const void *elements,
                     const int64_t *shape, void *out) {
    ArrHandle *made = NULL;
    ArrStatus status = arr_api_need_output(library, arr_api_begin(library), out);
    if (status == ARR_OK) status = arr_array_assemble(library->ctx, type, elements, shape, &made);
    return arr_api_end_with(library, status, made, out);
}

int arr_api_construct(ArrLibrary *library, const ArrType *type, int variant,
                      const void *const *parts, void *out) {
    ArrHandle *made = NULL;
    ArrStatus status = arr_api_need_output(library, arr_api_begin(library), out);
    if (status == ARR_OK) status = arr_handle_construct(library->ctx, type, variant, parts, &made);
    return arr_api_end_with(library, status, made, out);
}

int arr_api_project(ArrLibrary *library, const ArrType *type, const void *value, int field,
                    void *out) {
    ArrHandle *made = NULL;
    ArrStatus status = arr_api_need_output(library, api_begin_with(library, type, value), out);
    if (status == ARR_OK)
        status = arr_handle_project(library->ctx, value, &type->fields[field], &made);
    return arr_api_end_with(library, status, made, out);
}

int arr_api_variant(ArrLibrary *library, const ArrType *type, const void *value) {
    int variant = -1;
    ArrStatus status = api_begin_with(library, type, value);
    if (status == ARR_OK) status = arr_handle_variant(library->ctx, value, &variant);
    return arr_api_end(library, status) == 0 ? variant : -1;
}

int arr_api_destruct(ArrLibrary *library, const ArrType *type, const void *value, int variant,
                     void *const *outs) {
    const ArrField *field = &type->fields[variant];
    ArrHandle *payload = NULL;
    int actual = -1;
    ArrStatus status = api_begin_with(library, type, value);
    for (int i = 0; i < field->type->field_count; i++)
        status = arr_api_need_output(library, status, outs[i]);
    if (status == ARR_OK) status = arr_handle_variant(library->ctx, value, &actual);
    if (status == ARR_OK)
        status = actual == variant ? arr_handle_project(library->ctx, value, field, &payload)
                                   : arr_misuse(library->ctx, "the value is another variant", type);
    return api_end_in_parts(library, status, payload, outs);
}

int arr_api_store(ArrLibrary *library, const ArrType *type, const void *value, void **bytes,
                  size_t *length) {
    ArrStatus status = arr_api_need_output(library, api_begin_with(library, type, value), length);
    if (status == ARR_OK) *length = arr_handle_stored_bytes(value);
    if (status != ARR_OK || !bytes) return arr_api_end(library, status);
    char *room = *bytes ? *bytes : malloc(*length);
    int result = arr_api_end(library, room ? arr_handle_store(library->ctx, value, room)
                                           : arr_complain_of_memory(&library->ctx->error));
    if (result == 0) *bytes = room;
    if (room != *bytes) free(room);
    return result;
}

void *arr_api_restore(ArrLibrary *library, const ArrType *type, const void *bytes) {
    ArrHandle *made = NULL;
    ArrStatus status = arr_api_begin(library);
    if (status == ARR_OK) status = arr_handle_restore(library->ctx, type, bytes, &made);
    return api_end_giving(library, status, made);
}
