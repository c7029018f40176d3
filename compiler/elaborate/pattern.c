// Testing a value against a pattern, and binding the pattern's names to its parts.
#include "compiler/elaborate/elaborator.h"

static size_t position_in(const Pattern *pattern, Name name) {
    return (size_t)type_field_index(type_resolve(pattern->type), name);
}

static Static *field_of(const Pattern *record, size_t i, const Static *value) {
    return value->parts[position_in(record, record->fields.at[i].id.name)];
}

static Static *payload_of(const Pattern *constructor, size_t i, const Static *value) {
    return value->parts[1 + position_in(constructor, constructor->constructor.name)]->parts[i];
}

void bind_pattern(Elaborator *el, Frame *frame, const Pattern *pattern, Static *value) {
    switch (pattern->kind) {
    case PATTERN_NAME:
        bind_value(el, frame, pattern->name.binder, value);
        if (source_is_users(&el->c->sources, pattern->span) && pattern->name.name[0] != '<')
            static_name(value, pattern->name.name);
        break;
    case PATTERN_WILDCARD:
    case PATTERN_LITERAL: break;
    case PATTERN_RECORD:
        EACH (i, pattern->fields)
            bind_pattern(el, frame, pattern->fields.at[i].pattern, field_of(pattern, i, value));
        break;
    case PATTERN_CONSTRUCTOR:
        EACH (i, pattern->constructor.payload)
            bind_pattern(el, frame, pattern->constructor.payload.at[i],
                         payload_of(pattern, i, value));
        break;
    case PATTERN_ASCRIPTION: bind_pattern(el, frame, pattern->ascription.pattern, value); break;
    }
}

Value *pattern_matches(Elaborator *el, const Pattern *pattern, const Static *value) {
    Value *matches = core_bool(el->program, true);
    switch (pattern->kind) {
    case PATTERN_NAME:
    case PATTERN_WILDCARD: break;
    case PATTERN_LITERAL:
        return build_binary(el->b, OP_EQ, value->value,
                            core_constant(el->program, pattern->literal.value));
    case PATTERN_RECORD:
        EACH (i, pattern->fields) {
            const Pattern *part = pattern->fields.at[i].pattern;
            matches = both(el, matches, pattern_matches(el, part, field_of(pattern, i, value)));
        }
        break;
    case PATTERN_CONSTRUCTOR: {
        Value *tag = value->parts[0]->value;
        int64_t wanted = (int64_t)position_in(pattern, pattern->constructor.name);
        matches = build_binary(el->b, OP_EQ, tag, core_int(el->program, tag->type.elem, wanted));
        EACH (i, pattern->constructor.payload) {
            const Pattern *part = pattern->constructor.payload.at[i];
            matches = both(el, matches, pattern_matches(el, part, payload_of(pattern, i, value)));
        }
        break;
    }
    case PATTERN_ASCRIPTION: return pattern_matches(el, pattern->ascription.pattern, value);
    }
    return matches;
}
