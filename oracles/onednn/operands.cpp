#include "oracles/onednn/primitives.h"

namespace opjury::onednn {
namespace {

using Role = Operand::Role;

std::vector<Operand> list_operands(const Convolution& call) {
  std::vector<Operand> operands{{Role::src, call.x, call.activations_layout},
                                {Role::weights, call.weights, call.weights_layout}};
  if (call.bias) operands.push_back({Role::bias, *call.bias});
  operands.push_back({Role::dst, call.y, call.activations_layout});
  return operands;
}

std::vector<Operand> list_operands(const Pooling& call) {
  return {{Role::src, call.x, call.layout}, {Role::dst, call.y, call.layout}};
}

std::vector<Operand> list_operands(const Concat& call) {
  std::vector<Operand> operands;
  operands.reserve(call.inputs.size() + 1);
  for (const Tensor& input : call.inputs) {
    operands.push_back(
        {Role::multiple_src, input, Layout::given, static_cast<int>(operands.size())});
  }
  operands.push_back({Role::dst, call.y});
  return operands;
}

std::vector<Operand> list_operands(const Matmul& call) {
  return {{Role::src, call.a}, {Role::weights, call.b, call.b_layout}, {Role::dst, call.y}};
}

std::vector<Operand> list_operands(const Eltwise& call) {
  return {{Role::src, call.x}, {Role::dst, call.y}};
}

std::vector<Operand> list_operands(const Reduction& call) {
  return {{Role::src, call.x}, {Role::dst, call.y}};
}

}  // namespace

std::vector<Operand> operands_of(const Primitive& primitive) {
  return std::visit([](const auto& held) { return list_operands(held); }, primitive);
}

}  // namespace opjury::onednn
