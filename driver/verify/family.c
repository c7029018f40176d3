// family.c: which inputs an entry point takes. Its signature has no sizes, so they are found
// by asking the interpreter which of them can change together. Imp may check none of its sizes, so
// there they are taken to be equal unless the test block shows otherwise.
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "driver/verify/verify.h"

enum { MOST_TIED_SIZES = 8, MOST_PROBES = 4000, PLAIN_SCALAR = 3, FIXED = -1 };
static const char variable_letters[] = "nmkjpqrs";

static bool is_word_part(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '.' || c == '\'';
}

static bool is_variable(const char *text, const char *at) {
    return islower((unsigned char)*at) && !is_word_part(at[1]) &&
           (at == text || !is_word_part(at[-1]));
}

const char *family_parse(const char *text, bool is_script, Family *family) {
    *family = (Family){.text = text, .is_script = is_script};
    for (const char *at = text; *at; at++) {
        if (!is_variable(text, at) || strchr(family->letters, *at)) continue;
        if (family->count == MOST_VARIABLES) return "an input can have at most 8 sizes that vary";
        family->letters[family->count++] = *at;
    }
    return NULL;
}

const char *family_instance(Arena *arena, const Family *family, const Sizes *sizes) {
    Text text = {.arena = arena};
    for (const char *at = family->text; *at; at++) {
        if (is_variable(family->text, at))
            text_format(&text, "%" PRId64 "%s",
                        sizes->at[strchr(family->letters, *at) - family->letters],
                        at[1] == ']' ? "" : "i64");
        else
            text_char(&text, *at);
    }
    return text_string(&text);
}

// A dimension of an array, or an i64 scalar, which may be one.
typedef struct {
    int64_t value;
    int variable; // Or FIXED.
    bool is_scalar;
} Extent;

typedef struct {
    Verifier *v;
    VEC(EntryLeaf) leaves;
    VEC(Extent) extents;
    ValueList example; // Empty if the test block has none.
    int variable_count, probes;
} Inference;

static const char *plain_scalar(const Inference *f, size_t leaf) {
    Arena *arena = f->v->arena;
    PrimType type = f->leaves.at[leaf].elem;
    if (f->example.len > 0) {
        char *text = arena_alloc(arena, ARR_SCALAR_TEXT_BYTES, 1);
        arr_scalar_text(text, (ArrPrim)type, arr_value_get(&f->example.at[leaf], 0));
        return text;
    }
    if ((ArrPrim)type == ARR_BOOL || arr_prim_is_float((ArrPrim)type)) return prim_type_name(type);
    return arena_format(arena, "%d%s", PLAIN_SCALAR, prim_type_name(type));
}

static bool is_size_scalar(EntryLeaf leaf) {
    return leaf.rank == 0 && (ArrPrim)leaf.elem == ARR_I64;
}

static const char *describe(const Inference *f, bool with_letters) {
    Text text = {.arena = f->v->arena};
    const Extent *next = f->extents.at;
    EACH (i, f->leaves) {
        EntryLeaf leaf = f->leaves.at[i];
        if (i > 0) text_char(&text, ' ');
        for (size_t d = 0; d < leaf.rank + is_size_scalar(leaf); d++, next++) {
            if (with_letters && next->variable != FIXED)
                text_format(&text, leaf.rank ? "[%c]" : "%c", variable_letters[next->variable]);
            else
                text_format(&text, leaf.rank ? "[%" PRId64 "]" : "%" PRId64 "i64", next->value);
        }
        if (!is_size_scalar(leaf))
            text_put(&text, leaf.rank ? prim_type_name(leaf.elem) : plain_scalar(f, i));
    }
    return text_string(&text);
}

static bool fits_signature(const Inference *f, ValueList values) {
    if (values.len != f->leaves.len) return false;
    EACH (i, values)
        if (values.at[i].type.prim != (ArrPrim)f->leaves.at[i].elem ||
            (size_t)values.at[i].type.rank != f->leaves.at[i].rank)
            return false;
    return true;
}

