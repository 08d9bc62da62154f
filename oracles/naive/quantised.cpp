#include "oracles/naive/quantised.h"

#include <algorithm>

#include "oracles/naive/bounds.h"

namespace opjury::naive {
namespace {

int64_t from_front(int64_t axis, const Dims& shape) {
  return axis < 0 ? axis + std::ssize(shape) : axis;
}

// Gives the number of output channels.
Size check_parameters(const Quantised& definition, const Checker& check) {
  constexpr std::string_view kRule =
      "the weights' scale and zero point are both scalars, or both have one for each channel";
  for (size_t input : {Quantised::x_scale, Quantised::x_zero})
    check.shape_of_rank(input, 0, "the first input's scale and zero point are scalars");
  for (size_t input : {Quantised::y_scale, Quantised::y_zero})
    check.shape_of_rank(input, 0, "Y's scale and zero point are scalars");
  const std::optional<Dims>& weights = check.call.inputs[Quantised::w].shape;
  Size channels = weights ? Size::of(weights->at(from_front(definition.w_axis, *weights))) : Size();
  std::optional<size_t> rank;
  for (size_t input : {Quantised::w_scale, Quantised::w_zero}) {
    const std::optional<Dims>& shape = check.call.inputs[input].shape;
    if (!shape) continue;
    check.require(shape->size() <= 1 && shape->size() == rank.value_or(shape->size()), kRule);
    rank = shape->size();
    if (shape->empty()) continue;
    check.require(!differ(Size::of(shape->front()), channels), kRule);
    channels = channels.or_else(Size::of(shape->front()));
  }
  return channels;
}

Specs quantised_outputs(const Quantised& definition, const Checker& check) {
  Call product = product_call(check.call);
  Specs outputs = definition.product.outputs({product, check.attribute});
  const Size channels = check_parameters(definition, check);
  if (std::optional<Dims>& weights = product.inputs[1].shape;
      weights && !is_known(product.inputs[1])) {
    weights->at(from_front(definition.w_axis, *weights)) = channels.dimension();
    outputs = definition.product.outputs({product, check.attribute});
  }
  outputs[0].dtype = check.call.inputs[Quantised::y_zero].dtype;
  return outputs;
}

// Reads a scalar, or a list along one axis of a tensor, by that tensor's elements.
class ByChannel {
 public:
  ByChannel(const Values& list, const Dims& shape, int64_t axis)
      : list_(list),
        step_(list.shape.empty() ? 1 : row_major_strides(shape)[from_front(axis, shape)]) {}

  double at(int64_t element) const { return list_.number(element / step_ % list_.size()); }

 private:
  const Values& list_;
  int64_t step_;
};

Values centred(const Values& values, const ByChannel& zero) {
  Values result(DType::f64, values.shape);
  for (int64_t i = 0; i < result.size(); ++i) result.reals[i] = values.number(i) - zero.at(i);
  return result;
}

// Doubles hold these sums exactly, and their padding of 0 is X's zero point.
class IntegerSums {
 public:
  IntegerSums(const Quantised& definition, const Checker& product, Inputs inputs) {
    const Values& w = inputs[Quantised::w];
    const Values no_zero(DType::i32, {});
    std::vector<Values> terms{centred(inputs[Quantised::x], {inputs[Quantised::x_zero], {}, 0}),
                              centred(w, {inputs[Quantised::w_zero], w.shape, definition.w_axis})};
    if (inputs.size() > Quantised::bias)
      terms.push_back(centred(inputs[Quantised::bias], {no_zero, {}, 0}));
    const auto add_up = [&] {
      const Oracle& oracle = definition.product;
      return std::move(oracle.compute(product, terms, oracle.outputs(product)).outputs[0].values);
    };
    sums = add_up();
    double largest = 0;
    for (Values& values : terms) {
      for (double& value : values.reals) {
        value = std::abs(value);
        if (&values != terms.data()) largest += value;
      }
    }
    // All the weights together bound any one sum, which mostly spares the second pass.
    if (largest * UINT8_MAX > INT32_MAX) magnitudes_ = add_up().reals;
  }

  bool may_overflow(int64_t element) const {
    return !magnitudes_.empty() && magnitudes_[element] > INT32_MAX;
  }

