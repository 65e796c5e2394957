// The inner rows of a hash join, by their keys. Rows that are alike apart from their keys are kept
// once, so a dimension table takes little more than its keys.
#pragma once

#include "pg/batch/rows/key_table.h"

namespace hll::pg {

class JoinTable {
 public:
  // Where a search for a key's rows has got to, or 0 at their end.
  using Match = uint32;

  // The batches that it takes have the keys, and then those columns. It keeps only a key's
  // first row unless `keeps_all`.
  JoinTable(Key* keys, int key_count, const List* columns, bool keeps_all, size_t memory_limit);

  // No key may be NULL. Returns the rows that it has no room for, written to `refused`. It takes at
  // least one row.
  Rows add(const Batch& batch, uint16* refused);
  bool is_empty() const { return keys_.size() == 0; }
  void clear();

  // `kinds` are those of the searching side.
  void find(Key* kinds, const Vector* keys, int count, Match* matches);
  // Of the last add() or find().
  uint32 hash_of_row(int row) const { return keys_.hash_of_row(row); }

  // Gives one row, and moves on to the key's next.
  KeyTable::Handle take(Match& match) const {
    const Link link = (match & kIsLink) == 0 ? Link{match, 0} : links_[match & ~kIsLink];
    match = link.next;
    return link.row;
  }
  Vector column(int index, const KeyTable::Handle* rows, int count, VectorBuffer* into) const;

  bool has_duplicates() const { return link_count_ > 0; }
  bool has_large_values() const { return has_large_values_; }
  size_t memory() const { return keys_.memory() + rows_.memory(); }
  int slot_count() const { return static_cast<int>(keys_.slot_count()); }

 private:
  // A match is a key's last row itself, or with this bit the number of a link.
  static constexpr Match kIsLink = 1U << 31U;
  struct Link {
    KeyTable::Handle row;
    Match next;
  };

  void link(Match& match, KeyTable::Handle row);

  int key_count_;
  int column_count_;
  Key* columns_;
  bool keeps_all_;
  size_t memory_limit_;
  KeyTable keys_;
  KeyTable rows_;
  Link* links_ = nullptr;
  size_t link_count_ = 0;
  size_t link_capacity_ = 0;
  bool has_nulls_ = false;
  bool has_large_values_ = false;
};

}  // namespace hll::pg
