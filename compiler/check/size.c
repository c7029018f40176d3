// size.c: making sizes, comparing them by form, and finding them in types.
#include <string.h>

#include "compiler/check/sizes.h"

static Exp *new_size(Checker *k, ExpKind kind) {
    Exp *size = NEW(k->arena, Exp);
    size->kind = kind;
    size->type = k->prims[PRIM_I64];
    return size;
}

Exp *size_constant(Checker *k, uint64_t value) {
    Exp *size = new_size(k, EXP_LITERAL);
    size->literal = (Literal){.integer = value, .real = (double)value, .value = {PRIM_I64, value}};
    return size;
}

Exp *size_of_binder(Checker *k, Binder *binder) {
    if (!binder->facts->as_size) {
        Exp *size = binder->facts->as_size = new_size(k, EXP_NAME);
        size->span = binder->span;
        size->name.binder = binder;
    }
    binder->facts->as_size->type = binder->type;
    return binder->facts->as_size;
}

Exp *size_arithmetic(Checker *k, Builtin operation, Exp *left, Exp *right) {
    Exp *function = new_size(k, EXP_NAME);
    Type *i64 = k->prims[PRIM_I64];
    function->name.binder = k->builtins[operation];
    function->name.args = arena_copy(k->arena, &(TypeArg){.type = i64}, 1, sizeof(TypeArg));
    function->type = type_function(k, i64, type_function(k, i64, i64));
    Exp *size = new_size(k, EXP_APPLY);
    size->span = function->span = right->span;
    size->apply.function = function;
    size->apply.infix = true;
    PUSH(k->arena, &size->apply.args, left);
    PUSH(k->arena, &size->apply.args, right);
    return size;
}

Binder *size_introduce(Checker *k, Role role, Span span, const char *origin) {
    Name name = "_";
    if (role != ROLE_FLEXIBLE)
        name = intern(k->c, arena_format(k->c->scratch, "size%u", ++k->current.introduced_sizes));
    Binder *size = binder_new(k, BINDER_SIZE, (Identifier){name, span});
    size->facts->role = role;
    size->facts->stamp = tick(k);
    size->facts->origin = origin;
    return size;
}

Exp *size_strip(Exp *size) {
    for (;;) {
        size = size_resolve(size);
        switch (size->kind) {
        case EXP_ASCRIBE: size = size->ascription.value; break;
        case EXP_ASSERT: size = size->assertion.body; break;
        case EXP_OPEN: size = size->open.body; break;
        case EXP_ATTRIBUTE:
            // A tuning parameter replaces the value.
            if (size->attributed.attribute->name &&
                !strcmp(size->attributed.attribute->name, "param"))
                return size;
            size = size->attributed.body;
            break;
        default: return size;
        }
    }
}

Binder *size_binder(Exp *size) {
    size = size_strip(size);
    return size->kind == EXP_NAME ? size->name.binder : NULL;
}

Binder *size_flexible(Exp *size) {
    Binder *binder = size_binder(size);
    return binder && binder->facts->role == ROLE_FLEXIBLE ? binder : NULL;
}

bool size_is_constant(Exp *size, int64_t value) {
    size = size_strip(size);
    if (size->kind == EXP_NEGATE) return size_is_constant(size->operand, -value);
    return size->kind == EXP_LITERAL && value >= 0 && size->literal.integer == (uint64_t)value;
}

typedef struct {
    TypeMap map;
    size_t weight, most;
} Scales;

static void weigh(Exp **size, void *data) {
    Scales *scales = data;
    if (++scales->weight <= scales->most) exp_each_operand(size_resolve(*size), weigh, data);
}

size_t size_weight(Exp *size) {
    Scales scales = {.most = LARGEST_SIZE};
    weigh(&size, &scales);
    return scales.weight;
}

// The first size that is too heavy stays on them.
static Exp *put_on_scales(TypeMap *map, Exp *size) {
    Scales *scales = (Scales *)map;
    if (scales->weight > scales->most) return size;
    scales->weight = 0;
    weigh(&size, scales);
    return size;
}

bool type_has_size_over(Checker *k, Type *type, size_t weight) {
    Scales scales = {{k, type_map_parts, put_on_scales}, .most = weight};
    type_map_parts(&scales.map, type);
    return scales.weight > weight;
}

Type *limit_sizes(Checker *k, Type *type, Span span) {
    enum { LARGEST_KEPT_SIZE = 100000 };
    if (!type_has_size_over(k, type, LARGEST_KEPT_SIZE)) return type;
    diag_error(k->c, span, "a size in the type of this has more than %d parts", LARGEST_KEPT_SIZE);
    return k->error;
}

typedef struct {
    const Binder *self; // Its parameters are not all known yet.
    bool binds, recurses, consumes, has_array_variable;
} Effects;

