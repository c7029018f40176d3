// test_data.h: turns what a test case says of its input and output into values.
#ifndef ARRC_DRIVER_TEST_TEST_DATA_H
#define ARRC_DRIVER_TEST_TEST_DATA_H

#include "driver/command/values.h"
#include "driver/test/server_client.h"
#include "driver/test/test_block.h"

// Where a program's tests run. Functions that return a string return NULL, or what went wrong.
typedef struct {
    Arena *arena;
    const char *program; // Its path.
    const char *folder;  // For scratch files.
} TestBench;

// Appends the values. A file whose name ends in .gz is unpacked by gzip.
const char *test_data_load(const TestBench *bench, TestData data, ValueList *values);

// Makes the file `path` hold the case's arguments. Only a script needs the server.
const char *test_input_write(const TestBench *bench, const TestCase *test, ServerClient *server,
                             const char *path);

// The same for a script, which is an expression:
//     e = entry atom... | let names = e in e | atom
//     atom = literal | name | (e, ...) | $loaddata "file" | $loadbytes "file"
// A tuple, or an entry point's results, stand for that many arguments.
const char *test_script_run(const TestBench *bench, const char *script, const char *entry,
                            ServerClient *server, const char *path);

#endif
