// device_text.h: a hand-written file on its way to the device's compiler, and that compiler's
// complaints on their way back. Every line and column stays where the user put it.
#ifndef ARRC_KERNEL_DEVICE_TEXT_H
#define ARRC_KERNEL_DEVICE_TEXT_H

#include "libarrc/kernel/signature.h"

typedef struct {
    const char *text;
    bool includes_files; // So the text alone does not determine the code.
} DeviceText;

// Kernels get C linkage, so that they can be found by name. The device's compiler is made to check
// each type that was read through a typedef or a macro.
DeviceText device_text_of(Compilation *c, const CFile *file);

// Adds an error for each one in the log of NVRTC or of an OpenCL driver.
void device_log_diagnose(Compilation *c, uint32_t file, const char *log);

#endif
