// The rows of a set-returning function.
#pragma once

#include <initializer_list>

#include "pg/pg.h"

extern "C" {
#include "funcapi.h"
}

namespace hll::pg {

class ResultRows {
 public:
  explicit ResultRows(FunctionCallInfo fcinfo);
  void add(std::initializer_list<NullableDatum> fields);

 private:
  ReturnSetInfo* result_;
};

}  // namespace hll::pg
