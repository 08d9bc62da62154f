#include "harness/sources/generate/check_cases.h"

#include <algorithm>
#include <bit>

#include "harness/case/data_classes.h"
#include "harness/case/fill_bits.h"
#include "harness/problem/fill.h"
#include "harness/sources/generate/layouts.h"

namespace opjury::harness {
namespace {

constexpr int kSizeAttempts = 300;
constexpr int64_t kLeastPower = 5;
// Of Program::work, beyond that of a few of the smallest call.
constexpr double kSmallBudget = 1.5e5;

auto choices_for(uint64_t seed, uint64_t stream, uint64_t index) {
  return ChoicesBy(
      [key = fill_bits(seed, stream, index), next = uint64_t{0}](uint64_t bound) mutable {
        return static_cast<uint64_t>(static_cast<__uint128_t>(bits_at(key, next++)) * bound >> 64);
      });
}

// Each step up takes about as much of a run's time as the one before.
double draw_budget(Choices& choices) {
  double budget = 1e6;
  while (budget < 5e7 && choices.chance(30)) budget *= 4;
  return budget;
}

void set_size(const CheckSearch& search, const std::string& name, int64_t value, Case& test) {
  if (name != kBatchAxes) {
    test.attrs[name] = search.at_least(name, value);
  } else if (Dims& batch = *test.find<Dims>(name); batch.empty()) {
    batch = {value};
  } else {
    batch.back() = value;
  }
}

[[noreturn]] void blame_reference(const Check& check, const Case& test, const InvalidCall& error) {
  std::string call(name_of(test.dtype()));
  for (const auto& [name, value] : test.attrs) {
    if (name != kSeededOutputs)
      call += fmt::format(
          ", {} = {}", name,
          name == kBatchAxes ? "[" + attribute_text(value) + "]" : attribute_text(value));
  }
  throw BadInput(fmt::format("the reference of {} cannot be recorded ({}):\n{}",
                             check.definition.name, call, error.what() + error.rule().size() + 2));
}

}  // namespace

CheckCases::CheckCases(Check& check) : check_(check) {
  for (const std::string& name : check.size_names) {
    if (check.search.at_most(name, 0) != check.search.at_least(name, INT32_MAX))
      open_sizes_.push_back(name);
  }
  if (check.definition.has_batch()) open_sizes_.emplace_back(kBatchAxes);
  auto choices = choices_for(0, 0, 0);
  least_ = blank(choices);
  for (int attempt = 0; attempt < 24 * kSizeAttempts; ++attempt) {
    draw_sizes(choices, attempt == 0 ? 1 : int64_t{2} << attempt / (2 * kSizeAttempts), least_);
    if (!check.fit_tensors(least_)) continue;
    for (least_work_ = 4096; !is_affordable(least_, least_work_); least_work_ *= 1.5) {
      if (least_work_ > kMostCheckWork / 2)
        throw BadInput(
            "even the smallest call that `sizes` allows is too large to judge; allow smaller "
            "sizes");
    }
    return;
  }
  throw BadInput(
      "no sizes were found that `sizes`, `where` and the inputs' shapes and ranges all allow; "
      "if few are allowed, list them in `sizes`");
}

int64_t CheckCases::usual_count() const {
  return std::llround(std::clamp(3e8 / least_work_, 20.0, 800.0));
}

Case CheckCases::least() const {
  Case test = least_;
  test.fill.kind = FillKind::real;
  settle(test);
  return test;
}

std::optional<Case> CheckCases::least_with(const std::string& name, int64_t size) const {
  std::vector<std::string> companions{name};
  companions.insert(companions.end(), open_sizes_.begin(), open_sizes_.end());
  for (const std::string& companion : companions) {
    Case test = least();
    set_size(check_.search, companion, 2 * size, test);
    set_size(check_.search, name, size, test);
    if (!check_.fit_tensors(test)) continue;
    if (!is_affordable(test, 3 * least_work_ + 10 * kSmallBudget)) break;
    settle(test);
    return test;
  }
  return std::nullopt;
}

Case CheckCases::blank(Choices& choices) const {
  const CheckDefinition& definition = check_.definition;
  Case test{definition.name};
  test.dtype_input = definition.dtype_input();
  test.inputs.resize(definition.tensors.size());
  test.inputs[test.dtype_input].spec.dtype = choices.pick(check_.search.dtypes);
  for (const auto& [name, texts] : definition.choices) {
    if (const size_t choice = choices.below(texts.size()); choice > 0)
      test.attrs[name] = texts[choice];
  }
  return test;
}

bool CheckCases::is_affordable(Case& test, double budget) const try {
  return check_.is_within(test, std::min(budget, kMostCheckWork));
} catch (const InvalidCall& error) {
  blame_reference(check_, test, error);
}

// Up to `most`, or among a size's first allowed values where those are larger.
void CheckCases::draw_sizes(Choices& choices, int64_t most, Case& test) const {
  const auto draw = [&](int percent) {
    return most > 6 && choices.chance(percent) ? choices.edge_size(most)
                                               : choices.between(1, std::min<int64_t>(most, 5));
  };
  int64_t before = 1;
  for (const std::string& name : check_.size_names) {
    int64_t size = draw(50);
    const auto listed = check_.search.sizes.find(name);
    if (listed != check_.search.sizes.end() && (most == 1 || choices.chance(70)))
      size = listed->second[choices.below(
          std::min<int64_t>(std::ssize(listed->second), std::min<int64_t>(most, 8)))];
    // Conditions mostly relate two sizes, or ask for a multiple.
    if (check_.search.has_condition && most > 1 && choices.chance(25))
      size = choices.chance(50) ? before * choices.between(1, 3) : std::bit_ceil<uint64_t>(size);
    test.attrs[name] = before = check_.search.at_least(name, size);
  }
  if (!check_.definition.has_batch()) return;
  Dims batch(most == 1 ? 1 : choices.pick({0, 1, 1, 1, 1, 2, 2, 3}));
  for (int64_t& size : batch) size = draw(20);
  test.attrs[kBatchAxes] = batch;
}

// From below, since finding that a call is too large costs as much as the budget.
int64_t CheckCases::affordable_power(std::span<const std::string> names, int64_t power,
                                     double budget) const {
  for (int64_t next = kLeastPower + 1; next <= power; ++next) {
    Case probe = least_;
    for (const std::string& name : names)
      set_size(check_.search, name, (int64_t{1} << next) + 1, probe);
    if (check_.fit_tensors(probe) && !is_affordable(probe, budget)) return next - 1;
  }
  return power;
}

Case CheckCases::draw_call(Choices& choices) const {
  Case test = blank(choices);
  const int64_t roll = choices.between(0, 99);
  const bool is_frontier = roll >= 70 && !open_sizes_.empty();
  const bool is_bulky = roll >= 55 && !is_frontier;
  const double budget =
      3 * least_work_ + (is_frontier || is_bulky ? draw_budget(choices) : kSmallBudget);
  std::vector<std::string> long_sizes;
  for (int count = is_frontier ? (choices.chance(25) ? 2 : 1) : 0; count > 0; --count)
    long_sizes.push_back(choices.pick(open_sizes_));
  int64_t power = choices.pick({5, 6, 7, 8, 8, 9, 10, 10, 11, 12, 12, 13, 14, 15, 16, 17});
  if (is_frontier) power = affordable_power(long_sizes, power, budget);
  int64_t most = roll < 3      ? 1
                 : is_bulky    ? 256
                 : is_frontier ? choices.pick({2, 4, 4, 32})
                               : choices.pick({4, 64, 64});
  for (int attempt = 1; attempt <= kSizeAttempts; ++attempt) {
    draw_sizes(choices, most, test);
    // A fault may need a remainder as well as a size, and a condition may forbid one.
    const int64_t past =
        choices.chance(65) ? choices.pick({1, 1, 1, 0, -1}) : choices.between(2, 70);
    const int64_t size = (int64_t{1} << power) + (attempt > 4 && choices.chance(50) ? 0 : past);
    for (const std::string& name : long_sizes) set_size(check_.search, name, size, test);
    // A size may be allowed to grow only with another.
    if (is_frontier && attempt > 4 && choices.chance(50)) {
      const std::string other = choices.pick(open_sizes_);
      set_size(check_.search, other, size * choices.pick({1, 1, 2}), test);
    }
    const bool is_allowed = check_.fit_tensors(test);
    if (is_allowed && is_affordable(test, budget)) return test;
    if (!is_allowed && attempt % 50 != 0) continue;
    if (!is_allowed) most = std::max<int64_t>(most * 4, 8);
    if (!is_allowed || most <= 2) power = std::max<int64_t>(power - 2, 1);
    if (is_allowed) most = std::max<int64_t>(most / 4, attempt < 8 ? 2 : 1);
  }
  for (const auto& [name, value] : least_.attrs) {
    if (!check_.definition.choices.contains(name)) test.attrs[name] = value;
  }
  return test;
}

void CheckCases::draw_strides(Choices& choices, Case& test) const {
  const CheckDefinition& definition = check_.definition;
  const int percent = choices.pick({0, 0, 35, 80});
  for (size_t i = 0; i < test.inputs.size(); ++i) {
    TensorSpec& spec = test.inputs[i].spec;
    const Strides layouts = definition.layouts_of(i);
    spec.strides.clear();
    if (layouts == Strides::row_major || spec.shape->empty() || !choices.chance(percent)) continue;
    const Dims drawn(spec.shape->begin(), spec.shape->end() - (layouts == Strides::rows ? 1 : 0));
    spec.strides = draw_any_strides(
        choices, drawn, i >= definition.tensors.size() || definition.tensors[i].may_overlap());
    // Kernels may take strides in 32 bits, even those of an axis that they never step along.
    for (int64_t& stride : spec.strides) stride = stride > INT32_MAX ? 3 : stride;
    if (layouts == Strides::rows) {
      const int64_t pitch = spec.shape->back() + choices.pick({0, 1, 3, 8});
      for (int64_t& stride : spec.strides) stride *= pitch;
      spec.strides.push_back(1);
    }
    if (spec.strides == row_major_strides(*spec.shape)) spec.strides.clear();
  }
}

void CheckCases::draw_values(Choices& choices, Case& test) const {
  test.fill = {FillKind::classes, choices.below(uint64_t{1} << 48)};
  // The first five patterns of the special fill have NaN or infinities.
  if (check_.definition.takes_special && choices.chance(25))
    test.fill = {FillKind::special,
                 test.fill.seed / kFillPatterns * kFillPatterns + choices.below(5)};
  settle(test);
}

// It also records the reference on these very values, so that a failure there ends the run.
void CheckCases::settle(Case& test) const {
  try {
    check_.settle(test);
    const Call call = test.call();
    if (!check_.recording_of(call)->is_for_any_values)
      check_.recording_of(call, input_values(test, true));
  } catch (const InvalidCall& error) {
    blame_reference(check_, test, error);
  }
}

// A cache of results is fooled by the same shapes, and one of plans or workspaces by similar ones.
Case CheckCases::draw_earlier(Choices& choices, const Case& test, bool keeps_shapes) const {
  Case earlier = test;
  const int64_t change = keeps_shapes ? 0 : choices.between(0, 4);
  if (change == 2) draw_strides(choices, earlier);
  if (change == 3) {
    const Case other = blank(choices);
    for (const auto& [name, texts] : check_.definition.choices) earlier.attrs.erase(name);
    earlier.attrs.insert(other.attrs.begin(), other.attrs.end());
    earlier.inputs[earlier.dtype_input].spec.dtype = other.dtype();
  }
  if (change == 4 && !check_.size_names.empty()) {
    const std::string name = choices.pick(check_.size_names);
    const int64_t size = *test.find<int64_t>(name);
    set_size(check_.search, name, choices.pick({size / 2, size - 1, size + 1, 2 * size}), earlier);
  }
  if (!check_.fit_tensors(earlier) || !is_affordable(earlier, 3 * least_work_ + 4 * kSmallBudget))
    earlier = test;
  draw_values(choices, earlier);
  return earlier;
}

Case CheckCases::call_at(uint64_t seed, uint64_t call) const {
  auto of_call = choices_for(seed, 1, call);
  return draw_call(of_call);
}

Case CheckCases::at(uint64_t seed, uint64_t index, int64_t draws) const {
  auto of_call = choices_for(seed, 1, index / draws);
  auto of_values = choices_for(seed, 2, index);
  Case test = draw_call(of_call);
  draw_values(of_values, test);
  draw_strides(of_call, test);
  // Strides of 0 change the values.
  settle(test);
  if (of_call.chance(4)) test.execution.threads = of_call.pick({2, 3});
  if (of_call.chance(50)) test.execution.guard = Guard::start;
  if (of_call.chance(10)) test.execution.offset = of_call.between(1, 7);
  if (of_values.chance(15) && is_affordable(test, 3 * least_work_ + kSmallBudget))
    test.history.push_back(draw_earlier(of_values, test, draws > 1));
  return test;
}

}  // namespace opjury::harness
