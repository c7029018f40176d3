// writer.h: the one printer of C, CUDA C and OpenCL C. An Emitter lasts for a program, and a Writer
// for the host code or the kernel text.
#ifndef ARRC_EMIT_WRITER_H
#define ARRC_EMIT_WRITER_H

#include "backend_gpu/emit/emit.h"
#include "backend_gpu/emit/facts.h"
#include "backend_gpu/emit/helpers.h"
#include "backend_gpu/imp/names.h"

typedef struct {
    const char *format; // As in ArrFailureSite.
    size_t value_count;
    const char *location;
} FailureSite;

typedef struct {
    size_t index;
    Name macro; // NULL until a kernel mentions the size.
} SizeFacts;

typedef struct {
    Compilation *c;
    Arena *arena;
    ImpProgram *program;
    const EmitOptions *options;
    Target target;
    Facts facts;
    Namer symbols; // Of functions, kernels, data and sizes' macros, less their prefixes.
    Map sizes;
    VEC(FailureSite) sites;
    Map site_by_text;
    bool limit_is_used[SIZE_USER + 1];
} Emitter;

typedef struct {
    Name label;
    bool is_left; // Something jumps to the label.
} Attempt;

typedef struct Lanes Lanes;

typedef struct {
    Emitter *e;
    const Dialect *dialect;
    Helpers helpers;
    Helpers *lane_helpers; // NULL until a loop has run in lanes.
    Lanes *lanes;          // Set while one does.
    Text out;
    size_t depth;
    Namer statics, locals;
    const KernelFacts *kernel;
    const FunctionFacts *function; // Of a device function, while it is written.
    Attempt *attempt;              // The innermost; NULL in a function.
    Span span;                     // Of the latest statement that is in the user's source.
    uint32_t directed_file;        // What the last #line named.
} Writer;

void emitter_start(Emitter *e, ImpProgram *p, const EmitOptions *options);
void writer_start(Writer *w, Emitter *e, const Dialect *dialect);
// Starts a function or a kernel, with no local names taken.
void writer_reset_locals(Writer *w);
// Appends the preludes, the helpers and the code.
void writer_finish(Writer *w, Text *out);

// Appends the pattern, indenting after each newline. Its directives are:
//   %s  a string                %n  a size_t               %q  a string, as a C literal
//   %t  a PrimType              %T  the same, as stored    %c  a string, safe in a comment
//   %v  an ImpVar               %b  its ArrBlock           %p  the type of a pointer into it
//   %e  an ImpExp, which may have a narrower C type if that holds its value
//   %x  an ImpExp of exactly its type, or int if narrower  %a  the same, as a prefix's operand
//   %=  an ImpExp, as put_assigned writes it
//   %A  an ImpVar as an array of a PrimType                %m  the same, at an index
void put(Writer *w, const char *pattern, ...);
const char *formatted(Writer *w, const char *pattern, ...); // Returns it instead.
void line(Writer *w, const char *pattern, ...);             // Starts a line, then puts.
void line_open(Writer *w, const char *pattern, ...);        // Then puts " {" and indents.
void line_close(Writer *w);
// Before the `index`th item of a list: a comma, and a new line if this one is long.
void put_separator(Writer *w, size_t index);
// Tells the device's compiler which source line the next line of code came from.
void line_directive(Writer *w);

// A scalar variable of the emitter's own.
ImpExp *writer_local(Writer *w, const char *name, PrimType type);
// As %m, for an index that is text already.
const char *writer_element(Writer *w, const ImpVar *memory, PrimType type, const char *index);
// Whether this code can reach the variable's elements through a pointer.
bool writer_addresses(const Writer *w, const ImpVar *memory);
// What the name of a variable's ArrBlock is filed under, where it also has a pointer.
static inline const void *writer_block_key(const ImpVar *var) { return &var->space; }
// Whether the variable is an `ArrBlock *` here.
bool writer_counts(const Writer *w, const ImpVar *var);
const char *writer_function_name(Emitter *e, const ImpFunction *f);
const char *writer_kernel_name(Emitter *e, const ImpKernel *k);
const char *writer_limit_name(SizeClass size_class);
size_t writer_failure_site(Emitter *e, const char *message, ImpExps args, const char *location);

// expressions.c
typedef enum {
    LEVEL_ANY,
    LEVEL_LOGIC,
    LEVEL_COMPARE,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_PREFIX
} Level;
void put_expression(Writer *w, const ImpExp *e, Level level, bool exact);
// For a variable of the expression's type: a sum may be left unsigned.
void put_assigned(Writer *w, const ImpExp *e);
const char *operator_symbol(PrimOp op);    // With its spaces; NULL if C has none.
const char *math_function_name(PrimOp op); // NULL if it is not one.
const ImpExp *without_widening(const ImpExp *e);
// A C constant expression, for what imp_is_static_extent accepts.
const char *static_extent_text(Writer *w, const ImpExp *e);

// statements.c
void write_block(Writer *w, const ImpBlock *block);
const char *array_length_text(Writer *w, const ImpExp *count);
// These two finish a list that has `first` items already. Results go by address, before the rest.
void put_parameters(Writer *w, const ImpFunction *f, size_t first);
void put_call_arguments(Writer *w, const ImpStm *s, size_t first);
void declare_results(Writer *w, const ImpFunction *f);
void return_results(Writer *w, const ImpFunction *f);

// host.c
void write_host_stm(Writer *w, const ImpStm *s);

// functions.c: data, statics, functions, arr_init_statics and arr_release_statics.
void write_host_code(Writer *w);
void put_bytes(Writer *w, const void *data, size_t length); // As a string; one byte or more.

// watch.c
bool watch_is_on(const Writer *w);
void watch_while_trip(Writer *w);
// `end` stands for the loop's, or is NULL where that differs between lanes.
void watch_for_entry(Writer *w, const ImpStm *s, const ImpExp *end);

// kernel.c
void write_kernel_stm(Writer *w, const ImpStm *s);
// Leaves the attempt, or the function, as a thread that has failed.
void write_leave(Writer *w);
void write_kernel_text(Emitter *e, Text *out);
enum { SHARED_UNIT_BYTES = 16 };
// The units that a shared_alloc takes.
ImpExp *shared_units(Emitter *e, const ImpStm *s);

// atomics.c
void write_fence(Writer *w, Fence fence);
void write_atomic(Writer *w, const ImpStm *s);

// tables.c: all of the host's C after the runtime's text, up to the ArrProgram `arr_program`.
void write_program(Emitter *e, Text *out);

#endif
