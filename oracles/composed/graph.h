#pragma once

// Writes a program of balls as formulas on tensors, and derives its gradients.

#include <functional>
#include <map>

#include "oracles/balls/program.h"

namespace opjury::composed {

class Graph;

// The result of one step.
struct Node {
  Graph* graph;
  int64_t step;

  Dims shape() const;
};

// From the gradient of a step's result, that of one of its operands.
using Pullback = std::function<Node(Node gradient, size_t operand)>;

class Graph {
 public:
  // The call's tensors have the first dtype, and each step is rounded to the second.
  Graph(DType data, DType working) : data_(data), working_(working) {}

  DType data_dtype() const { return data_; }
  DType working_dtype() const { return working_; }
  const balls::Step& step_of(Node node) const { return steps_[node.step]; }

  // A float input is widened to the working dtype.
  Node input(size_t index, const Values& values);
  Node number(double value);
  Node constant(Values values);
  Node cast(Node value, DType dtype);
  // Its dtype is that of its last operand. A step without a pullback passes no gradient on.
  Node add_step(std::string_view primitive, Dims shape, const std::vector<Node>& operands,
                Dims parameters = {}, Pullback pullback = nullptr);

  // Gives the result of several steps one derivative, by these operands.
  Node with_pullback(Node result, std::vector<Node> operands, Pullback pullback);

  // Whether it is an input, at most moved about.
  bool is_given(Node node) const;
  // A forward value as the backward pass has it. Kernels store sums and what costs much, such as a
  // row's mean, and work differences and products out again from those.
  Node saved(Node node);
  // Starts the backward pass. Each of `inputs` must be an operand on the way to `output`.
  std::vector<Node> gradients(Node output, Node gradient, std::span<const Node> inputs);

  // The steps that the outputs need.
  balls::Program program(std::span<const Node> outputs) const;

 private:
  struct Derivative {
    std::vector<Node> operands;
    Pullback pullback;
  };

  Node append(balls::Step step);

  DType data_;
  DType working_;
  std::vector<balls::Step> steps_;
  std::vector<Derivative> derivatives_;  // by step
  std::map<int64_t, Node> recomputed_;
  int64_t backward_ = INT64_MAX;
};

}  // namespace opjury::composed
