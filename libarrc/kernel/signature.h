// signature.h: the kernels of a hand-written CUDA C or OpenCL C file, and what each one takes.
#ifndef ARRC_KERNEL_SIGNATURE_H
#define ARRC_KERNEL_SIGNATURE_H

#include "libarrc/kernel/tokens.h"
#include "rts_include/runtime.h"

typedef struct {
    ArrPrim prim;
    int lanes;        // 4 for float4; 0 for void or a struct, which any array can stand for.
    int pointers;     // How many stars.
    bool is_constant; // What it points to.
    bool is_local;    // In OpenCL's __local memory.
    Name alias;       // The typedef or macro that gave `prim`, if any did.
} CType;

typedef struct {
    Name name; // NULL if it has none.
    CType type;
} CParameter;

typedef struct {
    Name name;
    Span span;     // Of the name.
    CTokens head;  // The declaration, up to the name.
    bool has_body; // Otherwise it is only declared here.
    bool is_template;
    const char *problem; // Why it cannot be called, or NULL.
    Span problem_span;
    VEC(CParameter) params;
    int64_t most_threads;      // From __launch_bounds__, or 0.
    int64_t required_block[3]; // From reqd_work_group_size, or zeros.
    int axes;                  // 3 if it reads an index along z, else 2 if along y, else 1.
    bool has_rows_of_threads;  // It reads its thread's y, and not only its block's.
} CKernel;

typedef struct {
    uint32_t file;
    Backend backend;
    CText text;
    VEC(CKernel) kernels;
    int64_t extern_shared_bytes; // Of the largest element of an `extern __shared__` array.
} CFile;

CFile c_file_read(Compilation *c, uint32_t file, Backend backend);

int64_t c_type_bytes(CType type);

#endif
