// faults.c: see faults.h. The library finds driver functions with dlsym, and gets stand-ins.
#include "tests/library/faults.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cuda_api.h"
#include "runtime/opencl_api.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the names are the linker's.
void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *old, size_t bytes);
int __real_posix_memalign(void **made, size_t alignment, size_t bytes);
void __real_free(void *block);
void *__real_dlsym(void *library, const char *name);

Faults *faults(void) {
    static Faults state;
    return &state;
}

static bool must_fail(const char *name, bool is_allocation) {
    Faults *f = faults();
    if (f->countdown <= 0 || --f->countdown > 0) return false;
    f->fired = name;
    f->was_allocation = is_allocation;
    return true;
}

static void *counted(void *block) {
    faults()->host_blocks += block != NULL;
    return block;
}

void *__wrap_malloc(size_t bytes) {
    return must_fail("malloc", true) ? NULL : counted(__real_malloc(bytes));
}

void *__wrap_calloc(size_t count, size_t bytes) {
    return must_fail("calloc", true) ? NULL : counted(__real_calloc(count, bytes));
}

void *__wrap_realloc(void *old, size_t bytes) {
    if (must_fail("realloc", true)) return NULL;
    return old ? __real_realloc(old, bytes) : counted(__real_realloc(old, bytes));
}

char *__wrap_strdup(const char *text) {
    char *copy = __wrap_malloc(strlen(text) + 1);
    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

int __wrap_posix_memalign(void **made, size_t alignment, size_t bytes) {
    int error = must_fail("posix_memalign", true) || __real_posix_memalign(made, alignment, bytes);
    if (!error) counted(*made);
    return error;
}

void __wrap_free(void *block) {
    faults()->host_blocks -= block != NULL;
    __real_free(block);
}

// Every driver function takes integers and pointers, eleven at most, so one type serves for all.
enum { MOST_ARGUMENTS = 11 };
#define WORDS(W) W(0), W(1), W(2), W(3), W(4), W(5), W(6), W(7), W(8), W(9), W(10)
#define PARAMETER(n) uintptr_t word##n
#define ARGUMENT(n) word##n
#define LISTED(n) words[n]
typedef uintptr_t DriverFunction(WORDS(PARAMETER));

static bool has_any(const char *name, const char *const *words) {
    for (; *words; words++)
        if (strstr(name, *words)) return true;
    return false;
}
#define NAMED(name, ...) has_any(name, (const char *const[]){__VA_ARGS__, NULL})

// OpenCL's makers give an object, and a status through their last parameter.
static int status_parameter(const char *name) {
    if (!NAMED(name, "clCreate")) return -1;
    if (NAMED(name, "Binary")) return 6;
    if (NAMED(name, "Context")) return 5;
    if (NAMED(name, "Source", "Buffer")) return 4;
    return NAMED(name, "Queue") ? 3 : 2;
}

static uintptr_t failure_of(const char *name, bool is_allocation, const uintptr_t *words) {
    if (name[1] != 'l') return faults()->code ? faults()->code : is_allocation ? 2 : 999;
    int32_t code = is_allocation ? ARR_CL_MEM_OBJECT_ALLOCATION_FAILURE : ARR_CL_OUT_OF_RESOURCES;
    if (status_parameter(name) < 0) return (uintptr_t)code;
    int32_t *status;
    memcpy((void *)&status, &words[status_parameter(name)], sizeof status);
    *status = code;
    return 0;
}

static uintptr_t call_driver(const char *name, DriverFunction *real, const uintptr_t *words) {
    bool releases = NAMED(name, "Release", "Free", "Destroy", "Unload", "PopCurrent");
    bool makes = !releases && NAMED(name, "Create", "Alloc", "Retain", "ModuleLoad", "PushCurrent");
    bool is_allocation = NAMED(name, "cuMemAlloc", "clCreateBuffer");
    if (!releases && !NAMED(name, "cuGetError") && must_fail(name, is_allocation))
        return failure_of(name, is_allocation, words);
    if (!real) abort();
    uintptr_t result = real(WORDS(LISTED));
    bool succeeded = status_parameter(name) >= 0 ? result != 0 : (int32_t)result == 0;
    bool gives_event = NAMED(name, "clEnqueue") && words[8]; // Each of ours has it there.
    if (succeeded) faults()->driver_objects += (makes || gives_event) - releases;
    return result;
}

#define ALL_FUNCTIONS(X) ARR_CUDA_FUNCTIONS(X) ARR_NVRTC_FUNCTIONS(X) ARR_OPENCL_FUNCTIONS(X)
#define DEFINE_STAND_IN(field, symbol, ...)                                                        \
    static DriverFunction **real_##symbol(void) {                                                  \
        static DriverFunction *real; /* NOLINT: no stand-in has another way to find it. */         \
        return &real;                                                                              \
    }                                                                                              \
    static uintptr_t stand_in_##symbol(WORDS(PARAMETER)) {                                         \
        const uintptr_t words[MOST_ARGUMENTS] = {WORDS(ARGUMENT)};                                 \
        return call_driver(#symbol, *real_##symbol(), words);                                      \
    }
ALL_FUNCTIONS(DEFINE_STAND_IN)

#define STAND_IN_ROW(field, symbol, ...) {#symbol, real_##symbol, stand_in_##symbol},
static const struct {
    const char *name;
    DriverFunction **(*real)(void);
    DriverFunction *stand_in;
} stand_ins[] = {ALL_FUNCTIONS(STAND_IN_ROW)};

void *__wrap_dlsym(void *library, const char *name) {
    void *address = __real_dlsym(library, name);
    for (size_t i = 0; address && i < sizeof stand_ins / sizeof *stand_ins; i++) {
        if (strcmp(stand_ins[i].name, name) != 0) continue;
        memcpy((void *)stand_ins[i].real(), (void *)&address, sizeof address);
        memcpy((void *)&address, (const void *)&stand_ins[i].stand_in, sizeof address);
        break;
    }
    return address;
}
// NOLINTEND(bugprone-reserved-identifier)
