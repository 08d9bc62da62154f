#include "oracles/naive/naive.h"
#include "oracles/naive/windows.h"

namespace opjury::naive {
namespace {

Geometry reflection_geometry(const Checker& check) {
  const size_t n = check.list("pads").size() / 2;
  const Dims pads = check.list("pads", 2 * n);
  Geometry geometry = split_input(check, check.call.inputs[0], n);
  for (size_t i = 0; i < n; ++i) {
    Axis& axis = geometry.axes[i];
    axis.begin = pads[i];
    axis.end = pads[n + i];
    for (int64_t pad : {axis.begin, axis.end}) {
      check.require(pad >= 0, "pads are non-negative");
      check.require(axis.input == kUnknown || pad < axis.input, "each pad is less than the size");
    }
    axis.output = (fitting(Size(axis.begin) + axis.end) + Size::of(axis.input)).dimension();
  }
  return geometry;
}

void mirrored_tap(const Axis& axis, int64_t output_position, std::vector<Tap>& taps) {
  const int64_t last = axis.input - 1;
  const int64_t place = std::abs(output_position - axis.begin);
  taps.push_back({place > last ? last - (place - last) : place, 0});
}

Reference reflection_pad(const Checker& check, Inputs inputs, const Specs& outputs) {
  const Geometry geometry = reflection_geometry(check);
  const Values& x = inputs[0];
  Values y(x.dtype, *outputs[0].shape);
  const int64_t planes = geometry.batch * geometry.channels;
  const int64_t x_plane = x.size() / std::max<int64_t>(planes, 1);
  const int64_t y_plane = y.size() / std::max<int64_t>(planes, 1);
  for_each_window(geometry, mirrored_tap, [&](int64_t position, std::span<const Tap> taps) {
    for (int64_t plane = 0; plane < planes; ++plane) {
      y.copy_element(plane * y_plane + position, x, plane * x_plane + taps[0].input);
    }
  });
  return reference_of(std::move(y));
}

}  // namespace

const Oracle kReflectionPad{spatial_outputs<reflection_geometry>, reflection_pad};

}  // namespace opjury::naive
