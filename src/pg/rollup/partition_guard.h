// Refuses to attach a partition that has rows to the source of a roll-up.
#pragma once

namespace hll::pg {

void init_partition_guard();

}  // namespace hll::pg
