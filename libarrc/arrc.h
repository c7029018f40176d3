// arrc.h: compiles arr, CUDA C or OpenCL C at run time, and calls it on device arrays.
// docs/embedding.md is the manual.
//
// Every function may be called from any thread. One that can fail returns NULL, or an error that
// the caller frees; its outputs are then NULL. Objects can be freed in any order, and NULL too.
#ifndef ARRC_H
#define ARRC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

const char *arrc_version(void);

// Errors.

typedef enum { ARRC_SEVERITY_ERROR, ARRC_SEVERITY_WARNING, ARRC_SEVERITY_NOTE } ArrcSeverity;

// A note belongs to the error or warning before it.
typedef struct {
    ArrcSeverity severity;
    const char *message;
    const char *file; // NULL if it has no place.
    int line, column; // From 1.
} ArrcDiagnostic;

typedef enum {
    ARRC_SYSTEM_ERROR = 1, // A driver, the C compiler, a device, or arrc itself.
    ARRC_PROGRAM_ERROR,    // A check failed as the program ran.
    ARRC_OUT_OF_MEMORY,
    ARRC_COMPILE_ERROR,
    ARRC_TYPE_ERROR,  // An argument's type or rank, or their number.
    ARRC_VALUE_ERROR, // Any other misuse.
} ArrcErrorKind;

typedef struct {
    ArrcErrorKind kind;
    const char *message; // For people, with the diagnostics in it.
    size_t diagnostic_count;
    const ArrcDiagnostic *diagnostics;
} ArrcError;

void arrc_error_free(const ArrcError *error);

// Contexts: a device, its queue and its memory.

typedef struct ArrcContext ArrcContext;
typedef enum { ARRC_BEST, ARRC_C, ARRC_OPENCL, ARRC_CUDA } ArrcBackend;

// `device` is part of a name, "#k" or "sim"; NULL leaves it to $ARR_DEVICE, or takes the best.
const ArrcError *arrc_context_new(ArrcBackend backend, const char *device, ArrcContext **context);
void arrc_context_free(ArrcContext *context);
// Waits for all queued work.
const ArrcError *arrc_context_wait(ArrcContext *context);

typedef struct {
    ArrcBackend backend;
    const char *name;
    int ordinal; // Of a CUDA device.
    void *queue; // Its CUstream or cl_command_queue.
} ArrcDevice;

const ArrcDevice *arrc_context_device(const ArrcContext *context);
// Later work on the context runs after what another CUDA stream holds now, or the other way round.
const ArrcError *arrc_context_run_after(ArrcContext *context, void *stream);
const ArrcError *arrc_context_run_before(ArrcContext *context, void *stream);

// Arrays, in row-major order on a context's device.

typedef struct ArrcArray ArrcArray;

// clang-format off
typedef enum {
    ARRC_I8, ARRC_I16, ARRC_I32, ARRC_I64, ARRC_U8, ARRC_U16, ARRC_U32, ARRC_U64,
    ARRC_F16, ARRC_F32, ARRC_F64, ARRC_BOOL,
    ARRC_ANY_ELEMENT, // Only in a kernel's parameter that points to void or to a struct.
} ArrcElement;
// clang-format on

typedef struct {
    ArrcElement element;
    int rank;
    const int64_t *sizes;
} ArrcShape;

// Copies the elements from the host, or with NULL leaves them unset.
const ArrcError *arrc_array_new(ArrcContext *context, ArrcShape shape, const void *elements,
                                ArrcArray **array);
// Uses the caller's memory, which must stay until arrc_array_free returns: a CUdeviceptr, a cl_mem,
// or with ARRC_C a pointer.
const ArrcError *arrc_array_wrap(ArrcContext *context, ArrcShape shape, uint64_t memory,
                                 bool is_writable, ArrcArray **array);
// Gives such a handle to the array's own memory, which stays there until the array is freed.
const ArrcError *arrc_array_share(ArrcArray *array, uint64_t *memory);
// Waits for the elements and copies them to the host.
const ArrcError *arrc_array_read(const ArrcArray *array, void *elements);
ArrcShape arrc_array_shape(const ArrcArray *array);
void arrc_array_free(ArrcArray *array);

// Modules: a compiled arr program, or a file of hand-written kernels.

typedef struct ArrcModule ArrcModule;

typedef struct {
    const char *text; // NULL to read the file.
    const char *path; // Names the text in messages, and anchors its imports. May be NULL.
    bool is_kernels;  // CUDA C or OpenCL C, as the context takes. Implied by ".cu" and ".cl".
    bool strict_fp;   // A multiply and an add never round once.
} ArrcSource;

