#include "oracles/composed/graph.h"

#include <algorithm>

#include "oracles/balls/primitive.h"
#include "oracles/composed/formulas.h"

namespace opjury::composed {

using balls::find_primitive;
using balls::Primitive;

Dims Node::shape() const { return graph->step_of(*this).shape; }

Node Graph::append(balls::Step step) {
  steps_.push_back(std::move(step));
  derivatives_.emplace_back();
  return {this, std::ssize(steps_) - 1};
}

Node Graph::input(size_t index, const Values& values) {
  const Node given = append(
      {find_primitive("input"), values.dtype, values.shape, {}, {static_cast<int64_t>(index)}});
  return is_integer(values.dtype) ? given : cast(given, working_);
}

Node Graph::number(double value) {
  Values data(DType::f64, {});
  data.reals[0] = value;
  return append({find_primitive("number"), working_, {}, {}, {}, data});
}

Node Graph::constant(Values values) {
  balls::Step step{find_primitive("constant"), values.dtype, values.shape};
  step.data = std::move(values);
  return append(std::move(step));
}

Node Graph::cast(Node value, DType dtype) {
  if (step_of(value).dtype == dtype) return value;
  return append({find_primitive("cast"), dtype, value.shape(), {value.step}});
}

Node Graph::add_step(std::string_view primitive, Dims shape, const std::vector<Node>& operands,
                     Dims parameters, Pullback pullback) {
  Dims steps(operands.size());
  std::ranges::transform(operands, steps.begin(), &Node::step);
  const Node result = append({find_primitive(primitive), step_of(operands.back()).dtype,
                              std::move(shape), steps, std::move(parameters)});
  return with_pullback(result, operands, std::move(pullback));
}

Node Graph::with_pullback(Node result, std::vector<Node> operands, Pullback pullback) {
  derivatives_[result.step] = {std::move(operands), std::move(pullback)};
  return result;
}

bool Graph::is_given(Node node) const {
  const balls::Step& step = step_of(node);
  if (step.primitive->kind == Primitive::view) return is_given({node.graph, step.operands[0]});
  return step.operands.empty();
}

Node Graph::saved(Node node) {
  const std::string_view name = step_of(node).primitive->name;
  if (name != "add" && name != "sub" && name != "mul") return node;
  if (!recomputed_.contains(node.step)) {
    balls::Step step = step_of(node);
    for (int64_t& operand : step.operands) operand = saved({this, operand}).step;
    recomputed_.emplace(node.step, append(std::move(step)));
  }
  return recomputed_.at(node.step);
}

std::vector<Node> Graph::gradients(Node output, Node gradient, std::span<const Node> inputs) {
  backward_ = std::ssize(steps_);
  std::vector<bool> varies(steps_.size());
  for (Node input : inputs) varies[input.step] = true;
  for (size_t at = 0; at < varies.size(); ++at) {
    for (int64_t operand : steps_[at].operands) varies[at] = varies[at] || varies[operand];
  }
  std::map<int64_t, Node> found{{output.step, gradient}};
  for (int64_t at = output.step; at >= 0; --at) {
    // A copy, since a pullback adds steps.
    const auto [operands, pullback] = Derivative(derivatives_[at]);
    for (size_t i = 0; pullback && found.contains(at) && i < operands.size(); ++i) {
      if (!varies[operands[i].step]) continue;
      const Node share = pullback(found.at(at), i);
      const auto [entry, is_first] = found.try_emplace(operands[i].step, share);
      if (!is_first) entry->second = entry->second + share;
    }
  }
  std::vector<Node> results(inputs.size());
  std::ranges::transform(inputs, results.begin(), [&](Node input) { return found.at(input.step); });
  return results;
}

balls::Program Graph::program(std::span<const Node> outputs) const {
  std::vector<bool> is_needed(steps_.size());
  for (Node output : outputs) is_needed[output.step] = true;
  for (size_t at = steps_.size(); at-- > 0;) {
    for (int64_t operand : steps_[at].operands)
      is_needed[operand] = is_needed[operand] || is_needed[at];
  }
  balls::Program program;
  Dims places(steps_.size());
  bool has_computed = false;
  for (int64_t at = 0; at < std::ssize(steps_); ++at) {
    places[at] = std::ssize(program.steps);
    // A gradient that takes nothing but inputs is a plain formula, and gets no allowances.
    if (at == backward_ && has_computed) program.backward = places[at];
    if (!is_needed[at]) continue;
    has_computed |= steps_[at].primitive->kind >= Primitive::arithmetic;
    for (int64_t& operand : program.steps.emplace_back(steps_[at]).operands)
      operand = places[operand];
  }
  for (Node output : outputs) program.outputs.push_back(places[output.step]);
  return program;
}

}  // namespace opjury::composed
