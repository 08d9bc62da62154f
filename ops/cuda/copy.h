#pragma once

// Strided copies, each by the kernel that suits its layout.

#include <span>

#include "ops/cuda/loops.h"
#include "ops/cuda/queue.h"

namespace opjury::ops::cuda {

struct Transfer {
  std::byte* to;
  const std::byte* from;
  // In elements of the target, of the source, where strides may be negative, and of `lookup`.
  Loops loops;
  // Bytes to add to each offset in the source. Each is a multiple of `lookup_unit`.
  const int64_t* lookup = nullptr;
  int64_t lookup_unit = 0;
};

// In one launch, but for transfers of more than kPieceAxes axes that cannot be merged.
void copy(std::span<const Transfer> transfers, int64_t element_bytes, const Queue& queue);
void copy(const Transfer& transfer, int64_t element_bytes, const Queue& queue);

// A copy in scratch memory, with gapless strides that are row-major by default.
Tensor scratch_copy(const Tensor& tensor, const Queue& queue, const Dims& strides = {});

}  // namespace opjury::ops::cuda
