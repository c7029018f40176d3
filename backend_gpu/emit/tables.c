// tables.c: the constant tables through which the runtime sees a program (see runtime.h).
#include <inttypes.h>
#include <string.h>

#include "backend_gpu/emit/entries.h"
#include "compiler/base/diag.h"

// C compilers need only accept strings of 4095 characters.
enum { MAX_PIECE_BYTES = 4000 };

// Ends an array of strings with the text, in pieces, and NULL.
static void write_pieces(Writer *w, const char *text) {
    size_t in_piece = 0;
    if (!*text) line(w, "\"\"");
    for (const char *at = text; *at;) {
        size_t length = strcspn(at, "\n");
        length = length >= MAX_PIECE_BYTES ? MAX_PIECE_BYTES : length + (at[length] == '\n');
        if (in_piece + length > MAX_PIECE_BYTES) put(w, ",");
        in_piece = in_piece + length > MAX_PIECE_BYTES ? length : in_piece + length;
        line(w, "%q", arena_string(w->e->arena, at, length));
        at += length;
    }
    put(w, ",\nNULL,");
    line_close(w);
    put(w, ";");
}

static void put_numbers(Writer *w, const char *type, const int64_t *numbers, size_t count) {
    line(w, "     (const %s[]){", type);
    for (size_t i = 0; i < count; i++) text_format(&w->out, "%" PRId64 ", ", numbers[i]);
    put(w, "0},");
}

// The driver reads a CUBIN in place, as an ELF file, so it must be aligned.
static void write_image_code(Writer *w, const KernelImage *image, size_t index) {
    line(w,
         "\n__extension__ static const char arr_image_%n[] __attribute__((aligned(16))) =", index);
    put_bytes(w, image->code, image->length);
    put(w, ";");
}

static void write_images(Writer *w, const char *text) {
    Emitter *e = w->e;
    const char **macros = NEW_ARRAY(e->arena, const char *, e->program->sizes.len + 1);
    EACH (i, e->program->sizes)
        macros[i] = ((const SizeFacts *)map_get(&e->sizes, e->program->sizes.at[i]))->macro;
    KernelImages images = e->options->compile_kernels(e->program, e->options, text, macros);
    EACH (i, images) write_image_code(w, &images.at[i], i);
    line(w, "\nstatic const ArrImage arr_images[] = {");
    EACH (i, images) {
        const KernelImage *image = &images.at[i];
        line(w, "    {%n, %s, arr_image_%n,", (size_t)image->architecture,
             image->is_ptx ? "true" : "false", i);
        put_numbers(w, "int64_t", image->limits.at, image->limits.len);
        put_numbers(w, "int64_t", image->sizes.at, image->sizes.len);
        put_numbers(w, "bool", image->is_default.at, image->is_default.len);
        put(w, "},");
    }
    line(w, "};");
}

static void write_kernel_source(Writer *w) {
    Text text = {.arena = w->e->arena};
    write_kernel_text(w->e, &text);
    line_open(w, "\nstatic const char *const arr_kernel_source[] =");
    write_pieces(w, text_string(&text));
    if (w->e->options->architectures) write_images(w, text_string(&text));
}

static void write_tuning(Writer *w) {
    line_open(w, "\nstatic const char *const arr_built_in_tuning[] =");
    line(w, "%q,", w->e->options->tuning_name);
    write_pieces(w, w->e->options->tuning);
}

static void put_sizes_in(Writer *w, Map *seen, const ImpExp *e) {
    if (!e || !map_add(w->e->arena, seen, e)) return;
    if (e->kind == IMP_VAR) put_sizes_in(w, seen, e->var->constant);
    if (e->kind == IMP_SIZE && map_add(w->e->arena, seen, e->size))
        put(w, "%n, ", ((const SizeFacts *)map_get(&w->e->sizes, e->size))->index);
    for (size_t i = 0; e->kind == IMP_PRIM && i < prim_info(e->prim.op)->arity; i++)
        put_sizes_in(w, seen, e->prim.args[i]);
}

static void write_kernel_row(Writer *w, const KernelFacts *k) {
    ImpUses uses = k->kernel->uses;
    line(w, "    {%q, \"", writer_kernel_name(w->e, k->kernel));
    EACH (i, uses) {
        if (uses.at[i].kind == USE_MEMORY) put(w, k->uses[i].written ? "m" : "r");
        if (uses.at[i].kind == USE_SCALAR && !k->uses[i].packed)
            put(w, "%n", prim_type_bytes(uses.at[i].var->type));
    }
    put(w, "%s\", %s", k->has_packed ? "r" : "",
        k->can_fail        ? "ARR_KERNEL_SEES_FAILURE | ARR_KERNEL_CAN_FAIL"
        : k->tests_pending ? "ARR_KERNEL_SEES_FAILURE"
                           : "0");
    put(w, k->has_shared ? " | ARR_KERNEL_DYNAMIC_SHARED" : "");
    put(w, ", %q, %q, %q, (const int[]){", k->kernel->label, k->kernel->family, k->kernel->origin);
    Map seen = {0};
    EACH (i, uses)
        if (uses.at[i].kind == USE_CONST) put_sizes_in(w, &seen, uses.at[i].var->constant);
    EACH (i, k->kernel->block)
        if (k->kernel->block.at[i].is_constant) put_sizes_in(w, &seen, k->kernel->block.at[i].size);
    put(w, "-1}, %n},", k->version);
}

