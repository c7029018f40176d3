// row_team.h: runs the body of a map with a team of lanes for each row, as its RowLayout says. All
// teams of a block take the same way through the code, so that they meet at its barriers; a team
// that has no row, or is in the other arm of an `if`, is not *active* and does nothing on the way.
#ifndef ARRC_LOWER_ROWS_ROW_TEAM_H
#define ARRC_LOWER_ROWS_ROW_TEAM_H

#include "backend_gpu/lower/kernel/team.h"
#include "backend_gpu/lower/rows/row_layout.h"

// A row in registers: lane l holds vectors l, l + lanes, ... of each array, one item in each slot.
// If an operator needs the items in order, each warp holds one stretch of the row in that way.
typedef struct {
    size_t vector;
    ImpExp *slots; // On the host; NULL if the row is in shared memory instead.
    ImpExp *even;  // On the host: the width is a whole number of vectors. If not, a vector is 1.
    ImpExp
        *sector; // On the host: the items in a sector, or 1 if the row has no room to be shifted.
    // In the kernel, as i32: the lanes that share a stretch, and the item that its first place is
    // for. That is negative if the row starts within a sector, so that accesses take whole ones.
    ImpExp *lanes, *lane, *start;
    ImpExp *skipped, *filled; // This lane's slots from the one up to the other have items.
    Values arrays;
    VEC(ImpVar *) memory;
} Registers;

typedef struct {
    const RowLayout *layout;
    Nest *nest;
    Lowering *l;
    ImpBuilder *b;
    Team *team;
    ImpExp *active;
    bool unsynced; // Shared memory may have been used since the last barrier.
    Registers registers;
} Row;

// In a kernel whose team has entered its row.
void row_run(Row *r);
// The elements that a slab holds for each row, on the host.
ImpExp *row_slab_size(Lowering *l, const Room *slab);

// What row_team.c, row_sweep.c and row_registers.c share.

// Runs its body as user code, in the lanes where `condition` holds.
#define ROW_USER_CODE(r, condition)                                                                \
    GEN_IF ((r)->b, condition)                                                                     \
        for (bool once = (nest_open_user_code((r)->nest), true); once;                             \
             nest_close_user_code((r)->nest), once = false)

// A barrier, if one is due. After it, either all lanes have failed or none has.
void row_sync(Row *r);
// The room of `key`, as an array of this shape.
ArrayRef row_room(const Row *r, const Value *key, size_t rank, ImpExp **dims);
ArrayRef row_output(const Row *r, const Value *v);
// The lanes share the copying. It has no barrier.
void row_copy(Row *r, ArrayRef to, ArrayRef from, ImpExp *wanted);
void row_sweep(Row *r, Stm *par);
// Binds a par's reductions to the totals of each lane's `own`.
void row_bind_totals(Row *r, const Stm *par, const Operator *op, ImpExps own);
// The part of an input that the row reads, and whether the array has that part.
ArrayRef row_input_part(const Row *r, const RowInput *input, ImpExp **exists);

void registers_start(Row *r);
void registers_load(Row *r, const RowInput *input);
void registers_sweep(Row *r, Stm *par);
bool registers_store(Row *r, const Value *v, ArrayRef place); // False if they do not hold it.

#endif
