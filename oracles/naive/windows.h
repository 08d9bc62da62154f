#pragma once

// Sliding windows, described by which taps land where.

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "oracles/naive/checks.h"

namespace opjury::naive {

// Window `o` has tap `k` at `o * stride + k * dilation - begin`. In a transposed convolution the
// windows belong to input positions and lie on the output.
struct Axis {
  int64_t input = kUnknown;
  int64_t output = kUnknown;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t begin = 0;
  int64_t end = 0;  // without what ceil_mode adds; negative where a transposed output is extended

  // How many positions the dilated kernel spans.
  Size extent() const { return fitting((Size::of(kernel) - 1) * dilation + 1); }
};

struct Geometry {
  bool batched = true;
  int64_t batch = 1;
  int64_t channels = 1;
  int64_t output_channels = 1;
  int64_t group = 1;
  std::vector<Axis> axes{};

  // One field of every axis, such as &Axis::input.
  Dims each(int64_t Axis::*field) const;
  TensorSpec output_for(const TensorSpec& x) const;
};

// Reads X as [N, C, spatial...] or [C, spatial...].
Geometry split_input(const Checker& check, const TensorSpec& x, int64_t spatial_rank);

// Reads the kernel, `strides`, `dilations` and `pads` into the axes, and gives `auto_pad`.
std::string read_window_attributes(const Checker& check, const Dims& kernel, Geometry& geometry);

// Sets the output size by counting the windows that fit and, for SAME_*, the pads.
void count_windows(const Checker& check, Axis& axis, const std::string& auto_pad, bool ceil_mode);

// One tap that lands inside the input, as row-major offsets into a plane and into a kernel.
struct Tap {
  int64_t input;
  int64_t kernel;
};

// Appends the taps of one output position.
using AxisTaps = void (*)(const Axis& axis, int64_t output_position, std::vector<Tap>& taps);

// The first tap of window `position` at or past `lowest`, and the first at or past `highest`.
std::pair<int64_t, int64_t> taps_between(const Axis& axis, int64_t position, Wide lowest,
                                         Wide highest);
void sliding_taps(const Axis& axis, int64_t output_position, std::vector<Tap>& taps);

// The input positions whose windows put a tap on this output position.
void transposed_taps(const Axis& axis, int64_t output_position, std::vector<Tap>& taps);
// Laid over the same length, the inputs that this cell touches.
void adaptive_taps(const Axis& axis, int64_t cell, std::vector<Tap>& taps);

// Visits each position of an output plane, in row-major order, with the taps that feed it.
void for_each_window(const Geometry& geometry, AxisTaps axis_taps,
                     const std::function<void(int64_t position, std::span<const Tap>)>& visit);

// Calls `visit(output element, first element of the input plane, taps, position in the plane)`.
template <class Visit>
void for_each_pooled(const Geometry& geometry, AxisTaps axis_taps, Visit&& visit) {
  for_each_window(geometry, axis_taps, [&](int64_t position, std::span<const Tap> taps) {
    int64_t x_plane = 1;
    int64_t y_plane = 1;
    for (const Axis& axis : geometry.axes) {
      x_plane *= axis.input;
      y_plane *= axis.output;
    }
    for (int64_t plane = 0; plane < geometry.batch * geometry.channels; ++plane) {
      visit(plane * y_plane + position, plane * x_plane, taps, position);
    }
  });
}

// Which of W's kernels joins output channel m to channel c of its group.
inline int64_t kernel_number(const Geometry& geometry, bool is_transposed, int64_t m, int64_t c) {
  const int64_t channels = geometry.channels / geometry.group;
  const int64_t filters = geometry.output_channels / geometry.group;
  return is_transposed ? (m / filters * channels + c) * filters + m % filters : m * channels + c;
}

// The geometry of each valid call, which the adapters of other oracles start from too.
Geometry adaptive_geometry(const Checker& check);
Geometry conv_geometry(const Checker& check);
Geometry conv_transpose_geometry(const Checker& check);

// For an operator whose one output follows from its geometry.
template <auto geometry_of>
std::vector<TensorSpec> spatial_outputs(const Checker& check) {
  return {geometry_of(check).output_for(check.call.inputs[0])};
}

struct PoolGeometry : Geometry {
  bool return_indices = false;
  bool count_include_pad = false;
  std::optional<int64_t> divisor_override{};

  // What avg_pool divides the window at this row-major position by.
  double divisor(int64_t position) const;
};
PoolGeometry max_pool_geometry(const Checker& check);
PoolGeometry avg_pool_geometry(const Checker& check);

}  // namespace opjury::naive
