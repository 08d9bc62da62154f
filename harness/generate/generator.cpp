#include "harness/generate/generator.h"

#include <algorithm>

#include "harness/case/fill.h"
#include "harness/generate/layouts.h"
#include "oracles/naive/naive.h"

namespace opjury::harness {
namespace {

// The most multiplications or elements in a case of each class. Most cases are small, since a
// fault that shows in a large case nearly always shows in one of the hundred that cost as much.
constexpr double kSmallWork = 4e4;
constexpr double kMediumWork = 6e5;
constexpr double kFrontierWork = 2e6;
// An output element costs about as much to judge as this many multiplications.
constexpr double kOutputCost = 8;
// A source of choices that has run dry repeats itself, so every retry has an end.
constexpr int kAttempts = 24;

std::optional<std::vector<TensorSpec>> outputs_if_valid(const Case& test) {
  try {
    return naive::infer(test.actual_call());
  } catch (const InvalidCall&) {
    return std::nullopt;
  }
}

bool is_affordable(const Case& test, double budget) {
  const auto outputs = outputs_if_valid(test);
  return outputs &&
         naive::work(test.actual_call(), *outputs) +
                 kOutputCost * static_cast<double>(element_count(*outputs->back().shape)) <=
             budget;
}

Case draw_valid(Choices& choices, const Scope& scope, const Profile& profile, DType dtype,
                double budget) {
  constexpr int kAttemptsAtRank = 400;
  for (int attempt = 1, too_large = 0;; ++attempt) {
    Case test{std::string(profile.name)};
    profile.draw(choices, dtype, test);
    if (!scope.has_rank(test) && attempt < kAttemptsAtRank) continue;
    if (is_affordable(test, budget)) return test;
    if (++too_large % kAttempts == 0) budget *= 16;
  }
}

// Gives one extent this size. A kernel needs an input to match, and other extents make room.
bool stretch_extent(Choices& choices, int64_t size, double budget, Case& test) {
  const auto extents_of = profile_of(test.op).extents;
  std::vector<Extent> extents = extents_of(test);
  if (extents.empty()) return false;
  const size_t chosen = choices.below(extents.size());
  Case stretched = test;
  // A size of 0 stays, since other parts of the call may depend on it.
  if (extents[chosen].value == 0 || !set_extent(stretched, extents[chosen], size)) return false;

  for (size_t i = 0; i < extents.size() && !outputs_if_valid(stretched); ++i) {
    Case widened = stretched;
    const Extent other = extents_of(stretched).at(std::min(i, extents_of(stretched).size() - 1));
    if (other.role.cost == 0 && other.value > 0 && other.value <= INT64_MAX - size &&
        set_extent(widened, other, other.value + size) && outputs_if_valid(widened)) {
      stretched = widened;
    }
  }
  for (size_t i = 0; i < extents.size() && !is_affordable(stretched, budget); ++i) {
    Case narrowed = stretched;
    const std::vector<Extent> others = extents_of(stretched);
    if (i != chosen && i < others.size() && others[i].value > 1 &&
        set_extent(narrowed, others[i], 1) && outputs_if_valid(narrowed)) {
      stretched = narrowed;
    }
  }
  if (!is_affordable(stretched, budget)) return false;
  test = stretched;
  return true;
}

// One extent at a power of two up to 2^17, or one either side of it.
void push_to_frontier(Choices& choices, Case& test) {
  const int64_t power = int64_t{1}
                        << choices.pick({7, 8, 8, 9, 10, 11, 11, 12, 13, 14, 15, 16, 16, 17});
  const int64_t size = power + choices.pick({1, 1, 1, 0, -1});
  for (int attempt = 0; attempt < 3; ++attempt) {
    if (stretch_extent(choices, size, kFrontierWork, test)) return;
  }
}

void make_huge(Choices& choices, Case& test) {
  test.infer_only = true;
  for (int64_t extents = choices.between(1, 3); extents > 0; --extents) {
    const int64_t power = int64_t{1} << choices.pick({16, 24, 31, 31, 32, 32, 40, 53, 54, 60, 62});
    const int64_t size = power + choices.between(-1, 3);
    stretch_extent(choices, size, INFINITY, test);
  }
}

void hide_sizes(Choices& choices, Case& test) {
  test.infer_only = true;
  for (Input& input : test.inputs) {
    input.hidden_rank = choices.chance(10);
    for (size_t axis = 0; !input.hidden_rank && axis < input.spec.shape->size(); ++axis) {
      if (choices.chance(35)) input.hidden_axes |= 1U << axis;
    }
  }
}

void break_one_rule(Choices& choices, const Scope& scope, const std::vector<Breaker>& breakers,
                    Case& test) {
  const Breaker& breaker = breakers[choices.below(breakers.size())];
  const DType dtype = test.dtype();
  Case broken = test;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (breaker.apply(choices, broken) && scope.has_rank(broken) &&
        (scope.shape_only_calls || !broken.infer_only)) {
      broken.name = "invalid: " + breaker.rule;
      test = broken;
      return;
    }
    broken = draw_valid(choices, scope, profile_of(test.op), dtype, kSmallWork);
  }
}

void draw_execution(Choices& choices, Case& test) {
  const int64_t roll = choices.between(0, 99);
  test.fill.kind = roll < 45 ? FillKind::exact : roll < 75 ? FillKind::real : FillKind::special;
  test.fill.seed = choices.below(kFillPatterns << 16);
  Execution& execution = test.execution;
  execution.exhaustive = true;
  if (choices.chance(8)) execution.threads = choices.pick({2, 3, 3, 5});
  execution.split_finely = choices.chance(execution.threads > 1 ? 75 : 10);
  if (choices.chance(35)) execution.guard = Guard::start;
  if (choices.chance(15)) execution.offset = choices.between(1, 7);
}

int dtype_weight(DType dtype) {
  if (dtype == DType::f32) return 10;
  return dtype == DType::f16 || dtype == DType::bf16 ? 3 : dtype == DType::f64 ? 2 : 1;
}

}  // namespace

