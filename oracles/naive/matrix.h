#pragma once

// What inverse and eigh share: batches of square matrices, all handled as complex.

#include <complex>
#include <vector>

#include "oracles/naive/bounds.h"
#include "oracles/naive/checks.h"

namespace opjury::naive {

using Complex = std::complex<double>;

class Matrix {
 public:
  // `diagonal` times the identity.
  Matrix(int64_t size, double diagonal);
  // Matrix `index` of a batch [..., n, n].
  Matrix(const Values& batch, int64_t index);

  int64_t size() const { return size_; }
  Complex& operator()(int64_t row, int64_t column) { return entries_[row * size_ + column]; }
  Complex operator()(int64_t row, int64_t column) const { return entries_[row * size_ + column]; }

  Matrix operator*(const Matrix& other) const;
  Matrix operator-(const Matrix& other) const;
  Matrix adjoint() const;
  // The Frobenius norm.
  double norm() const;

  void store(ReferenceOutput& batch, int64_t index, const Bound& bound) const;

 private:
  int64_t size_;
  std::vector<Complex> entries_;
};

// Validates the one input, [..., n, n], and gives its dtype and shape.
TensorSpec square_batch(const Checker& check);

int64_t matrix_count(const Values& batch);

// The backward error allowed to a stable factorisation of an n x n matrix, relative to its norm.
double backward_error(const Arithmetic& arithmetic, int64_t size);

// Whether a norm is finite, and small enough for its square to fit the accumulator.
bool is_in_range(const Arithmetic& arithmetic, double norm);

// A factorisation's work for each element of its output, with that of checking it.
double factorisation_terms(const Checker& check);

}  // namespace opjury::naive
