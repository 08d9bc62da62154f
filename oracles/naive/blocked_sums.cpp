// Highway includes this file again for each instruction set.

#include "oracles/naive/blocked_sums.h"

#include <array>
#include <bit>

#define HWY_DISABLED_TARGETS \
  ((HWY_AVX3 - 1) | HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "oracles/naive/blocked_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();

namespace opjury::naive::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int64_t kColumns = BlockedSums::kPanelColumns;

// Gives the sums and their magnitudes as [row][column], up to a whole number of tiles.
void multiply_panel(int64_t rows, const double* factors, std::span<const int64_t> places,
                    const double* panel, const double* first_terms, double* all_sums,
                    double* all_magnitudes) {
  const hn::ScalableTag<double> d;
  constexpr int64_t kLanes = hn::MaxLanes(d);
  // Each row of a tile takes four registers.
  constexpr int kHeight = HWY_TARGET == HWY_AVX3 ? 6 : 2;
  static_assert(BlockedSums::kRows % kHeight == 0);
  for (int64_t top = 0; top < rows; top += kHeight) {
    for (int64_t left = 0; left < kColumns; left += 2 * kLanes) {
      const double* tile[kHeight];
      hn::Vec<decltype(d)> sums[2 * kHeight];
      hn::Vec<decltype(d)> magnitudes[2 * kHeight];
#pragma GCC unroll 12
      for (int i = 0; i < 2 * kHeight; ++i) {
        tile[i / 2] = factors + std::min(top + i / 2, rows - 1) * places.size();
        sums[i] = hn::LoadU(d, first_terms + left + i % 2 * kLanes);
        magnitudes[i] = hn::Abs(sums[i]);
      }
      for (size_t step = 0; step < places.size(); ++step) {
        const double* weights = panel + places[step] * kColumns + left;
#pragma GCC unroll 12
        for (int i = 0; i < 2 * kHeight; ++i) {
          const auto factor = hn::Set(d, tile[i / 2][step]);
          const auto weight = hn::LoadU(d, weights + i % 2 * kLanes);
          sums[i] = hn::MulAdd(factor, weight, sums[i]);
          magnitudes[i] = hn::MulAdd(hn::Abs(factor), hn::Abs(weight), magnitudes[i]);
        }
      }
#pragma GCC unroll 12
      for (int i = 0; i < 2 * kHeight; ++i) {
        const int64_t entry = (top + i / 2) * kColumns + left + i % 2 * kLanes;
        hn::StoreU(sums[i], d, all_sums + entry);
        hn::StoreU(magnitudes[i], d, all_magnitudes + entry);
      }
    }
  }
}

void count_shared_bits(int64_t rows, const uint64_t* row, const uint64_t* column, int64_t words,
                       int64_t* counts) {
  for (int64_t i = 0; i < rows; ++i, row += words) {
    int64_t count = 0;
    for (int64_t word = 0; word < words; ++word) count += std::popcount(row[word] & column[word]);
    counts[i] = count;
  }
}

}  // namespace opjury::naive::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();

#if HWY_ONCE

namespace opjury::naive {
namespace {

HWY_EXPORT(multiply_panel);
HWY_EXPORT(count_shared_bits);

// The plain loops take some milliseconds for this many.
constexpr double kFewestBlockedProducts = 1 << 22;

}  // namespace

bool can_sum_in_blocks(Inputs inputs) {
  return std::ranges::all_of(inputs, [](const Values& input) {
    return is_real_float(input.dtype) && input.dtype != DType::f64 &&
           std::ranges::all_of(input.reals, [](double value) { return std::isfinite(value); });
  });
}

Summing summing_for(Inputs inputs, double products, int64_t columns) {
  const bool pays = products >= kFewestBlockedProducts && columns >= 4;
  return pays && can_sum_in_blocks(inputs) ? Summing::blocked : Summing::plain;
}

BlockedSums::BlockedSums(int64_t depth, int64_t columns, std::span<const double> first_terms)
    : depth_(depth),
      columns_(columns),
      words_((depth + 63) / 64),
      nonzero_(columns * words_),
      first_terms_((columns + kPanelColumns - 1) / kPanelColumns * kPanelColumns) {
  panels_.resize(depth * first_terms_.size());
  // Adding turns -0 into 0, as a Sum does.
  for (size_t i = 0; i < first_terms.size(); ++i) first_terms_[i] += first_terms[i];
}

void BlockedSums::add_up(int64_t rows, const double* factors, std::span<const int64_t> places,
                         const std::function<void(int64_t, std::span<const Sum>)>& take) const {
  std::vector<uint64_t> nonzero(rows * words_);
  for (int64_t place : places) nonzero[place / 64] |= uint64_t{1} << place % 64;
  for (int64_t row = rows - 1; row >= 0; --row) {
    uint64_t* bits = nonzero.data() + row * words_;
    if (row > 0) std::copy_n(nonzero.begin(), words_, bits);
    const double* factor = factors + row * places.size();
    for (int64_t place : places) {
      if (*factor++ == 0) bits[place / 64] &= ~(uint64_t{1} << place % 64);
    }
  }

  std::array<double, kRows * kPanelColumns> values;
  std::array<double, kRows * kPanelColumns> magnitudes;
  std::array<int64_t, kRows> terms;
  std::vector<Sum> sums(rows);
  for (int64_t column = 0; column < columns_; ++column) {
    if (column % kPanelColumns == 0) {
      HWY_DYNAMIC_DISPATCH(multiply_panel)
      (rows, factors, places, panels_.data() + column * depth_, &first_terms_[column],
       values.data(), magnitudes.data());
    }
    HWY_DYNAMIC_DISPATCH(count_shared_bits)
    (rows, nonzero.data(), nonzero_.data() + column * words_, words_, terms.data());
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t entry = row * kPanelColumns + column % kPanelColumns;
      sums[row] = {values[entry], magnitudes[entry],
                   terms[row] + static_cast<int>(first_terms_[column] != 0)};
    }
    take(column, sums);
  }
}

}  // namespace opjury::naive

#endif  // HWY_ONCE
