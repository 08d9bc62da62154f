#pragma once

#include "ops/cuda/device/numbers.cuh"
#include "ops/cuda/device/stencil.h"

namespace opjury::ops::cuda {
namespace {

template <class T, int kWidth, WindowOp kOp>
class Strip {
 public:
  static constexpr int kLength = strip_length(kWidth);
  using Floats = Vector<float, kWidth>;

  OPJURY_INLINE Strip(const T* x, const StencilAxis& axis, int first_output, const T* bias)
      : x_(x), axis_(axis), start_(first_output * axis.stride - axis.pad_begin) {
    const Floats initial = bias != nullptr ? read(bias) : neutral();
#pragma unroll
    for (int i = 0; i < kLength; ++i) results_[i] = initial;
  }

  // For any kernel, stride and dilation. The strip's loads do not wait for each other.
  OPJURY_INLINE void add_line(uint32_t line, const T* weights) {
#pragma unroll 1
    for (int tap = 0; tap < axis_.kernel; ++tap) {
      Floats weight{};
      if (kOp == WindowOp::convolve) weight = read(weights + tap * axis_.weight_stride);
#pragma unroll
      for (int i = 0; i < kLength; ++i)
        add(i, input(line, start_ + i * axis_.stride + tap * axis_.dilation), weight);
    }
  }

  // With the kernel and the stride known, each input is loaded once for all its outputs.
  template <int kKernel, int kStride>
  OPJURY_INLINE void add_line(uint32_t line, const T* weights) {
    Floats weight[kKernel] = {};
#pragma unroll
    for (int tap = 0; tap < kKernel; ++tap) {
      if (kOp == WindowOp::convolve) weight[tap] = read(weights + tap * axis_.weight_stride);
    }
#pragma unroll
    for (int at = 0; at < (kLength - 1) * kStride + kKernel; ++at) {
      const Floats value = input(line, start_ + at);
#pragma unroll
      for (int i = 0; i < kLength; ++i) {
        const int tap = at - i * kStride;
        if (tap >= 0 && tap < kKernel) add(i, value, weight[tap]);
      }
    }
  }

  OPJURY_INLINE void write(T* first, int count, float divisor, int taps_across) {
#pragma unroll
    for (int i = 0; i < kLength; ++i) {
      if (i >= count) break;
      if (kOp == WindowOp::average) {
        const auto taps =
            static_cast<float>(taps_across * axis_.counted_taps(start_ + i * axis_.stride));
        const float scale = 1 / (divisor != 0 ? divisor : taps);
#pragma unroll
        for (int lane = 0; lane < kWidth; ++lane) results_[i][lane] *= scale;
      }
      store(first + i * axis_.y_stride, converted<T>(results_[i]));
    }
  }

 private:
  OPJURY_INLINE static Floats read(const T* address) {
    return converted<float>(load<kWidth>(address));
  }

  OPJURY_INLINE static Floats neutral() {
    Floats values;
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane)
      values[lane] = kOp == WindowOp::maximum ? least_value<float>() : 0;
    return values;
  }

  // A negative position wraps past any input.
  OPJURY_INLINE Floats input(uint32_t line, uint32_t position) const {
    const bool is_inside = position < static_cast<uint32_t>(axis_.input);
    return is_inside ? read(x_ + (line + position * axis_.x_stride)) : neutral();
  }

  OPJURY_INLINE void add(int output, const Floats& value, const Floats& weight) {
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) {
      float& result = results_[output][lane];
      if (kOp == WindowOp::convolve) result += value[lane] * weight[lane];
      if (kOp == WindowOp::average) result += value[lane];
      if (kOp == WindowOp::maximum) result = larger(result, value[lane]);
    }
  }

  const T* x_;
  const StencilAxis& axis_;
  int start_;
  Floats results_[kLength];
};

// A kKernel of 0 takes the kernel and the stride from the job.
template <class T, int kWidth, WindowOp kOp, int kKernel = 0, int kStride = 0>
__global__ void apply_stencil(const __grid_constant__ Stencil job) {
  int64_t image = thread_in_grid();
  if (image >= job.threads) return;
  const auto inner = static_cast<int>((job.channels_inner ? job.vectors : job.lines).take(image));
  const auto first = static_cast<int>(job.strips.take(image)) * strip_length(kWidth);
  const auto outer = static_cast<int>((job.channels_inner ? job.lines : job.vectors).take(image));
  const int channel = (job.channels_inner ? inner : outer) * kWidth;
  const int line = job.channels_inner ? outer : inner;

  const T* const x =
      static_cast<const T*>(job.x.data) + image * job.x.batch + channel * job.x.channel;
  const T* const bias = kOp == WindowOp::convolve ? static_cast<const T*>(job.bias) : nullptr;
  Strip<T, kWidth, kOp> strip(opaque(x), job.along, first,
                              bias != nullptr ? bias + channel : nullptr);
  const StencilAxis& across = job.across;
  const int start = line * across.stride - across.pad_begin;
#pragma unroll 1
  for (int tap = 0; tap < across.kernel; ++tap) {
    const int position = start + tap * across.dilation;
    if (position < 0 || position >= across.input) continue;
    const T* weights = static_cast<const T*>(job.weights);
    if (kOp == WindowOp::convolve) weights += tap * across.weight_stride + channel;
    if constexpr (kKernel == 0) {
      strip.add_line(position * across.x_stride, weights);
    } else {
      strip.template add_line<kKernel, kStride>(position * across.x_stride, weights);
    }
  }
  T* const y = static_cast<T*>(job.y.data) + image * job.y.batch + channel * job.y.channel;
  strip.write(y + line * across.y_stride + first * job.along.y_stride, job.along.output - first,
              job.divisor, kOp == WindowOp::average ? across.counted_taps(start) : 0);
}

using StencilKernel = void (*)(Stencil);

template <class T, int kWidth, WindowOp kOp>
StencilKernel stencil_kernel(const StencilAxis& along) {
  const auto is = [&](int kernel, int stride) {
    return along.kernel == kernel && along.stride == stride && along.dilation == 1;
  };
  if (is(3, 1)) return apply_stencil<T, kWidth, kOp, 3, 1>;
  if (is(3, 2)) return apply_stencil<T, kWidth, kOp, 3, 2>;
  if constexpr (kOp == WindowOp::convolve) {
    if (is(5, 1)) return apply_stencil<T, kWidth, kOp, 5, 1>;
    if (is(7, 1)) return apply_stencil<T, kWidth, kOp, 7, 1>;
  }
  return apply_stencil<T, kWidth, kOp>;
}

template <class T, int kWidth>
StencilKernel stencil_kernel(const Stencil& job) {
  if (job.op == WindowOp::maximum) return stencil_kernel<T, kWidth, WindowOp::maximum>(job.along);
  if (job.op == WindowOp::average) return stencil_kernel<T, kWidth, WindowOp::average>(job.along);
  return stencil_kernel<T, kWidth, WindowOp::convolve>(job.along);
}

}  // namespace

void launch(const Stencil& stencil, Stream stream) {
  visit_stored<kStencilDTypes>(stencil.dtype, [&](auto value) {
    using T = decltype(value);
    launch(
        stencil.lanes == 1 ? stencil_kernel<T, 1>(stencil) : stencil_kernel<T, kLanes<T>>(stencil),
        grid_of_threads(stencil.threads), stencil, stream);
  });
}

}  // namespace opjury::ops::cuda
