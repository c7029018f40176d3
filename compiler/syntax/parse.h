// parse.h: from a main file to the syntax trees of the prelude, that file and all that it imports.
#ifndef ARRC_SYNTAX_PARSE_H
#define ARRC_SYNTAX_PARSE_H

#include "compiler/base/compilation.h"
#include "compiler/syntax/ast.h"

// NULL after reporting errors. A syntax error costs the rest of its declaration only, so one run
// reports one error for each broken declaration.
SourceProgram *parse_source(Compilation *c, uint32_t source);

#endif
