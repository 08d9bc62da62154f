#include "ops/infer/inference.h"
#include "ops/infer/problems.h"
#include "ops/infer/rules.h"

namespace opjury::ops {
namespace {

TensorSpec square_matrices(const Call& call) {
  const TensorSpec& x = only_input(call, kWideFloats | kComplex);
  if (!x.shape) return {x.dtype};
  Dims shape = *x.shape;
  if (shape.size() < 2) reject("the rank is at least 2", "got {}", spec_text(x));
  int64_t& rows = shape[shape.size() - 2];
  int64_t& columns = shape.back();
  if (conflict(rows, columns)) reject("the matrices are square", "got {}", spec_text(x));
  rows = columns = either_known(rows, columns);
  return {x.dtype, shape};
}

}  // namespace

Specs infer_inverse(const Call& call) {
  const AttributeReader no_attributes(call, {});
  return {square_matrices(call)};
}

Triangle resolve_eigh(const Call& call) {
  return AttributeReader(call, {"uplo"}).choice<Triangle>("uplo", kTriangleNames, Triangle::lower);
}

Specs infer_eigh(const Call& call) {
  resolve_eigh(call);
  const TensorSpec vectors = square_matrices(call);
  TensorSpec values{real_dtype(vectors.dtype), vectors.shape};
  if (values.shape) values.shape->pop_back();
  return {values, vectors};
}

}  // namespace opjury::ops
