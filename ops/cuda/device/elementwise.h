#pragma once

#include "ops/cuda/device/walk.h"
#include "ops/cuda/runtime.h"
#include "ops/dtype.h"
#include "ops/enums.h"

namespace opjury::ops::cuda {

enum class MapOp : uint8_t { activation, abs, bernoulli };

struct Mapping {
  MapOp op = MapOp::abs;
  Activation mode = Activation::relu;
  double alpha = 0;
  int64_t seed = 0;
  uint64_t* fault = nullptr;  // of bernoulli
  DType dtype = DType::f32;   // of X
  const void* x = nullptr;
  void* y = nullptr;
  // Over Y, X and, for bernoulli, the logical index. A step is one element, or 16 bytes of X.
  Walk walk;
};
void launch(const Mapping& mapping, Stream stream);

}  // namespace opjury::ops::cuda
