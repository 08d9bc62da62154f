#pragma once

// inverse and eigh: a block for each matrix, in f64 or c128, on a copy in scratch memory.

#include "ops/cuda/device/walk.h"
#include "ops/cuda/runtime.h"
#include "ops/dtype.h"

namespace opjury::ops::cuda {

// A batch of matrices, or of vectors as their rows. The strides count elements.
struct MatrixBatch {
  void* data = nullptr;
  int64_t row_stride = 0;
  int64_t column_stride = 0;
};

struct MatrixJob {
  bool reads_upper = false;  // for eigh
  DType dtype = DType::f32;
  int64_t n = 0;
  MatrixBatch x;
  MatrixBatch result;  // the inverse, or the eigenvectors
  MatrixBatch eigenvalues;
  Walk batch;  // over those three
  int64_t blocks = 1;
  void* scratch = nullptr;
  // For inverse: a zero line, as 2n times its matrix, plus its row or n + its column.
  uint64_t* fault = nullptr;

  constexpr int threads() const { return n <= 4 ? kWarp : n <= 16 ? 2 * kWarp : kBlockThreads; }
  // For each block: two matrices, and eigh's rotations.
  constexpr int64_t scratch_entries() const { return 2 * n * n + n + 1; }
};
void launch_inverse(const MatrixJob& job, Stream stream);
void launch_eigh(const MatrixJob& job, Stream stream);

}  // namespace opjury::ops::cuda
