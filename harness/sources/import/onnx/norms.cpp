// The cases of softmaxes and normalisations.

#include <algorithm>

#include "harness/sources/import/matmul.h"
#include "harness/sources/import/onnx/node.h"

namespace opjury::onnx_import {
namespace {

using harness::Case;
using harness::Translation;

Case softmax_case(const Node& node) {
  constexpr int64_t kSoftmaxOfOneAxis = 13;
  Case test{"softmax", {{"log", node.op == "LogSoftmax"}}, {{node.input(0).spec()}}};
  if (node.opset >= kSoftmaxOfOneAxis) {
    test.attrs["axis"] = node.integer("axis", -1);
    return test;
  }
  // Until then, all axes from `axis` on made one row.
  const size_t axis = from_front(node.integer("axis", 1), test.shape(0).size());
  while (test.shape(0).size() > axis + 1) harness::merge_with_next_axis(test.inputs[0].spec, axis);
  return test;
}

// The inputs from `scale` on are the scale and, unless it is an RMS norm, any bias.
Case norm_case(const Node& node, const Value& x, size_t scale, double usual_epsilon) {
  const bool is_rms = node.op == "RMSNormalization" || node.op.find("Simplified") != node.op.npos;
  const int64_t axis = node.integer("axis", -1);
  const double epsilon = node.real("epsilon", usual_epsilon);
  if (epsilon == 0) throw Unsupported("its epsilon is 0");
  Case test{
      is_rms ? "rms_norm" : "layer_norm", {{"axis", axis}, {"epsilon", epsilon}}, {{x.spec()}}};
  const Dims normalised(x.shape->begin() + from_front(axis, x.shape->size()), x.shape->end());
  for (size_t i = scale; i < scale + (is_rms ? 1 : 2) && node.has_input(i); ++i) {
    // Leading axes of size 1 make no difference.
    const auto sizes = [](Dims shape) {
      shape.erase(shape.begin(),
                  std::ranges::find_if(shape, [](int64_t size) { return size != 1; }));
      return shape;
    };
    if (sizes(node.sizes(i)) != sizes(normalised))
      throw Unsupported("its scale or bias has another shape than the normalised axes");
    test.inputs.push_back({{test.dtype(), normalised}});
  }
  return test;
}

}  // namespace

std::optional<Translation> translate_norm(const Node& node, const Value& output) {
  constexpr double kStandardEpsilon = 1e-5;
  constexpr double kBertEpsilon = 1e-12;
  if (node.is({"Softmax", "LogSoftmax"})) return Translation{{softmax_case(node)}};
  if (node.is({"LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization"}))
    return Translation{{norm_case(node, node.input(0), 1, kStandardEpsilon)}};
  if (node.is({"SkipLayerNormalization", "SkipSimplifiedLayerNormalization"}))
    return Translation{{norm_case(node, node.input(0), 2, kBertEpsilon)}, {"the sum before it"}};
  if (node.op == "EmbedLayerNormalization")
    return Translation{{norm_case(node, output, 5, kBertEpsilon)}, {"the embeddings before it"}};
  return std::nullopt;
}

}  // namespace opjury::onnx_import
