// Has Citus's workers build the sketches.
#pragma once

namespace hll::pg {

// Its hook must run before Citus's, and after the approximation's.
void init_citus();

}  // namespace hll::pg
