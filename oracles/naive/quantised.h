#pragma once

// Products of 8-bit tensors, as ONNX's QLinearConv and QLinearMatMul have them.

#include "oracles/naive/naive.h"

namespace opjury::naive {

// The positions of such a call's inputs.
struct Quantised {
  enum : uint8_t { x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero, bias };

  // The float operator, which takes X, W and any bias.
  Oracle product;
  // The axis of W, and that of the output, along which W's scales lie. They count from the end if
  // they are negative.
  int64_t w_axis;
  std::function<int64_t(const Checker& product)> y_axis;
};

// The float operator's call, within a quantised one. Its inputs are f64.
Call product_call(const Call& quantised);

Oracle quantised_oracle(const Quantised& definition);

}  // namespace opjury::naive
