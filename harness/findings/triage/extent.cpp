#include "harness/findings/triage/extent.h"

#include <algorithm>

#include "harness/findings/triage/scales.h"
#include "harness/judge/symptom.h"
#include "harness/operators/calls.h"

namespace opjury::harness {
namespace {

using reports::SizeRange;

// Below this, a shrunk case's size is only the room that its features take, and the same fault
// shows at other sizes beside other attributes.
constexpr int64_t kLeastOwnSize = 3;

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (!name.empty() && std::ranges::count(names, name) == 0) names.push_back(name);
}

// Where tails and limits lie, and where a fault at `size` would come again if it had a period.
std::set<int64_t> sizes_near(int64_t size, bool closely) {
  std::set<int64_t> sizes{1, 2, size / 2, size - 1};
  if (size > INT64_MAX / 8) return sizes;
  sizes.insert({size + 1, size + 2, size + 3, 2 * size});
  for (int64_t width : {8, 16, 64, 256, 1024})
    sizes.insert({(size / width + 1) * width, (size / width + 1) * width + 1});
  for (int64_t step = 4; closely && step <= 18; ++step) sizes.insert(size + step);
  for (int64_t period : {int64_t{32}, int64_t{64}, size - 1, size}) {
    for (int64_t again : {size + period, size + 2 * period}) {
      if (closely) sizes.insert({again - 1, again, again + 1});
    }
  }
  sizes.erase(size);
  return sizes;
}

// By size, what the case showed there. Sizes that showed nothing are left out.
using Survey = std::map<int64_t, FaultProbe::Result>;

Survey survey_of(const FaultProbe& probe, const Case& shrunk, const std::string& name,
                 int64_t own) {
  Survey survey;
  for (const bool closely : {false, true}) {
    for (int64_t size : sizes_near(own, closely)) {
      if (size == own || survey.contains(size) || probe.has_taken_long()) continue;
      const std::optional<Case> test = with_scale(shrunk, name, size);
      FaultProbe::Result result = test ? probe.run_on_several_fills(*test) : FaultProbe::Result{};
      if (result.passed || result.failure) survey.emplace(size, std::move(result));
    }
    const auto has_passed = [](const auto& entry) { return entry.second.passed; };
    if (std::none_of(survey.upper_bound(own), survey.end(), has_passed)) break;
  }
  return survey;
}

// What lies above a case's own size.
struct Above {
  std::optional<int64_t> last_of_band;  // just below the first size that passed
  int first_gap = 0;                    // how many sizes passed in a row from there
  int later_bands = 0;
};

Above above(const Survey& survey, int64_t own) {
  Above found;
  bool last_passed = false;
  for (auto entry = survey.upper_bound(own); entry != survey.end(); ++entry) {
    const bool passed = entry->second.passed;
    if (passed && !found.last_of_band) found.last_of_band = entry->first - 1;
    if (passed && found.later_bands == 0) ++found.first_gap;
    if (!passed && last_passed) ++found.later_bands;
    last_passed = passed;
  }
  return found;
}

// The nearest few, and then ever fewer.
Dims passes_in(const Survey& survey, int64_t own) {
  Dims passes;
  for (const auto& [size, result] : survey) {
    const bool is_far_enough =
        passes.empty() || size - own <= 3 || size - passes.back() > (size - own) / 3;
    if (result.passed && is_far_enough) passes.push_back(size);
  }
  return passes;
}

// A stateful case changes as a whole or not at all.
bool has_own_sizes(const Case& test) {
  return test.history.empty() && test.execution.repeats == 1 && test.execution.spread == 1;
}

// The failure's own variant, and those from `first` on that the case fails on too.
FaultExtent symptom_and_variants(const FaultProbe& probe, const Case& shrunk,
                                 const Failure& failure, size_t first) {
  FaultExtent extent;
  add_once(extent.symptoms, probe.settled_symptom(shrunk, failure));
  add_once(extent.variants, failure.variant.family());
  const TargetInfo& info = probe.worker().info();
  for (size_t i = first;
       i < info.variants.size() && !failure.in_inference && info.variants.size() > 1; ++i) {
    const Variant& variant = info.variants[i];
    // One that there is no time to try, or that may pass by chance, is taken to fail.
    if (variant == failure.variant || probe.has_taken_long() || !has_own_sizes(shrunk) ||
        probe.run(shrunk, only(variant, info)).failure)
      add_once(extent.variants, variant.family());
  }
  return extent;
}

// A fault that depends on how two sizes relate seems to end where only one of them grows.
bool fails_with_all_larger(const FaultProbe& probe, const Case& shrunk, int64_t step) {
  Case larger = shrunk;
  for (const auto& [name, scale] : scales_of(shrunk)) {
    if (scale.value > 1) larger = with_scale(larger, name, scale.value + step).value_or(larger);
  }
  return std::ranges::count_if(scales_of(shrunk),
                               [&](const auto& scale) {
                                 const std::map<std::string, Extent> grown = scales_of(larger);
                                 return grown.contains(scale.first) &&
                                        grown.at(scale.first).value > scale.second.value;
                               }) > 1 &&
         probe.run_on_several_fills(larger).failure;
}

std::optional<int64_t> end_of_band(const FaultProbe& probe, const Case& shrunk, int64_t own,
                                   const Above& found) {
  const bool goes_on =
      found.last_of_band && fails_with_all_larger(probe, shrunk, *found.last_of_band + 1 - own);
  return goes_on ? std::nullopt : found.last_of_band;
}

// Other sizes can make up for a somewhat smaller one, but not where the fault keeps to a band.
bool is_far_outside(const SizeRange& range, int64_t size, int64_t derived) {
  if (range.from < kLeastOwnSize) return false;
  const int64_t reach = std::max(size, derived);
  return range.to ? size > *range.to || reach < range.from : reach <= range.from / 4;
}

// Nor can they in a call that is smaller in all than the smallest one that failed.
bool is_smaller_in_all(const Case& test, const Case& shrunk) {
  const auto product = [](const Case& call) {
    double total = 1;
    for (const auto& [name, scale] : scales_of(call)) total *= static_cast<double>(scale.value);
    return total;
  };
  return product(test) < product(shrunk);
}

// A further attribute can turn a wrong value into zero or an infinity, as a tap in the padding
// does. So the symptom that counts is the one without them, and there is none if the call needs
// one.
bool owes_symptom_to_attributes(const FaultExtent& extent, const Case& shrunk,
                                const FaultProbe& probe, const Case& test) {
  Case plain = test;
  plain.expect.reset();
  plain.out.reset();
  for (const auto& [name, value] : test.attrs) {
    if (!shrunk.attrs.contains(name)) plain.attrs.erase(name);
  }
  if (plain.attrs == test.attrs) return false;
  if (!outputs_if_valid(plain)) return true;
  const std::optional<Failure> failure = is_quick(plain) ? probe.run(plain).failure : std::nullopt;
  return failure && is_among(extent.symptoms, failure->symptom);
}

bool has_known_symptom(const FaultExtent& extent, const Case& shrunk, const FaultProbe& probe,
                       const Case& test, const Failure& failure) {
  if (is_among(extent.symptoms, failure.symptom)) return true;
  const std::string settled = probe.settled_symptom(test, failure);
  return is_among(extent.symptoms, settled) ||
         (failure.kind == Kind::wrong_value && !is_size_of_errors(settled) &&
          owes_symptom_to_attributes(extent, shrunk, probe, test));
}

}  // namespace

