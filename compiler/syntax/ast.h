// ast.h: the syntax tree of the whole grammar. The parser fills the plain fields; fields marked
// "Checked" are filled by check_program, and compiler/check/check.h says what they promise.
//
// The parser removes this sugar:
//   (a, b)                       a record with the fields "0" and "1"; also in patterns and types
//   {x}                          {x = x}; also in patterns
//   (e)                          e
//   (+)                          the name +
//   a + b, a `f` b               an infix application of a name
//   (.a[i])                      \x -> x.a[i], where x is a name that no program can write
//   let a.f[i] = v               let a = a with f[i] = v
//   loop (x, y) for ...          loop (x, y) = (x, y) for ...
//   'c'                          an integer literal without a suffix
//   def x + y = e                def (+) x y = e
//   module m (p: s) : t = e      module m = \(p: s) -> (e : t)
//   import "f"                   local open import "f"
#ifndef ARRC_SYNTAX_AST_H
#define ARRC_SYNTAX_AST_H

#include "compiler/base/name.h"
#include "compiler/base/source.h"
#include "compiler/core/prim.h"

typedef struct Exp Exp;
typedef struct Pattern Pattern;
typedef struct TypeExp TypeExp;
typedef struct Dec Dec;
typedef struct Spec Spec;
typedef struct ModuleExp ModuleExp;
typedef struct SignatureExp SignatureExp;
typedef struct Attribute Attribute;
typedef struct SourceFile SourceFile;
// These belong to compiler/check.
typedef struct Type Type;
typedef struct Binder Binder;
typedef struct Item Item;

typedef VEC(Exp *) Exps;
typedef VEC(Pattern *) Patterns;
typedef VEC(TypeExp *) TypeExps;
typedef VEC(Dec *) Decs;
typedef VEC(Attribute *) Attributes;
typedef VEC(Binder *) Binders;
typedef VEC(Item *) Items;

typedef struct {
    Name name;
    Span span;
} Identifier;

// a.b.c; never empty.
typedef VEC(Identifier) Path;

// `name`, `name(arguments)`, or a number (then `name` is NULL).
struct Attribute {
    Span span;
    Name name;
    uint64_t number;
    Attributes arguments;
};

// What a type may hide: t, ~t (sizes) or ^t (sizes and functions).
typedef enum { LIFT_NONE, LIFT_SIZES, LIFT_FULL } Lift;

// [n], 't, '~t or '^t.
typedef struct {
    Identifier id;
    bool is_size;
    Lift lift;
    Binder *binder; // Checked.
} TypeParam;
typedef VEC(TypeParam) TypeParams;

typedef enum {
    TYPE_EXP_NAME, // With its arguments, if any.
    TYPE_EXP_ARRAY,
    TYPE_EXP_RECORD,
    TYPE_EXP_SUM,
    TYPE_EXP_FUNCTION,
    TYPE_EXP_UNIQUE, // *t
    TYPE_EXP_EXISTS, // ?[n][m].t
} TypeExpKind;

// A type if `type` is set; otherwise [size], or [] when both are NULL.
typedef struct {
    Span span;
    TypeExp *type;
    Exp *size;
} TypeExpArg;

typedef struct {
    Identifier id;
    TypeExp *type;
} TypeExpField;

typedef struct {
    Identifier id; // Without the #.
    TypeExps payload;
} TypeExpConstructor;

struct TypeExp {
    TypeExpKind kind;
    Span span;
    union {
        struct {
            Path path;
            VEC(TypeExpArg) args;
            Binder *binder; // Checked.
        } name;
        struct {
            Exp *size; // NULL for [].
            TypeExp *element;
        } array;
        VEC(TypeExpField) fields;
        VEC(TypeExpConstructor) constructors;
        struct {
            Identifier param_id; // The name is NULL unless written (n: t) -> u.
            TypeExp *param, *result;
            Binder *binder; // Checked.
        } function;
        TypeExp *unique;
        struct {
            TypeParams sizes;
            TypeExp *body;
        } exists;
    };
};

typedef enum { LITERAL_INT, LITERAL_FLOAT, LITERAL_BOOL } LiteralKind;

typedef struct {
    LiteralKind kind;
    bool has_suffix;
    bool negative; // Only in patterns: in an expression, -1 is a negation.
    bool too_big;  // An integer beyond 64 bits, which can still be a float.
    PrimType suffix;
    uint64_t integer; // The magnitude of an integer; 0 or 1 for a bool.
    double real;      // The magnitude of any number, integers too.
    Scalar value;     // Checked: the value, sign included, in its final type.
} Literal;

typedef struct {
    bool negative : 1, is_real : 1;
} NumberForm;

typedef struct {
    PackedScalars numbers; // Magnitudes, as an integer or as a double's bits. Checked: the values.
    NumberForm *forms;     // NULL once checked.
} NumberTable;

