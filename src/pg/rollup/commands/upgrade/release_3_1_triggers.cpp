// The functions that a roll-up from release 3.1 names. Until it is converted, they count each new
// row and refuse what it could not follow.
#include "pg/rollup/capture/capture.h"
#include "pg/rollup/catalog/table_rows.h"
#include "pg/rollup/commands/upgrade/release_3_1.h"
#include "pg/rollup/source/leaves.h"
#include "pg/support/catalog.h"
#include "pg/support/nodes.h"
#include "pg/support/spi.h"

extern "C" {
#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "commands/trigger.h"
#include "utils/acl.h"
#include "utils/datum.h"
#include "utils/rel.h"
}

namespace hll::pg {
namespace {

[[noreturn]] void reject_old_trigger() {
  ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
          errmsg("hll_rollup_row must be a trigger that hll_create_rollup made, for parts that "
                 "have not been altered"));
}

// The last relation that an expression names.
Oid last_regclass_in(Node* tree) {
  Oid found = InvalidOid;
  walk(tree, [&](Node* node) {
    if (OidIsValid(regclass_in(node))) found = regclass_in(node);
    return true;
  });
  return found;
}

// The rows of one table or partition, for one statement.
class OldWriter {
 public:
  // The trigger's WHEN clause names the roll-up's view and then its query.
  explicit OldWriter(const TriggerData& trigger) {
    const Oid query =
        last_regclass_in(static_cast<Node*>(stringToNode(trigger.tg_trigger->tgqual)));
    pending_ = Definition::link_of(query);
    definition_ = OidIsValid(pending_) ? Definition::of_view(query, pending_, false) : nullptr;
    const Oid table = RelationGetRelid(trigger.tg_relation);
    if (definition_ == nullptr || owner_of(pending_) != owner_of(query) ||
        (table != definition_->source && !is_below(table, definition_->source))) {
      reject_old_trigger();
    }
    owns_source_ = has_privs_of_role(owner_of(query), owner_of(definition_->source));
    capture_ = create<Capture>(*definition_, Owner{owner_of(query), "Default"}, get_rel_name(query),
                               false);
    const AttrMap* map = column_map(definition_->source, trigger.tg_relation);
    foreach_ptr (Var, var, definition_->source_columns)
      counted_ = lappend_int(counted_, map->attnums[var->varattno - 1]);
  }

  void insert(TupleTableSlot* row) const {
    if (!owns_source_) return;
    auto* values = allocate_zeroed<Datum>(list_length(counted_) + Capture::kExtraColumns);
    auto* nulls = allocate_zeroed<bool>(list_length(counted_) + Capture::kExtraColumns);
    for (int i = 0; i < list_length(counted_); ++i) {
      values[i] = slot_getattr(row, list_nth_int(counted_, i), &nulls[i]);
    }
    capture_->add(values, nulls, 0, {});
    TableAppender pending(pending_, GetCurrentCommandId(true));
    if (!fits(pending.table())) reject_old_trigger();
    GroupRow group(definition_->shape, 0);
    capture_->drain(&group, [&](int32 /*tag*/) { pending.add(group.values, group.nulls); });
    pending.close();
  }

  bool has_changed(TupleTableSlot* old_row, TupleTableSlot* new_row) const {
    foreach_int (number, counted_) {
      const FormData_pg_attribute* form = TupleDescAttr(old_row->tts_tupleDescriptor, number - 1);
      NullableDatum a{};
      NullableDatum b{};
      a.value = slot_getattr(old_row, number, &a.isnull);
      b.value = slot_getattr(new_row, number, &b.isnull);
      if (a.isnull != b.isnull ||
          (!a.isnull && !datum_image_eq(a.value, b.value, form->attbyval, form->attlen))) {
        return true;
      }
    }
    return false;
  }

 private:
  bool fits(Relation table) const {
    const Shape& shape = definition_->shape;
    bool fits = table->rd_rel->relkind == RELKIND_RELATION && !table->rd_rel->relispartition &&
                RelationGetIndexList(table) == NIL &&
                RelationGetNumberOfAttributes(table) == shape.events_index() + 1;
    for (int i = 0; fits && i <= shape.events_index(); ++i) {
      fits = TupleDescAttr(RelationGetDescr(table), i)->atttypid == shape.column(i).type;
    }
    return fits;
  }

  Oid pending_;
  Definition* definition_;
  bool owns_source_;
  Capture* capture_;
  List* counted_ = NIL;
};

// A parallel pg_restore can create the trigger before it has loaded every partition, with rows that
// were counted before. Where a dump brings other rows, the refresh after the conversion finds them.
// Release 3.1's rows have no origin, so only the settings that every dump starts with can show
// this.
bool is_being_restored(Relation table) {
  return table->rd_rel->relispartition && !check_function_bodies &&
         namespace_search_path[0] == '\0' && has_current_catalog();
}

}  // namespace

HLL_FUNCTION(hll_rollup_row) {
  const auto* trigger = reinterpret_cast<TriggerData*>(fcinfo->context);
  if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_AFTER(trigger->tg_event) ||
      !TRIGGER_FIRED_FOR_ROW(trigger->tg_event) || trigger->tg_trigger->tgqual == nullptr) {
    reject_old_trigger();
  }
  FmgrInfo* call = fcinfo->flinfo;
  if (call->fn_extra == nullptr) {
    in_context(call->fn_mcxt, [&] { call->fn_extra = create<OldWriter>(*trigger); });
  }
  const auto& writer = *static_cast<OldWriter*>(call->fn_extra);
  if (TRIGGER_FIRED_BY_INSERT(trigger->tg_event)) {
    if (!is_being_restored(trigger->tg_relation)) writer.insert(trigger->tg_trigslot);
  } else if (TRIGGER_FIRED_BY_UPDATE(trigger->tg_event)
                 ? writer.has_changed(trigger->tg_trigslot, trigger->tg_newslot)
                 : HeapTupleHeaderIndicatesMovedPartitions(trigger->tg_trigtuple->t_data)) {
    ereport(
        ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
        errmsg("cannot change a row of \"%s\" that a roll-up from version 3.1 has counted",
               RelationGetRelationName(trigger->tg_relation)),
        errhint(
            "Run ALTER EXTENSION hll UPDATE, and then refresh the roll-up, which upgrades it."));
  }
  PG_RETURN_POINTER(nullptr);
}

HLL_FUNCTION(hll_rollup_statement) {
  fcinfo->isnull = false;
  PG_RETURN_POINTER(nullptr);
}

// The predicate of an index that must stay empty.
HLL_FUNCTION(hll_rollup_guard) {
  fcinfo->isnull = false;
  PG_RETURN_BOOL(false);
}

}  // namespace hll::pg
