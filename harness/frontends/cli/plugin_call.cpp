#include "harness/frontends/cli/plugin_call.h"

#include <nlohmann/json.hpp>

#include "harness/targets/plugin/resolved_call.h"

namespace opjury::harness {
namespace {

Json attribute_json(const OpjuryAttribute& attribute) {
  switch (attribute.type) {
    case OPJURY_ATTRIBUTE_FLAG: return attribute.integer != 0;
    case OPJURY_ATTRIBUTE_INTEGER: return attribute.integer;
    case OPJURY_ATTRIBUTE_REAL: return attribute.real;
    case OPJURY_ATTRIBUTE_TEXT: return attribute.text;
    default: return Dims(attribute.list, attribute.list + attribute.length);
  }
}

Json operands_json(const NamedOperands& operands) {
  return {{"names", operands.names}, {"adds_batch", operands.adds_batch}};
}

}  // namespace

Json plugin_call(const Problem& problem, const TargetInfo& info) {
  const ResolvedCall resolved(problem.call, info);
  const OpjuryCall& call = resolved.fields;
  const auto axes = [&](const int64_t* entries) {
    return Dims(entries, entries + call.spatial_rank);
  };
  const Layout layout = info.scope.layout_of(problem.call.inputs).value_or(Layout::row_major);
  Json outputs = Json::array();
  for (size_t i = 0; i < resolved.outputs.size(); ++i) {
    const TensorSpec& spec = resolved.is_valid ? problem.outputs[i] : resolved.outputs[i];
    outputs.push_back(
        {{"dtype", name_of(spec.dtype)},
         {"shape", *spec.shape},
         {"strides", i < problem.out_buffers.size() ? problem.out_buffers[i].strides
                                                    : dense_strides(*spec.shape, layout)}});
  }
  Json attributes = Json::object();
  for (const OpjuryAttribute& attribute : std::span(call.attributes, call.num_attributes))
    attributes[attribute.name] = attribute_json(attribute);
  return {{"outputs", outputs},
          {"input_operands", operands_json(resolved.input_operands)},
          {"output_operands", operands_json(resolved.output_operands)},
          {"attributes", attributes},
          {"fields",
           {{"spatial_rank", call.spatial_rank},
            {"kernel", axes(call.kernel)},
            {"strides", axes(call.strides)},
            {"dilations", axes(call.dilations)},
            {"pads_begin", axes(call.pads_begin)},
            {"pads_end", axes(call.pads_end)},
            {"output_padding", axes(call.output_padding)},
            {"output_size", axes(call.output_size)},
            {"group", call.group},
            {"divisor_override", call.divisor_override},
            {"ceil_mode", call.ceil_mode},
            {"count_include_pad", call.count_include_pad},
            {"return_indices", call.return_indices},
            {"axis", call.axis},
            {"list", Dims(call.list, call.list + call.list_length)},
            {"allowzero", call.allowzero},
            {"keepdims", call.keepdims},
            {"upper", call.upper},
            {"mode", call.mode},
            {"alpha", call.alpha},
            {"correction", call.correction},
            {"seed", call.seed}}}};
}

}  // namespace opjury::harness
