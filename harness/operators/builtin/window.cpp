#include "harness/operators/builtin/window.h"

#include <algorithm>

#include "ops/enums.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

using naive::Axis;

// What real networks use, and so what kernels have fast paths for.
Axis draw_common_axis(Choices& choices) {
  Axis axis{.kernel = choices.pick({1, 1, 2, 3, 3, 3, 3, 4, 5, 7}),
            .stride = choices.pick({1, 1, 2})};
  if (choices.chance(10)) axis.dilation = 2;
  if (choices.chance(60)) axis.begin = axis.end = axis.dilation * (axis.kernel - 1) / 2;
  return axis;
}

struct WindowStyle {
  bool strided, dilated, padded, pointwise;
};

Axis draw_odd_axis(Choices& choices, const WindowStyle& features, int64_t rank) {
  const int64_t largest_kernel = choices.chance(10) ? 36 / (rank * rank) : 6 - rank;
  Axis axis{.kernel = features.pointwise ? 1 : choices.between(1, largest_kernel)};
  if (features.strided) axis.stride = choices.between(1, choices.chance(20) ? axis.kernel + 3 : 3);
  if (features.dilated) axis.dilation = choices.between(1, choices.chance(10) ? 6 : 3);
  if (!features.padded) return axis;
  const int64_t extent = axis.extent().dimension();
  for (int64_t* pad : {&axis.begin, &axis.end}) {
    *pad = choices.between(0, choices.chance(15) ? extent + 2 : std::max<int64_t>(extent - 1, 1));
  }
  return axis;
}

void draw_input_size(Choices& choices, Sliding sliding, bool is_same, bool is_wide, Axis& axis) {
  const int64_t extent = axis.extent().dimension();
  if (sliding == Sliding::transposed) {
    axis.input = is_wide ? choices.edge_size(32) : choices.between(1, 5);
    while ((axis.input - 1) * axis.stride + extent <= axis.begin + axis.end) ++axis.input;
    return;
  }
  const int64_t overhang = sliding == Sliding::ceil ? axis.stride - 1 : 0;
  const int64_t least =
      is_same ? 1 : std::max<int64_t>(1, extent - axis.begin - axis.end - overhang);
  const int64_t more_windows = is_wide ? choices.edge_size() - 1 : choices.between(0, 4);
  axis.input = least + more_windows * axis.stride + choices.between(0, axis.stride - 1);
}

// Kernels take an output as large as the input for a sign of the usual geometry.
void pad_to_keep_size(Choices& choices, Axis& axis) {
  const int64_t total = (axis.input - 1) * axis.stride + axis.extent().dimension() - axis.input;
  axis.begin = choices.between(0, total);
  axis.end = total - axis.begin;
}

// An attribute near 2^31 or 2^62 that leaves the tensors tiny.
void make_attribute_huge(Choices& choices, Sliding sliding, bool may_pad, Axis& axis) {
  const int64_t power = int64_t{1} << choices.pick({31, 31, 32, 61});
  const int64_t huge = power + choices.between(-1, 1);
  if (axis.kernel == 1 && choices.chance(50)) {
    axis.dilation = huge;
    return;
  }
  axis.stride = huge;
  if (sliding == Sliding::transposed) {
    axis.input = 1;
    axis.begin = axis.end = 0;
  } else if (may_pad && choices.chance(30)) {
    axis.begin = huge;
  }
}

void break_auto_pad_with_pads(Choices& choices, Case& test) {
  Dims& pads = list_attribute(test, "pads");
  if (std::ranges::max(pads) == 0) pads[choices.below(pads.size())] = 1;
  test.attrs["auto_pad"] = std::string(ops::kAutoPadNames.at(choices.between(1, 3)));
}

void break_dilated_kernel_size(Choices& choices, Case& test) {
  const int64_t count = spatial_axes(test).count;
  const int64_t axis = choices.between(0, count - 1);
  const Site kernel =
      test.inputs.size() > 1 ? Site::size(1, 2 + axis) : Site::entry("kernel_shape", axis);
  // With 5 taps the extent wraps round to exactly 1.
  set_value(test, kernel, choices.pick({3, 5}));
  list_attribute(test, "dilations")[axis] = int64_t{1} << 62;
}

// The padded input, or a transposed output before it is cropped.
bool break_padded_size(Choices& choices, Case& test) {
  const SpatialAxes axes = spatial_axes(test);
  const int64_t axis = choices.between(0, axes.count - 1);
  if (test.attrs.contains("auto_pad") || test.attrs.contains("output_shape")) return false;
  // Both ways it is the stride or the pads that would bring the output back to a plausible size.
  test.shape(0)[axes.first + axis] =
      operator_of(test).window->is_transposed ? choices.pick({3, 5}) : 1;
  list_attribute(test, "strides")[axis] = int64_t{1} << 62;
  Dims& pads = list_attribute(test, "pads");
  pads[axis] = pads[axes.count + axis] = int64_t{1} << 62;
  return true;
}

