#include "harness/case/structures.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "harness/case/data_classes.h"
#include "harness/case/fill_bits.h"

namespace opjury::harness {
namespace {

// What a seed decides besides its structure.
enum Question : uint8_t { who = 16, wholeness, scaling, scale_grade, near_miss, form };

class StructureFiller {
 public:
  StructureFiller(uint64_t seed, size_t input, size_t inputs, const Values& values)
      : seed_(seed),
        key_(stream_key(seed, input)),
        structure_(static_cast<Structure>(seed % kStructures)),
        dtype_(is_integer(values.dtype) ? DType::f16 : values.dtype),
        parts_(values.parts()),
        count_(values.size()),
        columns_(values.shape.empty() ? 1 : values.shape.back()),
        rows_(values.shape.size() > 1 ? values.shape.end()[-2] : 1),
        form_(class_roll(seed, input, form, 12)),
        is_whole_(is_integer(values.dtype) || roll(wholeness, 3) > 0),
        is_chosen_(input == roll(who, 60) % std::min<size_t>(inputs, 2)),
        has_structure_(is_chosen_ || roll(who, 60) >= 30),
        scale_(is_integer(values.dtype) ? 1 : draw_scale()),
        // A short cut must also see that it does not apply.
        spoilt_(roll(near_miss, 8) == 0 ? place_of(0) : -1) {}

  double at(int64_t element, int64_t part) const {
    if (structure_ == Structure::zeros_against_nan) return zero_or_nan(element, part);
    if (structure_ == Structure::last_extremes) return last_extreme(element, part);
    if (!has_structure_) return plain(element, part);
    if (structure_ == Structure::magnitudes) return of_any_magnitude(element, part);
    if (structure_ == Structure::offset) return offset() + plain(element, part);
    return scale_ * (element == spoilt_ ? plain(~element, part) : in_matrix(element, part));
  }

 private:
  uint64_t roll(Question question, uint64_t bound) const {
    return class_roll(seed_, SIZE_MAX, question, bound);
  }
  uint64_t other_bits(int64_t counter) const { return bits_at(~key_, counter); }
  int64_t place_of(int64_t counter) const {
    return static_cast<int64_t>(other_bits(counter) % static_cast<uint64_t>(count_));
  }

  // Up to where a square still fits the dtype, though a determinant does not.
  double draw_scale() const {
    if (roll(scaling, 3) > 0) return 1;
    const int most = std::ilogb(float_format(dtype_).largest) * 2 / 5;
    const int power =
        std::min(std::array{4, 12, 27, most / 2, most, most}[roll(scale_grade, 6)], most);
    return std::ldexp(1, roll(scaling, 6) == 0 ? power : -power);
  }

  // Never 0, and of a magnitude from 1 to 4.
  double plain(int64_t element, int64_t part) const {
    const uint64_t bits = bits_at(key_, static_cast<uint64_t>(element) * parts_ + part);
    const double size = is_whole_ ? static_cast<double>(1 + (bits >> 1 & 3U))
                                  : static_cast<double>(3 * (bits >> 14) + (1ULL << 50)) * 0x1p-50;
    return size * (1 - 2 * static_cast<double>(bits & 1U));
  }

  double in_matrix(int64_t element, int64_t part) const {
    const int64_t column = element % columns_;
    const int64_t row = element / columns_ % rows_;
    const int64_t start = element - row * columns_ - column;
    const double own = plain(element, part);
    const double one = part == 0 ? 1 : 0;
    const bool is_mirrored = row > column && row < columns_;
    const double mirror = is_mirrored ? plain(start + column * columns_ + row, part) : own;
    const double conjugate = row == column ? 0 : is_mirrored ? -mirror : own;
    const double on_triangles_diagonal = form_ % 3 == 0 ? one : own;
    switch (structure_) {
      case Structure::symmetric: return mirror;
      case Structure::hermitian: return part == 0 ? mirror : conjugate;
      case Structure::skew: return conjugate;
      case Structure::upper: return row == column ? on_triangles_diagonal : row < column ? own : 0;
      case Structure::lower: return row == column ? on_triangles_diagonal : row > column ? own : 0;
      case Structure::diagonal: return row == column ? own : 0;
      case Structure::scaled_identity:
        return row != column ? 0 : form_ % 3 == 0 ? one : plain(form_ % 2 == 0 ? start : 0, part);
      case Structure::permutation:
        return column != permuted(row, start) ? 0 : form_ % 2 == 0 ? one : own;
      case Structure::banded: return std::abs(row - column) > 1 ? 0 : form_ % 2 == 0 ? mirror : own;
      case Structure::repeats: return plain(repeated(start, row, column), part);
      case Structure::zero_lines:
        return other_bits(form_ % 2 == 0 ? element / columns_ : column) % 2 == 0 ? 0 : own;
      default: return ramp(element) * one;
    }
  }

