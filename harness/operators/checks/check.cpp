#include "harness/operators/checks/check.h"

#include <algorithm>

#include "oracles/balls/balls.h"

namespace opjury::harness {
namespace {

// Of Program::work, for each element of an input.
constexpr double kInputWork = 4;

bool has_layout(const TensorSpec& spec, Strides layouts, bool may_overlap) {
  if (spec.strides.empty()) return true;
  if (layouts == Strides::row_major) return spec.strides == row_major_strides(*spec.shape);
  return (layouts == Strides::strided || spec.strides.back() == 1) &&
         (may_overlap || !overlaps_itself(*spec.shape, spec.strides));
}

bool has_declared_layout(const CheckDefinition& definition, size_t input, const TensorSpec& spec) {
  return has_layout(spec, definition.layouts_of(input),
                    input >= definition.tensors.size() || definition.tensors[input].may_overlap());
}

void refit_input(const CheckDefinition& definition, size_t position, const TensorSpec& wanted,
                 Input& input) {
  const Dims& shape = *wanted.shape;
  if (!input.spec.shape || input.spec.shape->size() < shape.size()) input = {wanted};
  while (input.spec.shape->size() > shape.size()) drop_axis(input, 0);
  // Indices and ranges depend on the sizes, so their values are drawn again.
  if (input.spec.dtype != wanted.dtype || (is_integer(wanted.dtype) && input.spec.shape != shape))
    input.data.reset();
  input.spec.dtype = wanted.dtype;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (input.spec.shape->at(axis) != shape[axis]) resize_axis(input, axis, shape[axis]);
  }
  if (!has_declared_layout(definition, position, input.spec)) input.spec.strides.clear();
}

double input_work(const Call& call) {
  double elements = 0;
  for (const TensorSpec& input : call.inputs)
    elements += static_cast<double>(
        checked_element_count(input.shape.value_or(Dims())).value_or(INT64_MAX));
  return kInputWork * elements;
}

void require_small_inputs(const Call& call) {
  if (input_work(call) > kMostCheckWork)
    throw InvalidCall(kSmallEnough, "its inputs alone are too large");
}

}  // namespace

Check::Check(CheckDefinition declared, CheckSearch tried, std::unique_ptr<LiveReference> reference,
             Filler fill)
    : definition(std::move(declared)),
      search(std::move(tried)),
      fill_(fill),
      recordings_(std::move(reference)) {}

Domain Check::domain_of(const Attributes& sizes, size_t input, DType dtype) const {
  static const DeclaredTensor kGradient{};
  const bool is_declared = input < definition.tensors.size();
  return {is_declared ? definition.tensors[input] : kGradient, dtype, sizes,
          is_declared && definition.takes_special};
}

std::optional<std::vector<Dims>> Check::declared_shapes(const Attributes& attrs, DType dtype) {
  Call sizes{definition.name};
  int64_t least = 1;
  for (const std::string& name : size_names) {
    const int64_t* value = attrs.contains(name) ? std::get_if<int64_t>(&attrs.at(name)) : nullptr;
    if (value == nullptr || *value < 0 ||
        (recordings_.is_live() && search.at_most(name, *value) != *value))
      return std::nullopt;
    least = std::min(least, *value);
    sizes.attrs[name] = *value;
  }
  const Dims* batch =
      attrs.contains(kBatchAxes) ? std::get_if<Dims>(&attrs.at(kBatchAxes)) : nullptr;
  std::vector<Dims> shapes;
  for (const DeclaredTensor& tensor : definition.tensors) {
    Dims& shape = shapes.emplace_back(tensor.shape.has_batch && batch != nullptr ? *batch : Dims());
    if (std::ranges::any_of(shape, [](int64_t size) { return size < 1; })) return std::nullopt;
    for (const Expression& axis : tensor.shape.axes) {
      // A tensor is empty only where the check asks for a 0.
      const int64_t size = axis.value(attrs).value_or(-1);
      if (size < least && axis.text() != "0") return std::nullopt;
      shape.push_back(size);
    }
    const std::optional<int64_t> count = checked_element_count(shape);
    if (!count ||
        !domain_of(attrs, shapes.size() - 1, tensor.dtype.value_or(dtype)).has_room_for(*count))
      return std::nullopt;
  }
  if (search.has_condition && !recordings_.admits(sizes)) return std::nullopt;
  return shapes;
}