Case with_explicit_pads(Case test, const naive::Geometry& geometry) {
  const bool may_overhang = test.attrs.erase("ceil_mode") > 0;
  test.attrs.erase("auto_pad");
  test.attrs.erase("output_shape");
  Dims pads = geometry.each(&Axis::begin);
  for (size_t i = 0; i < geometry.axes.size(); ++i) {
    const Axis& axis = geometry.axes[i];
    if (axis.end < 0) list_attribute(test, "output_padding")[i] -= axis.end;
    const naive::Size last_end =
        naive::Size(axis.output - 1) * axis.stride + axis.extent() - axis.begin - axis.input;
    pads.push_back(may_overhang && axis.end < last_end ? last_end.dimension()
                                                       : std::max<int64_t>(axis.end, 0));
  }
  test.attrs["pads"] = pads;
  return test;
}

void write_window(Choices& choices, const Window& window, Case& test) {
  const auto write = [&](const char* name, const Dims& values, int64_t fallback) {
    choices.write(test.attrs, name, values, values == Dims(values.size(), fallback));
  };
  Dims pads = window.each(&Axis::begin);
  for (const Axis& axis : window.axes) pads.push_back(axis.end);
  write("strides", window.each(&Axis::stride), 1);
  write("dilations", window.each(&Axis::dilation), 1);
  write("pads", pads, 0);
  choices.write(test.attrs, "auto_pad", choices.spelling(window.auto_pad),
                window.auto_pad == ops::kAutoPadNames[0]);
}

std::vector<CountedFeature> window_counted_features() {
  const auto on_some_axis = [](bool (*holds)(const Axis&)) {
    return [=](const CallFacts& facts) { return std::ranges::any_of(facts.geometry.axes, holds); };
  };
  const auto on_written_pads = [=, pads = counted_attribute("pads")](bool (*holds)(const Axis&)) {
    return [=](const CallFacts& facts) { return pads.holds(facts) && on_some_axis(holds)(facts); };
  };
  const std::vector<std::string> automatic{"VALID", "SAME_UPPER", "SAME_LOWER"};
  return {counted_attribute("strides"),
          counted_attribute("dilations"),
          counted_attribute("pads", "auto_pad"),
          counted_enum("auto_pad", "VALID"),
          counted_enum("auto_pad", "SAME_UPPER"),
          counted_enum("auto_pad", "SAME_LOWER"),
          {"uneven pads", on_written_pads([](const Axis& axis) { return axis.begin != axis.end; }),
           "", automatic},
          {"pad past kernel", on_written_pads([](const Axis& axis) {
             return std::max(axis.begin, axis.end) >= axis.extent().dimension();
           }),
           "", automatic},
          {"stride past kernel",
           on_some_axis([](const Axis& axis) { return axis.stride > axis.kernel; })},
          {"1x1 kernel", [](const CallFacts& facts) {
             return std::ranges::max(facts.geometry.each(&Axis::kernel)) == 1;
           }}};
}

std::vector<Breaker> window_breakers() {
  return {bad_entry("strides are positive", "strides", {0, 0, -1}),
          bad_entry("dilations are positive", "dilations", {0, 0, -1}),
          bad_entry("pads are non-negative", "pads", {-1}),
          wrong_length("strides"),
          wrong_length("dilations"),
          wrong_length("pads"),
          bad_enum("auto_pad", {"SAME", "", "EXPLICIT"}),
          always("pads are zero where auto_pad is set", break_auto_pad_with_pads),
          always("sizes are at most 2^63 - 1", break_dilated_kernel_size),
          {"sizes are at most 2^63 - 1", break_padded_size}};
}

std::vector<Case> simpler_window_forms(const Case& test) {
  std::vector<Case> forms = simpler_spatial_forms(test);
  try {
    const naive::Geometry geometry = geometry_of(test.actual_call());
    forms.push_back(with_explicit_pads(test, geometry));
    if (!test.attrs.contains("ceil_mode")) return forms;
    // A last window hangs over the input by way of a stride, or of an end pad.
    Case& form = forms.emplace_back(test);
    form.attrs.erase("strides");
    for (size_t i = 0; i < geometry.axes.size(); ++i) {
      if (geometry.axes[i].stride > 1) ++list_attribute(form, "pads")[geometry.axes.size() + i];
    }
  } catch (const InvalidCall&) {
    // A broken call has no pads to write out.
  }
  return forms;
}

// `auto_pad` and `output_shape` are worked into the pads, and into `output_padding`.
void resolve_pads(ResolvedAttributes& resolved) {
  Attributes& values = resolved.values;
  const bool is_automatic = values.at("auto_pad") != Attribute(std::string("notset"));
  if (values.erase("output_shape") == 0 && !is_automatic) return;
  values.erase("auto_pad");
  const naive::Geometry geometry = geometry_of(resolved.test.call());
  Case explicit_call{resolved.test.op, values, resolved.test.inputs};
  explicit_call.attrs.erase("ceil_mode");
  values = with_explicit_pads(std::move(explicit_call), geometry).attrs;
  for (size_t i = 0; resolved.is_validated && i < geometry.axes.size(); ++i) {
    const Axis& axis = geometry.axes[i];
    if (axis.end < 0 &&
        std::get<Dims>(values.at("output_padding"))[i] >= std::max(axis.stride, axis.dilation)) {
      throw Unsupported(
          "explicit pads cannot say this output size without an invalid output_padding");
    }
  }
}

}  // namespace

