// residents.c: first what the host needs, backward from its decisions; then what is resident,
// forward from the reads that it does not need.
#include "backend_gpu/plan/residents.h"

typedef struct {
    const Stm *loop;
    size_t position;
} Carrier;

typedef struct {
    const PlanTraits *traits;
    Arena *arena;
    Residents found;
    Map needed; // To the first reason that was found.
    Map carriers;
    Answers answers;
    const char *reason;
    Stms reads;
    Values pending;
    size_t loop_depth;
    bool changed;
} Survey;

static void need(Survey *survey, Value *v) {
    if (!v || v->is_constant || map_get(&survey->needed, v)) return;
    map_put(survey->arena, &survey->needed, v, survey->reason);
    PUSH(survey->arena, &survey->pending, v);
}

static void need_all(Survey *survey, Values values) {
    EACH (i, values) need(survey, values.at[i]);
}

static void need_sizes(Survey *survey, Values values) {
    const char *reason = survey->reason;
    survey->reason = "a size depends on it";
    EACH (i, values) {
        need_all(survey, value_dims(values.at[i]));
        need(survey, values.at[i]->bound);
    }
    survey->reason = reason;
}

static void need_operators(Survey *survey, Combiners combiners) {
    EACH (i, combiners) {
        need_all(survey, combiners.at[i].neutral);
        Values used = block_free_values(survey->arena, combiners.at[i].op);
        EACH (k, used) {
            // In a loop it is cheaper for the operator to read a scalar than for the host to wait.
            if (!survey->loop_depth || used.at[k]->type.kind != CORE_SCALAR)
                need(survey, used.at[k]);
        }
    }
}

static void need_for_launch(Visitor *v, Stm *s) {
    Survey *survey = v->data;
    if (!stm_is_view(s)) need_sizes(survey, s->results);
    if (s->kind == STM_LOOP) need_sizes(survey, s->loop.body->params);
    if (s->kind == STM_PAR) need(survey, par_index(s)->bound);
    if (s->kind == STM_FLATTEN) need_sizes(survey, VALUES(s->operand));
    if (s->kind == STM_COPY && s->attributes & ATTR_IN_PLACE && value_def(s->operand, STM_VIEW))
        need(survey, s->operand->def->view.array);
    if (!stm_is_grid(s)) return;
    const Stm *scan = par_scan(s);
    need(survey, s->par.width);
    need_operators(survey, scan ? scan->scan.combiners : s->par.reductions);
}

static bool bars_one_thread(const Stm *s, const void *traits) {
    return stm_makes_array(s, NULL) || s->kind == STM_PAR || s->kind == STM_UPDATE ||
           s->kind == STM_EMIT || s->kind == STM_ACCUMULATE || stm_is_host_only(s, traits);
}

static HostUse use_of(Survey *survey, Stm *s) {
    if (!stm_any_remembered(&survey->answers, s, stm_bars_repeating, NULL)) return HOST_GLUE;
    if (stm_is_grid(s)) return HOST_KERNEL;
    bool controls = s->kind == STM_IF || s->kind == STM_LOOP;
    if ((controls || s->kind == STM_CALL) && survey->loop_depth &&
        !stm_any_remembered(&survey->answers, s, bars_one_thread, survey->traits))
        return HOST_COSTLY;
    if (controls) return HOST_CONTROL;
    if (s->kind == STM_EMIT)
        return stm_needs_host(survey->traits, s) || stm_is_bulky(s, NULL) ? HOST_OTHER : HOST_WRITE;
    if (s->kind == STM_LITERAL) return value_is_small(s->results.at[0]) ? HOST_WRITE : HOST_OTHER;
    return s->kind == STM_UPDATE || s->kind == STM_COPY ? HOST_WRITE : HOST_OTHER;
}

static void need_arrays(Survey *survey, Values values) {
    EACH (i, values) {
        if (value_is_array(values.at[i])) need(survey, values.at[i]);
    }
}

static void survey_block(Survey *survey, Block *block);

// Within a host loop's par or an operator, the host has everything that is yielded.
static void survey_inner_block(Visitor *v, Block *block) {
    Survey *survey = v->data;
    survey->loop_depth++;
    survey_block(survey, block);
    survey->loop_depth--;
    survey->reason = "the host runs this map or operator";
    need_all(survey, block->yields);
}

static void need_operand(Visitor *v, Value **slot) { need(v->data, *slot); }

static void survey_control(Survey *survey, Stm *s) {
    survey->reason = s->kind == STM_IF ? "it chooses between kernels" : "it controls a host loop";
    need_all(survey, s->guards);
    if (s->kind == STM_IF) {
        need(survey, s->branch.condition);
        for (size_t a = 0; a < 2; a++) {
            survey_block(survey, s->branch.arms[a]);
            need_arrays(survey, s->branch.arms[a]->yields);
        }
        return;
    }
    Block *body = s->loop.body;
    need(survey, s->loop.count ? s->loop.count : body->params.at[s->loop.condition]);
    need_sizes(survey, body->params);
    need_arrays(survey, body->params);
    EACH (i, s->results) {
        Carrier *carrier = NEW(survey->arena, Carrier);
        *carrier = (Carrier){s, i};
        map_put(survey->arena, &survey->carriers, body->params.at[i], carrier);
    }
    survey->loop_depth++;
    survey_block(survey, body);
    survey->loop_depth--;
}

