// Rewrites an expression or an aggregate of events as one over a roll-up's columns. Routing,
// policies, tiers and changes of query all do that, and differ only in how they know a column.
#pragma once

#include "pg/rollup/query/shape.h"
#include "pg/support/nodes.h"

namespace hll::pg {

class Rewriter {
 public:
  // `table` is the varno of the Vars that must all be replaced.
  explicit Rewriter(int table) : table(table) {}

  // Null if the expression needs more of an event than the columns have.
  Node* rewritten(Node* expression);

  // A *share* is what an aggregate gives for the events of one row, and no_events() if it sees none
  // of them. Null if that cannot be had. `skips_nulls` says that a NULL value is the same to it as
  // no event.
  Expr* share_of(const Aggref* call, ColumnRole role, bool skips_nulls);

  // If the step gives null, whatever it has asked of the subclass is forgotten.
  template <typename Step>
  auto attempt(Step step) {
    const void* before = mark();
    auto* result = step();
    if (result == nullptr) forget_since(before);
    return result;
  }

  // The call's filter, and then a condition that the query evaluates only behind it.
  Expr* filter_and_then(const Aggref* call, Expr* condition) const;

  int table;

 protected:
  ~Rewriter() = default;

  // What stands for the whole node, or null.
  virtual Node* column_for(Node* node) = 0;
  // For any other node. An override must call this, or give up.
  virtual Node* with_rewritten_parts(Node* node);
  // For a Var of the table that no column stands for.
  virtual void miss(const Var* /*var*/) { give_up(); }
  void give_up() { is_complete_ = false; }

  // The number of columns that measure_for() can be asked about.
  virtual int width() const { return 0; }
  // That column, if it is the aggregate with all or some of its filter. `rest` gets the other
  // parts of the filter.
  virtual Expr* measure_for(const Aggref* /*call*/, ColumnRole /*role*/, int /*index*/,
                            List** /*rest*/) {
    return nullptr;
  }
  // The last resort for a share of an aggregate that skips NULL.
  virtual Expr* derived_share(const Aggref* /*call*/, ColumnRole /*role*/) { return nullptr; }
  virtual Expr* no_events(Expr* share, ColumnRole /*role*/) const { return null_like(share); }
  // Whether evaluating it for a row that the query would have skipped must be avoided.
  virtual bool may_fail(Node* /*expression*/) const { return false; }
  virtual bool has_no_nulls(Expr* value) const;

  // For attempt(): mark() records what the subclass has requested so far, and forget_since() goes
  // back to that.
  virtual const void* mark() const { return nullptr; }
  virtual void forget_since(const void* /*mark*/) {}

  // Whether the node is that key, as it would be written at the present depth.
  bool is_key(Node* node, Expr* key, const ShapeColumn& column) const;
  Node* var_for(int position, const ShapeColumn& column) const;

  int depth_ = 0;  // In subqueries.

 private:
  static Node* visit(Node* node, void* rewriter);
  Expr* filtered(Expr* share, ColumnRole role, List* conditions);
  Expr* share_in_measure(const Aggref* call, ColumnRole role, int index);
  Expr* share_of_one_value(const Aggref* call, ColumnRole role);
  Expr* share_of_cases(const Aggref* call, ColumnRole role);

  bool is_complete_ = true;
};

// Null for count(*).
Expr* value_in(const Aggref* call);
Aggref* with_value(const Aggref* call, Expr* value);

}  // namespace hll::pg
