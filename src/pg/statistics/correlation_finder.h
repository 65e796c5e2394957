// Finding, in a Profile, the groups of columns that depend on each other.
#pragma once

#include <algorithm>

#include "pg/statistics/profile.h"

namespace hll::pg {

// Well above the error of the sketches and of the prediction, and below the 2 of a two-way split.
constexpr double kLeastStrength = 1.5;

// Two counts this close are the same but for the sketches' error.
constexpr double kSameCount = 1.04;

// ANALYZE's work doubles with each column of a statistics object.
constexpr int kMostInStatement = 5;

struct ColumnGroup {
  int members[3];
  int size;
  double distinct;
  double expected;

  double strength() const { return expected / distinct; }
  bool is_correlated() const { return strength() >= kLeastStrength; }
};

class CorrelationFinder {
 public:
  explicit CorrelationFinder(Profile* profile)
      : profile_(profile), frequencies_(allocate_zeroed<Frequencies>(profile->columns)) {
    for (int i = 0; i < profile->columns; ++i) {
      frequencies_[i] = Frequencies::of(&profile->frequencies[i], profile->distinct(i));
    }
  }

  // Writes the correlated groups that contain no smaller one, and returns how many.
  int find(ColumnGroup* found) {
    int count = 0;
    for (const int size : {2, 3}) {
      int sketch = profile_->columns;
      for_each_group(profile_->columns, [&](int first, int second, int third) {
        ColumnGroup group{{first, second, third}, third < 0 ? 2 : 3, 0, 0};
        const int own_sketch = sketch++;
        if (group.size != size || has_correlated_pair(group)) return;
        measure(&group, own_sketch);
        if (size == 2) pairs_[first][second] = group;
        if (group.is_correlated()) found[count++] = group;
      });
    }
    return count;
  }

  // Whether all but one of the columns determine the last.
  bool is_functional(const ColumnGroup& group) const {
    const auto [a, b, c] = group.members;
    const double most =
        group.size == 2
            ? std::max(frequencies_[a].distinct, frequencies_[b].distinct)
            : std::max({pairs_[a][b].distinct, pairs_[a][c].distinct, pairs_[b][c].distinct});
    return group.distinct <= most * kSameCount;
  }

  // The columns for the group's statement, as bits. The planner misjudges a chain such as city,
  // province and country from its pairs, so a pair brings along the columns that are tied to both.
  uint32 statement_columns(const ColumnGroup& group) const {
    uint32 columns = 0;
    for (int i = 0; i < group.size; ++i) columns |= 1U << group.members[i];
    const int a = group.members[0];
    const int b = group.members[1];
    if (group.size == 3 || !are_tied(a, b)) return columns;
    for (int c = 0; c < profile_->columns && __builtin_popcount(columns) < kMostInStatement; ++c) {
      if (c != a && c != b && are_tied(a, c) && are_tied(b, c)) columns |= 1U << c;
    }
    return columns;
  }

 private:
  bool are_tied(int a, int b) const {
    const ColumnGroup& pair = pairs_[std::min(a, b)][std::max(a, b)];
    return pair.is_correlated() && is_functional(pair);
  }

  bool has_correlated_pair(const ColumnGroup& group) const {
    const auto [a, b, c] = group.members;
    return group.size == 3 && (pairs_[a][b].is_correlated() || pairs_[a][c].is_correlated() ||
                               pairs_[b][c].is_correlated());
  }

  void measure(ColumnGroup* group, int sketch) const {
    const Frequencies* columns[3] = {};
    for (int i = 0; i < group->size; ++i) columns[i] = &frequencies_[group->members[i]];
    group->distinct = profile_->distinct(sketch);
    group->expected =
        independent_combinations(columns, group->size, static_cast<double>(profile_->rows));
  }

  Profile* profile_;
  Frequencies* frequencies_;
  ColumnGroup pairs_[kMostGroupedColumns][kMostGroupedColumns] = {};
};

}  // namespace hll::pg
