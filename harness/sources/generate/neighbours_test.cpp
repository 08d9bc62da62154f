#include "harness/sources/generate/neighbours.h"

#include <gmock/gmock.h>

#include <map>
#include <set>

#include "harness/operators/calls.h"
#include "harness/problem/limits.h"
#include "harness/sources/files/case_json.h"
#include "harness/sources/generate/neighbour_steps.h"
#include "harness/sources/generate/releases.h"

namespace opjury::harness {
namespace {

Case strided_layer() {
  return parse_case(R"({"op": "conv", "attrs": {"strides": [2, 2], "pads": [1, 1, 1, 1]},
    "inputs": [{"dtype": "f32", "shape": [4, 64, 57, 57], "strides": [207936, 1, 3648, 64]},
               {"dtype": "f32", "shape": [96, 64, 3, 3]}]})");
}

Dims list_or(const Case& test, const char* name, const Dims& usual) {
  const Dims* list = test.find<Dims>(name);
  return list != nullptr ? *list : usual;
}

TEST(Neighbours, ReachEachKindOfStepAndMostlyKeepTheLayersCharacter) {
  constexpr int kDraws = 2000;
  const Case layer = strided_layer();
  const Neighbours neighbours({layer}, {});
  std::map<std::string, int> seen;
  std::set<std::string> distinct;
  double cost = 0;
  for (int index = 0; index < kDraws; ++index) {
    const Case test = neighbours.at(1, index);
    const Dims& x = test.shape(0);
    const Dims& w = test.shape(1);
    distinct.insert(case_line(test));
    cost += judging_cost(test).value();
    seen["same weights"] += w == layer.shape(1);
    seen["same remainders"] += x[2] % 2 == 1 && x[3] % 2 == 1;
    seen["same layout"] += strides_of(test.inputs[0].spec)[1] == 1;
    seen["full size"] += x == layer.shape(0);
    seen["channels by one"] += x[1] == 63 || x[1] == 65;
    seen["filters by one"] += w[0] == 95 || w[0] == 97;
    seen["kernel"] += w[2] != 3 || w[3] != 3;
    seen["batch"] += x[0] == 3;
    seen["strides"] += list_or(test, "strides", {}) != Dims{2, 2};
    seen["pads"] += list_or(test, "pads", {}) != Dims{1, 1, 1, 1};
    seen["dilations"] += list_or(test, "dilations", {1, 1}) != Dims{1, 1};
    seen["groups"] += w[1] != x[1];
    seen["bias"] += test.inputs.size() == 3;
    seen["dtype"] += test.dtype() != DType::f32;
    seen["fill"] += test.fill.kind == FillKind::special;
    seen["threads"] += test.execution.threads > 1;
  }
  for (const auto& [feature, count] : seen) EXPECT_GE(count, 10) << feature;
  for (const char* kept : {"same weights", "same remainders", "same layout"})
    EXPECT_GT(seen[kept], kDraws / 2) << kept;
  EXPECT_GT(distinct.size(), kDraws / 2);
  EXPECT_LT(cost / kDraws, judging_cost(layer).value() / 10);
}

TEST(Neighbours, OfATransformersLayersKeepTheirRowsAndStepInTheirOptions) {
  constexpr int kDraws = 400;
  const Neighbours norms({parse_case(R"({"op": "rms_norm_grad", "inputs": [
    {"dtype": "f32", "shape": [1, 2048, 4096]}, {"dtype": "f32", "shape": [4096]},
    {"dtype": "f32", "shape": [1, 2048, 4096]}]})")},
                         {});
  const Neighbours attentions({parse_case(R"({"op": "attention", "attrs": {"causal": "UPPER_LEFT"},
    "inputs": [{"dtype": "f16", "shape": [1, 8, 512, 64]}, {"dtype": "f16", "shape": [1, 2, 512, 64]},
               {"dtype": "f16", "shape": [1, 2, 512, 64]}]})")},
                              {});
  std::map<std::string, int> seen;
  for (int index = 0; index < kDraws; ++index) {
    const Case norm = norms.at(1, index);
    seen["same rows"] += norm.shape(0)[2] == 4096;
    seen["no scale"] += norm.inputs.size() == 2;
    const Case attention = attentions.at(1, index);
    seen["same depth"] += attention.shape(0)[3] == 64;
    seen["mask"] += attention.inputs.size() == 4;
    seen["not causal"] += !attention.attrs.contains("causal");
    for (const char* name : {"window", "softcap"}) seen[name] += attention.attrs.contains(name);
  }
  for (const auto& [feature, count] : seen) EXPECT_GE(count, 5) << feature;
  for (const char* kept : {"same rows", "same depth"}) EXPECT_GT(seen[kept], kDraws / 2) << kept;
}

TEST(Neighbours, OfAnyGeneratedCaseAreValidAndWithinLimits) {
  // Each part has its own draws, so that a new operator leaves the others' alone.
  const Generator generators[] = {Generator({core_operators()}), Generator({})};
  std::set<std::string> ops;
  for (int index = 0; index < 6000; ++index) {
    const Case centre = generators[index / 3000].at(5, index);
    if (!centre.name.empty() || (index >= 3000 && operator_of(centre).is_core)) continue;
    const SeededCases neighbours =
        released_generator(generator_versions().back(), {.centres = {centre}});
    // Few steps grow an axis that has a far stride, so centres with buffers get many more draws.
    for (int draw = 0; draw < (centre.out ? 30 : 1); ++draw) {
      const Case test = neighbours(2 + draw, index);
      SCOPED_TRACE(case_text(centre) + " gave " + case_text(test));
      const std::vector<TensorSpec> outputs = outputs_of(test.call());
      ASSERT_NO_THROW(check_limits(test, {}));
      for (size_t i = 0; test.out && i < outputs.size(); ++i)
        naive::check_output_strides(*outputs[i].shape, test.out->at(i));
      ASSERT_EQ(case_text(parse_case(case_text(test))), case_text(test));
    }
    ops.insert(centre.op);
  }
  EXPECT_EQ(ops.size(), operators().size());
}

TEST(Neighbours, StayInTheScope) {
  const Scope scope{.ops = {"conv"},
                    .dtypes = {DType::bf16},
                    .layouts = {Layout::row_major},
                    .out_buffers = false};
  const Case other = parse_case(R"({"op": "abs", "inputs": [{"dtype": "f32", "shape": [9]}]})");
  const Neighbours neighbours({other, strided_layer()}, scope);
  for (int index = 0; index < 300; ++index) {
    const Case test = neighbours.at(3, index);
    ASSERT_TRUE(test.op == "conv" && test.dtype() == DType::bf16 && !test.out &&
                scope.layout_of(test.call().inputs))
        << case_text(test);
  }
  EXPECT_THROW(Neighbours({other}, scope), BadInput);
}

}  // namespace
}  // namespace opjury::harness
