// csv_header.h: tells a table's titles and header from its data.
#ifndef ARRC_RUNTIME_FORMATS_CSV_HEADER_H
#define ARRC_RUNTIME_FORMATS_CSV_HEADER_H

#include "runtime/formats/csv_table.h"

// Leaves only data in `rows`, and sets the header and the columns. False, with the reason, if they
// are in doubt.
bool arr_table_find_header(ArrTable *table, ArrBuffer *error);

// How many cells of the row have that name, in full or else before a unit. `*found` is the last.
size_t arr_table_find_name(const ArrTable *table, const ArrRow *row, const char *name,
                           size_t *found);

#endif
