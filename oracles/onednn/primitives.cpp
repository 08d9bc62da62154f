// From our descriptions of primitives to oneDNN's, in either of its APIs.

#include <algorithm>

#include "oracles/onednn/walk.h"

namespace opjury::onednn {
namespace {

using dnnl::algorithm;
using dnnl::memory;

constexpr dnnl::prop_kind kInference = dnnl::prop_kind::forward_inference;
constexpr dnnl::prop_kind kTraining = dnnl::prop_kind::forward_training;

#if DNNL_VERSION_MAJOR >= 3
using PoolingForward = dnnl::pooling_forward;
using PoolingBackward = dnnl::pooling_backward;
using SoftmaxForward = dnnl::softmax_forward;
using SoftmaxBackward = dnnl::softmax_backward;

auto both_sides(const Tensor& source, const Tensor& destination) {
  return std::tuple(layout_of(source), layout_of(destination));
}
auto ask_concat(const Request& request, const memory::desc& y, int axis,
                const std::vector<memory::desc>& inputs) {
  return dnnl::concat::primitive_desc(cpu_engine(), y, axis, inputs, request.attributes);
}
void quantise(dnnl::primitive_attr& attributes, const Operand& list) {
  const int argument = argument_of({list.role});
  if (list.quantises == Operand::Quantises::by_scale)
    return attributes.set_scales_mask(argument, list.mask);
  attributes.set_zero_points_mask(argument, list.mask);
}
#else
using PoolingForward = dnnl::pooling_v2_forward;
using PoolingBackward = dnnl::pooling_v2_backward;
using SoftmaxForward = dnnl::softmax_v2_forward;
using SoftmaxBackward = dnnl::softmax_v2_backward;

auto both_sides(const Tensor& source, const Tensor& destination) {
  if (layout_of(source) != layout_of(destination))
    throw Unsupported("oneDNN could not give the two sides different layouts");
  return std::tuple(layout_of(source));
}
auto ask_concat(const Request& request, const memory::desc& y, int axis,
                const std::vector<memory::desc>& inputs) {
  return dnnl::concat::primitive_desc(y, axis, inputs, cpu_engine(), request.attributes);
}
void quantise(dnnl::primitive_attr& attributes, const Operand& list) {
  if (list.quantises == Operand::Quantises::by_zero_point)
    return attributes.set_zero_points(argument_of({list.role}), list.mask, {DNNL_RUNTIME_S32_VAL});
  const float* scales = list.tensor.data<float>();
  attributes.set_output_scales(list.mask, {scales, scales + list.tensor.size()});
}
#endif

memory::data_type data_type_of(DType dtype) {
  using Type = memory::data_type;
  static const std::map<DType, Type> kTypes{{DType::f32, Type::f32},   {DType::f16, Type::f16},
                                            {DType::bf16, Type::bf16}, {DType::i32, Type::s32},
                                            {DType::i8, Type::s8},     {DType::u8, Type::u8}};
  if (kTypes.contains(dtype)) return kTypes.at(dtype);
  throw Unsupported(fmt::format("oneDNN has no {} on a CPU", name_of(dtype)));
}

template <class Forward, class BackwardData, class BackwardWeights>
Descriptions ask_convolution(const Request& request, algorithm kind, const Convolution& call) {
  const memory::desc x = layout_of(call.x, call.activations_layout);
  const memory::desc weights = layout_of(call.weights, call.weights_layout);
  const memory::desc bias = call.bias ? layout_of(*call.bias) : memory::desc();
  const Window& window = call.window;
  const std::tuple rest(layout_of(call.y, call.activations_layout), window.strides,
                        window.dilations, window.pads_begin, window.pads_end);
  const auto with_bias = std::tuple_cat(std::tuple(kind, x, weights, bias), rest);
  if (call.pass == Convolution::Pass::forward)
    return ask<Forward>(request, std::tuple_cat(std::tuple(kInference), with_bias));
  const auto hint = std::tuple_cat(std::tuple(kTraining), with_bias);
  if (call.pass == Convolution::Pass::backward_weights)
    return ask_with_hint<Forward, BackwardWeights>(request, hint, with_bias);
  return ask_with_hint<Forward, BackwardData>(request, hint,
                                              std::tuple_cat(std::tuple(kind, x, weights), rest));
}

Descriptions ask_for(const Convolution& call, const Request& request) {
  if (call.transposed) {
    return ask_convolution<dnnl::deconvolution_forward, dnnl::deconvolution_backward_data,
                           dnnl::deconvolution_backward_weights>(
        request, algorithm::deconvolution_direct, call);
  }
  return ask_convolution<dnnl::convolution_forward, dnnl::convolution_backward_data,
                         dnnl::convolution_backward_weights>(
      request, call.winograd ? algorithm::convolution_winograd : algorithm::convolution_direct,
      call);
}

Descriptions ask_for(const Pooling& call, const Request& request) {
  constexpr algorithm kAlgorithms[] = {algorithm::pooling_max,
                                       algorithm::pooling_avg_include_padding,
                                       algorithm::pooling_avg_exclude_padding};
  const auto between = [&](const Tensor& x, const Tensor& y) {
    const Window& window = call.window;
    return std::tuple(kAlgorithms[static_cast<int>(call.kind)], layout_of(x, call.layout),
                      layout_of(y, call.layout), window.strides, window.kernel, window.dilations,
                      window.pads_begin, window.pads_end);
  };
  const auto forward =
      std::tuple_cat(std::tuple(call.gradients ? kTraining : kInference), between(call.x, call.y));
  if (!call.gradients) return ask<PoolingForward>(request, forward);
  return ask_after<PoolingForward, PoolingBackward>(
      request, forward, between(call.gradients->dx, call.gradients->dy));
}

Descriptions ask_for(const Softmax& call, const Request& request) {
  const algorithm kind = call.log ? algorithm::softmax_log : algorithm::softmax_accurate;
  const memory::desc y = layout_of(call.y, call.layout);
  const std::tuple forward(call.gradients ? kTraining : kInference, kind,
                           layout_of(call.x, call.layout), y, call.axis);
  if (!call.gradients) return ask<SoftmaxForward>(request, forward);
  return ask_after<SoftmaxForward, SoftmaxBackward>(
      request, forward,
      std::tuple(kind, layout_of(call.gradients->dx, call.layout),
                 layout_of(call.gradients->dy, call.layout), y, call.axis));
}

dnnl::normalization_flags flags_of(const Normalisation& call) {
  using Flags = dnnl::normalization_flags;
  Flags flags = call.weights.empty() ? Flags::none : Flags::use_scale;
  if (call.weights.size() > 1) flags |= Flags::use_shift;
#if OPJURY_ONEDNN_HAS_RMS_NORM
  if (call.is_rms) flags |= Flags::rms_norm;
#endif
  return flags;
}

Descriptions ask_for(const Normalisation& call, const Request& request) {
  using Forward = dnnl::layer_normalization_forward;
  const std::tuple rest(
      call.gradients
          ? layout_of(call.statistics[0])
          : memory::desc(call.statistics_shape(), memory::data_type::f32, memory::format_tag::any),
      call.epsilon, flags_of(call));
  const auto forward = std::tuple_cat(std::tuple(call.gradients ? kTraining : kInference),
                                      both_sides(call.x, call.y), rest);
  if (!call.gradients) return ask<Forward>(request, forward);
  const auto pass =
      call.weights.empty() ? dnnl::prop_kind::backward_data : dnnl::prop_kind::backward;
  return ask_after<Forward, dnnl::layer_normalization_backward>(
      request, forward,
      std::tuple_cat(std::tuple(pass), both_sides(call.gradients->dx, call.gradients->dy),
                     std::tuple(layout_of(call.x)), rest));
}

// Concat has no next_impl.
Descriptions ask_for(const Concat& call, const Request& request) {
  std::vector<memory::desc> layouts;
  layouts.reserve(call.inputs.size());
  for (const Tensor& input : call.inputs) layouts.push_back(layout_of(input));
  return {std::make_shared<Description>(
      Description{ask_concat(request, layout_of(call.y), static_cast<int>(call.axis), layouts)})};
}

Descriptions ask_for(const Matmul& call, const Request& request) {
  return ask<dnnl::matmul>(
      request, std::tuple(layout_of(call.a), layout_of(call.b, call.b_layout), layout_of(call.y)));
}

Descriptions ask_for(const Eltwise& call, const Request& request) {
  constexpr algorithm kAlgorithms[] = {algorithm::eltwise_relu, algorithm::eltwise_elu,
                                       algorithm::eltwise_logistic, algorithm::eltwise_tanh,
                                       algorithm::eltwise_abs};
  return ask<dnnl::eltwise_forward>(
      request, std::tuple_cat(std::tuple(kInference, kAlgorithms[static_cast<int>(call.kind)]),
                              both_sides(call.x, call.x), std::tuple(call.alpha, 0.0F)));
}

Descriptions ask_for(const Reduction& call, const Request& request) {
  const algorithm kind = call.largest ? algorithm::reduction_max : algorithm::reduction_min;
  return ask<dnnl::reduction>(request,
                              std::tuple(kind, layout_of(call.x), layout_of(call.y), 0.0F, 0.0F));
}

}  // namespace

const dnnl::engine& cpu_engine() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

memory::desc layout_of(const Tensor& tensor, Layout layout) {
  using Tag = memory::format_tag;
  constexpr Tag kBlocked[][3] = {{Tag::aBc8b, Tag::aBcd8b, Tag::aBcde8b},
                                 {Tag::aBc16b, Tag::aBcd16b, Tag::aBcde16b}};
  const memory::data_type type = data_type_of(tensor.dtype());
  if (layout == Layout::given) return {tensor.shape(), type, tensor.strides()};
  if (layout == Layout::any) return {tensor.shape(), type, Tag::any};
  return {tensor.shape(), type, kBlocked[layout == Layout::blocked8 ? 0 : 1][tensor.rank() - 3]};
}

bool takes_strides(const Tensor& tensor) {
  try {
    layout_of(tensor);
    return true;
  } catch (const dnnl::error&) {
    return false;
  }
}

Descriptions describe(const Primitive& primitive, const Query& query) {
  return or_unsupported([&] {
    Request request{query.exhaustive};
    if (query.takes_scratchpad) request.attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    for (const Operand& list : quantisation_of(primitive).lists) quantise(request.attributes, list);
    return std::visit([&](const auto& held) { return ask_for(held, request); }, primitive);
  });
}

std::string implementation_name(const Description& description) {
  return description.held.impl_info_str();
}

bool have_same_layouts(const Primitive& primitive, const Description& one,
                       const Description& other) {
  return std::ranges::all_of(operands_of(primitive), [&](const Operand& operand) {
    return one.layout(argument_of(operand)) == other.layout(argument_of(operand));
  });
}

}  // namespace opjury::onednn