typedef enum {
    PATTERN_NAME,
    PATTERN_WILDCARD,
    PATTERN_LITERAL,
    PATTERN_RECORD,
    PATTERN_CONSTRUCTOR,
    PATTERN_ASCRIPTION,
} PatternKind; // The parser drops attributes on patterns, which mean nothing.

typedef struct {
    Identifier id;
    Pattern *pattern;
} PatternField;

struct Pattern {
    PatternKind kind;
    Span span;
    Type *type; // Checked.
    union {
        struct {
            Name name;
            Binder *binder; // Checked.
        } name;
        Literal literal;
        VEC(PatternField) fields; // In source order.
        struct {
            Name name;
            Patterns payload;
        } constructor;
        struct {
            Pattern *pattern;
            TypeExp *type;
        } ascription;
    };
};

// A def, an entry, a local function or a lambda (which has no name and no type parameters).
typedef struct {
    Identifier id;
    Span span;
    Attributes attributes;
    TypeParams type_params;
    Patterns params;
    TypeExp *result; // May be NULL.
    Exp *body;
    bool declared_entry; // Written with `entry`.
    // Checked.
    Binder *binder;    // NULL for a lambda. Its `params` include the inferred ones.
    Type *result_type; // After all of `params`; may be a TYPE_EXISTS.
    Binders unknowns;  // Of a constant: sizes that are read from its value, by `binder->type`.
    bool recursive;    // The body names `binder`.
} ValueDef;

// One dimension of a[...]: `start` alone, or start:end:stride, where each may be NULL.
typedef struct {
    bool is_slice;
    Exp *start, *end, *stride;
} Subscript;
typedef VEC(Subscript) Subscripts;

// One step of the path in `e with a[i].b = v`: a field if `field.name` is set.
typedef struct {
    Identifier field;
    Subscripts subscripts;
} UpdateStep;

typedef struct {
    Identifier id;
    Exp *value;
} ExpField;

typedef struct {
    Pattern *pattern;
    Exp *body;
} MatchCase;

// What a type parameter (`type`) or a size parameter (`size`) stands for.
typedef struct {
    Type *type;
    Exp *size;
} TypeArg;
typedef VEC(TypeArg) TypeArgs;

typedef enum { RANGE_THROUGH, RANGE_UP_TO, RANGE_DOWN_TO } RangeKind; // ... ..< ..>
typedef enum { LOOP_FOR_BELOW, LOOP_FOR_IN, LOOP_WHILE } LoopKind;

typedef struct {
    LoopKind kind;
    Pattern *param;
    Exp *initial;
    Pattern *counter; // The i of `for i < n` (a name or _), the x of `for x in xs`, or NULL.
    Exp *control;     // n, xs or the condition.
    Exp *body;
    Binders sizes; // Checked: sizes that vary, read from `param`'s value on each iteration.
} Loop;

typedef enum {
    EXP_LITERAL,
    EXP_STRING,
    EXP_HOLE,
    EXP_NAME, // The parser gives all of a.b.c; the checker turns the fields into EXP_PROJECT.
    EXP_RECORD,
    EXP_ARRAY,
    EXP_RANGE,
    EXP_CONSTRUCTOR,
    EXP_PROJECT,
    EXP_INDEX,
    EXP_UPDATE,
    EXP_APPLY,
    EXP_SECTION, // (a +) or (+ b).
    EXP_NEGATE,
    EXP_NOT,
    EXP_LAMBDA,
    EXP_LET,
    EXP_LET_FUNCTION,
    EXP_IF,
    EXP_MATCH,
    EXP_LOOP,
    EXP_ASCRIBE, // e : t
    EXP_COERCE,  // e :> t
    EXP_ASSERT,
    EXP_ATTRIBUTE,
    EXP_OPEN, // m.(e), which means just `body` once checked.
} ExpKind;

// Checked: sizes that come into being when an expression has been evaluated.
typedef struct {
    Binders from_shape; // Each is read from the value, where it stands alone in the type.
    Binder *from_value; // The value itself; may be NULL.
} NewSizes;

