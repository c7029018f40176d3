// cuda_compiler.c: see cuda_compiler.h. NVRTC stays loaded: it is not safe to unload.
#include "runtime/cuda_compiler.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cache.h"
#include "runtime/cuda_api.h"

enum { NVRTC_NEWEST_MAJOR = 13, NVRTC_OLDEST_MAJOR = 12, NVRTC_MOST_ARCHITECTURES = 128 };

#define NVRTC_SYMBOL(field, symbol, parameters) {#symbol, offsetof(ArrNvrtcApi, field)},
static const ArrSymbol nvrtc_symbols[] = {ARR_NVRTC_FUNCTIONS(NVRTC_SYMBOL)};
#undef NVRTC_SYMBOL

static void *nvrtc_open_major(int major) {
    const char *const roots[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"};
    char path[4096];
    snprintf(path, sizeof path, "libnvrtc.so.%d", major);
    void *library = dlopen(path, RTLD_LAZY);
    for (size_t i = 0; !library && i < 2 * ARR_COUNT_OF(roots); i++) {
        if (!roots[i / 2]) continue;
        snprintf(path, sizeof path, "%s/%s/libnvrtc.so.%d", roots[i / 2], i % 2 ? "lib" : "lib64",
                 major);
        library = dlopen(path, RTLD_LAZY);
    }
    return library;
}

// A driver loads code only from its own major release or an older one, so that one is tried first.
static void *nvrtc_open_for(int driver_version) {
    void *library = driver_version > 0 ? nvrtc_open_major(driver_version / 1000) : NULL;
    for (int major = NVRTC_NEWEST_MAJOR; !library && major >= NVRTC_OLDEST_MAJOR; major--)
        library = nvrtc_open_major(major);
    return library ? library : dlopen("libnvrtc.so", RTLD_LAZY);
}

static ArrStatus nvrtc_load(ArrNvrtcApi *api, int driver_version, ArrBuffer *error) {
    const char *chosen = getenv("ARR_NVRTC");
    bool is_chosen = chosen && *chosen;
    void *library = is_chosen ? dlopen(chosen, RTLD_LAZY) : nvrtc_open_for(driver_version);
    const char *missing =
        library ? arr_load_symbols(library, nvrtc_symbols, ARR_COUNT_OF(nvrtc_symbols), api) : NULL;
    if (library && !missing) return ARR_OK;
    if (missing)
        arr_complain(error, ARR_SYSTEM_ERROR, "this NVRTC lacks %s; install CUDA 12 or later",
                     missing);
    else
        arr_complain(error, ARR_SYSTEM_ERROR,
                     "cannot load NVRTC (%s); install the CUDA toolkit, or set ARR_NVRTC to the "
                     "library's path",
                     is_chosen ? chosen : "libnvrtc.so");
    return ARR_SYSTEM_ERROR;
}

ArrStatus arr_cuda_compiler_check(ArrBuffer *error) {
    ArrNvrtcApi api;
    return nvrtc_load(&api, 0, error);
}

// The newest architecture that NVRTC knows and the device can run, or 0.
static int nvrtc_architecture_for(const ArrNvrtcApi *api, int wanted) {
    int count = 0, known[NVRTC_MOST_ARCHITECTURES], best = 0;
    if (api->arch_count(&count) != 0 || count > NVRTC_MOST_ARCHITECTURES || api->archs(known) != 0)
        return 0;
    for (int i = 0; i < count; i++)
        if (known[i] <= wanted && known[i] > best) best = known[i];
    return best;
}

typedef unsigned ArrNvrtcSize(ArrNvrtcProgram, size_t *);
typedef unsigned ArrNvrtcContents(ArrNvrtcProgram, char *);

static bool nvrtc_fetch(ArrNvrtcProgram program, ArrNvrtcSize *size_of, ArrNvrtcContents *contents,
                        bool is_text, ArrBuffer *out) {
    size_t size = 0, start = out->len;
    if (size_of(program, &size) != 0 || size == 0) return false;
    char *room = arr_buffer_extend(out, size);
    if (!room || contents(program, room) != 0) return false;
    if (is_text) arr_buffer_truncate(out, start + strlen(room));
    return true;
}

// Cuts `options` into its lines.
static unsigned nvrtc_run(const ArrNvrtcApi *api, ArrNvrtcProgram program, ArrBuffer *options) {
    const char **list = calloc(options->len + 1, sizeof *list);
    if (!list) return 1;
    int count = 0;
    char *rest = NULL;
    for (char *line = strtok_r(options->at, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        list[count++] = line;
    unsigned result = api->compile(program, count, list);
    free(list);
    return result;
}

static ArrStatus nvrtc_compile(const ArrNvrtcApi *api, const char *source, ArrBuffer *options,
                               bool ptx, ArrBuffer *image, ArrBuffer *log, ArrBuffer *error) {
    ArrNvrtcProgram program = NULL;
    unsigned result = api->create(&program, source, "kernels.cu", 0, NULL, NULL);
    if (result != 0)
        return arr_complain(error, ARR_SYSTEM_ERROR, "NVRTC cannot start (error %u)", result);
    ArrStatus status = ARR_OK;
    if ((result = nvrtc_run(api, program, options)) != 0) {
        status = arr_complain(error, ARR_SYSTEM_ERROR, "NVRTC rejected the kernels (error %u):\n",
                              result);
        log = error;
    } else if (!nvrtc_fetch(program, ptx ? api->ptx_size : api->cubin_size,
                            ptx ? api->ptx : api->cubin, ptx, image)) {
        status = arr_complain(error, ARR_SYSTEM_ERROR, "NVRTC gave no code for the kernels");
    }
    if (log) nvrtc_fetch(program, api->log_size, api->log, true, log);
    if ((result = api->destroy(&program)) != 0 && status == ARR_OK)
        status = arr_complain(error, ARR_SYSTEM_ERROR, "NVRTC cannot finish (error %u)", result);
    return status;
}

ArrStatus arr_cuda_compile(ArrBuild *build, const ArrCudaTarget *target, ArrBuffer *image,
                           ArrBuffer *log, ArrBuffer *error) {
    ArrNvrtcApi api;
    ArrStatus status = nvrtc_load(&api, target->driver_version, error);
    if (status != ARR_OK) return status;
    int major = 0, minor = 0, architecture = nvrtc_architecture_for(&api, target->architecture);
    if (api.version(&major, &minor) != 0 || architecture == 0)
        return arr_complain(error, ARR_SYSTEM_ERROR,
                            "NVRTC %d.%d cannot compile for sm_%d; install an older CUDA toolkit",
                            major, minor, target->architecture);
    if (target->driver_version > 0 && major > target->driver_version / 1000)
        return arr_complain(error, ARR_SYSTEM_ERROR,
                            "NVRTC %d.%d is too new for this CUDA %d driver; update the driver, or "
                            "install that toolkit",
                            major, minor, target->driver_version / 1000);

    bool ptx = target->ptx || architecture != target->architecture;
    ArrBuffer options = {0}, inputs = {0};
    arr_buffer_format(&options, "-arch=%s_%d\n%s%s%s", ptx ? "compute" : "sm", architecture,
                      target->line_info ? "-lineinfo\n" : "",
                      build->strict_fp ? "--fmad=false\n" : "", build->options);
    arr_buffer_format(&inputs, "NVRTC %d.%d\n%s\n%s", major, minor, arr_buffer_string(&options),
                      build->source);
    ArrDigest key = arr_digest(inputs.at, inputs.len);
    if (options.exhausted || inputs.exhausted) {
        status = arr_complain_of_memory(error);
    } else if (!(build->was_cached = arr_cache_load(build->cache_directory, &key, image))) {
        status = nvrtc_compile(&api, build->source, &options, ptx, image, log, error);
        if (status == ARR_OK) arr_cache_store(build->cache_directory, &key, image->at, image->len);
    }
    arr_buffer_free(&options);
    arr_buffer_free(&inputs);
    return status;
}
