#include "harness/case/data_classes.h"

#include <algorithm>
#include <array>
#include <bit>

#include "harness/case/fill_bits.h"

namespace opjury::harness {
namespace {

enum class DataClass : uint8_t {
  normal,
  positive,
  negative,
  sparse,
  spike,
  large,
  small,
  tiny,
  offset,
  ramp,
  equal,
  equal_rows,
  leading_block,
  row_scales,
};
constexpr uint64_t kDataClasses = static_cast<uint64_t>(DataClass::row_scales) + 1;

double scaled(double value, int power) {
  return value * std::bit_cast<double>(static_cast<uint64_t>(1023 + power) << 52);
}

// A sum of four uniform numbers, since the library's logarithm differs between machines.
double bell_of(uint64_t bits) {
  const uint64_t three = (bits & 0xFFFFU) + (bits >> 16 & 0xFFFFU) + (bits >> 32 & 0xFFFFU);
  return (static_cast<double>(three) * 0x1p-16 + uniform_of(mix_bits(bits)) - 2) * 1.75;
}

// Some inputs must stay ordinary, or the others' faults drown.
DataClass class_of(uint64_t seed, size_t input) {
  const uint64_t percent = std::array{0, 35, 35, 60, 60, 100}[class_roll(seed, SIZE_MAX, 0, 6)];
  if (class_roll(seed, input, 0, 100) >= percent) return DataClass::normal;
  return static_cast<DataClass>(class_roll(seed, input, 1, kDataClasses));
}

// Where an element lies in its row, and in its column of the last two axes.
struct Place {
  int64_t row;
  int64_t along;
  int64_t length;
};

class RealFiller {
 public:
  RealFiller(uint64_t seed, size_t input, const Dims& shape)
      : class_(class_of(seed, input)),
        key_(stream_key(seed, input)),
        sign_(class_roll(seed, input, 2, 2) == 0 ? 1 : -1),
        grade_(static_cast<int>(class_roll(seed, input, 3, 4))),
        columns_(shape.empty() ? 1 : shape.back()),
        rows_(shape.size() > 1 && class_roll(seed, input, 4, 3) == 0 ? shape.end()[-2] : 0) {}

  double at(int64_t element) const {
    const uint64_t bits = bits_at(key_, element);
    const double bell = bell_of(bits);
    if (class_ == DataClass::normal) return bell;
    const Place place = rows_ > 0
                            ? Place{element / columns_ / rows_, element / columns_ % rows_, rows_}
                            : Place{element / columns_, element % columns_, columns_};
    switch (class_) {
      case DataClass::normal: break;
      case DataClass::positive: return grade_ < 2 ? std::abs(bell) : 1 + bell / 8;
      case DataClass::negative: return -std::abs(bell) - std::array{0, 1, 24, 160}[grade_];
      case DataClass::sparse:
        return bits >> 48 < (1U << (14 - 2 * grade_)) || is_spike(place) ? bell : 0;
      case DataClass::spike: return is_spike(place) ? sign_ * scaled(4 + bell, 2 * grade_) : bell;
      case DataClass::large: return scaled(bell, 3 + 7 * grade_ / 3);
      case DataClass::small: return scaled(bell, -2 - grade_);
      case DataClass::tiny: return scaled(bell, -8 - 2 * grade_);
      case DataClass::offset: return sign_ * scaled(1.5, 4 + 7 * grade_ / 3) + bell / (1 + grade_);
      case DataClass::ramp:
        return sign_ * scaled(static_cast<double>(place.along) / static_cast<double>(place.length),
                              2 * grade_) +
               bell / 16;
      case DataClass::equal: return scaled(bell_of(row_bits(0)), grade_);
      case DataClass::equal_rows:
        return row_bits(element / columns_) % 2 == 0 ? bell : level(element / columns_);
      case DataClass::leading_block:
        return place.along < block_end(place) ? level(place.row) : bell;
      case DataClass::row_scales:
        return scaled(bell, static_cast<int>(row_bits(element / columns_) % 17) - 10);
    }
    return bell;
  }

 private:
  uint64_t row_bits(int64_t row) const { return bits_at(~key_, row); }

  // Tails are at the end.
  bool is_spike(const Place& place) const {
    const uint64_t bits = row_bits(place.row);
    return place.along ==
           (bits % 2 == 0 ? place.length - 1 : static_cast<int64_t>((bits >> 8) % place.length));
  }

  int64_t block_end(const Place& place) const {
    const uint64_t bits = row_bits(place.row);
    return bits % 2 == 0 ? place.length - 1 : static_cast<int64_t>((bits >> 8) % place.length);
  }

  double level(int64_t row) const {
    return std::array{0.0, 1.0, 16.0, 512.0}[grade_] * bell_of(mix_bits(row_bits(row)));
  }

  DataClass class_;
  uint64_t key_;
  double sign_;
  int grade_;  // how far the class goes
  int64_t columns_;
  int64_t rows_;  // 0 where patterns run along the last axis
};

}  // namespace

uint64_t class_roll(uint64_t seed, size_t input, uint64_t question, uint64_t bound) {
  return fill_bits(~(seed >> kClassShift), input, question) % bound;
}

void fill_reals_by_class(uint64_t seed, size_t input, Values& values) {
  const RealFiller filler(seed, input, values.shape);
  for (int64_t i = 0; i < std::ssize(values.reals); ++i) values.reals[i] = filler.at(i);
}

void fill_integers_by_class(uint64_t seed, size_t input, int64_t lowest, int64_t highest,
                            Values& values) {
  const uint64_t key = stream_key(seed, input);
  const __uint128_t count = static_cast<__int128_t>(highest) - lowest + 1;
  const auto any = [&](uint64_t bits) {
    return static_cast<int64_t>(lowest + (bits * count >> 64));
  };
  const uint64_t kind = class_roll(seed, input, 5, 10);
  for (size_t i = 0; i < values.integers.size(); ++i) {
    const uint64_t bits = bits_at(key, kind == 0 ? 0 : i);
    const bool is_at_end = kind == 1 || (kind < 4 && bits % 4 == 0);
    values.integers[i] = !is_at_end ? any(bits) : (bits & 4U) != 0 ? highest : lowest;
  }
  if (kind == 4) std::ranges::sort(values.integers);
}

}  // namespace opjury::harness