FaultExtent measure_extent(const FaultProbe& probe, const Case& shrunk, const Failure& failure) {
  FaultExtent extent = symptom_and_variants(probe, shrunk, failure, 0);
  if (shrunk.execution.repeats > 1) extent.rate = probe.rate_of(shrunk);
  if (!has_own_sizes(shrunk)) return extent;
  for (const auto& [name, scale] : scales_of(shrunk)) {
    const Survey survey = survey_of(probe, shrunk, name, scale.value);
    const Above found = above(survey, scale.value);
    extent.sizes.push_back(
        {name, scale.value,
         found.later_bands == 0 ? end_of_band(probe, shrunk, scale.value, found) : std::nullopt,
         passes_in(survey, scale.value)});
    for (const auto& [size, result] : survey) {
      if (result.failure) widen_extent(extent, shrunk, probe, result.test, *result.failure);
    }
  }
  return extent;
}

FaultExtent infer_extent(const FaultProbe& probe, const Case& shrunk, const Failure& failure,
                         std::vector<Case>& strays) {
  // The variants before the case's own had passed, or it would name one of them. That says nothing
  // of a fault that comes by chance.
  const std::vector<Variant>& variants = probe.worker().info().variants;
  const auto own = std::ranges::find(variants, shrunk.execution.variant);
  FaultExtent extent = symptom_and_variants(
      probe, shrunk, failure,
      own == variants.end() || !has_own_sizes(shrunk) ? 0 : own - variants.begin());
  if (!has_own_sizes(shrunk)) return extent;
  for (const auto& [name, scale] : scales_of(shrunk)) {
    const Survey survey = survey_of(probe, shrunk, name, scale.value);
    const Above found = above(survey, scale.value);
    // A fault that comes and goes has no end, and a gap of a size or two may be luck.
    const bool ends = found.later_bands == 0 || (found.later_bands == 1 && found.first_gap > 2);
    const SizeRange& range = extent.sizes.emplace_back(SizeRange{
        name, scale.value, ends ? end_of_band(probe, shrunk, scale.value, found) : std::nullopt});
    for (const auto& [size, result] : survey) {
      if (!result.failure) continue;
      if (size < range.from || size > range.to.value_or(size)) {
        strays.push_back(result.test);
      } else if (size - scale.value <= 3) {
        // The errors of a fault's smallest case say little about how large they get.
        const std::string symptom = probe.settled_symptom(result.test, *result.failure);
        if (is_size_of_errors(symptom)) add_once(extent.symptoms, symptom);
      }
    }
  }
  return extent;
}

