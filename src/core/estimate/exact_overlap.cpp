#include "core/estimate/exact_overlap.h"

#include <new>

namespace hll {
namespace {

Status replace_sets(Views* views, const Params& params, Arena* scratch) {
  auto* copies = allocate<View>(scratch, views->count + 1);
  std::copy_n(views->data, views->count, copies);
  views->data = copies;
  for (View* view = copies; view != copies + views->count; ++view) {
    if (view->kind != Kind::kSet) continue;
    auto* sketch = new (allocate<Sketch>(scratch, 1)) Sketch(scratch, params);
    HLL_TRY(sketch->absorb(*view));
    sketch->settle();
    sketch->sort();
    *view = sketch->view();
  }
  return {};
}

}  // namespace

bool has_set(Views views) {
  return std::any_of(views.data, views.data + views.count,
                     [](const View& view) { return view.kind == Kind::kSet; });
}

bool has_only_sets(Views views) {
  return std::all_of(views.data, views.data + views.count,
                     [](const View& view) { return !is_estimate(view.kind); });
}

Status count_exactly(Views required, Views excluded, Arena* scratch, double* count) {
  Sketch left(scratch);
  HLL_TRY(left.merge(*required.data));
  const auto retain = [&](const View& view, bool keeps_shared) {
    Sketch other(scratch);
    HLL_TRY(other.merge(view));
    left.as_set().retain(other.as_set(), keeps_shared);
    other.clear();
    return Status{};
  };
  for (size_t i = 1; i < required.count; ++i) HLL_TRY(retain(required.data[i], true));
  for (size_t i = 0; i < excluded.count; ++i) HLL_TRY(retain(excluded.data[i], false));
  *count = static_cast<double>(left.as_set().count());
  left.clear();
  return {};
}

Status sketch_sets(Views* required, Views* excluded, Arena* scratch) {
  unsigned log2m = kMaxLog2m;
  for (const Views* side : {required, excluded}) {
    for (const View* view = side->data; view != side->data + side->count; ++view) {
      if (is_estimate(view->kind)) log2m = std::min<unsigned>(log2m, view->params.log2m);
    }
  }
  const Params params = Params::format2(Hash::kXxh3, log2m);
  HLL_TRY(replace_sets(required, params, scratch));
  return replace_sets(excluded, params, scratch);
}

}  // namespace hll
