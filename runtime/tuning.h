// tuning.h: settings of named sizes, NAME=VALUE, alone or one on each line of a tuning file.
#ifndef ARRC_RUNTIME_TUNING_H
#define ARRC_RUNTIME_TUNING_H

#include "runtime/buffer.h"

bool arr_tuning_apply(ArrConfig *config, const char *setting, ArrBuffer *error);
// Blank lines, blanks round the two parts and lines that start with # are ignored.
bool arr_tuning_load(ArrConfig *config, const char *path, ArrBuffer *error);

#endif
