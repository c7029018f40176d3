// dlpack.c: DLPack's capsules, in the layout of version 1 and in the one before it. Whoever takes a
// tensor renames its capsule, and then owes the tensor's deleter one call.
#include "python/native/native.h"

typedef struct {
    uint64_t data;
    int32_t device_type, device_number, rank;
    uint8_t type_code, bits;
    uint16_t lanes;
    int64_t *sizes, *strides; // In elements; no strides means row-major.
    uint64_t byte_offset;
} Tensor;
_Static_assert(sizeof(void *) == sizeof(uint64_t), "`data` is a pointer");

typedef struct OldTensor {
    Tensor tensor;
    void *manager;
    void (*deleter)(struct OldTensor *);
} OldTensor;

typedef struct VersionedTensor {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct VersionedTensor *);
    uint64_t flags;
    Tensor tensor;
} VersionedTensor;

enum { FLAG_READ_ONLY = 1 };

#define OLD_NAME "dltensor"
#define VERSIONED_NAME "dltensor_versioned"

typedef struct {
    OldTensor old;
    VersionedTensor versioned;
    PyObject *owner;
    Sizes sizes, strides;
} Export;

// A consumer may finish on any thread, and even after Python has.
static void free_export(Export *export) {
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(export->owner);
        PyGILState_Release(state);
    }
    free(export);
}

static void delete_old(OldTensor *tensor) { free_export(tensor->manager); }
static void delete_versioned(VersionedTensor *tensor) { free_export(tensor->manager); }

// For a capsule that still has one of the two names.
static void delete_if_untaken(PyObject *capsule) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    if (PyCapsule_IsValid(capsule, OLD_NAME)) {
        OldTensor *tensor = PyCapsule_GetPointer(capsule, OLD_NAME);
        if (tensor->deleter) tensor->deleter(tensor);
    } else if (PyCapsule_IsValid(capsule, VERSIONED_NAME)) {
        VersionedTensor *tensor = PyCapsule_GetPointer(capsule, VERSIONED_NAME);
        if (tensor->deleter) tensor->deleter(tensor);
    }
    PyErr_Restore(type, value, traceback);
}

PyObject *native_dlpack_export(PyObject *Py_UNUSED(self), PyObject *args) {
    PyObject *owner;
    unsigned long long data, flags;
    Tensor tensor = {.lanes = 1};
    Sizes sizes;
    int is_versioned;
    if (!PyArg_ParseTuple(args, "OK(ii)(bb)O&pK", &owner, &data, &tensor.device_type,
                          &tensor.device_number, &tensor.type_code, &tensor.bits, as_sizes, &sizes,
                          &is_versioned, &flags))
        return NULL;
    Export *export = calloc(1, sizeof *export);
    if (!export) return PyErr_NoMemory();
    Py_INCREF(owner);
    export->owner = owner;
    export->sizes = sizes;
    uint64_t stride = 1;
    for (int axis = sizes.rank; axis-- > 0; stride *= (uint64_t)sizes.at[axis])
        export->strides.at[axis] = (int64_t)stride;
    tensor.data = data;
    tensor.rank = sizes.rank;
    tensor.sizes = export->sizes.at;
    tensor.strides = export->strides.at;
    export->old = (OldTensor){tensor, export, delete_old};
    export->versioned = (VersionedTensor){1, 0, export, delete_versioned, flags, tensor};
    PyObject *capsule = is_versioned
                            ? PyCapsule_New(&export->versioned, VERSIONED_NAME, delete_if_untaken)
                            : PyCapsule_New(&export->old, OLD_NAME, delete_if_untaken);
    if (!capsule) free_export(export);
    return capsule;
}

// The tensor moves to a capsule of our own, which keeps it alive.
PyObject *native_dlpack_import(PyObject *Py_UNUSED(self), PyObject *capsule) {
    bool is_versioned = PyCapsule_IsValid(capsule, VERSIONED_NAME);
    const char *name = is_versioned ? VERSIONED_NAME : OLD_NAME;
    void *managed = PyCapsule_GetPointer(capsule, name);
    if (!managed) return NULL;
    const VersionedTensor *versioned = is_versioned ? managed : NULL;
    if (versioned && versioned->major != 1)
        return PyErr_Format(PyExc_BufferError, "DLPack %u is not supported", versioned->major);
    PyObject *keeper = PyCapsule_New(managed, name, delete_if_untaken);
    if (!keeper) return NULL;
    PyCapsule_SetName(capsule, is_versioned ? "used_" VERSIONED_NAME : "used_" OLD_NAME);
    const Tensor *t = versioned ? &versioned->tensor : &((const OldTensor *)managed)->tensor;
    return Py_BuildValue("NK(iii)NNN", keeper, (unsigned long long)t->data + t->byte_offset,
                         t->type_code, t->bits, t->lanes, sizes_to_tuple(t->sizes, t->rank),
                         sizes_to_tuple(t->strides, t->strides ? t->rank : 0),
                         PyBool_FromLong(versioned && (versioned->flags & FLAG_READ_ONLY)));
}
