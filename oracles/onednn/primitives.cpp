// From our descriptions of primitives to oneDNN's, in either of its APIs.

#include <algorithm>

#include "oracles/onednn/library.h"

namespace opjury::onednn {
namespace {

using dnnl::algorithm;
using dnnl::memory;

constexpr dnnl::prop_kind kInference = dnnl::prop_kind::forward_inference;

dnnl::primitive_attr attributes_for(const Query& query) {
  dnnl::primitive_attr attributes;
  if (query.takes_scratchpad) attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

// A clone, since next_impl changes a descriptor in place.
std::shared_ptr<const Description> kept(const dnnl::primitive_desc_base& current) {
  dnnl_primitive_desc_t clone = nullptr;
  dnnl::error::wrap_c_api(dnnl_primitive_desc_clone(&clone, current.get()),
                          "could not clone a primitive descriptor");
  auto description = std::make_shared<Description>();
  description->held.reset(clone);
  return description;
}

Descriptions walk(dnnl::primitive_desc current, const Query& query) {
  Descriptions descriptions{kept(current)};
  while (query.exhaustive && current.next_impl()) descriptions.push_back(kept(current));
  return descriptions;
}

#if DNNL_VERSION_MAJOR >= 3
using PoolingPrimitive = dnnl::pooling_forward;

template <class Operation, class... Parameters>
Descriptions ask(const Query& query, const Parameters&... parameters) {
  const dnnl::primitive_attr attributes = attributes_for(query);
  return walk(typename Operation::primitive_desc(cpu_engine(), parameters..., attributes), query);
}
Descriptions ask_eltwise(const Query& query, algorithm kind, const memory::desc& data,
                         float alpha) {
  return ask<dnnl::eltwise_forward>(query, kInference, kind, data, data, alpha, 0.0F);
}
auto ask_concat(const Query& query, const memory::desc& y, int axis,
                const std::vector<memory::desc>& inputs) {
  return dnnl::concat::primitive_desc(cpu_engine(), y, axis, inputs, attributes_for(query));
}
#else
using PoolingPrimitive = dnnl::pooling_v2_forward;

template <class Operation, class... Parameters>
Descriptions ask(const Query& query, const Parameters&... parameters) {
  // The walk refers to both.
  const typename Operation::desc operation(parameters...);
  const dnnl::primitive_attr attributes = attributes_for(query);
  return walk(typename Operation::primitive_desc(operation, attributes, cpu_engine()), query);
}
Descriptions ask_eltwise(const Query& query, algorithm kind, const memory::desc& data,
                         float alpha) {
  return ask<dnnl::eltwise_forward>(query, kInference, kind, data, alpha, 0.0F);
}
auto ask_concat(const Query& query, const memory::desc& y, int axis,
                const std::vector<memory::desc>& inputs) {
  return dnnl::concat::primitive_desc(y, axis, inputs, cpu_engine(), attributes_for(query));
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

template <class Operation>
Descriptions ask_convolution(const Query& query, algorithm kind, const Convolution& call) {
  const Window& window = call.window;
  return ask<Operation>(query, kInference, kind, layout_of(call.x, call.activations_layout),
                        layout_of(call.weights, call.weights_layout),
                        call.bias ? layout_of(*call.bias) : memory::desc(),
                        layout_of(call.y, call.activations_layout), window.strides,
                        window.dilations, window.pads_begin, window.pads_end);
}

Descriptions ask_for(const Convolution& call, const Query& query) {
  if (call.transposed) {
    return ask_convolution<dnnl::deconvolution_forward>(query, algorithm::deconvolution_direct,
                                                        call);
  }
  return ask_convolution<dnnl::convolution_forward>(
      query, call.winograd ? algorithm::convolution_winograd : algorithm::convolution_direct, call);
}

Descriptions ask_for(const Pooling& call, const Query& query) {
  constexpr algorithm kAlgorithms[] = {algorithm::pooling_max,
                                       algorithm::pooling_avg_include_padding,
                                       algorithm::pooling_avg_exclude_padding};
  const Window& window = call.window;
  return ask<PoolingPrimitive>(query, kInference, kAlgorithms[static_cast<int>(call.kind)],
                               layout_of(call.x, call.layout), layout_of(call.y, call.layout),
                               window.strides, window.kernel, window.dilations, window.pads_begin,
                               window.pads_end);
}

// Concat has no next_impl.
Descriptions ask_for(const Concat& call, const Query& query) {
  std::vector<memory::desc> layouts;
  layouts.reserve(call.inputs.size());
  for (const Tensor& input : call.inputs) layouts.push_back(layout_of(input));
  return {std::make_shared<Description>(
      Description{ask_concat(query, layout_of(call.y), static_cast<int>(call.axis), layouts)})};
}

Descriptions ask_for(const Matmul& call, const Query& query) {
  return ask<dnnl::matmul>(query, layout_of(call.a), layout_of(call.b, call.b_layout),
                           layout_of(call.y));
}

Descriptions ask_for(const Eltwise& call, const Query& query) {
  constexpr algorithm kAlgorithms[] = {algorithm::eltwise_relu, algorithm::eltwise_elu,
                                       algorithm::eltwise_logistic, algorithm::eltwise_tanh,
                                       algorithm::eltwise_abs};
  return ask_eltwise(query, kAlgorithms[static_cast<int>(call.kind)], layout_of(call.x),
                     call.alpha);
}

Descriptions ask_for(const Reduction& call, const Query& query) {
  const algorithm kind = call.largest ? algorithm::reduction_max : algorithm::reduction_min;
  return ask<dnnl::reduction>(query, kind, layout_of(call.x), layout_of(call.y), 0.0F, 0.0F);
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

int argument_of(const Operand& operand) {
  constexpr int kArguments[] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS,
                                DNNL_ARG_MULTIPLE_SRC, DNNL_ARG_DST};
  return kArguments[static_cast<int>(operand.role)] + operand.number;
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
    return std::visit([&](const auto& held) { return ask_for(held, query); }, primitive);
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