FaultExtent unshrunk_extent(const FaultProbe& probe, const Case& test, const Failure& failure) {
  return symptom_and_variants(probe, test, failure, 0);
}

void widen_extent(FaultExtent& extent, const Case& shrunk, const FaultProbe& probe,
                  const Case& test, const Failure& failure) {
  if (std::ranges::count(extent.symptoms, failure.symptom) == 0 &&
      (extent.symptoms.empty() || is_size_of_errors(failure.symptom) ||
       !has_known_symptom(extent, shrunk, probe, test, failure)))
    add_once(extent.symptoms, probe.settled_symptom(test, failure));
  add_once(extent.variants, failure.variant.family());
  const std::map<std::string, Extent> scales = scales_of(test);
  for (SizeRange& range : extent.sizes) {
    if (!scales.contains(range.name)) continue;
    const int64_t size = scales.at(range.name).value;
    range.from = std::min(range.from, size);
    if (size > range.to.value_or(size)) range.to.reset();
  }
}

std::vector<Case> retry_passes(const FaultExtent& extent, const FaultProbe& probe,
                               const Case& shrunk) {
  std::vector<Case> failing;
  for (const SizeRange& range : extent.sizes) {
    for (int64_t size : range.passes) {
      const std::optional<Case> test = with_scale(shrunk, range.name, size);
      FaultProbe::Result result = test ? probe.run_on_several_fills(*test) : FaultProbe::Result{};
      if (!result.failure) continue;
      failing.push_back(std::move(result.test));
      break;
    }
  }
  return failing;
}

bool may_lie_within(const FaultExtent& extent, const Case& test) {
  const std::map<std::string, Extent> scales = scales_of(test);
  const int64_t derived = scales.empty() ? 0 : largest_derived_size(test);
  return std::ranges::none_of(extent.sizes, [&](const SizeRange& range) {
    return scales.contains(range.name) &&
           is_far_outside(range, scales.at(range.name).value, derived);
  });
}

bool lies_within(const FaultExtent& extent, const Case& shrunk, const FaultProbe& probe,
                 const Case& test, const Failure& failure) {
  const std::string& variant = failure.variant.family();
  if (!variant.empty() && !extent.variants.empty() &&
      std::ranges::count(extent.variants, variant) == 0)
    return false;
  if (!may_lie_within(extent, test)) return false;
  if (!has_known_symptom(extent, shrunk, probe, test, failure)) return false;
  if (extent.rate && is_far_above(0.5, *extent.rate) && probe.fails_steadily(test)) return false;
  const std::map<std::string, Extent> scales = scales_of(test);
  return std::ranges::none_of(extent.sizes, [&](const SizeRange& range) {
    if (!scales.contains(range.name)) return false;
    const int64_t size = scales.at(range.name).value;
    if (size >= range.from && size <= range.to.value_or(size) &&
        std::ranges::count(range.passes, size) == 0)
      return false;
    if (size < range.from && range.from >= kLeastOwnSize && test.attrs == shrunk.attrs &&
        is_smaller_in_all(test, shrunk))
      return true;
    // Beside other attributes the fault may well show at this size, but not in its own case.
    const std::optional<Case> own = with_scale(shrunk, range.name, size);
    return own && probe.run_on_several_fills(*own).failure;
  });
}

}  // namespace opjury::harness
