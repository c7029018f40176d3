// writer.c: lines, indentation and names.
#include "backend_gpu/emit/writer.h"

#include <string.h>

enum { INDENT = 4, LONG_LINE = 80 };

void emitter_start(Emitter *e, ImpProgram *p, const EmitOptions *options) {
    *e = (Emitter){.c = p->c, .arena = p->c->scratch, .program = p, .options = options};
    e->target = target_of(options->backend);
    e->symbols = (Namer){.c = p->c};
    e->facts = facts_start(p);
    expand_copies(&e->facts, e->target);
    facts_complete(&e->facts);
    EACH (i, p->sizes) {
        SizeFacts *size = NEW(e->arena, SizeFacts);
        size->index = i;
        map_put(e->arena, &e->sizes, p->sizes.at[i], size);
    }
}

void writer_start(Writer *w, Emitter *e, const Dialect *dialect) {
    *w = (Writer){.e = e, .dialect = dialect, .out = {.arena = e->arena}};
    helpers_start(&w->helpers, e->c, dialect);
    w->statics = (Namer){.c = e->c, .avoid = dialect_avoid_reserved};
    writer_reset_locals(w);
}

void writer_reset_locals(Writer *w) {
    w->locals = (Namer){.c = w->e->c, .avoid = dialect_avoid_reserved, .outer = &w->statics};
}

void writer_finish(Writer *w, Text *out) {
    if (w->e->options->strict_fp) text_put(out, w->dialect->strict_fp);
    text_append(out, w->helpers.text.at, w->helpers.text.len);
    if (w->lane_helpers)
        text_format(out, "\n#if ARR_IN_LANES\n%s#endif\n", text_string(&w->lane_helpers->text));
    text_append(out, w->out.at, w->out.len);
    text_char(out, '\n');
}

bool writer_counts(const Writer *w, const ImpVar *var) {
    return !w->dialect->is_device && imp_is_counted(var);
}

bool writer_addresses(const Writer *w, const ImpVar *memory) {
    return w->dialect->is_device || memory->space != SPACE_GLOBAL || !w->e->target.has_device;
}

const char *writer_function_name(Emitter *e, const ImpFunction *f) {
    return arena_format(e->arena, "arr_function_%s", namer_name(&e->symbols, f, f->name));
}

const char *writer_kernel_name(Emitter *e, const ImpKernel *k) {
    Name name = namer_name(&e->symbols, k, k->name);
    return arena_format(e->arena, "%s%s_kernel", name[0] == '_' ? "k" : "", name);
}

const char *writer_limit_name(SizeClass size_class) {
    static const char *const names[] = {
        [SIZE_THRESHOLD] = "ARR_MAX_THRESHOLD",
        [SIZE_BLOCK] = "ARR_MAX_BLOCK_SIZE",
        [SIZE_GRID] = "ARR_COMPUTE_UNITS",
        [SIZE_TILE] = "ARR_MAX_TILE",
        [SIZE_REGISTER_TILE] = "ARR_MAX_REGISTER_TILE",
        [SIZE_ITEMS] = "ARR_MAX_ITEMS_PER_THREAD",
        [SIZE_SHARED_MEMORY] = "ARR_MAX_SHARED_MEMORY",
        [SIZE_USER] = "ARR_MAX_USER",
    };
    return names[size_class];
}

size_t writer_failure_site(Emitter *e, const char *message, ImpExps args, const char *location) {
    Text format = {.arena = e->arena};
    size_t shown = 0;
    for (const char *at = message; *at; at++) {
        if (at[0] == '{' && at[1] == '}')
            text_put(&format, prim_is_unsigned(args.at[shown++]->type) ? "%u" : "%d");
        else
            text_repeat(&format, *at, *at == '%' ? 2 : 1);
        at += at[0] == '{' && (at[1] == '{' || at[1] == '}');
    }
    const char *text = text_string(&format);
    Name key = intern(e->c, arena_format(e->arena, "%zu %s%s", format.len, text, location));
    size_t *index = map_get(&e->site_by_text, key);
    if (index) return *index;
    map_put(e->arena, &e->site_by_text, key, arena_copy(e->arena, &e->sites.len, 1, sizeof *index));
    PUSH(e->arena, &e->sites, (FailureSite){text, args.len, location});
    return e->sites.len - 1;
}

static void new_line(Writer *w) { text_new_line(&w->out, INDENT, w->depth); }

static void put_number(Writer *w, size_t n) {
    if (n >= 10) put_number(w, n / 10);
    text_char(&w->out, (char)('0' + n % 10));
}

// Nothing in it may end the comment's line or continue it.
static void put_comment_text(Writer *w, const char *text) {
    for (; *text && *text != '\n'; text++) {
        bool is_safe = *text >= ' ' && *text <= '~' && *text != '\\' && *text != '?';
        text_append(&w->out, is_safe ? text : "_", 1);
    }
}

static Name variable_name(Writer *w, const ImpVar *var) {
    return namer_name(&w->locals, var, var->name);
}