static void find_effects(Exp **operand, void *data) {
    Effects *effects = data;
    Exp *exp = *operand;
    switch (exp->kind) {
    case EXP_LAMBDA:
    case EXP_LET:
    case EXP_LET_FUNCTION:
    case EXP_MATCH:
    case EXP_LOOP: effects->binds = true; return;
    case EXP_UPDATE: effects->consumes = effects->has_array_variable = true; return;
    case EXP_NAME: {
        Type *type = type_skeleton(exp->type);
        effects->recurses |= exp->name.binder == effects->self;
        effects->has_array_variable |= type->kind != TYPE_PRIM && type->kind != TYPE_FUNCTION;
        for (; type->kind == TYPE_FUNCTION; type = type_skeleton(type->function.result))
            effects->consumes |= type->function.consumed != NULL;
        return;
    }
    default: exp_each_operand(exp, find_effects, data);
    }
}

const char *size_objection(Checker *k, Exp *exp) {
    Effects effects = {.self = k->current.def ? k->current.def->binder : NULL};
    find_effects(&exp, &effects);
    if (effects.binds) return "binds a name";
    if (effects.recurses) return "calls the function being defined";
    return effects.consumes && effects.has_array_variable ? "consumes a variable" : NULL;
}

Exp *size_from_exp(Checker *k, Exp *exp) {
    exp = size_strip(exp);
    if (size_weight(exp) > LARGEST_SIZE || size_objection(k, exp)) return NULL;
    if (exp->kind != EXP_NAME && exp->kind != EXP_LITERAL) exp->used_as_size = true;
    return exp;
}

static const Binder *original(const Binder *binder) {
    while (binder->facts->same_as) binder = binder->facts->same_as;
    return binder;
}

static bool same_subscript_forms(Subscripts a, Subscripts b) {
    if (a.len != b.len) return false;
    EACH (i, a) {
        if (a.at[i].is_slice != b.at[i].is_slice || !a.at[i].start != !b.at[i].start ||
            !a.at[i].end != !b.at[i].end)
            return false;
    }
    return true;
}

static bool same_field_names(const Exp *a, const Exp *b) {
    if (a->fields.len != b->fields.len) return false;
    EACH (i, a->fields) {
        if (a->fields.at[i].id.name != b->fields.at[i].id.name) return false;
    }
    return true;
}

// Compares all but the operands of two expressions of one kind.
static bool same_head(const Exp *a, const Exp *b) {
    switch (a->kind) {
    case EXP_LITERAL:
        return a->literal.value.type == b->literal.value.type &&
               a->literal.value.bits == b->literal.value.bits;
    case EXP_STRING:
        return a->string.length == b->string.length &&
               !memcmp(a->string.bytes, b->string.bytes, a->string.length);
    case EXP_NAME: return original(a->name.binder) == original(b->name.binder);
    case EXP_RECORD: return same_field_names(a, b);
    case EXP_ARRAY: return a->table == b->table;
    case EXP_RANGE: return a->range.kind == b->range.kind;
    case EXP_CONSTRUCTOR: return a->constructor.name == b->constructor.name;
    case EXP_PROJECT: return a->project.field.name == b->project.field.name;
    case EXP_INDEX: return same_subscript_forms(a->index.subscripts, b->index.subscripts);
    case EXP_SECTION: return a->section.operand_is_left == b->section.operand_is_left;
    case EXP_ATTRIBUTE: return a->attributed.attribute == b->attributed.attribute;
    default: return true;
    }
}

typedef struct {
    Arena *arena;
    Exps exps;
} Operands;

static void collect_operand(Exp **operand, void *data) {
    Operands *operands = data;
    PUSH(operands->arena, &operands->exps, *operand);
}

static bool all_related(Checker *k, Exps a, Exps b, SizeRelation *related) {
    if (a.len != b.len) return false;
    EACH (i, a) {
        if (!related(k, a.at[i], b.at[i])) return false;
    }
    return true;
}

static bool is_read_from_argument(Checker *k, Type *type, const Binder *size) {
    for (type = type_resolve(type); type->kind == TYPE_FUNCTION;
         type = type_resolve(type->function.result)) {
        if (sizes_witness(value_sizes(k, type->function.param, true), size)) return true;
    }
    return false;
}

// A size that comes from the context, as that of `rep` does, is as much an operand as any other.
static bool same_instance(Checker *k, const Exp *a, const Exp *b, SizeRelation *related) {
    const Binder *binder = a->name.binder;
    if (binder != b->name.binder || !a->name.args || !b->name.args) return true;
    EACH (i, binder->params) {
        Exp *x = a->name.args[i].size, *y = b->name.args[i].size;
        if (!x || !y || is_read_from_argument(k, binder->type, binder->params.at[i])) continue;
        if (!related(k, x, y)) return false;
    }
    return true;
}

