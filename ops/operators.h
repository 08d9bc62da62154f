#pragma once

// The table of operators.

#include <span>
#include <string_view>

#include "ops/cpu/kernels.h"
#include "ops/infer/inference.h"

namespace opjury::ops {

struct Operator {
  std::string_view name;
  Specs (*infer)(const Call& call);
  cpu::Kernel (*prepare_cpu)(const cpu::Request& request);
  // For an operator whose output can be a view of its first input: that view's strides.
  std::optional<Dims> (*view_strides)(const TensorSpec& x, const Dims& shape) = nullptr;
};

std::span<const Operator> operators();

}  // namespace opjury::ops
