// conv is cuDNN's forward pass, and conv_transpose its backward pass for the data.

#include <algorithm>

#include "oracles/cudnn/translation.h"

namespace opjury::cudnn {
namespace {

using naive::Axis;

constexpr size_t kMostWorkspaceBytes = size_t{4} << 30;
// Of X with the zeros that are added to it.
constexpr int64_t kMostPaddedElements = 1 << 27;

struct Algorithm {
  std::string_view name;
  cudnnConvolutionFwdAlgo_t forward;
  std::optional<cudnnConvolutionBwdDataAlgo_t> backward{};
  // In 16 bits these round their transforms, for which no precision class allows.
  bool transforms = false;
};

constexpr Algorithm kAlgorithms[] = {
    {kPlainVariant, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, CUDNN_CONVOLUTION_BWD_DATA_ALGO_0},
    {"precomputed_gemm", CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM,
     CUDNN_CONVOLUTION_BWD_DATA_ALGO_1},
    {"gemm", CUDNN_CONVOLUTION_FWD_ALGO_GEMM},
    {"fft", CUDNN_CONVOLUTION_FWD_ALGO_FFT, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT, true},
    {"fft_tiling", CUDNN_CONVOLUTION_FWD_ALGO_FFT_TILING,
     CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT_TILING, true},
    {"winograd", CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD, CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD,
     true},
    {"winograd_nonfused", CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED,
     CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD_NONFUSED, true},
    {"tf32", CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, CUDNN_CONVOLUTION_BWD_DATA_ALGO_1}};

const Algorithm& algorithm_of(const Translation& translation) {
  const Job& job = translation.job;
  const Algorithm& algorithm = *std::ranges::find(kAlgorithms, job.variant, &Algorithm::name);
  const bool is_narrow = size_of(translation.dtype) == 2;
  if (is_narrow && job.inputs.size() > 2)
    throw Unsupported("cuDNN rounds to 16 bits before it adds a bias");
  if (is_narrow && algorithm.transforms)
    throw Unsupported("no precision class covers 16-bit transforms");
  if (job.variant == "tf32" && translation.dtype != DType::f32)
    throw Unsupported("TF32 is for f32");
  return algorithm;
}

// The descriptors of a convolution whose pads are the same at both ends.
struct Convolution {
  Convolution(const Translation& translation, const naive::Geometry& geometry, const Dims& x_shape)
      : w_shape(image_shape(translation.job.inputs[1].shape()[0],
                            translation.job.inputs[1].shape()[1], geometry.each(&Axis::kernel))),
        y_shape(
            image_shape(geometry.batch, geometry.output_channels, geometry.each(&Axis::output))),
        x(translation.describe(x_shape)),
        y(translation.describe(y_shape)) {
    OPJURY_CUDNN(cudnnSetFilterNdDescriptor, w.get(), translation.data_type(),
                 translation.is_channels_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW,
                 w_shape.size(), narrowed(w_shape).data());
    OPJURY_CUDNN(cudnnSetConvolutionNdDescriptor, window.get(), geometry.axes.size(),
                 narrowed(geometry.each(&Axis::begin)).data(),
                 narrowed(geometry.each(&Axis::stride)).data(),
                 narrowed(geometry.each(&Axis::dilation)).data(), CUDNN_CROSS_CORRELATION,
                 translation.compute_type());
    OPJURY_CUDNN(cudnnSetConvolutionGroupCount, window.get(), geometry.group);
    // The default lets tensor cores take f32 as TF32.
    const cudnnMathType_t wide =
        translation.job.variant == "tf32" ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH;
    OPJURY_CUDNN(cudnnSetConvolutionMathType, window.get(),
                 size_of(translation.dtype) == 2 ? CUDNN_TENSOR_OP_MATH : wide);
  }

  // Only a call that cuDNN has accepted is worth copying to the device.
  void stage(Translation& translation) {
    if (workspace_bytes > kMostWorkspaceBytes)
      throw Unsupported("it needs over 4 GiB of workspace");
    workspace = translation.job.workspace(workspace_bytes);
    w_data = translation.stage(translation.job.inputs[1], w_shape);
    y_data = translation.stage_output(y_shape);
  }

  Enqueue then_bias(Translation& translation, const Enqueue& convolve) const {
    if (translation.job.inputs.size() < 3) return convolve;
    const Dims shape = image_shape(1, y_shape[1], Dims(y_shape.size() - 2, 1));
    return [*this, convolve, one = translation.one(), bias = translation.describe(shape),
            data = translation.stage(translation.job.inputs[2], shape)] {
      convolve();
      OPJURY_CUDNN(cudnnAddTensor, handle(), one, bias.get(), data, one, y.get(), y_data);
    };
  }

