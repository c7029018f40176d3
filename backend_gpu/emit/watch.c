// watch.c: makes a thread's long loops look for other threads' failures.
//
// A failed thread passes on values that the program never computed. A loop that starts from one may
// never end, or take hours, and the failure would not be reported until it had.
#include "backend_gpu/emit/writer.h"

enum { TRIPS_PER_LOOK = 1024 };

bool watch_is_on(const Writer *w) {
    return w->function ? w->function->watches : w->attempt && w->kernel->watches;
}

static void write_look(Writer *w, const char *when) {
    line_open(w, "if (%s%s*(volatile %su32 *)arr_failure != 0)", when,
              w->function ? "arr_failure && " : "", w->dialect->spaces[SPACE_GLOBAL]);
    write_leave(w);
    line_close(w);
}

void watch_while_trip(Writer *w) {
    if (!watch_is_on(w)) return;
    write_look(w, formatted(w, "!(++arr_trips & %n) && ", (size_t)TRIPS_PER_LOOK - 1));
}

static bool is_from_host(const Writer *w, const ImpExp *e) {
    if (w->function || e->kind == IMP_CONSTANT) return e->kind == IMP_CONSTANT;
    if (e->kind == IMP_PRIM) {
        for (size_t i = 0; i < prim_info(e->prim.op)->arity; i++)
            if (!is_from_host(w, e->prim.args[i])) return false;
        return true;
    }
    EACH (i, w->kernel->kernel->uses)
        if (w->kernel->kernel->uses.at[i].var == e->var) return true;
    return false;
}

static bool is_short(const Writer *w, const ImpStm *s) {
    ImpInterval start = imp_interval(w->e->facts.intervals, s->loop.start);
    ImpInterval end = imp_interval(w->e->facts.intervals, s->loop.end);
    return start.known && end.known && start.least >= 0 && end.most <= TRIPS_PER_LOOK;
}

// The failure was recorded before the count could arrive, so one look is enough.
void watch_for_entry(Writer *w, const ImpStm *s, const ImpExp *end) {
    if (!watch_is_on(w) || is_from_host(w, s->loop.end) || is_short(w, s)) return;
    const char *is_long = !end ? ""
                               : formatted(w, "(u64)%a - (u64)%a > %n && ", end, s->loop.start,
                                           (size_t)TRIPS_PER_LOOK);
    write_look(w, is_long);
}
