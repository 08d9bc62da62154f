// Softmax and its logarithms. The bounds are worked out on logarithms, where errors simply add.

#include "oracles/balls/primitive.h"

namespace opjury::balls {
namespace {

// At least e^x - 1, and far quicker for the usual small x.
double growth(double x) { return x <= 1 ? x * (1 + x) : std::expm1(x); }

// A row's sum of exponentials. `weights` gets them in its mids, each over that of the maximum.
class Normaliser {
 public:
  // `step` is the roundoff of the shifted logit and of its exponential, if those are stored.
  Normaliser(const Rounding& rounding, Line logits, Line weights, double step = 0)
      : unit_(rounding.unit), step_(step) {
    bool has_nan = false;
    bool are_judged = true;
    for (int64_t i = 0; i < logits.size; ++i) {
      has_nan |= std::isnan(logits[i].mid);
      are_judged &= logits[i].is_judged();
      most_ = std::max(most_, logits[i].mid);
    }
    // Scaling a maximum near the end of the range may overflow.
    if (!are_judged || has_nan || !(std::abs(most_) < rounding.accumulator.largest / 2)) {
      whole_row = are_judged && has_nan ? Ball{NAN} : unjudged();
      return;
    }
    double excess = 0;
    for (int64_t i = 0; i < logits.size; ++i) {
      const double weight = std::exp(logits[i].mid - most_);
      sum += weights[i].mid = weight;
      const double error = error_of(logits[i]);
      excess +=
          error <= 1 ? weight * growth(error) : std::exp(logits[i].mid - most_ + error) - weight;
    }
    // PyTorch keeps the sum in the result's dtype.
    overflows = rounding.stored && 2 * sum > rounding.stored->largest;
    log_sum = std::log(sum);
    sum_error =
        std::log1p(excess / sum) + rounding.gamma(static_cast<double>(logits.size) + kExpSteps);
  }

  // Of one term's logarithm. A kernel may scale it and the maximum apart, as exp2(x log2e - max
  // log2e) does.
  double error_of(Ball logit) const {
    constexpr double kArgumentSteps = 4;
    if (std::isinf(logit.mid)) return 0;
    return logit.radius + step_ * (1 + most_ - logit.mid + logit.radius) +
           unit_ * (kExpSteps + kArgumentSteps * (logit.largest() + std::abs(most_)));
  }

  double most() const { return most_; }
  double log_weight(Ball logit) const { return logit.mid - most_ - log_sum; }

  // What every element is, where the row has no sum.
  std::optional<Ball> whole_row;
  bool overflows = false;
  double sum = 0;
  double log_sum = 0;
  double sum_error = 0;

 private:
  static constexpr double kExpSteps = 8;

  double unit_;
  double step_;
  double most_ = -HUGE_VAL;
};

Ball weight_of(const Rounding& rounding, const Normaliser& row, Ball logit, double term) {
  if (std::isinf(logit.mid)) return {0};
  const double weight = term / row.sum;
  const double error = row.error_of(logit) + row.sum_error;
  const double excess =
      error <= 1 ? weight * growth(error) : std::exp(row.log_weight(logit) + error);
  return rounding.rounded(weight, excess + 2 * rounding.accumulator.smallest_normal);
}

// PyTorch's own kernel keeps the sum, its logarithm and the shifted logit in the result's dtype.
Ball log_weight_of(const Rounding& rounding, const Normaliser& row, Ball logit, double /*term*/) {
  if (row.overflows) return unjudged();
  if (std::isinf(logit.mid)) return logit;
  const double value = row.log_weight(logit);
  const double stored =
      rounding.stored.value_or(rounding.accumulator).roundoff * (1 + std::abs(value));
  return rounding.rounded(
      value, row.error_of(logit) + row.sum_error + stored + rounding.gamma(8) * row.log_sum);
}

template <Ball (*kRule)(const Rounding&, const Normaliser&, Ball, double)>
Balls normalise(Application& call) {
  // Along any axis but the last, PyTorch stores the exponentials before it divides them.
  const bool stores_terms = call.parameter(0) + 1 < std::ssize(call.operands[0].shape);
  // A second parameter says that a kernel may store every step.
  const bool stores_steps = call.step.parameters.size() > 1 && call.parameter(1) != 0;
  const double stored = call.rounding.stored ? call.rounding.stored->roundoff : 0;
  return call.along_axis(std::nullopt, [&](Line logits, Line result) {
    Normaliser row(call.rounding, logits, result, stores_steps ? stored : 0);
    if (stores_terms || stores_steps) row.sum_error += 2 * stored;
    for (int64_t i = 0; i < logits.size; ++i)
      result[i] =
          row.whole_row ? *row.whole_row : kRule(call.rounding, row, logits[i], result[i].mid);
  });
}

// PyTorch computes this one in steps, each rounded to the result's dtype.
Balls log_sum_exp(Application& call) {
  return call.along_axis(1, [&](Line logits, Line result) {
    Ball unused;
    const Normaliser row(call.rounding, logits, {&unused, 0, logits.size});
    const double stored = call.rounding.stored.value_or(call.rounding.accumulator).roundoff;
    const double steps = (2 + 2 * row.log_sum) * stored + call.rounding.gamma(8) * row.log_sum;
    bool is_masked = true;
    for (int64_t i = 0; is_masked && i < logits.size; ++i)
      is_masked = logits[i].is_exactly(-HUGE_VAL);
    result[0] = is_masked       ? Ball{-HUGE_VAL}
                : row.overflows ? unjudged()
                                : row.whole_row.value_or(call.rounding.rounded(
                                      row.most() + row.log_sum, row.sum_error + steps));
  });
}

}  // namespace

Primitives softmax_primitives() {
  return {{"softmax", Primitive::softmax, 1, normalise<weight_of>, 3},
          {"log_softmax", Primitive::softmax, 1, normalise<log_weight_of>, 3},
          {"logsumexp", Primitive::softmax, 1, log_sum_exp, 2}};
}

}  // namespace opjury::balls
