// The other systems whose sketches we import and export.
#pragma once

#include "core/interop/bigquery.h"
#include "core/interop/datasketches.h"
#include "core/interop/redis.h"
#include "core/interop/trino.h"

namespace hll::pg {

struct System {
  const char* name;
  // As in hll_from_redis.
  const char* in_sql;
  // Where its bytes come from.
  const char* origin;
  foreign::Log2mRange log2m;
  unsigned default_log2m;
  bool (*is_own_hash)(Hash hash);
  bool (*has_header)(Bytes bytes);
  Status (*decode)(Bytes bytes, Sketch* result);
  Status (*encode)(const View& view, Output* output);
};

template <Hash kHash>
bool is_hash(Hash hash) {
  return hash == kHash;
}

inline constexpr System kRedis{"Redis",
                               "redis",
                               "GET returns for a key that PFADD made",
                               redis::kLog2m,
                               redis::kParams.log2m,
                               is_hash<Hash::kRedis>,
                               redis::has_header,
                               redis::decode,
                               redis::encode};
inline constexpr System kDataSketches{"DataSketches",
                                      "datasketches",
                                      "an HLL sketch of the library serializes to",
                                      datasketches::kLog2m,
                                      datasketches::kDefaultLog2m,
                                      is_hash<Hash::kDataSketches>,
                                      datasketches::has_header,
                                      datasketches::decode,
                                      datasketches::encode};
inline constexpr System kTrino{"Trino",
                               "trino",
                               "CAST(approx_set(x) AS varbinary) returns",
                               trino::kLog2m,
                               trino::kDefaultLog2m,
                               is_hash<Hash::kTrino>,
                               trino::has_header,
                               trino::decode,
                               trino::encode};
inline constexpr System kBigQuery{"BigQuery",
                                  "bigquery",
                                  "HLL_COUNT.INIT returns",
                                  bigquery::kLog2m,
                                  bigquery::kDefaultLog2m,
                                  bigquery::is_own_hash,
                                  bigquery::has_header,
                                  bigquery::decode,
                                  bigquery::encode};

inline constexpr const System* kSystems[] = {&kRedis, &kDataSketches, &kTrino, &kBigQuery};

}  // namespace hll::pg
