#include "oracles/onednn/translation.h"

namespace opjury::onednn {
namespace {

void multiply(Translation& translation, const Tensor& a, const Tensor& b, const Tensor& y) {
  // With K = 0, 2.x divides by zero and 3.x writes nothing. As a target it answers for that.
  if (translation.form == Form::oracle) translation.require_no_empty_sums();
  const DType dtype = translation.carrier(Effect::sums_products);
  const Tensor staged_a = translation.stage_input(a, dtype);
  const Tensor staged_b = translation.form == Form::packed ? translation.stage_weights(b, dtype)
                                                           : translation.stage_input(b, dtype);
  const Layout b_layout = translation.form == Form::packed ? Layout::any : Layout::given;
  translation.use(Matmul{staged_a, staged_b, translation.stage_output(y, dtype), b_layout});
}

}  // namespace

void translate_gemm(Translation& translation) {
  multiply(translation, translation.inputs[0], translation.inputs[1], translation.outputs[0]);
}

void translate_dot(Translation& translation) {
  translation.rewritings.emplace_back("dot as a matrix product");
  multiply(translation, unsqueeze(translation.inputs[0], 0), unsqueeze(translation.inputs[1], 1),
           reshaped(translation.outputs[0], {1, 1}));
}

}  // namespace opjury::onednn
