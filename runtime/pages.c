// pages.c: serves the host's reads of single elements from copies of pages, so that a loop or a
// recursion over device data does not pay a transfer for each.
//
// A block's first reads are plain. After those it gets an `edition`, a number that names its
// present contents, and each copied page is tagged with that. Whatever may change the block ends
// the edition.
#include <stdlib.h>
#include <string.h>

#include "runtime/context.h"

enum { ARR_PAGE_BYTES = 1 << 14, ARR_PAGE_SLOTS = 1 << 10, ARR_PLAIN_READS = 2 };

typedef struct {
    uint64_t edition;
    int64_t start, end;
    char *bytes;
} ArrPage;

struct ArrPages {
    ArrPage slots[ARR_PAGE_SLOTS];
};

static ArrPage *page_slot(const ArrContext *ctx, const ArrBlock *block, int64_t offset) {
    const uint64_t spread = 0x9e3779b1; // Keeps the first pages of different blocks apart.
    uint64_t number = block->edition * spread + (uint64_t)offset / ARR_PAGE_BYTES;
    return &ctx->common->pages->slots[number % ARR_PAGE_SLOTS];
}

static bool page_holds(const ArrPage *page, const ArrBlock *block, int64_t offset, int64_t bytes) {
    return page->edition == block->edition && page->start <= offset && bytes <= page->end - offset;
}

// Between calls the application may have changed any block.
static bool has_edition(const ArrContext *ctx, const ArrBlock *block) {
    return block->edition > ctx->common->last_outdated_edition;
}

static ArrStatus page_fetch(ArrContext *ctx, ArrPage *page, const ArrBlock *block, int64_t offset) {
    page->edition = 0;
    page->start = offset - offset % ARR_PAGE_BYTES;
    int64_t rest = block->bytes - page->start;
    page->end = page->start + (rest < ARR_PAGE_BYTES ? rest : ARR_PAGE_BYTES);
    ArrStatus status = arr_read(ctx, page->bytes, block, page->start, page->end - page->start);
    if (status == ARR_OK) page->edition = block->edition;
    return status;
}

// NULL if the read is to be plain, as it also is when memory for copies is lacking.
static ArrPage *page_for_read(ArrContext *ctx, ArrBlock *block, int64_t offset) {
    ArrCommon *common = ctx->common;
    if (!has_edition(ctx, block)) {
        block->edition = ++common->last_edition;
        block->plain_reads = 0;
    }
    if (block->plain_reads < ARR_PLAIN_READS) {
        block->plain_reads++;
        return NULL;
    }
    if (!common->pages) common->pages = calloc(1, sizeof *common->pages);
    ArrPage *page = common->pages ? page_slot(ctx, block, offset) : NULL;
    if (page && !page->bytes) page->bytes = malloc(ARR_PAGE_BYTES);
    return page && page->bytes ? page : NULL;
}

static bool is_device_element(const ArrBlock *block, int64_t offset, int64_t bytes) {
    return block && !block->host && offset >= 0 && offset <= block->bytes - bytes;
}

ArrStatus arr_read_element(ArrContext *ctx, void *to, ArrBlock *from, int64_t offset,
                           int64_t bytes) {
    ArrPage *page =
        is_device_element(from, offset, bytes) ? page_for_read(ctx, from, offset) : NULL;
    if (!page) return arr_read(ctx, to, from, offset, bytes);
    ArrStatus status =
        page_holds(page, from, offset, bytes) ? ARR_OK : page_fetch(ctx, page, from, offset);
    if (status == ARR_OK) memcpy(to, page->bytes + (offset - page->start), (size_t)bytes);
    return status;
}

ArrStatus arr_write_element(ArrContext *ctx, ArrBlock *to, int64_t offset, const void *from,
                            int64_t bytes) {
    uint64_t edition = to ? to->edition : 0;
    ArrStatus status = arr_write(ctx, to, offset, from, bytes);
    if (status != ARR_OK || !edition) return status;
    to->edition = edition;
    ArrPage *page = ctx->common->pages ? page_slot(ctx, to, offset) : NULL;
    if (page && page_holds(page, to, offset, bytes))
        memcpy(page->bytes + (offset - page->start), from, (size_t)bytes);
    return ARR_OK;
}

void arr_pages_free(ArrCommon *common) {
    for (int i = 0; common->pages && i < ARR_PAGE_SLOTS; i++) free(common->pages->slots[i].bytes);
    free(common->pages);
    common->pages = NULL;
}
