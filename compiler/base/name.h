// name.h: interned strings. A Name is a zero-terminated string, and equal names are equal pointers.
#ifndef ARRC_BASE_NAME_H
#define ARRC_BASE_NAME_H

#include "compiler/base/map.h"

typedef const char *Name;

typedef struct {
    Map by_hash;
} NameTable;

Name name_intern(Arena *arena, NameTable *table, const char *text, size_t length);

#endif
