// activation, reduce_max and reduce_min, on X as one row.

#include "oracles/naive/naive.h"

#include "oracles/cudnn/translation.h"

namespace opjury::cudnn {
namespace {

Enqueue translate_reduction(Translation& translation, cudnnReduceTensorOp_t op) {
  const auto reduction = OPJURY_CUDNN_DESCRIPTOR(ReduceTensor);
  OPJURY_CUDNN(cudnnSetReduceTensorDescriptor, reduction.get(), op, translation.compute_type(),
               CUDNN_PROPAGATE_NAN, CUDNN_REDUCE_TENSOR_NO_INDICES, CUDNN_32BIT_INDICES);
  const Dims row{1, 1, 1, translation.job.inputs[0].size()};
  const Dims scalar{1, 1, 1, 1};
  const TensorDescriptor x = translation.describe(row);
  const TensorDescriptor y = translation.describe(scalar);
  size_t bytes = 0;
  OPJURY_CUDNN(cudnnGetReductionWorkspaceSize, handle(), reduction.get(), x.get(), y.get(), &bytes);
  void* workspace = translation.job.workspace(bytes);
  const void* x_data = translation.stage(translation.job.inputs[0], row);
  void* y_data = translation.stage_output(scalar);
  return [=, one = translation.one(), zero = translation.zero()] {
    OPJURY_CUDNN(cudnnReduceTensor, handle(), reduction.get(), nullptr, 0, workspace, bytes, one,
                 x.get(), x_data, zero, y.get(), y_data);
  };
}

}  // namespace

Enqueue translate_activation(Translation& translation) {
  const std::string mode = translation.job.check.choice("mode");
  const double alpha = naive::activation_alpha(translation.job.check);
  if (mode == "leaky_relu") throw Unsupported("cudnnActivationForward has no leaky_relu");
  const cudnnActivationMode_t function = mode == "relu"      ? CUDNN_ACTIVATION_RELU
                                         : mode == "elu"     ? CUDNN_ACTIVATION_ELU
                                         : mode == "sigmoid" ? CUDNN_ACTIVATION_SIGMOID
                                                             : CUDNN_ACTIVATION_TANH;
  const auto activation = OPJURY_CUDNN_DESCRIPTOR(Activation);
  OPJURY_CUDNN(cudnnSetActivationDescriptor, activation.get(), function, CUDNN_PROPAGATE_NAN,
               alpha);
  const Dims row{1, 1, 1, translation.job.inputs[0].size()};
  const TensorDescriptor both = translation.describe(row);
  const void* x = translation.stage(translation.job.inputs[0], row);
  void* y = translation.stage_output(row);
  return [=, one = translation.one(), zero = translation.zero()] {
    OPJURY_CUDNN(cudnnActivationForward, handle(), activation.get(), one, both.get(), x, zero,
                 both.get(), y);
  };
}

Enqueue translate_reduce_max(Translation& translation) {
  return translate_reduction(translation, CUDNN_REDUCE_TENSOR_MAX);
}

Enqueue translate_reduce_min(Translation& translation) {
  return translate_reduction(translation, CUDNN_REDUCE_TENSOR_MIN);
}

}  // namespace opjury::cudnn
