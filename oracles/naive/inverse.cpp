#include "oracles/naive/matrix.h"
#include "oracles/naive/naive.h"

namespace opjury::naive {
namespace {

Specs inverse_outputs(const Checker& check) { return {square_batch(check)}; }

void reject_zero_lines(const Matrix& a, int64_t index) {
  for (int64_t i = 0; i < a.size(); ++i) {
    bool zero_row = true;
    bool zero_column = true;
    for (int64_t j = 0; j < a.size(); ++j) {
      zero_row = zero_row && a(i, j) == 0.0;
      zero_column = zero_column && a(j, i) == 0.0;
    }
    if (zero_row || zero_column) {
      throw InvalidValues(
          "no row or column is zero",
          fmt::format("{} {} of matrix {} is", zero_row ? "row" : "column", i, index));
    }
  }
}

// Gaussian elimination with row pivoting, then back substitution.
Matrix invert(Matrix a) {
  const int64_t n = a.size();
  Matrix x(n, 1.0);
  for (int64_t k = 0; k < n; ++k) {
    int64_t pivot = k;
    for (int64_t i = k; i < n; ++i) pivot = std::abs(a(i, k)) > std::abs(a(pivot, k)) ? i : pivot;
    for (int64_t j = 0; j < n; ++j) {
      std::swap(a(k, j), a(pivot, j));
      std::swap(x(k, j), x(pivot, j));
    }
    for (int64_t i = k + 1; i < n; ++i) {
      const Complex factor = a(i, k) / a(k, k);
      for (int64_t j = 0; j < n; ++j) {
        a(i, j) -= factor * a(k, j);
        x(i, j) -= factor * x(k, j);
      }
    }
  }
  for (int64_t i = n - 1; i >= 0; --i) {
    for (int64_t j = 0; j < n; ++j) {
      for (int64_t k = i + 1; k < n; ++k) x(i, j) -= a(i, k) * x(k, j);
      x(i, j) /= a(i, i);
    }
  }
  return x;
}

struct JudgedInverse {
  int64_t index;
  double residual_limit;
};

std::optional<Violation> check_residuals(const Values& input, const Values& output,
                                         std::span<const JudgedInverse> judged) {
  for (const auto& [index, limit] : judged) {
    const Matrix a(input, index);
    const Matrix x(output, index);
    const Matrix identity(a.size(), 1.0);
    // A stable method makes one of the two residuals small, and which one depends on the method.
    if ((a * x - identity).norm() <= limit || (x * a - identity).norm() <= limit) continue;
    return Violation{0, index * a.size() * a.size(),
                     fmt::format("matrix {}: |AX - I| is {:.3g}, above {:.3g}", index,
                                 (a * x - identity).norm(), limit)};
  }
  return std::nullopt;
}

Reference inverse(const Checker&, Inputs inputs, const Specs& outputs) {
  // First-order error bounds hold while the relative error is well below 1.
  constexpr double kNumericallySingular = 0.25;
  const Values& input = inputs[0];
  const Arithmetic arithmetic(inputs, input.dtype);
  Reference reference = reference_of(bounded_output(outputs[0]));
  std::vector<JudgedInverse> judged;
  for (int64_t index = 0; index < matrix_count(input); ++index) {
    const Matrix a(input, index);
    reject_zero_lines(a, index);
    const Matrix x = invert(a);
    const double relative_error = backward_error(arithmetic, a.size()) * a.norm() * x.norm();
    const bool has_answer = relative_error < kNumericallySingular &&
                            is_in_range(arithmetic, a.norm()) && is_in_range(arithmetic, x.norm());
    x.store(reference.outputs[0], index,
            has_answer ? Bound{relative_error * x.norm()} : kNotJudged);
    if (has_answer) judged.push_back({index, relative_error});
    reference.may_be_rejected |= !has_answer;
  }
  reference.check_property = [&input, judged](std::span<const Values> actual) {
    return check_residuals(input, actual[0], judged);
  };
  return reference;
}

}  // namespace

const Oracle kInverse{inverse_outputs, inverse, factorisation_terms};

}  // namespace opjury::naive
