#include "compiler/opt/small_arrays.h"

enum { MOST_ELEMENTS = 32 };

size_t small_element_count(CoreType type) {
    size_t count = 1;
    for (size_t d = 0; d < type.rank; d++) {
        const Value *dim = type.dims[d];
        if (!dim->is_constant || dim->constant.bits > MOST_ELEMENTS) return 0;
        count *= dim->constant.bits;
        if (count > MOST_ELEMENTS) return 0;
    }
    return count;
}

Values build_elements(Builder *b, Values values, Values models) {
    Arena *scratch = b->program->c->scratch;
    Values elements = {0};
    EACH (i, values) {
        CoreType type = models.at[i]->type;
        Values indices = values_copy(scratch, value_dims(models.at[i]));
        for (size_t at = 0; at < small_element_count(type); at++) {
            uint64_t rest = at;
            EACH_REVERSE (d, indices) {
                indices.at[d] = core_i64(b->program, (int64_t)(rest % type.dims[d]->constant.bits));
                rest /= type.dims[d]->constant.bits;
            }
            Value *element = build_row(b, values.at[i], indices);
            PUSH(b->arena, &elements, element);
        }
    }
    return elements;
}

Values build_arrays(Builder *b, Values elements, Values models) {
    Values arrays = {0};
    for (size_t first = 0; first < elements.len;) {
        CoreType type = models.at[arrays.len % models.len]->type;
        Values items = values_slice(elements, first, small_element_count(type));
        Value *array = type.rank ? build_literal(b, type, items) : elements.at[first];
        PUSH(b->program->c->scratch, &arrays, array);
        first += items.len;
    }
    return arrays;
}
