#include "fuzz/checks.h"
#include "support/sets.h"

// As stored bytes, and as integers and texts to encode.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hll;
  if (size < format2::kHeaderBytes) return 0;
  test::Stored stored = test::from_hex("26010000");
  stored.insert(stored.end(), data + format2::kHeaderBytes, data + size);
  test::check_stored(stored.data(), size, 2);

  test::Members members;
  for (size_t i = 0; i + sizeof(int64_t) <= size; ++i) {
    members.integers.insert(load_native<int64_t>(data + i) >> data[i] % 64);
    members.texts.emplace(data + i, data + i + data[i] % 8);
  }
  test::expect(test::members_of(test::set_of(members)) == members,
               "any members are encoded without loss");
  return 0;
}
