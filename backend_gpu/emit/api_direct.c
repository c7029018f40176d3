// api_direct.c: the short way into an entry point. One that leaves the device alone may take a few
// nanoseconds, so in the usual case its API function calls it with nothing around it but the lock,
// and without even that if it only computes. Anything unusual falls through to arr_api_call.
#include "backend_gpu/emit/api.h"

typedef struct {
    Writer *w;
    bool needs_lock, needs_device;
} Needs;

static void note_needs(void *data, ImpStm *s) {
    Needs *needs = data;
    switch (s->kind) {
    case IMP_IF:
    case IMP_FOR:
    case IMP_WHILE: return;
    case IMP_DECLARE:
    case IMP_SET:
    case IMP_FREE: needs->needs_lock |= imp_is_counted(s->var); return;
    case IMP_ASSERT: needs->needs_lock = true; return;
    case IMP_ALLOCATE:
        if (!imp_is_counted(s->var)) return;
        break;
    case IMP_READ:
    case IMP_WRITE:
        if (writer_addresses(needs->w, s->access.memory)) return;
        break;
    default: break;
    }
    needs->needs_lock = true;
    needs->needs_device |= needs->w->e->target.has_device;
}

static Needs needs_of(Api *api, const ApiEntry *e) {
    Needs needs = {&api->source, !listed_is_scalar(e->outputs.at[0].type), false};
    // Another thread may be setting an element of an opaque value.
    EACH (i, e->params)
        needs.needs_lock |=
            e->params.at[i].type->type->kind != ENTRY_PLAIN || e->entry->params.at[i].unique;
    imp_walk(&e->function->body, note_needs, &needs);
    return needs;
}

static bool is_handle(const ApiEntry *e, size_t i) {
    return !listed_is_scalar(e->params.at[i].type);
}

static void put_argument_tests(Api *api, const ApiEntry *e, const Name *names) {
    Writer *w = &api->source;
    line(w, "if (true");
    EACH (i, e->params) {
        if (!is_handle(e, i)) continue;
        put(w, " &&\n    arr_handle_is_usual(arr_ctx, %s, (const ArrHandle *)%s)",
            api_spelling(api, e->params.at[i].type)->row, names[i]);
        if (!e->entry->params.at[i].unique) continue;
        put(w, " &&\n    arr_handle_owns_blocks((const ArrHandle *)%s)", names[i]);
        EACH (k, e->params)
            if (k != i && is_handle(e, k)) put(w, " && (const void *)%s != %s", names[i], names[k]);
    }
    put(w, ") {");
    w->depth++;
}

static void put_leaves(Api *api, const ApiEntry *e, const Name *names) {
    Writer *w = &api->source;
    line(w, "const ArrLeaf arr_params[] = {");
    EACH (i, e->params) {
        const EntryType *type = e->params.at[i].type->type;
        if (!is_handle(e, i)) line(w, "    {.scalar.%T = %s},", type->leaves.at[0].elem, names[i]);
        for (size_t k = 0; is_handle(e, i) && k < type->leaves.len; k++)
            line(w, "    ((const ArrHandle *)%s)->leaves[%n],", names[i], k);
    }
    put(w, " {.block = NULL}};");
}

static void put_call(Api *api, const ApiEntry *e, const Name *names, bool is_locked) {
    Writer *w = &api->source;
    const ListedType *result = e->outputs.at[0].type;
    bool is_scalar = listed_is_scalar(result);
    line(w, is_scalar ? "ArrLeaf arr_scalar;" : "ArrHandle *arr_result;");
    line(w, "ArrStatus status = %s;",
         !is_locked  ? "ARR_OK"
         : is_scalar ? "arr_api_begin_direct_call(arr_library, NULL, NULL)"
                     : api_text(api, "arr_api_begin_direct_call(arr_library, %s, &arr_result)",
                                api_spelling(api, result)->row));
    line_open(w, "if (status == ARR_OK)");
    line(w, "status = arr_adapter_%n(arr_ctx, %s, arr_params);", e->index,
         is_scalar ? "&arr_scalar" : "arr_result->leaves");
    EACH (i, e->params)
        if (is_handle(e, i) && e->entry->params.at[i].unique)
            line(w, "arr_handle_consume(arr_ctx, (ArrHandle *)%s);", names[i]);
    line_close(w);
    if (is_scalar)
        line(w, "if (status == ARR_OK) *out = arr_scalar.scalar.%T;",
             result->type->leaves.at[0].elem);
    line(w,
         is_locked ? "return arr_api_end_direct_call(arr_library, status, %s, out);"
                   : "return status;",
         is_scalar ? "NULL" : "arr_result");
}

void api_write_direct_call(Api *api, const ApiEntry *e, const Name *names) {
    Writer *w = &api->source;
    if (e->is_in_parts) return;
    Needs needs = needs_of(api, e);
    if (needs.needs_device) return;
    line(w, "ArrLibrary *arr_library = (ArrLibrary *)ctx;");
    line_open(w, "if (arr_api_allows_direct_call(arr_library, out))");
    line(w, "ArrContext *arr_ctx = arr_library->ctx;");
    if (needs.needs_lock) line(w, "arr_api_lock(arr_library);");
    put_argument_tests(api, e, names);
    put_leaves(api, e, names);
    put_call(api, e, names, needs.needs_lock);
    line_close(w);
    if (needs.needs_lock) line(w, "arr_api_unlock(arr_library);");
    line_close(w);
}
