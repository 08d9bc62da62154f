#pragma once

// What is known of a tensor in a model, without running it.

#include <onnx/onnx_pb.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/sources/import/collector.h"
#include "ops/call.h"
#include "ops/error.h"

namespace opjury::onnx_import {

// Wide enough for any int64. NaN stands for an element that is not known.
using Number = long double;
using Numbers = std::vector<Number>;

// Only tensors this small have their elements followed: enough for any shape, pad or scale.
inline constexpr int64_t kMostNumbers = 256;

// A call would be a case if more were known of its inputs.
class UnknownShape : public Unsupported {
 public:
  using Unsupported::Unsupported;
};

// What a DequantizeLinear was given.
struct Dequantised {
  TensorSpec bytes;
  // Nothing where the whole tensor has one scale.
  std::optional<int64_t> scale_axis;
};

struct Value {
  int32_t type = onnx::TensorProto::UNDEFINED;
  // Nothing for an unknown rank. A size may be kUnknown.
  std::optional<Dims> shape{};
  std::optional<Numbers> numbers{};
  // Of a sequence, which has no shape itself.
  std::shared_ptr<const std::vector<Value>> items{};
  // Why its sizes, or the elements that sizes are computed from, are unknown; for the user to read.
  std::string cause{};
  // Set where its elements depend on the model's data. It names the input, if that is only one,
  // and small.
  std::optional<std::string> source{};
  std::optional<Dequantised> dequantised{};
  // Of a product of two such tensors: the call of bytes that a QuantizeLinear would complete.
  std::shared_ptr<const harness::Translation> quantised_product{};

  bool has_type() const { return type != onnx::TensorProto::UNDEFINED; }
  bool has_sizes() const;
  bool is_small() const;
  bool is_real() const;
  // Nothing unless each element is known.
  std::optional<Dims> integers() const;
  // Throws Unsupported where its sizes are unknown, or its type is no dtype.
  TensorSpec spec() const;
};

// With negative sizes unknown. Nothing for a rank past the limit.
std::optional<Dims> bounded(Dims shape);

Value integer_list(const Dims& integers);

// A small tensor's external data is read from `folder`, if it is there.
Value value_of(const onnx::TensorProto& tensor, const std::filesystem::path& folder);
// A symbolic size is unknown.
Value value_of(const onnx::TypeProto& type);

onnx::TypeProto type_proto(const Value& value);
// Nothing unless each element is known.
std::optional<onnx::TensorProto> tensor_proto(const Value& value);

}  // namespace opjury::onnx_import
