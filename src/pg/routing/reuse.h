// What the runs of one scan share, when only the bounds on the time change from one to the next.
#pragma once

#include "pg/routing/merged_rows.h"

namespace hll::pg {

class Reuse {
 public:
  // It lives in the current context, and lasts as long as the query.
  Reuse() : context_(CurrentMemoryContext) {}

  // The timeline for a run, or null. The route must have no parameters. One that only this run
  // needs is made in the current context.
  const Timeline* timeline_for(const Route& route, TimeSpan range);
  // Null unless this run has the shared timeline, and its times overlap those of the last.
  MergedRows* merged_rows(const Route& route, TupleDesc shape);

 private:
  void share_if_it_pays(const Route& route);

  MemoryContext context_;
  int64 runs_ = 0;
  List* first_group_conditions_ = NIL;
  List* first_bounds_ = NIL;
  TimeSpan last_range_ = kEmptySpan;

  Cost spent_ = 0;  // On the timelines of single runs.
  Cost next_offer_ = 0;
  TimeSpan shared_range_ = kEmptySpan;
  const Timeline* shared_ = nullptr;
  bool gains_by_merging_ = false;
  MergedRows* merged_rows_ = nullptr;
};

}  // namespace hll::pg
