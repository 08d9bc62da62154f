#include "ops/cuda/loops.h"

namespace opjury::ops::cuda {
namespace {

bool continues(const Loop& inner, const Loop& outer) {
  return std::ranges::equal(inner.strides, outer.strides, [&](int64_t stride, int64_t next) {
    return static_cast<__int128_t>(stride) * inner.size == next;
  });
}

}  // namespace

Loops loops_over(const Dims& shape, const Dims& first, const Dims& second, const Dims& third) {
  Loops loops;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto stride = [&](const Dims& strides) { return strides.empty() ? 0 : strides[axis]; };
    loops.push_back({shape[axis], {stride(first), stride(second), stride(third)}});
  }
  return loops;
}

Loops simplified(Loops loops) {
  if (std::ranges::count(loops, 0, &Loop::size) > 0) return {{0}};
  std::erase_if(loops, [](const Loop& loop) { return loop.size == 1; });
  std::ranges::sort(loops, {}, &Loop::strides);
  Loops merged;
  for (const Loop& loop : loops) {
    if (!merged.empty() && continues(merged.back(), loop)) {
      merged.back().size *= loop.size;
    } else {
      merged.push_back(loop);
    }
  }
  if (merged.empty()) merged.emplace_back();
  return merged;
}

bool has_vectors(const Loops& loops, int tensors, int64_t width) {
  for (size_t axis = 0; axis < loops.size(); ++axis) {
    for (int i = 0; i < tensors; ++i) {
      const int64_t stride = loops[axis].strides[i];
      if (axis == 0 ? stride != 1 : stride % width != 0) return false;
    }
  }
  return true;
}

bool are_aligned(std::initializer_list<const void*> addresses, int64_t bytes) {
  return std::ranges::all_of(addresses, [&](const void* address) {
    return reinterpret_cast<uintptr_t>(address) % bytes == 0;
  });
}

}  // namespace opjury::ops::cuda
