// Entry points: their Core functions, which check what callers cannot be trusted with, and the
// program as a whole.
#include "compiler/elaborate/elaborate.h"
#include "compiler/elaborate/entry_text.h"
#include "compiler/elaborate/entry_type.h"

typedef struct {
    Values sizes;  // Of the arrays around the part being declared.
    Value *agrees; // That the leaves of one array have one shape.
} Declaration;

static Value *declare_leaf(Elaborator *el, Declaration *d, PrimType elem) {
    Values dims = {0};
    EACH (i, d->sizes) {
        Value *dim = build_param(el->b, core_scalar_type(PRIM_I64), NULL);
        if (!d->sizes.at[i]) d->sizes.at[i] = dim;
        d->agrees = both(el, d->agrees, sizes_agree(el, dim, d->sizes.at[i]));
        PUSH(el->arena, &dims, dim);
    }
    Value *leaf = build_param(el->b, core_array_type(elem, dims.len, dims.at), NULL);
    note_stored(el, leaf);
    return leaf;
}

// Adds the function's parameters for one value, as compiler/core/entry.h lays them out.
static Static *declare_value(Elaborator *el, Declaration *d, const Static *skeleton) {
    if (skeleton->kind == STATIC_LEAF) return static_leaf(el, declare_leaf(el, d, skeleton->elem));
    if (skeleton->kind == STATIC_ARRAY) {
        PUSH(el->arena, &d->sizes, NULL);
        if (needs_stand_in(skeleton)) declare_leaf(el, d, STAND_IN_TYPE);
        Static *rows = declare_value(el, d, static_rows(skeleton));
        return static_array(el, d->sizes.at[--d->sizes.len], rows);
    }
    Static *s = static_like(el, skeleton);
    for (size_t i = 0; i < s->count; i++) s->parts[i] = declare_value(el, d, s->parts[i]);
    return s;
}

// The leaves of a result, with stand-ins. `sizes` are those of the arrays around it.
static void collect_result(Elaborator *el, const Static *s, Values *sizes, Statics *leaves) {
    if (s->kind == STATIC_LEAF) PUSH(el->arena, leaves, (Static *)s);
    if (s->kind == STATIC_ARRAY) PUSH(el->arena, sizes, s->size);
    if (needs_stand_in(s)) {
        CoreType type = core_array_type(STAND_IN_TYPE, sizes->len, sizes->at);
        Value *zeros = build_fill(el->b, type, core_int(el->program, STAND_IN_TYPE, 0));
        PUSH(el->arena, leaves, static_leaf(el, zeros));
    }
    for (size_t i = 0; i < s->count; i++) collect_result(el, s->parts[i], sizes, leaves);
    if (s->kind == STATIC_ARRAY) sizes->len--;
}

// Every result waits for the checks of the arguments, which would otherwise die where unused.
static Values entry_yields(Elaborator *el, const Static *result, Values tokens, uint32_t mark) {
    Statics parts = {0};
    collect_result(el, result, &(Values){0}, &parts);
    Values leaves = static_leaves(el, guarded(el, static_tuple(el, parts), tokens, mark));
    Values yields = {0};
    EACH (i, leaves) {
        PUSH_ALL(el->arena, &yields, value_dims(leaves.at[i]));
        PUSH(el->arena, &yields, leaves.at[i]);
    }
    return yields;
}

typedef struct {
    const ValueDef *def;
    Frame *frame; // Binds the sizes and the names of the parameters, for their types.
    Types arrows; // One function type for each parameter.
    Type *result;
    Statics args;
    Values tokens;
    EntrySignature *signature;
} Entry;

static const Pattern *param_pattern(const Entry *e, size_t position) {
    return position < e->def->params.len ? e->def->params.at[position] : NULL;
}

static Name param_name(const Entry *e, size_t position) {
    const Pattern *pattern = param_pattern(e, position);
    while (pattern && pattern->kind == PATTERN_ASCRIPTION) pattern = pattern->ascription.pattern;
    return pattern && pattern->kind == PATTERN_NAME ? pattern->name.name : NULL;
}

// An entry point takes every argument that its type does, whether or not its definition names it.
static void find_arrows(Elaborator *el, Entry *e) {
    for (e->result = e->def->binder->type;;) {
        Type *type = bare_type(e->result);
        if (type->kind != TYPE_FUNCTION) return;
        PUSH(el->arena, &e->arrows, type);
        e->result = type->function.result;
    }
}

// What the definition's annotation says of its type once it has taken so many arguments.
static Annotation annotation_after(const Entry *e, size_t arguments) {
    Annotation written = {e->def->result, arguments > e->def->params.len};
    for (size_t i = e->def->params.len; i < arguments && written.exp; i++)
        written.exp = written.exp->kind == TYPE_EXP_FUNCTION ? written.exp->function.result : NULL;
    return written;
}

static Annotation param_annotation(const Entry *e, size_t position) {
    const Pattern *pattern = param_pattern(e, position);
    if (pattern)
        return (Annotation){pattern->kind == PATTERN_ASCRIPTION ? pattern->ascription.type : NULL,
                            false};
    const TypeExp *arrow = annotation_after(e, position).exp;
    return (Annotation){arrow && arrow->kind == TYPE_EXP_FUNCTION ? arrow->function.param : NULL,
                        true};
}

