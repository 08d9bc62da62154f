#pragma once

// oneDNN's primitives, described as data. primitives.cpp is the one file that includes oneDNN and
// knows how 2.x and 3.x differ.

#include <cstdint>
#include <functional>
#include <optional>
#include <variant>
#include <vector>

#include "ops/tensor.h"

namespace opjury::onednn {

using Step = std::function<void()>;

// In oneDNN's terms: a dilation counts the gaps between taps.
struct Window {
  Dims kernel, strides, dilations, pads_begin, pads_end;
};

struct Convolution {
  bool transposed;
  Tensor x;
  Tensor weights;  // [M, C, k...], or [g, M/g, C/g, k...]
  std::optional<Tensor> bias;
  Tensor y;
  Window window;
  bool reorders_activations;
};

struct Pooling {
  enum class Kind : uint8_t { max, average_over_kernel, average_over_input } kind;
  Tensor x, y;
  Window window;
};

struct Concat {
  std::vector<Tensor> inputs;
  Tensor y;
  int64_t axis;
};

struct Matmul {
  Tensor a, b, y;
};

struct Eltwise {
  enum class Kind : uint8_t { relu, elu, logistic, tanh, abs } kind;
  float alpha;
  Tensor x, y;  // with the same strides
};

struct Reduction {
  bool largest;
  Tensor x, y;
};

using Primitive = std::variant<Convolution, Pooling, Concat, Matmul, Eltwise, Reduction>;

// Creates the primitive, bound to its tensors. Both this and the step throw Unsupported.
Step make_step(const Primitive& primitive);

}  // namespace opjury::onednn
