#include "oracles/naive/windows.h"

namespace opjury::naive {
namespace {

// How many of 0, 1, 2... satisfy `holds`, which once false stays false. Sizes reach 2^63, so the
// count is found by bisection.
Wide count_while(const std::function<bool(Wide)>& holds) {
  Wide high = 1;
  while (holds(high - 1)) high *= 2;
  Wide low = high / 2;
  for (--high; low < high;) {
    const Wide middle = (low + high) / 2;
    if (holds(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

void count_same_windows(Axis& axis, bool odd_pad_at_end) {
  if (axis.input == kUnknown) return;
  const Wide windows = count_while([&](Wide o) { return o * axis.stride < axis.input; });
  axis.output = Size(windows).dimension();
  const Size overhang = fitting((windows - 1) * axis.stride + axis.extent()) - axis.input;
  if (0 < overhang) {
    axis.begin = (overhang.dimension() + (odd_pad_at_end ? 0 : 1)) / 2;
    axis.end = overhang.dimension() - axis.begin;
  }
}

}  // namespace

Dims Geometry::each(int64_t Axis::*field) const {
  Dims values;
  for (const Axis& axis : axes) values.push_back(axis.*field);
  return values;
}

TensorSpec Geometry::output_for(const TensorSpec& x) const {
  if (!x.shape) return {x.dtype};
  Dims shape = each(&Axis::output);
  shape.insert(shape.begin(), output_channels);
  if (batched) shape.insert(shape.begin(), batch);
  return {x.dtype, shape};
}

Geometry split_input(const Checker& check, const TensorSpec& x, int64_t spatial_rank) {
  check.require(spatial_rank >= 1 && spatial_rank <= 3, "there are 1 to 3 spatial dimensions");
  Dims shape = x.shape.value_or(Dims(spatial_rank + 2, kUnknown));
  const bool batched = std::ssize(shape) != spatial_rank + 1;
  if (!batched) shape.insert(shape.begin(), 1);
  check.require(std::ssize(shape) == spatial_rank + 2,
                "X is [N, C, spatial...] or [C, spatial...]");
  check.require(shape[1] != 0, "input channels are at least 1");
  Geometry geometry{batched, shape[0], shape[1], shape[1]};
  for (int64_t i = 0; i < spatial_rank; ++i) {
    check.require(shape[2 + i] != 0, "input spatial sizes are at least 1");
    geometry.axes.push_back({shape[2 + i]});
  }
  return geometry;
}

std::string read_window_attributes(const Checker& check, const Dims& kernel, Geometry& geometry) {
  const size_t n = geometry.axes.size();
  const Dims strides = check.list("strides", n);
  const Dims dilations = check.list("dilations", n);
  const Dims pads = check.list("pads", 2 * n);
  std::string auto_pad = check.choice("auto_pad");
  for (size_t i = 0; i < n; ++i) {
    Axis& axis = geometry.axes[i];
    axis = {axis.input, kUnknown, kernel[i], strides[i], dilations[i], pads[i], pads[n + i]};
    check.require(axis.kernel != 0, "kernel sizes are at least 1");
    check.require(axis.stride > 0, "strides are positive");
    check.require(axis.dilation > 0, "dilations are positive");
    check.require(axis.begin >= 0 && axis.end >= 0, "pads are non-negative");
    check.require(auto_pad == "notset" || (axis.begin == 0 && axis.end == 0),
                  "pads are zero where auto_pad is set");
  }
  return auto_pad;
}

void count_windows(const Checker& check, Axis& axis, const std::string& auto_pad, bool ceil_mode) {
  const Size extent = axis.extent();
  if (auto_pad.starts_with("same")) return count_same_windows(axis, auto_pad == "same_upper");
  const Size padded = fitting(fitting(Size(axis.begin) + axis.end) + Size::of(axis.input));
  if (!padded.known() || !extent.known()) return;

  const auto end_of = [&](Wide window) { return window * axis.stride + extent.value(); };
  Wide windows = count_while([&](Wide o) { return end_of(o) <= padded.value(); });
  if (ceil_mode && auto_pad == "notset") {
    // One more window wherever the one before it stops short of the end.
    windows = count_while([&](Wide o) { return end_of(o - 1) < padded.value(); });
    if (windows > 0 && (windows - 1) * axis.stride >= Wide{axis.input} + axis.begin) --windows;
  }
  check.require(windows > 0, "the window fits the padded input");
  axis.output = Size(windows).dimension();
}

std::pair<int64_t, int64_t> taps_between(const Axis& axis, int64_t position, Wide lowest,
                                         Wide highest) {
  const Wide start = Wide{position} * axis.stride - axis.begin;
  const auto first_at = [&](Wide place) {
    if (place <= start) return int64_t{0};
    if (place > start + Wide{axis.kernel - 1} * axis.dilation) return axis.kernel;
    return static_cast<int64_t>((place - start + axis.dilation - 1) / axis.dilation);
  };
  return {first_at(lowest), first_at(highest)};
}

void sliding_taps(const Axis& axis, int64_t output_position, std::vector<Tap>& taps) {
  const auto [first, last] = taps_between(axis, output_position, 0, axis.input);
  for (int64_t k = first; k < last; ++k) {
    const Wide place = Wide{output_position} * axis.stride + Wide{k} * axis.dilation - axis.begin;
    taps.push_back({static_cast<int64_t>(place), k});
  }
}

void transposed_taps(const Axis& axis, int64_t output_position, std::vector<Tap>& taps) {
  const int64_t place = output_position + axis.begin;
  for (int64_t k = 0; k < axis.kernel; ++k) {
    const int64_t start = place - k * axis.dilation;
    if (start >= 0 && start % axis.stride == 0 && start / axis.stride < axis.input) {
      taps.push_back({start / axis.stride, k});
    }
  }
}

void adaptive_taps(const Axis& axis, int64_t cell, std::vector<Tap>& taps) {
  for (int64_t i = cell * axis.input / axis.output; i * axis.output < (cell + 1) * axis.input;
       ++i) {
    taps.push_back({i, 0});
  }
}

void for_each_window(const Geometry& geometry, AxisTaps axis_taps,
                     const std::function<void(int64_t position, std::span<const Tap>)>& visit) {
  if (geometry.batch == 0) return;
  int64_t position = 0;
  // The taps of the axes before each, and of that axis alone.
  std::vector<std::vector<Tap>> taps(geometry.axes.size() + 1, {{0, 0}});
  std::vector<Tap> inner_taps;
  const auto descend = [&](const auto& self, size_t depth) -> void {
    if (depth == geometry.axes.size()) return visit(position++, taps[depth]);
    const Axis& axis = geometry.axes[depth];
    for (int64_t o = 0; o < axis.output; ++o) {
      inner_taps.clear();
      axis_taps(axis, o, inner_taps);
      taps[depth + 1].resize(taps[depth].size() * inner_taps.size());
      Tap* next = taps[depth + 1].data();
      for (const Tap& outer : taps[depth]) {
        for (const Tap& inner : inner_taps) {
          // A pool's kernel may be too large to number, and no pool reads that number.
          const Wide kernel = Wide{outer.kernel} * axis.kernel + inner.kernel;
          *next++ = {outer.input * axis.input + inner.input, static_cast<int64_t>(kernel)};
        }
      }
      self(self, depth + 1);
    }
  };
  descend(descend, 0);
}

}  // namespace opjury::naive
