// residents.h: decides which values of host code stay on the device. A value is resident if it
// comes from reading an array and the host has no need of it: for control flow, for a size, or as
// a result.
#ifndef ARRC_PLAN_RESIDENTS_H
#define ARRC_PLAN_RESIDENTS_H

#include "backend_gpu/plan/traits.h"

typedef enum {
    HOST_GLUE,   // Scalar work or a view, which a kernel can repeat.
    HOST_COSTLY, // Scalar work within a host loop, which one thread can do once.
    HOST_KERNEL,
    HOST_WRITE,   // Writes or copies elements, as a kernel could.
    HOST_CONTROL, // A loop or an `if` around other host code.
    HOST_OTHER,   // The host needs all its operands.
} HostUse;

typedef struct {
    HostUse use;
    Values free; // But for HOST_CONTROL.
} HostStm;

typedef struct {
    Map stms;     // From each statement of host code to its HostStm.
    Map resident; // Values. A loop's result is, only if the host does not read it afterwards.
    Map carried;  // The results of loops and ifs that cross them in arrays of one element.
} Residents;

Residents residents_analyse(Program *p, const PlanTraits *t);

#endif
