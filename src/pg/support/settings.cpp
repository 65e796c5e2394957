#include <climits>
#include <iterator>

#include "core/format/format1.h"
#include "core/kernels/kernels.h"

#include "pg/support/settings.h"

namespace hll::pg {

int format1_max_sparse = format1::kSmallerEncoding;

namespace {

int kernel_index = 0;
config_enum_entry kernel_choices[std::size(kAllKernels) + 1];
bool force_groupagg = false;

// hll_empty() has to be IMMUTABLE, so a cached plan may hold a sketch made under the old value.
void forget_plans(int /*value*/, void* /*extra*/) { ResetPlanCache(); }

// NOLINTNEXTLINE(readability-non-const-parameter): PostgreSQL fixes the signature.
bool check_expthresh(int* value, void** /*extra*/, GucSource /*source*/) {
  GUC_check_errdetail("It must be -1, 0 or a power of two.");
  return valid_expthresh(*value);
}

void define_format1_setting(const char* name, const char* description, int* variable, int least,
                            int most, GucIntCheckHook check = nullptr) {
  DefineCustomIntVariable(name, description, nullptr, variable, *variable, least, most, PGC_USERSET,
                          0, check, forget_plans, nullptr);
}

void define_kernel_setting() {
  config_enum_entry* choice = kernel_choices;
  for (int i = 0; i < static_cast<int>(std::size(kAllKernels)); ++i) {
    if (kAllKernels[i]->supported()) *choice++ = {kAllKernels[i]->name, i, false};
    if (kAllKernels[i] == fastest_kernels()) kernel_index = i;
  }
  DefineCustomEnumVariable(
      "hll.kernel", "Selects the instruction set for sketch registers.",
      "The default is the fastest that this processor has. Results do not depend on it.",
      &kernel_index, kernel_index, kernel_choices, PGC_USERSET, 0, nullptr,
      [](int index, void* /*extra*/) { active_kernels = kAllKernels[index]; }, nullptr);
}

}  // namespace

void define_settings() {
  define_format1_setting("hll.default_log2m", "Sets the log2m of new format 1 sketches.",
                         &format1_defaults.log2m, kMinLog2m, kMaxLog2m);
  define_format1_setting("hll.default_regwidth", "Sets the regwidth of new format 1 sketches.",
                         &format1_defaults.regwidth, 1, kMaxRegwidth);
  define_format1_setting("hll.default_expthresh", "Sets the expthresh of new format 1 sketches.",
                         &format1_defaults.expthresh, -1, kMaxExpthresh, check_expthresh);
  define_format1_setting("hll.default_sparseon", "Sets the sparseon of new format 1 sketches.",
                         &format1_defaults.sparseon, 0, 1);
  define_format1_setting("hll.max_sparse",
                         "Sets the most registers that format 1 writes sparse; -1 goes by size.",
                         &format1_max_sparse, format1::kSmallerEncoding, INT_MAX);
  DefineCustomBoolVariable("hll.force_groupagg", "Has no effect; postgresql-hll's clients set it.",
                           nullptr, &force_groupagg, false, PGC_USERSET, 0, nullptr, nullptr,
                           nullptr);
  define_kernel_setting();
}

}  // namespace hll::pg