bool sizes_correspond(Checker *k, Exp *a, Exp *b, SizeRelation *related) {
    if (a == b) return true;
    if (a->kind != b->kind || !same_head(a, b)) return false;
    if (a->kind == EXP_NAME) return same_instance(k, a, b, related);
    if (a->kind == EXP_APPLY) { // Infix or not.
        return related(k, a->apply.function, b->apply.function) &&
               all_related(k, a->apply.args, b->apply.args, related);
    }
    Operands of_a = {.arena = k->c->scratch}, of_b = of_a;
    exp_each_operand(a, collect_operand, &of_a);
    exp_each_operand(b, collect_operand, &of_b);
    return all_related(k, of_a.exps, of_b.exps, related);
}

bool sizes_equal(Checker *k, Exp *a, Exp *b) {
    return sizes_correspond(k, size_strip(a), size_strip(b), sizes_equal);
}

typedef struct {
    TypeMap map;
    Free free;
    uint32_t visit;
} FreeSearch;

static void search_operand(Exp **operand, void *data) {
    FreeSearch *search = data;
    Exp *size = size_resolve(*operand);
    exp_each_operand(size, search_operand, data);
    if (size->kind != EXP_NAME) return;
    Binder *binder = size->name.binder;
    if (binder->kind != BINDER_SIZE && binder->kind != BINDER_LOCAL) return;
    if (binder->facts->quantified || binder->facts->visit == search->visit) return;
    binder->facts->visit = search->visit;
    PUSH(search->map.k->c->scratch, &search->free.binders, binder);
}

static Exp *search_size(TypeMap *map, Exp *size) {
    search_operand(&size, map);
    return size;
}

static Type *search_type(TypeMap *map, Type *type) {
    FreeSearch *search = (FreeSearch *)map;
    if (type->kind == TYPE_VARIABLE) PUSH(map->k->c->scratch, &search->free.variables, type);
    Binders bound = {0};
    if (type->kind == TYPE_EXISTS) bound = type->exists.sizes;
    if (type->kind == TYPE_FUNCTION && type->function.binder)
        bound = (Binders){&type->function.binder, 1, 1};
    EACH (i, bound) bound.at[i]->facts->quantified++;
    type_map_parts(map, type);
    EACH (i, bound) bound.at[i]->facts->quantified--;
    return type;
}

Free free_in_type(Checker *k, Type *type) {
    FreeSearch search = {{k, search_type, search_size}, .visit = ++k->visits};
    search_type(&search.map, type_resolve(type));
    return search.free;
}

Binders free_in_size(Checker *k, Exp *size) {
    FreeSearch search = {.map.k = k, .visit = ++k->visits};
    search_operand(&size, &search);
    return search.free.binders;
}

Binders free_in_arg(Checker *k, TypeArg arg) {
    return arg.type ? free_in_type(k, arg.type).binders : free_in_size(k, arg.size);
}

bool binders_contain(Binders binders, const Binder *binder) {
    EACH (i, binders) {
        if (binders.at[i] == binder) return true;
    }
    return false;
}

typedef struct {
    TypeMap map;
    Exps sizes;
    size_t next;
    bool certain;
} ValueSizes;

static Type *enter_values(TypeMap *map, Type *type) {
    if (type->kind == TYPE_FUNCTION || type->kind == TYPE_EXISTS) return type;
    if (type->kind != TYPE_NAMED || !((ValueSizes *)map)->certain) return type_map_parts(map, type);
    EACH (i, type->named.args) {
        if (type->named.args.at[i].size) map->size(map, type->named.args.at[i].size);
    }
    return type;
}

static Exp *list_size(TypeMap *map, Exp *size) {
    PUSH(map->k->c->scratch, &((ValueSizes *)map)->sizes, size);
    return size;
}

Exps value_sizes(Checker *k, Type *type, bool certain) {
    ValueSizes walk = {{k, enter_values, list_size}, .certain = certain};
    enter_values(&walk.map, type_resolve(type));
    return walk.sizes;
}

static Exp *next_size(TypeMap *map, Exp *size) {
    ValueSizes *walk = (ValueSizes *)map;
    return walk->next < walk->sizes.len ? walk->sizes.at[walk->next++] : size;
}

Type *with_value_sizes(Checker *k, Type *type, Exps sizes) {
    ValueSizes walk = {{k, enter_values, next_size}, .sizes = sizes};
    return enter_values(&walk.map, type_resolve(type));
}

bool sizes_witness(Exps sizes, const Binder *binder) {
    EACH (i, sizes) {
        if (size_binder(sizes.at[i]) == binder) return true;
    }
    return false;
}
