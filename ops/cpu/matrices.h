#pragma once

// What inverse and eigh share: a batch of matrices, each solved in double precision.

#include "ops/cpu/machine.h"

namespace opjury::ops::cpu {

// Takes one n by n matrix of f64 or c128 and writes one item of each output,
// also in double precision. Matrices are dense and column-major.
using MatrixSolver =
    std::function<void(int64_t n, const void* matrix, std::span<void* const> results)>;

Kernel solve_each_matrix(const Request& request, const MatrixSolver& solve);

}  // namespace opjury::ops::cpu
