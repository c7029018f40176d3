// modules.c: compiling, a module's manifest as tuples, and calls.
#include "python/native/native.h"

static PyObject *type_to_tuple(const ArrcType *type);

static PyObject *fields_to_list(const ArrcField *fields, size_t count) {
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *item = Py_BuildValue("sNN", fields[i].name, type_to_tuple(&fields[i].type),
                                       PyBool_FromLong(fields[i].is_overwritten));
        PyList_SET_ITEM(list, (Py_ssize_t)i, item);
        if (!item) Py_CLEAR(list);
    }
    return list;
}

static PyObject *type_to_tuple(const ArrcType *type) {
    PyObject *leaves = PyList_New((Py_ssize_t)type->leaf_count);
    for (size_t i = 0; leaves && i < type->leaf_count; i++) {
        PyObject *item = Py_BuildValue("ii", (int)type->leaves[i].element, type->leaves[i].rank);
        PyList_SET_ITEM(leaves, (Py_ssize_t)i, item);
        if (!item) Py_CLEAR(leaves);
    }
    if (!leaves) return NULL;
    return Py_BuildValue("isiNN", (int)type->kind, type->name, type->rank, leaves,
                         fields_to_list(type->fields, type->field_count));
}

static PyObject *entries_to_list(const ArrcManifest *manifest) {
    PyObject *list = PyList_New((Py_ssize_t)manifest->entry_count);
    for (size_t i = 0; list && i < manifest->entry_count; i++) {
        const ArrcEntry *entry = &manifest->entries[i];
        PyObject *item =
            Py_BuildValue("sNN", entry->name, fields_to_list(entry->params, entry->param_count),
                          type_to_tuple(&entry->result));
        PyList_SET_ITEM(list, (Py_ssize_t)i, item);
        if (!item) Py_CLEAR(list);
    }
    return list;
}

static void free_module(PyObject *capsule) {
    ArrcModule *module = PyCapsule_GetPointer(capsule, MODULE_CAPSULE);
    WITHOUT_GIL(arrc_module_free(module));
}

static int as_module(PyObject *capsule, void *module) {
    return (*(ArrcModule **)module = PyCapsule_GetPointer(capsule, MODULE_CAPSULE)) != NULL;
}

PyObject *native_compile(PyObject *Py_UNUSED(self), PyObject *args) {
    ArrcContext *context;
    const char *text, *path;
    int is_kernels, strict_fp;
    if (!PyArg_ParseTuple(args, "O&zypp", as_context, &context, &text, &path, &is_kernels,
                          &strict_fp))
        return NULL;
    ArrcSource source = {text, path, is_kernels, strict_fp};
    ArrcModule *module;
    const ArrcError *error;
    WITHOUT_GIL(error = arrc_compile(context, &source, &module));
    if (error) return none_or_raise(error);
    PyObject *capsule = PyCapsule_New(module, MODULE_CAPSULE, free_module);
    if (!capsule) {
        WITHOUT_GIL(arrc_module_free(module));
        return NULL;
    }
    const ArrcManifest *manifest = arrc_module_manifest(module);
    return Py_BuildValue("NNNN", capsule, PyBool_FromLong(manifest->is_kernels),
                         entries_to_list(manifest),
                         diagnostics_to_list(manifest->warnings, manifest->warning_count));
}

// With room for `more` after them. The list keeps the arrays alive, and no other thread has it.
static ArrcValue *values_of_list(PyObject *list, size_t more) {
    ArrcValue *values = PyMem_Calloc((size_t)PyList_GET_SIZE(list) + more + 1, sizeof *values);
    if (!values) PyErr_NoMemory();
    for (Py_ssize_t i = 0; values && i < PyList_GET_SIZE(list); i++) {
        PyObject *item = PyList_GET_ITEM(list, i);
        size_t length = PyBytes_Check(item) ? (size_t)PyBytes_GET_SIZE(item) : 0;
        if (length > 1 && length <= 1 + sizeof values->scalar) {
            values[i].element = (ArrcElement)PyBytes_AS_STRING(item)[0];
            memcpy(&values[i].scalar, PyBytes_AS_STRING(item) + 1, length - 1);
        } else if (!as_array(item, &values[i].array)) {
            PyMem_Free(values);
            return NULL;
        }
    }
    return values;
}

static PyObject *value_to_object(const ArrcValue *value) {
    if (value->array) return array_to_capsule(value->array, NULL);
    char bytes[1 + sizeof value->scalar] = {(char)value->element};
    memcpy(bytes + 1, &value->scalar, sizeof value->scalar);
    return PyBytes_FromStringAndSize(bytes, sizeof bytes);
}

// Takes the arrays, even if it fails.
static PyObject *values_to_list(const ArrcValue *values, Py_ssize_t count) {
    PyObject *list = PyList_New(count);
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!list) {
            WITHOUT_GIL(arrc_array_free(values[i].array));
            continue;
        }
        PyObject *item = value_to_object(&values[i]);
        PyList_SET_ITEM(list, i, item);
        if (!item) Py_CLEAR(list);
    }
    return list;
}

PyObject *native_call(PyObject *Py_UNUSED(self), PyObject *args) {
    ArrcModule *module;
    const char *name;
    PyObject *list;
    unsigned result_count;
    if (!PyArg_ParseTuple(args, "O&sO!I", as_module, &module, &name, &PyList_Type, &list,
                          &result_count))
        return NULL;
    size_t count = (size_t)PyList_GET_SIZE(list);
    ArrcValue *values = values_of_list(list, result_count);
    if (!values) return NULL;
    const ArrcError *error;
    WITHOUT_GIL(error = arrc_call(module, name, values, count, values + count, result_count));
    PyObject *results = error ? none_or_raise(error) : values_to_list(values + count, result_count);
    PyMem_Free(values);
    return results;
}

PyObject *native_launch(PyObject *Py_UNUSED(self), PyObject *args) {
    ArrcModule *module;
    const char *name;
    PyObject *list;
    long long grid[3], block[3], shared, per_thread;
    int only_tunes;
    if (!PyArg_ParseTuple(args, "O&sO!(LLL)(LLL)LLp", as_module, &module, &name, &PyList_Type,
                          &list, grid, grid + 1, grid + 2, block, block + 1, block + 2, &shared,
                          &per_thread, &only_tunes))
        return NULL;
    ArrcLaunch launch = {
        {grid[0], grid[1], grid[2]}, {block[0], block[1], block[2]}, shared, per_thread};
    size_t count = (size_t)PyList_GET_SIZE(list);
    ArrcValue *values = values_of_list(list, 0);
    if (!values) return NULL;
    const ArrcError *error;
    WITHOUT_GIL(error = only_tunes ? arrc_tune(module, name, values, count, &launch)
                                   : arrc_launch(module, name, values, count, &launch));
    PyMem_Free(values);
    return error ? none_or_raise(error) : sizes_to_tuple(launch.block, 3);
}
