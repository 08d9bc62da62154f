#include "oracles/onednn/cost.h"

#include <algorithm>

#include "ops/error.h"

namespace opjury::onednn {
namespace {

// Reference code makes some 50 million visits a second.
constexpr double kQuickVisits = 5e4;
constexpr double kBearableVisits = 1e6;
constexpr double kMostIdleVisits = 1e7;
constexpr double kMostVisitsPerTerm = 64;
// A pool's code has each tap of a row written out, at some 5 microseconds a tap.
constexpr int64_t kQuickUnrolledTaps = 4100;

// Creating one 8-bit convolution takes 60 ms at a quarter of this, and grows with the square.
constexpr int64_t kMostCompensatedRows = 16000;

// oneDNN's loops visit every tap for every output, whether or not it lands on the input.
struct Effort {
  double visits;
  double terms;  // at most
};

double count_of(const Tensor& tensor) { return static_cast<double>(tensor.size()); }

Effort window_effort(const Tensor& x, const Tensor& y, const Window& window, double channels) {
  Effort effort{count_of(y) * channels, count_of(y) * channels};
  for (size_t i = 0; i < window.kernel.size(); ++i) {
    effort.visits *= static_cast<double>(window.kernel[i]);
    effort.terms *= static_cast<double>(std::min(window.kernel[i], x.shape()[2 + i]));
  }
  return effort;
}

Effort effort_of(const Primitive& primitive) {
  if (const auto* conv = std::get_if<Convolution>(&primitive)) {
    const auto filters = conv->weights.shape().end() - conv->x.rank();
    if (conv->pass == Convolution::Pass::backward_data)
      return window_effort(conv->y, conv->x, conv->window, static_cast<double>(filters[0]));
    return window_effort(conv->x, conv->y, conv->window, static_cast<double>(filters[1]));
  }
  if (const auto* pool = std::get_if<Pooling>(&primitive))
    return window_effort(pool->x, pool->y, pool->window, 1);
  const std::vector<Operand> operands = operands_of(primitive);
  double terms = std::max(count_of(operands.front().tensor), count_of(operands.back().tensor));
  if (const auto* product = std::get_if<Matmul>(&primitive))
    terms = count_of(product->y) * static_cast<double>(product->a.shape().back());
  return {terms, terms};
}

}  // namespace

bool is_reference_code(std::string_view implementation) {
  return implementation.starts_with("ref") || implementation.find("+ref") != std::string_view::npos;
}

bool is_quick_in_reference_code(const Primitive& primitive) {
  return effort_of(primitive).visits <= kQuickVisits;
}

void require_bearable_in_reference_code(const Primitive& primitive) {
  if (effort_of(primitive).visits > kBearableVisits)
    throw Unsupported("the call is too large for oneDNN's reference code");
}

bool is_quick_to_generate(const Primitive& primitive) {
  const auto* pool = std::get_if<Pooling>(&primitive);
  return pool == nullptr || pool->window.kernel.back() <= kQuickUnrolledTaps;
}

void require_affordable(const Primitive& primitive) {
  const auto [visits, terms] = effort_of(primitive);
  if (visits > kMostIdleVisits && visits > kMostVisitsPerTerm * terms)
    throw Unsupported("oneDNN takes quadratic time on a kernel far longer than its input");
}

void require_affordable_to_create(const Primitive& primitive, std::string_view implementation) {
  const auto* conv = std::get_if<Convolution>(&primitive);
  if (conv == nullptr || conv->quantisation.lists.empty() ||
      !implementation.starts_with("brg_conv"))
    return;
  const Dims& shape = conv->y.shape();
  if (element_count({shape.begin() + 2, shape.end() - 1}) > kMostCompensatedRows)
    throw Unsupported("oneDNN takes quadratic time to create this for so many rows");
}

}  // namespace opjury::onednn
