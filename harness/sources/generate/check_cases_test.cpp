#include "harness/sources/generate/check_cases.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "harness/case/fill_bits.h"
#include "harness/problem/fill.h"
#include "harness/problem/problem.h"
#include "harness/sources/files/check_json.h"

namespace opjury::harness {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// It returns its first input, for sizes with N <= D.
struct FirstInput final : LiveReference {
  bool admits(const Call& sizes) override {
    return std::get<int64_t>(sizes.attrs.at("N")) <= std::get<int64_t>(sizes.attrs.at("D"));
  }
  Recording record(const Call& call, std::span<const Values> /*inputs*/,
                   double /*most_work*/) override {
    const TensorSpec& x = call.inputs[0];
    return {{{{balls::find_primitive("input"), x.dtype, *x.shape, {}, {0}}}, {0}}, {}, true};
  }
};

Check& added_check() {
  static const Json kCheck = Json::parse(R"({
    "inputs": [{"name": "x", "kind": "tensor", "shape": "... D", "also": ["-inf"]},
               {"name": "p", "kind": "tensor", "shape": "N 3", "low": 0.25, "high": "N", "layouts": "rows"},
               {"name": "i", "kind": "tensor", "shape": "N", "dtype": "i8"},
               {"name": "pages", "kind": "distinct", "shape": "N", "dtype": "i64", "low": 0, "high": "D"},
               {"name": "ends", "kind": "offsets", "shape": "N+1", "dtype": "i32", "low": 0, "high": "D"},
               {"name": "eps", "choices": ["1", "2"]}],
    "layouts": "strided", "special": true, "precision": "default", "least": {},
    "search": {"sizes": {"N": [1, 2, 3, 40]}, "where": [], "dtypes": ["f32", "bf16"]}})");
  static Check& check = []() -> Check& {
    Json declared = kCheck;
    declared.erase("search");
    const CheckDefinition definition = read_definition("first.0", Field(declared));
    return *add_check(std::make_shared<Check>(definition,
                                              read_search(Field(kCheck.at("search")), definition),
                                              std::make_unique<FirstInput>(), input_values))
                .check;
  }();
  return check;
}

TEST(CheckCases, AreValidAndPinnedWithTheirValues) {
  const CheckCases cases(added_check());
  uint64_t hash = 0;
  int64_t longest = 0;
  for (int index = 0; index < 300; ++index) {
    const Problem problem(cases.at(1, index));
    ASSERT_TRUE(problem.reference) << problem.reason;
    longest = std::max(longest, *problem.test.find<int64_t>("D"));
    for (char letter : case_text(problem.test)) hash = bits_at(hash, letter);
    for (const Values& values : problem.inputs) {
      for (int64_t i = 0; i < values.size(); ++i)
        hash = bits_at(
            hash, std::isnan(values.number(i)) ? 1 : std::bit_cast<uint64_t>(values.number(i)));
    }
  }
  EXPECT_GT(longest, 8192);
  EXPECT_EQ(hash, 17115742588628577945U);
}

TEST(CheckCases, KeepTheirCallThroughARunOfDraws) {
  const CheckCases cases(added_check());
  EXPECT_EQ(case_line(cases.at(1, 8, 4)), case_line(cases.at(1, 11, 4)));
  EXPECT_NE(cases.at(1, 8, 4).fill, cases.at(1, 11, 4).fill);
}

TEST(Shapes, AreReadAsPeopleTypeThem) {
  const auto values = [](const char* text) {
    Dims shape;
    for (const Expression& axis : ShapePattern(text).axes)
      shape.push_back(axis.value({{"B", int64_t{2}}, {"d_k", int64_t{7}}}).value_or(-99));
    return shape;
  };
  EXPECT_EQ(values("... B B*d_k 3 (d_k+1)//B 1+B*3"), (Dims{2, 14, 3, 4, 7}));
  EXPECT_EQ(values(" B,\td_k // 2, (d_k - B) * 2 "), (Dims{2, 3, 10}));
  EXPECT_EQ(values("(0-d_k)//B B//0 T"), (Dims{-4, -99, -99}));
  for (const char* text : {"D/2", "2D", "(D", "D*", "D%2"})
    EXPECT_THAT([&] { values(text); }, ThrowsMessage<BadInput>(HasSubstr("needs"))) << text;
}

}  // namespace
}  // namespace opjury::harness
