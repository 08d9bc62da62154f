#include "harness/findings/diagnose/location.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>
#include <set>

#include "harness/judge/compare.h"
#include "harness/operators/calls.h"
#include "ops/text.h"

namespace opjury::harness {

namespace {

// A pattern describes the wrong elements if they are at least this share of it. Some elements are
// right by luck.
constexpr double kLeastDensity = 0.6;

struct Axes {
  std::vector<std::string> names;
  int64_t first_spatial;  // the rank, where there is none
};

Axes axes_of(const Case& test, size_t output, int64_t rank) {
  Axes axes{{}, rank};
  const Operator& op = operator_of(test);
  if (const std::optional<Spatial>& layout = op.spatial;
      layout && Operand::is_spatial(op.signature.outputs.at(output).role)) {
    if (!layout->axes(test).lacks_batch()) axes.names.emplace_back("batch item");
    axes.names.emplace_back("channel");
    axes.first_spatial = std::ssize(axes.names);
    const std::array spatial = {"plane", "row", "column"};
    axes.names.insert(axes.names.end(), spatial.end() - (rank - axes.first_spatial), spatial.end());
  } else if (rank <= 2) {
    axes.names =
        rank == 1 ? std::vector<std::string>{"element"} : std::vector<std::string>{"row", "column"};
  } else {
    for (int64_t axis = 0; axis < rank; ++axis)
      axes.names.push_back(fmt::format("axis-{} slice", axis));
  }
  return axes;
}

// `hit` is a proper part of the axis.
std::string part_text(const std::set<int64_t>& hit, int64_t size, const std::string& name) {
  const int64_t count = std::ssize(hit);
  const int64_t first = *hit.begin();
  const int64_t last = *hit.rbegin();
  const bool is_run = last - first + 1 == count;
  if (count == 1 && (first == 0 || last == size - 1))
    return fmt::format("the {} {}", first == 0 ? "first" : "last", name);
  if (count == 1) return fmt::format("{} {}", name, first);
  if (is_run && count == size - 1)
    return fmt::format("every {} but the {}", name, first == 0 ? "last" : "first");
  if (is_run && (first == 0 || last == size - 1))
    return fmt::format("the {} {} {}s", first == 0 ? "first" : "last", count, name);
  if (is_run) return fmt::format("{}s {} to {}", name, first, last);
  const int64_t step = *std::next(hit.begin()) - first;
  const bool is_periodic =
      first < step && last + step >= size && count > 2 && last == first + (count - 1) * step &&
      std::ranges::all_of(hit, [&](int64_t index) { return index % step == first; });
  return is_periodic ? fmt::format("one {} in {}", name, step)
                     : fmt::format("{} of the {} {}s", count, size, name);
}

class Pattern {
 public:
  Pattern(const Dims& shape, const std::vector<bool>& is_wrong, Axes axes)
      : shape_(shape), axes_(std::move(axes)), hit_(shape.size()) {
    for (int64_t element = 0; element < std::ssize(is_wrong); ++element) {
      if (!is_wrong[element]) continue;
      const Dims& index = wrong_.emplace_back(unravel(element, shape));
      for (size_t axis = 0; axis < shape.size(); ++axis) hit_[axis].insert(index[axis]);
    }
  }

  std::string text() const {
    const int64_t rank = std::ssize(shape_);
    std::vector<std::string> parts = parts_of(rank);
    const bool is_border = lies_on_border();
    const bool is_box = !parts.empty() && is_dense_in(hit_count(rank));
    if (is_box && !is_border) return join(parts, ", ");
    if (is_box && parts.back().starts_with("the ")) return "the border: " + join(parts, ", ");
    parts = parts_of(axes_.first_spatial);
    if (is_border) return parts.empty() ? "the border" : "the border of " + join(parts, ", ");
    const auto elements = static_cast<double>(element_count(shape_));
    if (static_cast<double>(wrong_.size()) >= 0.9 * elements) return "everywhere";
    return is_dense_in(elements) ? "nearly everywhere" : "scattered";
  }

 private:
  bool is_dense_in(double elements) const {
    return static_cast<double>(wrong_.size()) >= kLeastDensity * elements;
  }

  // Of the first `axes` axes: how many places are hit on all of them, and those that are hit in
  // part.
  double hit_count(int64_t axes) const {
    double count = 1;
    for (int64_t axis = 0; axis < axes; ++axis) count *= static_cast<double>(hit_[axis].size());
    return count;
  }
  std::vector<std::string> parts_of(int64_t axes) const {
    std::vector<std::string> parts;
    for (int64_t axis = 0; axis < axes; ++axis) {
      if (std::ssize(hit_[axis]) < shape_[axis])
        parts.push_back(part_text(hit_[axis], shape_[axis], axes_.names[axis]));
    }
    return parts;
  }

