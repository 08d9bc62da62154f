#pragma once

// Parts of the profiles of the sliding-window operators: convolutions and pools.

#include "harness/operators/spatial.h"
#include "oracles/naive/windows.h"

namespace opjury::harness {

struct Window {
  std::vector<naive::Axis> axes;
  std::string_view auto_pad;

  Dims each(int64_t naive::Axis::*field) const { return naive::Geometry{.axes = axes}.each(field); }
};

// How the window meets the input, which decides how small the input may be.
enum class Sliding : uint8_t { floor, ceil, transposed };

// Draws the axes, with an input that the window fits, and writes their attributes but the kernel.
Window draw_window(Choices& choices, Sliding sliding, Case& test);
// The same for a small layer of a network: a usual square window, on long rows.
Window draw_layer_window(Choices& choices, Sliding sliding, Case& test);

Attributes window_defaults();

inline bool is_transposed(const Case& test) {
  return profile_of(test.op).defaults.contains("output_padding");
}

// With the spatial traits.
std::vector<Trait> window_traits();

// The rules on X and on the attributes that draw_window writes.
std::vector<Breaker> window_breakers();

Breaker window_too_long();

// The simpler spatial forms, and the case with whatever set its pads replaced by those pads.
std::vector<Case> simpler_window_forms(const Case& test);

}  // namespace opjury::harness
