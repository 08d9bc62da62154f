#include "harness/operators/signature.h"

#include <algorithm>
#include <cmath>

#include "ops/text.h"

namespace opjury::harness {
namespace {

void check_value(const Call& call, const AttributeSpec& spec, const Attribute& value) {
  const auto require = [&](bool holds, const char* form) {
    if (!holds) naive::reject_form(call, fmt::format("{} is {}", spec.name, form));
  };
  const auto* integer = std::get_if<int64_t>(&value);
  const auto* real = std::get_if<double>(&value);
  switch (spec.type) {
    case AttributeSpec::flag:
      if (std::holds_alternative<bool>(value) || (integer != nullptr && *integer >> 1 == 0)) return;
      naive::reject_form(call, "a flag is true, false, 1 or 0");
    case AttributeSpec::integer:
    case AttributeSpec::axis: return require(integer != nullptr, "an integer");
    case AttributeSpec::real:
      return require(integer != nullptr || (real != nullptr && std::isfinite(*real)), "a number");
    case AttributeSpec::list:
      return require(std::holds_alternative<Dims>(value), "a list of integers");
    case AttributeSpec::choice:
      require(std::holds_alternative<std::string>(value), "a name");
      if (spec.position_of(value)) return;
      std::vector<std::string> lower(spec.choices.size());
      std::ranges::transform(spec.choices, lower.begin(), lowercase);
      const std::vector<std::string_view> names(lower.begin(), lower.end());
      throw naive::MalformedCall(spec.name + " has a known value",
                                 fmt::format("got '{}'; {}", attribute_text(value),
                                             suggest(attribute_text(value), names)));
  }
}

}  // namespace

bool AttributeSpec::is_default(const Attribute& value) const {
  if (presence != defaulted) return false;
  if (const std::optional<size_t> position = position_of(value))
    return position == position_of(usual);
  if (type == flag && value == Attribute(int64_t{0})) return usual == Attribute(false);
  const Dims* entries = std::get_if<Dims>(&value);
  return per_axis > 0 && entries != nullptr
             ? *entries == Dims(entries->size(), std::get<int64_t>(usual))
             : value == usual;
}

std::optional<size_t> AttributeSpec::position_of(const Attribute& value) const {
  const auto* text = std::get_if<std::string>(&value);
  for (size_t i = 0; text != nullptr && i < choices.size(); ++i) {
    if (lowercase(choices[i]) == lowercase(*text)) return i;
  }
  return std::nullopt;
}

const AttributeSpec* Signature::find(std::string_view attribute) const {
  const auto found = std::ranges::find(attributes, attribute, &AttributeSpec::name);
  return found == attributes.end() ? nullptr : &*found;
}

std::string Signature::dtype_rule(const Operand& operand) const {
  if (operand.type == 0) return "the operator takes the dtype";
  std::vector<std::string> names;
  for (DType dtype : kAllDTypes) {
    if (dtypes[operand.type].contains(dtype)) names.emplace_back(name_of(dtype));
  }
  return fmt::format("the {} is {}", operand.name, join(names, " or "));
}

size_t Signature::fewest_inputs() const {
  return inputs.size() - std::ranges::count(inputs, Operand::optional, &Operand::count);
}

size_t Signature::most_inputs() const {
  return inputs.back().count == Operand::one_or_more ? SIZE_MAX : inputs.size();
}

naive::Checker Signature::read(const Call& call) const {
  return {call, [this, &call](std::string_view attribute) -> const Attribute& {
            const AttributeSpec* spec = find(attribute);
            if (spec == nullptr)
              throw std::logic_error(fmt::format("{} has no attribute '{}'", name, attribute));
            const auto given = call.attrs.find(attribute);
            if (given == call.attrs.end()) {
              if (spec->presence == AttributeSpec::defaulted) return spec->usual;
              naive::reject_form(call, spec->name + " is given");
            }
            check_value(call, *spec, given->second);
            return given->second;
          }};
}

naive::Checker Signature::check(const Call& call) const {
  for (const auto& [given, value] : call.attrs) {
    if (find(given) != nullptr) continue;
    std::vector<std::string_view> known(attributes.size());
    std::ranges::transform(attributes, known.begin(), &AttributeSpec::name);
    throw naive::MalformedCall(
        "attributes are known",
        fmt::format("{} has no attribute '{}'; {}", name, given, suggest(given, known)));
  }
  if (call.inputs.size() < fewest_inputs() || call.inputs.size() > most_inputs())
    naive::reject_form(call, "an operator gets its number of inputs");
  naive::Checker checker = read(call);
  const auto check_dtypes = [&](size_t type) {
    const size_t first = std::ranges::find(inputs, type, &Operand::type) - inputs.begin();
    for (size_t i = first; i < call.inputs.size(); ++i) {
      const Operand& operand = input(i, call.inputs.size());
      if (operand.type != type) continue;
      const DType dtype = call.inputs[i].dtype;
      // The first input decides what the others of its type must be.
      if ((type > 0 || i == 0) && !dtypes[type].contains(dtype))
        checker.reject(dtype_rule(operand));
      checker.require(dtype == call.inputs[first].dtype, operand.same_dtype_rule());
    }
  };
  check_dtypes(0);
  for (const AttributeSpec& spec : attributes) {
    if (spec.presence == AttributeSpec::required) checker.attribute(spec.name);
  }
  for (size_t type = 1; type < dtypes.size(); ++type) check_dtypes(type);
  return checker;
}

}  // namespace opjury::harness
