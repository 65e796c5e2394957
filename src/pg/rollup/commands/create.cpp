// hll_create_rollup.
#include "pg/rollup/catalog/triggers.h"
#include "pg/rollup/commands/arguments.h"
#include "pg/rollup/commands/carry_over.h"
#include "pg/rollup/commands/design_notices.h"
#include "pg/rollup/commands/kept_values.h"
#include "pg/rollup/commands/objects/locks.h"
#include "pg/rollup/commands/objects/parts.h"
#include "pg/rollup/commands/replace.h"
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
#include "utils/lsyscache.h"
#include "utils/varlena.h"
}

namespace hll::pg {
namespace {

enum CreateArgument : uint8_t {
  kNewNameArgument,
  kNewQueryArgument,
  kFillArgument,
  kFirstNewOption,
  kOrReplaceArgument = kFirstNewOption + kRollupOptionCount,
};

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

// `has_history` says that it has got some from another roll-up or query. Those rows are newer than
// a snapshot that lasts for the whole transaction, so a later refresh must then fill it.
void fill(Oid description, bool has_history) {
  if (has_history && IsolationUsesXactSnapshot()) return;
  refresh(description);
  const Rollup& rollup = Rollup::open(description);
  with_upkeep(rollup,
              [&] { execute(psprintf("ANALYZE %s", sql_name(rollup.description.stored))); });
  tell_if_large(rollup);
}

Oid create_rollup(const RangeVar* name, Oid schema, const UsersQuery& query,
                  const RollupOptions& options, bool fills) {
  const Definition& definition = *query.definition;
  Description description{};
  description.owner = GetUserId();
  description.roles = definition.shape.roles_text();
  description.abbreviations =
      query.finer != nullptr ? query.finer->description.abbreviations
                             : pstrdup(GetConfigOption("timezone_abbreviations", false, false));
  description.options = options;
  check_options(options, definition.shape);
  check_expire(description, &definition);
  require_follow_if_remote(definition, options);
  const Rollup* with_history = options.keeps_history ? query.finer : nullptr;
  if (with_history != nullptr) refresh(with_history->description.id);

  Oid view = InvalidOid;
  with_spi([&] {
    with_fixed_settings(
        [&] { view = create_parts(name, schema, definition, with_history, &description); });
  });
  const Rollup& rollup = Rollup::open(description.id);
  rehearse_capture(rollup);
  explain_polling(rollup);
  tell_of_kept_values(rollup);
  tell_of_unusable_keys(rollup);
  if (with_history != nullptr) with_upkeep(rollup, [&] { report_expiring_history(rollup); });
  if (fills) fill(description.id, with_history != nullptr);
  return view;
}

[[noreturn]] void refuse_taken_name(Oid holder) {
  const char* name = get_rel_name(holder);
  if (is_rollup(holder)) {
    ereport(
        ERROR, errcode(ERRCODE_DUPLICATE_TABLE), errmsg("roll-up \"%s\" already exists", name),
        errhint("Pass or_replace => true, which changes it only if its query or options differ."));
  }
  ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE), errmsg("relation \"%s\" already exists", name),
          errdetail("It is not a roll-up. The first argument is the name for the new roll-up."),
          errhint("Give the roll-up another name, and name the events' table in the query."));
}

}  // namespace

// (name, query, fill, follow, history, expire, row_security, or_replace) The catalog of 3.2 lacks
// the last.
HLL_FUNCTION(hll_create_rollup) {
  if (!has_current_catalog()) reject_old_catalog("hll_create_rollup");
  if (PG_ARGISNULL(kNewNameArgument) || PG_ARGISNULL(kNewQueryArgument) ||
      PG_ARGISNULL(kFillArgument)) {
    ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
            errmsg("name, query and fill must not be null"));
  }
  const UsersQuery query =
      UsersQuery::of_text(text_to_cstring(PG_GETARG_TEXT_PP(kNewQueryArgument)));
  const RangeVar* name =
      makeRangeVarFromNameList(textToQualifiedNameList(PG_GETARG_TEXT_PP(kNewNameArgument)));
  const Oid schema = schema_for(name);
  const bool fills = PG_GETARG_BOOL(kFillArgument);
  const auto options_from = [=](RollupOptions defaults) {
    defaults.expire = nullptr;
    read_option_arguments(fcinfo, kFirstNewOption, &defaults);
    return defaults;
  };

  const Oid holder = get_relname_relid(name->relname, schema);
  if (!OidIsValid(holder)) {
    const RollupOptions options =
        options_from(query.finer != nullptr ? query.finer->options() : kDefaultOptions);
    PG_RETURN_OID(create_rollup(name, schema, query, options, fills));
  }
  const bool may_replace = PG_NARGS() > kOrReplaceArgument && !PG_ARGISNULL(kOrReplaceArgument) &&
                           PG_GETARG_BOOL(kOrReplaceArgument);
  if (!may_replace || !is_rollup(holder)) refuse_taken_name(holder);
  PreventCommandIfReadOnly("hll_create_rollup()");
  const Oid description = locked_description_of(holder);
  const Rollup& rollup = Rollup::open(description);
  // A tier took the finer roll-up's options once, and does not follow later changes to those.
  const RollupOptions options =
      options_from(query.finer != nullptr ? rollup.options() : kDefaultOptions);
  if (replace_rollup(rollup, *query.definition, options) && fills) {
    fill(description, options.keeps_history);
  }
  PG_RETURN_OID(Rollup::open(description).view);
}

}  // namespace hll::pg
