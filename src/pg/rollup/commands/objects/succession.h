// Putting a new object in the place of one that users' objects depend on. Only PostgreSQL's own
// commands are used, so whatever comes of it can be dumped and restored.
//
// All of this needs SPI, and fix_settings(). An `action` completes "cannot ..." in a refusal.
#pragma once

#include "pg/support/pg.h"

extern "C" {
#include "catalog/objectaddress.h"
#include "catalog/pg_class.h"
}

namespace hll::pg {

// A view, or a function with an SQL body, that uses an object which is about to be replaced.
struct Caller {
  ObjectAddress address;  // For a view, that of its rule.
  Oid owner;
  const char* name;       // With its kind, as in "view public.report".
  const char* statement;  // CREATE OR REPLACE, with the definition that it has.
};

// Whether any object but a trigger depends on the relation or its row type.
bool has_users(Oid relation);

// The Callers of a relation or function. Refuses if it has users that no command can redefine.
// Triggers that only name it are left for drop_replaced() to find.
List* callers_of(const ObjectAddress& object, const char* action);

// Runs the caller's statement as its owner, once the successor has the name that it uses. Refuses
// if PostgreSQL does.
void redefine(const Caller& caller, const char* action);

// Drops a table, view or function, or refuses if something still depends on it.
void drop_replaced(const ObjectAddress& object, const char* action);

// From one table or view to another, also for the columns that both have.
void copy_grants_comments_and_options(Oid relation, Oid successor);

// Runs a command, and returns the error with which PostgreSQL refused it, or null. Errors that are
// not the command's fault, such as a lock timeout, are raised.
const ErrorData* refusal_of(const char* statement);

// Raises the error that names a user's object as being in the way. `other_way` ends its hint.
[[noreturn]] void refuse_for(const char* name, const char* action, const char* reason,
                             const char* other_way = "");

inline ObjectAddress relation_address(Oid relation) { return {RelationRelationId, relation, 0}; }

// CREATE OR REPLACE for a view, with the options that it has.
const char* view_statement(Oid view, const char* query);

}  // namespace hll::pg