struct Exp {
    ExpKind kind;
    Span span;
    Type *type;          // Checked.
    NewSizes *new_sizes; // Checked; usually NULL.
    bool used_as_size;   // Checked: this very node also appears in types.
    union {
        Literal literal;
        struct {
            const char *bytes; // UTF-8, escapes resolved.
            size_t length;
        } string;
        struct {
            Path path;      // Empty in names that the checker made.
            Binder *binder; // Checked.
            TypeArg *args;  // Checked: one for each of `binder->params`.
        } name;
        VEC(ExpField) fields; // In source order.
        struct {
            Exps elements; // With a table, only those that decide the type and whether all fit.
            NumberTable *table; // NULL unless it is long and holds only numbers.
        };
        struct {
            RangeKind kind;
            Exp *start, *second, *end; // `second` may be NULL.
        } range;
        struct {
            Name name;
            Exps payload;
        } constructor;
        struct {
            Exp *record;
            Identifier field;
        } project;
        struct {
            Exp *array;
            Subscripts subscripts;
        } index;
        struct {
            Exp *target;
            VEC(UpdateStep) steps;
            Exp *value;
        } update;
        struct {
            Exp *function;
            Exps args; // `f a b` is one node.
            bool infix;
        } apply;
        struct {
            Exp *function; // A name.
            Exp *operand;
            bool operand_is_left;
        } section;
        Exp *operand; // Of EXP_NEGATE and EXP_NOT.
        ValueDef *lambda;
        struct {
            TypeParams sizes; // Read from the value, by the pattern's type.
            Pattern *pattern;
            Exp *value, *body;
        } let;
        struct {
            ValueDef *def;
            Exp *body;
        } let_function;
        struct {
            Exp *condition, *then, *otherwise;
        } branch;
        struct {
            Exp *scrutinee;
            VEC(MatchCase) cases;
        } match;
        Loop *loop;
        struct {
            Exp *value;
            TypeExp *type;
        } ascription; // Also EXP_COERCE.
        struct {
            Exp *condition, *body;
        } assertion;
        struct {
            Attribute *attribute;
            Exp *body;
        } attributed;
        struct {
            Path module;
            Exp *body;
        } open;
    };
};

// type t params = definition. In a signature the definition may be NULL.
typedef struct {
    Identifier id;
    Lift lift;
    TypeParams params;
    TypeExp *definition;
} TypeDef;

typedef enum { SPEC_VALUE, SPEC_TYPE, SPEC_MODULE, SPEC_INCLUDE } SpecKind;

struct Spec {
    SpecKind kind;
    Span span;
    union {
        struct {
            Identifier id;
            TypeParams params;
            TypeExp *type;
        } value;
        TypeDef type;
        struct {
            Identifier id;
            SignatureExp *signature;
        } module;
        SignatureExp *include;
    };
};

typedef enum {
    SIGNATURE_EXP_NAME,
    SIGNATURE_EXP_SPECS,
    SIGNATURE_EXP_WITH,
    SIGNATURE_EXP_FUNCTOR,
} SignatureExpKind;

struct SignatureExp {
    SignatureExpKind kind;
    Span span;
    union {
        Path name;
        VEC(Spec *) specs;
        struct {
            SignatureExp *base;
            Path path;
            TypeParams params;
            TypeExp *definition;
        } with;
        struct {
            Identifier param_id; // The name may be NULL.
            SignatureExp *param, *result;
        } functor;
    };
};

typedef enum {
    MODULE_EXP_NAME,
    MODULE_EXP_DECS,
    MODULE_EXP_IMPORT,
    MODULE_EXP_ASCRIBE,
    MODULE_EXP_FUNCTOR,
    MODULE_EXP_APPLY,
} ModuleExpKind;

struct ModuleExp {
    ModuleExpKind kind;
    Span span;
    union {
        Path name;
        Decs decs;
        struct {
            const char *path; // As written.
            SourceFile *file; // Found by parse_source.
        } import;
        struct {
            ModuleExp *module;
            SignatureExp *signature;
        } ascribe;
        struct {
            Identifier param_id;
            SignatureExp *param;
            ModuleExp *body;
        } functor;
        struct {
            ModuleExp *functor, *argument;
        } apply;
    };
};

typedef enum { DEC_VALUE, DEC_TYPE, DEC_MODULE, DEC_SIGNATURE, DEC_OPEN } DecKind;

struct Dec {
    DecKind kind;
    Span span;
    bool local;
    union {
        ValueDef *value; // Holds the declaration's attributes; those of other kinds are dropped.
        TypeDef type;
        struct {
            Identifier id;
            ModuleExp *body;
        } module;
        struct {
            Identifier id;
            SignatureExp *body;
        } signature;
        ModuleExp *open;
    };
};

struct SourceFile {
    uint32_t source; // Its number in the compilation's sources.
    bool is_prelude; // What it exports is in scope in every later file.
    Decs decs;
};

// What parse_source gives.
typedef struct {
    // The members of the module `intrinsics`, beside the built-in operators and the primitive
    // types: `val` specs, and abstract types such as `type~ acc 't`.
    VEC(Spec *) intrinsics;
    VEC(SourceFile *) files; // Each after those it imports: the prelude first, the main file last.
    // Checked.
    Items items;                  // The whole program, with modules resolved.
    VEC(ValueDef *) entry_points; // Each is the definition of one of `items`.
} SourceProgram;

#endif
