#include "compiler/elaborate/entry_type.h"

#include "compiler/base/diag.h"
#include "compiler/elaborate/entry_text.h"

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

// A name with type arguments is spelt out, so that one name never stands for two types.
static bool is_usable_name(const TypeExp *written) {
    if (!written || written->kind != TYPE_EXP_NAME) return false;
    EACH (i, written->name.args) {
        if (written->name.args.at[i].type) return false;
    }
    return true;
}

// Looks through abbreviations to the text that shows the type's parts.
static Annotation spelt_out(Annotation written) {
    written.exp = bare_annotation(written.exp);
    while (is_usable_name(written.exp) && written.exp->name.binder)
        written = (Annotation){bare_annotation(written.exp->name.binder->written), true};
    return written;
}

Annotation written_field(Annotation written, Name field) {
    written = spelt_out(written);
    const TypeExp *whole = written.exp;
    written.exp = NULL;
    if (whole && whole->kind == TYPE_EXP_RECORD)
        EACH (i, whole->fields) {
            if (whole->fields.at[i].id.name == field) written.exp = whole->fields.at[i].type;
        }
    return written;
}

static Annotation written_payload(Annotation sum, Name constructor, size_t position) {
    const TypeExp *whole = spelt_out(sum).exp;
    if (whole && whole->kind == TYPE_EXP_SUM)
        EACH (i, whole->constructors) {
            const TypeExpConstructor *each = &whole->constructors.at[i];
            if (each->id.name == constructor && position < each->payload.len)
                return (Annotation){each->payload.at[position], true};
        }
    return (Annotation){0};
}

// Callers see through abstract types, as in Futhark.
typedef struct {
    Type *type;
    Frame *frame;
    Annotation written;
    Name constructor; // If this is a payload; `written` then gave the sum.
} Seen;

static Seen see(Elaborator *el, Frame *frame, Type *type, Annotation written) {
    Unfolded u = unfold_type(el, frame, type, NULL);
    return (Seen){u.type, u.frame, {bare_annotation(written.exp), written.is_indirect}, NULL};
}

static Seen see_element(Elaborator *el, Seen array) {
    Annotation written = spelt_out(array.written);
    written.exp =
        written.exp && written.exp->kind == TYPE_EXP_ARRAY ? written.exp->array.element : NULL;
    return see(el, array.frame, array.type->array.element, written);
}

static Seen see_field(Elaborator *el, Seen whole, size_t position) {
    const TypeField *field = &whole.type->fields.at[position];
    if (whole.type->kind == TYPE_SUM) {
        Seen payload = see(el, whole.frame, field->type, whole.written);
        payload.constructor = field->name;
        return payload;
    }
    return see(el, whole.frame, field->type,
               whole.constructor ? written_payload(whole.written, whole.constructor, position)
                                 : written_field(whole.written, field->name));
}

static bool is_plain(Elaborator *el, Seen t) {
    return t.type->kind == TYPE_ARRAY ? is_plain(el, see_element(el, t))
                                      : t.type->kind == TYPE_PRIM;
}

typedef struct {
    Elaborator *el;
    Text out;
    bool is_former;
} Spelling;

static void put_type(Spelling *s, Seen t);

static void put_record(Spelling *s, Seen record) {
    bool is_tuple = type_is_tuple(record.type);
    text_char(&s->out, is_tuple ? '(' : '{');
    EACH (i, record.type->fields) {
        if (i) text_put(&s->out, ", ");
        if (!is_tuple) text_format(&s->out, "%s: ", record.type->fields.at[i].name);
        put_type(s, see_field(s->el, record, i));
    }
    text_char(&s->out, is_tuple ? ')' : '}');
}

static void put_sum(Spelling *s, Seen sum) {
    EACH (i, sum.type->fields) {
        text_format(&s->out, "%s#%s", i ? " | " : "", sum.type->fields.at[i].name);
        Seen payload = see_field(s->el, sum, i);
        EACH (k, payload.type->fields) {
            Seen part = see_field(s->el, payload, k);
            bool is_compound = part.type->kind == TYPE_SUM || part.type->kind == TYPE_ARRAY;
            text_put(&s->out, is_compound ? " (" : " ");
            put_type(s, part);
            if (is_compound) text_char(&s->out, ')');
        }
    }
}

static bool is_named(Elaborator *el, Seen t) {
    return !t.constructor && is_usable_name(t.written.exp) && !is_plain(el, t);
}

static void put_type(Spelling *s, Seen t) {
    if (is_named(s->el, t) && !(s->is_former && t.written.is_indirect)) {
        Path path = t.written.exp->name.path;
        EACH (i, path) text_format(&s->out, "%s%s", i ? "." : "", path.at[i].name);
        return;
    }
    if (t.type->kind == TYPE_PRIM) text_put(&s->out, prim_type_name(t.type->prim));
    if (t.type->kind == TYPE_RECORD) put_record(s, t);
    if (t.type->kind == TYPE_SUM) put_sum(s, t);
    if (t.type->kind != TYPE_ARRAY) return;
    text_put(&s->out, "[]");
    put_type(s, see_element(s->el, t));
}

static const char *name_of(Elaborator *el, Seen t, size_t rank, bool is_former) {
    Spelling s = {el, {.arena = el->c->arena}, is_former};
    for (size_t d = 0; d < rank; d++) text_put(&s.out, "[]");
    put_type(&s, t);
    return text_string(&s.out);
}

