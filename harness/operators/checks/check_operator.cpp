// The registered operator that stands for a check.

#include <fmt/format.h>

#include "harness/operators/checks/check.h"
#include "harness/operators/registry.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

Signature signature_of(const Check& check) {
  const CheckDefinition& definition = check.definition;
  DTypeSet any;
  for (DType dtype : kAllDTypes) {
    if (!is_complex(dtype)) any.insert(dtype);
  }
  DTypeSet tried = check.search.dtypes.empty() ? any : DTypeSet();
  for (DType dtype : check.search.dtypes) tried.insert(dtype);
  Signature signature{definition.name, {tried}, {}};
  const auto own_type = [&](DTypeSet dtypes) {
    signature.dtypes.push_back(dtypes);
    return signature.dtypes.size() - 1;
  };
  for (const DeclaredTensor& tensor : definition.tensors) {
    signature.inputs.push_back({.name = tensor.name,
                                .type = tensor.dtype ? own_type({*tensor.dtype}) : 0,
                                .may_be_overwritten = tensor.is_mutated});
  }
  if (definition.has_gradients()) {
    // PyTorch hands a backward pass gradients that nothing else will use.
    signature.inputs.push_back({.name = "a drawn gradient",
                                .count = Operand::one_or_more,
                                .type = Operand::kAnyType,
                                .may_be_overwritten = true});
    signature.attributes.push_back({kSeededOutputs, AttributeSpec::list, AttributeSpec::required});
  }
  if (definition.has_batch())
    signature.attributes.push_back({kBatchAxes, AttributeSpec::list, AttributeSpec::required});
  for (const std::string& name : check.size_names)
    signature.attributes.push_back({name, AttributeSpec::integer, AttributeSpec::required});
  for (const auto& [name, expression] : definition.numbers) {
    if (signature.find(name) == nullptr)
      signature.attributes.push_back({name, AttributeSpec::integer, AttributeSpec::required});
  }
  for (const auto& [name, texts] : definition.choices)
    signature.attributes.push_back(
        {.name = name, .type = AttributeSpec::choice, .usual = texts.front(), .choices = texts});
  return signature;
}

naive::Oracle oracle_of(Check& check) {
  return {[&](const naive::Checker& call) {
            return check.recording_of(call.call)->program.output_specs();
          },
          [&](const naive::Checker& call, naive::Inputs inputs, const naive::Specs&) {
            return check.compute(call.call, inputs);
          },
          [&](const naive::Checker& call) {
            const Recordings::Shared recording = check.recording_of(call.call);
            const int64_t last = element_count(*recording->program.output_specs().back().shape);
            return recording->program.work() / static_cast<double>(std::max<int64_t>(last, 1));
          }};
}

bool settle_quietly(Check& check, Case& test) try {
  return check.settle(test);
} catch (const InvalidCall&) {
  return false;
}

std::vector<Extent> extents_in(Check& check, const Case& test) {
  std::vector<Extent> extents;
  for (const std::string& name : check.size_names) {
    // The least that a size may be is no need.
    const auto& least = check.definition.least_sizes;
    const bool is_least =
        value_at(test, Site::entry(name)) == (least.contains(name) ? least.at(name) : 1);
    add_extent(extents, test, {name, is_least ? 0 : 1, ExtentRole::length}, {Site::entry(name)});
  }
  const Dims* batch = test.find<Dims>(kBatchAxes);
  for (int64_t axis = 0; batch != nullptr && axis < std::ssize(*batch); ++axis)
    add_extent(extents, test, {"batch", 2, ExtentRole::batch}, {Site::entry(kBatchAxes, axis)});
  for (Extent& extent : extents) extent.settle = std::bind_front(settle_quietly, std::ref(check));
  return extents;
}

// Without the first batch axis, or with it folded into the next.
std::vector<Case> with_fewer_batch_axes(const Case& test) {
  const Dims* batch = test.find<Dims>(kBatchAxes);
  if (batch == nullptr || batch->empty()) return {};
  std::vector<Case> forms(batch->size() > 1 ? 2 : 1, test);
  for (Case& form : forms) drop_entry(form, kBatchAxes, 0);
  if (batch->size() > 1) forms.back().find<Dims>(kBatchAxes)->front() *= batch->front();
  return forms;
}

// rms_norm(x=f32[2,1025], w=f32[1025], eps=1e-05) at D = 1025
std::string call_line(const Check& check, const Case& test) {
  const CheckDefinition& definition = check.definition;
  const Dims* seeded = test.find<Dims>(kSeededOutputs);
  std::vector<std::string> arguments;
  for (size_t i = 0; i < test.inputs.size(); ++i) {
    const size_t declared = definition.tensors.size();
    const TensorSpec& spec = test.inputs[i].spec;
    if (i >= declared && spec.strides.empty()) continue;
    arguments.push_back(fmt::format(
        "{}={}{}",
        i < declared ? definition.tensors[i].name
                     : fmt::format("grad of output {}", seeded->at(i - declared)),
        spec_text(spec),
        spec.strides.empty() ? "" : fmt::format("{{{}}}", fmt::join(spec.strides, ","))));
  }
  for (const auto& [name, texts] : definition.choices)
    arguments.push_back(
        name + "=" +
        (test.attrs.contains(name) ? attribute_text(test.attrs.at(name)) : texts.front()));
  std::vector<std::string> sizes;
  for (const std::string& name : check.size_names)
    sizes.push_back(name + " = " + attribute_text(test.attrs.at(name)));
  return fmt::format("{}({}){}{}", test.op.substr(0, test.op.rfind('.')), join(arguments, ", "),
                     sizes.empty() ? "" : " at ", join(sizes, ", "));
}

// Those of all operators that the generator of checks never draws.
std::vector<std::string> impossible_features(const CheckDefinition& definition) {
  std::vector<std::string> names{"exact fill", "real fill", "empty input", "channels-last input"};
  if (!definition.takes_special) names.emplace_back("special fill");
  if (definition.layouts_of(0) != Strides::strided) names.emplace_back("permuted input");
  if (definition.layouts_of(0) == Strides::row_major)
    names.insert(names.end(), {"gapped input", "overlapping input", "odd size-1 strides"});
  if (definition.layouts == Strides::row_major) names.emplace_back("later input strided");
  return names;
}

}  // namespace

const Operator& add_check(const std::shared_ptr<Check>& check) {
  Check& own = *check;
  Operator op{.signature = signature_of(own), .oracle = oracle_of(own)};
  op.drawing.adapt_fill = [&own](const Case& test, size_t input, Values& values) {
    own.domain_of(test.attrs, input, values.dtype).adapt(test.fill.seed, input, values);
  };
  op.editing = {std::bind_front(extents_in, std::ref(own)), with_fewer_batch_axes};
  op.editing.settle = std::bind_front(settle_quietly, std::ref(own));
  op.features.impossible = impossible_features(own.definition);
  op.line = std::bind_front(call_line, std::cref(own));
  op.check = check;
  add_operator(std::move(op));
  return operators().back();
}

}  // namespace opjury::harness
