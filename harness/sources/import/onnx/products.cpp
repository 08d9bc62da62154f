// The cases of convolutions and matrix products, in each form that a quantised model has them.

#include "harness/sources/import/matmul.h"
#include "harness/sources/import/onnx/node.h"
#include "oracles/naive/quantised.h"

namespace opjury::onnx_import {
namespace {

using harness::Case;
using harness::is_byte;
using harness::Translation;

bool convolves(const Node& node) { return node.is({"Conv", "ConvInteger", "QLinearConv"}); }

bool is_transposed(const Node& node, size_t factor) {
  return node.integer(factor == 0 ? "transA" : "transB", 0) != 0;
}

// As a conv or a matmul, whatever the dtypes are.
Translation plain_product(const Node& node, TensorSpec x, TensorSpec w, size_t bias) {
  Translation call;
  if (convolves(node)) {
    if (node.integer("channels_last", 0) != 0) throw Unsupported("its channels come last");
    Case& test = call.cases.emplace_back(window_call("conv", node));
    test.inputs = {{x}, {w}};
    if (node.has_input(bias)) test.inputs.push_back({node.input(bias).spec()});
  } else {
    if (node.integer("transBatchA", 0) != 0 || node.integer("transBatchB", 0) != 0)
      throw Unsupported("it transposes its batch");
    for (TensorSpec* spec : {&x, &w}) {
      const size_t rank = spec->shape->size();
      if (rank > 1 && is_transposed(node, spec == &x ? 0 : 1))
        harness::swap_axes(*spec, rank - 2, rank - 1);
    }
    call.cases =
        is_byte(x.dtype) ? std::vector{harness::matmul_case(x, w)} : harness::product_cases(x, w);
    if (node.has_input(bias)) call.left_out.insert(harness::kBiasPart);
    if (node.real("alpha", 1) != 1) call.left_out.insert("alpha");
  }
  // ONNX Runtime's FusedConv and FusedGemm have these.
  if (node.attributes.contains("activation") || (node.op == "Conv" && node.has_input(3)))
    call.left_out.insert(harness::kPostOps);
  return call;
}

Translation product_of_bytes(const Node& node, const TensorSpec& x, const TensorSpec& w,
                             size_t bias, bool is_per_channel, DType result) {
  for (DType dtype : {x.dtype, w.dtype, result}) {
    if (!is_byte(dtype)) throw Unsupported("its tensors are not all of 8 bits");
  }
  Translation call = plain_product(node, x, w, bias);
  call.cases = {harness::quantised_case(call.cases[0], is_per_channel, result)};
  return call;
}

bool is_scalar(const Node& node, size_t input) {
  return !node.has_input(input) || checked_element_count(node.sizes(input)) == 1;
}

// Where a node of bytes has its inputs.
struct QuantisedForm {
  size_t weights;
  // Scales and zero points.
  std::vector<size_t> of_data;
  std::vector<size_t> of_weights;
  size_t bias = SIZE_MAX;
  // Without it, the node gives its sums, or those as floats.
  size_t result_zero_point = SIZE_MAX;
};

std::optional<QuantisedForm> quantised_form(const Node& node) {
  if (node.is({"QLinearConv", "QLinearMatMul"})) return {{3, {1, 2}, {4, 5}, 8, 7}};
  if (node.is({"ConvInteger", "MatMulInteger"})) return {{1, {2}, {3}}};
  if (node.op == "QGemm") return {{3, {1, 2}, {4, 5}, 6, 8}};
  if (node.op == "MatMulIntegerToFloat") return {{1, {2, 4}, {3, 5}, 6}};
  if (node.op == "DynamicQuantizeMatMul") return {{1, {}, {2, 3}, 4}};
  return std::nullopt;
}

Translation translate_quantised(const Node& node, const QuantisedForm& form) {
  TensorSpec x = node.input(0).spec();
  const TensorSpec w = node.input(form.weights).spec();
  // It makes bytes of its input first.
  if (node.op == "DynamicQuantizeMatMul") x.dtype = DType::u8;
  for (size_t input : form.of_data) {
    if (!is_scalar(node, input)) throw Unsupported(harness::kOtherScales);
  }
  bool is_per_channel = false;
  for (size_t input : form.of_weights) {
    if (is_scalar(node, input)) continue;
    const Dims& shape = node.sizes(input);
    if (checked_element_count(shape) != shape.back()) throw Unsupported(harness::kOtherScales);
    is_per_channel = true;
  }
  const bool gives_bytes = node.has_input(form.result_zero_point);
  Translation call =
      product_of_bytes(node, x, w, form.bias, is_per_channel,
                       gives_bytes ? node.input(form.result_zero_point).spec().dtype : x.dtype);
  if (!gives_bytes) call.left_out.insert(harness::kResultType);
  return call;
}

Dequantised dequantised_by(const Node& node) {
  Dequantised given{node.input(0).spec(), std::nullopt};
  if (is_scalar(node, 1)) return given;
  if (node.integer("block_size", 0) != 0) throw Unsupported(harness::kOtherScales);
  given.scale_axis = from_front(node.integer("axis", 1), node.sizes(0).size());
  return given;
}

// Until a QuantizeLinear says otherwise, its result has the dtype of its data.
std::optional<Translation> product_of_dequantised(const Node& node) {
  const std::optional<Dequantised>& x = node.input(0).dequantised;
  const std::optional<Dequantised>& w = node.input(1).dequantised;
  if (!x || !w || x->scale_axis) return std::nullopt;
  const int64_t rank = std::ssize(*w->bytes.shape);
  const int64_t channels = convolves(node) || is_transposed(node, 1) ? 0 : rank - 1;
  if (w->scale_axis && (w->scale_axis != channels || rank < 2)) return std::nullopt;
  Translation call =
      product_of_bytes(node, x->bytes, w->bytes, 2, w->scale_axis.has_value(), x->bytes.dtype);
  call.cases[0].name = node.label;
  return call;
}

}  // namespace

void follow_quantisation(const Node& node, Value& output) {
  try {
    std::optional<Translation> call;
    if (node.op == "DequantizeLinear") output.dequantised = dequantised_by(node);
    if (node.is({"Conv", "MatMul", "Gemm"})) call = product_of_dequantised(node);
    if (node.is({"Relu", "Clip"}) && node.input(0).quantised_product) {
      call = *node.input(0).quantised_product;
      call->left_out.insert(harness::kPostOps);
    }
    if (call) output.quantised_product = std::make_shared<const Translation>(*call);
  } catch (const Unsupported&) {
    // The product is then one of floats alone.
  }
}

std::optional<Translation> translate_product(const Node& node, const Value& output) {
  if (const std::optional<QuantisedForm> form = quantised_form(node))
    return translate_quantised(node, *form);
  if (node.op == "QuantizeLinear" && node.input(0).quantised_product) {
    const DType result = output.spec().dtype;
    if (!is_byte(result) || !is_scalar(node, 1))
      throw Unsupported("its product's result is not of bytes with one scale");
    Translation call = *node.input(0).quantised_product;
    call.cases[0].inputs[naive::Quantised::y_zero].spec.dtype = result;
    return call;
  }
  if (!node.is({"Conv", "Gemm", "MatMul", "FusedMatMul"})) return std::nullopt;
  return plain_product(node, node.input(0).spec(), node.input(1).spec(), 2);
}

}  // namespace opjury::onnx_import
