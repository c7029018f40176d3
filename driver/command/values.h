// values.h: lists of values for the tools: read, written, made at random, and compared.
#ifndef ARRC_DRIVER_COMMAND_VALUES_H
#define ARRC_DRIVER_COMMAND_VALUES_H

#include "compiler/base/text.h"
#include "runtime/value.h"

// The list is in an arena, but the values own their elements: they can be gigabytes.
typedef VEC(ArrValue) ValueList;

void values_free(ValueList *values);

// Functions that return a string return NULL, or what went wrong.

// These append values as a test block spells them: an unsuffixed array takes the type of its first
// element, and integers wrap.
const char *values_parse(Arena *arena, const char *text, ValueList *values);
const char *values_load(Arena *arena, const char *path, ValueList *values);
const char *values_save(Arena *arena, const char *path, ValueList values);

// Types and shapes must be equal, and so must integers. A float may be off by `tolerance` times
// the largest of 1, its own magnitude, and the greatest finite element of the expected value.
const char *values_compare(Arena *arena, ValueList got, ValueList expected, double tolerance);

#define TEST_TOLERANCE 0.002 // What a test block's floats are held to.

// By default integers cover their whole type, and floats 0 to 1.
typedef struct {
    uint64_t state;
    struct {
        ArrScalar least, most;
    } bounds[ARR_PRIM_COUNT];
} Generator;

Generator generator_new(uint64_t seed);
// Appends a value for each word of `description`: a type with sizes, or a literal.
const char *values_generate(Arena *arena, Generator *generator, const char *description,
                            ValueList *values);

#endif
