#pragma once

// oneDNN behind our calls. Only valid, known calls may be passed: its own validation is loose.

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/tensor.h"

namespace opjury::onednn {

enum class Mode : uint8_t {
  // The safest forms: dense row-major copies, carried in f32 where that loses nothing. An output
  // that oneDNN has no form of, such as max_pool's indices, becomes a placeholder.
  oracle,
  // Activations in the caller's layout.
  plain,
  // Activations reordered to and from the layout that oneDNN prefers.
  reordered,
};

std::string version();
std::vector<std::string_view> operator_names();

// For every later call on this thread.
void set_threads(int threads);

// Creates the primitives and packs the weights. The result computes `outputs` from `inputs`, whose
// memory must outlive it. Both throw Unsupported for what oneDNN cannot express.
std::function<void()> prepare(const Call& call, std::span<const Tensor> inputs,
                              std::span<Tensor> outputs, Mode mode);

// The source of a C++ program that makes the same oneDNN call, needs nothing else, and fails unless
// it gets the naive oracle's answer. oneDNN itself is not run. Throws Unsupported as prepare does.
std::string reproducer(const Call& call, std::span<const Tensor> inputs, std::span<Tensor> outputs,
                       Mode mode);

}  // namespace opjury::onednn
