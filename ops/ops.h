#pragma once

// The typed API. Each function describes a call, which can then be inferred, run or planned:
//
//   Tensor y = ops::conv(x, w, {.pads = {1, 1, 1, 1}}).run();
//   ops::max_pool(y, {.kernel_shape = {2, 2}}).run_into(pooled);
//
// An empty list among the options takes its default. Errors are thrown as InvalidCall.

#include <optional>
#include <vector>

#include "ops/enums.h"
#include "ops/run.h"

namespace opjury::ops {

class [[nodiscard]] Operation {
 public:
  Operation(std::string op, Attributes attrs, std::vector<Tensor> inputs)
      : op_(std::move(op)), attrs_(std::move(attrs)), inputs_(std::move(inputs)) {}

  const std::vector<Tensor>& inputs() const { return inputs_; }
  std::vector<TensorSpec> infer() const;

  // Allocates the outputs. run() gives the first of them.
  Tensor run(const Context& context = {}) const;
  std::vector<Tensor> run_all(const Context& context = {}) const;

  // Writes to the caller's outputs, as ops::run describes.
  void run_into(Tensor& output, const Context& context = {}) const;
  void run_into(std::vector<Tensor>& outputs, const Context& context = {}) const;

  Plan plan(std::vector<Tensor>& outputs, const Context& context = {}) const;

 private:
  std::string op_;
  Attributes attrs_;
  std::vector<Tensor> inputs_;
};

struct ConvOptions {
  Dims strides{};
  Dims dilations{};
  Dims pads{};
  AutoPad auto_pad = AutoPad::notset;
  int64_t group = 1;
  std::optional<Tensor> bias{};
};
Operation conv(const Tensor& x, const Tensor& weights, const ConvOptions& options = {});

struct ConvTransposeOptions {
  Dims strides{};
  Dims dilations{};
  Dims pads{};
  AutoPad auto_pad = AutoPad::notset;
  int64_t group = 1;
  Dims output_padding{};
  Dims output_shape{};
  std::optional<Tensor> bias{};
};
Operation conv_transpose(const Tensor& x, const Tensor& weights,
                         const ConvTransposeOptions& options = {});

struct MaxPoolOptions {
  Dims kernel_shape{};
  Dims strides{};
  Dims dilations{};
  Dims pads{};
  AutoPad auto_pad = AutoPad::notset;
  bool ceil_mode = false;
  bool return_indices = false;
};
Operation max_pool(const Tensor& x, const MaxPoolOptions& options);

struct AvgPoolOptions {
  Dims kernel_shape{};
  Dims strides{};
  Dims dilations{};
  Dims pads{};
  AutoPad auto_pad = AutoPad::notset;
  bool ceil_mode = false;
  bool count_include_pad = false;
  std::optional<int64_t> divisor_override{};
};
Operation avg_pool(const Tensor& x, const AvgPoolOptions& options);

Operation adaptive_avg_pool(const Tensor& x, const Dims& output_size);
Operation concat(std::vector<Tensor> inputs, int64_t axis);
Operation stack(std::vector<Tensor> inputs, int64_t axis);
Operation gemm(const Tensor& a, const Tensor& b);
Operation dot(const Tensor& a, const Tensor& b);
Operation activation(const Tensor& x, Activation mode, std::optional<double> alpha = {});
Operation abs(const Tensor& x);

// run() gives a view of `x` where its strides allow one.
Operation reshape(const Tensor& x, const Dims& shape, bool allowzero = false);

Operation index_select(const Tensor& x, const Tensor& index, int64_t axis);
Operation reflection_pad(const Tensor& x, const Dims& pads);
Operation reduce_max(const Tensor& x);
Operation reduce_min(const Tensor& x);

struct VarMeanOptions {
  Dims axes{};
  double correction = 1;
  bool keepdims = false;
};
// Outputs: the variance, then the mean.
Operation var_mean(const Tensor& x, const VarMeanOptions& options = {});

Operation inverse(const Tensor& x);

// Outputs: the eigenvalues, ascending, then the eigenvectors as columns.
Operation eigh(const Tensor& x, Triangle uplo = Triangle::lower);

Operation bernoulli(const Tensor& probabilities, int64_t seed = 0);

}  // namespace opjury::ops
