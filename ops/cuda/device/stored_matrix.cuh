#pragma once

// What inverse and eigh share.

#include "ops/cuda/device/matrices.h"
#include "ops/cuda/device/numbers.cuh"

namespace opjury::ops::cuda {

OPJURY_INLINE double largest_part(double value) { return fabs(value); }
OPJURY_INLINE double largest_part(Complex128 z) { return fmax(fabs(z.re), fabs(z.im)); }

// Calls `work(i)` for each i below `count`, on some thread of the block, and waits for them all.
template <class Work>
OPJURY_INLINE void share_out(int64_t count, Work work) {
#pragma unroll 1
  for (int64_t i = threadIdx.x; i < count; i += blockDim.x) work(i);
  __syncthreads();
}

// The same for each row and column. A warp takes a row.
template <class Work>
OPJURY_INLINE void share_out(int64_t rows, int64_t columns, Work work) {
#pragma unroll 1
  for (int64_t row = threadIdx.x / kWarp; row < rows; row += blockDim.x / kWarp) {
#pragma unroll 1
    for (int64_t column = threadIdx.x % kWarp; column < columns; column += kWarp) work(row, column);
  }
  __syncthreads();
}

// One matrix of a batch, in any of the four dtypes, as entries of double or Complex128.
template <class Entry>
struct StoredMatrix {
  static constexpr int kParts = kIsComplex<Entry> ? 2 : 1;

  OPJURY_INLINE Entry read(int64_t row, int64_t column) const {
    const int64_t first = first_part(row, column);
    const auto part = [&](int64_t i) {
      return is_single ? static_cast<float*>(batch.data)[i] : static_cast<double*>(batch.data)[i];
    };
    Entry entry{part(first)};
    if constexpr (kIsComplex<Entry>) entry.im = part(first + 1);
    return entry;
  }

  OPJURY_INLINE void write(int64_t row, int64_t column, Entry entry) const {
    const auto write_part = [&](int64_t i, double value) {
      if (is_single) static_cast<float*>(batch.data)[i] = static_cast<float>(value);
      if (!is_single) static_cast<double*>(batch.data)[i] = value;
    };
    write_part(first_part(row, column), real_part(entry));
    if constexpr (kIsComplex<Entry>) write_part(first_part(row, column) + 1, entry.im);
  }

  OPJURY_INLINE int64_t first_part(int64_t row, int64_t column) const {
    return (start + row * batch.row_stride + column * batch.column_stride) * kParts;
  }

  MatrixBatch batch;
  int64_t start;
  bool is_single;
};

}  // namespace opjury::ops::cuda
