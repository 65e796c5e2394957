// The one in-memory sketch: a buffer of items while it is small, then a byte for each register. It
// is an exact set for as long as all its inputs are.
#pragma once

#include "core/base/host.h"
#include "core/base/status.h"
#include "core/exact/exact_set.h"
#include "core/sketch/items.h"
#include "core/sketch/view.h"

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

  // Adds the digest of a value. The sketch must be neither absent nor a set.
  void add(uint64_t digest) {
    with_item_type(params_, [&](auto item) {
      using Item = decltype(item);
      if (kind_ == Kind::kRegisters) {
        defer(Item::place(digest, params_));
      } else if (Item::skips(digest)) {
        return;
      } else if (count_ < capacity_) {
        Item::store(data_ + sizeof(typename Item::Word) * count_++, digest);
      } else {
        add_to_full_buffer(digest);
      }
    });
  }

  void add_many(const uint64_t* digests, size_t count);

  // Adds each digest to the sketch beside it, up to the first sketch that has other parameters or
  // needs more memory. Returns how many it has added.
  static size_t add_where_ready(Sketch* const* sketches, const uint64_t* digests, size_t count,
                                const Params& params);

  // Adds one item of a list with this sketch's hash.
  void add_item(const uint8_t* item) {
    with_item_type(params_, [&](auto type) {
      if (kind_ == Kind::kRegisters) {
        defer(decltype(type)::place(item, params_));
      } else {
        add_item_to_buffer(item);
      }
    });
  }

  // The sketch must be a set already, or have no content.
  ExactSet& as_set() {
    if (kind_ != Kind::kSet) become_set();
    return set();
  }
  // Fails if a set has outgrown whatever can be stored.
  Status check_set_size() const;

  // Prepares for content made with `params`: takes the coarsest of those and its own.
  Status admit(const Params& params) { return is_ready_for(params) ? Status{} : reconcile(params); }
  bool is_ready_for(const Params& params) const {
    return kind_ > Kind::kEmpty && params == params_;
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

  // The union, at this sketch's parameters. Any registers of `other` must be at least as precise,
  // and so must any prefixes, which only registers or a sketch of prefixes can take.
  Status absorb(const View& other);

  // Turns an empty sketch or a list into registers.
  void promote();

  // Drops a buffer's repeats. Returns the sketch as it would be stored: this one or, where a buffer
  // proves too long for a list, `spare`. So reading an aggregate never enlarges its state. The
  // caller gives an absent `spare`, and clears it afterwards.
  Sketch& settled(Sketch& spare);

  // The same in place, for a sketch that is about to be merged many times.
  void settle();

  // Puts a list in its stored order.
  void sort();

  // Frees the content and makes the sketch absent.
  void clear();

  // The memory that the content takes.
  size_t bytes() const {
    if (kind_ == Kind::kSet) return set().memory();
    return kind_ == Kind::kRegisters ? params_.registers() : capacity_ * params_.item_bytes();
  }

 private:
  // With many groups a register is rarely in the cache. So each update only starts to fetch its
  // register, and is applied when the next arrives, or when the registers are read.
  void defer(Register update) {
    apply_deferred();
    deferred_ = update.index << 8U | update.value;
    prefetch(data_ + update.index);
  }
  void apply_deferred() const { raise_register(data_, {deferred_ >> 8U, low_bits(deferred_, 8)}); }

  ExactSet& set() const { return *reinterpret_cast<ExactSet*>(data_); }
  void become_set();
  Status absorb_set(const View& other);
  Status reconcile(const Params& params);
  void add_item_to_buffer(const uint8_t* item);
  void add_to_full_buffer(uint64_t digest);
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
  // While one of these equals count_, the buffer is known to be free of repeats, or also sorted.
  uint32_t distinct_count_ = 0;
  uint32_t sorted_count_ = 0;
  uint32_t deferred_ = 0;
  Kind kind_ = Kind::kAbsent;
  Precision finest_{};
  bool fixed_log2m_ = false;
};

}  // namespace hll
