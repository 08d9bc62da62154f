#include "oracles/cudnn/translation.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "oracles/values.h"

namespace opjury::cudnn {
namespace {

// What cudaMalloc gives, and a mirror keeps. Some algorithms need it.
constexpr std::align_val_t kAlignment{256};

std::shared_ptr<void> allocate_aligned(DType /*dtype*/, size_t bytes) {
  return {::operator new(bytes, kAlignment),
          [](void* memory) { ::operator delete(memory, kAlignment); }};
}

// A benchmark's tensors are large, and seldom need more than their bytes copied.
void copy_values(const Tensor& from, const Tensor& to) {
  const auto is_dense = [](const Tensor& tensor) {
    return checked_span(tensor.shape(), tensor.strides()) == tensor.size();
  };
  if (from.dtype() == to.dtype() && from.shape() == to.shape() && is_dense(to) &&
      same_layout(from.shape(), from.strides(), to.strides())) {
    std::memcpy(to.bytes(), from.bytes(), from.size() * size_of(from.dtype()));
  } else {
    write_values(read_values(from), to);
  }
}

}  // namespace

Ints narrowed(const Dims& values) {
  for (int64_t value : values) {
    if (value > INT32_MAX) throw Unsupported("cuDNN takes sizes and attributes of 32 bits");
  }
  return {values.begin(), values.end()};
}

naive::Geometry Translation::widened(naive::Geometry geometry) {
  if (geometry.axes.size() > 1) return geometry;
  rewritings.emplace_back("one spatial axis as two");
  geometry.axes.insert(geometry.axes.begin(), naive::Axis{1, 1});
  return geometry;
}

Dims image_shape(int64_t batch, int64_t channels, Dims spatial) {
  spatial.insert(spatial.begin(), {batch, channels});
  return spatial;
}

Translation::Translation(const Job& given) : job(given), dtype(given.inputs[0].dtype()) {
  const Tensor& x = job.inputs[0];
  if (job.is_oracle && size_of(dtype) == 2) dtype = DType::f32;
  is_channels_last = !job.is_oracle && x.rank() > 2 && x.shape()[1] > 1 && x.strides()[1] == 1;
  const auto is_moved = [&](const Tensor& tensor) {
    const Dims& shape = tensor.shape();
    return !same_layout(shape, tensor.strides(),
                        tensor.rank() > 2 ? strides_for(shape) : row_major_strides(shape));
  };
  if (std::ranges::any_of(job.inputs, is_moved)) rewritings.emplace_back("a strided tensor copied");
}

cudnnDataType_t Translation::data_type() const {
  if (dtype == DType::f16) return CUDNN_DATA_HALF;
  return dtype == DType::bf16 ? CUDNN_DATA_BFLOAT16 : compute_type();
}

cudnnDataType_t Translation::compute_type() const {
  return dtype == DType::f64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
}

const void* Translation::one() const {
  static constexpr double kDouble = 1;
  static constexpr float kFloat = 1;
  return dtype == DType::f64 ? static_cast<const void*>(&kDouble) : &kFloat;
}

const void* Translation::zero() const {
  static constexpr double kInEitherType = 0;
  return &kInEitherType;
}

Dims Translation::strides_for(const Dims& shape) const {
  return is_channels_last ? strides_in_order(shape, channels_last_order(std::ssize(shape), 1))
                          : row_major_strides(shape);
}

TensorDescriptor Translation::describe(const Dims& shape) const {
  if (checked_element_count(shape).value_or(INT64_MAX) > INT32_MAX)
    throw Unsupported("cuDNN takes tensors of under 2^31 elements");
  TensorDescriptor descriptor = OPJURY_CUDNN_DESCRIPTOR(Tensor);
  OPJURY_CUDNN(cudnnSetTensorNdDescriptor, descriptor.get(), data_type(), shape.size(),
               narrowed(shape).data(), narrowed(strides_for(shape)).data());
  return descriptor;
}

Tensor Translation::host_buffer(const Dims& shape, int byte) const {
  Tensor buffer = Tensor::empty(dtype, shape, strides_for(shape), allocate_aligned);
  std::memset(buffer.bytes(), byte, buffer.size() * size_of(dtype));
  return buffer;
}

void* Translation::stage(const Tensor& input, const Dims& shape, const Dims& padded,
                         const Dims& corner) {
  const Tensor buffer = host_buffer(padded.empty() ? shape : padded, 0);
  const Tensor copy = buffer.as_strided(
      shape, buffer.strides(),
      std::inner_product(corner.begin(), corner.end(), buffer.strides().begin(), int64_t{0}));
  copy_values(input, copy);
  copies_.emplace_back(copy, input);
  return job.mirror(buffer);
}

void* Translation::stage_output(const Dims& shape) {
  return job.mirror(copies_.emplace_back(host_buffer(shape, 0xFF), job.output).first);
}

Work Translation::work(Enqueue enqueue) const {
  return {std::move(enqueue),
          [copies = copies_, copy_back = job.copy_back] {
            copy_back();
            for (const auto& [copy, original] : copies) copy_values(copy, original);
          },
          rewritings};
}

}  // namespace opjury::cudnn
