#include "harness/nightly/kinship.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <tuple>

#include "harness/case/case_json.h"
#include "harness/case/limits.h"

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

// Nothing unless the case's features are what the failure needs. They are not where it needs
// chance, or where only the case's own `expect` is at odds with the target.
std::optional<Signature> signature_if_needed(const reports::Finding& finding) {
  try {
    Case test = parse_case(finding.case_json);
    check_limits(test, {});
    const std::string as_saved = case_text(test);
    const Problem problem(test);
    test.expect = problem.expectation();
    Signature signature(problem, finding.in_inference);
    if (signature.needs() != finding.needs || case_text(test) != as_saved) return std::nullopt;
    return signature;
  } catch (const BadInput&) {
    return std::nullopt;
  }
}

}  // namespace

bool is_same_family(reports::Kind first, reports::Kind second) {
  const auto strays = [](reports::Kind kind) {
    return kind == reports::Kind::crash || kind == reports::Kind::out_of_bounds;
  };
  return first == second || (strays(first) && strays(second));
}

bool has_smaller_case(const reports::Finding& first, const reports::Finding& second) {
  const auto order = [](const reports::Finding& finding) {
    return std::tuple(elements_in(finding), finding.seed, finding.index, finding.case_json);
  };
  return order(first) < order(second);
}

bool Kinship::explains(const reports::Finding& general, const reports::Finding& special) {
  if (general.id == special.id) return true;
  const bool is_same_target = std::filesystem::path(general.target).filename() ==
                              std::filesystem::path(special.target).filename();
  // With equal needs and another id, it is another file of the same name.
  if (!is_same_target || general.op != special.op || general.needs == special.needs ||
      !is_same_family(general.kind, special.kind)) {
    return false;
  }
  const std::optional<Signature>& wide = signature_of(general);
  const std::optional<Signature>& narrow = signature_of(special);
  return wide && narrow && wide->covers(*narrow);
}

const std::optional<Signature>& Kinship::signature_of(const reports::Finding& finding) {
  const auto [entry, is_new] = signatures_.try_emplace({finding.id, finding.case_json});
  if (is_new) entry->second = signature_if_needed(finding);
  return entry->second;
}

}  // namespace opjury::harness
