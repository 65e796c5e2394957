#include "core/state_codec.h"

namespace hll::state_codec {
namespace {

constexpr size_t kHeaderBytes = 10;

Status parse_params(const uint8_t* header, Params* params) {
  const auto hash = static_cast<Hash>(header[1]);
  const unsigned log2m = header[2];
  const unsigned regwidth = header[3];
  const unsigned cutoff = header[4];
  if (hash > Hash::kRedis) return fail(Fault::kHashId, header[1]);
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

Status check_batch(const View& view) {
  const size_t expected = std::max<size_t>(view.count, 1) * view.params.item_bytes();
  if (view.body.size != expected) return fail(Fault::kLength, view.body.size, expected);
  for (size_t i = 0; view.params.format() == 2 && i < view.count; ++i) {
    const unsigned value =
        Token::unpack(Token::key(view.body.data + i * sizeof(Token::Word))).value;
    if (value < 1 || value > Token::kMaxValue) return fail(Fault::kValue, value, Token::kMaxValue);
  }
  return {};
}

Status check_registers(const View& view) {
  const Bytes body = view.body;
  const Params& params = view.params;
  if (body.size != params.registers()) return fail(Fault::kLength, body.size, params.registers());
  return check_values(body, params);
}

Status parse(Bytes state, View* view) {
  if (state.size < kHeaderBytes) return fail(Fault::kTooShort, state.size, kHeaderBytes);
  const Bytes body = state.from(kHeaderBytes);
  *view = {{}, body, 0, static_cast<Kind>(state.data[0]), Encoding::kEmpty, 0};
  if (view->kind > Kind::kUndefined) return fail(Fault::kEncoding, state.data[0]);
  if (view->kind != Kind::kAbsent) HLL_TRY(parse_params(state.data, &view->params));

  if (view->kind == Kind::kList) {
    view->encoding = Encoding::kBatch;
    view->count = body.size / view->params.item_bytes();
    return check_batch(*view);
  }
  if (view->kind == Kind::kRegisters) {
    view->encoding = Encoding::kRegisters;
    return check_registers(*view);
  }
  if (view->kind == Kind::kUndefined && view->params.format() != 1) {
    return fail(Fault::kEncoding, state.data[0]);
  }
  return body.size == 0 ? Status{} : fail(Fault::kLength, body.size, 0);
}

}  // namespace

void encode(const Sketch& sketch, Output* output) {
  const View view = sketch.view();
  const Params& params = view.params;
  const uint8_t header[kHeaderBytes] = {static_cast<uint8_t>(view.kind),
                                        static_cast<uint8_t>(params.hash),
                                        params.log2m,
                                        params.regwidth,
                                        params.fixed_cutoff,
                                        params.auto_cutoff,
                                        params.sparse,
                                        sketch.finest_input().log2m,
                                        sketch.finest_input().regwidth,
                                        sketch.has_fixed_log2m()};
  uint8_t* out = output->reserve(kHeaderBytes + view.body.size);
  std::copy_n(view.body.data, view.body.size, std::copy_n(header, kHeaderBytes, out));
}

Status decode(Bytes state, Sketch* result) {
  View view;
  HLL_TRY(parse(state, &view));
  HLL_TRY(result->merge(view));
  result->note_input({state.data[7], state.data[8]});
  if (state.data[9] != 0) result->fix_log2m();
  return {};
}

}  // namespace hll::state_codec