  // Whether a box of right elements reaches out from the centre of the plane, and the wrong ones
  // fill what is left.
  bool lies_on_border() const {
    const int64_t rank = std::ssize(shape_);
    Dims low(rank, 0);
    Dims high = shape_;
    for (const Dims& index : wrong_) {
      std::vector<int64_t> off_centre;
      for (int64_t axis = axes_.first_spatial; axis < rank; ++axis) {
        if (index[axis] != shape_[axis] / 2) off_centre.push_back(axis);
      }
      if (off_centre.empty()) return false;
      if (off_centre.size() > 1) continue;
      const int64_t axis = off_centre[0];
      if (index[axis] < shape_[axis] / 2) low[axis] = std::max(low[axis], index[axis] + 1);
      if (index[axis] > shape_[axis] / 2) high[axis] = std::min(high[axis], index[axis]);
    }
    double plane = 1;
    double inside = 1;
    for (int64_t axis = axes_.first_spatial; axis < rank; ++axis) {
      plane *= static_cast<double>(shape_[axis]);
      inside *= static_cast<double>(high[axis] - low[axis]);
    }
    const auto is_inside = [&](const Dims& index) {
      for (int64_t axis = axes_.first_spatial; axis < rank; ++axis) {
        if (index[axis] < low[axis] || index[axis] >= high[axis]) return false;
      }
      return true;
    };
    return inside > 1 && std::ranges::none_of(wrong_, is_inside) &&
           is_dense_in(hit_count(axes_.first_spatial) * (plane - inside));
  }

  const Dims& shape_;
  Axes axes_;
  std::vector<Dims> wrong_;
  std::vector<std::set<int64_t>> hit_;
};

std::complex<double> complex_at(const Values& values, int64_t element) {
  return {values.number(element), is_complex(values.dtype) ? values.reals[2 * element + 1] : 0};
}

bool is_judged(const ReferenceOutput& reference, int64_t element) {
  return reference.bound(element * reference.values.parts()).is_judged();
}

// Some faults follow the values, and lie wherever those do.
std::string wrong_values_text(const Values& expected, const std::vector<bool>& is_wrong) {
  struct Class {
    const char* name;
    bool (*holds)(double value);
    int64_t least_evidence;  // half of all values are negative by chance
  };
  constexpr Class kClasses[] = {{"NaN", [](double value) { return std::isnan(value); }, 1},
                                {"infinite", [](double value) { return std::isinf(value); }, 1},
                                {"negative", [](double value) { return value < 0; }, 8}};
  const int64_t wrong = std::count(is_wrong.begin(), is_wrong.end(), true);
  for (const auto& [name, holds, least_evidence] : kClasses) {
    int64_t wrong_members = 0;
    for (int64_t element = 0; element < expected.size(); ++element)
      wrong_members += is_wrong[element] && holds(expected.number(element)) ? 1 : 0;
    if (wrong_members == wrong && wrong >= least_evidence)
      return fmt::format("where the result should be {}", name);
  }
  return "";
}

}  // namespace

std::string wrong_places(const Case& test, const ReferenceOutput& reference,
                         const std::vector<bool>& is_wrong, size_t output) {
  const Values& expected = reference.values;
  if (expected.size() < 2 || std::count(is_wrong.begin(), is_wrong.end(), true) == 0) return "";
  std::string places =
      Pattern(expected.shape, is_wrong, axes_of(test, output, std::ssize(expected.shape))).text();
  bool is_any_right = false;
  for (int64_t element = 0; element < expected.size(); ++element)
    is_any_right |= !is_wrong[element] && is_judged(reference, element);
  // The pattern of what is judged is not the fault's.
  if (!is_any_right && places != "everywhere") places = "everywhere that is judged";
  const std::string values = wrong_values_text(expected, is_wrong);
  if (values.empty()) return places;
  return places.find("everywhere") != std::string::npos || places == "scattered"
             ? values
             : places + ", " + values;
}

reports::Excerpt excerpt_of(const ReferenceOutput& reference, const Values& actual,
                            const std::vector<bool>& is_wrong) {
  const Values& expected = reference.values;
  constexpr int64_t kMostElements = 400;
  constexpr int64_t kLongestSide = 20;
  const Dims& shape = expected.shape;
  const int64_t first = std::find(is_wrong.begin(), is_wrong.end(), true) - is_wrong.begin();
  reports::Excerpt excerpt{shape, unravel(first % expected.size(), shape), shape};
  int64_t room = kMostElements;
  for (int64_t axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    const int64_t extent = excerpt.extent[axis] = std::min({shape[axis], kLongestSide, room});
    excerpt.origin[axis] =
        std::clamp<int64_t>(excerpt.origin[axis] - extent / 2, 0, shape[axis] - extent);
    room /= extent;
  }

  const Dims strides = row_major_strides(shape);
  const int64_t start =
      std::inner_product(strides.begin(), strides.end(), excerpt.origin.begin(), int64_t{0});
  double scale = 0;
  for_each_offset(excerpt.extent, strides, [&](int64_t offset) {
    const double value = std::abs(complex_at(expected, start + offset));
    if (std::isfinite(value)) scale = std::max(scale, value);
  });
  for_each_offset(excerpt.extent, strides, [&](int64_t offset) {
    constexpr double kFaintest = 0.001;
    const int64_t element = start + offset;
    if (!is_wrong[element] && !is_judged(reference, element))
      excerpt.unjudged.push_back(std::ssize(excerpt.heat));
    excerpt.expected.push_back(element_text(expected, element));
    excerpt.actual.push_back(element_text(actual, element));
    const double error =
        std::abs(complex_at(actual, element) - complex_at(expected, element)) / scale;
    excerpt.heat.push_back(!is_wrong[element]  ? 0
                           : std::isnan(error) ? 1
                                               : std::clamp(error, kFaintest, 1.0));
  });
  return excerpt;
}

}  // namespace opjury::harness
