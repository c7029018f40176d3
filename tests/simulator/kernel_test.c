// kernel_test.c: runs every .cu file of a folder on the simulator, under several seeds. A file
// states its own expectations, in comments:
//
//   // run: NAME BLOCKS THREADS [SHARED]   launches a kernel; sizes may be written 4x2x3
//   // prints: TEXT                        a line that the sound program prints
//   // fault N: TEXT                       with FAULT defined as N, a finding has TEXT...
//   code // [N]                            ...and names this line
//
// With FAULT as 0 there must be no finding; kernels check their own results with assert.
// Each takes (int *counting, int *zeros, int *fresh): 0, 1, 2 and so on; zeros; never written.
#include "runtime/file.h"
#include "simulator/arrsim.h"
#include "tests/simulator/harness.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

enum { ELEMENTS = 1 << 16, SEEDS = 3, LINE_BYTES = 512 };

typedef struct {
    Tally *tally;
    const char *path, *source;
    ArrBuffer ptx, output;
} Case;

// Copies the rest of the next line that has `mark`, moving `*at` past it.
static bool next_marked(const char **at, const char *mark, char rest[LINE_BYTES]) {
    const char *found = strstr(*at, mark);
    if (!found) return false;
    *at = found + strlen(mark);
    snprintf(rest, LINE_BYTES, "%.*s", (int)strcspn(*at, "\n"), *at);
    return true;
}

static void read_extent(char **at, unsigned extent[3]) {
    for (int i = 0; i < 3; i++)
        extent[i] = i == 0 || **at == 'x' ? (unsigned)strtoul(*at + 1, at, 10) : 1;
}

static CUresult launch_line(CUmodule module, char *line, CUdeviceptr buffers[3]) {
    char *at = line + strcspn(line, " "), *name_end = at;
    unsigned grid[3], block[3];
    read_extent(&at, grid);
    read_extent(&at, block);
    unsigned shared = (unsigned)strtoul(at, NULL, 10);
    *name_end = '\0';
    CUfunction kernel;
    CUresult result = cuModuleGetFunction(&kernel, module, line);
    void *parameters[] = {&buffers[0], &buffers[1], &buffers[2]};
    return result ? result
                  : cuLaunchKernel(kernel, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                                   shared, NULL, parameters, NULL);
}

static CUresult run_launches(const Case *c, CUdeviceptr buffers[3]) {
    int *counting = malloc(ELEMENTS * sizeof *counting);
    for (int i = 0; counting && i < ELEMENTS; i++) counting[i] = i;
    cuMemcpyHtoD_v2(buffers[0], counting, ELEMENTS * sizeof *counting);
    free(counting);
    cuMemsetD32_v2(buffers[1], 0, ELEMENTS);
    CUmodule module;
    CUresult result = cuModuleLoadData(&module, c->ptx.at);
    char line[LINE_BYTES];
    for (const char *at = c->source; !result && next_marked(&at, "// run: ", line);)
        result = launch_line(module, line, buffers);
    return result ? result : cuCtxSynchronize();
}

static CUresult run_seed(Case *c, unsigned seed) {
    Capture capture = capture_begin();
    CUcontext context;
    CUdeviceptr buffers[3];
    cuCtxCreate_v2(&context, 0, 0);
    arrsim_set_seed(seed);
    for (int i = 0; i < 3; i++) cuMemAlloc_v2(&buffers[i], ELEMENTS * sizeof(int));
    CUresult result = run_launches(c, buffers);
    for (int i = 0; i < 3; i++) cuMemFree_v2(buffers[i]);
    cuCtxDestroy_v2(context);
    capture_end(&capture, &c->output);
    return result;
}

static bool compile_variant(Case *c, int fault) {
    ArrBuffer text = {0};
    arr_buffer_format(&text,
                      "#define FAULT %d\n#define KERNEL(name) extern \"C\" __global__ void "
                      "name(int *counting, int *zeros, int *fresh)\n#line 1 \"case.cu\"\n%s",
                      fault, c->source);
    arr_buffer_clear(&c->ptx);
    bool compiled = compile_to_ptx(text.at, "-w\n--device-int128\n", &c->ptx);
    arr_buffer_free(&text);
    return EXPECT(c->tally, compiled);
}

static void show(const Case *c, int fault, unsigned seed) {
    fprintf(stderr, "%s, fault %d, seed %u, printed:\n%s\n", c->path, fault, seed,
            arr_buffer_string(&c->output));
}

static void check_sound(Case *c) {
    ArrBuffer expected = {0};
    char line[LINE_BYTES];
    for (const char *at = c->source; next_marked(&at, "// prints: ", line);)
        arr_buffer_format(&expected, "%s\n", line);
    EXPECT(c->tally, strstr(c->source, "// run: "));
    for (unsigned seed = 0; seed < 2 * SEEDS; seed++) {
        CUresult result = run_seed(c, seed);
        if (EXPECT(c->tally, !result && strcmp(arr_buffer_string(&c->output),
                                               arr_buffer_string(&expected)) == 0))
            continue;
        show(c, 0, seed);
        break;
    }
    arr_buffer_free(&expected);
}

static bool names_marked_lines(const Case *c, int fault) {
    char mark[16], place[32];
    snprintf(mark, sizeof mark, "[%d]", fault);
    int line = 1;
    bool in_comment = false;
    for (const char *at = c->source; *at; line += *at++ == '\n') {
        in_comment = *at != '\n' && (in_comment || strncmp(at, "//", 2) == 0);
        if (!in_comment || strncmp(at, mark, strlen(mark)) != 0) continue;
        snprintf(place, sizeof place, "case.cu:%d", line);
        const char *found = arr_buffer_string(&c->output);
        while ((found = strstr(found, place)) && !strchr(",\n", found[strlen(place)])) found++;
        if (!found) return false;
    }
    return true;
}

static void check_fault(Case *c, int fault, const char *text) {
    // Endless loops take seconds to give up on, and no seed changes that.
    for (unsigned seed = 0; seed < (strstr(text, "endless") ? 1 : SEEDS); seed++) {
        CUresult result = run_seed(c, seed);
        const char *output = arr_buffer_string(&c->output);
        if (EXPECT(c->tally, result && strstr(output, text) && strstr(output, ") thread (") &&
                                 names_marked_lines(c, fault)))
            continue;
        show(c, fault, seed);
        break;
    }
}

static void check_file(Tally *tally, const char *path) {
    ArrBuffer source = {0};
    if (!EXPECT(tally, arr_file_append_to(&source, path))) return;
    Case c = {.tally = tally, .path = path, .source = source.at};
    if (compile_variant(&c, 0)) check_sound(&c);
    char line[LINE_BYTES], *text;
    for (const char *at = c.source; next_marked(&at, "// fault ", line);) {
        int fault = (int)strtol(line, &text, 10);
        if (compile_variant(&c, fault)) check_fault(&c, fault, text + strlen(": "));
    }
    arr_buffer_free(&c.ptx);
    arr_buffer_free(&c.output);
    arr_buffer_free(&source);
}

int main(int argc, char **argv) {
    if (!can_compile()) return TEST_SKIPPED;
    Tally tally = {0};
    glob_t files;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread.
    if (!EXPECT(&tally,
                argc == 2 && cuInit(0) == CUDA_SUCCESS && glob(argv[1], 0, NULL, &files) == 0))
        return 1;
    for (size_t i = 0; i < files.gl_pathc; i++) check_file(&tally, files.gl_pathv[i]);
    globfree(&files);
    return tally_status(&tally);
}
