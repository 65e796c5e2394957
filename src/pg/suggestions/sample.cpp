#include <algorithm>

#include "pg/batch/rows/batch.h"
#include "pg/suggestions/sample.h"
#include "pg/support/spi.h"
#include "pg/values/member_type.h"

extern "C" {
#include "common/hashfn.h"
#include "utils/datum.h"
}

namespace hll::pg {
namespace {

constexpr double kSmallSampleRows = 20'000;
constexpr double kLargeSampleRows = 300'000;
// A thinner sample would seldom have two rows of one visit, and so would miss that users repeat.
constexpr double kLeastShare = 0.01;

uint32 hash_of_word(uint64 word) {
  return hash_bytes_uint32(static_cast<uint32>(word) ^ murmurhash32(word >> 32U)) | 1U;
}

struct SampledValue {
  int term;
  Storage storage;
  bool has_chunks;

  static SampledValue of(const Term& term) {
    Node* value = as_node(term.value());
    const std::optional<MemberType> member = MemberType::of(exprType(value), exprCollation(value));
    return {term.number, Storage::of(exprType(value)),
            term.kind == Term::kMeasure && member && member->kind() == MemberKind::kInteger};
  }
};

class SampleWriter {
 public:
  SampleWriter(Sample* sample, double share, const Terms& terms, const List* values)
      : sample_(*sample), values_(values) {
    sample_ = {share, 0, allocate_zeroed<SampledColumn>(terms.count())};
    grow();
  }

  void add(const TupleTableSlot& row) {
    if (sample_.rows == capacity_) grow();
    for (int i = 0; i < list_length(values_); ++i) {
      add_field(*static_cast<SampledValue*>(list_nth(values_, i)), field_in(row, i));
    }
    ++sample_.rows;
  }

 private:
  void add_field(const SampledValue& value, NullableDatum field) const {
    constexpr int kChunkBits = 16;
    SampledColumn& column = sample_.columns[value.term];
    const auto [length, by_value] = value.storage;
    uint32& hash = column.hashes[sample_.rows];
    if (field.isnull) {
      hash = kNullHash;
    } else if (by_value) {
      hash = hash_of_word(widened(field.value, length));
      column.bytes += length;
    } else {
      const Bytes bytes = length == -1 ? bytes_of(field.value)
                                       : bytes_of_chars(DatumGetCString(field.value),
                                                        value.storage.size_of(field.value));
      hash = ::hash_bytes(bytes.data, static_cast<int>(bytes.size)) | 1U;
      column.bytes += static_cast<double>(bytes.size) + int{length == -1};
    }
    if (!value.has_chunks) return;
    column.chunks[sample_.rows] = hash_of_word(widened(field.value, length) >> kChunkBits);
  }

  void grow() {
    constexpr int kFirstCapacity = 1024;
    capacity_ = std::max(capacity_ + capacity_ / 2, kFirstCapacity);
    const auto enlarge = [&](uint32*& words) {
      const size_t size = capacity_ * sizeof(uint32);
      words = static_cast<uint32*>(words == nullptr ? palloc(size) : repalloc_huge(words, size));
    };
    foreach_ptr (SampledValue, value, values_) {
      enlarge(sample_.columns[value->term].hashes);
      if (value->has_chunks) enlarge(sample_.columns[value->term].chunks);
    }
  }

  Sample& sample_;
  const List* values_;
  int capacity_ = 0;
};

double share_to_sample(double rows, int columns) {
  const double fitting_rows = maintenance_work_mem * 1024.0 / (sizeof(uint32) * (columns + 8));
  const double wanted = std::min(std::max(kLargeSampleRows, kLeastShare * rows), fitting_rows);
  return std::min(wanted / std::max(rows, 1.0), 1.0);
}

}  // namespace

Samples Samples::of(const SourceTable& source, const Terms& terms, const Bitmapset* wanted) {
  List* values = NIL;
  StringInfo outputs = makeStringInfo();
  foreach_ptr (Term, term, terms.in_order(wanted)) {
    appendStringInfo(outputs, "%s%s", values == NIL ? "" : ", ", terms.sql_of(term->value()));
    values = lappend(values, create<SampledValue>(SampledValue::of(*term)));
  }
  const double share = share_to_sample(source.rows, list_length(values));
  const double thinning = std::min(kSmallSampleRows / std::max(share * source.rows, 1.0), 1.0);

  Samples samples{};
  SampleWriter small(&samples.small, share * thinning, terms, values);
  SampleWriter large(&samples.large, share, terms, values);
  const char* query =
      psprintf("SELECT %s FROM %s TABLESAMPLE pg_catalog.bernoulli (%.9f) REPEATABLE (0)",
               outputs->data, sql_name(source.id), 100 * share);
  MemoryContext garbage = HLL_NEW_CONTEXT("hll sampled row");
  with_spi([&] {
    with_own_settings([&] {
      set_for_now("jit", "off");
      for_each_row(query, {}, [&](const TupleTableSlot& row) {
        in_context(garbage, [&] {
          if (murmurhash32(samples.large.rows) <= thinning * PG_UINT32_MAX) small.add(row);
          large.add(row);
        });
        reset_if_large(garbage);
      });
    });
  });
  return samples;
}

}  // namespace hll::pg
