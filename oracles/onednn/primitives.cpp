#include "oracles/onednn/primitives.h"

#include <fmt/core.h>
#include <omp.h>

#include <oneapi/dnnl/dnnl.hpp>
#include <unordered_map>

#include "ops/error.h"
#include "oracles/onednn/onednn.h"

namespace opjury::onednn {
namespace {

using dnnl::algorithm;
using dnnl::memory;
using Arguments = std::unordered_map<int, memory>;

constexpr dnnl::prop_kind kInference = dnnl::prop_kind::forward_inference;

const dnnl::engine& cpu_engine() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

#if DNNL_VERSION_MAJOR >= 3
using PoolingPrimitive = dnnl::pooling_forward;

template <class Operation, class... Parameters>
typename Operation::primitive_desc describe(const Parameters&... parameters) {
  return typename Operation::primitive_desc(cpu_engine(), parameters...);
}
auto describe_eltwise(algorithm kind, const memory::desc& data, float alpha) {
  return describe<dnnl::eltwise_forward>(kInference, kind, data, data, alpha, 0.0F);
}
auto describe_concat(const memory::desc& y, int axis, const std::vector<memory::desc>& inputs) {
  return describe<dnnl::concat>(y, axis, inputs);
}
#else
using PoolingPrimitive = dnnl::pooling_v2_forward;

template <class Operation, class... Parameters>
typename Operation::primitive_desc describe(const Parameters&... parameters) {
  return {typename Operation::desc(parameters...), cpu_engine()};
}
auto describe_eltwise(algorithm kind, const memory::desc& data, float alpha) {
  return describe<dnnl::eltwise_forward>(kInference, kind, data, alpha, 0.0F);
}
auto describe_concat(const memory::desc& y, int axis, const std::vector<memory::desc>& inputs) {
  return dnnl::concat::primitive_desc(y, axis, inputs, cpu_engine());
}
#endif

// oneDNN refuses with either status, and some calls that it finds invalid are valid here.
template <class Action>
auto or_unsupported(Action&& action) {
  try {
    return action();
  } catch (const dnnl::error& error) {
    if (error.status != dnnl_unimplemented && error.status != dnnl_invalid_arguments) throw;
    const std::string_view message = error.what();
    throw Unsupported(fmt::format("oneDNN {}", message.substr(0, message.find(". "))));
  }
}

memory::data_type data_type_of(DType dtype) {
  switch (dtype) {
    case DType::f32: return memory::data_type::f32;
    case DType::f16: return memory::data_type::f16;
    case DType::bf16: return memory::data_type::bf16;
    case DType::i32: return memory::data_type::s32;
    case DType::i8: return memory::data_type::s8;
    case DType::u8: return memory::data_type::u8;
    default: throw Unsupported(fmt::format("oneDNN has no {} on a CPU", name_of(dtype)));
  }
}

memory::desc layout_of(const Tensor& tensor) {
  return {tensor.shape(), data_type_of(tensor.dtype()), tensor.strides()};
}

memory::desc any_layout_of(const Tensor& tensor) {
  return {tensor.shape(), data_type_of(tensor.dtype()), memory::format_tag::any};
}

memory memory_of(const Tensor& tensor) { return {layout_of(tensor), cpu_engine(), tensor.bytes()}; }

Step step_of(const dnnl::primitive& primitive, const Arguments& arguments) {
  return [primitive, arguments] {
    static dnnl::stream stream(cpu_engine());
    or_unsupported([&] { primitive.execute(stream, arguments); });
    stream.wait();
  };
}

Step reorder_step(const memory& from, const memory& to) {
  return step_of(dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}

template <class Operation>
Step unary_step(const typename Operation::primitive_desc& description, const Tensor& x,
                const Tensor& y) {
  return step_of(Operation(description),
                 {{DNNL_ARG_SRC, memory_of(x)}, {DNNL_ARG_DST, memory_of(y)}});
}

// `given`, or new memory where the primitive chose another layout.
memory in_layout(const memory& given, const memory::desc& chosen) {
  return given.get_desc() == chosen ? given : memory(chosen, cpu_engine());
}

template <class Operation>
Step convolve(algorithm direct, const Convolution& call) {
  const auto activations = call.reorders_activations ? any_layout_of : layout_of;
  const Window& window = call.window;
  const auto description =
      describe<Operation>(kInference, direct, activations(call.x), any_layout_of(call.weights),
                          call.bias ? layout_of(*call.bias) : memory::desc(), activations(call.y),
                          window.strides, window.dilations, window.pads_begin, window.pads_end);

  const memory given_x = memory_of(call.x);
  const memory given_y = memory_of(call.y);
  const memory given_weights = memory_of(call.weights);
  const memory x = in_layout(given_x, description.src_desc());
  const memory y = in_layout(given_y, description.dst_desc());
  const memory weights = in_layout(given_weights, description.weights_desc());
  if (weights != given_weights) reorder_step(given_weights, weights)();

  Arguments arguments{{DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_DST, y}};
  if (call.bias) arguments.emplace(DNNL_ARG_BIAS, memory_of(*call.bias));
  std::vector<Step> steps;
  if (x != given_x) steps.push_back(reorder_step(given_x, x));
  steps.push_back(step_of(Operation(description), arguments));
  if (y != given_y) steps.push_back(reorder_step(y, given_y));
  return [steps] {
    for (const Step& step : steps) step();
  };
}

Step create(const Convolution& call) {
  return call.transposed
             ? convolve<dnnl::deconvolution_forward>(algorithm::deconvolution_direct, call)
             : convolve<dnnl::convolution_forward>(algorithm::convolution_direct, call);
}

Step create(const Pooling& call) {
  constexpr algorithm kAlgorithms[] = {algorithm::pooling_max,
                                       algorithm::pooling_avg_include_padding,
                                       algorithm::pooling_avg_exclude_padding};
  const Window& window = call.window;
  return unary_step<PoolingPrimitive>(
      describe<PoolingPrimitive>(kInference, kAlgorithms[static_cast<int>(call.kind)],
                                 layout_of(call.x), layout_of(call.y), window.strides,
                                 window.kernel, window.dilations, window.pads_begin,
                                 window.pads_end),
      call.x, call.y);
}

Step create(const Concat& call) {
  std::vector<memory::desc> layouts;
  Arguments arguments{{DNNL_ARG_DST, memory_of(call.y)}};
  for (const Tensor& input : call.inputs) {
    arguments.emplace(DNNL_ARG_MULTIPLE_SRC + layouts.size(), memory_of(input));
    layouts.push_back(layout_of(input));
  }
  return step_of(dnnl::concat(describe_concat(layout_of(call.y), call.axis, layouts)), arguments);
}

Step create(const Matmul& call) {
  const auto& [a, b, y] = call;
  return step_of(dnnl::matmul(describe<dnnl::matmul>(layout_of(a), layout_of(b), layout_of(y))),
                 {{DNNL_ARG_SRC, memory_of(a)},
                  {DNNL_ARG_WEIGHTS, memory_of(b)},
                  {DNNL_ARG_DST, memory_of(y)}});
}

Step create(const Eltwise& call) {
  constexpr algorithm kAlgorithms[] = {algorithm::eltwise_relu, algorithm::eltwise_elu,
                                       algorithm::eltwise_logistic, algorithm::eltwise_tanh,
                                       algorithm::eltwise_abs};
  return unary_step<dnnl::eltwise_forward>(
      describe_eltwise(kAlgorithms[static_cast<int>(call.kind)], layout_of(call.x), call.alpha),
      call.x, call.y);
}

Step create(const Reduction& call) {
  const algorithm kind = call.largest ? algorithm::reduction_max : algorithm::reduction_min;
  return unary_step<dnnl::reduction>(
      describe<dnnl::reduction>(kind, layout_of(call.x), layout_of(call.y), 0.0F, 0.0F), call.x,
      call.y);
}

}  // namespace

std::string version() {
  const dnnl::version_t* found = dnnl::version();
  return fmt::format("{}.{}.{}", found->major, found->minor, found->patch);
}

void set_threads(int threads) { omp_set_num_threads(threads); }

Step make_step(const Primitive& primitive) {
  return or_unsupported(
      [&] { return std::visit([](const auto& held) { return create(held); }, primitive); });
}

}  // namespace opjury::onednn
