#pragma once

#include "ops/cpu/philox.h"
#include "ops/cuda/device/elementwise.h"
#include "ops/cuda/device/numbers.cuh"

namespace opjury::ops::cuda {
namespace {

struct Activate {
  template <class W>
  OPJURY_INLINE static W function(Activation mode, W alpha, W x) {
    switch (mode) {
      case Activation::relu: return x < 0 ? 0 : x;
      case Activation::leaky_relu: return x < 0 ? alpha * x : x;
      case Activation::elu: return x < 0 ? alpha * std::expm1(x) : x;
      case Activation::sigmoid: return 1 / (1 + std::exp(-x));
      case Activation::tanh: break;
    }
    return std::tanh(x);
  }

  template <class T>
  OPJURY_INLINE static T apply(const Mapping& job, T x, int64_t /*index*/) {
    using W = Wide<T>;
    return static_cast<T>(function(job.mode, static_cast<W>(job.alpha), static_cast<W>(x)));
  }
};

struct Abs {
  template <class T>
  OPJURY_INLINE static RealOf<T> apply(const Mapping& /*job*/, T x, int64_t /*index*/) {
    if constexpr (kIsComplex<T>) {
      return static_cast<RealOf<T>>(hypot(static_cast<double>(x.re), static_cast<double>(x.im)));
    } else if constexpr (std::is_unsigned_v<T>) {
      return x;
    } else if constexpr (std::is_integral_v<T>) {
      return x < 0 ? static_cast<T>(0 - static_cast<std::make_unsigned_t<T>>(x)) : x;
    } else {
      return static_cast<T>(std::fabs(static_cast<Wide<T>>(x)));
    }
  }
};

struct Draw {
  template <class T>
  OPJURY_INLINE static T apply(const Mapping& job, T x, int64_t index) {
    const double probability = static_cast<Wide<T>>(x);
    const bool is_valid = probability >= 0 && probability <= 1;
    if (!is_valid) note_fault(job.fault, index);
    return static_cast<T>(bernoulli_draw(job.seed, index, probability) ? 1.0F : 0.0F);
  }
};

template <class Op, class T>
__global__ void map_elements(const __grid_constant__ Mapping job) {
  if (thread_in_grid() >= job.walk.steps) return;
  const Place place = job.walk.at(thread_in_grid());
  RealOf<T>* y = static_cast<RealOf<T>*>(job.y) + place.offsets[0];
  const T* x = static_cast<const T*>(job.x) + place.offsets[1];
  if (kLanes < T >> 1 && place.count == kLanes<T>) {
    const Vector<T, kLanes<T>> values = load<kLanes<T>>(x);
    Vector<RealOf<T>, kLanes<T>> results;
#pragma unroll
    for (int i = 0; i < kLanes<T>; ++i)
      results[i] = Op::apply(job, values[i], place.offsets[2] + i);
    return store(y, results);
  }
#pragma unroll 1
  for (int i = 0; i < place.count; ++i) y[i] = Op::apply(job, x[i], place.offsets[2] + i);
}

template <class Op, const DTypeSet& kDTypes>
void launch_mapping(const Mapping& mapping, Stream stream) {
  visit_stored<kDTypes>(mapping.dtype, [&](auto value) {
    launch(map_elements<Op, decltype(value)>, grid_of_threads(mapping.walk.steps), mapping, stream);
  });
}

}  // namespace

void launch(const Mapping& mapping, Stream stream) {
  switch (mapping.op) {
    case MapOp::activation: return launch_mapping<Activate, kFloats>(mapping, stream);
    case MapOp::abs: return launch_mapping<Abs, kEveryDType>(mapping, stream);
    case MapOp::bernoulli: return launch_mapping<Draw, kFloats>(mapping, stream);
  }
}

}  // namespace opjury::ops::cuda
