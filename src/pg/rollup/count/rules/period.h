// One period of a roll-up as the rules of history see it: the counts and times of its rows, and no
// other measure. Nothing in this folder uses PostgreSQL, so a unit test can call it.
//
// The rules never add up a sum or a sketch. They say which rows make up each result, and the
// caller merges those.
#pragma once

#include <new>
#include <optional>

#include "core/base/host.h"

#include "pg/rollup/catalog/row_kind.h"
#include "pg/times/span.h"

namespace hll::pg {

// A list of items that each point to the next.
template <typename T>
class Chain {
 public:
  struct Iterator {
    T* item;
    T& operator*() const { return *item; }
    void operator++() { item = item->next; }
    bool operator!=(Iterator other) const { return item != other.item; }
  };
  Iterator begin() const { return {first_}; }
  Iterator end() const { return {nullptr}; }

  bool is_empty() const { return first_ == nullptr; }
  template <typename Test>
  bool has(Test test) const {
    const T* item = first_;
    while (item != nullptr && !test(*item)) item = item->next;
    return item != nullptr;
  }

  void append(T* item) {
    (last_ == nullptr ? first_ : last_->next) = item;
    last_ = item;
  }
  // The other list must not be used afterwards.
  void splice(const Chain& other) {
    if (other.first_ == nullptr) return;
    append(other.first_);
    last_ = other.last_;
  }

 private:
  T* first_ = nullptr;
  T* last_ = nullptr;
};

struct Group;

// Stored and recounted rows sort before all captured changes.
constexpr int64_t kBeforeAllChanges = INT64_MIN;
// A missed change that nothing dates sorts after them.
constexpr int64_t kAfterAllChanges = INT64_MAX;

// A row's leaf, compared with the last refresh.
enum class LeafAge : uint8_t {
  kKnown,
  kNew,
  kReattached,  // It had left the source, and is back as it left.
  kAltered,     // It had left, and is back with more rows or another file.
};

// How often a row counts in each result of its group. A negative weight subtracts its counts and
// sums. Only rows with a positive one give their sketch, min or max.
struct Weights {
  int history;
  int replaced;
  int arrived;
  int total;  // What the view shows beside the live rows.
  // Those of the group's Claim.
  int needed;
  int available;
  int balance;
};

// A stored, pending or recounted row.
struct Entry {
  RowKind kind;
  int64_t events;
  TimeSpan span;

  // Its place in the order of changes. The rules for moves can shift it within its transaction.
  int64_t moment = kBeforeAllChanges;
  int64_t transaction = 0;
  std::optional<int64_t> checksum{};  // The sum of the hashes of its whole rows.

  bool is_recounted = false;  // The table has been read at its times.
  bool is_compared = false;   // And any difference from the table is a missed change.
  bool is_new_slice = false;  // It is recounted, and later than all that was counted.
  LeafAge leaf = LeafAge::kKnown;
  bool is_in_filled_leaf = false;  // That leaf came with rows of its own.
  bool is_outdated = false;        // Its leaf has changed unseen since it was written.
  // Not 0 if it was written after its leaf changed unseen. It differs for each such change.
  int64_t generation = 0;
  TimeSpan losable = kEmptySpan;  // The times at which a missed change can have removed its events.
  bool is_from_release_3_1 = false;
  void* source = nullptr;  // For the caller, to find the row again.

  // What the rules make of a captured change.
  enum class Role : uint8_t {
    kNone,
    kArrival,
    kOffset,  // A deletion that cancels arrivals of its own transaction.
    kLoss,
    kDisputedLoss,  // A loss that may have been an update.
    kReturn,        // History that is known to be back.
  };
  Role role = Role::kNone;
  bool is_taken_for_arrivals = false;  // It is recounted, and stands for rows that came.
  bool may_be_copy = false;            // See copies.h.
  Weights weights{};

  Group* group = nullptr;
  Entry* next = nullptr;

