// npy.c: a .npy header on one line, and then the elements. The target adds the header's length,
// which mutation would rarely get right; the values target damages that part.
#include <string.h>

#include "runtime/formats/npy.h"
#include "tests/fuzz/data.h"

void fuzz_target(char *text, size_t length) {
    const char *line_end = memchr(text, '\n', length);
    uint32_t header_length = (uint32_t)(line_end ? (size_t)(line_end + 1 - text) : length);
    char version[] = {(char)(1 + length % 3), 0};
    ArrBuffer file = {0};
    arr_buffer_put(&file, ARR_NPY_MAGIC);
    arr_buffer_append(&file, version, sizeof version);
    arr_buffer_append(&file, &header_length, version[0] == 1 ? 2 : 4);
    arr_buffer_append(&file, text, length);
    read_all_values(file.at, file.len, NULL);
    arr_buffer_free(&file);
}
