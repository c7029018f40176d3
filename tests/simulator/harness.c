// harness.c: NVRTC through the runtime's loader, and redirection of the standard streams.
#include "tests/simulator/harness.h"
#include "runtime/cuda_compiler.h"

#include <assert.h>
#include <unistd.h>

bool can_compile(void) {
    ArrBuffer error = {0};
    bool present = arr_cuda_compiler_check(&error) == ARR_OK;
    if (!present) printf("skipped: %s\n", arr_buffer_string(&error));
    arr_buffer_free(&error);
    return present;
}

bool compile_to_ptx(const char *source, const char *options, ArrBuffer *ptx) {
    ArrBuild build = {.source = source, .options = options, .cache_directory = ""};
    ArrCudaTarget target = {.architecture = 90, .ptx = true, .line_info = true};
    ArrBuffer error = {0};
    bool compiled = arr_cuda_compile(&build, &target, ptx, NULL, &error) == ARR_OK;
    if (!compiled) fprintf(stderr, "%s\n", arr_buffer_string(&error));
    arr_buffer_free(&error);
    return compiled;
}

Capture capture_begin(void) {
    Capture capture = {tmpfile(), {dup(STDOUT_FILENO), dup(STDERR_FILENO)}};
    assert(capture.file);
    fflush(NULL);
    for (int i = 0; i < 2; i++) dup2(fileno(capture.file), STDOUT_FILENO + i);
    return capture;
}

void capture_end(Capture *capture, ArrBuffer *text) {
    fflush(NULL);
    for (int i = 0; i < 2; i++) {
        dup2(capture->saved[i], STDOUT_FILENO + i);
        close(capture->saved[i]);
    }
    arr_buffer_clear(text);
    rewind(capture->file);
    char chunk[4096];
    for (size_t n; (n = fread(chunk, 1, sizeof chunk, capture->file)) > 0;)
        arr_buffer_append(text, chunk, n);
    fclose(capture->file);
}
