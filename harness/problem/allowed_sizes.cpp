#include "harness/problem/allowed_sizes.h"

#include <charconv>
#include <cmath>
#include <numeric>

#include "harness/operators/calls.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

std::vector<Dims> allowed_factors(const Terms& terms, const NamedSize& size, int64_t value) {
  if (size.factors.size() == 1) return {{value}};
  const AllowedSizes first(terms, lowercase(size.factors[0].role.name));
  const AllowedSizes second(terms, lowercase(size.factors[1].role.name));
  std::vector<Dims> splits;
  for (int64_t low = 1; low * low <= value; ++low) {
    if (value % low != 0) continue;
    const int64_t high = value / low;
    if (first.contains(low) && second.contains(high)) splits.push_back({low, high});
    if (low < high && first.contains(high) && second.contains(low)) splits.push_back({high, low});
  }
  return splits;
}

}  // namespace

std::optional<double> number_in(const std::string& text) {
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_number = error == std::errc() && end == text.data() + text.size();
  return is_number && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

bool allows_number(const Restriction& limit, double number) {
  return std::ranges::any_of(limit.values, [&](const std::string& text) {
    const double value = number_in(text).value_or(NAN);
    switch (limit.relation) {
      case Restriction::at_most: return number <= value;
      case Restriction::at_least: return number >= value;
      case Restriction::multiple_of: return std::fmod(number, value) == 0;
      case Restriction::one_of: break;
    }
    return number == value;
  });
}

AllowedSizes::AllowedSizes(const Terms& terms, const std::string& name) {
  const auto whole = [](double number) {
    return static_cast<int64_t>(std::clamp<double>(number, -1, kNoEnd));
  };
  for (const Restriction& limit : terms.limits) {
    // One that asks for an attribute's default has no number.
    if (limit.name != name || !number_in(limit.values.front())) continue;
    is_limited_ = true;
    const double number = *number_in(limit.values.front());
    switch (limit.relation) {
      case Restriction::at_most: most_ = std::min(most_, whole(std::floor(number))); break;
      case Restriction::at_least: least_ = std::max(least_, whole(std::ceil(number))); break;
      case Restriction::multiple_of:
        step_ /= std::gcd(step_, whole(number));
        step_ = whole(static_cast<double>(step_) * number);
        break;
      case Restriction::one_of:
        Dims values;
        for (const std::string& text : limit.values) {
          const int64_t value = whole(number_in(text).value_or(-1));
          if (contains(value)) values.push_back(value);
        }
        std::ranges::sort(values);
        listed_ = std::move(values);
    }
  }
  least_ = (least_ + step_ - 1) / step_ * step_;
  if (!listed_) return;
  std::erase_if(*listed_, [&](int64_t v) { return v < least_ || v > most_ || v % step_ != 0; });
}

int64_t AllowedSizes::count() const {
  return listed_ ? std::ssize(*listed_) : most_ < least_ ? 0 : (most_ - least_) / step_ + 1;
}

int64_t AllowedSizes::at(int64_t position) const {
  return listed_ ? listed_->at(position) : least_ + position * step_;
}

int64_t AllowedSizes::count_below(int64_t size) const {
  if (listed_) return std::ranges::lower_bound(*listed_, size) - listed_->begin();
  return size <= least_ ? 0 : std::min((size - least_ - 1) / step_ + 1, count());
}

bool AllowedSizes::contains(int64_t size) const {
  if (listed_) return std::ranges::binary_search(*listed_, size);
  return size >= least_ && (size <= most_ || !has_end()) && size % step_ == 0;
}

std::vector<Case> with_size(const Terms& terms, const Case& test, const NamedSize& size,
                            int64_t value) {
  std::vector<Case> calls;
  for (const Dims& split : allowed_factors(terms, size, value)) {
    Case changed = test;
    bool is_set = true;
    for (size_t i = 0; i < split.size(); ++i)
      is_set = is_set && set_extent(changed, size.factors[i], split[i]);
    if (is_set && outputs_if_valid(changed)) calls.push_back(std::move(changed));
  }
  return calls;
}

std::vector<Case> with_smaller_allowed_sizes(const Terms& terms, const Case& test) {
  constexpr int64_t kMostValues = 12;
  std::vector<Case> calls;
  if (terms.limits.empty()) return calls;
  for (const NamedSize& size : named_sizes(test)) {
    const AllowedSizes allowed(terms, size.name);
    if (!allowed.is_limited()) continue;
    const int64_t first = allowed.count_below(1);
    const int64_t end = std::min(allowed.count_below(size.value()), first + kMostValues);
    for (int64_t position = first; position < end; ++position)
      std::ranges::move(with_size(terms, test, size, allowed.at(position)),
                        std::back_inserter(calls));
  }
  return calls;
}

}  // namespace opjury::harness
