// infer_pattern.c: the types of patterns, and of what they share with expressions: literals,
// records and constructors.
#include <math.h>
#include <string.h>

#include "compiler/check/infer.h"

Type *infer_literal(Checker *k, const Literal *literal, Span span, Type *hint) {
    if (literal->kind == LITERAL_BOOL) return k->prims[PRIM_BOOL];
    if (literal->has_suffix) return k->prims[literal->suffix];
    PrimSet prims = literal->kind == LITERAL_INT ? PRIMS_NUMBER : PRIMS_FLOAT;
    if (hint) { // Sharing the type saves a variable for each element of a long array.
        hint = type_skeleton(hint);
        if (hint->kind == TYPE_PRIM && prims >> hint->prim & 1) return hint;
        PrimSet hinted = hint->kind == TYPE_VARIABLE ? hint->variable.facts->prims : 0;
        if (hinted && !(hinted & ~prims)) return hint;
    }
    return variable_among(k, span, prims);
}

static bool integer_fits(const Literal *literal, PrimType type, bool negative) {
    if (literal->too_big) return false;
    uint64_t highest = scalar_highest(type).bits;
    if (!negative) return literal->integer <= highest;
    return literal->integer <= (prim_is_signed(type) ? highest + 1 : 0);
}

static Scalar literal_value(const Literal *literal, PrimType prim) {
    if (prim_is_float(prim))
        return scalar_from_double(prim, literal->negative ? -literal->real : literal->real);
    return scalar_from_int(prim,
                           (int64_t)(literal->negative ? 0 - literal->integer : literal->integer));
}

void finish_table(NumberTable *table, Type *element) {
    for (size_t i = 0; table->forms && i < table->numbers.len; i++) {
        uint64_t *number = &table->numbers.at[i];
        Literal literal = {
            .negative = table->forms[i].negative, .integer = *number, .real = (double)*number};
        if (table->forms[i].is_real) memcpy(&literal.real, number, sizeof *number);
        *number = literal_value(&literal, type_skeleton(element)->prim).bits;
    }
    table->forms = NULL;
}

// As 0xffi8 and -1u8 do, which mean to wrap around.
static bool spells_bits(const Checker *k, const Literal *literal, Span span, bool negated) {
    PrimType type = literal->suffix;
    if (prim_is_float(type) || literal->too_big) return false;
    if (prim_type_bytes(type) < 8 && literal->integer >> 8 * prim_type_bytes(type)) return false;
    const char *digits = source_of(&k->c->sources, span.file)->text + span.begin;
    bool has_base = digits[0] == '0' && strchr("xXbB", digits[1]);
    return has_base || (negated && !prim_is_signed(type));
}

void finish_literal(Checker *k, Literal *literal, Span span, Type *type, bool negated) {
    negated |= literal->negative;
    PrimType prim = type_skeleton(type)->prim;
    literal->value = literal_value(literal, prim);
    bool fits = prim_is_float(prim) ? !isinf(scalar_to_double(literal->value))
                                    : integer_fits(literal, prim, negated);
    // With a suffix a literal wraps around, and the language lets any f16 overflow.
    if (!fits && !literal->has_suffix && prim != PRIM_F16) {
        diag_error(k->c, span, "this literal is out of range for `%s`", prim_type_name(prim));
    } else if (!fits && k->in_main_file && !spells_bits(k, literal, span, negated)) {
        Text value = {.arena = k->arena};
        scalar_print(&value, literal->value);
        diag_warning(k->c, span, "this literal is out of range for `%s`, and becomes %s",
                     prim_type_name(prim), text_string(&value));
    }
}

