#include "pg/batch/rows/text_matches.h"
#include "pg/batch/rows/inspection.h"
#include "pg/support/scratch.h"
#include "pg/support/varlena.h"

extern "C" {
#include "mb/pg_wchar.h"
#include "utils/fmgroids.h"
}

namespace hll::pg {
namespace {

// Literal pieces with any text between them. A single piece must be the whole text.
class Pattern {
 public:
  enum class Syntax : uint8_t { kWhole, kPrefix, kLike };

  // False if it needs PostgreSQL's matcher.
  bool parse(Bytes source, Syntax syntax) {
    pieces_ = allocate_zeroed<Bytes>(std::count(source.data, source.data + source.size, '%') + 2);
    count_ = syntax == Syntax::kPrefix ? 2 : 1;
    pieces_[0] = pieces_[1] = source;
    pieces_[1].size = 0;
    if (syntax == Syntax::kLike && !split(source)) return false;
    least_size_ = 0;
    for (int i = 0; i < count_; ++i) least_size_ += pieces_[i].size;
    spare_size_ = count_ == 1 ? 0 : MaxAllocSize;
    head_size_ = count_ == 1 ? 0 : std::min(pieces_[0].size, sizeof(uint64));
    tail_size_ = std::min(pieces_[count_ - 1].size, sizeof(uint64));
    head_ = head_of(pieces_[0]);
    tail_ = tail_of(pieces_[count_ - 1]);
    return true;
  }

  // Tests the length and a word at each end, without a branch.
  bool may_match(Bytes text) const {
    const bool has_ends = ((head_of(text) ^ head_) | (tail_of(text) ^ tail_)) == 0;
    return has_ends & (text.size - least_size_ <= spare_size_);
  }
  bool needs_closer_look() const { return least_size_ > head_size_ + tail_size_; }

  // For a text that may match.
  bool matches(Bytes text) const {
    const Bytes first = pieces_[0];
    const Bytes last = pieces_[count_ - 1];
    if (!are_same_bytes(text.from(text.size - last.size), last)) return false;
    if (count_ == 1) return true;
    if (!are_same_bytes({text.data, first.size}, first)) return false;
    Bytes rest{text.data + first.size, text.size - first.size - last.size};
    for (int i = 1; i < count_ - 1; ++i) {
      if (!skip_past(pieces_[i], &rest)) return false;
    }
    return true;
  }

 private:
  // memmem() takes longer to set itself up than most texts take to search.
  static bool skip_past(Bytes piece, Bytes* text) {
    while (piece.size > 0 && text->size >= piece.size) {
      const void* start = memchr(text->data, piece.data[0], text->size - piece.size + 1);
      if (start == nullptr) return false;
      *text = text->from(static_cast<const uint8_t*>(start) - text->data);
      const bool is_there = are_same_bytes({text->data, piece.size}, piece);
      *text = text->from(is_there ? piece.size : 1);
      if (is_there) return true;
    }
    return piece.size == 0;
  }

  // If the text is too short for them, these take in bytes from before it.
  uint64 head_of(Bytes text) const {
    return word_of_tail({text.data + std::min(text.size, head_size_) - head_size_, head_size_});
  }
  uint64 tail_of(Bytes text) const {
    return word_of_tail({text.data + text.size - tail_size_, tail_size_});
  }

  bool split(Bytes source) {
    auto* literal = allocate<uint8_t>(current_arena(), source.size);
    pieces_[0] = {literal, 0};
    for (size_t i = 0; i < source.size; ++i) {
      if (source.data[i] == '%') {
        pieces_[count_++] = {literal, 0};
        continue;
      }
      if (source.data[i] == '_' || (source.data[i] == '\\' && ++i == source.size)) return false;
      *literal++ = source.data[i];
      ++pieces_[count_ - 1].size;
    }
    return true;
  }

  Bytes* pieces_;
  int count_;
  size_t least_size_;
  size_t spare_size_;
  size_t head_size_;
  size_t tail_size_;
  uint64 head_;
  uint64 tail_;
};

class TextMatch final : public Expression {
 public:
  TextMatch(const Call& call, int column, Pattern::Syntax syntax, bool if_matched)
      : row_by_row_(call.row_by_row),
        source_(call.compiled_argument(1 - column)),
        is_constant_(call.constant(1 - column) != nullptr),
        syntax_(syntax),
        if_matched_(if_matched) {
    if (is_constant_) parse_source();
  }

  Vector evaluate(Batch& batch, Rows rows) override {
    if (is_constant_) {
      match(batch.columns[0], rows);
    } else {
      with_scratch_memory([&] {
        parse_source();
        match(batch.columns[0], rows);
      });
    }
    return is_done_ ? Vector{result_, batch.columns[0].nulls} : row_by_row_->evaluate(batch, rows);
  }

 private:
  void parse_source() {
    const NullableDatum source = source_->evaluate_once();
    is_usable_ = !source.isnull && pattern_.parse(bytes_of(source.value), syntax_);
  }

  // PostgreSQL's own function can often decide on a TOASTed value without fetching it.
  void match(Vector column, Rows rows) {
    is_done_ = is_usable_;
    if (!is_usable_) return;
    uint16 positions[kBatchRows];
    const Pattern pattern = pattern_;
    const bool if_matched = if_matched_;
    bool has_toasted = false;
    rows = without_nulls(column, rows, positions);
    rows.for_each([&](int row) {
      const Datum value = column.values[row];
      if (unlikely(is_toasted(value))) {
        has_toasted = true;
        return;
      }
      result_[row] = BoolGetDatum(pattern.may_match(bytes_of(value)) == if_matched);
    });
    is_done_ = !has_toasted;
    if (has_toasted || !pattern.needs_closer_look()) return;
    rows.where(positions, [&](int row) { return DatumGetBool(result_[row]) == if_matched; })
        .for_each([&](int row) {
          result_[row] = BoolGetDatum(pattern.matches(bytes_of(column.values[row])) == if_matched);
        });
  }

  Expression* row_by_row_;
  Expression* source_;
  bool is_constant_;
  Pattern::Syntax syntax_;
  bool if_matched_;
  Pattern pattern_{};
  bool is_usable_ = false;
  bool is_done_ = false;
  Datum result_[kBatchRows];
};

}  // namespace

Expression* text_match_for(const Call& call) {
  const bool is_equality = call.function == F_TEXTEQ || call.function == F_TEXTNE;
  const bool is_like = call.function == F_TEXTLIKE || call.function == F_TEXTNLIKE;
  if ((!is_equality && !is_like && call.function != F_STARTS_WITH) ||
      !compares_bytes(call.collation)) {
    return nullptr;
  }
  const int column = is_equality && is_scalar(call.argument(0)) ? 1 : 0;
  if (!is_scalar(call.argument(1 - column))) return nullptr;
  using Syntax = Pattern::Syntax;
  if (is_like) {
    // In other encodings a character's bytes can be found across two others.
    if (GetDatabaseEncoding() != PG_UTF8 && pg_database_encoding_max_length() > 1) return nullptr;
    // A memo serves a pattern with other wildcards.
    const Const* source = call.constant(1);
    if (source != nullptr && !Pattern{}.parse(bytes_of(source->constvalue), Syntax::kLike)) {
      return nullptr;
    }
  }
  const Syntax syntax = is_like ? Syntax::kLike : is_equality ? Syntax::kWhole : Syntax::kPrefix;
  return create<TextMatch>(call, column, syntax,
                           call.function != F_TEXTNE && call.function != F_TEXTNLIKE);
}

}  // namespace hll::pg
