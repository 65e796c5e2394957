#include "pg/routing/member_rows.h"

#include "pg/routing/route.h"
#include "pg/support/datum.h"
#include "pg/support/scratch.h"

namespace hll::pg {

MemberRows::MemberRows(TupleDesc shape)
    : shape_(shape),
      type_(MemberType::required_of(TupleDescAttr(shape, kMemberPosition)->atttypid,
                                    TupleDescAttr(shape, kMemberPosition)->attcollation)),
      set_context_(HLL_NEW_CONTEXT("hll listed set")),
      batch_context_(HLL_NEW_CONTEXT("hll members")),
      buffers_(allocate_zeroed<VectorBuffer>(shape->natts)),
      columns_(allocate_zeroed<Vector>(shape->natts)) {}

void MemberRows::start(const Batch& rows) {
  rows_ = rows;
  row_ = 0;
  members_.reset();
}

void MemberRows::open_row() {
  MemoryContextReset(set_context_);
  const Vector sets = rows_.columns[kMemberPosition];
  in_context(set_context_, [&] {
    members_.emplace(sets.is_null(row_) ? View{} : set_in(sets.values[row_]), type_);
  });
  owes_null_ = DatumGetInt64(rows_.columns[kValueCountPosition].values[row_]) <
               DatumGetInt64(rows_.columns[kEventCountPosition].values[row_]);

  row_bytes_ = 0;
  for (int i = kMemberPosition + 1; i < shape_->natts; ++i) {
    const Storage storage = Storage::of(TupleDescAttr(shape_, i));
    if (storage.by_value || rows_.columns[i].is_null(row_)) continue;
    row_bytes_ += storage.detoasted_size_of(rows_.columns[i].values[row_]);
  }
}

bool MemberRows::add_members() {
  VectorBuffer& members = buffers_[kMemberPosition];
  const bool is_text = type_.kind() == MemberKind::kText;
  for (; count_ < kBatchRows && bytes_ <= kColumnBytes; ++count_, bytes_ += row_bytes_) {
    if (!members_.has_value()) return true;
    const bool is_null = !members_->next(&members.values[count_]);
    members.nulls[count_] = is_null;
    if (is_null) {
      members_.reset();
      if (!owes_null_) return true;
      has_null_member_ = true;
    } else if (is_text) {
      bytes_ += VARSIZE_ANY(DatumGetPointer(members.values[count_]));
    }
  }
  return false;
}

void MemberRows::repeat_other_columns(int first, int count) {
  for (int i = kMemberPosition + 1; i < shape_->natts; ++i) {
    std::fill_n(buffers_[i].values + first, count, rows_.columns[i].values[row_]);
    std::fill_n(buffers_[i].nulls + first, count, rows_.columns[i].is_null(row_));
  }
}

bool MemberRows::next(Batch* batch) {
  CHECK_FOR_INTERRUPTS();
  MemoryContextReset(batch_context_);
  count_ = 0;
  bytes_ = 0;
  has_null_member_ = false;
  for (bool has_room = true; has_room && row_ < rows_.count;) {
    if (!members_.has_value()) open_row();
    const int first = count_;
    in_context(batch_context_, [&] { has_room = add_members(); });
    repeat_other_columns(first, count_ - first);
    if (!members_.has_value()) ++row_;
  }
  if (count_ == 0) return false;

  for (int i = 0; i < shape_->natts; ++i) {
    columns_[i] = buffers_[i].vector(i == kMemberPosition ? has_null_member_
                                                          : rows_.columns[i].nulls != nullptr);
  }
  *batch = {columns_, count_};
  return true;
}

}  // namespace hll::pg
