#include "driver/explain/formula.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "backend_gpu/imp/visit.h"

enum { LONGEST_FORMULA = 32, MOST_CONDITION_PARTS = 24 };

typedef struct {
    const ImpExp *exp;
    const ImpStm *comparison;
    const char *name; // In place of the variable's own.
    bool is_known;
    Scalar value;
} Meaning;

static void note_assignment(void *data, ImpStm *s) {
    Formulas *f = data;
    if (s->kind == IMP_SET && !s->var->is_memory && s->var->type != PRIM_BOOL)
        map_add(f->arena, &f->assigned, s->var);
    if (s->kind == IMP_CALL)
        EACH (i, s->call.results) map_add(f->arena, &f->assigned, s->call.results.at[i]);
}

void formulas_enter(Formulas *f, ImpBlock *body) { imp_walk(body, note_assignment, f); }

static void define(Formulas *f, const ImpVar *var, Meaning meaning) {
    map_put(f->arena, &f->meanings, var, arena_copy(f->arena, &meaning, 1, sizeof meaning));
}

static Meaning meaning_of(const Formulas *f, const ImpExp *e) {
    const Meaning *meaning = e->kind == IMP_VAR ? map_get(&f->meanings, e->var) : NULL;
    return meaning ? *meaning : (Meaning){0};
}

int64_t formula_size(const Formulas *f, const ImpSize *size) {
    return f->sizes->sizes[arr_size_index(f->sizes->program, size->name)];
}

static int64_t class_limit(const Formulas *f, SizeClass size_class) {
    static const ArrLimit limits[] = {[SIZE_THRESHOLD] = ARR_MAX_THRESHOLD,
                                      [SIZE_BLOCK] = ARR_MAX_BLOCK_SIZE,
                                      [SIZE_GRID] = ARR_COMPUTE_UNITS,
                                      [SIZE_TILE] = ARR_MAX_TILE,
                                      [SIZE_REGISTER_TILE] = ARR_MAX_REGISTER_TILE,
                                      [SIZE_ITEMS] = ARR_MAX_ITEMS_PER_THREAD,
                                      [SIZE_SHARED_MEMORY] = ARR_MAX_SHARED_MEMORY,
                                      [SIZE_USER] = ARR_MAX_USER};
    return f->sizes->limits[limits[size_class]];
}

static bool evaluate(const Formulas *f, const ImpExp *e, Scalar *value) {
    switch (e->kind) {
    case IMP_CONSTANT: *value = e->constant; return true;
    case IMP_SIZE: *value = scalar_from_int(PRIM_I64, formula_size(f, e->size)); return true;
    case IMP_SIZE_MAX:
        *value = scalar_from_int(PRIM_I64, class_limit(f, e->size_class));
        return true;
    case IMP_VAR: *value = meaning_of(f, e).value; return meaning_of(f, e).is_known;
    case IMP_PRIM: break;
    }
    Scalar args[PRIM_MAX_ARITY] = {0};
    bool all_known = true;
    for (size_t i = 0; i < prim_info(e->prim.op)->arity; i++) {
        bool is_known = evaluate(f, e->prim.args[i], &args[i]);
        if (is_known && i == 0 && e->prim.op == OP_SELECT)
            return evaluate(f, e->prim.args[args[0].bits ? 1 : 2], value);
        bool decides = e->type == PRIM_BOOL && (e->prim.op == OP_AND || e->prim.op == OP_OR) &&
                       args[i].bits == (e->prim.op == OP_OR);
        if (is_known && decides) {
            *value = args[i];
            return true;
        }
        all_known &= is_known;
    }
    if (all_known) *value = prim_eval(e->prim.op, args, e->type);
    return all_known;
}

bool formula_value(const Formulas *f, const ImpExp *e, int64_t *value) {
    Scalar scalar;
    if (prim_is_float(e->type) || !evaluate(f, e, &scalar)) return false;
    *value = scalar_to_int(scalar);
    return true;
}

typedef struct {
    ImpVisitor visitor;
    const ImpVar *sought;
    bool found;
} VarSearch;

static void note_var(ImpVisitor *v, ImpVar *var, Role role) {
    (void)role;
    VarSearch *search = (VarSearch *)v;
    search->found |= var == search->sought;
}

void formulas_define(Formulas *f, const ImpVar *var, const ImpExp *value) {
    if (var->is_memory || map_get(&f->assigned, var)) return;
    VarSearch search = {{.var = note_var}, var, false};
    imp_visit_exp(&search.visitor, (ImpExp *)value);
    Meaning meaning = {.exp = search.found ? NULL : value};
    meaning.is_known = meaning.exp && evaluate(f, value, &meaning.value);
    define(f, var, meaning);
}

