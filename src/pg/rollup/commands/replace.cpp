#include "pg/rollup/commands/replace.h"
#include "pg/rollup/catalog/state.h"
#include "pg/rollup/commands/alter.h"
#include "pg/rollup/commands/rebuild.h"
#include "pg/rollup/query/outline.h"

extern "C" {
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

// Whether it follows the same table by the same query, under the same column names.
bool has_query(const Rollup& rollup, const Definition& definition) {
  if (rollup.why_detached() != nullptr ||
      (definition.has_local_rows() && Dependents::of(rollup.description.id).triggers == NIL)) {
    return false;
  }
  bool is_same = false;
  with_fixed_settings([&] {
    // The roll-up's query has been written out and parsed again, which can respell an expression.
    const Definition* respelled =
        Definition::of_anyones_query(analyze_select(definition.users_sql(InvalidOid)));
    is_same =
        strcmp(rollup.definition->users_sql(rollup.view), respelled->users_sql(InvalidOid)) == 0;
  });
  return is_same;
}

bool are_same_age(const ::Interval* age, const ::Interval* other) {
  if (age == nullptr || other == nullptr) return age == other;
  return age->month == other->month && age->day == other->day && age->time == other->time;
}

// Returns the index of one of the user's columns that the new query lacks, or keeps less precisely.
// Otherwise -1.
int find_lost_column(const Rollup& rollup, const Definition& definition) {
  int lost = -1;
  with_upkeep(rollup, [&] {
    const Datum stored = rollup.definition == nullptr ? RollupState::read(rollup).outline : 0;
    if (rollup.definition == nullptr && stored == 0) return;
    const Outline old =
        stored != 0 ? Outline::of_array(stored) : Outline::of(*rollup.definition, rollup.view);
    const Outline wanted = Outline::of(definition, InvalidOid);
    for (int i = 0; i < rollup.shape.events_index(); ++i) {
      bool is_kept = false;
      foreach_ptr (OutlinedColumn, column, wanted.columns) {
        is_kept |= strcmp(column->gist, old.column(i).gist) == 0 &&
                   column->precision.code() == old.column(i).precision.code();
      }
      if (!is_kept) lost = i;
    }
  });
  return lost;
}

// Such a call may be an old migration, or a recipe that was copied with the wrong name.
void refuse_loss_of_history(const Rollup& rollup, const Alteration& alteration) {
  if (!rollup.options().keeps_history) return;
  const int lost =
      alteration.definition == nullptr ? -1 : find_lost_column(rollup, *alteration.definition);
  if ((lost < 0 && alteration.options.keeps_history) || !may_have_history(rollup)) return;
  ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
          errmsg("replacing roll-up \"%s\" would lose history", rollup.name),
          alteration.options.keeps_history
              ? errdetail("The new query does not keep its column \"%s\" as it is.",
                          get_attname(rollup.view, lost + 1, false))
              : errdetail("The call passes history => false."),
          errhint("If you mean that, make the change with hll_alter_rollup."));
}

}  // namespace

bool replace_rollup(const Rollup& rollup, const Definition& definition,
                    const RollupOptions& options) {
  const RollupOptions& old = rollup.options();
  const Alteration alteration{has_query(rollup, definition) ? nullptr : &definition, options,
                              !are_same_age(options.follow, old.follow),
                              !are_same_age(options.expire, old.expire),
                              options.keeps_history != old.keeps_history};
  if (alteration.definition == nullptr && !alteration.sets_rules_of_history() &&
      options.row_security == old.row_security) {
    return false;
  }
  refuse_loss_of_history(rollup, alteration);
  if (OidIsValid(rollup.source) && rollup.source != definition.source) {
    ereport(NOTICE,
            errmsg("roll-up \"%s\" moves from \"%s\" to \"%s\"", rollup.name,
                   get_rel_name(rollup.source), get_rel_name(definition.source)),
            options.keeps_history ? errdetail("Events that the new table lacks become its history.")
                                  : 0);
  }
  alter_rollup(rollup, alteration);
  return alteration.definition != nullptr;
}

}  // namespace hll::pg
