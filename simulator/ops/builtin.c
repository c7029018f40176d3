// builtin.c: the external functions that the driver provides to kernels: printf, assert, malloc
// and free.
#include "simulator/check/finding.h"
#include "simulator/ops/access.h"
#include "simulator/ops/decoders.h"
#include "simulator/ops/real.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_HEAP_BLOCK = 8 << 20 }; // The size of the driver's default heap.

// One lane's call.
typedef struct {
    Warp *warp;
    const Instr *in;
    uint32_t lane;
    uint64_t format, values; // For printf: the addresses of what is still to be read.
} Caller;

static uint64_t argument(const Caller *c, size_t index) {
    Field field = c->in->call->arguments.at[index];
    uint64_t value = 0;
    memcpy(&value, frame_bytes(c->warp, c->warp->frame, c->lane) + field.offset,
           MIN(field.bytes, sizeof value));
    return value;
}

static void set_result(const Caller *c, uint64_t value) {
    Field field = c->in->call->results.at[0];
    memcpy(frame_bytes(c->warp, c->warp->frame, c->lane) + field.offset, &value,
           MIN(field.bytes, sizeof value));
}

static char read_char(const Caller *c, uint64_t address) {
    return (char)access_read(c->warp, c->in, c->lane, address, 1);
}

static const char *read_string(const Caller *c, uint64_t address, size_t limit) {
    if (!address) return "(null)";
    size_t length = 0;
    while (length < limit && read_char(c, address + length)) length++;
    char *text = pool_zeroed(c->warp->launch->pool, length + 1, 1);
    for (size_t i = 0; i < length; i++) text[i] = read_char(c, address + i);
    return text;
}

static uint64_t next_value(Caller *c, unsigned bytes) {
    c->values = round_up(c->values, bytes) + bytes;
    return access_read(c->warp, c->in, c->lane, c->values - bytes, bytes);
}

static bool skip_char(Caller *c, char wanted) {
    bool found = read_char(c, c->format) == wanted;
    c->format += found;
    return found;
}

// A width or a precision.
static int read_amount(Caller *c) {
    if (skip_char(c, '*')) return (int32_t)next_value(c, 4);
    int amount = 0;
    for (char digit; (digit = read_char(c, c->format)) >= '0' && digit <= '9'; c->format++)
        amount = MIN(amount * 10 + (digit - '0'), 1 << 20);
    return amount;
}

// Prints the conversion after a `%`. The host's printf sees only a specification made here.
static void print_conversion(Caller *c) {
    char flags[8] = "", specification[24];
    for (size_t n = 0; n + 1 < sizeof flags && read_char(c, c->format) &&
                       strchr("-+ #0", read_char(c, c->format));
         n++)
        flags[n] = read_char(c, c->format++);
    int width = read_amount(c), precision = skip_char(c, '.') ? read_amount(c) : -1;
    unsigned bits = 32;
    while (skip_char(c, 'h')) bits = MAX(bits / 2, 8);
    while (skip_char(c, 'l') || skip_char(c, 'z') || skip_char(c, 'j') || skip_char(c, 't'))
        bits = 64;
    char kind = read_char(c, c->format);
    if (!kind) return;
    c->format++;
    bool integer = strchr("diouxX", kind);
    snprintf(specification, sizeof specification, "%%%s*.*%s%c", flags, integer ? "ll" : "", kind);
    if (integer) {
        uint64_t high = next_value(c, bits == 64 ? 8 : 4) << (64 - bits);
        printf(specification, width, precision,
               kind == 'd' || kind == 'i' ? (long long)high >> (64 - bits)
                                          : (long long)(high >> (64 - bits)));
    } else if (strchr("aAeEfFgG", kind)) {
        printf(specification, width, precision, double_from(next_value(c, 8)));
    } else if (kind == 's') {
        printf(specification, width, precision,
               read_string(c, next_value(c, 8), (size_t)precision));
    } else if (kind == 'c') {
        printf("%*c", strchr(flags, '-') ? -width : width, (char)next_value(c, 4));
    } else if (kind == 'p') {
        printf("0x%" PRIx64, next_value(c, 8));
    } else {
        putchar(kind);
    }
}

static void run_printf(Warp *w, const Instr *in, Mask active) {
    EACH_LANE (lane, active) {
        Caller c = {.warp = w, .in = in, .lane = lane};
        c.format = argument(&c, 0);
        c.values = argument(&c, 1);
        uint64_t converted = 0;
        for (char next; (next = read_char(&c, c.format++));) {
            uint64_t before = c.values;
            if (next == '%')
                print_conversion(&c);
            else
                putchar(next);
            converted += c.values != before;
        }
        set_result(&c, converted);
    }
    fflush(stdout);
}

static void run_failed_assertion(Warp *w, const Instr *in, Mask active) {
    Caller c = {.warp = w, .in = in, .lane = first_lane(active)};
    const char *condition = read_string(&c, argument(&c, 0), SIZE_MAX);
    report_at(w, c.lane, in, FAULT_ASSERT, "assertion", "assertion `%s` failed at %s:%u", condition,
              read_string(&c, argument(&c, 1), SIZE_MAX), (unsigned)argument(&c, 2));
}

static void run_malloc(Warp *w, const Instr *in, Mask active) {
    EACH_LANE (lane, active) {
        Caller c = {.warp = w, .in = in, .lane = lane};
        uint64_t bytes = argument(&c, 0);
        Region *r =
            bytes <= MAX_HEAP_BLOCK ? space_allocate(w->launch->space, REGION_HEAP, bytes) : NULL;
        set_result(&c, r ? r->base : 0);
    }
}

// The launch's shadow state still points into the block, which goes when the launch ends.
static void run_free(Warp *w, const Instr *in, Mask active) {
    EACH_LANE (lane, active) {
        uint64_t address = argument(&(Caller){.warp = w, .in = in, .lane = lane}, 0);
        if (!address) continue;
        Region *r = space_find(w->launch->space, address);
        if (!r || r->kind != REGION_HEAP || r->base != address || r->freed)
            report_at(w, lane, in, FAULT_ADDRESS, "free",
                      "%s: 0x%" PRIx64 " is no live block from malloc",
                      r && r->freed ? "double free" : "invalid free", address);
        APPEND(w->launch->pool, &w->launch->freed, r);
        r->freed = true;
    }
}

Handler *builtin_for(const Function *f) {
    static const struct {
        const char *name;
        size_t parameters, results;
        Handler *run;
    } builtins[] = {{"vprintf", 2, 1, run_printf},
                    {"__assertfail", 5, 0, run_failed_assertion},
                    {"malloc", 1, 1, run_malloc},
                    {"free", 1, 0, run_free}};
    for (size_t i = 0; i < LENGTH_OF(builtins); i++)
        if (strcmp(f->name, builtins[i].name) == 0 && f->parameters.len == builtins[i].parameters &&
            f->results.len == builtins[i].results)
            return builtins[i].run;
    return NULL;
}
