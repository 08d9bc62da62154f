#include <cmath>

#include "harness/case/data_classes.h"
#include "harness/operators/builtin/common.h"
#include "oracles/composed/composition.h"

namespace opjury::harness {
namespace {

constexpr double kUsualEpsilon = 1e-5;

int64_t first_normalised(const Case& test) { return axis_from_front(test, rank_of(test)); }

Dims normalised_shape(const Case& test) {
  return {test.shape(0).begin() + first_normalised(test), test.shape(0).end()};
}

void add_norm_inputs(Choices& choices, DType dtype, const Dims& shape, int64_t axis, Case& test) {
  const int64_t rank = std::ssize(shape);
  const int64_t written = choices.either_end(axis, rank);
  choices.write(test.attrs, "axis", written, axis == rank - 1);
  const Attribute epsilon =
      choices.chance(55)
          ? choices.pick<Attribute>({1e-6, 1e-6, 1e-12, 1e-3, 0x1p-4, 0.5, int64_t{3}})
          : kUsualEpsilon;
  choices.write(test.attrs, "epsilon", epsilon, epsilon == Attribute(kUsualEpsilon));
  add_input(test, dtype, shape);
  while (test.inputs.size() < operator_of(test).signature.most_inputs() && choices.chance(70))
    add_input(test, dtype, normalised_shape(test));
}

void draw_norm(Choices& choices, DType dtype, Case& test) {
  Dims shape = choices.shape(1, 4);
  const int64_t rank = std::ssize(shape);
  const int64_t axis = choices.chance(65) ? rank - 1 : choices.between(0, rank - 1);
  if (choices.chance(18)) {
    // A row that takes a kernel more than one block, or rows whose gradients do.
    for (int64_t& size : shape) size = std::min<int64_t>(size, 3);
    int64_t& longest = choices.chance(35) ? shape.front() : shape.back();
    longest = choices.chance(65) ? draw_past_block(choices) : choices.edge_size(1024);
  } else if (choices.chance(45)) {
    shape.back() = choices.edge_size();
  }
  // A row of one or two elements has nearly the same result whatever its values are.
  if (shape.back() < 3 && choices.chance(75)) shape.back() += 3;
  for (int64_t i = axis; i < rank; ++i) shape[i] = std::max<int64_t>(shape[i], 1);
  add_norm_inputs(choices, dtype, shape, axis, test);
}

void draw_norm_layer(Choices& choices, DType dtype, Case& test) {
  const Dims shape{choices.pick({1, 1, 2}), choices.pick({1, 1, 3, 8, 17}),
                   choices.pick({96, 320, 384, 768, 896, 1024, 1152, 1280, 2048, 2560, 3584, 4096,
                                 5120, 7168, 8192, 12288, 16384})};
  add_norm_inputs(choices, dtype, shape, 2, test);
}

// A variance in one pass shows only where the mean is nearly as far from 0 as the bound of its own
// sum lets it be, which is nearer for a longer row.
double telling_offset(const Case& test, const Dice& dice) {
  const int room = float_format(dtype_info(test.dtype()).accumulator).precision -
                   std::ilogb(std::max<int64_t>(element_count(normalised_shape(test)), 1));
  const int power =
      std::min(room - dice.pick(4, {3, 4, 4, 6}), float_format(test.dtype()).precision - 2);
  return std::ldexp(dice.pick(5, {1.0, -1.25}), std::max(power, 0));
}

// Each term of the scale's gradient then has the sign of dY, and a sum in 16 bits stalls.
void make_rows_alike(int64_t length, Values& values) {
  for (int64_t i = length; i < values.size(); ++i)
    values.reals[i] = values.reals[i % length] + values.reals[i] / 8;
}

// Tiny rows show where epsilon goes, offset ones a variance in one pass, and large ones a square in
// 16 bits.
void fill_norm(const Case& test, size_t input, Values& values) {
  const Dice dice(test.fill, input);
  if (input == 0 && test.fill.kind == FillKind::exact && dice.below(6, 3) == 0)
    make_rows_alike(element_count(normalised_shape(test)), values);
  if (input > 0 || test.fill.kind != FillKind::real) return bring_near_one(test.fill, values);
  if (dice.below(0, 3) == 0) {
    const double offset = telling_offset(test, dice);
    for (double& value : values.reals) value = offset + value / 4;
    return;
  }
  fill_reals_by_class(dice.bits(1), input, values);
  const double scale = dice.pick(2, {1.0, 1.0, 1.0, 0x1p-8, 0x1p-11});
  for (double& value : values.reals) value *= scale;
}

std::vector<Extent> norm_extents(const Case& test) {
  std::vector<Extent> extents;
  const int64_t first = first_normalised(test);
  for (int64_t axis = 0; axis < rank_of(test); ++axis) {
    add_extent(extents, test, axis < first ? kBatch : ExtentRole{"D", 0, ExtentRole::length},
               {Site::size(0, axis), Site::size(1, axis - first), Site::size(2, axis - first)});
  }
  return extents;
}

std::vector<Case> simpler_norm_forms(const Case& test) {
  std::vector<Case> forms = simpler_axis_forms(test);
  const int64_t first = first_normalised(test);
  for (int64_t axis = std::max<int64_t>(first, 0); axis < rank_of(test); ++axis) {
    // A negative axis that is itself dropped must move on to the next.
    if (auto* given = forms[axis].find<int64_t>("axis");
        given != nullptr && axis == first && *given < 0)
      ++*given;
    for (size_t input = 1; input < test.inputs.size(); ++input) {
      if (axis - first < rank_of(test, input)) drop_axis(forms[axis].inputs[input], axis - first);
    }
  }
  return forms;
}

Breaker wrong_parameter_shape(size_t input, const std::string& name) {
  return {"the " + name + " has the shape of the normalised axes",
          [=](Choices& choices, Case& test) {
            if (input >= test.inputs.size()) return false;
            Dims& shape = test.shape(input);
            if (choices.chance(60)) {
              nudge(choices, shape[choices.below(shape.size())]);
            } else if (choices.chance(50)) {
              shape.erase(shape.begin());
            } else {
              shape.insert(shape.begin(), 1);
            }
            return true;
          }};
}

std::vector<Breaker> norm_breakers(const Signature& signature) {
  std::vector<Breaker> breakers{always("the rank is at least 1",
                                       [](Choices&, Case& test) {
                                         for (Input& input : test.inputs) input.spec.shape->clear();
                                         test.attrs.erase("axis");
                                       }),
                                always("the normalised axes are not empty",
                                       [](Choices&, Case& test) {
                                         for (Input& input : test.inputs)
                                           input.spec.shape->back() = 0;
                                       }),
                                axis_out_of_range(),
                                bad_value("epsilon is positive", "epsilon", {int64_t{0}, -1e-5})};
  for (size_t input = 1; input < signature.inputs.size(); ++input)
    breakers.push_back(wrong_parameter_shape(input, signature.inputs[input].name));
  return breakers;
}

std::vector<CountedFeature> norm_counted_features(const Signature& signature) {
  const auto length = [](const Case& test) { return element_count(normalised_shape(test)); };
  std::vector<CountedFeature> features{
      counted_attribute("epsilon"), counted_negative_axis(),
      counted("several axes", [](const Case& test) { return normalised_shape(test).size() > 1; }),
      counted("row tail", [=](const Case& test) { return has_tail(length(test)); }),
      counted("row past 1024", [=](const Case& test) { return length(test) > 1024; })};
  for (size_t input = 1; input < signature.inputs.size(); ++input) {
    features.push_back(counted(signature.inputs[input].name,
                               [=](const Case& test) { return input < test.inputs.size(); }));
  }
  return features;
}

Operator norm_operator(const char* name, const composed::Composition& composition,
                       std::vector<Operand> inputs) {
  AttributeSpec axis = axis_attribute(-1);
  axis.phrase = "an axis that is given";
  const Signature signature{
      .name = name,
      .dtypes = {kFloats},
      .inputs = std::move(inputs),
      .attributes = {axis,
                     {"epsilon", AttributeSpec::real, AttributeSpec::defaulted, kUsualEpsilon}}};
  return {.signature = signature,
          .oracle = composed::oracle_of(composition),
          .drawing = {.small = draw_norm,
                      .layer = draw_norm_layer,
                      .weight = 3,
                      .breakers = norm_breakers(signature),
                      .adapt_fill = fill_norm,
                      .room = 16},
          .editing = {norm_extents, simpler_norm_forms,
                      [](const Case& test) { return first_normalised(test) > 0 ? 1 : 0; },
                      [](const Case& test) {
                        return Input{{test.dtype(), normalised_shape(test)}};
                      }},
          .features = {negative_axis_feature, norm_counted_features(signature)},
          .may_run_in_place = true};
}

}  // namespace

Operator layer_norm_operator() {
  return norm_operator("layer_norm", composed::kLayerNorm,
                       {{"X"},
                        {"scale", Operand::scale, Operand::optional},
                        {"bias", Operand::bias, Operand::optional}});
}

Operator rms_norm_operator() {
  return norm_operator("rms_norm", composed::kRmsNorm,
                       {{"X"}, {"scale", Operand::scale, Operand::optional}});
}

}  // namespace opjury::harness
