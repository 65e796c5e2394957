// Goes through the members of one kind in a stored set, in ascending order.
#pragma once

#include "core/exact/stored_set.h"

#include "pg/values/member_type.h"

namespace hll::pg {

// The view of an hll that must be an exact set, or empty.
View set_in(Datum stored);

class SetMembers {
 public:
  // The view is of a set, or has no content. Its bytes must last.
  SetMembers(const View& view, MemberType type);

  // Whether it has members of other kinds alone.
  bool has_only_others() const { return has_only_others_; }
  // False at the end. A value is made in the current context.
  bool next(Datum* value);

 private:
  bool next_integer(Datum* value);

  MemberType type_;
  stored_set::Reader reader_{{}};
  bool has_only_others_ = false;
  stored_set::Reader::Chunk chunk_{};
  size_t position_ = 0;  // Among the chunk's offsets or bits.
};

}  // namespace hll::pg
