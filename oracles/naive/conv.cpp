#include <algorithm>

#include "oracles/naive/blocked_conv.h"
#include "oracles/naive/blocked_sums.h"
#include "oracles/naive/bounds.h"
#include "oracles/naive/naive.h"
#include "oracles/naive/windows.h"

namespace opjury::naive {
namespace {

struct ConvCall {
  Geometry geometry;
  Size weights0;
  Size weights1;
  std::string auto_pad;
};

ConvCall read_conv_call(const Checker& check) {
  const Dims& weights = check.call.inputs[1].shape.value();
  Geometry geometry = split_input(check, check.call.inputs[0], std::ssize(weights) - 2);
  std::string auto_pad =
      read_window_attributes(check, Dims(weights.begin() + 2, weights.end()), geometry);
  geometry.group = check.integer("group");
  check.require(geometry.group > 0, "group is positive");
  return {geometry, Size::of(weights[0]), Size::of(weights[1]), auto_pad};
}

bool divides(int64_t group, Size size) { return !size.known() || size.value() % group == 0; }

void set_output_channels(const Checker& check, Size filters, Geometry& geometry) {
  if (check.call.inputs.size() == 3) {
    const Size bias = Size::of(check.shape_of_rank(2, 1, "B is [M]")[0]);
    check.require(!differ(bias, filters), "B is [M]");
    filters = filters.or_else(bias);
  }
  check.require(!(filters < 1), "output channels are at least 1");
  check.require(divides(geometry.group, filters), "group divides M");
  geometry.output_channels = filters.dimension();
}

void size_transposed_output(const Checker& check, Axis& axis, const std::string& auto_pad,
                            int64_t output_padding, std::optional<int64_t> output_shape) {
  check.require(
      output_padding >= 0 && (output_padding < axis.stride || output_padding < axis.dilation),
      "0 <= output_padding < max(stride, dilation)");
  const Size input = Size::of(axis.input);
  const Size last_window = fitting((input - 1) * axis.stride);
  const Size uncropped = fitting(last_window + fitting(axis.extent() + output_padding));
  Size output = uncropped - axis.begin - axis.end;
  if (output_shape || auto_pad.starts_with("same")) {
    output = output_shape ? Size(*output_shape) : fitting(input * axis.stride);
    check.require(!(output < 1), "output spatial sizes are at least 1");
    const Size excess = uncropped - output;
    const int odd_one_first = auto_pad == "same_upper" ? 0 : 1;
    axis.begin = 0 < excess ? static_cast<int64_t>((excess.value() + odd_one_first) / 2) : 0;
    axis.end = static_cast<int64_t>(excess.value()) - axis.begin;
  }
  check.require(!(output < 1), "output spatial sizes are at least 1");
  axis.output = output.dimension();
}

template <Geometry (*geometry_of)(const Checker&)>
Specs convolution_outputs(const Checker& check) {
  if (check.call.inputs[1].shape) return spatial_outputs<geometry_of>(check);
  // W's rank is unknown: a size is known where every rank that is valid gives the same one.
  Specs readings;
  Call guess = check.call;
  for (size_t rank = 3; rank <= 5; ++rank) {
    guess.inputs[1].shape = Dims(rank, kUnknown);
    try {
      readings.push_back(geometry_of({guess, check.attribute}).output_for(check.call.inputs[0]));
    } catch (const InvalidCall&) {
      if (rank == 5 && readings.empty()) throw;
    }
  }
  TensorSpec output = readings.front();
  for (size_t axis = 0; output.shape && axis < output.shape->size(); ++axis) {
    if (readings.back().shape->at(axis) != output.shape->at(axis))
      output.shape->at(axis) = kUnknown;
  }
  return {output};
}

void convolve_plainly(const Geometry& geometry, bool transposed, Inputs inputs,
                      ReferenceOutput& y) {
  const std::vector<double>& x = inputs[0].reals;
  const std::vector<double>& w = inputs[1].reals;
  const int64_t channels = geometry.channels / geometry.group;
  const int64_t filters = geometry.output_channels / geometry.group;
  const int64_t x_plane = element_count(geometry.each(&Axis::input));
  const int64_t y_plane = element_count(geometry.each(&Axis::output));
  const int64_t kernel = element_count(geometry.each(&Axis::kernel));
  const Arithmetic arithmetic(inputs, y.values.dtype);
  const bool whole = are_whole(inputs);

  const int64_t channel_step = kernel * (transposed ? filters : 1);
  const auto kernel_of = [&](int64_t m, int64_t c) {
    return &w[kernel * kernel_number(geometry, transposed, m, c)];
  };
  // Implementations may skip padding or multiply by it, and only finite weights make that the same.
  const auto is_wild = [](double weight) { return !std::isfinite(weight); };
  const bool has_wild_weights = std::ranges::any_of(w, is_wild);
  const auto wild_weight_meets_padding = [&](int64_t m, std::span<const Tap> taps) {
    int64_t unmet = 0;
    for (int64_t c = 0; c < channels; ++c) {
      unmet += std::count_if(kernel_of(m, c), kernel_of(m, c) + kernel, is_wild);
      for (const Tap& tap : taps) unmet -= is_wild(kernel_of(m, c)[tap.kernel]) ? 1 : 0;
    }
    return unmet > 0;
  };

  // What one group reads for one output, each with the place of its weight in a filter.
  std::vector<std::pair<double, int64_t>> factors;
  const auto compute_window = [&](int64_t position, std::span<const Tap> taps) {
    factors.resize(channels * taps.size());
    for (int64_t n = 0; n < geometry.batch; ++n) {
      for (int64_t group = 0; group < geometry.group; ++group) {
        const double* planes = &x[(n * geometry.channels + group * channels) * x_plane];
        auto next = factors.begin();
        for (int64_t c = 0; c < channels; ++c) {
          for (const Tap& tap : taps)
            *next++ = {planes[c * x_plane + tap.input], c * channel_step + tap.kernel};
        }
        for (int64_t m = group * filters; m < (group + 1) * filters; ++m) {
          const double* weights = kernel_of(m, 0);
          Sum sum;
          if (inputs.size() == 3) sum.add(inputs[2].reals[m]);
          for (const auto& [value, place] : factors) sum.add_product(value, weights[place]);
          Truth truth = sum.total(arithmetic, whole);
          if (has_wild_weights && wild_weight_meets_padding(m, taps)) truth.bound = kNotJudged;
          store(y, (n * geometry.output_channels + m) * y_plane + position, truth);
        }
      }
    }
  };
  for_each_window(geometry, transposed ? transposed_taps : sliding_taps, compute_window);
}

template <bool transposed>
Reference convolve(const Checker& check, Inputs inputs, const Specs& outputs) {
  const Dims& w = inputs[1].shape;
  // Each element of this tensor meets one slice of the weights along their first axis.
  const int64_t elements = element_count(transposed ? inputs[0].shape : *outputs[0].shape);
  const double products = static_cast<double>(elements) * static_cast<double>(inputs[1].size()) /
                          static_cast<double>(w[0]);
  const int64_t filters = transposed ? w[1] : w[0] / check.integer("group");
  return convolution(check, inputs, outputs, transposed, summing_for(inputs, products, filters));
}

template <Geometry (*geometry_of)(const Checker&)>
double convolution_terms(const Checker& check) {
  return static_cast<double>(element_count(*check.call.inputs[1].shape)) /
         static_cast<double>(geometry_of(check).output_channels);
}

}  // namespace

Reference convolution(const Checker& check, Inputs inputs, const Specs& outputs, bool is_transposed,
                      Summing summing) {
  const Geometry geometry = is_transposed ? conv_transpose_geometry(check) : conv_geometry(check);
  ReferenceOutput y = bounded_output(outputs[0]);
  if (geometry.batch == 0) return reference_of(std::move(y));
  const auto compute = summing == Summing::blocked ? convolve_in_blocks : convolve_plainly;
  compute(geometry, is_transposed, inputs, y);
  allow_for_factoring(check.call, inputs, y);
  return reference_of(std::move(y));
}

Geometry conv_geometry(const Checker& check) {
  auto [geometry, filters, channels_per_group, auto_pad] = read_conv_call(check);
  const Size channels = Size::of(geometry.channels);
  check.require(divides(geometry.group, channels), "group divides C");
  check.require(
      !differ(fitting(channels_per_group * geometry.group), channels) && !(channels_per_group < 1),
      "W[1] is C/group");
  set_output_channels(check, filters, geometry);
  for (Axis& axis : geometry.axes) count_windows(check, axis, auto_pad, false);
  return geometry;
}

Geometry conv_transpose_geometry(const Checker& check) {
  auto [geometry, channels, filters_per_group, auto_pad] = read_conv_call(check);
  check.require(!differ(channels, Size::of(geometry.channels)) && !(channels < 1), "W[0] is C");
  check.require(divides(geometry.group, channels.or_else(Size::of(geometry.channels))),
                "group divides C");
  set_output_channels(check, fitting(filters_per_group * geometry.group), geometry);
  const size_t n = geometry.axes.size();
  const Dims output_padding = check.list("output_padding", n);
  const Dims output_shape = check.has("output_shape") ? check.list("output_shape", n) : Dims{};
  for (size_t i = 0; i < n; ++i) {
    size_transposed_output(
        check, geometry.axes[i], auto_pad, output_padding[i],
        check.has("output_shape") ? std::optional(output_shape[i]) : std::nullopt);
  }
  return geometry;
}

const Oracle kConv{convolution_outputs<conv_geometry>, convolve<false>,
                   convolution_terms<conv_geometry>};
const Oracle kConvTranspose{convolution_outputs<conv_transpose_geometry>, convolve<true>,
                            convolution_terms<conv_transpose_geometry>};

}  // namespace opjury::naive
