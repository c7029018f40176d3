// model_server.h: stands in for a compiled program, with times that come from a formula, so that
// what the tuner ought to find is known and no test depends on the clock.
#ifndef ARRC_TESTS_MODEL_SERVER_H
#define ARRC_TESTS_MODEL_SERVER_H

// Takes the words after `arrc run`. The program's base name chooses the model.
int model_serve(int argc, char **argv);

#endif
