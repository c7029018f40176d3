// type_exp.c: from written types to types.
//
// An anonymous or existential size is quantified at the nearest enclosing function result, or else
// around the whole type. One in a parameter always goes outermost: only there can it be chosen.
#include "compiler/check/infer.h"
#include "compiler/check/sizes.h"

typedef struct {
    Checker *k;
    Binders *quantified, *outermost;
    size_t group; // The scope mark of the chain of arrows that is being read.
} Reader;

static WrittenType read_type(Reader r, TypeExp *exp);

static Lift lift_max(Lift a, Lift b) { return a > b ? a : b; }

static Exp *read_size(Reader r, Exp *size, Span span) {
    Checker *k = r.k;
    if (!k->current.sizing) {
        if (size) expect_type(k, size->span, k->prims[PRIM_I64], infer_exp(k, size));
        return NULL;
    }
    if (!size) {
        PUSH(k->arena, r.quantified, size_introduce(k, ROLE_NAMED, span, "left anonymous here"));
        return size_of_binder(k, LAST(*r.quantified));
    }
    size_exp(k, size);
    const char *objection = size_objection(k, size);
    if (!objection) return size;
    diag_error(k->c, size->span, "this cannot be a size, because it %s", objection);
    return size_constant(k, 0);
}

static const char *lifted_part(Lift lift) {
    return lift == LIFT_FULL ? "a function" : "existential sizes";
}

static bool args_fit(Checker *k, const TypeExp *exp, const Binder *binder) {
    if (exp->name.args.len != binder->params.len) {
        diag_error(k->c, exp->span, "the type `%s` takes %zu argument%s, but is given %zu",
                   binder->name, binder->params.len, binder->params.len == 1 ? "" : "s",
                   exp->name.args.len);
        if (binder->span.file) diag_note(k->c, binder->span, "it is declared here");
        return false;
    }
    EACH (i, binder->params) {
        const Binder *param = binder->params.at[i];
        if ((param->kind == BINDER_TYPE) == (exp->name.args.at[i].type != NULL)) continue;
        diag_error(k->c, exp->name.args.at[i].span, "expected %s for the parameter `%s` of `%s`",
                   param->kind == BINDER_TYPE ? "a type" : "a size in brackets", param->name,
                   binder->name);
        diag_note(k->c, param->span, "it is declared here");
        return false;
    }
    return true;
}

// Whether an array in the type has elements that no array can have.
static bool has_lifted_elements(Type *type) {
    type = type_skeleton(type);
    if (type->kind == TYPE_ARRAY)
        return type_lift(type->array.element) != LIFT_NONE ||
               has_lifted_elements(type->array.element);
    if (type->kind == TYPE_FUNCTION)
        return has_lifted_elements(type->function.param) ||
               has_lifted_elements(type->function.result);
    if (type->kind != TYPE_RECORD && type->kind != TYPE_SUM) return false;
    EACH (i, type->fields) {
        if (has_lifted_elements(type->fields.at[i].type)) return true;
    }
    return false;
}

static Binder *resolve_type(Checker *k, const TypeExp *exp) {
    const Member *member = scope_resolve(k, SPACE_TYPE, exp->name.path, NULL);
    k->current.poisoned |= member && member->binder->type == k->error;
    return member && args_fit(k, exp, member->binder) ? member->binder : NULL;
}

// An argument may be more lifted than its parameter, and then so is the whole type.
static WrittenType read_name(Reader r, TypeExp *exp) {
    Checker *k = r.k;
    if (!k->current.sizing) exp->name.binder = resolve_type(k, exp);
    Binder *binder = exp->name.binder;
    if (!binder) return (WrittenType){.type = k->error};
    TypeArgs args = {0};
    Lift excess = LIFT_NONE;
    EACH (i, exp->name.args) {
        TypeExpArg arg = exp->name.args.at[i];
        WrittenType written = arg.type ? read_type(r, arg.type) : (WrittenType){0};
        if (written.lift > binder->params.at[i]->lift) excess = lift_max(excess, written.lift);
        Exp *size = arg.type ? NULL : read_size(r, arg.size, arg.span);
        PUSH(k->arena, &args, (TypeArg){written.type, size});
    }
    Type *type = binder->type ? instantiate(k, binder->type, binder->params, args.at)
                              : type_of_binder(k, binder, args);
    type = limit_type(k, type, exp->span);
    if (k->current.sizing) type = limit_sizes(k, type, exp->span);
    if (excess != LIFT_NONE && has_lifted_elements(type)) {
        diag_error(k->c, exp->span, "this makes an array whose elements may hide %s: `%s`",
                   lifted_part(excess), show_type(k, type));
    }
    if (k->current.sizing && type_hides_sizes(type))
        type =
            open_existentials(k, type, ROLE_NAMED, exp->span, "hidden in this type", r.quantified);
    return (WrittenType){type, lift_max(binder->lift, excess)};
}

static WrittenType read_array(Reader r, TypeExp *exp) {
    Exp *size = read_size(r, exp->array.size, exp->span);
    WrittenType element = read_type(r, exp->array.element);
    if (element.lift != LIFT_NONE) {
        diag_error(r.k->c, exp->array.element->span,
                   "an array element cannot be of this type, which may hide %s",
                   lifted_part(element.lift));
    }
    return (WrittenType){limit_type(r.k, type_array(r.k, size, element.type), exp->span),
                         LIFT_NONE};
}

