#include "pg/rollup/catalog/row_set.h"
#include "pg/support/catalog.h"

extern "C" {
#include "access/table.h"
#include "utils/queryenvironment.h"
#include "utils/rel.h"
}

namespace hll::pg {
namespace {

TupleDesc columns_of(Oid id) {
  Relation table = table_open(id, AccessShareLock);
  TupleDesc columns = CreateTemplateTupleDesc(width_without_dropped_end(RelationGetDescr(table)));
  for (int number = 1; number <= columns->natts; ++number) {
    TupleDescCopyEntry(columns, static_cast<AttrNumber>(number), RelationGetDescr(table),
                       static_cast<AttrNumber>(number));
  }
  table_close(table, NoLock);
  return columns;
}

}  // namespace

RowSet::RowSet(const char* name, TupleDesc columns)
    : columns_(columns),
      rows_(tuplestore_begin_heap(false, false, work_mem)),
      relation_(allocate_zeroed<EphemeralNamedRelationData>()) {
  *relation_ = {{pstrdup(name), InvalidOid, columns_, ENR_NAMED_TUPLESTORE, 0}, rows_};
  if (SPI_register_relation(relation_) != SPI_OK_REL_REGISTER) {
    elog(ERROR, "could not register \"%s\"", name);
  }
}

RowSet::RowSet(const char* name, const Rollup& rollup)
    : RowSet(name, columns_of(rollup.description.stored)) {}

void RowSet::add(Datum* values, bool* nulls) {
  tuplestore_putvalues(rows_, columns_, values, nulls);
  ++relation_->md.enrtuples;
}

void RowSet::clear() {
  tuplestore_clear(rows_);
  relation_->md.enrtuples = 0;
}

void RowSet::close() {
  SPI_unregister_relation(name());
  tuplestore_end(rows_);
}

}  // namespace hll::pg
