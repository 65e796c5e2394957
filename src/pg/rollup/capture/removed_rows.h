// The hashes of the rows that this transaction has retired, by which it knows one that it puts
// back.
#pragma once

#include "pg/support/pg.h"

namespace hll::pg {

bool has_removed_rows();
void note_removed_row(uint64 hash);
// True if such a row was removed and has not been put back yet. It then has been.
bool put_back_row(uint64 hash);

// For when that subtransaction, with those within it, is rolled back.
void undo_removed_rows(SubTransactionId subtransaction);
// At the transaction's end, which frees their memory.
void forget_removed_rows();

}  // namespace hll::pg
