#include "harness/runs/nightly/finding_matcher.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <tuple>

#include "harness/judge/verdict.h"
#include "harness/problem/limits.h"
#include "harness/sources/files/case_json.h"

namespace opjury::harness {
namespace {

// Of the inputs, with an empty axis as 1. A case that cannot be read is larger than any other.
double elements_in(const reports::Finding& finding) {
  try {
    double total = 0;
    for (const Input& input : parse_case(finding.case_json).inputs) {
      double elements = 1;
      for (int64_t extent : input.spec.shape.value_or(Dims{}))
        elements *= static_cast<double>(std::max<int64_t>(extent, 1));
      total += elements;
    }
    return total;
  } catch (const BadInput&) {
    return HUGE_VAL;
  }
}

// Nothing unless the case's features are all that the failure needs. They are not where it needs
// earlier calls or chance, or where only the case's own `expect` is at odds with the target.
std::optional<Fingerprint> fingerprint_if_needed(const reports::Finding& finding) {
  if (finding.stands_alone == "expect") return std::nullopt;
  try {
    const Case test = parse_case(finding.case_json);
    check_limits(test, {});
    const Problem problem(test);
    Fingerprint fingerprint(problem, finding.in_inference, test.execution.variant);
    if (fingerprint.needs() != finding.needs) return std::nullopt;
    return fingerprint;
  } catch (const BadInput&) {
    return std::nullopt;
  }
}

}  // namespace

bool has_smaller_case(const reports::Finding& first, const reports::Finding& second) {
  const auto order = [](const reports::Finding& finding) {
    return std::tuple(elements_in(finding), finding.seed, finding.index, finding.case_json);
  };
  return order(first) < order(second);
}

bool FindingMatcher::explains(const reports::Finding& general, const reports::Finding& special) {
  if (general.id == special.id) return true;
  // With equal needs and another id, the target is another file of the same name.
  if (general.op != special.op || family_of(general.kind) != family_of(special.kind) ||
      general.needs == special.needs ||
      std::filesystem::path(general.target).filename() !=
          std::filesystem::path(special.target).filename()) {
    return false;
  }
  const std::optional<Fingerprint>& wide = fingerprint_of(general);
  const std::optional<Fingerprint>& narrow = fingerprint_of(special);
  return wide && narrow && wide->covers(*narrow);
}

const std::optional<Fingerprint>& FindingMatcher::fingerprint_of(const reports::Finding& finding) {
  const auto [entry, is_new] = fingerprints_.try_emplace({finding.id, finding.case_json});
  if (is_new) entry->second = fingerprint_if_needed(finding);
  return entry->second;
}

}  // namespace opjury::harness
