#include "backend_gpu/emit/entry_types.h"

#include <inttypes.h>
#include <string.h>

static bool same_layout(const EntryType *x, const EntryType *y) {
    if (x->kind != y->kind || x->leaves.len != y->leaves.len || x->fields.len != y->fields.len)
        return false;
    EACH (i, x->leaves) {
        if (x->leaves.at[i].elem != y->leaves.at[i].elem ||
            x->leaves.at[i].rank != y->leaves.at[i].rank)
            return false;
    }
    EACH (i, x->fields) {
        if (x->fields.at[i].name != y->fields.at[i].name ||
            !same_layout(x->fields.at[i].type, y->fields.at[i].type))
            return false;
    }
    return true;
}

static size_t count_fixed_sizes(const EntryType *type) {
    size_t count = 0;
    EACH (i, type->sizes) count += type->sizes.at[i] >= 0;
    return count;
}

static ListedType *add_type(TypeList *list, const EntryType *type, const char *name) {
    ListedType *t = NEW(list->e->arena, ListedType);
    *t = (ListedType){.type = type,
                      .name = name,
                      .index = list->types.len,
                      .rank = type->kind == ENTRY_PLAIN ? type->leaves.at[0].rank : type->rank};
    PUSH(list->e->arena, &list->types, t);
    return t;
}

static void note_former_name(TypeList *list, ListedType *t, Name name) {
    EACH (i, t->former_names)
        if (t->former_names.at[i] == name) return;
    PUSH(list->e->arena, &t->former_names, name);
}

const ListedType *listed_type(TypeList *list, const EntryType *type) {
    Arena *arena = list->e->arena;
    const char *name =
        type->kind == ENTRY_PLAIN ? imp_leaf_name(arena, type->leaves.at[0]) : type->name;
    // Types of different modules can be written alike.
    for (;; name = arena_format(arena, "%s'", name)) {
        Name key = intern(list->e->c, name);
        ListedType *known = map_get(&list->by_name, key);
        if (known && !same_layout(known->type, type)) continue;
        if (!known) map_put(arena, &list->by_name, key, known = add_type(list, type, key));
        if (type->former_name) note_former_name(list, known, intern(list->e->c, type->former_name));
        // Of `t [3]` and `t [n]`, the second tells the truth about both.
        if (count_fixed_sizes(type) < count_fixed_sizes(known->type)) known->type = type;
        return known;
    }
}

static const EntryType *tuple_of(Emitter *e, const EntryValue *values, size_t count) {
    EntryType *tuple = NEW(e->arena, EntryType);
    Text name = {.arena = e->arena}, former = {.arena = e->arena};
    tuple->kind = ENTRY_RECORD;
    for (size_t i = 0; i < count; i++) {
        const EntryType *part = values[i].type;
        text_format(&name, "%s%s", i ? ", " : "", part->name);
        text_format(&former, "%s%s", i ? ", " : "",
                    part->former_name ? part->former_name : part->name);
        PUSH(e->arena, &tuple->fields,
             (EntryField){intern(e->c, arena_format(e->arena, "%zu", i)), part});
        PUSH_ALL(e->arena, &tuple->leaves, part->leaves);
    }
    tuple->name = arena_format(e->arena, "(%s)", text_string(&name));
    tuple->former_name = arena_format(e->arena, "(%s)", text_string(&former));
    return tuple;
}

const ListedType *listed_result(TypeList *list, const EntrySignature *entry) {
    return listed_type(list, entry->returns_tuple
                                 ? tuple_of(list->e, entry->results.at, entry->results.len)
                                 : entry->results.at[0].type);
}

static const char *element_name(Arena *arena, const char *array, size_t rank) {
    const char *name = array;
    size_t stripped = 0;
    for (; stripped < rank && strncmp(name, "[]", 2) == 0; stripped++) name += 2;
    return stripped == rank ? name : arena_format(arena, "%s_element", name);
}

// The type with its outer `rank` dimensions removed.
static EntryType *without_dimensions(Arena *arena, const EntryType *array, size_t rank) {
    EntryType *element = NEW(arena, EntryType);
    element->kind = array->kind;
    element->name = element_name(arena, array->name, rank);
    element->rank = array->rank >= rank ? array->rank - rank : 0;
    EACH (i, array->leaves) {
        PUSH(arena, &element->leaves,
             (EntryLeaf){array->leaves.at[i].elem, array->leaves.at[i].rank - rank});
    }
    EACH (i, array->fields) {
        EntryField field = array->fields.at[i];
        PUSH(arena, &element->fields,
             (EntryField){field.name, without_dimensions(arena, field.type, rank)});
    }
    return element;
}

