// autotune_progress.c: the tuner's time budget, and what it tells the user as it goes.
#include <inttypes.h>
#include <math.h>

#include "driver/command/interrupt.h"
#include "driver/timing/autotune.h"
#include "runtime/clock.h"

enum { SECOND = 1000000, NEWS_INTERVAL = 5 * SECOND, RUNS_TO_CONFIRM = 16 };

static int64_t search_end(const Tuner *t) {
    double both = 0;
    for (size_t d = 0; t->best.seen && d < tuner_dataset_count(t); d++)
        both += t->defaults.seen[d].time + t->best.seen[d].time;
    return t->end - (int64_t)fmin(SECOND + RUNS_TO_CONFIRM * both, (double)(t->end - t->start) / 4);
}

bool tuner_search_is_over(const Tuner *t) {
    return interrupt_has_come() || arr_clock() >= search_end(t);
}

bool tuner_may_go_on(const Tuner *t) {
    return !interrupt_has_come() && arr_clock() + t->usual_trial_time < search_end(t);
}

void tuner_say(Tuner *t, const char *format, ...) {
    t->last_news = arr_clock();
    if (t->is_quiet) return;
    va_list args;
    va_start(args, format);
    fprintf(stderr, "[%5.1f s] ", (double)(t->last_news - t->start) / SECOND);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
    va_end(args);
}

void tuner_count_trial(Tuner *t, int64_t start) {
    int64_t now = arr_clock();
    t->usual_trial_time += (now - start - t->usual_trial_time) / 3;
    t->trials++;
    if (now - t->last_news >= NEWS_INTERVAL)
        tuner_say(t, "%zu candidates tried; at most %" PRId64 " s to go", t->trials,
                  now < t->end ? (t->end - now) / SECOND : 0);
}

const char *tuner_changes(const Tuner *t, const int64_t *from, const int64_t *to, size_t group) {
    Text text = {.arena = t->arena};
    EACH (i, t->knobs)
        if (from[i] != to[i] && (group == WHOLE_CALL || t->knobs.at[i].group == group))
            text_format(&text, "%s%s=%" PRId64, text.len ? " " : "", t->knobs.at[i].name, to[i]);
    return text_string(&text);
}
