#include <algorithm>

#include "oracles/naive/bounds.h"
#include "oracles/naive/gradient.h"
#include "oracles/naive/windows.h"

namespace opjury::naive {
namespace {

bool has_non_finite(const Values& values) {
  return !std::ranges::all_of(values.reals, [](double value) { return std::isfinite(value); });
}

// A kernel may multiply by padding or skip it, and only finite factors make that the same.
void leave_out_padded_products(ReferenceOutput& gradient) {
  for (size_t entry = 0; entry < gradient.bounds.size(); ++entry) {
    if (!std::isnan(gradient.values.reals[entry])) gradient.bounds[entry] = kNotJudged;
  }
}

// Each product x * w that y has gives dy * w to x's gradient, and dy * x to w's.
template <bool transposed>
Reference convolve_backwards(const Checker& check, Inputs inputs, const Specs& outputs) {
  const Geometry geometry = transposed ? conv_transpose_geometry(check) : conv_geometry(check);
  const std::vector<double>& x = inputs[0].reals;
  const std::vector<double>& w = inputs[1].reals;
  const std::vector<double>& dy = inputs.back().reals;
  std::vector<std::vector<Sum>> sums;
  for (const Values& input : inputs.first(outputs.size())) sums.emplace_back(input.size());
  const int64_t channels = geometry.channels / geometry.group;
  const int64_t filters = geometry.output_channels / geometry.group;

  const auto follow_window = [&](int64_t position, std::span<const Tap> taps) {
    const int64_t x_plane = std::ssize(x) / geometry.batch / geometry.channels;
    const int64_t y_plane = std::ssize(dy) / geometry.batch / geometry.output_channels;
    const int64_t kernel = std::ssize(w) / geometry.channels / filters;
    for (int64_t plane = 0; plane < geometry.batch * geometry.output_channels; ++plane) {
      const int64_t m = plane % geometry.output_channels;
      const double gradient = dy[plane * y_plane + position];
      if (sums.size() > 2) sums[2][m].add(gradient);
      for (int64_t c = 0; c < channels; ++c) {
        const int64_t source = (plane / filters * channels + c) * x_plane;
        const int64_t filter = kernel * kernel_number(geometry, transposed, m, c);
        for (const Tap& tap : taps) {
          sums[0][source + tap.input].add_product(gradient, w[filter + tap.kernel]);
          sums[1][filter + tap.kernel].add_product(gradient, x[source + tap.input]);
        }
      }
    }
  };
  for_each_window(geometry, transposed ? transposed_taps : sliding_taps, follow_window);

  const Arithmetic arithmetic(inputs, outputs[0].dtype);
  const bool whole = are_whole(inputs);
  Reference reference;
  for (size_t i = 0; i < outputs.size(); ++i) {
    ReferenceOutput& output = reference.outputs.emplace_back(bounded_output(outputs[i]));
    for (int64_t entry = 0; entry < std::ssize(sums[i]); ++entry)
      store(output, entry, sums[i][entry].total(arithmetic, whole));
  }
  if (has_non_finite(inputs[1])) leave_out_padded_products(reference.outputs[0]);
  if (has_non_finite(inputs.back()) || (transposed && has_non_finite(inputs[0])))
    leave_out_padded_products(reference.outputs[1]);
  return reference;
}

}  // namespace

Oracle conv_gradient() {
  return allowing_for_factoring(
      gradient_oracle({kConv.outputs, convolve_backwards<false>, kConv.terms}));
}

Oracle conv_transpose_gradient() {
  return allowing_for_factoring(
      gradient_oracle({kConvTranspose.outputs, convolve_backwards<true>, kConvTranspose.terms}));
}

}  // namespace opjury::naive
