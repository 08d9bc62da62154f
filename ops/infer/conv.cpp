#include <algorithm>

#include "ops/infer/inference.h"
#include "ops/infer/spatial.h"

namespace opjury::ops {
namespace {

using ResolveConv = ConvProblem (*)(const Call&);

// What conv and conv_transpose share: X, the kernel sizes, the window attributes and the group.
struct ConvOperands {
  ConvProblem problem;
  Dims weights;
  int64_t bias_size;
  AutoPad auto_pad;
};

ConvOperands read_conv_operands(const Call& call, const AttributeReader& attrs) {
  check_input_count(call, 2, 3);
  check_common_dtype(call, kFloats);
  const Dims& weights = call.inputs[1].shape.value();
  ConvProblem problem{split_spatial(call.inputs[0], std::ssize(weights) - 2)};
  const Dims kernel(weights.begin() + 2, weights.end());
  if (std::ranges::count(kernel, 0) > 0) {
    reject("kernel sizes are at least 1", "W is {}", shape_text(weights));
  }
  if (weights[0] == 0 || weights[1] == 0) {
    reject("channels are at least 1", "W is {}", shape_text(weights));
  }
  const AutoPad auto_pad = read_window(attrs, kernel, problem);
  problem.group = attrs.integer("group", 1);
  if (problem.group < 1) reject("group is positive", "group is {}", problem.group);
  const int64_t bias_size =
      call.inputs.size() == 3 ? shape_of_rank(call.inputs[2], 1, "B is [M]")[0] : kUnknown;
  return {std::move(problem), weights, bias_size, auto_pad};
}

void check_group_divides(int64_t group, int64_t channels, std::string_view name) {
  if (channels != kUnknown && channels % group != 0) {
    reject(fmt::format("group divides {}", name), "group is {} and {} is {}", group, name,
           channels);
  }
}

int64_t filter_count(int64_t from_weights, int64_t bias_size, int64_t group) {
  if (conflict(from_weights, bias_size) || bias_size == 0) {
    reject("B is [M]", "B is [{}] and [M] is {}", bias_size, shape_text({from_weights}));
  }
  const int64_t filters = either_known(from_weights, bias_size);
  check_group_divides(group, filters, "M");
  return filters;
}

// Sets the output size and the pads that crop the full transposed convolution to it.
void crop_transposed(WindowAxis& axis, AutoPad auto_pad, int64_t output_padding,
                     std::optional<int64_t> wanted) {
  if (output_padding < 0 || output_padding >= std::max(axis.stride, axis.dilation)) {
    reject("0 <= output_padding < max(stride, dilation)", "{} with stride {} and dilation {}",
           output_padding, axis.stride, axis.dilation);
  }
  if (wanted && *wanted < 1) reject("spatial sizes are at least 1", "output_shape has {}", *wanted);
  constexpr std::string_view kWhat = "the uncropped output";
  const int64_t last_start =
      axis.input == kUnknown ? kUnknown : multiply_sizes(axis.stride, axis.input - 1, kWhat);
  const int64_t uncropped =
      add_sizes(last_start, add_sizes(dilated_kernel(axis), output_padding, kWhat), kWhat);
  if (!wanted && (auto_pad == AutoPad::same_upper || auto_pad == AutoPad::same_lower)) {
    wanted = multiply_sizes(axis.input, axis.stride, "the output size");
  }

  if (wanted) {
    axis.output = *wanted;
    if (uncropped == kUnknown) return;
    const int64_t total = uncropped - *wanted;
    const int64_t begin = auto_pad == AutoPad::same_upper ? total / 2 : total - total / 2;
    axis.pad_begin = total < 0 ? 0 : begin;
    axis.pad_end = total - axis.pad_begin;
  } else if (uncropped != kUnknown) {
    if (uncropped - axis.pad_begin <= axis.pad_end) {
      reject("spatial sizes are at least 1", "pads {} and {} crop an output of {}", axis.pad_begin,
             axis.pad_end, uncropped);
    }
    axis.output = uncropped - axis.pad_begin - axis.pad_end;
  }
}

// Without W's rank the number of spatial dimensions is open: try each, and keep what those that
// are valid agree on.
Specs infer_for_every_weight_rank(Call call, Specs (*infer)(const Call&)) {
  std::optional<TensorSpec> agreed;
  std::optional<InvalidCall> first_error;
  for (int64_t rank = 3; rank <= 5; ++rank) {
    call.inputs[1].shape = Dims(rank, kUnknown);
    try {
      const TensorSpec output = infer(call).front();
      if (!agreed) agreed = output;
      for (size_t axis = 0; output.shape && axis < output.shape->size(); ++axis) {
        if ((*agreed->shape)[axis] != (*output.shape)[axis]) (*agreed->shape)[axis] = kUnknown;
      }
    } catch (const InvalidCall& error) {
      if (!first_error || first_error->rule().starts_with("X is")) first_error = error;
    }
  }
  if (!agreed) throw InvalidCall(*first_error);
  return {*agreed};
}

template <ResolveConv resolve>
Specs infer_convolution(const Call& call) {
  if (call.inputs.size() > 1 && !call.inputs[1].shape) {
    return infer_for_every_weight_rank(call, infer_convolution<resolve>);
  }
  const ConvProblem problem = resolve(call);
  return {spatial_output(call.inputs[0], problem, problem.filters)};
}

}  // namespace

ConvProblem resolve_conv(const Call& call) {
  const AttributeReader attrs(call, {"strides", "dilations", "pads", "auto_pad", "group"});
  auto [problem, weights, bias_size, auto_pad] = read_conv_operands(call, attrs);
  check_group_divides(problem.group, problem.channels, "C");
  if (conflict(problem.channels, multiply_sizes(weights[1], problem.group, "C"))) {
    reject("W[1] is C/group", "W[1] is {}, C is {} and group is {}", weights[1], problem.channels,
           problem.group);
  }
  problem.filters = filter_count(weights[0], bias_size, problem.group);
  for (WindowAxis& axis : problem.axes) slide_window(axis, auto_pad, false);
  return problem;
}

ConvProblem resolve_conv_transpose(const Call& call) {
  const AttributeReader attrs(call, {"strides", "dilations", "pads", "auto_pad", "group",
                                     "output_padding", "output_shape"});
  auto [problem, weights, bias_size, auto_pad] = read_conv_operands(call, attrs);
  if (conflict(problem.channels, weights[0])) {
    reject("W[0] is C", "W[0] is {} and C is {}", weights[0], problem.channels);
  }
  check_group_divides(problem.group, either_known(problem.channels, weights[0]), "C");
  problem.filters =
      filter_count(multiply_sizes(weights[1], problem.group, "M"), bias_size, problem.group);

  const size_t n = problem.axes.size();
  const Dims output_padding = attrs.list("output_padding", n, 0);
  const Dims output_shape = attrs.list("output_shape", n, 0);
  for (size_t i = 0; i < n; ++i) {
    crop_transposed(problem.axes[i], auto_pad, output_padding[i],
                    attrs.has("output_shape") ? std::optional(output_shape[i]) : std::nullopt);
  }
  return problem;
}

Specs infer_conv(const Call& call) { return infer_convolution<resolve_conv>(call); }

Specs infer_conv_transpose(const Call& call) {
  return infer_convolution<resolve_conv_transpose>(call);
}

}  // namespace opjury::ops