  bool is_table() const { return kind == RowKind::kRecounted; }
  bool is_captured() const { return moment != kBeforeAllChanges; }
  // Its weight in what the table has now.
  int live_weight() const { return is_table() ? 1 : (is_recounted ? 0 : table_sign_of(kind)); }
  // Its weight in what was counted, less what the table has.
  int missing_weight() const { return is_table() ? -1 : table_sign_of(kind); }
};

// Some rows added up, and others subtracted.
struct Sum {
  struct Term {
    Entry* entry;
    int sign;
    Term* next;
  };

  int64_t events = 0;
  TimeSpan span = kEmptySpan;  // Of the added rows.
  Chain<Term> terms;

  // The other is empty afterwards.
  void take(Sum* other) {
    events += other->events;
    span.extend(other->span);
    terms.splice(other->terms);
    *other = {};
  }
  // The times at which a missed change can have removed the added rows.
  TimeSpan losable_span() const {
    TimeSpan times = kEmptySpan;
    for (const Term& term : terms) {
      if (term.sign > 0) times.extend(term.entry->losable);
    }
    return times;
  }
};

// What a verdict assumes of a group's other measures. The caller checks it, and if it is false
// judges the period again with that finding.
struct Claim {
  Sum needed;   // Each value in the sketches, min and max of these rows...
  Sum source;   // ...is among those of these. If it is empty: of the live rows and the history.
  Sum balance;  // Its counts and sums are all zero.
};
struct Findings {
  bool lacks_values = false;
  bool is_unbalanced = false;
};

// What a rebuild says of a group's history.
enum class Decision : uint8_t {
  kNone,
  kKeepHistory,  // The arrivals were new.
  kReloaded,     // They were a reload.
  kDropHistory,
};

struct Group {
  Decision decision = Decision::kNone;
  Findings findings;

  Sum history;       // What it has lost and not got back.
  Sum replaced;      // What it had lost when as many events arrived.
  Sum arrived;       // What has arrived since, which is less than `history`.
  int64_t late = 0;  // Arrivals beyond those. They may stand for what other groups have lost.
  TimeSpan late_span = kEmptySpan;
  bool is_suspect = false;    // Its arrivals make the period ambiguous, whatever their share.
  bool is_uncertain = false;  // Their number is an upper bound, so only a rebuild drops history.
  bool is_added = false;      // The view takes them for new, even in an ambiguous period.

  Claim claim;
  bool has_changed = false;  // Its history or arrivals differ from the stored ones.

  // What no trigger saw; see missed_changes.h.
  struct {
    Sum missing;  // What was counted, less what the table has.
    Sum counted;  // What has been counted so far, and is not yet taken for lost.
    TimeSpan outdated_span = kEmptySpan;  // That of its rows whose leaf has changed since.
    bool has_lost = false;
    Sum brought;     // What new leaves came with.
    Sum reattached;  // What leaves that had left came back with.
  } unseen;
  // The arrivals since the period's last loss; see history.h.
  struct {
    Sum rows;
    int64_t straddling = 0;  // Their rows also have times outside the history's span.
    TimeSpan straddling_span = kEmptySpan;
    int64_t doubtful = 0;   // They may have come before the loss.
    int64_t certain = 0;    // The least that came at the times of history.
    int64_t unmatched = 0;  // Those beyond what the group's own history matches.
    TimeSpan span = kEmptySpan;
    int64_t first_moment = kAfterAllChanges;
    Group* next = nullptr;
  } run;

  Chain<Entry> entries;
  Group* next = nullptr;

