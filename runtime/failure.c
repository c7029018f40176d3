// failure.c: the messages of failed checks.
#include <inttypes.h>
#include <string.h>

#include "runtime/context.h"

static void failure_add_places(ArrBuffer *message, const char *where, const char *first_label) {
    for (const char *label = first_label; *where; label = "called from") {
        size_t length = strcspn(where, "\n");
        arr_buffer_format(message, "\n  %s %.*s", label, (int)length, where);
        where += length + (where[length] == '\n');
    }
}

ArrStatus arr_fail(ArrContext *ctx, int site_number, const int64_t *values) {
    ArrStatus earlier = arr_check_failure(ctx);
    if (earlier != ARR_OK) return earlier;
    const ArrFailureSite *site = &ctx->program->sites[site_number];
    arr_buffer_clear(&ctx->error);
    int used = 0;
    for (const char *c = site->format; *c; c++) {
        bool is_value = c[0] == '%' && (c[1] == 'd' || c[1] == 'u') && used < site->value_count;
        if (is_value && c[1] == 'd')
            arr_buffer_format(&ctx->error, "%" PRId64, values[used++]);
        else if (is_value)
            arr_buffer_format(&ctx->error, "%" PRIu64, (uint64_t)values[used++]);
        else
            arr_buffer_append(&ctx->error, c, 1);
        if (is_value || (c[0] == '%' && c[1] == '%')) c++;
    }
    failure_add_places(&ctx->error, site->where, "at");
    return ARR_PROGRAM_ERROR;
}

ArrStatus arr_alloc_at(ArrContext *ctx, ArrBlock **block, ArrSpace space, int64_t count,
                       int64_t element_bytes, const char *where) {
    ArrStatus status = arr_alloc(ctx, block, space, count, element_bytes);
    if (status == ARR_OUT_OF_MEMORY) failure_add_places(&ctx->error, where, "at");
    return status;
}

void arr_fail_called_from(ArrContext *ctx, const char *where) {
    // Deep recursion would bury the message under its own callers.
    if (ctx->error.len < 4096) failure_add_places(&ctx->error, where, "called from");
}

ArrStatus arr_check_failure(ArrContext *ctx) {
    return ctx->may_have_failed ? arr_wait(ctx) : ARR_OK;
}
