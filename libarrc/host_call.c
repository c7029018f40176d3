// host_call.c: calls the C function of an entry point through libffi. The function takes the
// context, the address of each part of the results, and then each part of the parameters; the parts
// of an array are its sizes and its block. A build without libffi goes through the entry point's
// generated adapter instead.
#include "libarrc/objects.h"

#ifdef ARRC_HAS_FFI
#include <ffi.h>

#include "runtime/value.h"

struct HostCall {
    ArrEntry entry; // First, so that the runtime's `running` leads back here.
    const ArrcEntry *signature;
    HostFunction *function;
    ffi_cif interface;
    void **values, **addresses; // Room for one call, which holds the lock.
};

// An f16 travels as its bits, and a bool as a byte.
static ffi_type *scalar_type(ArrcElement element) {
    if (element == ARRC_F32) return &ffi_type_float;
    if (element == ARRC_F64) return &ffi_type_double;
    bool is_signed = arr_prim_is_signed((ArrPrim)element);
    switch (arr_prim_bytes((ArrPrim)element)) {
    case 1: return is_signed ? &ffi_type_sint8 : &ffi_type_uint8;
    case 2: return is_signed ? &ffi_type_sint16 : &ffi_type_uint16;
    case 4: return is_signed ? &ffi_type_sint32 : &ffi_type_uint32;
    default: return is_signed ? &ffi_type_sint64 : &ffi_type_uint64;
    }
}

static void **list_parts(void **parts, const ArrcType *type, ArrLeaf *leaves) {
    for (size_t i = 0; i < type->leaf_count; i++) {
        for (int axis = 0; axis < type->leaves[i].rank; axis++) *parts++ = &leaves[i].shape[axis];
        *parts++ = type->leaves[i].rank ? (void *)&leaves[i].block : &leaves[i].scalar;
    }
    return parts;
}

static ArrStatus call_function(ArrContext *runtime, ArrLeaf *results, const ArrLeaf *params) {
    HostCall *call = (HostCall *)runtime->running;
    const ArrcEntry *signature = call->signature;
    void **value = call->values, **end = list_parts(call->addresses, &signature->result, results);
    *value++ = &runtime;
    for (void **address = call->addresses; address < end; address++) *value++ = address;
    for (size_t i = 0; i < signature->param_count; params += signature->params[i++].type.leaf_count)
        value = list_parts(value, &signature->params[i].type, (ArrLeaf *)params);
    ffi_arg status;
    ffi_call(&call->interface, call->function, &status, call->values);
    return (ArrStatus)status;
}

HostCall *host_call_prepare(Arena *arena, const ArrEntry *entry, const ArrcEntry *signature,
                            HostFunction *function) {
    VEC(ffi_type *) types = {0};
    PUSH(arena, &types, &ffi_type_pointer);
    for (size_t i = 0; i < signature->result.leaf_count; i++)
        for (int part = 0; part <= signature->result.leaves[i].rank; part++)
            PUSH(arena, &types, &ffi_type_pointer);
    for (size_t i = 0; i < signature->param_count; i++) {
        const ArrcType *type = &signature->params[i].type;
        for (const ArrcLeafType *leaf = type->leaves; leaf < type->leaves + type->leaf_count;
             leaf++) {
            for (int axis = 0; axis < leaf->rank; axis++) PUSH(arena, &types, &ffi_type_sint64);
            PUSH(arena, &types, leaf->rank ? &ffi_type_pointer : scalar_type(leaf->element));
        }
    }
    HostCall *call = NEW(arena, HostCall);
    *call = (HostCall){.entry = *entry, .signature = signature, .function = function};
    call->entry.function = call_function;
    call->values = NEW_ARRAY(arena, void *, types.len);
    call->addresses = NEW_ARRAY(arena, void *, types.len);
    ffi_status status = ffi_prep_cif(&call->interface, FFI_DEFAULT_ABI, (unsigned)types.len,
                                     &ffi_type_uint, types.at);
    return status == FFI_OK ? call : NULL;
}

#else

struct HostCall {
    ArrEntry entry;
};

HostCall *host_call_prepare(Arena *arena, const ArrEntry *entry, const ArrcEntry *signature,
                            HostFunction *function) {
    (void)signature, (void)function;
    return arena_copy(arena, entry, 1, sizeof *entry);
}

#endif

ArrStatus host_call_run(HostCall *call, ArrContext *runtime, ArrLeaf *results,
                        const ArrLeaf *params) {
    return arr_call(runtime, &call->entry, results, params);
}
