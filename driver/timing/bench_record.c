// bench_record.c: see bench_record.h.
#include "driver/timing/bench_record.h"

#include <string.h>

#include "driver/command/json.h"
#include "driver/paths.h"

Estimate samples_estimate(Arena *arena, Samples samples) {
    if (samples.len == 0) return (Estimate){0};
    return estimate_of(arena_copy(arena, samples.at, samples.len, sizeof(double)), samples.len);
}

static void put_dataset(Text *json, const Measurement *m) {
    text_put(json, "\n      ");
    text_json_string(json, m->dataset);
    text_put(json, ": ");
    if (m->error) {
        text_json_string(json, m->error);
        return;
    }
    text_format(json, "{\"median\": %.1f, \"low\": %.0f, \"high\": %.0f, \"runtimes\": [",
                m->estimate.median, m->estimate.low, m->estimate.high);
    EACH (i, m->microseconds) text_format(json, "%s%.0f", i ? ", " : "", m->microseconds.at[i]);
    text_put(json, "]}");
}

const char *measurements_json(Arena *arena, Measurements all) {
    Text json = {.arena = arena};
    bool *is_written = NEW_ARRAY(arena, bool, all.len);
    text_put(&json, "{");
    EACH (i, all) {
        if (is_written[i]) continue;
        text_put(&json, i ? ",\n  " : "\n  ");
        text_json_string(&json, all.at[i].program);
        text_put(&json, ": {\n    \"device\": ");
        text_json_string(&json, all.at[i].device);
        text_put(&json, ",\n    \"datasets\": {");
        for (size_t j = i; j < all.len; j++) {
            if (strcmp(all.at[j].program, all.at[i].program) != 0) continue;
            if (j > i) text_put(&json, ",");
            put_dataset(&json, &all.at[j]);
            is_written[j] = true;
        }
        text_put(&json, "\n    }\n  }");
    }
    text_put(&json, "\n}\n");
    return text_string(&json);
}

static const char *misshapen(Arena *arena, const char *path, const Json *at, const char *wanted) {
    return arena_format(arena, "%s:%zu: expected %s, as arrc bench --json writes", path, at->line,
                        wanted);
}

static const char *load_program(Arena *arena, const char *path, const Json *program,
                                Measurements *all) {
    const Json *datasets = json_member(program, "datasets", JSON_OBJECT);
    const Json *device = json_member(program, "device", JSON_STRING);
    if (!datasets) return misshapen(arena, path, program, "an object with \"datasets\"");
    EACH (i, datasets->items) {
        const Json *dataset = datasets->items.at[i];
        if (dataset->kind == JSON_STRING) continue; // It failed.
        const Json *times = json_member(dataset, "runtimes", JSON_ARRAY);
        if (!times || times->items.len == 0) return misshapen(arena, path, dataset, "\"runtimes\"");
        Measurement m = {.program = program->key,
                         .dataset = dataset->key,
                         .device = device ? device->string : NULL};
        EACH (j, times->items) {
            const Json *time = times->items.at[j];
            if (time->kind != JSON_NUMBER || time->number < 0)
                return misshapen(arena, path, time, "a number of microseconds");
            PUSH(arena, &m.microseconds, time->number);
        }
        m.estimate = samples_estimate(arena, m.microseconds);
        PUSH(arena, all, m);
    }
    return NULL;
}

const char *measurements_load(Arena *arena, const char *path, Measurements *all) {
    const Json *json;
    const char *why = json_load(arena, path, &json);
    if (why) return why;
    if (json->kind != JSON_OBJECT) return misshapen(arena, path, json, "an object of programs");
    for (size_t i = 0; !why && i < json->items.len; i++)
        why = load_program(arena, path, json->items.at[i], all);
    return why;
}

const Measurement *measurements_find(Measurements all, const Measurement *like) {
    const Measurement *moved = NULL;
    size_t candidates = 0;
    EACH (i, all) {
        const Measurement *m = &all.at[i];
        if (strcmp(m->dataset, like->dataset) != 0) continue;
        if (strcmp(m->program, like->program) == 0) return m;
        if (strcmp(arr_base_name(m->program), arr_base_name(like->program)) == 0)
            moved = m, candidates++;
    }
    return candidates == 1 ? moved : NULL;
}
