#include "pg/statistics/scan.h"
#include "pg/support/nodes.h"
#include "pg/support/roles.h"
#include "pg/support/spi.h"

extern "C" {
#include "executor/executor.h"
#include "executor/tstoreReceiver.h"
#include "nodes/makefuncs.h"
#include "parser/parse_relation.h"
#include "tcop/tcopprot.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
}

namespace hll::pg {
namespace {

constexpr int kTableIndex = 1;
constexpr const char* kSource = "<hll's scan for statistics>";

TupleTableSlot* first_row(PlannedStmt* plan) {
  Tuplestorestate* rows = tuplestore_begin_heap(false, false, work_mem);
  DestReceiver* receiver = CreateDestReceiver(DestTuplestore);
  SetTuplestoreDestReceiverParams(receiver, rows, CurrentMemoryContext, false, nullptr, nullptr);
  TupleTableSlot* row =
      MakeSingleTupleTableSlot(run_plan(plan, kSource, receiver), &TTSOpsMinimalTuple);
  tuplestore_gettupleslot(rows, true, true, row);
  tuplestore_end(rows);
  slot_getallattrs(row);
  return row;
}

}  // namespace

AggregateScan::AggregateScan(Relation table, bool with_children, Oid reader)
    : table_(table), query_(makeNode(Query)) {
  ParseState* parser = make_parsestate(nullptr);
  const ParseNamespaceItem* item =
      addRangeTableEntryForRelation(parser, table, AccessShareLock, nullptr, with_children, true);
#if PG_VERSION_NUM >= 160000
  RTEPermissionInfo* rights = item->p_perminfo;
  query_->rteperminfos = parser->p_rteperminfos;
#else
  RangeTblEntry* rights = item->p_rte;
#endif
  rights->requiredPerms = 0;
  rights->checkAsUser = reader;

  RangeTblRef* from = makeNode(RangeTblRef);
  from->rtindex = kTableIndex;
  query_->commandType = CMD_SELECT;
  query_->canSetTag = true;
  query_->hasAggs = true;
  query_->rtable = parser->p_rtable;
  query_->jointree = makeFromExpr(lappend(NIL, from), nullptr);
}

Expr* AggregateScan::column(const Column& column) const {
  const AttrNumber number = get_attnum(RelationGetRelid(table_), column.name);
  const FormData_pg_attribute* form = TupleDescAttr(RelationGetDescr(table_), number - 1);
  return &makeVar(kTableIndex, number, form->atttypid, form->atttypmod, form->attcollation, 0)->xpr;
}

void AggregateScan::add_aggregate(Oid function, List* arguments) {
  Aggref* call = make_aggregate(function, arguments);
  query_->targetList = lappend(
      query_->targetList,
      makeTargetEntry(&call->xpr, list_length(query_->targetList) + 1, pstrdup("result"), false));
}

// Planning runs the owner's code: the functions in index expressions and predicates.
TupleTableSlot* AggregateScan::run() {
  TupleTableSlot* row = nullptr;
  as_role(table_->rd_rel->relowner, [&] {
#if PG_VERSION_NUM >= 170000
    RestrictSearchPath();
#endif
    PushCopiedSnapshot(GetLatestSnapshot());
    PlannedStmt* plan = pg_plan_query(query_, kSource, CURSOR_OPT_PARALLEL_OK, nullptr);
    foreach_ptr (RangeTblEntry, entry, plan->rtable) {
      has_read_other_tables_ |=
          OidIsValid(entry->relid) && entry->relid != RelationGetRelid(table_);
    }
    row = first_row(plan);
    PopActiveSnapshot();
  });
  return row;
}

}  // namespace hll::pg
