// host_test.c: Driver API programs as a user would write them. Each runs in a process of its own,
// once sound and once for each misuse that can be planted in it.
#include "simulator/arrsim.h"
#include "tests/simulator/harness.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 64, BYTES = N * sizeof(int), OFFSET = 5 };

typedef struct {
    Tally tally;
    int fault;
    CUcontext context;
    CUmodule module;
    CUdeviceptr in, out;    // `in` counts from 0; `out` is zeros.
    CUstream first, second; // Non-blocking.
    int host[N];
    bool failed; // Some call returned an error.
} Host;

#define CALL(h, call) ((h)->failed |= (call) != CUDA_SUCCESS)

static CUfunction kernel(Host *h, const char *name) {
    CUfunction function = NULL;
    CALL(h, cuModuleGetFunction(&function, h->module, name));
    return function;
}

static CUresult launch(Host *h, const char *name, unsigned blocks, unsigned threads,
                       CUstream stream, CUdeviceptr to, CUdeviceptr from, int n) {
    return cuLaunchKernel(kernel(h, name), blocks, 1, 1, threads, 1, 1, 0, stream,
                          (void *[]){&to, &from, &n}, NULL);
}

static void add(Host *h, CUstream stream, CUdeviceptr to, CUdeviceptr from) {
    CALL(h, launch(h, "add", 2, N / 2, stream, to, from, N));
}

// In a sound run, the values count up from `first`.
static void expect_from(Host *h, const int *values, int first) {
    int wrong = 0;
    for (int i = 0; i < N; i++) wrong += values[i] != first + i;
    if (!h->fault) EXPECT(&h->tally, wrong == 0);
}

static void expect_device(Host *h, CUdeviceptr values, int first) {
    CALL(h, cuMemcpyDtoH_v2(h->host, values, BYTES));
    expect_from(h, h->host, first);
}

static void count_call(void *calls) { ++*(int *)calls; }

static void pointers(Host *h) {
    CUdeviceptr extra, host_address = (uintptr_t)h->host;
    CALL(h, cuMemAlloc_v2(&extra, BYTES));
    CALL(h, cuMemcpy(h->fault == 1 ? extra + 4 : extra, host_address, BYTES));
    CALL(h, cuMemcpyDtoD_v2(h->out, h->fault == 2 ? host_address : extra, BYTES));
    if (h->fault == 3) CALL(h, cuMemcpyHtoD_v2(h->out, (void *)(uintptr_t)extra, BYTES));
    if (h->fault == 4) h->host[0] = *(volatile int *)(uintptr_t)extra;
    int calls = 0;
    // Work that is still queued elsewhere must not hide a use after free.
    if (h->fault == 5) CALL(h, cuLaunchHostFunc(h->first, count_call, &calls));
    if (h->fault == 5 || h->fault == 6) CALL(h, cuMemFree_v2(extra));
    add(h, NULL, h->out, h->fault == 7 ? host_address : h->fault == 5 ? extra : h->in);
    add(h, NULL, extra, h->out);
    if (h->fault != 5 && h->fault != 8)
        CALL(h, cuMemFree_v2(extra)); // While a queued kernel uses it.
    expect_device(h, h->out, OFFSET);
}

static void events(Host *h) {
    CUevent start, written;
    float milliseconds = -1;
    CALL(h, cuEventCreate(&start, 0));
    CALL(h, cuEventCreate(&written, 0));
    CALL(h, cuEventRecord(start, h->first));
    add(h, h->first, h->out, h->in);
    CALL(h, cuEventRecord(written, h->first));
    EXPECT(&h->tally, cuEventElapsedTime(&milliseconds, start, written) == CUDA_ERROR_NOT_READY);
    if (h->fault != 1) CALL(h, cuStreamWaitEvent(h->second, written, 0));
    add(h, h->second, h->in, h->out);
    CALL(h, cuStreamDestroy_v2(h->first)); // Its work still runs.
    if (h->fault == 2) add(h, h->first, h->out, h->in);
    if (h->fault != 3) CALL(h, cuStreamSynchronize(h->second));
    expect_device(h, h->in, 2 * OFFSET);
    if (!h->fault)
        EXPECT(&h->tally, !cuEventElapsedTime(&milliseconds, start, written) && milliseconds >= 0);
}

static void default_stream(Host *h) {
    CUstream blocking;
    CALL(h, cuStreamCreate(&blocking, h->fault ? CU_STREAM_NON_BLOCKING : 0));
    add(h, NULL, h->out, h->in);
    add(h, blocking, h->in, h->out);
    add(h, NULL, h->out, h->in);
    expect_device(h, h->out, 3 * OFFSET);
}

