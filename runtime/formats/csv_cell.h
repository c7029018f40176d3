// csv_cell.h: what the text of one cell means, as spreadsheets and data libraries spell numbers.
#ifndef ARRC_RUNTIME_FORMATS_CSV_CELL_H
#define ARRC_RUNTIME_FORMATS_CSV_CELL_H

#include "runtime/formats/literal.h"

enum { ARR_LONGEST_CELL = 1100 }; // That can be a number.

// `mark` is the decimal mark, '.' or ','. The other one, blanks and apostrophes may separate
// thousands. An integer may be written as a float that is whole.
ArrLiteralResult arr_cell_parse(const char *cell, char mark, ArrPrim prim, ArrScalar *scalar);

// Is it a number or a truth value, with that decimal mark?
bool arr_cell_is_value(const char *cell, char mark);

// Could it be part of a title or a header? A damaged number or a mark for a missing one cannot.
bool arr_cell_is_words(const char *cell);

// What follows a parameter's name at the start of a heading, or NULL. Case and a leading # do not
// count, and a blank, a hyphen or a dot is an underscore.
const char *arr_cell_after_name(const char *cell, const char *name);

#endif