static const ListedType *listed_payload(TypeList *list, const EntryType *payload) {
    if (payload->kind != ENTRY_RECORD || payload->rank)
        payload = tuple_of(list->e, &(EntryValue){.type = payload}, 1);
    ListedType *t = add_type(list, payload, payload->name);
    t->is_payload = true;
    return t;
}

static void list_parts(TypeList *list, ListedType *t) {
    const EntryType *type = t->type;
    if (t->rank && type->leaves.len)
        t->element =
            listed_type(list, type->element ? type->element
                                            : without_dimensions(list->e->arena, type, t->rank));
    if (type->kind == ENTRY_SUM && t->rank) return;
    EACH (i, type->fields) {
        const EntryType *part = type->fields.at[i].type;
        const ListedType *field =
            type->kind == ENTRY_SUM ? listed_payload(list, part) : listed_type(list, part);
        PUSH(list->e->arena, &t->fields, field);
    }
}

TypeList type_list_of(Emitter *e) {
    TypeList list = {.e = e};
    EACH (i, e->program->functions) {
        const EntrySignature *entry = e->program->functions.at[i]->entry;
        if (!entry) continue;
        EACH (k, entry->params) listed_type(&list, entry->params.at[k].type);
        listed_result(&list, entry);
    }
    EACH (i, list.types) list_parts(&list, list.types.at[i]); // The list grows meanwhile.
    // A tuple that was first met as a parameter may have brought parts of other names.
    size_t finished = list.types.len;
    EACH (i, e->program->functions) {
        const EntrySignature *entry = e->program->functions.at[i]->entry;
        if (entry)
            EACH (k, entry->results) listed_type(&list, entry->results.at[k].type);
    }
    for (; finished < list.types.len; finished++) list_parts(&list, list.types.at[finished]);
    return list;
}

void put_leaf_types(Writer *w, const EntryType *type) {
#define PRIM_CONSTANT(id, ...) "ARR_" #id,
    static const char *const prims[] = {PRIM_TYPES(PRIM_CONSTANT)};
    put(w, type->leaves.len ? "%n, (const ArrLeafType[]){" : "%n, NULL", type->leaves.len);
    EACH (i, type->leaves) {
        put_separator(w, i);
        put(w, "{%s, %n}", prims[type->leaves.at[i].elem], type->leaves.at[i].rank);
    }
    if (type->leaves.len) put(w, "}");
}

static void put_fields(Writer *w, const ListedType *t) {
    put(w, t->fields.len ? ",\n     %n, (const ArrField[]){" : ", %n, NULL", t->fields.len);
    size_t first = t->type->kind == ENTRY_SUM;
    EACH (i, t->fields) {
        put_separator(w, i);
        put(w, "{%q, &arr_types[%n], %n}", t->type->fields.at[i].name, t->fields.at[i]->index,
            first);
        first += t->fields.at[i]->type->leaves.len;
    }
    if (t->fields.len) put(w, "}");
}

static void put_sizes(Writer *w, const EntryType *type) {
    put(w, type->sizes.len ? ", (const int64_t[]){" : ", NULL");
    EACH (i, type->sizes) {
        put_separator(w, i);
        text_format(&w->out, "%" PRId64, type->sizes.at[i]);
    }
    if (type->sizes.len) put(w, "}");
}

void write_type_list(Writer *w, const TypeList *list) {
    static const char *const kinds[] = {[ENTRY_PLAIN] = "PLAIN",
                                        [ENTRY_RECORD] = "RECORD",
                                        [ENTRY_SUM] = "SUM",
                                        [ENTRY_HIDDEN] = "HIDDEN"};
    line(w, "\nstatic const ArrType arr_types[%n] = {", list->types.len);
    EACH (i, list->types) {
        const ListedType *t = list->types.at[i];
        line(w, "    {%q, ARR_KIND_%s, %s, %n, ", t->name, kinds[t->type->kind],
             t->is_payload ? "true" : "false", t->rank);
        put_leaf_types(w, t->type);
        put_fields(w, t);
        put(w, t->element ? ", &arr_types[%n]" : ", NULL", t->element ? t->element->index : 0);
        put_sizes(w, t->type);
        put(w, "},");
    }
    line(w, "};");
}
