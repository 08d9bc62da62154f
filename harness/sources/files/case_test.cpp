#include <gmock/gmock.h>

#include <bit>
#include <cmath>

#include "harness/problem/fill.h"
#include "harness/problem/limits.h"
#include "harness/problem/problem.h"
#include "harness/sources/files/case_json.h"

namespace opjury::harness {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string error_of(const std::string& text) {
  try {
    const Case test = parse_case(text);
    check_limits(test, {});
    Problem(test).refuse_unexpected_error();
  } catch (const BadInput& error) {
    return error.what();
  }
  return "no error";
}

std::string abs_of(const std::string& input, const std::string& more = "") {
  return R"({"op": "abs", "inputs": [)" + input + "]" + more + "}";
}

TEST(CaseJson, ReadsWhatPeopleType) {
  const Case test = parse_case(R"({"Op": "CONV", "attrs": {"Strides": [2.0], "group": 1.0},
      "inputs": [{"dtype": "Float32", "shape": [1, 1, 2.0], "data": ["NaN", "-Infinity"], "strides": null}]})");
  EXPECT_EQ(case_line(test), "conv[group=1 strides=2] f32[1,1,2]");
  EXPECT_THAT(test.inputs[0].data->reals, ElementsAre(testing::IsNan(), -INFINITY));
}

TEST(CaseJson, KeepsAll64BitsOfAnInteger) {
  const Case test = parse_case(abs_of(
      R"({"dtype": "i64", "shape": [2], "data": [9007199254740993, -9223372036854775808]})"));
  EXPECT_THAT(Problem(test).reference->outputs[0].values.integers,
              ElementsAre(9007199254740993, INT64_MIN));
}

TEST(CaseJson, AnErrorNamesTheFieldAndTheCause) {
  const std::string scalar = R"({"dtype": "f32", "shape": []})";
  const std::pair<std::string, const char*> errors[] = {
      {abs_of(R"({"dtype": "f33", "shape": [2]})"),
       "inputs[0].dtype: unknown dtype 'f33'; did you mean 'f32'?"},
      {abs_of(R"({"dtype": "f32", "shape": [2, -1]})"),
       "inputs[0].shape[1]: expected at least 0, got -1"},
      {abs_of(R"({"dtype": "f32", "shape": [2], "stride": [1]})"), "did you mean 'strides'?"},
      {abs_of(R"({"dtype": "f32", "shape": [2], "data": [1]})"),
       "inputs[0].data: 1 values do not make"},
      {abs_of(R"({"dtype": "u8", "shape": [], "data": [256]})"), "data[0]: expected at most 255"},
      {abs_of(R"({"dtype": "f16", "shape": [], "data": [1e6]})"), "past the range of f16"},
      {abs_of(R"({"dtype": "f32", "shape": [2], "strides": [0], "data": [1, 2]})"),
       "element [1] shares its place"},
      {abs_of(R"({"dtype": "f32", "shape": [100000, 100000]})"), "the limit is"},
      {abs_of(R"({"dtype": "f32", "shape": [2], "strides": [4611686018427387904]})"),
       "bytes of addresses"},
      {abs_of(scalar, R"(, "format": 2)"), "needs a newer opjury"},
      {abs_of(scalar, R"(, "fill": {"version": 4})"),
       "fill.version: version 4 needs a newer opjury"},
      {abs_of(scalar, R"(, "out": [])"), "0 buffers for 1 outputs"},
      {abs_of(scalar, R"(, "attrs": {"axis": 1})"), "abs has no attribute 'axis'"},
      {R"({"op": "abs"})", "the field 'inputs' is missing"}};
  for (const auto& [text, message] : errors) EXPECT_THAT(error_of(text), HasSubstr(message));
}

TEST(Fill, GivesElementsThatShareAPlaceTheFirstOnesValue) {
  const auto filled = [](const char* strides) {
    return input_values(
               parse_case(abs_of(std::string(R"({"dtype": "f32", "shape": [2, 2], "strides": )") +
                                 strides + "}")),
               true)[0]
        .reals;
  };
  const std::vector<double> dense = filled("[2, 1]");
  EXPECT_THAT(filled("[1, 1]"), ElementsAre(dense[0], dense[1], dense[1], dense[3]));
}

// Saved cases depend on these values. A change needs a new fill version, beside this one.
TEST(Fill, IsPinned) {
  uint64_t hash = 0;
  for (
      const char* call :
      {R"("op": "gemm", "inputs": [{"dtype": "f32", "shape": [3, 40]}, {"dtype": "f32", "shape": [40, 2]}])",
       R"("op": "dot", "inputs": [{"dtype": "bf16", "shape": [70]}, {"dtype": "bf16", "shape": [70]}])",
       R"("op": "abs", "inputs": [{"dtype": "c128", "shape": [40]}])",
       R"("op": "concat", "attrs": {"axis": 0}, "inputs": [{"dtype": "u8", "shape": [40]}])",
       R"("op": "index_select", "attrs": {"axis": 0}, "inputs": [{"dtype": "i64", "shape": [40]}, {"dtype": "i32", "shape": [20]}])",
       R"("op": "bernoulli", "inputs": [{"dtype": "f16", "shape": [40]}])",
       R"("op": "inverse", "inputs": [{"dtype": "f64", "shape": [2, 4, 4]}])",
       R"("op": "eigh", "inputs": [{"dtype": "c64", "shape": [4, 4]}])"}) {
    Case test = parse_case(std::string("{") + call + "}");
    for (uint64_t fill = 0; fill < 3 * 4 * kFillPatterns; ++fill) {
      test.fill = {static_cast<FillKind>(fill % 3), fill / 3};
      for (const Values& values : input_values(test, true)) {
        for (double value : values.reals)
          hash = std::rotl(hash, 7) * 31 + (std::isnan(value) ? 1 : std::bit_cast<uint64_t>(value));
        for (int64_t value : values.integers) hash = std::rotl(hash, 7) * 31 + value;
      }
    }
  }
  EXPECT_EQ(hash, 12284352933154978146U);
}

}  // namespace

}  // namespace opjury::harness
