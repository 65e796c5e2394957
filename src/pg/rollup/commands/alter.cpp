// hll_alter_rollup.
//
// A new query gets new tables, into which the old rows are carried. Nothing is counted here, so
// writers wait only from the swap until the commit.
#include "pg/rollup/commands/alter.h"
#include "pg/rollup/catalog/auto_refresh.h"
#include "pg/rollup/catalog/row_security.h"
#include "pg/rollup/catalog/triggers.h"
#include "pg/rollup/commands/arguments.h"
#include "pg/rollup/commands/carry_over.h"
#include "pg/rollup/commands/design_notices.h"
#include "pg/rollup/commands/kept_values.h"
#include "pg/rollup/commands/objects/indexes.h"
#include "pg/rollup/commands/objects/locks.h"
#include "pg/rollup/commands/objects/parts.h"
#include "pg/rollup/commands/objects/succession.h"
#include "pg/rollup/commands/objects/table_policies.h"
#include "pg/rollup/commands/objects/views.h"
#include "pg/rollup/commands/rebuild.h"
#include "pg/rollup/commands/tiers.h"
#include "pg/rollup/refresh/expiry.h"
#include "pg/rollup/source/polling.h"
#include "pg/support/catalog.h"

extern "C" {
#include "catalog/pg_publication.h"
#include "commands/defrem.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
}

