#include <algorithm>
#include <random>

#include "oracles/naive/bounds.h"
#include "oracles/naive/naive.h"

namespace opjury::naive {
namespace {

// A draw takes at most kMostTests tests, each of which a correct one fails with a probability below
// kFalseAlarmRate / kMostTests.
constexpr double kFalseAlarmRate = 1e-11;
constexpr double kMostTests = 128;

// A sum of independent terms, each with mean 0 and no larger than 1.
class CentredSum {
 public:
  void add(double term, double variance) {
    total_ += term;
    variance_ += variance;
    ++terms_;
  }

  // Bernstein's inequality, with room for uniforms that have only 23 bits.
  bool is_implausible() const {
    const double surprise = std::log(2 * kMostTests / kFalseAlarmRate);
    const double limit =
        surprise / 3 + std::sqrt(surprise * surprise / 9 + 2 * surprise * variance_);
    return std::abs(total_) > limit + terms_ * 0x1p-23;
  }
  double total() const { return total_; }

 private:
  double total_ = 0;
  double variance_ = 0;
  double terms_ = 0;
};

// Counts the ones in each of `classes` parts of the tensor.
template <class ClassOf>
std::optional<Violation> check_counts(const Values& p, const Values& draw, std::string_view what,
                                      size_t classes, ClassOf&& class_of) {
  std::vector<CentredSum> sums(classes);
  for (int64_t i = 0; i < p.size(); ++i) {
    sums[class_of(i)].add(draw.reals[i] - p.reals[i], p.reals[i] * (1 - p.reals[i]));
  }
  const auto odd = std::ranges::find_if(sums, &CentredSum::is_implausible);
  if (odd == sums.end()) return std::nullopt;
  int64_t first = 0;
  while (class_of(first) != odd - sums.begin()) ++first;
  return Violation{
      0, first,
      fmt::format("the number of ones {} is off by {:+.0f}, past chance", what, odd->total())};
}

// Pairs each element with the one `lag` on. No element is in two pairs, so they are independent.
std::optional<Violation> check_lag(const Values& p, const Values& draw, int64_t lag) {
  CentredSum sum;
  for (int64_t block = 0; block < p.size(); block += 2 * lag) {
    for (int64_t i = block, end = std::min(block + lag, p.size() - lag); i < end; ++i) {
      const double first = p.reals[i];
      const double second = p.reals[i + lag];
      sum.add((draw.reals[i] - first) * (draw.reals[i + lag] - second),
              first * (1 - first) * second * (1 - second));
    }
  }
  if (!sum.is_implausible()) return std::nullopt;
  return Violation{0, lag, fmt::format("draws {} apart are correlated, past chance", lag)};
}

std::optional<Violation> check_draw(const Values& p, const Values& draw) {
  for (int64_t i = 0; i < p.size(); ++i) {
    if (draw.reals[i] != 0 && draw.reals[i] != 1) return Violation{0, i, "a draw is 0 or 1"};
  }
  const auto by_probability = [&](int64_t i) { return static_cast<int64_t>(p.reals[i] * 8); };
  for (const auto& violation :
       {check_counts(p, draw, "in the tensor", 1, [](int64_t) { return int64_t{0}; }),
        check_counts(p, draw, "among probabilities like this one", 9, by_probability),
        check_counts(p, draw, "in every fourth element", 4, [](int64_t i) { return i % 4; }),
        check_counts(p, draw, "in this quarter", 4, [&](int64_t i) { return 4 * i / p.size(); })}) {
    if (violation) return violation;
  }
  // A generator that restarts does so at each vector, block, row or half: at most 63 + 32 lags.
  Dims lags = row_major_strides(p.shape);
  lags.resize(std::min<size_t>(lags.size(), 31));
  lags.push_back(std::max<int64_t>(p.size() / 2, 1));
  for (int64_t lag = 1; lag < p.size(); lag *= 2) lags.push_back(lag);
  for (int64_t lag : lags) {
    if (auto violation = check_lag(p, draw, lag)) return violation;
  }
  return std::nullopt;
}

Specs bernoulli_outputs(const Checker& check) {
  return {{check.call.inputs[0].dtype, check.call.inputs[0].shape}};
}

Reference bernoulli(const Checker& check, Inputs inputs, const Specs& outputs) {
  const Values& p = inputs[0];
  ReferenceOutput y = bounded_output(outputs[0]);
  std::mt19937_64 bits(check.integer("seed"));
  for (int64_t i = 0; i < p.size(); ++i) {
    const double probability = p.reals[i];
    if (!(probability >= 0 && probability <= 1)) {
      throw InvalidValues("a probability is in [0, 1]", fmt::format("got {}", probability));
    }
    const bool is_one = static_cast<double>(bits() >> 11) * 0x1p-53 < probability;
    const bool is_certain = probability == 0 || probability == 1;
    store(y, i, {is_one ? 1.0 : 0.0, is_certain ? Bound{} : kNotJudged});
  }
  Reference reference = reference_of(std::move(y));
  reference.check_property = [&p](std::span<const Values> actual) {
    return check_draw(p, actual[0]);
  };
  reference.must_repeat = true;
  return reference;
}

}  // namespace

const Oracle kBernoulli{bernoulli_outputs, bernoulli};

}  // namespace opjury::naive