static void halves(Host *h) {
    CALL(h, launch(h, "add", 1, N, h->first, h->out, h->in, N / 2 + h->fault));
    CALL(h, launch(h, "add", 1, N, h->second, h->out + BYTES / 2, h->in + BYTES / 2, N / 2));
    CALL(h, cuStreamSynchronize(h->second));
    CALL(h, cuStreamSynchronize(h->first));
    expect_device(h, h->out, OFFSET);
}

static void pinned(Host *h) {
    int *buffer = NULL; // The source, the result and one more value, on one page.
    if (!EXPECT(&h->tally, !cuMemAllocHost_v2((void **)&buffer, (2 * N + 1) * sizeof(int)))) return;
    volatile int *watched = buffer;
    memcpy(buffer, h->host, BYTES);
    CALL(h, cuMemcpyHtoDAsync_v2(h->out, buffer, BYTES, h->first));
    if (h->fault == 1) watched[3] = 0;
    add(h, h->first, h->in, h->out);
    CALL(h, cuMemcpyDtoHAsync_v2(buffer + N, h->in, BYTES, h->first));
    if (h->fault == 2) EXPECT(&h->tally, watched[N + 1] == 0);
    watched[N + N] = watched[0];
    EXPECT(&h->tally, cuStreamQuery(h->first) == CUDA_ERROR_NOT_READY);
    CUresult result;
    while ((result = cuStreamQuery(h->first)) == CUDA_ERROR_NOT_READY) continue;
    CALL(h, result);
    expect_from(h, buffer + N, OFFSET);
    CALL(h, cuMemFreeHost(buffer));
    if (h->fault == 3) CALL(h, cuMemFreeHost(buffer));
}

static void pageable(Host *h) {
    enum { LARGE = 1 << 16 };
    CUdeviceptr large;
    volatile int *result = calloc(LARGE, sizeof *result);
    if (!result) return;
    CALL(h, cuMemcpyHtoDAsync_v2(h->out, h->host, BYTES, h->first));
    memset(h->host, 0, BYTES); // The source has been staged.
    CALL(h, cuMemcpyDtoHAsync_v2(h->host, h->out, BYTES, h->first));
    EXPECT(&h->tally, h->host[1] == 0); // Nothing has run yet.
    CALL(h, cuMemAllocAsync(&large, LARGE * sizeof *result, h->first));
    CALL(h, cuMemsetD32Async(large, 7, LARGE, h->first));
    CALL(h, cuMemcpyDtoHAsync_v2((int *)result, large, LARGE * sizeof *result, h->first));
    CALL(h, cuMemFreeAsync(large, h->fault == 2 ? h->second : h->first));
    if (h->fault == 1) EXPECT(&h->tally, result[LARGE / 2] == 0);
    CALL(h, cuStreamSynchronize(h->first));
    expect_from(h, h->host, 0);
    EXPECT(&h->tally, result[LARGE - 1] == 7);
    free((int *)result);
}

// A copy carries along which bytes were never written, and a pool can ask for a block to be so.
static void unwritten(Host *h) {
    CUdeviceptr fresh;
    CALL(h, cuMemAlloc_v2(&fresh, BYTES));
    CALL(h, cuMemcpyDtoD_v2(fresh, h->in, BYTES - 1));
    CALL(h, cuMemcpyDtoD_v2(h->out, fresh, BYTES));
    CALL(h, cuMemcpyDtoH_v2(h->host, h->out, BYTES));
    EXPECT(&h->tally, (unsigned)h->host[N - 1] == 0xCD000000 + N - 1);
    if (h->fault != 1) CALL(h, cuMemsetD8_v2(h->out + BYTES - 1, 0, 1));
    CALL(h, arrsim_recycle(fresh, h->fault == 2 ? BYTES - 4 : BYTES, NULL));
    add(h, NULL, fresh, h->fault == 3 ? fresh : h->out);
    CALL(h, cuCtxSynchronize());
    if (!h->failed) expect_device(h, fresh, OFFSET);
    CALL(h, cuMemFree_v2(fresh));
}

static void graphs_and_variables(Host *h) {
    CUdeviceptr variable;
    CUgraph graph;
    CUgraphExec executable;
    int calls = 0;
    CALL(h, cuModuleGetGlobal_v2(&variable, NULL, h->module, "offset"));
    CALL(h, cuStreamBeginCapture_v2(h->first, 0));
    CALL(h, cuMemsetD32Async(variable, 100, 1, h->first));
    add(h, h->first, h->in, h->in);
    CALL(h, cuLaunchHostFunc(h->first, count_call, &calls));
    CALL(h, cuStreamEndCapture(h->first, &graph));
    CALL(h, cuGraphInstantiateWithFlags(&executable, graph, 0));
    for (int i = 0; i < 3; i++) CALL(h, cuGraphLaunch(executable, NULL));
    expect_device(h, h->in, 300);
    EXPECT(&h->tally, calls == 3);
}

