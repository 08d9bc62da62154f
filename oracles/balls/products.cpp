// Products of matrices, [batch, M, K] by [batch, K, N].

#include <Eigen/Core>
#include <cfloat>

#include "oracles/balls/arithmetic.h"
#include "oracles/balls/primitive.h"

namespace opjury::balls {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// An operand may be cut, not rounded, to 11 bits.
constexpr double kTf32Cut = 0x1p-10;

// One matrix of an operand, as a kernel may have it. What is not a finite ball is 0 in the two
// matrices.
class Factor {
 public:
  Factor(const Application& call, size_t place)
      : call_(call), operand_(call.operands[place]), late_scale_(call.late_scales.at(place)) {
    if (may_be_narrowed(operand_)) narrow_ = call.narrow;
    mids.resize(operand_.shape[1], operand_.shape[2]);
    radii.resize(operand_.shape[1], operand_.shape[2]);
  }

  Ball at(int64_t row, int64_t column) const {
    const Dims& strides = operand_.strides;
    Ball ball = operand_.data()[item_ * strides[0] + row * strides[1] + column * strides[2]];
    if (narrow_) {
      if (ball.is_finite() && ball.largest() > late_scale_ * float_format(*narrow_).largest)
        return unjudged();
      ball = stored_as(*narrow_, ball);
    }
    const bool is_cut = call_.takes_tf32 && call_.rounding.dtype == DType::f32 &&
                        ball.is_finite() &&
                        !(ball.is_exact() && round_to(DType::f16, ball.mid) == ball.mid);
    // A subnormal number may lose all its bits.
    if (is_cut)
      ball.radius += kTf32Cut * ball.largest() + std::min<double>(ball.largest(), FLT_MIN);
    return ball;
  }

  void load(int64_t item) {
    item_ = item;
    is_exact = is_whole = true;
    least = 1;
    odd_rows.assign(mids.rows(), false);
    odd_columns.assign(mids.cols(), false);
    for (int64_t row = 0; row < mids.rows(); ++row) {
      for (int64_t column = 0; column < mids.cols(); ++column) {
        Ball ball = at(row, column);
        if (!ball.is_finite()) {
          odd_rows[row] = odd_columns[column] = true;
          ball = {};
        }
        mids(row, column) = ball.mid;
        radii(row, column) = ball.radius;
        least = std::min(least, ball.largest() > 0 ? ball.largest() : 1);
        is_exact = is_exact && ball.is_exact();
        is_whole = is_whole && is_exact && std::trunc(ball.mid) == ball.mid;
      }
    }
  }

  Matrix mids;
  Matrix radii;
  // Those with an element that is not a finite ball.
  std::vector<bool> odd_rows;
  std::vector<bool> odd_columns;
  bool is_exact = true;
  bool is_whole = true;
  double least = 1;  // of the magnitudes between 0 and 1

 private:
  const Application& call_;
  const Balls& operand_;
  double late_scale_;
  std::optional<DType> narrow_;
  int64_t item_ = 0;
};

// Of a sum with a term that is NaN, infinite or not judged.
Ball odd_sum(const Rounding& rounding, const Factor& a, const Factor& b, int64_t row,
             int64_t column) {
  Ball sum;
  for (int64_t k = 0; k < a.mids.cols() && sum.is_judged(); ++k) {
    const Ball term = multiplied(rounding, a.at(row, k), b.at(k, column));
    if (!term.is_finite()) sum = beyond_numbers(sum.mid + term.mid, sum, term);
  }
  return sum;
}

Balls matmul(Application& call) {
  const Dims& left = call.operands[0].shape;
  const Dims& right = call.operands[1].shape;
  require(left.size() == 3 && right.size() == 3 && left[0] == right[0] && left[2] == right[1],
          "the operands are batches of matrices that fit");
  const Rounding& rounding = call.rounding;
  // A parameter says that a kernel may have these elements from longer sums.
  const auto terms = static_cast<double>(
      call.step.parameters.empty() ? left[2] : std::max(left[2], call.parameter(0)));
  // If no such part of a longer sum passes this, then no order of the whole overflows.
  const double largest =
      rounding.accumulator.largest * (static_cast<double>(left[2]) / std::max(terms, 1.0));
  // Tensor cores cut their sums, which doubles the error of each step.
  const double summing = rounding.gamma((call.takes_tf32 ? 2 * terms : terms) + 4);
  const double stored =
      call.may_go_another_way && call.narrow ? float_format(*call.narrow).roundoff : 0;
  const double least =
      stored > 0 ? float_format(*call.narrow).smallest : rounding.accumulator.smallest;
  // On the other way, both operands of a product are cut, even where these two are exact.
  const bool is_cut = call.may_go_another_way && call.takes_tf32 && rounding.dtype == DType::f32;
  const double gamma = rounding.stored ? summing + stored + (is_cut ? 2 * kTf32Cut : 0) : 0;

  Balls result(call.step.dtype, {left[0], left[1], right[2]});
  Ball* next = result.data();
  Factor a(call, 0);
  Factor b(call, 1);
  Matrix sums;
  Matrix errors;
  for (int64_t item = 0; item < left[0]; ++item) {
    a.load(item);
    b.load(item);
    // A radius of 0 shows an exact sum, unless it has underflowed.
    const bool may_underflow = gamma > 0 && gamma * a.least * b.least < DBL_MIN;
    sums.noalias() = a.mids * b.mids;
    a.mids = a.mids.cwiseAbs();
    a.radii = gamma * a.mids + (1 + gamma) * a.radii;
    b.mids = b.mids.cwiseAbs() + b.radii;
    errors.noalias() = a.radii * b.mids;
    if (!b.is_exact) errors.noalias() += a.mids * b.radii;
    const bool may_be_exact =
        a.is_whole && b.is_whole && !rounding.may_be_regrouped && stored == 0 && !is_cut;
    for (int64_t row = 0; row < left[1]; ++row) {
      for (int64_t column = 0; column < right[2]; ++column, ++next) {
        const Ball sum{sums(row, column), errors(row, column)};
        const double magnitude = gamma > 0 ? sum.radius / gamma : 0;
        if (a.odd_rows[row] || b.odd_columns[column]) {
          *next = odd_sum(rounding.in_accumulator(), a, b, row, column);
        } else if ((sum.is_exact() && !may_underflow) ||
                   (may_be_exact && magnitude * rounding.accumulator.roundoff < 1)) {
          *next = rounding.kept({sum.mid});
        } else if (magnitude > largest) {
          *next = unjudged(sum.mid);
        } else {
          *next = rounding.rounded(sum.mid, sum.radius + terms * least);
        }
      }
    }
  }
  return result;
}

}  // namespace

Primitives product_primitives() { return {{"matmul", Primitive::product, 2, matmul, 2}}; }

}  // namespace opjury::balls
