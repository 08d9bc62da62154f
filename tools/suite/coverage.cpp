#include "tools/suite/coverage.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/operators/calls.h"
#include "harness/problem/features.h"

namespace opjury::harness {

namespace {

// Empty, all zero or not judged. The suite is fixed, so this does not follow Problem::is_weak,
// which depends on how wide the bounds are.
bool is_blank(const Problem& problem) {
  if (!problem.is_weak()) return false;
  return std::ranges::all_of(problem.reference->outputs, [](const ReferenceOutput& output) {
    for (size_t i = 0; i < output.values.reals.size(); ++i) {
      if (output.values.reals[i] != 0 && output.bound(i).is_judged()) return false;
    }
    return true;
  });
}

// A case whose output is empty or zero shows nothing of its sizes.
std::vector<Extent> shown_extents(const Problem& problem) {
  const Case& test = problem.test;
  if (is_blank(problem) || !std::ranges::all_of(test.inputs, is_known, &Input::spec)) return {};
  return extents_of(test);
}

}  // namespace

int64_t draws_for(const Operator& op, int64_t per_weight) {
  return std::llround(static_cast<double>(per_weight * op.drawing.weight) / op.drawing.room);
}

std::set<std::string> features_and_sizes(const Problem& problem) {
  Features features = matrix_features(problem);
  std::erase_if(features, [&](const std::string& name) {
    return is_blank(problem) && name != "empty input" && name != "out" && !parse_dtype(name);
  });
  for (const Extent& extent : shown_extents(problem)) {
    const std::string role(extent.role.name);
    if (extent.value > 1 && extent.role.cost > 0) features.insert(role + " > 1");
    if (extent.value > 16 && extent.value % 8 != 0) features.insert(role + " with a tail");
  }
  return features;
}

std::set<std::string> coverage_of(const Problem& problem) {
  const Case& test = problem.test;
  if (problem.validity != Validity::valid)
    return {fmt::format("{}: {}", test.op, problem.broken_rule)};
  const Features features = features_and_sizes(problem);
  std::set<std::string> covered;
  for (const Extent& extent : shown_extents(problem)) {
    for (int64_t bits : {6, 8, 11, 16, 31, 53}) {
      if (extent.value <= int64_t{1} << bits) continue;
      covered.insert(fmt::format("{}: {} > 2^{}, {}", test.op, extent.role.name, bits,
                                 problem.runs ? name_of(test.dtype()) : "shapes only"));
    }
  }
  for (auto first = features.begin(); first != features.end(); ++first) {
    for (auto second = first; second != features.end(); ++second)
      covered.insert(fmt::format("{}: {} with {}", test.op, *first, *second));
  }
  return covered;
}

}  // namespace opjury::harness
