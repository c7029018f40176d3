// native.c: errors, contexts, arrays and generators, and the table of functions.
#include "python/native/native.h"

// A file's name or a program's text need not be UTF-8.
static PyObject *text_or_none(const char *text) {
    if (!text) Py_RETURN_NONE;
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

PyObject *diagnostics_to_list(const ArrcDiagnostic *diagnostics, size_t count) {
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        const ArrcDiagnostic *d = &diagnostics[i];
        PyObject *item = Py_BuildValue("iNNii", (int)d->severity, text_or_none(d->message),
                                       text_or_none(d->file), d->line, d->column);
        PyList_SET_ITEM(list, (Py_ssize_t)i, item);
        if (!item) Py_CLEAR(list);
    }
    return list;
}

PyObject *none_or_raise(const ArrcError *error) {
    if (!error) Py_RETURN_NONE;
    PyObject *errors = PyImport_ImportModule("arrc._errors");
    PyObject *exception =
        errors
            ? PyObject_CallMethod(errors, "from_native", "iNN", (int)error->kind,
                                  text_or_none(error->message),
                                  diagnostics_to_list(error->diagnostics, error->diagnostic_count))
            : NULL;
    if (exception) PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    Py_XDECREF(errors);
    arrc_error_free(error);
    return NULL;
}

int as_context(PyObject *capsule, void *context) {
    return (*(ArrcContext **)context = PyCapsule_GetPointer(capsule, CONTEXT_CAPSULE)) != NULL;
}

int as_array(PyObject *capsule, void *array) {
    return (*(ArrcArray **)array = PyCapsule_GetPointer(capsule, ARRAY_CAPSULE)) != NULL;
}

int as_sizes(PyObject *tuple, void *address) {
    Sizes *sizes = address;
    if (!PyTuple_Check(tuple) || PyTuple_GET_SIZE(tuple) > MOST_DIMENSIONS) {
        PyErr_Format(PyExc_ValueError, "a shape is a tuple of at most %d sizes", MOST_DIMENSIONS);
        return 0;
    }
    sizes->rank = (int)PyTuple_GET_SIZE(tuple);
    for (int i = 0; i < sizes->rank && !PyErr_Occurred(); i++)
        sizes->at[i] = PyLong_AsLongLong(PyTuple_GET_ITEM(tuple, i));
    return !PyErr_Occurred();
}

PyObject *sizes_to_tuple(const int64_t *sizes, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *size = PyLong_FromLongLong(sizes[i]);
        PyTuple_SET_ITEM(tuple, i, size);
        if (!size) Py_CLEAR(tuple);
    }
    return tuple;
}

static void free_context(PyObject *capsule) {
    ArrcContext *context = PyCapsule_GetPointer(capsule, CONTEXT_CAPSULE);
    WITHOUT_GIL(arrc_context_free(context));
}

static PyObject *native_context_new(PyObject *Py_UNUSED(self), PyObject *args) {
    int backend;
    const char *wanted;
    if (!PyArg_ParseTuple(args, "iz", &backend, &wanted)) return NULL;
    ArrcContext *context;
    const ArrcError *error;
    WITHOUT_GIL(error = arrc_context_new((ArrcBackend)backend, wanted, &context));
    if (error) return none_or_raise(error);
    PyObject *capsule = PyCapsule_New(context, CONTEXT_CAPSULE, free_context);
    if (!capsule) {
        arrc_context_free(context);
        return NULL;
    }
    const ArrcDevice *device = arrc_context_device(context);
    return Py_BuildValue("NiNiN", capsule, (int)device->backend, text_or_none(device->name),
                         device->ordinal, PyLong_FromVoidPtr(device->queue));
}

static PyObject *native_wait(PyObject *Py_UNUSED(self), PyObject *capsule) {
    ArrcContext *context;
    if (!as_context(capsule, &context)) return NULL;
    const ArrcError *error;
    WITHOUT_GIL(error = arrc_context_wait(context));
    return none_or_raise(error);
}

