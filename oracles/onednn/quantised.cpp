#include "oracles/naive/quantised.h"

#include <algorithm>

#include "oracles/onednn/translation.h"

namespace opjury::onednn {
namespace {

using naive::Quantised;
using Role = Operand::Role;

// 3.x scales each tensor, and adds a real bias after that. 2.x adds it to the sum, as we do, and
// has one scale for the result.
constexpr bool kScalesEachTensor = DNNL_VERSION_MAJOR >= 3;

bool lie_in(const Values& values, int64_t lowest, int64_t highest) {
  return std::ranges::all_of(values.integers,
                             [&](int64_t value) { return value >= lowest && value <= highest; });
}

// Turns a quantised call's weights, bias, scales and zero points into oneDNN's, with the same
// result.
class Quantiser {
 public:
  // The channels lie along this axis of W.
  Quantiser(Translation& translation, int64_t axis)
      : translation_(translation),
        weights_(values_of(Quantised::w)),
        zeros_(values_of(Quantised::w_zero)),
        step_(row_major_strides(weights_.shape)[axis]) {
    translation.keep_oracle_to_reference_code();
    translation.require_no_empty_sums();
    if (weights_.size() == 0) throw Unsupported("oneDNN takes no scales for empty weights");
  }

  // Takes the zero points off the weights, if that leaves them in i8.
  bool centre_weights() {
    Values centred = weights_;
    for (int64_t i = 0; i < centred.size(); ++i)
      centred.integers[i] -= zeros_.integers[i / step_ % zeros_.size()];
    if (!lie_in(centred, INT8_MIN, INT8_MAX)) return false;
    if (centred.dtype == DType::i8 && lie_in(zeros_, 0, 0)) return true;
    weights_ = std::move(centred);
    std::ranges::fill(zeros_.integers, 0);
    note_new_weights("the weights less their zero point");
    return true;
  }

  void sign_weights() {
    if (weights_.dtype == DType::i8) return;
    for (Values* values : {&weights_, &zeros_}) {
      for (int64_t& value : values->integers) value += INT8_MIN;
    }
    note_new_weights("the weights as i8");
  }

  // Without VNNI, a convolution of i8 by i8 halves its weights, and so drops their last bit.
  void make_room_for_halving() {
    if (!has_seven_bits()) return;
    for (int64_t& weight : weights_.integers) weight *= 2;
    factor_ = 2;
    note_new_weights("the weights doubled");
  }

  Tensor weights() {
    return has_new_weights_ ? guarded(weights_, DType::i8) : translation_.inputs[Quantised::w];
  }

  std::optional<Tensor> bias() {
    if (translation_.inputs.size() <= Quantised::bias) return std::nullopt;
    Values sums = values_of(Quantised::bias);
    for (int64_t& sum : sums.integers) sum *= factor_;
    if (!kScalesEachTensor) return guarded(sums, DType::i32);
    translation_.rewritings.emplace_back("the bias scaled to f32");
    const Values scales = scales_of_sums(1);
    Values real(DType::f32, sums.shape);
    for (int64_t i = 0; i < real.size(); ++i)
      real.reals[i] = sums.number(i) * scales.reals[i % scales.size()];
    return guarded(real, DType::f32);
  }

