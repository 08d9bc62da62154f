// Stands in for libcudnn.so.9, to test the adapter. The descriptors and the output sizes are those
// of the real library, which has them without a GPU. The work is done by opjury's CPU kernels.

#include <cudnn.h>

#include <map>

#include "ops/ops.h"

using namespace opjury;

namespace {

constexpr int kMostRank = 5;
constexpr size_t kWorkspaceBytes = 100;
using Ints = std::array<int, kMostRank>;

Dims first_of(const Ints& values, int count) { return {values.begin(), values.begin() + count}; }

Dims at_both_ends(const Ints& pads, int count) {
  Dims both = first_of(pads, count);
  both.insert(both.end(), pads.begin(), pads.begin() + count);
  return both;
}

DType dtype_from(cudnnDataType_t type) {
  return std::map<cudnnDataType_t, DType>{{CUDNN_DATA_DOUBLE, DType::f64},
                                          {CUDNN_DATA_FLOAT, DType::f32},
                                          {CUDNN_DATA_HALF, DType::f16},
                                          {CUDNN_DATA_BFLOAT16, DType::bf16}}
      .at(type);
}

Tensor tensor_of(cudnnTensorDescriptor_t descriptor, const void* data) {
  cudnnDataType_t type{};
  int rank = 0;
  Ints shape{};
  Ints strides{};
  cudnnGetTensorNdDescriptor(descriptor, kMostRank, &type, &rank, shape.data(), strides.data());
  return Tensor::view(dtype_from(type), const_cast<void*>(data), first_of(shape, rank),
                      first_of(strides, rank));
}

Tensor tensor_of(cudnnFilterDescriptor_t descriptor, const void* data) {
  cudnnDataType_t type{};
  cudnnTensorFormat_t format{};
  int rank = 0;
  Ints sizes{};
  cudnnGetFilterNdDescriptor(descriptor, kMostRank, &type, &format, &rank, sizes.data());
  const Dims shape = first_of(sizes, rank);
  return Tensor::view(
      dtype_from(type), const_cast<void*>(data), shape,
      format == CUDNN_TENSOR_NHWC ? strides_in_order(shape, channels_last_order(rank, 1)) : Dims{});
}

template <class Options>
Options options_of(cudnnConvolutionDescriptor_t descriptor) {
  int count = 0;
  int group = 0;
  Ints pads{};
  Ints strides{};
  Ints dilations{};
  cudnnConvolutionMode_t mode{};
  cudnnDataType_t type{};
  cudnnGetConvolutionNdDescriptor(descriptor, 3, &count, pads.data(), strides.data(),
                                  dilations.data(), &mode, &type);
  cudnnGetConvolutionGroupCount(descriptor, &group);
  return {first_of(strides, count), first_of(dilations, count), at_both_ends(pads, count),
          ops::AutoPad::notset, group};
}

// A call that the adapter should not have made fails, so that it is a finding.
cudnnStatus_t run_into(const ops::Operation& operation, Tensor y, bool is_valid = true) {
  if (!is_valid) return CUDNN_STATUS_EXECUTION_FAILED;
  operation.run_into(y, {.threads = 1});
  return CUDNN_STATUS_SUCCESS;
}

bool gives_shape(cudnnConvolutionDescriptor_t window, cudnnTensorDescriptor_t x,
                 cudnnFilterDescriptor_t w, const Tensor& y) {
  Ints shape{};
  cudnnGetConvolutionNdForwardOutputDim(window, x, w, y.rank(), shape.data());
  return first_of(shape, y.rank()) == y.shape();
}

cudnnStatus_t give_workspace_size(size_t* bytes) {
  *bytes = kWorkspaceBytes;
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace

cudnnStatus_t cudnnCreate(cudnnHandle_t*) { return CUDNN_STATUS_SUCCESS; }

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(
    cudnnHandle_t, cudnnTensorDescriptor_t, cudnnFilterDescriptor_t, cudnnConvolutionDescriptor_t,
    cudnnTensorDescriptor_t, cudnnConvolutionFwdAlgo_t algorithm, size_t* bytes) {
  return algorithm == CUDNN_CONVOLUTION_FWD_ALGO_FFT ? CUDNN_STATUS_NOT_SUPPORTED_SHAPE
                                                     : give_workspace_size(bytes);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(
    cudnnHandle_t, cudnnFilterDescriptor_t, cudnnTensorDescriptor_t, cudnnConvolutionDescriptor_t,
    cudnnTensorDescriptor_t, cudnnConvolutionBwdDataAlgo_t, size_t* bytes) {
  return give_workspace_size(bytes);
}

cudnnStatus_t cudnnGetReductionWorkspaceSize(cudnnHandle_t, cudnnReduceTensorDescriptor_t,
                                             cudnnTensorDescriptor_t, cudnnTensorDescriptor_t,
                                             size_t* bytes) {
  return give_workspace_size(bytes);
}

// FAULT plants one in the explicit GEMM: a write past its workspace, a sticky error, or a refusal.
cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t, const void*, cudnnTensorDescriptor_t x,
                                      const void* x_data, cudnnFilterDescriptor_t w,
                                      const void* w_data, cudnnConvolutionDescriptor_t window,
                                      cudnnConvolutionFwdAlgo_t algorithm, void* workspace,
                                      size_t bytes, const void*, cudnnTensorDescriptor_t y,
                                      void* y_data) {
  static bool is_broken = false;
  const char* fault = getenv("FAULT");
  const Tensor input = tensor_of(x, x_data);
  if (fault != nullptr && algorithm == CUDNN_CONVOLUTION_FWD_ALGO_GEMM && input.shape()[0] > 1) {
    if (std::string_view(fault) == "refusal") return CUDNN_STATUS_BAD_PARAM;
    is_broken = std::string_view(fault) == "sticky";
    if (!is_broken) static_cast<char*>(workspace)[bytes] = 0;
  }
  const Tensor output = tensor_of(y, y_data);
  return run_into(ops::conv(input, tensor_of(w, w_data), options_of<ops::ConvOptions>(window)),
                  output, !is_broken && gives_shape(window, x, w, output));
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t, const void*, cudnnFilterDescriptor_t w,
                                           const void* w_data, cudnnTensorDescriptor_t dy,
                                           const void* dy_data, cudnnConvolutionDescriptor_t window,
                                           cudnnConvolutionBwdDataAlgo_t, void*, size_t,
                                           const void*, cudnnTensorDescriptor_t dx, void* dx_data) {
  const Tensor input = tensor_of(dy, dy_data);
  const Tensor output = tensor_of(dx, dx_data);
  auto options = options_of<ops::ConvTransposeOptions>(window);
  const ops::Operation shortest = ops::conv_transpose(
      input, tensor_of(w, w_data), {options.strides, options.dilations, {}, {}, options.group});
  const Dims uncropped = *shortest.infer()[0].shape;
  for (int64_t i = 2; i < output.rank(); ++i)
    options.output_padding.push_back(output.shape()[i] + 2 * options.pads[i - 2] - uncropped[i]);
  return run_into(ops::conv_transpose(input, tensor_of(w, w_data), options), output,
                  gives_shape(window, dx, w, input));
}

cudnnStatus_t cudnnAddTensor(cudnnHandle_t, const void*, cudnnTensorDescriptor_t a,
                             const void* a_data, const void*, cudnnTensorDescriptor_t c,
                             void* c_data) {
  const Tensor bias = tensor_of(a, a_data);
  const Tensor y = tensor_of(c, c_data);
  const int64_t channels = y.shape()[1];
  const int64_t plane = y.size() / y.shape()[0] / channels;
  int64_t element = 0;
  for_each_offset(y.shape(), y.strides(), [&](int64_t offset) {
    const int64_t at = element++ / plane % channels * bias.strides()[1];
    if (y.dtype() == DType::f32) y.data<float>()[offset] += bias.data<float>()[at];
    if (y.dtype() != DType::f32) y.data<double>()[offset] += bias.data<double>()[at];
  });
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t, cudnnPoolingDescriptor_t pool, const void*,
                                  cudnnTensorDescriptor_t x, const void* x_data, const void*,
                                  cudnnTensorDescriptor_t y, void* y_data) {
  cudnnPoolingMode_t mode{};
  cudnnNanPropagation_t nans{};
  int count = 0;
  Ints kernel{};
  Ints pads{};
  Ints strides{};
  Ints shape{};
  cudnnGetPoolingNdDescriptor(pool, 3, &mode, &nans, &count, kernel.data(), pads.data(),
                              strides.data());
  cudnnGetPoolingNdForwardOutputDim(pool, x, count + 2, shape.data());
  const ops::AvgPoolOptions options{
      .kernel_shape = first_of(kernel, count),
      .strides = first_of(strides, count),
      .pads = at_both_ends(pads, count),
      .count_include_pad = mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING};
  const Tensor input = tensor_of(x, x_data);
  const Tensor output = tensor_of(y, y_data);
  return run_into(
      mode == CUDNN_POOLING_MAX
          ? ops::max_pool(input, {options.kernel_shape, options.strides, {}, options.pads})
          : ops::avg_pool(input, options),
      output, first_of(shape, count + 2) == output.shape());
}

cudnnStatus_t cudnnActivationForward(cudnnHandle_t, cudnnActivationDescriptor_t activation,
                                     const void*, cudnnTensorDescriptor_t x, const void* x_data,
                                     const void*, cudnnTensorDescriptor_t y, void* y_data) {
  cudnnActivationMode_t mode{};
  cudnnNanPropagation_t nans{};
  double alpha = 0;
  cudnnGetActivationDescriptor(activation, &mode, &nans, &alpha);
  const std::map<cudnnActivationMode_t, ops::Activation> modes{
      {CUDNN_ACTIVATION_RELU, ops::Activation::relu},
      {CUDNN_ACTIVATION_ELU, ops::Activation::elu},
      {CUDNN_ACTIVATION_SIGMOID, ops::Activation::sigmoid},
      {CUDNN_ACTIVATION_TANH, ops::Activation::tanh}};
  return run_into(
      ops::activation(tensor_of(x, x_data), modes.at(mode),
                      mode == CUDNN_ACTIVATION_ELU ? std::optional(alpha) : std::nullopt),
      tensor_of(y, y_data));
}

cudnnStatus_t cudnnReduceTensor(cudnnHandle_t, cudnnReduceTensorDescriptor_t reduction, void*,
                                size_t, void*, size_t, const void*, cudnnTensorDescriptor_t x,
                                const void* x_data, const void*, cudnnTensorDescriptor_t y,
                                void* y_data) {
  cudnnReduceTensorOp_t op{};
  cudnnDataType_t type{};
  cudnnNanPropagation_t nans{};
  cudnnReduceTensorIndices_t indices{};
  cudnnIndicesType_t index_type{};
  cudnnGetReduceTensorDescriptor(reduction, &op, &type, &nans, &indices, &index_type);
  const auto reduce = op == CUDNN_REDUCE_TENSOR_MAX ? ops::reduce_max : ops::reduce_min;
  return run_into(reduce(tensor_of(x, x_data)), tensor_of(y, y_data).as_strided({}, {}));
}
