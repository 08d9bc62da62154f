#include <algorithm>
#include <cmath>

#include "oracles/naive/bounds.h"
#include "oracles/naive/naive.h"
#include "oracles/naive/windows.h"

namespace opjury::naive {
namespace {

PoolGeometry read_pool(const Checker& check) {
  const Dims kernel = check.list("kernel_shape");
  PoolGeometry geometry{split_input(check, check.call.inputs[0], std::ssize(kernel))};
  check.require(std::ranges::min(kernel) > 0, "kernel sizes are at least 1");
  const std::string auto_pad = read_window_attributes(check, kernel, geometry);
  for (Axis& axis : geometry.axes) count_windows(check, axis, auto_pad, check.flag("ceil_mode"));
  return geometry;
}

Specs max_pool_outputs(const Checker& check) {
  const PoolGeometry geometry = max_pool_geometry(check);
  Specs outputs{geometry.output_for(check.call.inputs[0])};
  if (geometry.return_indices) outputs.push_back({DType::i64, outputs[0].shape});
  return outputs;
}

std::optional<Violation> check_indices(const Geometry& geometry, const Values& x,
                                       const Dims& one_right_answer, const Dims& indices) {
  std::optional<Violation> first;
  for_each_pooled(geometry, sliding_taps, [&](int64_t i, int64_t plane, auto taps, int64_t) {
    if (taps.empty() || (first && first->element < i)) return;
    if (std::ranges::count(taps, indices[i], &Tap::input) == 0) {
      first = {1, i, "the index is outside its window"};
    } else if (beats(x, plane + one_right_answer[i], plane + indices[i])) {
      first = {1, i, "the index is not that of a maximum"};
    }
  });
  return first;
}

Reference max_pool(const Checker& check, Inputs inputs, const Specs& outputs) {
  const PoolGeometry geometry = max_pool_geometry(check);
  const Values& x = inputs[0];
  ReferenceOutput y = bounded_output(outputs[0]);
  Values indices(DType::i64, y.values.shape);
  for_each_pooled(geometry, sliding_taps, [&](int64_t i, int64_t plane, auto taps, int64_t) {
    if (taps.empty()) {
      y.bounds[i] = kNotJudged;
      return;
    }
    int64_t best = taps.front().input;
    for (const Tap& tap : taps) best = beats(x, plane + tap.input, plane + best) ? tap.input : best;
    y.values.copy_element(i, x, plane + best);
    indices.integers[i] = best;
  });

  Reference reference = reference_of(std::move(y));
  if (geometry.return_indices) {
    reference.outputs.push_back({indices, std::vector(indices.size(), kNotJudged)});
    reference.check_property = [geometry, &x,
                                indices = std::move(indices)](std::span<const Values> actual) {
      return check_indices(geometry, x, indices.integers, actual[1].integers);
    };
  }
  return reference;
}

// `divisor(position, taps inside the input)`
template <class Divisor>
Reference average_windows(const Geometry& geometry, AxisTaps axis_taps, const Values& x,
                          const TensorSpec& output, Divisor&& divisor) {
  ReferenceOutput y = bounded_output(output);
  const Arithmetic arithmetic({&x, 1}, output.dtype);
  double count = 1;
  for_each_pooled(geometry, axis_taps, [&](int64_t i, int64_t plane, auto taps, int64_t position) {
    if (plane == 0) count = divisor(position, taps.size());
    Sum sum;
    for (const Tap& tap : taps) sum.add(x.reals[plane + tap.input]);
    store(y, i, taps.empty() ? Truth{0, kNotJudged} : sum.average(arithmetic, count));
  });
  return reference_of(std::move(y));
}

Reference avg_pool(const Checker& check, Inputs inputs, const Specs& outputs) {
  const PoolGeometry geometry = avg_pool_geometry(check);
  return average_windows(geometry, sliding_taps, inputs[0], outputs[0],
                         [&](int64_t position, size_t) { return geometry.divisor(position); });
}

template <PoolGeometry (*geometry_of)(const Checker&)>
double pool_terms(const Checker& check) {
  double terms = 1;
  for (const Axis& axis : geometry_of(check).axes) terms *= std::min(axis.kernel, axis.input);
  return terms;
}

double adaptive_terms(const Checker& check) {
  double terms = 1;
  for (const Axis& axis : adaptive_geometry(check).axes)
    terms *= std::ceil(static_cast<double>(axis.input) / static_cast<double>(axis.output));
  return terms;
}

Reference adaptive_avg_pool(const Checker& check, Inputs inputs, const Specs& outputs) {
  return average_windows(adaptive_geometry(check), adaptive_taps, inputs[0], outputs[0],
                         [](int64_t, size_t taps) { return static_cast<double>(taps); });
}

}  // namespace

double PoolGeometry::divisor(int64_t position) const {
  if (divisor_override) return static_cast<double>(*divisor_override);
  double taps = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); position /= (axis++)->output) {
    const auto [first, last] =
        taps_between(*axis, position % axis->output, count_include_pad ? -axis->begin : 0,
                     axis->input + (count_include_pad ? axis->end : 0));
    taps *= static_cast<double>(last - first);
  }
  return taps;
}

Geometry adaptive_geometry(const Checker& check) {
  const Dims sizes = check.list("output_size");
  Geometry geometry = split_input(check, check.call.inputs[0], std::ssize(sizes));
  check.require(std::ranges::min(sizes) > 0, "output spatial sizes are at least 1");
  for (size_t i = 0; i < sizes.size(); ++i) geometry.axes[i].output = sizes[i];
  return geometry;
}

PoolGeometry max_pool_geometry(const Checker& check) {
  PoolGeometry geometry = read_pool(check);
  geometry.return_indices = check.has("return_indices") && check.flag("return_indices");
  return geometry;
}

PoolGeometry avg_pool_geometry(const Checker& check) {
  PoolGeometry geometry = read_pool(check);
  geometry.count_include_pad = check.flag("count_include_pad");
  if (check.has("divisor_override")) geometry.divisor_override = check.integer("divisor_override");
  check.require(geometry.divisor_override.value_or(1) > 0, "divisor_override is positive");
  return geometry;
}

const Oracle kMaxPool{max_pool_outputs, max_pool, pool_terms<max_pool_geometry>};
const Oracle kAvgPool{spatial_outputs<avg_pool_geometry>, avg_pool, pool_terms<avg_pool_geometry>};
const Oracle kAdaptiveAvgPool{spatial_outputs<adaptive_geometry>, adaptive_avg_pool,
                              adaptive_terms};

}  // namespace opjury::naive
