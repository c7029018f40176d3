// types.h: checked types, and the binders that names resolve to.
//
// A size is an ordinary checked expression of type i64. Inference leaves links behind, so look at a
// type only through type_resolve, and at a size only through size_resolve.
#ifndef ARRC_CHECK_TYPES_H
#define ARRC_CHECK_TYPES_H

#include "compiler/syntax/ast.h"

// clang-format off
#define BUILTINS(X) /* id, spelling, operand types, whether it yields bool */ \
    X(ADD, "+", NUMBER, false)   X(SUB, "-", NUMBER, false)    X(MUL, "*", NUMBER, false)   \
    X(DIV, "/", NUMBER, false)   X(MOD, "%", NUMBER, false)    X(POW, "**", NUMBER, false)  \
    X(QUOT, "//", INTEGER, false) X(REM, "%%", INTEGER, false) X(AND, "&", INTEGER, false)  \
    X(OR, "|", INTEGER, false)   X(XOR, "^", INTEGER, false)   X(SHL, "<<", INTEGER, false) \
    X(SHR, ">>", INTEGER, false) X(LT, "<", PRIMITIVE, true)   X(LE, "<=", PRIMITIVE, true) \
    X(GT, ">", PRIMITIVE, true)  X(GE, ">=", PRIMITIVE, true)  X(EQ, "==", EQUALITY, true)  \
    X(NE, "!=", EQUALITY, true)  X(LOGICAL_AND, "&&", BOOL, true) X(LOGICAL_OR, "||", BOOL, true)
// clang-format on
#define BUILTIN_ENUM(id, ...) BUILTIN_##id,
typedef enum { BUILTINS(BUILTIN_ENUM) BUILTIN_COUNT } Builtin;

typedef enum {
    BINDER_LOCAL,     // Bound by a pattern or by `let f x`.
    BINDER_GLOBAL,    // A value of a file or a module, bound by an item.
    BINDER_BUILTIN,   // An overloaded operator. Its one parameter is the type of its operands.
    BINDER_INTRINSIC, // A value or a type of `intrinsics`, known by its name.
    BINDER_SIZE,      // A size parameter, or a size that the checker introduced.
    BINDER_TYPE,      // A type parameter, an abstract type or an abbreviation.
    BINDER_FUNCTOR,   // A parametric module.
} BinderKind;

typedef struct BinderFacts BinderFacts;

// One for each place that binds a name, so binders never shadow each other.
struct Binder {
    BinderKind kind;
    uint32_t id; // Unique and dense, from 1.
    Name name;
    Span span;
    Binders params;         // Type and size parameters, in the order of their arguments.
    Type *type;             // Of a value. Of an abbreviation, its definition; NULL for other types.
    const TypeExp *written; // An abbreviation's definition, if it has one in the source.
    Exp *solution;          // Of an inferred size; size_resolve follows it.
    Lift lift;
    Builtin builtin;
    BinderFacts *facts; // Private to the checker.
};

typedef enum {
    TYPE_PRIM,
    TYPE_ARRAY,
    TYPE_RECORD,
    TYPE_SUM,
    TYPE_FUNCTION,
    TYPE_NAMED,    // A type parameter or an abstract type. Abbreviations are always expanded.
    TYPE_EXISTS,   // Only as a function's result, or as what a lifted type stands for.
    TYPE_VARIABLE, // In a checked program, type_resolve never returns this or the next.
    TYPE_ERROR,
} TypeKind;

typedef VEC(Type *) Types;

typedef struct {
    Name name;
    Type *type;
} TypeField;
typedef VEC(TypeField) TypeFields;

// Where the stars are in a parameter or a result. NULL has none.
typedef struct Stars Stars;
struct Stars {
    bool whole;
    bool inferred;       // Not written down: the consumption checker adds what holds.
    VEC(Stars *) fields; // Unless `whole`: none, or one for each field of a record or a sum.
};

typedef struct TypeVariable TypeVariable;

struct Type {
    TypeKind kind;
    union {
        PrimType prim;
        struct {
            Exp *size;
            Type *element;
        } array;
        // Sorted by field_compare, so a tuple's are in order. Those of a sum are its constructors,
        // each with the tuple of its payload (which may have no field, or one).
        TypeFields fields;
        struct {
            Binder *binder; // The parameter's name, which `result` may mention; may be NULL.
            Type *param, *result;
            Stars *consumed, *fresh;
        } function;
        struct {
            Binder *binder;
            TypeArgs args; // One for each of `binder->params`.
        } named;
        struct {
            Binders sizes;
            Type *body;
        } exists;
        struct {
            Type *link;
            TypeVariable *facts; // Private to the checker.
        } variable;
    };
};

static inline Type *type_resolve(Type *type) {
    while (type->kind == TYPE_VARIABLE && type->variable.link) type = type->variable.link;
    return type;
}

static inline Exp *size_resolve(Exp *size) {
    while (size->kind == EXP_NAME && size->name.binder->solution)
        size = size->name.binder->solution;
    return size;
}

bool stars_any(const Stars *stars);
// Numbers first, by value; then names, as strcmp.
int field_compare(Name a, Name b);
// The position of a field or a constructor in a resolved type, or -1.
ptrdiff_t type_field_index(const Type *type, Name name);
// Whether a resolved type is a record with the fields 0 to n-1, for n other than 1.
bool type_is_tuple(const Type *type);

#endif
