#include "pg/rollup/commands/upgrade/release_3_2.h"
#include "pg/rollup/catalog/protection.h"
#include "pg/rollup/commands/objects/extension_script.h"
#include "pg/rollup/commands/objects/locks.h"

namespace hll::pg {

void upgrade_release_3_2_rollup(Oid description) {
  const Rollup* rollup = Rollup::try_open(description);
  if (rollup == nullptr || rollup->fault != nullptr || rollup->guards.count > 0 ||
      !OidIsValid(guard_function())) {
    return;
  }
  lock_out_all_users(*rollup, rollup->source);
  outside_extension_script([&] { with_upkeep(*rollup, [&] { protect_parts(*rollup, false); }); });
}

}  // namespace hll::pg
