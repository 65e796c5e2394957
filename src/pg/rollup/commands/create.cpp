// hll_create_rollup.
#include "pg/rollup/catalog/triggers.h"
#include "pg/rollup/commands/arguments.h"
#include "pg/rollup/commands/carry_over.h"
#include "pg/rollup/commands/kept_values.h"
#include "pg/rollup/commands/objects/locks.h"
#include "pg/rollup/commands/objects/parts.h"
#include "pg/rollup/commands/tiers.h"
#include "pg/rollup/commands/upgrade/release_3_1.h"
#include "pg/rollup/refresh/expiry.h"
#include "pg/rollup/refresh/refresh.h"
#include "pg/rollup/source/polling.h"
#include "pg/support/old_catalog.h"

extern "C" {
#include "access/xact.h"
#include "catalog/namespace.h"
#include "commands/defrem.h"
#include "utils/varlena.h"
}

namespace hll::pg {
namespace {

Oid schema_for(const RangeVar* name) {
  const Oid schema = RangeVarGetCreationNamespace(name);
  if (isTempNamespace(schema)) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("a roll-up cannot be temporary"),
            errhint("Create it in an ordinary schema."));
  }
  return schema;
}

// Returns its view. `finer` is the roll-up whose history it starts with, or null.
Oid create_parts(const RangeVar* name, Oid schema, const Definition& definition,
                 const Rollup* finer, Description* description) {
  const PartMaker maker(schema, name->relname, definition.shape);
  description->stored = maker.create_stored_table(definition.source);
  description->pending = maker.create_pending_table(definition.source);
  description->state = maker.create_state_table();
  keep_sets_from_statistics(definition, *description);
  description->id = maker.create_view("description", description->sql());
  maker.create_view("query", definition.view_sql(description->id, InvalidOid));
  const Oid view = maker.create_view(nullptr, maker.reading_sql(*description, description->stored));
  maker.create_indexes(description->stored);

  CarryOver* history = nullptr;
  // The finer roll-up's query may run here.
  const auto as_owner = [&](auto step) {
    Owner{GetUserId(), description->abbreviations}.run(step);
  };
  if (finer != nullptr) {
    as_owner([&] {
      history = create<CarryOver>(*finer, true, definition, true);
      history->copy_stored_rows(description->pending, origin_of(description->state));
    });
  }
  // The triggers' lock. Every row is then either in the fill's snapshot, or seen by them.
  lock_out_writers(definition.source);
  if (history != nullptr) {
    as_owner(
        [&] { history->copy_pending_rows(description->pending, origin_of(description->state)); });
    history->report_expired_groups();
  }
  install_triggers(makeObjectName(name->relname, nullptr, "rollup"), definition, description->id,
                   view);
  install_beacon(name->relname, definition, description->id);
  start_state(description->id, history != nullptr ? history->inherited_state() : RollupState{});
  return view;
}

}  // namespace

// (name, query, fill, follow, history, expire, row_security)
HLL_FUNCTION(hll_create_rollup) {
  if (!has_current_catalog()) reject_old_catalog("hll_create_rollup");
  if (PG_ARGISNULL(0) || PG_ARGISNULL(1) || PG_ARGISNULL(2)) {
    ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
            errmsg("name, query and fill must not be null"));
  }
  const auto [definition, finer] = UsersQuery::of_text(text_to_cstring(PG_GETARG_TEXT_PP(1)));
  const RangeVar* name = makeRangeVarFromNameList(textToQualifiedNameList(PG_GETARG_TEXT_PP(0)));
  const Oid schema = schema_for(name);
  Description description{};
  description.owner = GetUserId();
  description.roles = definition->shape.roles_text();
  description.abbreviations =
      finer != nullptr ? finer->description.abbreviations
                       : pstrdup(GetConfigOption("timezone_abbreviations", false, false));
  description.options = finer != nullptr ? finer->options() : kDefaultOptions;
  description.options.expire = nullptr;
  read_option_arguments(fcinfo, 3, &description.options);
  check_options(description.options, definition->shape);
  check_expire(description, definition);
  require_follow_if_remote(*definition, description.options);

  const Rollup* with_history = description.options.keeps_history ? finer : nullptr;
  if (with_history != nullptr) refresh(with_history->description.id);
  Oid view = InvalidOid;
  const Definition& query = *definition;
  with_spi([&] {
    with_fixed_settings(
        [&] { view = create_parts(name, schema, query, with_history, &description); });
  });
  const Rollup& rollup = Rollup::open(description.id);
  rehearse_capture(rollup);
  explain_polling(rollup);
  tell_of_kept_values(rollup);
  if (with_history != nullptr) with_upkeep(rollup, [&] { report_expiring_history(rollup); });
  // A tier's rows are newer than the transaction's snapshot, so a later refresh must fill it.
  if (PG_GETARG_BOOL(2) && (with_history == nullptr || !IsolationUsesXactSnapshot())) {
    refresh(description.id);
    with_upkeep(rollup, [&] { execute(psprintf("ANALYZE %s", sql_name(description.stored))); });
  }
  PG_RETURN_OID(view);
}

}  // namespace hll::pg
