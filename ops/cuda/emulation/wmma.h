#pragma once

// The part of nvcuda::wmma that the kernels use, with the alignments that CUDA's programming guide
// asks for. A lane holds half a row of a product, and all the operands that it needs for that.

#include <bit>
#include <cmath>
#include <type_traits>

#include "ops/cuda/emulation/threads.h"

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
enum layout_t { mem_row_major, mem_col_major };

inline constexpr int kSide = 16;
inline constexpr int kOwned = kSide / 2;

template <class Use, int kM, int kN, int kK, class T, class Layout = void>
struct fragment {
  static_assert(kM == kSide && kN == kSide && kK == kSide);
  float values[std::is_same_v<Use, accumulator> ? kOwned
               : std::is_same_v<Use, matrix_a>  ? kSide
                                                : kSide * kOwned];
};
template <class Use, class T>
using Operand = fragment<Use, kSide, kSide, kSide, T, row_major>;
using Sums = fragment<accumulator, kSide, kSide, kSide, float>;

inline unsigned own_row() { return opjury::ops::cuda::emulation::thread_index.x % 32 / 2; }
inline unsigned own_column() { return opjury::ops::cuda::emulation::thread_index.x % 2 * kOwned; }

template <class T>
void check_matrix(const T* matrix, unsigned pitch) {
  if (reinterpret_cast<uintptr_t>(matrix) % 32 != 0 || pitch * sizeof(T) % 16 != 0)
    opjury::ops::cuda::emulation::fail("a fragment is aligned to 32 bytes, and its rows to 16");
}

inline void fill_fragment(Sums& sums, float value) {
  for (float& sum : sums.values) sum = value;
}

template <class T>
void load_matrix_sync(Operand<matrix_a, T>& a, const T* matrix, unsigned pitch) {
  check_matrix(matrix, pitch);
  for (int k = 0; k < kSide; ++k) a.values[k] = static_cast<float>(matrix[own_row() * pitch + k]);
}

template <class T>
void load_matrix_sync(Operand<matrix_b, T>& b, const T* matrix, unsigned pitch) {
  check_matrix(matrix, pitch);
  for (int i = 0; i < kSide * kOwned; ++i)
    b.values[i] = static_cast<float>(matrix[i / kOwned * pitch + own_column() + i % kOwned]);
}

// Tensor cores multiply exactly, and cut their sums where others round.
template <class T>
void mma_sync(Sums& result, const Operand<matrix_a, T>& a, const Operand<matrix_b, T>& b,
              const Sums& addend) {
  for (int j = 0; j < kOwned; ++j) {
    double sum = addend.values[j];
    for (int k = 0; k < kSide; ++k) sum += double{a.values[k]} * b.values[k * kOwned + j];
    const auto nearest = static_cast<float>(sum);
    const bool rounded_away = std::abs(nearest) > std::abs(sum);
    result.values[j] =
        std::bit_cast<float>(std::bit_cast<uint32_t>(nearest) - (rounded_away ? 1 : 0));
  }
}

inline void store_matrix_sync(float* matrix, const Sums& sums, unsigned pitch, layout_t layout) {
  check_matrix(matrix, pitch);
  for (unsigned j = 0; j < kOwned; ++j) {
    const unsigned column = own_column() + j;
    matrix[layout == mem_row_major ? own_row() * pitch + column : column * pitch + own_row()] =
        sums.values[j];
  }
}

}  // namespace nvcuda::wmma
