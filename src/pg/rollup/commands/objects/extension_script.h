// Working on users' objects in the middle of ALTER EXTENSION.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "commands/extension.h"
}

namespace hll::pg {

// What a script creates becomes a member of the extension, and what it grants counts as the
// extension's initial privileges. Dumps leave both out, so neither may happen to the step's work.
template <typename Step>
void outside_extension_script(Step step) {
  const bool was_creating_extension = creating_extension;
  creating_extension = false;
  PG_TRY();
  step();
  PG_CATCH();
  creating_extension = was_creating_extension;
  PG_RE_THROW();
  PG_END_TRY();
  creating_extension = was_creating_extension;
}

}  // namespace hll::pg