static void rows_and_managed(Host *h) {
    CUdeviceptr pitched, managed;
    size_t pitch;
    CALL(h, cuMemAllocPitch_v2(&pitched, &pitch, BYTES / 4, 4, 4));
    CALL(h, cuMemAllocManaged(&managed, BYTES, 1));
    CopySide rows = {.type = CU_MEMORYTYPE_DEVICE, .device = pitched, .pitch = pitch};
    CopySide host = {.type = CU_MEMORYTYPE_HOST, .host = h->host, .pitch = BYTES / 4};
    CopySide unified = {.type = CU_MEMORYTYPE_UNIFIED, .device = managed, .pitch = BYTES / 4};
    CALL(h, cuMemcpy2D_v2(&(CUDA_MEMCPY2D){host, rows, BYTES / 4, 4}));
    CALL(h, cuMemcpy2D_v2(&(CUDA_MEMCPY2D){rows, unified, BYTES / 4, 4}));
    add(h, NULL, managed, managed);
    CALL(h, cuCtxSynchronize());
    expect_from(h, (const int *)(uintptr_t)managed, OFFSET);
    CALL(h, cuMemFree_v2(pitched));
    CALL(h, cuMemFree_v2(managed));
}

// Refusals are no findings: the context stays usable.
static void limits(Host *h) {
    enum { MAX_DYNAMIC_SHARED = 8, OPT_IN = 97, PROCESSORS = 16, LARGE = 100000 };
    Tally *t = &h->tally;
    CUfunction any = kernel(h, "add"), bounded = kernel(h, "bounded"), missing;
    int n = LARGE / 4 - N, value = 0, blocks = 0;
    void *parameters[] = {&h->out, &h->in, &n}, *found = NULL;
    CUdeviceptr none;
    EXPECT(t, cuLaunchKernel(any, 1, 1, 1, 1025, 1, 1, 0, NULL, parameters, NULL) ==
                  CUDA_ERROR_INVALID_VALUE);
    EXPECT(t, cuLaunchKernel(any, 1, 1, 1, 1, 1, 65, 0, NULL, parameters, NULL) ==
                  CUDA_ERROR_INVALID_VALUE);
    EXPECT(t, cuLaunchKernel(any, 1, 65536, 1, 1, 1, 1, 0, NULL, parameters, NULL) ==
                  CUDA_ERROR_INVALID_VALUE);
    EXPECT(t, cuLaunchKernel(any, 0, 1, 1, 1, 1, 1, 0, NULL, parameters, NULL) ==
                  CUDA_ERROR_INVALID_VALUE);
    EXPECT(t, cuLaunchKernel(bounded, 1, 1, 1, 65, 1, 1, 0, NULL, parameters, NULL) ==
                  CUDA_ERROR_INVALID_VALUE);
    EXPECT(t, cuLaunchKernel(bounded, 1, 1, 1, N, 1, 1, LARGE, NULL, parameters, NULL) ==
                  CUDA_ERROR_INVALID_VALUE);
    EXPECT(t, !cuDeviceGetAttribute(&value, OPT_IN, 0) && value == 227 * 1024);
    EXPECT(t,
           cuFuncSetAttribute(bounded, MAX_DYNAMIC_SHARED, value + 1) == CUDA_ERROR_INVALID_VALUE);
    CALL(h, cuFuncSetAttribute(bounded, MAX_DYNAMIC_SHARED, LARGE));
    EXPECT(t,
           !cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, bounded, N, LARGE) && blocks == 2);
    CALL(h, cuDeviceGetAttribute(&value, PROCESSORS, 0));
    EXPECT(t,
           cuLaunchCooperativeKernel(bounded, (unsigned)(blocks * value + 1), 1, 1, N, 1, 1, LARGE,
                                     NULL, parameters) == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
    EXPECT(t, cuMemAlloc_v2(&none, 0) == CUDA_ERROR_INVALID_VALUE &&
                  cuMemAlloc_v2(&none, (size_t)81 << 30) == CUDA_ERROR_OUT_OF_MEMORY);
    EXPECT(t, cuModuleGetFunction(&missing, h->module, "absent") == CUDA_ERROR_NOT_FOUND);
    EXPECT(t, !cuGetProcAddress_v2("cuMemAlloc", &found, 13000, 0, NULL) &&
                  (uintptr_t)found == (uintptr_t)cuMemAlloc_v2);
    CALL(h, cuCtxPopCurrent_v2(NULL));
    EXPECT(t, cuMemAlloc_v2(&none, 4) == CUDA_ERROR_INVALID_CONTEXT);
    CALL(h, cuCtxPushCurrent_v2(h->context));
    CALL(h, cuLaunchKernel(bounded, 1, 1, 1, N, 1, 1, LARGE, NULL, parameters, NULL));
    CALL(h, cuMemcpyDtoH_v2(h->host, h->out, BYTES));
    EXPECT(t, h->host[0] == N - 1 && h->host[N - 1] == 0);
}