  Dims w_shape;
  Dims y_shape;
  TensorDescriptor x;
  TensorDescriptor y;
  std::shared_ptr<cudnnFilterStruct> w = OPJURY_CUDNN_DESCRIPTOR(Filter);
  std::shared_ptr<cudnnConvolutionStruct> window = OPJURY_CUDNN_DESCRIPTOR(Convolution);
  size_t workspace_bytes = 0;
  void* workspace = nullptr;
  void* w_data = nullptr;
  void* y_data = nullptr;
};

}  // namespace

std::vector<std::string> variant_names() {
  std::vector<std::string> names;
  for (const Algorithm& algorithm : kAlgorithms) names.emplace_back(algorithm.name);
  return names;
}

Enqueue translate_conv(Translation& translation) {
  const cudnnConvolutionFwdAlgo_t algorithm = algorithm_of(translation).forward;
  naive::Geometry geometry = translation.widened(naive::conv_geometry(translation.job.check));
  const Dims shape = image_shape(geometry.batch, geometry.channels, geometry.each(&Axis::input));
  // What one end is padded by beyond the other becomes zeros in X.
  Dims padded{geometry.batch, geometry.channels};
  Dims corner{0, 0};
  for (Axis& axis : geometry.axes) {
    const int64_t common = std::min(axis.begin, axis.end);
    padded.push_back(axis.input + std::abs(axis.begin - axis.end));
    corner.push_back(axis.begin - common);
    axis.begin = common;
  }
  if (padded != shape && checked_element_count(padded).value_or(INT64_MAX) > kMostPaddedElements)
    throw Unsupported("its uneven pads are too large to write out");
  if (padded != shape) translation.rewritings.emplace_back("uneven pads as zeros in the input");

  Convolution call(translation, geometry, padded);
  OPJURY_CUDNN(cudnnGetConvolutionForwardWorkspaceSize, handle(), call.x.get(), call.w.get(),
               call.window.get(), call.y.get(), algorithm, &call.workspace_bytes);
  call.stage(translation);
  const void* x = translation.stage(translation.job.inputs[0], shape, padded, corner);
  return call.then_bias(translation, [=, one = translation.one(), zero = translation.zero()] {
    OPJURY_CUDNN(cudnnConvolutionForward, handle(), one, call.x.get(), x, call.w.get(), call.w_data,
                 call.window.get(), algorithm, call.workspace, call.workspace_bytes, zero,
                 call.y.get(), call.y_data);
  });
}

Enqueue translate_conv_transpose(Translation& translation) {
  const std::optional<cudnnConvolutionBwdDataAlgo_t> algorithm = algorithm_of(translation).backward;
  if (!algorithm) throw Unsupported("the backward pass has no such algorithm");
  if (*algorithm == CUDNN_CONVOLUTION_BWD_DATA_ALGO_0 && size_of(translation.dtype) == 2)
    throw Unsupported("its atomic additions round each partial sum to 16 bits");
  const naive::Geometry geometry =
      translation.widened(naive::conv_transpose_geometry(translation.job.check));
  for (const Axis& axis : geometry.axes) {
    const naive::Wide room = axis.output + naive::Wide{2} * axis.begin - axis.extent().value();
    if (room < 0 || room / axis.stride + 1 != axis.input)
      throw Unsupported("it is the backward pass of no convolution with even pads");
    if (axis.begin != axis.end) translation.rewritings.emplace_back("uneven pads as even ones");
  }
  const Dims shape = image_shape(geometry.batch, geometry.channels, geometry.each(&Axis::input));

  Convolution call(translation, geometry, shape);
  OPJURY_CUDNN(cudnnGetConvolutionBackwardDataWorkspaceSize, handle(), call.w.get(), call.x.get(),
               call.window.get(), call.y.get(), *algorithm, &call.workspace_bytes);
  call.stage(translation);
  const void* x = translation.stage(translation.job.inputs[0], shape);
  return call.then_bias(translation, [=, one = translation.one(), zero = translation.zero()] {
    OPJURY_CUDNN(cudnnConvolutionBackwardData, handle(), one, call.w.get(), call.w_data,
                 call.x.get(), x, call.window.get(), *algorithm, call.workspace,
                 call.workspace_bytes, zero, call.y.get(), call.y_data);
  });
}

}  // namespace opjury::cudnn
