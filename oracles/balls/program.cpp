#include "oracles/balls/program.h"

#include <fmt/core.h>

#include <map>

#include "oracles/balls/primitive.h"

namespace opjury::balls {
namespace {

double elements_of(const Step& step) { return static_cast<double>(element_count(step.shape)); }

// It mostly shares its operand's memory.
bool is_free(const Program& program, const Step& step) {
  if (step.primitive->kind != Primitive::view || step.operands.size() != 1) return false;
  return is_widening(program.steps[step.operands[0]].dtype, step.dtype);
}

}  // namespace

const Primitive* find_primitive(std::string_view name) {
  static const auto kByName = [] {
    std::map<std::string_view, Primitive> all;
    for (const auto family :
         {source_primitives, movement_primitives, indexing_primitives, arithmetic_primitives,
          function_primitives, decision_primitives, bit_primitives, reduction_primitives,
          softmax_primitives, ordering_primitives, product_primitives}) {
      for (const Primitive& primitive : family()) all.emplace(primitive.name, primitive);
    }
    return all;
  }();
  const auto found = kByName.find(name);
  return found == kByName.end() ? nullptr : &found->second;
}

void Program::check() const {
  const auto are_below = [](const Dims& references, int64_t end) {
    return std::ranges::all_of(references, [&](int64_t at) { return at >= 0 && at < end; });
  };
  for (int64_t i = 0; i < std::ssize(steps); ++i) {
    const Step& step = steps[i];
    if (step.operands.size() != step.primitive->operands || !are_below(step.operands, i)) {
      throw BadProgram(fmt::format("step {}: {} takes {} earlier steps", i, step.primitive->name,
                                   step.primitive->operands));
    }
    if (is_complex(step.dtype) || !checked_element_count(step.shape))
      throw BadProgram(fmt::format("step {}: it is complex, or too large", i));
  }
  require(!outputs.empty() && are_below(outputs, std::ssize(steps)), "the outputs are steps");
}

std::vector<TensorSpec> Program::output_specs() const {
  std::vector<TensorSpec> specs;
  specs.reserve(outputs.size());
  for (int64_t output : outputs) specs.push_back({steps[output].dtype, steps[output].shape});
  return specs;
}

double Program::work() const {
  // Recording a step takes as long as this many elements do.
  constexpr double kStepCost = 2000;
  constexpr double kMultiplicationCost = 1.0 / 16;
  double total = 0;
  for (const Step& step : steps) {
    double largest = elements_of(step);
    for (int64_t operand : step.operands) {
      if (step.primitive->kind > Primitive::move)
        largest = std::max(largest, elements_of(steps[operand]));
    }
    // A write is in place.
    if (step.primitive->kind == Primitive::move && !step.operands.empty())
      largest = elements_of(steps[step.operands.back()]);
    total += kStepCost + (is_free(*this, step) ? 0 : largest * step.primitive->cost);
    const Dims& factor = steps[step.operands.empty() ? 0 : step.operands[0]].shape;
    if (step.primitive->kind == Primitive::product && !factor.empty())
      total += kMultiplicationCost * elements_of(step) * static_cast<double>(factor.back());
  }
  return total;
}

double Program::peak_bytes() const {
  std::vector<size_t> owner(steps.size());
  std::vector<size_t> last_use(steps.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    owner[i] = is_free(*this, steps[i]) ? owner[steps[i].operands[0]] : i;
    last_use[owner[i]] = i;
    for (int64_t operand : steps[i].operands) last_use[owner[operand]] = i;
  }
  std::vector<double> freed(steps.size());
  double held = 0;
  double peak = 0;
  for (size_t i = 0; i < steps.size(); ++i) {
    const double bytes = owner[i] == i ? elements_of(steps[i]) * sizeof(Ball) : 0;
    freed[last_use[owner[i]]] += bytes;
    peak = std::max(peak, held += bytes);
    held -= freed[i];
  }
  for (int64_t output : outputs) peak += elements_of(steps[output]) * (sizeof(Bound) + 8);
  return peak;
}

}  // namespace opjury::balls
