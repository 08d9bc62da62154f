#pragma once

// The two ways to multiply a tile. Each loads stages into shared memory, multiplies them into
// registers, and at the end leaves its sums in shared memory.

#include "ops/cuda/device/implicit_gemm.h"
#include "ops/cuda/device/numbers.cuh"

namespace opjury::ops::cuda {

inline constexpr int kGemmThreads = 128;
// Added to each line of sums, and of a stage of floats, to spread them across the banks.
inline constexpr int kBankPadding = 4;

// What a core reads.
template <class T>
struct TileSource {
  const T* x;
  const T* weights;
  const Step* steps;
  const Pixel* pixels;
  bool along_depth;
};

template <int kBytes, class T>
OPJURY_INLINE void gather_async(T* to, const T* x, Pixel pixel, Step step) {
  const bool reads = pixel.reads(step);
  copy_async<kBytes>(to, x + (reads ? pixel.offset + step.offset : 0), reads);
}

// A stage of packed weights is contiguous, and its rows may be longer in shared memory.
template <int kFilters, class T, int kRows, int kPitch>
OPJURY_INLINE void load_weights_async(T (&to)[kRows][kPitch], const T* weights, int stage) {
  const T* const from = weights + int64_t{stage} * (kRows * kFilters);
#pragma unroll
  for (int first = 0; first < kRows * kFilters; first += kGemmThreads * kLanes<T>) {
    const int i = first + threadIdx.x * kLanes<T>;
    if (i < kRows * kFilters) copy_async<kVectorBytes>(&to[i / kFilters][i % kFilters], from + i);
  }
}

// Each thread keeps kOwnPixels x kOwnFilters sums, in blocks of 4 x 4 that are spread over the
// tile so that a warp's 16-byte reads of shared memory are consecutive.
template <class Element, int kTilePixels, int kTileFilters, int kOwnPixels, int kOwnFilters>
class ScalarCore {
 public:
  using T = Element;
  static constexpr int kPixels = kTilePixels;
  static constexpr int kFilters = kTileFilters;
  static constexpr int kStages = 3;
  static constexpr int kDepth = steps_per_stage(sizeof(T));
  static constexpr int kBlocksPerProcessor = 3;

  struct Stage {
    T x[kDepth][kPixels + kBankPadding];
    T weights[kDepth][kFilters];
  };

  OPJURY_INLINE explicit ScalarCore(const TileSource<T>& source) : source_(source) {}

  OPJURY_INLINE void load_stage(Stage& to, int stage) {
    const Step* const steps = source_.steps + int64_t{stage} * kDepth;
    // A warp reads 8 channels of 4 pixels, or else one channel of 32.
    if (source_.along_depth) {
      gather<kGemmThreads / 8, 8>(to, steps, threadIdx.x / 8, threadIdx.x % 8);
    } else {
      constexpr int kAcross = kPixels < kGemmThreads ? kPixels : kGemmThreads;
      gather<kAcross, kGemmThreads / kAcross>(to, steps, threadIdx.x % kAcross,
                                              threadIdx.x / kAcross);
    }
    load_weights_async<kFilters>(to.weights, source_.weights, stage);
  }

  OPJURY_INLINE void multiply(const Stage& stage) {
#pragma unroll 8
    for (int k = 0; k < kDepth; ++k) {
      Vector<T, 4> x[kOwnPixels / 4];
      Vector<T, 4> weights[kOwnFilters / 4];
#pragma unroll
      for (int i = 0; i < kOwnPixels; i += 4) x[i / 4] = load<4>(&stage.x[k][pixel_of(i)]);
#pragma unroll
      for (int j = 0; j < kOwnFilters; j += 4)
        weights[j / 4] = load<4>(&stage.weights[k][filter_of(j)]);
#pragma unroll
      for (int i = 0; i < kOwnPixels; ++i) {
#pragma unroll
        for (int j = 0; j < kOwnFilters; ++j)
          sums_[i][j] += x[i / 4][i % 4] * weights[j / 4][j % 4];
      }
    }
  }

  OPJURY_INLINE void store_sums(T* to, bool along_filters) const {
    if (along_filters) {
#pragma unroll
      for (int i = 0; i < kOwnPixels; ++i) {
#pragma unroll
        for (int j = 0; j < kOwnFilters; j += 4) {
          store<4>(to + pixel_of(i) * (kFilters + kBankPadding) + filter_of(j),
                   {{sums_[i][j], sums_[i][j + 1], sums_[i][j + 2], sums_[i][j + 3]}});
        }
      }
      return;
    }
#pragma unroll
    for (int j = 0; j < kOwnFilters; ++j) {
#pragma unroll
      for (int i = 0; i < kOwnPixels; i += 4) {
        store<4>(to + filter_of(j) * (kPixels + kBankPadding) + pixel_of(i),
                 {{sums_[i][j], sums_[i + 1][j], sums_[i + 2][j], sums_[i + 3][j]}});
      }
    }
  }

 private:
  static constexpr int kColumns = kFilters / kOwnFilters;
  static constexpr int kRows = kPixels / kOwnPixels;
  static_assert(kRows * kColumns == kGemmThreads);

  OPJURY_INLINE static int pixel_of(int i) {
    return (i / 4 * kRows + threadIdx.x / kColumns) * 4 + i % 4;
  }
  OPJURY_INLINE static int filter_of(int j) {
    return (j / 4 * kColumns + threadIdx.x % kColumns) * 4 + j % 4;
  }

