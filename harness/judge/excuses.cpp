#include "harness/judge/excuses.h"

#include <algorithm>
#include <cmath>

#include "harness/operators/calls.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

bool is_refusal(const Reply& reply) { return reply.status == Status::rejected && !reply.is_slip; }

// Libraries also say so by an exception of their own.
bool lacked_memory(const Reply& reply) {
  const std::string cause = lowercase(reply.message.substr(reply.message.rfind('\n') + 1));
  return reply.status == Status::out_of_memory ||
         (is_refusal(reply) &&
          (cause.find("alloc") != std::string::npos || cause.find("memory") != std::string::npos));
}

// Whether a tensor would have this many bytes if its sizes of 0 were 1.
bool has_shape_of(const Problem& problem, double least_bytes, bool only_empty) {
  const auto is_large = [&](const TensorSpec& spec) {
    const Dims shape = spec.shape.value_or(Dims{});
    auto bytes = static_cast<double>(size_of(spec.dtype));
    for (int64_t size : shape) bytes *= static_cast<double>(std::max<int64_t>(size, 1));
    return bytes >= least_bytes && (!only_empty || std::ranges::count(shape, 0) > 0);
  };
  return std::ranges::any_of(problem.call.inputs, is_large) ||
         std::ranges::any_of(problem.outputs, is_large);
}

bool has_empty_window(const naive::Axis& axis) {
  constexpr int64_t kMostWindows = 1 << 20;
  if (axis.input == kUnknown || axis.output == kUnknown) return false;
  const auto is_empty = [&](int64_t window) {
    const auto [first, last] = naive::taps_between(axis, window, 0, axis.input);
    return first >= last;
  };
  // Only a dilation lets a window between the outermost two step over the whole input.
  const int64_t leading = axis.dilation > axis.input ? std::min(axis.output, kMostWindows) : 1;
  for (int64_t window = 0; window < leading; ++window) {
    if (is_empty(window)) return true;
  }
  return is_empty(axis.output - 1);
}

// A sum of no products is 0, but a pool of nothing has no value.
bool has_unjudged_window(const Problem& problem) {
  const Operator& op = operator_of(problem.test);
  return op.window && !op.products &&
         std::ranges::any_of(geometry_of(problem.call).axes, has_empty_window);
}

// A plain attention holds all its scores, as the oracle does.
bool has_intermediate_past_63_bits(const Problem& problem) {
  const Operator& op = operator_of(problem.test);
  return std::ranges::all_of(problem.call.inputs, is_known) &&
         op.oracle.scratch(op.signature.read(problem.call)) * sizeof(double) >= 0x1p63;
}

// A stride or dilation past 2^40, or a padded input of gigabytes. Sound methods have limits there.
bool is_extreme(const Problem& problem) {
  constexpr int64_t kExtremeStep = int64_t{1} << 40;
  constexpr double kExtremePadding = 0x1p28;
  if (!problem.reference || !operator_of(problem.test).window) return false;
  const naive::Geometry geometry = geometry_of(problem.call);
  double plane = 1;
  double padded = 1;
  for (const naive::Axis& axis : geometry.axes) {
    if (std::max(axis.stride, axis.dilation) > kExtremeStep) return true;
    plane *= static_cast<double>(axis.input);
    padded *= static_cast<double>(axis.input) + static_cast<double>(axis.begin) +
              static_cast<double>(axis.end);
  }
  return padded - plane >= kExtremePadding;
}

std::optional<std::string> unspecified_input(const Problem& problem, const Terms& terms) {
  for (const Values& input : problem.inputs) {
    if (terms.nan_is_unspecified &&
        std::ranges::any_of(input.reals, [](double value) { return std::isnan(value); }))
      return "its contract has nan=unspecified";
    if (terms.infinity_is_unspecified &&
        std::ranges::any_of(input.reals, [](double value) { return std::isinf(value); }))
      return "its contract has inf=unspecified";
  }
  return std::nullopt;
}

}  // namespace

std::optional<Skipped> excuse_for_inference(const Problem& problem, const Reply& reply) {
  if (reply.status == Status::unsupported) return Skipped{Skip::declined, reply.message};
  const bool gave_up = is_refusal(reply) || reply.status == Status::out_of_memory;
  if (!gave_up || problem.validity == Validity::invalid) return std::nullopt;
  if (has_shape_of(problem, 0x1p63, false))
    return Skipped{Skip::extreme_call, "it refused a shape of over 2^63 bytes"};
  if (has_intermediate_past_63_bits(problem))
    return Skipped{Skip::extreme_call, "it refused a call whose steps take about 2^63 bytes"};
  if (lacked_memory(reply) && has_shape_of(problem, 0x1p27, true))
    return Skipped{Skip::extreme_call, "it ran out of memory on an empty tensor with huge sizes"};
  if (is_refusal(reply) && has_unjudged_window(problem))
    return Skipped{Skip::extreme_call, "it refused a window that covers no input"};
  return std::nullopt;
}

std::optional<Skipped> excuse_for_run(const Problem& problem, const Terms& terms,
                                      const Reply& reply, bool is_sparse) {
  const bool is_out_of_memory = reply.status == Status::out_of_memory;
  if (is_out_of_memory && is_sparse)
    return Skipped{Skip::too_large, "it ran out of memory on a tensor of the huge tier"};
  if ((is_out_of_memory || is_refusal(reply)) && is_extreme(problem))
    return Skipped{Skip::extreme_call, "it gave up on an extreme pad or step"};
  if (problem.validity != Validity::invalid &&
      (reply.status == Status::answered || is_refusal(reply))) {
    if (std::optional<std::string> reason = unspecified_input(problem, terms))
      return Skipped{Skip::precision_class, std::move(*reason)};
  }
  return excuse_for_inference(problem, reply);
}

}  // namespace opjury::harness
