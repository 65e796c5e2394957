#include "core/sketch/params.h"

namespace hll {
namespace {

size_t fixed_limit(const Params& params) {
  if (params.fixed_cutoff == kAutoCutoff) return SIZE_MAX;
  return cutoff_items(params.fixed_cutoff);
}

// As many hashes as fit in the space of the packed registers.
size_t auto_limit(const Params& params) {
  if (!params.auto_cutoff) return SIZE_MAX;
  return std::min<size_t>(16383, params.registers() * params.regwidth / 64);
}

}  // namespace

size_t Params::list_limit() const {
  if (format() == 2) return registers() * family().list_limit / 64;
  return std::min(fixed_limit(*this), auto_limit(*this));
}

unsigned Params::cutoff() const {
  return auto_limit(*this) <= fixed_limit(*this) ? kAutoCutoff : fixed_cutoff;
}

Params coarsest(const Params& a, const Params& b) {
  Params result = a;
  result.log2m = std::min(a.log2m, b.log2m);
  result.regwidth = std::min(a.regwidth, b.regwidth);
  result.fixed_cutoff = std::min(a.fixed_cutoff, b.fixed_cutoff);
  result.auto_cutoff = a.auto_cutoff || b.auto_cutoff;
  result.sparse = a.sparse && b.sparse;
  return result;
}

}  // namespace hll