Type *type_with_written_fields(Checker *k, TypeKind kind, TypeFields fields, const Span *spans) {
    TypeFields sorted = {0};
    PUSH_ALL(k->arena, &sorted, fields);
    Type *type = type_with_fields(k, kind, sorted);
    for (size_t i = 1; i < sorted.len; i++) {
        Name name = sorted.at[i].name;
        if (name != sorted.at[i - 1].name) continue;
        size_t first = 0;
        while (fields.at[first].name != name) first++;
        size_t second = first + 1;
        while (fields.at[second].name != name) second++;
        diag_error(k->c, spans[second], "the %s%s` is given twice",
                   kind == TYPE_SUM ? "constructor `#" : "field `", name);
        diag_note(k->c, spans[first], "it is first given here");
        return k->error;
    }
    return type;
}

Type *infer_constructor(Checker *k, Identifier id, Types payload) {
    return variable_with_field(k, id.span, TYPE_SUM, (TypeField){id.name, type_tuple(k, payload)});
}

static Type *type_of_pattern(Checker *k, Pattern *pattern, Type *hint);

static Type *type_of_record_pattern(Checker *k, Pattern *pattern, Type *hint) {
    TypeFields fields = {0};
    Span *spans = NEW_ARRAY(k->c->scratch, Span, pattern->fields.len);
    if (hint) hint = type_skeleton(hint);
    EACH (i, pattern->fields) {
        PatternField field = pattern->fields.at[i];
        Type *part = hint && hint->kind == TYPE_RECORD ? type_field(hint, field.id.name) : NULL;
        PUSH(k->c->scratch, &fields,
             (TypeField){field.id.name, type_of_pattern(k, field.pattern, part)});
        spans[i] = field.id.span;
    }
    return type_with_written_fields(k, TYPE_RECORD, fields, spans);
}

static Type *pattern_demands(Checker *k, Pattern *pattern, Type *hint) {
    switch (pattern->kind) {
    case PATTERN_NAME:
    case PATTERN_WILDCARD: return hint ? hint : variable_new(k, pattern->span);
    case PATTERN_LITERAL: return infer_literal(k, &pattern->literal, pattern->span, hint);
    case PATTERN_RECORD: return type_of_record_pattern(k, pattern, hint);
    case PATTERN_CONSTRUCTOR: {
        Types payload = {0};
        EACH (i, pattern->constructor.payload) {
            PUSH(k->c->scratch, &payload,
                 type_of_pattern(k, pattern->constructor.payload.at[i], NULL));
        }
        return infer_constructor(k, (Identifier){pattern->constructor.name, pattern->span},
                                 payload);
    }
    case PATTERN_ASCRIPTION: break;
    }
    Type *written = type_from_exp(k, pattern->ascription.type).type;
    Pattern *inner = pattern->ascription.pattern;
    if (!expect_type(k, inner->span, written, type_of_pattern(k, inner, written)))
        diag_note(k->c, pattern->ascription.type->span, "the type is declared here");
    return written;
}

// The type that the pattern's form implies, with `hint` (may be NULL) filling in the rest.
static Type *type_of_pattern(Checker *k, Pattern *pattern, Type *hint) {
    pattern->type = pattern_demands(k, pattern, hint);
    if (pattern->kind == PATTERN_NAME) {
        Binder *binder =
            binder_new(k, BINDER_LOCAL, (Identifier){pattern->name.name, pattern->span});
        binder->type = pattern->type;
        pattern->name.binder = binder;
    }
    return pattern->type;
}

void infer_pattern(Checker *k, Pattern *pattern, Type *type, size_t group, Span source) {
    Type *own = type_of_pattern(k, pattern, type);
    // A constructor is pointed at anyway, as the origin of its type.
    if (type && !expect_type(k, source, own, type) && pattern->kind != PATTERN_CONSTRUCTOR)
        diag_note(k->c, pattern->span, "it must match this pattern");
    Binders *locals = &k->current.locals;
    size_t first = locals->len;
    pattern_binders(k->c->scratch, pattern, locals);
    for (size_t i = first; i < locals->len; i++) scope_declare(k, group, locals->at[i]);
}
