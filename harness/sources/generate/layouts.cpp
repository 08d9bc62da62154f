#include "harness/sources/generate/layouts.h"

#include <algorithm>

namespace opjury::harness {
namespace {

// A slice of a larger tensor: some axes have unused room, and the innermost may step.
Dims gapped_strides(Choices& choices, const Dims& shape, const Dims& order) {
  Dims strides(shape.size());
  int64_t stride = choices.chance(35) ? choices.between(2, 3) : 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    strides[*axis] = stride;
    stride = stride * std::max<int64_t>(shape[*axis], 1) +
             (choices.chance(60) ? choices.between(1, 3) : 0);
  }
  return strides;
}

}  // namespace

Dims draw_any_strides(Choices& choices, const Dims& shape, bool may_overlap) {
  const int64_t rank = std::ssize(shape);
  if (rank == 0) return {};
  const Dims orders[] = {axis_order(Dims(rank, 0)), channels_last_order(rank, rank > 2 ? 1 : 0),
                         choices.permutation(rank)};
  const Dims order = choices.pick(orders);
  Dims strides =
      choices.chance(45) ? gapped_strides(choices, shape, order) : strides_in_order(shape, order);
  if (choices.chance(25)) {
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (shape[axis] == 1)
        strides[axis] = choices.pick<int64_t>({0, 1, 2, 7, 1000, int64_t{1} << 33});
    }
  }
  if (may_overlap && choices.chance(18)) {
    // A stride of 0 broadcasts, and a short one makes rows overlap, as a view of windows does.
    int64_t& stride = strides[choices.below(rank)];
    stride = choices.chance(75) ? 0 : std::min<int64_t>(stride, 1);
  }
  return strides;
}

void draw_layouts(Choices& choices, const Scope& scope, std::span<const TensorSpec> outputs,
                  Case& test) {
  enum class Scheme : uint8_t { dense, channels_last, mixed };
  const int64_t roll = choices.between(0, 99);
  const Scheme scheme = roll < 35   ? Scheme::dense
                        : roll < 55 ? Scheme::channels_last
                                    : Scheme::mixed;
  // An unbatched tensor has its channels first of all.
  const int64_t channel_axis = choices.chance(15) ? 0 : 1;
  const Layout layout = scope.layouts.contains(Layout::strided)
                            ? Layout::strided
                            : choices.pick(std::vector(scope.layouts.begin(), scope.layouts.end()));
  const auto strides_for = [&](const Dims& shape, bool is_input) {
    if (layout != Layout::strided) return dense_strides(shape, layout);
    if (!is_input && choices.chance(35)) return draw_any_strides(choices, shape, false);
    if (scheme == Scheme::channels_last)
      return dense_strides(shape, Layout::channels_last, channel_axis);
    const bool is_dense = scheme == Scheme::dense || choices.chance(25);
    return is_dense ? row_major_strides(shape) : draw_any_strides(choices, shape, is_input);
  };

  for (Input& input : test.inputs) {
    const Dims& shape = input.spec.shape.value();
    // Explicit data would have to agree wherever strides overlap.
    const Dims strides = strides_for(shape, !input.data);
    if (strides != row_major_strides(shape)) input.spec.strides = strides;
  }
  if (outputs.empty() || !scope.out_buffers || !choices.chance(30)) return;
  test.out.emplace();
  for (const TensorSpec& output : outputs) test.out->push_back(strides_for(*output.shape, false));
}

}  // namespace opjury::harness
