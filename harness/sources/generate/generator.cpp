#include "harness/sources/generate/generator.h"

#include <rapidcheck/Random.h>

#include <algorithm>

#include "harness/operators/calls.h"
#include "harness/problem/fill.h"
#include "harness/sources/generate/history.h"
#include "harness/sources/generate/layouts.h"
#include "harness/sources/generate/sizes.h"

namespace opjury::harness {
namespace {

// The most multiplications or elements in a case of each class. Most cases are small, since a
// fault that shows in a large case nearly always shows in one of the hundred that cost as much.
constexpr double kSmallWork = 4e4;
constexpr double kMediumWork = 6e5;
constexpr double kWorkPerInput = 64;
// A source of choices that has run dry repeats itself, so every retry has an end.
constexpr int kAttempts = 24;

void hide_sizes(Choices& choices, Case& test) {
  test.infer_only = true;
  for (Input& input : test.inputs) {
    input.hidden_rank = choices.chance(10);
    for (size_t axis = 0; !input.hidden_rank && axis < input.spec.shape->size(); ++axis) {
      if (choices.chance(35)) input.hidden_axes |= 1U << axis;
    }
  }
}

// Inference must also see an error among unknown sizes, where the known ones are enough to show it.
void hide_innocent_sizes(Choices& choices, const Breaker* broken, Case& test) {
  Case hidden = test;
  hide_sizes(choices, hidden);
  try {
    outputs_of(hidden.call());
  } catch (const InvalidCall& error) {
    if (broken != nullptr && broken->rule == error.rule()) test = std::move(hidden);
  }
}

// Special values in one input, against the whole numbers and zeros of an exact fill in the others.
void mix_fills(Choices& choices, Case& test) {
  constexpr int64_t kMostWritten = 512;
  const size_t input = choices.below(std::min<size_t>(test.inputs.size(), 2));
  if (element_count(test.shape(input)) > kMostWritten) return;
  test.fill.kind = FillKind::special;
  test.inputs[input].data = input_values(test, true)[input];
  test.fill.kind = FillKind::exact;
}

// Gives the breaker, or null if the rule that was drawn could not be broken.
const Breaker* break_one_rule(Choices& choices, const Scope& scope,
                              const std::vector<Breaker>& breakers, Case& test) {
  const Breaker& breaker = breakers[choices.below(breakers.size())];
  const DType dtype = test.dtype();
  Case broken = test;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (breaker.apply(choices, broken) && scope.has_rank(broken) &&
        (scope.shape_only_calls || !broken.infer_only)) {
      test = broken;
      return &breaker;
    }
    broken = draw_valid(choices, scope, operator_of(test), dtype, kSmallWork);
  }
  return nullptr;
}

int dtype_weight(DType dtype) {
  if (dtype == DType::f32) return 10;
  return dtype == DType::f16 || dtype == DType::bf16 ? 3 : dtype == DType::f64 ? 2 : 1;
}

}  // namespace

