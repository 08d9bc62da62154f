#pragma once

// Parts of the definitions of the sliding-window operators: convolutions and pools.

#include "harness/operators/builtin/spatial.h"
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

// The weight of an attribute that says in another way what `pads` can.
inline constexpr double kRestatesPads = 2.5;

// The attributes that draw_window writes.
std::vector<AttributeSpec> window_attributes();

// A spatial operator with the features of those attributes, and the rules on them.
Operator window_operator(Signature signature, naive::Oracle oracle, Drawing drawing,
                         SlidingWindow window);

Breaker window_too_long();

}  // namespace opjury::harness