  // The masks name the axes of the channels in oneDNN's weights and in its output.
  Quantisation quantisation(int weights_mask, int output_mask) {
    Quantisation made{.has_wide_weights = factor_ == 1 && !has_seven_bits()};
    const auto add = [&](Role role, Values values, int mask) {
      const bool is_scale = !is_integer(values.dtype);
      // Many implementations take no zero point, or no list of them.
      if (!is_scale && lie_in(values, 0, 0)) return;
      if (!is_scale && lie_in(values, values.integers[0], values.integers[0]))
        values.integers.resize(1);
      values.shape = {values.size()};
      const DType dtype = is_scale ? DType::f32 : DType::i32;
      const bool is_list = values.size() > 1;
      made.lists.push_back(
          {.role = role,
           .tensor = is_list ? guarded(values, dtype) : to_tensor(values, dtype),
           .quantises = is_scale ? Operand::Quantises::by_scale : Operand::Quantises::by_zero_point,
           .mask = is_list ? mask : 0});
    };
    Values y_scale = values_of(Quantised::y_scale);
    if (kScalesEachTensor) {
      y_scale.reals[0] *= static_cast<double>(factor_);
      add(Role::src, values_of(Quantised::x_scale), 0);
      add(Role::weights, values_of(Quantised::w_scale), weights_mask);
      add(Role::dst, y_scale, 0);
    } else {
      translation_.rewritings.emplace_back("the three scales as one");
      add(Role::dst, scales_of_sums(y_scale.reals[0] * static_cast<double>(factor_)), output_mask);
    }
    add(Role::src, values_of(Quantised::x_zero), 0);
    add(Role::weights, zeros_, weights_mask);
    add(Role::dst, values_of(Quantised::y_zero), 0);
    return made;
  }

 private:
  Values values_of(size_t input) const { return read_values(translation_.inputs[input]); }

  bool has_seven_bits() const { return lie_in(weights_, INT8_MIN / 2, INT8_MAX / 2); }

  void note_new_weights(const char* phrase) {
    translation_.rewritings.emplace_back(phrase);
    has_new_weights_ = true;
  }

  Values scales_of_sums(double unit) const {
    Values scales = values_of(Quantised::w_scale);
    const double x_scale = values_of(Quantised::x_scale).reals[0];
    for (double& scale : scales.reals) scale *= x_scale / unit;
    return scales;
  }

  Tensor guarded(const Values& values, DType dtype) {
    Tensor tensor = translation_.scratch(dtype, values.shape);
    write_values(values, tensor);
    return tensor;
  }

  Translation& translation_;
  Values weights_;
  Values zeros_;  // of the weights
  int64_t step_;
  int64_t factor_ = 1;
  bool has_new_weights_ = false;
};

}  // namespace

void translate_qlinear_conv(Translation& translation) {
  const Call product = naive::product_call(translation.check.call);
  const naive::Geometry geometry = naive::conv_geometry({product, translation.check.attribute});
  const Tensor& x = translation.inputs[Quantised::x];
  const Tensor& y = translation.outputs[0];
  Quantiser quantiser(translation, 0);
  if (!quantiser.centre_weights())
    throw Unsupported("oneDNN's convolution takes only i8 weights without a zero point");
  if (x.dtype() == DType::i8) quantiser.make_room_for_halving();

  Convolution convolution = convolution_of(geometry, translation.form, false);
  convolution.x = translation.stage_input(with_batch(x, geometry), x.dtype());
  convolution.weights = translation.stage_weights(
      grouped_weights(quantiser.weights(), geometry.group, false), DType::i8);
  convolution.bias = quantiser.bias();
  convolution.y = translation.stage_output(with_batch(y, geometry), y.dtype());
  convolution.quantisation = quantiser.quantisation(geometry.group > 1 ? 0b11 : 0b1, 0b10);
  translation.use(convolution);
}

void translate_qlinear_matmul(Translation& translation) {
  const Tensor& y = translation.outputs[0];
  Quantiser quantiser(translation, translation.inputs[Quantised::w].rank() - 1);
  // Most implementations want what the other forms give them.
  if (translation.form != Form::strided && !quantiser.centre_weights()) quantiser.sign_weights();
  Matmul product =
      stage_matmul(translation, translation.inputs[Quantised::x], quantiser.weights(), y);
  const int columns = 1 << std::min<int64_t>(y.rank() - 1, 30);
  product.quantisation = quantiser.quantisation(columns, columns);
  translation.use(product);
}

}  // namespace opjury::onednn
