#include "harness/operators/builtin/common.h"

#include "ops/text.h"

namespace opjury::harness {

AttributeSpec axis_attribute(std::optional<int64_t> usual) {
  return {"axis",
          AttributeSpec::axis,
          usual ? AttributeSpec::defaulted : AttributeSpec::required,
          usual.value_or(0),
          {&OpjuryCall::axis}};
}

int64_t axis_from_front(const Case& test, int64_t rank) {
  const int64_t axis =
      integer_or(test, "axis", std::get<int64_t>(attribute_spec(test, "axis")->usual));
  return axis < 0 ? axis + std::max<int64_t>(rank, 1) : axis;
}

int64_t axis_after_drop(int64_t axis, int64_t dropped, int64_t rank) {
  if (axis < 0) return axis + rank < dropped ? axis + 1 : axis;
  return axis > dropped ? axis - 1 : axis;
}

int64_t draw_past_block(Choices& choices) {
  const int64_t block = choices.pick({1024, 1024, 1024, 2048, 4096, 4096, 8192});
  return block + (choices.chance(60) ? choices.pick({1, 1, 1, 0, -1}) : choices.between(2, 300));
}

void bring_near_one(const Fill& fill, Values& values) {
  if (fill.kind != FillKind::exact && fill.kind != FillKind::real) return;
  for (double& value : values.reals) value /= fill.kind == FillKind::exact ? 64 : 4;
}

void draw_one_input(Choices& choices, DType dtype, Case& test) {
  add_input(test, dtype, choices.shape(0, 4));
}

std::vector<Extent> first_input_extents(const Case& test) {
  std::vector<Extent> extents;
  for (int64_t axis = 0; axis < rank_of(test); ++axis) {
    add_extent(extents, test, kPlainSize, {Site::size(0, axis)});
  }
  return extents;
}

std::vector<Case> without_each_axis(const Case& test) {
  std::vector<Case> forms(rank_of(test), test);
  for (size_t axis = 0; axis < forms.size(); ++axis) drop_axis(forms[axis].inputs[0], axis);
  return forms;
}

std::vector<Case> simpler_axis_forms(const Case& test) {
  std::vector<Case> forms = without_each_axis(test);
  for (size_t axis = 0; axis < forms.size(); ++axis) {
    if (auto* given = forms[axis].find<int64_t>("axis"))
      *given = axis_after_drop(*given, axis, rank_of(test));
  }
  add_positive_axis(forms, test, rank_of(test));
  return forms;
}

void add_positive_axis(std::vector<Case>& forms, const Case& test, int64_t rank) {
  if (integer_or(test, "axis", 0) >= 0) return;
  forms.emplace_back(test).attrs["axis"] = axis_from_front(test, rank);
}

std::vector<Feature> negative_axis_feature(const Case& test) {
  if (integer_or(test, "axis", 0) < 0) return {kNegativeAxis};
  return {};
}

CountedFeature counted(std::string name, const OfCase<bool>& holds, std::string group) {
  return {std::move(name), [=](const CallFacts& facts) { return holds(facts.test); },
          std::move(group)};
}

CountedFeature counted_attribute(const std::string& attribute, std::string group,
                                 std::vector<std::string> excludes) {
  const auto holds = [=](const CallFacts& facts) {
    return facts.test.attrs.contains(attribute) && !has_default_value(facts.test, attribute);
  };
  return {attribute, holds, std::move(group), std::move(excludes)};
}

CountedFeature counted_enum(const char* attribute, std::string_view value,
                            std::vector<std::string> excludes) {
  const auto holds = [attribute, wanted = lowercase(value)](const CallFacts& facts) {
    const auto* given = facts.test.find<std::string>(attribute);
    return given != nullptr && lowercase(*given) == wanted;
  };
  return {std::string(value), holds, attribute, std::move(excludes)};
}

CountedFeature counted_negative_axis() {
  return {kNegativeAxis.name,
          [](const CallFacts& facts) { return integer_or(facts.test, "axis", 0) < 0; }};
}

size_t first_input_if_any_axis(const Case& test) { return rank_of(test) > 0 ? 1 : 0; }

Breaker always(std::string rule, std::function<void(Choices&, Case&)> edit) {
  return {std::move(rule), [edit = std::move(edit)](Choices& choices, Case& test) {
            edit(choices, test);
            return true;
          }};
}

Breaker not_positive(const std::string& attribute) {
  return bad_value(attribute + " is positive", attribute, {int64_t{0}, int64_t{0}, int64_t{-1}});
}

Breaker missing(const char* attribute) {
  return {std::string(attribute) + " is given",
          [=](Choices&, Case& test) { return test.attrs.erase(attribute) > 0; }};
}

Breaker bad_value(std::string rule, const std::string& attribute, std::vector<Attribute> values) {
  return always(std::move(rule),
                [attribute, values = std::move(values)](Choices& choices, Case& test) {
                  test.attrs[attribute] = choices.pick(values);
                });
}

Breaker bad_flag(const std::string& attribute) {
  return bad_value("a flag is true, false, 1 or 0", attribute, {int64_t{2}, int64_t{-1}});
}

Breaker bad_enum(const std::string& attribute, std::vector<std::string> near_misses) {
  return bad_value(attribute + " has a known value", attribute,
                   {near_misses.begin(), near_misses.end()});
}

Breaker axis_out_of_range(int64_t extra_axes) {
  return always("the axis is in range", [=](Choices& choices, Case& test) {
    test.attrs["axis"] = choices.axis_past(rank_of(test) + extra_axes);
  });
}

Breaker wrong_rank(const char* rule, size_t inputs) {
  return always(rule, [=](Choices& choices, Case& test) {
    Dims& shape = test.shape(choices.below(inputs));
    if (!shape.empty() && choices.chance(50)) {
      shape.pop_back();
    } else {
      shape.insert(choices.chance(50) ? shape.begin() : shape.end(), 1);
    }
  });
}

void nudge(Choices& choices, int64_t& size, int64_t least) {
  size += size > least && choices.chance(50) ? -1 : 1;
}

}  // namespace opjury::harness
