#include "harness/runs/nightly/finding_matcher.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <tuple>

#include "harness/findings/triage/extent.h"
#include "harness/findings/triage/scales.h"
#include "harness/judge/symptom.h"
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
    const Case test = as_needed(parse_case(finding.case_json), finding.needs);
    check_limits(test, {});
    // A target that takes one layout needs none.
    for (const Case& form : {test, without_layouts(test)}) {
      Fingerprint fingerprint(Problem(form), finding.in_inference, test.execution.variant);
      if (fingerprint.needs() == finding.needs) return fingerprint;
    }
    return std::nullopt;
  } catch (const BadInput&) {
    return std::nullopt;
  }
}

bool keeps_within(const reports::Finding& general, const reports::Finding& special) try {
  FaultExtent known = general.extent.value_or(FaultExtent{});
  const Case test = parse_case(special.case_json);
  const std::map<std::string, Extent> scales = scales_of(test);
  if (!general.extent) {
    for (const auto& [name, scale] : scales_of(parse_case(general.case_json)))
      known.sizes.push_back({name, scale.value});
  }
  FaultExtent seen = special.extent.value_or(FaultExtent{});
  // Further attributes can bring zeros or infinities about, and only the target could tell.
  if (special.kind == Kind::wrong_value && !operator_named(test.op).signature.attributes.empty() &&
      seen.symptoms.size() > 1) {
    const std::string own = seen.symptoms.front();
    std::erase_if(seen.symptoms, [&](const std::string& symptom) {
      return symptom != own && !is_size_of_errors(symptom);
    });
  }
  const auto has_outgrown = [&](const reports::SizeRange& range) {
    const auto own = std::ranges::find(seen.sizes, range.name, &reports::SizeRange::name);
    // A size that had passed is the smallest that fails now, or the fault has lost its end.
    return (scales.contains(range.name) &&
            std::ranges::count(range.passes, scales.at(range.name).value) > 0 &&
            general.id == special.id) ||
           (range.from > 2 && range.to && own != seen.sizes.end() &&
            own->to.value_or(INT64_MAX) > *range.to);
  };
  return may_lie_within(known, test) && std::ranges::none_of(known.sizes, has_outgrown) &&
         std::ranges::all_of(
             seen.symptoms,
             [&](const std::string& symptom) { return is_among(known.symptoms, symptom); }) &&
         std::ranges::all_of(seen.variants,
                             [&](const std::string& variant) {
                               return known.variants.empty() ||
                                      std::ranges::count(known.variants, variant) > 0;
                             }) &&
         !(known.rate && seen.rate && is_far_above(*seen.rate, *known.rate));
} catch (const BadInput&) {
  // A later release's operator, of which only the id tells anything.
  return true;
}

}  // namespace

bool FindingMatcher::accepts(const reports::Finding& general, const reports::Finding& special) {
  return explains(general, special) && keeps_within(general, special);
}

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
