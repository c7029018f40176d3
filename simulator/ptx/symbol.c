// symbol.c: PTX's nested scopes, as a stack of symbols with hash chains through it.
#include "simulator/ptx/reader.h"

#include <stdlib.h>
#include <string.h>

static uint64_t hash_name(Slice name) {
    uint64_t hash = 0;
    for (int i = 0; i < name.length; i++) hash = hash * 257 + (unsigned char)name.at[i];
    return hash;
}

Symbol *symbol_declare(Reader *r, Slice name, SymbolKind kind) {
    Symbol *symbol = POOL_NEW(&r->scratch, Symbol, 1);
    APPEND(&r->scratch, &r->symbols, symbol);
    uint32_t *head = table_slot(&r->scratch, &r->symbol_heads, hash_name(name));
    *symbol = (Symbol){.name = name, .kind = kind, .shadowed = *head, .depth = r->symbols.len - 1};
    *head = (uint32_t)r->symbols.len;
    return symbol;
}

// The innermost symbol called `name`, counted from 1. With a `member` it must be a range that has
// it.
static uint32_t innermost(const Reader *r, Slice name, const uint32_t *member) {
    uint32_t position = table_get(&r->symbol_heads, hash_name(name));
    while (position) {
        const Symbol *symbol = r->symbols.at[position - 1];
        if (symbol->name.length == name.length &&
            (member ? *member < symbol->range : !symbol->range) &&
            memcmp(symbol->name.at, name.at, (size_t)name.length) == 0)
            break;
        position = symbol->shadowed;
    }
    return position;
}

Symbol *symbol_find(const Reader *r, Slice name, uint32_t *member) {
    Slice stem = name;
    uint32_t number = 0;
    for (uint32_t weight = 1; stem.length > 1 && weight <= 100000000; weight *= 10) {
        unsigned digit = (unsigned)(stem.at[stem.length - 1] - '0');
        if (digit > 9) break;
        number += digit * weight;
        stem.length--;
    }
    uint32_t whole = innermost(r, name, NULL);
    uint32_t ranged = stem.length < name.length ? innermost(r, stem, &number) : 0;
    if (member) *member = ranged > whole ? number : 0;
    return whole || ranged ? r->symbols.at[MAX(whole, ranged) - 1] : NULL;
}

void symbols_drop(Reader *r, size_t kept) {
    while (r->symbols.len > kept) {
        const Symbol *symbol = r->symbols.at[--r->symbols.len];
        *table_slot(&r->scratch, &r->symbol_heads, hash_name(symbol->name)) = symbol->shadowed;
    }
}
