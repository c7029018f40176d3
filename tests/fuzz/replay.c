// replay.c: runs a target on each file named, in a build without libFuzzer.
#include "runtime/file.h"
#include "tests/fuzz/fuzz.h"

int main(int argc, char **argv) {
    REQUIRE(argc > 1);
    for (int i = 1; i < argc; i++) {
        puts(argv[i]);
        fflush(stdout);
        ArrBuffer input = {0};
        FILE *file = fopen(argv[i], "rb");
        REQUIRE(file && arr_stream_append_to(&input, file));
        fclose(file);
        LLVMFuzzerTestOneInput((const uint8_t *)arr_buffer_string(&input), input.len);
        arr_buffer_free(&input);
    }
    return 0;
}
