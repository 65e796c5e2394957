#include "pg/rollup/refresh/mending.h"
#include "pg/rollup/catalog/brief_locks.h"
#include "pg/rollup/catalog/triggers.h"

extern "C" {
#include "commands/defrem.h"
}

namespace hll::pg {

void mend_triggers(const Rollup& rollup, const Survey& survey, bool may_wait) {
  // A load may be under way.
  if (survey.has_disabled_triggers()) return;
  for (int i = 0, busy = 0; i < list_length(survey.leaves); ++i) {
    const Leaf& leaf = static_cast<const SurveyedLeaf*>(list_nth(survey.leaves, i))->leaf;
    // A restore makes its own triggers, last of all.
    const bool gets_triggers = leaf.blindness == Leaf::kAwaitsTriggers && survey.knows_leaves;
    if (!gets_triggers && leaf.blindness != Leaf::kNotAlways) continue;
    // A new partition's triggers are as its parent's are.
    for (const Leaf* level = &leaf; level != nullptr; level = level->parent) {
      if (!try_locking(level->id, ShareRowExclusiveLock, may_wait && busy == 0)) {
        ++busy;
        break;
      }
      if (gets_triggers) {
        install_triggers_on(level->id, makeObjectName(rollup.name, nullptr, "rollup"),
                            rollup.description.id, rollup.view);
      }
      enable_triggers_always(rollup.description.id, level->id);
    }
  }
}

}  // namespace hll::pg
