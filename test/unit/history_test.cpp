// The rules of history, on the counts of one period. Times are hours of one day.
#include "pg/rollup/count/rules/judge.h"
#include "support/host.h"
#include "testing.h"

namespace hll::pg {
namespace {

constexpr Time kOneHour = kOneDay / 24;

TimeSpan hours(int first, int last) { return {first * kOneHour, last * kOneHour}; }

class HistoryRules : public testing::Test {
 protected:
  Entry* stored(Group* group, RowKind kind, int64_t events, TimeSpan span = hours(0, 12)) {
    return period_.add_entry(group, {kind, events, span});
  }
  // Each is a transaction of its own, unless it names one.
  Entry* captured(Group* group, RowKind kind, int64_t events, TimeSpan span = hours(0, 12),
                  int64_t transaction = 0) {
    moment_ += 2;
    return period_.add_entry(
        group, {kind, events, span, moment_, transaction == 0 ? -moment_ : transaction});
  }
  // The table has been read, and has these rows of the group.
  void recount(Group* group, int64_t events, TimeSpan span = hours(0, 12)) {
    period_.policy.has_exact_table = true;
    if (events > 0) stored(group, RowKind::kRecounted, events, span);
    for (Entry& entry : group->entries) {
      entry.is_recounted = entry.is_compared = entry.is_table() || changes_table(entry.kind);
      entry.losable = entry.span;
    }
  }

  static int64_t shown(const Group* group) {
    int64_t events = 0;
    for (const Entry& entry : group->entries) {
      events += (entry.live_weight() + entry.weights.total) * entry.events;
    }
    return events;
  }
  bool is_ambiguous() {
    judge(&period_);
    return period_.is_ambiguous;
  }

