// driver.c: start-up and shut-down, the lock, handles, and how misuse by the host is reported.
#include "simulator/api/driver.h"
#include "simulator/arrsim.h"
#include "simulator/check/finding.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_HANDLE = 0x10000, HANDLE_STRIDE = 16 };

// The lock is recursive because the fault handler takes it, perhaps from within a call.
// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
Driver driver = {.lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};

CUresult api_enter(const char *call, Needs needs) {
    pthread_mutex_lock(&driver.lock);
    driver.call = call;
    if (needs != NEEDS_NOTHING && !driver.initialised) return CUDA_ERROR_NOT_INITIALIZED;
    if (needs == NEEDS_CONTEXT && !handle_peek(current_context(), HANDLE_CONTEXT))
        return refusal(CUDA_ERROR_INVALID_CONTEXT, "the calling thread has no current context");
    return CUDA_SUCCESS;
}

void api_leave(const CUresult *entered) {
    (void)entered;
    pthread_mutex_unlock(&driver.lock);
}

CUresult misuse(CUresult error, const char *format, ...) {
    char what[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    finding_begin("host misuse in %s: %s", driver.call, what);
    return driver.misuse = error;
}

CUresult refusal(CUresult error, const char *format, ...) {
    fprintf(stderr, "arrsim: %s is refused: ", driver.call);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    return error;
}

void *handle_new(HandleKind kind, size_t bytes, void **handle) {
    void *object = RESERVE(&driver.handles) ? calloc(1, bytes) : NULL;
    if (!object) return NULL;
    *handle = host_pointer(FIRST_HANDLE + driver.handles.len * HANDLE_STRIDE);
    driver.handles.at[driver.handles.len++] =
        (Handle){kind, object, kind == HANDLE_CONTEXT ? NULL : current_context()};
    return object;
}

static Handle *entry_of(const void *handle) {
    size_t offset = (uintptr_t)handle - FIRST_HANDLE, index = offset / HANDLE_STRIDE;
    return offset % HANDLE_STRIDE == 0 && index < driver.handles.len ? &driver.handles.at[index]
                                                                     : NULL;
}

void *handle_peek(const void *handle, HandleKind kind) {
    const Handle *entry = entry_of(handle);
    return entry && entry->kind == kind ? entry->object : NULL;
}

void *handle_use(const void *handle, HandleKind kind) {
    static const char *const names[] = {"context", "module", "function",
                                        "stream",  "event",  "graph"};
    const Handle *entry = entry_of(handle);
    if (!entry || entry->kind != kind)
        misuse(CUDA_ERROR_INVALID_HANDLE, "%p is no %s", handle, names[kind]);
    else if (!entry->object)
        misuse(CUDA_ERROR_INVALID_HANDLE, "use of a destroyed %s", names[kind]);
    return handle_peek(handle, kind);
}

static void destroy_entry(Handle *entry) {
    if (!entry->object) return;
    if (entry->kind == HANDLE_GRAPH) work_list_clear(entry->object);
    if (entry->kind == HANDLE_MODULE) {
        LoadedModule *loaded = entry->object;
        for (size_t i = 0; loaded->functions && i < loaded->module.functions.len; i++)
            handle_destroy(loaded->functions[i]);
        free(loaded->functions);
        module_release(&loaded->module, &driver.space);
    }
    free(entry->object);
    entry->object = NULL;
}

void handle_destroy(const void *handle) {
    Handle *entry = entry_of(handle);
    if (entry) destroy_entry(entry);
}

void handles_destroy_of(CUcontext context) {
    EACH (i, driver.handles)
        if (driver.handles.at[i].context == context) destroy_entry(&driver.handles.at[i]);
}

static CUresult read_setting(const char *name, uint64_t least, uint64_t *value) {
    const char *text = getenv(name);
    *value = least;
    if (!text || !*text) return CUDA_SUCCESS;
    char *end;
    errno = 0;
    *value = strtoull(text, &end, 10);
    if (errno || *end || *text < '0' || *text > '9' || *value < least)
        return refusal(CUDA_ERROR_INVALID_VALUE, "%s is `%s`, not a whole number from %d up", name,
                       text, (int)least);
    return CUDA_SUCCESS;
}

API cuInit(unsigned flags) {
    ENTER(NEEDS_NOTHING);
    if (flags) return CUDA_ERROR_INVALID_VALUE;
    if (driver.initialised) return CUDA_SUCCESS;
    TRY(read_setting("ARR_SIM_SEED", 0, &driver.seed));
    TRY(read_setting("ARR_SIM_PATIENCE", 1, &driver.patience));
    TRY(read_setting("ARR_SIM_STRICT", 0, &driver.strict));
    const char *path = getenv("ARR_SIM_STATS");
    if (path && *path && !(driver.statistics_path = strdup(path))) return CUDA_ERROR_OUT_OF_MEMORY;
    driver.process = getpid();
    driver.initialised = true;
    guard_install();
    return CUDA_SUCCESS;
}

EXPORTED int arrsim_set_seed(uint64_t seed) {
    ENTER(NEEDS_INIT);
    driver.seed = seed;
    return CUDA_SUCCESS;
}

// Work that nobody waited for still runs, for its findings and its counts.
__attribute__((destructor)) static void shut_down(void) {
    if (!driver.initialised || driver.process != getpid() || pthread_mutex_trylock(&driver.lock))
        return;
    driver.call = "the process's exit";
    driver.queue.closing = true;
    for (const Work *work = driver.queue.pending.first; work; work = work->next) {
        if (driver.fault || driver.misuse || work->kind != WORK_COPY || !side_is_host(work->to))
            continue;
        misuse(CUDA_ERROR_LAUNCH_FAILED, "the result of %s was never waited for", work->call);
    }
    queue_wait_all(WAIT_IMPLIED);
    collect_leaks(NULL);
    if (driver.statistics_path && !statistics_write(&driver.statistics, driver.statistics_path))
        fprintf(stderr, "arrsim: cannot write ARR_SIM_STATS to %s\n", driver.statistics_path);
    pthread_mutex_unlock(&driver.lock);
}

API cuDriverGetVersion(int *version) { return GIVE(version, DRIVER_VERSION); }

static CUresult describe_result(CUresult result, bool by_name, const char **text) {
#define AS_CASE(name, code, description)                                                           \
    case CUDA_ERROR_##name: return GIVE(text, by_name ? "CUDA_ERROR_" #name : description);
    switch (result) {
    case CUDA_SUCCESS:
        return GIVE(text, by_name ? "CUDA_SUCCESS" : "no error");
        CUDA_ERRORS(AS_CASE)
    }
    if (text) *text = NULL;
    return CUDA_ERROR_INVALID_VALUE;
}

API cuGetErrorName(CUresult result, const char **name) {
    return describe_result(result, true, name);
}
API cuGetErrorString(CUresult result, const char **text) {
    return describe_result(result, false, text);
}

// NVRTC asks for this if it takes us for the driver, and crashes if the symbol is missing.
API cuGetExportTable(const void **table, const void *identifier) {
    (void)identifier;
    if (table) *table = NULL;
    return CUDA_ERROR_NOT_SUPPORTED;
}

API cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags,
                        int *status) {
    (void)flags;
    Dl_info self;
    void *library = name && function && dladdr(&driver, &self)
                        ? dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD)
                        : NULL;
    if (!library) return CUDA_ERROR_INVALID_VALUE;
    // The revision of each call that the headers of `version` name.
    int revision = strcmp(name, "cuCtxCreate") == 0 ? (version >= 12050   ? 4
                                                       : version >= 11040 ? 3
                                                                          : 2)
                                                    : 2;
    char revised[128];
    snprintf(revised, sizeof revised, "%s_v%d", name, revision);
    *function = strncmp(name, "cu", 2) == 0 ? dlsym(library, revised) : NULL;
    if (!*function && strncmp(name, "cu", 2) == 0) *function = dlsym(library, name);
    dlclose(library);
    if (status) *status = !*function;
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