static void name_dimensions(Formulas *f, ImpVar *const *dims, size_t rank) {
    const char *array = dims[rank]->name;
    for (size_t d = 0; array && d < rank; d++, array = arena_format(f->arena, "%s[0]", array)) {
        if (!dims[d]->name || strcmp(dims[d]->name, "argument") == 0)
            define(f, dims[d], (Meaning){.name = arena_format(f->arena, "length %s", array)});
    }
}

void formulas_name_dimensions(Formulas *f, const ImpFunction *entry) {
    size_t next = 0;
    EACH (i, entry->entry->params) {
        const EntryType *type = entry->entry->params.at[i].type;
        EACH (k, type->leaves) {
            name_dimensions(f, entry->params.at + next, type->leaves.at[k].rank);
            next += type->leaves.at[k].rank + 1;
        }
    }
}

static void define_number(Formulas *f, const ImpVar *var, int64_t number) {
    define(f, var, (Meaning){.is_known = true, .value = scalar_from_int(PRIM_I64, number)});
}

void formulas_learn(Formulas *f, const ImpStm *s) {
    switch (s->kind) {
    case IMP_DECLARE:
        if (s->value) formulas_define(f, s->var, s->value);
        break;
    case IMP_SET:
        // A flag that is set to a constant is so only on some paths.
        if (s->value && s->value->kind != IMP_CONSTANT)
            formulas_define(f, s->var, s->value);
        else
            define(f, s->var, (Meaning){0});
        break;
    case IMP_GET_SIZE:
        if (s->size.size->size_class != SIZE_USER)
            define_number(f, s->var, formula_size(f, s->size.size));
        break;
    case IMP_GET_SIZE_MAX: define_number(f, s->var, class_limit(f, s->size_class)); break;
    case IMP_CMP_SIZE_LE: define(f, s->var, (Meaning){.comparison = s}); break;
    default: break;
    }
}

static const struct {
    PrimOp op;
    int tightness;
    const char *sign;
} infixes[] = {{OP_LT, 1, "<"},  {OP_LE, 1, "<="}, {OP_EQ, 1, "=="}, {OP_NE, 1, "!="},
               {OP_ADD, 2, "+"}, {OP_SUB, 2, "-"}, {OP_MUL, 3, "*"}, {OP_QUOT, 3, "/"},
               {OP_DIV, 3, "/"}, {OP_REM, 3, "%"}, {OP_MOD, 3, "%"}};

// What is left once conversions, and clamps that only keep a size from being negative, are ignored.
static const ImpExp *essence(const Formulas *f, const ImpExp *e) {
    enum { MOST_STEPS = 64 };
    for (size_t steps = 0; steps < MOST_STEPS; steps++) {
        int64_t number = 0;
        bool is_prim = e->kind == IMP_PRIM;
        const ImpExp *definition = meaning_of(f, e).exp;
        if (definition)
            e = definition;
        else if (is_prim && e->prim.op == OP_SELECT && formula_value(f, e->prim.args[0], &number))
            e = e->prim.args[number ? 1 : 2];
        else if (is_prim &&
                 (e->prim.op == OP_CONVERT ||
                  (e->prim.op == OP_MAX && formula_value(f, e->prim.args[1], &number) && !number)))
            e = e->prim.args[0];
        else
            break;
    }
    return e;
}

static bool put_formula(const Formulas *f, Text *out, const ImpExp *e, int tightness,
                        size_t depth) {
    int64_t number = 0;
    if (out->len > LONGEST_FORMULA || depth > LONGEST_FORMULA) return false;
    if (formula_value(f, e, &number)) {
        text_format(out, "%" PRId64, number);
        return true;
    }
    e = essence(f, e);
    if (e->kind != IMP_PRIM) {
        const char *name = meaning_of(f, e).name;
        if (!name && e->kind == IMP_VAR) name = e->var->name;
        if (name) text_put(out, name);
        return name != NULL;
    }
    for (size_t i = 0; i < COUNT_OF(infixes); i++) {
        if (infixes[i].op != e->prim.op) continue;
        bool is_loose = infixes[i].tightness < tightness;
        text_put(out, is_loose ? "(" : "");
        bool fits = put_formula(f, out, e->prim.args[0], infixes[i].tightness, depth + 1);
        text_format(out, " %s ", infixes[i].sign);
        fits = fits && put_formula(f, out, e->prim.args[1], infixes[i].tightness + 1, depth + 1);
        text_put(out, is_loose ? ")" : "");
        return fits;
    }
    return false;
}

const char *formula_text(const Formulas *f, const ImpExp *e) {
    Text text = {.arena = f->arena};
    return put_formula(f, &text, e, 0, 0) && text.len <= LONGEST_FORMULA ? text_string(&text)
                                                                         : NULL;
}

const char *size_qualifier(Arena *arena, const ImpSize *size) {
    const char *end = strrchr(size->name, '.'), *start = end;
    if (!end || end == size->name || isdigit((unsigned char)end[-1])) return "";
    while (start > size->name && start[-1] != '.') start--;
    char *words = arena_string(arena, start, (size_t)(end - start));
    for (char *c = words; *c; c++)
        if (*c == '_') *c = ' ';
    return words;
}