bool Check::fit_tensors(Case& test) {
  const DType dtype = test.dtype();
  for (const std::string& name : size_names) {
    auto* value = test.find<int64_t>(name);
    if (value != nullptr && recordings_.is_live()) *value = search.at_most(name, *value);
  }
  const std::optional<std::vector<Dims>> shapes = declared_shapes(test.attrs, dtype);
  if (!shapes) return false;
  for (const auto& [name, expression] : definition.numbers) {
    const std::optional<int64_t> value = expression.value(test.attrs);
    if (!value) return false;
    test.attrs[name] = *value;
  }
  test.inputs.resize(std::max(test.inputs.size(), shapes->size()));
  for (size_t i = 0; i < shapes->size(); ++i)
    refit_input(definition, i, {definition.tensors[i].dtype.value_or(dtype), shapes->at(i)},
                test.inputs[i]);
  return true;
}

bool Check::settle(Case& test) {
  if (!fit_tensors(test)) return false;
  const size_t declared = definition.tensors.size();
  if (!definition.has_gradients()) return true;
  const Call call = declared_part(test.call());
  Recordings::Shared recording = recordings_.of_shapes(call, sample_for(call));
  if (!recording->is_for_any_values) recording = recording_of(call, fill_(test, true));
  const std::vector<TensorSpec> outputs = recording->program.output_specs();
  test.attrs[kSeededOutputs] = recording->seeded_outputs;
  test.inputs.resize(declared + recording->seeded_outputs.size());
  for (size_t i = declared; i < test.inputs.size(); ++i)
    refit_input(definition, i, outputs.at(recording->seeded_outputs[i - declared]), test.inputs[i]);
  return true;
}

Call Check::declared_part(const Call& call) const {
  Call declared = call;
  declared.attrs.erase(kSeededOutputs);
  declared.inputs.resize(definition.tensors.size());
  for (TensorSpec& input : declared.inputs) input.strides.clear();
  require_small_inputs(declared);
  return declared;
}

Recordings::Sample Check::sample_for(const Call& declared) const {
  return [this, &declared] {
    std::vector<Values> inputs;
    for (const TensorSpec& spec : declared.inputs) {
      const size_t input = inputs.size();
      Values& values = inputs.emplace_back(spec.dtype, *spec.shape);
      // Any will do, and these are quick to make.
      for (size_t i = 0; i < values.reals.size(); ++i)
        values.reals[i] = static_cast<double>(i * 37 % 101) / 64 - 0.75;
      domain_of(declared.attrs, input, spec.dtype).adapt(0, input, values);
    }
    return inputs;
  };
}

bool Check::is_within(const Case& test, double most_work) {
  if (input_work(test.call()) > most_work) return false;
  const Call call = declared_part(test.call());
  return recordings_.is_within(call, sample_for(call), most_work);
}

void Check::check_declared(const Call& call) {
  const auto require = [&](bool holds, const char* rule) {
    if (!holds) naive::reject_form(call, rule);
  };
  require_small_inputs(call);
  const size_t declared = definition.tensors.size();
  require(call.inputs.size() >= declared && std::ranges::all_of(call.inputs, is_known),
          "each declared tensor is given");
  const auto shapes = declared_shapes(call.attrs, call.inputs[definition.dtype_input()].dtype);
  require(shapes.has_value(), "the sizes are allowed");
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    require(i >= declared || call.inputs[i].shape == shapes->at(i),
            "the shapes follow from the sizes");
    require(has_declared_layout(definition, i, call.inputs[i]), "the layouts are as declared");
  }
  for (const auto& [name, expression] : definition.numbers) {
    const std::optional<int64_t> value = expression.value(call.attrs);
    require(value && call.attrs.contains(name) && call.attrs.at(name) == Attribute(*value),
            "the numbers follow from the sizes");
  }
}

