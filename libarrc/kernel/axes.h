// axes.h: which axes of its launch a kernel looks at, itself or through the text's own functions
// and macros.
#ifndef ARRC_KERNEL_AXES_H
#define ARRC_KERNEL_AXES_H

#include "libarrc/kernel/signature.h"

// Sets `axes` and `has_rows_of_threads` in each of the file's kernels.
void c_file_find_axes(Compilation *c, CFile *file);

#endif