static void schedules(Host *h) {
    static const unsigned seeds[] = {0, 1, 2, 5, 2};
    int orders[ARR_COUNT_OF(seeds)][N];
    for (size_t i = 0; i < ARR_COUNT_OF(seeds); i++) {
        CALL(h, arrsim_set_seed(seeds[i]));
        CALL(h, cuMemsetD32_v2(h->in, 0, 1));
        CALL(h, launch(h, "take_tickets", N / 2, 2, NULL, h->out, h->in, 2));
        CALL(h, cuMemcpyDtoH_v2(orders[i], h->out, BYTES));
    }
    EXPECT(&h->tally, orders[0][0] < orders[0][N - 1] && orders[1][0] > orders[1][N - 1]);
    EXPECT(&h->tally,
           memcmp(orders[2], orders[3], BYTES) != 0 && memcmp(orders[2], orders[4], BYTES) == 0);
}

static void counters(Host *h) {
    CUdeviceptr wide;
    CALL(h, cuMemAlloc_v2(&wide, 8192));
    CALL(h, cuMemsetD32_v2(wide, 1, 2048));
    CALL(h, cuMemcpyDtoD_v2(h->out, wide + 16, 40));
    CALL(h, launch(h, "add", 1, N, NULL, h->out, wide + 4, N));
    CALL(h, launch(h, "strided", 1, 32, NULL, h->out, wide, 32));
    CALL(h, launch(h, "strided", 1, 32, NULL, h->out, wide, 33));
    CALL(h, launch(h, "vectors", 1, 32, NULL, wide + 4096, wide, 1));
    CALL(h, launch(h, "vectors", 1, 32, NULL, wide + 4096, wide, 2));
    CALL(h, cuMemFree_v2(wide));
    CALL(h, cuMemcpyDtoH_v2(h->host, h->out, 12));
    EXPECT(&h->tally, h->host[2] == 1);
}

typedef struct {
    void (*program)(Host *);
    int fault;
    const char *printed[8]; // All of these; or with none, nothing at all.
} Scenario;

static const Scenario scenarios[] = {
    {pointers, 0, {0}},
    {pointers, 1, {"cuMemcpy: out-of-bounds: 256 bytes from byte 4"}},
    {pointers, 2, {"is used as a device pointer"}},
    {pointers, 3, {"is used as a host pointer"}},
    {pointers, 4, {"a device pointer is dereferenced by the host"}},
    {pointers, 5, {"use after free: read of 4 bytes", "kernel add", "kernels.cu:6"}},
    {pointers, 6, {"double free"}},
    {pointers, 7, {"a host pointer used as a device pointer", "kernels.cu:6"}},
    {pointers, 8, {"leak", "(256 bytes)"}},
    {events, 0, {0}},
    {events, 1, {"data race between streams", "read by kernel add", "write by kernel add"}},
    {events, 2, {"cuLaunchKernel: use of a destroyed stream"}},
    {events, 3, {"a result is read before its stream was waited for", "cuMemcpyDtoH"}},
    {default_stream, 0, {0}},
    {default_stream, 1, {"data race between streams"}},
    {halves, 0, {0}},
    {halves, 1, {"data race between streams, at byte 128", "thread (32,0,0)", "thread (0,0,0)"}},
    {pinned, 0, {0}},
    {pinned, 1, {"the source of a copy is overwritten", "byte 12"}},
    {pinned, 2, {"a result is read before its stream was waited for", "byte 4"}},
    {pinned, 3, {"double free"}},
    {pageable, 0, {0}},
    {pageable, 1, {"a result is read before its stream was waited for"}},
    {pageable, 2, {"data race between streams", "free of"}},
    {unwritten, 0, {0}},
    {unwritten, 1, {"uninitialised memory: read of 4 bytes at byte 252"}},
    {unwritten, 2, {"out-of-bounds access: write of 4 bytes at byte 252"}},
    {unwritten, 3, {"uninitialised memory: read of 4 bytes at byte 0"}},
    {graphs_and_variables, 0, {0}},
    {rows_and_managed, 0, {0}},
    {limits, 0, {"cannot have blocks of 1025x1x1", "has allowed 49152"}},
    {schedules, 0, {0}},
    // `add` reads 5 sectors a warp, as it is misaligned, and one for `offset`. A stride of 32 words
    // is 31 conflicts, and of two vectors one for each quarter warp; each on a write and a read.
    {counters,
     0,
     {"\"launches\": 5,\n  \"host_syncs\": 2,\n  \"h2d_bytes\": 256,\n  \"d2h_bytes\": 12,\n",
      "\"global_read_bytes\": 3520,\n  \"global_write_bytes\": 10048,\n",
      "\"bank_conflicts\": 70,\n  \"peak_device_bytes\": 8704,", "\"add\", \"launches\": 1,",
      "\"global_read_bytes\": 384, \"global_write_bytes\": 256, \"bank_conflicts\": 0,",
      "\"global_read_bytes\": 2048, \"global_write_bytes\": 256, \"bank_conflicts\": 62,",
      "\"global_read_bytes\": 1024, \"global_write_bytes\": 1024, \"bank_conflicts\": 8,"}},
};

