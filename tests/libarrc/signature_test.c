// signature_test.c: what is read from hand-written kernels, and that no text upsets the reader.
#include "compiler/base/map.h"
#include "libarrc/kernel/device_text.h"
#include "runtime/value.h"
#include "tests/expect.h"

typedef struct {
    Backend backend;
    const char *text;
    const char *read; // Each kernel that has a body, with "!" in place of a problem.
} Case;

// clang-format off
static const Case cases[] = {
    {BACKEND_CUDA, "__global__ void f(float *x, const double *__restrict__ y, int n) {}",
     "f(f32* x, const f64* y, i32 n)"},
    {BACKEND_CUDA, "extern \"C\" __global__\nvoid\n/* g(int a) */ f // (\n(float const*x,\n float*const y /*, int z*/) {}",
     "f(const f32* x, f32* y)"},
    {BACKEND_CUDA, "static void __global__ __launch_bounds__(2 * 64, 1) f(void) {}", "f() <= 128"},
    {BACKEND_CUDA, "__global__ void f(unsigned a, long long unsigned int b, signed char, short int d, bool e,"
                   " size_t f, std::int16_t g, unsigned char h, __half i, long j = 3) {}",
     "f(u32 a, u64 b, i8, i16 d, bool e, u64 f, i16 g, u8 h, f16 i, i64 j)"},
    {BACKEND_CUDA, "__global__ void a(int *x);\n__device__ int h(int x) { return x; }\n"
                   "__global__ void a(int x[]) { printf(\"__global__ void no() {}\"); }\n"
                   "namespace n { __global__ void b(float4 *v, void *w) { v[threadIdx.y].x = '}'; } }",
     "a(i32* x) b(f32x4* v, any* w) 2d"},
    {BACKEND_CUDA, "typedef unsigned short word; using real = double; typedef const real *in;\n"
                   "struct P { int x; }; typedef struct { int y; } Q;\n"
                   "__global__ void f(word w, in x, const real *y, P *p, const Q *q, struct P *r) {}",
     "f(u16 w, const f64* x, const f64* y, any* p, const any* q, any* r)"},
    {BACKEND_CUDA, "#define WIDE 2\n#if defined(WIDE) && WIDE > 1\n#define T double\n#elif 1\n#define T float\n#endif\n"
                   "#define KERNEL extern \"C\" \\\n __global__ void\n#if 0\n#if 1\nKERNEL no() {}\n#endif\n#else\n"
                   "KERNEL f(T *x) {}\n#endif\n#undef T\nKERNEL g(T *x) {}",
     "f(f64* x) g!"},
    {BACKEND_CUDA, "template <typename T> __global__ void t(T *x) {}\n__global__ void p(int **x) {}\n"
                   "__global__ void v(float2 x) {}\n__global__ void l(long double x) {}\n__global__ void r(int &x) {}",
     "t! p! v! l! r!"},
    {BACKEND_CUDA, "__global__ void f(int *global, int local, float kernel) {}",
     "f(i32* global, i32 local, f32 kernel)"},
    {BACKEND_CUDA, "\xef\xbb\xbf__global__ void flat(float2 *v) { v[threadIdx.x].y = 0; }\n"
                   "#define ROW(skip) (threadIdx.y + skip)\n__device__ int later();\n"
                   "template <int n> __device__ int deep() { return n ? deep<0>() : blockIdx.z; }\n"
                   "__global__ void __launch_bounds__(8) a() { later(); }\n"
                   "__device__ int later() { return ROW(1); }\n"
                   "__global__ void b() { deep<1>(); }\n__global__ void c() { blockIdx.y; }",
     "flat(f32x2* v) a() <= 8 2d b() 3d of blocks c() 2d of blocks"},
    {BACKEND_OPENCL, "__kernel __attribute__((reqd_work_group_size(8, 4, 1)))\n"
                     "void f(__global uchar *restrict a, constant float3 *b, local long *c, const ulong n) {}\n"
                     "kernel void g(global const half *h) { get_global_id(1); }",
     "f(u8* a, const f32x4* b, local i64* c, const u64 n) = 8x4 g(const f16* h) 2d"},
};
// clang-format on

