#include "oracles/onednn/translation.h"

#include <algorithm>
#include <cmath>

#include "oracles/onednn/cost.h"

namespace opjury::onednn {
namespace {

constexpr const char* kNoPromiseForNaN = "oneDNN promises nothing for NaN";

std::vector<double> as_reals(const Values& values) {
  return is_integer(values.dtype)
             ? std::vector<double>(values.integers.begin(), values.integers.end())
             : values.reals;
}

// Bit for bit, so that an unwritten element's poison stays poison.
void copy_elements(const Tensor& from, const Tensor& to) {
  const int64_t size = size_of(from.dtype());
  std::vector<std::byte> dense(from.size() * size);
  std::byte* next = dense.data();
  for_each_offset(from.shape(), from.strides(), [&](int64_t offset) {
    next = std::copy_n(from.bytes() + offset * size, size, next);
  });
  next = dense.data();
  for_each_offset(to.shape(), to.strides(), [&](int64_t offset) {
    std::copy_n(next, size, to.bytes() + offset * size);
    next += size;
  });
}

// Copies between any layouts, and between f32 and a dtype that it carries.
void convert(const Tensor& from, const Tensor& to) {
  if (from.dtype() == to.dtype()) return copy_elements(from, to);
  Values values = read_values(from);
  if (is_integer(from.dtype()) && !is_integer(to.dtype())) values.reals = as_reals(values);
  if (!is_integer(from.dtype()) && is_integer(to.dtype())) {
    // A pooling window with no input holds the lowest float.
    for (double value : values.reals)
      values.integers.push_back(std::lround(std::max(value, -0x1p24)));
  }
  write_values(values, to);
}

bool is_small_whole(double value) { return std::abs(value) < 0x1p24 && std::trunc(value) == value; }

// The order of a tensor's axes. Where sizes of 1 leave it open, the usual ones come first.
Dims likeliest_order(const Tensor& tensor) {
  const Dims& shape = tensor.shape();
  std::vector<Dims> usual{axis_order(Dims(shape.size(), 0))};
  if (shape.size() > 2) usual.push_back(channels_last_order(tensor.rank(), 1));
  for (const Dims& order : usual) {
    if (tensor.strides() == strides_in_order(shape, order)) return order;
  }
  for (const Dims& order : usual) {
    if (same_layout(shape, tensor.strides(), strides_in_order(shape, order))) return order;
  }
  return axis_order(tensor.strides());
}

}  // namespace

Translation::Translation(const BoundCall& bound, Form chosen_form, bool of_weights)
    : check(bound.check),
      inputs(bound.inputs),
      outputs(bound.outputs),
      form(chosen_form),
      for_weights(of_weights),
      allocator_(bound.allocator) {
  translate(*this);
}

DType Translation::carrier(Effect effect) const {
  const DType dtype = inputs[0].dtype();
  if (form != Form::oracle || is_complex(dtype)) return dtype;
  if (is_real_float(dtype) && dtype != DType::f64) return DType::f32;
  if (effect == Effect::approximates) return dtype;
  const auto too_wide = [&] {
    return Unsupported(
        fmt::format("oneDNN computes in f32, which does not hold these {} values", name_of(dtype)));
  };

  std::vector<double> largest;
  std::vector<double> total;
  for (const Tensor& input : inputs) {
    const std::vector<double> values = as_reals(read_values(input));
    if (!std::ranges::all_of(values, is_small_whole)) throw too_wide();
    largest.push_back(0);
    total.push_back(0);
    for (double value : values) {
      largest.back() = std::max(largest.back(), std::abs(value));
      total.back() += std::abs(value);
    }
  }
  // No sum takes an element of the second operand twice, or more than one of the third.
  const bool sums_fit =
      effect == Effect::selects ||
      is_small_whole(largest[0] * total[1] + (inputs.size() > 2 ? largest[2] : 0));
  if (!sums_fit) throw too_wide();
  return DType::f32;
}

void Translation::require_comparable_inputs() const {
  if (form != Form::oracle) return;
  for (const Tensor& input : inputs) {
    for (double value : read_values(input).reals) {
      if (std::isnan(value)) throw Unsupported(kNoPromiseForNaN);
      if (std::isinf(value)) throw Unsupported("oneDNN clamps infinities");
    }
  }
}

void Translation::require_no_empty_sums() const {
  const auto is_empty = [](const Tensor& tensor) { return tensor.size() == 0; };
  if (std::ranges::any_of(inputs, is_empty) && !std::ranges::all_of(outputs, is_empty))
    throw Unsupported("oneDNN gives no zeros for an empty sum");
}

Layout Translation::blocking() const {
  return form == Form::blocked8    ? Layout::blocked8
         : form == Form::blocked16 ? Layout::blocked16
                                   : Layout::given;
}

std::optional<Tensor> Translation::in_place(const Tensor& tensor, DType dtype,
                                            bool needs_row_major) const {
  if (form == Form::oracle || tensor.dtype() != dtype) return std::nullopt;
  if (form == Form::strided && !needs_row_major && takes_strides(tensor)) return tensor;
  const Dims& shape = tensor.shape();
  // The tidy strides put size-1 axes where oneDNN's layout matching expects them.
  const Dims tidy =
      needs_row_major ? row_major_strides(shape) : strides_in_order(shape, likeliest_order(tensor));
  if (same_layout(shape, tensor.strides(), tidy)) return tensor.as_strided(shape, tidy);
  return std::nullopt;
}

Tensor Translation::stage_input(const Tensor& tensor, DType dtype, bool needs_row_major) {
  if (auto direct = in_place(tensor, dtype, needs_row_major)) return *direct;
  return refreshed_copy(tensor, dtype);
}

Tensor Translation::refreshed_copy(const Tensor& tensor, DType dtype, const Dims& strides) {
  Tensor copy = scratch(dtype, tensor.shape(), strides);
  add([=] { convert(tensor, copy); });
  return copy;
}

Tensor Translation::stage_weights(const Tensor& tensor, DType dtype) {
  if (auto direct = in_place(tensor, dtype, false)) return *direct;
  Tensor copy = scratch(dtype, tensor.shape());
  preparations_.emplace_back([=] { convert(tensor, copy); });
  return copy;
}

Tensor Translation::stage_output(const Tensor& tensor, DType dtype, bool needs_row_major) {
  if (auto direct = in_place(tensor, dtype, needs_row_major)) return *direct;
  return stand_in(tensor, dtype);
}

Tensor Translation::stage_input_like(const Tensor& tensor, const Tensor& model) {
  if (form == Form::strided) return stage_input(tensor, model.dtype());
  const Dims strides = strides_in_order(tensor.shape(), likeliest_order(model));
  if (form != Form::oracle && same_layout(tensor.shape(), tensor.strides(), strides))
    return tensor.as_strided(tensor.shape(), strides);
  return refreshed_copy(tensor, model.dtype(), strides);
}

Tensor Translation::stage_output_like(const Tensor& tensor, const Tensor& model) {
  if (form == Form::strided) return stage_output(tensor, model.dtype());
  const Dims strides = strides_in_order(tensor.shape(), likeliest_order(model));
  if (form != Form::oracle && same_layout(tensor.shape(), tensor.strides(), strides))
    return tensor.as_strided(tensor.shape(), strides);
  return stand_in(tensor, model.dtype(), strides);
}

Tensor Translation::stand_in(const Tensor& tensor, DType dtype, const Dims& strides) {
  Tensor other = scratch(dtype, tensor.shape(), strides);
  // Starting from what the caller's buffer holds keeps an unwritten element in plain sight.
  if (tensor.dtype() == dtype) preparations_.emplace_back([=] { convert(tensor, other); });
  output_copies_.emplace_back([=] { convert(other, tensor); });
  return other;
}

Tensor Translation::scratch(DType dtype, const Dims& shape, const Dims& strides) {
  return scratch_.emplace_back(Tensor::empty(dtype, shape, strides, allocator_));
}

Tensor Translation::scratch_like(const Tensor& model) {
  return scratch(model.dtype(), model.shape(),
                 overlaps_itself(model.shape(), model.strides()) ? Dims{} : model.strides());
}

bool Translation::takes_last_implementation() const {
  // This form also supplies the half of a call that a variant does not judge, which should not
  // fail.
  return needs_reference_code_ || (form == Form::oracle && halves_of(check.call).size() > 1 &&
                                   is_quick_in_reference_code(primitive()));
}

std::shared_ptr<const Description> Translation::usual_description() const {
  if (needs_reference_code_) require_bearable_in_reference_code(primitive());
  return describe(primitive(), {.exhaustive = takes_last_implementation()}).back();
}

Step Translation::finish(const Description& description) {
  for (const Step& step : preparations_) step();
  steps_.push_back(make_step(primitive(), description, allocator_));
  steps_.insert(steps_.end(), last_steps_.begin(), last_steps_.end());
  steps_.insert(steps_.end(), output_copies_.begin(), output_copies_.end());
  return in_turn(std::move(steps_), std::move(scratch_));
}

void Translation::stage() {
  for (const Step& step : preparations_) step();
  for (const Step& step : steps_) step();
}

void require_within_contract(const BoundCall& bound) {
  for (const Tensor& input : bound.inputs) {
    const Values values = read_values(input);
    // AVX-512's bf16 instructions flush operands and results, and a product has two operands.
    const double smallest = input.dtype() == DType::bf16 ? 0x1p-56 : 0;
    for (double value : values.reals) {
      if (std::isnan(value)) throw Unsupported(kNoPromiseForNaN);
      if (value != 0 && std::abs(value) < smallest)
        throw Unsupported("oneDNN may flush bf16 values near the subnormals");
    }
    for (int64_t value : values.integers) {
      if (!is_small_whole(static_cast<double>(value)))
        throw Unsupported("oneDNN may pass any result through f32, which holds integers to 2^24");
    }
  }
}

Dims output_strides(std::span<const Tensor> inputs, const Dims& shape) {
  const bool follows_input = shape.size() > 2 && inputs[0].shape().size() == shape.size();
  return follows_input ? strides_in_order(shape, likeliest_order(inputs[0]))
                       : row_major_strides(shape);
}

Dims joined_pads(const Window& window) {
  Dims pads = window.pads_begin;
  pads.insert(pads.end(), window.pads_end.begin(), window.pads_end.end());
  return pads;
}

Tensor unsqueeze(const Tensor& tensor, int64_t axis) {
  Dims shape = tensor.shape();
  Dims strides = tensor.strides();
  int64_t stride = 1;
  for (int64_t inner = axis; inner < tensor.rank(); ++inner) {
    if (shape[inner] > 1) stride = std::max(stride, shape[inner] * strides[inner]);
  }
  shape.insert(shape.begin() + axis, 1);
  strides.insert(strides.begin() + axis, stride);
  return tensor.as_strided(shape, strides);
}

Tensor reshaped(const Tensor& tensor, const Dims& shape) { return tensor.as_strided(shape, {}); }

Tensor with_batch(const Tensor& tensor, const naive::Geometry& geometry) {
  return geometry.batched ? tensor : unsqueeze(tensor, 0);
}

Window window_of(const naive::Geometry& geometry) {
  using naive::Axis;
  for (const Axis& axis : geometry.axes) {
    if (std::max({axis.extent().dimension(), axis.stride, axis.dilation, axis.begin, axis.end}) >=
        1 << 30) {
      throw Unsupported("oneDNN computes window positions in 32 bits");
    }
  }
  Window window{geometry.each(&Axis::kernel), geometry.each(&Axis::stride),
                geometry.each(&Axis::dilation), geometry.each(&Axis::begin),
                geometry.each(&Axis::end)};
  for (int64_t& dilation : window.dilations) --dilation;
  return window;
}

}  // namespace opjury::onednn
