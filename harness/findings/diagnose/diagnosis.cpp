#include "harness/findings/diagnose/diagnosis.h"

#include <algorithm>

#include "harness/findings/diagnose/location.h"
#include "harness/judge/compare.h"
#include "harness/judge/symptom.h"
#include "harness/operators/calls.h"
#include "harness/problem/features.h"
#include "harness/problem/fill.h"
#include "harness/problem/limits.h"

namespace opjury::harness {

namespace {

constexpr double kMostWidenedWork = 3e6;

// Whether another case shows the shrunk one's fault. One with a kind of value that the fault does
// not need, such as a NaN, may well show another.
class SameFault {
 public:
  SameFault(const Case& shrunk, const Failure& failure, const Probe& probe)
      : needed_(value_features(Problem(shrunk, false).inputs)), failure_(failure), probe_(probe) {
    needed_.insert("long mantissas");
  }

  bool operator()(const Case& test) const try {
    check_limits(test, {});
    const Problem problem(test);
    if (!std::ranges::includes(needed_, value_features(problem.inputs))) return false;
    const std::optional<Failure> seen = probe_(problem, {});
    return seen && is_finite_symptom(seen->symptom) == is_finite_symptom(failure_.symptom);
  } catch (const BadInput&) {
    return false;
  }

 private:
  Features needed_;
  const Failure& failure_;
  const Probe& probe_;
};

// Written values would repeat along every axis that grows, and show patterns of their own.
Case with_filled_values(const Case& test, const SameFault& shows_it) {
  Case filled = test;
  for (Input& input : filled.inputs) input.data.reset();
  if (shows_it(filled)) return filled;
  for (FillKind kind : {FillKind::exact, FillKind::real, FillKind::special}) {
    for (uint64_t seed = 0; seed < (kind == FillKind::special ? kFillPatterns : 4); ++seed) {
      filled.fill = {kind, seed};
      if (shows_it(filled)) return filled;
    }
  }
  return test;
}

// The case with room around its fault: a few items and channels, and a plane with an inside.
Case with_room(const Case& shrunk, const SameFault& shows_it) {
  constexpr size_t kMostExtents = 8;
  Case test = with_filled_values(shrunk, shows_it);
  for (size_t i = 0; i < std::min(extents_of(test).size(), kMostExtents); ++i) {
    const Extent extent = extents_of(test)[i];
    const bool is_plain = extent.role.cost == 0;
    if (extent.value == 0 || extent.value >= (is_plain ? 8 : 3) || extent.role.is_looped_over())
      continue;
    // A fault may depend on a remainder, which a multiple of 6 keeps for most strides.
    for (int64_t value : is_plain ? Dims{extent.value + 6, extent.value + 4} : Dims{3, 2}) {
      const auto still_fails = [&](Case& wider) {
        const auto outputs = outputs_if_valid(wider);
        if (!outputs || oracle_work(wider.call(), *outputs) > kMostWidenedWork) return false;
        refit_out(test, wider);
        return shows_it(wider);
      };
      if (try_extent(test, extent, value, still_fails)) break;
    }
  }
  return test;
}

}  // namespace

reports::Diagnosis diagnose(const Case& test, const Failure& failure,
                            std::optional<std::span<const std::string>> needs, const Probe& probe) {
  reports::Diagnosis diagnosis{.only_with = needs ? needs_phrase(test, *needs) : ""};
  const bool stands_alone = test.history.empty() && test.execution.repeats == 1;
  if (stands_alone && operator_of(test).check) diagnosis.nearest = nearest_passes(test, probe);
  if (!failure.mismatch || failure.kind == Kind::nondeterministic || test.execution.spread > 1)
    return diagnosis;
  if (stands_alone && failure.kind == Kind::wrong_value)
    diagnosis.poison = poison_source(test, probe);
  const Problem problem(stands_alone ? with_room(test, SameFault(test, failure, probe)) : test);
  std::vector<Values> outputs;
  std::vector<ReferenceOutput> held_to;
  const std::optional<Failure> seen = probe(problem, {.outputs = &outputs, .held_to = &held_to});
  if (!seen || !seen->mismatch || seen->mismatch->output >= std::ssize(outputs)) return diagnosis;

  const ReferenceOutput& expected = held_to.at(seen->mismatch->output);
  const Values& actual = outputs[seen->mismatch->output];
  const std::vector<bool> is_wrong = wrong_elements(expected, actual);
  // An output that is judged as a whole, as a draw or an eigenvector is, has no wrong places.
  if (std::count(is_wrong.begin(), is_wrong.end(), true) > 0) {
    diagnosis.where = wrong_places(problem.test, expected, is_wrong, seen->mismatch->output);
    diagnosis.excerpt = excerpt_of(expected, actual, is_wrong);
    if (case_line(problem.test) != case_line(test)) diagnosis.call = call_text(problem.test);
  }
  if (stands_alone && failure.kind == Kind::wrong_value && diagnosis.poison.empty())
    diagnosis.precision = fit_precision(problem.test, probe);
  // Rounding is wrong wherever it happens to pass the bound, which is no place to look.
  if (!diagnosis.precision.empty() && !diagnosis.where.ends_with("everywhere"))
    diagnosis.where.clear();
  return diagnosis;
}

}  // namespace opjury::harness