static void survey_stm(Survey *survey, Stm *s) {
    HostStm *host = NEW(survey->arena, HostStm);
    host->use = use_of(survey, s);
    if (host->use != HOST_CONTROL && host->use != HOST_OTHER)
        host->free = stm_free_values(survey->arena, s);
    map_put(survey->arena, &survey->found.stms, s, host);
    need_sizes(survey, s->results);
    if (s->kind == STM_INDEX) PUSH(survey->arena, &survey->reads, s);
    survey->reason = host->use == HOST_KERNEL ? "a kernel's width or operator depends on it"
                                              : "a statement that runs on the host uses it";
    Visitor launch = {.block = block_visit, .stm = need_for_launch, .data = survey};
    switch (host->use) {
    case HOST_GLUE:
    case HOST_COSTLY: break;
    case HOST_KERNEL:
        need_all(survey, s->guards);
        need_for_launch(&launch, s);
        block_visit(&launch, s->par.body);
        break;
    case HOST_WRITE:
        if (s->kind == STM_UPDATE) need(survey, s->update.array);
        break;
    case HOST_CONTROL: survey_control(survey, s); break;
    case HOST_OTHER:
        if (stm_has_host_blocks(survey->traits, s))
            stm_visit(&(Visitor){.use = need_operand, .block = survey_inner_block, .data = survey},
                      s);
        else
            need_all(survey, stm_free_values(survey->arena, s));
        break;
    }
}

static void survey_block(Survey *survey, Block *block) {
    EACH (i, block->stms) survey_stm(survey, block->stms.at[i]);
}

// A loop's result is left out: the host can read that once, after the loop. So is the next value of
// a loop's condition, which is computed wherever its operands are.
static void spread_need(Survey *survey, const Value *v) {
    survey->reason = map_get(&survey->needed, v);
    const Carrier *carrier = map_get(&survey->carriers, v);
    const HostStm *host = v->def ? map_get(&survey->found.stms, v->def) : NULL;
    if (carrier) {
        const Stm *loop = carrier->loop;
        need(survey, loop->loop.initial.at[carrier->position]);
        if (loop->loop.count || carrier->position != loop->loop.condition)
            need(survey, loop->loop.body->yields.at[carrier->position]);
    } else if (host && (host->use == HOST_GLUE || host->use == HOST_COSTLY)) {
        need_all(survey, host->free);
        need_all(survey, v->def->results);
    } else if (host && host->use == HOST_CONTROL && v->def->kind == STM_IF) {
        for (size_t a = 0; a < 2; a++)
            need(survey, v->def->branch.arms[a]->yields.at[value_position(v)]);
    }
}

static bool is_resident(const Survey *survey, const Value *v) {
    return map_get(&survey->found.resident, v) != NULL;
}

static void settle(Survey *survey, const Value *v) {
    if (!map_get(&survey->needed, v) && map_add(survey->arena, &survey->found.resident, v))
        survey->changed = true;
}

static void settle_block(Visitor *v, Block *block);

static void settle_crossings(Survey *survey, const Stm *s) {
    EACH (i, s->results) {
        Value *result = s->results.at[i];
        bool branches = s->kind == STM_IF;
        const Value *one = branches ? s->branch.arms[0]->yields.at[i] : s->loop.initial.at[i];
        const Value *other = (branches ? s->branch.arms[1] : s->loop.body)->yields.at[i];
        if (!is_resident(survey, one) && !is_resident(survey, other)) continue;
        if (map_get(&survey->needed, branches ? result : s->loop.body->params.at[i])) continue;
        map_add(survey->arena, &survey->found.carried, result);
        settle(survey, result);
        if (!branches) settle(survey, s->loop.body->params.at[i]);
    }
}

static void settle_stm(Visitor *v, Stm *s) {
    Survey *survey = v->data;
    const HostStm *host = map_get(&survey->found.stms, s);
    if (host->use == HOST_GLUE || host->use == HOST_COSTLY) {
        bool reads = stm_contains(s, STM_INDEX);
        EACH (i, host->free) reads |= is_resident(survey, host->free.at[i]);
        for (size_t r = 0; reads && r < s->results.len; r++) settle(survey, s->results.at[r]);
    } else if (stm_has_host_blocks(survey->traits, s)) {
        stm_visit(v, s);
        if (host->use == HOST_CONTROL) settle_crossings(survey, s);
    }
}

static void settle_block(Visitor *v, Block *block) {
    EACH (i, block->stms) settle_stm(v, block->stms.at[i]);
}

Residents residents_analyse(Program *p, const PlanTraits *t) {
    Survey survey = {.traits = t, .arena = t->arena, .answers.arena = t->arena};
    survey_block(&survey, p->init);
    EACH (i, p->functions) {
        Block *body = p->functions.at[i]->body;
        survey_block(&survey, body);
        survey.reason = "a result depends on it";
        need_all(&survey, body->yields);
        if (p->init->stms.len) need_all(&survey, block_free_values(t->arena, body));
    }
    while (survey.pending.len) spread_need(&survey, survey.pending.at[--survey.pending.len]);
    EACH (i, survey.reads) {
        const char *reason = map_get(&survey.needed, survey.reads.at[i]->results.at[0]);
        if (reason)
            program_remark(p, survey.reads.at[i]->span, "host",
                           "the host waits for this value, since %s", reason);
    }
    Visitor v = {.block = settle_block, .data = &survey};
    do {
        survey.changed = false;
        settle_block(&v, p->init);
        EACH (i, p->functions) settle_block(&v, p->functions.at[i]->body);
    } while (survey.changed);
    return survey.found;
}
