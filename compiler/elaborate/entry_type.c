#include "compiler/elaborate/entry_type.h"

bool needs_stand_in(const Static *shape) {
    return shape->kind == STATIC_ARRAY && !static_contains(static_rows(shape), STATIC_LEAF) &&
           !static_contains(static_rows(shape), STATIC_ARRAY);
}

static void add_leaves(Elaborator *el, EntryType *described, const Static *shape, size_t rank) {
    rank += shape->kind == STATIC_ARRAY;
    if (shape->kind == STATIC_LEAF || needs_stand_in(shape))
        PUSH(el->c->arena, &described->leaves,
             (EntryLeaf){shape->kind == STATIC_LEAF ? shape->elem : STAND_IN_TYPE, rank});
    for (size_t i = 0; i < shape->count; i++) add_leaves(el, described, shape->parts[i], rank);
}

static const TypeExp *bare_annotation(const TypeExp *written) {
    while (written && (written->kind == TYPE_EXP_UNIQUE || written->kind == TYPE_EXP_EXISTS))
        written = written->kind == TYPE_EXP_UNIQUE ? written->unique : written->exists.body;
    return written;
}

bool is_written_as_name(const TypeExp *written) {
    written = bare_annotation(written);
    return written && written->kind == TYPE_EXP_NAME;
}

const TypeExp *written_field(const TypeExp *written, Name field) {
    written = bare_annotation(written);
    if (written && written->kind == TYPE_EXP_RECORD)
        EACH (i, written->fields) {
            if (written->fields.at[i].id.name == field) return written->fields.at[i].type;
        }
    return NULL;
}

static const TypeExp *written_element(const TypeExp *written) {
    written = bare_annotation(written);
    return written && written->kind == TYPE_EXP_ARRAY ? written->array.element : NULL;
}

static bool is_plain(Type *type) {
    for (type = bare_type(type); type->kind == TYPE_ARRAY;) type = bare_type(type->array.element);
    return type->kind == TYPE_PRIM;
}

static void put_type(Text *out, Type *type, const TypeExp *written);

static void put_record(Text *out, const Type *record, const TypeExp *written) {
    bool is_tuple = type_is_tuple(record);
    text_char(out, is_tuple ? '(' : '{');
    EACH (i, record->fields) {
        const TypeField *field = &record->fields.at[i];
        if (i) text_put(out, ", ");
        if (!is_tuple) text_format(out, "%s: ", field->name);
        put_type(out, field->type, written_field(written, field->name));
    }
    text_char(out, is_tuple ? ')' : '}');
}

static void put_argument(Text *out, Type *type) {
    type = bare_type(type);
    bool is_compound = type->kind == TYPE_SUM || type->kind == TYPE_ARRAY ||
                       (type->kind == TYPE_NAMED && type->named.args.len);
    text_put(out, is_compound ? " (" : " ");
    put_type(out, type, NULL);
    if (is_compound) text_char(out, ')');
}

static void put_sum(Text *out, const Type *sum) {
    EACH (i, sum->fields) {
        text_format(out, "%s#%s", i ? " | " : "", sum->fields.at[i].name);
        TypeFields payload = type_resolve(sum->fields.at[i].type)->fields;
        EACH (k, payload) put_argument(out, payload.at[k].type);
    }
}

// An abbreviation with type arguments is spelt out, so that one name never stands for two types.
static bool put_written_name(Text *out, const TypeExp *written) {
    if (!is_written_as_name(written)) return false;
    EACH (i, written->name.args) {
        if (written->name.args.at[i].type) return false;
    }
    EACH (i, written->name.path)
        text_format(out, "%s%s", i ? "." : "", written->name.path.at[i].name);
    return true;
}

static void put_type(Text *out, Type *type, const TypeExp *written) {
    type = bare_type(type);
    if (!is_plain(type) && put_written_name(out, bare_annotation(written))) return;
    if (type->kind == TYPE_PRIM) text_put(out, prim_type_name(type->prim));
    if (type->kind == TYPE_RECORD) put_record(out, type, written);
    if (type->kind == TYPE_SUM) put_sum(out, type);
    if (type->kind == TYPE_ARRAY) {
        text_put(out, "[]");
        put_type(out, type->array.element, written_element(written));
    }
    if (type->kind == TYPE_NAMED) {
        text_put(out, type->named.binder->name);
        EACH (i, type->named.args) {
            if (type->named.args.at[i].type) put_argument(out, type->named.args.at[i].type);
        }
    }
}

// Describes an array of `type`, of this rank.
static const EntryType *describe(Elaborator *el, Frame *frame, Type *type, const TypeExp *written,
                                 size_t rank) {
    EntryType *described = NEW(el->c->arena, EntryType);
    Text name = {.arena = el->c->arena};
    Static *shape = skeleton_of_type(el, frame, type);
    for (size_t d = 0; d < rank; d++) {
        text_put(&name, "[]");
        shape = static_array(el, NULL, shape);
    }
    put_type(&name, type, written);
    described->name = text_string(&name);
    add_leaves(el, described, shape, 0);

    for (type = bare_type(type); type->kind == TYPE_ARRAY; type = bare_type(type->array.element)) {
        written = written_element(written);
        rank++;
    }
    described->kind = type->kind == TYPE_PRIM     ? ENTRY_PLAIN
                      : type->kind == TYPE_RECORD ? ENTRY_RECORD
                      : type->kind == TYPE_SUM    ? ENTRY_SUM
                                                  : ENTRY_HIDDEN;
    if (described->kind == ENTRY_PLAIN || described->kind == ENTRY_HIDDEN) return described;
    size_t leaves = described->kind == ENTRY_SUM;
    EACH (i, type->fields) {
        const TypeField *field = &type->fields.at[i];
        const EntryType *part =
            describe(el, frame, field->type, written_field(written, field->name), rank);
        PUSH(el->c->arena, &described->fields, (EntryField){field->name, part});
        leaves += part->leaves.len;
    }
    described->rank = rank;
    // With a stand-in too many or too few, the parts do not add up to the whole.
    if (leaves != described->leaves.len)
        *described =
            (EntryType){.kind = ENTRY_HIDDEN, .name = described->name, .leaves = described->leaves};
    return described;
}

const EntryType *describe_type(Elaborator *el, Frame *frame, Type *type, const TypeExp *written) {
    return describe(el, frame, type, written, 0);
}
