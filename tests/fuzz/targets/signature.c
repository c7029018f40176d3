// signature.c: hand-written CUDA C or OpenCL C, as libarrc reads it for its kernels' signatures and
// passes it on. The same text stands in for the log of the device's compiler.
#include "libarrc/kernel/device_text.h"
#include "tests/fuzz/compiling.h"

static void read_kernels(Compilation *c, uint32_t file) {
    const Backend backends[] = {BACKEND_CUDA, BACKEND_OPENCL};
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        CFile read = c_file_read(c, file, backends[i]);
        EACH (k, read.kernels) REQUIRE(read.kernels.at[k].name);
        REQUIRE(device_text_of(c, &read).text);
    }
    device_log_diagnose(c, file, source_of(&c->sources, file)->text);
}

void fuzz_target(char *text, size_t length) {
    compile_text("input.cu", text, length, read_kernels);
}
