#include <Eigen/Eigenvalues>

#include "ops/cpu/matrices.h"
#include "ops/infer/problems.h"

namespace opjury::ops::cpu {
namespace {

// Eigen limits its iterations, so this finishes on non-finite input too.
template <class T>
void decompose_hermitian(Triangle triangle, int64_t n, const void* matrix,
                         std::span<void* const> results) {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
  const auto* entries = static_cast<const T*>(matrix);
  Matrix lower(n, n);
  for (int64_t j = 0; j < n; ++j) {
    lower(j, j) = std::real(entries[j * n + j]);
    for (int64_t i = j + 1; i < n; ++i) {
      lower(i, j) = triangle == Triangle::lower ? entries[j * n + i]
                                                : Eigen::numext::conj(entries[i * n + j]);
    }
  }
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(lower);
  std::copy_n(solver.eigenvalues().data(), n, static_cast<double*>(results[0]));
  std::copy_n(solver.eigenvectors().data(), n * n, static_cast<T*>(results[1]));
}

}  // namespace

Kernel prepare_eigh(const Request& request) {
  const auto decompose = is_complex(request.inputs[0].dtype())
                             ? decompose_hermitian<std::complex<double>>
                             : decompose_hermitian<double>;
  return solve_each_matrix(request, std::bind_front(decompose, resolve_eigh(request.call)));
}

}  // namespace opjury::ops::cpu
