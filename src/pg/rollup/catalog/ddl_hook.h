// What a connection that has loaded this library does at once about others' DDL. Nothing depends on
// it: any other connection's DDL is found by the next reader or writer.
#pragma once

namespace hll::pg {

void init_ddl_hook();

}  // namespace hll::pg
