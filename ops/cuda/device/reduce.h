#pragma once

#include "ops/cuda/device/walk.h"
#include "ops/cuda/runtime.h"
#include "ops/dtype.h"

namespace opjury::ops::cuda {

// The first three add, in f64: x, x * y, and |x - centre|^2.
enum class ReduceOp : uint8_t { sum, products, deviations, maximum, minimum };

// The most that a partial result or a centre takes.
inline constexpr int64_t kTotalBytes = 16;

struct Reduction {
  ReduceOp op = ReduceOp::sum;
  DType dtype = DType::f32;
  double divisor = 1;
  const void* x = nullptr;
  const void* y = nullptr;
  void* result = nullptr;
  // One for each output, unrounded: a sum writes them, if there are any, and deviations read them.
  void* centres = nullptr;
  // An output's terms are dealt out to `parts` groups of `lanes` threads, a power of two up to 32.
  int lanes = 1;
  int parts = 1;
  // Where there are several parts, a second launch combines their results, which lie here.
  void* partials = nullptr;
  bool combines = false;
  Divisor outputs;
  Walk kept;   // over X and the result
  Walk terms;  // over X and Y. A step is one element, or 16 bytes
};
void launch(const Reduction& reduction, Stream stream);

}  // namespace opjury::ops::cuda
