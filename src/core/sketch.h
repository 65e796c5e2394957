// The one in-memory sketch: a batch of items while it is small, then a byte for each register.
#pragma once

#include "core/host.h"
#include "core/items.h"
#include "core/status.h"
#include "core/view.h"

namespace hll {

class Sketch {
 public:
  explicit Sketch(Arena* arena) : arena_(arena) {}
  Sketch(Arena* arena, const Params& params)
      : arena_(arena), params_(params), kind_(Kind::kEmpty), finest_(params.precision()) {}

  const Params& params() const { return params_; }
  Kind kind() const { return kind_; }
  Arena* arena() const { return arena_; }
  const uint8_t* registers() const {
    apply_deferred();
    return data_;
  }
  View view() const;

  // Adds a hash. Item must be the item type of params(), and the sketch must not be absent.
  template <typename Item>
  void add(uint64_t hash) {
    if (kind_ == Kind::kRegisters) {
      defer(std::is_same_v<Item, Token>
                ? full_register(hash, params_.log2m)
                : capped_register(hash, params_.log2m, (1U << params_.regwidth) - 1));
    } else if (count_ < capacity_) {
      Item::store(data_ + sizeof(typename Item::Word) * count_++, hash);
    } else {
      add_to_full_batch(hash);
    }
  }

  // The same for a format 2 sketch, given the hash's token.
  void add_token(Token::Word token) {
    if (kind_ == Kind::kRegisters) {
      defer(fold_register(Token::unpack(token), Token::kLog2m, params_.log2m));
    } else {
      add_token_to_batch(token);
    }
  }

  // Prepares for content made with `params`: takes the coarsest of those and its own.
  Status admit(const Params& params) {
    return kind_ > Kind::kEmpty && params == params_ ? Status{} : reconcile(params);
  }

  // The union, at the coarsest parameters of the non-empty sides.
  Status merge(const View& other);

  // The same, with all that `other` knows of its inputs.
  Status merge(const Sketch& other);

  // From now on, content with another log2m is an error.
  void fix_log2m() { fixed_log2m_ = true; }
  bool has_fixed_log2m() const { return fixed_log2m_; }

  // The highest log2m and regwidth among the inputs.
  Precision finest_input() const { return finest_; }
  void note_input(Precision precision) { finest_ = finest_.finest(precision); }

  // Whether it has registers, and all are at their highest value.
  bool saturated() const;

  // Fails if folding finer inputs has left nothing to count.
  Status check_narrowing(Arena* scratch);

  // The union, at this sketch's parameters. Any registers of `other` must be at least as precise.
  Status absorb(const View& other);

  // Turns an empty sketch or a list into registers.
  void promote();

  // Drops a batch's repeats. Returns the sketch as it would be stored: this one or, where a batch
  // proves too long for a list, `spare`. So reading an aggregate never enlarges its state.
  Sketch& settled(Sketch& spare);

  // Puts a list in its stored order.
  void sort();

  // Frees the content and makes the sketch absent.
  void clear();

 private:
  // With many groups a register is rarely in the cache. So each update only starts to fetch its
  // register, and is applied when the next arrives, or when the registers are read.
  void defer(Register update) {
    apply_deferred();
    deferred_ = update.index << 8U | update.value;
    prefetch(data_ + update.index);
  }
  void apply_deferred() const { raise(data_, {deferred_ >> 8U, low_bits(deferred_, 8)}); }

  Status reconcile(const Params& params);
  void add_token_to_batch(Token::Word token);
  void add_to_full_batch(uint64_t hash);
  void make_room(size_t incoming);
  void drop_repeats(size_t enough);
  void absorb_items(const View& other);
  Status absorb_registers(const View& other);
  void replace_data(uint8_t* data, Kind kind);

  Arena* arena_;
  uint8_t* data_ = nullptr;
  uint32_t count_ = 0;
  uint32_t capacity_ = 0;
  Params params_{};
  // While one of these equals count_, the batch is known to be free of repeats, or also sorted.
  uint32_t distinct_count_ = 0;
  uint32_t sorted_count_ = 0;
  uint32_t deferred_ = 0;
  Kind kind_ = Kind::kAbsent;
  Precision finest_{};
  bool fixed_log2m_ = false;
};

}  // namespace hll
