// library_direct.c: the parts of a library's API that can cost more than a small entry point does.
#include "runtime/library.h"

// It needs no driver, so it works after the device is lost.
int arr_api_free(ArrLibrary *library, ArrHandle *value) {
    if (!value) return ARR_OK;
    if (!library) return ARR_PROGRAM_ERROR;
    arr_api_lock(library);
    if (value->home != library->ctx->common)
        return arr_api_end(library, arr_handle_check(library->ctx, value->type, value));
    arr_handle_free(library->ctx, value);
    arr_api_unlock(library);
    return ARR_OK;
}

int arr_api_sync(ArrLibrary *library) {
    if (!ARR_KNOWS_DEVICES && library && arr_api_is_up_to_date(library)) return ARR_OK;
    return arr_api_run(library, arr_sync);
}
