#include "harness/findings/diagnose/location.h"

#include <gmock/gmock.h>

#include "harness/sources/files/case_json.h"

namespace opjury::harness {
namespace {

// The words for the wrong elements of a pool's [3,4,7,8] output.
std::string places_where(bool (*is_wrong)(int64_t item, int64_t channel, int64_t row,
                                          int64_t column)) {
  const Case test = parse_case(R"({"op": "max_pool", "attrs": {"kernel_shape": [1, 1]},
                                   "inputs": [{"dtype": "f32", "shape": [3, 4, 7, 8]}]})");
  const Values expected(DType::f32, test.shape(0));
  std::vector<bool> mask;
  for (int64_t element = 0; element < expected.size(); ++element) {
    const Dims at = unravel(element, expected.shape);
    mask.push_back(is_wrong(at[0], at[1], at[2], at[3]));
  }
  return wrong_places(test, {expected}, mask);
}

TEST(Location, NamesWhereTheWrongElementsLie) {
  using I = int64_t;
  EXPECT_EQ(places_where([](I, I, I, I) { return false; }), "");
  EXPECT_EQ(places_where([](I, I, I, I) { return true; }), "everywhere");
  EXPECT_EQ(places_where([](I, I c, I, I) { return c == 3; }), "the last channel");
  EXPECT_EQ(places_where([](I n, I, I, I) { return n == 1; }), "batch item 1");
  EXPECT_EQ(places_where([](I n, I c, I, I) { return n > 0 && c > 1; }),
            "every batch item but the first, the last 2 channels");
  EXPECT_EQ(places_where([](I, I, I, I x) { return x % 2 == 1; }), "one column in 2");
  EXPECT_EQ(places_where([](I, I, I y, I) { return y == 0; }), "the border: the first row");
  EXPECT_EQ(places_where([](I, I, I y, I x) { return y % 6 == 0 || x % 7 == 0; }), "the border");
  EXPECT_EQ(places_where([](I, I c, I y, I x) { return c == 0 && (y == 6 || x == 7); }),
            "the border of the first channel");
  EXPECT_EQ(places_where([](I n, I c, I y, I x) { return (n + 3 * c + 5 * y + 7 * x) % 11 == 0; }),
            "scattered");
}

TEST(Location, AnExcerptIsASmallBoxAroundTheFirstWrongElement) {
  Values expected(DType::f32, {2, 100, 100});
  std::ranges::fill(expected.reals, 4);
  Values actual = expected;
  std::vector<bool> is_wrong(expected.size());
  const int64_t wrong = 10'000 + 99 * 100 + 50;
  actual.reals[wrong] = 5;
  is_wrong[wrong] = true;
  std::vector<Bound> bounds(expected.size());
  bounds[wrong + 1] = kNotJudged;
  const reports::Excerpt excerpt = excerpt_of({expected, bounds}, actual, is_wrong);
  EXPECT_EQ(excerpt.unjudged, (Dims{19 * 20 + 11}));
  EXPECT_EQ(excerpt.origin, (Dims{1, 80, 40}));
  EXPECT_EQ(excerpt.extent, (Dims{1, 20, 20}));
  EXPECT_EQ(excerpt.actual.at(19 * 20 + 10), "5");
  EXPECT_EQ(excerpt.heat.at(19 * 20 + 10), 0.25);
  EXPECT_EQ(std::ranges::count(excerpt.heat, 0), 399);
}

}  // namespace

}  // namespace opjury::harness
