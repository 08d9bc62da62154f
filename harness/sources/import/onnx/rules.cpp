// Shape rules for the operators of which ONNX 1.12 has none, or one that stops short or is wrong.

#include <onnx/defs/shape_inference.h>

#include <algorithm>

#include "harness/sources/import/onnx/node.h"
#include "harness/sources/import/words.h"
#include "ops/error.h"

namespace opjury::onnx_import {
namespace {

using Tensor = onnx::TensorProto;
using Values = std::vector<Value>;

Values shaped(const Node& node, Dims shape) { return {{node.input(0).type, std::move(shape)}}; }

// A label for each axis. Those of an ellipsis are numbers, which count back from its last axis.
std::string einsum_labels(std::string term, int64_t ellipsis_rank) {
  const size_t dots = term.find("...");
  if (dots == std::string::npos) return term;
  term.erase(dots, 3);
  for (int64_t label = 0; label < ellipsis_rank; ++label)
    term.insert(dots, 1, static_cast<char>(label));
  return term;
}

Values einsum(const Node& node) {
  std::string equation = node.attribute("equation").s();
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::string left = equation.substr(0, arrow);
  std::map<char, int64_t> sizes;
  int64_t ellipsis_rank = 0;
  size_t input = 0;
  for (std::string_view term : harness::split(left, ',')) {
    const Dims& shape = node.sizes(input++);
    const int64_t unnamed = std::ssize(shape) - std::ssize(term) + std::ranges::count(term, '.');
    ellipsis_rank = std::max(ellipsis_rank, unnamed);
    const std::string labels = einsum_labels(std::string(term), unnamed);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      int64_t& size = sizes.try_emplace(labels.at(axis), 1).first->second;
      if (size == 1) size = shape[axis];
    }
  }
  std::string result = arrow == std::string::npos ? "..." : equation.substr(arrow + 2);
  for (const auto& [label, size] : sizes) {
    if (arrow == std::string::npos && std::ranges::count(left, label) == 1) result += label;
  }
  Dims shape;
  for (char label : einsum_labels(result, ellipsis_rank)) shape.push_back(sizes.at(label));
  return shaped(node, shape);
}

Values stft(const Node& node) {
  const Dims& signal = node.sizes(0);
  const int64_t frame = node.has_input(3) ? node.scalar(3) : node.sizes(2).at(0);
  if (frame < 1 || frame > signal.at(1)) throw onnx::InferenceError("no frame fits");
  return shaped(node, {signal[0], quotient(signal[1] - frame, node.scalar(1)) + 1,
                       node.integer("onesided", 1) != 0 ? frame / 2 + 1 : frame, 2});
}

Values dft(const Node& node) {
  constexpr int64_t kAxisIsInput = 20;
  const Dims& signal = node.sizes(0);
  const int64_t usual_axis = node.opset >= kAxisIsInput ? -2 : node.integer("axis", 1);
  const int64_t axis = from_front(node.has_input(2) ? node.scalar(2) : usual_axis, signal.size());
  const bool is_onesided = node.integer("onesided", 0) != 0;
  const bool gives_reals = is_onesided && node.integer("inverse", 0) != 0;
  int64_t length = gives_reals ? product(2, signal[axis] - 1) : signal[axis];
  if (node.has_input(1)) length = node.scalar(1);
  if (is_onesided && !gives_reals) length = length / 2 + 1;
  return shaped(node, with_size(with_size(signal, axis, length), -1, gives_reals ? 1 : 2));
}

Values one_hot(const Node& node) {
  Dims shape = node.sizes(0);
  shape.insert(shape.begin() + from_front(node.integer("axis", -1), shape.size() + 1),
               node.scalar(1));
  return {{node.input(2).type, shape}};
}

Values squeeze_all(const Node& node) {
  Dims shape = node.sizes(0);
  std::erase(shape, 1);
  return shaped(node, shape);
}

int64_t count_of_nonzeros(const Value& value) {
  return value.integers() ? std::ssize(*value.numbers) - std::ranges::count(*value.numbers, 0)
                          : kUnknown;
}

// Along its axis, or else of all its elements.
Dims selection(const Node& node, int64_t count) {
  if (!node.attributes.contains("axis")) return {count};
  return with_size(node.sizes(0), node.integer("axis", 0), count);
}

Values unique(const Node& node) {
  const Dims& shape = node.sizes(0);
  const int64_t candidates = node.attributes.contains("axis")
                                 ? shape[from_front(node.integer("axis", 0), shape.size())]
                                 : checked_element_count(shape).value();
  const Value each{Tensor::INT64, Dims{kUnknown}};
  return {{node.input(0).type, selection(node, kUnknown)},
          each,
          {Tensor::INT64, Dims{candidates}},
          each};
}

Values grid_sample(const Node& node) {
  Dims shape = with_size(node.sizes(1), 0, node.sizes(0).at(1));
  shape.insert(shape.begin(), node.sizes(0)[0]);
  shape.pop_back();
  return shaped(node, shape);
}

Values affine_grid(const Node& node) {
  Dims shape = node.integers("size", 1);
  shape.erase(shape.begin() + from_front(1, shape.size()));
  shape.push_back(std::ssize(shape) - 1);
  return shaped(node, shape);
}

Values col2im(const Node& node) {
  Dims shape = node.integers("image_shape", 1);
  const int64_t block = checked_element_count(node.integers("block_shape", 2)).value();
  shape.insert(shape.begin(), {node.sizes(0).at(0), quotient(node.sizes(0).at(1), block)});
  return shaped(node, shape);
}

std::optional<Values> standard_outputs(const Node& node) {
  if (node.op == "Cast")
    return Values{{static_cast<int32_t>(node.integer("to", 0)), node.input(0).shape}};
  if (node.op == "Einsum") return einsum(node);
  if (node.op == "STFT") return stft(node);
  if (node.op == "DFT") return dft(node);
  if (node.op == "OneHot") return one_hot(node);
  if (node.op == "Squeeze" && node.integers("axes", 1).empty()) return squeeze_all(node);
  if (node.op == "NonZero")
    return Values{
        {Tensor::INT64, Dims{std::ssize(node.sizes(0)), count_of_nonzeros(node.input(0))}}};
  if (node.op == "Compress") return shaped(node, selection(node, count_of_nonzeros(node.input(1))));
  if (node.op == "Unique") return unique(node);
  if (node.op == "NonMaxSuppression") return Values{{Tensor::INT64, Dims{kUnknown, 3}}};
  if (node.op == "GridSample") return grid_sample(node);
  if (node.op == "AffineGrid") return affine_grid(node);
  if (node.op == "Col2Im") return col2im(node);
  return std::nullopt;
}

// Its weights are [N, K], and only MatMulBnb4 can take them without transposing.
Values quantised_product(const Node& node) {
  const char* columns = node.integer("transB", 1) != 0 ? "N" : "K";
  return shaped(node, with_size(node.sizes(0), -1, node.integer(columns, kUnknown)));
}

Values embedding_layer(const Node& node) {
  const Dims& ids = node.sizes(0);
  const int32_t type = node.op.starts_with('Q') ? Tensor::FLOAT : node.input(2).type;
  const Value embedded{type, Dims{ids.at(0), ids.at(1), node.sizes(2).at(1)}};
  return {embedded, {Tensor::INT32, Dims{ids[0]}}, embedded};
}

// What ONNX Runtime's optimiser and quantiser write.
std::optional<Values> runtime_outputs(const Node& node) {
  if (node.is({"EmbedLayerNormalization", "QEmbedLayerNormalization"}))
    return embedding_layer(node);
  if (node.is({"MatMulNBits", "MatMulBnb4"})) return quantised_product(node);
  if (node.is({"SkipLayerNormalization", "SkipSimplifiedLayerNormalization"})) {
    const Value same{node.input(0).type, node.input(0).shape};
    return Values{same, {}, {}, same};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Values> outputs_by_own_rule(const Node& node) {
  if (node.is({"Mish", "Gelu", "Swish", "BitwiseNot", "GroupNormalization", "RMSNormalization",
               "MeanVarianceNormalization", "RotaryEmbedding", "CumProd", "TensorScatter",
               // ONNX Runtime's own.
               "BiasGelu", "FastGelu", "QuickGelu", "BiasSoftmax", "Inverse", "QLinearSigmoid",
               "QLinearLeakyRelu", "QLinearSoftmax", "SimplifiedLayerNormalization"}))
    return Values{{node.input(0).type, node.input(0).shape}};
  if (std::optional<Values> outputs = attention_outputs(node)) return outputs;
  if (node.domain == "com.microsoft") return runtime_outputs(node);
  return node.domain.empty() ? standard_outputs(node) : std::nullopt;
}

}  // namespace opjury::onnx_import
