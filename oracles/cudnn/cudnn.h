#pragma once

// Valid calls as calls of cuDNN, on dense copies of their tensors.

#include <functional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "ops/tensor.h"
#include "oracles/naive/checks.h"

namespace opjury::cudnn {

// Loads the library. Throws std::runtime_error, with the reason, if it cannot.
std::string version();

std::set<std::string> operator_names();

// The algorithms of convolution. The other operators have only the plain one, which is the first.
std::vector<std::string> variant_names();
inline constexpr const char* kPlainVariant = "implicit_gemm";

struct Job {
  naive::Checker check;
  std::span<const Tensor> inputs;  // on the host, as is the output
  Tensor output;
  std::string variant;
  // An oracle computes 16-bit data in f32, and in row-major order.
  bool is_oracle;
  // Device memory, which lives as long as these functions do.
  std::function<void*(const Tensor& host)> mirror;
  std::function<void*(size_t bytes)> workspace;
  // Waits for the device, and updates each tensor that was mirrored.
  std::function<void()> copy_back;
};

struct Work {
  // On the default stream. It may be called again.
  std::function<void()> enqueue;
  // Brings the result to the job's output.
  std::function<void()> collect;
  // A phrase for each part of the call that cuDNN does not see as it is, in every variant alike.
  std::vector<std::string> rewritings;
};

// This and `enqueue` throw Unsupported for what cuDNN cannot express, or declines.
Work translate(const Job& job);

}  // namespace opjury::cudnn