  template <int kPixelsApart, int kStepsApart>
  OPJURY_INLINE void gather(Stage& to, const Step* steps, int first_pixel, int first_step) const {
#pragma unroll
    for (int i = 0; i < kPixels; i += kPixelsApart) {
      const Pixel pixel = source_.pixels[first_pixel + i];
#pragma unroll
      for (int k = 0; k < kDepth; k += kStepsApart) {
        gather_async<sizeof(T)>(&to.x[first_step + k][first_pixel + i], source_.x, pixel,
                                steps[first_step + k]);
      }
    }
  }

  TileSource<T> source_;
  T sums_[kOwnPixels][kOwnFilters] = {};
};

// Each of the four warps keeps a block of the tile as 16 x 16 fragments of f32 sums.
template <class Element, int kTilePixels, int kTileFilters>
class TensorCore {
 public:
  using T = Element;
  static constexpr int kPixels = kTilePixels;
  static constexpr int kFilters = kTileFilters;
  static constexpr int kStages = 4;
  static constexpr int kSteps = steps_per_stage(sizeof(T));
  static constexpr int kDepth = kSteps * channels_per_step(sizeof(T));
  static constexpr int kBlocksPerProcessor = 2;

  // With 16 more bytes in each row, the eight rows of a fragment's load meet different banks.
  struct Stage {
    T x[kPixels][kDepth + kLanes<T>];
    T weights[kDepth][kFilters + kLanes<T>];
  };

  OPJURY_INLINE explicit TensorCore(const TileSource<T>& source)
      : source_(source), step_(source.steps[threadIdx.x % kSteps]) {
#pragma unroll
    for (int i = 0; i < kDown; ++i) {
#pragma unroll
      for (int j = 0; j < kAcross; ++j) nvcuda::wmma::fill_fragment(sums_[i][j], 0.0F);
    }
  }

  // Stages come in order. Each is too short to wait for the table, so it fetches the next step.
  OPJURY_INLINE void load_stage(Stage& to, int stage) {
    const int column = threadIdx.x % kSteps;
#pragma unroll
    for (int i = 0; i < kPixels; i += kGemmThreads / kSteps) {
      const int pixel = i + threadIdx.x / kSteps;
      gather_async<kVectorBytes>(&to.x[pixel][column * kLanes<T>], source_.x, source_.pixels[pixel],
                                 step_);
    }
    load_weights_async<kFilters>(to.weights, source_.weights, stage);
    step_ = source_.steps[(stage + 1) * kSteps + column];
  }

  OPJURY_INLINE void multiply(const Stage& stage) {
    namespace wmma = nvcuda::wmma;
#pragma unroll
    for (int k = 0; k < kDepth; k += kSide) {
      wmma::fragment<wmma::matrix_b, kSide, kSide, kSide, T, wmma::row_major> weights[kAcross];
#pragma unroll
      for (int j = 0; j < kAcross; ++j)
        wmma::load_matrix_sync(weights[j], &stage.weights[k][filter_of(j)], kFilters + kLanes<T>);
#pragma unroll
      for (int i = 0; i < kDown; ++i) {
        wmma::fragment<wmma::matrix_a, kSide, kSide, kSide, T, wmma::row_major> x;
        wmma::load_matrix_sync(x, &stage.x[pixel_of(i)][k], kDepth + kLanes<T>);
#pragma unroll
        for (int j = 0; j < kAcross; ++j) wmma::mma_sync(sums_[i][j], x, weights[j], sums_[i][j]);
      }
    }
  }

  OPJURY_INLINE void store_sums(float* to, bool along_filters) const {
    namespace wmma = nvcuda::wmma;
    constexpr int kRow = kFilters + kBankPadding;
    constexpr int kColumn = kPixels + kBankPadding;
#pragma unroll
    for (int i = 0; i < kDown; ++i) {
#pragma unroll
      for (int j = 0; j < kAcross; ++j) {
        if (along_filters) {
          wmma::store_matrix_sync(to + pixel_of(i) * kRow + filter_of(j), sums_[i][j], kRow,
                                  wmma::mem_row_major);
        } else {
          wmma::store_matrix_sync(to + filter_of(j) * kColumn + pixel_of(i), sums_[i][j], kColumn,
                                  wmma::mem_col_major);
        }
      }
    }
  }

 private:
  static constexpr int kSide = 16;
  static constexpr int kWarpsAcross = kFilters > 32 ? 2 : 1;
  static constexpr int kAcross = kFilters / kWarpsAcross / kSide;
  static constexpr int kDown = kPixels / (kGemmThreads / kWarp / kWarpsAcross) / kSide;

  OPJURY_INLINE static int pixel_of(int i) {
    return (threadIdx.x / kWarp / kWarpsAcross * kDown + i) * kSide;
  }
  OPJURY_INLINE static int filter_of(int j) {
    return (threadIdx.x / kWarp % kWarpsAcross * kAcross + j) * kSide;
  }

  TileSource<T> source_;
  Step step_;
  nvcuda::wmma::fragment<nvcuda::wmma::accumulator, kSide, kSide, kSide, float> sums_[kDown]
                                                                                     [kAcross];
};

}  // namespace opjury::ops::cuda
