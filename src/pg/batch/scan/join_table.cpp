#include "pg/batch/scan/join_table.h"
#include "pg/support/nodes.h"

namespace hll::pg {
JoinTable::JoinTable(Key* keys, int key_count, const List* columns, bool keeps_all,
                     size_t memory_limit)
    : key_count_(key_count),
      column_count_(list_length(columns)),
      columns_(Key::for_images_of(columns)),
      keeps_all_(keeps_all),
      // Far below what handles and links can number.
      memory_limit_(std::min<size_t>(memory_limit, size_t{4} << 30U)),
      keys_(keys, key_count, sizeof(Match), memory_limit),
      rows_(columns_, column_count_, 0, memory_limit) {}

void JoinTable::clear() {
  keys_.clear();
  rows_.clear();
  links_ = nullptr;
  link_count_ = link_capacity_ = 0;
  has_nulls_ = has_large_values_ = false;
}

void JoinTable::link(Match& match, KeyTable::Handle row) {
  if (link_count_ == link_capacity_) {
    link_capacity_ += link_capacity_ / 4 + kBatchRows;
    links_ = links_ == nullptr
                 ? allocate<Link>(arena_of(keys_.context()), link_capacity_)
                 : static_cast<Link*>(repalloc_huge(links_, link_capacity_ * sizeof(Link)));
  }
  links_[link_count_] = {row, match};
  match = link_count_++ | kIsLink;
}

Rows JoinTable::add(const Batch& batch, uint16* refused) {
  const Rows all = Rows::first(batch.count);
  const bool has_room = is_empty() || memory() < memory_limit_;
  KeyTable::Entry keys[kBatchRows];
  keys_.find(batch.columns, batch.count, has_room ? KeyTable::kUnlimited : KeyTable::kClosed, keys);
  if (!has_room) {
    return all.where(refused, [&](int row) { return keeps_all_ || keys[row] == keys_.blank(); });
  }
  const Vector* columns = batch.columns + key_count_;
  KeyTable::Entry unused[kBatchRows];
  rows_.find(columns, batch.count, KeyTable::kUnlimited, unused);
  for (const int row : all) {
    Match& match = *reinterpret_cast<Match*>(keys[row]);
    if (match == 0) {
      match = rows_.handle_of_row(row);
    } else if (keeps_all_) {
      link(match, rows_.handle_of_row(row));
    }
  }
  for (int i = 0; i < column_count_; ++i) {
    has_nulls_ |= columns[i].nulls != nullptr;
    const Storage storage = columns_[i].storage();
    for (int row = 0; !storage.by_value && row < batch.count; ++row) {
      has_large_values_ |= !columns[i].is_null(row) && storage.is_large(columns[i].values[row]);
    }
  }
  return {refused, 0};
}

void JoinTable::find(Key* kinds, const Vector* keys, int count, Match* matches) {
  KeyTable::Entry entries[kBatchRows];
  keys_.find_by(kinds, keys, count, KeyTable::kClosed, entries);
  // The blank entry has no match.
  for (int row = 0; row < count; ++row) {
    matches[row] = *reinterpret_cast<const Match*>(entries[row]);
  }
}

Vector JoinTable::column(int index, const KeyTable::Handle* rows, int count,
                         VectorBuffer* into) const {
  rows_.get_keys(index, rows, count, has_nulls_, into);
  return into->vector(has_nulls_);
}

}  // namespace hll::pg
