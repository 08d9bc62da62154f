#include <algorithm>

#include "harness/operators/calls.h"
#include "harness/sources/generate/generator.h"

namespace opjury::harness {
namespace {

bool add_unknown_attribute(Choices& choices, Case& test) {
  const char* misspelt = choices.pick({"stride", "groups", "padding", "dim"});
  test.attrs[misspelt] = int64_t{1};
  return attribute_spec(test, misspelt) == nullptr;
}

bool overlap_output(Choices& choices, Case& test) {
  const std::vector<TensorSpec> outputs = outputs_of(test.call());
  std::ranges::transform(outputs, std::back_inserter(test.out.emplace()), strides_of);
  const Dims& shape = *outputs.front().shape;
  if (element_count(shape) < 2) return false;
  const uint64_t axis = choices.below(shape.size());
  // One short of dense, which on the innermost axis is 0.
  --test.out->front()[axis];
  return overlaps_itself(shape, test.out->front());
}

bool mix_dtypes(Choices& choices, Case& test) {
  std::vector<size_t> alike;
  for (size_t i = 1; i < test.inputs.size(); ++i) {
    if (operand_of(test, i).type == 0) alike.push_back(i);
  }
  if (alike.empty()) return false;
  DType& dtype = test.inputs[choices.pick(alike)].spec.dtype;
  dtype = dtype == DType::f32 ? choices.pick({DType::f64, DType::f16, DType::i32}) : DType::f32;
  return true;
}

// Sizes whose product wraps round to 0.
bool overflow_element_count(Choices&, Case& test) {
  Dims& shape = test.shape(0);
  if (shape.size() < 2 || element_count(shape) == 0) return false;
  shape.front() = shape.back() = int64_t{1} << 32;
  test.infer_only = true;
  return true;
}

}  // namespace

std::vector<Breaker> all_breakers(const Operator& op, const Scope& scope) {
  const Signature& signature = op.signature;
  std::vector<Breaker> breakers = op.drawing.breakers;
  breakers.push_back({"attributes are known", add_unknown_attribute});
  if (scope.out_buffers && scope.layouts.contains(Layout::strided)) {
    breakers.push_back({"an output's strides do not overlap", overlap_output});
  }
  breakers.push_back({"sizes are at most 2^63 - 1", overflow_element_count});
  const auto alike = std::find_if(signature.inputs.begin() + 1, signature.inputs.end(),
                                  [](const Operand& operand) { return operand.type == 0; });
  if (signature.most_inputs() == SIZE_MAX || alike != signature.inputs.end())
    breakers.push_back(
        {signature.input(alike - signature.inputs.begin()).same_dtype_rule(), mix_dtypes});
  breakers.push_back(
      {"an operator gets its number of inputs", [&signature](Choices& choices, Case& test) {
         const bool adds = signature.most_inputs() != SIZE_MAX && choices.chance(50);
         test.inputs.resize(adds ? signature.most_inputs() + 1 : signature.fewest_inputs() - 1,
                            Input(test.inputs.back()));
         return true;
       }});

  std::vector<DType> unlisted;
  std::ranges::copy_if(kAllDTypes, std::back_inserter(unlisted), [&](DType dtype) {
    return kEveryDType.contains(dtype) && scope.dtypes.contains(dtype) && !op.takes(dtype);
  });
  if (unlisted.empty()) return breakers;
  breakers.push_back({"the operator takes the dtype", [unlisted](Choices& choices, Case& test) {
                        const DType dtype = choices.pick(unlisted);
                        for (Input& input : test.inputs) input.spec.dtype = dtype;
                        return true;
                      }});
  return breakers;
}

}  // namespace opjury::harness