const ArrcError *arrc_compile(ArrcContext *context, const ArrcSource *source, ArrcModule **module);
void arrc_module_free(ArrcModule *module);

enum { ARRC_ANY_RANK = -1 };

// A value travels as its leaves, in order: scalars, and arrays of scalars.
typedef struct {
    ArrcElement element;
    int rank; // 0 for a scalar; ARRC_ANY_RANK for a kernel's pointer.
} ArrcLeafType;

typedef enum {
    ARRC_PLAIN,  // One leaf.
    ARRC_RECORD, // The leaves of its fields, which in a tuple are named "0", "1"...
    ARRC_SUM,    // A constructor's number, then the leaves of each constructor's tuple.
    ARRC_OPAQUE, // Only its leaves are known.
} ArrcTypeKind;

typedef struct ArrcField ArrcField;

typedef struct {
    ArrcTypeKind kind;
    const char *name; // "[][]f32", "(i32, bool)".
    int rank;         // Of the array around a record or sum, which all its leaves start with.
    size_t leaf_count, field_count;
    const ArrcLeafType *leaves;
    const ArrcField *fields;
} ArrcType;

// A field, a constructor or a parameter.
struct ArrcField {
    const char *name; // A parameter that has none is named by its position, from "1".
    ArrcType type;
    bool is_overwritten; // An entry point consumes it, or a kernel's pointer to it is not const.
};

typedef struct {
    const char *name;
    size_t param_count;
    const ArrcField *params; // Without OpenCL's __local pointers.
    ArrcType result;         // A kernel's is the empty tuple.
} ArrcEntry;

typedef struct {
    bool is_kernels;
    size_t entry_count, warning_count;
    const ArrcEntry *entries;
    const ArrcDiagnostic *warnings; // With their notes.
} ArrcManifest;

const ArrcManifest *arrc_module_manifest(const ArrcModule *module);

// A leaf: {.array = xs}, or {ARRC_F32, .scalar.f32 = 2}.
typedef struct {
    ArrcElement element; // An array's own counts instead.
    ArrcArray *array;    // NULL for a scalar.
    union {
        uint64_t u64;
        uint32_t u32;
        uint16_t u16;
        uint8_t u8;
        int64_t i64;
        int32_t i32;
        int16_t i16;
        int8_t i8;
        double f64;
        float f32;
        uint16_t f16; // The bits.
        bool boolean;
    } scalar;
} ArrcValue;

// Takes the leaves of all parameters and gives those of the result, whose arrays the caller frees.
// A consumed array can afterwards only be freed, unless it is wrapped or shared: then the entry
// point gets a copy.
const ArrcError *arrc_call(ArrcModule *module, const char *entry, const ArrcValue *arguments,
                           size_t argument_count, ArrcValue *results, size_t result_count);

// Each 0 takes a default.
typedef struct {
    int64_t grid[3];  // In blocks; by default enough to cover the first array.
    int64_t block[3]; // In threads.
    // A block's dynamic shared memory is the sum of these; by default, an element for each thread.
    int64_t shared_bytes, shared_bytes_per_thread;
} ArrcLaunch;

// Queues a hand-written kernel. `launch` may be NULL. If the last argument is left out and is an
// integer, it is the first array's length.
const ArrcError *arrc_launch(ArrcModule *module, const char *kernel, const ArrcValue *arguments,
                             size_t argument_count, const ArrcLaunch *launch);
// Sets `launch->block` to the fastest, by timing the kernel on copies of the arrays that it writes.
const ArrcError *arrc_tune(ArrcModule *module, const char *kernel, const ArrcValue *arguments,
                           size_t argument_count, ArrcLaunch *launch);

// Random numbers: the streams of std/random, which are cuRAND's.

typedef struct ArrcGenerator ArrcGenerator;

const ArrcError *arrc_generator_new(ArrcContext *context, uint64_t seed, ArrcGenerator **generator);
// The context's own, which starts with seed 0 and goes with the context.
ArrcGenerator *arrc_context_generator(ArrcContext *context);
// Starts again, as if `offset` 32-bit elements had been drawn.
void arrc_generator_seed(ArrcGenerator *generator, uint64_t seed, uint64_t offset);
void arrc_generator_free(ArrcGenerator *generator);

typedef struct {
    enum { ARRC_BITS, ARRC_UNIFORM, ARRC_NORMAL, ARRC_LOG_NORMAL } kind;
    double mean, sigma; // Of the last two.
} ArrcDistribution;

// Fills the array and advances the generator. Bits go in u32 or u64, the others in f32 or f64.
const ArrcError *arrc_random(ArrcGenerator *generator, ArrcDistribution distribution,
                             ArrcArray *array);

#ifdef __cplusplus
}
#endif

#endif
