// pipeline.h: the passes from a source file to each thing that arrc can make of it.
#ifndef ARRC_DRIVER_PIPELINE_H
#define ARRC_DRIVER_PIPELINE_H

#include "backend_gpu/emit/emit.h"
#include "compiler/core/core.h"

typedef enum {
    GOAL_CHECK,
    GOAL_CORE,       // Products.core, planned for the backend.
    GOAL_IMP,        // Products.imp, and the Core if the source is not Imp.
    GOAL_KERNELS,    // Products.source is the kernel text.
    GOAL_EXECUTABLE, // Products.source is C to link with the runtime.
    GOAL_SERVER,
    GOAL_LIBRARY, // Products.source, header and manifest.
} Goal;

typedef struct {
    const char *path; // Imp text if it ends in ".imp".
    const char *text; // NULL to read the file.
    Backend backend;
    Goal goal;
    const char *prefix;              // Of a library's names.
    const char *architectures;       // With CUDA, those to build the kernels in for, or NULL.
    KernelCompiler *compile_kernels; // For those.
    bool tuples_in_parts;            // A library's entry points return a tuple's parts separately.
    const char *tuning;              // The path of a tuning file to build in, or NULL.
    bool strict_fp;
    bool verify;            // Verifies the IR after each pass.
    bool time_passes;       // Adds a table to the log.
    const char *dump_after; // Adds the IR to the log after each pass of this name, or "all".
    const char *stop_after; // With GOAL_CORE: ends after the first pass of this name.
} Request;

typedef struct {
    Program *core;
    ImpProgram *imp;
    Text source, header, manifest;
    Text log; // Meant for standard error, even if the compilation unwinds.
} Products;

// Call it within compilation_run; it unwinds if the program is rejected. `products` starts zeroed.
void pipeline_run(Compilation *c, const Request *request, Products *products);
// Adds the text, or with NULL the file, to the sources; it unwinds if the file cannot be read.
uint32_t pipeline_read_source(Compilation *c, const char *path, const char *text);
bool pipeline_has_pass(const char *name);
// As $ARRC_VERIFY says, or else in a debug build.
bool pipeline_verifies_by_default(void);
bool path_is_imp(const char *path);

#endif
