#pragma once

// Changes to a case that keep the rest of it in step: strides, data and what is hidden.

#include <functional>
#include <string>
#include <vector>

#include "harness/case/case.h"

namespace opjury::harness {

// Strides for `new_shape` with the order, gaps and overlaps that `strides` have on `shape`.
Dims restride(const Dims& shape, const Dims& strides, const Dims& new_shape);

// Does that for the strides of output buffers, which may also have gained or lost an axis.
void refit(std::vector<Dims>& out, std::span<const TensorSpec> before,
           std::span<const TensorSpec> after);

// Which of an input's data survives when an axis gets shorter. A longer axis repeats the data.
enum class Keep : uint8_t { head, tail };

void resize_axis(Input& input, int64_t axis, int64_t size, Keep keep = Keep::head);
void drop_axis(Input& input, int64_t axis);
void insert_axis(Input& input, int64_t axis);

// Removes one entry of a list attribute, if there is such an entry.
void drop_entry(Case& test, std::string_view attribute, size_t index);

// One number of a call: a size of an input, an entry of a list attribute, or an integer attribute.
struct Site {
  static Site size(size_t input, int64_t axis) { return {"", input, axis}; }
  static Site entry(std::string attribute, int64_t index = 0) {
    return {std::move(attribute), 0, index};
  }

  std::string attribute;
  size_t input;
  int64_t index;
};

// Nothing where the case has no such number.
std::optional<int64_t> value_at(const Case& test, const Site& site);
void set_value(Case& test, const Site& site, int64_t value, Keep keep = Keep::head);

// What an extent measures. The shrinker moves a size that a failure needs somewhere, but nowhere in
// particular, to the role of the lowest cost; what stays in a costlier role is a need of its own.
struct ExtentRole {
  enum Kind : uint8_t {
    length,  // of a row or an axis
    batch,
    count,  // of results that are worked out alike
    width,  // what kernels choose their paths by, such as channels
    groups,
    window,
  };
  static constexpr int kCosts = 6;

  std::string_view name;
  int cost;
  Kind kind;

  // Plain kernels have an outer loop over it, which makes a long one slow.
  bool is_looped_over() const { return kind == groups || kind == window; }
};
inline constexpr ExtentRole kPlainSize{"size", 0, ExtentRole::length};

// Numbers that a valid call keeps in proportion, such as X's channels and W's.
struct Extent {
  ExtentRole role;
  int64_t value;
  std::vector<Site> sites;
  // Its operator's Editing::settle, if it has one.
  std::function<bool(Case&)> settle{};
};

// Adds the extent whose value is the first site's over `divisor`. A broken call may lack some sites
// or have them out of proportion; those are left out.
void add_extent(std::vector<Extent>& extents, const Case& test, ExtentRole role,
                std::vector<Site> sites, int64_t divisor = 1);

// False where a size would overflow, which leaves the case half changed.
[[nodiscard]] bool set_extent(Case& test, const Extent& extent, int64_t value,
                              Keep keep = Keep::head);

// The same, but the case changes only if the result is acceptable.
template <class Accept>
bool try_extent(Case& test, const Extent& extent, int64_t value, Accept&& accept) {
  Case changed = test;
  const bool suits = set_extent(changed, extent, value) && accept(changed);
  if (suits) test = std::move(changed);
  return suits;
}

}  // namespace opjury::harness
