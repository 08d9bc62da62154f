#include <fmt/format.h>

#include <cmath>

#include "ops/text.h"
#include "oracles/onednn/reproducer_prelude.h"
#include "oracles/onednn/translation.h"

namespace opjury::onednn {
namespace {

struct Spelling {
  const char* storage;
  const char* dtype;
  const char* widen;
};

Spelling spelling_of(DType dtype) {
  constexpr const char* kAsIs = "[](double value) { return value; }";
  static const std::map<DType, Spelling> kSpellings{
      {DType::f32, {"float", "f32", kAsIs}},
      {DType::f16, {"uint16_t", "f16", "from_half"}},
      {DType::bf16, {"uint16_t", "bf16", "from_bfloat"}},
      {DType::i32, {"int32_t", "s32", kAsIs}},
      {DType::i8, {"int8_t", "s8", kAsIs}},
      {DType::u8, {"uint8_t", "u8", kAsIs}}};
  if (kSpellings.contains(dtype)) return kSpellings.at(dtype);
  throw Unsupported(fmt::format("oneDNN has no {} on a CPU", name_of(dtype)));
}

std::string number_text(double value) {
  if (std::isnan(value)) return "NAN";
  if (std::isinf(value)) return value > 0 ? "INFINITY" : "-INFINITY";
  return fmt::format(std::abs(value) < 1e7 ? fmt::runtime("{}") : fmt::runtime("{:.17e}"), value);
}

std::string braced(const std::vector<std::string>& items) {
  constexpr size_t kPerLine = 10;
  std::string text;
  for (size_t i = 0; i < items.size(); ++i)
    text += (i == 0 ? "" : i % kPerLine == 0 ? ",\n      " : ", ") + items[i];
  return fmt::format("{{{}}}", text);
}

std::string dims_text(const Dims& dims) { return fmt::format("dims{{{}}}", fmt::join(dims, ", ")); }

std::string values_text(const Tensor& tensor) {
  const Values values = read_values(tensor);
  std::vector<std::string> items;
  for_each_offset(tensor.shape(), tensor.strides(), [&](int64_t offset) {
    const size_t i = items.size();
    items.push_back(
        size_of(tensor.dtype()) == 2
            ? fmt::format("{:#06x}", reinterpret_cast<const uint16_t*>(tensor.bytes())[offset])
        : is_integer(values.dtype) ? std::to_string(values.integers[i])
                                   : number_text(values.reals[i]));
  });
  return braced(items);
}

std::string argument_text(const Operand& operand) {
  constexpr const char* kArguments[] = {"SRC", "WEIGHTS", "BIAS", "MULTIPLE_SRC", "DST"};
  const bool is_numbered = operand.role == Operand::Role::multiple_src;
  return fmt::format("DNNL_ARG_{}{}", kArguments[static_cast<int>(operand.role)],
                     is_numbered ? fmt::format(" + {}", operand.number) : "");
}

// Declares the operand, and the layout that the primitive is asked to take it in.
std::string operand_text(const Operand& operand) {
  constexpr const char* kNames[] = {"src", "weights", "bias", "src", "dst"};
  const Tensor& tensor = operand.tensor;
  const Spelling spelling = spelling_of(tensor.dtype());
  const bool is_numbered = operand.role == Operand::Role::multiple_src;
  std::string text = fmt::format(
      "operand<{}>({}, {}, type::{}, /*strides*/ {}{})", spelling.storage, argument_text(operand),
      dims_text(tensor.shape()), spelling.dtype, dims_text(tensor.strides()),
      operand.role == Operand::Role::dst ? "" : ",\n      " + values_text(tensor));
  if (is_numbered) return fmt::format("  srcs.push_back({});\n", text);
  if (operand.layout != Layout::given) {
    const std::string tag =
        operand.layout == Layout::any
            ? "any"
            : fmt::format("{}{}b", std::string_view("aBcde").substr(0, tensor.rank()),
                          operand.layout == Layout::blocked8 ? 8 : 16);
    text += fmt::format(";\n  {} = memory::desc({}, type::{}, memory::format_tag::{})",
                        kNames[static_cast<int>(operand.role)], dims_text(tensor.shape()),
                        spelling.dtype, tag);
  }
  return fmt::format("  memory::desc {} = {};\n", kNames[static_cast<int>(operand.role)], text);
}

std::string window_text(const Window& window) {
  return fmt::format("/*dilations*/ {}, /*pads*/ {}, {}", dims_text(window.dilations),
                     dims_text(window.pads_begin), dims_text(window.pads_end));
}

std::string call_text(const Convolution& call) {
  return fmt::format(
      "DESCRIBE({0}_forward, prop_kind::forward_inference, algorithm::{0}_{1},\n"
      "      src, weights, {2}, dst,\n      /*strides*/ {3}, {4})",
      call.transposed ? "deconvolution" : "convolution", call.winograd ? "winograd" : "direct",
      call.bias ? "bias" : "memory::desc()", dims_text(call.window.strides),
      window_text(call.window));
}

std::string call_text(const Pooling& call) {
  constexpr const char* kNames[] = {"max", "avg_include_padding", "avg_exclude_padding"};
  return fmt::format(
      "DESCRIBE(pooling, prop_kind::forward_inference, algorithm::pooling_{}, src, dst,\n"
      "      /*strides*/ {}, /*kernel*/ {}, {})",
      kNames[static_cast<int>(call.kind)], dims_text(call.window.strides),
      dims_text(call.window.kernel), window_text(call.window));
}

std::string call_text(const Concat& call) {
  return fmt::format("DESCRIBE_CONCAT(dst, /*axis*/ {}, srcs)", call.axis);
}

std::string call_text(const Matmul&) { return "DESCRIBE(matmul, src, weights, dst)"; }

std::string call_text(const Eltwise& call) {
  constexpr const char* kNames[] = {"relu", "elu", "logistic", "tanh", "abs"};
  return fmt::format(
      "DESCRIBE(eltwise_forward, prop_kind::forward_inference, algorithm::eltwise_{},\n"
      "      ELTWISE_DATA(src, dst), float({}), 0.f)",
      kNames[static_cast<int>(call.kind)], number_text(call.alpha));
}

std::string call_text(const Reduction& call) {
  return fmt::format("DESCRIBE(reduction, algorithm::reduction_{}, src, dst, 0.f, 0.f)",
                     call.largest ? "max" : "min");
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

std::string start_text(const Circumstances& circumstances) {
  std::string text;
  if (!circumstances.isa_cap.empty())
    text = fmt::format("  set_max_cpu_isa(cpu_isa::{});\n", circumstances.isa_cap);
  return text + fmt::format(
                    "  start(/*threads*/ {}, /*guard_start*/ {}, /*offset*/ {});\n"
                    "  attributes.set_scratchpad_mode(scratchpad_mode::{});\n",
                    circumstances.threads, circumstances.guards_start, circumstances.offset,
                    circumstances.method.form == Form::oracle ? "library" : "user");
}

std::string run_text(const Primitive& primitive, const Method& method) {
  const bool is_concat = std::holds_alternative<Concat>(primitive);
  std::string text = is_concat ? "  std::vector<memory::desc> srcs;\n" : "";
  std::map<const std::byte*, std::string> arguments;  // the first at each address
  for (const Operand& operand : operands_of(primitive)) {
    text += operand_text(operand);
    if (operand.tensor.size() == 0) continue;
    const auto [first, is_new] = arguments.emplace(operand.tensor.bytes(), argument_text(operand));
    if (!is_new) {
      text +=
          fmt::format("  operands[{}].data.set_data_handle(operands[{}].data.get_data_handle());\n",
                      argument_text(operand), first->second);
    }
  }
  text += fmt::format("  {};\n",
                      std::visit([](const auto& held) { return call_text(held); }, primitive));
  if (!is_concat && !method.implementation.empty()) {
    text += fmt::format("  seek(pd, {}, /*namesakes*/ {});\n",
                        string_literal(method.implementation), method.namesakes);
  }
  return text + "  run(pd);\n";
}

// An oracle's concat moves bytes, so the answer is compared as bytes.
ReferenceOutput as_stored(const ReferenceOutput& expected, const Tensor& y) {
  if (y.dtype() != DType::u8 || expected.values.dtype == DType::u8) return expected;
  const Tensor dense = to_tensor(expected.values, expected.values.dtype);
  return {read_values(Tensor::view(DType::u8, dense.bytes(), y.shape()))};
}

std::string check_text(const ReferenceOutput& expected, DType dtype) {
  const Values& truth = expected.values;
  std::vector<std::string> values;
  std::vector<std::string> bounds;
  for (int64_t i = 0; i < truth.size(); ++i) {
    values.push_back(is_integer(truth.dtype) ? std::to_string(truth.integers[i])
                                             : number_text(truth.reals[i]));
    const Bound bound = expected.bound(i);
    bounds.push_back(bound.is_judged() ? number_text(bound.limit) : "-1");
  }
  const Spelling spelling = spelling_of(dtype);
  return fmt::format(
      "  return check<{}>({}, {},\n      /*expected*/ {},\n      /*bounds*/ {});\n",
      spelling.storage, spelling.widen,
      number_text(is_integer(dtype) ? integer_range(dtype).second : float_format(dtype).largest),
      braced(values), braced(bounds));
}

}  // namespace

std::string reproducer(const BoundCall& bound, const Circumstances& circumstances,
                       const std::function<ReferenceOutput(const Attributes&)>& expected) {
  Translation translation(bound, circumstances.method.form);
  translation.stage();
  const ReferenceOutput truth =
      expected(translation.primitive_attrs.value_or(bound.check.call.attrs));
  const Tensor y = operands_of(translation.primitive()).back().tensor;
  return fmt::format("{}\nint main() {{\n{}{}{}}}\n", kReproducerPrelude, start_text(circumstances),
                     run_text(translation.primitive(), circumstances.method),
                     check_text(as_stored(truth, y), y.dtype()));
}

}  // namespace opjury::onednn
