#include <algorithm>
#include <utility>

#include "oracles/naive/matrix.h"
#include "oracles/naive/naive.h"

namespace opjury::naive {
namespace {

Specs eigh_outputs(const Checker& check) {
  const TensorSpec vectors = square_batch(check);
  if (!vectors.shape) return {{real_dtype(vectors.dtype)}, vectors};
  return {{real_dtype(vectors.dtype), Dims(vectors.shape->begin(), vectors.shape->end() - 1)},
          vectors};
}

Matrix hermitian_from_triangle(Matrix a, bool upper) {
  if (upper) a = a.adjoint();
  for (int64_t i = 0; i < a.size(); ++i) {
    a(i, i) = a(i, i).real();
    for (int64_t j = 0; j < i; ++j) a(j, i) = std::conj(a(i, j));
  }
  return a;
}

// One Jacobi rotation, which zeroes a(p, q).
void rotate(Matrix& a, Matrix& vectors, int64_t p, int64_t q) {
  const double size = std::abs(a(p, q));
  const double gap = (a(q, q).real() - a(p, p).real()) / 2;
  const double tangent = std::copysign(size, gap) / (std::abs(gap) + std::hypot(gap, size));
  const double cosine = 1 / std::hypot(1.0, tangent);
  const Complex sine = a(p, q) / size * (tangent * cosine);
  const auto mix = [&](Complex& first, Complex& second, Complex by) {
    const Complex mixed = cosine * first - std::conj(by) * second;
    second = by * first + cosine * second;
    first = mixed;
  };
  for (int64_t i = 0; i < a.size(); ++i) {
    mix(a(i, p), a(i, q), sine);
    mix(vectors(i, p), vectors(i, q), sine);
  }
  for (int64_t j = 0; j < a.size(); ++j) mix(a(p, j), a(q, j), std::conj(sine));
  a(p, q) = a(q, p) = 0;
}

// Leaves the eigenvalues on the diagonal of `a`, ascending, and gives the eigenvectors.
Matrix diagonalise(Matrix& a) {
  const int64_t n = a.size();
  const FloatFormat format = float_format(DType::f64);
  const double negligible = std::max(a.norm() * format.roundoff / 4, format.smallest_normal);
  Matrix vectors(n, 1.0);
  for (bool rotated = true; std::exchange(rotated, false);) {
    for (int64_t p = 0; p < n; ++p) {
      for (int64_t q = p + 1; q < n; ++q) {
        if (std::abs(a(p, q)) <= negligible) continue;
        rotate(a, vectors, p, q);
        rotated = true;
      }
    }
  }
  for (int64_t p = 0; p < n; ++p) {
    for (int64_t q = p + 1; q < n; ++q) {
      if (a(p, p).real() <= a(q, q).real()) continue;
      std::swap(a(p, p), a(q, q));
      for (int64_t i = 0; i < n; ++i) std::swap(vectors(i, p), vectors(i, q));
    }
  }
  return vectors;
}

struct JudgedEigh {
  int64_t index;
  Matrix a;
  double residual_limit;
  double orthogonality_limit;
};

std::optional<Violation> check_decomposition(const JudgedEigh& judged,
                                             std::span<const Values> actual) {
  const auto& [index, a, residual_limit, orthogonality_limit] = judged;
  const int64_t n = a.size();
  const Matrix vectors(actual[1], index);
  Matrix scaled = vectors;
  for (int64_t j = 0; j < n; ++j) {
    const double value = actual[0].reals[index * n + j];
    if (j > 0 && value < actual[0].reals[index * n + j - 1]) {
      return Violation{0, index * n + j, "the eigenvalues do not ascend"};
    }
    for (int64_t i = 0; i < n; ++i) scaled(i, j) *= value;
  }
  const auto violation = [&](std::string_view what, double size, double limit) {
    return Violation{
        1, judged.index * n * n,
        fmt::format("matrix {}: {} is {:.3g}, above {:.3g}", judged.index, what, size, limit)};
  };
  const double skew = (vectors.adjoint() * vectors - Matrix(n, 1.0)).norm();
  if (!(skew <= orthogonality_limit)) return violation("|V*V - I|", skew, orthogonality_limit);
  const double residual = (a * vectors - scaled).norm();
  if (!(residual <= residual_limit)) return violation("|AV - VW|", residual, residual_limit);
  return std::nullopt;
}

Reference eigh(const Checker& check, Inputs inputs, const Specs& outputs) {
  const Arithmetic arithmetic(inputs, inputs[0].dtype);
  Reference reference = reference_of(bounded_output(outputs[0]), bounded_output(outputs[1]));
  std::vector<JudgedEigh> judged;
  for (int64_t index = 0; index < matrix_count(inputs[0]); ++index) {
    const Matrix a = hermitian_from_triangle(Matrix(inputs[0], index), check.choice("uplo") == "u");
    const int64_t n = a.size();
    const bool has_answer = is_in_range(arithmetic, a.norm());
    const double relative_error = backward_error(arithmetic, n);
    // Entries whose squares underflow drop out of a reflector's norm.
    const double error =
        relative_error * a.norm() +
        static_cast<double>(n) * std::sqrt(arithmetic.accumulator().smallest_normal);
    Matrix diagonal = has_answer ? a : Matrix(n, 0.0);
    diagonalise(diagonal).store(reference.outputs[1], index, kNotJudged);
    for (int64_t i = 0; i < n; ++i) {
      store(reference.outputs[0], index * n + i,
            {diagonal(i, i).real(), has_answer ? Bound{error} : kNotJudged});
    }
    if (has_answer) judged.push_back({index, a, error, relative_error * std::sqrt(n)});
    reference.may_be_rejected |= !has_answer;
  }
  reference.check_property = [judged](std::span<const Values> actual) -> std::optional<Violation> {
    for (const JudgedEigh& matrix : judged) {
      if (auto violation = check_decomposition(matrix, actual)) return violation;
    }
    return std::nullopt;
  };
  return reference;
}

}  // namespace

const Oracle kEigh{eigh_outputs, eigh, factorisation_terms};

}  // namespace opjury::naive
