// prelude.h: the text of the standard library, embedded from the .arr files of this folder and
// of compiler/std.
#ifndef ARRC_PRELUDE_PRELUDE_H
#define ARRC_PRELUDE_PRELUDE_H

#include <stddef.h>

typedef struct {
    const char *path, *text;
} PreludeFile;

// The specifications of the module `intrinsics`.
PreludeFile prelude_intrinsics(void);
// The files in the order in which they see each other; NULL past the last.
const PreludeFile *prelude_file(size_t position);

// A file that is read only if a program imports it.
typedef struct {
    const char *name; // As an import spells it.
    PreludeFile file;
} StdFile;

// NULL past the last.
const StdFile *std_file(size_t position);

#endif
