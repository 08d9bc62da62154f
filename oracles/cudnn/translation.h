#pragma once

#include "oracles/cudnn/cudnn.h"
#include "oracles/cudnn/library.h"
#include "oracles/naive/windows.h"

namespace opjury::cudnn {

using Ints = std::vector<int>;
using TensorDescriptor = std::shared_ptr<cudnnTensorStruct>;
using Enqueue = std::function<void()>;

// Throws Unsupported past 32 bits.
Ints narrowed(const Dims& values);

Dims image_shape(int64_t batch, int64_t channels, Dims spatial);

// One job on its way to cuDNN: the dtype and layout of its copies, and the copies themselves.
class Translation {
 public:
  explicit Translation(const Job& given);

  cudnnDataType_t data_type() const;
  cudnnDataType_t compute_type() const;
  // The factors of a result and of what its output held, in the compute type.
  const void* one() const;
  const void* zero() const;

  // With a batch axis and two or three spatial ones, as cuDNN wants.
  naive::Geometry widened(naive::Geometry geometry);
  TensorDescriptor describe(const Dims& shape) const;

  // A copy of an input as `shape`, on the device. With `padded`, it lies at `corner` among zeros.
  void* stage(const Tensor& input, const Dims& shape, const Dims& padded = {},
              const Dims& corner = {});
  // It starts as NaNs.
  void* stage_output(const Dims& shape);

  // The inputs go back too, so that a write to one is seen.
  Work work(Enqueue enqueue) const;

  const Job& job;
  DType dtype;
  bool is_channels_last = false;
  std::vector<std::string> rewritings;

 private:
  Dims strides_for(const Dims& shape) const;
  Tensor host_buffer(const Dims& shape, int byte) const;

  // Each copy on the host, and the job's tensor that it stands for.
  std::vector<std::pair<Tensor, Tensor>> copies_;
};

using Translate = Enqueue(Translation& translation);
Translate translate_conv, translate_conv_transpose, translate_max_pool, translate_avg_pool,
    translate_adaptive_avg_pool, translate_activation, translate_reduce_max, translate_reduce_min;

}  // namespace opjury::cudnn
