#pragma once

#include "ops/cuda/device/numbers.cuh"
#include "ops/cuda/device/window.h"

namespace opjury::ops::cuda {
namespace {

struct WindowGrid : Window {
  bool channels_inner;
  Divisor output_channels;
  Divisor group_filters;
  Divisor extents[kSpatialAxes];
};

struct WindowCell {
  int64_t image;
  int64_t channel;
  Offsets position;
  Taps taps[kSpatialAxes];

  OPJURY_INLINE int64_t offset_in(const Image& tensor) const {
    int64_t offset = image * tensor.batch + channel * tensor.channel;
    for (int i = 0; i < kSpatialAxes; ++i) offset += position[i] * tensor.spatial[i];
    return offset;
  }
};

// One copy for all the kernels: its divisions are most of their code.
__device__ __attribute__((noinline)) Taps taps_at(const Slide axis, Sliding sliding,
                                                  int64_t position) {
  if (sliding == Sliding::forward) return axis.forward_taps(position);
  return sliding == Sliding::transposed ? axis.transposed_taps(position)
                                        : axis.adaptive_taps(position);
}

OPJURY_INLINE WindowCell cell_of(const WindowGrid& job, int64_t number) {
  WindowCell cell{};
  if (job.channels_inner) cell.channel = job.output_channels.take(number);
#pragma unroll
  for (int i = kSpatialAxes - 1; i >= 0; --i) {
    cell.position[i] = job.extents[i].take(number);
    cell.taps[i] = taps_at(job.axes[i], job.sliding, cell.position[i]);
  }
  if (!job.channels_inner) cell.channel = job.output_channels.take(number);
  cell.image = number;
  return cell;
}

// Calls `visit(input, weight)` with each tap's position in the input and in the kernel.
template <class Visit>
OPJURY_INLINE void for_each_tap(const WindowCell& cell, Visit visit) {
  const Taps* taps = cell.taps;
  Offsets input{};
  Offsets weight{};
  const auto move = [&](int axis, int64_t tap) {
    input[axis] = taps[axis].first_input + tap * taps[axis].input_step;
    weight[axis] = taps[axis].first_weight + tap * taps[axis].weight_step;
  };
#pragma unroll 1
  for (int64_t d = 0; d < taps[0].count; ++d) {
    move(0, d);
#pragma unroll 1
    for (int64_t h = 0; h < taps[1].count; ++h) {
      move(1, h);
#pragma unroll 1
      for (int64_t w = 0; w < taps[2].count; ++w) {
        move(2, w);
        visit(input, weight);
      }
    }
  }
}

OPJURY_INLINE int64_t offset_in_plane(const Image& tensor, const Offsets& at) {
  return at[0] * tensor.spatial[0] + at[1] * tensor.spatial[1] + at[2] * tensor.spatial[2];
}

template <class T>
OPJURY_INLINE T convolve_cell(const WindowGrid& job, const WindowCell& cell, const T* image) {
  using W = Wide<T>;
  int64_t group = cell.channel;
  const int64_t filter = job.group_filters.take(group);
  const T* const x = image + group * job.channels * job.x.channel;
  const T* const weights = static_cast<const T*>(job.weights.data) +
                           group * job.weights_group_stride + filter * job.weights.batch;
  W sum = job.bias != nullptr ? static_cast<W>(static_cast<const T*>(job.bias)[cell.channel]) : 0;
  for_each_tap(cell, [&](const Offsets& input, const Offsets& weight) {
    const T* const xs = x + offset_in_plane(job.x, input);
    const T* const ws = weights + offset_in_plane(job.weights, weight);
#pragma unroll 2
    for (int64_t c = 0; c < job.channels; ++c)
      sum += static_cast<W>(xs[c * job.x.channel]) * static_cast<W>(ws[c * job.weights.channel]);
  });
  return static_cast<T>(sum);
}

template <class T>
OPJURY_INLINE T maximum_of_cell(const WindowGrid& job, const WindowCell& cell, const T* image) {
  const T* const x = image + cell.channel * job.x.channel;
  auto best = least_value<Wide<T>>();
  int64_t index = -1;
  for_each_tap(cell, [&](const Offsets& at, const Offsets& /*weight*/) {
    const auto value = static_cast<Wide<T>>(x[offset_in_plane(job.x, at)]);
    if (index >= 0 && !(value > best) && !is_nan(value)) return;
    best = value;
    index = (at[0] * job.axes[1].input + at[1]) * job.axes[2].input + at[2];
  });
  if (job.indices.data != nullptr)
    static_cast<int64_t*>(job.indices.data)[cell.offset_in(job.indices)] = index;
  return static_cast<T>(best);
}

template <class T>
OPJURY_INLINE T average_of_cell(const WindowGrid& job, const WindowCell& cell, const T* image) {
  const T* const x = image + cell.channel * job.x.channel;
  Wide<T> sum = 0;
  for_each_tap(cell, [&](const Offsets& at, const Offsets& /*weight*/) {
    sum += static_cast<Wide<T>>(x[offset_in_plane(job.x, at)]);
  });
  // Counted padding can pass the range of a float.
  double taps = 1;
#pragma unroll
  for (int i = 0; i < kSpatialAxes; ++i) {
    taps *=
        static_cast<double>(job.counts_padding ? job.axes[i].taps_inside_padding(cell.position[i])
                                               : cell.taps[i].count);
  }
  return static_cast<T>(sum / (job.divisor != 0 ? static_cast<double>(job.divisor) : taps));
}

template <class T>
__global__ void slide_window(const __grid_constant__ WindowGrid job) {
  if (thread_in_grid() >= job.outputs()) return;
  const WindowCell cell = cell_of(job, thread_in_grid());
  const T* const image = static_cast<const T*>(job.x.data) + cell.image * job.x.batch;
  T& y = static_cast<T*>(job.y.data)[cell.offset_in(job.y)];
  if (job.op == WindowOp::maximum) {
    y = maximum_of_cell(job, cell, image);
  } else if constexpr (!std::is_integral_v<T>) {
    y = job.op == WindowOp::average ? average_of_cell(job, cell, image)
                                    : convolve_cell(job, cell, image);
  }
}

}  // namespace

void launch(const Window& window, Stream stream) {
  WindowGrid job{window, window.y.has_inner_channels(), Divisor(window.groups * window.filters),
                 Divisor(window.filters)};
  for (int i = 0; i < kSpatialAxes; ++i) job.extents[i] = Divisor(window.axes[i].output);
  visit_stored<kOrdered>(window.dtype, [&](auto value) {
    launch(slide_window<decltype(value)>, grid_of_threads(window.outputs()), job, stream);
  });
}

}  // namespace opjury::ops::cuda
