#include "ops/cpu/window/problem.h"

#include <utility>

#include "ops/cpu/copy.h"

namespace opjury::ops::cpu {
namespace {

bool is_pointwise(const SlidingAxis& axis) {
  return axis.regular && axis.regular->kernel == 1 && axis.regular->pad_begin == 0 &&
         axis.inputs == axis.outputs && (axis.regular->stride == 1 || axis.inputs == 1);
}

// Drops the height, and moves the depth into its place.
template <class Value>
void drop_height(std::array<Value, kPixelAxes>& values, Value unit) {
  values[kHeight] = std::exchange(values[kDepth], std::move(unit));
}

}  // namespace

PixelDims Filters::packed_strides(int64_t pitch) const {
  return {0, kernel[kHeight] * kernel[kWidth] * pitch, kernel[kWidth] * pitch, pitch};
}

LoopNest Filters::packing_loops(const PixelDims& packed) const {
  LoopNest loops;
  for (int axis = 0; axis < kPixelAxes; ++axis) {
    loops.push({kernel[axis], tap_strides[axis], packed[axis]});
  }
  return loops;
}

void SlidingProblem::merge_pointwise_axes() {
  for (int merges = 0; merges < 2; ++merges) {
    const int64_t columns = axes[kWidth].inputs;
    const auto is_one_run = [&](const Image& image) {
      return axes[kHeight].inputs == 1 || image.strides[kHeight] == columns * image.strides[kWidth];
    };
    if (!is_pointwise(axes[kWidth]) || !is_pointwise(axes[kHeight]) || !is_one_run(x) ||
        !is_one_run(y)) {
      return;
    }
    const int64_t pixels = axes[kHeight].inputs * columns;
    axes[kWidth] = conv_axis({.input = pixels, .output = pixels});
    drop_height(axes, {});
    drop_height<int64_t>(x.strides, 0);
    drop_height<int64_t>(y.strides, 0);
    drop_height<int64_t>(operands.kernel, 1);
    drop_height<int64_t>(operands.tap_strides, 0);
  }
}

bool SlidingProblem::is_pointwise_row() const {
  return std::all_of(axes.begin() + kDepth, axes.end(), is_pointwise) &&
         axes[kDepth].inputs * axes[kHeight].inputs == 1 && x.strides[kWidth] == 1;
}

bool SlidingProblem::outgrows_cache() const {
  int64_t inputs = groups * channels;
  int64_t outputs = groups * filters;
  for (const SlidingAxis& axis : axes) {
    inputs *= axis.inputs;
    outputs *= axis.outputs;
  }
  return inputs > Machine::l2_bytes() * 3 / 4 / size_of(x.dtype) - outputs;
}

int64_t SlidingProblem::phases() const {
  int64_t count = 1;
  for (const SlidingAxis& axis : axes) count *= std::min(axis.period, axis.outputs);
  return std::min<int64_t>(count, 8);
}

Stream stream_of(Address start, int64_t elements, int64_t vectors) {
  const int64_t bytes = divide_up(elements * size_of(start.dtype), vectors);
  return bytes > 2 * kCacheLineBytes ? Stream{} : Stream{start.bytes, bytes};
}

void SlidingProblem::pack_filters(const Primitives& isa, const Buffer& packed,
                                  const PackedLayout& layout) const {
  packed.clear();
  LoopNest loops = operands.packing_loops(layout.taps);
  loops.push({groups, operands.group_stride, layout.group});
  loops.push({filters, operands.filter_stride, layout.filter});
  loops.push({channels, operands.channel_stride, layout.channel});
  copy_elements(isa, operands.weights, packed + layout.first_weight, loops);
  if (!operands.bias) return;
  copy_elements(isa, *operands.bias, packed + layout.bias,
                {{groups, filters * operands.bias_stride, layout.group},
                 {filters, operands.bias_stride, layout.filter}});
}

}  // namespace opjury::ops::cpu
