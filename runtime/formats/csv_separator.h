// csv_separator.h: tells from a table's text what stands between its cells.
#ifndef ARRC_RUNTIME_FORMATS_CSV_SEPARATOR_H
#define ARRC_RUNTIME_FORMATS_CSV_SEPARATOR_H

#include "runtime/formats/csv_table.h"

static inline bool arr_ends_line(char c) { return c == '\n' || c == '\r' || c == '\0'; }

// Sets `separator`; a space stands for any run of them. False, with the reason, if it is in doubt.
bool arr_table_find_separator(ArrTable *table, const char *text, ArrBuffer *error);

#endif
