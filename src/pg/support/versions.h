// What newer PostgreSQL versions have and older ones lack, under PostgreSQL's own names. Only pg.h
// includes this.
#pragma once

extern "C" {
#include "nodes/pg_list.h"
#include "utils/acl.h"
#if PG_VERSION_NUM >= 160000
#include "nodes/miscnodes.h"
#include "varatt.h"
#endif
}

#if PG_VERSION_NUM < 150000
#define MAT_SRF_USE_EXPECTED_DESC 0x01
#define setup_parse_variable_parameters parse_variable_parameters
void InitMaterializedSRF(FunctionCallInfo fcinfo, bits32 flags);
#endif

#if PG_VERSION_NUM < 160000
// Without soft errors, every error is a hard one.
#define errsave(context, ...) ((void)(context), ({ ereport(ERROR, __VA_ARGS__); }))
#define SOFT_ERROR_OCCURRED(context) false
AclResult object_aclcheck(Oid catalog, Oid object, Oid role, AclMode mode);
#define rd_firstRelfilelocatorSubid rd_firstRelfilenodeSubid
#endif

#if PG_VERSION_NUM < 170000
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declared.
#define HLL_FOREACH(type, name, list, read)                                        \
  switch (type name{}; 0)                                                          \
  default:                                                                         \
    for (ForEachState name##__state = {(list), 0};                                 \
         name##__state.i < list_length(name##__state.l) &&                         \
         (name = static_cast<type>(read(name##__state.l, name##__state.i)), true); \
         ++name##__state.i)
#define foreach_ptr(type, name, list) HLL_FOREACH(type*, name, list, list_nth)
#define foreach_oid(name, list) HLL_FOREACH(Oid, name, list, list_nth_oid)
#define foreach_int(name, list) HLL_FOREACH(int, name, list, list_nth_int)
// NOLINTEND(bugprone-macro-parentheses)
#endif