static void put_parameter(Text *out, CParameter param) {
    CType type = param.type;
    text_format(out, "%s%s%s", type.is_local ? "local " : "", type.is_constant ? "const " : "",
                type.lanes ? arr_prim_name(type.prim) : "any");
    if (type.lanes > 1) text_format(out, "x%d", type.lanes);
    if (type.pointers) text_char(out, '*');
    if (param.name) text_format(out, " %s", param.name);
}

static void put_kernel(Text *out, const CKernel *kernel) {
    text_format(out, "%s%s%c", out->len ? " " : "", kernel->name, kernel->problem ? '!' : '(');
    if (kernel->problem) return;
    EACH (i, kernel->params) {
        if (i) text_put(out, ", ");
        put_parameter(out, kernel->params.at[i]);
    }
    text_char(out, ')');
    if (kernel->most_threads) text_format(out, " <= %d", (int)kernel->most_threads);
    if (kernel->required_block[0])
        text_format(out, " = %dx%d", (int)kernel->required_block[0],
                    (int)kernel->required_block[1]);
    if (kernel->axes > 1) text_format(out, " %dd", kernel->axes);
    if (kernel->axes > 1 && !kernel->has_rows_of_threads) text_put(out, " of blocks");
}

static CFile read_text(Compilation *c, Backend backend, const char *text) {
    return c_file_read(c, source_add(c->arena, &c->sources, "k", text, strlen(text)), backend);
}

static void test_cases(Compilation *c, void *data) {
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CFile file = read_text(c, cases[i].backend, cases[i].text);
        Text read = {.arena = c->arena};
        EACH (k, file.kernels)
            if (file.kernels.at[k].has_body) put_kernel(&read, &file.kernels.at[k]);
        if (!EXPECT(data, strcmp(text_string(&read), cases[i].read) == 0))
            fprintf(stderr, "  read   %s\n  wanted %s\n", text_string(&read), cases[i].read);
    }
}

// Splices the start of one case to the end of another; every kernel found must lie where it says.
static void test_splices(Compilation *c, void *data) {
    enum { SPLICES = 3000 };
    uint64_t state = 1;
    for (int round = 0; round < SPLICES; round++) {
        const Case *first = &cases[((state = hash_mix(state, 1)) >> 20) % COUNT_OF(cases)];
        const Case *second = &cases[(state >> 40) % COUNT_OF(cases)];
        state = hash_mix(state, 2);
        const char *text =
            arena_format(c->arena, "%.*s%s", (int)((state >> 20) % strlen(first->text)),
                         first->text, second->text + (state >> 40) % strlen(second->text));
        CFile file = read_text(c, first->backend, text);
        bool is_inside = true;
        EACH (i, file.kernels) is_inside &= file.kernels.at[i].span.end <= strlen(text);
        EXPECT(data, is_inside && strlen(device_text_of(c, &file).text) > strlen(text));
    }
}

static void test_logs(Compilation *c, void *data) {
    uint32_t file = read_text(c, BACKEND_CUDA, "first\n\tx = y + z;\n").file;
    device_log_diagnose(c, file,
                        "k(1): warning #177-D: unused\n  first\n  ^\n\n"
                        "k(2): error: no y\n  \tx = y + z;\n  \t    ^\n\n"
                        "k:2:10: error: no z\nerror: k:99:99: too far\n"
                        "other.h(3): error: elsewhere\n2 errors detected in the compilation\n");
    const char *messages[] = {"no y", "no z", "too far", "other.h(3): error: elsewhere"};
    const uint32_t offsets[] = {11, 15, 18, 0};
    EXPECT(data, c->diagnostics.len == COUNT_OF(messages));
    for (size_t i = 0; i < c->diagnostics.len && i < COUNT_OF(messages); i++)
        EXPECT(data, strcmp(c->diagnostics.at[i].message, messages[i]) == 0 &&
                         c->diagnostics.at[i].span.begin == offsets[i]);
}

int main(void) {
    void (*const tests[])(Compilation *, void *) = {test_cases, test_splices, test_logs};
    Tally t = {0};
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        Compilation *c = compilation_new();
        EXPECT(&t, c && compilation_run(c, tests[i], &t) == UNWIND_NONE);
        compilation_free(c);
    }
    return tally_status(&t);
}