static Type *read_part(Reader r, TypeExp *exp, Lift *lift) {
    WrittenType part = read_type(r, exp);
    *lift = lift_max(*lift, part.lift);
    return part.type;
}

static WrittenType read_record(Reader r, TypeExp *exp) {
    Arena *scratch = r.k->c->scratch;
    TypeFields fields = {0};
    Span *spans = NEW_ARRAY(scratch, Span, exp->fields.len);
    Lift lift = LIFT_NONE;
    EACH (i, exp->fields) {
        TypeExpField field = exp->fields.at[i];
        PUSH(scratch, &fields, (TypeField){field.id.name, read_part(r, field.type, &lift)});
        spans[i] = field.id.span;
    }
    return (WrittenType){type_with_written_fields(r.k, TYPE_RECORD, fields, spans), lift};
}

static WrittenType read_sum(Reader r, TypeExp *exp) {
    enum { MOST_CONSTRUCTORS = 256 };
    if (exp->constructors.len > MOST_CONSTRUCTORS)
        diag_error(r.k->c, exp->span, "a sum type can have at most %d constructors",
                   MOST_CONSTRUCTORS);
    Arena *scratch = r.k->c->scratch;
    TypeFields fields = {0};
    Span *spans = NEW_ARRAY(scratch, Span, exp->constructors.len);
    Lift lift = LIFT_NONE;
    EACH (i, exp->constructors) {
        TypeExpConstructor constructor = exp->constructors.at[i];
        Types payload = {0};
        EACH (j, constructor.payload) {
            PUSH(scratch, &payload, read_part(r, constructor.payload.at[j], &lift));
        }
        PUSH(scratch, &fields, (TypeField){constructor.id.name, type_tuple(r.k, payload)});
        spans[i] = constructor.id.span;
    }
    return (WrittenType){type_with_written_fields(r.k, TYPE_SUM, fields, spans), lift};
}

static WrittenType read_function(Reader r, TypeExp *exp) {
    Checker *k = r.k;
    size_t mark = scope_mark(k);
    Type *param = read_type((Reader){k, r.outermost, r.outermost, mark}, exp->function.param).type;
    if (exp->function.param_id.name && !k->current.sizing) {
        exp->function.binder = binder_new(k, BINDER_LOCAL, exp->function.param_id);
        scope_declare(k, r.group, exp->function.binder);
    }
    Binder *binder = exp->function.binder;
    if (binder) binder->type = param;
    Binders sizes = {0};
    Type *result = read_type((Reader){k, &sizes, r.outermost, r.group}, exp->function.result).type;
    scope_restore(k, mark);
    Type *type = type_function(k, param, type_exists(k, sizes, result));
    type->function.consumed = stars_of_type_exp(k, exp->function.param);
    type->function.fresh = stars_of_type_exp(k, exp->function.result);
    if (binder && k->current.sizing && binders_contain(free_in_type(k, result).binders, binder))
        type->function.binder = binder;
    return (WrittenType){type, LIFT_FULL};
}

static WrittenType read_exists(Reader r, TypeExp *exp) {
    Checker *k = r.k;
    size_t mark = scope_mark(k);
    if (!k->current.sizing) scope_declare_params(k, mark, exp->exists.sizes, NULL);
    WrittenType body = read_type(r, exp->exists.body);
    scope_restore(k, mark);
    if (!k->current.sizing) return body;
    Exps shown = value_sizes(k, body.type, false);
    EACH (i, exp->exists.sizes) {
        Binder *size = exp->exists.sizes.at[i].binder;
        PUSH(k->arena, r.quantified, size);
        if (sizes_witness(shown, size)) continue;
        diag_error(k->c, size->span, "the existential size `%s` is not the size of any array here",
                   size->name);
        diag_note(k->c, (Span){0}, "a function does not carry its sizes, but `[%s]()` would",
                  size->name);
    }
    return body;
}

static WrittenType read_type(Reader r, TypeExp *exp) {
    if (exp->kind != TYPE_EXP_FUNCTION) r.group = scope_mark(r.k);
    switch (exp->kind) {
    case TYPE_EXP_NAME: return read_name(r, exp);
    case TYPE_EXP_ARRAY: return read_array(r, exp);
    case TYPE_EXP_RECORD: return read_record(r, exp);
    case TYPE_EXP_SUM: return read_sum(r, exp);
    case TYPE_EXP_FUNCTION: return read_function(r, exp);
    case TYPE_EXP_UNIQUE: return read_type(r, exp->unique);
    case TYPE_EXP_EXISTS: return read_exists(r, exp);
    }
    return (WrittenType){.type = r.k->error};
}

WrittenType type_from_exp(Checker *k, TypeExp *exp) {
    Binders sizes = {0};
    WrittenType written = read_type((Reader){k, &sizes, &sizes, scope_mark(k)}, exp);
    written.type = type_exists(k, sizes, written.type);
    if (sizes.len) written.lift = lift_max(written.lift, LIFT_SIZES);
    return written;
}

WrittenType check_type_exp(Checker *k, TypeExp *exp) {
    definition_begin(k);
    WrittenType written = type_from_exp(k, exp);
    finish_inference(k, NULL);
    if (!definition_failed(k)) {
        written = type_from_exp(k, exp);
        finish_sizing(k);
    }
    k->current.sizing = true;
    return definition_failed(k) ? (WrittenType){.type = k->error} : written;
}