static PyObject *native_order(PyObject *Py_UNUSED(self), PyObject *args) {
    ArrcContext *context;
    PyObject *number;
    int is_after;
    if (!PyArg_ParseTuple(args, "O&Op", as_context, &context, &number, &is_after)) return NULL;
    void *stream = PyLong_AsVoidPtr(number);
    if (PyErr_Occurred()) return NULL;
    const ArrcError *error;
    WITHOUT_GIL(error = is_after ? arrc_context_run_after(context, stream)
                                 : arrc_context_run_before(context, stream));
    return none_or_raise(error);
}

static void free_array(PyObject *capsule) {
    ArrcArray *array = PyCapsule_GetPointer(capsule, ARRAY_CAPSULE);
    PyObject *owner = PyCapsule_GetContext(capsule);
    WITHOUT_GIL(arrc_array_free(array));
    Py_XDECREF(owner);
}

PyObject *array_to_capsule(ArrcArray *array, PyObject *owner) {
    PyObject *capsule = PyCapsule_New(array, ARRAY_CAPSULE, free_array);
    if (!capsule) {
        WITHOUT_GIL(arrc_array_free(array));
        return NULL;
    }
    Py_XINCREF(owner);
    PyCapsule_SetContext(capsule, owner);
    return capsule;
}

static PyObject *native_array_empty(PyObject *Py_UNUSED(self), PyObject *args) {
    ArrcContext *context;
    int element;
    Sizes sizes;
    if (!PyArg_ParseTuple(args, "O&iO&", as_context, &context, &element, as_sizes, &sizes))
        return NULL;
    ArrcShape shape = {(ArrcElement)element, sizes.rank, sizes.at};
    ArrcArray *array;
    const ArrcError *error;
    WITHOUT_GIL(error = arrc_array_new(context, shape, NULL, &array));
    return error ? none_or_raise(error) : array_to_capsule(array, NULL);
}

static PyObject *native_array_of_buffer(PyObject *Py_UNUSED(self), PyObject *args) {
    ArrcContext *context;
    int element, shares;
    PyObject *owner;
    Py_buffer buffer;
    if (!PyArg_ParseTuple(args, "O&iOp", as_context, &context, &element, &owner, &shares) ||
        PyObject_GetBuffer(owner, &buffer, PyBUF_C_CONTIGUOUS) != 0)
        return NULL;
    int64_t sizes[PyBUF_MAX_NDIM];
    for (int i = 0; i < buffer.ndim; i++) sizes[i] = buffer.shape[i];
    ArrcShape shape = {(ArrcElement)element, buffer.ndim, sizes};
    ArrcArray *array;
    const ArrcError *error;
    WITHOUT_GIL(error = shares ? arrc_array_wrap(context, shape, (uintptr_t)buffer.buf,
                                                 !buffer.readonly, &array)
                               : arrc_array_new(context, shape, buffer.buf, &array));
    PyBuffer_Release(&buffer);
    return error ? none_or_raise(error) : array_to_capsule(array, shares ? owner : NULL);
}

static PyObject *native_array_wrap(PyObject *Py_UNUSED(self), PyObject *args) {
    ArrcContext *context;
    int element, is_writable;
    Sizes sizes;
    unsigned long long memory;
    PyObject *owner;
    if (!PyArg_ParseTuple(args, "O&iO&KpO", as_context, &context, &element, as_sizes, &sizes,
                          &memory, &is_writable, &owner))
        return NULL;
    ArrcShape shape = {(ArrcElement)element, sizes.rank, sizes.at};
    ArrcArray *array;
    const ArrcError *error;
    WITHOUT_GIL(error = arrc_array_wrap(context, shape, memory, is_writable, &array));
    return error ? none_or_raise(error) : array_to_capsule(array, owner);
}

static PyObject *native_array_share(PyObject *Py_UNUSED(self), PyObject *capsule) {
    ArrcArray *array;
    if (!as_array(capsule, &array)) return NULL;
    uint64_t memory;
    const ArrcError *error;
    WITHOUT_GIL(error = arrc_array_share(array, &memory));
    return error ? none_or_raise(error) : PyLong_FromUnsignedLongLong(memory);
}

