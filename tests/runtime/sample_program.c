// sample_program.c: see sample_program.h.
#include "tests/runtime/sample_program.h"

#include "runtime/context.h"

static const char cuda_dialect[] = "#define KERNEL extern \"C\" __global__ void\n"
                                   "#define GLOBAL\n"
                                   "#define SHARED_PARAMETER\n"
                                   "extern __shared__ int shared[];\n"
                                   "#define GROUP blockIdx.x\n"
                                   "#define LANE threadIdx.x\n"
                                   "#define BARRIER __syncthreads()\n"
                                   "#define CAS atomicCAS\n";

static const char opencl_dialect[] = "#define KERNEL __kernel void\n"
                                     "#define GLOBAL __global\n"
                                     "#define SHARED_PARAMETER , __local int *shared\n"
                                     "#define GROUP get_group_id(0)\n"
                                     "#define LANE get_local_id(0)\n"
                                     "#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)\n"
                                     "#define CAS atomic_cmpxchg\n";

static const char kernel_text[] =
    "KERNEL divide(GLOBAL long *failure, GLOBAL int *out, GLOBAL int *in, long n, int dividend) {\n"
    "    long i = GROUP * BLOCK + LANE;\n"
    "    if (i >= n) return;\n"
    "    if (in[i] == 0 && CAS((GLOBAL int *)failure, 0, 1) == 0) failure[1] = i, failure[2] = n;\n"
    "    out[i] = in[i] == 0 ? 0 : dividend / in[i];\n"
    "}\n"
    "KERNEL reverse(GLOBAL int *values SHARED_PARAMETER) {\n"
    "    shared[LANE] = values[GROUP * BLOCK + LANE];\n"
    "    BARRIER;\n"
    "    values[GROUP * BLOCK + LANE] = shared[BLOCK - 1 - LANE];\n"
    "}\n";

static const char *const cuda_source[] = {cuda_dialect, kernel_text, NULL};
static const char *const opencl_source[] = {opencl_dialect, kernel_text, NULL};

static const ArrKernel kernels[] = {
    [SAMPLE_KERNEL_DIVIDE] = {"divide", "mm84", ARR_KERNEL_CAN_FAIL, "main.divide0", "main.divide0",
                              .where = "a.arr:1:2"},
    [SAMPLE_KERNEL_REVERSE] = {"reverse", "m", ARR_KERNEL_DYNAMIC_SHARED, "reverse", "reverse",
                               .where = ""},
};

static const ArrSize sizes[] = {
    [SAMPLE_BLOCK_SIZE] = {"main.block_size", "BLOCK", ARR_CLASS_BLOCK_SIZE, 64, 1,
                           ARR_ROUND_POWER_OF_TWO | ARR_ROUND_WHOLE_WARPS, 0, 0, "old.block_size",
                           "a.arr:1:2"},
    [SAMPLE_GRID_SIZE] = {"main.grid_size", NULL, ARR_CLASS_GRID_SIZE, 4, 2, 0, 0, 0,
                          "old.grid_size", ""},
    [SAMPLE_THRESHOLD] = {"main.threshold", NULL, ARR_CLASS_THRESHOLD, 1000, 10, 0, 0, 0,
                          "old.rows", ""},
};

static const ArrFailureSite sites[] = {
    {"element %d of %u is 0% and 100%% wrong", 2, "a.arr:1:2\nb.arr:3:4"}};

typedef struct {
    ArrBlock *constant;
} Globals;

static ArrStatus init(ArrContext *ctx) {
    Globals *globals = arr_globals(ctx);
    ArrStatus status = arr_alloc(ctx, &globals->constant, ARR_DEVICE, 3, 4);
    return status == ARR_OK ? arr_zero(ctx, globals->constant, 0, 12) : status;
}

static void release(ArrContext *ctx) { arr_release(ctx, &((Globals *)arr_globals(ctx))->constant); }

static ArrStatus divide(ArrContext *ctx, ArrLeaf *results, const ArrLeaf *params) {
    int64_t count = results[0].shape[0] = params[0].shape[0],
            block = arr_get_size(ctx, SAMPLE_BLOCK_SIZE);
    ArrStatus status = arr_alloc(ctx, &results[0].block, ARR_DEVICE, count, 4);
    if (status != ARR_OK) return status;
    ArrLaunch launch = {.grid = {(count + block - 1) / block, 1, 1}, .block = {block, 1, 1}};
    return arr_launch(
        ctx, SAMPLE_KERNEL_DIVIDE, &launch,
        (const void *[]){results[0].block, params[0].block, &count, &params[1].scalar});
}

static const ArrLeafType vector = {ARR_I32, 1}, scalar = {ARR_I32, 0};
static const ArrPort ports[] = {{"xs", "[]i32", false, false, 1, .leaves = &vector},
                                {"dividend", "i32", false, false, 1, .leaves = &scalar}};
static const ArrEntry entries[] = {{"main", divide, 2, 1, ports, .results = ports}};

ArrProgram sample_program(ArrBackend backend) {
    return (ArrProgram){
        .backend = backend,
        .kernel_source = backend == ARR_BACKEND_CUDA ? cuda_source : opencl_source,
        .kernel_count = ARR_COUNT_OF(kernels),
        .kernels = kernels,
        .size_count = ARR_COUNT_OF(sizes),
        .sizes = sizes,
        .site_count = ARR_COUNT_OF(sites),
        .sites = sites,
        .entry_count = ARR_COUNT_OF(entries),
        .entries = entries,
        .globals_bytes = sizeof(Globals),
        .init = init,
        .release = release,
    };
}

ArrStatus sample_divide(ArrContext *ctx, int32_t dividend, int32_t *values, int64_t count) {
    int64_t result_count;
    ArrLeaf params[] = {{.shape = &count}, {.scalar.i32 = dividend}},
            result = {.shape = &result_count};
    ArrStatus status = arr_enter(ctx);
    if (status != ARR_OK) return status;
    status = arr_alloc(ctx, &params[0].block, ARR_DEVICE, count, 4);
    if (status == ARR_OK) status = arr_write(ctx, params[0].block, 0, values, 4 * count);
    if (status == ARR_OK) status = arr_call(ctx, ctx->program->entries, &result, params);
    if (status == ARR_OK) status = arr_read(ctx, values, result.block, 0, 4 * count);
    arr_release(ctx, &params[0].block);
    arr_release(ctx, &result.block);
    return arr_leave(ctx, status);
}
