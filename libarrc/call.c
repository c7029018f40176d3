// call.c: a call of an arr entry point, from the caller's values to the runtime's leaves and back.
#include <stdlib.h>
#include <string.h>

#include "libarrc/objects.h"

_Static_assert(sizeof(ArrScalar) == sizeof((ArrcValue){0}.scalar), "scalars are copied whole");

typedef struct {
    ArrcModule *module;
    const ArrcEntry *entry;
    const ArrcValue *arguments;
    size_t argument_count;
    ArrLeaf *params, *results; // In one allocation, followed by the results' sizes.
} Call;

static bool allocate_leaves(Call *call) {
    const ArrcType *result = &call->entry->result;
    size_t sizes = 1;
    for (size_t i = 0; i < result->leaf_count; i++) sizes += (size_t)result->leaves[i].rank;
    call->params = calloc(1, (call->argument_count + result->leaf_count) * sizeof(ArrLeaf) +
                                 sizes * sizeof(int64_t));
    if (!call->params) return false;
    call->results = call->params + call->argument_count;
    int64_t *room = (int64_t *)(call->results + result->leaf_count);
    for (size_t i = 0; i < result->leaf_count; room += result->leaves[i++].rank)
        call->results[i].shape = room;
    return true;
}

static void take_references(Call *call) {
    for (size_t i = 0; i < call->argument_count; i++) {
        const ArrcValue *value = &call->arguments[i];
        ArrLeaf *leaf = &call->params[i];
        memcpy(&leaf->scalar, &value->scalar, sizeof leaf->scalar);
        if (!value->array) continue;
        leaf->shape = value->array->sizes;
        arr_assign(call->module->runtime, &leaf->block, value->array->block);
    }
}

// A consumed block is overwritten where it lies only if the array and this call alone refer to it.
static ArrStatus copy_unfit_arguments(Call *call, bool *consumes) {
    ArrContext *runtime = call->module->runtime;
    ArrStatus status = ARR_OK;
    size_t at = 0;
    for (size_t i = 0; i < call->entry->param_count; i++) {
        const ArrcField *param = &call->entry->params[i];
        *consumes |= param->is_overwritten;
        for (size_t end = at + param->type.leaf_count; at < end && status == ARR_OK; at++) {
            const ArrcArray *array = call->arguments[at].array;
            ArrBlock **block = &call->params[at].block;
            if (!array || !*block) continue;
            if ((param->is_overwritten && (array->is_pinned || (*block)->references > 2)) ||
                arr_block_is_awkward(runtime, *block, false))
                status = block_replace_by_copy(runtime, block);
        }
    }
    return status;
}

// A failed call may have overwritten them too.
static void mark_consumed(Call *call) {
    const ArrcValue *value = call->arguments;
    for (size_t i = 0; i < call->entry->param_count; i++) {
        const ArrcField *param = &call->entry->params[i];
        for (size_t leaf = 0; leaf < param->type.leaf_count; leaf++, value++)
            if (param->is_overwritten && value->array && !value->array->is_pinned)
                arr_release(call->module->runtime, &value->array->block);
    }
}

static ArrStatus keep_pinned_blocks_unshared(Call *call) {
    ArrStatus status = ARR_OK;
    for (size_t i = 0; i < call->argument_count; i++) {
        const ArrcArray *array = call->arguments[i].array;
        for (size_t k = 0; array && array->is_pinned && k < call->entry->result.leaf_count; k++)
            if (status == ARR_OK && call->results[k].block == array->block)
                status = block_replace_by_copy(call->module->runtime, &call->results[k].block);
    }
    return status;
}

static const ArrcError *hand_over_results(Call *call, ArrcValue *results) {
    const ArrcType *type = &call->entry->result;
    for (size_t i = 0; i < type->leaf_count; i++) {
        ArrLeaf *leaf = &call->results[i];
        ArrcShape shape = {type->leaves[i].element, type->leaves[i].rank, leaf->shape};
        results[i].element = shape.element;
        memcpy(&results[i].scalar, &leaf->scalar, sizeof leaf->scalar);
        if (shape.rank == 0) continue;
        ArrContext *runtime = call->module->runtime;
        ArrStatus status =
            leaf->block ? ARR_OK : arr_alloc(runtime, &leaf->block, ARR_DEVICE, 0, 1);
        if (status != ARR_OK) return error_of_status(runtime, status);
        results[i].array = array_without_block(call->module->context, shape);
        if (!results[i].array) return error_of_memory();
        arr_assign(runtime, &results[i].array->block, leaf->block);
    }
    return NULL;
}

static const ArrcError *run_call(Call *call, HostCall *function, ArrcValue *results) {
    ArrContext *runtime = call->module->runtime;
    const ArrcError *error =
        arguments_check(call->module, call->entry, call->arguments, call->argument_count);
    if (error) return error;
    take_references(call);
    bool consumes = false;
    ArrStatus status = copy_unfit_arguments(call, &consumes);
    if (status == ARR_OK) {
        status = host_call_run(function, runtime, call->results, call->params);
        if (consumes) mark_consumed(call);
    }
    if (status == ARR_OK) status = keep_pinned_blocks_unshared(call);
    error = status == ARR_OK ? hand_over_results(call, results) : error_of_status(runtime, status);
    for (size_t i = 0; i < call->argument_count + call->entry->result.leaf_count; i++)
        arr_release(runtime, &call->params[i].block);
    return error;
}

const ArrcError *arrc_call(ArrcModule *module, const char *name, const ArrcValue *arguments,
                           size_t argument_count, ArrcValue *results, size_t result_count) {
    for (size_t i = 0; i < result_count; i++) results[i] = (ArrcValue){0};
    size_t index;
    const ArrcError *error = module_find_entry(module, name, false, &index);
    if (error) return error;
    const ArrcEntry *entry = &module->manifest.entries[index];
    if (argument_count != entry_leaf_count(entry) || result_count != entry->result.leaf_count)
        return error_new(ARRC_TYPE_ERROR, "%s takes %zu values and gives %zu, not %zu and %zu",
                         name, entry_leaf_count(entry), entry->result.leaf_count, argument_count,
                         result_count);
    Call call = {module, entry, arguments, argument_count, NULL, NULL};
    if (!allocate_leaves(&call)) return error_of_memory();
    error = runtime_enter(module->runtime);
    if (!error)
        error = runtime_leave(module->runtime, run_call(&call, module->calls[index], results));
    free(call.params);
    for (size_t i = 0; error && i < result_count; i++) {
        arrc_array_free(results[i].array);
        results[i].array = NULL;
    }
    return error;
}
