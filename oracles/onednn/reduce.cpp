#include "oracles/onednn/translation.h"

namespace opjury::onednn {
namespace {

void reduce_all(Translation& translation, bool largest) {
  const Tensor& input = translation.inputs[0];
  if (input.size() == 1) throw Unsupported("oneDNN does not reduce a single element");
  translation.require_comparable_inputs();
  const DType dtype = translation.carrier(Effect::selects);
  const Tensor x = translation.stage_input(input, dtype);
  const Tensor y = translation.stage_output(translation.outputs[0], dtype, true);
  translation.use(Reduction{largest, x, reshaped(y, Dims(x.rank(), 1))});
}

}  // namespace

void translate_reduce_max(Translation& translation) { reduce_all(translation, true); }

void translate_reduce_min(Translation& translation) { reduce_all(translation, false); }

}  // namespace opjury::onednn
