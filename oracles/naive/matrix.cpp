#include "oracles/naive/matrix.h"

namespace opjury::naive {

Matrix::Matrix(int64_t size, double diagonal) : size_(size), entries_(size * size) {
  for (int64_t i = 0; i < size; ++i) (*this)(i, i) = diagonal;
}

Matrix::Matrix(const Values& batch, int64_t index) : Matrix(batch.shape.back(), 0.0) {
  const double* part = &batch.reals[index * size_ * size_ * batch.parts()];
  for (Complex& entry : entries_) {
    entry = {part[0], batch.parts() == 2 ? part[1] : 0};
    part += batch.parts();
  }
}

Matrix Matrix::operator*(const Matrix& other) const {
  Matrix product(size_, 0.0);
  for (int64_t i = 0; i < size_; ++i) {
    for (int64_t k = 0; k < size_; ++k) {
      for (int64_t j = 0; j < size_; ++j) product(i, j) += (*this)(i, k) * other(k, j);
    }
  }
  return product;
}

Matrix Matrix::operator-(const Matrix& other) const {
  Matrix difference = *this;
  for (size_t i = 0; i < entries_.size(); ++i) difference.entries_[i] -= other.entries_[i];
  return difference;
}

Matrix Matrix::adjoint() const {
  Matrix result(size_, 0.0);
  for (int64_t i = 0; i < size_; ++i) {
    for (int64_t j = 0; j < size_; ++j) result(i, j) = std::conj((*this)(j, i));
  }
  return result;
}

double Matrix::norm() const {
  long double squares = 0;  // holds the square of any double
  for (const Complex& entry : entries_) {
    for (long double part : {entry.real(), entry.imag()}) squares += part * part;
  }
  return static_cast<double>(std::sqrt(squares));
}

void Matrix::store(ReferenceOutput& batch, int64_t index, const Bound& bound) const {
  int64_t next = index * size_ * size_ * batch.values.parts();
  for (const Complex& entry : entries_) {
    naive::store(batch, next++, {entry.real(), bound});
    if (batch.values.parts() == 2) naive::store(batch, next++, {entry.imag(), bound});
  }
}

TensorSpec square_batch(const Checker& check) {
  TensorSpec spec{check.call.inputs[0].dtype, check.call.inputs[0].shape};
  if (!spec.shape) return spec;
  check.require(spec.shape->size() >= 2, "the rank is at least 2");
  const auto last = spec.shape->rbegin();
  check.require(!differ(Size::of(last[0]), Size::of(last[1])), "the matrices are square");
  last[0] = last[1] = std::max(last[0], last[1]);  // a known size is above kUnknown
  return spec;
}

int64_t matrix_count(const Values& batch) {
  return batch.size() == 0 ? 0 : batch.size() / (batch.shape.back() * batch.shape.back());
}

double backward_error(const Arithmetic& arithmetic, int64_t size) {
  // Theory gives "a modest multiple of n"; LAPACK's own tests take the multiple to be 30 or so.
  constexpr double kStepsPerRow = 32;
  return arithmetic.gamma(kStepsPerRow * static_cast<double>(size));
}

bool is_in_range(const Arithmetic& arithmetic, double norm) {
  return norm < std::sqrt(arithmetic.accumulator().largest) / 2;
}

double factorisation_terms(const Checker& check) {
  return 32 * static_cast<double>(check.call.inputs[0].shape->back());
}

}  // namespace opjury::naive
