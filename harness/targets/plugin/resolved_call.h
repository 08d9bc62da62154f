#pragma once

#include <vector>

#include "harness/operators/calls.h"
#include "harness/targets/target.h"
#include "ops/tensor.h"

namespace opjury::harness {

OpjuryDType dlpack_dtype(DType dtype);

// DLPack tensors, and the sizes and strides that they point to.
class TensorList {
 public:
  // With `adds_batch`, the tensor gets a leading axis of size 1.
  void add(const TensorSpec& spec, void* data, int32_t device, bool adds_batch);
  // Makes these strides of a tensor negative. `rank` is the one that it had without an added batch.
  void reverse(size_t number, const Dims& axes, int64_t rank);
  const OpjuryTensor* data() const { return tensors_.data(); }

 private:
  std::vector<Dims> numbers_;
  std::vector<OpjuryTensor> tensors_;
};

// The inputs or the outputs of one call.
struct NamedOperands {
  std::vector<const char*> names;
  // It lacks the batch axis that the plugin is shown.
  std::vector<bool> adds_batch;
};

// A call with its attributes and names as a plugin gets them. Its tensors are the caller's to set.
class ResolvedCall {
 public:
  // Throws Unsupported for a call too broken to resolve, or with what the plugin would not read.
  ResolvedCall(const Call& call, const TargetInfo& plugin);
  ResolvedCall(const ResolvedCall&) = delete;
  ResolvedCall& operator=(const ResolvedCall&) = delete;

  OpjuryCall fields{};
  bool is_valid = false;
  // Empty stand-ins where the call is invalid.
  std::vector<TensorSpec> outputs;
  bool is_unbatched = false;
  NamedOperands input_operands;
  NamedOperands output_operands;
  // What was worked out for the plugin, which so need not handle it.
  std::vector<std::string> rewritings;
  char message[OPJURY_MESSAGE_SIZE] = {};

 private:
  void describe_axes(const Operator& op, const Case& test);
  void describe_operands(const Signature& signature, const Case& test);
  void store(const AttributeSpec& spec, const Attribute& value);

  // What `fields` points into.
  Attributes values_;
  std::vector<OpjuryAttribute> attributes_;
};

}  // namespace opjury::harness