static void declare_param(Elaborator *el, Entry *e, size_t position) {
    const Type *arrow = e->arrows.at[position];
    Declaration declaration = {.agrees = core_bool(el->program, true)};
    Static *arg =
        declare_value(el, &declaration, skeleton_of_type(el, e->frame, arrow->function.param));
    Value *token =
        require(el, declaration.agrees, "the parts of an argument differ in shape", (Values){0});
    if (token) PUSH(el->arena, &e->tokens, token);
    bool consumed = stars_any(arrow->function.consumed);
    Values leaves = static_leaves(el, arg);
    EACH (i, leaves) leaves.at[i]->consumed = consumed && value_is_array(leaves.at[i]);
    Name name = param_name(e, position);
    if (name) static_name(arg, name);
    PUSH(el->arena, &e->args, static_conformed(el, arg, VALUES(token)));

    Annotation written = param_annotation(e, position);
    PUSH(el->c->arena, &e->signature->params,
         (EntryValue){name, describe_type(el, e->frame, arrow->function.param, written), consumed});
}

// The first argument to show a size gives it; every other use of that size is checked.
static void check_argument_sizes(Elaborator *el, Entry *e) {
    Static *all = static_tuple(el, e->args);
    Type together = {.kind = TYPE_RECORD};
    EACH (i, e->arrows)
        PUSH(el->arena, &together.fields, (TypeField){NULL, e->arrows.at[i]->function.param});
    bind_sizes(el, e->frame, e->def->binder->params, &together, all);
    EACH (i, e->args) {
        const Type *arrow = e->arrows.at[i];
        const Pattern *pattern = param_pattern(e, i);
        if (pattern) el->b->span = pattern->span;
        if (pattern) bind_pattern(el, e->frame, pattern, e->args.at[i]);
        Values demanded = demanded_sizes(el, e->frame, arrow->function.param, e->args.at[i]);
        Value *token = require_sizes(el, static_sizes(el, e->args.at[i]), demanded,
                                     arena_format(el->arena, "argument %zu has the shape", i + 1),
                                     "but the entry point's type demands");
        if (token) PUSH(el->arena, &e->tokens, token);
        e->args.at[i] = resized(el, e->args.at[i], demanded, token);
        if (pattern) bind_pattern(el, e->frame, pattern, e->args.at[i]);
        if (arrow->function.binder) bind_value(el, e->frame, arrow->function.binder, e->args.at[i]);
    }
    el->b->span = e->def->id.span;
}

static void describe_results(Elaborator *el, const Entry *e) {
    const Stars *fresh = e->arrows.len ? LAST(e->arrows)->function.fresh : NULL;
    Annotation written = annotation_after(e, e->arrows.len);
    Unfolded result = unfold_type(el, e->frame, e->result, NULL);
    Type *type = result.type;
    // A tuple under a name stays one value, so that another entry point can take it.
    e->signature->returns_tuple =
        type_is_tuple(type) && (written.is_indirect || !is_written_as_name(written.exp));
    if (!e->signature->returns_tuple) {
        PUSH(el->c->arena, &e->signature->results,
             (EntryValue){NULL, describe_type(el, result.frame, type, written),
                          fresh && fresh->whole});
        return;
    }
    EACH (i, type->fields) {
        const Stars *own =
            fresh && !fresh->whole && i < fresh->fields.len ? fresh->fields.at[i] : fresh;
        const TypeField *field = &type->fields.at[i];
        const EntryType *part =
            describe_type(el, result.frame, field->type, written_field(written, field->name));
        PUSH(el->c->arena, &e->signature->results, (EntryValue){NULL, part, own && own->whole});
    }
}

static Static *run_entry(Elaborator *el, const Entry *e) {
    size_t named = e->def->params.len;
    Static *result = evaluate(el, e->frame, e->def->body);
    return apply_all(el, result,
                     (Statics){named ? e->args.at + named : e->args.at, e->args.len - named, 0},
                     false);
}

static Function *elaborate_entry(Elaborator *el, Frame *globals, const ValueDef *def) {
    Function *function = function_new(el->program, def->binder->name, def->span);
    Entry e = {.def = def,
               .frame = frame_new(el, globals),
               .signature = NEW(el->c->arena, EntrySignature)};
    e.signature->name = function->name;
    quote_entry(el->c, def, e.signature);
    function->entry = e.signature;
    Context outer = context_enter(el, function->body);
    el->b->span = def->id.span;
    find_arrows(el, &e);
    EACH (i, e.arrows) declare_param(el, &e, i);
    check_argument_sizes(el, &e);
    describe_results(el, &e);

    uint32_t mark = value_mark(el);
    build_close(el->b, entry_yields(el, run_entry(el, &e), e.tokens, mark));
    context_leave(el, outer);
    return function;
}

Program *elaborate_program(Compilation *c, const SourceProgram *source) {
    Elaborator el = {.c = c, .arena = c->scratch, .program = program_new(c)};
    context_enter(&el, el.program->init);
    Frame *globals = frame_new(&el, NULL);
    bind_items(&el, globals, source->items);
    VEC(Function *) entries = {0};
    EACH (i, source->entry_points)
        PUSH(el.arena, &entries, elaborate_entry(&el, globals, source->entry_points.at[i]));
    close_functions(&el);
    PUSH_ALL(c->arena, &el.program->functions, entries);
    return el.program;
}
