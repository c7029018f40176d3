// layout.c: orders a function's basic blocks so that only loops jump backwards, and each loop's
// blocks stand together. A diverged warp always runs its earliest lanes, so in this order its lanes
// meet again where their paths do. The compiler's own order puts cold blocks last, which would not.
#include "simulator/ptx/reader.h"

#include <assert.h>
#include <string.h>

enum { NO_BLOCK = -1 };

typedef struct {
    uint32_t first, end; // In the old code.
    int next[2];         // Where it falls through to, and where it branches to.
    int header;          // Of the innermost loop around it; a header's is that of the loop outside.
    int depth;           // On the search path, counted from 1; 0 when off it.
    int tried;
    bool visited;
    int first_member, sibling; // The blocks directly in its loop, in reverse postorder.
    uint32_t placed;
} BasicBlock;

typedef LIST(BasicBlock) Blocks;

static bool falls_through(const Instr *in) {
    bool leaves = in->flow == FLOW_BRANCH || in->flow == FLOW_RETURN || in->flow == FLOW_EXIT;
    return !leaves || in->guard != PREDICATE_TRUE;
}

static Blocks find_blocks(Reader *r, const Function *f) {
    const Instr *code = r->module->code.at;
    int *starting = POOL_NEW(&r->scratch, int, f->end - f->first + 1);
    starting[0] = true;
    for (uint32_t i = f->first; i < f->end; i++) {
        if (code[i].flow == FLOW_BRANCH) starting[code[i].target - f->first] = true;
        if (code[i].flow == FLOW_BRANCH || !falls_through(&code[i]))
            starting[i + 1 - f->first] = true;
    }
    Blocks blocks = {0};
    for (uint32_t i = f->first; i < f->end; i++) {
        if (starting[i - f->first])
            APPEND(&r->scratch, &blocks,
                   (BasicBlock){i, .header = NO_BLOCK, .first_member = NO_BLOCK});
        starting[i - f->first] = (int)blocks.len - 1;
        blocks.at[blocks.len - 1].end = i + 1;
    }
    EACH (b, blocks) {
        const Instr *last = &code[blocks.at[b].end - 1];
        blocks.at[b].next[0] = falls_through(last) ? (int)b + 1 : NO_BLOCK;
        blocks.at[b].next[1] =
            last->flow == FLOW_BRANCH ? starting[last->target - f->first] : NO_BLOCK;
    }
    return blocks;
}

// Records that `block` is in the loop of `header`, keeping its chain of headers sorted by depth.
// This is the one-pass loop finder of Wei, Mao, Zou and Chen, which also takes irreducible loops.
static void join_loop(BasicBlock *blocks, int block, int header) {
    while (header != NO_BLOCK && block != header) {
        int inner = blocks[block].header;
        if (inner == NO_BLOCK || blocks[inner].depth < blocks[header].depth) {
            blocks[block].header = header;
            block = header;
            header = inner;
        } else {
            block = inner;
        }
    }
}

// Searches depth first from the entry. Returns the blocks reached, in postorder.
static int *find_loops(Reader *r, Blocks list, int *reached) {
    BasicBlock *blocks = list.at;
    int *path = POOL_NEW(&r->scratch, int, list.len),
        *postorder = POOL_NEW(&r->scratch, int, list.len);
    assert(blocks); // Every function ends with a return.
    int depth = blocks[0].depth = blocks[0].visited = 1;
    while (depth > 0) {
        int at = path[depth - 1];
        if (blocks[at].tried == 2) {
            postorder[(*reached)++] = at;
            blocks[at].depth = 0;
            if (--depth > 0) join_loop(blocks, path[depth - 1], blocks[at].header);
            continue;
        }
        int to = blocks[at].next[1 - blocks[at].tried++];
        if (to != NO_BLOCK && !blocks[to].visited) {
            path[depth++] = to;
            blocks[to].depth = depth;
            blocks[to].visited = true;
            continue;
        }
        while (to != NO_BLOCK && !blocks[to].depth) to = blocks[to].header;
        join_loop(blocks, at, to);
    }
    return postorder;
}

// Lists each block before the members of its loop, and those before its siblings.
static int *nest_loops(Reader *r, BasicBlock *blocks, const int *postorder, int count) {
    int outermost = NO_BLOCK;
    for (int i = 0; i < count; i++) {
        BasicBlock *b = &blocks[postorder[i]];
        int *members = b->header == NO_BLOCK ? &outermost : &blocks[b->header].first_member;
        b->sibling = *members;
        *members = postorder[i];
    }
    int *order = POOL_NEW(&r->scratch, int, (size_t)count + 1);
    for (int i = 0, at = outermost; i < count; i++) {
        order[i] = at;
        if (blocks[at].first_member != NO_BLOCK) {
            at = blocks[at].first_member;
            continue;
        }
        while (blocks[at].sibling == NO_BLOCK && blocks[at].header != NO_BLOCK)
            at = blocks[at].header;
        at = blocks[at].sibling;
    }
    order[count] = NO_BLOCK;
    return order;
}

void lay_out_blocks(Reader *r, Function *f) {
    Module *module = r->module;
    Blocks blocks = find_blocks(r, f);
    int count = 0;
    const int *postorder = find_loops(r, blocks, &count);
    const int *order = nest_loops(r, blocks.at, postorder, count);
    Instr *old = pool_take(&r->scratch, f->end - f->first, sizeof *old);
    memcpy(old, module->code.at + f->first, (f->end - f->first) * sizeof *old);
    module->code.len = f->first;
    for (int i = 0; i < count; i++) {
        BasicBlock *b = &blocks.at[order[i]];
        b->placed = (uint32_t)module->code.len;
        Instr in = {0};
        for (uint32_t at = b->first; at < b->end; at++) {
            in = old[at - f->first];
            if (in.flow == FLOW_BRANCH) in.target = (uint32_t)b->next[1];
            APPEND(&module->pool, &module->code, in);
        }
        if (b->next[0] == NO_BLOCK || b->next[0] == order[i + 1]) continue;
        Instr jump = {.flow = FLOW_BRANCH, .location = in.location, .ptx_line = in.ptx_line};
        jump.target = (uint32_t)b->next[0];
        APPEND(&module->pool, &module->code, jump);
    }
    f->end = (uint32_t)module->code.len;
    for (Instr *in = module->code.at + f->first; in < module->code.at + f->end; in++)
        if (in->flow == FLOW_BRANCH) in->target = blocks.at[in->target].placed;
}
