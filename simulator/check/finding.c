// finding.c: prints findings, with the source lines that -lineinfo left in the module.
#include "simulator/check/finding.h"

#include <inttypes.h>
#include <stdarg.h>

static void print_line(const char *lead, const char *format, va_list arguments) {
    fputs(lead, stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

void finding_begin(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line("arrsim: ", format, arguments);
    va_end(arguments);
}

void finding_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line("  ", format, arguments);
    va_end(arguments);
}

static void print_coordinates(const char *what, uint64_t index, const uint32_t extent[3]) {
    fprintf(stderr, "%s (%" PRIu64 ",%" PRIu64 ",%" PRIu64 ")", what, index % extent[0],
            index / extent[0] % extent[1], index / extent[0] / extent[1]);
}

enum { MOST_LOCATIONS = 4 };

static void print_location(const Module *module, const Instr *in) {
    int printed = 0;
    for (uint32_t at = in->location; at; at = module->locations.at[at].inlined_at) {
        Location location = module->locations.at[at];
        if (printed >= MOST_LOCATIONS && location.inlined_at)
            continue; // The outermost always shows.
        EACH (i, module->files) {
            if (module->files.at[i].number != location.file || !location.line) continue;
            fprintf(stderr, ", %s %s:%u", printed ? "inlined at" : "at", module->files.at[i].path,
                    location.line);
            printed++;
        }
    }
    if (!printed) fprintf(stderr, ", at PTX line %u", in->ptx_line);
    if (!module->files.len) fputs(" (-lineinfo gives source lines)", stderr);
}

void finding_party(const LaunchPlan *plan, uint64_t block, uint32_t thread, const Instr *in,
                   const char *verb) {
    fprintf(stderr, "  %s by kernel %s,", verb, plan->kernel->name);
    print_coordinates(" block", block, plan->grid);
    print_coordinates(" thread", thread, plan->block);
    print_location(plan->module, in);
    fputc('\n', stderr);
}

void finding_thread(const Warp *w, uint32_t lane, const Instr *in, const char *verb) {
    finding_party(&w->launch->plan, w->block->index, thread_of(w, lane), in, verb);
}

void finding_end(Launch *launch, Fault fault) {
    const LaunchPlan *plan = &launch->plan;
    finding_note("launch %" PRIu64
                 ", of %ux%ux%u blocks of %ux%ux%u threads; replay with ARR_SIM_SEED=%" PRIu64,
                 plan->number, plan->grid[0], plan->grid[1], plan->grid[2], plan->block[0],
                 plan->block[1], plan->block[2], plan->seed);
    launch->fault = fault;
    longjmp(launch->escape, ESCAPE_REPORTED);
}

void finding_end_if_begun(Launch *launch) {
    if (launch->fault) finding_end(launch, launch->fault);
}

void report_at(const Warp *w, uint32_t lane, const Instr *in, Fault fault, const char *verb,
               const char *format, ...) {
    finding_end_if_begun(w->launch);
    va_list arguments;
    va_start(arguments, format);
    print_line("arrsim: ", format, arguments);
    va_end(arguments);
    finding_thread(w, lane, in, verb);
    finding_end(w->launch, fault);
}