Case draw_valid(Choices& choices, const Scope& scope, const Operator& op, DType dtype,
                double budget, bool is_layer) {
  constexpr int kAttemptsAtRank = 400;
  for (int attempt = 1, too_large = 0;; ++attempt) {
    Case test{op.name()};
    (is_layer ? *op.drawing.layer : op.drawing.small)(choices, dtype, test);
    if (!scope.has_rank(test) && attempt < kAttemptsAtRank) continue;
    // An operator that draws very many inputs keeps them tiny, and rations them itself.
    if (is_affordable(test,
                      std::max(budget, kWorkPerInput * static_cast<double>(test.inputs.size()))))
      return test;
    if (++too_large % kAttempts == 0) budget *= 16;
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

Generator::Generator(const Scope& scope, Tier tier) : scope_(scope), tier_(tier) {
  for (const Operator& op : operators()) {
    if (!scope.has_op(op.name()) || op.check) continue;
    Source source{&op};
    for (DType dtype : kAllDTypes) {
      if (!op.takes(dtype) || !scope.dtypes.contains(dtype)) continue;
      source.dtypes.insert(source.dtypes.end(), dtype_weight(dtype), dtype);
    }
    if (source.dtypes.empty()) continue;
    if (scope.invalid_calls) source.breakers = all_breakers(op, scope);
    weighted_sources_.insert(weighted_sources_.end(), op.drawing.weight, sources_.size());
    sources_.push_back(std::move(source));
  }
  if (sources_.empty()) throw BadInput("none of these operators takes any of these dtypes");
}

Case Generator::draw(Choices& choices) const {
  if (tier_ == Tier::huge) return draw_far(choices);
  const Source& source = sources_[choices.pick(weighted_sources_)];
  const DType dtype = choices.pick(source.dtypes);
  const int64_t roll = choices.between(0, 99);
  const bool is_medium = roll < 3;
  const bool is_bulky = roll >= 3 && roll < 8;
  const bool is_frontier = roll >= 8 && roll < 11;
  const bool is_huge = roll >= 11 && roll < 14 && scope_.shape_only_calls;
  const bool is_hidden = roll >= 14 && roll < 18 && scope_.unknown_sizes;
  const bool is_invalid = roll >= 18 && roll < 30 && !source.breakers.empty();
  const bool is_layer = roll >= 97 && source.op->drawing.layer;

  const double budget = is_medium || is_layer ? kMediumWork
                        : is_bulky            ? kSmallWork / 8
                                              : kSmallWork;
  Case test = draw_valid(choices, scope_, *source.op, dtype, budget, is_layer);
  if (is_bulky) make_bulky(choices, test);
  if (is_frontier) push_to_frontier(choices, test);
  if (is_huge) make_huge(choices, test);
  const Breaker* broken =
      is_invalid ? break_one_rule(choices, scope_, source.breakers, test) : nullptr;
  if (broken != nullptr) test.name = "invalid: " + broken->rule;
  if (is_hidden) hide_sizes(choices, test);
  if (is_invalid && scope_.unknown_sizes && choices.chance(12))
    hide_innocent_sizes(choices, broken, test);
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
  if (is_invalid) return test;
  if (choices.chance(12)) draw_history(choices, scope_, test);
  if (source.op->products && roll >= 30 && choices.chance(5)) mix_fills(choices, test);
  if (!is_frontier && choices.chance(2)) test.execution.repeats = choices.between(2, 3);
  return test;
}

Case Generator::draw_far(Choices& choices) const {
  const bool spreads = !scope_.layouts.contains(Layout::strided) || choices.below(500) == 0;
  for (int attempt = 1;; ++attempt) {
    const Source& source = sources_[choices.pick(weighted_sources_)];
    // The narrowest dtype reaches 2^31 elements in the least memory.
    DType dtype = choices.pick(source.dtypes);
    for (int draws = 1; spreads && draws < 3; ++draws)
      dtype = std::ranges::min(dtype, choices.pick(source.dtypes), {}, size_of);
    Case test = draw_valid(choices, scope_, *source.op, dtype, kSmallWork);
    draw_execution(choices, test);
    test.execution.split_finely = false;
    if (spreads && spread_batch(choices, test)) return test;
    if (spreads && attempt < kAttempts) continue;
    draw_layouts(choices, scope_, *outputs_if_valid(test), test);
    if (scope_.layouts.contains(Layout::strided)) stretch_stride(choices, test);
    return test;
  }
}

Case Generator::at(uint64_t seed, uint64_t index) const {
  constexpr uint64_t kStream = 2;
  // RapidCheck's source is Threefish, keyed by the seed and index: the same bits on every machine.
  rc::Random random(rc::Random::Key{seed, index, kStream, 0});
  ChoicesBy choices([&](uint64_t bound) {
    return static_cast<uint64_t>(static_cast<__uint128_t>(random.next()) * bound >> 64);
  });
  return draw(choices);
}

}  // namespace opjury::harness
