// library_call.c: what surrounds each call of a library, and the calls of entry points.
#include "runtime/library.h"
#include "runtime/value.h"

ArrStatus arr_api_begin(ArrLibrary *library) {
    if (!library) return ARR_PROGRAM_ERROR;
    arr_lock(library->ctx);
    return arr_api_is_up_to_date(library) ? arr_enter(library->ctx) : arr_api_catch_up(library);
}

int arr_api_end(ArrLibrary *library, ArrStatus status) {
    if (!library) return ARR_PROGRAM_ERROR;
    status = arr_leave(library->ctx, status);
    int result = status == ARR_OK ? 0 : arr_api_note_failure(library, status);
    arr_unlock(library->ctx);
    return result;
}

int arr_api_run(ArrLibrary *library, ArrStatus (*action)(ArrContext *)) {
    ArrStatus status = arr_api_begin(library);
    return arr_api_end(library, status == ARR_OK ? action(library->ctx) : status);
}

ArrStatus arr_api_need_output(ArrLibrary *library, ArrStatus status, const void *out) {
    if (status != ARR_OK || out) return status;
    arr_error(library->ctx, ARR_PROGRAM_ERROR, "NULL was given as the place for a result");
    return ARR_PROGRAM_ERROR;
}

void arr_api_hand_over(ArrContext *ctx, ArrHandle *value, void *out) {
    if (!arr_type_is_scalar(value->type)) {
        memcpy(out, &value, sizeof(void *));
        return;
    }
    memcpy(out, &value->leaves->scalar, arr_prim_bytes(value->type->leaves->prim));
    arr_handle_free(ctx, value);
}

int arr_api_end_with(ArrLibrary *library, ArrStatus status, ArrHandle *made, void *out) {
    if (!library) return ARR_PROGRAM_ERROR;
    status = arr_leave(library->ctx, status);
    if (status == ARR_OK && made)
        arr_api_hand_over(library->ctx, made, out);
    else
        arr_handle_free(library->ctx, made);
    return arr_api_end(library, status);
}

int arr_api_call(ArrLibrary *library, const ArrEntry *entry, void *out, const void *const *parts) {
    ArrHandle *result = NULL;
    ArrStatus status = arr_api_need_output(library, arr_api_begin(library), out);
    if (status == ARR_OK) status = arr_handle_new(library->ctx, entry->result, &result);
    if (status == ARR_OK) status = arr_handle_call(library->ctx, entry, parts, result);
    return arr_api_end_with(library, status, result, out);
}
