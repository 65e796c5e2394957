#include "pg/values/set_members.h"
#include "pg/support/datum.h"

namespace hll::pg {

View set_in(Datum stored) {
  const View view = view_of(stored);
  if (is_estimate(view.kind)) report_error(fail(Fault::kNotASet));
  return view;
}

SetMembers::SetMembers(const View& view, MemberType type) : type_(type) {
  if (!view.has_content()) return;
  stored_set::Sections sections{};
  check(stored_set::parse(view.body, &sections));
  has_only_others_ = true;
  for (const stored_set::Section& section : sections) {
    if (section.kind != type.kind()) continue;
    reader_ = stored_set::Reader(section);
    has_only_others_ = false;
  }
}

bool SetMembers::next_integer(Datum* value) {
  for (uint32_t low = 0;; position_ = 0) {
    if (chunk_.next_low(&position_, &low)) {
      *value = type_.datum_of(id_in(chunk_.number, low));
      return true;
    }
    if (!reader_.next(&chunk_)) return false;
  }
}

bool SetMembers::next(Datum* value) {
  if (type_.kind() == MemberKind::kInteger) {
    if (next_integer(value)) return true;
  } else if (Bytes bytes{}; reader_.next(&bytes)) {
    *value = type_.datum_of(bytes);
    return true;
  }
  check(reader_.status());
  return false;
}

}  // namespace hll::pg
