// native.h: arrc._native, the thin layer between the Python package and libarrc. Objects travel as
// capsules, and a scalar as bytes: its ArrcElement, then its value. _native.pyi lists the
// functions.
#ifndef ARRC_PYTHON_NATIVE_H
#define ARRC_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "libarrc/arrc.h"

#define CONTEXT_CAPSULE "arrc.context"
#define ARRAY_CAPSULE "arrc.array"
#define GENERATOR_CAPSULE "arrc.generator"
#define MODULE_CAPSULE "arrc.module"

enum { MOST_DIMENSIONS = 64 }; // As in NumPy.

// Any call of libarrc may wait for another thread's, so none is made with the GIL.
#define WITHOUT_GIL(statement)                                                                     \
    do {                                                                                           \
        PyThreadState *thread = PyEval_SaveThread();                                               \
        statement;                                                                                 \
        PyEval_RestoreThread(thread);                                                              \
    } while (0)

// Raises the error as an exception, frees it, and returns NULL; returns None for no error.
PyObject *none_or_raise(const ArrcError *error);
PyObject *diagnostics_to_list(const ArrcDiagnostic *diagnostics, size_t count);
PyObject *sizes_to_tuple(const int64_t *sizes, int count);
// `owner`, if not NULL, is kept alive as long as the array.
PyObject *array_to_capsule(ArrcArray *array, PyObject *owner);

// Converters for "O&".
int as_context(PyObject *capsule, void *context);
int as_array(PyObject *capsule, void *array);
typedef struct {
    int rank;
    int64_t at[MOST_DIMENSIONS];
} Sizes;
int as_sizes(PyObject *tuple, void *sizes);

// modules.c
PyObject *native_compile(PyObject *self, PyObject *args);
PyObject *native_call(PyObject *self, PyObject *args);
PyObject *native_launch(PyObject *self, PyObject *args);

// dlpack.c
PyObject *native_dlpack_export(PyObject *self, PyObject *args);
PyObject *native_dlpack_import(PyObject *self, PyObject *capsule);

#endif
