// A worker's connection. It has the rights and the settings of the roll-ups' owner.
#pragma once

#include "pg/rollup/catalog/refresh_queue.h"

namespace hll::pg {

// False if someone is dropping, renaming or copying the database. The worker is then not connected.
bool log_in(const WorkerLogin& login);

// Whether someone waits to do that. The worker must then exit.
bool is_database_wanted();

}  // namespace hll::pg
