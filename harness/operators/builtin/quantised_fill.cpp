#include "harness/operators/builtin/quantised_fill.h"

#include <cmath>

#include "harness/operators/builtin/common.h"
#include "oracles/naive/quantised.h"

namespace opjury::harness {
namespace {

using naive::Quantised;

// How the values of X or of W lie about their zero point.
struct ByteSpread {
  int64_t lowest, highest;
  int64_t zero;
  int64_t reach;  // the furthest from the zero point
  bool is_at_ends;

  int64_t value(int64_t own_zero, uint64_t bits) const {
    const int64_t low = std::max(lowest, own_zero - reach);
    const int64_t high = std::min(highest, own_zero + reach);
    if (is_at_ends) return bits % 2 == 0 ? low : high;
    return low + static_cast<int64_t>(bits % (high - low + 1));
  }

  // The mean of a value less its zero point, and of its square.
  std::pair<double, double> moments() const {
    const auto low = static_cast<double>(std::max(lowest - zero, -reach));
    const auto high = static_cast<double>(std::min(highest - zero, reach));
    const double mean = (low + high) / 2;
    return {mean, mean * mean + (high - low) * (high - low + 1) / (is_at_ends ? 4 : 12)};
  }
};

// The decisions about a whole call. Each follows from the fill alone, so every input sees the same.
class QuantisedPlan {
 public:
  explicit QuantisedPlan(const Case& test)
      : test_(test),
        dice_(test.fill, SIZE_MAX),
        is_exact_(test.fill.kind == FillKind::exact),
        is_special_(test.fill.kind == FillKind::special),
        x_(spread_of(Quantised::x)),
        w_(spread_of(Quantised::w)),
        terms_(std::max<int64_t>(operator_of(test).products->length(test), 1)),
        is_sparse_(terms_ > 32 && dice_.below(26, 3) == 0) {}

  const ByteSpread& x() const { return x_; }
  const ByteSpread& w() const { return w_; }

  // One term of a long sum hardly moves its result, unless most others are 0. Tails are at the end.
  bool has_weight(int64_t term, uint64_t bits) const {
    return !is_sparse_ || term % terms_ == terms_ - 1 || (bits >> 32) % terms_ < kSparseTerms;
  }

  // With one zero point for each channel, most libraries still want them all the same.
  int64_t w_zero(int64_t channel) const {
    if (test_.shape(Quantised::w_zero).empty() || dice_.below(20, 3) > 0) return w_.zero;
    const auto step = static_cast<int64_t>(Dice(test_.fill, Quantised::w_zero).below(channel, 7));
    return std::clamp(w_.zero + step - 3, w_.lowest, w_.highest);
  }

  int64_t y_zero() const {
    const auto [lowest, highest] = integer_range(test_.inputs[Quantised::y_zero].spec.dtype);
    const int64_t middle = (lowest + highest + 1) / 2;
    // After a ReLU it is the lowest value, and half of the results saturate.
    if (is_special_ && dice_.below(21, 4) == 0) return lowest;
    return dice_.below(22, 4) == 0 ? middle
                                   : middle + static_cast<int64_t>(dice_.below(23, 65)) - 32;
  }

  // Powers of two bring many results to a tie.
  double scale(size_t input, int64_t channel = 0) const {
    const Dice dice(test_.fill, input);
    const double fraction =
        is_exact_ ? 1 : 1 + static_cast<double>(dice.below(2 * channel, 1 << 23)) * 0x1p-23;
    const int power = input == Quantised::w_scale ? -7 : -4;
    return std::ldexp(fraction, power - static_cast<int>(dice.below(2 * channel + 1, 2)));
  }

  double y_scale() const {
    constexpr double kRoom = 80;
    // A few results go past 8 bits, or past the 16 that kernels pack them into first.
    const double saturation = is_special_ ? dice_.pick(24, {1, 1, 1, 1, 6, 6, 2048}) : 1;
    const double largest_w_scale = is_exact_ ? 0x1p-7 : 0x1p-6;
    double step = std::max(sum_reach(), bias_reach()) / kRoom / saturation;
    // Whole and half results show each term of a short sum.
    if (is_exact_) step = std::ldexp(1, std::max(std::ilogb(step) + 1, dice_.pick(25, {0, 0, 1})));
    return scale(Quantised::x_scale) * largest_w_scale * std::max(step, 0.5);
  }

