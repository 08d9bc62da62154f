#include "harness/operators/checks/definition.h"

#include <algorithm>

namespace opjury::harness {

std::vector<std::string> CheckDefinition::size_names() const {
  std::vector<std::string> names;
  const auto add = [&](const Expression& expression) {
    for (const std::string& size : expression.names()) {
      if (std::ranges::count(names, size) == 0) names.push_back(size);
    }
  };
  for (const DeclaredTensor& tensor : tensors) {
    std::ranges::for_each(tensor.shape.axes, add);
    for (const std::optional<Limit>& limit : {tensor.low, tensor.high}) {
      if (limit && limit->expression) add(*limit->expression);
    }
  }
  for (const auto& number : numbers) add(number.second);
  return names;
}

bool CheckDefinition::has_batch() const {
  return std::ranges::any_of(tensors, &ShapePattern::has_batch, &DeclaredTensor::shape);
}

bool CheckDefinition::has_gradients() const {
  return std::ranges::any_of(tensors, &DeclaredTensor::has_gradient);
}

size_t CheckDefinition::dtype_input() const {
  const auto found = std::ranges::find(tensors, std::optional<DType>(), &DeclaredTensor::dtype);
  return found == tensors.end() ? 0 : found - tensors.begin();
}

int64_t CheckSearch::at_most(const std::string& size, int64_t value) const {
  if (!sizes.contains(size)) return std::max<int64_t>(value, 1);
  const Dims& allowed = sizes.at(size);
  return allowed[std::max<int64_t>(std::ranges::upper_bound(allowed, value) - allowed.begin() - 1,
                                   0)];
}

int64_t CheckSearch::at_least(const std::string& size, int64_t value) const {
  if (!sizes.contains(size)) return std::max<int64_t>(value, 1);
  const Dims& allowed = sizes.at(size);
  return *std::lower_bound(allowed.begin(), allowed.end() - 1, value);
}

}  // namespace opjury::harness