static void write_size_row(Writer *w, const ImpSize *size) {
    static const char *const classes[] = {[SIZE_THRESHOLD] = "THRESHOLD",
                                          [SIZE_BLOCK] = "BLOCK_SIZE",
                                          [SIZE_GRID] = "GRID_SIZE",
                                          [SIZE_TILE] = "TILE",
                                          [SIZE_REGISTER_TILE] = "REGISTER_TILE",
                                          [SIZE_ITEMS] = "ITEMS_PER_THREAD",
                                          [SIZE_SHARED_MEMORY] = "SHARED_MEMORY",
                                          [SIZE_USER] = "USER"};
    const SizeFacts *facts = map_get(&w->e->sizes, size);
    const char *rounding = !size->power_of_two ? "0"
                           : size->size_class == SIZE_BLOCK
                               ? "ARR_ROUND_POWER_OF_TWO | ARR_ROUND_WHOLE_WARPS"
                               : "ARR_ROUND_POWER_OF_TWO";
    line(w, "    {%q, ", size->name);
    put(w, facts->macro ? "%q" : "NULL", facts->macro);
    text_format(&w->out, ", ARR_CLASS_%s, %" PRId64 ", %" PRId64 ", %s, %" PRId64 ", %" PRId64,
                classes[size->size_class], size->gpu_default, size->cpu_default, rounding,
                size->least, size->most);
    put(w, ", %q, %q},", size->former_name ? size->former_name : size->name,
        size->span.file ? diag_location(w->e->c, size->span) : "");
}

static void write_program_table(Writer *w, const char *entry_members) {
    static const char *const backends[] = {
        [BACKEND_C] = "C", [BACKEND_OPENCL] = "OPENCL", [BACKEND_CUDA] = "CUDA"};
    const Emitter *e = w->e;
    const ImpProgram *p = e->program;
    line_open(w, "\nstatic const ArrProgram arr_program =");
    line(w, ".backend = ARR_BACKEND_%s,", backends[e->options->backend]);
    if (e->options->strict_fp) line(w, ".strict_fp = true,");
    if (e->facts.kernels.len) {
        line(w, ".kernel_source = arr_kernel_source,\n.kernel_count = %n,", e->facts.kernels.len);
        line(w, ".kernels = (const ArrKernel[]){");
        EACH (i, e->facts.kernels) write_kernel_row(w, e->facts.kernels.at[i]);
        line(w, "},\n.init_kernels = ");
        put_kernel_numbers(w, reach_of(w->e, &e->program->init));
        put(w, ",");
        if (e->options->architectures)
            line(w,
                 ".image_count = sizeof arr_images / sizeof *arr_images,\n.images = arr_images,");
    }
    if (p->sizes.len) {
        line(w, ".size_count = %n,\n.sizes = (const ArrSize[]){", p->sizes.len);
        EACH (i, p->sizes) write_size_row(w, p->sizes.at[i]);
        line(w, "},");
    }
    if (e->sites.len) {
        line(w, ".site_count = %n,\n.sites = (const ArrFailureSite[]){", e->sites.len);
        EACH (i, e->sites) {
            FailureSite site = e->sites.at[i];
            line(w, "    {%q, %n, %q},", site.format, site.value_count, site.location);
        }
        line(w, "},");
    }
    if (*entry_members) line(w, entry_members);
    if (p->globals.len)
        line(w, ".globals_bytes = sizeof(ArrStatics),\n.release = arr_release_statics,");
    if (e->options->tuning) line(w, ".tuning = arr_built_in_tuning,");
    if (p->init.len) line(w, ".init = arr_init_statics,");
    line_close(w);
    put(w, ";");
}

static void reject_host_arrays(Emitter *e, const ImpFunction *f, ImpVars vars) {
    EACH (i, vars) {
        if (!vars.at[i]->is_memory || vars.at[i]->space != SPACE_HOST) continue;
        diag_error(e->c, f->span,
                   "the entry point `%s` has an array in host memory, so it needs --backend=c",
                   f->entry->name);
        compilation_reject(e->c);
    }
}

static void check_backend(Emitter *e) {
    if (!e->target.has_device && e->facts.kernels.len) {
        diag_error(e->c, e->facts.kernels.at[0]->span,
                   "a program with kernels needs --backend=cuda or --backend=opencl");
        compilation_reject(e->c);
    }
    EACH (i, e->program->functions) {
        const ImpFunction *f = e->program->functions.at[i];
        if (!f->entry || !e->target.has_device) continue;
        reject_host_arrays(e, f, f->params);
        reject_host_arrays(e, f, f->results);
    }
}

void write_program(Emitter *e, Text *out) {
    check_backend(e);
    Writer w;
    writer_start(&w, e, dialect_for_host());
    if (e->facts.kernels.len) write_kernel_source(&w);
    if (e->options->tuning) write_tuning(&w);
    write_host_code(&w);
    write_program_table(&w, write_entries(&w));
    writer_finish(&w, out);
}

void emit_kernels(Text *out, ImpProgram *p, const EmitOptions *options) {
    Emitter e;
    emitter_start(&e, p, options);
    check_backend(&e);
    if (e.target.has_device) write_kernel_text(&e, out);
}

void emit_executable(Text *out, ImpProgram *p, const EmitOptions *options) {
    Emitter e;
    emitter_start(&e, p, options);
    text_put(out, options->runtime);
    write_program(&e, out);
    text_format(out, "\nint main(int argc, char **argv) { return %s(&arr_program, argc, argv); }\n",
                options->server ? "arr_server_main" : "arr_main");
}
