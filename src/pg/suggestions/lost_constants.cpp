#include <algorithm>
#include <array>

#include "pg/suggestions/lost_constants.h"
#include "pg/support/pg.h"

extern "C" {
#include "common/keywords.h"
#include "lib/stringinfo.h"
#include "parser/scanner.h"
#include "parser/scansup.h"
#include "pgtime.h"
}

namespace hll::pg {
namespace {

using Words = std::array<const char*, 4>;

// A place in a statement, and what is to stand there instead of a parameter.
struct Repair {
  Words words;  // The tokens just before the place.
  // If not null, the place must also be in a call of this function, after so many commas.
  const char* function;
  size_t commas;
  // The guess at the constant, or kOwnZone. If it is null, the parameter stays, and gets the cast.
  const char* constant;
  const char* cast;
  bool drops_words;  // They are the name of a literal's type.
};

constexpr char kOwnZone[] = "the session's time zone";

// clang-format off
constexpr Repair kRepairs[] = {
    {{"date_trunc", "("},                      nullptr,      0, "'day'",        "",              false},
    {{"date_part", "("},                       nullptr,      0, "'day'",        "",              false},
    {{"extract", "("},                         nullptr,      0, "day",          "",              false},
    {{","},                                    "to_char",    1, "'YYYY-MM-DD'", "",              false},
    {{"at", "time", "zone"},                   nullptr,      0, kOwnZone,       "",              false},
    {{"timezone", "("},                        nullptr,      0, kOwnZone,       "",              false},
    {{","},                                    "date_trunc", 2, kOwnZone,       "",              false},
    {{"interval"},                             nullptr,      0, "'30 days'",    "",              false},
    {{"count", "("},                           nullptr,      0, nullptr,        "::integer",     false},
    {{"current_date", "-"},                    nullptr,      0, nullptr,        "::integer",     false},
    {{"current_date", "+"},                    nullptr,      0, nullptr,        "::integer",     false},
    {{"then"},                                 "sum",        0, nullptr,        "::integer",     false},
    {{"timestamp", "with", "time", "zone"},    nullptr,      0, nullptr,        "::timestamptz", true},
    {{"timestamp", "without", "time", "zone"}, nullptr,      0, nullptr,        "::timestamp",   true},
    {{"timestamptz"},                          nullptr,      0, nullptr,        "::timestamptz", true},
    {{"timestamp"},                            nullptr,      0, nullptr,        "::timestamp",   true},
    {{"date"},                                 nullptr,      0, nullptr,        "::date",        true},
};
// clang-format on

int length_of(const Words& words) {
  int count = 0;
  for (const char* word : words) count += int{word != nullptr};
  return count;
}

class Tokens {
 public:
  explicit Tokens(const char* text) : text_(text) {
    core_yy_extra_type state;
    core_yyscan_t scanner = scanner_init(text, &state, &ScanKeywords, ScanKeywordTokens);
    state.escape_string_warning = false;
    core_YYSTYPE value;
    for (int start = 0; core_yylex(&value, &start, scanner) != 0;) {
      CHECK_FOR_INTERRUPTS();
      starts_ = lappend_int(starts_, start);
    }
    scanner_finish(scanner);
  }

  int count() const { return list_length(starts_); }
  const char* at(int index) const { return text_ + list_nth_int(starts_, index); }

  // 0 if that token is no parameter.
  int length_of_parameter(int index) const {
    const size_t digits = at(index)[0] == '$' ? strspn(at(index) + 1, "0123456789") : 0;
    return digits == 0 ? 0 : static_cast<int>(digits) + 1;
  }

  bool follows(int index, const Words& words) const {
    const int first = index - length_of(words);
    for (int i = first; i < index; ++i) {
      if (i < 0 || !is_word(i, words[i - first])) return false;
    }
    return true;
  }

 private:
  bool is_word(int index, const char* word) const {
    const size_t length = strlen(word);
    const char* end = at(index) + length;
    return pg_strncasecmp(at(index), word, length) == 0 &&
           (end == at(index + 1) || scanner_isspace(*end));
  }

  const char* text_;
  List* starts_ = NIL;
};

// For each token, the Repair for its place, or null.
List* places_in(const Tokens& tokens) {
  struct Call {
    int opening;  // The index of its parenthesis.
    size_t commas;
  };
  List* open_calls = lappend(NIL, create<Call>(Call{0, 0}));
  List* places = NIL;
  for (int i = 0; i < tokens.count(); ++i) {
    CHECK_FOR_INTERRUPTS();
    Call& call = *static_cast<Call*>(llast(open_calls));
    const Repair* repair =
        std::find_if(std::begin(kRepairs), std::end(kRepairs), [&](const Repair& each) {
          return tokens.follows(i, each.words) &&
                 (each.function == nullptr ||
                  (call.commas == each.commas && tokens.follows(call.opening, {each.function})));
        });
    places = lappend(places, repair == std::end(kRepairs) ? nullptr : const_cast<Repair*>(repair));
    const char token = tokens.at(i)[0];
    call.commas += size_t{token == ','};
    if (token == '(') open_calls = lappend(open_calls, create<Call>(Call{i, 0}));
    if (token == ')' && list_length(open_calls) > 1) open_calls = list_delete_last(open_calls);
  }
  return places;
}

// An expression in GROUP BY keeps its constants where the select list has lost them. Both must
// agree, so a constant that has survived in such a place is better than any guess.
const char* constant_for(const Repair& repair, const Tokens& tokens, const List* places) {
  for (int i = 0; i + 1 < tokens.count(); ++i) {
    if (list_nth(places, i) == &repair && tokens.length_of_parameter(i) == 0 &&
        (tokens.at(i)[0] == '\'' || tokens.follows(i, {"extract", "("}))) {
      return pnstrdup(tokens.at(i), tokens.at(i + 1) - tokens.at(i));
    }
  }
  return repair.constant == kOwnZone ? quote_literal_cstr(pg_get_timezone_name(session_timezone))
                                     : repair.constant;
}

}  // namespace

const char* with_likely_constants(const char* statement) {
  const Tokens tokens(statement);
  const List* places = places_in(tokens);
  const char* constants[std::size(kRepairs)] = {};
  StringInfo repaired = makeStringInfo();
  const char* copied_until = statement;
  for (int i = 0; i < tokens.count(); ++i) {
    const auto* repair = static_cast<const Repair*>(list_nth(places, i));
    const int length = tokens.length_of_parameter(i);
    if (repair == nullptr || length == 0) continue;
    const char*& constant = constants[repair - kRepairs];
    if (constant == nullptr && repair->constant != nullptr) {
      constant = constant_for(*repair, tokens, places);
    }
    const char* start = tokens.at(repair->drops_words ? i - length_of(repair->words) : i);
    appendBinaryStringInfo(repaired, copied_until, static_cast<int>(start - copied_until));
    appendStringInfo(repaired, "%s%s",
                     constant != nullptr ? constant : pnstrdup(tokens.at(i), length), repair->cast);
    copied_until = tokens.at(i) + length;
  }
  appendStringInfoString(repaired, copied_until);
  return repaired->data;
}

}  // namespace hll::pg
