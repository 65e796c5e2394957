#include <algorithm>

#include "pg/batch/rows/inspection.h"
#include "pg/batch/scan/hash_join.h"
#include "pg/planner/batch_inputs.h"

extern "C" {
#include "optimizer/cost.h"
#include "optimizer/paths.h"
}

namespace hll::pg {
namespace {

// Those of an index-only scan's outputs that are expressions of its index.
List* expressions_from_index(const Path* path) {
  const Path* scan =
      IsA(path, ProjectionPath) ? reinterpret_cast<const ProjectionPath*>(path)->subpath : path;
  if (scan->pathtype != T_IndexOnlyScan) return NIL;
  const IndexOptInfo* index = reinterpret_cast<const IndexPath*>(scan)->indexinfo;
  List* found = NIL;
  foreach_ptr (TargetEntry, column, index->indextlist) {
    if (!IsA(column->expr, Var) && index->canreturn[column->resno - 1] &&
        list_member(path->pathtarget->exprs, column->expr)) {
      found = lappend(found, column->expr);
    }
  }
  return found;
}

// A batch has the rows of up to eight pages. Starting on it, and on each column, costs the same
// however few those are.
Cost savings_by_pages(const Path* scan, double rows, double pages) {
  constexpr double kRowsWorthOfPage = 0.4;
  constexpr double kRowsWorthOfColumn = 1.0 / 200;
  const int columns = last_column_in(as_node(scan->pathtarget->exprs));
  const double rows_saved =
      (1 - kBatchShare) * rows - (kRowsWorthOfPage + kRowsWorthOfColumn * columns) * pages;
  const double share_of_worker = std::min(scan->rows / std::max(scan->parent->rows, 1.0), 1.0);
  return cpu_tuple_cost * rows_saved * share_of_worker;
}

bool suits_batch_join(const HashPath* path) {
  return can_batch_join_of(path->jpath.jointype, list_length(path->jpath.joinrestrictinfo) !=
                                                     list_length(path->path_hashclauses));
}

Cost savings_in_join(PlannerInfo* root, const JoinPath& join) {
  // Building the table costs as much as ever.
  const Cost of_rows =
      cpu_tuple_cost * join.path.rows + cpu_operator_cost * join.outerjoinpath->rows;
  return savings_in(root, join.outerjoinpath) + (1 - kBatchShare) * of_rows;
}

Cost savings_in_append(PlannerInfo* root, const AppendPath* append) {
  Cost saved = 0;
  Cost charged = 0;
  foreach_ptr (Path, child, append->subpaths) {
    saved += savings_in(root, child);
    charged += child->total_cost;
  }
  // Workers share an Append's children, so it can cost less than their sum.
  return charged == 0 ? 0 : saved * std::min(append->path.total_cost / charged, 1.0);
}

// A copy of a path, over an input that has taken the place of `old_input`.
template <typename Kind>
Kind* copy_over(const Kind* original, const Path* old_input, const Path* input) {
  Kind* copy = create<Kind>(*original);
  reinterpret_cast<Path*>(copy)->total_cost += input->total_cost - old_input->total_cost;
  return copy;
}

}  // namespace

Cost cost_for_each_row(PlannerInfo* root, const List* expressions) {
  QualCost cost{};
  cost_qual_eval(&cost, const_cast<List*>(expressions), root);
  return cost.per_tuple;
}

Cost savings_in(PlannerInfo* root, Path* path) {
  const RelOptInfo* table = path->parent;
  const List* ready_made = expressions_from_index(path);
  if (IsA(path, ProjectionPath) && ready_made == NIL) {
    return savings_in(root, castNode(ProjectionPath, path)->subpath);
  }
  if (path->pathtype == T_SeqScan) return savings_by_pages(path, table->tuples, table->pages);
  if (path->pathtype == T_IndexScan || path->pathtype == T_BitmapHeapScan) {
    return savings_by_pages(path, table->rows, std::min<double>(table->rows, table->pages));
  }
  if (IsA(path, AppendPath)) return savings_in_append(root, castNode(AppendPath, path));
  if (IsA(path, HashPath) && !path->parallel_aware && suits_batch_join(castNode(HashPath, path))) {
    return savings_in_join(root, castNode(HashPath, path)->jpath);
  }
  // Each row is copied into a batch.
  constexpr double kBytesWorthOfOperator = 256;
  const Cost copying = cpu_operator_cost * path->pathtarget->width / kBytesWorthOfOperator;
  return (cost_for_each_row(root, ready_made) - copying) * path->rows;
}

bool reads_expression_from_index(const Path* path) { return expressions_from_index(path) != NIL; }

Path* with_private_hash_tables(Path* path) {
  if (IsA(path, ProjectionPath)) {
    const ProjectionPath* projection = castNode(ProjectionPath, path);
    Path* input = with_private_hash_tables(projection->subpath);
    if (input == nullptr) return nullptr;
    ProjectionPath* copy = copy_over(projection, projection->subpath, input);
    copy->subpath = input;
    return &copy->path;
  }
  if (!IsA(path, HashPath) || !suits_batch_join(castNode(HashPath, path))) return nullptr;
  const HashPath* join = castNode(HashPath, path);
  Path* outer = with_private_hash_tables(join->jpath.outerjoinpath);
  Path* inner = join->jpath.innerjoinpath;
  if (path->parallel_aware) inner = get_cheapest_parallel_safe_total_inner(inner->parent->pathlist);
  if (inner == nullptr || (outer == nullptr && !path->parallel_aware)) return nullptr;
  if (outer == nullptr) outer = join->jpath.outerjoinpath;
  // Building the whole table must be a small part of each worker's job.
  constexpr double kLeastOuterRowsForEach = 4;
  if (path->parallel_aware && inner->rows * kLeastOuterRowsForEach > outer->rows) return nullptr;
  HashPath* copy = copy_over(copy_over(join, join->jpath.outerjoinpath, outer),
                             join->jpath.innerjoinpath, inner);
  copy->jpath.path.total_cost += cpu_tuple_cost * (inner->rows - join->jpath.innerjoinpath->rows);
  copy->jpath.path.parallel_aware = false;
  copy->jpath.outerjoinpath = outer;
  copy->jpath.innerjoinpath = inner;
  return &copy->jpath.path;
}

}  // namespace hll::pg