  int64_t matched_events() const { return replaced.events + arrived.events; }
  int64_t lost_events() const { return replaced.events + history.events; }
  template <typename Test>
  bool has_entry(Test test) const {
    return entries.has(test);
  }
};

// Live events of groups that have no history and no change. The rules need only their number and
// times, so a period of millions of such groups takes little memory.
struct Bystanders {
  int64_t events;
  TimeSpan span;
  Bystanders* next;
};

// What the roll-up's query and options say about a period.
struct Policy {
  bool has_time_key = true;
  bool is_longer_than_day = false;
  bool is_timeless = false;  // It has the events whose time is NULL.
  bool is_within_follow = false;
  bool expects_reloads = true;   // Not so with follow => '0'.
  bool has_only_counts = false;  // No sum or sketch could tell two sets of rows apart.
  bool has_sums = false;
  bool has_new_source = false;   // The roll-up has just taken up another table.
  bool has_exact_table = false;  // The recounted entries are all that the table has in the period.
  bool has_exact_values = true;  // The live rows have no value that has left the table.
};

class Period {
 public:
  Period(Arena* arena, const Policy& policy) : policy(policy), arena_(arena) {}

  Group* add_group() {
    auto* group = make<Group>();
    groups.append(group);
    return group;
  }
  Entry* add_entry(Group* group, const Entry& given) {
    auto* entry = make<Entry>(given);
    entry->group = group;
    group->entries.append(entry);
    ++entry_count;
    return entry;
  }

  void add_bystanders(int64_t events, TimeSpan span) {
    if (last_bystanders_ == nullptr || !last_bystanders_->span.covers(span) ||
        !span.covers(last_bystanders_->span)) {
      last_bystanders_ = make<Bystanders>(Bystanders{0, span, nullptr});
      bystanders.append(last_bystanders_);
    }
    last_bystanders_->events += events;
  }

  template <typename Visitor>
  void for_each_entry(Visitor visit) const {
    for (const Group& group : groups) {
      host::poll();
      for (Entry& entry : group.entries) visit(entry);
    }
  }
  template <typename Test>
  bool has_group(Test test) const {
    return groups.has([&](const Group& group) {
      host::poll();
      return test(group);
    });
  }

  void add(Sum* sum, Entry* entry, int sign) const {
    sum->events += sign * entry->events;
    if (sign > 0 && entry->events > 0) sum->span.extend(entry->span);
    sum->terms.append(make<Sum::Term>(Sum::Term{entry, sign, nullptr}));
  }
  void add(Sum* sum, const Sum& other, int sign) const {
    const TimeSpan span = sum->span;
    for (const Sum::Term& term : other.terms) add(sum, term.entry, sign * term.sign);
    sum->span = span;
    if (sign > 0) sum->span.extend(other.span);
  }

  // What the table has of a group beyond what was counted. Its span covers all recounted and
  // removed rows, since the gain's own times are unknown.
  Sum gain_of(const Group& group) const {
    Sum gained;
    for (const Sum::Term& term : group.unseen.missing.terms) add(&gained, term.entry, -term.sign);
    return gained;
  }

  // A row has only the span of its events' times. Where a rule needs to know how many of them lie
  // before some time, it asks for a recount of that span whose rows are split there.
  struct Cut {
    Time first_after;
    TimeSpan within;
    Cut* next;
  };
  void ask_for_cut(Time first_after, TimeSpan within) {
    cuts.append(make<Cut>(Cut{first_after, within, nullptr}));
  }

  template <typename T>
  T* new_array(size_t count) const {
    return static_cast<T*>(host::allocate(arena_, sizeof(T[1]) * (count + 1)));
  }

  Policy policy;
  Chain<Group> groups;
  size_t entry_count = 0;
  Chain<Bystanders> bystanders;

  // The verdict, beside what it leaves in the groups and entries.
  bool is_ambiguous = false;
  int64_t missed_losses = 0;          // The events that left the table unseen.
  TimeSpan missed_span = kEmptySpan;  // Their times.
  Chain<Cut> cuts;

 private:
  template <typename T, typename... Arguments>
  T* make(const Arguments&... arguments) const {
    return new (allocate<T>(arena_, 1)) T(arguments...);
  }

  Arena* arena_;
  Bystanders* last_bystanders_ = nullptr;
};

}  // namespace hll::pg
