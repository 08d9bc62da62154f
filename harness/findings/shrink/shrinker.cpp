#include "harness/findings/shrink/shrinker.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "harness/findings/shrink/history.h"
#include "harness/findings/shrink/simplify.h"
#include "harness/operators/calls.h"
#include "harness/problem/fill.h"
#include "harness/problem/limits.h"
#include "harness/sources/files/case_json.h"

namespace opjury::harness {
namespace {

constexpr int64_t kMostAttempts = 6000;
constexpr double kMostWork = 3e8;
// Values are written into a case when they are few enough to read or, for a special fill, to cut
// down without losing the one that matters.
constexpr int64_t kMostReadableValues = 128;
constexpr int64_t kMostSpecialValues = 1 << 14;

class Shrinker {
 public:
  Shrinker(Case& test, const StillFails& still_fails)
      : test_(test), still_fails_(still_fails), broken_rule_(Problem(test).broken_rule) {}

  void run(bool* has_settled = nullptr) {
    repeat(simplifying_passes());
    if (has_settled != nullptr) *has_settled = !is_exhausted();
    // A smaller case may pass only because its few values happen to hide the fault.
    seeds_ = 3;
    settle();
    seeds_ = 1;
    if (!write_values()) return;
    settle();
    // A step that changes an input's dtype leaves its values to the fill again.
    if (std::ranges::any_of(test_.inputs, [](const Input& input) { return !input.data; }))
      write_values();
  }

 private:
  bool is_exhausted() const { return attempts_ >= kMostAttempts || work_ >= kMostWork; }

  void settle() {
    do {
      repeat(simplifying_passes());
    } while (std::ranges::any_of(trading_passes(), [&](Pass pass) { return apply(pass); }));
  }

  void repeat(std::span<const Pass> passes) {
    for (bool progressed = true; std::exchange(progressed, false);) {
      for (Pass pass : passes) {
        while (apply(pass)) progressed = true;
      }
    }
  }

  bool apply(Pass pass) {
    const Simplifier simplifier(test_);
    std::optional<Case> simpler;
    pass(test_, [&](Case candidate) {
      if (is_exhausted()) return true;
      if (!simplifier.admit(candidate)) return false;
      for (int seed = 0; seed < (candidate.infer_only ? 1 : seeds_);
           ++seed, candidate.fill.seed += kFillPatterns) {
        if (!fails_with_history_in_step(candidate) && !fails(candidate)) continue;
        simpler = std::move(candidate);
        return true;
      }
      return false;
    });
    if (simpler) test_ = std::move(*simpler);
    return simpler.has_value();
  }

  // If so, `candidate` gets that history.
  bool fails_with_history_in_step(Case& candidate) {
    if (candidate.history.empty()) return false;
    Case in_step = candidate;
    for (Case& earlier : in_step.history) {
      earlier = carry_edits(test_, candidate, earlier);
      if (!operator_of(earlier).editing.settle(earlier)) return false;
    }
    if (!fails(in_step)) return false;
    candidate = std::move(in_step);
    return true;
  }

  bool fails(const Case& candidate) {
    if (!tried_.insert(std::hash<std::string>()(case_text(candidate))).second) return false;
    ++attempts_;
    work_ += Simplifier(candidate).work();
    try {
      check_limits(candidate, {});
      const Problem problem(candidate);
      return problem.broken_rule == broken_rule_ && still_fails_(problem);
    } catch (const BadInput&) {
      return false;
    }
  }

  bool write_values() {
    const Problem problem(test_);
    int64_t count = 0;
    for (const Values& values : problem.inputs) count += values.size();
    const bool is_special =
        test_.fill.kind == FillKind::special || test_.fill.kind == FillKind::structured;
    const int64_t most = is_special ? kMostSpecialValues : kMostReadableValues;
    if (problem.validity == Validity::invalid || !problem.runs || count > most) return false;
    Case written = test_;
    written.fill = {};
    for (size_t i = 0; i < written.inputs.size(); ++i) written.inputs[i].data = problem.inputs[i];
    if (!fails(written)) return false;
    test_ = std::move(written);
    return true;
  }

  Case& test_;
  const StillFails& still_fails_;
  const std::string broken_rule_;
  std::unordered_set<size_t> tried_;
  int seeds_ = 1;
  int64_t attempts_ = 0;
  double work_ = 0;
};

}  // namespace

void shrink(Case& test, const StillFails& still_fails, bool* has_settled) {
  constexpr size_t kMostSimplifiedCalls = 8;
  const auto fails = [&](const Case& candidate) { return still_fails(Problem(candidate)); };
  shorten_history(test, fails);
  // Without the actual sizes there is nothing to make smaller.
  if (test.history.size() > kMostSimplifiedCalls ||
      !std::ranges::all_of(test.inputs, is_known, &Input::spec)) {
    if (has_settled != nullptr) *has_settled = true;
    return;
  }
  Shrinker(test, still_fails).run(has_settled);
  for (size_t i = 0; i < test.history.size(); ++i) {
    Case earlier = test.history[i];
    shrink(earlier, [&](const Problem& simpler) {
      Case candidate = test;
      candidate.history[i] = simpler.test;
      if (!fails(candidate)) return false;
      test = std::move(candidate);
      return true;
    });
  }
  // Now that the earlier calls are simple, the case may be able to follow them.
  if (!test.history.empty()) Shrinker(test, still_fails).run();
}

}  // namespace opjury::harness
