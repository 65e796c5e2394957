#include <algorithm>

#include "pg/support/catalog.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/dependency.h"
#include "catalog/pg_proc.h"
#include "commands/extension.h"
#include "utils/catcache.h"
#include "utils/syscache.h"
}

namespace hll::pg {

Oid own_function(const char* name, std::initializer_list<Oid> argument_types) {
  const Oid extension = get_extension_oid("hll", true);
  if (!OidIsValid(extension)) return InvalidOid;
  Oid found = InvalidOid;
  CatCList* namesakes = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
  for (int i = 0; i < namesakes->n_members; ++i) {
    const auto* function = reinterpret_cast<Form_pg_proc>(GETSTRUCT(&namesakes->members[i]->tuple));
    const Oid* types = function->proargtypes.values;
    if (std::equal(types, types + function->pronargs, argument_types.begin(),
                   argument_types.end()) &&
        getExtensionOfObject(ProcedureRelationId, function->oid) == extension) {
      found = function->oid;
    }
  }
  ReleaseCatCacheList(namesakes);
  return found;
}

}  // namespace hll::pg
