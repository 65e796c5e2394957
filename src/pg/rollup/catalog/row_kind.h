// What the events of a stored or pending row are. This needs none of PostgreSQL's headers.
#pragma once

#include <cstdint>

namespace hll::pg {

// The tables hold each kind as a word. group_row.cpp lists those in the same order.
enum class RowKind : uint8_t {
  // What writers capture. A stored row is also kLive if its events are in the table.
  kLive,       // Inserted.
  kRefilled,   // Inserted into a leaf that the same transaction has created or truncated.
  kUpdated,    // The new versions of an UPDATE.
  kOutdated,   // Its old versions.
  kCorrected,  // Deleted for good: within `follow`, by an erasure, or without history.
  kRetired,    // Deleted otherwise.
  kWithdrawn,  // The same, by the transaction that inserted them.
  // Only release 3.2 wrote these two.
  kReturned,   // Retired and put back.
  kReclaimed,  // The same, where a change of query has left the live rows behind.

  // What has left the table.
  kHistory,
  kReplaced,   // History that as many arrivals have matched. It is left out if they are a reload.
  kSuspended,  // Release 3.2's word for the history of an ambiguous period.

  // What has arrived at the times of history.
  kArrived,  // Fewer events than the group's kHistory row has. Only counts and sums are kept.
  kLate,     // Events that match none of the group's own history. Only their number is kept.

  // Marks on a group, without events. Group in count/rules/period.h explains the first three.
  kSuspect,
  kUncertain,
  kAdded,
  kAmbiguous,  // One group of each ambiguous period has it, so that an index finds them.

  kTotal,      // What the view shows of a group, where that is none of its other rows.
  kRecounted,  // Just read from the table. No table holds such a row.
};
constexpr int kRowKindCount = static_cast<int>(RowKind::kRecounted) + 1;

constexpr bool is_insertion(RowKind kind) {
  return kind == RowKind::kLive || kind == RowKind::kRefilled;
}
constexpr bool is_retirement(RowKind kind) {
  return kind == RowKind::kRetired || kind == RowKind::kWithdrawn;
}
constexpr bool adds_to_table(RowKind kind) {
  return is_insertion(kind) || kind == RowKind::kUpdated || kind == RowKind::kReturned;
}
constexpr bool takes_from_table(RowKind kind) {
  return is_retirement(kind) || kind == RowKind::kOutdated || kind == RowKind::kCorrected;
}
constexpr bool changes_table(RowKind kind) { return adds_to_table(kind) || takes_from_table(kind); }
constexpr int table_sign_of(RowKind kind) {
  return int{adds_to_table(kind)} - int{takes_from_table(kind)};
}

// Whether its events have left the table and are kept, or may be.
constexpr bool holds_history(RowKind kind) {
  return is_retirement(kind) || kind == RowKind::kHistory || kind == RowKind::kReplaced ||
         kind == RowKind::kSuspended;
}
// For a pending row: whether it does more than change the live events.
constexpr bool changes_history(RowKind kind) {
  return !changes_table(kind) || is_retirement(kind) || kind == RowKind::kReturned;
}
constexpr bool marks_ambiguity(RowKind kind) {
  return kind == RowKind::kAmbiguous || kind == RowKind::kSuspended;
}
// Whether only the rules of history read it, so that it stays while its period is not judged.
constexpr bool is_note(RowKind kind) {
  return marks_ambiguity(kind) || kind == RowKind::kArrived || kind == RowKind::kLate ||
         kind == RowKind::kSuspect || kind == RowKind::kUncertain || kind == RowKind::kAdded;
}

}  // namespace hll::pg