  int64_t bias(uint64_t bits) const {
    const auto reach = static_cast<int64_t>(bias_reach());
    return static_cast<int64_t>(bits % (2 * reach + 1)) - reach;
  }

 private:
  static constexpr uint64_t kSparseTerms = 4;

  ByteSpread spread_of(size_t input) const {
    const Dice dice(test_.fill, input);
    auto [lowest, highest] = integer_range(test_.inputs[input].spec.dtype);
    const bool is_weights = input == Quantised::w;
    // Half of the weights have 7 bits, which are all that some kernels take.
    if (is_weights && dice.below(0, 2) == 0)
      std::tie(lowest, highest) = std::pair(lowest / 2, highest / 2);
    const int64_t middle = (lowest + highest + 1) / 2;
    const int64_t any = lowest + static_cast<int64_t>(dice.below(1, highest - lowest + 1));
    const int64_t near = middle + (any - middle) / 8;
    const int64_t zero = is_weights ? dice.pick(2, {middle, middle, middle, middle, near, any})
                                    : dice.pick(2, {middle, near, near, any, any, lowest});
    const bool is_extreme = is_special_ && dice.below(3, 2) == 0;
    return {lowest, highest, is_extreme && dice.below(4, 4) == 0 ? highest : zero,
            is_exact_ ? 3 : UINT8_MAX, is_extreme};
  }

  // Few sums lie further from 0.
  double sum_reach() const {
    const auto terms = static_cast<double>(is_sparse_ ? kSparseTerms + 1 : terms_);
    const auto [x_mean, x_square] = x_.moments();
    const auto [w_mean, w_square] = w_.moments();
    return terms * std::abs(x_mean * w_mean) + 2.5 * std::sqrt(terms * x_square * w_square) + 1;
  }

  // Beside tiny weights, a bias takes most of its 32 bits.
  double bias_reach() const {
    if (test_.inputs.size() <= Quantised::bias) return 0;
    const bool is_large = is_special_ && dice_.below(27, 4) == 0;
    return is_large ? dice_.pick(28, {0x1p20, 0x1p26, 0x1p30})
                    : std::min(sum_reach() / 4, 0x1p29) + 2;
  }

  const Case& test_;
  Dice dice_;
  bool is_exact_;
  bool is_special_;
  ByteSpread x_;
  ByteSpread w_;
  int64_t terms_;
  bool is_sparse_;
};

}  // namespace

void fill_quantised(int64_t w_axis, const Case& test, size_t input, Values& values) {
  if (values.size() == 0) return;
  const QuantisedPlan plan(test);
  const Dice dice(test.fill, input + Quantised::bias + 1);
  const int64_t axis =
      input == Quantised::w ? (w_axis + rank_of(test, input)) % rank_of(test, input) : 0;
  const int64_t step = input == Quantised::w ? row_major_strides(values.shape)[axis] : 1;
  const auto weight_at = [&](int64_t i) {
    const int64_t channels = values.shape[axis];
    const int64_t zero = plan.w_zero(i / step % channels);
    const int64_t term = i / step / channels * step + i % step;
    return plan.has_weight(term, dice.bits(i)) ? plan.w().value(zero, dice.bits(i)) : zero;
  };
  const auto integer_at = [&](int64_t i) {
    switch (input) {
      case Quantised::x: return plan.x().value(plan.x().zero, dice.bits(i));
      case Quantised::x_zero: return plan.x().zero;
      case Quantised::w: return weight_at(i);
      case Quantised::w_zero: return plan.w_zero(i);
      case Quantised::y_zero: return plan.y_zero();
      default: return plan.bias(dice.bits(i));
    }
  };
  for (int64_t i = 0; i < std::ssize(values.integers); ++i) values.integers[i] = integer_at(i);
  for (int64_t i = 0; i < std::ssize(values.reals); ++i)
    values.reals[i] = input == Quantised::y_scale ? plan.y_scale() : plan.scale(input, i);
}

}  // namespace opjury::harness
