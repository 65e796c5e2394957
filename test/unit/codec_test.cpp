// The stored formats, against bytes worked out from their specifications.
#include <cmath>
#include <fstream>

#include "core/hash/fingerprint2011.h"
#include "core/hash/murmur.h"
#include "core/hash/value_hash.h"
#include "core/interop/redis.h"
#include "unit/testing.h"

namespace hll::test {
namespace {

class CodecTest : public WithEachKernelSet {};

Bytes text(std::string_view chars) {
  return {reinterpret_cast<const uint8_t*>(chars.data()), chars.size()};
}

Stored to_redis(const Stored& stored) {
  Arena arena;
  Output output{&arena};
  require(redis::encode(view_of(stored), &output));
  return copy_of(output);
}

Stored from_redis(const Stored& value, Fault expected = Fault::kNone) {
  Arena arena;
  Sketch sketch(&arena);
  EXPECT_EQ(redis::decode(bytes_of(value), &sketch).fault, expected);
  return sketch.kind() == Kind::kAbsent ? Stored{} : store(sketch);
}

// What each builder makes of the bigint i.
uint64_t hash_of(Hash hash, int64_t i) {
  if (hash == Hash::kXxh3) return hash_integer(i);
  return hash == Hash::kRedis ? redis::hash_element(text(std::to_string(i)))
                              : Murmur3::of_word(i, 8, 0);
}

TEST_P(CodecTest, GoldenSketchesOpenAndAreStillBuiltAlike) {
  std::ifstream file("test/golden/sketches.tsv");
  std::string name;
  std::string hex;
  std::getline(file, name);
  int rows = 0;
  for (int64_t items = 0, count = 0; file >> name >> items >> count >> hex; ++rows) {
    const Stored stored = from_hex(hex);
    ASSERT_EQ(fault_of(stored), Fault::kNone) << name;
    if (view_of(stored).kind == Kind::kUndefined) continue;
    EXPECT_EQ(std::llround(estimate(summary_of(stored))), count) << name;
    const Params params = view_of(stored).params;
    Hashes hashes;
    for (int64_t i = 1; i <= items; ++i) hashes.push_back(hash_of(params.hash, i));
    EXPECT_EQ(build(params, hashes), stored) << name;
  }
  EXPECT_GE(rows, 14);
}

TEST_P(CodecTest, AnyRegistersRoundTrip) {
  for (const Params& params : varied_params()) {
    for (const unsigned filled_one_in : {1, 2, 12, 40}) {
      Stored registers(params.registers());
      for (uint8_t& value : registers) {
        if (random_() % filled_one_in == 0) value = random_() % (params.max_value() + 1);
      }
      const Stored stored = from_registers(params, registers);
      EXPECT_EQ(fault_of(stored), Fault::kNone);
      EXPECT_EQ(registers_of(stored), registers);
      if (params == redis::kParams) {
        EXPECT_EQ(from_redis(to_redis(stored)), stored);
      }
      if (params.format() == 1) continue;
      const Stored compact = compacted(stored);
      EXPECT_EQ(fault_of(compact), Fault::kNone);
      EXPECT_EQ(registers_of(compact), registers);
      EXPECT_LE(compact.size(), stored.size());
    }
  }
}

TEST_P(CodecTest, CompactSketchesKeepTheirRegisters) {
  for (const unsigned log2m : {4, 7, 14, 16}) {
    for (int step = 0; step < 40; ++step) {
      const Stored plain = simulate(random_, xxh3(log2m), std::round(33 * std::pow(1.4, step)));
      const Stored compact = compacted(plain);
      ASSERT_EQ(fault_of(compact), Fault::kNone);
      EXPECT_EQ(registers_of(compact), registers_of(plain));
      EXPECT_TRUE(log2m < 14 || compact.size() < plain.size());
      EXPECT_NE(fault_of({compact.begin(), compact.end() - 1}), Fault::kNone);
    }
  }
}

HLL_FOR_EACH_KERNEL_SET(CodecTest);

TEST(Format1, WritesTheSpecificationsExample) {
  Stored registers(2048);
  registers[11] = 6;
  registers[1099] = 19;
  EXPECT_EQ(from_registers(caller(11, 6), registers), from_hex("13ab7f 016344b4c0"));
}

TEST(Format1, ReadsWhatOtherWritersProduce) {
  Stored expected(2048);
  expected[1] = 2;
  expected[3] = 1;
  // Unsorted, repeated and zero entries; sparse though sparseon is off; a set padding bit.
  EXPECT_EQ(registers_of(from_hex("138bbf 0061 0022 0021 0040")), expected);
  // Five-bit entries, whose padding reads as one more.
  EXPECT_EQ(registers_of(from_hex("130440 08c0"))[0], 1);
}

TEST(Format2, WritesTheSpecificationsExample) {
  const Stored registers = {3, 4, 5, 3, 9, 4, 3, 6, 1, 3, 4, 12, 5, 3, 4, 9};
  EXPECT_EQ(from_registers(xxh3(4), registers), from_hex("24010403 a24d 9499 1089 010c"));
}

TEST(Format2, IsSmall) {
  Random random(3);
  Arena arena;
  Sketch sketch(&arena, xxh3());
  for (size_t items = 0; items < 300000; ++items) {
    if (items < 2500 || items % 500 == 0) {
      ASSERT_LE(store(sketch).size(), std::min<size_t>(4 * items + 4, 7196)) << items;
    }
    sketch.add(random());
  }
  for (int step = 0; step < 150; ++step) {
    ASSERT_LE(simulate(random, xxh3(), 2e6 * std::pow(1.1, step)).size(), 7196U) << step;
  }
}

TEST(Codec, RefusesDamage) {
  const std::pair<const char*, Fault> cases[] = {
      {"", Fault::kTooShort},
      {"118b", Fault::kTooShort},
      {"21010e", Fault::kTooShort},
      {"deadbeef", Fault::kFormat},
      {"158b7f", Fault::kEncoding},
      {"11837f", Fault::kLog2m},
      {"11997f", Fault::kLog2m},
      {"118b53", Fault::kCutoff},
      {"118b7f 00", Fault::kLength},
      {"128b7f 00", Fault::kLength},
      {"138b7f 000100", Fault::kLength},
      {"148b7f", Fault::kLength},
      {"128b7f 0000000000000001 ffffffffffffffff", Fault::kOrder},
      {"128b7f 0000000000000001 0000000000000001", Fault::kOrder},
      {"20010e00", Fault::kEncoding},
      {"27010e00", Fault::kEncoding},
      {"21000e00", Fault::kHashId},
      {"21011900", Fault::kLog2m},
      {"21010e01", Fault::kBase},
      {"24010438 0000 0000 0000", Fault::kBase},
      {"22010e00", Fault::kEntryCount},
      {"22020e00 01000000", Fault::kEntryCount},
      {"22010400 01000000 41000000", Fault::kEntryCount},
      {"22010e00 010000", Fault::kLength},
      {"22010e00 00000000", Fault::kValue},
      {"22010e00 28000000", Fault::kValue},
      {"22010e00 41000000 01000000", Fault::kOrder},
      {"23010e00 01000000 02000000", Fault::kOrder},
      {"23010e00 01001000", Fault::kOrder},
      {"23010e00 34000000", Fault::kValue},
      {"24010403 a24d 9499 10", Fault::kLength},
      {"24010403 a24d 9499 1089 01", Fault::kExceptions},
      {"24010403 a24d 9499 1089 010c01", Fault::kExceptions},
      {"24010403 a24d 9499 1089 013e", Fault::kValue},
      {"24010403 a24d 9499 1089 0104", Fault::kNotCanonical},
      {"24010403 0000 0000 0000", Fault::kNotCanonical},
  };
  for (const auto& [hex, fault] : cases) EXPECT_EQ(fault_of(from_hex(hex)), fault) << hex;
}

TEST(Redis, ReadsAndWritesItsBytes) {
  const std::string header = "48594c4c 01 000000 0000000000000080";
  const auto pfadd = [](std::initializer_list<std::string_view> elements) {
    Hashes hashes;
    for (const std::string_view element : elements) {
      hashes.push_back(redis::hash_element(text(element)));
    }
    return build(redis::kParams, hashes);
  };
  EXPECT_EQ(to_redis(pfadd({})), from_hex(header + "7fff"));
  EXPECT_EQ(to_redis(pfadd({"hello"})), from_hex(header + "63ff 80 5bfe"));
  EXPECT_EQ(
      from_redis(from_hex("48594c4c 01 000000 0300000000000000 60f3 80 50b1 84 4bfb 80 425a")),
      pfadd({"a", "b", "c"}));
  // This element's hash is 5, with no bit above the index.
  EXPECT_EQ(registers_of(pfadd({std::string_view("\xf4\x2f\xd7\x00\x8e\x52\x87\x12", 8)}))[5], 51);

  Stored registers(16384, 33);
  std::copy_n(Stored{1, 2, 3, 4}.begin(), 4, registers.begin());
  const Stored dense = to_redis(from_registers(redis::kParams, registers));
  EXPECT_EQ(Stored(dense.begin() + 16, dense.begin() + 19), from_hex("813010"));

  from_redis(from_hex(header + "7ffe"), Fault::kRedisRuns);
  from_redis(from_hex(header + "7fff 80"), Fault::kRedisRuns);
  from_redis(from_hex(header + "7f"), Fault::kLength);
  from_redis({dense.begin(), dense.end() - 1}, Fault::kLength);
}

TEST(Hashes, MatchTheirPublishedVectors) {
  const std::string_view alphabet = "abcdefghijklmnopqrstuvwxyz";
  EXPECT_EQ(redis::hash_element(text("")), 0xd8dfea6585bc9732);
  EXPECT_EQ(redis::hash_element(text("hello")), 0x0f656f01eecfe400U);
  EXPECT_EQ(redis::hash_element(text("12345678")), 0x95ebb86389132953);
  EXPECT_EQ(redis::hash_element(text(alphabet)), 0xec781dcdeb89f2cf);
  EXPECT_EQ(Murmur3::of_bytes(text(""), 0), 0U);
  EXPECT_EQ(Murmur3::of_word(1, 4, 0), 0x8895a3f5af28cafe);
  EXPECT_EQ(Murmur3::of_bytes(text("hello"), 123), 0x29de5fd20a9dc50bU);
  EXPECT_EQ(Murmur3::of_bytes(text("0123456789abcdef"), 0), 0x4be06d94cf4ad1a7U);
  EXPECT_EQ(Murmur3::of_bytes(text(alphabet), 0), 0x749c9d7e516f4aa9U);
  EXPECT_EQ(hash_bytes(ValueClass::kInteger, "", 0), 0x2d06800538d394c2U);
}

TEST(Hashes, MatchTheWarehouses) {
  std::ifstream file("test/golden/warehouse_hashes.csv");
  std::string line;
  std::getline(file, line);
  int rows = 0;
  for (; std::getline(file, line); ++rows) {
    Stored input(std::stoul(line));
    for (size_t i = 0; i < input.size(); ++i) input[i] = 131 * i + input.size() + 128;
    const auto from_end = [&](size_t field) {
      return std::stoull(line.substr(line.size() - 17 * field + 1, 16), nullptr, 16);
    };
    EXPECT_EQ(Fingerprint2011::of_bytes(bytes_of(input)), from_end(1)) << line;
    EXPECT_EQ(Murmur3::of_bytes(bytes_of(input), 0), from_end(2)) << line;
    if (input.empty()) continue;
    EXPECT_EQ(Murmur3::halves_of(bytes_of(input), 9001).second, from_end(3)) << line;
  }
  EXPECT_GT(rows, 200);
}

// The same values stand in test/golden/values.tsv, where the server hashes them.
TEST(Hashes, OfValuesAreFrozen) {
  const auto token = [](uint64_t hash) { return build(xxh3(), {hash}); };
  HashChain row(ValueClass::kRow);
  row.add(hash_integer(1));
  row.add(hash_null());
  EXPECT_EQ(token(hash_integer(-1)), from_hex("22010e00 c104115e"));
  EXPECT_EQ(token(hash_float(1.5)), from_hex("22010e00 41ef8e5a"));
  EXPECT_EQ(token(hash_bytes(ValueClass::kText, "hello", 5)), from_hex("22010e00 413bc748"));
  EXPECT_EQ(token(row.hash()), from_hex("22010e00 c10db02e"));
}

}  // namespace
}  // namespace hll::test
