#include "compiler/prelude/prelude.h"

#include "compiler/base/arena.h"

#define PRELUDE_PARTS(X)                                                                           \
    X(functions) X(arrays) X(parallel) X(differentiation) X(numeric_types) X(numeric)
#define AS_DECLARATION(part) extern const char prelude_text_##part[];
#define AS_FILE(part) {"<prelude>/" #part ".arr", prelude_text_##part},

AS_DECLARATION(intrinsics)
PRELUDE_PARTS(AS_DECLARATION)

#define STD_PARTS(X) X(random) X(sort)
#define AS_STD_DECLARATION(part) extern const char std_text_##part[];
#define AS_STD_FILE(part) {"std/" #part, {"<std>/" #part ".arr", std_text_##part}},

STD_PARTS(AS_STD_DECLARATION)

PreludeFile prelude_intrinsics(void) {
    return (PreludeFile){"<prelude>/intrinsics.arr", prelude_text_intrinsics};
}

const PreludeFile *prelude_file(size_t position) {
    static const PreludeFile files[] = {PRELUDE_PARTS(AS_FILE)};
    return position < COUNT_OF(files) ? &files[position] : NULL;
}

const StdFile *std_file(size_t position) {
    static const StdFile files[] = {STD_PARTS(AS_STD_FILE)};
    return position < COUNT_OF(files) ? &files[position] : NULL;
}
