// csv.h: arguments from a CSV table. docs/data.md says which cells go to which parameter.
#ifndef ARRC_RUNTIME_FORMATS_CSV_H
#define ARRC_RUNTIME_FORMATS_CSV_H

#include "runtime/formats/csv_table.h"
#include "runtime/value.h"

// Reads the first of the `count` parameters that are still to be read, and any after it that
// have columns of their own. Returns how many that is, or 0 with the reason in `error`.
int arr_csv_read(ArrTable *table, const ArrPort *params, int count, ArrValue *values,
                 ArrBuffer *error);

#endif