static PyObject *native_array_read(PyObject *Py_UNUSED(self), PyObject *args) {
    ArrcArray *array;
    Py_buffer buffer;
    if (!PyArg_ParseTuple(args, "O&w*", as_array, &array, &buffer)) return NULL;
    const ArrcError *error;
    WITHOUT_GIL(error = arrc_array_read(array, buffer.buf));
    PyBuffer_Release(&buffer);
    return none_or_raise(error);
}

static PyObject *native_array_shape(PyObject *Py_UNUSED(self), PyObject *capsule) {
    ArrcArray *array;
    if (!as_array(capsule, &array)) return NULL;
    ArrcShape shape = arrc_array_shape(array);
    return sizes_to_tuple(shape.sizes, shape.rank);
}

static int as_generator(PyObject *capsule, void *generator) {
    return (*(ArrcGenerator **)generator = PyCapsule_GetPointer(capsule, GENERATOR_CAPSULE)) !=
           NULL;
}

static void free_generator(PyObject *capsule) {
    ArrcGenerator *generator = PyCapsule_GetPointer(capsule, GENERATOR_CAPSULE);
    WITHOUT_GIL(arrc_generator_free(generator));
}

static PyObject *native_generator_new(PyObject *Py_UNUSED(self), PyObject *argument) {
    ArrcContext *context;
    if (!as_context(argument, &context)) return NULL;
    ArrcGenerator *generator;
    const ArrcError *error = arrc_generator_new(context, 0, &generator);
    if (error) return none_or_raise(error);
    PyObject *capsule = PyCapsule_New(generator, GENERATOR_CAPSULE, free_generator);
    if (!capsule) WITHOUT_GIL(arrc_generator_free(generator));
    return capsule;
}

static PyObject *native_generator_seed(PyObject *Py_UNUSED(self), PyObject *args) {
    ArrcGenerator *generator;
    unsigned long long seed, offset;
    if (!PyArg_ParseTuple(args, "O&KK", as_generator, &generator, &seed, &offset)) return NULL;
    WITHOUT_GIL(arrc_generator_seed(generator, seed, offset));
    Py_RETURN_NONE;
}

static PyObject *native_random(PyObject *Py_UNUSED(self), PyObject *args) {
    ArrcGenerator *generator;
    ArrcArray *array;
    int kind;
    double mean, sigma;
    if (!PyArg_ParseTuple(args, "O&O&idd", as_generator, &generator, as_array, &array, &kind, &mean,
                          &sigma))
        return NULL;
    const ArrcError *error;
    WITHOUT_GIL(error = arrc_random(generator, (ArrcDistribution){kind, mean, sigma}, array));
    return none_or_raise(error);
}

static PyObject *native_version(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(args)) {
    return PyUnicode_FromString(arrc_version());
}

static const PyMethodDef functions[] = {
    {"version", native_version, METH_NOARGS, NULL},
    {"context_new", native_context_new, METH_VARARGS, NULL},
    {"wait", native_wait, METH_O, NULL},
    {"order", native_order, METH_VARARGS, NULL},
    {"array_empty", native_array_empty, METH_VARARGS, NULL},
    {"array_of_buffer", native_array_of_buffer, METH_VARARGS, NULL},
    {"array_wrap", native_array_wrap, METH_VARARGS, NULL},
    {"array_share", native_array_share, METH_O, NULL},
    {"array_read", native_array_read, METH_VARARGS, NULL},
    {"array_shape", native_array_shape, METH_O, NULL},
    {"generator_new", native_generator_new, METH_O, NULL},
    {"generator_seed", native_generator_seed, METH_VARARGS, NULL},
    {"random", native_random, METH_VARARGS, NULL},
    {"compile", native_compile, METH_VARARGS, NULL},
    {"call", native_call, METH_VARARGS, NULL},
    {"launch", native_launch, METH_VARARGS, NULL},
    {"dlpack_export", native_dlpack_export, METH_VARARGS, NULL},
    {"dlpack_import", native_dlpack_import, METH_O, NULL},
    {0},
};

// NOLINTNEXTLINE(bugprone-reserved-identifier): Python derives the name from the module's.
PyMODINIT_FUNC PyInit__native(void) {
    // Python wants this to be static, and writes to it.
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "arrc._native",
                                     .m_methods = (PyMethodDef *)functions};
    return PyModuleDef_Init(&definition);
}