// Where a variable also has a pointer to its elements, the pointer takes the plain name.
static Name block_name(Writer *w, const ImpVar *var) {
    if (!writer_addresses(w, var)) return variable_name(w, var);
    Name known = namer_find(&w->locals, writer_block_key(var));
    if (known) return known;
    const char *hint = arena_format(w->e->arena, "%s_block", variable_name(w, var));
    return namer_name(&w->locals, writer_block_key(var), hint);
}

static void put_pointer_type(Writer *w, const ImpVar *memory) {
    const VarFacts *root = facts_of_class(&w->e->facts, memory);
    put(w, "%s%t *", w->dialect->spaces[memory->space], root->typed ? root->type : PRIM_U8);
}

static void put_array(Writer *w, const ImpVar *memory, PrimType type) {
    if (facts_of_class(&w->e->facts, memory)->mixed)
        put(w, "((%s%s *)%v)", w->dialect->spaces[memory->space],
            helper(&w->helpers, "any", stored_type(type)), memory);
    else
        put(w, "%v", memory);
}

// Addresses wrap as 64-bit numbers do.
static void put_index(Writer *w, const ImpExp *index) {
    put(w, index->type == PRIM_I64 ? "[%=]" : "[%e]", index);
}

const char *writer_element(Writer *w, const ImpVar *memory, PrimType type, const char *index) {
    return formatted(w, "%A[%s]", memory, type, index);
}

ImpExp *writer_local(Writer *w, const char *name, PrimType type) {
    ImpVar *var = NEW(w->e->arena, ImpVar);
    *var = (ImpVar){.name = name, .type = type};
    return arena_copy(w->e->arena, &(ImpExp){IMP_VAR, type, .var = var}, 1, sizeof(ImpExp));
}

static void put_directive(Writer *w, char directive, va_list *args) {
    Text *out = &w->out;
    switch (directive) {
    case 's': text_put(out, va_arg(*args, const char *)); break;
    case 'n': put_number(w, va_arg(*args, size_t)); break;
    case 'q': text_c_string(out, va_arg(*args, const char *)); break;
    case 'c': put_comment_text(w, va_arg(*args, const char *)); break;
    case 't': text_put(out, prim_type_name(va_arg(*args, int))); break;
    case 'T': text_put(out, prim_type_name(stored_type(va_arg(*args, int)))); break;
    case 'v': text_put(out, variable_name(w, va_arg(*args, const ImpVar *))); break;
    case 'b': text_put(out, block_name(w, va_arg(*args, const ImpVar *))); break;
    case 'p': put_pointer_type(w, va_arg(*args, const ImpVar *)); break;
    case 'e': put_expression(w, va_arg(*args, const ImpExp *), LEVEL_ANY, false); break;
    case '=': put_assigned(w, va_arg(*args, const ImpExp *)); break;
    case 'x': put_expression(w, va_arg(*args, const ImpExp *), LEVEL_ANY, true); break;
    case 'a': put_expression(w, va_arg(*args, const ImpExp *), LEVEL_PREFIX, true); break;
    case 'A':
    case 'm': {
        const ImpVar *memory = va_arg(*args, const ImpVar *);
        put_array(w, memory, va_arg(*args, int));
        if (directive == 'm') put_index(w, without_widening(va_arg(*args, const ImpExp *)));
        break;
    }
    default: text_char(out, directive); break;
    }
}

static void put_pattern(Writer *w, const char *at, va_list *args) {
    while (*at) {
        size_t plain = strcspn(at, "%\n");
        text_append(&w->out, at, plain);
        at += plain;
        if (*at == '\n') new_line(w);
        if (*at == '%') put_directive(w, *++at, args);
        at += *at != '\0';
    }
}

void put(Writer *w, const char *pattern, ...) {
    va_list args;
    va_start(args, pattern);
    put_pattern(w, pattern, &args);
    va_end(args);
}

const char *formatted(Writer *w, const char *pattern, ...) {
    Text code = w->out;
    w->out = (Text){.arena = w->e->arena};
    va_list args;
    va_start(args, pattern);
    put_pattern(w, pattern, &args);
    va_end(args);
    const char *text = text_string(&w->out);
    w->out = code;
    return text;
}

void line(Writer *w, const char *pattern, ...) {
    va_list args;
    va_start(args, pattern);
    new_line(w);
    put_pattern(w, pattern, &args);
    va_end(args);
}

void line_open(Writer *w, const char *pattern, ...) {
    va_list args;
    va_start(args, pattern);
    new_line(w);
    put_pattern(w, pattern, &args);
    va_end(args);
    put(w, *pattern ? " {" : "{");
    w->depth++;
}

void line_close(Writer *w) {
    w->depth--;
    line(w, "}");
}

void put_separator(Writer *w, size_t index) {
    if (index == 0) return;
    size_t column = 0;
    while (column < w->out.len && w->out.at[w->out.len - column - 1] != '\n') column++;
    put(w, column > LONG_LINE + INDENT * w->depth ? ",\n    " : ", ");
}

void line_directive(Writer *w) {
    if (!w->dialect->has_line_directives || !w->span.file) return;
    Position position = source_position(w->e->c->arena, &w->e->c->sources, w->span);
    line(w, "#line %n", (size_t)position.line);
    if (w->directed_file != w->span.file) put(w, " %q", position.path);
    w->directed_file = w->span.file;
}
