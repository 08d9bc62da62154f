#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "oracles/onednn/reproducer_prelude.h"
#include "oracles/onednn/reproducer_text.h"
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

std::string braced(const std::vector<std::string>& items) {
  constexpr size_t kPerLine = 10;
  std::string text;
  for (size_t i = 0; i < items.size(); ++i)
    text += (i == 0 ? "" : i % kPerLine == 0 ? ",\n      " : ", ") + items[i];
  return fmt::format("{{{}}}", text);
}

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

// Declares the operand, and the layout that the primitive is asked to take it in.
std::string operand_text(const Operand& operand) {
  const Tensor& tensor = operand.tensor;
  const Spelling spelling = spelling_of(tensor.dtype());
  const std::string argument = argument_text(operand);
  std::string text =
      fmt::format("operand<{}>({}, {}, type::{}, /*strides*/ {}{})", spelling.storage, argument,
                  dims_text(tensor.shape()), spelling.dtype, dims_text(tensor.strides()),
                  operand.use == Operand::Use::read ? ",\n      " + values_text(tensor) : "");
  if (operand.role == Operand::Role::multiple_src)
    return fmt::format("  srcs.push_back({});\n", text);
  if (operand.quantises != Operand::Quantises::nothing)
    return fmt::format("  {};\n  quantise({}, /*mask*/ {});\n", text, argument, operand.mask);
  if (operand.layout != Layout::given) {
    const std::string tag =
        operand.layout == Layout::any
            ? "any"
            : fmt::format("{}{}b", std::string_view("aBcde").substr(0, tensor.rank()),
                          operand.layout == Layout::blocked8 ? 8 : 16);
    text += fmt::format(
        ";\n  {} = operands[{}].layout = memory::desc({}, type::{}, memory::format_tag::{})",
        role_name(operand), argument, dims_text(tensor.shape()), spelling.dtype, tag);
  }
  return fmt::format("  memory::desc {} = {};\n", role_name(operand), text);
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

std::string operands_text(const Primitive& primitive) {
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
  return text;
}

// The same elements and bounds, in the order of a view.
ReferenceOutput in_view(const ReferenceOutput& expected,
                        const std::function<Tensor(const Tensor&)>& view) {
  Values numbers(DType::i64, expected.values.shape);
  std::iota(numbers.integers.begin(), numbers.integers.end(), 0);
  const Dims order = read_values(view(to_tensor(numbers, DType::i64))).integers;
  ReferenceOutput viewed{expected.values};
  for (int64_t i = 0; i < std::ssize(order); ++i) {
    viewed.values.copy_element(i, expected.values, order[i]);
    viewed.bounds.push_back(expected.bound(order[i]));
  }
  return viewed;
}

// An oracle's concat moves bytes, so the answer is compared as bytes.
ReferenceOutput as_stored(const ReferenceOutput& expected, const Tensor& y) {
  if (y.dtype() != DType::u8 || expected.values.dtype == DType::u8) return expected;
  const Tensor dense = to_tensor(expected.values, expected.values.dtype);
  return {read_values(Tensor::view(DType::u8, dense.bytes(), y.shape()))};
}

std::string check_text(const ReferenceOutput& expected, const Operand& result) {
  const DType dtype = result.tensor.dtype();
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
      "  check<{}>({}, \"{}\", {}, {},\n      /*expected*/ {},\n      /*bounds*/ {});\n",
      spelling.storage, argument_text(result), role_name(result), spelling.widen,
      number_text(is_integer(dtype) ? integer_range(dtype).second : float_format(dtype).largest),
      braced(values), braced(bounds));
}

// A function that runs one primitive and checks its results.
std::string function_text(const BoundCall& bound, const Method& method, const char* name,
                          const ExpectedOutputs& expected) {
  Translation translation(bound, method.form, method.for_weights);
  translation.stage();
  const Primitive& primitive = translation.primitive();
  std::vector<ReferenceOutput> truths =
      expected(translation.primitive_attrs.value_or(bound.check.call.attrs));
  auto truth = truths.begin() + (method.for_weights ? 1 : 0);
  if (translation.result_view) *truth = in_view(*truth, translation.result_view);
  std::string text = operands_text(primitive) +
                     call_text(primitive, method, translation.takes_last_implementation());
  if (method.implementation.empty() && method.form != Form::oracle &&
      quantisation_of(primitive).has_wide_weights)
    text += "  // Only reference code and VNNI are meant to be exact on weights of over 7 bits.\n";
  for (const Operand& operand : operands_of(primitive)) {
    if (operand.use == Operand::Use::result)
      text += check_text(as_stored(*truth++, operand.tensor), operand);
  }
  return fmt::format("\nvoid {}() {{\n{}  check_surroundings();\n}}\n", name, text);
}

}  // namespace

std::string number_text(double value) {
  if (std::isnan(value)) return "NAN";
  if (std::isinf(value)) return value > 0 ? "INFINITY" : "-INFINITY";
  return fmt::format(std::abs(value) < 1e7 ? fmt::runtime("{}") : fmt::runtime("{:.17e}"), value);
}

std::string dims_text(const Dims& dims) { return fmt::format("dims{{{}}}", fmt::join(dims, ", ")); }

std::string reproducer(const BoundCall& bound, const Circumstances& circumstances,
                       const ExpectedOutputs& expected) {
  const std::vector<bool> halves = halves_of(bound.check.call);
  std::string functions;
  std::string calls;
  for (const bool for_weights : halves) {
    Method method = circumstances.method;
    // An implementation belongs to one half, and the oracle's form supplies the other.
    if (halves.size() > 1 && !method.implementation.empty() && method.for_weights != for_weights)
      method = {Form::oracle};
    method.for_weights = for_weights;
    const char* name = for_weights ? "call_for_weights" : "call";
    functions += function_text(bound, method, name, expected);
    calls += fmt::format("  {}();\n", name);
  }
  return fmt::format("{}{}\nint main() {{\n{}{}  return has_failed;\n}}\n", kReproducerPrelude,
                     functions, start_text(circumstances), calls);
}

}  // namespace opjury::onednn
