#include "ops/cpu/window/problem.h"

#include "ops/cpu/copy.h"

namespace opjury::ops::cpu {

PixelDims Filters::packed_strides(int64_t pitch) const {
  return {0, kernel[kHeight] * kernel[kWidth] * pitch, kernel[kWidth] * pitch, pitch};
}

LoopNest Filters::packing_loops(int64_t pitch) const {
  const PixelDims packed = packed_strides(pitch);
  LoopNest loops;
  for (int axis = 0; axis < kPixelAxes; ++axis) {
    loops.push({kernel[axis], tap_strides[axis], packed[axis]});
  }
  return loops;
}

void SlidingProblem::pack_filters(const Primitives& isa, const Buffer& packed,
                                  const PackedLayout& layout) const {
  packed.clear();
  LoopNest loops = operands.packing_loops(layout.tap);
  loops.push({groups, operands.group_stride, layout.group});
  loops.push({filters, operands.filter_stride, layout.filter});
  loops.push({channels, operands.channel_stride, layout.channel});
  copy_elements(isa, operands.weights, packed.start(), loops);
  if (!operands.bias) return;
  copy_elements(isa, *operands.bias, packed + layout.bias,
                {{groups, filters * operands.bias_stride, layout.group},
                 {filters, operands.bias_stride, layout.filter}});
}

}  // namespace opjury::ops::cpu
