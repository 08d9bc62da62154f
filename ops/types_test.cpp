#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <set>

#include "ops/error.h"
#include "ops/tensor.h"
#include "ops/text.h"

namespace opjury {
namespace {

template <class Narrow>
void expect_nearest_even(uint16_t last_finite) {
  for (uint16_t bits = 0; bits < last_finite; ++bits) {
    const auto low = static_cast<double>(std::bit_cast<Narrow>(bits));
    const auto high = static_cast<double>(std::bit_cast<Narrow>(static_cast<uint16_t>(bits + 1)));
    const double middle = (low + high) / 2;
    ASSERT_EQ(Narrow(low).bits, bits);
    ASSERT_EQ(Narrow(middle).bits, bits + bits % 2);
    // These round to the tie in a float, so they show a double rounding.
    ASSERT_EQ(Narrow(std::nextafter(middle, 0.0)).bits, bits);
    ASSERT_EQ(Narrow(std::nextafter(middle, INFINITY)).bits, bits + 1);
  }
  EXPECT_TRUE(std::isnan(static_cast<float>(Narrow(NAN))));
  EXPECT_EQ(static_cast<float>(Narrow(-1e300)), -INFINITY);
}

TEST(Float16, HalfRoundsOnceToNearestEven) { expect_nearest_even<Half>(0x7BFF); }

TEST(Float16, BFloat16RoundsOnceToNearestEven) { expect_nearest_even<BFloat16>(0x7F7F); }

TEST(Layout, OverlapAgreesWithListingEveryOffset) {
  std::mt19937 random(1);
  int overlapping = 0;
  constexpr int kTrials = 5000;
  for (int trial = 0; trial < kTrials; ++trial) {
    Dims shape(random() % 5);
    Dims strides(shape.size());
    for (int64_t& size : shape) size = 1 + random() % 4;
    for (int64_t& stride : strides) stride = random() % 20;
    std::set<int64_t> places;
    for_each_offset(shape, strides, [&](int64_t offset) { places.insert(offset); });
    const bool overlaps = std::ssize(places) < element_count(shape);
    ASSERT_EQ(overlaps_itself(shape, strides), overlaps) << list_text(shape) << list_text(strides);
    overlapping += overlaps ? 1 : 0;
  }
  EXPECT_GT(overlapping, kTrials / 10);
  EXPECT_LT(overlapping, kTrials / 2);
}

TEST(Layout, AZeroSizeEmptiesAnyShape) {
  EXPECT_EQ(checked_element_count({INT64_MAX, INT64_MAX, 0}), 0);
  EXPECT_EQ(checked_element_count({INT64_MAX, 2}), std::nullopt);
}

TEST(Tensor, RefusesWhatItCannotAddress) {
  float values[4] = {};
  const Tensor tensor = Tensor::view(values, {2, 2});
  EXPECT_THROW(Tensor::view(values, {2, -2}), InvalidCall);
  EXPECT_THROW(Tensor::view(values, {2, 2}, {1}), InvalidCall);
  EXPECT_THROW(Tensor::empty(DType::f32, {INT64_MAX / 2}), InvalidCall);
  EXPECT_THROW(tensor.data<double>(), InvalidCall);
  EXPECT_THROW(tensor.at<float>({2, 0}), InvalidCall);
  EXPECT_THROW(tensor.as_strided({2, 2}, {2, 1}, 1), InvalidCall);
  EXPECT_EQ(&tensor.at<float>({1, 1}), &values[3]);
}

TEST(Text, SuggestsTheNearestNameOrElseAll) {
  const std::string_view names[] = {"strides", "pads"};
  EXPECT_EQ(suggest("Stride", names), "did you mean 'strides'?");
  EXPECT_EQ(suggest("colour", names), "choose from strides, pads");
}

}  // namespace

}  // namespace opjury
