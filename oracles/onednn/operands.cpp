#include <algorithm>

#include "oracles/onednn/library.h"

namespace opjury::onednn {
namespace {

using Role = Operand::Role;
using Operands = std::vector<Operand>;

struct Argument {
  std::string_view name;
  int number;
};

// In the order of Role.
constexpr Argument kArguments[] = {{"src", DNNL_ARG_SRC},
                                   {"weights", DNNL_ARG_WEIGHTS},
                                   {"bias", DNNL_ARG_BIAS},
                                   {"multiple_src", DNNL_ARG_MULTIPLE_SRC},
                                   {"dst", DNNL_ARG_DST},
                                   {"scale", DNNL_ARG_SCALE},
                                   {"shift", DNNL_ARG_SHIFT},
                                   {"mean", DNNL_ARG_MEAN},
                                   {"variance", DNNL_ARG_VARIANCE},
                                   {"diff_src", DNNL_ARG_DIFF_SRC},
                                   {"diff_weights", DNNL_ARG_DIFF_WEIGHTS},
                                   {"diff_bias", DNNL_ARG_DIFF_BIAS},
                                   {"diff_dst", DNNL_ARG_DIFF_DST},
                                   {"diff_scale", DNNL_ARG_DIFF_SCALE},
                                   {"diff_shift", DNNL_ARG_DIFF_SHIFT}};

// In the order of Quantises. 2.x takes its scales with the attributes, and ignores the argument.
#if DNNL_VERSION_MAJOR >= 3
constexpr Argument kScales{"attr_scales", DNNL_ARG_ATTR_SCALES};
#else
constexpr Argument kScales{"attr_output_scales", DNNL_ARG_ATTR_OUTPUT_SCALES};
#endif
constexpr Argument kLists[] = {{"", 0}, kScales, {"attr_zero_points", DNNL_ARG_ATTR_ZERO_POINTS}};

std::string macro_text(const Argument& argument) {
  std::string text = fmt::format("dnnl_arg_{}", argument.name);
  std::ranges::transform(text, text.begin(),
                         [](unsigned char letter) { return std::toupper(letter); });
  return text;
}

Operand result(Role role, const Tensor& tensor, Layout layout = Layout::given) {
  return {role, tensor, layout, Operand::Use::result};
}

// Adds the output, or the gradients that follow it.
Operands with_results(Operands operands, const Tensor& y, Layout layout = Layout::given,
                      const std::optional<Gradients>& gradients = {}) {
  operands.push_back(result(Role::dst, y, layout));
  if (!gradients) return operands;
  operands.back().use = Operand::Use::carried;
  operands.push_back({Role::diff_dst, gradients->dy, layout});
  operands.push_back(result(Role::diff_src, gradients->dx, layout));
  return operands;
}

Operands list_operands(const Convolution& call) {
  const Layout layout = call.activations_layout;
  const Operand x{Role::src, call.x, layout};
  const Operand weights{Role::weights, call.weights, call.weights_layout};
  const Operand dy{Role::diff_dst, call.y, layout};
  if (call.pass == Convolution::Pass::backward_data)
    return {dy, weights, result(Role::diff_src, call.x, layout)};
  if (call.pass == Convolution::Pass::backward_weights) {
    Operands operands{x, dy, result(Role::diff_weights, call.weights, call.weights_layout)};
    if (call.bias) operands.push_back(result(Role::diff_bias, *call.bias));
    return operands;
  }
  Operands operands{x, weights};
  if (call.bias) operands.push_back({Role::bias, *call.bias});
  return with_results(operands, call.y, layout);
}

Operands list_operands(const Pooling& call) {
  return with_results({{Role::src, call.x, call.layout}}, call.y, call.layout, call.gradients);
}

Operands list_operands(const Softmax& call) {
  return with_results({{Role::src, call.x, call.layout}}, call.y, call.layout, call.gradients);
}

Operands list_operands(const Normalisation& call) {
  Operands operands{{Role::src, call.x}};
  const auto add = [&](const std::vector<Tensor>& pair, Role first, Role second, Operand::Use use) {
    for (size_t i = 0; i < pair.size(); ++i)
      operands.push_back({i == 0 ? first : second, pair[i], Layout::given, use});
  };
  add(call.weights, Role::scale, Role::shift, Operand::Use::read);
  add(call.statistics, Role::variance, Role::mean, Operand::Use::carried);
  operands = with_results(operands, call.y, Layout::given, call.gradients);
  add(call.weight_gradients, Role::diff_scale, Role::diff_shift, Operand::Use::result);
  return operands;
}

Operands list_operands(const Concat& call) {
  Operands operands;
  operands.reserve(call.inputs.size() + 1);
  for (const Tensor& input : call.inputs) {
    operands.push_back(
        {.role = Role::multiple_src, .tensor = input, .number = static_cast<int>(operands.size())});
  }
  return with_results(std::move(operands), call.y);
}

Operands list_operands(const Matmul& call) {
  return with_results({{Role::src, call.a}, {Role::weights, call.b, call.b_layout}}, call.y);
}

Operands list_operands(const Eltwise& call) { return with_results({{Role::src, call.x}}, call.y); }

Operands list_operands(const Reduction& call) {
  return with_results({{Role::src, call.x}}, call.y);
}

}  // namespace

Quantisation quantisation_of(const Primitive& primitive) {
  if (const auto* conv = std::get_if<Convolution>(&primitive)) return conv->quantisation;
  if (const auto* product = std::get_if<Matmul>(&primitive)) return product->quantisation;
  return {};
}

std::vector<Operand> operands_of(const Primitive& primitive) {
  Operands operands = std::visit([](const auto& held) { return list_operands(held); }, primitive);
  const Operands lists = quantisation_of(primitive).lists;
  operands.insert(operands.end() - 1, lists.begin(), lists.end());
  return operands;
}

std::string_view role_name(const Operand& operand) {
  return kArguments[static_cast<int>(operand.role)].name;
}

int argument_of(const Operand& operand) {
  return (kLists[static_cast<int>(operand.quantises)].number |
          kArguments[static_cast<int>(operand.role)].number) +
         operand.number;
}

std::string argument_text(const Operand& operand) {
  std::string text = macro_text(kArguments[static_cast<int>(operand.role)]);
  if (operand.role == Role::multiple_src) return fmt::format("{} + {}", text, operand.number);
  if (operand.quantises == Operand::Quantises::nothing) return text;
  return fmt::format("{} | {}", macro_text(kLists[static_cast<int>(operand.quantises)]), text);
}

}  // namespace opjury::onednn
