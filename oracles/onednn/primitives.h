#pragma once

// oneDNN's primitives on our tensors. Each function binds its tensors and gives the step that runs
// it. primitives.cpp is the one file that includes oneDNN and knows how 2.x and 3.x differ.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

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
Step convolution_step(const Convolution& convolution);

enum class Pooling : uint8_t { max, average_over_kernel, average_over_input };
Step pooling_step(Pooling kind, const Tensor& x, const Tensor& y, const Window& window);

Step concat_step(std::span<const Tensor> inputs, const Tensor& y, int64_t axis);

Step matmul_step(const Tensor& a, const Tensor& b, const Tensor& y);

enum class Eltwise : uint8_t { relu, elu, logistic, tanh, abs };
// `x` and `y` have the same strides.
Step eltwise_step(Eltwise kind, float alpha, const Tensor& x, const Tensor& y);

Step reduction_step(bool largest, const Tensor& x, const Tensor& y);

}  // namespace opjury::onednn