Generator::Generator(const Scope& scope, Tier tier) : scope_(scope), tier_(tier) {
  for (const Profile& profile : profiles()) {
    if (!scope.has_op(profile.name)) continue;
    Source source{&profile};
    for (DType dtype : kAllDTypes) {
      if (!profile.dtypes.contains(dtype) || !scope.dtypes.contains(dtype)) continue;
      source.dtypes.insert(source.dtypes.end(), dtype_weight(dtype), dtype);
    }
    if (source.dtypes.empty()) continue;
    if (scope.invalid_calls) source.breakers = all_breakers(profile, scope);
    weighted_sources_.insert(weighted_sources_.end(), profile.weight, sources_.size());
    sources_.push_back(std::move(source));
  }
  if (sources_.empty()) throw BadInput("none of these operators takes any of these dtypes");
}

Case Generator::draw(Choices& choices) const {
  const Source& source = sources_[choices.pick(weighted_sources_)];
  const DType dtype = choices.pick(source.dtypes);
  const int64_t roll = choices.between(0, 99);
  const bool is_medium = roll < 6;
  const bool is_frontier = roll >= 6 && roll < 9;
  const bool is_huge = roll >= 9 && roll < 12 && scope_.shape_only_calls;
  const bool is_hidden = roll >= 12 && roll < 16 && scope_.unknown_sizes;
  const bool is_invalid = roll >= 16 && roll < 28 && !source.breakers.empty();

  Case test =
      draw_valid(choices, scope_, *source.profile, dtype, is_medium ? kMediumWork : kSmallWork);
  if (is_frontier) push_to_frontier(choices, test);
  if (is_huge) make_huge(choices, test);
  if (is_invalid) break_one_rule(choices, scope_, source.breakers, test);
  if (is_hidden) hide_sizes(choices, test);
  if (test.infer_only) {
    // Such a call is row-major, unless the scope has no such layout.
    for (Input& input : test.inputs) {
      if (!input.is_hidden() && scope_.layouts == std::set{Layout::channels_last}) {
        input.spec.strides = dense_strides(*input.spec.shape, Layout::channels_last);
      }
    }
    return test;
  }
  if (!test.out)
    draw_layouts(choices, scope_, outputs_if_valid(test).value_or(std::vector<TensorSpec>{}), test);
  draw_execution(choices, test);
  return test;
}

}  // namespace opjury::harness