// The exit status: 0 if every check held and a call failed exactly when a fault was planted.
static int run_program(const Scenario *s, const char *ptx, const char *statistics) {
    Host h = {.fault = s->fault};
    for (int i = 0; i < N; i++) h.host[i] = i;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread.
    setenv("ARR_SIM_STATS", s->program == counters ? statistics : "", true);
    EXPECT(&h.tally, cuDeviceGet(&(CUdevice){0}, 0) == CUDA_ERROR_NOT_INITIALIZED);
    CALL(&h, cuInit(0));
    CALL(&h, cuDevicePrimaryCtxRetain(&h.context, 0));
    CALL(&h, cuCtxPushCurrent_v2(h.context));
    CALL(&h, cuModuleLoadData(&h.module, ptx));
    CALL(&h, cuStreamCreate(&h.first, CU_STREAM_NON_BLOCKING));
    CALL(&h, cuStreamCreate(&h.second, CU_STREAM_NON_BLOCKING));
    CALL(&h, cuMemAlloc_v2(&h.in, BYTES));
    CALL(&h, cuMemAlloc_v2(&h.out, BYTES));
    CALL(&h, cuMemsetD32_v2(h.out, 0, N));
    CALL(&h, cuMemcpyHtoD_v2(h.in, h.host, BYTES));
    s->program(&h);
    CALL(&h, cuCtxSynchronize());
    CALL(&h, cuMemFree_v2(h.in));
    CALL(&h, cuMemFree_v2(h.out));
    CALL(&h, cuModuleUnload(h.module));
    CALL(&h, cuDevicePrimaryCtxRelease_v2(0));
    return h.tally.failed > 0 || h.failed != (s->fault != 0);
}

static void check_outcome(Tally *tally, const Scenario *s, int status, const char *printed) {
    bool crashes = s->program == pointers && s->fault == 4; // As it would with a GPU.
    bool held = crashes ? status != 0 : status == 0 && (s->printed[0] || !*printed);
    for (size_t i = 0; s->printed[i]; i++) held &= strstr(printed, s->printed[i]) != NULL;
    if (!EXPECT(tally, held))
        fprintf(stderr, "scenario %td ended with %d, and printed:\n%s\n", s - scenarios, status,
                printed);
}

int main(int argc, char **argv) {
    if (!can_compile()) return TEST_SKIPPED;
    Tally tally = {0};
    ArrBuffer source = {0}, ptx = {0}, printed = {0};
    bool ready = EXPECT(&tally, argc == 3 && arr_file_append_to(&source, argv[1]) &&
                                    compile_to_ptx(source.at, "", &ptx));
    pid_t child = -1;
    int status = 0;
    for (size_t i = 0; ready && child && i < ARR_COUNT_OF(scenarios); i++) {
        remove(argv[2]);
        Capture capture = capture_begin();
        if ((child = fork()) == 0) {
            status = run_program(&scenarios[i], ptx.at, argv[2]);
            continue;
        }
        EXPECT(&tally, waitpid(child, &status, 0) == child);
        capture_end(&capture, &printed);
        arr_file_append_to(&printed, argv[2]);
        check_outcome(&tally, &scenarios[i], status, arr_buffer_string(&printed));
    }
    arr_buffer_free(&source);
    arr_buffer_free(&ptx);
    arr_buffer_free(&printed);
    return child ? tally_status(&tally) : status;
}
