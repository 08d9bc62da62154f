#include "harness/targets/plugin/resolved_call.h"

#include <algorithm>

#include "harness/operators/resolution.h"
#include "harness/targets/plugin/declaration.h"

namespace opjury::harness {
namespace {

// It points into both arguments.
OpjuryAttribute named_attribute(const AttributeSpec& spec, const Attribute& value) {
  OpjuryAttribute named{.name = spec.name.c_str(), .text = ""};
  switch (spec.type) {
    case AttributeSpec::flag:
      named.type = OPJURY_ATTRIBUTE_FLAG;
      named.integer = value == Attribute(true) ? 1 : 0;
      break;
    case AttributeSpec::integer:
    case AttributeSpec::axis:
      named.type = OPJURY_ATTRIBUTE_INTEGER;
      named.integer = std::get<int64_t>(value);
      break;
    case AttributeSpec::real:
      named.type = OPJURY_ATTRIBUTE_REAL;
      named.real = std::get<double>(value);
      break;
    case AttributeSpec::choice:
      named.type = OPJURY_ATTRIBUTE_TEXT;
      named.text = std::get<std::string>(value).c_str();
      break;
    case AttributeSpec::list:
      named.type = OPJURY_ATTRIBUTE_LIST;
      named.list = std::get<Dims>(value).data();
      named.length = static_cast<int32_t>(std::get<Dims>(value).size());
      break;
  }
  return named;
}

}  // namespace

OpjuryDType dlpack_dtype(DType dtype) {
  return {dtype_info(dtype).dlpack_code, static_cast<uint8_t>(8 * size_of(dtype)), 1};
}

void TensorList::add(const TensorSpec& spec, void* data, int32_t device, bool adds_batch) {
  Dims shape = *spec.shape;
  Dims strides = strides_of(spec);
  if (adds_batch) {
    strides.insert(strides.begin(), checked_span(shape, strides).value_or(0));
    shape.insert(shape.begin(), 1);
  }
  const auto rank = static_cast<int32_t>(shape.size());
  // One block, with an entry to spare so that a scalar's pointers are not null.
  Dims& numbers = numbers_.emplace_back(std::move(shape));
  numbers.insert(numbers.end(), strides.begin(), strides.end());
  numbers.push_back(1);
  tensors_.push_back(
      {data, {device, 0}, rank, dlpack_dtype(spec.dtype), numbers.data(), &numbers[rank], 0});
}

void TensorList::reverse(size_t number, const Dims& axes, int64_t rank) {
  OpjuryTensor& tensor = tensors_.at(number);
  for (int64_t axis : axes) {
    axis += tensor.ndim - rank;
    int64_t& stride = tensor.strides[axis];
    tensor.data = static_cast<std::byte*>(tensor.data) +
                  (tensor.shape[axis] - 1) * stride * (tensor.dtype.bits / 8);
    stride = -stride;
  }
}

ResolvedCall::ResolvedCall(const Call& call, const TargetInfo& plugin)
    : outputs(outputs_to_resolve(call)) {
  is_valid = !outputs.empty();
  Resolution resolution = resolve_attributes(call, outputs, plugin.scope.invalid_calls);
  values_ = std::move(resolution.values);
  rewritings = std::move(resolution.rewritings);
  const Operator& op = operator_named(call.op);
  const Case test = case_of(call);
  if (op.spatial) describe_axes(op, test);
  fields.mode = "";
  for (const auto& [name, value] : values_) {
    const AttributeSpec& spec = *op.signature.find(name);
    if (!spec.is_default(value)) refuse_if_unread(plugin, call.op, name);
    store(spec, value);
  }
  describe_operands(op.signature, test);
  fields.op = call.op.c_str();
  fields.num_inputs = static_cast<int32_t>(call.inputs.size());
  fields.num_outputs = static_cast<int32_t>(outputs.size());
  fields.message = message;
  fields.num_attributes = static_cast<int32_t>(attributes_.size());
  fields.attributes = attributes_.data();
  fields.input_names = input_operands.names.data();
  fields.output_names = output_operands.names.data();
}

void ResolvedCall::describe_axes(const Operator& op, const Case& test) {
  const SpatialAxes axes = op.spatial->axes(test);
  is_unbatched = axes.lacks_batch();
  if (is_unbatched) rewritings.emplace_back("a batch axis added");
  fields.spatial_rank = static_cast<int32_t>(axes.count);
  for (size_t i = 0; i < test.inputs.size(); ++i) {
    if (operand_of(test, i).role == Operand::weights && std::ssize(test.shape(i)) == axes.count + 2)
      std::copy_n(test.shape(i).begin() + 2, axes.count, fields.kernel);
  }
}

void ResolvedCall::describe_operands(const Signature& signature, const Case& test) {
  const auto add = [&](NamedOperands& operands, const auto& operand) {
    operands.names.push_back(operand.name.c_str());
    operands.adds_batch.push_back(is_unbatched && Operand::is_spatial(operand.role));
  };
  for (size_t i = 0; i < test.inputs.size(); ++i) add(input_operands, operand_of(test, i));
  // A gradient's outputs stand for the inputs before dY, of which some are optional.
  const bool is_gradient = signature.inputs.back().role == Operand::gradient;
  for (size_t i = 0; i < signature.outputs.size(); ++i) {
    const Output& output = signature.outputs[i];
    if (is_gradient && i + 1 >= test.inputs.size()) break;
    if (!output.only_with.empty() && values_.at(output.only_with) != Attribute(true)) continue;
    add(output_operands, output);
    if (!is_valid)
      outputs.push_back({test.dtype(), Dims(test.shape(is_gradient ? i : 0).size(), 0)});
  }
}

void ResolvedCall::store(const AttributeSpec& spec, const Attribute& value) {
  attributes_.push_back(named_attribute(spec, value));
  for (size_t part = 0; part < spec.fields.size(); ++part) {
    const auto write = [&]<class T>(T OpjuryCall::*field) {
      if constexpr (std::is_same_v<T, int32_t>) {
        fields.*field = spec.position_of(value).value_or(value == Attribute(true) ? 1 : 0);
      } else if constexpr (std::is_arithmetic_v<T>) {
        fields.*field = std::get<T>(value);
      } else if constexpr (std::is_same_v<T, const char*>) {
        fields.*field = std::get<std::string>(value).c_str();
      } else if constexpr (std::is_array_v<T>) {
        std::copy_n(&std::get<Dims>(value)[part * fields.spatial_rank], fields.spatial_rank,
                    fields.*field);
      } else {
        fields.*field = std::get<Dims>(value).data();
        fields.list_length = static_cast<int32_t>(std::get<Dims>(value).size());
      }
    };
    std::visit(write, spec.fields[part]);
  }
}

}  // namespace opjury::harness