Recordings::Shared Check::recording_of(const Call& call) {
  check_declared(call);
  const naive::Checker check{call};
  const size_t declared = definition.tensors.size();
  const Call part = declared_part(call);
  Recordings::Shared recording = recordings_.of_shapes(part, sample_for(part));
  // Where the outputs depend on the values, evaluating the program checks their gradients.
  if (!recording->is_for_any_values && definition.has_gradients()) return recording;
  const Dims& seeded = recording->seeded_outputs;
  check.require(
      call.inputs.size() == declared + seeded.size() &&
          (!definition.has_gradients() || call.attrs.at(kSeededOutputs) == Attribute(seeded)),
      "each output that has a gradient gets one");
  const std::vector<TensorSpec> outputs = recording->program.output_specs();
  for (size_t i = 0; i < seeded.size(); ++i) {
    const TensorSpec& given = call.inputs[declared + i];
    check.require(outputs.at(seeded[i]) == TensorSpec{given.dtype, given.shape},
                  "a gradient is like its output");
  }
  return recording;
}

Recordings::Shared Check::recording_of(const Call& call, std::span<const Values> inputs) {
  const Call part = declared_part(call);
  return recordings_.of_values(part, sample_for(part), inputs.first(part.inputs.size()));
}

void Check::keep(const Call& call, const Recordings::Sample& inputs, Recording recording) {
  if (recordings_.is_live()) return;
  check_declared(call);
  const Call part = declared_part(call);
  std::vector<Values> values = inputs();
  values.resize(part.inputs.size());
  recordings_.keep(part, values, std::move(recording));
}

Reference Check::compute(const Call& call, std::span<const Values> inputs) try {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!domain_of(call.attrs, i, inputs[i].dtype).holds(inputs[i]))
      throw InvalidValues("the values are as declared",
                          fmt::format("those of input {} are not", i));
  }
  const Recordings::Shared recording = recording_of(call, inputs);
  if (definition.has_gradients() &&
      call.attrs.at(kSeededOutputs) != Attribute(recording->seeded_outputs))
    throw InvalidValues("each output that has a gradient gets one", "on these values, others have");
  Reference reference = balls::evaluate(recording->program, inputs, definition.leeway);
  for (size_t i = 0; i < reference.outputs.size(); ++i) {
    // An input that only the kernel overwrites is never judged.
    const balls::Program& program = recording->program;
    if (program.steps[program.outputs[i]].primitive == balls::find_primitive("undefined")) continue;
    const Insight insight = insight_of(reference.outputs[i]);
    const std::lock_guard lock(mutex_);
    Insight& best = best_insights_[output_name(i, reference.outputs.size())];
    best = std::max(best, insight);
  }
  return reference;
} catch (const InvalidCall& error) {
  throw InvalidValues(error.rule(), error.what() + error.rule().size() + 2);
} catch (const balls::BadProgram& error) {
  throw InvalidValues("the program suits the call", error.what());
}

std::string Check::output_name(size_t output, size_t outputs) const {
  std::vector<std::string> last;
  for (const DeclaredTensor& tensor : definition.tensors) {
    if (tensor.is_mutated) last.push_back("the contents of " + tensor.name);
  }
  for (const DeclaredTensor& tensor : definition.tensors) {
    if (tensor.has_gradient) last.push_back("the gradient of " + tensor.name);
  }
  return outputs - output > last.size() ? fmt::format("output {}", output)
                                        : last[last.size() - (outputs - output)];
}

std::vector<std::string> Check::vague_outputs() {
  const std::lock_guard lock(mutex_);
  return vague_among(best_insights_);
}

}  // namespace opjury::harness
