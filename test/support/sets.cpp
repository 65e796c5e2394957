#include "support/sets.h"

#include "core/exact/stored_set.h"

namespace hll::test {

Stored set_of(const Members& members) {
  const auto bytes = [](const std::string& value) {
    return Bytes{reinterpret_cast<const uint8_t*>(value.data()), value.size()};
  };
  Arena arena;
  Sketch sketch(&arena);
  ExactSet& set = sketch.as_set();
  for (const int64_t id : members.integers) set.part(MemberKind::kInteger).add_integer(id);
  for (const std::string& id : members.uuids) set.part(MemberKind::kUuid).add_uuid(bytes(id).data);
  for (const std::string& id : members.texts) set.part(MemberKind::kText).add_text(bytes(id));
  return store(sketch);
}

Members members_of(const Stored& stored) {
  Members members;
  const View view = view_of(stored);
  if (!view.has_content()) return members;
  stored_set::Sections sections{};
  require(stored_set::parse(view.body, &sections));
  for (const stored_set::Section& section : sections) {
    stored_set::Reader reader(section);
    if (section.kind == MemberKind::kInteger) {
      for (stored_set::Reader::Chunk chunk{}; reader.next(&chunk);) {
        chunk.for_each_low(
            [&](uint32_t low) { members.integers.insert(id_in(chunk.number, low)); });
      }
    } else {
      auto& values = section.kind == MemberKind::kUuid ? members.uuids : members.texts;
      for (Bytes value{}; reader.next(&value);) values.emplace(value.data, value.data + value.size);
    }
    require(reader.status());
  }
  return members;
}

}  // namespace hll::test
