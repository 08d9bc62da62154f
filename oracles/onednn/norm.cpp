#include "oracles/onednn/translation.h"

namespace opjury::onednn {
namespace {

// oneDNN normalises the last of 2 to 5 axes. Any other tensor becomes a dense matrix of rows.
class NormStaging {
 public:
  explicit NormStaging(Translation& translation)
      : translation_(translation), dtype_(translation.carrier(Effect::approximates)) {
    const Dims& shape = translation.inputs[0].shape();
    const auto first =
        shape.begin() + translation.check.axis(translation.check.integer("axis"), shape.size());
    rows_ = {element_count({shape.begin(), first}), element_count({first, shape.end()})};
    flattens_ = first + 1 != shape.end() || shape.size() < 2 || shape.size() > 5;
    if (flattens_) translation.rewritings.emplace_back("the tensor as a matrix of rows");
    x_ = flattens_ ? reshaped(translation.stage_input(translation.inputs[0], dtype_, true), rows_)
                   : translation.stage_input(translation.inputs[0], dtype_);
  }

  // Everything but what it writes. Every version takes the scale and the shift in f32.
  Normalisation begin(bool is_rms, std::span<const Tensor> weights) {
    Normalisation norm{is_rms, static_cast<float>(translation_.check.number("epsilon")), x_};
    if (!weights.empty() && dtype_ != DType::f32)
      translation_.rewritings.emplace_back("the scale and bias in f32");
    for (const Tensor& list : weights)
      norm.weights.push_back(
          reshaped(translation_.stage_input(list, DType::f32, true), {rows_[1]}));
    return norm;
  }

  Tensor input(const Tensor& tensor) {
    return flattens_ ? reshaped(translation_.stage_input(tensor, dtype_, true), rows_)
                     : translation_.stage_input_like(tensor, x_);
  }

  Tensor output(const Tensor& tensor) {
    return flattens_ ? reshaped(translation_.stage_output(tensor, dtype_, true), rows_)
                     : translation_.stage_output_like(tensor, x_);
  }

 private:
  Translation& translation_;
  DType dtype_;
  Dims rows_;
  bool flattens_;
  Tensor x_;
};

void normalise(Translation& translation, bool is_rms) {
  NormStaging staging(translation);
  Normalisation norm = staging.begin(is_rms, translation.inputs.subspan(1));
  norm.y = staging.output(translation.outputs[0]);
  translation.use(norm);
}

void normalise_backwards(Translation& translation, bool is_rms) {
  if (is_rms && translation.form == Form::oracle)
    throw Unsupported("oneDNN's gradient of rms_norm keeps a term of layer_norm's");
  translation.require_no_empty_sums();
  const std::span<const Tensor> inputs = translation.inputs;
  NormStaging staging(translation);
  Normalisation norm = staging.begin(is_rms, inputs.subspan(1, inputs.size() - 2));
  norm.gradients = {staging.input(inputs.back()), staging.output(translation.outputs[0])};
  for (const Tensor& list : translation.outputs.subspan(1)) {
    norm.weight_gradients.push_back(
        reshaped(translation.stage_output(list, DType::f32, true), {list.size()}));
  }
  norm.y = translation.scratch_like(norm.x);
  for (int i = is_rms ? 1 : 2; i > 0; --i)
    norm.statistics.push_back(translation.scratch(DType::f32, norm.statistics_shape()));
  translation.use(norm);
}

}  // namespace

void translate_layer_norm(Translation& translation) { normalise(translation, false); }

void translate_rms_norm(Translation& translation) { normalise(translation, true); }

void translate_layer_norm_grad(Translation& translation) {
  normalise_backwards(translation, false);
}

void translate_rms_norm_grad(Translation& translation) { normalise_backwards(translation, true); }

}  // namespace opjury::onednn
