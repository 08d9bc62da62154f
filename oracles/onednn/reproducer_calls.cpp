#include <fmt/format.h>

#include "oracles/onednn/reproducer_text.h"

namespace opjury::onednn {
namespace {

// A primitive's class, and then its parameters.
struct Wording {
  std::string primitive;
  std::string hint{};  // of a backward one
  bool runs_hint = true;
};

const char* pass_text(bool has_backward) {
  return has_backward ? "prop_kind::forward_training" : "prop_kind::forward_inference";
}

Wording either(bool has_backward, const std::string& forward, const std::string& backward) {
  return has_backward ? Wording{backward, forward} : Wording{forward};
}

std::string window_text(const Window& window) {
  return fmt::format("/*dilations*/ {}, /*pads*/ {}, {}", dims_text(window.dilations),
                     dims_text(window.pads_begin), dims_text(window.pads_end));
}

Wording wording_of(const Convolution& call) {
  const bool of_data = call.pass == Convolution::Pass::backward_data;
  const bool of_weights = call.pass == Convolution::Pass::backward_weights;
  const bool is_backward = of_data || of_weights;
  const char* name = call.transposed ? "deconvolution" : "convolution";
  const auto diff = [](bool is_gradient) { return is_gradient ? "diff_" : ""; };
  const std::string first =
      fmt::format("algorithm::{}_{},\n      {}src, {}weights", name,
                  call.winograd ? "winograd" : "direct", diff(of_data), diff(of_weights));
  const std::string bias =
      call.bias ? fmt::format(", {}bias", diff(of_weights)) : ", memory::desc()";
  const std::string last = fmt::format(", {}dst,\n      /*strides*/ {}, {}", diff(is_backward),
                                       dims_text(call.window.strides), window_text(call.window));
  Wording wording =
      either(is_backward,
             fmt::format("{}_forward, {}, {}", name, pass_text(is_backward), first + bias + last),
             fmt::format("{}_backward_{}, {}", name, of_data ? "data" : "weights",
                         first + (of_data ? "" : bias) + last));
  wording.runs_hint = false;
  return wording;
}

Wording wording_of(const Pooling& call) {
  constexpr const char* kNames[] = {"max", "avg_include_padding", "avg_exclude_padding"};
  const auto between = [&](const char* tensors) {
    return fmt::format("algorithm::pooling_{}, {},\n      /*strides*/ {}, /*kernel*/ {}, {}",
                       kNames[static_cast<int>(call.kind)], tensors, dims_text(call.window.strides),
                       dims_text(call.window.kernel), window_text(call.window));
  };
  const bool is_backward = call.gradients.has_value();
  return either(is_backward,
                fmt::format("pooling, {}, {}", pass_text(is_backward), between("src, dst")),
                "pooling_gradient, " + between("diff_src, diff_dst"));
}

Wording wording_of(const Softmax& call) {
  const char* kind = call.log ? "algorithm::softmax_log" : "algorithm::softmax_accurate";
  const bool is_backward = call.gradients.has_value();
  return either(
      is_backward,
      fmt::format("softmax, {}, {}, src, dst, /*axis*/ {}", pass_text(is_backward), kind,
                  call.axis),
      fmt::format("softmax_gradient, {}, diff_src, diff_dst, dst, /*axis*/ {}", kind, call.axis));
}

Wording wording_of(const Normalisation& call) {
  std::string flags = call.is_rms ? "normalization_flags::rms_norm" : "normalization_flags::none";
  if (!call.weights.empty()) flags += " | normalization_flags::use_scale";
  if (call.weights.size() > 1) flags += " | normalization_flags::use_shift";
  const bool is_backward = call.gradients.has_value();
  const std::string rest =
      fmt::format("{},\n      /*epsilon*/ float({}), {}",
                  is_backward ? "variance"
                              : fmt::format("memory::desc({}, type::f32, memory::format_tag::any)",
                                            dims_text(call.statistics_shape())),
                  number_text(call.epsilon), flags);
  return either(
      is_backward,
      fmt::format("layer_normalization_forward, {}, BOTH_SIDES(src, dst), {}",
                  pass_text(is_backward), rest),
      fmt::format(
          "layer_normalization_backward, prop_kind::{}, BOTH_SIDES(diff_src, diff_dst), src, {}",
          call.weights.empty() ? "backward_data" : "backward", rest));
}

Wording wording_of(const Concat& call) {
  return {fmt::format("dst, /*axis*/ {}, srcs", call.axis)};
}

Wording wording_of(const Matmul&) { return {"matmul, src, weights, dst"}; }

Wording wording_of(const Eltwise& call) {
  constexpr const char* kNames[] = {"relu", "elu", "logistic", "tanh", "abs"};
  return {fmt::format(
      "eltwise_forward, {}, algorithm::eltwise_{},\n      BOTH_SIDES(src, dst), float({}), 0.f",
      pass_text(false), kNames[static_cast<int>(call.kind)], number_text(call.alpha))};
}

Wording wording_of(const Reduction& call) {
  return {fmt::format("reduction, algorithm::reduction_{}, src, dst, 0.f, 0.f",
                      call.largest ? "max" : "min")};
}

// The name comes from a saved file, so nothing of it may leave the literal.
std::string string_literal(std::string_view text) {
  std::string literal;
  for (const unsigned char letter : text) {
    const bool is_plain = letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
    literal += is_plain ? std::string(1, static_cast<char>(letter))
                        : fmt::format("\\{:03o}", static_cast<unsigned>(letter));
  }
  return '"' + literal + '"';
}

}  // namespace

std::string call_text(const Primitive& primitive, const Method& method, bool takes_last) {
  const Wording wording = std::visit([](const auto& held) { return wording_of(held); }, primitive);
  if (std::holds_alternative<Concat>(primitive))
    return fmt::format("  DESCRIBE_CONCAT({});\n  run(pd);\n", wording.primitive);
  const std::string name = string_literal(method.implementation);
  const bool runs_hint = !wording.hint.empty() && wording.runs_hint;
  std::string text =
      wording.hint.empty()
          ? fmt::format("  DESCRIBE({});\n", wording.primitive)
          : fmt::format("  DESCRIBE_HINT(/*preferred*/ {}, {});\n  DESCRIBE_BACKWARD({});\n",
                        runs_hint ? (takes_last ? "\"ref:any\"" : name) : "\"\"", wording.hint,
                        wording.primitive);
  if (takes_last) text += "  while (pd.next_impl()) continue;  // to reference code\n";
  if (!method.implementation.empty())
    text += fmt::format("  seek(pd, {}, /*namesakes*/ {});\n", name, method.namesakes);
  return text + (runs_hint ? "  run(pd, /*after*/ &hint);\n" : "  run(pd);\n");
}

}  // namespace opjury::onednn