Window draw_window(Choices& choices, Sliding sliding, Case& test) {
  const int64_t rank = draw_spatial_rank(choices);
  Window window{std::vector<Axis>(rank), ops::kAutoPadNames[0]};
  if (choices.chance(25)) window.auto_pad = ops::kAutoPadNames.at(choices.pick({1, 2, 2, 3, 3}));
  const bool may_pad = window.auto_pad == ops::kAutoPadNames[0];
  if (choices.chance(25)) {
    std::ranges::fill(window.axes, draw_common_axis(choices));
  } else {
    const WindowStyle features{choices.chance(65), choices.chance(45), choices.chance(70),
                               choices.chance(6)};
    for (Axis& axis : window.axes) axis = draw_odd_axis(choices, features, rank);
  }

  if (sliding == Sliding::ceil && !may_pad) sliding = Sliding::floor;
  for (Axis& axis : window.axes) {
    if (!may_pad) axis.begin = axis.end = 0;
    const bool is_wide = choices.chance(&axis == &window.axes.back() ? 30 : 8);
    draw_input_size(choices, sliding, window.auto_pad.starts_with("SAME"), is_wide, axis);
  }
  if (sliding != Sliding::transposed && choices.chance(4)) {
    // A global pool, or a convolution that is a matrix product, has a path of its own.
    for (Axis& axis : window.axes) {
      const int64_t size =
          choices.chance(25) ? choices.edge_size(rank == 1 ? 64 : 8) : choices.between(1, 7);
      axis = {.input = size, .kernel = size, .stride = choices.chance(50) ? 1 : size};
    }
  } else if (may_pad && choices.chance(6)) {
    for (Axis& axis : window.axes) pad_to_keep_size(choices, axis);
  }
  if (choices.chance(1))
    make_attribute_huge(choices, sliding, may_pad, window.axes[choices.below(rank)]);

  write_window(choices, window, test);
  return window;
}

Window draw_layer_window(Choices& choices, Sliding /*sliding*/, Case& test) {
  const int64_t rank = choices.chance(75) ? 2 : draw_spatial_rank(choices);
  Axis axis{.kernel = choices.pick({1, 2, 3, 3, 3, 3, 5, 5, 7}),
            .stride = choices.pick({1, 1, 1, 2})};
  if (choices.chance(75)) axis.begin = axis.end = (axis.kernel - 1) / 2;
  Window window{std::vector(rank, axis), ops::kAutoPadNames[0]};
  for (Axis& each : window.axes) each.input = choices.between(7, choices.chance(25) ? 40 : 20);
  write_window(choices, window, test);
  return window;
}

std::vector<AttributeSpec> window_attributes() {
  AttributeSpec strides =
      by_axis("strides", AttributeSpec::defaulted, 1, {&OpjuryCall::strides}, "a stride");
  strides.weight = 1.25;
  return {strides,
          by_axis("dilations", AttributeSpec::defaulted, 1, {&OpjuryCall::dilations}, "a dilation"),
          pads_attribute(AttributeSpec::defaulted),
          {.name = "auto_pad",
           .type = AttributeSpec::choice,
           .usual = std::string(ops::kAutoPadNames[0]),
           .choices = {ops::kAutoPadNames.begin(), ops::kAutoPadNames.end()},
           .weight = kRestatesPads}};
}

Operator window_operator(Signature signature, naive::Oracle oracle, Drawing drawing,
                         SlidingWindow window) {
  prepend(drawing.breakers, window_breakers());
  Operator op = spatial_operator(std::move(signature), std::move(oracle), std::move(drawing));
  op.editing.simpler_forms = simpler_window_forms;
  append(op.features.counted, window_counted_features());
  op.window = std::move(window);
  op.resolve = resolve_pads;
  return op;
}

Breaker window_too_long() {
  return {"the window fits the padded input", [](Choices& choices, Case& test) {
            const auto* auto_pad = test.find<std::string>("auto_pad");
            if (auto_pad != nullptr && lowercase(*auto_pad).starts_with("same")) return false;
            const naive::Geometry geometry = geometry_of(test.call());
            const int64_t index = choices.between(0, std::ssize(geometry.axes) - 1);
            const Axis& axis = geometry.axes[index];
            // One too long, or as much longer as ceil_mode takes to give no window.
            const bool may_round_up = test.attrs.contains("ceil_mode");
            const int64_t size = axis.extent().dimension() - axis.begin - axis.end -
                                 (may_round_up ? axis.stride : 1);
            test.shape(0)[spatial_axes(test).first + index] = size;
            return size >= 1;
          }};
}

}  // namespace opjury::harness
