// functions.c: the declarations of host code: data, statics and functions. Every way out of a
// function passes its label `out`, where it drops the references that it still holds.
#include <math.h>

#include "backend_gpu/emit/writer.h"

// Above this, data is a string, which C compilers read many times faster than a list.
enum { MAX_LISTED_ELEMENTS = 1024, STRING_BYTES_PER_LINE = 32 };

typedef struct {
    ImpVisitor visitor;
    Writer *w;
    ImpVars references;
    bool has_packed, reads_bool, calls;
} Locals;

static void find_locals(ImpVisitor *v, ImpBlock *block) {
    Locals *locals = (Locals *)v;
    Emitter *e = locals->w->e;
    EACH (i, *block) {
        ImpStm *s = block->at[i];
        if (s->kind == IMP_DECLARE && imp_is_counted(s->var))
            PUSH(e->arena, &locals->references, s->var);
        locals->reads_bool |= s->kind == IMP_READ && s->access.type == PRIM_BOOL &&
                              !writer_addresses(locals->w, s->access.memory);
        locals->calls |= s->kind == IMP_CALL;
        if (s->kind == IMP_CALL_KERNEL)
            locals->has_packed |= facts_of_kernel(&e->facts, s->kernel)->has_packed;
        else
            imp_visit_stm(v, s);
    }
}

static void declare_locals(Writer *w, const ImpFunction *f, const Locals *locals) {
    line(w, "ArrStatus status = ARR_OK;");
    if (w->e->program->globals.len) line(w, "ArrStatics *globals = arr_globals(ctx);");
    if (locals->has_packed) line(w, "ArrBlock *arr_packed = NULL;");
    if (locals->reads_bool) line(w, "u8 arr_byte;");
    EACH (i, f->params) {
        const ImpVar *param = f->params.at[i];
        if (imp_is_counted(param) && writer_addresses(w, param))
            line(w, "%p%v = ARR_ELEMENTS(%b);", param, param, param);
    }
    EACH (i, locals->references) {
        const ImpVar *var = locals->references.at[i];
        line(w, "ArrBlock *%b = NULL;", var);
        if (writer_addresses(w, var)) line(w, "%p%v = NULL;", var, var);
    }
    declare_results(w, f);
}

static void write_signature(Writer *w, const ImpFunction *f, const char *name) {
    writer_reset_locals(w);
    line(w, "static ArrStatus %s(ArrContext *ctx", name);
    put_parameters(w, f, 1);
}

static void write_function(Writer *w, ImpFunction *f, const char *name) {
    Locals locals = {{.block = find_locals}, .w = w};
    EACH (i, f->results) {
        if (imp_is_counted(f->results.at[i]))
            PUSH(w->e->arena, &locals.references, f->results.at[i]);
    }
    find_locals(&locals.visitor, &f->body);
    line(w, "");
    write_signature(w, f, name);
    put(w, " {");
    w->depth++;
    declare_locals(w, f, &locals);
    // A device's driver may take over the signal by which an executable notices an overflow.
    if (locals.calls)
        line(w, w->e->target.has_device ? "ARR_TRY(arr_check_stack(ctx));" : "ARR_CHECK_STACK();");
    write_block(w, &f->body);
    return_results(w, f);
    text_put(&w->out, "\nout:");
    if (locals.has_packed) line(w, "arr_release(ctx, &arr_packed);");
    EACH (i, locals.references) line(w, "arr_release(ctx, &%b);", locals.references.at[i]);
    line(w, "return status;");
    line_close(w);
}

void put_bytes(Writer *w, const void *data, size_t length) {
    const unsigned char *bytes = data;
    for (size_t i = 0; i < length; i++) {
        if (i % STRING_BYTES_PER_LINE == 0) put(w, i ? "\"\n    \"" : "\n    \"");
        const char escape[] = {'\\', (char)('0' + (bytes[i] >> 6)),
                               (char)('0' + (bytes[i] >> 3 & 7)), (char)('0' + (bytes[i] & 7))};
        text_append(&w->out, escape, sizeof escape);
    }
    put(w, "\"");
}

static bool is_listable(const ImpData *data) {
    if (data->count > MAX_LISTED_ELEMENTS) return false;
    // An infinity or a NaN is made by a call, which cannot stand in an initialiser.
    for (size_t i = 0; i < data->count; i++)
        if (!isfinite(scalar_to_double(imp_data_element(data, i)))) return false;
    return true;
}

static void write_data(Writer *w, const ImpData *data) {
    Emitter *e = w->e;
    const char *name =
        arena_format(e->arena, "arr_data_%s", namer_fresh(&e->symbols, data->var->name));
    if (is_listable(data)) {
        line(w, "static const %T %s[] = {%s", data->type, name, data->count ? "" : "0");
        for (size_t i = 0; i < data->count; i++) {
            put_separator(w, i);
            put(w, "%e",
                &(ImpExp){IMP_CONSTANT, data->type, .constant = imp_data_element(data, i)});
        }
    } else {
        line(w, "__extension__ static const union {\n    char bytes[%n];\n    %T at[%n];\n} %s = {",
             data->count * prim_type_bytes(data->type) + 1, data->type, data->count, name);
        put_bytes(w, data->bytes, data->count * prim_type_bytes(data->type));
        name = arena_format(e->arena, "%s.at", name);
    }
    put(w, "};");
    map_put(e->arena, &w->statics.names, data->var, name);
}

// Declares a member of ArrStatics, and names `key` as the way to reach it.
static Name add_member(Writer *w, const void *key, const char *hint) {
    Name member = namer_fresh(&w->locals, hint);
    map_put(w->e->arena, &w->statics.names, key, arena_format(w->e->arena, "globals->%s", member));
    return member;
}

static void write_statics(Writer *w) {
    ImpVars statics = w->e->program->globals;
    line_open(w, "\ntypedef struct");
    EACH (i, statics) {
        const ImpVar *var = statics.at[i];
        Name member = add_member(w, var, var->name);
        if (!var->is_memory)
            line(w, "%t %s;", var->type, member);
        else if (!writer_addresses(w, var))
            line(w, "ArrBlock *%s;", member);
        else
            line(w, "%p%s;\nArrBlock *%s;", var, member,
                 add_member(w, writer_block_key(var),
                            arena_format(w->e->arena, "%s_block", member)));
    }
    line_close(w);
    put(w, " ArrStatics;\n");
    line_open(w, "static void arr_release_statics(ArrContext *ctx)");
    line(w, "ArrStatics *globals = arr_globals(ctx);");
    EACH (i, statics) {
        if (statics.at[i]->is_memory) line(w, "arr_release(ctx, &%b);", statics.at[i]);
    }
    line_close(w);
}

void write_host_code(Writer *w) {
    Emitter *e = w->e;
    ImpProgram *p = e->program;
    EACH (i, p->data) write_data(w, &p->data.at[i]);
    if (p->globals.len) write_statics(w);
    VEC(ImpFunction *) functions = {0};
    EACH (i, p->functions) {
        if (facts_of_function(&e->facts, p->functions.at[i])->on_host)
            PUSH(e->arena, &functions, p->functions.at[i]);
    }
    line(w, "");
    EACH (i, functions) {
        write_signature(w, functions.at[i], writer_function_name(e, functions.at[i]));
        put(w, ";");
    }
    if (p->init.len) write_function(w, &(ImpFunction){.body = p->init}, "arr_init_statics");
    EACH (i, functions)
        write_function(w, functions.at[i], writer_function_name(e, functions.at[i]));
}
