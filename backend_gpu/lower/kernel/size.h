// size.h: the names of kernels and their tunable sizes.
//
// A family is one or more kernels that use the same sizes. It is called after the entry point, the
// definition that its source stands in and its pattern, and numbered only among families that agree
// in all three, so edits to other definitions leave its name alone:
//
//   main.softmax.reduce0                   a family
//   main.softmax.reduce0.block_size        a size that its class describes
//   main.softmax.reduce0.rows.threshold    any other
#ifndef ARRC_LOWER_KERNEL_SIZE_H
#define ARRC_LOWER_KERNEL_SIZE_H

#include "backend_gpu/lower/lowering.h"

typedef struct {
    const char *name;
    const char *symbol; // Starts its kernels' names in device code, and its sizes' former names.
    Span span;
} Family;

// The legal values. The runtime keeps a size within them, and the tuner and the tests try them all.
typedef struct {
    int64_t least, most; // 0 for 1, and for the class's limit on the device.
    bool power_of_two;
} SizeRange;

typedef struct {
    const char *what;
    SizeClass size_class;
    int64_t gpu_default, cpu_default;
    SizeRange range;
} SizeSpec;

Family family_new(Lowering *l, Span span, const char *pattern);
// In host code: the size's value, which kernels take as a constant.
ImpExp *family_size(Lowering *l, const Family *family, SizeSpec spec);
// In host code: whether `value` reaches a threshold. The version that this guards must give the
// same results as the other at every value, and is taken to gain as `value` grows.
ImpExp *family_reaches(Lowering *l, const Family *family, const char *what, int64_t gpu_default,
                       int64_t cpu_default, ImpExp *value);

#endif