  int64_t permuted(int64_t row, int64_t start) const {
    const auto size = static_cast<uint64_t>(columns_);
    uint64_t step = other_bits(start) % size;
    while (std::gcd(step, size) != 1) ++step;
    return static_cast<int64_t>((row % size * step + (other_bits(start) >> 32)) % size);
  }

  // The element that this one repeats.
  int64_t repeated(int64_t start, int64_t row, int64_t column) const {
    switch (form_ % 6) {
      case 0: return start + row / 2 * 2 * columns_ + column;
      case 1: return start + row % std::max<int64_t>(rows_ - 1, 1) * columns_ + column;
      case 2: return column;
      case 3: return start + row * columns_;
      case 4: return row * columns_ + column;
      default: return 0;
    }
  }

  // From -64 to 64 or back, through the whole tensor.
  double ramp(int64_t element) const {
    const double value = static_cast<double>(128 * element) / static_cast<double>(count_) - 64;
    return (is_whole_ ? std::floor(value) : value) * (form_ % 2 == 0 ? 1 : -1);
  }

  double zero_or_nan(int64_t element, int64_t part) const {
    const uint64_t bits = other_bits(element + 1);
    if (is_chosen_)
      return form_ % 4 == 0 || bits % 2 == 0 || element == place_of(0) ? 0 : plain(element, part);
    const bool is_special = element == place_of(0) || (form_ % 2 == 0 && bits % 8 == 0);
    if (!is_special) return plain(element, part);
    return form_ < 8 ? NAN : std::copysign(INFINITY, plain(element, part));
  }

  double of_any_magnitude(int64_t element, int64_t part) const {
    const uint64_t bits = other_bits(element * parts_ + part);
    const int deepest = -std::ilogb(float_format(dtype_).smallest_normal);
    const int depth = bits % 4 == 0 ? deepest : std::min(bits % 4 == 1 ? 4 : 56, deepest);
    return std::ldexp(plain(element, part), 3 - static_cast<int>((bits >> 8) % (depth + 4)));
  }

  double offset() const {
    const int bits = float_format(dtype_info(dtype_).accumulator).precision -
                     static_cast<int>(std::bit_width(static_cast<uint64_t>(2 * count_ + 8)));
    const int power =
        std::min(bits - std::array{0, 0, 2, 5}[form_ % 4], float_format(dtype_).precision - 2);
    return std::ldexp(form_ < 9 ? 1 : -1, std::max(power, 2));
  }

  // The rest are positive, so that their sum does not cancel.
  double last_extreme(int64_t element, int64_t part) const {
    const auto root = static_cast<int>(std::bit_width(static_cast<uint64_t>(count_))) / 2;
    if (element < count_ - 2) return std::abs(plain(element, part));
    return (element + form_) % 2 == 0 ? std::ldexp(8, root) : -std::ldexp(2, root);
  }

  uint64_t seed_;
  uint64_t key_;
  Structure structure_;
  DType dtype_;  // integers take their ranges from a narrow float
  int64_t parts_;
  int64_t count_;
  int64_t columns_;
  int64_t rows_;
  uint64_t form_;  // which of a structure's few forms
  bool is_whole_;
  bool is_chosen_;
  bool has_structure_;
  double scale_;
  int64_t spoilt_;  // the element that breaks the structure, or -1
};

}  // namespace

void fill_by_structure(uint64_t seed, size_t input, size_t inputs, Values& values) {
  if (values.size() == 0) return;
  const StructureFiller filler(seed, input, inputs, values);
  const int64_t parts = values.parts();
  for (int64_t i = 0; i < std::ssize(values.reals); i += parts) {
    for (int64_t part = 0; part < parts; ++part)
      values.reals[i + part] = filler.at(i / parts, part);
  }
  if (!is_integer(values.dtype)) return;
  const auto [lowest, highest] = integer_range(values.dtype);
  for (int64_t i = 0; i < values.size(); ++i) {
    const double value = filler.at(i, 0);
    const int64_t whole = std::isfinite(value) ? static_cast<int64_t>(value) : highest;
    values.integers[i] = std::clamp(whole, lowest, highest);
  }
}

}  // namespace opjury::harness
