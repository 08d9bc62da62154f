#include <gtest/gtest.h>

#include <cstring>

#include "harness/targets/builtin/table.h"
#include "harness/targets/plugin/plugin_target.h"

namespace opjury::harness {
namespace {

// Runs the call on zeros, in the first variant that takes it.
std::string rewriting_of(Target& target, const std::string& op, const Attributes& attrs,
                         const std::vector<Dims>& shapes) {
  std::vector<Tensor> inputs;
  for (const Dims& shape : shapes) {
    const Tensor& input = inputs.emplace_back(Tensor::empty(DType::f32, shape));
    std::memset(input.bytes(), 0, input.size() * sizeof(float));
  }
  const Call call{op, attrs, specs_of(inputs)};
  std::vector<Tensor> outputs;
  try {
    target.run({call, inputs, {target.info().variants.front()}, {}}, outputs);
  } catch (const Unsupported&) {
    target.run({call, inputs, {target.more_variants().at(0)}, {}}, outputs);
  }
  return target.take_rewriting();
}

TEST(Rewriting, OnednnSaysWhatItsPrimitiveDoesNotSee) {
  const auto target = make_onednn_target();
  const auto pool = [&](Attributes attrs, const Dims& shape) {
    attrs["kernel_shape"] = attrs["strides"] = Dims{2};
    return rewriting_of(*target, "avg_pool", attrs, {shape});
  };
  EXPECT_EQ(pool({{"ceil_mode", true}}, {1, 5}), "a batch axis added; ceil_mode as pads");
  EXPECT_EQ(pool({{"ceil_mode", false}}, {1, 1, 4}), "");
  EXPECT_EQ(pool({{"divisor_override", int64_t{3}}}, {1, 1, 4}),
            "the average rescaled to its divisor");
  EXPECT_EQ(rewriting_of(*target, "stack", {{"axis", int64_t{0}}}, {{2}, {2}}), "stack as concat");
}

TEST(Rewriting, APluginsCallSaysWhatWasWorkedOut) {
  const auto target =
      make_plugin_target({.abi_version = OPJURY_ABI_VERSION, .ops = "conv,concat", .dtypes = "f32"},
                         [](const OpjuryCall&, const OpjuryTensor*) { return OPJURY_OK; });
  const auto conv = [&](const std::string& auto_pad, const Dims& shape) {
    return rewriting_of(*target, "conv", {{"auto_pad", auto_pad}}, {shape, {1, 1, 2}});
  };
  EXPECT_EQ(conv("SAME_UPPER", {1, 1, 4}), "auto_pad worked out");
  EXPECT_EQ(conv("NOTSET", {1, 1, 4}), "");
  EXPECT_EQ(conv("notset", {1, 4}), "a batch axis added");
  EXPECT_EQ(rewriting_of(*target, "concat", {{"axis", int64_t{-1}}}, {{2}}),
            "a negative axis counted from 0");
}

}  // namespace
}  // namespace opjury::harness
