// Walks the stored form in place. PostgreSQL's iterator needs an aligned copy, and takes longer
// than the hashing does.
#include "core/hash/value_hash.h"

#include "pg/support/datum.h"
#include "pg/values/jsonb_hash.h"
#include "pg/values/numeric_hash.h"
#include "pg/values/text_hash.h"

extern "C" {
#include "utils/jsonb.h"
}

namespace hll::pg {
namespace {

uint64_t hash_container(const uint8_t* container);

// Reads a container's children in order, from any of them.
class Children {
 public:
  Children(const uint8_t* container, size_t count)
      : entry_(container + sizeof(uint32)), data_(entry_ + count * sizeof(JEntry)) {}

  void skip(size_t count) {
    for (size_t i = 0; i < count; ++i) advance();
  }

  uint64_t hash_next() {
    const uint32 start = end_;
    const JEntry entry = advance();
    if (JBE_ISSTRING(entry)) return hash_characters({data_ + start, end_ - start});
    if (JBE_ISBOOL(entry)) return hash_word(ValueClass::kBoolean, JBE_ISBOOL_TRUE(entry));
    if (JBE_ISNULL(entry)) return hash_word(ValueClass::kJsonNull, 0);
    const uint8_t* padded = data_ + INTALIGN(start);
    if (JBE_ISCONTAINER(entry)) return hash_container(padded);
    const uint8_t* number = padded + (VARATT_IS_1B(padded) ? VARHDRSZ_SHORT : VARHDRSZ);
    return hash_numeric_bytes({number, static_cast<size_t>(data_ + end_ - number)});
  }

 private:
  JEntry advance() {
    const auto entry = load_native<JEntry>(entry_);
    entry_ += sizeof entry;
    JBE_ADVANCE_OFFSET(end_, entry);
    return entry;
  }

  const uint8_t* entry_;
  const uint8_t* data_;
  uint32 end_ = 0;
};

uint64_t hash_container(const uint8_t* container) {
  check_stack_depth();
  const auto header = load_native<uint32>(container);
  const size_t count = header & JB_CMASK;
  if ((header & JB_FOBJECT) != 0) {
    Children keys(container, 2 * count);
    Children values = keys;
    values.skip(count);
    // A sum, because the stored order of the keys depends on the server encoding.
    uint64_t members = 0;
    for (size_t i = 0; i < count; ++i) {
      CHECK_FOR_INTERRUPTS();
      members += hash_pair(ValueClass::kJsonObject, keys.hash_next(), values.hash_next());
    }
    return hash_word(ValueClass::kJsonObject, members);
  }
  Children elements(container, count);
  if ((header & JB_FSCALAR) != 0) return elements.hash_next();
  HashChain chain(ValueClass::kJsonArray);
  for (size_t i = 0; i < count; ++i) {
    CHECK_FOR_INTERRUPTS();
    chain.add(elements.hash_next());
  }
  return chain.hash();
}

}  // namespace

uint64_t hash_jsonb(Datum value) { return hash_container(bytes_of(value).data); }

}  // namespace hll::pg
