// Compiles an arr string and a hand-written kernel at run time, and chains them on one device
// array.
//   cc chain.c $(pkg-config --cflags --libs libarrc) && ./a.out cuda|opencl [DEVICE]
#include <stdio.h>
#include <string.h>

#include <arrc.h>

static const char program_text[] =
    "entry squares (n: i64) = map (\\i -> f32.i64 (i * i)) (iota n)\n"
    "entry total (xs: []f32) = f32.sum xs\n";

static const char cuda_text[] = "__global__ void scale(float *xs, float factor, int n) {\n"
                                "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                                "    if (i < n) xs[i] *= factor;\n"
                                "}\n";

static const char opencl_text[] = "kernel void scale(global float *xs, float factor, int n) {\n"
                                  "    int i = get_global_id(0);\n"
                                  "    if (i < n) xs[i] *= factor;\n"
                                  "}\n";

static const ArrcError *run(ArrcModule *program, ArrcModule *kernels) {
    ArrcValue count = {ARRC_I64, .scalar.i64 = 100}, squares, total;
    const ArrcError *error = arrc_call(program, "squares", &count, 1, &squares, 1);
    ArrcValue arguments[] = {squares, {ARRC_F32, .scalar.f32 = 0.5f}}; // `n` may be left out.
    if (!error) error = arrc_launch(kernels, "scale", arguments, 2, NULL);
    if (!error) error = arrc_call(program, "total", &squares, 1, &total, 1);
    if (!error) printf("%.1f\n", total.scalar.f32);
    arrc_array_free(squares.array);
    return error;
}

int main(int argc, char **argv) {
    bool is_cuda = argc < 2 || strcmp(argv[1], "cuda") == 0;
    ArrcSource kernel_source = {.text = is_cuda ? cuda_text : opencl_text, .is_kernels = true};
    ArrcContext *context;
    ArrcModule *program = NULL, *kernels = NULL;
    const ArrcError *error =
        arrc_context_new(is_cuda ? ARRC_CUDA : ARRC_OPENCL, argc > 2 ? argv[2] : NULL, &context);
    if (!error) error = arrc_compile(context, &(ArrcSource){.text = program_text}, &program);
    if (!error) error = arrc_compile(context, &kernel_source, &kernels);
    if (!error) error = run(program, kernels);
    int failed = error != NULL;
    if (failed) fprintf(stderr, "%s\n", error->message);
    arrc_error_free(error);
    arrc_module_free(kernels);
    arrc_module_free(program);
    arrc_context_free(context);
    return failed;
}
