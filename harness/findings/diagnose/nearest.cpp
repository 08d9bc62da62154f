#include <fmt/core.h>

#include "harness/findings/diagnose/diagnosis.h"
#include "harness/operators/calls.h"
#include "harness/problem/fill.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

// The case at the next allowed value of one size, in the direction of `sign`.
std::optional<Case> neighbour_in(const Case& test, size_t position, int64_t sign) {
  const Extent extent = extents_of(test).at(position);
  for (int64_t step = 1; step <= std::max<int64_t>(extent.value, 8); step += (step + 7) / 8) {
    Case other = test;
    const auto has_moved = [&](const Case& changed) {
      return (extents_of(changed).at(position).value - extent.value) * sign > 0 &&
             outputs_if_valid(changed);
    };
    if (extent.value + sign * step > 0 &&
        try_extent(other, extent, extent.value + sign * step, has_moved))
      return other;
  }
  return std::nullopt;
}

// A few values can hide a fault by luck, so it must pass on several.
bool surely_passes(Case test, const Probe& probe) {
  constexpr int kFills = 4;
  bool was_judged = false;
  for (int fill = 0; fill < kFills; ++fill) {
    const Problem problem(test);
    std::vector<Values> outputs;
    if (probe(problem, {.outputs = &outputs})) return false;
    was_judged = was_judged || (!outputs.empty() && !problem.is_weak());
    for (Input& input : test.inputs) input.data.reset();
    test.fill.seed += kFillPatterns;
    if (fill == kFills / 2) test.fill.kind = FillKind::real;
  }
  return was_judged;
}

}  // namespace

std::string nearest_passes(const Case& test, const Probe& probe) {
  std::vector<std::string> phrases;
  const std::vector<Extent> extents = extents_of(test);
  for (size_t i = 0; i < extents.size(); ++i) {
    const std::string_view name = extents[i].role.name;
    std::vector<std::string> passes;
    for (int64_t sign : {-1, 1}) {
      // A size at its least is no need of the fault.
      const std::optional<Case> other =
          extents[i].role.cost > 0 ? neighbour_in(test, i, sign) : std::nullopt;
      if (other && surely_passes(*other, probe))
        passes.push_back(fmt::format("{} = {}", name, extents_of(*other).at(i).value));
    }
    if (!passes.empty())
      phrases.push_back(fmt::format("fails at {} = {}, passes at {}", name, extents[i].value,
                                    join(passes, " and ")));
  }
  return join(phrases, "; ");
}

}  // namespace opjury::harness
