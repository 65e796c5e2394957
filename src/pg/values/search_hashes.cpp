#include "core/hash/value_hash.h"

#include "pg/support/datum.h"
#include "pg/values/search_hashes.h"
#include "pg/values/text_hash.h"

extern "C" {
#include "tsearch/ts_type.h"
}

namespace hll::pg {

uint64_t hash_tsvector(Datum value) {
  TSVector vector = DatumGetTSVector(value);
  // A sum, because the stored order of the lexemes depends on the server encoding.
  uint64_t lexemes = 0;
  for (int i = 0; i < vector->size; ++i) {
    const WordEntry* entry = &ARRPTR(vector)[i];
    HashChain lexeme(ValueClass::kSearchVector);
    lexeme.add(hash_characters(bytes_of_chars(STRPTR(vector) + entry->pos, entry->len)));
    for (int k = 0; k < POSDATALEN(vector, entry); ++k) lexeme.add(POSDATAPTR(vector, entry)[k]);
    lexemes += lexeme.hash();
  }
  return hash_word(ValueClass::kSearchVector, lexemes);
}

// Without the operands' weights and prefix marks, which tsquery's equality ignores.
uint64_t hash_tsquery(Datum value) {
  TSQuery query = DatumGetTSQuery(value);
  HashChain chain(ValueClass::kSearchQuery);
  for (int i = 0; i < query->size; ++i) {
    const QueryItem& item = GETQUERY(query)[i];
    if (item.type == QI_VAL) {
      const QueryOperand& operand = item.qoperand;
      chain.add(
          hash_characters(bytes_of_chars(GETOPERAND(query) + operand.distance, operand.length)));
    } else {
      const QueryOperator& op = item.qoperator;
      chain.add(
          hash_pair(ValueClass::kSearchQuery, op.oper, op.oper == OP_PHRASE ? op.distance : 0));
    }
  }
  return chain.hash();
}

}  // namespace hll::pg
