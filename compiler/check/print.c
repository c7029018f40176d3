// print.c: types and sizes as a programmer would write them.
#include <inttypes.h>

#include "compiler/check/checker.h"

// Types share their parts, so one can be far longer in print than any reader wants.
enum { LONGEST_SHOWN = 600 };

typedef struct {
    Text *out;
    bool sizes;
} Printer;

// How tightly the context binds.
typedef enum { AT_TOP, AT_PARAM, AT_ARGUMENT } Place;

static void print_size(Printer *p, Exp *size, bool nested);

static void print_excerpt(Printer *p, const char *before, Exp *size, const char *after) {
    text_put(p->out, before);
    if (size) print_size(p, size, true);
    text_put(p->out, after);
}

static void print_application(Printer *p, Exp *size) {
    Exps args = size->apply.args;
    if (size->apply.infix) {
        print_excerpt(p, "", args.at[0], " ");
        print_excerpt(p, "", size->apply.function, " ");
        print_size(p, args.at[1], true);
        return;
    }
    print_size(p, size->apply.function, true);
    EACH (i, args) print_excerpt(p, " ", args.at[i], "");
}

static void print_index(Printer *p, Exp *size) {
    print_excerpt(p, "", size->index.array, "[");
    EACH (i, size->index.subscripts) {
        Subscript subscript = size->index.subscripts.at[i];
        print_excerpt(p, i ? ", " : "", subscript.start, "");
        if (subscript.is_slice) print_excerpt(p, ":", subscript.end, "");
        if (subscript.stride) print_excerpt(p, ":", subscript.stride, "");
    }
    text_char(p->out, ']');
}

static void print_literal(Printer *p, const Literal *literal) {
    if (literal->kind == LITERAL_INT)
        text_format(p->out, "%" PRIu64, literal->integer);
    else if (literal->kind == LITERAL_FLOAT)
        text_format(p->out, "%g", literal->real);
    else
        text_put(p->out, literal->integer ? "true" : "false");
}

static void print_size(Printer *p, Exp *size, bool nested) {
    if (p->out->len > LONGEST_SHOWN) return;
    size = size_resolve(size);
    switch (size->kind) {
    case EXP_LITERAL: print_literal(p, &size->literal); break;
    case EXP_NAME:
        for (size_t i = 0; i + 1 < size->name.path.len; i++)
            text_format(p->out, "%s.", size->name.path.at[i].name);
        text_put(p->out, size->name.binder->name);
        break;
    case EXP_APPLY:
        text_put(p->out, nested ? "(" : "");
        print_application(p, size);
        text_put(p->out, nested ? ")" : "");
        break;
    case EXP_PROJECT:
        print_excerpt(p, "", size->project.record, ".");
        text_put(p->out, size->project.field.name);
        break;
    case EXP_INDEX: print_index(p, size); break;
    case EXP_NEGATE: print_excerpt(p, "-", size->operand, ""); break;
    case EXP_ASCRIBE: print_size(p, size->ascription.value, nested); break;
    case EXP_ATTRIBUTE: print_size(p, size->attributed.body, nested); break;
    case EXP_OPEN: print_size(p, size->open.body, nested); break;
    default: text_put(p->out, "(...)"); break;
    }
}

static void print_dimension(Printer *p, Exp *size) {
    text_char(p->out, '[');
    if (p->sizes && size) {
        size = size_resolve(size);
        bool undecided = size->kind == EXP_NAME && size->name.binder->facts->role == ROLE_FLEXIBLE;
        if (!undecided) print_size(p, size, false);
    }
    text_char(p->out, ']');
}

static void print_type(Printer *p, Type *type, Stars *stars, Place place);

static void print_record(Printer *p, const Type *type, Stars *stars, bool partial) {
    bool tuple = !partial && type_is_tuple(type);
    text_char(p->out, tuple ? '(' : '{');
    EACH (i, type->fields) {
        text_put(p->out, i ? ", " : "");
        if (!tuple) text_format(p->out, "%s: ", type->fields.at[i].name);
        print_type(p, type->fields.at[i].type, stars_field(stars, i), AT_TOP);
    }
    text_put(p->out, partial ? ", ...}" : tuple ? ")" : "}");
}

static void print_sum(Printer *p, const Type *type, bool partial) {
    EACH (i, type->fields) {
        text_format(p->out, "%s#%s", i ? " | " : "", type->fields.at[i].name);
        const Type *payload = type_resolve(type->fields.at[i].type);
        if (payload->kind != TYPE_RECORD) continue;
        EACH (j, payload->fields) {
            text_char(p->out, ' ');
            print_type(p, payload->fields.at[j].type, NULL, AT_ARGUMENT);
        }
    }
    text_put(p->out, partial ? " | ..." : "");
}

