// What NVIDIA's own compiler makes of the workloads for an H100: cubin_test PROGRAM...
// Only a build to machine code checks inline assembly and shows register spills. It needs no GPU.
#include <stdlib.h>
#include <string.h>

#include "driver/command/compile.h"
#include "driver/paths.h"
#include "runtime/cuda_compiler.h"
#include "tests/expect.h"

static size_t occurrences(const ArrBuffer *text, const char *part) {
    size_t count = 0;
    for (const char *at = arr_buffer_string(text); (at = strstr(at, part)); at++) count++;
    return count;
}

static bool build_for_h100(const char *kernels, bool ptx, ArrBuffer *image, ArrBuffer *log) {
    ArrBuild build = {.source = kernels, .options = "--ptxas-options=-v\n", .cache_directory = ""};
    return arr_cuda_compile(&build, &(ArrCudaTarget){.architecture = 90, .ptx = ptx}, image, log,
                            log) == ARR_OK;
}

static void test_no_spills(Tally *t, const char *path, const char *kernels) {
    ArrBuffer cubin = {0}, log = {0};
    bool built = build_for_h100(kernels, false, &cubin, &log);
    size_t functions = occurrences(&log, "bytes spill stores");
    if (!EXPECT(t,
                built && functions > 0 &&
                    occurrences(&log, " 0 bytes spill stores, 0 bytes spill loads") == functions))
        fprintf(stderr, "%s:\n%s\n", path, arr_buffer_string(&log));
    // Two blocks of 256 threads must fit a multiprocessor's registers.
    const char *large = strstr(arr_buffer_string(&log), "large_product_kernel' for");
    const char *used = large ? strstr(large, "Used ") : NULL;
    if (strstr(kernels, "large_product_kernel"))
        EXPECT(t, used && strtol(used + strlen("Used "), NULL, 10) <= 128);
    arr_buffer_free(&cubin);
    arr_buffer_free(&log);
}

static void test_streaming_instructions(Tally *t, const char *kernels, bool reduces) {
    ArrBuffer ptx = {0}, log = {0};
    EXPECT(t, build_for_h100(kernels, true, &ptx, &log));
    EXPECT(t, occurrences(&ptx, "ld.global.nc.v4.") + occurrences(&ptx, "ld.global.v4.") > 0);
    EXPECT(t, (occurrences(&ptx, "shfl.sync") > 0) == reduces);
    arr_buffer_free(&ptx);
    arr_buffer_free(&log);
}

static void test_workload(Tally *t, const char *path) {
    Compile compile = compile_new();
    compile.request = (Request){.path = path, .backend = BACKEND_CUDA, .goal = GOAL_KERNELS};
    if (EXPECT(t, compile_run(&compile) == EXIT_DONE)) {
        const char *kernels = text_string(&compile.products.source), *name = arr_base_name(path);
        test_no_spills(t, path, kernels);
        bool is_dot = strcmp(name, "dot.arr") == 0;
        if (is_dot || strcmp(name, "saxpy.arr") == 0)
            test_streaming_instructions(t, kernels, is_dot);
    }
    compile_free(&compile);
}

int main(int argc, char **argv) {
    ArrBuffer absence = {0};
    if (arr_cuda_compiler_check(&absence) != ARR_OK) {
        printf("skipped: %s\n", arr_buffer_string(&absence));
        arr_buffer_free(&absence);
        return TEST_SKIPPED;
    }
    Tally t = {0};
    for (int i = 1; i < argc; i++) test_workload(&t, argv[i]);
    return tally_status(&t);
}
