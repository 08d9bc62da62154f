#include <cmath>

#include "harness/operators/builtin/attention_cases.h"
#include "oracles/composed/attention.h"

namespace opjury::harness {
namespace {

using composed::AttentionCall;

// A power of two, so that short mantissas stay short.
double about(double value) { return std::ldexp(1, std::clamp(std::ilogb(value), -12, 10)); }

// The first channel of Q and K adds one of these to the scores.
enum class Trend : uint8_t { none, high, low, rising, falling };

Trend trend_of(const Case& test, const AttentionCall& call) {
  const Dice dice(test.fill, SIZE_MAX);
  if (call.depth == 1 || test.fill.kind == FillKind::structured || dice.below(0, 4) > 0)
    return Trend::none;
  return static_cast<Trend>(1 + dice.below(1, 4));
}

// Most scores are a few units apart, so that several keys count. Some are so far apart, or so far
// from 0, that exp overflows or vanishes.
void fill_queries(const Case& test, const AttentionCall& call, Values& values) {
  const Dice dice(test.fill, 0);
  const double spread = dice.pick(0, {0.125, 0.5, 0.5, 1.0, 1.0, 1.0, 2.0, 2.0, 4.0, 4.0, 64.0});
  const double scale = about(spread / std::abs(call.scale) / std::sqrt(call.depth));
  const double first = std::copysign(about(1 / std::abs(call.scale)), call.scale);
  const bool has_trend = trend_of(test, call) != Trend::none;
  for (int64_t i = 0; i < values.size(); ++i)
    values.reals[i] = has_trend && i % call.depth == 0 ? first : values.reals[i] * scale;
}

void fill_keys(const Case& test, const AttentionCall& call, Values& values) {
  const Trend trend = trend_of(test, call);
  const double height = Dice(test.fill, 1).pick(0, {16.0, 256.0, 256.0, 1024.0});
  for (int64_t row = 0; trend != Trend::none && row * call.depth < values.size(); ++row) {
    const double rise = static_cast<double>(row % call.keys) / static_cast<double>(call.keys);
    values.reals[row * call.depth] =
        std::array{0.0, height, -height, rise * height / 16, -rise * height / 16}.at(
            static_cast<size_t>(trend));
  }
}

// In a long sum of mixed signs one key hardly shows. It does where most values are 0.
void fill_values(const Case& test, const AttentionCall& call, Values& values) {
  const Dice dice(test.fill, 2);
  const uint64_t style = test.fill.kind == FillKind::structured ? 0 : dice.below(0, 5);
  for (int64_t i = 0; i < values.size(); ++i) {
    double& value = values.reals[i];
    if (style == 1) value = std::abs(value);
    if (style < 3 || call.keys < 8) continue;
    const int64_t key = i / call.value_depth % call.keys;
    const bool is_at_end = key == 0 || key == call.keys - 1;
    const bool is_kept = is_at_end ? dice.below(i + 1, 4) > 0 : dice.below(i + 1, call.keys) < 4;
    if (!is_kept) value = 0;
  }
}

// Which keys a mask hides, as a function of the row, which counts through all its other axes.
std::function<bool(int64_t row, int64_t key)> draw_hiding(const Dice& dice, int64_t keys,
                                                          int64_t queries) {
  const int64_t tile = int64_t{4} << dice.below(0, 6);
  const auto length = [=](int64_t row) {
    return static_cast<int64_t>(dice.below(row / queries + 16, keys));
  };
  switch (dice.below(1, 8)) {
    case 0: return [](int64_t, int64_t) { return false; };
    // Padding at the end, and at the start, where the online form meets only -inf at first.
    case 1: return [=](int64_t row, int64_t key) { return key > length(row); };
    case 2: return [=](int64_t row, int64_t key) { return key < length(row); };
    case 3: return [=](int64_t, int64_t key) { return key < (keys - 1) / tile * tile; };
    case 4:
      return [=](int64_t row, int64_t key) {
        return dice.below((row / tile << 32) + key / tile + 16, 2) == 0;
      };
    default:
      return [=, percent = dice.pick(2, {10U, 50U, 50U, 90U})](int64_t row, int64_t key) {
        return dice.below(row * keys + key + 16, 100) < percent;
      };
  }
}

void fill_mask(const Case& test, const AttentionCall& call, Values& values) {
  const Dice dice(test.fill, kAttentionMask);
  const int64_t keys = values.shape.empty() ? 1 : values.shape.back();
  const int64_t queries = values.shape.size() < 2 ? 1 : values.shape.end()[-2];
  const auto hides = draw_hiding(dice, keys, queries);
  // A query that sees no key is not judged, so most masks leave each one its last.
  const bool spares_a_key = dice.below(3, 8) > 0;
  const auto is_spared = [&](int64_t query, int64_t key) {
    if (!call.first_position) return key == keys - 1;
    const int64_t position = query + *call.first_position;
    if (queries > 1 || !call.window) return key == std::clamp<int64_t>(position, 0, keys - 1);
    return key >= position && (key - position) % *call.window == 0;
  };
  const bool is_bool = values.dtype == DType::boolean;
  // Models also mask with a large finite value.
  const double hidden = is_bool ? 0
                                : dice.pick(4, {-HUGE_VAL, -HUGE_VAL, -HUGE_VAL, -HUGE_VAL, -1e4,
                                                -float_format(values.dtype).largest});
  const double bias = dice.pick(5, {0.0, 1.0, 1.0, 4.0});
  for (int64_t i = 0; i < values.size(); ++i) {
    const int64_t row = i / keys;
    const bool is_hidden = hides(row, i % keys) &&
                           !(spares_a_key && (keys == 1 || is_spared(row % queries, i % keys)));
    if (is_bool) {
      values.integers[i] = is_hidden ? 0 : 1;
    } else {
      values.reals[i] = is_hidden ? hidden : bias * values.reals[i];
    }
  }
}

}  // namespace

void fill_attention(const Case& test, size_t input, Values& values) {
  constexpr std::array kFills{fill_queries, fill_keys, fill_values, fill_mask};
  const Call call = test.actual_call();
  bring_near_one(test.fill, values);
  // Little is judged beside a NaN, an infinity or a huge value, so only a few fills keep them.
  const bool keeps_wild = Dice(test.fill, SIZE_MAX).below(2, 4) == 0;
  for (double& value : values.reals) {
    if (!(std::abs(value) <= 0x1p12) && !keeps_wild) value = 1;
  }
  kFills.at(input)(test, composed::read_attention(checked(call)), values);
}

}  // namespace opjury::harness