static void print_function(Printer *p, const Type *type) {
    bool named = type->function.binder && p->sizes;
    if (named) text_format(p->out, "(%s: ", type->function.binder->name);
    print_type(p, type->function.param, type->function.consumed, named ? AT_TOP : AT_PARAM);
    text_put(p->out, named ? ") -> " : " -> ");
    print_type(p, type->function.result, type->function.fresh, AT_TOP);
}

static void print_named(Printer *p, const Type *type) {
    text_put(p->out, type->named.binder->name);
    EACH (i, type->named.args) {
        TypeArg arg = type->named.args.at[i];
        text_char(p->out, ' ');
        if (arg.type)
            print_type(p, arg.type, NULL, AT_ARGUMENT);
        else
            print_dimension(p, arg.size);
    }
}

static const char *describe_prims(PrimSet prims) {
    switch (prims) {
    case 0: return "_";
    case PRIMS_BOOL: return "bool";
    case PRIMS_SIGNED: return "{signed integer}";
    case PRIMS_INTEGER: return "{integer}";
    case PRIMS_FLOAT: return "{float}";
    case PRIMS_NUMBER: return "{number}";
    case PRIMS_PRIMITIVE: return "{number or bool}";
    default: return "{integer or bool}";
    }
}

static void print_variable(Printer *p, const TypeVariable *variable, Place place) {
    const Type *partial = variable->partial;
    if (variable->skeleton) {
        Printer sizeless = {p->out, false};
        print_type(&sizeless, variable->skeleton, NULL, place);
    } else if (!partial) {
        text_put(p->out, describe_prims(variable->prims));
    } else if (partial->kind == TYPE_RECORD) {
        print_record(p, partial, NULL, true);
    } else {
        text_put(p->out, place == AT_TOP ? "" : "(");
        print_sum(p, partial, true);
        text_put(p->out, place == AT_TOP ? "" : ")");
    }
}

static bool needs_parentheses(const Type *type, Place place) {
    switch (type->kind) {
    case TYPE_SUM:
    case TYPE_FUNCTION:
    case TYPE_EXISTS: return place != AT_TOP;
    case TYPE_ARRAY: return place == AT_ARGUMENT;
    case TYPE_NAMED: return place == AT_ARGUMENT && type->named.args.len;
    default: return false;
    }
}

static void print_type(Printer *p, Type *type, Stars *stars, Place place) {
    if (p->out->len > LONGEST_SHOWN) return;
    type = p->sizes ? type_resolve(type) : type_skeleton(type);
    if (stars && stars->whole && type->kind != TYPE_EXISTS) {
        if (type->kind != TYPE_PRIM) text_char(p->out, '*');
        stars = NULL;
    }
    bool parentheses = needs_parentheses(type, place);
    text_put(p->out, parentheses ? "(" : "");
    switch (type->kind) {
    case TYPE_PRIM: text_put(p->out, prim_type_name(type->prim)); break;
    case TYPE_ARRAY:
        print_dimension(p, type->array.size);
        print_type(p, type->array.element, NULL, AT_PARAM);
        break;
    case TYPE_RECORD: print_record(p, type, stars, false); break;
    case TYPE_SUM: print_sum(p, type, false); break;
    case TYPE_FUNCTION: print_function(p, type); break;
    case TYPE_NAMED: print_named(p, type); break;
    case TYPE_EXISTS:
        text_char(p->out, '?');
        EACH (i, type->exists.sizes) text_format(p->out, "[%s]", type->exists.sizes.at[i]->name);
        text_char(p->out, '.');
        print_type(p, type->exists.body, stars, AT_TOP);
        break;
    case TYPE_VARIABLE: print_variable(p, type->variable.facts, place); break;
    case TYPE_ERROR: text_char(p->out, '_'); break;
    }
    text_put(p->out, parentheses ? ")" : "");
}

static const char *abridged(Text *text) {
    if (text->len <= LONGEST_SHOWN) return text_string(text);
    return arena_format(text->arena, "%.*s...", LONGEST_SHOWN, text_string(text));
}

const char *show_type(Checker *k, Type *type) {
    Text text = {.arena = k->arena};
    print_type(&(Printer){&text, k->current.sizing}, type, NULL, AT_TOP);
    return abridged(&text);
}

const char *show_size(Checker *k, Exp *size) {
    Text text = {.arena = k->arena};
    print_size(&(Printer){&text, true}, size, false);
    return abridged(&text);
}

const char *show_name_of(Checker *k, const Exp *exp, const char *otherwise) {
    if (exp->kind == EXP_APPLY) exp = exp->apply.function;
    const Exp *head = exp;
    while (head->kind == EXP_PROJECT) head = head->project.record;
    if (head->kind != EXP_NAME) return otherwise;
    return arena_format(k->arena, "`%s`", show_size(k, (Exp *)exp));
}
