#include "fuzz/checks.h"

// As stored bytes, and as registers to encode.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hll;
  test::Stored stored(data, data + size);
  if (size < format2::kHeaderBytes) return 0;
  stored[0] = static_cast<uint8_t>(Encoding::kCompact);
  test::check_stored(stored.data(), size, 2);

  const Params params = Params::format2(Hash::kDataSketches, kMinLog2m + data[0] % 8);
  test::Stored registers(params.registers());
  for (size_t i = 0; i < registers.size(); ++i) registers[i] = data[i % size] % kLevels;
  const test::Stored compact = test::compacted(test::from_registers(params, registers));
  test::expect(test::registers_of(compact) == registers, "any registers are encoded without loss");
  return 0;
}
