#include <Eigen/LU>
#include <cmath>
#include <string>

#include "ops/cpu/matrices.h"
#include "ops/error.h"

namespace opjury::ops::cpu {
namespace {

template <class T>
void check_no_zero_line(const T* matrix, int64_t n, const char* kind, int64_t line_stride,
                        int64_t step) {
  for (int64_t line = 0; line < n; ++line) {
    int64_t zeros = 0;
    while (zeros < n && matrix[line * line_stride + zeros * step] == T{0}) ++zeros;
    if (zeros == n) {
      throw InvalidValues("a matrix has no zero row or column",
                          std::string(kind) + " " + std::to_string(line) + " is zero");
    }
  }
}

// Eigen's complex division squares its divisor, so entries of extreme size are first brought
// nearer to 1 by a power of two.
double moderating_scale(std::span<const double> parts) {
  double largest = 0;
  for (double part : parts) largest = std::max(largest, std::abs(part));
  const int exponent = std::clamp(std::ilogb(largest), -1000, 1000);
  return std::abs(exponent) < 200 ? 1 : std::ldexp(1.0, -exponent);
}

template <class T>
void invert_matrix(int64_t n, const void* matrix, std::span<void* const> results) {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
  const auto* entries = static_cast<const T*>(matrix);
  check_no_zero_line(entries, n, "row", 1, n);
  check_no_zero_line(entries, n, "column", n, 1);
  const double scale =
      moderating_scale({static_cast<const double*>(matrix), n * n * sizeof(T) / sizeof(double)});
  const auto rescale = [&](const T* from, T* to) {
    std::transform(from, from + n * n, to, [&](T entry) { return entry * scale; });
  };
  Matrix scaled(n, n);
  rescale(entries, scaled.data());
  const Matrix inverse = Eigen::PartialPivLU<Matrix>(scaled).inverse();
  rescale(inverse.data(), static_cast<T*>(results[0]));
}

}  // namespace

Kernel prepare_inverse(const Request& request) {
  return solve_each_matrix(request, is_complex(request.inputs[0].dtype())
                                        ? invert_matrix<std::complex<double>>
                                        : invert_matrix<double>);
}

}  // namespace opjury::ops::cpu
