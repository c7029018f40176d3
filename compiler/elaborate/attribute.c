// Attributes on expressions. One that is not known here changes nothing.
#include <string.h>

#include "compiler/base/diag.h"
#include "compiler/elaborate/elaborator.h"

static bool is_named(const Attribute *attribute, const char *name) {
    return attribute->name && strcmp(attribute->name, name) == 0;
}

bool has_attribute(Attributes attributes, const char *name) {
    EACH (i, attributes) {
        if (is_named(attributes.at[i], name)) return true;
    }
    return false;
}

Hints hints_descend(Elaborator *el) {
    Hints outer = el->hints;
    el->hints = (Hints){.unsafe = outer.unsafe};
    return outer;
}

static const Attribute *only_argument(const Attribute *attribute) {
    return attribute->arguments.len == 1 ? attribute->arguments.at[0] : NULL;
}

static void add_hint(Elaborator *el, const Attribute *attribute) {
    static const struct {
        char name[20];
        unsigned flag;
    } flags[] = {{"sequential", ATTR_SEQUENTIAL},
                 {"sequential_outer", ATTR_SEQUENTIAL_OUTER},
                 {"sequential_inner", ATTR_SEQUENTIAL_INNER},
                 {"unroll", ATTR_UNROLL}};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (is_named(attribute, flags[i].name)) el->hints.attributes |= flags[i].flag;
    el->hints.unsafe |= is_named(attribute, "unsafe");
}

static void trace_value(Elaborator *el, const Attribute *attribute, const Static *value) {
    const Attribute *tag = only_argument(attribute);
    Stm *s = stm_new(el->b, STM_TRACE);
    s->trace.label = tag && tag->name ? tag->name : diag_location(el->c, el->b->span);
    s->trace.values = values_copy(el->c->arena, static_leaves(el, value));
    build_append(el->b, s);
}

static Static *tunable_value(Elaborator *el, const Attribute *attribute, Static *fallback) {
    const Attribute *name = only_argument(attribute);
    if (!name || !name->name || fallback->kind != STATIC_LEAF || fallback->elem != PRIM_I64) {
        diag_warning(el->c, attribute->span,
                     "ignored: #[param(name)] takes one name, and applies to an i64");
        return fallback;
    }
    Stm *s = stm_new(el->b, STM_TUNABLE);
    s->tunable.name = name->name;
    s->tunable.fallback = fallback->value;
    return static_leaf(el, build_single(el->b, s, core_scalar_type(PRIM_I64)));
}

static Value *blank_if_array(Builder *b, Value *v) {
    return value_is_array(v) ? build_blank(b, v->type) : v;
}

Static *evaluate_attributed(Elaborator *el, Frame *frame, const Exp *e) {
    const Attribute *attribute = e->attributed.attribute;
    Hints outer = el->hints;
    add_hint(el, attribute);
    el->noinline = is_named(attribute, "noinline") ? e->attributed.body : NULL;
    Static *value = evaluate(el, frame, e->attributed.body);
    el->hints = outer;
    if (is_named(attribute, "opaque")) return static_map(el, value, build_opaque);
    // Only the shape is used, so the checks die, as `#[blank] xs[0]` needs when xs is empty.
    if (is_named(attribute, "blank")) return static_zeros(el, value);
    if (is_named(attribute, "scratch")) return static_map(el, value, blank_if_array);
    if (is_named(attribute, "param")) return tunable_value(el, attribute, value);
    if (is_named(attribute, "trace")) trace_value(el, attribute, value);
    return value;
}