static const char *threshold_text(const Formulas *f, const ImpStm *comparison, bool is_reached) {
    const ImpSize *size = comparison->size.size;
    const char *operand = formula_text(f, comparison->size.operand);
    if (!operand) operand = size_qualifier(f->arena, size);
    if (!*operand) operand = "the size";
    int64_t value = formula_size(f, size);
    if (value == INT64_MAX)
        return arena_format(f->arena, "%s %s a threshold that is off", operand,
                            is_reached ? "reaches" : "is under");
    return arena_format(f->arena, "%s %s %" PRId64, operand, is_reached ? ">=" : "<", value);
}

const char *formula_threshold(const Formulas *f, const ImpStm *comparison) {
    return threshold_text(f, comparison, true);
}

typedef struct {
    const Formulas *f;
    SizeUses *thresholds;
    size_t parts;
} Condition;

static const char *const vague = "the shapes suit it";

static void add_threshold(Condition *c, const ImpStm *comparison, const char *meaning) {
    const ImpSize *size = comparison->size.size;
    EACH (i, *c->thresholds) {
        if (c->thresholds->at[i].name == size->name) return;
    }
    PUSH(c->f->arena, c->thresholds, (SizeUse){size->name, meaning, formula_size(c->f, size)});
}

static const char *describe(Condition *c, const ImpExp *e, bool is_operand);

static bool is_settled(const Formulas *f, const ImpExp *e) {
    if (formula_value(f, e, &(int64_t){0})) return true;
    if (e->kind != IMP_PRIM || e->prim.op != OP_EQ) return false;
    const ImpExp *left = essence(f, e->prim.args[0]), *right = essence(f, e->prim.args[1]);
    return left->kind == IMP_VAR && right->kind == IMP_VAR && left->var == right->var;
}

// Lists the operands of a chain of `op`, leaving out those that the sizes settle.
static void describe_operands(Condition *c, const ImpExp *e, PrimOp op, Words *parts) {
    e = essence(c->f, e);
    if (is_settled(c->f, e)) return;
    if (e->kind == IMP_PRIM && e->prim.op == op && ++c->parts < MOST_CONDITION_PARTS) {
        describe_operands(c, e->prim.args[0], op, parts);
        describe_operands(c, e->prim.args[1], op, parts);
        return;
    }
    const char *text = describe(c, e, true);
    EACH (i, *parts) {
        if (strcmp(parts->at[i], text) == 0) return;
    }
    PUSH(c->f->arena, parts, text);
}

static const char *without_brackets(Arena *arena, const char *text) {
    size_t length = strlen(text), closed_at = 0;
    for (int depth = 0; closed_at < length; closed_at++) {
        depth += (text[closed_at] == '(') - (text[closed_at] == ')');
        if (!depth) break;
    }
    return length > 2 && closed_at == length - 1 ? arena_string(arena, text + 1, length - 2) : text;
}

static const char *describe_chain(Condition *c, const ImpExp *e, bool is_operand) {
    Words parts = {0};
    describe_operands(c, e, e->prim.op, &parts);
    Text text = {.arena = c->f->arena};
    // What is precise comes first.
    for (int last = 0; last < 2; last++) {
        EACH (i, parts) {
            if ((parts.at[i] == vague) != last) continue;
            text_put(&text, !text.len ? "" : e->prim.op == OP_AND ? " and " : " or ");
            text_put(&text, parts.at[i]);
        }
    }
    if (!parts.len) return vague;
    if (parts.len == 1) return is_operand ? parts.at[0] : without_brackets(text.arena, parts.at[0]);
    return is_operand ? arena_format(text.arena, "(%s)", text_string(&text)) : text_string(&text);
}

static const char *describe(Condition *c, const ImpExp *e, bool is_operand) {
    e = essence(c->f, e);
    const ImpStm *comparison = meaning_of(c->f, e).comparison;
    if (comparison) {
        const char *text = formula_threshold(c->f, comparison);
        add_threshold(c, comparison, text);
        return text;
    }
    if (e->kind != IMP_PRIM || ++c->parts >= MOST_CONDITION_PARTS) return vague;
    if (e->prim.op == OP_AND || e->prim.op == OP_OR) return describe_chain(c, e, is_operand);
    if (e->prim.op == OP_NOT) {
        const char *inner = describe(c, e->prim.args[0], true);
        comparison = meaning_of(c->f, essence(c->f, e->prim.args[0])).comparison;
        if (comparison) return threshold_text(c->f, comparison, false);
        return inner == vague ? vague : arena_format(c->f->arena, "not %s", inner);
    }
    const char *text = formula_text(c->f, e);
    return text ? text : vague;
}

const char *formula_condition(const Formulas *f, const ImpExp *e, SizeUses *thresholds) {
    return describe(&(Condition){f, thresholds, 0}, e, false);
}
