#include "pg/rollup/capture/deletions.h"

extern "C" {
#include "common/hashfn.h"
#include "port/pg_bitutils.h"
}

namespace hll::pg {

struct LatestDeletion {
  int64 stretch;
  Time time;
  char status;
};

#define SH_PREFIX LatestDeletions
#define SH_ELEMENT_TYPE LatestDeletion
#define SH_KEY_TYPE int64
#define SH_KEY stretch
#define SH_HASH_KEY(table, key) murmurhash32(static_cast<uint32>(key))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

namespace {

List* all_deletions = NIL;

}  // namespace

Deletions::Deletions(const Rollup& rollup)
    : description_(rollup.description.id),
      stretch_length_(std::clamp<Time>(rollup.period_length(), USECS_PER_MINUTE, kOneDay)),
      latest_(LatestDeletions_create(CurrentMemoryContext, 1, nullptr)) {}

Deletions* Deletions::find(const Rollup& rollup) {
  foreach_ptr (Deletions, each, all_deletions) {
    if (each->description_ == rollup.description.id) return each;
  }
  return nullptr;
}

Deletions& Deletions::of(const Rollup& rollup) {
  if (Deletions* known = find(rollup)) return *known;
  in_context(TopTransactionContext,
             [&] { all_deletions = lappend(all_deletions, create<Deletions>(rollup)); });
  return *static_cast<Deletions*>(llast(all_deletions));
}

void Deletions::forget_all() { all_deletions = NIL; }

void Deletions::add(Time time) {
  bool is_known = false;
  LatestDeletion* latest = LatestDeletions_insert(latest_, stretch_with(time), &is_known);
  latest->time = is_known ? std::max(latest->time, time) : time;
}

bool Deletions::has_one_at_or_after(Time time) const {
  const LatestDeletion* latest = LatestDeletions_lookup(latest_, stretch_with(time));
  return latest != nullptr && latest->time >= time;
}

}  // namespace hll::pg
