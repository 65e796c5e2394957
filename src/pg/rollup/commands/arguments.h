// The arguments of the SQL functions on roll-ups.
#pragma once

#include "pg/rollup/catalog/rollup.h"

namespace hll::pg {

inline constexpr RollupOptions kDefaultOptions{nullptr, true, nullptr, true};

// Of this release or of 3.1.
bool is_rollup(Oid view);

// The view in argument 0, which the caller must own.
Oid owned_view_argument(FunctionCallInfo fcinfo);

// The description of a roll-up that the caller must own, locked against other upkeep. No reader,
// writer or VACUUM wants that lock. Its view is locked before that, as readers do. One that an
// earlier release made is upgraded first.
Oid locked_description_of(Oid view);
// The same for argument 0.
Oid locked_description_argument(FunctionCallInfo fcinfo, const char* function);

// Changes those of follow, history, expire and row_security, from that argument on, that are not
// NULL.
constexpr int kRollupOptionCount = 4;
void read_option_arguments(FunctionCallInfo fcinfo, int first, RollupOptions* options);
void check_options(const RollupOptions& options, const Shape& shape);
// `definition` is null for a detached roll-up.
void check_expire(const Description& description, const Definition* definition);

}  // namespace hll::pg
