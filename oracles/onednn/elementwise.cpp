#include "oracles/naive/naive.h"

#include "oracles/onednn/translation.h"

namespace opjury::onednn {
namespace {

void apply_eltwise(Translation& translation, Eltwise::Kind kind, double alpha, Effect effect) {
  translation.require_comparable_inputs();
  const DType dtype = translation.carrier(effect);
  if (is_complex(dtype)) throw Unsupported("oneDNN has no complex dtype");
  const Tensor& input = translation.inputs[0];
  const Tensor& output = translation.outputs[0];
  // Both sides have one descriptor, so the output takes the input's strides.
  if (translation.form == Form::strided && input.rank() > 0 && takes_strides(input) &&
      !overlaps_itself(input.shape(), input.strides())) {
    const Tensor y = same_layout(input.shape(), input.strides(), output.strides())
                         ? output.as_strided(input.shape(), input.strides())
                         : translation.stand_in(output, dtype, input.strides());
    translation.use(Eltwise{kind, static_cast<float>(alpha), input, y});
    return;
  }
  const Tensor x = translation.stage_input(input, dtype, true);
  const Tensor y = translation.stage_output(output, dtype, true);
  translation.use(
      Eltwise{kind, static_cast<float>(alpha), reshaped(x, {x.size()}), reshaped(y, {y.size()})});
}

}  // namespace

void translate_activation(Translation& translation) {
  const std::string mode = translation.check.choice("mode");
  const double alpha = naive::activation_alpha(translation.check);
  if (mode == "relu") return apply_eltwise(translation, Eltwise::Kind::relu, 0, Effect::selects);
  const Eltwise::Kind kind = mode == "leaky_relu" ? Eltwise::Kind::relu
                             : mode == "elu"      ? Eltwise::Kind::elu
                             : mode == "sigmoid"  ? Eltwise::Kind::logistic
                                                  : Eltwise::Kind::tanh;
  apply_eltwise(translation, kind, alpha, Effect::approximates);
}

void translate_abs(Translation& translation) {
  if (translation.form != Form::oracle && is_integer(translation.inputs[0].dtype())) {
    throw Unsupported("oneDNN saturates the lowest integer, where abs wraps it");
  }
  apply_eltwise(translation, Eltwise::Kind::abs, 0, Effect::selects);
}

}  // namespace opjury::onednn
