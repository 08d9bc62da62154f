#include "harness/frontends/cli/aiming.h"

#include "harness/case/fill_bits.h"
#include "harness/judge/fitting.h"
#include "harness/problem/allowed_sizes.h"
#include "harness/problem/buffers.h"
#include "harness/problem/limits.h"
#include "harness/sources/generate/history.h"
#include "harness/sources/generate/layouts.h"
#include "harness/sources/generate/sizes.h"

namespace opjury::harness {
namespace {

// As is_affordable counts them. Free sizes are cut to the first, and allowed ones to the second.
constexpr double kAimedWork = 5e4;
constexpr double kLimitedWork = 4e5;
// A few cases keep their allowed sizes up to these, so that the largest get used too.
constexpr Limits kDearestAimed{.elements = int64_t{1} << 22, .work = 300'000'000};

double work_of_call(const Case& test) {
  const Call call = test.actual_call();
  return oracle_work(call, outputs_of(call));
}

// Moves the sizes of one valid, dense call.
class SizeMover {
 public:
  SizeMover(Choices& choices, const Terms& terms, Case& test)
      : choices_(choices), terms_(terms), test_(test), drawn_work_(work_of_call(test)) {}

  bool move_into_limits() {
    // One move can undo another, where two names share an axis.
    for (size_t left = 2 * named_sizes(test_).size(); left > 0; --left) {
      const std::optional<NamedSize> size = offending_size(terms_, test_);
      if (!size) return true;
      const AllowedSizes allowed(terms_, size->name);
      if (allowed.count() == 0) return false;
      const std::vector<Case> moved =
          with_size(terms_, test_, *size, draw_value(allowed, size->value()));
      if (moved.empty()) return false;
      test_ = choices_.pick(moved);
    }
    return false;
  }

  void cut_cost() {
    const bool keeps_allowed_sizes = choices_.chance(8);
    // A size of 2 still shows a wrong batch item or head.
    while (!costs_at_most(kAimedWork) && halve_a_size(2, false)) continue;
    while (!costs_at_most(kLimitedWork) && halve_a_size(1, !keeps_allowed_sizes)) continue;
    while (!is_within(test_, kDearestAimed) && halve_a_size(1, true)) continue;
  }

  // The last, so that a product is split before its factors are moved one by one.
  static std::optional<NamedSize> offending_size(const Terms& terms, const Case& test) {
    std::optional<NamedSize> offending;
    for (NamedSize& size : named_sizes(test)) {
      if (!AllowedSizes(terms, size.name).contains(size.value())) offending = std::move(size);
    }
    return offending;
  }

 private:
  // Drawn sizes are mostly small, so the nearest value alone would mostly be the least.
  int64_t draw_value(const AllowedSizes& allowed, int64_t drawn) {
    constexpr int64_t kFewValues = 8;
    const int64_t count = allowed.count();
    if (allowed.has_end() && (count <= kFewValues || choices_.chance(50)))
      return allowed.at(choices_.between(0, count - 1));
    const int64_t further = choices_.pick({0, 0, 0, 1, 1, 2, 3, 4});
    return allowed.at(std::min(allowed.count_below(drawn) + further, count - 1));
  }

  bool costs_at_most(double budget) const {
    return work_of_call(test_) <= drawn_work_ || is_affordable(test_, budget);
  }

  Dims limited_values(const Case& test) const {
    Dims values;
    for (const NamedSize& size : named_sizes(test)) {
      if (AllowedSizes(terms_, size.name).is_limited()) values.push_back(size.value());
    }
    return values;
  }

  bool halve_a_size(int64_t least, bool may_be_limited) {
    const std::vector<NamedSize> sizes = named_sizes(test_);
    for (int64_t position : choices_.permutation(std::ssize(sizes))) {
      const NamedSize& size = sizes[position];
      const AllowedSizes allowed(terms_, size.name);
      // Rounding up keeps a size just past a power of two.
      const int64_t half = (size.value() + 1) / 2;
      if (half < least) continue;
      const int64_t value =
          allowed.at(std::max(allowed.count_below(half + 1) - 1, allowed.count_below(1)));
      if (value >= size.value()) continue;
      std::vector<Case> halved = with_size(terms_, test_, size, value);
      std::erase_if(halved, [&](const Case& call) {
        return broken_restriction(terms_, call) ||
               (!may_be_limited && limited_values(call) != limited_values(test_));
      });
      if (halved.empty()) continue;
      test_ = choices_.pick(halved);
      return true;
    }
    return false;
  }

  Choices& choices_;
  const Terms& terms_;
  Case& test_;
  double drawn_work_;
};

// Strides, written values and earlier calls suit only the sizes that they were drawn for.
Case without_what_follows_sizes(Case test) {
  for (Input& input : test.inputs) input = {{input.spec.dtype, input.spec.shape}};
  test.out.reset();
  test.history.clear();
  return test;
}

// Inputs in one buffer have sizes in common, which the limits may have parted.
void share_buffers_as_drawn(const Case& drawn, Case& test) {
  Case sharing = test;
  carry_buffers(drawn, sharing);
  const auto shape = [](const Input& input) { return input.spec.shape; };
  if (std::ranges::equal(sharing.inputs, test.inputs, {}, shape, shape)) {
    test = std::move(sharing);
  } else {
    test.execution.buffers = {};
  }
}

// The drawn case itself, where it needs no move or none succeeds.
Case moved_into_limits(Choices& choices, const Scope& scope, const Terms& terms,
                       const Case& drawn) {
  if (!broken_restriction(terms, drawn) || !SizeMover::offending_size(terms, drawn)) return drawn;
  Case test = without_what_follows_sizes(drawn);
  SizeMover mover(choices, terms, test);
  if (!mover.move_into_limits() || broken_restriction(terms, test)) return drawn;
  mover.cut_cost();
  if (!is_within(test, {})) return drawn;
  draw_layouts(choices, scope, outputs_of(test.actual_call()), test);
  share_buffers_as_drawn(drawn, test);
  if (!drawn.history.empty()) draw_history(choices, scope, test);
  return is_within(test, {}) ? test : drawn;
}

}  // namespace

AimedCase aimed_case(const SeededCases& cases, const Scope& scope, const TargetInfo& kernel,
                     uint64_t seed, uint64_t index) {
  constexpr uint64_t kMostSeeds = 300;
  // Even the least that is allowed may be dear.
  std::optional<AimedCase> cheapest;
  for (uint64_t tried = 0; tried < kMostSeeds; ++tried) {
    const uint64_t next = seed + (tried << 32);
    auto choices = keyed_choices(stream_key(next, index));
    // Some places have the same call under every seed, such as an operator's plainest.
    const Case drawn = cases(next, tried < kMostSeeds / 2 ? index : index + tried);
    Case test = moved_into_limits(choices, scope, kernel.contract.terms_for(drawn.op), drawn);
    if (why_not_declared(kernel, test)) continue;
    if (is_within(test, kDearestAimed)) return {std::move(test), next};
    if (!cheapest || work_of_call(test) < work_of_call(cheapest->test))
      cheapest = {std::move(test), next};
  }
  return cheapest ? *cheapest : AimedCase{cases(seed, index), seed};
}

}  // namespace opjury::harness
