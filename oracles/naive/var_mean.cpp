#include <algorithm>
#include <set>

#include "oracles/naive/bounds.h"
#include "oracles/naive/naive.h"

namespace opjury::naive {
namespace {

struct VarMeanCall {
  std::set<int64_t> axes;  // empty for all
  double correction;
  bool keepdims;

  bool reduces(int64_t axis) const { return axes.empty() || axes.contains(axis); }
};

VarMeanCall read_var_mean(const Checker& check) {
  const std::optional<Dims>& shape = check.call.inputs[0].shape;
  VarMeanCall read{{}, check.number("correction"), check.flag("keepdims")};
  for (int64_t axis : check.list("axes")) {
    const bool is_new = read.axes.insert(shape ? check.axis(axis, shape->size()) : axis).second;
    check.require(is_new, "no axis is repeated");
  }
  return read;
}

Specs var_mean_outputs(const Checker& check) {
  const VarMeanCall read = read_var_mean(check);
  const TensorSpec& x = check.call.inputs[0];
  std::optional<Dims> shape = Dims{};
  if (!x.shape && (read.keepdims || !read.axes.empty())) shape.reset();
  for (size_t axis = 0; x.shape && axis < x.shape->size(); ++axis) {
    if (!read.reduces(axis)) shape->push_back(x.shape->at(axis));
    if (read.reduces(axis) && read.keepdims) shape->push_back(1);
  }
  return {{real_dtype(x.dtype), shape}, {x.dtype, shape}};
}

// One real or imaginary part of the elements behind one output. Long double holds the square of
// any double.
struct Moments {
  long double mean = 0;
  long double magnitude = 0;   // the sum of |x|
  long double squares = 0;     // the sum of x^2
  long double deviations = 0;  // the sum of (x - mean)^2
  bool has_nan = false;
};

Moments moments_of(const std::vector<double>& values) {
  Moments moments;
  for (long double x : values) {
    moments.mean += x;
    moments.magnitude += std::abs(x);
    moments.squares += x * x;
    moments.has_nan |= std::isnan(x);
  }
  moments.mean /= values.size();
  for (long double x : values) moments.deviations += (x - moments.mean) * (x - moments.mean);
  return moments;
}

// Welford's update rounds about twice as often as a plain sum does.
double welford_steps(double count) { return 2 * count + 8; }

long double mean_error(const Arithmetic& arithmetic, const Moments& part, double count) {
  return arithmetic.gamma(welford_steps(count)) * part.magnitude / count +
         arithmetic.underflow(welford_steps(count));
}

bool mean_may_overflow(const Arithmetic& arithmetic, const Moments& part) {
  return !(2 * part.magnitude < arithmetic.accumulator().largest);
}

Truth mean_of(const Arithmetic& arithmetic, std::span<const Moments> parts, size_t which,
              double count) {
  const Moments& part = parts[which];
  const auto mean = static_cast<double>(part.mean);
  if (count == 0 || part.has_nan) return {mean, {}};
  // An infinity is a sum's mean and a NaN to Welford; complex division spreads it to both parts.
  if (std::ranges::any_of(parts,
                          [&](auto& other) { return mean_may_overflow(arithmetic, other); })) {
    return {mean, kNotJudged};
  }
  Bound bound = arithmetic.rounded(mean, static_cast<double>(mean_error(arithmetic, part, count)));
  bound.magnitude = static_cast<double>(part.magnitude / count);
  return {mean, bound};
}

Truth variance_of(const Arithmetic& arithmetic, std::span<const Moments> parts, double count,
                  double correction) {
  const double divisor = std::max(0.0, count - correction);
  const double steps = welford_steps(count);
  long double deviations = 0;
  long double error = arithmetic.underflow(2 * steps);
  bool may_overflow = false;
  for (const Moments& part : parts) {
    deviations += part.deviations;
    if (count == 0) continue;
    // The first term, linear in |mean| / deviation, is Welford's. The second is what a two-pass
    // variance inherits from its rounded mean. A one-pass sum of squares errs by `squares`.
    error += arithmetic.gamma(steps) * std::sqrt(part.squares * part.deviations) +
             count * std::pow(mean_error(arithmetic, part, count), 2);
    may_overflow |= mean_may_overflow(arithmetic, part);
  }
  const auto value = static_cast<double>(deviations / divisor);
  if (std::isnan(deviations)) return {value, {}};
  if (may_overflow || 4 * (deviations + error) >= arithmetic.accumulator().largest) {
    return {value, kNotJudged};
  }
  // Whether the division by 0 gives infinity or NaN turns on whether the deviations round to 0,
  // in either part, since each may be divided on its own.
  const auto has_spread = [&](const Moments& part) { return part.deviations > error; };
  if (divisor == 0)
    return {value, count <= 1 || std::ranges::all_of(parts, has_spread) ? Bound{} : kNotJudged};
  // Nothing has no mean to deviate from, so its variance is 0 or NaN.
  if (count == 0 || std::isinf(value)) return {value, kNotJudged};
  const double divisor_error = arithmetic.gamma(4) * (count + std::abs(correction)) / divisor;
  error += (deviations + error) * divisor_error;
  Bound bound =
      arithmetic.rounded(value, static_cast<double>(error / divisor) + arithmetic.underflow(steps));
  // A mean that was stored adds the square of its rounding.
  bound.magnitude = value;
  for (const Moments& part : parts)
    bound.magnitude += static_cast<double>(arithmetic.stored_roundoff() * part.squares / divisor);
  return {value, bound};
}

Reference var_mean(const Checker& check, Inputs inputs, const Specs& outputs) {
  const VarMeanCall read = read_var_mean(check);
  const Values& x = inputs[0];
  Reference reference = reference_of(bounded_output(outputs[0]), bounded_output(outputs[1]));
  if (reference.outputs[0].values.size() == 0) return reference;

  // With a stride of 0 on the reduced axes, an element's offset is the output that it feeds.
  Dims kept = x.shape;
  for (size_t axis = 0; axis < kept.size(); ++axis)
    kept[axis] = read.reduces(axis) ? 1 : kept[axis];
  Dims strides = row_major_strides(kept);
  for (size_t axis = 0; axis < kept.size(); ++axis) strides[axis] *= read.reduces(axis) ? 0 : 1;
  std::vector<std::vector<double>> groups(reference.outputs[1].values.reals.size());
  auto next = x.reals.begin();
  for_each_offset(x.shape, strides, [&](int64_t output) {
    for (int64_t part = 0; part < x.parts(); ++part) {
      groups[output * x.parts() + part].push_back(*next++);
    }
  });

  const Arithmetic arithmetic(inputs, x.dtype);
  for (int64_t i = 0; i < reference.outputs[0].values.size(); ++i) {
    const auto count = static_cast<double>(groups[i * x.parts()].size());
    std::vector<Moments> parts(x.parts());
    for (size_t part = 0; part < parts.size(); ++part) {
      parts[part] = moments_of(groups[i * x.parts() + part]);
    }
    store(reference.outputs[0], i, variance_of(arithmetic, parts, count, read.correction));
    for (size_t part = 0; part < parts.size(); ++part) {
      store(reference.outputs[1], i * x.parts() + part, mean_of(arithmetic, parts, part, count));
    }
    // The mean of nothing is NaN, which a complex number is when its real part is.
    if (count == 0 && parts.size() == 2) reference.outputs[1].bounds[2 * i + 1] = kNotJudged;
  }
  return reference;
}

}  // namespace

const Oracle kVarMean{var_mean_outputs, var_mean};

}  // namespace opjury::naive
