// Plain loops that read, compute and write what the instructions of x86.cpp do. They flush the
// inputs and the outputs but not the sums on the way, and do not fuse a product with its sum.

#include <bit>
#include <cfloat>
#include <cmath>

#include "ops/cpu/pairs/unit.h"

namespace opjury::ops::cpu {
namespace model {

using Sums = std::array<float, kPairLanes>;
// Each lane has its pair's first element in the low half.
using Pairs = std::array<uint32_t, kPairLanes>;

inline Sums load_sums(const float* from, uint16_t mask = UINT16_MAX) {
  Sums sums{};
  std::copy_n(from, std::countr_one(mask), sums.begin());
  return sums;
}

inline void store_sums(const Sums& sums, float* to) { std::ranges::copy(sums, to); }

inline Sums add(Sums a, const Sums& b) {
  for (int64_t i = 0; i < kPairLanes; ++i) a[i] += b[i];
  return a;
}

inline uint32_t flushed_pair(const BFloat16* from) {
  const auto flushed = [](uint32_t bits) { return (bits & 0x7F80) == 0 ? bits & 0x8000 : bits; };
  return flushed(from[0].bits) | flushed(from[1].bits) << 16;
}

inline Pairs load_pairs(const BFloat16* from) {
  Pairs pairs;
  for (int64_t i = 0; i < kPairLanes; ++i) pairs[i] = flushed_pair(from + 2 * i);
  return pairs;
}

inline Pairs splat_pair(const BFloat16* from) {
  Pairs pairs;
  pairs.fill(flushed_pair(from));
  return pairs;
}

inline Sums add_pairs(Sums sums, const Pairs& a, const Pairs& b) {
  for (int64_t i = 0; i < kPairLanes; ++i) {
    sums[i] += std::bit_cast<float>(a[i] & 0xFFFF0000) * std::bit_cast<float>(b[i] & 0xFFFF0000);
    sums[i] += std::bit_cast<float>(a[i] << 16) * std::bit_cast<float>(b[i] << 16);
  }
  return sums;
}

inline void store_rounded(const Sums& sums, BFloat16* to, uint16_t mask) {
  for (int i = 0; i < std::countr_one(mask); ++i)
    to[i] = BFloat16(std::abs(sums[i]) < FLT_MIN ? std::copysign(0.0F, sums[i]) : sums[i]);
}

inline void store_rounded(const Sums& low, const Sums& high, BFloat16* to, uint32_t mask) {
  store_rounded(low, to, mask);
  store_rounded(high, to + kPairLanes, mask >> kPairLanes);
}

class Tiles {
 public:
  explicit Tiles(int64_t depth) : pairs_(depth / 2) {}

  template <int kTile>
  void clear() {
    sums_[kTile] = {};
  }
  template <int kTile>
  void load(const BFloat16* from, int64_t pitch) {
    if constexpr (kTile < 6) {
      for (int64_t row = 0; row < kPairLanes; ++row)
        std::copy_n(from + row * pitch, 2 * pairs_, strips_[kTile - 4][row]);
    } else {
      for (int64_t row = 0; row < pairs_; ++row)
        panels_[kTile - 6][row] = load_pairs(from + row * pitch);
    }
  }
  template <int kTile>
  void load(const float* from, int64_t pitch) {
    for (int64_t row = 0; row < kPairLanes; ++row)
      sums_[kTile][row] = load_sums(from + row * pitch);
  }
  template <int kTile>
  void store(float* to, int64_t pitch) {
    for (int64_t row = 0; row < kPairLanes; ++row) store_sums(sums_[kTile][row], to + row * pitch);
  }
  template <int kSums, int kLeft, int kPanel>
  void add_products() {
    for (int64_t row = 0; row < kPairLanes; ++row) {
      Sums sums{};
      for (int64_t k = 0; k < pairs_; ++k)
        sums = add_pairs(sums, splat_pair(&strips_[kLeft - 4][row][2 * k]), panels_[kPanel - 6][k]);
      sums_[kSums][row] = add(sums_[kSums][row], sums);
    }
  }

 private:
  int64_t pairs_;
  std::array<Sums, kPairLanes> sums_[4];
  BFloat16 strips_[2][kPairLanes][kMostPairDepth];
  Pairs panels_[2][kMostPairDepth / 2];
};

#define OPJURY_UNROLL_PAIRS _Pragma("GCC unroll 1")
#include "ops/cpu/pairs/kernels-inl.h"
#undef OPJURY_UNROLL_PAIRS

}  // namespace model

std::vector<PairUnit> model_pair_units() {
  Primitives isa = available_primitives().front();
  isa.convert[DType::f32][DType::bf16] = model::round_rows;
  return {{"amx_model", model::kTileKernel, true, isa},
          {"avx512_bf16_model", model::kVectorKernel, true, isa}};
}

}  // namespace opjury::ops::cpu
