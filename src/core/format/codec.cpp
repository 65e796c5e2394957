#include "core/format/codec.h"

#include "core/format/compact.h"
#include "core/sketch/prefixes.h"

namespace hll {

Status validate(Bytes stored, Arena* scratch, StoredView* view) {
  HLL_TRY(parse(stored, view));
  const bool has_prefixes = view->params.has_prefixes();
  if (view->params.format() == 1 || (view->encoding < Encoding::kDense && !has_prefixes)) return {};

  // Equality compares bytes, so format 2 allows one spelling of each sketch.
  Sketch sketch(scratch);
  Status status = sketch.merge(*view);
  if (status.ok()) {
    Output again{scratch};
    if (view->encoding == Encoding::kSet) {
      format2::encode_set(sketch.as_set(), &again);
    } else {
      (view->encoding == Encoding::kCompact ? format2::encode_compactly : format2::encode)(
          sketch.view(), &again);
    }
    if (!(again.bytes() == stored)) status = fail(Fault::kNotCanonical);
    host::release(again.block);
  }
  sketch.clear();
  if (has_prefixes) static_cast<View&>(*view) = as_prefixes(*view, view->params, scratch);
  return status;
}

void encode(Sketch& sketch, Output* output, int max_sparse) {
  if (sketch.kind() == Kind::kSet) return format2::encode_set(sketch.as_set(), output);
  Sketch spare(output->arena);
  Sketch& stored = sketch.settled(spare);
  stored.sort();
  if (stored.params().format() == 1) {
    format1::encode(stored.view(), output, max_sparse);
  } else {
    format2::encode(stored.view(), output);
  }
  spare.clear();
}

void encode_compactly(Sketch& sketch, Output* output) {
  sketch.settle();
  // A mixed list ends sooner, so that it does wherever its tokens alone would have.
  const size_t longest = compact::kLongestList / (sketch.params().detail.is_mixed != 0 ? 2 : 1);
  if (sketch.kind() != Kind::kRegisters && sketch.view().count <= longest) {
    encode(sketch, output);
    return;
  }
  sketch.promote();
  format2::encode_compactly(sketch.view(), output);
}

}  // namespace hll
