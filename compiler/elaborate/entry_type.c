#include "compiler/elaborate/entry_type.h"

#include "compiler/base/diag.h"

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

// Callers see through abstract types, as in Futhark.
typedef struct {
    Type *type;
    Frame *frame;
    const TypeExp *written;
} Seen;

static Seen see(Elaborator *el, Frame *frame, Type *type, const TypeExp *written) {
    Unfolded u = unfold_type(el, frame, type, NULL);
    return (Seen){u.type, u.frame, bare_annotation(written)};
}

static Seen see_element(Elaborator *el, Seen array) {
    return see(el, array.frame, array.type->array.element, written_element(array.written));
}

static Seen see_field(Elaborator *el, Seen whole, size_t position) {
    const TypeField *field = &whole.type->fields.at[position];
    return see(el, whole.frame, field->type, written_field(whole.written, field->name));
}

static bool is_plain(Elaborator *el, Seen t) {
    return t.type->kind == TYPE_ARRAY ? is_plain(el, see_element(el, t))
                                      : t.type->kind == TYPE_PRIM;
}

static void put_type(Elaborator *el, Text *out, Seen t);

static void put_record(Elaborator *el, Text *out, Seen record) {
    bool is_tuple = type_is_tuple(record.type);
    text_char(out, is_tuple ? '(' : '{');
    EACH (i, record.type->fields) {
        if (i) text_put(out, ", ");
        if (!is_tuple) text_format(out, "%s: ", record.type->fields.at[i].name);
        put_type(el, out, see_field(el, record, i));
    }
    text_char(out, is_tuple ? ')' : '}');
}

static void put_sum(Elaborator *el, Text *out, Seen sum) {
    EACH (i, sum.type->fields) {
        text_format(out, "%s#%s", i ? " | " : "", sum.type->fields.at[i].name);
        Seen payload = see_field(el, sum, i);
        EACH (k, payload.type->fields) {
            Seen part = see_field(el, payload, k);
            bool is_compound = part.type->kind == TYPE_SUM || part.type->kind == TYPE_ARRAY;
            text_put(out, is_compound ? " (" : " ");
            put_type(el, out, part);
            if (is_compound) text_char(out, ')');
        }
    }
}

// A name with type arguments is spelt out, so that one name never stands for two types.
static bool put_written_name(Text *out, const TypeExp *written) {
    if (!written || written->kind != TYPE_EXP_NAME) return false;
    EACH (i, written->name.args) {
        if (written->name.args.at[i].type) return false;
    }
    EACH (i, written->name.path)
        text_format(out, "%s%s", i ? "." : "", written->name.path.at[i].name);
    return true;
}

static void put_type(Elaborator *el, Text *out, Seen t) {
    if (!is_plain(el, t) && put_written_name(out, t.written)) return;
    if (t.type->kind == TYPE_PRIM) text_put(out, prim_type_name(t.type->prim));
    if (t.type->kind == TYPE_RECORD) put_record(el, out, t);
    if (t.type->kind == TYPE_SUM) put_sum(el, out, t);
    if (t.type->kind != TYPE_ARRAY) return;
    text_put(out, "[]");
    put_type(el, out, see_element(el, t));
}

// Describes an array of `t`, of this rank.
static const EntryType *describe(Elaborator *el, Seen t, size_t rank) {
    EntryType *described = NEW(el->c->arena, EntryType);
    Text name = {.arena = el->c->arena};
    Static *shape = skeleton_of_type(el, t.frame, t.type);
    if (static_contains(shape, STATIC_FUNCTION) || static_contains(shape, STATIC_ACCUMULATOR)) {
        diag_error(el->c, el->b->span,
                   "an entry point cannot take or return a function or an accumulator");
        compilation_reject(el->c);
    }
    for (size_t d = 0; d < rank; d++) {
        text_put(&name, "[]");
        shape = static_array(el, NULL, shape);
    }
    put_type(el, &name, t);
    described->name = text_string(&name);
    add_leaves(el, described, shape, 0);

    for (; t.type->kind == TYPE_ARRAY; t = see_element(el, t)) rank++;
    if (t.type->kind == TYPE_PRIM) return described;
    described->kind = t.type->kind == TYPE_SUM ? ENTRY_SUM : ENTRY_RECORD;
    described->rank = rank;
    size_t leaves = described->kind == ENTRY_SUM;
    EACH (i, t.type->fields) {
        const EntryType *part = describe(el, see_field(el, t, i), rank);
        PUSH(el->c->arena, &described->fields, (EntryField){t.type->fields.at[i].name, part});
        leaves += part->leaves.len;
    }
    // With a stand-in too many or too few, the parts do not add up to the whole.
    if (leaves != described->leaves.len)
        *described =
            (EntryType){.kind = ENTRY_HIDDEN, .name = described->name, .leaves = described->leaves};
    return described;
}

const EntryType *describe_type(Elaborator *el, Frame *frame, Type *type, const TypeExp *written) {
    return describe(el, see(el, frame, type, written), 0);
}
