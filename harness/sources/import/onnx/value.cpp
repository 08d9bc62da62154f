#include "harness/sources/import/onnx/value.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>

#include "harness/case/case.h"
#include "ops/error.h"
#include "ops/text.h"

namespace opjury::onnx_import {
namespace {

using Tensor = onnx::TensorProto;

std::string external_bytes(const Tensor& tensor, const std::filesystem::path& folder, size_t size) {
  std::map<std::string, std::string> entries;
  for (const auto& entry : tensor.external_data()) entries[entry.key()] = entry.value();
  const std::filesystem::path name = std::filesystem::path(entries["location"]).lexically_normal();
  // The format keeps data within the model's folder.
  std::error_code unreachable;
  if (name.is_absolute() || name.string().starts_with("..") ||
      !std::filesystem::is_regular_file(folder / name, unreachable))
    return "";
  std::ifstream file(folder / name, std::ios::binary);
  std::string bytes(size, '\0');
  file.seekg(std::strtoll(entries["offset"].c_str(), nullptr, 10)).read(bytes.data(), size);
  return file ? bytes : "";
}

template <class T, class List>
Numbers stored_numbers(const Tensor& tensor, const List& list, const std::filesystem::path& folder,
                       int64_t count) {
  const std::string bytes = tensor.data_location() == Tensor::EXTERNAL
                                ? external_bytes(tensor, folder, count * sizeof(T))
                                : tensor.raw_data();
  Numbers numbers(list.begin(), list.end());
  for (size_t at = 0; at + sizeof(T) <= bytes.size(); at += sizeof(T)) {
    T number;
    std::memcpy(&number, &bytes[at], sizeof(T));
    numbers.push_back(number);
  }
  return numbers;
}

Numbers numbers_in(const Tensor& tensor, const std::filesystem::path& folder, int64_t count) {
  switch (tensor.data_type()) {
    case Tensor::INT64: return stored_numbers<int64_t>(tensor, tensor.int64_data(), folder, count);
    case Tensor::INT32: return stored_numbers<int32_t>(tensor, tensor.int32_data(), folder, count);
    case Tensor::BOOL: return stored_numbers<uint8_t>(tensor, tensor.int32_data(), folder, count);
    case Tensor::FLOAT: return stored_numbers<float>(tensor, tensor.float_data(), folder, count);
    case Tensor::DOUBLE: return stored_numbers<double>(tensor, tensor.double_data(), folder, count);
    default: return {};
  }
}

}  // namespace

std::optional<Dims> bounded(Dims shape) {
  for (int64_t& size : shape) size = std::max(size, kUnknown);
  return std::ssize(shape) <= harness::kMaxRank ? std::optional(shape) : std::nullopt;
}

bool Value::has_sizes() const { return shape && std::ranges::count(*shape, kUnknown) == 0; }

bool Value::is_small() const {
  return has_sizes() && checked_element_count(*shape).value_or(INT64_MAX) <= kMostNumbers;
}

bool Value::is_real() const {
  return type == Tensor::FLOAT || type == Tensor::DOUBLE || type == Tensor::FLOAT16 ||
         type == Tensor::BFLOAT16;
}

std::optional<Dims> Value::integers() const {
  const auto fits = [](Number number) { return number >= INT64_MIN && number <= INT64_MAX; };
  if (!numbers || !std::ranges::all_of(*numbers, fits)) return std::nullopt;
  return Dims(numbers->begin(), numbers->end());
}

TensorSpec Value::spec() const {
  static const std::map<int32_t, DType> kDTypes = {
      {Tensor::DOUBLE, DType::f64},    {Tensor::FLOAT, DType::f32},
      {Tensor::FLOAT16, DType::f16},   {Tensor::BFLOAT16, DType::bf16},
      {Tensor::INT64, DType::i64},     {Tensor::INT32, DType::i32},
      {Tensor::INT8, DType::i8},       {Tensor::UINT8, DType::u8},
      {Tensor::COMPLEX64, DType::c64}, {Tensor::COMPLEX128, DType::c128}};
  if (!has_sizes() || type == Tensor::UNDEFINED) throw UnknownShape("an input's shape is unknown");
  if (kDTypes.contains(type)) return {kDTypes.at(type), shape};
  throw Unsupported("there is no dtype " + (Tensor::DataType_IsValid(type)
                                                ? lowercase(Tensor::DataType_Name(type))
                                                : "for type " + std::to_string(type)));
}

Value integer_list(const Dims& integers) {
  return {Tensor::INT64, Dims{std::ssize(integers)}, Numbers(integers.begin(), integers.end())};
}

Value value_of(const Tensor& tensor, const std::filesystem::path& folder) {
  Value value{tensor.data_type(), bounded({tensor.dims().begin(), tensor.dims().end()})};
  if (!value.is_small()) return value;
  Numbers numbers = numbers_in(tensor, folder, element_count(*value.shape));
  if (std::ssize(numbers) == element_count(*value.shape)) value.numbers = std::move(numbers);
  return value;
}

Value value_of(const onnx::TypeProto& type) {
  Value value{type.tensor_type().elem_type()};
  if (!type.tensor_type().has_shape()) return value;
  Dims shape;
  for (const auto& size : type.tensor_type().shape().dim())
    shape.push_back(size.has_dim_value() ? size.dim_value() : kUnknown);
  value.shape = bounded(shape);
  return value;
}

onnx::TypeProto type_proto(const Value& value) {
  onnx::TypeProto type;
  type.mutable_tensor_type()->set_elem_type(value.type);
  if (!value.shape) return type;
  onnx::TensorShapeProto& shape = *type.mutable_tensor_type()->mutable_shape();
  for (int64_t size : *value.shape) {
    auto& dim = *shape.add_dim();
    if (size != kUnknown) dim.set_dim_value(size);
  }
  return type;
}

std::optional<Tensor> tensor_proto(const Value& value) {
  if (!value.integers()) return std::nullopt;
  Tensor tensor;
  tensor.set_data_type(value.type);
  for (int64_t size : *value.shape) tensor.add_dims(size);
  for (Number number : *value.numbers) {
    switch (value.type) {
      case Tensor::INT64: tensor.add_int64_data(static_cast<int64_t>(number)); break;
      case Tensor::FLOAT: tensor.add_float_data(static_cast<float>(number)); break;
      case Tensor::DOUBLE: tensor.add_double_data(static_cast<double>(number)); break;
      default: tensor.add_int32_data(static_cast<int32_t>(static_cast<int64_t>(number)));
    }
  }
  return tensor;
}

}  // namespace opjury::onnx_import