namespace hll::pg {
namespace {

enum AlterArgument : uint8_t {
  kQueryArgument = 1,
  kFirstOption,
  kFollowArgument = kFirstOption,
  kHistoryArgument,
  kExpireArgument,
  kRowSecurityArgument,
  kResetArgument,
};

void reset_options(FunctionCallInfo fcinfo, RollupOptions* options) {
  constexpr const char* kNames[] = {"follow", "history", "expire", "row_security"};
  ArrayIterator each = array_create_iterator(PG_GETARG_ARRAYTYPE_P(kResetArgument), 0, nullptr);
  for (NullableDatum name{}; array_iterate(each, &name.value, &name.isnull);) {
    const char* spelled = name.isnull ? "NULL" : TextDatumGetCString(name.value);
    const auto option =
        std::find_if(std::begin(kNames), std::end(kNames),
                     [=](const char* known) { return strcmp(known, spelled) == 0; }) -
        kNames;
    if (option == std::end(kNames) - kNames || !PG_ARGISNULL(kFirstOption + option)) {
      ereport(
          ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("cannot reset \"%s\"", spelled),
          errhint(
              "Name follow, history, expire or row_security, and do not also give it a value."));
    }
    if (option == 0) options->follow = kDefaultOptions.follow;
    if (option == 1) options->keeps_history = kDefaultOptions.keeps_history;
    if (option == 2) options->expire = kDefaultOptions.expire;
    if (option == 3) options->row_security = kDefaultOptions.row_security;
  }
}

// Users rename the view's columns, and the new tables take their names from there. An old table's
// indexes, policies and grants fit the new one once it has those names too.
void name_columns_as_in_view(Oid table, const Rollup& old) {
  const auto rename = [=](int position, const char* name) {
    execute(psprintf("ALTER TABLE %s RENAME %s TO %s", sql_name(table),
                     sql_name_of_column(table, position), quote_identifier(name)));
  };
  for (int position = 1; position <= old.shape.events_index(); ++position) {
    const char* name = get_attname(old.view, position, false);
    const AttrNumber holder = get_attnum(table, name);
    if (holder == position || holder < 0) continue;
    if (holder > 0) rename(holder, psprintf("hll_renamed_%d_%d", holder, position));
    rename(position, name);
  }
}

void take_place_of(Oid old_table, Oid table, const char* action) {
  const char* name = get_rel_name(old_table);
  const Oid schema = get_rel_namespace(old_table);
  copy_grants_comments_and_options(old_table, table);
  drop_replaced(relation_address(old_table), action);
  if (schema != get_rel_namespace(table)) {
    execute(psprintf("ALTER TABLE %s SET SCHEMA %s", sql_name(table),
                     quote_identifier(get_namespace_name(schema))));
  }
  if (strcmp(name, get_rel_name(table)) != 0) rename_relation(table, name);
}

// Returns the view, which is a new one unless the columns only grow.
Oid change_view(const Rollup& old, const PartMaker& maker, const Shape& shape,
                const Description& description, const char* action) {
  const Shape shown = shape_to_show(old.view, shape);
  const char* query =
      shown_as_sql(maker.reading_sql(description, description.stored), shape, shown);
  if (has_first_columns_of(old.view, shown)) {
    replace_view(old.view, query);
    return old.view;
  }
  const Oid view = maker.create_spare_view(query);
  hand_over_view(old.view, view, action);
  return view;
}

// Logical decoding names a table as it was when a row was written, and a subscriber stops at a name
// that it does not know.
void warn_if_published(const Rollup& rollup, Oid new_table) {
  List* publications = GetAllTablesPublications();
#if PG_VERSION_NUM >= 150000
  publications = list_concat(publications, GetSchemaPublications(get_rel_namespace(new_table)));
#endif
  if (publications == NIL) return;
  ereport(WARNING,
          errmsg("a subscriber of publication \"%s\" cannot follow this change of roll-up \"%s\"",
                 get_publication_name(linitial_oid(publications), false), rollup.name),
          errdetail("The roll-up gets new tables, whose first rows are published under temporary "
                    "names such as \"%s\".",
                    get_rel_name(new_table)),
          errhint("If there is such a subscriber, roll this transaction back, or subscribe anew."));
}

void change_query(const Rollup& old, bool is_refreshed, const Definition& definition,
                  Description description) {
  PartMaker maker(get_rel_namespace(old.view), old.name, definition.shape);
  maker.allow_other_names();
  description.roles = definition.shape.roles_text();
  description.has_3_2_tables = false;
  description.stored = maker.create_stored_table(definition.source);
  description.pending = maker.create_pending_table(definition.source);
  description.state = maker.create_state_table();
  keep_sets_from_statistics(definition, description);
  warn_if_published(old, description.pending);
  const int64 origin = origin_of(description.state);
  CarryOver history(old, is_refreshed, definition, false);
  if (description.options.keeps_history) history.copy_stored_rows(description.pending, origin);

  lock_out_all_users(old, definition.source);
  drop_triggers(description.id, definition.source);
  if (description.options.keeps_history) history.copy_pending_rows(description.pending, origin);

  const char* action = psprintf("change the query of roll-up \"%s\"", old.name);
  const Description& old_parts = old.description;
  name_columns_as_in_view(old_parts.stored, old);
  name_columns_as_in_view(old_parts.pending, old);
  const List* indexes = indexes_of(old_parts.stored, old.shape);
  List* policies = NIL;
  for (const Oid table : old_parts.tables()) {
    policies = list_concat(policies, take_policies(table));
  }
  if (OidIsValid(old.query)) drop_replaced(relation_address(old.query), action);
  replace_view(description.id, description.sql());
  maker.create_view("query", definition.view_sql(description.id, InvalidOid));
  const Oid view = change_view(old, maker, definition.shape, description, action);
  install_triggers(makeObjectName(old.name, nullptr, "rollup"), definition, description.id, view);
  install_beacon(old.name, definition, description.id);
  if (view != old.view) drop_replaced(relation_address(old.view), action);
  take_place_of(old_parts.stored, description.stored, action);
  take_place_of(old_parts.pending, description.pending, action);
  take_place_of(old_parts.state, description.state, action);
  restore_indexes(description.stored, indexes, maker);
  restore_policies(policies, action);
  start_state(description.id, history.inherited_state());
}

// Release 3.2 converted roll-ups from 3.1 with their unique indexes, which fail each refresh.
void make_refreshable(const Rollup& rollup) {
  const Oid stored = rollup.description.stored;
  with_upkeep(rollup, [&] {
    if (!has_too_strict_index(stored, rollup.shape)) return;
    lock_out_all_users(rollup, rollup.source);
    loosen_indexes(stored, rollup.shape);
  });
}

void require_same_owner(const Rollup& rollup, const Definition& definition) {
  if (has_privs_of_role(rollup.description.owner, owner_of(definition.source))) return;
  ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
          errmsg("the owner of roll-up \"%s\" does not own \"%s\"", rollup.name,
                 get_rel_name(definition.source)),
          errhint("Give the table and all parts of the roll-up to one role."));
}

// The roll-up keeps its grants, so its readers would come to see all groups.
void require_same_protection(const Rollup& rollup, const Definition& definition,
                             const RollupOptions& options) {
  const bool is_protected =
      OidIsValid(rollup.source) ? has_row_security(rollup.source) : was_protected(rollup);
  if (!is_protected || !options.row_security || has_row_security(definition.source)) return;
  ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
          errmsg("roll-up \"%s\" is under row-level security, and \"%s\" is not", rollup.name,
                 get_rel_name(definition.source)),
          errhint("Enable it on that table, with its policies. To publish all groups, pass "
                  "row_security => false."));
}

}  // namespace