  Values sums;

 private:
  std::vector<double> magnitudes_;
};

// Outside these, a product of the scales in some order may leave the range of f32.
bool is_usable_scale(double scale) { return scale >= 0x1p-40 && scale <= 0x1p30; }

// Each element's other right answer, where it has two.
std::optional<Violation> check_neighbours(const std::vector<std::array<int64_t, 3>>& choices,
                                          std::span<const Values> actual) {
  for (const auto& [element, low, high] : choices) {
    const int64_t value = actual[0].integers[element];
    if (value < low || value > high)
      return Violation{0, element, fmt::format("only {} and {} are right at this tie", low, high)};
  }
  return std::nullopt;
}

Reference requantise(const Quantised& definition, const Checker& check, Inputs inputs,
                     const Specs& outputs) {
  // A conversion, three scales by way of a reciprocal, and adding the bias and the zero point.
  constexpr double kSteps = 8;
  bool are_usable = true;
  for (size_t input : {Quantised::x_scale, Quantised::w_scale, Quantised::y_scale}) {
    for (double scale : inputs[input].reals) {
      if (!(scale > 0)) throw InvalidValues("scales are positive", fmt::format("got {}", scale));
      are_usable &= is_usable_scale(scale);
    }
  }
  ReferenceOutput y = bounded_output(outputs[0]);
  if (y.values.size() == 0) return reference_of(std::move(y));
  const Call product = product_call(check.call);
  const IntegerSums exact(definition, {product, check.attribute}, inputs);
  const int64_t axis = definition.y_axis({product, check.attribute});
  const Values no_bias(DType::i32, {});
  const ByChannel w_scale(inputs[Quantised::w_scale], y.values.shape, axis);
  const ByChannel bias(inputs.size() > Quantised::bias ? inputs.back() : no_bias, y.values.shape,
                       axis);
  const double ratio = inputs[Quantised::x_scale].reals[0] / inputs[Quantised::y_scale].reals[0];
  const double zero = inputs[Quantised::y_zero].number(0);
  const double gamma = Arithmetic(inputs, y.values.dtype).gamma(kSteps);
  const auto saturated = [zero, range = integer_range(y.values.dtype)](double whole) {
    return std::llrint(std::clamp(std::isnan(whole) ? zero : whole + zero,
                                  static_cast<double>(range.first),
                                  static_cast<double>(range.second)));
  };

  std::vector<std::array<int64_t, 3>> choices;
  for (int64_t i = 0; i < y.values.size(); ++i) {
    const double sum = exact.sums.reals[i];
    const double scale = ratio * w_scale.at(i);
    const double error =
        gamma * ((std::abs(sum - bias.at(i)) + std::abs(bias.at(i))) * scale + std::abs(zero));
    const int64_t value = y.values.integers[i] = saturated(std::nearbyint(sum * scale));
    const int64_t low = saturated(std::ceil(sum * scale - error - 0.5));
    const int64_t high = saturated(std::floor(sum * scale + error + 0.5));
    y.bounds[i] = {static_cast<double>(std::max(value - low, high - value))};
    if (!are_usable || exact.may_overflow(i)) y.bounds[i] = kNotJudged;
    if (low < high && y.bounds[i].is_judged()) choices.push_back({i, low, high});
  }
  Reference reference = reference_of(std::move(y));
  reference.may_be_rejected = !are_usable;
  if (!choices.empty())
    reference.check_property = std::bind_front(check_neighbours, std::move(choices));
  return reference;
}

}  // namespace

Call product_call(const Call& quantised) {
  Call product{quantised.op, quantised.attrs};
  for (size_t input : {Quantised::x, Quantised::w, Quantised::bias}) {
    if (input < quantised.inputs.size())
      product.inputs.push_back({DType::f64, quantised.inputs[input].shape});
  }
  return product;
}

Oracle quantised_oracle(const Quantised& definition) {
  return {std::bind_front(quantised_outputs, definition), std::bind_front(requantise, definition),
          [terms = definition.product.terms](const Checker& check) {
            const Call product = product_call(check.call);
            return terms({product, check.attribute});
          }};
}

}  // namespace opjury::naive
