// api_entries.c: the functions of a library's entry points, and their entries in the manifest.
#include <string.h>

#include "backend_gpu/emit/api.h"
#include "backend_gpu/emit/entries.h"

static ApiEntry describe_entry(Api *api, ImpFunction *f, size_t index) {
    const EntrySignature *entry = f->entry;
    ApiEntry described = {f, entry, index,
                          .is_in_parts = entry->returns_tuple && api->e->options->tuples_in_parts};
    EACH (i, entry->params) {
        EntryValue param = entry->params.at[i];
        PUSH(api->arena, &described.params,
             (ApiParameter){param.name ? param.name : api_text(api, "v%zu", i),
                            listed_type(&api->list, param.type)});
    }
    const ListedType *whole = listed_result(&api->list, entry);
    if (!described.is_in_parts) PUSH(api->arena, &described.outputs, (ApiParameter){"out", whole});
    for (size_t i = 0; described.is_in_parts && i < whole->fields.len; i++)
        PUSH(api->arena, &described.outputs,
             (ApiParameter){api_text(api, "out%zu", i), whole->fields.at[i]});
    return described;
}

static void put_manifest_outputs(Api *api, const ApiEntry *e) {
    bool as_list = api->e->options->tuples_in_parts, all_unique = e->entry->results.len > 0;
    EACH (i, e->entry->results) all_unique &= e->entry->results.at[i].unique;
    text_put(api->manifest, as_list ? "\"outputs\": [" : "\"output\": ");
    EACH (i, e->outputs) {
        bool unique = e->is_in_parts ? e->entry->results.at[i].unique : all_unique;
        api_manifest_pair(api, i ? ", {" : "{", "type", e->outputs.at[i].type->name);
        text_format(api->manifest, ", \"unique\": %s}", unique ? "true" : "false");
    }
    if (as_list) text_char(api->manifest, ']');
}

static void put_manifest_item(Api *api, size_t position, const char *text) {
    if (position) text_put(api->manifest, ", ");
    text_json_string(api->manifest, text);
}

static void put_manifest_entry(Api *api, const ApiEntry *e, const char *c_name) {
    text_put(api->manifest, e->index ? ",\n    " : "\n    ");
    text_json_string(api->manifest, e->entry->name);
    api_manifest_pair(api, ": {", "cfun", c_name);
    if (e->entry->doc) api_manifest_pair(api, ",\n      ", "doc", e->entry->doc);
    text_put(api->manifest, ",\n      \"inputs\": [");
    EACH (i, e->params) {
        api_manifest_pair(api, i ? ", {" : "{", "name", e->params.at[i].name);
        api_manifest_pair(api, ", ", "type", e->params.at[i].type->name);
        text_format(api->manifest, ", \"unique\": %s}",
                    e->entry->params.at[i].unique ? "true" : "false");
    }
    text_put(api->manifest, "],\n      ");
    put_manifest_outputs(api, e);
    text_put(api->manifest, ",\n      \"tuning_params\": [");
    Reach reach = reach_of(api->e, &e->function->body);
    EACH (i, reach.sizes) put_manifest_item(api, i, reach.sizes.at[i]->name);
    text_put(api->manifest, "], \"attributes\": [");
    EACH (i, e->entry->attributes) put_manifest_item(api, i, e->entry->attributes.at[i]);
    text_put(api->manifest, "]}");
}

static void put_entry_comment(Api *api, const EntrySignature *entry) {
    Text *out = &api->prototypes;
    text_char(out, '\n');
    api_comment(out, entry->doc);
    if (entry->doc && entry->declaration) text_put(out, "//\n");
    if (entry->declaration) api_comment(out, api_text(api, "entry %s", entry->declaration));
    EACH (i, entry->params) {
        EntryValue param = entry->params.at[i];
        if (!param.unique) continue;
        const char *name = param.name ? param.name : api_text(api, "v%zu", i);
        api_comment(out, api_text(api, "It consumes %s, which may then only be freed.", name));
    }
}

// Futhark writes a prime in a name as "zq".
static void alias_primed_name(Api *api, const char *name) {
    if (!strchr(name, '\'')) return;
    Text encoded = {.arena = api->arena};
    for (const char *at = name; *at; at++) {
        if (*at == '\'' || *at == 'z')
            text_put(&encoded, *at == 'z' ? "zz" : "zq");
        else
            text_char(&encoded, *at);
    }
    api_alias(api, api_text(api, "entry_%s", identifier_from(api->e->c, encoded.at)),
              LAST(api->declared));
}

static void write_entry(Api *api, const ApiEntry *e) {
    Namer names = api_parameter_namer(api);
    Text outputs = {.arena = api->arena}, places = {.arena = api->arena};
    EACH (i, e->outputs) {
        Name name = namer_fresh(&names, e->outputs.at[i].name);
        text_format(&outputs, ", %s*%s", api_spelling(api, e->outputs.at[i].type)->c_type, name);
        text_format(&places, "%s, ", name);
    }
    ApiArguments arguments = api_arguments(api, &names, e->params.at, e->params.len);
    const char *out =
        e->is_in_parts ? api_text(api, "(void *[]){%sNULL}", text_string(&places)) : "out";
    put_entry_comment(api, e->entry);
    const char *c_name =
        api_open(api, "int ", api_text(api, "entry_%s", e->entry->name),
                 api_text(api, CONTEXT "%s%s", text_string(&outputs), arguments.parameters));
    api_write_direct_call(api, e, arguments.names);
    line(&api->source, "return arr_api_call%s((ArrLibrary *)ctx, &arr_entries[%n], %s, %s);",
         e->is_in_parts ? "_in_parts" : "", e->index, out, arguments.array);
    line_close(&api->source);
    alias_primed_name(api, e->entry->name);
    put_manifest_entry(api, e, c_name);
}

void api_write_entries(Api *api) {
    size_t count = 0;
    EACH (i, api->e->program->functions) {
        ImpFunction *f = api->e->program->functions.at[i];
        if (!f->entry) continue;
        ApiEntry entry = describe_entry(api, f, count++);
        write_entry(api, &entry);
    }
}