static void quote_abbreviation(Elaborator *el, Seen t, EntryType *described) {
    const Binder *binder = is_named(el, t) ? t.written.exp->name.binder : NULL;
    if (!binder) return;
    described->doc = doc_comment_above(el->c, binder->span);
    Span span = binder->written ? binder->written->span : (Span){0};
    if (span.file)
        described->definition =
            arena_string(el->c->arena, source_of(&el->c->sources, span.file)->text + span.begin,
                         span.end - span.begin);
}

typedef struct {
    EntryType *sum;
    VEC(const void *) symbols;
    VEC(int64_t) around; // The sizes of the arrays that hold the part being walked.
} SizeWalk;

static int64_t size_key(Elaborator *el, SizeWalk *walk, Seen array) {
    Exp *size = size_resolve(array.type->array.size);
    const Meaning *meaning =
        size->kind == EXP_NAME ? find_meaning(array.frame, size->name.binder) : NULL;
    int64_t constant = 0;
    if (size->kind == EXP_LITERAL && value_as_int(evaluate_size(el, array.frame, size), &constant))
        return constant;
    if (meaning && meaning->kind == MEANING_DEFINITION && meaning->value &&
        meaning->value->kind == STATIC_LEAF && value_as_int(meaning->value->value, &constant) &&
        constant >= 0)
        return constant;
    const void *symbol = size->kind == EXP_NAME ? (const void *)size->name.binder : size;
    size_t position = 0;
    while (position < walk->symbols.len && walk->symbols.at[position] != symbol) position++;
    if (position == walk->symbols.len) PUSH(el->arena, &walk->symbols, symbol);
    return -1 - (int64_t)position;
}

static void add_sizes(Elaborator *el, SizeWalk *walk, Seen t) {
    if (t.type->kind == TYPE_ARRAY) {
        int64_t key = size_key(el, walk, t);
        PUSH(el->arena, &walk->around, key);
        add_sizes(el, walk, see_element(el, t));
        walk->around.len--;
        return;
    }
    if (t.type->kind != TYPE_RECORD) PUSH_ALL(el->c->arena, &walk->sum->sizes, walk->around);
    if (t.type->kind != TYPE_PRIM)
        EACH (i, t.type->fields) add_sizes(el, walk, see_field(el, t, i));
}

// A caller that builds a sum gives one payload, and the others need sizes that its type accepts.
static void describe_sizes(Elaborator *el, Seen t, EntryType *sum) {
    add_sizes(el, &(SizeWalk){.sum = sum}, t);
    size_t dimensions = 0;
    EACH (i, sum->leaves) dimensions += sum->leaves.at[i].rank;
    if (dimensions != sum->sizes.len) sum->sizes.len = 0; // There are stand-ins.
}

// Each level of arrays is described twice, so elements below this many lose their names.
enum { DEEPEST_DESCRIBED_ELEMENT = 4 };

// Describes an array of `t`, of this rank, within `depth` elements of other arrays. Within a sum
// the tag carries those dimensions, so a part with no leaves needs no stand-in.
static EntryType *describe(Elaborator *el, Seen t, size_t rank, size_t depth, bool in_sum) {
    EntryType *described = NEW(el->c->arena, EntryType);
    Static *shape = skeleton_of_type(el, t.frame, t.type);
    if (static_contains(shape, STATIC_FUNCTION) || static_contains(shape, STATIC_ACCUMULATOR)) {
        diag_error(el->c, el->b->span,
                   "an entry point cannot take or return a function or an accumulator");
        compilation_reject(el->c);
    }
    for (size_t d = 0; d < rank && !in_sum; d++) shape = static_array(el, NULL, shape);
    described->name = name_of(el, t, rank, false);
    described->former_name = name_of(el, t, rank, true);
    if (rank == 0) quote_abbreviation(el, t, described);
    add_leaves(el, described, shape, in_sum ? rank : 0);

    for (; t.type->kind == TYPE_ARRAY; t = see_element(el, t)) rank++;
    if (t.type->kind == TYPE_PRIM) return described;
    described->kind = t.type->kind == TYPE_SUM ? ENTRY_SUM : ENTRY_RECORD;
    described->rank = rank;
    size_t leaves = described->kind == ENTRY_SUM;
    EACH (i, t.type->fields) {
        const EntryType *part =
            describe(el, see_field(el, t, i), rank, depth, in_sum || described->kind == ENTRY_SUM);
        PUSH(el->c->arena, &described->fields, (EntryField){t.type->fields.at[i].name, part});
        leaves += part->leaves.len;
    }
    // With a stand-in too many or too few, the parts do not add up to the whole.
    if (leaves != described->leaves.len) {
        described->kind = ENTRY_HIDDEN;
        described->rank = described->fields.len = 0;
    }
    if (described->rank && depth < DEEPEST_DESCRIBED_ELEMENT) {
        EntryType *element = describe(el, t, 0, depth + 1, false);
        if (described->former_name[0] != '[')
            element->former_name = arena_format(el->c->arena, "%s_element", described->former_name);
        described->element = element;
    }
    if (described->kind == ENTRY_SUM && rank == 0) describe_sizes(el, t, described);
    return described;
}

const EntryType *describe_type(Elaborator *el, Frame *frame, Type *type, Annotation written) {
    return describe(el, see(el, frame, type, written), 0, 0, false);
}