void alter_rollup(const Rollup& rollup, const Alteration& alteration) {
  const Oid id = rollup.description.id;
  const Definition* definition = alteration.definition;
  if (definition != nullptr) require_same_owner(rollup, *definition);
  Description changed = rollup.description;
  changed.options = alteration.options;
  check_options(changed.options, definition != nullptr ? definition->shape : rollup.shape);
  // Release 3.2 accepted any `expire`, which must not stand in the way of other changes.
  const bool changes_expiry = alteration.sets_expire || definition != nullptr;
  if (changes_expiry || alteration.sets_follow) {
    check_expire(changed, definition != nullptr ? definition : rollup.definition);
  }
  const bool was_polled = is_polled(rollup);
  if (definition != nullptr || was_polled) {
    require_follow_if_remote(definition != nullptr ? *definition : *rollup.definition,
                             changed.options);
  }

  make_refreshable(rollup);
  // What has happened so far is settled by the query and options under which it happened.
  bool is_refreshed = false;
  if (definition != nullptr) {
    require_same_protection(rollup, *definition, changed.options);
    is_refreshed = changed.options.keeps_history && refresh_if_possible(rollup);
  } else if (!changed.options.keeps_history && rollup.options().keeps_history) {
    const GroupChoice all;
    refresh(id, &all);
    decide_on_history(id, all, Decision::kDropHistory);
  } else if (alteration.sets_rules_of_history() && rollup.why_detached() == nullptr &&
             !rollup.is_subscribed()) {
    refresh(id);
    // Without a time key, that is how the owner says that the arrivals were new.
    if (!rollup.shape.has_time_key() && rollup.options().expects_reloads() &&
        !changed.options.expects_reloads()) {
      settle_history(id, GroupChoice(), Decision::kKeepHistory);
    }
  }
  with_upkeep(rollup, [&] {
    if (definition != nullptr) {
      change_query(rollup, is_refreshed, *definition, changed);
    } else if (strcmp(changed.sql(), rollup.description.sql()) != 0) {
      lock_description_politely(id);
      replace_view(id, changed.sql());
    }
  });
  if (changes_expiry) {
    const Rollup& altered = Rollup::open(id);
    with_upkeep(altered, [&] { report_expiring_history(altered); });
  }
  if (definition != nullptr) {
    rehearse_capture(Rollup::open(id));
    tell_of_kept_values(Rollup::open(id));
    tell_of_unusable_keys(Rollup::open(id));
  }
  if (definition != nullptr || !was_polled) explain_polling(Rollup::open(id));
  ask_for_refresh(changed);
}

// (rollup, query, follow, history, expire, row_security, reset)
HLL_FUNCTION(hll_alter_rollup) {
  PreventCommandIfReadOnly("hll_alter_rollup()");
  const Rollup& rollup = Rollup::open(locked_description_argument(fcinfo, "hll_alter_rollup"));
  Alteration alteration{nullptr, rollup.options(), !PG_ARGISNULL(kFollowArgument),
                        !PG_ARGISNULL(kExpireArgument),
                        !PG_ARGISNULL(kHistoryArgument) || !PG_ARGISNULL(kResetArgument)};
  if (!PG_ARGISNULL(kQueryArgument)) {
    alteration.definition =
        UsersQuery::of_text(text_to_cstring(PG_GETARG_TEXT_PP(kQueryArgument))).definition;
  }
  read_option_arguments(fcinfo, kFirstOption, &alteration.options);
  if (!PG_ARGISNULL(kResetArgument)) reset_options(fcinfo, &alteration.options);
  alter_rollup(rollup, alteration);
  fcinfo->isnull = false;
  PG_RETURN_VOID();
}

}  // namespace hll::pg
