// module.c: loading PTX, and the kernels and variables in it.
#include "simulator/api/driver.h"

#include <stdlib.h>
#include <string.h>

enum { OPTION_INFO_LOG = 3, OPTION_INFO_LOG_BYTES, OPTION_ERROR_LOG, OPTION_ERROR_LOG_BYTES };
// PTX does not say how many registers its machine code will use; this many never limit occupancy.
enum { ASSUMED_REGISTERS = 32 };

static CUresult load(CUmodule *handle, const char *image, Phrase *why) {
    if (!handle || !image) return CUDA_ERROR_INVALID_VALUE;
    if (strncmp(image, "\177ELF", 4) == 0 || strncmp(image, "\x50\xED\x55\xBA", 4) == 0)
        return refusal(CUDA_ERROR_INVALID_IMAGE,
                       "the simulator runs PTX, not a CUBIN or a fat binary");
    CUmodule made;
    LoadedModule *loaded = handle_new(HANDLE_MODULE, sizeof *loaded, &made);
    if (!loaded) return CUDA_ERROR_OUT_OF_MEMORY;
    LoadStatus status = module_load(&loaded->module, image, &driver.space, why);
    if (status == LOAD_OK &&
        (loaded->functions = calloc(loaded->module.functions.len + 1, sizeof(CUfunction))))
        return GIVE(handle, made);
    handle_destroy(made);
    return status == LOAD_REFUSED ? refusal(CUDA_ERROR_INVALID_PTX, "%s", why->text)
                                  : CUDA_ERROR_OUT_OF_MEMORY;
}

API cuModuleLoadData(CUmodule *module, const void *image) {
    ENTER(NEEDS_CONTEXT);
    return load(module, image, &(Phrase){""});
}

static void write_log(unsigned count, const int *options, void **values, int log,
                      const char *text) {
    char *buffer = NULL;
    void **room = NULL;
    for (unsigned i = 0; i < count; i++) {
        if (options[i] == log) buffer = values[i];
        if (options[i] == log + 1) room = &values[i];
    }
    if (!buffer || !room || !(unsigned)(uintptr_t)*room) return;
    snprintf(buffer, (unsigned)(uintptr_t)*room, "%s", text);
    *room = host_pointer(strlen(buffer));
}

API cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, const int *options,
                       void **values) {
    ENTER(NEEDS_CONTEXT);
    if (count && (!options || !values)) return CUDA_ERROR_INVALID_VALUE;
    Phrase why = {""};
    CUresult result = load(module, image, &why);
    write_log(count, options, values, OPTION_INFO_LOG, "");
    write_log(count, options, values, OPTION_ERROR_LOG, why.text);
    return result;
}

API cuModuleLoad(CUmodule *module, const char *path) {
    ENTER(NEEDS_CONTEXT);
    FILE *file = path ? fopen(path, "r") : NULL;
    char *text = NULL;
    size_t room = 0;
    bool read = file && getdelim(&text, &room, '\0', file) >= 0;
    CUresult result = read ? load(module, text, &(Phrase){""}) : CUDA_ERROR_FILE_NOT_FOUND;
    if (file) fclose(file);
    free(text);
    return result;
}

API cuModuleUnload(CUmodule module) {
    ENTER(NEEDS_INIT);
    if (!handle_use(module, HANDLE_MODULE)) return CUDA_ERROR_INVALID_HANDLE;
    queue_wait_all(WAIT_IMPLIED);
    handle_destroy(module);
    return CUDA_SUCCESS;
}

API cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    ENTER(NEEDS_INIT);
    LoadedModule *loaded = handle_use(module, HANDLE_MODULE);
    if (!loaded) return CUDA_ERROR_INVALID_HANDLE;
    if (!name) return CUDA_ERROR_INVALID_VALUE;
    EACH (i, loaded->module.functions) {
        const Function *f = loaded->module.functions.at[i];
        if (!f->is_kernel || !f->defined || strcmp(f->name, name) != 0) continue;
        if (!handle_peek(loaded->functions[i], HANDLE_FUNCTION)) {
            Kernel *kernel = handle_new(HANDLE_FUNCTION, sizeof *kernel, &loaded->functions[i]);
            if (!kernel) return CUDA_ERROR_OUT_OF_MEMORY;
            *kernel = (Kernel){loaded, f, MAX_STATIC_SHARED - f->shared_bytes};
        }
        return GIVE(function, loaded->functions[i]);
    }
    return CUDA_ERROR_NOT_FOUND;
}

API cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name) {
    ENTER(NEEDS_INIT);
    const LoadedModule *loaded = handle_use(module, HANDLE_MODULE);
    if (!loaded) return CUDA_ERROR_INVALID_HANDLE;
    if (!name) return CUDA_ERROR_INVALID_VALUE;
    EACH (i, loaded->module.variables) {
        const Region *r = loaded->module.variables.at[i];
        if (strcmp(r->name, name) != 0) continue;
        if (address) *address = r->base;
        if (bytes) *bytes = r->size;
        return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
}

typedef enum {
    ATTRIBUTE_MAX_THREADS,
    ATTRIBUTE_SHARED,
    ATTRIBUTE_CONSTANT,
    ATTRIBUTE_LOCAL,
    ATTRIBUTE_REGISTERS,
    ATTRIBUTE_PTX_VERSION,
    ATTRIBUTE_BINARY_VERSION,
    ATTRIBUTE_CACHE_MODE,
    ATTRIBUTE_MAX_DYNAMIC_SHARED,
    ATTRIBUTE_CARVEOUT,
    ATTRIBUTE_COUNT = 16, // The rest are about clusters.
} FunctionAttribute;

API cuFuncGetAttribute(int *value, unsigned attribute, CUfunction function) {
    ENTER(NEEDS_INIT);
    const Kernel *kernel = handle_use(function, HANDLE_FUNCTION);
    if (!kernel) return CUDA_ERROR_INVALID_HANDLE;
    const Module *module = &kernel->loaded->module;
    const Function *f = kernel->function;
    int64_t values[ATTRIBUTE_COUNT] = {
        [ATTRIBUTE_MAX_THREADS] = kernel_max_threads(kernel),
        [ATTRIBUTE_SHARED] = f->shared_bytes,
        [ATTRIBUTE_LOCAL] = f->locals_end - f->locals_begin,
        [ATTRIBUTE_REGISTERS] = ASSUMED_REGISTERS,
        [ATTRIBUTE_PTX_VERSION] = module->target,
        [ATTRIBUTE_BINARY_VERSION] = 90,
        [ATTRIBUTE_MAX_DYNAMIC_SHARED] = kernel->max_dynamic_shared,
        [ATTRIBUTE_CARVEOUT] = -1,
    };
    EACH (i, module->variables)
        if (module->variables.at[i]->kind == REGION_CONSTANT)
            values[ATTRIBUTE_CONSTANT] += (int64_t)module->variables.at[i]->size;
    return attribute < ATTRIBUTE_COUNT ? GIVE(value, (int)values[attribute])
                                       : CUDA_ERROR_INVALID_VALUE;
}

API cuFuncSetAttribute(CUfunction function, unsigned attribute, int value) {
    ENTER(NEEDS_INIT);
    Kernel *kernel = handle_use(function, HANDLE_FUNCTION);
    if (!kernel) return CUDA_ERROR_INVALID_HANDLE;
    if (attribute == ATTRIBUTE_CARVEOUT && value >= -1 && value <= 100) return CUDA_SUCCESS;
    if (attribute != ATTRIBUTE_MAX_DYNAMIC_SHARED || value < 0) return CUDA_ERROR_INVALID_VALUE;
    if ((uint32_t)value > MAX_SHARED_PER_BLOCK - kernel->function->shared_bytes)
        return refusal(CUDA_ERROR_INVALID_VALUE, "a block has at most %d bytes of shared memory",
                       MAX_SHARED_PER_BLOCK);
    kernel->max_dynamic_shared = (uint32_t)value;
    return CUDA_SUCCESS;
}

API cuFuncSetCacheConfig(CUfunction function, unsigned preference) {
    ENTER(NEEDS_INIT);
    if (!handle_use(function, HANDLE_FUNCTION)) return CUDA_ERROR_INVALID_HANDLE;
    return preference <= 3 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

API cuFuncGetName(const char **name, CUfunction function) {
    ENTER(NEEDS_INIT);
    const Kernel *kernel = handle_use(function, HANDLE_FUNCTION);
    return kernel ? GIVE(name, kernel->function->name) : CUDA_ERROR_INVALID_HANDLE;
}
