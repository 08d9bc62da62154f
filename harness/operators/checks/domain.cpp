#include "harness/operators/checks/domain.h"

#include <algorithm>
#include <unordered_map>

#include "harness/case/data_classes.h"
#include "harness/case/fill_bits.h"

namespace opjury::harness {
namespace {

// A double holds every integer up to the first. Without a range, sums and products of two fit i64.
constexpr double kWidestIntegers = 0x1p53;
constexpr double kUsualIntegers = 0x1p31;

double value_of(const Limit& limit, const Attributes& sizes) {
  if (!limit.expression) return limit.number;
  const std::optional<int64_t> value = limit.expression->value(sizes);
  return value ? static_cast<double>(*value) : NAN;
}

// A stream apart from that of the input's own values.
uint64_t extra_bits(uint64_t seed, size_t input, uint64_t counter) {
  return fill_bits(~seed, input, counter);
}

}  // namespace

Domain::Domain(const DeclaredTensor& tensor, DType dtype, const Attributes& sizes,
               bool takes_special)
    : tensor_(tensor), dtype_(dtype), takes_special_(takes_special) {
  if (tensor.low) low_ = value_of(*tensor.low, sizes);
  if (tensor.high) high_ = value_of(*tensor.high, sizes);
  if (!is_integer(dtype)) return;
  const auto [lowest, highest] = integer_range(dtype);
  low_ = tensor.low ? std::ceil(low_) : std::min(-kUsualIntegers, high_ - kUsualIntegers);
  high_ = tensor.high ? std::ceil(high_) - (tensor.kind == DeclaredTensor::offsets ? 0 : 1)
                      : std::max(kUsualIntegers - 1, low_ + kUsualIntegers);
  low_ = std::max({low_, static_cast<double>(lowest), -kWidestIntegers});
  // Offsets must reach their total.
  if (tensor.kind == DeclaredTensor::offsets && high_ > static_cast<double>(highest)) high_ = NAN;
  high_ = std::min({high_, static_cast<double>(highest), kWidestIntegers});
}

bool Domain::has_room_for(int64_t count) const {
  if (!is_integer(dtype_)) return low_ < high_;
  if (tensor_.kind == DeclaredTensor::offsets && count < 2) return count == 1 && high_ == 0;
  const int64_t needed = tensor_.kind == DeclaredTensor::distinct ? count : 1;
  return high_ - low_ + 1 >= static_cast<double>(needed);
}

bool Domain::is_in_range(double value) const {
  return value >= low_ && (is_integer(dtype_) ? value <= high_ : value < high_ || !tensor_.high);
}

bool Domain::holds(const Values& values) const {
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (!is_integer(dtype_) && !tensor_.low && !tensor_.high &&
      std::ranges::all_of(values.reals, is_finite))
    return true;
  for (int64_t i = 0; i < values.size(); ++i) {
    const double value = values.number(i);
    const auto is_it = [&](double extra) {
      return round_to(dtype_, extra) == value || (std::isnan(extra) && std::isnan(value));
    };
    if (std::isfinite(value) ? is_in_range(value) : takes_special_) continue;
    if (std::ranges::none_of(tensor_.also, is_it)) return false;
  }
  Dims sorted = tensor_.kind == DeclaredTensor::plain ? Dims() : values.integers;
  std::ranges::sort(sorted);
  if (tensor_.kind == DeclaredTensor::offsets)
    return sorted == values.integers && sorted.front() == 0 && sorted.back() == std::llrint(high_);
  return std::ranges::adjacent_find(sorted) == sorted.end();
}

void Domain::adapt(uint64_t seed, size_t input, Values& values) const {
  if (values.size() == 0) return;
  if (tensor_.kind == DeclaredTensor::distinct) return draw_distinct(seed, input, values);
  if (tensor_.kind == DeclaredTensor::offsets) return draw_offsets(seed, input, values);
  if (is_integer(dtype_)) {
    fill_integers_by_class(seed, input, std::llrint(low_), std::llrint(high_), values);
  } else {
    adapt_reals(seed, input, values);
  }
  mix_in_extras(seed, input, values);
}

// A value keeps its class where it can, and is else folded into the range.
void Domain::adapt_reals(uint64_t seed, size_t input, Values& values) const {
  const double largest = float_format(dtype_).largest;
  if (!tensor_.low && !tensor_.high) {
    for (double& value : values.reals) {
      if (std::isfinite(value) || !takes_special_)
        value = std::isfinite(value) ? std::clamp(value, -largest, largest) : 1;
    }
    return;
  }
  const double width = high_ - low_;
  const bool spreads = std::isfinite(width) && class_roll(seed, input, 6, 2) == 0;
  for (size_t i = 0; i < values.reals.size(); ++i) {
    double& value = values.reals[i];
    if (!std::isfinite(value) && takes_special_) continue;
    const double share = uniform_of(extra_bits(seed, input, i));
    if (!std::isfinite(value)) value = share;
    if (spreads) value = low_ + share * width;
    if (!is_in_range(value)) {
      const double inward =
          std::isfinite(width) ? std::fmod(std::abs(value), width) : std::abs(value);
      value = std::isfinite(low_) ? low_ + inward : high_ - inward;
    }
    value = round_to(dtype_, std::clamp(value, -largest, largest));
    // Rounding may have crossed a limit.
    const double middle = std::isfinite(width)  ? low_ + width / 2
                          : std::isfinite(low_) ? largest
                                                : -largest;
    const double inside = value;
    for (double step = float_format(dtype_).smallest; !is_in_range(value) && step < largest;
         step *= 4)
      value = round_to(dtype_, inside + std::copysign(std::min(step, std::abs(middle - inside)),
                                                      middle - inside));
  }
}

// The start of a shuffle. Some tables are in order, as an allocator first hands pages out.
void Domain::draw_distinct(uint64_t seed, size_t input, Values& values) const {
  const int64_t count = std::llrint(high_) + 1;
  std::unordered_map<int64_t, int64_t> moved;
  const auto at = [&](int64_t place) { return moved.try_emplace(place, place).first->second; };
  for (int64_t i = 0; i < values.size(); ++i) {
    const int64_t other = i + static_cast<int64_t>(extra_bits(seed, input, i) % (count - i));
    values.integers[i] = at(other);
    moved[other] = at(i);
  }
  if (class_roll(seed, input, 6, 8) == 0) std::ranges::sort(values.integers);
}

void Domain::draw_offsets(uint64_t seed, size_t input, Values& values) const {
  const int64_t total = std::llrint(high_);
  // Segments start on the edge of a block, or are empty, more often than chance has them.
  const int64_t grain = std::array{1, 1, 1, 1, 16, 64}[class_roll(seed, input, 6, 6)];
  const bool has_empties = class_roll(seed, input, 7, 3) == 0;
  Dims& offsets = values.integers;
  offsets.front() = 0;
  for (size_t i = 1; i < offsets.size(); ++i) {
    const uint64_t bits = extra_bits(seed, input, i);
    const auto offset = static_cast<int64_t>((bits >> 8) % (total + 1));
    offsets[i] = has_empties && bits % 4 == 0 ? offsets[i - 1]
                                              : offset - (total > grain ? offset % grain : 0);
  }
  offsets.back() = total;
  std::ranges::sort(offsets);
}

// In a quarter of the cases each: not at all, singly, as a run that starts a row, and as any run.
void Domain::mix_in_extras(uint64_t seed, size_t input, Values& values) const {
  const uint64_t manner = class_roll(seed, input, 8, 4);
  if (tensor_.also.empty() || manner == 0) return;
  const int64_t length = values.shape.empty() ? 1 : values.shape.back();
  for (int64_t i = 0; i < values.size(); ++i) {
    const uint64_t bits = extra_bits(seed + 1, input, manner == 1 ? i : i / length);
    const auto start = static_cast<int64_t>(manner == 2 ? 0 : (bits >> 8) % length);
    const auto run = static_cast<int64_t>(bits % 4 == 0 ? length - 1 : (bits >> 32) % (length + 1));
    const bool is_extra =
        manner == 1 ? bits % 4 == 0 : i % length >= start && i % length < start + run;
    if (!is_extra) continue;
    const double extra = tensor_.also[mix_bits(bits) % tensor_.also.size()];
    if (is_integer(dtype_)) values.integers[i] = std::llrint(extra);
    if (!is_integer(dtype_)) values.reals[i] = extra;
  }
}

}  // namespace opjury::harness
