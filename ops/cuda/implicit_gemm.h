#pragma once

#include "ops/cuda/gemm_steps.h"
#include "ops/cuda/queue.h"

namespace opjury::ops::cuda {

// A convolution prepared as an implicit GEMM.
class GemmPlan {
 public:
  // Nothing where the general kernel is better, or is the only one that can do it.
  static std::optional<GemmPlan> of(const Window& window, const Queue& queue);

  // `weights` has the strides of the window's.
  Memory pack(const void* weights) const;

  void run(const void* x, const Memory& packed, const void* bias, void* y) const;

 private:
  GemmPlan(const Window& window, const Image& read_x, const GemmSteps& table, const Queue& queue);

  // Tensor cores read X in aligned vectors of channels. Any other X is first copied to be so.
  Memory repack_x(const void* x) const;

  Window window_;
  Queue queue_;
  std::vector<Phase> phases_;
  Memory steps_;
  Memory row_offsets_;
  int64_t rows_;
  Tile tile_{};
  ImplicitGemm job_;
};

}  // namespace opjury::ops::cuda
