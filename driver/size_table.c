// size_table.c: see size_table.h.
#include "driver/size_table.h"

#include <string.h>

#include "compiler/base/diag.h"
#include "runtime/tuning.h"
#include "runtime/tuning_text.h"

_Static_assert((int)ARR_CLASS_USER == (int)SIZE_USER && (int)ARR_CLASS_TILE == (int)SIZE_TILE,
               "ArrSizeClass follows SizeClass");
_Static_assert((int)ARR_BACKEND_CUDA == (int)BACKEND_CUDA, "ArrBackend follows Backend");

ArrProgram size_table(const ImpProgram *imp, Backend backend) {
    ArrSize *sizes = NEW_ARRAY(imp->c->arena, ArrSize, imp->sizes.len);
    EACH (i, imp->sizes) {
        const ImpSize *size = imp->sizes.at[i];
        unsigned warps = size->size_class == SIZE_BLOCK ? ARR_ROUND_WHOLE_WARPS : 0;
        sizes[i] = (ArrSize){.name = size->name,
                             .size_class = (ArrSizeClass)size->size_class,
                             .gpu_default = size->gpu_default,
                             .cpu_default = size->cpu_default,
                             .rounding = size->power_of_two ? ARR_ROUND_POWER_OF_TWO | warps : 0,
                             .least = size->least,
                             .most = size->most,
                             .former_name = size->former_name ? size->former_name : size->name,
                             .where = size->span.file ? diag_location(imp->c, size->span) : ""};
    }
    return (ArrProgram){
        .backend = (ArrBackend)backend, .size_count = (int)imp->sizes.len, .sizes = sizes};
}

const char *size_table_keep(Arena *arena, ArrBuffer *buffer) {
    const char *text = arena_string(arena, arr_buffer_string(buffer), buffer->len);
    arr_buffer_free(buffer);
    return text;
}

const char *size_table_read_tuning(const ImpProgram *imp, Backend backend, const char *path) {
    Compilation *c = imp->c;
    ArrProgram table = size_table(imp, backend);
    ArrWish *wishes = NEW_ARRAY(c->scratch, ArrWish, imp->sizes.len);
    ArrBuffer contents = {0}, messages = {0};
    bool is_sound = arr_tuning_read(path, &contents, &messages) &&
                    arr_tuning_check(&table, path, arr_buffer_string(&contents), &messages);
    if (is_sound)
        arr_tuning_resolve(&table, path, arr_buffer_string(&contents), NULL, wishes, &messages);
    const char *text = size_table_keep(c->arena, &contents),
               *lines = size_table_keep(c->arena, &messages);
    if (!is_sound) {
        diag_error(c, (Span){0}, "%s", lines);
        compilation_reject(c);
    }
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
        diag_warning(c, (Span){0}, "%.*s", (int)(end - lines), lines);
    return text;
}