static int64_t element_count(ValueList values) {
    int64_t count = 0;
    EACH (i, values) count += values.at[i].count;
    return count;
}

// The largest that is written out in the test block, as its sizes are least likely to coincide.
static void find_example(Inference *f) {
    EACH (i, f->v->spec.cases) {
        const TestCase *test = &f->v->spec.cases.at[i];
        if (strcmp(test->entry, f->v->entry) != 0 || test->expectation == EXPECT_ERROR ||
            !test->input.text)
            continue;
        ValueList values = {0};
        if (!values_parse(f->v->arena, test->input.text, &values) && fits_signature(f, values) &&
            element_count(values) > element_count(f->example)) {
            values_free(&f->example);
            f->example = values;
        } else {
            values_free(&values);
        }
    }
}

// Takes the example's sizes, or `otherwise` for all.
static void set_extents(Inference *f, int64_t otherwise) {
    f->extents.len = 0;
    EACH (i, f->leaves) {
        const ArrValue *known = f->example.len > 0 ? &f->example.at[i] : NULL;
        for (size_t d = 0; d < f->leaves.at[i].rank; d++)
            PUSH(f->v->arena, &f->extents,
                 (Extent){known ? known->shape[d] : otherwise, FIXED, false});
        if (is_size_scalar(f->leaves.at[i]))
            PUSH(f->v->arena, &f->extents,
                 (Extent){known ? arr_value_get(known, 0).i64 : otherwise, FIXED, true});
    }
}

static bool is_accepted(Inference *f) {
    return f->probes++ < MOST_PROBES && reference_accepts(f->v, describe(f, false));
}

// Tries to enlarge extent `at` together with `more` later ones; if that is accepted, they are tied.
static bool tie_with_later(Inference *f, size_t at, int more) {
    Extent *extent = &f->extents.at[at];
    int64_t value = extent->value++;
    bool tied = more == 0 && is_accepted(f);
    for (size_t i = at + 1; more > 0 && !tied && f->probes < MOST_PROBES && i < f->extents.len; i++)
        if (f->extents.at[i].variable == FIXED && f->extents.at[i].value == value)
            tied = tie_with_later(f, i, more - 1);
    extent->value = value;
    if (tied) extent->variable = f->variable_count;
    return tied;
}

static const char *probe_extents(Inference *f) {
    static const int64_t guesses[] = {3, 2, 4, 1, 8, 16};
    bool accepted = f->example.len > 0;
    for (size_t i = 0; i < COUNT_OF(guesses) && !accepted; i++) {
        set_extents(f, guesses[i]);
        accepted = is_accepted(f);
    }
    if (!accepted)
        return "the interpreter rejects every input tried; describe them with --input or --script";
    EACH (i, f->extents)
        for (int more = 0; more < MOST_TIED_SIZES && f->extents.at[i].variable == FIXED &&
                           f->variable_count < MOST_VARIABLES;
             more++)
            f->variable_count += tie_with_later(f, i, more);
    return NULL;
}

// A scalar that is no array's size keeps its value, unless there is no array.
static void tie_equal_extents(Inference *f) {
    bool has_array = false;
    EACH (i, f->extents) has_array |= !f->extents.at[i].is_scalar;
    EACH (i, f->extents) {
        Extent extent = f->extents.at[i];
        if (extent.variable != FIXED || (extent.is_scalar && has_array) ||
            f->variable_count == MOST_VARIABLES)
            continue;
        EACH (j, f->extents)
            if (f->extents.at[j].value == extent.value)
                f->extents.at[j].variable = f->variable_count;
        f->variable_count++;
    }
}

const char *family_infer(Verifier *v, Family *family) {
    Inference f = {.v = v};
    EACH (i, v->reach.signature->params)
        PUSH_ALL(v->arena, &f.leaves, v->reach.signature->params.at[i].type->leaves);
    find_example(&f);
    set_extents(&f, 0);
    const char *why = v->is_imp ? NULL : probe_extents(&f);
    if (v->is_imp) tie_equal_extents(&f);
    if (!why) why = family_parse(describe(&f, true), false, family);
    values_free(&f.example);
    return why;
}
