#pragma once

// What gemm's drivers share.

#include "ops/cpu/machine.h"
#include "ops/cpu/memory.h"

namespace opjury::ops::cpu {

struct MatrixStrides {
  int64_t row;
  int64_t column;
};

// C = A * B as it is computed: as given, or with every matrix transposed and A and B swapped.
struct MatrixProduct {
  MatrixProduct(const Request& request, bool transposed)
      : a_input(transposed ? 1 : 0),
        b_input(1 - a_input),
        dtype(request.outputs[0].dtype()),
        accumulator(accumulator_of(dtype)),
        rows(request.outputs[0].shape()[a_input]),
        columns(request.outputs[0].shape()[b_input]),
        depth(request.inputs[0].shape()[1]) {
    const auto strides = [&](const Tensor& matrix) {
      return MatrixStrides{stride_of(matrix, transposed ? 1 : 0),
                           stride_of(matrix, transposed ? 0 : 1)};
    };
    a = strides(request.inputs[a_input]);
    b = strides(request.inputs[b_input]);
    c = strides(request.outputs[0]);
  }

  int a_input;
  int b_input;
  DType dtype;
  DType accumulator;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  MatrixStrides a{};
  MatrixStrides b{};
  MatrixStrides c{};
};

// A few dot products for each row of a large A whose rows are contiguous. The micro-kernel would
// have to transpose it, or leave most lanes empty.
bool suits_dot_products(const MatrixProduct& product);
Kernel multiply_by_dot_products(const Machine& machine, const MatrixProduct& product);

// The same for an A in bf16 whose columns are contiguous.
bool suits_scaled_columns(const Machine& machine, const MatrixProduct& product);
Kernel multiply_by_scaled_columns(const Machine& machine, const MatrixProduct& product);

// For a Machine that has a PairKernel. The estimate is in the multiply-adds of a vector of f32.
double cycles_in_pairs(const Machine& machine, const MatrixProduct& product);
Kernel multiply_in_pairs(const Machine& machine, const MatrixProduct& product);

}  // namespace opjury::ops::cpu
