#include "harness/plugin/resolved_call.h"

#include <algorithm>

#include "harness/operators/spatial.h"
#include "oracles/naive/elementwise.h"
#include "oracles/naive/naive.h"
#include "oracles/naive/windows.h"

namespace opjury::harness {
namespace {

Case case_of(const Call& call) {
  Case test{call.op, call.attrs};
  for (const TensorSpec& spec : call.inputs) test.inputs.push_back({spec});
  return test;
}

}  // namespace

OpjuryDType dlpack_dtype(DType dtype) {
  const uint8_t code = is_complex(dtype)      ? OPJURY_COMPLEX
                       : dtype == DType::bf16 ? OPJURY_BFLOAT
                       : dtype == DType::u8   ? OPJURY_UINT
                       : is_integer(dtype)    ? OPJURY_INT
                                              : OPJURY_FLOAT;
  return {code, static_cast<uint8_t>(8 * size_of(dtype)), 1};
}

void TensorList::add(const TensorSpec& spec, void* data, int32_t device, bool adds_batch) {
  Dims shape = *spec.shape;
  Dims strides = strides_of(spec);
  if (adds_batch) {
    strides.insert(strides.begin(), checked_span(shape, strides).value_or(0));
    shape.insert(shape.begin(), 1);
  }
  const auto rank = static_cast<int32_t>(shape.size());
  // One block, with an entry to spare so that a scalar's pointers are not null.
  Dims& numbers = numbers_.emplace_back(std::move(shape));
  numbers.insert(numbers.end(), strides.begin(), strides.end());
  numbers.push_back(1);
  tensors_.push_back(
      {data, {device, 0}, rank, dlpack_dtype(spec.dtype), numbers.data(), &numbers[rank], 0});
}

ResolvedCall::ResolvedCall(const Call& call, bool plugin_validates) {
  try {
    try {
      outputs = naive::infer(call);
      is_valid = true;
    } catch (const naive::MalformedCall&) {
      throw;
    } catch (const InvalidCall&) {
      // The plugin gets the numbers as they are, and must find the fault itself.
    }
    if (profile_of(call.op).is_unbatched != nullptr) resolve_window(call, plugin_validates);
    resolve_others(call);
  } catch (const InvalidCall&) {
    throw Unsupported("the call is too broken to resolve");
  }
  if (!is_valid) {
    const TensorSpec empty{call.inputs[0].dtype, Dims(call.inputs[0].shape->size(), 0)};
    outputs.assign(profile_of(call.op).outputs + fields.return_indices, empty);
  }
  fields.op = call.op.c_str();
  fields.num_inputs = static_cast<int32_t>(call.inputs.size());
  fields.num_outputs = static_cast<int32_t>(outputs.size());
  fields.message = message;
}

void ResolvedCall::resolve_window(const Call& call, bool plugin_validates) {
  const naive::Checker check(call);
  const Profile& profile = profile_of(call.op);
  const SpatialAxes axes = spatial_axes(case_of(call));
  const int64_t n = axes.count;
  check.require(n >= 1 && n <= 3, "there are 1 to 3 spatial dimensions");
  is_unbatched = axes.first == 1;
  fields.spatial_rank = static_cast<int32_t>(n);
  const auto copy_list = [&](const char* name, int64_t fallback, int64_t* into) {
    if (check.has(name) || profile.defaults.contains(name))
      std::ranges::copy(check.list(name, n, fallback), into);
  };
  copy_list("kernel_shape", 0, fields.kernel);
  copy_list("strides", 1, fields.strides);
  copy_list("dilations", 1, fields.dilations);
  copy_list("output_padding", 0, fields.output_padding);
  copy_list("output_size", 0, fields.output_size);
  if (call.inputs.size() > 1 && std::ssize(*call.inputs[1].shape) == n + 2) {
    std::copy_n(call.inputs[1].shape->begin() + 2, n, fields.kernel);
  }
  const Dims pads = check.list("pads", 2 * n, 0);
  std::copy_n(pads.begin(), n, fields.pads_begin);
  std::copy_n(pads.begin() + n, n, fields.pads_end);

  const bool pads_itself =
      check.choice("auto_pad", {"notset", "valid", "same_upper", "same_lower"}) != "notset";
  fields.ceil_mode = check.flag("ceil_mode") && !pads_itself ? 1 : 0;
  if (!pads_itself && !check.has("output_shape")) return;
  const naive::Geometry geometry = profile.geometry(call);
  for (int64_t i = 0; i < n; ++i) {
    const naive::Axis& axis = geometry.axes[i];
    fields.pads_begin[i] = axis.begin;
    fields.pads_end[i] = std::max<int64_t>(axis.end, 0);
    fields.output_padding[i] += fields.pads_end[i] - axis.end;
    if (plugin_validates && fields.output_padding[i] >= std::max(axis.stride, axis.dilation)) {
      throw Unsupported(
          "explicit pads cannot say this output size without an invalid output_padding");
    }
  }
}

void ResolvedCall::resolve_others(const Call& call) {
  const naive::Checker check(call);
  const Attributes& defaults = profile_of(call.op).defaults;
  fields.group = check.integer("group", defaults.contains("group") ? 1 : 0);
  fields.divisor_override = check.integer("divisor_override", 0);
  // Here 0 means none, so the plugin could not see that it is wrong.
  check.require(check.integer("divisor_override", 1) != 0, "divisor_override is positive");
  fields.count_include_pad = check.flag("count_include_pad") ? 1 : 0;
  fields.return_indices = check.flag("return_indices") ? 1 : 0;
  fields.allowzero = check.flag("allowzero") || (is_valid && check.has("shape")) ? 1 : 0;
  fields.keepdims = check.flag("keepdims") ? 1 : 0;
  fields.upper = check.choice("uplo", {"l", "u"}) == "u" ? 1 : 0;
  fields.correction = check.number("correction", defaults.contains("correction") ? 1 : 0);
  fields.seed = check.integer("seed", 0);
  fields.axis = check.integer("axis", 0);
  if (is_valid) fields.axis = check.axis(fields.axis, outputs[0].shape->size());
  if (check.has("mode")) {
    const naive::ActivationCall activation = naive::read_activation(call);
    mode_ = activation.mode;
    fields.alpha = activation.alpha;
  }
  fields.mode = mode_.c_str();

  if (check.has("shape")) list_ = is_valid ? *outputs[0].shape : check.list("shape");
  if (check.has("axes")) list_ = check.list("axes");
  if (is_valid && defaults.contains("axes")) {
    const size_t rank = call.inputs[0].shape->size();
    for (int64_t& axis : list_) axis = check.axis(axis, rank);
    if (list_.empty() || rank == 0) list_ = axis_order(Dims(rank, 0));
    std::ranges::sort(list_);
  }
  fields.list = list_.data();
  fields.list_length = static_cast<int32_t>(list_.size());
}

}  // namespace opjury::harness
