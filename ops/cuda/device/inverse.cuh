#pragma once

#include "ops/cuda/device/stored_matrix.cuh"

namespace opjury::ops::cuda {
namespace {

OPJURY_INLINE double quotient(double a, double b) { return a / b; }
// The divisor is scaled first, since its square may not be representable.
OPJURY_INLINE Complex128 quotient(Complex128 a, Complex128 b) {
  const double scale = largest_part(b);
  b = b / scale;
  return a * conjugate(b) / squared_modulus(b) / scale;
}

// Gaussian elimination with partial pivoting on [A | I], then back substitution.
template <class Entry>
OPJURY_INLINE void invert(const MatrixJob& job, int64_t matrix, const StoredMatrix<Entry>& x,
                          const StoredMatrix<Entry>& inverse, Entry* scratch) {
  const int64_t n = job.n;
  const auto a = [&](int64_t row, int64_t column) -> Entry& {
    return scratch[row * 2 * n + column];
  };
  share_out(n, n, [&](int64_t i, int64_t j) {
    a(i, j) = x.read(i, j);
    a(i, n + j) = Entry{i == j ? 1.0 : 0.0};
  });
  share_out(2 * n, [&](int64_t line) {
    for (int64_t i = 0; i < n; ++i) {
      const Entry entry = line < n ? a(line, i) : a(i, line - n);
      if (largest_part(entry) != 0 || is_nan(squared_modulus(entry))) return;
    }
    note_fault(job.fault, matrix * 2 * n + line);
  });
  for (int64_t k = 0; k < n; ++k) {
    int64_t pivot = k;
    for (int64_t i = k + 1; i < n; ++i) {
      if (largest_part(a(i, k)) > largest_part(a(pivot, k))) pivot = i;
    }
    __syncthreads();
    share_out(2 * n, [&](int64_t j) {
      const Entry old = a(k, j);
      a(k, j) = a(pivot, j);
      a(pivot, j) = old;
    });
    const int64_t next = k + 1;
    share_out(n - next, [&](int64_t i) { a(next + i, k) = quotient(a(next + i, k), a(k, k)); });
    share_out(n - next, 2 * n - next, [&](int64_t i, int64_t j) {
      a(next + i, next + j) = a(next + i, next + j) - a(next + i, k) * a(k, next + j);
    });
  }
  for (int64_t k = n - 1; k >= 0; --k) {
    share_out(n, [&](int64_t j) { a(k, n + j) = quotient(a(k, n + j), a(k, k)); });
    share_out(k, n,
              [&](int64_t i, int64_t j) { a(i, n + j) = a(i, n + j) - a(i, k) * a(k, n + j); });
  }
  share_out(n, n, [&](int64_t i, int64_t j) { inverse.write(i, j, a(i, n + j)); });
}

template <class Entry>
__global__ void invert_matrices(const __grid_constant__ MatrixJob job) {
  const bool is_single = real_dtype(job.dtype) == DType::f32;
  Entry* scratch = static_cast<Entry*>(job.scratch) + blockIdx.x * job.scratch_entries();
  for (int64_t matrix = blockIdx.x; matrix < job.batch.steps; matrix += gridDim.x) {
    const Offsets at = job.batch.at(matrix).offsets;
    invert<Entry>(job, matrix, {job.x, at[0], is_single}, {job.result, at[1], is_single}, scratch);
  }
}

}  // namespace

void launch_inverse(const MatrixJob& job, Stream stream) {
  launch(is_complex(job.dtype) ? invert_matrices<Complex128> : invert_matrices<double>,
         {job.blocks, job.threads()}, job, stream);
}

}  // namespace opjury::ops::cuda
