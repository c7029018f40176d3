// names.h: turns name hints into distinct identifiers, for the text form and for emitted code.
#ifndef ARRC_IMP_NAMES_H
#define ARRC_IMP_NAMES_H

#include "compiler/base/compilation.h"

#define IDENTIFIER_CHARACTERS "abcdefghijklmnopqrstuvwxyz_0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"

typedef struct Namer Namer;
struct Namer {
    Compilation *c;
    // Gives an identifier another spelling if the language reserves it. May be NULL.
    Name (*avoid)(Compilation *, Name);
    const Namer *outer; // Its names are visible here, and taken.
    Map taken, names;
};

// The hint with every character that an identifier cannot hold replaced; "t" for NULL.
Name identifier_from(Compilation *c, const char *hint);
// An identifier like the hint that has not been given out. A hint that is one comes back unchanged.
Name namer_fresh(Namer *n, const char *hint);
Name namer_find(const Namer *n, const void *thing); // NULL if it has no name yet.
// The name of `thing`, which is made from the hint the first time.
Name namer_name(Namer *n, const void *thing, const char *hint);
// Whether `word` is in a list that has a space before and after each word.
bool word_in(const char *list, const char *word);

#endif
