// handle_store.c: a value as bytes: a mark, then each leaf in the binary data format.
#include <string.h>

#include "runtime/handle.h"
#include "runtime/value.h"

#define STORED_MARK "arr\1"
enum { STORED_MARK_BYTES = 4, STORED_HEADER_BYTES = 7 };

static void stored_header(ArrLeafType type, char *header) {
    header[0] = 'b';
    header[1] = 2;
    header[2] = (char)type.rank;
    const char *name = arr_prim_name(type.prim);
    for (size_t i = 0, blanks = 4 - strlen(name); i < 4; i++)
        header[3 + i] = (char)(i < blanks ? ' ' : name[i - blanks]);
}

static size_t stored_shape_bytes(ArrLeafType type) { return (size_t)type.rank * sizeof(int64_t); }

size_t arr_handle_stored_bytes(const ArrHandle *value) {
    size_t bytes = STORED_MARK_BYTES;
    for (int i = 0; i < value->type->leaf_count; i++) {
        ArrLeafType type = value->type->leaves[i];
        bytes += STORED_HEADER_BYTES + stored_shape_bytes(type) +
                 (size_t)arr_leaf_bytes(type, &value->leaves[i]);
    }
    return bytes;
}

ArrStatus arr_handle_store(ArrContext *ctx, const ArrHandle *value, char *to) {
    ArrStatus status = value->doubt ? arr_check_failure(ctx) : ARR_OK;
    for (int i = 0; i < STORED_MARK_BYTES; i++) *to++ = STORED_MARK[i];
    for (int i = 0; status == ARR_OK && i < value->type->leaf_count; i++) {
        ArrLeafType type = value->type->leaves[i];
        const ArrLeaf *leaf = &value->leaves[i];
        int64_t bytes = arr_leaf_bytes(type, leaf);
        stored_header(type, to);
        memcpy(to + STORED_HEADER_BYTES, leaf->shape, stored_shape_bytes(type));
        to += STORED_HEADER_BYTES + stored_shape_bytes(type);
        if (type.rank == 0)
            memcpy(to, &leaf->scalar, (size_t)bytes);
        else
            status = arr_read(ctx, to, leaf->block, 0, bytes);
        to += bytes;
    }
    return status;
}

// Reads no byte after the first that differs: there may be none.
static bool stored_starts_with(const char *from, const char *expected, size_t length) {
    for (size_t i = 0; i < length; i++)
        if (from[i] != expected[i]) return false;
    return true;
}

static ArrStatus stored_read_leaf(ArrContext *ctx, ArrHandle *value, int index, const char **from) {
    ArrLeafType type = value->type->leaves[index];
    ArrLeaf *leaf = &value->leaves[index];
    char header[STORED_HEADER_BYTES];
    stored_header(type, header);
    if (!stored_starts_with(*from, header, sizeof header))
        return arr_misuse(ctx, "the stored bytes are of another type", value->type);
    memcpy(leaf->shape, *from + sizeof header, stored_shape_bytes(type));
    const char *data = *from + sizeof header + stored_shape_bytes(type);
    int64_t bytes = arr_leaf_bytes(type, leaf);
    if (bytes < 0) return arr_misuse(ctx, "the shape is negative or too large", value->type);
    ArrStatus status = type.rank ? arr_alloc(ctx, &leaf->block, ARR_DEVICE, bytes, 1) : ARR_OK;
    if (status != ARR_OK) return status;
    for (int64_t i = 0; type.prim == ARR_BOOL && i < bytes; i++)
        if (data[i] & ~1) return arr_misuse(ctx, "a stored bool is neither 0 nor 1", value->type);
    *from = data + bytes;
    if (type.rank > 0) return arr_write(ctx, leaf->block, 0, data, bytes);
    memcpy(&leaf->scalar, data, (size_t)bytes);
    return ARR_OK;
}

ArrStatus arr_handle_restore(ArrContext *ctx, const ArrType *type, const char *from,
                             ArrHandle **made) {
    if (!from || !stored_starts_with(from, STORED_MARK, STORED_MARK_BYTES))
        return arr_misuse(ctx, "these bytes are not a stored value", type);
    from += STORED_MARK_BYTES;
    ArrStatus status = arr_handle_new(ctx, type, made);
    for (int i = 0; status == ARR_OK && i < type->leaf_count; i++)
        status = stored_read_leaf(ctx, *made, i, &from);
    return status == ARR_OK ? arr_handle_validate(ctx, *made) : status;
}
