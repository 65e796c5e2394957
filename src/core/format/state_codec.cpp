#include "core/format/state_codec.h"

#include "core/format/format2.h"

namespace hll::state_codec {
namespace {

constexpr size_t kHeaderBytes = 10;
// By the first byte. The last is a list of prefixes.
constexpr Kind kKinds[] = {Kind::kAbsent,    Kind::kEmpty,     Kind::kList,
                           Kind::kRegisters, Kind::kUndefined, Kind::kList};
constexpr uint8_t kPrefixList = 5;

Status parse_params(const uint8_t* header, Params* params) {
  const auto hash = static_cast<Hash>(header[1]);
  const unsigned log2m = header[2];
  const unsigned regwidth = header[3];
  const unsigned cutoff = header[4];
  if (!is_hash_id(header[1])) return fail(Fault::kHashId, header[1]);
  if (!valid_log2m(log2m)) return fail(Fault::kLog2m, log2m);
  if (hash != Hash::kCaller) {
    *params = Params::format2(hash, log2m);
    return {};
  }
  if (regwidth < 1 || regwidth > kMaxRegwidth) return fail(Fault::kValue, regwidth, kMaxRegwidth);
  if (!valid_cutoff(cutoff)) return fail(Fault::kCutoff, cutoff);
  *params = Params::format1(log2m, regwidth, cutoff, header[6] != 0);
  params->auto_cutoff = params->auto_cutoff || header[5] != 0;
  return {};
}

Status parse_items(const Params& params, Bytes body, View* view) {
  *view = View::of_items(params, body, false);
  const size_t expected = std::max<size_t>(view->count, 1) * params.item_bytes();
  if (body.size != expected) return fail(Fault::kLength, body.size, expected);
  const unsigned highest = params.family().highest_value;
  for (size_t i = 0; params.format() == 2 && i < view->count; ++i) {
    const unsigned value = Token::unpack(Token::key(body.data + i * sizeof(Token::Word))).value;
    if (value < 1 || value > highest) return fail(Fault::kValue, value, highest);
  }
  return {};
}

Status parse(Bytes state, View* view) {
  if (state.size < kHeaderBytes) return fail(Fault::kTooShort, state.size, kHeaderBytes);
  if (state.data[0] > kPrefixList) return fail(Fault::kEncoding, state.data[0]);
  const Bytes body = state.from(kHeaderBytes);
  const bool has_prefixes = state.data[0] == kPrefixList;
  const Kind kind = kKinds[state.data[0]];
  Params params{};
  if (kind != Kind::kAbsent) HLL_TRY(parse_params(state.data, &params));
  if (has_prefixes) HLL_TRY(params.set_detail_code(state.data[3]));
  if (kind == Kind::kUndefined && params.format() != 1) {
    return fail(Fault::kEncoding, state.data[0]);
  }
  if (kind == Kind::kList) return parse_items(params, body, view);

  const size_t expected = kind == Kind::kRegisters ? params.registers() : 0;
  if (body.size != expected) return fail(Fault::kLength, body.size, expected);
  *view = kind == Kind::kRegisters ? View::of_registers(params, body.data)
                                   : View::of_nothing(params, kind);
  return check_values(body, params);
}

}  // namespace

size_t size_of(const Sketch& sketch) { return kHeaderBytes + sketch.view().body.size; }

void write(const Sketch& sketch, uint8_t* out) {
  const View view = sketch.view();
  const Params& params = view.params;
  const bool has_prefixes = view.kind == Kind::kList && params.has_prefixes();
  const uint8_t header[kHeaderBytes] = {
      has_prefixes ? kPrefixList
                   : static_cast<uint8_t>(std::find(kKinds, std::end(kKinds), view.kind) - kKinds),
      static_cast<uint8_t>(params.hash),
      params.log2m,
      has_prefixes ? params.detail_code() : params.regwidth,
      params.fixed_cutoff,
      params.auto_cutoff,
      params.sparse,
      sketch.finest_input().log2m,
      sketch.finest_input().regwidth,
      sketch.has_fixed_log2m()};
  std::copy_n(view.body.data, view.body.size, std::copy_n(header, kHeaderBytes, out));
}

void encode(Sketch& sketch, Output* output) {
  if (sketch.kind() == Kind::kSet) return format2::encode_set(sketch.as_set(), output);
  write(sketch, output->reserve(size_of(sketch)));
}

Status decode(Bytes state, Sketch* result) {
  if (format2::has_encoding(state, Encoding::kSet)) {
    StoredView set;
    HLL_TRY(format2::parse(state, &set));
    return result->merge(set);
  }
  View view;
  HLL_TRY(parse(state, &view));
  if (state.data[9] != 0) result->fix_log2m();
  HLL_TRY(result->merge(view));
  if (view.has_content()) result->note_input({state.data[7], state.data[8]});
  return {};
}

}  // namespace hll::state_codec
