#include "harness/operators/resolution.h"

#include "harness/operators/calls.h"

namespace opjury::harness {
namespace {

constexpr const char* kTooBroken = "the call is too broken to resolve";

// The attribute in one form, however the call wrote it.
Attribute plain_value(const naive::Checker& check, const AttributeSpec& spec, int64_t spatial_rank,
                      std::span<const TensorSpec> outputs) {
  if (spec.type == AttributeSpec::flag) return check.flag(spec.name);
  if (spec.type == AttributeSpec::real) return check.number(spec.name);
  if (spec.type == AttributeSpec::choice) return check.choice(spec.name);
  if (spec.type == AttributeSpec::axis && !outputs.empty())
    return check.axis(check.integer(spec.name), outputs[0].shape->size());
  return spec.per_axis > 0 ? check.list(spec.name, spec.per_axis * spatial_rank)
                           : check.attribute(spec.name);
}

}  // namespace

std::vector<TensorSpec> outputs_to_resolve(const Call& call) try {
  return outputs_of(call);
} catch (const naive::MalformedCall&) {
  throw Unsupported(kTooBroken);
} catch (const InvalidCall&) {
  return {};
}

Resolution resolve_attributes(const Call& call, std::span<const TensorSpec> outputs,
                              bool is_validated) try {
  const Operator& op = operator_named(call.op);
  const naive::Checker check = op.signature.read(call);
  const Case test = case_of(call);
  const int64_t spatial_rank = op.spatial ? op.spatial->axes(test).count : 0;
  check.require(!op.spatial || (spatial_rank >= 1 && spatial_rank <= 3),
                "there are 1 to 3 spatial dimensions");
  ResolvedAttributes resolved{test, outputs, is_validated};
  for (const AttributeSpec& spec : op.signature.attributes) {
    if (spec.presence != AttributeSpec::optional || check.has(spec.name))
      resolved.values[spec.name] = plain_value(check, spec, spatial_rank, outputs);
  }
  const Attributes written = resolved.values;
  op.resolve(resolved);
  Resolution resolution{std::move(resolved.values), {}};
  // What was worked into another attribute is back at its default.
  const Call bare{call.op, {}, call.inputs};
  for (const AttributeSpec& spec : op.signature.attributes) {
    if (spec.presence == AttributeSpec::defaulted && !resolution.values.contains(spec.name))
      resolution.values[spec.name] =
          plain_value(op.signature.read(bare), spec, spatial_rank, outputs);
  }
  for (const auto& [name, value] : written) {
    if (!check.has(name) || has_default_value(test, name)) continue;
    const bool is_kept = resolution.values.contains(name) && resolution.values.at(name) == value;
    if (!is_kept) resolution.rewritings.push_back(name + " worked out");
    if (op.signature.find(name)->type == AttributeSpec::axis && value != check.attribute(name))
      resolution.rewritings.emplace_back("a negative axis counted from 0");
  }
  return resolution;
} catch (const InvalidCall&) {
  throw Unsupported(kTooBroken);
}

}  // namespace opjury::harness