  Arena arena_;
  Period period_{&arena_, {}};
  Group* a_ = period_.add_group();
  Group* b_ = period_.add_group();
  int64_t moment_ = 0;
};

TEST_F(HistoryRules, KeepsWhatIsDeleted) {
  stored(a_, RowKind::kLive, 100);
  captured(a_, RowKind::kRetired, 30);
  captured(a_, RowKind::kCorrected, 5);
  EXPECT_FALSE(is_ambiguous());
  EXPECT_EQ(a_->history.events, 30);
  EXPECT_EQ(shown(a_), 95);
}

TEST_F(HistoryRules, TakesHalfAsManyNewEventsForAnUpdate) {
  stored(a_, RowKind::kLive, 100);
  captured(b_, RowKind::kLive, 50, hours(1, 11), 7);
  captured(a_, RowKind::kRetired, 100, hours(0, 12), 7);
  EXPECT_FALSE(is_ambiguous());
  EXPECT_EQ(shown(a_), 0);
  EXPECT_EQ(shown(b_), 50);
}

TEST_F(HistoryRules, TakesFewerForAReload) {
  stored(a_, RowKind::kLive, 100);
  captured(a_, RowKind::kLive, 49, hours(1, 11), 7);
  captured(a_, RowKind::kRetired, 100, hours(0, 12), 7);
  EXPECT_TRUE(is_ambiguous());
  EXPECT_EQ(shown(a_), 100);
}

TEST_F(HistoryRules, TakesNoLaterEventsForAnUpdate) {
  stored(a_, RowKind::kLive, 100);
  captured(a_, RowKind::kRetired, 100, hours(0, 12), 7);
  captured(a_, RowKind::kLive, 100, hours(13, 20), 7);
  EXPECT_FALSE(is_ambiguous());
  EXPECT_EQ(shown(a_), 200);
}

TEST_F(HistoryRules, AsksForACutWhereARowStraddlesTheDeletedTimes) {
  stored(a_, RowKind::kLive, 100);
  captured(a_, RowKind::kLive, 100, hours(11, 20), 7);
  captured(a_, RowKind::kRetired, 100, hours(0, 12), 7);
  recount(a_, 100, hours(11, 20));
  judge(&period_);
  EXPECT_EQ(a_->lost_events(), 100);
  ASSERT_FALSE(period_.cuts.is_empty());
  EXPECT_EQ((*period_.cuts.begin()).first_after, 12 * kOneHour + 1);
}

TEST_F(HistoryRules, JudgesALongPeriodByDay) {
  period_.policy.is_longer_than_day = true;
  stored(a_, RowKind::kLive, 200, hours(0, 36));
  captured(a_, RowKind::kRetired, 100, hours(0, 12), 7);
  captured(a_, RowKind::kRetired, 100, hours(24, 36), 7);
  captured(a_, RowKind::kLive, 100, hours(24, 36), 7);
  EXPECT_FALSE(is_ambiguous());
  EXPECT_EQ(a_->history.events, 100);
  EXPECT_EQ(shown(a_), 200);
}

TEST_F(HistoryRules, AddsArrivalsBelowOnePercent) {
  stored(a_, RowKind::kHistory, 991);
  captured(a_, RowKind::kLive, 10);
  EXPECT_FALSE(is_ambiguous());
  EXPECT_EQ(shown(a_), 1001);
}

TEST_F(HistoryRules, LeavesThemOutFromOnePercentOn) {
  stored(a_, RowKind::kHistory, 990);
  captured(a_, RowKind::kLive, 10);
  EXPECT_TRUE(is_ambiguous());
  EXPECT_EQ(shown(a_), 990);
}

TEST_F(HistoryRules, CountsNoMoreArrivalsThanWereLost) {
  stored(a_, RowKind::kLive, 1000);
  stored(a_, RowKind::kHistory, 2);
  captured(b_, RowKind::kLive, 500);
  captured(a_, RowKind::kRetired, 1000);
  EXPECT_FALSE(is_ambiguous());
  EXPECT_EQ(b_->late, 2);
}

TEST_F(HistoryRules, SuspectsAHundredEventsThatAreHalfOfAGroupsLossAlsoAfterMoreRetention) {
  stored(b_, RowKind::kLive, 1'000'000);
  stored(a_, RowKind::kHistory, 200);
  captured(a_, RowKind::kLive, 100);
  captured(a_, RowKind::kRetired, 100);
  EXPECT_TRUE(is_ambiguous());
  EXPECT_EQ(shown(a_), 200);
}

TEST_F(HistoryRules, ShowsTheNewRowsOfAGroupWithoutHistory) {
  stored(a_, RowKind::kHistory, 100);
  captured(b_, RowKind::kLive, 86);
  period_.policy.is_within_follow = true;
  EXPECT_TRUE(is_ambiguous());
  EXPECT_EQ(shown(a_), 100);
  EXPECT_EQ(shown(b_), 86);
}

TEST_F(HistoryRules, DropsHistoryThatHasAllComeBack) {
  const Entry* history = stored(a_, RowKind::kHistory, 100);
  captured(a_, RowKind::kLive, 103);
  EXPECT_FALSE(is_ambiguous());
  EXPECT_EQ(a_->lost_events(), 0);
  EXPECT_EQ(history->weights.needed, 1);
  EXPECT_EQ(shown(a_), 103);
}

TEST_F(HistoryRules, KeepsItIfAValueIsLacking) {
  stored(a_, RowKind::kHistory, 100);
  captured(a_, RowKind::kLive, 103);
  a_->findings.lacks_values = true;
  EXPECT_TRUE(is_ambiguous());
  EXPECT_EQ(a_->replaced.events, 100);
  EXPECT_EQ(shown(a_), 103);
}

TEST_F(HistoryRules, KeepsItIfTheArrivalsMayLieElsewhere) {
  stored(a_, RowKind::kHistory, 100);
  captured(a_, RowKind::kLive, 100, hours(11, 20));
  EXPECT_TRUE(is_ambiguous());
  EXPECT_EQ(a_->lost_events(), 100);
}

TEST_F(HistoryRules, CountsOnlyTheArrivalsThatTheTableHasAtThoseTimes) {
  stored(a_, RowKind::kHistory, 100);
  captured(a_, RowKind::kLive, 100, hours(11, 20));
  recount(a_, 1, hours(11, 11));
  recount(a_, 99, hours(13, 20));
  EXPECT_FALSE(is_ambiguous());
  EXPECT_EQ(shown(a_), 200);
}

TEST_F(HistoryRules, DropsNothingWithoutATimeKey) {
  period_.policy.has_time_key = false;
  stored(a_, RowKind::kLive, 100);
  captured(a_, RowKind::kRetired, 100, hours(0, 12), 7);
  captured(a_, RowKind::kLive, 100, hours(0, 12), 7);
  EXPECT_TRUE(is_ambiguous());
  EXPECT_EQ(a_->replaced.events, 100);
}

TEST_F(HistoryRules, DropsOnlyTheReloadedGroupWithinFollow) {
  period_.policy.is_within_follow = true;
  stored(a_, RowKind::kHistory, 100);
  stored(b_, RowKind::kHistory, 100);
  captured(a_, RowKind::kLive, 50);
  EXPECT_FALSE(is_ambiguous());
  EXPECT_EQ(shown(a_), 50);
  EXPECT_EQ(shown(b_), 100);
}

TEST_F(HistoryRules, ComparesChecksumsWhereArrivalsAreNew) {
  period_.policy.expects_reloads = false;
  for (Group* group : {a_, b_}) {
    stored(group, RowKind::kLive, 100);
    captured(group, RowKind::kRetired, 100, hours(0, 12), 7)->checksum = 42;
    captured(group, RowKind::kLive, 100, hours(0, 12), 7)->checksum = group == a_ ? 42 : 43;
  }
  EXPECT_TRUE(is_ambiguous());
  EXPECT_EQ(shown(a_), 100);
  EXPECT_EQ(shown(b_), 200);
}

TEST_F(HistoryRules, TakesTheSameTotalForAMissedUpdate) {
  stored(a_, RowKind::kLive, 100);
  recount(a_, 70);
  recount(b_, 30);
  EXPECT_FALSE(is_ambiguous());
  EXPECT_EQ(shown(a_), 70);
}

TEST_F(HistoryRules, PutsAMissedLossBeforeTheRowsThatFollowItsChange) {
  stored(a_, RowKind::kLive, 100);
  captured(a_, RowKind::kLive, 40)->generation = 1;
  recount(a_, 40);
  EXPECT_TRUE(is_ambiguous());
  EXPECT_EQ(period_.missed_losses, 100);
  EXPECT_EQ(shown(a_), 100);
}

TEST_F(HistoryRules, PutsItAfterTheRowsThatItTook) {
  stored(a_, RowKind::kLive, 100);
  captured(a_, RowKind::kLive, 40)->is_outdated = true;
  recount(a_, 0);
  EXPECT_FALSE(is_ambiguous());
  EXPECT_EQ(shown(a_), 140);
}

TEST_F(HistoryRules, TakesAWholeCopyForTheRowsThatWereThenTruncated) {
  stored(a_, RowKind::kLive, 100);
  captured(a_, RowKind::kLive, 100);
  recount(a_, 100);
  EXPECT_FALSE(is_ambiguous());
  EXPECT_EQ(shown(a_), 100);
  EXPECT_FALSE(a_->claim.balance.terms.is_empty());
}

TEST_F(HistoryRules, DoubtsACopyOfHalfOfThem) {
  stored(a_, RowKind::kLive, 100);
  captured(a_, RowKind::kLive, 50);
  recount(a_, 50);
  EXPECT_TRUE(is_ambiguous());
  EXPECT_EQ(shown(a_), 100);
}

TEST_F(HistoryRules, TakesSmallerTransactionsForNewEvents) {
  stored(a_, RowKind::kLive, 100);
  captured(a_, RowKind::kLive, 49);
  captured(a_, RowKind::kLive, 49);
  recount(a_, 98);
  EXPECT_FALSE(is_ambiguous());
  EXPECT_EQ(shown(a_), 198);
}

TEST_F(HistoryRules, CountsBystandersInThePeriod) {
  stored(a_, RowKind::kHistory, 100);
  captured(a_, RowKind::kLive, 10);
  period_.add_bystanders(500, hours(0, 12));
  period_.add_bystanders(391, hours(0, 12));
  EXPECT_FALSE(is_ambiguous());
  EXPECT_EQ(shown(a_), 110);
}

struct Settling {
  Decision decision;
  int64_t events;
};

class HistoryDecisions : public HistoryRules, public testing::WithParamInterface<Settling> {};

TEST_P(HistoryDecisions, SettleAnAmbiguousPeriod) {
  stored(a_, RowKind::kLive, 40);
  stored(a_, RowKind::kHistory, 100);
  stored(a_, RowKind::kArrived, 40);
  a_->decision = GetParam().decision;
  EXPECT_FALSE(is_ambiguous());
  EXPECT_EQ(shown(a_), GetParam().events);
}

INSTANTIATE_TEST_SUITE_P(Rebuilds, HistoryDecisions,
                         testing::Values(Settling{Decision::kKeepHistory, 140},
                                         Settling{Decision::kReloaded, 100},
                                         Settling{Decision::kDropHistory, 40}));

}  // namespace
}  // namespace hll::pg
