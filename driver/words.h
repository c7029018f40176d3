// words.h: a list of strings, such as a command line.
#ifndef ARRC_DRIVER_WORDS_H
#define ARRC_DRIVER_WORDS_H

#include "compiler/base/text.h"

typedef VEC(const char *) Words;
// A borrowed list, valid in the enclosing C block.
#define WORDS(...)                                                                                 \
    ((Words){(const char *[]){__VA_ARGS__},                                                        \
             sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *), 0})

#endif
